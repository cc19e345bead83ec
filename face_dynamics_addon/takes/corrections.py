"""A take's corrections: an additive layer, which is the active action while the take plays in a strip under it.

All that changes takes runs inside `lifted`, and finds them as they are without the layer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import bpy
from bpy.types import Key, NlaTrack, Object, Scene

from ..face.soft_key_records import added_key_names
from ..properties.takes import TakePart, take_settings
from ..scene.animation import actions, nla
from ..scene.animation.actions import Channelbag, CurvePath
from ..scene.animation.playback import write_values
from ..scene.character import key_names
from . import followers, rest_track, switching
from .animated import AnimatedID, animated_ids, bag_of_part, set_bag
from .take_record import CORRECTIONS, is_take, read_record
from .writing import scene_reach


def has_corrections(face: Object) -> bool:
    """Whether the take that plays has a layer. Cheap enough for a panel."""
    current = take_settings(face).current
    parts = (part for obj in bpy.data.objects for part in take_settings(obj).parts)
    return any(part.is_corrections and part.take == current for part in parts) and bool(_layers(face, current))


def create(face: Object, title: str) -> None:
    """Give the take that plays an empty layer if it has none, inside `lifted`.

    It is on the face's shape keys or, if the take moves the face through bones or properties, on all that it moves.
    """
    take, on_face = take_settings(face).current, AnimatedID(face, "KEYS")
    moved = {animated: channels for animated in animated_ids(face) if (channels := _taken(animated, take))}
    shared = set(map(actions.value_path, key_names(face)))
    for animated, channels in moved.items():
        has_own_keys = animated.kind == "KEYS" and any(path not in shared for path, _ in channels)
        if (animated == on_face or on_face not in moved or has_own_keys) and not animated.corrections(take):
            bag = actions.new_bag(animated.owner, f"{title} {animated.obj.name} Corrections")
            bag.action[CORRECTIONS] = True
            animated.add_part(take, bag).is_corrections = True


def delete(face: Object, take: str) -> list[str]:
    """Drop a take's layers, inside `lifted`. One that has keyframes stays in the file. Returns notes for the user."""
    notes = []
    for animated, bag, name in [(each, bag_of_part(part), part.name) for each, part in _layers(face, take)]:
        parts = take_settings(animated.obj).parts
        parts.remove(parts.find(name))
        if bag and not bag.action.library:
            if actions.curves(bag):
                bag.action.use_fake_user = True
                notes.append(f'Your corrections are kept in the action "{bag.action.name}".')
            elif not bag.action.users:
                bpy.data.actions.remove(bag.action)
    return notes


@contextmanager
def lifted(face: Object, scene: Scene) -> Iterator[list[str]]:
    """Take the layer off a face whose source shows, and afterwards lay that of the take which plays then.

    The block is given the notes for the user.
    """
    settings, notes = take_settings(face), list[str]()
    if layers := _layers(face, settings.current):
        for animated, part in layers:
            _lift(animated, part)
        followers.disconnect(face)
    try:
        yield notes
    finally:
        if has_corrections(face):
            notes += followers.drive_keys(face, scene, scene_reach(scene))
            for animated, part in _layers(face, settings.current):
                _lay(animated, part, scene_reach(scene))


def _layers(face: Object, take: str) -> list[tuple[AnimatedID, TakePart]]:
    return [(animated, part) for animated in animated_ids(face) if (part := animated.corrections(take))]


def _taken(animated: AnimatedID, take: str) -> set[CurvePath]:
    """The channels that takes drive here while this one plays."""
    records = map(read_record, map(bag_of_part, animated.parts(take)))
    return {channel for record in records if record for channel in record.unkeyed}


def _lay(animated: AnimatedID, part: TakePart, reach: tuple[int, int]) -> None:
    owner, layer = animated.owner, bag_of_part(part)
    layer, part.pushed = layer and animated.unshare(layer), ""
    if own_tracks := _tracks_with(animated, layer):  # The user has pushed the layer down.
        for track in own_tracks:
            track.mute = False
    else:
        active = actions.playing(owner)
        rest_track.ensure(owner)
        nla.push_down(owner, reach)
        part.pushed = nla.strip_fingerprint(nla.tracks(owner)[-1].strips[0]) if active else ""
        actions.play(owner, layer)
        actions.animation_of(owner).action_blend_type = "ADD" if isinstance(owner, Key) else "COMBINE"
    switching.update_rest(animated, _resting_sliders(animated))


def _lift(animated: AnimatedID, part: TakePart) -> None:
    owner, active = animated.owner, actions.playing(animated.owner)
    if own_tracks := _tracks_with(animated, bag_of_part(part)):
        for track in own_tracks:
            track.mute = True
    elif not is_take(active):
        if active:  # It may be a duplicate's copy, or one that the user has put in its place.
            set_bag(part, active)
        _rebase(animated, active)
        actions.play(owner, None)
        nla.push_down(owner, (0, 0))  # With no action, this only resets the blending.
        top = nla.tracks(owner)[-1:]
        if top and not top[0].mute and list(map(nla.strip_fingerprint, top[0].strips)) == [part.pushed]:
            nla.pull_up(owner, top[0])  # A strip that the user has moved or covered stays.
    keyed = actions.curves_by_channel(bag_of_part(part))
    write_values(owner, {channel: value for channel, value in animated.unkeyed().items() if channel in keyed})
    switching.update_rest(animated)


def _tracks_with(animated: AnimatedID, layer: Channelbag | None) -> list[NlaTrack]:
    return [track for track in nla.tracks(animated.owner) if layer in map(actions.bag_of, nla.strips_in([track]))]


def _resting_sliders(animated: AnimatedID) -> set[CurvePath]:
    """The sliders to hold under the layer, which Blender would otherwise add to their default."""
    names = set(key_names(animated.obj)) - set(added_key_names(animated.obj)) if animated.kind == "KEYS" else ()
    return {(actions.value_path(name), 0) for name in names}


def _rebase(animated: AnimatedID, layer: Channelbag | None) -> None:
    """Make the curves of keys that are newer than the rest track relative to 0, where that will hold them."""
    below, unkeyed = nla.animated_channels(animated.owner), animated.unkeyed()
    default = cast(Any, bpy.types.ShapeKey.bl_rna.properties["value"]).default
    for channel, curve in actions.curves_by_channel(layer).items():
        if channel not in below and channel not in unkeyed and channel in _resting_sliders(animated):
            for point in curve.keyframe_points:
                for vector in (point.co, point.handle_left, point.handle_right):
                    vector.y += default
            animated.set_unkeyed(unkeyed := unkeyed | {channel: 0.0})
