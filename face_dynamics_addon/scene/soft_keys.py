"""The record, on the mesh, of the soft keys that were added to it. It is plain data, saved without the extension."""

import math
from dataclasses import dataclass, field

import numpy as np
from bpy.types import Object

from ...core.errors import FaceDynamicsError
from .character import key_names, mesh_of
from .keys import read_offsets

FORMAT_VERSION = 1

_ROUNDING = 1e-5
_PROPERTY = "face_dynamics_soft_keys"


@dataclass(frozen=True)
class SoftKeyRecord:
    made_from: str = ""
    """The checksum of the anatomy and muscles that the keys in use were computed for."""
    tolerance: float = 1.0
    vertices: int = 0
    in_use: dict[str, float] = field(default_factory=dict)
    """Each key's `bulk` as it was written."""
    retired: tuple[str, ...] = ()
    """Earlier keys that the user sculpted or a kept bake plays. They stay as they are."""


def read_soft_keys(face: Object) -> SoftKeyRecord:
    stored = mesh_of(face).get(_PROPERTY)
    if not stored:
        return SoftKeyRecord()
    if stored["version"] > FORMAT_VERSION:
        raise FaceDynamicsError(f'"{face.name}" was prepared with a newer Face Dynamics. Update the extension.')
    return SoftKeyRecord(
        stored["made_from"],
        stored["tolerance"],
        stored["vertices"],
        stored["in_use"].to_dict(),
        tuple(stored["retired"]),
    )


def write_soft_keys(face: Object, record: SoftKeyRecord) -> None:
    mesh_of(face)[_PROPERTY] = {
        "version": FORMAT_VERSION,
        "made_from": record.made_from,
        "tolerance": record.tolerance,
        "vertices": record.vertices,
        "in_use": record.in_use,
        "retired": dict.fromkeys(record.retired, True),
    }


def bulk(face: Object, name: str) -> float:
    """The sum of a key's offsets, without their signs. Unlike a checksum, it outlasts an edit of the basis."""
    return float(np.abs(read_offsets(face, name)).sum(dtype=float))


def is_sculpted(face: Object, record: SoftKeyRecord, name: str) -> bool:
    """Whether the user has reshaped a soft key. After a change of topology its shape is Blender's guess, not theirs."""
    same_mesh = record.vertices == len(mesh_of(face).vertices)
    return same_mesh and not math.isclose(bulk(face, name), record.in_use[name], rel_tol=_ROUNDING)


def all_soft_key_names(face: Object) -> list[str]:
    """The face's keys that are or were soft keys."""
    record = read_soft_keys(face)
    return [name for name in key_names(face) if name in record.in_use or name in record.retired]
