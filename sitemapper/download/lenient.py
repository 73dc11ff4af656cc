"""Reading a response as leniently as a browser does, for aiohttp's strict parser.

When that parser refuses a chunk, it never tells the body's reader, who waits until the timeout.
"""

import asyncio
import re

_END = re.compile(rb"\n\r?\n")
_STATUS_LINE = re.compile(rb"HTTP(?:/([\d.]+))?[ \t]+(\d{3})(?!\d)", re.IGNORECASE)
_FOLD = re.compile(rb"\r?\n[ \t]+")
_FIELD = re.compile(rb"^([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)", re.MULTILINE)
_CONTROLS = bytes.maketrans(bytes([*range(9), *range(11, 32), 127]), b" " * 31)
_MOST_BYTES = 2**20
_CHUNKED = b"Transfer-Encoding: chunked"
# The last response's body may have had a line break after it, and PHP lets out byte order marks.
_BEFORE_THE_HEAD = b" \t\r\n\xef\xbb\xbf"
_SIZE_LINE = re.compile(rb"([0-9a-f]+)\s*(?:;.*)?", re.IGNORECASE | re.DOTALL)
_LONGEST_LINE = 2**16
_LARGEST_CHUNK = 2**62


class LenientProtocol(asyncio.Protocol):
    """Passes all on to aiohttp's protocol, with the response's head and chunks made tidy."""

    def __init__(self, transport: asyncio.Transport, protocol: asyncio.Protocol) -> None:
        self._transport = transport
        self._protocol = protocol
        self._reader = HeadReader()

    def data_received(self, data: bytes) -> None:
        for part in self._reader.feed(data):
            self._protocol.data_received(part)
        if self._reader.has_broken_chunks:
            self._transport.abort()  # The body breaks off there, as in a browser.

    def eof_received(self) -> bool | None:
        return self._protocol.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._protocol.connection_lost(exc)

    def pause_writing(self) -> None:
        self._protocol.pause_writing()

    def resume_writing(self) -> None:
        self._protocol.resume_writing()


class HeadReader:
    """Takes the bytes of one response as they come, and gives them back with a tidy head."""

    def __init__(self) -> None:
        self._head = b""
        self._is_past_head = False
        self._chunks: ChunkReader | None = None

    @property
    def has_broken_chunks(self) -> bool:
        return self._chunks is not None and self._chunks.is_broken

    def feed(self, data: bytes) -> list[bytes]:
        """Returns the head apart from the body, so that bytes after the body cannot void it."""
        if self._chunks:
            return self._chunks.feed(data)
        if self._is_past_head:
            return [data]
        searched = max(0, len(self._head) - 2)
        data = self._head = (self._head + data).lstrip(_BEFORE_THE_HEAD)
        end = _END.search(data, searched)
        may_be_http = b"HTTP".startswith(data[:4].upper())
        if not end and may_be_http and len(data) < _MOST_BYTES:
            return []
        status = _STATUS_LINE.match(data)
        self._head = b""
        if not end or not status:
            self._is_past_head = True
            return [data]  # aiohttp says what is wrong with it.
        version, code = status.groups()
        self._is_past_head = not code.startswith(b"1")
        if version != b"1.1":
            version = b"1.0"
        lines = [b"HTTP/%s %s " % (version, code), *_tidy_fields(data[: end.start()])]
        if self._is_past_head and _CHUNKED in lines:
            self._chunks = ChunkReader()
        rest = data[end.end() :]
        return [b"\r\n".join([*lines, b"", b""]), *(self.feed(rest) if rest else ())]


def _tidy_fields(head: bytes) -> list[bytes]:
    """Leaves out the lines that are no fields, and names the body's length once at most."""
    fields = _FOLD.sub(b" ", head).translate(_CONTROLS).partition(b"\n")[2]
    lines = []
    lengths: list[bytes] = []
    is_chunked = False
    for name, value in _FIELD.findall(fields):
        if name.lower() == b"content-length":
            lengths += [length.strip() for length in value.split(b",")]
        elif name.lower() == b"transfer-encoding":
            is_chunked |= b"chunked" in value.lower()
        else:
            lines.append(name + b": " + value.strip())
    if is_chunked:
        lines.append(_CHUNKED)
        if lengths:
            lines.append(b"Connection: close")  # RFC 9112, section 6.3.
    elif all(length.isdigit() for length in lengths):
        # Two that differ stay, and are refused as in a browser.
        lines += [b"Content-Length: " + length for length in sorted(set(lengths))]
    return lines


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
