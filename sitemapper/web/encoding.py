"""The old name of `markup.as_utf8`, until its last user has moved."""

from sitemapper.web.markup import as_utf8


def to_utf8(body: bytes, content_type: str) -> tuple[bytes]:
    return (as_utf8(body, content_type),)
