"""What an object's shape keys or bones were when we last saw them, so that edits made in Blender can be recognised."""

import json
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from bpy.types import ID, Armature, Key, Object

from ...core.arrays import Floats
from ...core.errors import FaceDynamicsError
from ...core.renames import Signature
from ...core.versions import require_readable
from ..bakes import bake_record
from ..properties.muscles import muscles_of
from ..properties.takes import take_settings
from ..scene import character
from ..scene.animation import actions
from ..scene.animation.data_paths import name_in
from ..scene.character import mesh_of
from ..scene.mesh.shape_keys import positions, random_weights

FORMAT_VERSION = 1

_SUMS = 8  # weighted sums of a key's offsets, for each axis
_ANCHORS = 24  # vertices
_EMPTY = 1e-6  # A key whose RMS offset is under this share of its mesh's coordinates holds only rounding errors.


@dataclass(frozen=True, eq=False)
class Inventory:
    items: dict[str, Signature]
    """The keys without the basis, or the bones, in order."""
    anchors: Floats
    """(P, 3): some of the mesh's vertices, or the ends of the bones. They show an applied transform."""
    vertices: int = 0
    """How many the mesh has. Sums over another number cannot be compared."""


def holder_of(obj: Object) -> ID | None:
    """The data-block whose curves name the object's keys or bones, if it has any."""
    return obj if obj.type == "ARMATURE" and obj.pose else character.keys_of(obj)


def take_inventory(obj: Object) -> Inventory:
    """The object's keys or bones as they are now."""
    holder = holder_of(obj)
    curves = {name_in(curve.data_path): curve for curve in reversed(actions.curves(actions.playing(holder)))}
    marks = {name: actions.curve_fingerprint(curve) for name, curve in curves.items() if name}
    if isinstance(holder, Key):
        return _of_keys(holder, marks)
    return _of_bones(cast(Armature, obj.data), marks) if holder else Inventory({}, np.empty((0, 3)))


def read_inventory(obj: Object) -> Inventory:
    """The inventory that was last stored."""
    if not (text := cast(Any, obj).face_dynamics_inventory):
        return _from_release_1(obj)
    try:
        fields = json.loads(text)
        require_readable(fields["version"], FORMAT_VERSION, f'The record of the keys or bones of "{obj.name}"')
        items = {name: Signature(np.array(rows) if rows else None, mark) for name, rows, mark in fields["items"]}
        return Inventory(items, np.array(fields["anchors"]).reshape(-1, 3), fields["vertices"])
    except (ValueError, TypeError, KeyError) as error:
        raise FaceDynamicsError(
            f'The property "face_dynamics_inventory" of "{obj.name}" is damaged. Empty it.'
        ) from error


def store_inventory(obj: Object, inventory: Inventory) -> None:
    """Save it with the object, unless that is linked."""
    items = [
        (name, None if item.shape is None else item.shape.tolist(), item.mark) for name, item in inventory.items.items()
    ]
    fields = {"items": items, "anchors": inventory.anchors.ravel().tolist(), "vertices": inventory.vertices}
    text = json.dumps({"version": FORMAT_VERSION, **fields})
    if not obj.library and cast(Any, obj).face_dynamics_inventory != text:  # Any write has the object evaluated again.
        cast(Any, obj).face_dynamics_inventory = text


def _of_keys(keys: Key, marks: dict[str, str]) -> Inventory:
    basis = np.nan_to_num(positions(keys.reference_key))
    weights = random_weights(_SUMS, len(basis)).astype(np.float32)
    noise = _EMPTY * np.abs(basis).max(initial=0) * np.sqrt(len(basis))
    items = {}
    for block in keys.key_blocks[1:]:
        sums, mark = weights @ (positions(block) - basis), marks.get(block.name, "")
        if np.isfinite(sums).all() and np.abs(sums).max() > noise:
            items[block.name] = Signature(_homogeneous(sums, 0), mark)
        else:  # A muscle that is not painted yet has only its slider's range to tell it by.
            limits = block.slider_min, block.slider_max
            items[block.name] = Signature(None, mark or ("" if limits == (0, 1) else repr(limits)))
    return Inventory(items, basis[:: max(1, len(basis) // _ANCHORS)].astype(float), len(basis))


def _of_bones(armature: Armature, marks: dict[str, str]) -> Inventory:
    ends = np.array([(bone.head_local, bone.tail_local) for bone in armature.bones]).reshape(-1, 2, 3)
    names = armature.bones.keys()
    items = {
        name: Signature(_homogeneous(pair, 1), marks.get(name, "")) for name, pair in zip(names, ends, strict=True)
    }
    return Inventory(items, ends.reshape(-1, 3))


def _from_release_1(obj: Object) -> Inventory:
    """What version 1 of the takes, the bake and the muscles knew. For an object with none of them, it is empty."""
    kind = "KEYS" if obj.type == "MESH" else "OBJECT"
    seen = (part.names_seen for part in take_settings(obj).parts if part.kind == kind and part.names_seen)
    marks = json.loads(next(seen, "{}"))
    if bake := bake_record.find_bake(obj):
        marks |= bake_record.released_keys(bake)
    items = {name: Signature(None, mark) for name, mark in marks.items()}
    vertices = len(mesh_of(obj).vertices) if obj.type == "MESH" else 0
    for muscle in muscles_of(mesh_of(obj)) if obj.type == "MESH" else ():
        count, *sums = muscle.fingerprint.split() or [""]  # Its sums are the first of ours.
        shape = _homogeneous(np.array(sums, float).reshape(-1, 3), 0) if count == str(vertices) else None
        items[muscle.key] = Signature(shape, marks.get(muscle.key, ""))
    return Inventory(items, np.empty((0, 3)), vertices)


def _homogeneous(rows: Floats, last: float) -> Floats:
    return np.column_stack([rows, np.full(len(rows), last)]).astype(float)
