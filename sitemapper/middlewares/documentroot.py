"""Answering the start URL's host from a built folder (SITEMAPPER_DOCUMENT_ROOT)."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitemapper.download.bodies import BodyReader, as_response
from sitemapper.download.folder import Folder, Found
from sitemapper.engine.tasks import UNREAD, WANT, Want
from sitemapper.errors import SitemapperError
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.web.failures import FetchError
from sitemapper.web.urls import bare

_CHUNK = 2**18


class DocumentRootMiddleware(SessionMiddleware):
    """The request goes no further, so it needs no server and meets no delay."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.options.document_root:
            raise NotConfigured
        self._folder = Folder(self.options.document_root)

    async def process_request(self, request: Request) -> Response | None:
        if not self.host_for(request).is_on_disk:
            return None
        try:
            found = self._folder.find(bare(request.url))
            body, flags = await self._read(found, request.meta.get(WANT, Want.ALL))
        except OSError as error:
            raise SitemapperError(f"Cannot read {error.filename}: {error.strerror}.") from None
        except FetchError as error:
            error.status = found.status
            raise
        return as_response(request, found.status, found.headers, body, flags)

    async def _read(self, found: Found, want: Want) -> tuple[bytes, list[str]]:
        if found.file is None:
            return b"", [UNREAD]
        with found.file.open("rb") as file:

            async def next_chunk() -> bytes:
                return file.read(_CHUNK)

            headers = {name.lower(): value for name, value in found.headers.items()}
            return await BodyReader(next_chunk, headers).read(want, self.options, lambda: None)
