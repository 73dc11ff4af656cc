"""Putting together a page that React has streamed, as its inline scripts would.

React sends a placeholder first, and the content later in a hidden element. A call such as
`$RC("B:0","S:0")` then moves the content to its place.
"""

import re

from turbohtml import Comment, Document, Element

_CALL = re.compile(rb"""\$R([CRS])\(\s*["']([^"']{1,80})["']\s*,\s*["']([^"']{1,80})["']""")
_BOUNDARY_STARTS = ("$", "$?", "$!", "$~")


def finish_streaming(tree: Document, body: bytes) -> bool:
    """Moves each streamed part to its place. Returns whether the page has any."""
    calls = _CALL.findall(body)
    by_id = (
        {(each.attr("id") or "").encode(): each for each in tree.select("[id]")} if calls else {}
    )
    has_moved = False
    for kind, first, second in calls:
        place_id, part_id = (second, first) if kind == b"S" else (first, second)
        place, part = by_id.pop(place_id, None), by_id.pop(part_id, None)
        if place is None or part is None or place.parent is None or part in place.ancestors:
            continue
        if kind != b"S":
            _remove_fallback(place)
        # React hoists these too. Next.js streams a page's canonical and alternates.
        for head in tree.select("head")[:1] if part.select_one("link") else ():
            head.extend(part.select("link"))
        place.replace_with(*part.extract())
        has_moved = True
    return has_moved


def _remove_fallback(place: Element) -> None:
    """The fallback, such as "Loading...", runs from the place to the comment that closes it."""
    depth = 0
    for node in list(place.next_siblings):
        mark = node.data if isinstance(node, Comment) else None
        if mark == "/$" and depth == 0:
            return
        depth += (mark in _BOUNDARY_STARTS) - (mark == "/$")
        node.extract()
