"""A face object's anatomy, kept for as long as its mesh stays the same, and keys made from its tissue."""

from dataclasses import replace
from functools import partial

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats, KeyedMesh
from ...core.checksum import checksum
from ...core.dynamics.anatomy import Anatomy
from ...core.dynamics.tissue import Tissue
from ...core.errors import FaceDynamicsError
from ...core.geometry.orientation import transform_points
from ...core.geometry.surface import Sparse, lengths
from ...core.skin.extraction import find_welds
from ...core.skin.skin import Skin
from ...core.skin.surface_binding import bind_to_skin
from ..properties.tissue import tissue_settings
from ..scene.armature.joints import Joint
from ..scene.character import character_meshes, is_prop, key_names
from ..scene.mesh import shape_keys
from ..scene.mesh.reading import group_weights, read_mesh, require_whole
from ..scene.mesh.up import likely_up, remember_up
from . import cache
from .muscle_records import muscle_names
from .soft_key_records import added_key_names

BoundMeshes = dict[Object, tuple[Sparse, Floats]]
"""For each mesh on the skin: weights (N, n), and the matrix (3, 3) from the face's space to its own."""

_KEPT = 2  # faces; each holds its keys and a factored tissue
_LEAST_SHARE = 0.04  # Another mesh gets a key if it moves by this share of the skin's largest displacement.


def read_anatomy(face: Object) -> tuple[Anatomy, str]:
    """The face's anatomy, and the checksum of all that it is made from."""
    require_whole(face)
    settings = tissue_settings(face)
    made = {*muscle_names(face), *added_key_names(face)}
    mesh = read_mesh(face, [name for name in key_names(face) if name not in made])
    wanted = (settings.softness_group, settings.mass_group)
    groups = group_weights(face, wanted)
    if missing := next((name for name in wanted if name and name not in groups), None):
        raise FaceDynamicsError(f'"{face.name}" has no vertex group "{missing}". Choose another under Tissue.')
    up = likely_up(face, mesh.points)
    up = np.where(np.abs(up) == np.abs(up).max(), np.sign(up), 0).astype(float)  # the nearest axis
    width = round(settings.head_width / (face.matrix_world.median_scale or 1), 5)
    softness, mass = (groups.get(name) for name in wanted)

    digest = checksum(
        mesh.points, mesh.triangles, mesh.names, mesh.former_names, mesh.shapes, up, width, softness, mass
    )
    return cache.recent("anatomy", digest, lambda: Anatomy(mesh, up, width, softness, mass), _KEPT), digest


def painting_tissue(face: Object) -> Tissue:
    """The tissue that gives muscles their shapes, factored once."""
    return read_anatomy(face)[0].painting_tissue


def write_tissue_key(
    face: Object,
    skin: Skin,
    name: str,
    displacement: Floats,
    slider_range: tuple[float, float],
    bound_meshes: BoundMeshes | None = None,
) -> None:
    """Make or rewrite a key from a displacement (n, 3) of the skin, on the face and on the meshes that lie on it.

    Pass `bound_meshes` when writing many times.
    """
    if not shape_keys.key_block(face, name):
        remember_up(face, skin.mesh.points, skin.head.up)
    shape_keys.write_key(face, name, skin.spread @ displacement, slider_range)
    bound_meshes = find_bound_meshes(face, skin) if bound_meshes is None else bound_meshes
    write_driven_copies(face, bound_meshes, name, displacement, slider_range)


def write_driven_copies(
    face: Object, bound_meshes: BoundMeshes, name: str, displacement: Floats, slider_range: tuple[float, float]
) -> None:
    """Have the meshes that lie on the skin follow a key of the face, which displaces that skin (n, 3)."""
    for obj, (weights, to_local) in bound_meshes.items():
        offsets, is_copy = weights @ displacement, shape_keys.is_driven_copy(obj, name)
        worth_it = lengths(offsets).max() > _LEAST_SHARE * lengths(displacement).max()
        if is_copy or (worth_it and not shape_keys.key_block(obj, name)):
            shape_keys.write_key(obj, name, offsets @ to_local.T, slider_range)
            if not is_copy:
                shape_keys.drive_copy(face, obj, name)


def find_bound_meshes(face: Object, skin: Skin) -> BoundMeshes:
    """The character's other meshes that lie on the skin and can take new keys."""
    bound_meshes = {}
    for obj in (each for each in character_meshes(face) if shape_keys.takes_new_keys(each) and not is_prop(each)):
        other = read_mesh(obj, [name for name in key_names(obj) if name in skin.mesh.names])
        to_face = Joint(obj).rest_matrix_in(face)
        placing = to_face.round(4) + 0  # Adding 0 turns -0.0 into 0.0, which has other bytes.
        inputs = checksum(other.points, other.triangles, other.names, other.shapes, placing)
        if len(other.triangles) and (binding := cache.derived(skin, inputs, partial(_bind, skin, other, to_face))).nnz:
            bound_meshes[obj] = binding, np.linalg.pinv(to_face[:, :3])
    return bound_meshes


def _bind(skin: Skin, other: KeyedMesh, to_face: Floats) -> Sparse:
    placed = replace(other, points=transform_points(other.points, to_face), shapes=other.shapes @ to_face[:, :3].T)
    return bind_to_skin(skin, placed, find_welds(placed, skin.head))
