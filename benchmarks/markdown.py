"""How much of a page's main content the `markdown` extra has, and how much else.

    python -m benchmarks.markdown

The reference is read by another parser, lxml, with a selector that is taken from each manual's own
template. Words are compared with their repeats. Recall is the share of the reference's words that
the Markdown has, and precision is the share of the Markdown's words that the reference has.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from parsel import Selector

from sitemapper.readers.document import Parser
from sitemapper.web.urls import Canonicalizer, Resolver

DOCS = Path("/usr/share/doc")
MANUALS = {
    "python3.11": "div.body",
    "python-django-doc": "div.yui-g",
    "postgresql-doc-15": "body > :not(.navheader):not(.navfooter)",
}
LEAST_RECALL = 0.98
LEAST_PRECISION = 0.95

_INLINE_TAGS = "a abbr acronym b cite code em i kbd samp span strong sub sup tt var".split()  # noqa: SIM905
_WORD = re.compile(r"[^\W_]+")
# Markdown's own syntax: images, link targets, a fence's language, list numbers and emphasis.
SYNTAX = re.compile(
    r"!\[[^\]]*\]\([^)]*\)"
    r"|\]\(<?(?:https?|mailto|ftp|news):(?:[^\s()]|\([^\s()]*\))*(?: \".*?\")?\)"
    r"|^[ >]*```+[\w+#-]+$|^[ >]*\d+\. (?=\S)",
    re.MULTILINE,
)


@dataclass
class Score:
    """The words of one manual: in the reference, in the Markdown, and in both."""

    pages: int = 0
    reference: int = 0
    markdown: int = 0
    shared: int = 0

    @property
    def recall(self) -> float:
        return self.shared / self.reference

    @property
    def precision(self) -> float:
        return self.shared / self.markdown


def reference_words(html: str, css: str) -> Counter[str]:
    page = Selector(text=re.sub(r"^<\?xml[^>]*>", "", html), type="html")
    page.css("script, style").drop()
    for element in page.root.iter("*"):
        if element.tag not in _INLINE_TAGS:
            element.text = f" {element.text or ''}"
            element.tail = f" {element.tail or ''}"
    return Counter(_WORD.findall(" ".join(page.css(css).xpath("string()").getall())))


def markdown_words(markdown: str) -> Counter[str]:
    return Counter(_WORD.findall(SYNTAX.sub("", markdown)))


def score(paths: Iterable[Path], css: str) -> Score:
    parser = Parser(Resolver(Canonicalizer(), hash), extras=("markdown",))
    total = Score()
    for path in paths:
        document = parser.parse(path.read_bytes(), f"http://docs.test{path}", {})
        reference = reference_words(document.html.decode(), css)
        markdown = markdown_words(document.extras["markdown"])
        total.pages += 1
        total.reference += reference.total()
        total.markdown += markdown.total()
        total.shared += (reference & markdown).total()
    return total


def pages_of(manual: str) -> list[Path]:
    return sorted((DOCS / manual / "html").glob("**/*.html"))


def main() -> int:
    print("| Manual | Reference | Pages | Recall | Precision |\n|---|---|---|---|---|")
    is_reached = True
    for manual, css in MANUALS.items():
        pages = pages_of(manual)
        if not pages:
            sys.exit(f"{DOCS / manual} has no HTML pages. Install Debian's package of that manual.")
        total = score(pages, css)
        print(
            f"| {manual} | `{css}` | {total.pages} | {total.recall:.3f} | {total.precision:.3f} |"
        )
        is_reached &= total.recall >= LEAST_RECALL and total.precision >= LEAST_PRECISION
    return 0 if is_reached else 1


if __name__ == "__main__":
    sys.exit(main())
