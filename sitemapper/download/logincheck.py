"""Finding out whether the crawl is still logged in: by the user's proof, or by the site's signs."""

import re
from collections.abc import AsyncIterator
from typing import NamedTuple

from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from sitemapper.download.fetcher import Fetcher
from sitemapper.download.rendering import Renderer
from sitemapper.engine.session import Session
from sitemapper.engine.tasks import COOKIES, Postponed, Task, Want, headers_of
from sitemapper.heuristics.controls import form_of
from sitemapper.heuristics.logins import Visitor, is_login_url, login_form, visitor_of
from sitemapper.readers.facts import Facts
from sitemapper.store.rows import START, PageRow, Reason
from sitemapper.web.failures import FetchError
from sitemapper.web.headers import (
    HTML_TYPES,
    REDIRECTS,
    TEMPORARY_REDIRECTS,
    location_in,
    media_type,
)
from sitemapper.web.markup import Markup, as_utf8
from sitemapper.web.routes import as_path
from sitemapper.web.scope import twin_of
from sitemapper.web.text import collapse
from sitemapper.web.urls import host_of, resolve, split_url, with_route_only

FOR_LOGIN = "_sitemapper_for_login"
"""In the meta of a request that logs in, or that checks the login."""
AT_THE_FORM = "_sitemapper_at_the_form"
"""The same for the login form alone. The user has named it, so robots.txt has no say."""
KEEPS_COOKIES = "_sitemapper_keeps_cookies"
"""In the meta of a request whose cookies last for the crawl."""

_NEIGHBOURS_EACH_WAY = 2


class Unreadable(Exception):
    """The page that would tell about the login gave no answer, or a server's error."""


class Visit(NamedTuple):
    """An answer, as far as it bears on the login."""

    response: Response
    markup: Markup | None
    target: str | None
    """Where it redirects to."""

    @classmethod
    def of(cls, response: Response) -> "Visit":
        headers = headers_of(response)
        content_type = headers.get("content-type", "")
        markup = target = None
        if response.status in REDIRECTS:
            target = resolve(location_in(headers), response.url)
        elif response.body and media_type(content_type) in ("", *HTML_TYPES):
            try:
                markup = Markup(response.body, content_type)
            except FetchError:
                markup = None
        return cls(response, markup, target and with_route_only(target))

    @property
    def leads_to_login(self) -> bool:
        if self.target:
            return is_login_url(self.target)
        return self.response.status == 401

    @property
    def visitor(self) -> Visitor:
        if self.leads_to_login:
            return Visitor.STRANGER
        return visitor_of(self.markup) if self.markup else Visitor.UNKNOWN

    @property
    def has_login_form(self) -> bool:
        return self.markup is not None and login_form(self.markup) is not None

    def in_words(self) -> str:
        if self.target:
            return f"redirects to {split_url(as_path(self.target)).without_query}"
        if self.response.status != 200:
            return f"answers {self.response.status}"
        return "offers to log in"


class Visits:
    """Requests pages beside the queue, to log in or to check the login. They give no record."""

    def __init__(self, crawler: Crawler) -> None:
        self._session = Session.of(crawler)
        self._renderer = Renderer.of(crawler, self._session)
        retries = self._session.options.retries
        self._fetcher = Fetcher(crawler, Want.ALL, redirects=0, retries=retries)

    async def get(self, url: str, *, keeps_cookies: bool = False) -> Visit:
        """Follows redirects. If they end at a login page, it returns the one that led there.

        A login page may also renew the session and send us straight back.
        """
        meta: dict[str, object] = {FOR_LOGIN: True, COOKIES: [], KEEPS_COOKIES: keeps_cookies}
        to_login = None
        try:
            async for visit in self._chain(url, meta):
                if visit.leads_to_login:
                    to_login = to_login or visit
        except Unreadable:
            if to_login is None:
                raise
            return to_login  # robots.txt often disallows a login page.
        has_come_back = visit.response.status == 200 and not is_login_url(visit.response.url)
        return visit if has_come_back or to_login is None else to_login

    async def get_for_form(self, url: str) -> Visit:
        """Returns the last answer on the way to the login form, or on from it."""
        meta = {FOR_LOGIN: True, AT_THE_FORM: True, COOKIES: [], KEEPS_COOKIES: True}
        visits = [visit async for visit in self._chain(url, meta)]
        return visits[-1]

    def may_request(self, url: str) -> bool:
        """After a login, a site may send us to its admin area, where opening a page writes."""
        skip = self._session.policy.skip_link(url)
        may_act = skip is not None and skip.reason == Reason.ACTION and not is_login_url(url)
        return self._session.is_home(url) and not may_act

    async def _chain(self, url: str, meta: dict[str, object]) -> AsyncIterator[Visit]:
        for _ in range(self._session.options.max_redirects + 1):
            visit = await self._one(url, meta)
            yield visit
            self._adopt_twin(url, visit.target)
            if not visit.target or not self.may_request(visit.target):
                return
            url = visit.target

    def _adopt_twin(self, url: str, target: str | None) -> None:
        """As the crawl will, it goes on at www.example.com if example.com redirects there."""
        is_a_start = url in self._session.run.starts
        if target and is_a_start and host_of(target) == twin_of(host_of(url)):
            self._session.scope.add(host_of(target))

    async def _one(self, url: str, meta: dict[str, object]) -> Visit:
        try:
            response = await self._fetcher.get(url, meta)
            if not meta.get(AT_THE_FORM):
                response = await self._renderer.as_seen(response)
        except Postponed:
            raise
        except (FetchError, IgnoreRequest) as error:
            cause = getattr(error, "detail", "") or error
            raise Unreadable(f"{split_url(url).without_query} cannot be read ({cause})") from None
        if response.status >= 500:
            raise Unreadable(f"{split_url(url).without_query} cannot be read ({response.status})")
        return Visit.of(response)


class ProofCheck:
    """Looks for SITEMAPPER_LOGIN_PROOF on the first start page."""

    def __init__(self, visits: Visits, start: str, proof: re.Pattern[str]) -> None:
        self._visits = visits
        self._start = start
        self._proof = proof

    def is_in_doubt(self, task: Task | None, response: Response) -> bool:
        if response.status >= 300:
            return True
        kind = media_type(headers_of(response).get("content-type", ""))
        return (not kind or kind in HTML_TYPES) and not self._has_proof(response)

    async def problem(self, task: Task | None, response: Response | None) -> str | None:
        """Says what shows that the crawl is not logged in. With no response, it has not begun."""
        visit = await self._visits.get(self._start, keeps_cookies=response is None)
        if self._has_proof(visit.response):
            return None
        how = visit.in_words() if visit.target else f"answers {visit.response.status}"
        return f"{self._start} {how}, without SITEMAPPER_LOGIN_PROOF"

    def _has_proof(self, response: Response) -> bool:
        try:
            html = as_utf8(response.body, headers_of(response).get("content-type", ""))
        except FetchError:
            return False
        return bool(self._proof.search(html.decode()))


class SignsCheck:
    """Without a proof, a login is lost when pages that took us for a member no longer do.

    Best is a page that offered to log out, and now offers to log in. On a site with no such page,
    several pages that could be read must now turn us away. One alone may just have been closed.
    """

    def __init__(self, visits: Visits, session: Session) -> None:
        self._visits = visits
        self._session = session
        self._store = session.store
        self._start = session.run.starts[0]
        self._members_page: str | None = None
        self._cleared_forms: set[str] = set()
        start = session.resolver.url(self._start)
        pages = self._store.pages
        earlier = start and (
            pages.of_link(start.key) or pages.last_record(start.key, or_failed=False)
        )
        if earlier and Facts.unpack(self._store.documents.get(earlier.document).facts).for_member:
            self._members_page = self._start

    def is_in_doubt(self, task: Task | None, response: Response) -> bool:
        if task is None or task.want == Want.FILE:
            return False
        visit = Visit.of(response)
        visitor = visit.visitor
        if visitor == Visitor.MEMBER:
            self._members_page = self._members_page or task.url.request
            return False
        if self._members_page:
            return response.status >= 300 or visitor == Visitor.STRANGER
        earlier = self._earlier(task)
        if earlier:
            return response.status in TEMPORARY_REDIRECTS or self._turns_away(visit, earlier)
        return visit.leads_to_login and form_of(task.row.url) not in self._cleared_forms

    async def problem(self, task: Task | None, response: Response | None) -> str | None:
        """Says what shows that the crawl is not logged in. With no response, it has not begun."""
        if task is None or response is None:
            visit = await self._visits.get(self._start, keeps_cookies=True)
            if visit.visitor == Visitor.MEMBER:
                self._members_page = self._start
            return f"{self._start} {visit.in_words()}" if self._is_refused(visit) else None
        if self._members_page:
            visit = await self._visits.get(self._members_page)
            if visit.visitor == Visitor.STRANGER or visit.response.status == 403:
                return f"{self._members_page} offered to log out, and now {visit.in_words()}"
            if visit.visitor == Visitor.MEMBER:
                return None
            self._members_page = None
        return await self._by_other_pages(task, Visit.of(response))

    def _is_refused(self, start: Visit) -> bool:
        is_a_stranger = self._members_page is not None and start.visitor == Visitor.STRANGER
        return is_a_stranger or start.leads_to_login or start.response.status == 403

    async def _by_other_pages(self, task: Task, visit: Visit) -> str | None:
        earlier = self._earlier(task)
        if visit.target and (earlier or visit.leads_to_login):
            visit = await self._visits.get(task.url.request)
        if not (visit.leads_to_login or (earlier and self._turns_away(visit, earlier))):
            self._cleared_forms.add(form_of(task.row.url))
            return None
        problem = f"{task.row.url} {visit.in_words()}"
        if task.row.rank == START and task.row.url == self._start and earlier:
            return problem
        # A 403 is as often meant for one page as for the visitor.
        missing = 2 if visit.response.status == 403 else 1
        since = earlier.run if earlier else self._store.run
        for page in self._store.pages.next_to(task.row.url, since, _NEIGHBOURS_EACH_WAY):
            if self._visits.may_request(page.url) and not is_login_url(page.url):
                missing -= self._turns_away(await self._visits.get(page.url), page)
            if not missing:
                return f"{problem}, as do other pages that could be read before"
        self._cleared_forms.add(form_of(task.row.url))
        return None

    def _earlier(self, task: Task) -> PageRow | None:
        """Returns the last record of the URL, if that is a page which could be read."""
        page = self._store.pages.last_record(task.row.key, or_failed=False)
        is_good = page and page.status == 200 and not is_login_url(page.final_url)
        return page if is_good else None

    def _turns_away(self, visit: Visit, earlier: PageRow) -> bool:
        if visit.leads_to_login or visit.response.status == 403:
            return True
        if not visit.markup or not visit.has_login_form:
            return False
        # A form in the sidebar leaves the page its title.
        titles = [collapse(title.text) for title in visit.markup.all("title")[:1]]
        return self._store.documents.get(earlier.document).title not in titles
