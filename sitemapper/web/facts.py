"""What is known of a page beyond its record. A new fact is a field here and a line that sets it."""

import json
from dataclasses import dataclass
from typing import Self

READING = 1
"""Raise this when the same page would be read differently. The next run fetches pages whole."""


@dataclass
class Facts:
    """The facts of one page, stored as one value. A fact that was not collected is None."""

    noindex: bool | None = None
    """A meta tag or a header says noindex, to all robots or to ours."""

    def pack(self) -> str:
        collected = {name: value for name, value in vars(self).items() if value is not None}
        return json.dumps(collected, ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def unpack(cls, packed: str) -> Self:
        stored = json.loads(packed or "{}")
        return cls(**{name: stored.get(name) for name in cls.__dataclass_fields__})
