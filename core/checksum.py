"""Telling whether data has changed."""

import hashlib
import zlib

import numpy as np


def checksum(*parts: object) -> str:
    """Text that changes with any of the arrays or plain values."""
    blocks = (
        np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else repr(part).encode() for part in parts
    )
    return "".join(f"{zlib.crc32(block):08x}" for block in blocks)


def digest(*parts: object) -> str:
    """The same in 16 characters, however many parts there are."""
    return hashlib.sha1(checksum(*parts).encode(), usedforsecurity=False).hexdigest()[:16]
