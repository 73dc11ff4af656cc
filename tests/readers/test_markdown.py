"""The `markdown` extra has a page's content, as its author wrote it."""

import random
import re

import pytest
from support.reading import parse

from sitemapper.heuristics.relevance import Model


def markdown(markup, **options):
    return parse(markup, extras=("markdown",), **options).extras["markdown"]


CODE = "```python\nif hot:\n    brew()\n```"
TABS = "**One**\n\nFirst\n\n**Two**\n\nSecond"
AS_WRITTEN = {
    "a power": ("10<sup>3</sup>, 2<sup>-n</sup>, 2<sup>n+1</sup>", "10^3, 2^-n, 2^(n+1)"),
    "a power near a price": ("$5 for 10<sup>12</sup>", "$5 for 10^12"),
    "no power": ("the 1<sup>st</sup> H<sub>2</sub>O", "the 1st H2O"),
    "cents": ("$11<sup>99</sup> or 1.299<sup>95</sup> €", "$11.99 or 1.299,95 €"),
    "cents by their class": ("<span>11</span><span class=price-cents>99</span>", "11.99"),
    "cents after a point": ("$11.<sup>99</sup>", "$11.99"),
    "a backslash": ("<p>1.5</p><pre>1\\.5</pre>", "1.5\n\n```\n1\\.5\n```"),
    "struck by a style": ("<span style='text-decoration:line-through'>80</span> 70", "~~80~~ 70"),
    "struck by its class": ("<span class=old-price>80</span><span>70</span>", "~~80~~ 70"),
    "cells that span": (
        "<table onclick=go()><tr><th colspan=2>A<th>B<tr><td rowspan=2>1<td>2<td>3"
        "<tr><td style=color:red>4<td>5<img src=/i onerror=go()></table>",
        "| A |  | B |\n| --- | --- | --- |\n| 1 | 2 | 3 |\n|  | 4 | 5![](http://a.test/i) |",
    ),
    "uneven rows, in several parts": (
        "<table onclick=go()><thead><tr><th>A<th>B<tbody><tr><th>1<tbody><tr><td>2<td>3</table>",
        "| A | B |\n| --- | --- |\n| 1 |  |\n| 2 | 3 |",
    ),
    "numbers beside code": (
        "<div class=highlight-python><table><tr><td><pre>1\n2</pre>"
        "<td><pre>if hot:\n    brew()</pre></table></div>",
        CODE,
    ),
    "a row for each line": (
        "<table class=highlight data-lang=python><tr><td>1<td>if hot:"
        "<tr><td>2<td>    brew()</table>",
        CODE,
    ),
    "numbers within code": (
        "<pre data-language=python><span class=linenos>1</span>if hot:\n"
        "<span class=linenos>2</span>    brew()<button>Copy</button></pre>",
        CODE,
    ),
    "a block for each line": (
        "<pre><code class=language-python><div>if hot:</div><div>    brew()</div></code></pre>",
        CODE,
    ),
    "a table of numbers": (
        "<table><tr><td>1<td>Tea<tr><td>2<td>Milk</table>",
        "| 1 | Tea |\n| --- | --- |\n| 2 | Milk |",
    ),
    "tabs": (
        "<ul role=tablist><li role=tab>One<li role=tab>Two</ul>"
        "<div role=tabpanel>First</div><div role=tabpanel hidden>Second</div>",
        TABS,
    ),
    "tabs that are labels": (
        "<div class=tabbed-labels><label>One</label><label>Two</label></div>"
        "<div class=tabbed-block>First</div><div class=tabbed-block>Second</div>",
        TABS,
    ),
    "a permalink with no width": ("<h2>Tea<a href=#tea>\u200b</a></h2>", "## Tea"),
    "a permalink in words": ("<h2>Tea<a href=#t><i>Permalink to Tea</i></a></h2>", "## Tea"),
    "a heading that is its own link": ("<h2><a href=#tea>Tea</a></h2>", "## Tea"),
    "a heading that links away": ("<h2><a href=/a#b>Tea</a></h2>", "## [Tea](http://a.test/a#b)"),
    "a warning": (
        "<div class='admonition warning'><p class=admonition-title>Take care<p>It is hot.</div>",
        "> **Take care**\n>\n> It is hot.",
    ),
    "a warning with no title": (
        "<div class='alert alert-warning'><p>It is hot.</div>",
        "> **Warning**\n>\n> It is hot.",
    ),
    "a cookie dialog": ("<div id=cookie-banner>We use cookies</div><p class=cookie>Oat", "Oat"),
    "any dialog": ("<div role=dialog>Wir nutzen Cookies</div><p>Tea", "Tea"),
    "a heading above the content": ("<h1>Tea</h1><div id=content>Is green", "# Tea\n\nIs green"),
    "the site's name": ("<h1><a href=/>Shop</a></h1><main>Tea", "Tea"),
    "only an image": ("<img src=/a.png alt=Cup>", "![Cup](http://a.test/a.png)"),
}  # fmt: skip


@pytest.mark.parametrize(("markup", "expected"), AS_WRITTEN.values(), ids=AS_WRITTEN)
def test_as_the_author_wrote_it(markup, expected):
    assert markdown(markup) == expected


PROSE = "<p>Pour water at 70 degrees over the leaves, and wait for a minute before you drink it. "
STEPS = "".join(
    f"{PROSE}That is step {number} of the method, and it matters." for number in range(20)
)
CARD = "<div class=card><h3><a href=/{0}>Another tea {0}</a></h3><a href=/{0}>Read more</a></div>"
ARTICLE = f"""<title>Brewing</title><div class=top><a href=/>Home</a> <a href=/shop>Shop</a></div>
<div><div class=post><h1>Brewing</h1>{STEPS}<img src=/cup.png><h2>Costs</h2><p>5 euros.
<table><tr><td>Sencha<td>9</table></div>
<div class=share-buttons><a href=/f>Share on Facebook</a></div>
<div class=related-posts><h2>Related posts</h2>{"".join(map(CARD.format, range(4)))}</div>
<div class=newsletter>Subscribe to our newsletter to get the latest news.</div></div>
<div>© 2026 Tea Ltd. All rights reserved.</div>"""


@pytest.mark.parametrize(
    "part", ["# Brewing", "step 19", "cup.png", "## Costs", "5 euros", "Sencha"]
)
def test_an_article_with_no_landmarks_is_whole(part):
    assert part in markdown(ARTICLE)


@pytest.mark.parametrize("part", ["Shop", "Share", "Related", "Another", "Subscribe", "©"])
def test_what_surrounds_an_article_is_left_out(part):
    assert part not in markdown(ARTICLE)


def test_what_the_user_selects_is_taken_whole():
    assert "Related posts" in markdown(ARTICLE, content="body")


def test_a_forum_that_has_its_text_only_for_crawlers():
    assert "step 19" in markdown(f"<div id=app></div><noscript>{STEPS}</noscript>")
    assert markdown("<p>Tea</p><noscript>Turn scripts on</noscript>") == "Tea"


def test_the_masks_give_what_walking_the_trees_gives():
    chance = random.Random(1)

    def tree(depth):
        if depth == 0:
            return chance.randrange(256)
        return [chance.randrange(3), chance.randrange(5), tree(depth - 1), tree(depth - 1)]

    def walk(node, row):
        while not isinstance(node, int):
            node = node[2] if row[node[0]] <= node[1] else node[3]
        return node

    trees = [tree(3) for _ in range(10)]
    model = Model({"weights": {}, "scale": 1, "bias": 0, "features": 3, "trees": trees})
    for _ in range(200):
        row = [chance.randrange(6) for _ in range(3)]
        assert list(model.scores([((row[0],), tuple(row[1:]))])) == [
            sum(walk(t, row) for t in trees)
        ]


TAGS = "main div p h1 h2 a pre code table tr td th ul li dl dd sup span label noscript template img"
ATTRIBUTES = """hidden href=#a href=/a id=S:0 id=B:0 id=P:0 role=tab role=tabpanel colspan=3
    rowspan=2 class=warning class=old-price class=linenos class=highlight class=cents
    class=tabbed-block itemscope itemprop=price itemprop=offers itemtype=Product typeof=Product
    onclick=go()"""


def test_random_markup_gives_markdown_with_no_script():
    chance = random.Random(1)
    tags, attributes = TAGS.split(), ATTRIBUTES.split()

    def piece():
        start = f"<{chance.choice(tags)} {' '.join(chance.sample(attributes, 2))}>"
        end = f"</{chance.choice(tags)}>"
        return chance.choice([start, start, start, end, "$1", "99", "Green tea. " * 30])

    for _ in range(300):
        markup = "".join(piece() for _ in range(chance.randrange(80)))
        page = parse(markup, extras=("markdown", "product", "text"))
        assert not re.search(r"(?<!\\)<\w+ [^>]*=", page.extras["markdown"]), markup
