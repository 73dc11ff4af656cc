"""Why a run checked little or nothing. Every answer about that run says so first."""

import re
from collections.abc import Iterator
from typing import Any

from sitemapper.readers.facts import Facts
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Outcome, Reason, Run
from sitemapper.store.settings import completed
from sitemapper.store.sites import RunStore
from sitemapper.store.verdicts import Verdict
from sitemapper.web.text import count

# A run has checked little if it was kept from this many pages, and from this many for each it read.
_MANY_PAGES = 5
_TIMES_AS_MANY = 3
_FEW_WORDS = 50
_MOST_STARTS_NAMED = 3


def alarms(store: RunStore, run: Run) -> list[str]:
    """What must be said first of a run that checked little or nothing: the cause, and its cure."""
    figures = Figures(store.db, store.run)
    if run.outcome == Outcome.FAILED and not figures.reached_a_start():
        return [f"Nothing was checked. {why}" for why in _why_failed(figures)]
    settings = completed(run.settings)
    found = [*_kept_out(figures), *_only_by_script(figures, settings)]
    if settings["SITEMAPPER_FOLLOW_LINKS"] and not found:
        found += _links_lost(store, run, figures) or _no_html(store, run, figures)
    return found


def _why_failed(figures: Figures) -> Iterator[str]:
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


def _links_lost(store: RunStore, run: Run, figures: Figures) -> list[str]:
    """A maintenance page answers 200 and leads nowhere. Only the earlier runs can tell."""
    counts = store.verdicts.counts()
    read = figures.pages_read()
    lost = counts[Verdict.UNLINKED]
    if lost < _MANY_PAGES and read <= len(run.starts):
        lost += counts[Verdict.STILL_UNLINKED]
    if lost < max(_MANY_PAGES, _TIMES_AS_MANY * read):
        return []
    return [
        f"Nearly nothing was checked: {count(read, 'page')}, and no link leads any more to the "
        f"{lost:,} others that earlier runs read. If {run.starts[0]} shows a maintenance page, "
        "crawl again when the site is back. If it has shrunk for good, crawl with -a site=NEW_NAME"
    ]


def _no_html(store: RunStore, run: Run, figures: Figures) -> list[str]:
    if not 0 < figures.pages_read() <= len(run.starts):
        return []
    answers = store.contents.working(run.id)
    if any(content.document and not content.is_empty for content in answers):
        return []
    first = answers[0]
    what = "an empty body" if first.is_empty else f"{first.content_type or 'no type'}, not HTML"
    return [
        f"No link was checked, since {first.url} answered with {what}. "
        "Open it in a browser, and give the address of a page: -a start=URL"
    ]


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
