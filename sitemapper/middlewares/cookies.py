"""Which cookies are kept, so that no record depends on the pages that came before it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.utils.python import to_unicode

from sitemapper.config.cookiefile import SetCookie
from sitemapper.download.cookiejar import Jar, merged, names_in
from sitemapper.download.logincheck import FOR_LOGIN, KEEPS_COOKIES, Unreadable, Visits
from sitemapper.engine.draft import Draft
from sitemapper.engine.resume import Arrival
from sitemapper.engine.tasks import COOKIES, TASK, Task, headers_of, is_users
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.rows import START
from sitemapper.web.urls import bare, host_of, hostname_of

_LOGINS_BEFORE = "_sitemapper_logins_before"
_OWN_HEADER = "_sitemapper_own_cookie_header"
_MOST_CHAINS = 10_000
_MOST_IN_A_CHAIN = 200


class CookieMiddleware(SessionMiddleware):
    """A cookie lasts for its chain of redirects, and for what a rendered page loads.

    The site keeps it beyond that only if the user gave it, a start URL set it, or a redirect set
    it on the way back to the URL that was asked for. A callback's requests keep all, as in Scrapy.

    Settings: COOKIES_ENABLED, SITEMAPPER_COOKIES.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.options.cookies:
            raise NotConfigured
        self._credentials = self.session.credentials
        self._kept = Jar(cookie.as_header() for cookie in self._credentials.saved.cookies)
        self._chains: dict[int, list[SetCookie]] = {}
        """By their keys, the cookies of the rows that wait for their next hop."""
        self._of_the_form: set[str] = set()
        """The names of the cookies that logging in has set."""
        self._logins = 0
        self._noted_starts: set[str] = set()
        self._users_jars: defaultdict[object, Jar] = defaultdict(Jar)

    def process_request(self, request: Request) -> None:
        if request.meta.get("dont_merge_cookies"):
            return
        url = bare(request.url)
        if self._credentials.form:
            self._logins += FOR_LOGIN in request.meta and bool(request.meta.get(KEEPS_COOKIES))
            request.meta[_LOGINS_BEFORE] = self._logins
        if is_users(request):
            of_chain = self._users_jar(request).header_for(url)
        else:
            chain = self._chain(request)
            of_chain = Jar(chain).header_for(url) if chain else ""
        of_site = ""
        if self._uses_kept(request):
            of_site = self._kept.header_for(url)
        if of_site or of_chain:
            own = request.meta[_OWN_HEADER] = request.headers.getlist("Cookie")
            request.headers["Cookie"] = merged([_text(own), of_site, of_chain])

    def process_response(self, request: Request, response: Response) -> Response:
        _restore_header(request)
        if b"Set-Cookie" in response.headers and not request.meta.get("dont_merge_cookies"):
            lines = headers_of(response)["set-cookie"].split("\n")
            for line in lines[:_MOST_IN_A_CHAIN]:
                self._take(request, SetCookie(bare(request.url), line))
        task: Task | None = request.meta.get(TASK)
        if task and 300 <= response.status < 400 and request.meta.get(COOKIES):
            self._chains[task.row.key] = request.meta[COOKIES]
            if len(self._chains) > _MOST_CHAINS:
                del self._chains[next(iter(self._chains))]
        elif task and response.status < 300:
            self._chains.pop(task.row.key, None)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        _restore_header(request)

    def _chain(self, request: Request) -> list[SetCookie]:
        """Returns the cookies that were set on the way to this request."""
        task: Task | None = request.meta.get(TASK)
        if task is None or not task.row.chain:
            chain: list[SetCookie] = request.meta.get(COOKIES, [])
            return chain
        chain = request.meta[COOKIES] = self._chains.get(task.row.key, [])
        has_come_back = any(hop.key == task.url.key for hop in task.row.hops)
        if has_come_back:
            self._kept.add(cookie for cookie in chain if self.session.is_home(cookie.url))
        return chain

    def _take(self, request: Request, cookie: SetCookie) -> None:
        if request.meta.get(_LOGINS_BEFORE, 0) < self._logins:
            return  # It answers a lapsed session, and must not replace the new one.
        if self._credentials.form and request.meta.get(KEEPS_COOKIES):
            self._of_the_form.add(cookie.name)
        if self._uses_kept(request) and (_is_for_a_start(request) or self._is_given(cookie)):
            self._kept.add([cookie])
            self._note_start(request)
        elif is_users(request):
            self._users_jars[request.meta.get("cookiejar")].add([cookie])
        else:
            chain = request.meta.setdefault(COOKIES, [])
            chain.append(cookie)
            del chain[:-_MOST_IN_A_CHAIN]

    def _note_start(self, request: Request) -> None:
        """The store learns which start URL has set a cookie, and never the cookie."""
        task: Task | None = request.meta.get(TASK)
        if task and task.row.rank == START and task.row.url not in self._noted_starts:
            self._noted_starts.add(task.row.url)
            self.session.writer.commit(
                lambda draft: draft.counters.add(_sets_cookies(task.row.url))
            )

    def _uses_kept(self, request: Request) -> bool:
        """A callback's request with a `cookiejar` has a session of its own."""
        return "cookiejar" not in request.meta and self.session.is_home(bare(request.url))

    def _is_given(self, cookie: SetCookie) -> bool:
        """Whether the server replaces a cookie of the user's, as it does to rotate a session."""
        if cookie.name in self._of_the_form | names_in(self._credentials.cookie_header):
            return True
        hostname = hostname_of(host_of(cookie.url))
        given = self._credentials.saved.cookies
        return any(each.name == cookie.name and each.is_for(hostname) for each in given)

    def _users_jar(self, request: Request) -> Jar:
        """Returns it with the cookies of the page that called back, and the request's own."""
        jar = self._users_jars[request.meta.get("cookiejar")]
        of_page = request.meta.pop(COOKIES, [])
        if "cookiejar" not in request.meta:
            jar.add(of_page)
        jar.add(_own_cookies(request))
        return jar


class StartCookiesMiddleware(SessionMiddleware):
    """Gets again the cookies that a start URL set for an earlier process of this run.

    Without them, a resumed run could find the site in another language or currency.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.options.cookies or self.session.run.arrival == Arrival.STARTED:
            raise NotConfigured
        self._visits = Visits(crawler)
        self._one_at_a_time = asyncio.Lock()
        self._starts: defaultdict[str, list[str]] = defaultdict(list)
        for start in self.session.run.starts:
            self._starts[host_of(start).removeprefix("www.")].append(start)

    async def process_request(self, request: Request) -> None:
        host = self.host_for(request).name.removeprefix("www.")
        if TASK not in request.meta or host not in self._starts:
            return
        async with self._one_at_a_time:
            starts = self._starts.get(host, [])
            start = self.session.writer.commit(partial(self._first_with_cookies, starts))
            if start:
                with suppress(Unreadable):  # The pages will show what is wrong with the host.
                    await self._visits.get(start, keeps_cookies=True)
            self._starts.pop(host, None)

    def _first_with_cookies(self, starts: list[str], draft: Draft) -> str | None:
        urls = filter(None, map(self.session.resolver.url, starts))
        noted = (url for url in urls if draft.counters.used(_sets_cookies(url.canonical)))
        return next((url.request for url in noted), None)


def _sets_cookies(start: str) -> str:
    return f"cookies from {start}"


def _is_for_a_start(request: Request) -> bool:
    task: Task | None = request.meta.get(TASK)
    return task.row.rank == START if task else bool(request.meta.get(KEEPS_COOKIES))


def _own_cookies(request: Request) -> Iterator[SetCookie]:
    """Request.cookies is a dict of values, or a list with a dict for each cookie."""
    cookies = request.cookies
    if isinstance(cookies, dict):
        cookies = [{"name": name, "value": value} for name, value in cookies.items()]
    for cookie in cookies:
        line = f"{_text([cookie['name']])}={_text([cookie['value']])}"
        for attribute in ("path", "domain"):
            if cookie.get(attribute):
                line += f"; {attribute}={_text([cookie.get(attribute)])}"
        if cookie.get("secure", request.url.startswith("https:")):
            line += "; Secure"
        yield SetCookie(bare(request.url), line)


def _text(values: Iterable[object]) -> str:
    texts = (to_unicode(v, errors="replace") if isinstance(v, bytes) else str(v) for v in values)
    return "; ".join(texts)


def _restore_header(request: Request) -> None:
    """The request may be copied for a redirect or a retry, which gets its cookies anew."""
    if _OWN_HEADER in request.meta:
        own = request.meta.pop(_OWN_HEADER)
        request.headers.pop("Cookie", None)
        if own:
            request.headers.setlist("Cookie", own)
