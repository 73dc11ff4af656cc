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
from sitemapper.linkextractor import DOCUMENT, PageLinkExtractor
from sitemapper.store.rows import NO_RULE, Reason
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.urls import Url

logger = logging.getLogger(__name__)


class SiteSpider(CrawlSpider):
    """Arguments: start, start_file, target, site, resume.

    Every page gives a record, and the rules choose which of its links are followed. Those go into
    the store with the page, in one transaction, and the scheduler makes requests of them.
    """

    name = "site"
    rules = (Rule(PageLinkExtractor(), follow=True),)  # type: ignore[arg-type]

    session: Session

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        arguments = Arguments.read(kwargs, crawler.settings)
        spider = super().from_crawler(crawler, *args, site=arguments.site, _job=arguments.job)
        # A stored page has the links that the plain rule finds. Any other rule needs its body.
        spider.session = open_session(crawler, arguments, may_carry_over=spider._plain)
        return spider

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._plain = _is_plain(self)

    async def start(self) -> AsyncIterator[Any]:
        """The start URLs are rows in the store like all others."""
        return
        yield

    def request_for(self, task: Task) -> Request:
        request = plain_request(task.url.request, task.want)
        request.callback, request.errback = self.parse_page, self.page_failed
        request.meta[TASK] = task
        request.meta["depth"] = task.row.depth
        return request

    async def parse_page(self, response: Response) -> AsyncIterator[Any]:
        task: Task = response.meta[TASK]
        answer = Answer.of(response)
        rule = self._rule_that_found(task)
        try:
            if HTML in response.flags and task.is_page:
                answer.document = self.session.parser.parse(
                    answer.body, response.url, answer.headers
                )
                answer.document.needs_rendering &= answer.unrendered is None
                if not self._plain:
                    response.meta[DOCUMENT] = answer.document
                    response = response.replace(
                        cls=HtmlResponse, body=answer.document.html, encoding="utf-8"
                    )
                    answer.followed = self._follow(response) if not rule or rule.follow else {}
        except FetchError as error:
            answer.document, answer.error = None, error
        except Exception as error:
            logger.exception("Cannot read %s", task.url.canonical)
            answer.document, answer.error = None, FetchError(Code.BODY, repr(error), final=True)

        if record := self._store(task, answer):
            yield record
            callback = rule.callback if rule else self.parse_start_url
            if answer.ok and not self._plain and callable(callback):
                cb_kwargs = rule.cb_kwargs if rule else {}
                async for output in self.parse_with_rules(response, callback, cb_kwargs, False):
                    yield output

    def page_failed(self, failure: Failure) -> Iterator[Any]:
        meta, error = failure.request.meta, failure.value  # type: ignore[attr-defined]
        outcome: Answer | Refused | None = None
        if isinstance(error, SitemapperError):
            self.session.stop(error)
        elif isinstance(error, Refused):
            outcome = error
        elif isinstance(error, FetchError):
            outcome = Answer(error.status, error, meta.get("download_latency", 0))
        elif not isinstance(error, IgnoreRequest):
            logger.error("A downloader middleware failed", exc_info=error)
            outcome = Answer(None, FetchError(Code.CONNECTION, repr(error), final=True))
        elif not isinstance(error, Postponed):
            outcome = Refused(Reason.DENIED, "a downloader middleware")

        if record := self._store(meta[TASK], outcome):
            yield record
            rule = self._rule_that_found(meta[TASK])
            if rule and callable(rule.errback):
                yield from rule.errback(failure) or ()

    def _store(self, task: Task, outcome: Answer | Refused | None) -> Record | None:
        try:
            with self.session.stop_on_error():
                return self.session.recorder.record(task, outcome) if outcome else None
            return None
        finally:
            self.session.frontier.release(task)

    def _rule_that_found(self, task: Task) -> Rule | None:
        return self._rules[task.row.rule] if NO_RULE < task.row.rule < len(self._rules) else None

    def _follow(self, response: Response) -> dict[int, tuple[Url, int]]:
        """As in CrawlSpider, a link belongs to the first rule that takes it."""
        followed: dict[int, tuple[Url, int]] = {}
        for number, rule in enumerate(self._rules):
            assert callable(rule.process_links) and callable(rule.process_request)
            for link in rule.process_links(rule.link_extractor.extract_links(response)):  # type: ignore[arg-type]
                meta = {"verbatim_url": True, "rule": number, "link_text": link.text}
                request = rule.process_request(Request(link.url, meta=meta), response)
                if request and (url := self.session.resolver.url(request.url)):
                    followed.setdefault(url.key, (url, number))
        return followed


def _is_plain(spider: SiteSpider) -> bool:
    """Whether the rules follow every link and do nothing else, so that no Link need be built."""
    if len(spider.rules) != 1 or type(spider).parse_start_url is not CrawlSpider.parse_start_url:
        return False
    rule = spider.rules[0]
    plain = Rule(rule.link_extractor, follow=True)
    return type(rule.link_extractor) is PageLinkExtractor and vars(rule) == vars(plain)  # type: ignore[comparison-overlap]
