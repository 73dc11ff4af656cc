"""The readers that only an audit runs, for its advice on pages."""

from base64 import b64encode

from turbohtml import Element

from sitemapper.heuristics import similarity
from sitemapper.heuristics.structured import faults_in
from sitemapper.readers.embeds import image_href
from sitemapper.readers.facts import Image
from sitemapper.readers.jsonld import json_ld_sources
from sitemapper.readers.page import Page
from sitemapper.web.markup import words_of

_WORDS_OF_A_SENTENCE = 6
# A search box, a quantity or a newsletter's one line may be on any page.
_FIELDS = "textarea, input[type=password i]"


def read_structured_data(page: Page) -> None:
    sources = json_ld_sources(page.markup)
    page.facts.structured_faults = faults_in(sources) if sources else None


def read_images_without_alt(page: Page) -> None:
    found = {}
    for image in page.markup.all("img"):
        if image.attr("alt") is None and image not in page.hidden and _needs_alt(image):
            href = image_href(image)
            url = page.head.resolve(href) if href else None
            if url:
                found[url.key] = Image(url.canonical, url.key, image in page.main.linking_elements)
    page.facts.without_alt = tuple(found.values()) or None


def _needs_alt(image: Element) -> bool:
    """A counting pixel needs none, and nor does an image that says in ARIA what it is."""
    is_named = image.attr("aria-label") or image.attr("aria-labelledby")
    is_ornament = image.attr("aria-hidden") == "true" or words_of(image, "role") in (
        ["presentation"],
        ["none"],
    )
    is_a_pixel = {image.attr("width"), image.attr("height")} <= {"0", "1"}
    return not (is_named or is_ornament or is_a_pixel)


def read_prose(page: Page) -> None:
    """Labels, cells and links are alike on many pages, so only running text is compared."""
    lines = [similarity.split_words(line) for line in page.main_text.lower().split("\n")]
    words = [word for line in lines if len(line) >= _WORDS_OF_A_SENTENCE for word in line]
    page.facts.words = sum(map(len, lines))
    page.facts.own_words = len(words)
    page.facts.signature = b64encode(similarity.signature(words)).decode()
    page.facts.has_form = any(root.select_one(_FIELDS) is not None for root in page.main.roots)
