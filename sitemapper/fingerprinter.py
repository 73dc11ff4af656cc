"""Decides which URLs are one page."""

from hashlib import sha1
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from sitemapper.config.options import Options
from sitemapper.heuristics.tokens import TRACKING
from sitemapper.web.urls import Canonicalizer, identity, resolve


class CanonicalFingerprinter:
    """Fingerprints the canonical URL, less the difference between http and https.

    Settings: SITEMAPPER_DROP_PARAMS, SITEMAPPER_URL_RULES.
    """

    def __init__(self, canonicalizer: Canonicalizer | None = None) -> None:
        self._canonicalizer = canonicalizer or Canonicalizer(tracking=TRACKING)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Options.of(crawler).canonicalizer())

    def fingerprint(self, request: Request) -> bytes:
        url = resolve(request.url)
        page = request.url
        if url:
            canonical, _ = self._canonicalizer.spellings(url)
            page = identity(canonical)
        return sha1(page.encode(), usedforsecurity=False).digest()
