"""Where a faulty link is mended: in the template, or on the one page that others only show."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from sitemapper.audit.crawled import CrawledSite, Page
from sitemapper.store.database import to_json
from sitemapper.store.findings import Address, Finding, Mention, PageSet
from sitemapper.web.urls import split_url

_MANY_PAGES = 3
# Where the pages' main content is not known, a link that nearly all have is the template's.
_NEARLY_ALL = 0.8
_MANY_WITHOUT_MAIN = 10
_MOST_COMPARED = 200
"""A link on more pages than this is one edit, whichever of them has the text."""


def _is_about_its_page(mention: Mention) -> bool:
    """A canonical, an alternate or a preview image is in the head, and yet set for one page."""
    return mention.element == "og:image" or (mention.element == "link" and bool(mention.text))


def with_template_marked(finding: Finding, site_pages: int) -> Finding:
    """Marks the sources that have a link from the site's template, if any have."""
    outside = [mention for mention in finding.mentions if not mention.in_content]
    enough: float = min(_MANY_PAGES, max(2, site_pages))
    if all(map(_is_about_its_page, outside)):
        enough = max(enough, _NEARLY_ALL * site_pages)
    if _pages_in([mention for mention in outside if mention.in_content is False]) < enough:
        enough = max(_MANY_WITHOUT_MAIN, _NEARLY_ALL * site_pages)
    if _pages_in(outside) >= enough:
        finding.mentions = [m._replace(in_template=not m.in_content) for m in finding.mentions]
    return finding


def _pages_in(mentions: list[Mention]) -> int:
    return sum(pages.size for pages in {mention.pages for mention in mentions})


def split_by_place(site: CrawledSite, finding: Finding) -> Iterator[tuple[Address | None, Finding]]:
    """Yields each page to open, or None for the template, with the sources that it accounts for."""
    shared = [mention for mention in finding.mentions if mention.in_template]
    own = [mention for mention in finding.mentions if not mention.in_template]
    if shared:
        yield None, replace(finding, mentions=shared)
    if _pages_in(own) > _MOST_COMPARED:
        yield next(iter(own[0].pages)), replace(finding, mentions=own)
        return
    by_holder = defaultdict(list)
    for mention in own:
        for holder in mention.pages:
            by_holder[holder].append(mention)
    owners = _owners(site, list(by_holder), is_one_setting=all(map(_is_about_its_page, own)))
    by_owner: dict[Address, list[Mention]] = defaultdict(list)
    for holder in sorted(by_holder, key=lambda holder: holder != owners[holder]):
        here = PageSet.of([holder])
        by_owner[owners[holder]] += [mention._replace(pages=here) for mention in by_holder[holder]]
    for owner, mentions in by_owner.items():
        yield owner, replace(finding, mentions=mentions)


def _owners(
    site: CrawledSite, holders: list[Address], *, is_one_setting: bool
) -> dict[Address, Address]:
    """For each page that holds one link, the page among them whose text it shows, or itself."""
    owners = {holder: holder for holder in holders}
    pages = {
        holder: page for holder in holders if len(holders) > 1 and (page := site.page(holder.key))
    }
    if is_one_setting and pages:
        return dict.fromkeys(holders, min(pages, key=lambda holder: site.preference(pages[holder])))
    for holder, page in pages.items():
        stored = site.store.documents.get(page.data.document)
        headings = stored.h2 + stored.h3
        for other, shown in pages.items():
            if owners[other] != holder and _shows(page, shown, headings):
                owners[holder] = owners[other]
                owners.update({each: owners[other] for each in owners if owners[each] == holder})
                break
    return owners


def _shows(page: Page, other: Page, headings: str) -> bool:
    """A list has the other page's name as a heading. A form for it lies below it, and names it.

    `headings` are those of `page`, as JSON.
    """
    name = other.h1[0] if other.h1 else other.title
    if page.key == other.key or not name:
        return False
    if page.h1 != other.h1 and to_json(name) in headings:
        return True
    own, above = split_url(page.url), split_url(other.url)
    is_below = bool(above.segments) and own.segments[: len(above.segments)] == above.segments
    if not is_below or len(own.target) <= len(above.target):
        return False
    return bool(page.utility) or name in page.title or any(name in each for each in page.h1)


def page_shown_by(site: CrawledSite, form: Page, finding: Finding) -> Page | None:
    """Returns the page above a form that has the same link, as a product does for its review form.

    A relative link has another URL on each of the two, so it is known by its text.
    """
    wanted = {
        (each.text, each.element) for each in finding.mentions if each.in_content and each.text
    }
    above = (link.target for link in form.links if wanted and form.url.startswith(link.url))
    for page in filter(None, map(site.page, above)):
        texts = ((link.text, link.element) for link in page.links if link.in_content)
        if _shows(form, page, headings="") and not wanted.isdisjoint(texts):
            return page
    return None
