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


class Actions:
    """The rule on links that act, for a crawl with credentials or without."""

    def __init__(self, *, has_credentials: bool) -> None:
        self._has_credentials = has_credentials
        verb = f"{_PLAIN_VERB}|{_CHANGE}" if has_credentials else _PLAIN_VERB
        # "delete", "delete-account", "trashcomment", "user.logout", but not "sql-delete".
        self._command = re.compile(
            f"(?:(?:{_THING})[-_./]?)?(?:{verb})(?:[-_.]?(?:{_THING}))?"
        ).fullmatch
        self._mentions_one = re.compile(f"{verb}|nonce|[cx]srf|token|key|sectok").search

    def find(self, url: str) -> str | None:
        """Returns the word that makes the URL an action, if it is one."""
        rest = unquote(url.split("/", 3)[3]).lower()
        if not self._mentions_one(rest):
            return None
        path, _, query = rest.partition("?")
        return self._in_query(query) or self._in_path(path, query)

    def _in_query(self, query: str) -> str | None:
        for param in query.split("&"):
            name, _, value = param.partition("=")
            if TOKEN_PARAM.fullmatch(name):
                return name
            if re.search(_PLAIN_VERB, name) and self._command(name):
                return name
            if _COMMAND_PARAM.fullmatch(name) and self._command(value):
                return param
            if self._has_credentials and _is_special_log_out(value):
                return value
        return None

    def _in_path(self, path: str, query: str) -> str | None:
        if re.search(rf"(?:^|/)(?:{_ADD_TO_CART})(?:/\d+/?|/|\.php)?$", path) and (
            query or re.search(r"\d", path)
        ):
            return "add to cart"
        segments = _SCRIPT_ENDING.sub("", path.strip("/")).split("/")
        if self._has_credentials and _is_special_log_out(segments[-1]):
            return segments[-1]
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


def _is_special_log_out(word: str) -> bool:
    """A wiki's commands are pages in a namespace of their own."""
    return bool(re.fullmatch(rf"\w+:(?:user)?(?:{_LOG_OUT})", word))


def _is_versioned_manual(folders: list[str]) -> bool:
    """In /docs/16/delete the number is a version, where in /posts/16/delete it is an id."""
    return len(folders) > 1 and folders[-2] in ("doc", "docs", "documentation", "manual")
