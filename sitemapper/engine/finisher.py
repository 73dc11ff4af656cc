"""The end of a row: its page or sitemap is stored, and what that leads to is offered."""

from dataclasses import replace

from sitemapper.config.options import Options
from sitemapper.engine.frontier import Frontier
from sitemapper.engine.keeping import Kept
from sitemapper.engine.listings import Listings, as_sitemap
from sitemapper.engine.offers import Offer
from sitemapper.engine.pages import PageWriter
from sitemapper.engine.redirects import store_hops
from sitemapper.engine.tasks import SITEMAP, Answer, Refused, Task
from sitemapper.heuristics import views
from sitemapper.heuristics.views import is_stray_canonical
from sitemapper.items import PageState, Record
from sitemapper.store.database import to_json
from sitemapper.store.documents import DocumentRow
from sitemapper.store.pagerow import PageRow
from sitemapper.store.records import document_row
from sitemapper.store.rows import Kind, Reason, State, UrlRow, Via
from sitemapper.store.sites import RunStore
from sitemapper.web.failures import Cause
from sitemapper.web.sitemaps import LISTS_NOTHING, NOT_A_SITEMAP, Sitemap, read_sitemap
from sitemapper.web.urls import Url, host_of, split_url

USUAL_SITEMAPS = (
    "/sitemap.xml",
    "/sitemap_index.xml",
    "/sitemap-index.xml",
    "/wp-sitemap.xml",
    "/sitemap.xml.gz",
)


class Finisher:
    """Ends rows, inside a transaction. Each way to end returns the record, if there is one.

    A row that was redirected ends at another URL. That URL's row, `last`, gets the status and the
    document, and the record is the first row's.
    """

    def __init__(
        self, options: Options, store: RunStore, frontier: Frontier, pages: PageWriter
    ) -> None:
        self._options = options
        self._store = store
        self._frontier = frontier
        self._pages = pages
        self._listings = Listings(store, frontier)

    def end(self, row: UrlRow, task: Task, answer: Answer, kept: Kept) -> Record | None:
        """The answer is the row's last."""
        last = row
        if row.chain:
            failed = answer.error is not None
            admission = self._frontier.admission
            last = store_hops(self._store, admission, row, task.url.key, failed=failed) or row
        last.status = answer.status
        last.content_type = answer.media_type or None
        if answer.error:
            last.error = str(answer.error)
            last.cause = answer.error.cause
        if kept.file:
            self._store.files.add(task.url.key, kept.file)
            self._store.files.add(row.key, kept.file._replace(url=row.url))

        if answer.ok and (SITEMAP in answer.flags or row.kind == Kind.SITEMAP):
            self._read_sitemap(row, last, task.url, answer.body)
        if (answer.status or 500) < 500 and (not answer.ok or last.detail == NOT_A_SITEMAP):
            self._guess_again(row)
        if row.kind == Kind.PAGE:
            return self._end_page(row, last, task, answer, kept)
        if answer.document:  # It is a probe or a stylesheet.
            document = document_row(answer.document, extras=())
            anchors = to_json(answer.document.anchors)
            last.document = self._store.documents.add(document, anchors, answer.links)
        self._close(row, last)
        if answer.links:
            self._frontier.admission.offer_page(last, answer.links)
        return None

    def end_too_long(self, row: UrlRow, task: Task, answer: Answer) -> Record | None:
        """Only the first URL has failed. The way is shorter from each later one."""
        for key in {hop.key for hop in row.hops} - {row.key}:
            self._frontier.admission.forget(key)
        row.status = answer.status
        row.error = str(answer.error)
        row.cause = Cause.REDIRECT
        if row.kind == Kind.PAGE:
            return self._end_page(row, row, task, answer, Kept())
        self._close(row, row)
        return None

    def end_at_redirect(self, row: UrlRow, answer: Answer) -> Record | None:
        """The last hop's target is not requested for this row."""
        task = Task.of(row)
        row.status = row.hops[-1].status
        answer = Answer(row.status, elapsed=answer.elapsed, headers=answer.headers)
        page = self._pages.new_page(row, task.url, answer, PageState.REDIRECTED)
        store_hops(self._store, self._frontier.admission, row, None, failed=False)
        self._close(row, row)
        if row.kind != Kind.PAGE:
            self._guess_again(row)
            return None
        self._frontier.admission.views.note_no_page(row)
        page, document = self._pages.write(page, task, answer, [], self._frontier.clock.date())
        return self._store.pages.record(page, document, self._options.extras)

    def skip(self, row: UrlRow, task: Task, refused: Refused) -> Record | None:
        """The row's next request is not to be sent."""
        if refused.reason == Reason.CEILING:
            self._store.urls.cut_by_ceiling(row.host)
            return None
        if refused.detail == views.LIMIT_NAME:
            self._frontier.admission.views.note_cut(row)
        if not row.chain:
            if row.counted:
                self._store.runs.give_place_back(self._store.run)
                row.counted = 0
            self._mark_skipped(row, refused)
            return None
        record = self.end_at_redirect(row, Answer())
        target = self._store.urls.get(task.url.key, lock=True)
        if target and target.key != row.key:
            self._mark_skipped(target, refused)
        return record

    def _guess_again(self, row: UrlRow) -> None:
        """A guessed sitemap is not there, so the next usual name is tried."""
        name = split_url(row.url).path
        if row.via != Via.GUESS or name not in USUAL_SITEMAPS[:-1]:
            return
        url = self._frontier.resolver.url(USUAL_SITEMAPS[USUAL_SITEMAPS.index(name) + 1], row.url)
        if url:
            self._frontier.admission.offer(
                [Offer(as_sitemap(url), Via.GUESS, row.rank, row.source)]
            )

    def _read_sitemap(self, row: UrlRow, last: UrlRow, url: Url, body: bytes) -> None:
        sitemap = read_sitemap(body)
        if sitemap and row.kind == Kind.PAGE:
            self._listings.take_start(row, url)
            last.kind = Kind.SITEMAP
        if row.kind == Kind.SITEMAP:
            last.detail = _problem_of(sitemap)
        if sitemap:
            self._close(row, last)  # It may list itself.
            self._listings.read(sitemap, url, row.rank)

    def _end_page(
        self, row: UrlRow, last: UrlRow, task: Task, answer: Answer, kept: Kept
    ) -> Record:
        state = PageState.FAILED if answer.error else PageState.FETCHED
        page = self._pages.new_page(row, task.url, answer, state)
        page.file = kept.file.path if kept.file else None
        page.archive = kept.copy
        now = self._frontier.clock.date()
        page, document = self._pages.write(page, task, answer, answer.links, now)
        last.document = page.document
        if task.carries_over(answer):
            last.status = page.status
            last.content_type = page.content_type
        self._close(row, last)
        if page.document:
            self._note_view(row, page, document)
            if last.url != page.final_url:
                last = replace(last, url=page.final_url)
            self._frontier.admission.offer_page(last, answer.links if answer.document else None)
        elif not answer.ok or answer.media_type.endswith("xml"):
            self._frontier.admission.views.note_no_page(row)
        return self._store.pages.record(page, document, self._options.extras)

    def _note_view(self, row: UrlRow, page: PageRow, document: DocumentRow) -> None:
        # A staging site names its pages' twins in production, and they are no copies for that.
        names_another = (
            document.canonical_key not in (None, page.final_key)
            and host_of(document.canonical or "") in self._frontier.scope
        )
        views = self._frontier.admission.views
        url = page.final_url
        is_copy = names_another and not is_stray_canonical(url, document.canonical or "")
        if not is_copy and not document.needs_rendering:
            is_copy = views.repeats_a_view(row, document.content_hash)
        views.note_page(row, url, noindex=bool(page.noindex), is_copy=is_copy)

    def _mark_skipped(self, row: UrlRow, refused: Refused) -> None:
        row.state = State.SKIPPED
        row.reason = refused.reason
        row.detail = refused.detail
        row.cause = refused.cause
        self._store.urls.update([row])

    def _close(self, row: UrlRow, last: UrlRow) -> None:
        if row.state == State.DONE:
            return
        row.state = State.DONE
        row.chain = None
        row.due_at = 0
        self._store.urls.update([row] if last is row else [row, last])


def _problem_of(sitemap: Sitemap | None) -> str | None:
    if sitemap is None:
        return NOT_A_SITEMAP
    return sitemap.problem or (None if sitemap.entries else LISTS_NOTHING)
