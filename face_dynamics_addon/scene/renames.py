"""Keeping curves with their shape keys and bones through a rename. Blender does so only for the actions that play."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

import bpy
from bpy.types import Key, Object

from . import actions
from .actions import Clip
from .bake_record import Record

_NAMED = re.compile(r'(?:key_blocks|pose\.bones)\["((?:[^"\\]|\\.)*)"\]')


def list_keys(keys: Key) -> dict[str, str]:
    """Each key's name, in order, with the fingerprint of the curve that it plays, or ""."""
    curves = actions.value_curves(actions.playing(keys))
    names = (block.name for block in keys.key_blocks)
    return {name: actions.curve_fingerprint(curves[name]) if name in curves else "" for name in names}


def list_bones(armature: Object) -> dict[str, str]:
    """Each bone's name, in order, with the fingerprint of one of the curves that it plays, or ""."""
    curves = {_name_in(curve.data_path): curve for curve in actions.curves(actions.playing(armature))}
    names = (bone.name for bone in armature.pose.bones)
    return {name: actions.curve_fingerprint(curves[name]) if name in curves else "" for name in names}


def find_renames(before: dict[str, str], after: dict[str, str]) -> dict[str, str]:
    """Old name to new name, from two results of `list_keys` or `list_bones`.

    A key is known by its curve, which Blender renamed with it, or else by its place in the list.
    """
    renames = _by_curve(before, after)
    olds = [name for name in before if name not in renames]
    news = [name for name in after if name not in renames.values()]
    for _, start, end, new_start, new_end in SequenceMatcher(None, olds, news, autojunk=False).get_opcodes():
        if end - start == new_end - new_start:
            for old, new in zip(olds[start:end], news[new_start:new_end], strict=True):
                if old not in after and new not in before and bool(before[old]) == bool(after[new]):
                    renames[old] = new
    return renames


def mentions(clip: Clip | None, names: Collection[str]) -> bool:
    """Whether the clip has a curve for any setting of one of these keys or bones."""
    return any(_name_in(curve.data_path) in names for curve in actions.curves(clip))


def renamed(path: str, renames: dict[str, str]) -> str:
    """The data path, with its key or bone under the new name."""
    if (match := _NAMED.match(path)) and (new := renames.get(bpy.utils.unescape_identifier(match[1]))):
        return path[: match.start(1)] + bpy.utils.escape_identifier(new) + path[match.end(1) :]
    return path


def rename_curves(clip: Clip, renames: dict[str, str]) -> None:
    """Point the clip's curves to the new names. A curve left by a deleted key takes the name that is freed."""
    stale = {new: old for old, new in renames.items() if new not in renames}
    for new, old in stale.items():
        while old in renames.values():
            old = next(name for name in renames if renames[name] == old)
        stale[new] = old
    for curve in actions.curves(clip):
        curve.data_path = renamed(curve.data_path, stale | renames)


def rename_in_record(record: Record, renames: dict[str, str]) -> None:
    """Follow the keys' new names."""
    for names in (record.baked, record.muted_drivers):
        names[:] = [renames.get(name, name) for name in names]
    for values in (record.held, record.sliders):
        values.update({renames[old]: values.pop(old) for old in renames if old in values})


def _by_curve(before: dict[str, str], after: dict[str, str]) -> dict[str, str]:
    renames: dict[str, str] = {}
    arrived = [name for name, curve in after.items() if curve and before.get(name) != curve]
    for old, curve in before.items():
        if new := next((new for new in arrived if after[new] == curve != after.get(old)), None):
            renames[old] = new
            arrived.remove(new)
    # A name that still plays a curve was freed only if another key took it. If not, the user pasted keyframes.
    while pasted := [old for old in renames if after.get(old) and old not in renames.values()]:
        del renames[pasted[0]]
    return renames


def _name_in(path: str) -> str:
    """The key or bone that a data path leads to, or ""."""
    match = _NAMED.match(path)
    return bpy.utils.unescape_identifier(match[1]) if match else ""
