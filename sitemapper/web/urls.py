"""One spelling per page: resolving links as a browser does, and the canonical form."""

import re
import sys
from collections.abc import Callable, Iterable
from fnmatch import translate
from functools import lru_cache
from hashlib import sha1
from typing import NamedTuple
from urllib.parse import quote, unquote

from ada_url import join_url

ROUTE = ("/", "!/")
"""How a fragment starts that is a route."""

_PATH_PARAM = re.compile(r";([^;/=]+)=[^;/]*")
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_has_more_than_a_path = re.compile("[?;#@]").search
_is_plain_name = re.compile(r"[\w-][\w.-]*", re.ASCII).fullmatch
# Most links are written just as the URL standard would write them, and need no parser. That rules
# out dot segments, escapes in the path, punycode, and hosts that end in a number.
_PLAIN_TARGET = r"(?:/(?!/)(?:[\w~@,:=+-][\w~@,:=+.-]*+)?)++(?:\?[\w~@,:=+.&/%-]*+)?"
_PLAIN_HOST = r"(?:(?!xn--)[a-z\d-]++\.)++[a-z]++"
_is_plain_url = re.compile(f"https?://{_PLAIN_HOST}{_PLAIN_TARGET}", re.ASCII).fullmatch
_is_plain_target = re.compile(_PLAIN_TARGET, re.ASCII).fullmatch
_CACHE_BYTES = 30 * 2**20
_CACHE_ENTRY_BYTES = 200


class Url(NamedTuple):
    """A resolved http(s) URL, in the forms that a crawl needs."""

    canonical: str
    request: str
    """The spelling to send: the link's own parameter order and escapes."""
    host: str
    key: int
    """The page's identity, made from the request fingerprint."""

    @classmethod
    def of(cls, key: int, canonical: str, request: str | None = None) -> "Url":
        """Makes one of a stored URL, which has a `request` only if that is another spelling."""
        return cls(canonical, request or canonical, host_of(canonical), key)


class UrlParts(NamedTuple):
    """A resolved URL, taken apart. Every part keeps its escapes."""

    scheme: str
    host: str
    path: str
    """Starts with a slash."""
    query: str
    fragment: str

    @property
    def target(self) -> str:
        """The path and the query, as a request line has them."""
        return f"{self.path}?{self.query}" if self.query else self.path

    @property
    def without_query(self) -> str:
        return f"{self.scheme}://{self.host}{self.path}"

    @property
    def segments(self) -> list[str]:
        """["a", "b"] for both /a/b and /a/b/, and [] for the home page."""
        return self.path.rstrip("/").split("/")[1:]

    @property
    def params(self) -> list[tuple[str, str]]:
        """The query's names and values in their order, repeats included."""
        pairs = (param.partition("=") for param in self.query.split("&") if param)
        return [(name, value) for name, _, value in pairs]


@lru_cache(maxsize=1024)
def split_url(url: str) -> UrlParts:
    """Takes apart a URL that `resolve` gave. One rule after another asks for the same URL."""
    address, _, fragment = url.partition("#")
    address, _, query = address.partition("?")
    scheme, _, rest = address.partition("://")
    host, _, path = rest.partition("/")
    return UrlParts(scheme, host, f"/{path}", query, fragment)


def is_web_url(text: str) -> bool:
    """False for what a finding may have in a URL's place: a malformed link as it was written."""
    return text.startswith(("http://", "https://")) and text.count("/") >= 3


def key_from(fingerprint: bytes) -> int:
    """A hash that fits in a BIGINT."""
    return int.from_bytes(sha1(fingerprint, usedforsecurity=False).digest()[:8]) >> 1


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


def resolve(href: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """The absolute http(s) URL that a browser would go to, or None if there is none."""
    if _is_plain_url(href):
        return href
    if base and _is_plain_target(href):
        root = _join_folder("/", base)
        return root and root + href[1:]
    if encoding != "utf-8" and "?" in href and not href.isascii():
        href = _encode_query(href, encoding)
    # A plain file name is only appended to its folder, and many links share the folder.
    folder, slash, name = href.rpartition("/")
    if _is_plain_name(name):
        url = _join_folder(folder + slash or "./", base)
        if url:
            return url + name
    return _join(href, base)


def _join(href: str, base: str | None) -> str | None:
    try:
        url = join_url(base or "about:blank", href)
    except ValueError:
        return None
    return url if url.startswith(("http://", "https://")) else None


_join_folder = lru_cache(maxsize=256)(_join)


def _encode_query(href: str, encoding: str) -> str:
    """Browsers encode a query in the page's encoding; ada knows only UTF-8."""
    rest, hash_sign, fragment = href.partition("#")
    path, mark, query = rest.partition("?")
    query = _NON_ASCII.sub(lambda run: quote(run[0].encode(encoding, "xmlcharrefreplace")), query)
    return path + mark + query + hash_sign + fragment


def bare(url: str) -> str:
    """A resolved URL without its fragment and userinfo."""
    url = without_fragment(url)
    if "@" not in url:
        return url
    scheme, _, authority, rest = url.split("/", 3)
    return f"{scheme}//{authority.rpartition('@')[2]}/{rest}"


def route_of(url: str) -> str:
    """The fragment if it names a page of an app, as "/guide" does. "/" is the app itself."""
    fragment = url.partition("#")[2]
    route = fragment.partition("#")[0]
    return route if route.startswith(ROUTE) and route not in ROUTE else ""


def with_route_only(url: str) -> str:
    """A resolved URL without its userinfo, and without a fragment that is no route."""
    route = route_of(url)
    return f"{bare(url)}#{route}" if route else bare(url)


def as_requested(canonical: str, request: str | None) -> str:
    """The URL with its parameters in the order sent, if that is all in which the two differ."""
    if request and sorted(re.split("[?&]", request)) == sorted(re.split("[?&]", canonical)):
        return request
    return canonical


def host_of(url: str) -> str:
    """The name and any port that is not the scheme's default, so http and https are one host."""
    return url.split("/", 3)[2]


def hostname_of(host: str) -> str:
    return host[1 : host.index("]")] if host.startswith("[") else host.partition(":")[0]


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def identity(canonical: str) -> str:
    """What all spellings of a page share: no scheme, and escapes as RFC 3986 6.2.2 has them."""
    rest = canonical.partition("://")[2]
    return _ESCAPE.sub(_normal_escape, rest) if "%" in rest else rest


def _normal_escape(escape: re.Match[str]) -> str:
    character = unquote(escape[0])
    return character if _UNRESERVED.fullmatch(character) else escape[0].upper()


class Canonicalizer:
    """Applies SITEMAPPER_DROP_PARAMS and SITEMAPPER_URL_RULES on top of the built-in rules.

    `drop_params` may have a `*`, and `tracking` is a regular expression for more such names.
    """

    def __init__(
        self,
        drop_params: Iterable[str] = (),
        rewrites: Iterable[tuple[re.Pattern[str], str]] = (),
        tracking: str = "(?!)",
    ) -> None:
        self._drop_params = tuple(drop_params)
        self._rewrites = tuple(rewrites)
        patterns = [translate(name.replace("[", "[[]")) for name in self._drop_params]
        self._is_dropped = re.compile("|".join([tracking, *patterns]), re.IGNORECASE).fullmatch

    def keeping_tracking(self) -> "Canonicalizer":
        """Returns one that applies only what the user has asked for."""
        return Canonicalizer(self._drop_params, self._rewrites)

    def spellings(self, resolved: str) -> tuple[str, str]:
        """Returns the canonical URL and the one to request."""
        if not self._rewrites and _has_more_than_a_path(resolved) is None:
            return resolved, resolved
        canonical, request = self._clean(bare(resolved))
        rewritten = canonical
        for pattern, replacement in self._rewrites:
            rewritten = pattern.sub(replacement, rewritten)
        url = resolve(rewritten) if rewritten != canonical else None
        if url:
            return self._clean(bare(url))
        return canonical, request

    def clean_route(self, route: str) -> str:
        """Drops and sorts the parameters of a route, as those of any URL."""
        path, mark, query = route.partition("?")
        return path + self._clean(mark + query)[0]

    def _clean(self, url: str) -> tuple[str, str]:
        path, mark, query = url.partition("?")
        if ";" in path:
            path = self._drop_path_params(path)
        if not mark:
            return path, path
        kept = [param for param in query.split("&") if not self._is_dropped(unquote(_name(param)))]
        ordered = sorted(filter(None, kept), key=_name)
        canonical = f"{path}?{'&'.join(ordered)}" if ordered else path
        request = f"{path}?{'&'.join(kept)}" if kept else path
        return canonical, request

    def _drop_path_params(self, url: str) -> str:
        origin = origin_of(url)
        path = _PATH_PARAM.sub(lambda p: "" if self._is_dropped(p[1]) else p[0], url[len(origin) :])
        # What is left of "/..;jsessionid=1" is a dot segment.
        return resolve(origin + path) or url


class AsWritten(Canonicalizer):
    """Takes each spelling for a URL of its own, as a test of redirects must."""

    def keeping_tracking(self) -> Canonicalizer:
        return self

    def spellings(self, resolved: str) -> tuple[str, str]:
        return bare(resolved), bare(resolved)


def _name(param: str) -> str:
    return param.partition("=")[0]


class Resolver:
    """Turns hrefs into `Url`s, each distinct one once, behind a cache of bounded size.

    A large page is parsed in a thread, so the cache may be emptied between any two steps.
    """

    def __init__(self, canonicalizer: Canonicalizer, key_of: Callable[[str], int]) -> None:
        self.mask: Callable[[str, bool], str] = lambda url, is_outside: url
        """Takes the secrets out of a URL's query."""
        self.is_outside: Callable[[str], bool] = lambda host: False
        """Whether a host is another site's, whose links are requested as they are written."""
        self.has_routes: Callable[[str], bool] = lambda url: False
        """Whether a URL's route makes it a page of its own, as it does for a browser."""
        self._canonicalizer = canonicalizer
        self._keeping_tracking = canonicalizer.keeping_tracking()
        self._key_of = key_of
        self._urls: dict[str, Url] = {}
        self._hrefs: dict[str, dict[str, Url]] = {}
        self._size = 0

    def url(self, href: str, base: str | None = None, encoding: str = "utf-8") -> Url | None:
        url = self._urls.get(href)
        if url:
            return url
        resolved = resolve(href, base, encoding)
        if resolved is None:
            return None
        url = self._urls.get(resolved)
        if url is None:
            url = self._identify(resolved)
            if "#" in resolved:
                url = self._with_route(url, route_of(resolved))
            self._charge(resolved)
            self._urls[resolved] = url
        return url

    def without_secrets(self, resolved: str) -> str:
        """Returns the URL as it may be stored and shown: with no password and no token."""
        address, mark, fragment = resolved.partition("#")
        url = bare(address)
        if "?" in url:
            url = self.mask(url, self.is_outside(host_of(url)))
        return url + mark + fragment

    def _identify(self, resolved: str) -> Url:
        """Drops tracking parameters only if the fingerprinter says that the page is the same."""
        if "?" in resolved:
            resolved = self.without_secrets(resolved)
        canonical, request = self._canonicalizer.spellings(resolved)
        key = self._key_of(request)
        if request != resolved:
            tracked_canonical, tracked = self._keeping_tracking.spellings(resolved)
            if tracked != request and self._key_of(tracked) != key:
                canonical = tracked_canonical
                request = tracked
                key = self._key_of(tracked)
            if self.is_outside(host_of(canonical)):
                request = bare(resolved)
        if request == canonical:
            request = canonical  # One string for both saves memory.
        return Url(canonical, request, sys.intern(host_of(canonical)), key)

    def _with_route(self, app: Url, route: str) -> Url:
        """A fingerprinter knows nothing of fragments, so the key is made of the app's."""
        route = route and self._canonicalizer.clean_route(route)
        canonical = f"{app.canonical}#{route}"
        if not route_of(canonical) or self.is_outside(app.host) or not self.has_routes(canonical):
            return app
        key = key_from(f"{app.key}#{unquote(route)}".encode())
        return Url(canonical, f"{app.request}#{route}", app.host, key)

    def for_page(self, base: str, encoding: str) -> Callable[[str], Url | None]:
        """Resolves one page's hrefs, sharing the work with the pages of its folder and host."""
        folder = base.partition("?")[0].partition("#")[0].rpartition("/")[0] + "/"
        self._charge(folder)
        in_folder = self._hrefs.setdefault(folder, {})
        on_host = self._hrefs.setdefault(origin_of(base), {})

        def on_page(href: str) -> Url | None:
            shared = on_host if href[:1] == "/" else in_folder
            url = shared.get(href)
            if url is None:
                url = self.url(href, base, encoding)
                if url and _same_on_every_page(href):
                    self._charge(href)
                    shared[href] = url
            return url

        return on_page

    def _charge(self, text: str) -> None:
        self._size += _CACHE_ENTRY_BYTES + 2 * len(text)
        if self._size > _CACHE_BYTES:
            self._urls.clear()
            self._hrefs.clear()
            self._size = 0


def _same_on_every_page(href: str) -> bool:
    """Whether the href is a path that needs neither the page's own name nor its encoding."""
    return href.isascii() and ":" not in href and (href[:1].isalnum() or href.startswith(_PATHS))


_PATHS = ("/", ".", "_")
