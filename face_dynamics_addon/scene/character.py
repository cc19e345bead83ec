"""Which object is the face, and which other objects belong to its character."""

import bpy
import numpy as np
from bpy.types import Context, Key, Mesh, Object

from ...core.arrays import Floats
from ...core.errors import FaceDynamicsError
from ...core.skin.roles import Part, key_part, names_a_face, names_a_part
from ..properties.analysis import analysed_face
from ..properties.muscles import muscles_of
from ..properties.tissue import former_names
from .animation.actions import drivers
from .bounds import is_on_head, lies_in, middle, overlap

_EXPRESSIVE = 8  # A mesh with this many keys named for parts of a face is a face, or belongs to one.
_PART_OF_A_FACE = 0.75  # Eyes, teeth and lashes are smaller than this share of the face.
_ENOUGH_KEYS = 6  # of the lids, and of the mouth, to tell whether a mesh has them
_LIDS_OVER_MOUTH = (0.1, 3)  # How far a face's lids travel, as a share of how far its mouth does.


def mesh_of(obj: Object) -> Mesh:
    """The mesh of a mesh object."""
    mesh = obj.data
    assert isinstance(mesh, Mesh)
    return mesh


def key_names(obj: Object) -> list[str]:
    """The names of a mesh object's shape keys, without the basis."""
    keys = mesh_of(obj).shape_keys
    return keys.key_blocks.keys()[1:] if keys else []


def key_parts(obj: Object) -> dict[str, Part]:
    """The part of the face that each key's name stands for, or stood for before it was renamed."""
    former = former_names(obj)
    return {name: key_part(name, former) for name in key_names(obj)}


def find_face(context: Context) -> Object:
    """The face of the active object's character. That object may be its armature, its teeth or its hair."""
    active = context.view_layer.objects.active
    if active and active.mode == "EDIT":  # Bones have no pose then, and a mesh would lose its new keys.
        raise FaceDynamicsError(f'"{active.name}" is in Edit Mode. Switch to Object Mode.')
    active = active and (analysed_face(active) or active)
    meshes = [active] if active and active.type == "MESH" else _meshes_under(active) if active else []
    if not meshes:
        raise FaceDynamicsError("No mesh is active. Select the face, or add the sample head.")
    face = _most_like_a_face(meshes)
    if not _has_muscles(face):
        rivals = _relatives(face) if face == active else set(meshes) - {face}
        if face == active and names_a_part(face.name) and not armature_of(face):
            rivals |= {obj for obj in _scene_meshes(face) if obj != face and is_on_head(face, obj, reaching=True)}
        if face == active and face.parent and not _size(face)[1]:  # It only holds sliders.
            rivals.update(_meshes_under(face.parent))
        face = _most_like_a_face([obj for obj in rivals if _outranks(obj, face)] or [face])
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


def character_meshes(face: Object) -> list[Object]:
    """The character's other meshes, such as teeth, brows, lashes and body, in order of name.

    A copy of the face, and a mesh with muscles of its own, is another character. A mesh with no vertices only holds
    sliders.
    """
    loose = (obj for obj in loose_parts(face) if obj.type == "MESH")
    rigged = (obj for meshes in part_armatures(face).values() for obj in meshes)
    found = {obj for obj in (*_relatives(face), *loose, *rigged) if len(mesh_of(obj).vertices)}
    size = _size(face)
    faces = {face, *(obj for obj in found if _size(obj) == size or _has_muscles(obj))}
    others = (obj for obj in found - faces if len(faces) == 1 or _owner(obj, faces) == face)
    return sorted(others, key=lambda obj: obj.name_full)


def loose_parts(face: Object) -> list[Object]:
    """What is in or on the face's head and has no armature to deform it: eyes, teeth, hair, a hat."""
    shaped = (obj for obj in _scene_objects(face) if obj.type in {"MESH", "CURVE", "CURVES"} and obj != face)
    unrigged = (obj for obj in shaped if _has_surface(obj) and not obj.find_armature() and not analysed_face(obj))
    near = (obj for obj in unrigged if is_on_head(obj, face, names_a_part(obj.name)))
    own = {None, armature_of(face)}
    free = (obj for obj in near if armature_of(obj) in own and _renders(obj) and not is_prop(obj))
    return [obj for obj in free if not _is_anothers(obj, face)]


def is_prop(obj: Object) -> bool:
    """Whether it is there to touch a face: a collider that no armature deforms, and that is not named as hair is."""
    collides = any(modifier.type == "COLLISION" for modifier in obj.modifiers)
    return collides and not obj.find_armature() and not names_a_part(obj.name)


def part_armatures(face: Object) -> dict[Object, list[Object]]:
    """With their meshes, the armatures that hang from the face's own or hold only parts of its head, such as hair."""
    own = armature_of(face)

    def belongs(rig: Object, meshes: list[Object]) -> bool:
        if above := rig.parent and armature_of(rig.parent):
            attached = above == own or belongs(above, _meshes_under(above))
        else:
            attached = bool(meshes) and all(is_on_head(obj, face, names_a_part(obj.name)) for obj in meshes)
        return attached and not any(is_another_face(obj, face) for obj in meshes)

    rigs: dict[Object, list[Object]] = {}
    for obj in _scene_meshes(face):
        if (rig := armature_of(obj)) and rig != own:
            rigs.setdefault(rig, []).append(obj)
    return {rig: meshes for rig, meshes in rigs.items() if belongs(rig, meshes)}


def is_another_face(obj: Object, face: Object) -> bool:
    """Whether the object is a copy of the face, or plainly a face itself."""
    return obj.type == "MESH" and (_size(obj) == _size(face) or _has_muscles(obj) or _is_skin(obj))


def _renders(obj: Object) -> bool:
    """Whether it is in the picture, as a rig's widgets and colliders are not."""
    if obj.hide_render or all(each.hide_render for each in obj.users_collection):
        return False
    layers = (layer for scene in obj.users_scene for layer in scene.view_layers)
    return _has_surface(obj) and any(obj.name in layer.objects for layer in layers)


def _has_surface(obj: Object) -> bool:
    """A rig's hundreds of widgets have only edges."""
    return obj.type != "MESH" or _size(obj)[1] > 0


def _is_anothers(obj: Object | None, face: Object) -> bool:
    """Whether the object is another face, or hangs from one that this face does not hang from."""
    if obj is None or obj == face or face in obj.children_recursive:
        return False
    return is_another_face(obj, face) or _is_anothers(obj.parent, face)


def _relatives(obj: Object) -> set[Object]:
    """The meshes that share the object's armature or, without one, are attached to it or stand in the same place."""
    if armature := armature_of(obj):
        return set(_meshes_under(armature)) - {obj}
    if root := obj.parent:
        near = [other for other in (root, *_meshes_under(root)) if other.type == "MESH"]
        found = {other for other in near if other == root or not key_names(other) or overlap(other, obj)}
    else:
        names = set(key_names(obj))
        loose = (other for other in _scene_meshes(obj) if not other.parent and not armature_of(other))
        found = {other for other in loose if names.intersection(key_names(other)) and overlap(other, obj)}
    return {*found, *_meshes_under(obj)} - {obj}


def _has_muscles(obj: Object) -> bool:
    return len(muscles_of(mesh_of(obj))) > 0


def count_face_keys(obj: Object) -> int:
    """How many of its keys are named for a part of a face."""
    return sum(part not in (Part.UNKNOWN, Part.BODY) for part in key_parts(obj).values())


def _most_like_a_face(meshes: list[Object]) -> Object:
    """The mesh that is most like a face. Keys are counted last, since lashes or hair may have more than the skin."""

    def rank(obj: Object) -> tuple[float, ...]:
        named = names_a_face(obj.name) - names_a_part(obj.name)
        kind = _has_muscles(obj), bool(_size(obj)[1]), _is_skin(obj), named
        return *kind, count_face_keys(obj), len(key_names(obj)), obj.dimensions.length

    return meshes[0] if len(meshes) == 1 else max(meshes, key=rank)


def _outranks(rival: Object, obj: Object) -> bool:
    """Whether the rival is plainly the face, and the object a part such as its eyes, and not another face."""
    if _size(rival) == _size(obj) or not _size(rival)[1]:
        return False
    if names_a_face(obj.name):
        return names_a_face(rival.name) and _is_skin(rival) and not _is_skin(obj)
    if names_a_part(rival.name) and not (names_a_part(obj.name) and _has_muscles(rival)):
        return False
    keyed = _has_muscles(rival) or count_face_keys(rival) > 0
    if names_a_part(obj.name) or not _size(obj)[1]:
        return keyed or names_a_face(rival.name) or (rival.parent == obj.parent is not None and lies_in(obj, rival))
    if not keyed or _is_skin(obj):
        return keyed and names_a_face(rival.name) and _is_skin(rival)
    if _is_skin(rival):
        return True
    if not _has_muscles(rival) and (count_face_keys(rival) < _EXPRESSIVE or lies_in(rival, obj)):
        return False
    fewer = 2 * count_face_keys(obj) <= count_face_keys(rival)
    return fewer or obj.dimensions.length < _PART_OF_A_FACE * rival.dimensions.length


def _is_skin(obj: Object) -> bool:
    """Whether keys move both lids and a mouth on the mesh. Lashes, teeth and hair may list them all, and do not."""
    if names_a_part(obj.name):
        return False
    lids, mouth = _travel(obj, Part.EYELID), _travel(obj, Part.JAW, Part.MOUTH)
    least, most = (share * mouth.max() for share in _LIDS_OVER_MOUTH)
    return bool(least < lids.max() < most and lids.argmax() != mouth.argmax())


def _travel(obj: Object, *parts: Part) -> Floats:
    """(N,): how far each vertex moves along any axis, under the first keys of these parts; or one zero."""
    names = [name for part in parts for name, its in key_parts(obj).items() if its is part]
    names.sort(key=lambda name: not any(word in name.lower() for word in ("blink", "open", "smile")))
    if not names or not _size(obj)[0]:
        return np.zeros(1)
    blocks = mesh_of(obj).shape_keys.key_blocks
    places = np.empty((len(names[:_ENOUGH_KEYS]) + 1, 3 * len(blocks[0].points)), np.float32)
    for row, block in zip(places, (blocks[0], *(blocks[name] for name in names)), strict=False):
        block.points.foreach_get("co", row)
    return np.asarray(np.maximum.reduce(np.abs(places[1:] - places[0]).max(axis=0).reshape(-1, 3).T))


def _size(obj: Object) -> tuple[int, int]:
    mesh = mesh_of(obj)
    return len(mesh.vertices), len(mesh.polygons)


def _owner(obj: Object, faces: set[Object]) -> Object:
    """Of several faces: the one that the object's keys are driven by, or else the nearest, or the first."""
    curves = drivers(mesh_of(obj).shape_keys)
    read = {target.id for curve in curves for variable in curve.driver.variables for target in variable.targets}

    def remoteness(face: Object) -> tuple[bool, float, str]:
        return read.isdisjoint({face, mesh_of(face).shape_keys}), (middle(obj) - middle(face)).length, face.name_full

    return min(faces, key=remoteness)


def _scene_objects(obj: Object) -> list[Object]:
    return list((obj.users_scene or [bpy.context.scene])[0].objects)


def _scene_meshes(obj: Object) -> list[Object]:
    return [other for other in _scene_objects(obj) if other.type == "MESH"]


def _meshes_under(root: Object) -> list[Object]:
    if root.type == "ARMATURE":
        return [obj for obj in _scene_meshes(root) if armature_of(obj) == root]
    below = set(root.children_recursive)
    return [obj for obj in _scene_meshes(root) if obj in below]


def keys_of(obj: Object) -> Key | None:
    """An object's shape keys, if it is a mesh that has some."""
    return mesh_of(obj).shape_keys if obj.type == "MESH" else None


def existing_keys(obj: Object) -> Key:
    """The shape keys of a mesh that is known to have some."""
    keys = keys_of(obj)
    assert keys
    return keys
