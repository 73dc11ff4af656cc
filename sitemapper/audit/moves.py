"""Where each old URL leads, and whether that is right: `export redirects` and `bad_redirect`."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from sitemapper.audit.check import Check, Fault, Severity, Subject
from sitemapper.audit.crawled import CrawledSite
from sitemapper.audit.gaps import Gap, gaps
from sitemapper.heuristics.spellings import HOME_PATH
from sitemapper.heuristics.tokens import TRACKING
from sitemapper.store.destinations import describe, fault_of
from sitemapper.store.redirects import Redirect
from sitemapper.store.rows import Reason, State, UrlRow
from sitemapper.web.headers import GONE, TEMPORARY_REDIRECTS
from sitemapper.web.text import count
from sitemapper.web.urls import Canonicalizer, identity, resolve, split_url

COLUMNS = ("url", "expected", "final_url", "status", "hops", "chain", "verdict")

_spellings = Canonicalizer(tracking=TRACKING).spellings


class Verdict(StrEnum):
    """What is wrong with a redirect. Of several things, the first here."""

    DEAD = "dead"
    NOT_REDIRECTED = "not_redirected"
    HOME = "home"
    WRONG_TARGET = "wrong_target"
    TEMPORARY = "temporary"
    CHAIN = "chain"
    NOT_INDEXABLE = "not_indexable"
    OK = "ok"


class Way(NamedTuple):
    """An old URL's whole chain of redirects, and what is known of its end."""

    url: str
    expected: str | None
    hops: list[Redirect]
    status: int | None = None
    """That of the last URL, if it answered."""
    why_dead: str | None = None
    why_not_indexable: str | None = None
    is_known: bool = True
    """False if the last URL was not requested, or would not let us see."""

    @property
    def final_url(self) -> str:
        return self.hops[-1].location if self.hops else self.url


def judge(way: Way) -> tuple[Verdict | None, str]:
    """Returns the verdict and its reason. There is none if the way is right as far as is known."""
    expected, hops = way.expected, way.hops
    if expected and expected.isdecimal():
        return _judge_removed(way)
    if way.why_dead:
        return Verdict.DEAD, way.why_dead
    should = f"it should lead to {expected}"
    is_there = expected is not None and _is_expected(way, way.final_url)
    if not hops and way.is_known and expected and not is_there:
        return Verdict.NOT_REDIRECTED, f"it answers {way.status}, and {should}"
    if not is_there and _goes_home(way):
        return Verdict.HOME, "it leads to the home page, which search engines take for a 404"
    # A target that redirects on is a chain's fault. An end that is unknown may still do so.
    if expected and hops and not any(_is_expected(way, hop.location) for hop in hops):
        return Verdict.WRONG_TARGET, should
    if any(hop.status in TEMPORARY_REDIRECTS for hop in hops):
        return Verdict.TEMPORARY, "search engines keep the old URL, so answer 301 or 308"
    if len(hops) > 1:
        return Verdict.CHAIN, "redirect straight to the last URL"
    if hops and way.why_not_indexable:
        return Verdict.NOT_INDEXABLE, f"the target cannot be indexed: {way.why_not_indexable}"
    return Verdict.OK if way.is_known else None, ""


def _judge_removed(way: Way) -> tuple[Verdict | None, str]:
    if way.status in GONE:
        return Verdict.OK, ""
    if way.why_dead:
        return Verdict.DEAD, way.why_dead
    if way.is_known or way.hops:
        return Verdict.WRONG_TARGET, f"it should answer {way.expected}"
    return None, ""


def _is_expected(way: Way, url: str) -> bool:
    """https will do for http, and the old URL's own query may be passed along."""
    expected = resolve(way.expected or "", url) or ""
    if not way.hops:  # The row may be about that very slash or parameter.
        return url == expected
    if url.startswith("http:") and expected.startswith("https:"):
        return False
    if not split_url(expected).query and split_url(url).query == split_url(way.url).query:
        url = split_url(url).without_query
    return _page_of(url) == _page_of(expected)


def _page_of(url: str) -> tuple[str, str]:
    """Leaves out the scheme, a closing slash, tracking parameters and the order of the others."""
    parts = split_url(_spellings(url)[0])
    return identity(parts.without_query).rstrip("/"), parts.query


def _goes_home(way: Way) -> bool:
    if _is_home(way.url):
        return False
    homes = [hop.location for hop in way.hops if _is_home(hop.location)]
    return bool(homes) and not (way.expected and any(_is_expected(way, url) for url in homes))


def _is_home(url: str) -> bool:
    """The root or a language's root. With a query, as in /?p=7, it is another page."""
    parts = split_url(_spellings(url)[0])
    return bool(HOME_PATH.fullmatch(parts.path)) and not parts.query


def ways(site: CrawledSite) -> Iterator[tuple[int, Way]]:
    """Each row of the run's map or, without one, each URL that redirected, with its key."""
    redirects = site.store.redirects
    for key, url, expected in redirects.map() if has_map(site) else redirects.first_urls():
        way = Way(url, expected, redirects.chain(key, url))
        end = site.store.urls.get(way.hops[-1].target if way.hops else key)
        yield key, _with_end(site, way, end)


def has_map(site: CrawledSite) -> bool:
    return bool(site.settings.get("redirect_map"))


def _with_end(site: CrawledSite, way: Way, end: UrlRow | None) -> Way:
    if end is None:
        return way._replace(is_known=False)
    fault = fault_of(end)
    way = way._replace(status=end.status)
    if fault and fault.is_dead:
        return way._replace(why_dead=fault.detail)
    if end.reason == Reason.ROBOTS and not end.cause:
        return way._replace(why_not_indexable="disallowed by robots.txt", is_known=False)
    if fault or end.state != State.DONE or end.status is None:
        return way._replace(is_known=False)
    page = site.page(end.key)
    if page is None:
        return way
    if page.why_missing:
        return way._replace(why_dead=page.why_not)
    # A map's run tells all spellings apart, and a canonical that only tidies one up does no harm.
    canonical = page.canonical or page.url
    is_tidied = page.names_another and _page_of(canonical) in (
        _page_of(page.url),
        _page_of(split_url(page.url).without_query),
    )
    return way if is_tidied and not page.noindex else way._replace(why_not_indexable=page.why_not)


def redirect_rows(site: CrawledSite) -> Iterator[tuple[object, ...]]:
    """Each has the COLUMNS."""
    for _, way in ways(site):
        chain = [{"url": hop.url, "status": hop.status} for hop in way.hops]
        yield way.url, way.expected, way.final_url, way.status, len(chain), chain, judge(way)[0]


def rows_without_verdict(site: CrawledSite) -> list[Gap]:
    """What keeps a map's run from being an all-clear."""
    number, example = site.store.redirects.unanswered() if has_map(site) else (0, "")
    text = (
        f"Where the redirect map's rows end, at {count(number, 'URL')} that gave no answer or that "
        "may not be requested. For a host that the map does not name: -s SITEMAPPER_HOSTS=HOST"
    )
    return [Gap(text, (example,))] if number else []


def gaps_of_a_map(site: CrawledSite) -> list[Gap]:
    """The usual cures for what was not looked for are settings that a map's run switches off."""
    unread = [gap for gap in gaps(site.store, site.run) if gap.examples]
    rest = "Links, files and sitemaps. To check them, crawl the new site without the map."
    return [*rows_without_verdict(site), *unread, Gap(rest, is_cut=False)]


class BadRedirect(Check):
    """The rows of a redirect map whose verdict is not `ok`."""

    kind = "bad_redirect"
    title = "Old URLs that do not lead where they should"
    advice = "Let each old URL answer 301, straight to the page that replaces it."
    severity = Severity.ERROR
    subject = Subject.PAGE

    def check_site(self) -> Iterator[Fault]:
        for key, way in ways(self.site) if has_map(self.site) else ():
            verdict, why = judge(way)
            if verdict not in (None, Verdict.OK):
                route = f"{describe(way.hops)}; " if way.hops else ""
                yield Fault(way.url, f"{verdict}: {route}{why}", way.status, key)
