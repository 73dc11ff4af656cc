"""A site's sections, as the folders of its URLs show them."""

import math
from collections import Counter
from collections.abc import Callable, Iterable

from sitemapper.web.languages import is_language_code
from sitemapper.web.urls import split_url

_DEEPEST = 4
_NEARLY_ALL = 0.8


class Sections:
    """A page's section is its first folder, such as /blog/. A page that is alone in its folder,
    such as /about/, belongs to the folder above.

    A folder that names a language, or holds nearly all of its parent, tells little. Its larger
    subfolders are sections instead: /en/shop/, or /docs/api/.
    """

    def __init__(self, urls: Callable[[], Iterable[str]], home: str) -> None:
        """`urls` is called once for each level of folders. Other hosts than `home` are named."""
        self._home = home
        self._sections: set[tuple[str, ...]] = set()
        parents = dict(Counter(_folders(url)[:1] for url in urls()))
        for depth in range(2, _DEEPEST + 2):
            paths = (_folders(url)[:depth] for url in urls())
            sizes = Counter(path for path in paths if len(path) == depth and path[:-1] in parents)
            siblings = Counter(path[:-1] for path in sizes)
            found = {
                path: pages
                for path, pages in sizes.items()
                if pages >= _least_pages(path, siblings[path[:-1]])
            }
            self._sections.update(found)
            parents = {
                path: pages
                for path, pages in found.items()
                if is_language_code(path[-1]) or pages >= _NEARLY_ALL * parents[path[:-1]]
            }
            if not parents:
                break

    def of(self, url: str) -> str:
        path = _folders(url)[: _DEEPEST + 1]
        while len(path) > 1 and path not in self._sections:
            path = path[:-1]
        host = "" if path[0] == self._home else path[0]
        return "/".join([host, *path[1:], ""])


def _folders(url: str) -> tuple[str, ...]:
    """The host and the folders. /blog is one, since it heads /blog/, and /list.php is not."""
    parts = split_url(url)
    is_file = "." in parts.path.rpartition("/")[2]
    return (parts.host, *(parts.segments[:-1] if is_file else parts.segments))


def _least_pages(path: tuple[str, ...], siblings: int) -> float:
    """Among a shop's 100 products, one with 8 reviews is no section, and its 24 categories are."""
    if len(path) == 2 or is_language_code(path[-2]):
        return 2
    return max(3, math.sqrt(siblings))
