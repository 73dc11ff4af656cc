"""Logging in by a site's own form (SITEMAPPER_LOGIN_FORM)."""

from urllib.parse import urlencode

from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest

from sitemapper.config.credentials import FormLogin
from sitemapper.download.fetcher import Fetcher
from sitemapper.download.logincheck import (
    AT_THE_FORM,
    FOR_LOGIN,
    KEEPS_COOKIES,
    Unreadable,
    Visit,
    Visits,
)
from sitemapper.engine.session import Session
from sitemapper.engine.tasks import HEADERS, Postponed, Want
from sitemapper.heuristics import logins
from sitemapper.heuristics.logins import Form, Visitor
from sitemapper.web.failures import FetchError
from sitemapper.web.urls import bare, origin_of, resolve, split_url

MOST_LOGINS = 6

_USE_COOKIES = "Log in with a browser, and give its cookies with SITEMAPPER_COOKIES"


class LoginFailed(Exception):
    """The form cannot be sent, or the site has not let us in. Another try would not help."""


class LoginForm:
    """Fetches the page, fills in its form as a browser would, and sends it once."""

    def __init__(self, crawler: Crawler, visits: Visits, given: FormLogin) -> None:
        session = Session.of(crawler)
        self._session = session
        self._has_proof = session.options.login_proof is not None
        self._visits = visits
        self._given = given
        self._once = Fetcher(crawler, Want.ALL, redirects=0, retries=0)
        self._times_sent = 0

    async def log_in(self) -> None:
        """Raises LoginFailed, or Unreadable if the site does not answer."""
        self._check_address(self._given.url, "the login page")
        page = await self._visits.get_for_form(self._given.url)
        if page.visitor == Visitor.MEMBER:
            return  # The cookies that were given are still good.
        if page.target:
            self._check_address(page.target, f"{self._given.url} redirects to a page that")
        form = logins.read_form(page.markup, set(self._given.fields)) if page.markup else None
        if form is None:
            raise LoginFailed(self._why_no_form(page))
        answer = await self._send(form, page.response.url)
        landing = answer
        if answer.target and self._visits.may_request(answer.target):
            landing = await self._visits.get_for_form(answer.target)
        self._judge(answer, landing)

    def _check_address(self, url: str, what: str) -> None:
        shown = split_url(url).without_query
        if url.startswith("http:") and self._given.url.startswith("https:"):
            raise LoginFailed(f"the login would go from https to {shown}")
        if not self._session.is_home(url):
            raise LoginFailed(
                f"{what} is at {shown}, where no login may go: it is not in "
                "scope, or by http for an https site. Add its host to SITEMAPPER_HOSTS if you "
                f"trust it. Or: {_USE_COOKIES}"
            )

    def _why_no_form(self, page: Visit) -> str:
        if page.response.status != 200:
            return f"the login page {self._given.url} {page.in_words()}"
        return (
            f"{self._given.url} has no form with a password to log in with. If a script draws it, "
            f"or it asks for the name first: {_USE_COOKIES}"
        )

    def _target_of(self, form: Form, page_url: str) -> str:
        """Returns where the form goes. Raises LoginFailed if we cannot or must not send it."""
        the_form = f"the form at {self._given.url}"
        if form.has_captcha:
            raise LoginFailed(f"{the_form} has a captcha. {_USE_COOKIES}")
        base = resolve(form.base, page_url) or page_url
        url = resolve(form.action, base) if form.action else page_url
        if url is None or form.method != "post" or not form.password_field:
            raise LoginFailed(f"{the_form} is one that only a script sends. {_USE_COOKIES}")
        if page_url.startswith("https:") and url.startswith("http:"):
            raise LoginFailed(f"{the_form} would send the password from https to http")
        if form.user_field and not (self._given.user or self._given.fields):
            raise LoginFailed(f'{the_form} asks for a name. Give it as "user"')
        self._check_address(url, "the form's target")
        return bare(url)

    async def _send(self, form: Form, page_url: str) -> Visit:
        url = self._target_of(form, page_url)
        if self._times_sent == MOST_LOGINS:
            raise LoginFailed(f"the login is lost again after logging in {MOST_LOGINS} times")
        self._times_sent += 1
        typed = {form.password_field: self._given.password, **self._given.fields}
        if form.user_field and self._given.user:
            typed[form.user_field] = self._given.user
        values = [(name, typed.get(name, value)) for name, value in form.values]
        values += [(name, value) for name, value in typed.items() if name not in dict(form.values)]
        body = urlencode(values, encoding=form.codec, errors="xmlcharrefreplace")
        # Django and others refuse a form that does not say where it comes from.
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "Origin": origin_of(page_url),
            "Referer": page_url,
        }
        meta = {FOR_LOGIN: True, AT_THE_FORM: True, KEEPS_COOKIES: True, HEADERS: headers}
        try:
            return Visit.of(await self._once.send("POST", url, body.encode(), meta))
        except Postponed:
            raise
        except (FetchError, IgnoreRequest) as error:
            raise Unreadable(f"the login form got no answer ({error})") from None

    def _judge(self, answer: Visit, landing: Visit) -> None:
        status = answer.response.status
        if status >= 500:
            raise Unreadable(f"the login form was answered with {status}")
        if status in (307, 308):
            raise LoginFailed(
                f"the form {answer.in_words()}, and it is sent only once. Give the login page's "
                'final address as "url"'
            )
        visitor = landing.visitor
        has_a_form = landing.has_login_form
        if landing.markup and not has_a_form and logins.asks_for_a_code(landing.markup):
            raise LoginFailed(f"the site asks for a second factor. {_USE_COOKIES}")
        # Short of the form itself, a proof knows better than a link to log in.
        is_a_stranger = visitor == Visitor.STRANGER and (has_a_form or not self._has_proof)
        if status >= 400 or is_a_stranger:
            how = f"answered {status}" if status >= 400 else "still offers to log in"
            raise LoginFailed(
                f"the site {how}, so the user or the password may be wrong. It was tried once, "
                "since more tries could lock the account"
            )
