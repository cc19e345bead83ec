"""A binary FBX file, of version 7.4 as Blender writes it, as a tree of records whose properties stay encoded."""

import struct
import zlib
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

_PREAMBLE = 27  # bytes of magic and version
_HEADER = struct.Struct("<3IB")  # where a record ends, how many properties, their bytes, the bytes of its name
_END = bytes(_HEADER.size)
_SCALAR_BYTES = {"B": 1, "C": 1, "Z": 1, "Y": 2, "I": 4, "F": 4, "D": 8, "L": 8}
_ARRAY_CODES = {"int32": b"i", "int64": b"l", "float32": b"f"}
_FOOTER_ID = 20  # bytes before the footer's padding
_FOOTER_END = 140  # bytes after it


@dataclass(eq=False)
class FbxNode:
    name: bytes
    properties: list[bytes]
    """Each is a type code and a value."""
    children: list["FbxNode"] = field(default_factory=list)
    closed: bool = False
    """Whether a null record follows the children. Readers expect one after some records that have none."""

    def all(self, name: bytes) -> list["FbxNode"]:
        return [child for child in self.children if child.name == name]

    def child(self, name: bytes) -> "FbxNode":
        return self.all(name)[0]

    def number(self, index: int = 0) -> int:
        return int.from_bytes(self.properties[index][1:], "little", signed=True)

    def text(self, index: int = 0) -> bytes:
        return self.properties[index][5:]

    def settings(self) -> dict[bytes, "FbxNode"]:
        """The entries of its Properties70, by name. Their values start at the fifth property."""
        return {entry.text(): entry for block in self.all(b"Properties70") for entry in block.children}

    def copy(self) -> "FbxNode":
        return FbxNode(self.name, list(self.properties), [child.copy() for child in self.children], self.closed)


def int32(value: int) -> bytes:
    return b"I" + struct.pack("<i", value)


def int64(value: int) -> bytes:
    return b"L" + struct.pack("<q", value)


def string(value: bytes) -> bytes:
    return b"S" + struct.pack("<I", len(value)) + value


def array(values: NDArray[Any]) -> bytes:
    packed = zlib.compress(values.tobytes(), 1)
    return _ARRAY_CODES[values.dtype.name] + struct.pack("<3I", len(values), 1, len(packed)) + packed


def parse(data: bytes) -> FbxNode:
    """A nameless record that holds the file's, and has the bytes before and after them as its properties."""
    root, at = FbxNode(b"", [data[:_PREAMBLE]]), _PREAMBLE
    while not data.startswith(_END, at):
        record, at = _parse_record(data, at)
        root.children.append(record)
    root.properties += [data[at + len(_END) :][:_FOOTER_ID], data[-_FOOTER_END:]]
    return root


def encode(root: FbxNode) -> bytearray:
    """The inverse of `parse`."""
    preamble, footer_id, footer_end = root.properties
    data = bytearray(preamble)
    for record in root.children:
        _encode_record(record, data)
    data += _END + footer_id
    data += bytes(16 - len(data) % 16) + footer_end
    return data


def _parse_record(data: bytes, at: int) -> tuple[FbxNode, int]:
    end, count, _, name_bytes = _HEADER.unpack_from(data, at)
    at += _HEADER.size + name_bytes
    record = FbxNode(data[at - name_bytes : at], [])
    for _ in range(count):
        code = chr(data[at])
        size = _SCALAR_BYTES.get(code)
        if size is None:
            lead = 4 if code in "SR" else 12  # It ends in the number of bytes that follow.
            size = lead + struct.unpack_from("<I", data, at + lead - 3)[0]
        record.properties.append(data[at : at + 1 + size])
        at += 1 + size
    record.closed = at < end
    while at < end - len(_END):
        child, at = _parse_record(data, at)
        record.children.append(child)
    return record, end


def _encode_record(record: FbxNode, data: bytearray) -> None:
    start, properties = len(data), b"".join(record.properties)
    data += _END + record.name + properties
    for child in record.children:
        _encode_record(child, data)
    if record.closed:
        data += _END
    _HEADER.pack_into(data, start, len(data), len(record.properties), len(properties), len(record.name))
