"""What becomes of a task's row: a retry, the next hop, a skip, or its end and its record."""

import logging
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from sitemapper.config.options import Options
from sitemapper.crawl.downloads import save_file
from sitemapper.crawl.ledger import Ledger
from sitemapper.crawl.listings import Listings
from sitemapper.crawl.pages import PageWriter, link_rows
from sitemapper.crawl.redirects import Redirects
from sitemapper.errors import SitemapperError
from sitemapper.frontier.admission import Admission
from sitemapper.frontier.hosts import Hosts
from sitemapper.frontier.tasks import NOT_DUE, SITEMAP, UNREAD, Answer, Refused, Task
from sitemapper.frontier.workers import Solo
from sitemapper.items import PageState, Record
from sitemapper.store.files import SavedFile
from sitemapper.store.rows import Attempt, Kind, Reason, State, UrlRow
from sitemapper.store.sites import RunStore
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.headers import REDIRECTS
from sitemapper.web.sitemaps import NOT_A_SITEMAP, read_sitemap
from sitemapper.web.timing import backoff
from sitemapper.web.urls import Url

if TYPE_CHECKING:
    from sitemapper.crawl.archive import Archive

logger = logging.getLogger(__name__)


@dataclass
class _Kept:
    """What was written beside the store for an answer."""

    file: SavedFile | None = None
    copy: str | None = None


@dataclass
class Recorder:
    options: Options
    folder: Path
    store: RunStore
    ledger: Ledger
    hosts: Hosts
    worker: Solo
    admission: Admission
    redirects: Redirects
    listings: Listings
    pages: PageWriter
    archive: "Archive | None"

    def record(self, task: Task, outcome: Answer | Refused) -> Record | None:
        try:
            if isinstance(outcome, Refused):
                return self._change(task, lambda row: self._refused(row, task, outcome))
            return self._store_answer(task, outcome)
        except SitemapperError:
            raise
        except Exception as error:
            # A row that stayed queued would be requested again for ever.
            logger.exception("Cannot store %s", task.url.canonical)
            failure = FetchError(Code.BODY, repr(error), final=True)
            return self._store_answer(task, Answer(error=failure))

    def _store_answer(self, task: Task, answer: Answer) -> Record | None:
        kept = self._keep(task, answer)
        archived = self.archive if kept.copy and NOT_DUE not in answer.flags else None

        def change(row: UrlRow) -> Record | None:
            if archived:
                archived.store_size()
            return self._answered(row, task, answer, kept)

        record = self._change(task, change)
        if archived:
            archived.commit()
        return record

    def _change(self, task: Task, change: Callable[[UrlRow], Record | None]) -> Record | None:
        """Changes nothing if the host's lease is lost, or the row has moved on."""
        host = self.hosts[task.url.host]

        def if_still_ours() -> Record | None:
            if not self.worker.confirm(host):
                return None
            row = self.store.urls.get(task.row.key, lock=True)
            if row is None or row.step != task.row.step or row.state != State.QUEUED:
                return None
            row.step += 1
            return change(row)

        return self.ledger.commit(if_still_ours)

    def _keep(self, task: Task, answer: Answer) -> _Kept:
        kept, url = _Kept(), task.url.canonical
        previous = task.previous if task.carries_over(answer) else None
        is_file = answer.ok and UNREAD not in answer.flags and SITEMAP not in answer.flags
        if previous and previous.file:
            kept.file = SavedFile(url, previous.file, previous.content_type or "", previous.bytes)
        elif is_file and self.options.downloads(answer.media_type):
            kept.file = save_file(self.folder, url, answer.media_type, answer.body)
        if previous and NOT_DUE in answer.flags:
            kept.copy = previous.archive
        elif self.archive and answer.status and task.is_page and answer.headers:
            kept.copy = self.archive.write(url, answer, previous.archive if previous else None)
        return kept

    def _answered(self, row: UrlRow, task: Task, answer: Answer, kept: _Kept) -> Record | None:
        now, status = self.hosts.now(), answer.status or 0
        if NOT_DUE not in answer.flags:
            error = str(answer.error) if answer.error else None
            timing = (answer.status, error, round(answer.elapsed * 1000), len(answer.body))
            attempt = Attempt(task.url.host, task.url.canonical, now, row.tries, *timing)
            self.store.urls.add_attempt(attempt)
        if status >= 500 or status == 408:
            answer = replace(answer, error=FetchError(Code.HTTP, f"the server answered {status}"))

        if self._waits(row, task, answer, now):
            self.store.urls.update([row])
            return None
        if status in REDIRECTS and answer.error is None:
            try:
                if not self.redirects.follow(row, task, answer):
                    return self._redirected(row, task, answer)
            except FetchError as error:
                answer = replace(answer, error=error)
            else:
                self.store.urls.update([row])
                return None
        return self._ended(row, task, answer, kept)

    def _waits(self, row: UrlRow, task: Task, answer: Answer, now: float) -> bool:
        """Keeps the row queued after a refusal or a failure that may pass."""
        host = self.hosts[task.url.host]
        if answer.status == 429 and row.kind != Kind.EXTERNAL:
            row.status = 429
            if not host.stopped:
                row.due_at = now
            return True
        if answer.error is None or answer.error.final:
            return False
        if host.stopped and row.kind != Kind.EXTERNAL:
            return True
        row.tries += 1
        row.due_at = now + backoff(row.tries, random.random())
        return row.tries <= self.options.retries

    def _refused(self, row: UrlRow, task: Task, refusal: Refused) -> Record | None:
        if refusal.reason == Reason.CEILING:
            self.store.urls.cut_by_ceiling(row.host)
            return None
        if not row.hops:
            if row.counted:
                self.store.runs.give_place_back(self.store.run)
            row.counted, row.state = 0, State.SKIPPED
            row.reason, row.detail, row.cause = refusal.reason, refusal.detail, refusal.cause
            self.store.urls.update([row])
            return None
        record = self._redirected(row, task, Answer())
        target = self.store.urls.get(task.url.key, lock=True)
        if target and target.key != row.key:
            target.state, target.reason = State.SKIPPED, refusal.reason
            target.detail, target.cause = refusal.detail, refusal.cause
            self.store.urls.update([target])
        return record

    def _redirected(self, row: UrlRow, task: Task, answer: Answer) -> Record | None:
        """The last hop's target is not requested for this row."""
        last = row.hops[-1]
        target = Url(last.location, last.next_request, row.host, last.target)
        answer = Answer(last.status, elapsed=answer.elapsed, headers=answer.headers)
        page = self.pages.new_page(row, target, answer, PageState.REDIRECTED)
        row.status = last.status
        self.redirects.settle(row, None, failed=False)
        self._close(row)
        if row.kind != Kind.PAGE:
            return None
        page, document = self.pages.write(page, Task(row, target), answer, [], self.hosts.now())
        return self.store.pages.record(page, document, self.options.extras)

    def _ended(self, row: UrlRow, task: Task, answer: Answer, kept: _Kept) -> Record | None:
        failed = answer.error is not None
        state = PageState.FAILED if failed else PageState.FETCHED
        page = self.pages.new_page(row, task.url, answer, state)
        last = (row.chain and self.redirects.settle(row, task.url.key, failed=failed)) or row
        last.status, last.error = answer.status, page.error
        last.cause = answer.error.cause if answer.error else None
        last.content_type = page.content_type
        if kept.file:
            self.store.files.add(task.url.key, kept.file)
            if row.key != task.url.key:
                self.store.files.add(row.key, kept.file._replace(url=row.url))

        sitemap = read_sitemap(answer.body) if answer.ok and SITEMAP in answer.flags else None
        if sitemap and row.kind == Kind.PAGE:
            self.listings.take_start(row, task.url)
            last.kind = Kind.SITEMAP
        if row.kind == Kind.SITEMAP and answer.ok:
            last.detail = sitemap.problem if sitemap else NOT_A_SITEMAP
        if row.kind != Kind.PAGE:
            self._close(row, last)
            if sitemap:
                self.listings.read(sitemap, task.url, row.rank)
            return None

        links = link_rows(answer)
        page.file, page.archive = kept.file and kept.file.path, kept.copy
        page, document = self.pages.write(page, task, answer, links, self.hosts.now())
        last.status, last.document = page.status if not failed else last.status, page.document
        self._close(row, last)
        if page.document:
            found_on = replace(last, url=page.final_url)
            self.admission.offer_page(found_on, links if answer.document else None)
        return self.store.pages.record(page, document, self.options.extras)

    def _close(self, row: UrlRow, last: UrlRow | None = None) -> None:
        row.state, row.chain, row.due_at = State.DONE, None, 0
        self.store.urls.update([row] if last is None or last is row else [row, last])
