"""A mesh object as arrays: its rest shape, its keys as they really act, and its vertex groups."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np
from bpy.types import ArmatureModifier, MirrorModifier, Object

from ....core.arrays import Floats, Indices, KeyedMesh
from ....core.errors import FaceDynamicsError
from ...properties.tissue import former_names
from ..armature.joints import Joint
from ..character import mesh_of
from .shape_keys import positions

MOST_VERTICES = 2_000_000
MOST_KEY_VERTICES = 200_000_000
"""Vertices times keys."""
_WEIGHED = 500  # vertices whose weights are compared; reading them all is slow


def read_mesh(obj: Object, names: Sequence[str]) -> KeyedMesh:
    """The mesh at rest, with the named keys."""
    mesh = mesh_of(obj)
    count = len(mesh.vertices)
    if count > MOST_VERTICES or count * len(names) > MOST_KEY_VERTICES:
        raise FaceDynamicsError(
            f'"{obj.name}" has {count:,} vertices and {len(names)} keys. The limit is {MOST_VERTICES:,} vertices, '
            f"and {MOST_KEY_VERTICES:,} vertices times keys. Work on a lighter mesh under a Subdivision modifier."
        )
    points = positions(mesh.shape_keys.reference_key) if mesh.shape_keys else vertex_positions(obj)
    _require_finite(points, f'"{obj.name}"')
    return KeyedMesh(
        points.astype(float), read_triangles(obj), tuple(names), read_shapes(obj, names), former_names(obj)
    )


def read_triangles(obj: Object) -> Indices:
    """(t, 3): the vertices of each triangle."""
    found = mesh_of(obj).loop_triangles
    triangles = np.empty((len(found), 3), np.int32)
    found.foreach_get("vertices", triangles.ravel())
    return triangles


def vertex_positions(obj: Object) -> Floats:
    """(N, 3), in the object's space."""
    mesh = mesh_of(obj)
    points = np.empty((len(mesh.vertices), 3), np.float32)
    if len(points):  # The attribute is many times faster to read than the vertices.
        mesh.attributes["position"].data.foreach_get("vector", points.ravel())  # type: ignore[attr-defined]
    return points


def read_shapes(obj: Object, names: Sequence[str]) -> Floats:
    """(K, N, 3): what each key adds at a value of 1, given its relative key, vertex group and mute."""
    mesh = mesh_of(obj)
    shapes = np.zeros((len(names), len(mesh.vertices), 3), np.float32)
    if not mesh.shape_keys:
        return shapes
    blocks = [mesh.shape_keys.key_blocks[name] for name in names]
    masks = group_weights(obj, {block.vertex_group for block in blocks})
    basis = mesh.shape_keys.reference_key
    rest = positions(basis)
    for shape, block in zip(shapes, blocks, strict=True):
        if not block.mute:
            np.subtract(positions(block), rest if block.relative_key == basis else positions(block.relative_key), shape)
            _require_finite(shape, f'Shape key "{block.name}" of "{obj.name}"')
            if block.vertex_group in masks:
                shape *= masks[block.vertex_group][:, None]
    return shapes


def group_weights(obj: Object, names: Iterable[str]) -> dict[str, Floats]:
    """The weights (N,) of those of the named vertex groups that exist."""
    vertices = mesh_of(obj).vertices
    groups = [obj.vertex_groups[name] for name in names if name in obj.vertex_groups]
    weights = {group.index: np.zeros(len(vertices), np.float32) for group in groups}
    if weights:
        for vertex in vertices:
            for entry in vertex.groups:
                if entry.group in weights:
                    weights[entry.group][vertex.index] = entry.weight
    return {group.name: weights[group.index] for group in groups}


def vertex_weights(obj: Object, vertices: Indices) -> dict[str, Floats]:
    """The weights (n,) on some vertices (n,) of each vertex group that has any."""
    every, names = mesh_of(obj).vertices, obj.vertex_groups.keys()
    weights: defaultdict[int, Floats] = defaultdict(lambda: np.zeros(len(vertices)))
    for row, vertex in enumerate(vertices.tolist()):
        for entry in every[vertex].groups:
            weights[entry.group][row] = entry.weight
    return {names[group]: each for group, each in weights.items() if group < len(names) and each.any()}


def summed_weights(obj: Object, vertices: Indices) -> dict[str, float]:
    """The totals of `vertex_weights`."""
    return {name: float(each.sum()) for name, each in vertex_weights(obj, vertices).items()}


def skinning_modifiers(obj: Object) -> dict[Object, ArmatureModifier]:
    """The Armature modifiers that have an effect, in the viewport or in a render, by their armatures."""
    modifiers = (each for each in obj.modifiers if isinstance(each, ArmatureModifier))
    return {each.object: each for each in modifiers if each.object and (each.show_viewport or each.show_render)}


def deforming_bones(obj: Object) -> dict[str, Joint]:
    """By name. Of two armatures, the first modifier's comes first."""
    rigs = reversed(skinning_modifiers(obj))
    return {bone.name: Joint(rig, bone.name) for rig in rigs for bone in cast(Any, rig.data).bones if bone.use_deform}


def some_weights(obj: Object) -> object:
    """The names of the vertex groups and the weights of a few vertices, to tell whether they have changed."""
    vertices = mesh_of(obj).vertices
    some = (vertices[index] for index in range(0, len(vertices), max(1, len(vertices) // _WEIGHED)))
    return obj.vertex_groups.keys(), [[(each.group, each.weight) for each in vertex.groups] for vertex in some]


def mirror_modifiers(obj: Object) -> list[MirrorModifier]:
    """The object's Mirror modifiers that have an effect, in the viewport or in a render."""
    mirrors = (each for each in obj.modifiers if isinstance(each, MirrorModifier))
    return [each for each in mirrors if (each.show_viewport or each.show_render) and np.any(np.array(each.use_axis))]


def require_whole(obj: Object) -> None:
    """Refuse half a face: its sides could not move apart, and its seam would open."""
    if mirrors := mirror_modifiers(obj):
        raise FaceDynamicsError(
            f'"{obj.name}" is half a face under the modifier "{mirrors[0].name}", so its sides cannot move apart. '
            "Press Make Whole in the Face Dynamics sidebar, which keeps its keys, weights and animation."
        )


def _require_finite(vectors: Floats, what: str) -> None:
    if not np.isfinite(vectors).all():
        vertex = np.flatnonzero(~np.isfinite(vectors).all(axis=1))[0]
        raise FaceDynamicsError(f"{what} has no finite position at vertex {vertex}. Move or delete that vertex.")
