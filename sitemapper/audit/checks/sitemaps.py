"""Sitemaps against the crawl, both ways."""

import re
from collections.abc import Iterator

from sitemapper.audit.checks.check import Check, Severity, Subject
from sitemapper.audit.checks.targets import Problem
from sitemapper.audit.model import Finding, Source
from sitemapper.audit.view import RunView
from sitemapper.readers.links import PAGE_ELEMENTS
from sitemapper.store.destinations import describe
from sitemapper.store.evidence import Listing
from sitemapper.store.rows import Kind, Reason, State, Via
from sitemapper.web.sitemaps import LISTS_NOTHING, NOT_A_SITEMAP
from sitemapper.web.text import count
from sitemapper.web.urls import host_of

_FILE_ENDING = re.compile(r"(?:/index\.html|\.html|/)?(?:\?.*)?$")


def _sitemaps_were_sought(view: RunView) -> str | None:
    files = view.figures.sitemaps()
    if not files and not view.settings["SITEMAPPER_SITEMAPS"]:
        return "crawl with -s SITEMAPPER_SITEMAPS=True"
    for file in files:
        is_named = file.via != Via.GUESS and file.state == State.DONE
        if is_named or file.is_whole or file.is_absent:
            return None
    return "no sitemap could be read"


def _a_sitemap_was_read(view: RunView) -> str | None:
    files = view.figures.sitemaps()
    has_none = all(file.is_absent and file.via == Via.GUESS for file in files)
    return None if has_none or view.figures.listed() else "the sitemaps gave no URL"


def _all_sitemaps_were_read(view: RunView) -> str | None:
    return None if view.figures.read_all_sitemaps() else "some sitemaps could not be read whole"


def _all_links_were_followed(view: RunView) -> str | None:
    if view.figures.unread_linked_pages():
        return "a limit or an early end left linked pages unread"
    return None if view.evidence.read_a_linked_page() else "no start URL is a page with links"


def _bad_entries(view: RunView) -> Iterator[Finding]:
    noindex_files = view.evidence.noindex_files()
    for entry in view.evidence.listings():
        problem = _problem(view, entry)
        if problem is None and entry.key in noindex_files:
            problem = Problem(200, "noindex")
        if problem:
            yield _bad_entry(entry.url, problem, entry.sitemap)
    for row in view.graph.rows.values():
        fault = view.graph.fault(row.key) if row.kind == Kind.SITEMAP else None
        if fault and fault.is_dead and row.via == Via.SITEMAP:
            yield _bad_entry(row.url, Problem(fault.status, f"dead: {fault.detail}"), row.source)
    for file in view.figures.sitemaps():
        if file.via != Via.GUESS and file.problem in (LISTS_NOTHING, NOT_A_SITEMAP):
            yield _bad_entry(file.url, Problem(file.status, file.problem or ""), file.source)


def _bad_entry(url: str, problem: Problem, sitemap: str | None) -> Finding:
    sources = [Source(sitemap, "", "loc")] if sitemap else []
    return Finding("bad_sitemap_entry", url, *problem, sources)


def _problem(view: RunView, entry: Listing) -> Problem | None:
    if host_of(entry.url) not in view.scope:
        return Problem(None, "on another host; correct it, or add the host to SITEMAPPER_HOSTS")
    fault = view.graph.fault(entry.key)
    if fault and fault.is_dead:
        return Problem(fault.status, f"dead: {fault.detail}")
    chain = view.graph.chain(entry.key, entry.url)
    if chain:
        return Problem(chain[0].status, f"redirected: {describe(chain)}")
    row = view.graph.rows.get(entry.key)
    if row and row.reason == Reason.ROBOTS and view.is_hidden_from_search(entry.url):
        return Problem(None, "disallowed by robots.txt")
    page = view.pages.get(entry.key)
    why = view.why_not_indexable(page) if page else None
    return Problem(page.status, why) if page and why else None


def _unlisted(view: RunView) -> Iterator[Finding]:
    listed = {entry.key for entry in view.evidence.listings()}
    for page in view.indexable if listed else ():
        if page.key not in listed:
            sources = [Source(page.source, "", "a")] if page.source else []
            yield Finding("not_in_sitemap", page.url, 200, "indexable, and not listed", sources)


def _orphans(view: RunView) -> Iterator[Finding]:
    """A large site always has a page that cannot be read, and that must not hide every orphan. So
    it hides only those below it, which it is likely to link to."""
    unreadable = view.evidence.unreadable_pages()
    detail = "no link leads to it"
    if unreadable:
        detail += f", unless from the {count(len(unreadable), 'page')} that could not be read"
    folders = {_FILE_ENDING.sub("", url) for url in unreadable if not _is_site_search(url)}
    for entry in _never_linked(view):
        above = (entry.url[: end.start()] for end in re.finditer(r"[/?]", entry.url))
        page = view.pages.get(entry.key)
        is_content = entry.key not in view.missing.pages and (page is None or page.has_content)
        if is_content and folders.isdisjoint(above):
            yield Finding("orphan", entry.url, 200, detail, [Source(entry.sitemap, "", "loc")])


def _never_linked(view: RunView) -> list[Listing]:
    """A link that the crawl did not follow still leads a visitor there."""
    entries = {entry.key: entry for entry in view.evidence.listed_and_unlinked()}
    unlinked = view.evidence.unlinked_pages() if entries else set()
    for holder, link in view.store.links.pointing_at(set(entries)):
        if holder.key not in unlinked and link.element in PAGE_ELEMENTS:
            entries.pop(link.target, None)
    return list(entries.values())


def _is_site_search(url: str) -> bool:
    """A query on the home page, which has the whole site below it."""
    return url.split("/", 3)[3].startswith("?")


BAD_SITEMAP_ENTRY = Check(
    kind="bad_sitemap_entry",
    title="Bad sitemap entries",
    advice="A sitemap should list only indexable pages. Mend each page, or take it off the list.",
    severity=Severity.WARNING,
    subject=Subject.SITEMAP,
    find=_bad_entries,
    needs=(_sitemaps_were_sought,),
)
ORPHAN = Check(
    kind="orphan",
    title="In a sitemap, but not linked",
    advice="No visitor can click through to these. Link to each, or take it down.",
    severity=Severity.WARNING,
    subject=Subject.PAGE,
    find=_orphans,
    needs=(_sitemaps_were_sought, _a_sitemap_was_read, _all_links_were_followed),
)
NOT_IN_SITEMAP = Check(
    kind="not_in_sitemap",
    title="Missing from the sitemaps",
    advice="Add these to a sitemap, or mark them noindex.",
    severity=Severity.NOTICE,
    subject=Subject.SITEMAP,
    find=_unlisted,
    needs=(_sitemaps_were_sought, _a_sitemap_was_read, _all_sitemaps_were_read),
)
KINDS = (BAD_SITEMAP_ENTRY.kind, ORPHAN.kind, NOT_IN_SITEMAP.kind)
