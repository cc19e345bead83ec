"""Parting a bake and its source from the other meshes and the library that share them."""

import bpy
from bpy.types import Action, Key, Object

from ..scene.animation import actions, nla
from ..scene.animation.actions import Clip
from ..scene.character import keys_of
from .bake_record import find_bake, point_to_bake, pointed_bake, read_record, source_clip


def own_bake(obj: Object) -> Action:
    """The object's current bake, copied first if it is linked or is also another mesh's."""
    bake, keys = find_bake(obj), keys_of(obj)
    assert bake and keys
    for other in bpy.data.objects:  # Duplicate gives a copy its own bake, but leaves it pointing to the original's.
        if pointed_bake(other) == bake and find_bake(other) != bake and not other.library:
            point_to_bake(other, find_bake(other))
    if bake.library or any(find_bake(other) == bake and keys_of(other) != keys for other in bpy.data.objects):
        copy = actions.copy_clip(actions.first_clip(bake))
        if (clip := actions.playing(keys)) and clip.action == bake:
            actions.play(keys, copy)
        bake = copy.action
    for sharer in bpy.data.objects:
        if keys_of(sharer) == keys:
            point_to_bake(sharer, bake)
    return bake


def own_clip(keys: Key, clip: Clip) -> Clip:
    """The clip if only these shape keys use it, and otherwise a copy, for the caller to put in its place."""
    others = [other for other in bpy.data.shape_keys if other != keys and other.user.users]
    used = [actions.playing(other) for other in others]
    used += [actions.clip_of(strip) for other in others for strip in nla.strips(other)]
    bakes = (find_bake(obj) for obj in bpy.data.objects if keys_of(obj) != keys)
    used += [source_clip(bake, read_record(bake)) for bake in bakes if bake]
    return actions.copy_clip(clip) if clip.action.library or clip in used else clip
