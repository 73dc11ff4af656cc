"""Reading a chunked body as leniently as a browser does, for aiohttp's strict parser.

When that parser refuses a chunk, it never tells the body's reader, who waits until the timeout.
"""

import re

_SIZE_LINE = re.compile(rb"([0-9a-f]+)\s*(?:;.*)?", re.IGNORECASE | re.DOTALL)
_LONGEST_LINE = 2**16
_LARGEST_CHUNK = 2**62


class ChunkReader:
    """Takes a chunked body's bytes as they come, and gives them back with tidy lines between."""

    def __init__(self) -> None:
        self.is_broken = False
        """The body has something else where a chunk's size should be. The rest is dropped."""
        self._line = b""
        self._left_of_chunk = 0
        self._is_in_trailer = False
        self._has_ended = False

    def feed(self, data: bytes) -> list[bytes]:
        """Returns the body apart from the bytes after it, so that those cannot void it."""
        tidy = []
        at = 0
        while at < len(data) and not self._has_ended and not self.is_broken:
            if self._left_of_chunk:
                piece = data[at : at + self._left_of_chunk]
                tidy.append(self._take_piece(piece))
            else:
                end = data.find(b"\n", at) + 1 or len(data)
                piece = data[at:end]
                tidy.append(self._take_line(piece))
            at += len(piece)
        parts = [b"".join(tidy)]
        if self._has_ended:
            parts.append(data[at:])
        return [part for part in parts if part]

    def _take_piece(self, piece: bytes) -> bytes:
        self._left_of_chunk -= len(piece)
        if self._left_of_chunk:
            return piece
        return piece + b"\r\n"

    def _take_line(self, piece: bytes) -> bytes:
        """Leaves out a chunk's extensions, and the trailer's fields."""
        self._line += piece
        if not piece.endswith(b"\n"):
            self.is_broken = len(self._line) > _LONGEST_LINE
            return b""
        line = self._line.strip()
        self._line = b""
        if self._is_in_trailer and not line:
            self._has_ended = True
            return b"\r\n"
        if self._is_in_trailer or not line:
            return b""
        size = _SIZE_LINE.fullmatch(line)
        if not size or int(size[1], 16) > _LARGEST_CHUNK:
            self.is_broken = True
            return b""
        self._left_of_chunk = int(size[1], 16)
        self._is_in_trailer = not self._left_of_chunk
        return b"%x\r\n" % self._left_of_chunk
