"""Decompressing a body without ever holding more than a limit."""

import struct
import sys
import zlib

GZIP_MAGIC = b"\x1f\x8b"
ACCEPTED = "gzip, deflate, br, zstd"


def decompress(data: bytes, coding: str, most: int) -> tuple[bytes, bool]:
    """About `most` bytes at most, and whether the stream ended. Raises ValueError if corrupt."""
    if coding in ("gzip", "x-gzip"):
        # Servers do label plain bodies as gzip.
        return _gunzip(data, most) if data.startswith(GZIP_MAGIC) else (data, True)
    if coding == "deflate":
        wrapped = data[:1] != b"" and data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
        return _inflate(data, zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS, most)[:2]
    if coding == "br":
        return _unbrotli(data, most)
    if coding == "zstd":
        return _unzstd(data, most)
    return data, True  # "identity", or a mistake such as "utf-8".


def _inflate(data: bytes, window: int, most: int) -> tuple[bytes, bool, bytes]:
    stream = zlib.decompressobj(window)
    try:
        return stream.decompress(data, most), stream.eof, stream.unused_data
    except zlib.error as error:
        raise ValueError(str(error)) from error


def _gunzip(data: bytes, most: int) -> tuple[bytes, bool]:
    members: list[bytes] = []
    ended = True
    while ended and most > 0 and data.startswith(GZIP_MAGIC) and len(members) < 10_000:
        packed = data
        member, ended, data = _inflate(packed, 16 + zlib.MAX_WBITS, most)
        if not ended and len(member) < most:
            ended = _lacks_only_its_trailer(packed, member)
        members.append(member)
        most -= len(member)
    return b"".join(members), ended and not data.startswith(GZIP_MAGIC)


def _lacks_only_its_trailer(packed: bytes, member: bytes) -> bool:
    """Browsers do without the checksum, which some servers leave out."""
    trailer = struct.pack("<II", zlib.crc32(member), len(member) % 2**32)
    try:
        return _inflate(packed + trailer, 16 + zlib.MAX_WBITS, len(member) + 1)[1]
    except ValueError:
        return False


def _unbrotli(data: bytes, most: int) -> tuple[bytes, bool]:
    import brotli

    stream = brotli.Decompressor()
    try:
        return stream.process(data, output_buffer_limit=most), stream.is_finished()
    except brotli.error as error:
        raise ValueError(str(error)) from error


def _unzstd(data: bytes, most: int) -> tuple[bytes, bool]:
    from io import BytesIO

    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    stream, parts = zstd.ZstdFile(BytesIO(data)), []
    try:
        while most > 0 and (part := stream.read1(min(most, 2**20))):
            parts.append(part)
            most -= len(part)
    except EOFError:
        return b"".join(parts), False
    except zstd.ZstdError as error:
        raise ValueError(str(error)) from error
    return b"".join(parts), most > 0
