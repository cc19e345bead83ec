"""The surfaces of any mesh objects as Blender evaluates them, over time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Collection, Modifier, Object

from ....core.arrays import Indices
from ..animation.playback import animated_channels
from ..character import keys_of, mesh_of

_PHYSICS = frozenset({"CLOTH", "SOFT_BODY", "DYNAMIC_PAINT", "FLUID", "EXPLODE", "PARTICLE_INSTANCE"})
_CHANGING = _PHYSICS | {"BUILD", "DISPLACE", "MESH_CACHE", "MESH_SEQUENCE_CACHE", "NODES", "OCEAN", "WAVE"}


def may_deform(obj: Object) -> bool:
    """Whether the evaluated mesh may change over time, in the object's own space."""
    keys = keys_of(obj)
    return bool(
        (keys and animated_channels(keys))
        or animated_channels(mesh_of(obj))
        or any(path.startswith("modifiers[") for path, _ in animated_channels(obj))
        or any(each.show_viewport and (each.type in _CHANGING or _follows_another(each)) for each in obj.modifiers)
    )


def is_simulated(obj: Object) -> bool:
    """Whether a modifier works out each frame from the one before. Geometry nodes list their simulations as bakes."""
    return any(each.show_viewport and (each.type in _PHYSICS or getattr(each, "bakes", ())) for each in obj.modifiers)


def _follows_another(modifier: Modifier) -> bool:
    pointers = (each.identifier for each in modifier.bl_rna.properties if each.type == "POINTER")
    return any(isinstance(getattr(modifier, name), Object | Collection) for name in pointers)


@contextmanager
def without_collision(objects: Sequence[Object]) -> Iterator[list[Object]]:
    """Objects with the same surfaces. A Collision modifier builds a search tree whenever the frame changes.

    One with physics stands for itself, as a copy would have no cache, or outdate that of the rigid bodies.
    """
    copies = {}
    try:
        for obj in set(objects):
            if not (obj.rigid_body or obj.rigid_body_constraint or is_simulated(obj)):
                copies[obj] = copy = cast(Object, obj.copy())
                for modifier in [each for each in copy.modifiers if each.type == "COLLISION"]:
                    copy.modifiers.remove(modifier)
        yield [copies.get(obj, obj) for obj in objects]
    finally:
        if copies:
            bpy.data.batch_remove(list(copies.values()))


def corner_vertices(obj: Object) -> Indices:
    """The vertex at each corner of each polygon. Unlike the triangles, they do not change as the mesh deforms."""
    mesh = mesh_of(obj)
    corners = np.empty(len(mesh.loops), np.int32)
    if len(corners):
        cast(Any, mesh.attributes[".corner_vert"]).data.foreach_get("value", corners)
    return corners
