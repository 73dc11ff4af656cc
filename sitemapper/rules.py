"""Putting a page through a CrawlSpider's rules."""

from collections.abc import Sequence

from scrapy import Request
from scrapy.http import HtmlResponse
from scrapy.link import Link
from scrapy.spiders import Rule

from sitemapper.engine.pages import link_rows
from sitemapper.readers.document import Document
from sitemapper.store.documents import LinkRow
from sitemapper.web.urls import Resolver, Url

_NO_PROCESS_REQUEST = Rule().process_request


def apply_rules(
    rules: Sequence[Rule], response: HtmlResponse, document: Document, resolver: Resolver
) -> list[LinkRow]:
    """Returns the page's links. As in CrawlSpider, each belongs to the first rule that takes it."""
    on_the_page = {link.url.request: link.url.key for link in document.links}
    taken: dict[int, int] = {}
    # A user's rule may find links where we do not look, or change them.
    others: dict[int, Url] = {}
    for number, rule in enumerate(rules):
        for link in _links_taken(rule, number, response):
            if link.url in on_the_page:
                taken.setdefault(on_the_page[link.url], number)
                continue
            url = resolver.url(link.url)
            if url:
                taken.setdefault(url.key, number)
                others[url.key] = url
    if others:
        for key in on_the_page.values():
            others.pop(key, None)
    return link_rows(document.links, taken, others.values(), document.actions)


def _links_taken(rule: Rule, number: int, response: HtmlResponse) -> list[Link]:
    assert callable(rule.process_links) and callable(rule.process_request)
    links = rule.process_links(rule.link_extractor.extract_links(response))
    if rule.process_request is _NO_PROCESS_REQUEST:
        return links  # A Request for each link would cost as much as the parse.
    kept = []
    for link in links:
        meta = {"verbatim_url": True, "rule": number, "link_text": link.text}
        request = rule.process_request(Request(link.url, meta=meta), response)
        if request:
            kept.append(Link(request.url, link.text))
    return kept
