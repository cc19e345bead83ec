"""The other meshes of a head that can be given keys."""

from collections import Counter

from bpy.types import Object

from ..character import character_meshes, mesh_of
from . import shape_keys


def head_parts(face: Object) -> list[Object]:
    """The character's other meshes that can take keys of their own."""
    found = character_meshes(face)
    users = Counter(mesh_of(obj) for obj in (face, *found))
    editable = (obj for obj in found if not shape_keys.library_of(obj) and shape_keys.takes_relative_keys(obj))
    return [obj for obj in editable if users[mesh_of(obj)] == 1 and len(mesh_of(obj).polygons)]
