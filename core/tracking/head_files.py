"""The fitted head as a file: metres, +X the performer's left, +Y up, +Z out of the face, which is glTF's way too."""

import json
import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..arrays import Floats, Indices
from ..channels import CHANNELS
from ..files import atomic_path
from ..geometry.surface import vertex_normals
from .depth.personal_model import PersonalModel
from .fitted_head import fitted_head

_FLOAT, _UNSIGNED = 5126, 5125  # glTF's component types
_VERTICES, _INDICES = 34962, 34963  # and its buffer targets


def write_head(person: PersonalModel, path: Path) -> None:
    """An .obj of the neutral face, or a .glb that has the 52 channels as morph targets too."""
    (points, shapes), model = fitted_head(person), person.samples.model
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".glb":
            _write_glb(file, points, model.triangles, shapes)
        else:
            np.savetxt(file, points, "v %.6f %.6f %.6f", header="Face Dynamics fitted head, in metres")
            np.savetxt(file, model.polygons + 1, "f" + " %d" * model.polygons.shape[1])


def _write_glb(file: BinaryIO, points: Floats, triangles: Indices, shapes: Floats) -> None:
    binary = bytearray()
    views: list[dict[str, int]] = []
    accessors: list[dict[str, Any]] = []

    def store(values: Floats | Indices) -> int:
        vectors = values.ndim == 2
        values = values.astype("<f4" if vectors else "<u4")
        place = {"buffer": 0, "byteOffset": len(binary), "byteLength": values.nbytes}
        views.append(place | {"target": _VERTICES if vectors else _INDICES})
        binary.extend(values.tobytes())
        kind = {"type": "VEC3", "componentType": _FLOAT} if vectors else {"type": "SCALAR", "componentType": _UNSIGNED}
        bounds = {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()} if vectors else {}
        accessors.append({"bufferView": len(accessors), "count": len(values), **kind, **bounds})
        return len(accessors) - 1

    normals = vertex_normals(points, triangles)
    primitive = {
        "attributes": {"POSITION": store(points), "NORMAL": store(normals)},
        "indices": store(triangles.ravel()),
        "targets": [
            {"POSITION": store(shape), "NORMAL": store(vertex_normals(points + shape, triangles) - normals)}
            for shape in shapes
        ],
    }
    document = {
        "asset": {"version": "2.0", "generator": "Face Dynamics"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"name": "Fitted Head", "mesh": 0}],
        "meshes": [{"primitives": [primitive], "weights": [0] * len(shapes), "extras": {"targetNames": CHANNELS}}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": len(binary)}],
    }
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN") + binary
    file.write(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
