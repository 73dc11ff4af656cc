"""scrapy crawl site -a start=URL"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.spiders import CrawlSpider, Rule
from twisted.python.failure import Failure

from sitemapper.config.arguments import Arguments, is_a_trial, own_arguments
from sitemapper.download.rendering import Renderer
from sitemapper.engine.pages import link_rows
from sitemapper.engine.queue import LARGE_BYTES
from sitemapper.engine.session import Session, open_session
from sitemapper.engine.tasks import (
    HTML,
    SITEMAP,
    TASK,
    Answer,
    Postponed,
    Refused,
    Task,
    our_fault,
    plain_request,
    with_utf8_body,
)
from sitemapper.errors import SitemapperError
from sitemapper.extensions.delivery import ResumableCallbacks
from sitemapper.linkextractor import DOCUMENT, PARSER, PageLinkExtractor
from sitemapper.readers.document import Document, Parser
from sitemapper.rules import apply_rules
from sitemapper.store.rows import NO_RULE, Kind, Reason
from sitemapper.web.failures import FetchError
from sitemapper.web.sitemaps import read_sitemap
from sitemapper.web.urls import Url


class SiteSpider(CrawlSpider):
    """Maps a site. Its arguments are start, start_file, target, site and resume.

    Every page gives a record, and the rules choose which of its links are followed. Those go into
    the store with the page, in one transaction, and the scheduler makes requests of them.
    """

    name = "site"
    rules = (Rule(PageLinkExtractor(), follow=True),)  # type: ignore[arg-type]

    session: Session
    has_own_code: bool
    _callbacks: ResumableCallbacks
    """Set by that middleware, if the spider has code of its own."""
    _parser: Parser
    _renderer: Renderer

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        own = own_arguments(kwargs, crawler.settings, takes_any=cls is not SiteSpider)
        spider = super().from_crawler(crawler, *args, **own)
        if is_a_trial(kwargs):
            return spider
        arguments = Arguments.read(kwargs, crawler.settings, spider.start_urls)
        vars(spider).update(site=arguments.site, target=arguments.target, _job=arguments.job)
        # A user's rules and callbacks need each page's body, which a 304 lacks.
        spider.has_own_code = has_own_code = (
            spider.rules is not SiteSpider.rules
            or cls.parse_start_url is not CrawlSpider.parse_start_url
        )
        spider.session = open_session(spider, arguments, may_carry_over=not has_own_code)
        spider._parser = spider.session.options.parser(spider.session.resolver)
        spider._renderer = Renderer.of(crawler, spider.session)
        crawler.signals.connect(spider._callback_raised, signals.spider_error)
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
        request.meta["depth"] = task.row.distance
        return request

    async def parse_page(self, response: Response) -> AsyncIterator[Any]:
        task: Task = response.meta[TASK]
        answer = Answer.of(response)
        outputs = []
        closing = None
        try:
            if answer.ok and (SITEMAP in answer.flags or task.row.kind == Kind.SITEMAP):
                answer.sitemap = read_sitemap(answer.body)
            if task.is_page:
                response = await self._read_page(task, answer, response)
                # Before the page is stored, so that one whose callback raises is asked again.
                async for output in self._call_back(self._rule_that_found(task), answer, response):
                    outputs.append(output)
                if outputs and self.has_own_code:
                    self._callbacks.open_page(task)
            else:
                await self._read_for_report(task, answer, response)
        except Postponed:
            self.session.queue.release(task)
            return
        except SitemapperError as error:
            self.session.control.stop(error)
            self.session.queue.release(task)
            return
        except CloseSpider as error:
            closing = error
        except FetchError as error:
            answer = replace(answer, error=error, document=None, links=[])
        except Exception as error:
            answer = Answer(error=our_fault(task, error), elapsed=answer.elapsed)
            self._announce(error, response)

        record = await self.session.inbox.put(task, answer)
        if record:
            yield record
            for output in outputs:
                yield output
        if closing:
            raise closing

    async def _read_page(self, task: Task, answer: Answer, response: Response) -> Response:
        """Parses the page, and has the rules choose its links."""
        if HTML not in answer.flags:
            return response
        await self._read_html(task.url, answer, response)
        document = answer.document
        if document is None:  # A script has redirected.
            return response
        response = self._as_html(response, document)
        found_by = self._rule_that_found(task)
        rules = self._rules if found_by is None or found_by.follow else []
        answer.links = apply_rules(rules, response, document, self._parser.resolver)
        return response

    async def _read_html(self, url: Url, answer: Answer, response: Response) -> None:
        """Gives the answer its document: the server's, or the one that a browser makes of it."""
        answer.document = await self._parse_page(answer, response.url)
        if self._renderer.wants(url, answer.document):
            parse_again = partial(self._parse_page, answer, url.request)
            await self._renderer.render(url, answer, response, parse_again)

    async def _parse_page(self, answer: Answer, url: str) -> Document:
        """A large page is parsed in a thread, so that other requests go on meanwhile."""
        parse = partial(self._parser.parse, rendered=answer.unrendered is not None)
        if len(answer.body) < LARGE_BYTES:
            return parse(answer.body, url, answer.headers)
        async with self.session.inbox.large_page:
            return await asyncio.to_thread(parse, answer.body, url, answer.headers)

    async def _call_back(
        self, rule: Rule | None, answer: Answer, response: Response
    ) -> AsyncIterator[Any]:
        callback = rule.callback if rule else self.parse_start_url
        if answer.ok and callable(callback) and SITEMAP not in answer.flags:
            cb_kwargs = rule.cb_kwargs if rule else {}
            async for output in self.parse_with_rules(response, callback, cb_kwargs, follow=False):
                yield output

    def parse_alone(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """The callback of a user's request that names none."""
        return self.parse_with_rules(response, self.parse_start_url, kwargs, follow=False)

    def request_to_call_back(self, url: str, rule_number: int, depth: int) -> Request:
        """A request for a page that has its record, and whose callback a stop has cut short."""
        rule = self._rules[rule_number] if NO_RULE < rule_number < len(self._rules) else None
        meta = {"depth": depth, "allow_offsite": True, "verbatim_url": True}
        request = Request(url, self._call_back_again, meta=meta, dont_filter=True)
        request.cb_kwargs["rule"] = rule
        if rule and callable(rule.errback):
            request.errback = rule.errback
        return request

    async def _call_back_again(self, response: Response, rule: Rule | None) -> AsyncIterator[Any]:
        """Gives the callback the page as it had it before: decoded, and rendered if need be."""
        answer = Answer.of(response)
        url = self._parser.resolver.url(response.url)
        if url and HTML in answer.flags:
            await self._read_html(url, answer, response)
        if answer.document:
            response = self._as_html(response, answer.document)
        async for output in self._call_back(rule, answer, response):
            yield output

    async def _read_for_report(self, task: Task, answer: Answer, response: Response) -> None:
        """Reads a probe's facts, or the files that a stylesheet names."""
        if task.row.kind == Kind.PROBE and HTML in answer.flags:
            await self._read_html(task.url, answer, response)
        elif task.row.kind == Kind.ASSET and answer.body and answer.media_type == "text/css":
            answer.document = self._parser.parse_stylesheet(answer.body, response.url)
            answer.links = link_rows(answer.document.links, {})

    def page_failed(self, failure: Failure) -> Iterator[Any]:
        meta = failure.request.meta  # type: ignore[attr-defined]
        answer = self._meaning_of(failure.value, meta)
        if answer is None:
            self.session.queue.release(meta[TASK])
            return
        record = self.session.inbox.put_now(meta[TASK], answer)
        rule = self._rule_that_found(meta[TASK])
        if record and rule and callable(rule.errback):
            yield from self._callbacks.follow_errback(failure, record, rule.errback)
        elif record:
            yield record

    def _meaning_of(self, error: Any, meta: dict[str, Any]) -> Answer | None:
        """Returns None if the row stays as it is."""
        if isinstance(error, SitemapperError):
            self.session.control.stop(error)
            return None
        if isinstance(error, Postponed):
            return None
        if isinstance(error, Refused):
            return Answer(refused=error)
        if isinstance(error, IgnoreRequest):
            return Answer(refused=Refused(Reason.DENIED, "a downloader middleware"))
        if isinstance(error, FetchError):
            return Answer(error.status, error, meta.get("download_latency", 0))
        return Answer(error=our_fault(meta[TASK], error))

    def _announce(self, error: Exception, response: Response) -> None:
        """Makes it count as in Scrapy, for the stats and CLOSESPIDER_ERRORCOUNT."""
        self.crawler.stats.inc_value("spider_exceptions/count")
        self.crawler.stats.inc_value(f"spider_exceptions/{type(error).__name__}")
        failure = Failure(error)  # type: ignore[no-untyped-call]
        self.crawler.signals.send_catch_log(
            signals.spider_error, failure=failure, response=response, spider=self
        )

    def _callback_raised(self, failure: Failure, response: Response | Failure) -> None:
        """Scrapy only logs an exception in the callback of a user's own request, or an errback."""
        control = self.session.control
        url = response.request.url  # type: ignore[union-attr]
        message = f"Handling {url} raised {failure.value!r}. The log has the traceback."
        control.late_error = control.late_error or SitemapperError(message)

    def _rule_that_found(self, task: Task) -> Rule | None:
        if NO_RULE < task.row.rule < len(self._rules):
            return self._rules[task.row.rule]
        return None

    def _as_html(self, response: Response, document: Document) -> HtmlResponse:
        """Returns the response as extractors and callbacks get it, decoded as a browser does."""
        response.meta[DOCUMENT] = document
        response.meta[PARSER] = self._parser
        if isinstance(response, HtmlResponse) and not self.has_own_code:
            return response  # Our own extractor takes the links from the document.
        body = document.body if document.encoding.lower() == "utf-8" else document.html
        return with_utf8_body(response, body)
