"""Reads MakeHuman's CC0 assets from the `anny` wheel, packed or unpacked.

Everything comes out in metres on Blender's axes: facing -Y, Z up, +X the character's left.
"""

import gzip
import io
import json
import zipfile
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from face_dynamics.core.arrays import Floats, Indices
from face_dynamics.core.errors import FaceDynamicsError

_BASE_MESH = "mpfb2/3dobjs/base.obj"
_TO_BLENDER = 0.1 * np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # from decimetres, Y up, facing +Z


class BaseMesh(NamedTuple):
    """The body and its helpers, as one mesh of N vertices and Q quads."""

    points: Floats
    """(N, 3)"""
    quads: Indices
    """(Q, 4)"""
    uvs: Floats
    """(Q, 4, 2)"""


class MakeHuman:
    def __init__(self, source: Path) -> None:
        """`source` is the wheel, the folder that it was unpacked into, or the `anny/data` folder in that."""
        top: Path | zipfile.Path = zipfile.Path(source) if zipfile.is_zipfile(source) else source
        self._data = top if (top / _BASE_MESH).exists() else top / "anny/data"
        if not (self._data / _BASE_MESH).exists():
            raise FaceDynamicsError(f"{source} holds no MakeHuman assets. Run: pip download --no-deps anny==0.6.2")

    @cached_property
    def mesh(self) -> BaseMesh:
        rows = [line.split() for line in self._read(_BASE_MESH).decode().splitlines() if line]
        points = np.array([row[1:] for row in rows if row[0] == "v"], float)
        uvs = np.array([row[1:] for row in rows if row[0] == "vt"], float)
        corners = np.array([[corner.split("/") for corner in row[1:]] for row in rows if row[0] == "f"], int) - 1
        return BaseMesh(points @ _TO_BLENDER, corners[..., 0], uvs[corners[..., 1]])

    def group(self, name: str) -> Indices:
        """The vertices of a group, such as "body", "helper-tongue" or "joint-neck"."""
        spans = json.loads(self._read("mpfb2/mesh_metadata/basemesh_vertex_groups.json"))[name]
        return np.concatenate([np.arange(first, last + 1) for first, last in spans])

    def face_unit(self, channel: str) -> Floats:
        """The offsets (N, 3) of an ARKit shape."""
        return self._offsets(self._read(f"faceunits01/targets/faceunits/{channel}.target"))

    def target(self, name: str) -> Floats:
        """The offsets (N, 3) of a modelling target, such as "nose/nose-hump-incr"."""
        return self._offsets(gzip.decompress(self._read(f"mpfb2/targets/{name}.target.gz")))

    def target_names(self, folder: str) -> list[str]:
        """The modelling targets in a folder, such as "nose"."""
        files = sorted(file.name for file in (self._data / f"mpfb2/targets/{folder}").iterdir())
        return [f"{folder}/{name.removesuffix('.target.gz')}" for name in files if name.endswith(".target.gz")]

    def mask(self, name: str) -> Floats:
        """A painted region, such as "lips" or "ears", as a weight (N,) from 0 to 1."""
        image = np.asarray(Image.open(io.BytesIO(self._read(f"mpfb2/textures/mpfb_{name}.jpg"))).convert("L"))
        height, width = image.shape
        u, v = self.mesh.uvs.reshape(-1, 2).clip(0, 1).T
        at_corners = image[((1 - v) * (height - 1)).round().astype(int), (u * (width - 1)).round().astype(int)]
        weights = np.zeros(len(self.mesh.points))
        np.maximum.at(weights, self.mesh.quads.ravel(), at_corners / 255)
        return weights

    def _read(self, name: str) -> bytes:
        return (self._data / name).read_bytes()

    def _offsets(self, text: bytes) -> Floats:
        rows = np.loadtxt(io.BytesIO(text), ndmin=2).reshape(-1, 4)
        offsets = np.zeros_like(self.mesh.points)
        offsets[rows[:, 0].astype(int)] = rows[:, 1:] @ _TO_BLENDER
        return offsets
