"""What Mirror modifiers make of a mesh and its shape keys. Blender's own modifier builds the mesh, one axis at a time.

It does not carry shape keys, so their offsets go through it as attributes. It copies those as they are, and cuts them
where it bisects. They are reflected here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, Depsgraph, Mesh, MirrorModifier, Object

from ...core.arrays import Floats
from ...core.geometry.orientation import transform_points
from ...core.geometry.surface import lengths
from ..scene.character import mesh_of
from ..scene.mesh.reading import mirror_modifiers, vertex_positions
from ..scene.mesh.shape_keys import random_weights

_ATTRIBUTE = "face_dynamics_mirrored"


@dataclass(frozen=True, eq=False)
class Mirrored:
    """A whole mesh of N vertices, with fields that were given on its half. The first plane parts its two sides."""

    mesh: Mesh
    """New, with no shape keys."""
    points: Floats
    """(N, 3)"""
    own: Floats
    """(V, N, 3): the vectors on the modelled side. A merged vertex has half."""
    reflected: Floats
    """(V, N, 3): their images on the other side. The sum of both keeps the seam on the plane."""
    weights: Floats
    """(W, N): the scalars, alike on both sides."""
    distances: Floats
    """(N,): from the plane; negative on the other side."""
    opened: Floats
    """(V,): how far each vector took a merged vertex from its image, as a multiple of the merge distance."""


def mirror(obj: Object, vectors: Floats, weights: Floats, scratch: list[ID]) -> Mirrored:
    """Mirror the object's mesh at rest, with vectors (V, n, 3) and weights (W, n). It is not changed.

    The data-blocks that this makes are added to `scratch`, for the caller to remove.
    """
    work, opened = _stand_in(obj, scratch), np.zeros(len(vectors))
    steps = [
        (each, axis) for each in mirror_modifiers(obj) for axis in np.flatnonzero(np.array(each.use_axis)).tolist()
    ]
    for step, (modifier, axis) in enumerate(steps):
        tags = random_weights(3, len(mesh_of(work).vertices)).T
        fields = _apply(
            work, modifier, axis, [tags, *vectors, *(np.outer(row, np.ones(3)) for row in weights)], scratch
        )
        # A vertex and its image share a tag, and the image comes later. A merged vertex has its tag to itself.
        _, firsts, groups, counts = np.unique(fields[0], True, True, True, axis=0)
        merged, points = counts[groups.ravel()] == 1, vertex_positions(work).astype(float)
        share = np.where(merged, 0.5, np.isin(np.arange(len(points)), firsts)).astype(np.float32)[:, None]
        vectors, weights = fields[1 : 1 + len(vectors)], fields[1 + len(vectors) :, :, 0]
        reflection = _reflection(obj, modifier, axis)
        images = vectors @ reflection[:3, :3].T.astype(np.float32)
        if step:
            vectors = share * vectors + (1 - share) * images
        else:
            opened = lengths((vectors - images)[:, merged]).max(axis=1, initial=0) / max(modifier.merge_threshold, 1e-6)
            vectors = np.concatenate([share * vectors, (1 - share) * images])
            weights = np.vstack([weights, lengths(transform_points(points, reflection) - points) * (share[:, 0] - 0.5)])
    own, reflected = np.split(vectors, 2)
    return Mirrored(mesh_of(work), points, own, reflected, weights[:-1], weights[-1], opened)


def _reflection(obj: Object, modifier: MirrorModifier, axis: int) -> Floats:
    """(4, 4), in the object's space."""
    to_plane = np.eye(4)
    if modifier.mirror_object:
        to_plane = np.linalg.solve(np.array(modifier.mirror_object.matrix_world), np.array(obj.matrix_world))
    return np.linalg.solve(to_plane, np.where(np.arange(4) == axis, -1, 1)[:, None] * to_plane)


def _stand_in(obj: Object, scratch: list[ID]) -> Object:
    """A copy that shows its basis and has no modifier but the mirrors, alone in a scene."""
    work, mesh, scene = cast(Object, obj.copy()), cast(Mesh, mesh_of(obj).copy()), bpy.data.scenes.new("Mirror")
    scratch += [work, mesh, scene]
    work.data, work.hide_viewport = mesh, False
    work.animation_data_clear()
    work.show_only_shape_key, work.active_shape_key_index = True, 0
    for modifier in [each for each in work.modifiers if each.type != "MIRROR"]:
        work.modifiers.remove(modifier)
    scene.frame_current = bpy.context.scene.frame_current  # for a mirror object that moves
    scene.collection.objects.link(work)
    return work


def _apply(work: Object, modifier: MirrorModifier, axis: int, fields: Sequence[Floats], scratch: list[ID]) -> Floats:
    """Apply one axis of one modifier to the stand-in, and return what becomes (F, N, 3) of fields on its vertices."""
    for each in cast(list[Any], work.modifiers):
        each.show_viewport, each.use_axis = each.name == modifier.name, (np.arange(3) == axis).tolist()
    names = []
    for index, field in enumerate(fields):
        attribute: Any = mesh_of(work).attributes.new(f"{_ATTRIBUTE}_{index}", "FLOAT_VECTOR", "POINT")
        attribute.data.foreach_set("vector", field.astype(np.float32).ravel())
        names.append(attribute.name)
    layer = work.users_scene[0].view_layers[0]
    layer.update()
    graph = cast(Depsgraph, layer.depsgraph)
    mesh = bpy.data.meshes.new_from_object(work.evaluated_get(graph), preserve_all_data_layers=True, depsgraph=graph)
    scratch.append(mesh)
    work.data = mesh
    carried = np.empty((len(fields), len(mesh.vertices), 3), np.float32)
    for name, field in zip(names, carried, strict=True):
        cast(Any, mesh.attributes[name]).data.foreach_get("vector", field.ravel())
        mesh.attributes.remove(mesh.attributes[name])
    return carried
