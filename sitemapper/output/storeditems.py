"""Keeping what the pipelines made of a record, so that a resumed run can write it again."""

import sys
from contextlib import suppress
from typing import Any

from itemadapter import ItemAdapter
from scrapy.utils.serialize import ScrapyJSONEncoder


class _Encoder(ScrapyJSONEncoder):
    """Writes dates, sets and the like as the feeds do, and any other object as its text."""

    def default(self, o: Any) -> Any:
        try:
            return super().default(o)
        except TypeError:
            return str(o)


_encode = _Encoder(separators=(",", ":")).encode


def pack_item(item: Any) -> str | None:
    """JSON: an object for a dict, and else a list of the item's module, class and fields."""
    if isinstance(item, dict):
        return _encode(item)
    if not ItemAdapter.is_item(item):
        return None
    return _encode([type(item).__module__, type(item).__name__, ItemAdapter(item).asdict()])


def unpack_item(stored: Any) -> Any:
    """Gives an item its class back, since a feed's `item_classes` chooses by it."""
    if not isinstance(stored, list):
        return stored
    module, name, fields = stored
    # The store is only data, so it can name no module to import, and nothing but an item's class.
    item_class = getattr(sys.modules.get(module), name, None)
    if isinstance(item_class, type) and ItemAdapter.is_item_class(item_class):
        with suppress(TypeError, ValueError, KeyError):
            return item_class(**fields)
    return fields
