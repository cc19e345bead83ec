"""Keeping takes, and the animation under them, with shape keys and bones that are renamed.

`kind` is that of a `TakePart`: a mesh's KEYS have shape keys, and an armature's OBJECT has bones.
"""

import json
from typing import Any

import bpy
from bpy.types import Key, Object

from ..take_settings import TakePart, take_settings
from . import actions, renames
from .actions import Clip
from .bake_record import keys_of
from .take_record import earlier_clip, read_record, write_record


def note_names(obj: Object, kind: str) -> None:
    """Store the keys or bones as they are now, for `catch_up` to compare with."""
    if (owner := _owner(obj, kind)) and (original := _original(obj, kind)):
        original.names_seen = json.dumps(_listed(owner))


def catch_up(obj: Object, kind: str) -> None:
    """Follow the renames that were made in Blender itself since `note_names`."""
    if (owner := _owner(obj, kind)) and (original := _original(obj, kind)):
        seen = json.loads(original.names_seen or "{}")
        named = owner.key_blocks if isinstance(owner, Key) else owner.pose.bones
        if list(seen) != named.keys() and (names := renames.find_renames(seen, _listed(owner))):
            _follow(obj, original, names)


def follow_key(obj: Object, old: str, new: str | None) -> None:
    """Follow one key that has been renamed or, with no new name, removed: its successor is not taken for it."""
    original = _original(obj, "KEYS")
    if not original or old not in (seen := json.loads(original.names_seen or "{}")):
        return
    if new:
        _follow(obj, original, {old: new})
    else:
        original.names_seen = json.dumps({name: curve for name, curve in seen.items() if name != old})


def _owner(obj: Object, kind: str) -> Key | Object | None:
    if kind == "KEYS":
        return keys_of(obj)
    return obj if kind == "OBJECT" and obj.type == "ARMATURE" else None


def _listed(owner: Key | Object) -> dict[str, str]:
    return renames.list_keys(owner) if isinstance(owner, Key) else renames.list_bones(owner)


def _parts(obj: Object, kind: str) -> list[TakePart]:
    return [part for part in take_settings(obj).parts if part.kind == kind]


def _original(obj: Object, kind: str) -> TakePart | None:
    """The part that stands for the animation with no take."""
    return next((part for part in _parts(obj, kind) if not part.take), None)


def _follow(obj: Object, original: TakePart, names: dict[str, str]) -> None:
    owner = _owner(obj, original.kind)
    followed = {actions.playing(owner), *map(actions.clip_of, actions.strips(owner))}  # by Blender
    clips = {clip: clip for clip in _clips(obj, original.kind)}
    for clip in clips:
        if clip not in followed and renames.mentions(clip, names):
            clips[clip] = _own(obj, original.kind, clip)
            renames.rename_curves(clips[clip], names)
    for clip in clips.values():
        if not clip.action.library and (record := read_record(clip)):
            record.covered, record.unkeyed = _renamed(record.covered, names), _renamed(record.unkeyed, names)
            earlier = earlier_clip(clip, record)
            write_record(clip.action, record, earlier and clips.get(earlier, earlier))
    unkeyed, seen = json.loads(original.unkeyed or "[]"), json.loads(original.names_seen)
    original.unkeyed = json.dumps([(renames.renamed(path, names), *rest) for path, *rest in unkeyed])
    original.names_seen = json.dumps({names.get(name, name): curve for name, curve in seen.items()})


def _clips(obj: Object, kind: str) -> list[Clip]:
    """What the parts play, and all that those were laid over."""
    found = []
    for part in _parts(obj, kind):
        clip = actions.saved_clip(part.action, part.slot)
        while clip and clip not in found:
            found.append(clip)
            clip = earlier_clip(clip, record) if (record := read_record(clip)) else None
    return found


def _own(obj: Object, kind: str, clip: Clip) -> Clip:
    """The clip, or a copy in its place if it is linked or another mesh or armature has a use for it."""
    others = [other for other in bpy.data.objects if other.data != obj.data and _owner(other, kind)]
    used = {each.action for other in others for each in _clips(other, kind)}
    used.update(playing.action for other in others if (playing := actions.playing(_owner(other, kind))))
    if not clip.action.library and clip.action not in used:
        return clip
    copy = actions.copy_clip(clip)
    copy.action.use_fake_user = True
    for part in _parts(obj, kind):
        if part.action == clip.action:
            part.action = copy.action
    return copy


def _renamed(table: dict[actions.Channel, Any], names: dict[str, str]) -> dict[actions.Channel, Any]:
    return {(renames.renamed(path, names), index): value for (path, index), value in table.items()}
