"""A page's character encoding: BOM, then header, then meta, then a guess (WHATWG HTML 13.2.3)."""

import codecs
import re

import webencodings

_USUAL_BYTES = 1024
_PRESCAN_BYTES = 64 * 1024
_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# The web's labels stand for these supersets of Python's codecs.
_SUPERSETS = {"shift_jis": "cp932", "euc-kr": "cp949", "gbk": "gb18030", "big5": "big5hkscs"}
_GUESSES = [
    *("cp1252", "cp1250", "cp1251", "koi8_r", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
    *("cp932", "euc_jp", "cp949", "gb18030", "big5"),
]
_ATTRIBUTE = rb"""[\s/]*+([^\s/>][^\s/>=]*+)(?:\s*+=\s*+("[^"]*+"?|'[^']*+'?|[^\s>]*+))?"""
_ATTRIBUTES = re.compile(_ATTRIBUTE)
_MARKUP = re.compile(
    rb"<!(?=--).*?(?:-->|\Z)"
    rb"|<(?P<tag>/?[a-z][^\s/>]*+)(?P<attributes>(?:%b)*+)[\s/]*+(?P<end>>?)"
    rb"|<[!/?][^>]*+" % _ATTRIBUTE.replace(b"([", b"(?:[").replace(b'("', b'(?:"'),
    re.DOTALL | re.IGNORECASE,
)
_CHARSET = re.compile(rb"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))""", re.I)
_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w-]+)""")
_HIGH_BYTES = re.compile(rb"[\x80-\xff]+")


def to_utf8(body: bytes, content_type: str) -> tuple[bytes, str]:
    """The body as valid UTF-8, and the codec for its links' queries."""
    codec = detect(body, content_type)
    if codec == "utf-8" and _is_utf8(body):
        return body.removeprefix(codecs.BOM_UTF8), codec
    text = body.decode(codec, "replace").removeprefix("\ufeff")
    return text.encode("utf-8", "replace"), "utf-8" if codec.startswith("utf-16") else codec


def detect(body: bytes, content_type: str = "") -> str:
    """The name of the Python codec."""
    for bom, codec in _BOMS:
        if body.startswith(bom):
            return codec
    return (
        _codec(_charset_in(content_type.encode("ascii", "replace")))
        or _declared(body[:_PRESCAN_BYTES])
        or _guess(body)
    )


def _codec(label: bytes | None) -> str | None:
    encoding = webencodings.lookup(label.decode("latin-1")) if label else None
    if encoding is None or encoding.name == "replacement":
        return None
    if encoding.name == "x-user-defined":
        return "cp1252"
    return _SUPERSETS.get(encoding.name, str(encoding.codec_info.name))


def _charset_in(value: bytes) -> bytes | None:
    match = _CHARSET.search(value)
    return match[1] or match[2] or match[3] if match else None


def _declared(head: bytes) -> str | None:
    codec = _from_meta(head[:_USUAL_BYTES]) or _from_meta(head)
    if codec is None and (declaration := _XML_DECLARATION.match(head)):
        codec = _codec(declaration[1])
    # Bytes in which the declaration could be read are not UTF-16.
    return "utf-8" if codec and codec.startswith("utf-16") else codec


def _from_meta(head: bytes) -> str | None:
    last_mention = head.lower().rfind(b"charset")
    for markup in _MARKUP.finditer(head):
        if markup.start() > last_mention:
            break
        if not markup["end"] or markup["tag"].lower() != b"meta":
            continue
        pairs = reversed(_ATTRIBUTES.findall(markup["attributes"]))
        attributes = {name.lower(): _unquoted(value) for name, value in pairs}
        label = attributes.get(b"charset")
        if label is None and attributes.get(b"http-equiv", b"").lower() == b"content-type":
            label = _charset_in(attributes.get(b"content", b""))
        if codec := _codec(label):
            return codec
    return None


def _unquoted(value: bytes) -> bytes:
    return value[1:-1] if value.startswith((b'"', b"'")) else value


def _is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return True


def _guess(body: bytes) -> str:
    if body.isascii():
        return "cp1252"
    if _is_utf8(body):
        return "utf-8"
    start = max(0, body.rfind(b"<", 0, next(_HIGH_BYTES.finditer(body)).start()))
    sample = body[start : start + _PRESCAN_BYTES].rpartition(b"<")[0] or body[:_PRESCAN_BYTES]
    runs = _HIGH_BYTES.findall(sample)
    if sum(map(_is_utf8, runs)) > 0.8 * len(runs):
        return "utf-8"  # With a stray byte, or cut in the middle of a character.
    if sum(map(len, runs)) < 1.5 * len(runs):
        return "cp1252"  # Accents here and there, where a detector has too little to go on.

    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_GUESSES, preemptive_behaviour=False).best()
    return codecs.lookup(best.encoding).name if best else "cp1252"
