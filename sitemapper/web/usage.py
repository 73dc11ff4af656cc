"""What a site reserves against AI use: `noai`, TDMRep's `tdm-reservation` and `Content-Signal`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from sitemapper.web.robots import MAX_BYTES, product_token

CONTENT_SIGNAL = "Content-Signal"
DECLARATIONS = ("tdm-reservation", "tdm-policy", "content-signal")
"""The names of the meta elements and headers that say so."""

_SIGNAL = re.compile(r"([a-z-]{1,40})\s*=\s*(yes|no)\b")
_MAX_URL = 2048


def reservations(directives: set[str], declared: dict[str, list[str]]) -> dict[str, Any]:
    """What one page says. `declared` has the values of its meta elements and headers, by name."""
    usage: dict[str, Any] = {word: True for word in ("noai", "noimageai") if word in directives}
    for value in declared["tdm-reservation"][:1]:
        if value.strip() in ("0", "1"):
            usage["tdm-reservation"] = value.strip() == "1"
    for value in declared["tdm-policy"][:1]:
        usage["tdm-policy"] = value.strip()[:_MAX_URL]
    signals = _signals(declared["content-signal"])
    if signals:
        usage[CONTENT_SIGNAL] = signals
    return usage


def robots_signals(body: bytes, token: str, path: str) -> dict[str, str]:
    """The content signals that robots.txt gives this robot for a path, as {"ai-train": "no"}."""
    return _signals(text for prefix, text in _signal_lines(body, token) if path.startswith(prefix))


def _signals(lines: Iterable[str]) -> dict[str, str]:
    """A later line outranks an earlier one."""
    return dict(pair for line in lines for pair in _SIGNAL.findall(line.lower()))


@lru_cache(maxsize=16)
def _signal_lines(body: bytes, token: str) -> list[tuple[str, str]]:
    """Each line's path and signals: those for all robots first, and the longer paths last."""
    found = []
    agents = {"*"}
    is_naming = False
    for line in body[:MAX_BYTES].decode("utf-8-sig", "replace").splitlines():
        name, _, value = (part.strip() for part in line.partition("#")[0].partition(":"))
        if name.lower() == "user-agent":
            agents = (agents if is_naming else set()) | {product_token(value)}
        elif name.lower() == "content-signal" and agents & {"*", token}:
            prefix = value.split()[0] if value.startswith("/") else ""
            found.append((token in agents, len(prefix), prefix, value.removeprefix(prefix)))
        if name:
            is_naming = name.lower() == "user-agent"
    return [(prefix, text) for _, _, prefix, text in sorted(found)]
