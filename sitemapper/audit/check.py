"""What a check is. Ours and those in SITEMAPPER_CHECKS are all subclasses of `Check`."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from sitemapper.audit.crawled import CrawledSite
from sitemapper.audit.crawled import Page as Page
from sitemapper.store.findings import Finding, Source
from sitemapper.store.findings import Severity as Severity
from sitemapper.store.links import StoredLink


class Subject(Enum):
    """What a finding is a fault of, and so where it is mended."""

    TARGET = auto()
    """Of a link, by what its target answers. It is mended at either end."""
    LINK = auto()
    """Of a link as the pages write it."""
    PAGE = auto()
    SITEMAP = auto()


class Fault(NamedTuple):
    """What a check has found, when a sentence about the page at hand does not say it all."""

    url: str
    detail: str
    status: int | None = None
    key: int | None = None
    """That of `url`, by which `why` finds it."""
    sources: Sequence[Source] = ()
    """`check_link` gives none, since they are all the pages that hold the link."""
    cause: str = ""
    """What the faults of one edit share: a title for that edit, or the URL of one of them."""
    on_https: bool | None = None
    """For a link that is a fault only on https pages, or only on the others."""


_UTILITIES = {
    "account": "Login and account pages",
    "basket": "The basket",
    "search": "Search results",
    "form": "Forms",
}


def as_utility(fault: Fault, use: str) -> Fault:
    """Whatever is amiss with a login or a basket in search results, the cure is to keep it out."""
    detail = (
        f"{fault.detail.partition('; ')[0]}; nobody searches for such a page, so mark it noindex"
    )
    return fault._replace(detail=detail, cause=f"{_UTILITIES[use]}, to be marked noindex")


class Check:
    """One kind of finding. A subclass names it, and overrides any of the `check_` methods.

    One instance checks one run: each distinct link, then each page, and last the site as a whole.
    """

    kind: str
    title: str = ""
    advice: str = ""
    """What to do, and why."""
    severity: str = Severity.WARNING
    subject: Subject = Subject.PAGE
    readers: tuple[str, ...] = ()
    """The readers whose facts it uses. A run that lacks one is not checked for this kind."""
    needs_audit: bool = False
    url_is_an_example: bool = False
    """Its findings are known from run to run by their cause and their host."""
    limits: Mapping[str, float] = {}
    """The numbers that it judges by, under their names in SITEMAPPER_AUDIT_LIMITS."""
    criteria = ""
    """Its limits and, for a user's check, a hash of its code. audit/selection.py sets this."""

    def __init__(self, site: CrawledSite) -> None:
        self.site = site

    @classmethod
    def is_of_a_link(cls) -> bool:
        return cls.subject in (Subject.TARGET, Subject.LINK)

    @classmethod
    def overrides(cls, method: str) -> bool:
        return getattr(cls, method) is not getattr(Check, method)

    def obstacle(self) -> str | None:
        """Says why the run cannot be checked for this kind, and how to mend that."""
        if (self.needs_audit or self.severity == Severity.ADVICE) and not self.site.is_audit:
            return "crawl with -s SITEMAPPER_AUDIT=True"
        if self.readers and not self.site.was_read_by(self.readers):
            return "an earlier version read its pages, so crawl again"
        return None

    def check_page(self, page: Page) -> Iterable[str | Fault]:
        """Yields what is wrong with an HTML page. Advice is shown only the indexable ones."""
        return ()

    def check_link(self, link: StoredLink) -> Fault | None:
        """Judges a link or an embedded file once, however many pages hold it."""
        return None

    def check_site(self) -> Iterable[Fault]:
        return ()

    def may_be_fixed(self, earlier: Finding) -> bool:
        """False for a finding that can vanish while its fault stays."""
        return True
