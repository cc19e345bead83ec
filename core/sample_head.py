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
_STORED_AS = {"points": "f4", "quads": "i4", "colours": "f2", "slots": "u1", "keys": "f2", "weights": "f4", "uvs": "f4"}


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
        fields = vars(part) | {"keys": list(part.keys.values()), "weights": list(part.weights.values())}
        arrays |= {f"{part.name}.{name}": np.array(fields[name], kind) for name, kind in _STORED_AS.items()}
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
    stored = {name: arrays[f"{entry['name']}.{name}"] for name in _STORED_AS}
    fields = {name: each.astype(np.float32 if each.dtype.kind == "f" else np.int32) for name, each in stored.items()}
    fields["keys"] = dict(zip(entry["keys"], fields["keys"], strict=True))
    fields["weights"] = dict(zip(entry["bones"], fields["weights"], strict=True))
    return SampleMesh(entry["name"], materials=[SampleMaterial(*material) for material in entry["finishes"]], **fields)
