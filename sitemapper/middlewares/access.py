"""The headers that let us in: the user's own, which stay with the site, and a browser's."""

from base64 import b64encode

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response

from sitemapper.config.secrets import private_headers
from sitemapper.engine.tasks import HEADERS, TASK, Task, is_users
from sitemapper.heuristics.hrefs import is_media_file
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.rows import Kind, Via
from sitemapper.web.urls import bare, host_of, origin_of

_FOR_ANY_HOST = frozenset(
    (
        b"Accept",
        b"Accept-Encoding",
        b"Accept-Language",
        b"User-Agent",
        b"Content-Type",
        b"Proxy-Authorization",
    )
)
_CONDITIONS = (b"If-None-Match", b"If-Modified-Since")


class AccessMiddleware(SessionMiddleware):
    """Takes the user's headers off a request that leaves the site, whichever component set them.

    It then adds the headers that a browser would send, and a start URL's login.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._private = private_headers(self.session.credentials.headers)
        self._keys = self.session.arguments.keys

    def process_request(self, request: Request) -> None:
        url = bare(request.url)
        if not self.session.is_home(url):
            for name in list(request.headers):
                if not self._may_leave(name, request):
                    del request.headers[name]
        if HEADERS in request.meta:
            request.headers.update(request.meta[HEADERS])
        login = self.session.credentials.logins.get(host_of(url))
        if login and (url.startswith("https:") or not login.https_only):
            credentials = f"{login.user}:{login.password}".encode()
            request.headers["Authorization"] = b"Basic " + b64encode(credentials)

    def process_response(self, request: Request, response: Response) -> Response:
        """Keeps the secrets that a server sends back out of the store, the records and the archive.

        A gateway may repeat the user's header, and a redirect often repeats a start URL's key.
        """
        for name in self._private:
            if response.headers.get(name) == request.headers.get(name):
                response.headers.pop(name, None)
        if self._keys.names:
            self._hide_keys(response.headers)
        return response

    def _hide_keys(self, headers: Headers) -> None:
        """A cookie is never stored, and must go back as it came."""
        for name in headers.keys() - {b"Set-Cookie"}:
            lines = (self._keys.hide(line.decode("latin-1")) for line in headers.getlist(name))
            headers.setlist(name, [line.encode("latin-1") for line in lines])

    def _may_leave(self, name: bytes, request: Request) -> bool:
        if name in _FOR_ANY_HOST or name in _CONDITIONS:
            return True
        if not is_users(request) or self._is_a_default(name, request):
            return False
        # A callback's own headers are for the origin that it has named.
        named = request.meta.get("redirect_urls", [request.url])[0]
        if named.startswith("https:") and not request.url.startswith("https:"):
            return False
        return host_of(bare(named)) == host_of(bare(request.url))

    def _is_a_default(self, name: bytes, request: Request) -> bool:
        default = self.session.credentials.headers.get(name.decode().lower())
        if default is None:
            return False
        return request.headers.getlist(name) == request.headers.normvalue(default)  # type: ignore[arg-type]


class RefererMiddleware:
    """Names the page that embeds a file, or links to it, by a browser's default policy.

    Without that, a site that guards against hotlinking refuses the file.
    """

    def process_request(self, request: Request) -> None:
        task: Task | None = request.meta.get(TASK)
        page = task and task.row.source
        if not task or not page or not _is_a_file(task):
            return
        if origin_of(page) == origin_of(request.url):
            request.meta[HEADERS] = {"Referer": page}
        elif page.startswith("http:") or request.url.startswith("https:"):
            request.meta[HEADERS] = {"Referer": f"{origin_of(page)}/"}


def _is_a_file(task: Task) -> bool:
    row = task.row
    if row.embedded or row.kind == Kind.ASSET:
        return True
    return task.is_page and row.via == Via.LINK and is_media_file(row.url)
