"""A way that leads to a URL."""

from typing import NamedTuple

from sitemapper.store.rows import NO_RULE, Rank, Via
from sitemapper.web.urls import Url


class Offer(NamedTuple):
    """One way that leads to a URL."""

    url: Url
    via: Via
    rank: Rank
    source: str | None
    rule: int = NO_RULE
    action: str = ""
    """The evidence, if it is a link that acts."""
