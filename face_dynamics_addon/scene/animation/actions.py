"""Reading and writing F-curves. The only module that knows how Blender's versions differ over actions."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, Action, AnimData, FCurve, NlaStrip

from ....core.arrays import Floats, Mask
from ....core.checksum import digest

SLOTTED = bpy.app.version >= (4, 4, 0)
MOST_KEYED_FRAMES = 50_000
"""Keyframes on so many frames take as much memory as an hour of sampled points at 60 frames a second."""

CurvePath = tuple[str, int]
"""The data path and array index of something that can be animated."""

_KEY_PATH = re.compile(r'key_blocks\["((?:[^"\\]|\\.)*)"\]\.(\w+)')
_LINEAR = 1  # Keyframe.interpolation, as foreach_set takes it
_FREE = 0  # Keyframe.handle_left_type, likewise
_KEYFRAME_BYTES, _SAMPLE_BYTES = 72, 16
_CURVE_SETTINGS = ("extrapolation", "mute", "auto_smoothing")
_POINT_VECTORS = ("co", "handle_left", "handle_right")
_POINT_NUMBERS = ("back", "amplitude", "period")
_POINT_CHOICES = ("interpolation", "easing", "type", "handle_left_type", "handle_right_type")
# Blender copies an array ten times faster if it has the very type that it stores.
_STORED_AS: dict[str, Any] = {**dict.fromkeys(_POINT_CHOICES, np.int32), "interpolation": np.uint8}
_LOOKS = {"active", "select", "show_expanded", "name", "is_override_data"}  # settings that move nothing


@dataclass(frozen=True)
class Channelbag:
    """The curves that an action holds for one data-block: one slot's or, before Blender 4.4, all of them."""

    action: Action
    slot: int = 0  # The slot's handle, which outlasts renaming and copying. 0 is no slot.


def key_path(key_name: str, setting: str) -> str:
    """The data path, from a mesh's shape keys, to one setting of one key."""
    return f'key_blocks["{bpy.utils.escape_identifier(key_name)}"].{setting}'


def value_path(key_name: str) -> str:
    """The data path of a shape key's slider."""
    return key_path(key_name, "value")


@lru_cache(4096)
def split_key_path(path: str) -> tuple[str, str] | None:
    """The key's name and the setting, if the path is one that `key_path` makes."""
    match = _KEY_PATH.fullmatch(path)
    return (bpy.utils.unescape_identifier(match[1]), match[2]) if match else None


def animation_of(owner: ID | None) -> AnimData | None:
    """The animation data of any data-block, if it has some."""
    return cast(AnimData | None, getattr(owner, "animation_data", None))


def bag_of(user: AnimData | NlaStrip | None) -> Channelbag | None:
    """What an NLA strip plays, or a data-block's active action."""
    if not user or not user.action:
        return None
    return Channelbag(user.action, cast(Any, user).action_slot_handle if SLOTTED else 0)


def playing(owner: ID | None) -> Channelbag | None:
    """A data-block's active action."""
    return bag_of(animation_of(owner))


def assign(user: AnimData | NlaStrip, bag: Channelbag | None) -> None:
    """Make the bag what a strip or a data-block's animation data plays."""
    user.action = bag.action if bag else None
    if bag and SLOTTED:
        cast(Any, user).action_slot = _slot(bag)


def play(owner: ID, bag: Channelbag | None) -> None:
    """Make the bag a data-block's active action."""
    if bag or animation_of(owner):
        assign(cast(Any, owner).animation_data_create(), bag)


def drivers(owner: ID | None) -> list[FCurve]:
    """The drivers of a data-block."""
    animation = animation_of(owner)
    return list(animation.drivers) if animation else []


def new_bag(owner: ID, name: str) -> Channelbag:
    """An empty action that suits the data-block, not yet assigned to it."""
    action: Any = bpy.data.actions.new(name)
    if not SLOTTED:
        action.id_root = owner.id_type
        return Channelbag(action)
    return Channelbag(action, action.slots.new(owner.id_type, owner.name).handle)


def first_bag(action: Action) -> Channelbag:
    """The bag of an action that `new_bag` made, whichever version of Blender saved it."""
    slots = cast(Any, action).slots if SLOTTED else ()
    return Channelbag(action, slots[0].handle if slots else 0)


def saved_bag(action: Action | None, slot: int) -> Channelbag | None:
    """The bag of a stored action and slot handle. A file from before Blender 4.4 gains one slot on opening."""
    if not action:
        return None
    return Channelbag(action, slot) if slot and SLOTTED else first_bag(action)


def copy_bag(bag: Channelbag) -> Channelbag:
    """The same curves in a new, local action."""
    action = cast(Action, bag.action.copy())
    action.use_fake_user = False
    return Channelbag(action, bag.slot)


def split_off(bag: Channelbag, owner: ID) -> Channelbag:
    """Move one slot's curves to an action of their own, named as Blender would, and delete the slot."""
    own = new_bag(owner, f"{owner.name}Action")
    for curve in curves(bag):
        copy_curve(curve, own)
    cast(Any, bag.action).slots.remove(_slot(bag))
    return own


def curves(bag: Channelbag | None) -> list[FCurve]:
    """The bag's curves."""
    holder = _holder(bag) if bag else None
    return list(holder.fcurves) if holder else []


def curves_by_channel(bag: Channelbag | None) -> dict[CurvePath, FCurve]:
    """The bag's curves, by channel."""
    return {(curve.data_path, curve.array_index): curve for curve in curves(bag)}


def live_curves(bag: Channelbag | None) -> dict[CurvePath, FCurve]:
    """The bag's curves that have an effect, by channel."""
    unmuted = (curve for curve in curves(bag) if not (curve.mute or (curve.group and curve.group.mute)))
    return {(curve.data_path, curve.array_index): curve for curve in unmuted if not curve.is_empty}


def value_curves(bag: Channelbag | None) -> dict[str, FCurve]:
    """The bag's curves of shape-key sliders, by the key's name."""
    paths = ((split_key_path(curve.data_path), curve) for curve in curves(bag))
    return {path[0]: curve for path, curve in paths if path and path[1] == "value"}


def new_curve(bag: Channelbag, path: str, index: int = 0, group: str = "") -> FCurve:
    """An empty curve, in place of any that the bag has for that channel."""
    holder = _holder(bag, create=True)
    if old := holder.fcurves.find(path, index=index):
        holder.fcurves.remove(old)
    if not SLOTTED:
        return cast(FCurve, holder.fcurves.new(path, index=index, action_group=group))
    curve = holder.fcurves.new(path, index=index)
    if group:
        curve.group = holder.groups.get(group) or holder.groups.new(group)
    return cast(FCurve, curve)


def remove_curve(bag: Channelbag, curve: FCurve) -> None:
    """Delete one of the bag's curves."""
    _holder(bag).fcurves.remove(curve)


def write_curve(bag: Channelbag, path: str, frames: Floats, values: Floats, index: int = 0, group: str = "") -> FCurve:
    """A curve of straight lines through rising frames (F,) and values (F,), with no keys inside flat runs."""
    points = np.empty((len(frames), 2), np.float32)
    points[:, 0], points[:, 1] = frames, values
    steps = points[1:, 1] != points[:-1, 1]
    needed = np.ones(len(points), bool)
    needed[1:-1] = steps[:-1] | steps[1:]
    points = points.compress(needed, axis=0)
    curve = new_curve(bag, path, index, group)
    curve.auto_smoothing = "NONE"  # Straight lines use no handles, and smoothing them is most of the cost.
    keyframes: Any = curve.keyframe_points
    keyframes.add(len(points))
    keyframes.foreach_set("co", points.ravel())
    keyframes.foreach_set("interpolation", np.full(len(points), _LINEAR, _STORED_AS["interpolation"]))
    keyframes.handles_recalc()
    return curve


def write_dense_curve(
    bag: Channelbag, path: str, frames: Floats, values: Floats, index: int = 0, group: str = ""
) -> FCurve:
    """As `write_curve`, for a value at every frame of a range. A long one is packed, if that plays the same."""
    curve = write_curve(bag, path, frames, values, index, group)
    if len(frames) > MOST_KEYED_FRAMES and not (frames % 1).any():
        pack_curve(curve)
    return curve


def pack_curve(curve: FCurve) -> None:
    """Replace the keyframes with a sampled point on each whole frame, if those take less memory."""
    first, last = cast(tuple[float, float], curve.range())
    first, last = int(np.floor(first)), int(np.ceil(last))
    if last > first and (last - first + 1) * _SAMPLE_BYTES < len(curve.keyframe_points) * _KEYFRAME_BYTES:
        curve.convert_to_samples(first, last + 1)  # The end is left out.


def read_points(curve: FCurve) -> Floats:
    """The frame and value of each keyframe or sampled point, (P, 2)."""
    return cast(Floats, _read(curve, "co").reshape(-1, 2))


def polyline(curve: FCurve) -> Floats:
    """Points (P, 2) between which straight lines give the curve's value at each whole frame of its range."""
    points = read_points(curve)
    if is_polyline(curve) or not len(points):
        return points
    frames = np.union1d(points[:, 0], np.arange(np.ceil(points[0, 0]), points[-1, 0]))
    return np.column_stack([frames, evaluate_curve(curve, frames)]).astype(np.float32)


def is_polyline(curve: FCurve) -> bool:
    """Whether the curve is straight lines between its keyframes, and level beyond them."""
    return is_plain(curve) and bool((_read(curve, "interpolation") == _LINEAR).all())


def is_plain(curve: FCurve) -> bool:
    """Whether the curve is its points and nothing more, and level beyond them."""
    return (
        bool(curve.keyframe_points or curve.sampled_points)
        and not curve.modifiers
        and curve.extrapolation == "CONSTANT"
    )


def evaluate_curve(curve: FCurve, frames: Floats) -> Floats:
    """The curve's values (F,) at frames (F,)."""
    if is_polyline(curve):
        return cast(Floats, np.interp(frames.astype(np.float32), *read_points(curve).T))
    return np.array([curve.evaluate(frame) for frame in frames.tolist()])


def graft_keyframes(curve: FCurve, donor: FCurve, chosen: Mask, eased: Mask) -> None:
    """Add the donor's chosen keyframes to a curve that `write_curve` made, in place of any at the same frames.

    The `eased` ones keep their interpolation. Handles are freed, or their new neighbours would move them.
    """
    theirs = {name: _read(donor, name) for name in (*_POINT_CHOICES, *_POINT_NUMBERS, *_POINT_VECTORS)}
    theirs["interpolation"][~eased] = _LINEAR
    theirs["handle_left_type"][:] = theirs["handle_right_type"][:] = _FREE
    frames, added = read_points(curve)[:, 0], read_points(donor)[chosen, 0]
    kept = ~np.isin(frames, added)
    order = np.argsort(np.concatenate([frames[kept], added]), kind="stable")
    merged = {
        name: np.concatenate([_read(curve, name).reshape(len(kept), -1)[kept], rows.reshape(len(chosen), -1)[chosen]])
        for name, rows in theirs.items()
    }
    keyframes: Any = curve.keyframe_points
    keyframes.add(len(order) - len(frames))
    for name, rows in merged.items():
        keyframes.foreach_set(name, rows[order].ravel())


def copy_curve(curve: FCurve, bag: Channelbag) -> FCurve:
    """Copy a curve of another bag into this one, with its handles, group and modifiers."""
    group = curve.group.name if curve.group else ""
    if curve.sampled_points:  # They play as straight lines, and can only be made from keyframes.
        frames, values = read_points(curve).T
        copy = write_curve(bag, curve.data_path, frames, values, curve.array_index, group)
        pack_curve(copy)
    else:
        copy = new_curve(bag, curve.data_path, curve.array_index, group)
        keyframes: Any = copy.keyframe_points
        keyframes.add(len(curve.keyframe_points))
        for name in (*_POINT_CHOICES, *_POINT_NUMBERS, *_POINT_VECTORS):
            keyframes.foreach_set(name, _read(curve, name))
    for name in _CURVE_SETTINGS:
        setattr(copy, name, getattr(curve, name))
    for modifier in curve.modifiers:
        twin: Any = copy.modifiers.new(modifier.type)
        for _ in range(2):  # Some settings limit others, such as the two ends of a range.
            for name, value in settings_of(modifier).items():
                setattr(twin, name, value)
        for point in getattr(modifier, "control_points", ()):
            added = twin.control_points.add(point.frame)
            added.min, added.max = point.min, point.max
    return copy


def curve_fingerprint(curve: FCurve) -> str:
    """Text that changes when the curve is edited, but not when it is selected or its channel is renamed."""
    interpolation = _read(curve, "interpolation").astype(np.int32)
    digest = hashlib.sha1(_read(curve, "co").tobytes() + interpolation.tobytes(), usedforsecurity=False)
    if (interpolation != _LINEAR).any():
        for name in ("handle_left", "handle_right", "easing", *_POINT_NUMBERS):
            digest.update(_read(curve, name).tobytes())
    modifiers = [(modifier.type, settings_of(modifier)) for modifier in curve.modifiers]
    digest.update(repr((curve.extrapolation, curve.mute, bool(curve.group and curve.group.mute), modifiers)).encode())
    return digest.hexdigest()[:16]


def bag_fingerprint(bag: Channelbag) -> str:
    """Text that changes when any curve of the bag is edited, added or removed."""
    return joined_fingerprint(map(curve_fingerprint, curves(bag)))


def joined_fingerprint(of_curves: Iterable[str]) -> str:
    """The `bag_fingerprint` of a bag whose curves have these fingerprints."""
    return hashlib.sha1("".join(sorted(of_curves)).encode(), usedforsecurity=False).hexdigest()[:16]


def named_fingerprint(bag: Channelbag | None) -> str:
    """The same, but it also changes when a curve goes to another channel."""
    return digest(sorted((curve.data_path, curve.array_index, curve_fingerprint(curve)) for curve in curves(bag)))


def settings_of(struct: Any) -> dict[str, Any]:
    """What an animator can set on a curve's modifier, a strip, a constraint or a driver's target."""
    return {name: plain_value(getattr(struct, name)) for name in _setting_names(struct.__class__)}


@cache
def _setting_names(kind: Any) -> list[str]:
    names = (item.identifier for item in kind.bl_rna.properties if not item.is_readonly)
    return [name for name in names if name not in _LOOKS]


def plain_value(value: Any) -> Any:
    """A property's value as Python's own types. A data-block stands as its name."""
    if isinstance(value, (float, int, str)):
        return value
    if isinstance(value, bpy.types.bpy_struct):
        return getattr(value, "name", None)
    if isinstance(value, set):
        return sorted(value)
    return tuple(map(plain_value, value)) if hasattr(value, "__len__") else value


def _read(curve: FCurve, name: str) -> Any:
    points: Any = (name == "co" and curve.sampled_points) or curve.keyframe_points
    size = len(points) * (2 if name in _POINT_VECTORS else 1)
    values = np.empty(size, _STORED_AS.get(name, np.float32))
    points.foreach_get(name, values)
    return values


def _slot(bag: Channelbag) -> Any:
    return next((slot for slot in cast(Any, bag.action).slots if slot.handle == bag.slot), None)


def _holder(bag: Channelbag, create: bool = False) -> Any:
    """What has the bag's `fcurves` and `groups`: the slot's channelbag, or the action itself before 4.4."""
    action: Any = bag.action
    if not SLOTTED:
        return action
    slot = _slot(bag)
    if create:
        layer = action.layers[0] if action.layers else action.layers.new("Layer")
        strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
        return strip.channelbag(slot, ensure=True)
    return action.layers[0].strips[0].channelbag(slot) if slot and action.layers and action.layers[0].strips else None
