"""Which object is the face, and which other objects belong to its character."""

import bpy
from bpy.types import Context, Mesh, Object
from mathutils import Vector

from ...core.errors import FaceDynamicsError
from .actions import drivers


def mesh_of(obj: Object) -> Mesh:
    """The mesh of a mesh object."""
    assert isinstance(obj.data, Mesh)
    return obj.data


def key_names(obj: Object) -> list[str]:
    """The names of a mesh object's shape keys, without the basis."""
    keys = mesh_of(obj).shape_keys
    return keys.key_blocks.keys()[1:] if keys else []


def find_face(context: Context) -> Object:
    """The active mesh or, for an active armature or empty, the mesh under it with the most face."""
    active = context.view_layer.objects.active
    meshes = [active] if active and active.type == "MESH" else _meshes_under(active) if active else []
    if not meshes:
        raise FaceDynamicsError("No mesh is active. Select the face, or add the sample head.")
    face = max(meshes, key=lambda obj: (len(key_names(obj)), len(mesh_of(obj).vertices)))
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

    They share the face's armature or, without one, its parent, or hang from the face, or stand loose
    inside it with some of its keys. A copy of the face is another character.
    """
    root = armature_of(face) or face.parent or face
    found = set(_meshes_under(root))
    if root == face:
        names = set(key_names(face))
        loose = (obj for obj in _scene_meshes(face) if not obj.parent and not armature_of(obj))
        found.update(obj for obj in loose if names.intersection(key_names(obj)) and _is_inside(obj, face))
    faces = {face, *(obj for obj in found if _size(obj) == _size(face))}
    others = (obj for obj in found - faces if len(faces) == 1 or _owner(obj, faces) == face)
    return sorted(others, key=lambda obj: obj.name_full)


def _size(obj: Object) -> tuple[int, int]:
    return len(mesh_of(obj).vertices), len(mesh_of(obj).polygons)


def _owner(obj: Object, faces: set[Object]) -> Object:
    """Of several copies of a face: the one that the object's keys are driven by, or else the nearest, or the first."""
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


def _is_inside(obj: Object, face: Object) -> bool:
    """Whether the middle of the object's bounding box lies in the face's."""
    middle = face.matrix_world.inverted_safe() @ _middle(obj)
    return all(face.bound_box[0][axis] <= middle[axis] <= face.bound_box[6][axis] for axis in range(3))
