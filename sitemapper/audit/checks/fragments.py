"""Links to a place that their page does not have."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from urllib.parse import unquote

from sitemapper.audit.checks.check import Check, Severity, Subject
from sitemapper.audit.model import Finding
from sitemapper.audit.view import Held, RunView
from sitemapper.store.links import StoredLink

# A script keeps its state in a fragment such as #tab=2&sort=up or #code/AbC.
_STATE = re.compile(r"[=&/?]")


def _find(view: RunView) -> Iterator[Finding]:
    broken: dict[tuple[int, str], list[Held]] = defaultdict(list)
    where = "fragment <> '' AND element <> 'meta'"
    for held in view.store.links.matching(_judge(view), where):
        link = held[1]
        broken[link.target, unquote(link.fragment)].append(held)
    found = {(links[0][1].url, name) for (_, name), links in broken.items()}
    for (_, name), links in broken.items():
        link = links[0][1]
        if (view.originals.get(link.url), name) not in found:
            url = f"{link.url}#{link.fragment}"
            detail = f"the page has no id or name {name!r}"
            yield Finding("broken_fragment", url, 200, detail, view.holders(links))


def _judge(view: RunView) -> Callable[[StoredLink], bool]:
    @lru_cache(maxsize=2_000)
    def anchors_of(document: int) -> Collection[str]:
        return set(json.loads(view.store.documents.anchors(document)))

    def is_broken(link: StoredLink) -> bool:
        page = view.pages.get(view.graph.end_key(link.target))
        if page is None or page.is_shell or not page.has_content:
            return False
        if not _is_missing(link.fragment, anchors_of(page.document)):
            return False
        if page.key in view.missing.pages:
            return False
        if page.facts.has_scripts and _STATE.search(link.fragment):
            return False
        # A browser takes a redirect's own fragment in place of the link's.
        return all(hop.fragment is None for hop in view.graph.chain(link.target, link.url))

    return is_broken


def _is_missing(fragment: str, anchors: Collection[str]) -> bool:
    """By the HTML standard's "indicated part". `#/` and `#!` are a script's routes."""
    if fragment in anchors:
        return False
    name = fragment.partition(":~:")[0]
    if name.lower() in ("", "top") or name.startswith(("/", "!")):
        return False
    return name not in anchors and unquote(name) not in anchors


def _has_known_anchors(view: RunView, url: str, by_audit: bool) -> bool:
    return url.partition("#")[0] not in view.shell_urls


BROKEN_FRAGMENT = Check(
    kind="broken_fragment",
    title="Links to a missing #anchor",
    advice="The page opens, but not at the place named. Correct the link, or add the id there.",
    severity=Severity.ERROR,
    subject=Subject.LINK,
    find=_find,
    may_be_mended=_has_known_anchors,
)
