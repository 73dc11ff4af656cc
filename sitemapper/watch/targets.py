"""The links and images that differ between two copies of a page's main content."""

from sitemapper.readers.mainhash import lasting_form
from sitemapper.store.links import Links, StoredLink

MOST_TARGETS = 50


def changed_targets(links: Links, old: int | None, new: int | None) -> dict[str, list[str]]:
    """Returns the URLs that were "removed" and "added". `old` and `new` are documents."""
    before = _targets(links, old)
    now = _targets(links, new)
    removed = [url for form, url in before.items() if form not in now]
    added = [url for form, url in now.items() if form not in before]
    return {"removed": _bounded(removed), "added": _bounded(added)}


def _targets(links: Links, document: int | None) -> dict[str, str]:
    """By their lasting form."""
    own = [link for link in map(StoredLink._make, links.of(document)) if link.in_content]
    urls = [f"{link.url}#{link.fragment}".removesuffix("#") for link in own]
    return {lasting_form([url]): url for url in urls}


def _bounded(urls: list[str]) -> list[str]:
    if len(urls) <= MOST_TARGETS:
        return urls
    return [*urls[:MOST_TARGETS], f"[{len(urls) - MOST_TARGETS:,} more links]"]
