"""Putting together a page that React has streamed, as its inline scripts would.

React sends a placeholder first, and the content later in a hidden element. The part with the id
"S:1" belongs at "B:1", in place of a fallback such as "Loading...", or else at "P:1".
"""

import re

from turbohtml import Comment, Document, Element

_PART_ID = re.compile(r"(.*)S:([\da-f]+)")
_BOUNDARY_STARTS = ("$", "$?", "$!", "$~")


def finish_streaming(tree: Document) -> bool:
    """Moves each streamed part to its place. Returns whether the page has any."""
    by_id = {element.attr("id") or "": element for element in tree.select('[id*=":"]')}
    has_parts = False
    for name, part in by_id.items():
        match = _PART_ID.fullmatch(name)
        if match is None or part.closest("[hidden]") is None:
            continue
        has_parts = True
        # React hoists these too. Next.js streams a page's canonical and alternates.
        for link in part.select("link"):
            tree.select("head")[0].append(link)
        boundary = by_id.get(match.expand(r"\1B:\2"))
        place = boundary or by_id.get(match.expand(r"\1P:\2"))
        if place is None or place.parent is None or part in place.ancestors:
            part.attrs.pop("hidden", None)
            continue
        if boundary:
            _remove_fallback(boundary)
        place.replace_with(*part.extract())
    return has_parts


def _remove_fallback(place: Element) -> None:
    """The fallback runs from the place to the comment that closes it."""
    depth = 0
    for node in list(place.next_siblings):
        mark = node.data if isinstance(node, Comment) else None
        if mark == "/$" and depth == 0:
            return
        if isinstance(node, Element) and _PART_ID.fullmatch(node.attr("id") or ""):
            return  # A minifier has taken the comments out.
        depth += (mark in _BOUNDARY_STARTS) - (mark == "/$")
        node.extract()
