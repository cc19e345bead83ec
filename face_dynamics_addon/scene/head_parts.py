"""The other meshes of a head that has no keys yet to tell them by."""

from collections import Counter

import numpy as np
from bpy.types import Object
from mathutils import Vector

from . import keys
from .character import armature_of, companions, mesh_of

_SMALL = 0.5  # Teeth, eyes and brows are smaller than this share of the mesh that they lie in.
_MARGIN = 0.03  # of that mesh's size, by which they may stand out of its box


def head_parts(face: Object) -> list[Object]:
    """The character's other meshes, and small loose ones within the face's box, that can take keys of their own."""
    loose = (obj for obj in face.users_scene[0].objects if obj.type == "MESH" and obj != face and _lies_in(obj, face))
    found = list(dict.fromkeys([*companions(face), *loose]))
    users = Counter(mesh_of(obj) for obj in (face, *found))
    editable = (obj for obj in found if not keys.library_of(obj) and keys.takes_relative_keys(obj))
    return [obj for obj in editable if users[mesh_of(obj)] == 1 and len(mesh_of(obj).polygons)]


def _lies_in(obj: Object, face: Object) -> bool:
    if obj.parent or armature_of(obj) or not obj.visible_get():
        return False
    inner, outer = (np.array([each.matrix_world @ Vector(corner) for corner in each.bound_box]) for each in (obj, face))
    size = np.linalg.norm(np.ptp(outer, axis=0))
    within = (inner > outer.min(axis=0) - _MARGIN * size) & (inner < outer.max(axis=0) + _MARGIN * size)
    return bool(within.all() and np.linalg.norm(np.ptp(inner, axis=0)) < _SMALL * size)
