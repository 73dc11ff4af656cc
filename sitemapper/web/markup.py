"""Refusing markup that would take the HTML parser minutes or gigabytes, before it starts."""

import re
from collections import defaultdict

from sitemapper.web.failures import Code, FetchError

MAX_TAGS = 1_000_000
MAX_LINKS = 200_000
MAX_NESTING = 5_000

_STEP = 8 * 1024
_SUSPICIOUS_UNCLOSED = 600
_TAG = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(script|style|textarea)\b.*?(?:</\1|\Z)|<(/?)([a-z][^\s/><]*+)([^<>]*+)",
    re.DOTALL,
)
_VOID = set(b"area base br col embed frame hr img input link meta param source track wbr".split())
_ENDED_BY_NEXT = set(b"a dd dt li option p td th tr".split())
_CONTAINERS = (b"dl", b"ol", b"table", b"ul")
_FORMATTING = set(b"b big code em font i nobr s small strike strong tt u".split())


def check_size(html: bytes) -> None:
    """Raises FetchError past a limit. An ordinary page costs only two counts of its bytes."""
    tags = unclosed = most_unclosed = 0
    for start in range(0, len(html), _STEP):
        opening = html.count(b"<", start, start + _STEP)
        tags += opening
        unclosed = max(0, unclosed + opening - 2 * html.count(b"</", start, start + _STEP + 1))
        most_unclosed = max(most_unclosed, unclosed)
    if tags > MAX_LINKS and html.lower().count(b"<a ") > MAX_LINKS:
        raise FetchError(Code.TOO_LARGE, f"the page has more than {MAX_LINKS:,} links")
    if tags > MAX_TAGS:
        raise FetchError(Code.TOO_LARGE, f"the page has more than {MAX_TAGS:,} tags")
    if most_unclosed > _SUSPICIOUS_UNCLOSED:
        _check_nesting(html.lower())


def _check_nesting(html: bytes) -> None:
    """Follows the parser's stack of open elements, roughly."""
    stack: list[tuple[bytes, bytes]] = []
    open_at: dict[bytes, list[int]] = defaultdict(list)
    # The parser opens each unclosed formatting element again in every later block.
    dangling: set[tuple[bytes, bytes]] = set()
    reopened = 0
    for _, closing, name, attributes in (tag.groups() for tag in _TAG.finditer(html)):
        if not name or name in _VOID:
            continue
        if open_at[name] and (closing or _ends_previous(name, open_at)):
            position = open_at[name][-1]
            while len(stack) > position:
                inner = stack.pop()
                open_at[inner[0]].pop()
                if inner[0] in _FORMATTING and inner[0] != name:
                    dangling.add(inner)
            if name in (b"td", b"th", b"tr", b"table"):
                dangling.clear()
            reopened += len(dangling)
        if not closing and not (attributes.endswith(b"/") and open_at[b"svg"]):
            open_at[name].append(len(stack))
            stack.append((name, attributes))
        if len(stack) > MAX_NESTING or reopened > MAX_TAGS:
            raise FetchError(Code.TOO_LARGE, f"tags are nested more than {MAX_NESTING:,} deep")


def _ends_previous(name: bytes, open_at: dict[bytes, list[int]]) -> bool:
    """Whether this start tag closes the open one of its name, as one <li> does the last."""
    return name in _ENDED_BY_NEXT and not any(
        open_at[container] and open_at[container][-1] > open_at[name][-1]
        for container in _CONTAINERS
    )
