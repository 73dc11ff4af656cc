"""scrapy crawl site -a start=URL"""

import logging
from collections.abc import AsyncIterator, Iterator
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.spiders import CrawlSpider, Rule
from twisted.python.failure import Failure

from sitemapper.config.arguments import Arguments
from sitemapper.crawl.session import Session
from sitemapper.crawl.startup import open_session
from sitemapper.errors import SitemapperError
from sitemapper.frontier.tasks import HTML, TASK, Answer, Postponed, Refused, Task, plain_request
from sitemapper.items import Record
from sitemapper.linkextractor import DOCUMENT, PARSER, PageLinkExtractor
from sitemapper.rules import apply_rules
from sitemapper.store.rows import NO_RULE, Reason
from sitemapper.web.document import Document, Parser
from sitemapper.web.failures import Code, FetchError

logger = logging.getLogger(__name__)


class SiteSpider(CrawlSpider):
    """Maps a site. Its arguments are start, start_file, target, site and resume.

    Every page gives a record, and the rules choose which of its links are followed. Those go into
    the store with the page, in one transaction, and the scheduler makes requests of them.
    """

    name = "site"
    rules = (Rule(PageLinkExtractor(), follow=True),)  # type: ignore[arg-type]

    session: Session
    _parser: Parser

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        arguments = Arguments.read(kwargs, crawler.settings)
        spider = super().from_crawler(crawler, *args, site=arguments.site, _job=arguments.job)
        # A user's rules and callbacks need each page's body, which a 304 lacks.
        has_own_code = (
            spider.rules is not SiteSpider.rules
            or cls.parse_start_url is not CrawlSpider.parse_start_url
        )
        spider.session = open_session(crawler, arguments, may_carry_over=not has_own_code)
        spider._parser = spider.session.options.parser(spider.session.frontier.resolver)
        return spider

    async def start(self) -> AsyncIterator[Any]:
        """The start URLs are rows in the store like all others."""
        return
        yield

    def request_for(self, task: Task) -> Request:
        request = plain_request(task.url.request, task.want)
        request.callback = self.parse_page
        request.errback = self.page_failed
        request.meta[TASK] = task
        request.meta["depth"] = task.row.depth
        return request

    async def parse_page(self, response: Response) -> AsyncIterator[Any]:
        task: Task = response.meta[TASK]
        answer = Answer.of(response)
        rule = self._rule_that_found(task)
        try:
            if HTML in response.flags and task.is_page:
                document = self._parser.parse(answer.body, response.url, answer.headers)
                document.needs_rendering &= answer.unrendered is None
                response = self._as_html(response, document)
                rules = self._rules if not rule or rule.follow else []
                answer.links = apply_rules(rules, response, document, self._parser.resolver)
                answer.document = document
        except FetchError as error:
            answer.error = error
        except Exception as error:
            logger.exception("Cannot read %s", task.url.canonical)
            answer.error = FetchError(Code.BODY, repr(error), final=True)

        record = self._store(task, answer)
        if record:
            yield record
            callback = rule.callback if rule else self.parse_start_url
            if answer.ok and callable(callback):
                cb_kwargs = rule.cb_kwargs if rule else {}
                async for output in self.parse_with_rules(response, callback, cb_kwargs, False):
                    yield output

    def page_failed(self, failure: Failure) -> Iterator[Any]:
        meta = failure.request.meta  # type: ignore[attr-defined]
        record = self._store(meta[TASK], self._meaning_of(failure.value, meta))
        if record:
            yield record
            rule = self._rule_that_found(meta[TASK])
            if rule and callable(rule.errback):
                yield from rule.errback(failure) or ()

    def _meaning_of(self, error: Any, meta: dict[str, Any]) -> Answer | Refused | None:
        """Returns None if the row stays as it is."""
        if isinstance(error, SitemapperError):
            self.session.control.stop(error)
            return None
        if isinstance(error, Postponed):
            return None
        if isinstance(error, Refused):
            return error
        if isinstance(error, IgnoreRequest):
            return Refused(Reason.DENIED, "a downloader middleware")
        if isinstance(error, FetchError):
            return Answer(error.status, error, meta.get("download_latency", 0))
        logger.error("A downloader middleware failed", exc_info=error)
        return Answer(None, FetchError(Code.CONNECTION, repr(error), final=True))

    def _store(self, task: Task, result: Answer | Refused | None) -> Record | None:
        try:
            with self.session.control.stop_on_error():
                if isinstance(result, Refused):
                    return self.session.recorder.record_skip(task, result)
                if result:
                    return self.session.recorder.record(task, result)
            return None
        finally:
            self.session.frontier.queue.release(task)

    def _rule_that_found(self, task: Task) -> Rule | None:
        if NO_RULE < task.row.rule < len(self._rules):
            return self._rules[task.row.rule]
        return None

    def _as_html(self, response: Response, document: Document) -> HtmlResponse:
        """Returns the response as extractors and callbacks get it, decoded as a browser does."""
        response.meta[DOCUMENT] = document
        response.meta[PARSER] = self._parser
        body = response.body if document.encoding.lower() == "utf-8" else document.html
        return response.replace(cls=HtmlResponse, body=body, encoding="utf-8")
