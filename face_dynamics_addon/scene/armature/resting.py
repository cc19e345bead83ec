"""Copies of rigging at rest, on which poses are tried. The user's own keeps even a pose that has no key yet."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import ID, Key, Object
from mathutils import Matrix

from ..animation import actions

_POINTERS = ("id", "target", "pole_target", "space_object")


@contextmanager
def resting_copies(blocks: Iterable[ID]) -> Iterator[dict[Any, Any]]:
    """A copy of each object, its data or its keys, with no action and no pose. Copies follow each other as those do."""
    copies: dict[Any, Any] = {}
    try:
        for block in {each.user if isinstance(each, Key) else each for each in blocks}:
            copies[block] = block.copy()
            if keys := getattr(block, "shape_keys", None):
                copies[keys] = copies[block].shape_keys
        for copy in copies.values():
            if animation := copy.animation_data:
                animation.use_tweak_mode = animation.use_nla = False
                animation.action = None
            _follow([each for curve in actions.drivers(copy) for each in curve.driver.variables], copies)
            if isinstance(copy, Object):
                _rest(copy, copies)
        yield copies
    finally:
        bpy.data.batch_remove([each for each in copies.values() if not isinstance(each, Key)])


def _rest(obj: Object, copies: Mapping[Any, Any]) -> None:
    if obj.data in copies:
        obj.data = copies[obj.data]
    if obj.parent in copies:
        obj.parent, obj.matrix_parent_inverse = copies[obj.parent], obj.matrix_parent_inverse.copy()
    bones = list(obj.pose.bones) if obj.pose else []
    _follow([*obj.constraints, *(each for bone in bones for each in bone.constraints)], copies)
    for bone in bones:
        bone.matrix_basis = Matrix.Identity(4)


def _follow(users: list[Any], copies: Mapping[Any, Any]) -> None:
    """Point constraints, or drivers' variables, at the copies."""
    for user in (*users, *(target for each in users for target in getattr(each, "targets", ()))):
        for name in _POINTERS:
            if (target := getattr(user, name, None)) in copies:
                setattr(user, name, copies[target])
