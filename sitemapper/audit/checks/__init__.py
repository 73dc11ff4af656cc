"""Our checks. A new one is a subclass of `Check`, and a line in `CHECKS`."""

from sitemapper.audit.check import Check
from sitemapper.audit.checks import (
    of_content,
    of_duplicates,
    of_indexing,
    of_links,
    of_pages,
    of_sitemaps,
    of_traps,
)
from sitemapper.audit.moves import BadRedirect

_ALL: tuple[type[Check], ...] = (
    of_links.Broken,
    of_links.Soft404,
    of_pages.ScriptError,
    of_links.MalformedLink,
    of_links.BrokenFragment,
    BadRedirect,
    of_indexing.LostIndexing,
    of_indexing.BadCanonical,
    of_links.Insecure,
    of_indexing.BadHreflang,
    of_sitemaps.BadSitemapEntry,
    of_content.BadStructuredData,
    of_links.Blocked,
    of_pages.NeedsRendering,
    of_links.Redirected,
    of_traps.EndlessUrls,
    of_sitemaps.Orphan,
    of_sitemaps.NotInSitemap,
    of_duplicates.Duplicate,
    of_duplicates.DuplicateTitle,
    of_pages.MissingTitle,
    of_content.SlowPage,
    of_content.HeavyFile,
    of_content.MissingAlt,
    of_duplicates.NearDuplicate,
    of_content.ThinContent,
    of_content.MissingDescription,
    of_duplicates.DuplicateDescription,
    of_content.LongTitle,
    of_content.BadH1,
)
CHECKS = {check.kind: check for check in _ALL}
"""By kind, worst first."""
