"""The fitted head as a file: metres, +X the performer's left, +Y up, +Z out of the face, which is glTF's way too."""

from functools import partial
from pathlib import Path

import numpy as np

from ..channels import CHANNELS
from ..clips.glb import Document
from ..files import atomic_path
from ..geometry.surface import vertex_normals
from .result import FittedHead

_VERTICES, _INDICES = 34962, 34963  # glTF's buffer targets


def write_head(head: FittedHead, path: Path) -> None:
    """An .obj of the neutral face, or a .glb that has the 52 channels as morph targets too."""
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".glb":
            file.write(_document(head).as_binary())
        else:
            np.savetxt(file, head.points, "v %.6f %.6f %.6f", header="Face Dynamics fitted head, in metres")
            np.savetxt(file, head.model.polygons + 1, "f" + " %d" * head.model.polygons.shape[1])


def _document(head: FittedHead) -> Document:
    document = Document({"asset": {"version": "2.0", "generator": "Face Dynamics"}, "scene": 0})
    points, triangles = head.points, head.model.triangles
    store, normals = partial(document.add_accessor, target=_VERTICES), vertex_normals(points, triangles)
    primitive = {
        "attributes": {"POSITION": store(points), "NORMAL": store(normals)},
        "indices": store(triangles.ravel().astype(np.uint32), target=_INDICES),
        "targets": [
            {"POSITION": store(shape), "NORMAL": store(vertex_normals(points + shape, triangles) - normals)}
            for shape in head.shapes
        ],
    }
    mesh = {"primitives": [primitive], "weights": [0] * len(head.shapes), "extras": {"targetNames": CHANNELS}}
    document.tree.update(scenes=[{"nodes": [0]}], nodes=[{"name": "Fitted Head", "mesh": 0}], meshes=[mesh])
    return document
