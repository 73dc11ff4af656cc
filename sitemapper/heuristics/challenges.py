"""Knowing a bot challenge: what a firewall shows a robot in place of the page, with any status.

A header or a redirect of a known firewall decides by itself. Markup and words count only on a bare
page, which has little text, few links and no form to fill in. So an article about challenges is
none, and neither is a contact form with a captcha.
"""

from sitemapper.heuristics.vocabulary import Guess, words
from sitemapper.web.failures import FetchError
from sitemapper.web.headers import GONE, HTML_TYPES, REDIRECTS, HeaderLines, media_type
from sitemapper.web.markup import Markup
from sitemapper.web.text import collapse
from sitemapper.web.urls import host_of, resolve

_MOST_LINKS = 12
_MOST_OWN_LINKS = 2
_LONGEST_TEXT = 2_000
_LONGEST_NOTICE = 600
_LONGEST_BODY = 500_000
_HEADER_STARTS = ("cf-m", "x-amzn-waf", "x-vercel-", "sg-", "cdn-ch")
_WAYS_TO_GO_ON = (b"<script", b"<iframe", b"<form", b"refresh")
_OF_A_REAL_PAGE = "input[type=email], input[type=password], textarea:not([name*=captcha i])"
_TEXT_FIELDS = "input:is([type=text], [type=search], :not([type])):not([name*=captcha i]), article"
_CODE_ATTRIBUTES = ("src", "action", "content", "id")


def challenge_in(url: str, status: int, headers: HeaderLines, body: bytes) -> Guess | None:
    """`body` may be only the start of the answer's, or empty."""
    for name, value in headers.items():
        is_a_firewalls = name.startswith(_HEADER_STARTS)
        if is_a_firewalls and words("challenges.headers").fullmatch(f"{name}: {value}"):
            return Guess("header", name)
    if status in REDIRECTS:
        found = words("challenges.locations").search(headers.get("location", ""))
        return Guess("redirect", found[0]) if found else None
    if not _may_be_bare(status, headers, body):
        return None
    try:
        markup = Markup(body, headers.get("content-type", ""))
    except FetchError:
        return None
    return _by_page(url, status, markup)


def _may_be_bare(status: int, headers: HeaderLines, body: bytes) -> bool:
    """A glance at the bytes, which spares nearly every real page a second parse."""
    if not 0 < len(body) <= _LONGEST_BODY or body.count(b"<a ") > _MOST_LINKS:
        return False
    if status >= 400:
        return True
    is_html = media_type(headers.get("content-type", "text/html")) in HTML_TYPES
    return is_html and any(way in body for way in _WAYS_TO_GO_ON)


def _by_page(url: str, status: int, markup: Markup) -> Guess | None:
    tree = markup.tree
    if tree.select_one(_OF_A_REAL_PAGE):
        return None
    code = _code_of(markup)
    tree.remove("script, style")
    title = collapse("".join(title.text for title in markup.all("title")[:1]))
    text = collapse(" ".join(body.text for body in markup.all("body")))
    if len(text) > _LONGEST_TEXT:
        return None
    if found := words("challenges.markup").search(code):
        return Guess("markup", found[0][:60])
    if _own_links(url, markup) > _MOST_OWN_LINKS or tree.select_one(_TEXT_FIELDS):
        return None
    return _by_words(status, title, text)


def _by_words(status: int, title: str, text: str) -> Guess | None:
    sentences = words("challenges.sentences")
    found = sentences.search(title)
    if found and 3 * len(found[0]) > 2 * len(title):
        return Guess("title", title)
    if status < 400 and len(text) > _LONGEST_NOTICE:
        return None
    if words("challenges.titles").fullmatch(title.rstrip(".…!? ")):
        return Guess("title", title)
    if found := sentences.search(text):
        return Guess("sentence", found[0])
    # A missing page may joke about robots, and a crash may name one in its trace.
    may_be_a_refusal = status >= 400 and status not in (*GONE, 500)
    if may_be_a_refusal and (found := words("challenges.refusals").search(f"{title} {text}")):
        return Guess("refusal", found[0])
    return None


def _code_of(markup: Markup) -> str:
    """Returns the page's scripts, and the attributes that load or name a part of it."""
    elements = markup.tree.select("script, iframe, form, meta[http-equiv=refresh i], div[id]")
    values = [element.attr(name) or "" for element in elements for name in _CODE_ATTRIBUTES]
    return " ".join(values + [script.text for script in markup.all("script")])


def _own_links(url: str, markup: Markup) -> int:
    """A site's page has its menu. A challenge links to its vendor, and at most to a help page."""
    hrefs = {link.attr("href") or "#" for link in markup.all("a")}
    targets = [resolve(href, url) for href in hrefs if not href.startswith("#")]
    return sum(host_of(target) == host_of(url) for target in targets if target)
