"""scrapy why"""

import argparse
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from scrapy.settings import Settings

from sitemapper.commands.shared.storecommand import StoreCommand
from sitemapper.config.options import Options
from sitemapper.config.starturls import looks_like_url, parse_start_url
from sitemapper.engine.policy import Policy, Skip
from sitemapper.errors import UsageError
from sitemapper.fingerprinter import CanonicalFingerprinter
from sitemapper.heuristics.controls import form_of
from sitemapper.store.rows import Reason
from sitemapper.web.scope import Scope
from sitemapper.web.urls import origin_of, resolve, route_of

if TYPE_CHECKING:
    from sitemapper.audit.crawled import CrawledSite

# The settings of a run that decide what a URL is called, and whether it may be requested.
_ADMITTING = (
    *("SITEMAPPER_HOSTS", "SITEMAPPER_ALLOW", "SITEMAPPER_DENY", "SITEMAPPER_TRAP_LIMITS"),
    *("SITEMAPPER_DROP_PARAMS", "SITEMAPPER_URL_RULES"),
    *("SITEMAPPER_FOLLOW_LINKS", "SITEMAPPER_FOLLOW_ACTIONS"),
)
_PAGE_FILE = re.compile(
    r"[^/:]+\.(?:s?html?|php|aspx?|jsp|pdf|xml|txt|css|js|png|jpe?g|gif|svg|webp)(?:[?#]|$)", re.I
)


class Command(StoreCommand):
    """Explains one URL."""

    writes = "why"

    def syntax(self) -> str:
        return "URL [options]"

    def short_desc(self) -> str:
        return "Why a page is in a run or not: its state, clicks, links and findings"

    def check(self, args: list[str], opts: argparse.Namespace) -> None:
        if not args:
            raise UsageError("Give a URL, or a path on the site: why https://example.com/about")
        super().check(args[1:], opts)

    def answer(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.audit.recording import auditing
        from sitemapper.audit.why import Explainer
        from sitemapper.engine.session import resolver_for
        from sitemapper.output.reports import read_checks

        run = self.chosen_run(opts.run)
        self.tell_if_partial(run)
        checks, rules = read_checks(self.settings)
        with auditing(self.db, checks) as auditor:
            site = auditor.site(run.id)
            options = _options_of(site)
            given = _resolved(args[0], run.starts[0])
            url = options.canonicalizer().spellings(given)[0]
            url = options.without_tokens(url, is_outside=False)
            if route_of(given) and site.evidence.rows_at(f"{url}#{route_of(given)}"):
                url = f"{url}#{route_of(given)}"
            fingerprinter = CanonicalFingerprinter(options.canonicalizer())
            resolver = resolver_for(options, lambda: fingerprinter)
            explainer = Explainer(auditor, site, rules, resolver)
            objection = _objection(url, site, options)
            why = explainer.explain(url, objection, with_all_sources=self.format == "json")
            self.write(opts, why)


def _resolved(given: str, start: str) -> str:
    given = given.strip()
    # "about.html" could be a host's name, and is none.
    is_a_file = _PAGE_FILE.match(given)
    if looks_like_url(given) and not is_a_file:
        url = parse_start_url(given)
    else:
        url = resolve(given, start if given.startswith(("?", "#")) else f"{origin_of(start)}/")
    if url is None:
        raise UsageError(f"{given!r} is no http or https URL, and no path on the site.")
    return url


def _options_of(site: "CrawledSite") -> Options:
    settings = Settings()
    settings.setmodule("sitemapper.settings", "project")
    stored = {name: site.settings[name] for name in _ADMITTING}
    limits = stored["SITEMAPPER_TRAP_LIMITS"].items()
    stored["SITEMAPPER_TRAP_LIMITS"] = {name: most for name, most in limits if most is not None}
    settings.update(stored, "cmdline")
    has_login = site.store.runs.terms(site.run.id).login or site.settings["SITEMAPPER_COOKIES"]
    return replace(Options.read(settings), has_login=bool(has_login))


def _objection(url: str, site: "CrawledSite", options: Options) -> str | None:
    """Says why the run would not have requested the URL, had a start page linked to it."""
    scope = Scope(site.hosts, options.allow, options.deny)
    skip = Policy(options, scope, site.run.starts).skip_link(url)
    if skip is None and options.has_login and site.store.bounces.has(form_of(url)):
        skip = Skip(Reason.ACTION, f"bounce: {form_of(url)}")
    if skip is None:
        return None
    return f"{skip.reason} ({skip.detail})" if skip.detail else str(skip.reason)
