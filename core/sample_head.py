"""The file that holds the sample head: meshes with their keys, colours and weights, bones and materials."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .arrays import Floats, Indices
from .errors import FaceDynamicsError
from .files import atomic_path

FORMAT_VERSION = 1
SAMPLE_HEAD = Path(__file__).parents[1] / "samples" / "head.npz"


class Bone(NamedTuple):
    name: str
    parent: str | None
    head: list[float]
    tail: list[float]


class SampleMaterial(NamedTuple):
    """A material. Renders take their colour from the mesh; `colour` is for Solid view, in linear RGB."""

    name: str
    colour: list[float]
    roughness: float
    specular: float = 0.5


@dataclass(frozen=True)
class SampleMesh:
    """A mesh of N vertices and Q quads. Metres, facing -Y, Z up."""

    name: str
    points: Floats
    """(N, 3)"""
    quads: Indices
    """(Q, 4)"""
    colours: Floats
    """(N, 3), linear RGB."""
    materials: list[SampleMaterial]
    slots: Indices
    """(Q,), each quad's place in `materials`."""
    keys: dict[str, Floats]
    """Offsets (N, 3) by shape key."""
    weights: dict[str, Floats]
    """(N,) by bone."""
    uvs: Floats
    """(Q, 4, 2), or empty."""


@dataclass(frozen=True)
class SampleHead:
    parts: list[SampleMesh]
    """The face comes first."""
    bones: list[Bone]
    """Parents come before their children."""


def write_head(path: Path, head: SampleHead) -> None:
    """Store the head as plain arrays and a JSON table of contents. Half floats hold offsets to 0.02 mm."""
    contents = {
        "version": FORMAT_VERSION,
        "bones": head.bones,
        "parts": [
            {"name": part.name, "finishes": part.materials, "keys": list(part.keys), "bones": list(part.weights)}
            for part in head.parts
        ],
    }
    arrays: dict[str, Any] = {"contents": np.frombuffer(json.dumps(contents).encode(), np.uint8)}
    for part in head.parts:
        arrays |= {
            f"{part.name}.points": part.points.astype(np.float32),
            f"{part.name}.quads": part.quads.astype(np.int32),
            f"{part.name}.colours": part.colours.astype(np.float16),
            f"{part.name}.slots": part.slots.astype(np.uint8),
            f"{part.name}.keys": np.array(list(part.keys.values()), np.float16),
            f"{part.name}.weights": np.array(list(part.weights.values()), np.float32),
            f"{part.name}.uvs": part.uvs.astype(np.float32),
        }
    with atomic_path(path) as scratch:
        np.savez_compressed(scratch, **arrays)


def read_head(path: Path = SAMPLE_HEAD) -> SampleHead:
    """Read what `write_head` stored."""
    if not path.is_file():
        raise FaceDynamicsError(f"The sample head is missing from {path.parent}. Install Face Dynamics again.")
    with np.load(path, allow_pickle=False) as arrays:
        contents = json.loads(arrays["contents"].tobytes())
        if contents["version"] != FORMAT_VERSION:
            raise FaceDynamicsError(
                f"{path} has format {contents['version']}, not {FORMAT_VERSION}. Install Face Dynamics again."
            )
        parts = [_read_part(arrays, entry) for entry in contents["parts"]]
    return SampleHead(parts, [Bone(*bone) for bone in contents["bones"]])


def _read_part(arrays: Any, entry: dict[str, Any]) -> SampleMesh:
    name = entry["name"]
    return SampleMesh(
        name=name,
        points=arrays[f"{name}.points"],
        quads=arrays[f"{name}.quads"],
        colours=arrays[f"{name}.colours"].astype(np.float32),
        materials=[SampleMaterial(*material) for material in entry["finishes"]],
        slots=arrays[f"{name}.slots"].astype(np.int32),
        keys=dict(zip(entry["keys"], arrays[f"{name}.keys"].astype(np.float32), strict=True)),
        weights=dict(zip(entry["bones"], arrays[f"{name}.weights"], strict=True)),
        uvs=arrays[f"{name}.uvs"],
    )
