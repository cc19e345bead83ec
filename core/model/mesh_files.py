"""Reading OBJ and PLY meshes with their vertices in the file's order, which is what registers one scan to another."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats, Indices
from ..errors import FaceDynamicsError

_PLY_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_PLY_PROPERTY = re.compile(r"^property (.+?) +(\S+)\s*$", re.MULTILINE)
_PLY_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}

_Mesh = tuple[Floats, Iterator[list[int]]]
"""The points (N, 3), and the vertices of each polygon, which are parsed only if asked for."""


def read_vertices(path: Path) -> Floats:
    """(N, 3)"""
    return _read(path, with_faces=False)[0]


def read_mesh(path: Path) -> tuple[Floats, Indices]:
    """Points (N, 3), and quads (Q, 4) if the file has nothing else, or else triangles (T, 3)."""
    points, faces = _read(path, with_faces=True)
    if any(len(face) != 4 for face in faces):
        faces = [[face[0], *face[corner : corner + 2]] for face in faces for corner in range(1, len(face) - 1)]
    if not faces:
        raise FaceDynamicsError(f"{path} has no faces. Export the scan as a mesh, not as points.")
    if not all(0 <= vertex < len(points) for face in faces for vertex in face):
        raise FaceDynamicsError(f"{path} has faces on vertices that it lacks. Export it again.")
    return points, np.array(faces)


def _read(path: Path, with_faces: bool) -> tuple[Floats, list[list[int]]]:
    try:
        points, faces = READERS[path.suffix.lower()](path.read_bytes())
        if points.shape[1:] != (3,) or not np.isfinite(points).all():
            raise ValueError("no vertices, or one that is not a number")
        return points, list(faces) if with_faces else []
    except OSError as error:
        raise FaceDynamicsError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise FaceDynamicsError(f"{path} is not a readable mesh ({error}). Export it again.") from error


def _obj(data: bytes) -> _Mesh:
    points = np.array(re.findall(rb"^v[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)", data, re.MULTILINE), float)

    def faces() -> Iterator[list[int]]:
        for line in re.findall(rb"^f[ \t]+([^#\n]+)", data, re.MULTILINE):
            numbers = (int(corner.partition(b"/")[0]) for corner in line.split())
            yield [number - 1 if number >= 0 else len(points) + number for number in numbers]

    return points, faces()


def _ply(data: bytes) -> _Mesh:
    header, body = re.split(rb"end_header\r?\n", data, maxsplit=1)
    preamble, *blocks = re.split(r"^element ", header.decode("latin-1"), flags=re.MULTILINE)
    order = _PLY_ORDERS[re.findall(r"^format (\S+)", preamble, re.MULTILINE)[0]]
    elements = [(block.split()[0], int(block.split()[1]), _PLY_PROPERTY.findall(block)) for block in blocks]
    (first, count, properties), *others = elements
    if first != "vertex":
        raise ValueError("its vertices do not come first")
    stream = io.BytesIO(body if order else np.array(body.split(), float).tobytes())  # text becomes a run of doubles

    def dtype(kind: str) -> np.dtype[Any]:
        return np.dtype(order + np.dtype(_PLY_TYPES.get(kind, kind)).str[1:] if order else float)

    def take(kind: np.dtype[Any], number: int = 1) -> Any:
        return np.frombuffer(stream.read(min(kind.itemsize * number, 8 * len(body))), kind, number)

    def faces() -> Iterator[list[int]]:
        for _, number, columns in (element for element in others[:1] if element[0] == "face"):
            topology = [([dtype(word) for word in kind.split() if word != "list"], name) for kind, name in columns]
            for _ in range(number):
                for kinds, name in topology:
                    values = take(kinds[-1], int(take(kinds[0])[0]) if len(kinds) > 1 else 1)
                    if name.startswith("vertex_ind"):
                        yield list(map(int, values))

    vertices = take(np.dtype([(name, dtype(kind)) for kind, name in properties]), count)
    return np.column_stack([vertices[axis] for axis in "xyz"]).astype(float), faces()


READERS = {".obj": _obj, ".ply": _ply}
