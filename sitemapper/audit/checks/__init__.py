"""The checks. A new one is a file here and a line in `CHECKS`."""

from sitemapper.audit.checks import (
    canonicals,
    duplicates,
    fragments,
    hreflang,
    indexing,
    insecure,
    links,
    malformed,
    pages,
    redirects,
    sitemaps,
    soft404,
)
from sitemapper.audit.checks.check import Check

CHECKS: dict[str, Check] = {
    check.kind: check
    for check in (
        links.BROKEN,
        soft404.SOFT_404,
        malformed.MALFORMED_LINK,
        fragments.BROKEN_FRAGMENT,
        indexing.LOST_INDEXING,
        canonicals.BAD_CANONICAL,
        insecure.INSECURE,
        hreflang.BAD_HREFLANG,
        sitemaps.BAD_SITEMAP_ENTRY,
        links.BLOCKED,
        pages.NEEDS_RENDERING,
        redirects.REDIRECT,
        sitemaps.ORPHAN,
        sitemaps.NOT_IN_SITEMAP,
        duplicates.DUPLICATE,
        duplicates.DUPLICATE_TITLE,
        pages.MISSING_TITLE,
    )
}
"""By kind, worst first."""
