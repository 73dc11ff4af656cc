"""Reading a response's head as leniently as a browser does, for aiohttp's strict parser."""

import re

from sitemapper.download.chunks import ChunkReader

_END = re.compile(rb"\n\r?\n")
_STATUS_LINE = re.compile(rb"HTTP(?:/([\d.]+))?[ \t]+(\d{3})(?!\d)", re.IGNORECASE)
_FOLD = re.compile(rb"\r?\n[ \t]+")
_FIELD = re.compile(rb"^([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)", re.MULTILINE)
_CONTROLS = bytes.maketrans(bytes([*range(9), *range(11, 32), 127]), b" " * 31)
_MOST_BYTES = 2**20
_CHUNKED = b"Transfer-Encoding: chunked"
# The last response's body may have had a line break after it, and PHP lets out byte order marks.
_BEFORE_THE_HEAD = b" \t\r\n\xef\xbb\xbf"


class HeadReader:
    """Takes the bytes of one response as they come, and gives them back with a tidy head."""

    def __init__(self) -> None:
        self._head = b""
        self._is_past_head = False
        self._chunks: ChunkReader | None = None

    @property
    def has_broken_chunks(self) -> bool:
        return self._chunks is not None and self._chunks.is_broken

    def feed(self, data: bytes) -> list[bytes]:
        """Returns the head apart from the body, so that bytes after the body cannot void it."""
        if self._chunks:
            return self._chunks.feed(data)
        if self._is_past_head:
            return [data]
        searched = max(0, len(self._head) - 2)
        data = self._head = (self._head + data).lstrip(_BEFORE_THE_HEAD)
        end = _END.search(data, searched)
        may_be_http = b"HTTP".startswith(data[:4].upper())
        if not end and may_be_http and len(data) < _MOST_BYTES:
            return []
        status = _STATUS_LINE.match(data)
        self._head = b""
        if not end or not status:
            self._is_past_head = True
            return [data]  # aiohttp says what is wrong with it.
        version, code = status.groups()
        self._is_past_head = not code.startswith(b"1")
        if version != b"1.1":
            version = b"1.0"
        lines = [b"HTTP/%s %s " % (version, code), *_tidy_fields(data[: end.start()])]
        if self._is_past_head and _CHUNKED in lines:
            self._chunks = ChunkReader()
        rest = data[end.end() :]
        return [b"\r\n".join([*lines, b"", b""]), *(self.feed(rest) if rest else ())]


def _tidy_fields(head: bytes) -> list[bytes]:
    """Leaves out the lines that are no fields, and names the body's length once at most."""
    fields = _FOLD.sub(b" ", head).translate(_CONTROLS).partition(b"\n")[2]
    lines = []
    lengths: list[bytes] = []
    is_chunked = False
    for name, value in _FIELD.findall(fields):
        if name.lower() == b"content-length":
            lengths += [length.strip() for length in value.split(b",")]
        elif name.lower() == b"transfer-encoding":
            is_chunked |= b"chunked" in value.lower()
        else:
            lines.append(name + b": " + value.strip())
    if is_chunked:
        lines.append(_CHUNKED)
        if lengths:
            lines.append(b"Connection: close")  # RFC 9112, section 6.3.
    elif all(length.isdigit() for length in lengths):
        # Two that differ stay, and are refused as in a browser.
        lines += [b"Content-Length: " + length for length in sorted(set(lengths))]
    return lines
