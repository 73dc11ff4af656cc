"""robots.txt by RFC 9309. Protego matches the paths; the choice of group is made here."""

import re

from protego import Protego

MAX_BYTES = 500 * 1024

_US = "us"
_BOM = re.compile(rb"\A\xef(?:\xbb\xbf?)?")
_HTML = re.compile(rb"\s*<(?:!doctype\s+html|html|head|body)\b", re.IGNORECASE)
_AGENT_LINE = re.compile(r"\s*user[- ]?agent\s*(?::|\s)\s*(.*)", re.IGNORECASE)
_GROUP_LINE = re.compile(r"\s*(?:allow|di[a-z]{4,7}w|crawl[- ]delay|site-?maps?)\b", re.IGNORECASE)
_TOKEN = re.compile(r"[A-Za-z_-]+|\*(?!\S)|")
# Python's splitlines(), which Protego uses, also breaks at these.
_FALSE_BREAKS = re.compile("[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
_UNDECODED = re.compile("[\udc80-\udcff]")


def product_token(user_agent: str) -> str:
    """The leading letters, "_" and "-" (section 2.2.1), of our own name and the file's alike."""
    match = _TOKEN.match(user_agent.strip())
    return match[0].lower() if match else ""


class Robots:
    """The rules that one robots.txt has for one product token."""

    def __init__(self, body: bytes, token: str) -> None:
        lines = (_rename_agent(line, token) for line in _lines(body))
        self._rules = Protego.parse("\n".join(filter(None, lines)))
        self.crawl_delay = self._rules.crawl_delay(_US) or 0.0
        self.sitemaps = list(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, _US)


def _lines(body: bytes) -> list[str]:
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = body.decode("utf-16", "replace").encode()
    body = _BOM.sub(b"", body)
    if _HTML.match(body):
        return []
    lines = body[:MAX_BYTES].splitlines()
    if len(body) > MAX_BYTES and body[MAX_BYTES - 1] not in b"\r\n":
        lines.pop()  # Half a rule is another rule.
    decoded = (line.decode("utf-8", "surrogateescape") for line in lines)
    return [_FALSE_BREAKS.sub(" ", _UNDECODED.sub(_escape, line)) for line in decoded]


def _escape(byte: re.Match[str]) -> str:
    return f"%{ord(byte[0]) & 0xFF:02X}"


def _rename_agent(line: str, token: str) -> str | None:
    """Protego matches parts of names, so it gets only three: ours, "*" and one for all others."""
    agent = _AGENT_LINE.match(line)
    if agent:
        name = product_token(agent[1].partition("#")[0])
        return "user-agent: " + {token: _US, "*": "*"}.get(name, "other")
    # Any other record must not end a group (section 2.2.4).
    return line if _GROUP_LINE.match(line) else None
