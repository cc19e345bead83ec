"""What an object's shape keys or bones were when we last saw them, so that edits made in Blender can be recognised."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

import numpy as np
from bpy.types import ID, Armature, FCurve, Key, Object

from ...core.arrays import Floats
from ...core.checksum import digest
from ...core.errors import FaceDynamicsError, require_readable
from ...core.renames import Signature
from ..bakes import bake_record
from ..properties.muscles import muscles_of
from ..properties.takes import take_settings
from ..scene.animation import actions
from ..scene.animation.data_paths import name_in
from ..scene.character import key_names, keys_of, mesh_of
from ..scene.mesh.shape_keys import positions, random_weights

FORMAT_VERSION = 1

_SUMS = 8  # weighted sums of a key's offsets, for each axis
_ANCHORS = 24  # vertices
_EMPTY = 1e-6  # A key whose RMS offset is under this share of its mesh's coordinates holds only rounding errors.
_parsed = lru_cache(64)(json.loads)  # A job reads each inventory several times, and changes none in place.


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
    return obj if obj.type == "ARMATURE" and obj.pose else keys_of(obj)


def is_unchanged(obj: Object, renames: Mapping[str, str] | None = None) -> bool:
    """Whether the names, their order and the anchors are as stored, but for `renames`. It reads only the basis."""
    names = list((stored := _stored(obj)).get("items", ()))
    names = [renames.get(name, name) for name in names] if renames else names
    return bool(stored) and names == names_of(obj) and stored["anchors"] == _to_text(_anchors(obj)[0])


def take_inventory(obj: Object) -> Inventory:
    """The object's keys or bones as they are now, to compare with `read_inventory`."""
    return _decoded(_fields(obj, {}, _mark if _stored(obj) else actions.curve_fingerprint))


def read_inventory(obj: Object) -> Inventory:
    """The inventory that was last stored."""
    return _decoded(stored) if (stored := _stored(obj)) else _from_release_1(obj)


def update_inventory(obj: Object, users: list[Object], reshaped: Collection[str] | None) -> None:
    """Store it on the objects that use the mesh or armature. Shapes are read if new or `reshaped`; None is all."""
    stored = {} if reshaped is None else _stored(obj)
    if stored and not reshaped and stored["action"] == _action_name(obj) and is_unchanged(obj):
        return
    known = {name: item for name, item in stored.get("items", {}).items() if name not in (reshaped or ())}
    text = json.dumps(_fields(obj, known, _mark))
    for user in cast(list[Any], users):
        if not user.library and user.face_dynamics_inventory != text:  # Any write has the object evaluated again.
            user.face_dynamics_inventory = text


def _stored(obj: Object) -> dict[str, Any]:
    try:
        fields = _parsed(cast(Any, obj).face_dynamics_inventory or "{}")
        require_readable(fields.get("version", 0), FORMAT_VERSION, f'The record of the keys or bones of "{obj.name}"')
    except (ValueError, AttributeError) as error:
        raise FaceDynamicsError(
            f'"face_dynamics_inventory" of "{obj.name}" is damaged. Empty that property.'
        ) from error
    return cast(dict[str, Any], fields)


def _fields(obj: Object, known: dict[str, list[str]], mark: Callable[[FCurve], str]) -> dict[str, Any]:
    """What is stored. `known` has rows whose shapes need not be read again."""
    holder, names, (anchors, vertices) = holder_of(obj), names_of(obj), _anchors(obj)
    curves = {name_in(curve.data_path): curve for curve in reversed(actions.curves(actions.playing(holder)))}
    marks = {name: mark(curves[name]) if name in curves else "" for name in names}
    if isinstance(holder, Key):
        shapes = {name: row[0] for name, row in known.items()} | _sums(holder, set(names) - known.keys())
        for name in (name for name in names if not shapes[name] and not marks[name]):
            limits = holder.key_blocks[name].slider_min, holder.key_blocks[name].slider_max
            marks[name] = "" if limits == (0, 1) else repr(limits)  # all that tells a muscle that is not painted yet
    else:
        shapes = dict(zip(names, map(_to_text, anchors.reshape(-1, 2, 3)), strict=True))
    items = {name: [shapes[name], marks[name]] for name in names}
    fields = {"items": items, "anchors": _to_text(anchors), "vertices": vertices, "action": _action_name(obj)}
    return {"version": FORMAT_VERSION, **fields}


def _decoded(fields: dict[str, Any]) -> Inventory:
    last = 0 if fields["vertices"] else 1  # A key's sums are vectors, and a bone's ends are points.
    rows = fields["items"].items()
    items = {
        name: Signature(_homogeneous(_from_text(shape), last) if shape else None, mark) for name, (shape, mark) in rows
    }
    return Inventory(items, np.nan_to_num(_from_text(fields["anchors"])), fields["vertices"])


def names_of(obj: Object) -> list[str]:
    """The keys without the basis, or the bones."""
    return key_names(obj) if obj.type == "MESH" else cast(Armature, obj.data).bones.keys()


def _action_name(obj: Object) -> str:
    bag = actions.playing(holder_of(obj))
    return bag.action.name if bag else ""


def _anchors(obj: Object) -> tuple[Floats, int]:
    """The anchors (P, 3), and the number of vertices."""
    if obj.type == "MESH":
        keys = mesh_of(obj).shape_keys
        basis = positions(keys.reference_key) if keys else np.empty((0, 3))
        return basis[:: max(1, len(basis) // _ANCHORS)], len(basis)
    bones = cast(Armature, obj.data).bones
    ends = np.empty((2, len(bones), 3), np.float32)
    for name, points in zip(("head_local", "tail_local"), ends, strict=True):
        bones.foreach_get(name, points.ravel())
    return ends.transpose(1, 0, 2).reshape(-1, 3), 0


def _sums(keys: Key, names: set[str]) -> dict[str, str]:
    """Each key's weighted sums as text, which is empty for an empty key."""
    if not names:
        return {}
    basis = np.nan_to_num(positions(keys.reference_key))
    weights = random_weights(_SUMS, len(basis)).astype(np.float32)
    noise = _EMPTY * np.abs(basis).max(initial=0) * np.sqrt(len(basis))
    sums = {name: weights @ (positions(keys.key_blocks[name]) - basis) for name in names}
    return {name: _to_text(rows) if noise < np.abs(rows).max() < np.inf else "" for name, rows in sums.items()}


def _mark(curve: FCurve) -> str:
    """A curve in brief. Its cost does not grow with the keyframes."""
    points: Any = curve.sampled_points or curve.keyframe_points
    return digest(len(points), [points[len(points) * part // 4].co[:] for part in range(4 * bool(points))])


def _to_text(points: Floats) -> str:
    return points.astype("<f4").tobytes().hex()


def _from_text(text: str) -> Floats:
    return np.frombuffer(bytes.fromhex(text), "<f4").reshape(-1, 3).astype(float)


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
