"""A character's bakes. Each is an action of its own on one mesh's shape keys, and never the input of another."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import cast

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.dynamics.controls import Controls
from ...core.errors import FaceDynamicsError
from ..scene.animation import actions, data_paths, nla
from ..scene.animation.playback import Playback
from ..scene.character import character_meshes, existing_keys, keys_of, mesh_of
from ..scene.copies import own_meshes, swap_meshes
from . import bake_record, muscle_preview, shared_action
from .bake_record import BakeRecord, baked_meshes, find_bake, has_bake, is_baked, point_to_bake, read_record
from .switch import Bake, open_bake, own_bag

GROUP = "Face Dynamics"


def is_edited(obj: Object) -> bool:
    """Whether the user has changed the bake's curves. It reads every keyframe, so it is too slow for a panel."""
    bake = find_bake(obj)
    return bake is not None and bake_record.fingerprints(bake) != read_record(bake).fingerprints


def is_bake_edited(obj: Object) -> bool:
    """Whether the bake was edited, or was pushed down and has layers over it. Simulate would use neither."""
    bake, keys = find_bake(obj), keys_of(obj)
    if not bake or not keys:
        return False
    record = read_record(bake)
    pushed = bake_record.pushed_tracks(keys, bake, record)
    layers = [*nla.strips_in(pushed), actions.playing(keys) if pushed and record.showing else None]
    return is_edited(obj) or any(layer and layer.action != bake for layer in layers)


def record_of(face: Object) -> BakeRecord | None:
    """The record of the face's bake, if it has one."""
    bake = find_bake(face)
    return read_record(bake) if bake else None


def set_made_from(face: Object, fingerprint: str, inputs: str | None = None) -> None:
    """Record the `source_fingerprint` on the face's bake, if it has one, and the solver's inputs if they are new."""
    if (bake := find_bake(face)) and not bake.library:
        record = read_record(bake)
        bake_record.write_record(bake, replace(record, made_from=fingerprint, inputs=inputs or record.inputs))


def playing_controls(obj: Object, settings: Controls) -> Controls:
    """The controls that made what plays: the present settings, unless that is a bake.

    A control that is newer than the bake had its default.
    """
    bake = find_bake(obj)
    recorded = read_record(bake).controls if bake and is_baked(obj) else {}
    return Controls(**recorded) if recorded else settings


def check_bakeable(objects: Iterable[Object]) -> None:
    """Raise if the action on any of the objects' shape keys cannot be replaced."""
    for obj in objects:
        if obj.library:
            raise FaceDynamicsError(
                f'"{obj.name}" is linked from {obj.library.filepath}, so a bake would not be saved. '
                "Use Object > Library Override > Make first."
            )
        animation = actions.animation_of(keys_of(obj))
        if animation and animation.use_tweak_mode:
            raise FaceDynamicsError(
                f'The shape keys of "{obj.name}" are in NLA tweak mode. Press Tab in the NLA editor to leave it.'
            )
        if bake := find_bake(obj):
            read_record(bake)


def show_source(face: Object) -> list[str]:
    """Play the artist's own animation, keeping the bakes. Returns notes for the user."""
    notes = _prepare(face)
    for obj in baked_meshes(face):
        _hide(obj)
    return notes


def show_bake(face: Object) -> list[str]:
    """Play the bakes. What the user changed while the source showed is part of the source from now on."""
    notes = _prepare(face)
    for obj in baked_meshes(face):
        open_bake(obj).show()
    return notes


def clear_bake(face: Object) -> list[str]:
    """Return to the source, and delete the bakes, other than those that the user edited or uses."""
    notes = _prepare(face)
    for obj in baked_meshes(face):
        notes += _retire(obj)
    return notes


@contextmanager
def source_shown(face: Object, stay: bool = False, only_to_read: bool = False) -> Iterator[list[str]]:
    """Show the source inside the block, which is given notes for the user. Bakes that played then play again.

    With `stay`, they do so only if the block raises. A mesh that was copied to show the source is shared again if
    the block raises, or is `only_to_read`.
    """
    character = [face, *character_meshes(face)]
    meshes = {obj: mesh_of(obj) for obj in character}
    bakes = {obj: find_bake(obj) for obj in baked_meshes(face)}
    played = [obj for obj in bakes if is_baked(obj)]
    sliders = {obj: {block.name: block.value for block in keys.key_blocks} for obj in played if (keys := keys_of(obj))}
    notes = show_source(face)

    def roll_back() -> None:
        _show_again(played)
        parted = {obj: mesh for obj, mesh in meshes.items() if mesh_of(obj) != mesh}
        copies = {data for obj in parted for data in (mesh_of(obj), find_bake(obj)) if data}
        swap_meshes(character, parted)
        for obj in parted:
            point_to_bake(obj, bakes.get(obj))
        bpy.data.batch_remove(copies - set(bakes.values()))
        for obj, values in sliders.items():
            for block in existing_keys(obj).key_blocks:
                block.value = values.get(block.name, block.value)

    try:
        yield notes
    except BaseException:
        roll_back()
        raise
    if only_to_read:
        roll_back()
    elif not stay:
        _show_again(played)


def write_bake(
    face: Object,
    frames: Floats,
    curves: Mapping[Object, Mapping[str, Floats]],
    held: Mapping[Object, Mapping[str, float]],
    controls: Controls | None = None,
    own_frames: Mapping[str, Floats] | None = None,
) -> list[str]:
    """Replace the character's bakes, and play the new ones.

    `curves` gives, for each mesh and key, the slider's values (F,) at frames (F,). `held` gives the one value of
    keys that get no curve. Any other curve of the source action is carried over as it is. `own_frames` has the
    frames of keys whose values are not at `frames`.
    """
    objects = [obj for obj in dict.fromkeys([face, *curves]) if keys_of(obj) and (obj == face or curves[obj])]
    check_bakeable([*objects, *baked_meshes(face)])
    for obj, values in curves.items():
        require_finite(obj, values)
    notes = own_meshes(face) + clear_bake(face)
    for obj in {keys_of(obj): obj for obj in reversed(objects)}.values():  # Two eyes may share one mesh.
        _write(obj, frames, curves.get(obj, {}), held.get(obj, {}), controls, own_frames or {})
    return notes


def require_finite(obj: Object, curves: Mapping[str, Floats]) -> None:
    if name := next((name for name in curves if not np.isfinite(curves[name]).all()), None):
        raise FaceDynamicsError(f'The key "{name}" of "{obj.name}" is not a number at some frame. Fix its curve.')


def keys_in_kept_bakes(face: Object) -> set[str]:
    """The keys that have a curve in a bake which the next Simulate will not delete."""
    kept, bake = bake_record.kept_bakes(face), find_bake(face)
    if bake and (bake.use_fake_user or _in_a_strip(bake) or is_edited(face)):
        kept.append(bake)
    return {name for action in kept for name in actions.value_curves(actions.first_bag(action))}


def drop_key_curves(obj: Object, name: str) -> None:
    """Delete a key's curves from the source and the current bake, ahead of removing the key."""
    bake = open_for_key(obj, name)
    untouched = not is_edited(obj)
    bags = [actions.playing(keys_of(obj))]
    if bake:
        bags = [bake.bag, bake.own_source() if data_paths.mentions(bake.source, {name}) else None]
    for bag in filter(None, bags):
        for curve in actions.curves(bag):
            if (path := actions.split_key_path(curve.data_path)) and path[0] == name:
                actions.remove_curve(bag, curve)
    if bake:
        if untouched:
            bake.record.fingerprints = bake_record.fingerprints(bake.action)
        for values in (bake.record.held, bake.record.sliders):
            values.pop(name, None)
        bake_record.write_record(bake.action, bake.record)


def _prepare(face: Object) -> list[str]:
    meshes = baked_meshes(face)
    check_bakeable(meshes)
    for obj in dict.fromkeys([face, *meshes]):
        shared_action.move_out(obj)
    return own_meshes(face) if meshes else []


def _hide(obj: Object) -> Bake:
    bake = open_bake(obj)
    bake.hide()
    muscle_preview.adopt_keyframes(bake)
    return bake


def _show_again(objects: list[Object]) -> None:
    for obj in objects:
        if has_bake(obj) and not is_baked(obj):
            open_bake(obj).show()


def _write(
    obj: Object,
    frames: Floats,
    curves: Mapping[str, Floats],
    held: Mapping[str, float],
    controls: Controls | None,
    own_frames: Mapping[str, Floats],
) -> None:
    keys = existing_keys(obj)
    bag = actions.new_bag(keys, f"{obj.name} Bake")
    for name, values in curves.items():
        actions.write_dense_curve(bag, actions.value_path(name), own_frames.get(name, frames), values, group=GROUP)
    replaced = {actions.value_path(name) for name in (*curves, *held)}
    for curve in actions.curves(None if nla.has_solo_track(keys) else actions.playing(keys)):
        if curve.data_path not in replaced:
            actions.copy_curve(curve, bag)
    playback = Playback(cast(Scene, bpy.context.scene))
    for path, index in sorted(nla.animated_channels(keys)):  # The NLA is off while the bake plays.
        if (setting := actions.split_key_path(path)) and setting[1] != "value" and setting[0] in keys.key_blocks:
            actions.write_dense_curve(bag, path, frames, playback.evaluate(keys, path, index, frames))
    values_held = {name: float(value) for name, value in held.items()}
    record = BakeRecord(
        bake_record.fingerprints(bag.action), list(curves), values_held, asdict(controls) if controls else {}
    )
    Bake(obj, bag, record).show()
    point_to_bake(obj, bag.action)


def _retire(obj: Object) -> list[str]:
    """Return one mesh to its source. Its bake is deleted, or kept as an ordinary action."""
    if not has_bake(obj):  # It shares its mesh with one that is already done.
        return []
    bake = _hide(obj)
    action, edited = bake.action, is_edited(obj)
    bake_record.erase_record(action, actions.playing(bake.keys))
    for other in bpy.data.objects:
        if bake_record.pointed_bake(other) == action:
            point_to_bake(other, None)
    if not edited and not action.users:
        bpy.data.actions.remove(action)
        return []
    bake_record.mark_kept(action, obj)
    action.use_fake_user |= edited
    if action.name.startswith(f"{obj.name} Bake"):
        action.name = f"{obj.name} {'Edited' if edited else 'Kept'} Bake"
    if bake.record.muted_tracks:
        return [f'The earlier bake of "{obj.name}", and any layers over it, stay in the NLA as muted tracks.']
    if not edited:
        return []
    return [f'Your edits to the bake of "{obj.name}" were not used. They are kept in the action "{action.name}".']


def _in_a_strip(action: bpy.types.Action) -> bool:
    return any(strip.action == action for keys in bpy.data.shape_keys for strip in nla.strips(keys))


def open_for_key(obj: Object, name: str) -> Bake | None:
    """Open the bake, and copy each shared action that plays the key: Blender renames curves in all of them."""
    check_bakeable([obj])
    keys = existing_keys(obj)
    bake = open_bake(obj) if has_bake(obj) else None
    copies: dict[actions.Channelbag, actions.Channelbag] = {}
    for user in (actions.animation_of(keys), *nla.strips(keys)):
        bag = actions.bag_of(user)
        if user and bag and data_paths.mentions(bag, {name}):
            copies[bag] = copies.get(bag) or own_bag(keys, bag)
            if copies[bag] != bag:
                actions.assign(user, copies[bag])
    return bake
