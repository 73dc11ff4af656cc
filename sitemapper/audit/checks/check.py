"""What a check declares, and what it may need of a run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from sitemapper.audit.model import Finding
from sitemapper.audit.view import RunView

Need = Callable[[RunView], str | None]
"""Says what a run lacks for a check, and how to mend that. Returns None if it lacks nothing."""


class Severity(IntEnum):
    """How much a finding costs a site's visitors. The list of edits is ranked by it."""

    ERROR = 0
    WARNING = 1
    NOTICE = 2


class Subject(Enum):
    """What a finding is a fault of, and so where it is mended."""

    TARGET = auto()
    """Of a link, by what its target answers. It is mended at either end."""
    LINK = auto()
    """Of a link as the pages write it."""
    PAGE = auto()
    SITEMAP = auto()


@dataclass(frozen=True, kw_only=True)
class Check:
    """One kind of finding, and the function that finds it."""

    kind: str
    title: str
    advice: str
    severity: Severity
    subject: Subject
    find: Callable[[RunView], Iterable[Finding]]
    needs: tuple[Need, ...] = ()
    may_be_mended: Callable[[RunView, str, bool], bool] | None = None
    """For a kind that can vanish while its fault stays.

    It is given the URL of an earlier finding, and whether an audit found that one.
    """

    @property
    def is_of_a_link(self) -> bool:
        return self.subject in (Subject.TARGET, Subject.LINK)

    def obstacle(self, view: RunView) -> str | None:
        """Says why the run cannot be checked for this kind."""
        return next(filter(None, (need(view) for need in self.needs)), None)


def an_audit(view: RunView) -> str | None:
    return None if view.is_audit else "crawl with -s SITEMAPPER_AUDIT=True"


def the_facts(view: RunView) -> str | None:
    has_all = all(page.facts.has("head", "links", "main") for page in view.pages.values())
    if has_all and not view.run.is_of_first_release:
        return None
    return "an earlier version read its pages, so crawl again"
