"""What a run did not check, in sentences, so that no report passes for an all-clear."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from sitemapper.audit.check import Check, Severity
from sitemapper.heuristics.views import LIMIT_NAME as VIEWS
from sitemapper.readers.facts import Facts
from sitemapper.store.destinations import status_phrase
from sitemapper.store.figures import Unread
from sitemapper.store.rows import Reason, Run, State, UrlRow
from sitemapper.store.sites import RunStore
from sitemapper.web.failures import Cause, Owner
from sitemapper.web.text import count

_SWITCHES = {
    "SITEMAPPER_CHECK_ASSETS": "Images, scripts and styles",
    "SITEMAPPER_CHECK_EXTERNAL": "Links to other sites",
}


class Gap(NamedTuple):
    """Something that was not checked, and what would check it."""

    text: str
    examples: tuple[str, ...] = ()
    is_cut: bool = True
    """False for what the user has ruled out, or a site has no use for."""
    kinds: tuple[str, ...] = ()
    """The kinds of finding that the text describes."""

    def with_kinds(self) -> str:
        return f"{self.text} ({', '.join(self.kinds)})" if self.kinds else self.text


def gaps(store: RunStore, run: Run) -> list[Gap]:
    """What the run found and did not read, by its reason, and what it did not ask for."""
    found = []
    for unread in store.figures.unread():
        text, is_cut = _explain(unread, run.settings)
        examples = tuple(dict.fromkeys((unread.first, unread.last)))
        found.append(Gap(f"{count(unread.number, 'URL')} {text}", examples, is_cut))
    waiting, example = store.figures.unchecked_outside_links()
    if waiting:
        found.append(Gap(f"{count(waiting, 'link')} to other sites, still queued.", (example,)))
    for name, what in _SWITCHES.items():
        if not run.settings[name]:
            found.append(Gap(f"{what}. To check them: -s {name}=True", is_cut=False))
    if run.settings["SITEMAPPER_CHECK_EXTERNAL"]:
        found += _outside_anchors(store)
    found += [*_clean_urls(store), *_cut_in_browser(store), *_missing_sitemap(store)]
    return sorted(found, key=lambda gap: not gap.is_cut)


def unchecked_kinds(reasons: Mapping[str, str], checks: Mapping[str, type[Check]]) -> Iterator[Gap]:
    """One gap for each reason. The many kinds of advice are named as one."""
    for why in dict.fromkeys(reasons.values()):
        unchecked = [checks[kind] for kind, reason in reasons.items() if reason == why]
        named = [check for check in unchecked if check.severity != Severity.ADVICE]
        titles = [check.title for check in named] + ["advice on pages"] * (named != unchecked)
        kinds = tuple(check.kind for check in named)
        yield Gap(f"{'; '.join(titles).capitalize()}: {why}", is_cut=False, kinds=kinds)


def _clean_urls(store: RunStore) -> list[Gap]:
    number, example = 0, ""
    for _, link in store.links.pointing_at(store.urls.clean_urls()):
        number += link.times
        example = example or link.url
    text = (
        f"{count(number, 'link')} rel{'ies' if number == 1 else 'y'} on a host that serves /about "
        "from about.html. If yours does not: -s SITEMAPPER_CLEAN_URLS=False"
    )
    return [Gap(text, (example,), is_cut=False)] if number else []


def _outside_anchors(store: RunStore) -> list[Gap]:
    """Another site's page is asked for its status alone, so its anchors are unknown."""
    number, example = store.evidence.outside_anchors()
    text = f"The #anchors of {count(number, 'link')} to other sites, whose pages are not read."
    return [Gap(text, (example,), is_cut=False)] if number else []


def _missing_sitemap(store: RunStore) -> list[Gap]:
    files = store.figures.sitemaps()
    if not files or not all(file.is_absent for file in files):
        return []
    text = (
        "No sitemap was found, so pages that nothing links to are unknown. Name one in robots.txt."
    )
    return [Gap(text, is_cut=False)]


def _cut_in_browser(store: RunStore) -> list[Gap]:
    """The rendered pages that may have more than was read."""
    pages_by_reason = defaultdict(list)
    for url, facts in store.evidence.pages_with_fact("render_cut"):
        pages_by_reason[Facts.unpack(facts).render_cut].append(url)
    return [
        Gap(f"The rest of {count(len(urls), 'page')}, cut in the browser: {why}.", tuple(urls[:2]))
        for why, urls in pages_by_reason.items()
        if why
    ]


def why_unread(row: UrlRow, settings: dict[str, Any]) -> str:
    """Returns the rest of a sentence that starts with "a URL"."""
    reason = (row.state, row.reason, row.detail, row.cause, row.status, row.error)
    return _explain(Unread(*reason, 1, row.url, row.url), settings)[0]


def _explain(unread: Unread, settings: dict[str, Any]) -> tuple[str, bool]:
    """Returns the rest of the sentence, and whether the user would want those URLs read."""
    if unread.state == State.QUEUED:
        why = f", put off by a fault on our side ({unread.error})" if unread.cause else ""
        return f"still queued{why}. The crawl goes on with -a resume=yes", True
    if unread.state == State.DONE:
        return _explain_failure(unread), True
    if unread.reason == Reason.ROBOTS and unread.detail:
        return f"whose host gave no robots.txt ({unread.detail}).", True
    if unread.reason == Reason.TRAP:
        lift = f"-s SITEMAPPER_TRAP_LIMITS='{{\"{unread.detail}\": 0}}'"
        if unread.detail == VIEWS:
            what = "such as replies, histories and sort orders"
            return f"cut as views of other pages, {what}. To read them: {lift}", False
        return f"cut by the trap limit {unread.detail}. To lift it: {lift}", True
    depth = settings["DEPTH_LIMIT"]
    ceiling = settings["CLOSESPIDER_PAGECOUNT"]
    sentences: dict[str | None, tuple[str, bool]] = {
        Reason.TOO_DEEP: (
            f"over {count(depth, 'click')} deep. To lift that: -s DEPTH_LIMIT=0",
            True,
        ),
        Reason.CEILING: (
            f"past the first {count(ceiling, 'page')}. To lift that: -s CLOSESPIDER_PAGECOUNT=0",
            True,
        ),
        Reason.ROBOTS: ("that robots.txt disallows.", False),
        Reason.DENIED: (f"ruled out by {unread.detail}.", False),
        Reason.NOFOLLOW: ("behind nofollow links or copies.", False),
        Reason.ACTION: (
            "that may act when requested, as a link to log out does. To request some: "
            "-s SITEMAPPER_FOLLOW_ACTIONS=PATTERN",
            False,
        ),
    }
    return sentences.get(unread.reason, (f"skipped as {unread.reason}.", True))


def _explain_failure(unread: Unread) -> str:
    if unread.cause == Cause.TOO_LARGE:
        return f"not read, for a limit of ours such as DOWNLOAD_MAXSIZE ({unread.error})."
    if unread.cause == Cause.SCRIPT:
        return "left half drawn by a script that failed (script_error)."
    if unread.cause == Cause.HELD_BACK:
        return "left half drawn by what the crawl does not do unasked (needs_rendering)."
    if unread.cause and Cause(unread.cause).owner == Owner.US:
        return f"not read, by a fault on our side ({unread.error})."
    answer = unread.error or status_phrase(unread.status or 0)
    return f"that gave no page ({answer}). Links from there are unknown."
