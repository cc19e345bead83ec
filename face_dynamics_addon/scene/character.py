"""Which object is the face, and which other objects belong to its character."""

import bpy
from bpy.types import Context, Mesh, Object
from mathutils import Vector

from ...core.dynamics.roles import Part, part_of
from ...core.errors import FaceDynamicsError
from ..muscle_settings import muscles_of
from .actions import drivers
from .analysis_record import analysed_face

_EXPRESSIVE = 8  # A mesh with this many keys named for parts of a face is a face, or belongs to one.
_PART_OF_A_FACE = 0.75  # Eyes, teeth and lashes are smaller than this share of the face.


def mesh_of(obj: Object) -> Mesh:
    """The mesh of a mesh object."""
    assert isinstance(obj.data, Mesh)
    return obj.data


def key_names(obj: Object) -> list[str]:
    """The names of a mesh object's shape keys, without the basis."""
    keys = mesh_of(obj).shape_keys
    return keys.key_blocks.keys()[1:] if keys else []


def find_face(context: Context) -> Object:
    """The face of the active object's character. That object may be its armature, its teeth or its hair."""
    active = context.view_layer.objects.active
    if active and active.mode == "EDIT":  # Bones have no pose then, and a mesh would lose its new keys.
        raise FaceDynamicsError(f'"{active.name}" is in Edit Mode. Switch to Object Mode.')
    active = active and (analysed_face(active) or active)
    meshes = [active] if active and active.type == "MESH" else _meshes_under(active) if active else []
    if not meshes:
        raise FaceDynamicsError("No mesh is active. Select the face, or add the sample head.")
    if active and active.type == "MESH" and not _has_muscles(active):
        meshes += [obj for obj in _relatives(active) if _outranks(obj, active)]
    face = max(
        meshes, key=lambda obj: (_has_muscles(obj), _expressions(obj), len(key_names(obj)), obj.dimensions.length)
    )
    if face.mode == "EDIT":
        raise FaceDynamicsError(f'"{face.name}" is in Edit Mode. Switch to Object Mode.')
    keys = mesh_of(face).shape_keys
    if keys and not keys.use_relative:
        raise FaceDynamicsError(f'"{face.name}" has absolute shape keys. Turn on Relative in its Shape Keys panel.')
    return face


def armature_of(obj: Object) -> Object | None:
    """The armature that deforms the object or, failing that, the one that it hangs from."""
    if armature := obj.find_armature():
        return armature
    while obj.parent and obj.type != "ARMATURE":
        obj = obj.parent
    return obj if obj.type == "ARMATURE" else None


def companions(face: Object) -> list[Object]:
    """The character's other meshes, such as teeth, brows, lashes and body, in order of name.

    A copy of the face, and a mesh with muscles of its own, is another character.
    """
    found = _relatives(face)
    faces = {face, *(obj for obj in found if _size(obj) == _size(face) or _has_muscles(obj))}
    others = (obj for obj in found - faces if len(faces) == 1 or _owner(obj, faces) == face)
    return sorted(others, key=lambda obj: obj.name_full)


def _relatives(obj: Object) -> set[Object]:
    """The meshes that share the object's armature or, without one, are attached to it or stand in the same place."""
    if armature := armature_of(obj):
        return set(_meshes_under(armature)) - {obj}
    if root := obj.parent:
        near = [other for other in (root, *_meshes_under(root)) if other.type == "MESH"]
        found = {other for other in near if other == root or not key_names(other) or _overlap(other, obj)}
    else:
        names = set(key_names(obj))
        loose = (other for other in _scene_meshes(obj) if not other.parent and not armature_of(other))
        found = {other for other in loose if names.intersection(key_names(other)) and _overlap(other, obj)}
    return {*found, *_meshes_under(obj)} - {obj}


def _has_muscles(obj: Object) -> bool:
    return len(muscles_of(mesh_of(obj))) > 0


def _expressions(obj: Object) -> int:
    return sum(part_of(name) not in (Part.UNKNOWN, Part.BODY) for name in key_names(obj))


def _outranks(rival: Object, obj: Object) -> bool:
    """Whether the rival is plainly the face, and the object a part such as its eyes, and not another face."""
    if not _has_muscles(rival) and _expressions(rival) < _EXPRESSIVE:
        return False
    if _size(rival) == _size(obj):
        return False
    fewer = 2 * _expressions(obj) <= _expressions(rival)
    return fewer or obj.dimensions.length < _PART_OF_A_FACE * rival.dimensions.length


def _size(obj: Object) -> tuple[int, int]:
    return len(mesh_of(obj).vertices), len(mesh_of(obj).polygons)


def _owner(obj: Object, faces: set[Object]) -> Object:
    """Of several faces: the one that the object's keys are driven by, or else the nearest, or the first."""
    curves = drivers(mesh_of(obj).shape_keys)
    read = {target.id for curve in curves for variable in curve.driver.variables for target in variable.targets}

    def remoteness(face: Object) -> tuple[bool, float, str]:
        return read.isdisjoint({face, mesh_of(face).shape_keys}), (_middle(obj) - _middle(face)).length, face.name_full

    return min(faces, key=remoteness)


def _middle(obj: Object) -> Vector:
    """The middle of the object's bounding box, in the world."""
    return obj.matrix_world @ ((Vector(obj.bound_box[0]) + Vector(obj.bound_box[6])) / 2)


def _scene_meshes(obj: Object) -> list[Object]:
    scenes = obj.users_scene or [bpy.context.scene]
    return [other for other in scenes[0].objects if other.type == "MESH"]


def _meshes_under(root: Object) -> list[Object]:
    if root.type == "ARMATURE":
        return [obj for obj in _scene_meshes(root) if armature_of(obj) == root]
    below = set(root.children_recursive)
    return [obj for obj in _scene_meshes(root) if obj in below]


def _overlap(first: Object, second: Object) -> bool:
    """Whether the middle of either object's bounding box lies in the other's."""

    def holds(outer: Object, inner: Object) -> bool:
        middle = outer.matrix_world.inverted_safe() @ _middle(inner)
        return all(outer.bound_box[0][axis] <= middle[axis] <= outer.bound_box[6][axis] for axis in range(3))

    return holds(first, second) or holds(second, first)
