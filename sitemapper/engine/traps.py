"""Where the guesses about traps meet the run: the rows that they cut, and what they learn."""

from collections.abc import Callable
from datetime import UTC, datetime

from sitemapper.engine.draft import Counters, Draft
from sitemapper.engine.offers import FILE_OF_A_VIEW
from sitemapper.engine.policy import Skip
from sitemapper.engine.tasks import Refused
from sitemapper.heuristics.budget import Budget, Content
from sitemapper.heuristics.traps import PATTERN_LIMIT_NAME, TrapLimits
from sitemapper.heuristics.views import LIMIT_NAME, Referral, is_stray_canonical, shape_of
from sitemapper.items import PageState
from sitemapper.readers.document import EMPTY_TEXT_HASH
from sitemapper.readers.facts import Facts
from sitemapper.store.documents import DocumentRow
from sitemapper.store.rows import Kind, PageRow, Reason, UrlRow, Via
from sitemapper.web.scope import Scope
from sitemapper.web.urls import Resolver, host_of

RowByKey = Callable[[int], UrlRow | None]


class Traps:
    """The engine asks it when a URL is admitted and when its turn comes, and tells it each end."""

    def __init__(self, limits: TrapLimits, scope: Scope, resolver: Resolver) -> None:
        self._limits = limits
        self._scope = scope
        self._resolver = resolver
        self._today = datetime.now(UTC).date()

    def charge(self, draft: Draft, row: UrlRow) -> Skip | None:
        """Counts a URL that is being admitted against its host and its pattern, if it fits."""
        quotas = [("pages_per_host", host_of(row.url), self._limits.pages_per_host)]
        if self._limits.urls_per_pattern:
            pattern = shape_of(row.url).pattern
            quotas.append((PATTERN_LIMIT_NAME, pattern, self._limits.urls_per_pattern))
        for limit_name, group, most in quotas:
            if 0 < most <= draft.counters.used(group) and row.via != Via.START:
                return Skip(Reason.TRAP, limit_name)
        for _, group, _ in quotas:
            draft.counters.add(group)
        return None

    def cuts(self, counters: Counters, rows: RowByKey, row: UrlRow) -> str | None:
        """Returns the limit that skips a queued URL, now that its turn has come."""
        if _is_file_of_a_view(row) and not row.chain:
            return LIMIT_NAME if self._budget(counters, rows).cuts_file(row.url) else None
        if (
            row.kind != Kind.PAGE
            or row.via != Via.LINK
            or row.listed
            or row.chain
            or not row.source
        ):
            return None
        guess = self._budget(counters, rows).cuts(_referral_of(row))
        return guess.rule if guess else None

    def note_refused(self, draft: Draft, row: UrlRow, refused: Refused) -> None:
        if refused.detail == LIMIT_NAME and row.kind == Kind.PAGE:
            self._budget(draft.counters, draft.get).note_cut(_referral_of(row))

    def note_file(self, draft: Draft, row: UrlRow) -> None:
        if _is_file_of_a_view(row):
            works = row.error is None and (row.status or 0) < 400
            self._budget(draft.counters, draft.get).note_file(row.url, works=works)

    def note_page(self, draft: Draft, row: UrlRow, page: PageRow, document: DocumentRow) -> None:
        """A page's row has ended."""
        budget = self._budget(draft.counters, draft.get)
        if not page.document and _is_an_export(page):
            budget.note_export(_referral_of(row))
            return
        if not page.document:
            budget.note_no_page(_referral_of(row), is_redirect=page.state == PageState.REDIRECTED)
            return
        # A staging site names its pages' twins in production, and they are no copies for that.
        canonical = document.canonical or ""
        names_another = (
            document.canonical_key not in (None, page.final_key)
            and host_of(canonical) in self._scope
            and not is_stray_canonical(page.final_url, canonical)
        )
        has_text = not document.needs_rendering and document.content_hash != EMPTY_TEXT_HASH
        content = Content(
            final_url=page.final_url,
            noindex=bool(page.noindex),
            original=canonical if names_another else None,
            title=document.title,
            text_hash=document.content_hash if has_text else None,
            facts=Facts.unpack(document.facts),
        )
        budget.note_page(_referral_of(row), content)

    def _budget(self, counters: Counters, rows: RowByKey) -> Budget:
        def source_of(href: str) -> str | None:
            url = self._resolver.url(href)
            row = rows(url.key) if url else None
            return (row.source or row.url) if row else None

        return Budget(self._limits, counters, source_of, self._today)


def _is_an_export(page: PageRow) -> bool:
    """Text, a feed or JSON that the user does not save. A PDF may be the page's whole point."""
    media_type = page.content_type or ""
    is_text = media_type.startswith("text/") or media_type.endswith(("xml", "json"))
    return is_text and page.status == 200 and page.error is None and not page.file


def _is_file_of_a_view(row: UrlRow) -> bool:
    return row.kind == Kind.ASSET and row.rank == FILE_OF_A_VIEW


def _referral_of(row: UrlRow) -> Referral:
    return Referral(row.url, row.source or row.url, row.distance)
