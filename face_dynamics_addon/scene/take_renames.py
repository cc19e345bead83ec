"""Keeping the takes that are not playing with their shape keys through a rename."""

import json
from collections.abc import Callable
from typing import Any

import bpy
from bpy.types import Object

from ..take_settings import TakePart, take_settings
from . import actions, renames
from .actions import Clip
from .bake_record import existing_keys, keys_of
from .take_record import earlier_clip, read_record, write_record


def note_keys(obj: Object) -> None:
    """Store the mesh's keys as they are now, for `catch_up` to compare with."""
    if original := _original(obj):
        original.key_list = json.dumps(renames.list_keys(existing_keys(obj)))


def catch_up(obj: Object) -> None:
    """Follow the renames that were made in Blender's own list since `note_keys`."""
    if (original := _original(obj)) and original.key_list:
        _follow(obj, original, renames.find_renames(json.loads(original.key_list), _listed(obj, original)))


def follow_key(obj: Object, old: str, new: str | None) -> None:
    """Follow one key that has been renamed or, with no new name, removed: its successor is not taken for it."""
    original = _original(obj)
    if not original or old not in (seen := json.loads(original.key_list or "{}")):
        return
    if new:
        _follow(obj, original, {old: new})
    else:
        original.key_list = json.dumps({name: curve for name, curve in seen.items() if name != old})


def _listed(obj: Object, original: TakePart) -> dict[str, str]:
    """The keys now. Their curves are read only if the names have changed."""
    keys, seen = existing_keys(obj), json.loads(original.key_list)
    return seen if list(seen) == keys.key_blocks.keys() else renames.list_keys(keys)


def _original(obj: Object) -> TakePart | None:
    """The part that stands for the mesh's keys with no take."""
    return next((part for part in _parts(obj) if not part.take), None) if keys_of(obj) else None


def _parts(obj: Object) -> list[TakePart]:
    return [part for part in take_settings(obj).parts if part.kind == "KEYS"]


def _follow(obj: Object, original: TakePart, names: dict[str, str]) -> None:
    if not names:
        return

    def moved(path: str) -> str:
        key = actions.split_key_path(path)
        return actions.key_path(names[key[0]], key[1]) if key and key[0] in names else path

    keys = existing_keys(obj)
    followed = {actions.playing(keys), *map(actions.clip_of, actions.strips(keys))}  # by Blender
    for clip in dict.fromkeys(actions.saved_clip(part.action, part.slot) for part in _parts(obj)):
        if not clip:
            continue
        if clip not in followed and renames.mentions(clip, set(names)):
            clip = _own(obj, clip)
            renames.rename_curves(clip, names)
        _rename_in_record(clip, moved)
    original.unkeyed = json.dumps([(moved(path), *rest) for path, *rest in json.loads(original.unkeyed or "[]")])
    original.key_list = json.dumps({names.get(key, key): curve for key, curve in json.loads(original.key_list).items()})


def _own(obj: Object, clip: Clip) -> Clip:
    """The clip, or a copy in its place if it is linked or another mesh has a use for it."""
    others = [other for other in bpy.data.objects if other.data != obj.data and keys_of(other)]
    used = {part.action for other in others for part in _parts(other)}
    used.update(playing.action for other in others if (playing := actions.playing(keys_of(other))))
    if not clip.action.library and clip.action not in used:
        return clip
    copy = actions.copy_clip(clip)
    copy.action.use_fake_user = True
    for part in _parts(obj):
        if part.action == clip.action:
            part.action = copy.action
    return copy


def _rename_in_record(clip: Clip, moved: Callable[[str], str]) -> None:
    if not clip.action.library and (record := read_record(clip)):
        tables: tuple[dict[actions.Channel, Any], ...] = (record.covered, record.unkeyed)
        record.covered, record.unkeyed = (
            {(moved(path), index): value for (path, index), value in table.items()} for table in tables
        )
        write_record(clip.action, record, earlier_clip(clip, record))
