"""What a run did not check, in sentences, so that no report passes for an all-clear."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sitemapper.reports.redirects import status_phrase
from sitemapper.store.figures import Figures, Unread
from sitemapper.store.rows import Outcome, Reason, Run, State, UrlRow
from sitemapper.store.settings import completed
from sitemapper.store.sites import RunStore
from sitemapper.web.facts import Facts
from sitemapper.web.failures import Cause, Owner
from sitemapper.web.text import count
from sitemapper.web.views import LIMIT_NAME as VIEWS

# A run has checked little if it was kept from this many pages, and from this many for each it read.
_MANY_PAGES = 5
_TIMES_AS_MANY = 3
_FEW_WORDS = 50
_MOST_STARTS_NAMED = 3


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


def alarms(store: RunStore, run: Run) -> list[str]:
    """What must be said first of a run that checked little or nothing: the cause, and its cure."""
    figures = Figures(store.db, store.run)
    if run.outcome == Outcome.FAILED and not figures.reached_a_start():
        return [f"Nothing was checked. {why}" for why in why_failed(figures)]
    return [*_kept_out(figures), *_only_by_script(figures, completed(run.settings))]


def why_failed(figures: Figures) -> Iterator[str]:
    for url, status, error, reason, detail in figures.start_failures():
        if reason == Reason.OFFSITE:
            yield f"The start URL redirects to another site. To map that one: -a start={url}"
        elif reason == Reason.ROBOTS and detail:
            yield f"{url} was not requested, since its robots.txt cannot be read: {detail}."
        elif reason == Reason.ROBOTS:
            yield f"robots.txt disallows {url} (for a site of your own: -s ROBOTSTXT_OBEY=False)."
        elif reason:
            yield f"{url} was not requested: {reason} ({detail})."
        elif error:
            yield f"{url} failed: {error}."
        elif status:
            yield f"{url} answered {status}."


def _kept_out(figures: Figures) -> Iterator[str]:
    disallowed, refused = figures.pages_refused()
    unread = disallowed + refused
    read = figures.pages_read() if unread >= _MANY_PAGES else unread
    if unread < max(_MANY_PAGES, _TIMES_AS_MANY * read):
        return
    share = f"Nearly nothing was checked: {read:,} of {read + unread:,} pages."
    if disallowed >= refused:
        yield (
            f"{share} robots.txt disallows {disallowed:,}. "
            "If the site is yours, crawl it with -s ROBOTSTXT_OBEY=False"
        )
    else:
        yield (
            f"{share} The server refused {refused:,}. Log in with -s SITEMAPPER_COOKIES=FILE, "
            "or have its owner let the crawler in."
        )


def _only_by_script(figures: Figures, settings: dict[str, Any]) -> Iterator[str]:
    lone = figures.lone_start_pages() if settings["SITEMAPPER_FOLLOW_LINKS"] else []
    found = [(url, _script_cure(url, packed, is_shell, settings)) for url, packed, is_shell in lone]
    found = [(url, cure) for url, cure in found if cure]
    for url, cure in found[:_MOST_STARTS_NAMED]:
        yield f"Only one page of its host was checked, since {url} leads on only by script. {cure}"
    if len(found) > _MOST_STARTS_NAMED:
        yield f"The same holds for {count(len(found) - _MOST_STARTS_NAMED, 'more start page')}."


def _script_cure(url: str, packed: str, is_shell: int, settings: dict[str, Any]) -> str | None:
    facts = Facts.unpack(packed)
    if facts.only_by_script == "routes":
        return "Its links are #/ routes, which are all one URL. Try the site's sitemap as start."
    if facts.only_by_script == "redirect" and (facts.main_words or 0) < _FEW_WORDS:
        return "Open it in a browser, and give the address where it ends: -a start=URL"
    is_rendered = any(re.search(pattern, url) for pattern in settings["SITEMAPPER_RENDER"])
    if is_shell and not is_rendered:
        return "Load it in a browser with -s SITEMAPPER_RENDER=."
    return None


def gaps(store: RunStore, run: Run) -> list[Gap]:
    """The URLs that the run found and did not read, by their reason."""
    figures = Figures(store.db, store.run)
    found = []
    for unread in figures.unread():
        text, is_cut = _explain(unread, run.settings)
        examples = tuple(dict.fromkeys((unread.first, unread.last)))
        found.append(Gap(f"{count(unread.number, 'URL')} {text}", examples, is_cut))
    waiting, example = figures.unchecked_outside_links()
    if waiting:
        found.append(Gap(f"{count(waiting, 'link')} to other sites, still queued.", (example,)))
    return sorted(found, key=lambda gap: not gap.is_cut)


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
        Reason.ACTION: ("that may act when requested, as a link to log out does.", False),
    }
    return sentences.get(unread.reason, (f"skipped as {unread.reason}.", True))


def _explain_failure(unread: Unread) -> str:
    if unread.cause == Cause.TOO_LARGE:
        return f"not read, for a limit of ours such as DOWNLOAD_MAXSIZE ({unread.error})."
    if unread.cause and Cause(unread.cause).owner == Owner.US:
        return f"not read, by a fault on our side ({unread.error})."
    answer = unread.error or status_phrase(unread.status or 0)
    return f"that gave no page ({answer}). Links from there are unknown."
