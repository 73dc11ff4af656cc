"""Reading a page without a crawl."""

from sitemapper.readers.document import Parser
from sitemapper.web.urls import Canonicalizer, Resolver


def parser(**options):
    return Parser(Resolver(Canonicalizer(), hash), **options)


def parse(body, headers=None, **options):
    body = body.encode() if isinstance(body, str) else body
    return parser(**options).parse(body, "http://a.test/d/p.html", headers or {})


def targets(document):
    return [link.url.canonical.removeprefix("http://a.test") for link in document.links]
