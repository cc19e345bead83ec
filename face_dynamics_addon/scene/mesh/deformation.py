"""A face's vertices as bones, caches and other modifiers move them, read from a stand-in."""

from collections.abc import Iterable, Iterator
from typing import cast

import bpy
import numpy as np
from bpy.types import Modifier, Object, Scene

from ....core.arrays import Floats
from ....core.errors import FaceDynamicsError
from ..animation.stepping import stage_for
from ..character import mesh_of

_DEFORMING = frozenset(
    {"ARMATURE", "CAST", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM", "LATTICE", "MESH_CACHE"}
    | {"MESH_DEFORM", "MESH_SEQUENCE_CACHE", "SHRINKWRAP", "SIMPLE_DEFORM", "SURFACE_DEFORM", "WARP", "WAVE"}
)
_SUBDIVIDING = frozenset({"SUBSURF", "MULTIRES"})  # These list the mesh's own vertices first.


def is_deformed(face: Object) -> bool:
    """Whether anything but shape keys may move the vertices."""
    return any(modifier.show_viewport and modifier.type in _DEFORMING for modifier in face.modifiers)


def deformed_points(face: Object, scene: Scene, frames: Iterable[int]) -> Iterator[Floats]:
    """The vertices (N, 3) at each frame, in the object's space."""
    others = [modifier for modifier in face.modifiers if modifier.type not in _DEFORMING]
    for points in _evaluated(face, scene, frames, others):
        if len(points) != len(mesh_of(face).vertices) or not np.isfinite(points).all():
            raise FaceDynamicsError(
                f'"{face.name}" does not keep its vertices from frame to frame. Use a cache of one fixed mesh.'
            )
        yield points


def shown_points(face: Object, scene: Scene) -> Floats:
    """(M, 3): the vertices at the first frame after every modifier but subdivision. A mask renumbers them."""
    subdividing = [modifier for modifier in face.modifiers if modifier.type in _SUBDIVIDING]
    (points,) = _evaluated(face, scene, [scene.frame_start], subdividing)
    return points


def _evaluated(face: Object, scene: Scene, frames: Iterable[int], without: list[Modifier]) -> Iterator[Floats]:
    stand_in = cast(Object, face.copy())
    try:
        stand_in.hide_viewport = False
        for modifier in without:
            stand_in.modifiers[modifier.name].show_viewport = False
        with stage_for(scene, [face]) as (stage, _):
            stage.collection.objects.link(stand_in)
            for frame in frames:
                stage.frame_set(frame)
                graph = stage.view_layers[0].depsgraph
                assert graph
                vertices = mesh_of(stand_in.evaluated_get(graph)).vertices
                points = np.empty((len(vertices), 3), np.float32)
                vertices.foreach_get("co", points.ravel())
                yield points.astype(float)
    finally:
        bpy.data.objects.remove(stand_in)
