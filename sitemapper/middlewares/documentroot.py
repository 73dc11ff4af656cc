"""Answering the start URL's host from a built folder (SITEMAPPER_DOCUMENT_ROOT)."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitemapper.download.bodies import BodyReader, as_response
from sitemapper.download.folder import Folder, Found, NotInFolder
from sitemapper.engine.tasks import TASK, UNREAD, WANT, Refused, Want, is_users
from sitemapper.errors import SitemapperError
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.rows import Reason
from sitemapper.web.failures import FetchError
from sitemapper.web.urls import bare, origin_of, split_url

logger = logging.getLogger(__name__)

_CHUNK = 2**18


class DocumentRootMiddleware(SessionMiddleware):
    """The request goes no further, so it needs no server and meets no delay.

    Settings: SITEMAPPER_DOCUMENT_ROOT, SITEMAPPER_CLEAN_URLS.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.options.document_root:
            raise NotConfigured
        root, start = self.options.document_root, self.session.run.starts[0]
        with _reading():
            self._folder = Folder(root, start, clean_urls=self.options.clean_urls)
        if self._folder.prefix:
            logger.info("%s stands for the path %s/.", root, self._folder.prefix)

    async def process_request(self, request: Request) -> Response | None:
        if not self.host_for(request).is_on_disk:
            return None
        want = request.meta.get(WANT, Want.ALL)
        with _reading():
            found = self._find(bare(request.url), want)
            try:
                body, flags = await self._read(found, want, is_users(request))
            except FetchError as error:
                error.status = found.status
                raise
        if found.by_clean_url and TASK in request.meta:
            self.session.store.urls.add_clean_url(request.meta[TASK].url.key)
        return as_response(request, found.status, found.headers, body, flags)

    def _find(self, url: str, want: Want) -> Found:
        """The host's robots.txt is not in a folder below its root, but the sitemap may be."""
        prefix, path = self._folder.prefix, split_url(url).path
        if want == Want.SITEMAP and not path.startswith(f"{prefix}/"):
            url = origin_of(url) + prefix + path
        try:
            return self._folder.find(url)
        except NotInFolder as why:
            if want == Want.ROBOTS:
                return Found(404, {})
            raise Refused(Reason.DENIED, str(why)) from None

    async def _read(
        self, found: Found, want: Want, is_a_callbacks: bool
    ) -> tuple[bytes, list[str]]:
        """As from a server, only a callback gets the body of an error page."""
        if found.file is None or (found.status != 200 and not is_a_callbacks):
            return b"", [UNREAD]
        with found.file.open("rb") as file:

            async def next_chunk() -> bytes:
                return file.read(_CHUNK)

            headers = {name.lower(): value for name, value in found.headers.items()}
            return await BodyReader(next_chunk, headers).read(want, self.options, lambda: None)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SitemapperError(f"Cannot read {error.filename}: {error.strerror}.") from None
