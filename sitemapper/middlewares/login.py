"""Making sure that a crawl with a login is logged in, and stays so."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitemapper.download.logincheck import (
    FOR_LOGIN,
    ProofCheck,
    SignsCheck,
    Unreadable,
    Visit,
    Visits,
)
from sitemapper.download.loginform import LoginFailed, LoginForm
from sitemapper.download.rendering import FOR_SCRIPT, Renderer
from sitemapper.engine.tasks import TASK, WANT, HostTaken, Postponed, Task, Want
from sitemapper.errors import SitemapperError
from sitemapper.heuristics.logins import Visitor
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.rows import START

logger = logging.getLogger(__name__)

_SENT_AT = "_sitemapper_sent_at"
_LOG_IN_AGAIN = "Log in again, and run the same command with the fresh cookies or headers"


class LoginMiddleware(SessionMiddleware):
    """Logs in or checks the login before all other requests.

    It checks again after each answer that a lost login would explain, and holds that answer back
    until then. So nothing is stored that the site said to a stranger.

    Settings: SITEMAPPER_LOGIN_FORM, SITEMAPPER_LOGIN_PROOF.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.options.has_login:
            raise NotConfigured
        visits = Visits(crawler)
        self._renderer = Renderer.of(crawler, self.session)
        self._renderer.check_login = self._check_rendered
        self._start = self.session.run.starts[0]
        proof = self.options.login_proof
        self._check = (
            ProofCheck(visits, self._start, proof) if proof else SignsCheck(visits, self.session)
        )
        given = self.session.credentials.form
        self._form = LoginForm(crawler, visits, given) if given else None
        self._has_begun = not (proof or given)
        self._one_at_a_time = asyncio.Lock()
        self._moments = count(1)
        self._logged_in_at = 0
        self._checked_at = 0
        """The moment at which the last check that passed began."""

    async def process_request(self, request: Request) -> None:
        is_on_the_site = self.host_for(request).name in self.session.scope
        if TASK in request.meta and is_on_the_site and not self._has_begun:
            await self._begin()
        request.meta[_SENT_AT] = next(self._moments)

    async def process_response(self, request: Request, response: Response) -> Response:
        if FOR_LOGIN in request.meta or request.meta.get(WANT) == Want.ROBOTS:
            return response
        if FOR_SCRIPT in request.meta:  # Its page is judged when the browser has drawn it.
            return response
        if response.status in (304, 429) or response.status >= 500:
            return response
        if self.host_for(request).name not in self.session.scope:
            return response
        task: Task | None = request.meta.get(TASK)
        is_in_doubt = self._check.is_in_doubt(task, response)
        if not (is_in_doubt and task and self._renderer.read_if_wanted(response)):
            await self._judge(request, response, is_in_doubt)
        return response

    async def _check_rendered(self, request: Request, seen: Response) -> None:
        await self._judge(request, seen, self._check.is_in_doubt(request.meta.get(TASK), seen))

    async def _judge(self, request: Request, response: Response, is_in_doubt: bool) -> None:
        task: Task | None = request.meta.get(TASK)
        if is_in_doubt:
            await self._settle_doubt(task, response, request.meta.get(_SENT_AT, 0))
        if task and task.row.rank == START and task.row.url == self._start:
            await self._judge_start(response)

    async def _begin(self) -> None:
        """Raises Postponed unless the crawl is logged in."""
        async with self._one_at_a_time:
            if self._has_begun:
                return
            with self._ending_the_crawl():
                if self._form:
                    await self._log_in(self._form)
                elif problem := await self._check.problem(None, None):
                    raise LoginFailed(f"the crawl is not logged in: {problem}. {_LOG_IN_AGAIN}")
            self._has_begun = True

    async def _settle_doubt(self, task: Task | None, response: Response, sent_at: int) -> None:
        """Raises Postponed if the answer was a stranger's, so that its URL stays queued."""
        answered_at = next(self._moments)
        async with self._one_at_a_time:
            if sent_at < self._logged_in_at:
                raise Postponed
            if answered_at < self._checked_at and isinstance(self._check, ProofCheck):
                return
            began = next(self._moments)
            with self._ending_the_crawl():
                problem = await self._check.problem(task, response)
                if problem:
                    self._suspect(task)
                    await self._log_in_again(problem)
            if problem:
                raise Postponed
            self._checked_at = began

    def _suspect(self, task: Task | None) -> None:
        """A link at which a good login has ended twice logs out, and is left alone from now on.

        Only a form or a proof shows that the login was good when this process began.
        """
        if task is None or task.row.rank == START or not (self._form or self.options.login_proof):
            return
        store, url = self.session.store, task.row.url
        earlier = store.pages.last_copy(task.row.key)
        if earlier is None or earlier.status != 200:
            bounces, once = store.bounces, f"the login ended at {url}"
            bounces.add([url] if bounces.has(once) else [once])

    async def _log_in_again(self, problem: str) -> None:
        if self._form is None:
            cure = _LOG_IN_AGAIN
            if not self.options.login_proof:
                cure += ". If the login is good, show it with SITEMAPPER_LOGIN_PROOF"
            raise LoginFailed(f"the login is lost: {problem}. {cure}")
        logger.info("Logging in again, since %s.", problem)
        await self._log_in(self._form)

    async def _log_in(self, form: LoginForm) -> None:
        await form.log_in()
        self._logged_in_at = next(self._moments)
        problem = await self._check.problem(None, None)
        if problem:
            raise LoginFailed(
                f"the login form was sent, but {problem}. The user or the password may be wrong"
            )
        logger.info("Logged in.")

    async def _judge_start(self, response: Response) -> None:
        """Cookies that have never been seen to work may have expired before the first run."""
        if self.options.login_proof or not self.session.credentials.has_session:
            return
        visit = Visit.of(response)
        if visit.target and visit.leads_to_login and not self._form:
            self._has_begun = False
            await self._begin()
        elif visit.markup and visit.visitor == Visitor.STRANGER:
            logger.warning(
                "%s offers to log in, so the crawl may not be logged in. "
                "SITEMAPPER_LOGIN_PROOF would make sure.",
                self._start,
            )

    @contextmanager
    def _ending_the_crawl(self) -> Iterator[None]:
        """Turns a login that fails, or that cannot be checked, into the crawl's end."""
        if self.control.stopping:
            raise Postponed  # A wrong password must not be tried again by a request that waited.
        try:
            yield
        except HostTaken:
            raise
        except Postponed:
            self.control.halt(f"the login cannot be checked at {self._start}")
            raise
        except (LoginFailed, Unreadable) as error:
            if self._has_begun:
                self.control.halt(str(error))
            else:
                self.control.stop(SitemapperError(f"Cannot begin, since {error}."))
            raise Postponed from None
        except Exception as error:
            with self.control.stop_on_error():  # Or the next request would send the form again.
                raise
            raise Postponed from error
