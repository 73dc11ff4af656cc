"""robots.txt by RFC 9309. Protego parses and matches it, and four corrections lie over that.

- A name is compared as a whole product token. Protego lets "site" stand for "sitemapper".
- Only a rule ends a group's list of names (section 2.2.4). Protego lets a Crawl-delay end it.
- "%3F" is not "?" (section 2.2.2). Protego decodes escapes, also those that are not UTF-8.
- The longest rule wins, as it is written. Protego counts "?", "&" and ":" as three characters.
"""

import re
from string import punctuation
from urllib.parse import quote

from protego import Protego

MAX_BYTES = 500 * 1024

_BOM = re.compile(rb"\A\xef(?:\xbb\xbf?)?")
_HTML = re.compile(rb"\s*<(?:!doctype\s+html|html|head|body)\b", re.IGNORECASE)
_TOKEN = re.compile(r"[A-Za-z_-]+|\*(?![^\s#])|")
_AGENT_LINE = re.compile(r"\s*user[- ]?agent(?:\s*:|\s)(.*)", re.IGNORECASE)
_GROUP_LINE = re.compile(r"\s*(?:user|allow|di)", re.IGNORECASE)
# The escapes of % & + ; = ? and of the bytes beyond ASCII.
_MEANINGFUL_ESCAPE = re.compile(r"%(2[56B]|3[BDF]|[89A-F][0-9A-F])", re.IGNORECASE)


def product_token(user_agent: str) -> str:
    """The leading letters, "_" and "-" (section 2.2.1), of our own name and the file's alike."""
    match = _TOKEN.match(user_agent.strip())
    return match[0].lower() if match else ""


class Robots:
    """The rules that one robots.txt has for one product token."""

    def __init__(self, body: bytes, token: str) -> None:
        self._name = _whole_name(token)
        lines = [_with_whole_name(line) for line in _lines(body)]
        whole_file = Protego.parse("\n".join(lines))
        self.crawl_delay = whole_file.crawl_delay(self._name) or 0.0
        self.sitemaps = list(whole_file.sitemaps)

        groups = "\n".join(filter(_GROUP_LINE.match, lines))
        self._rules = Protego.parse(_keep_escapes(groups))
        _rank_as_written(self._rules)

    def allows(self, url: str) -> bool:
        if not url.isascii():
            url = quote(url, safe=punctuation)
        return self._rules.can_fetch(_keep_escapes(url), self._name)


def _whole_name(token: str) -> str:
    """The dot keeps a name from matching the start of a longer one."""
    return token if token == "*" else f"{token or 'no name'}."


def _with_whole_name(line: str) -> str:
    agent = _AGENT_LINE.match(line)
    if agent is None:
        return line
    token = product_token(agent[1])
    return f"User-agent: {token and _whole_name(token)}"


def _keep_escapes(text: str) -> str:
    """Escapes an escape once more, since "%25" is one that Protego leaves alone."""
    if "%" not in text:
        return text
    return _MEANINGFUL_ESCAPE.sub(lambda escape: f"%25{escape[1].upper()}", text)


def _rank_as_written(rules: Protego) -> None:
    for written, pattern in rules._url_patterns.items():
        if pattern:
            pattern.priority = len(written.replace("%25", "%"))
    for group in rules._user_agents.values():
        group.finalize_rules()


def _lines(body: bytes) -> list[str]:
    """The lines that count, with the bytes beyond ASCII escaped."""
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = body.decode("utf-16", "replace").encode()
    body = _BOM.sub(b"", body)
    if _HTML.match(body):
        return []
    lines = body[:MAX_BYTES].splitlines()
    if len(body) > MAX_BYTES and body[MAX_BYTES - 1] not in b"\r\n":
        lines.pop()  # Half a rule is another rule.
    return [quote(line, safe=punctuation + " \t") for line in lines]
