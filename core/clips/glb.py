"""A glTF document with one buffer, read from the binary form and written in either."""

import base64
import json
import struct
from typing import Any

import numpy as np

from ..arrays import Floats, Indices

_FLOAT, _UNSIGNED = 5126, 5125
_TYPES = {(): "SCALAR", (3,): "VEC3", (4,): "VEC4"}


class Document:
    def __init__(self, tree: dict[str, Any], buffer: bytes = b"") -> None:
        self.tree, self._buffer = tree, bytearray(buffer)

    @classmethod
    def from_binary(cls, glb: bytes) -> "Document":
        (length,) = struct.unpack_from("<I", glb, 12)  # A 12-byte header, then chunks with 8-byte headers.
        return cls(json.loads(glb[20 : 20 + length]), glb[28 + length :])

    def add_accessor(self, values: Floats | Indices, **view: int) -> int:
        """Store scalars (n,) or vectors (n, 3) or (n, 4), and return their index. `view` adds to the buffer view."""
        whole = values.dtype.kind == "u"
        stored = values.astype("<u4" if whole else "<f4")
        views, accessors = self.tree.setdefault("bufferViews", []), self.tree.setdefault("accessors", [])
        accessors.append(
            {
                "bufferView": len(views),
                "componentType": _UNSIGNED if whole else _FLOAT,
                "count": len(stored),
                "type": _TYPES[stored.shape[1:]],
                "min": np.atleast_1d(stored.min(axis=0)).tolist(),
                "max": np.atleast_1d(stored.max(axis=0)).tolist(),
            }
        )
        views.append({"buffer": 0, "byteOffset": len(self._buffer), "byteLength": stored.nbytes, **view})
        self._buffer += stored.tobytes()
        return len(accessors) - 1

    def as_binary(self) -> bytes:
        text = self._json()
        text += b" " * (-len(text) % 4)
        header = struct.pack("<4s3I4s", b"glTF", 2, 28 + len(text) + len(self._buffer), len(text), b"JSON")
        return header + text + struct.pack("<I4s", len(self._buffer), b"BIN") + self._buffer

    def as_text(self) -> bytes:
        """With the buffer embedded. A file beside it could not be replaced in the same step."""
        return self._json(uri="data:application/octet-stream;base64," + base64.b64encode(self._buffer).decode())

    def _json(self, **buffer: str) -> bytes:
        tree = self.tree | {"buffers": [{"byteLength": len(self._buffer), **buffer}]}
        return json.dumps(tree, separators=(",", ":")).encode()
