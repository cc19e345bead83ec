"""Copies of rigging at rest, on which poses are tried. The user's own keeps even a pose that has no key yet."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

import bpy
from bpy.types import Object
from mathutils import Matrix

from ..animation import actions

_POINTERS = ("id", "target", "pole_target", "space_object")


@contextmanager
def resting_copies(objects: Iterable[Object]) -> Iterator[dict[Object, Object]]:
    """A copy of each, with no action and no pose. Where the objects follow each other, so do the copies."""
    copies: dict[Object, Object] = {}
    try:
        for obj in objects:
            copies[obj] = cast(Object, obj.copy())
        for copy in copies.values():
            _follow(copy, copies)
            if animation := copy.animation_data:
                animation.use_tweak_mode = animation.use_nla = False
                animation.action = None
            for bone in copy.pose.bones if copy.pose else ():
                bone.matrix_basis = Matrix.Identity(4)
        yield copies
    finally:
        bpy.data.batch_remove(list(copies.values()))


def _follow(obj: Object, copies: Mapping[Object, Object]) -> None:
    """Point its parent, constraints and drivers at the copies."""
    if obj.parent and obj.parent in copies:
        obj.parent, obj.matrix_parent_inverse = copies[obj.parent], obj.matrix_parent_inverse.copy()
    parts: list[Any] = [obj, *(obj.pose.bones if obj.pose else ())]
    constraints = [each for part in parts for each in part.constraints]
    variables = [each for curve in actions.drivers(obj) for each in curve.driver.variables]
    targets = [each for user in (*constraints, *variables) for each in getattr(user, "targets", ())]
    for user in (*constraints, *targets):
        for name in _POINTERS:
            if (target := getattr(user, name, None)) in copies:
                setattr(user, name, copies[cast(Object, target)])
