"""Telling a link that acts on GET, such as "log out", from an article about that.

It goes by a URL's words alone, so it is a safeguard and no guarantee. Without credentials little
can be harmed, and only the plainest cases count.
"""

import re
from urllib.parse import unquote

from sitemapper.web.urls import TOKEN_PARAM

_LOG_OUT = r"(?:log|sign)[-_]?(?:out|off)|abmelden|deconnexion|uitloggen"
_DESTROY = r"delete|destroy|remove|trash|unsubscribe"
_ADD_TO_CART = r"add[-_]?(?:to[-_]?)?(?:cart|basket|bag|wishlist)|(?:cart|basket)[-_/.]add"
_CHANGE = (
    r"(?:un|de|dis)?(?:approve|activate|subscribe|watch|follow|publish|spam|trash|lock)"
    r"|(?:up|down)?vote|like|cancel|reset|purge|revert|rollback|restore|revoke|enable|disable"
    r"|clear|toggle|mark[-_]?(?:as[-_]?)?read"
)
_PLAIN_VERB = f"{_LOG_OUT}|{_DESTROY}|{_ADD_TO_CART}"
_THING = r"user|customer|member|account|session|post|item|comment|page|file|entry|all"

_COMMAND_PARAM = re.compile(r"a|act|action\d?|cmd|command|do|func|mode|op|route|task")
_ID_PARAM = re.compile(r"(?:^|&)(?:\w*id|token|key|code|e?mail|\w+(?==\d+(?:&|$)))=")
_ID = re.compile(r"\d+|[0-9a-f-]{16,}")
_SCRIPT_ENDING = re.compile(r"\.(?:php|aspx?|jsp|do|action|cgi|html?)$")
_BACK_OFFICE = re.compile(r"/(?:admin(?:istrator)?|(?:[^/]+/)?[a-z]{1,4}-admin)(?:/|\.php|$)")
_ACCOUNT_FOLDER = re.compile(r"(?:my-?)?accounts?|users?|auth|sessions?|customer|members?")
_ARTICLE_FOLDER = re.compile(
    r"api|articles?|blog|category|commands?|docs?|documentation|faq|guides?|help|howto|kb|manual"
    r"|news|ref|reference|support|tags?|tutorials?|wiki"
)

# With credentials, a page that is lost costs less than a link that acts, so these count too.
_ERASE = r"delete|destroy|remove"
_LOG_OUT_NAME = re.compile(rf"(?:\w+_|\w+:(?:user)?|do|my)?(?:{_LOG_OUT})")
_ERASE_NAME = re.compile(rf"(?:{_ERASE}|del(?![a-z]))(?:[-_]?[a-z]++){{0,2}}|[a-z]+_(?:{_ERASE})")
_VERB_FOLDER = re.compile(rf"{_ERASE}|unsubscribe")
# A parameter that stands for the path. Drupal's "q" is a search elsewhere.
_ROUTE = re.compile(r"(?:r|page|view|_task|controller)=|q=.*/|title=\w+:")
_NAMES_AN_ID = re.compile(r"(?:^|&)\w*id=")
_FILLS_A_CART = re.compile(
    r"(?:^|/)(?:cart|basket)(?:\.php|/)?(?:\?(?:.*[&=])?)?(?:add|change|update)\b"
)
# What follows a script's name: its ending, a method after "!", or parameters after ";".
_AFTER_A_NAME = re.compile(rf"[;!].*|{_SCRIPT_ENDING.pattern}")


class Actions:
    """The rule on links that act, for a crawl with credentials or without."""

    def __init__(self, *, has_credentials: bool) -> None:
        self._has_credentials = has_credentials
        verb = f"{_PLAIN_VERB}|{_CHANGE}" if has_credentials else _PLAIN_VERB
        # "delete", "delete-account", "trashcomment", "user.logout", but not "sql-delete".
        self._command = re.compile(
            f"(?:(?:{_THING})[-_./]?)?(?:{verb})(?:[-_.]?(?:{_THING}))?"
        ).fullmatch
        self._mentions_one = re.compile(
            f"{verb}|del|cart|basket|nonce|[cx]srf|token|key|sectok|=edit"
        ).search

    def find(self, url: str) -> str | None:
        """Returns the word that makes the URL an action, if it is one."""
        rest = unquote(url.split("/", 3)[3]).lower()
        if not self._mentions_one(rest):
            return None
        path, _, query = rest.partition("?")
        word = self._in_query(query) or self._in_path(path, query)
        if word or not self._has_credentials:
            return word
        if _FILLS_A_CART.search(rest):
            return "add to cart"
        return _suspect_in_path(path, query) or _suspect_in_query(query)

    def _in_query(self, query: str) -> str | None:
        for param in query.split("&"):
            name, _, value = param.partition("=")
            if TOKEN_PARAM.fullmatch(name):
                return name
            if re.search(_PLAIN_VERB, name) and self._command(name):
                return name
            # A wiki locks a page against its authors while an editor is open on it.
            if _COMMAND_PARAM.fullmatch(name) and (value == "edit" or self._command(value)):
                return param
        return None

    def _in_path(self, path: str, query: str) -> str | None:
        if re.search(rf"(?:^|/)(?:{_ADD_TO_CART})(?:/\d+/?|/|\.php)?$", path) and (
            query or re.search(r"\d", path)
        ):
            return "add to cart"
        segments = _SCRIPT_ENDING.sub("", path.strip("/")).split("/")
        names_an_id = bool(_ID_PARAM.search(query))
        if _ID.fullmatch(segments[-1]) and len(segments) > 1:
            names_an_id = True
            segments.pop()
        *folders, last = segments
        if not self._command(last):
            return None
        is_among_articles = any(map(_ARTICLE_FOLDER.fullmatch, folders))
        follows_an_id = bool(folders and _ID.fullmatch(folders[-1]))
        if names_an_id or (follows_an_id and not _is_versioned_manual(folders)):
            return last
        if is_among_articles:
            return None
        if self._has_credentials:
            return last
        is_at_the_top = not folders or _ACCOUNT_FOLDER.fullmatch(folders[-1])
        is_static = path.endswith((".html", ".htm"))
        if is_at_the_top and not is_static and re.search(f"{_LOG_OUT}|unsubscribe", last):
            return last
        return None


def is_back_office(url: str) -> bool:
    """Whether the URL is in a site's admin area, where merely opening a screen may write."""
    return bool(_BACK_OFFICE.match("/" + url.split("/", 3)[3].partition("?")[0].lower()))


def _suspect_in_path(path: str, query: str) -> str | None:
    """Finds /api/auth/logout, /cart/delete/id/5 and /delete_order.php?id=4."""
    names = [_AFTER_A_NAME.sub("", segment) for segment in path.strip("/").split("/")]
    if ":" in names[-1] and _LOG_OUT_NAME.fullmatch(names[-1]):
        return names[-1]  # A wiki's commands are pages in a namespace of their own.
    is_static = path.endswith((".html", ".htm"))
    for name in names:
        if _ARTICLE_FOLDER.fullmatch(name) and (name != "api" or is_static):
            return None
        if _LOG_OUT_NAME.fullmatch(name):
            return name
    for name in names[:-1]:
        if _VERB_FOLDER.fullmatch(name):
            return name
    if _ERASE_NAME.fullmatch(names[-1]) and _NAMES_AN_ID.search(query):
        return names[-1]
    return None


def _suspect_in_query(query: str) -> str | None:
    """Finds ?mylogout, ?del=5, ?action=delete_product and ?r=post/delete&id=5."""
    for param in query.split("&"):
        name, _, value = param.partition("=")
        if _LOG_OUT_NAME.fullmatch(name) or (name == "del" and value):
            return name
        if _COMMAND_PARAM.fullmatch(name) and _ERASE_NAME.fullmatch(value):
            return param
        if _ROUTE.match(param) or _COMMAND_PARAM.fullmatch(name):
            word = _suspect_in_path(value, query)
            if word:
                return word
    return None


def _is_versioned_manual(folders: list[str]) -> bool:
    """In /docs/16/delete the number is a version, where in /posts/16/delete it is an id."""
    return len(folders) > 1 and folders[-2] in ("doc", "docs", "documentation", "manual")
