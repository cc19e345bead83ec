"""LZFSE, a block at a time. Given a whole stream, the library grows its output without limit, whatever headers say."""

import struct
from collections.abc import Iterator

from ...libraries import library
from ..checks import check_bytes

_STORED, _LZVN, _LZFSE, _END = b"bvx-", b"bvxn", b"bvx2", b"bvx$"
_WINDOW = 1 << 18  # bytes that a block can refer back
_MOST_BLOCKS = 2000  # An encoder puts about 40 kB or more in each.


def decompress(name: str, packed: bytes, most: int) -> bytearray:
    """At most `most` bytes. A block that lies about its size costs no more than the 24 MB that one can hold."""
    unpack, unpacked = library("lzfse", "lzfse").decompress, bytearray()
    for block, size in _blocks(packed):
        check_bytes(name, len(unpacked) + size, most)
        window = unpacked[-_WINDOW:]
        before = _STORED + struct.pack("<I", len(window)) + window if window else b""
        part = memoryview(unpack(before + block + _END))[len(window) :]
        if len(part) != size:
            raise ValueError("a block is not of the size that it states")
        unpacked += part
    return unpacked


def _blocks(packed: bytes) -> Iterator[tuple[bytes, int]]:
    """Each block, and the size that it says it unpacks to."""
    start = 0
    for _ in range(_MOST_BLOCKS):
        kind = packed[start : start + 4]
        if kind == _END:
            return
        (size,) = struct.unpack_from("<I", packed, start + 4)
        if kind == _STORED:
            length = 8 + size
        elif kind == _LZVN:
            length = 12 + struct.unpack_from("<I", packed, start + 8)[0]
        elif kind == _LZFSE:
            literals, matches, header = struct.unpack_from("<QQI", packed, start + 8)
            length = header + (literals >> 20 & 0xFFFFF) + (matches >> 40 & 0xFFFFF)
        else:
            raise ValueError("it is not LZFSE")
        yield packed[start : start + length], size
        start += length
    raise ValueError("it has too many blocks")
