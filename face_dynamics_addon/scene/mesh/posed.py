"""A face's vertices as its modifiers move them: in the viewport for the brush, and over time for an analysis."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import DisplaceModifier, Modifier, Object, Scene

from ....core.arrays import Floats, Indices
from ....core.errors import FaceDynamicsError
from ....core.geometry.orientation import transform_points
from ..animation.stepping import graph_of, stage_for
from ..character import mesh_of
from ..temporary import temporarily
from .reading import vertex_positions
from .shape_keys import driver_of

_DEFORMERS = frozenset({
    "ARMATURE", "CAST", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM", "LATTICE", "MESH_CACHE",
    "MESH_DEFORM", "MESH_SEQUENCE_CACHE", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH", "SURFACE_DEFORM", "WARP", "WAVE",
})  # fmt: skip
_POSING = _DEFORMERS - {"MESH_CACHE", "MESH_SEQUENCE_CACHE", "WAVE"}  # These play by themselves; a cache hides keys.
_ANIMATING = _DEFORMERS - {"SMOOTH"}  # Smoothing is no expression.
_SUBDIVIDERS = frozenset({"SUBSURF", "MULTIRES"})  # their output starts with the vertices that they were given


def require_visible(face: Object) -> None:
    """Blender does not evaluate the pose of what it does not show."""
    if not face.visible_get():
        raise FaceDynamicsError(f'"{face.name}" is hidden. Show it in the viewport.')


def is_subdivided(face: Object) -> bool:
    """Whether the viewport shows a smooth surface inside the mesh's cage."""
    modifiers: list[Any] = [each for each in face.modifiers if each.show_viewport and each.type in _SUBDIVIDERS]
    return any(each.levels and getattr(each, "subdivision_type", "") != "SIMPLE" for each in modifiers)


def is_posing(modifier: Modifier) -> bool:
    """Whether it moves vertices with a rig's pose, and keeps their number."""
    return modifier.type in _POSING


def posed_points(face: Object, vertices: Indices) -> Floats:
    """Where mesh vertices (n,) are in the world (n, 3), on the subdivided surface if there is one."""
    with _only_modifiers(face, _POSING | _SUBDIVIDERS):
        return _evaluated(face, vertices)


def pose_jacobians(face: Object, vertices: Indices, step: float) -> Floats:
    """The matrices (n, 3, 3) that turn a shape key's offsets into world motion, from shifts of `step` local units."""
    require_visible(face)
    active = face.modifiers.active
    with _only_modifiers(face, _POSING):
        start, columns = _evaluated(face, vertices), []
        probe = cast(DisplaceModifier, face.modifiers.new("Face Dynamics Probe", "DISPLACE"))
        try:
            face.modifiers.move(face.modifiers.find(probe.name), 0)
            probe.mid_level, probe.strength = 0, step
            for axis in ("X", "Y", "Z"):
                probe.direction = axis
                columns.append(_evaluated(face, vertices) - start)
        finally:
            face.modifiers.remove(probe)
            face.modifiers.active = active
    jacobians = np.stack(columns, axis=2) / step
    if not np.isfinite(jacobians).all() or not np.linalg.det(jacobians).any():
        raise FaceDynamicsError(f'"{face.name}" is scaled to nothing in this pose. Give it a scale above zero.')
    return jacobians


@dataclass(frozen=True)
class SliderState:
    """All that decides whether a shape key shows. It holds no Blender data, so undo cannot make it stale."""

    value: float = 1.0
    muted: bool = False
    driver_muted: bool = True
    pinned: bool = False


def swap_slider(face: Object, name: str, state: SliderState) -> SliderState:
    """Put a key in a state, by default fully on show, and return the state that it had."""
    key, driver = mesh_of(face).shape_keys.key_blocks[name], driver_of(face, name)
    before = SliderState(key.value, key.mute, driver.mute if driver else True, face.show_only_shape_key)
    if driver:
        driver.mute = state.driver_muted
    key.value, key.mute, face.show_only_shape_key = state.value, state.muted, state.pinned
    return before


@contextmanager
def _only_modifiers(face: Object, kinds: frozenset[str]) -> Iterator[None]:
    with ExitStack() as afterwards:
        for modifier in [each for each in face.modifiers if each.show_viewport and each.type not in kinds]:
            afterwards.enter_context(temporarily(modifier, show_viewport=False))
        yield


def _evaluated(face: Object, vertices: Indices) -> Floats:
    evaluated = face.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return transform_points(vertex_positions(evaluated)[vertices], np.array(evaluated.matrix_world))


def is_deformed(face: Object) -> bool:
    """Whether anything but shape keys may move the vertices."""
    return any(modifier.show_viewport and modifier.type in _ANIMATING for modifier in face.modifiers)


def deformed_points(face: Object, scene: Scene, frames: Iterable[int]) -> Iterator[Floats]:
    """The vertices (N, 3) at each frame, in the object's space."""
    others = [modifier for modifier in face.modifiers if modifier.type not in _ANIMATING]
    for points in _points_at_frames(face, scene, frames, others):
        if len(points) != len(mesh_of(face).vertices) or not np.isfinite(points).all():
            raise FaceDynamicsError(
                f'"{face.name}" does not keep its vertices from frame to frame. Use a cache of one fixed mesh.'
            )
        yield points


def shown_points(face: Object, scene: Scene, frame: int) -> Floats:
    """(M, 3): the vertices at a frame, after every modifier but subdivision. A mask renumbers them."""
    subdividing = [modifier for modifier in face.modifiers if modifier.type in _SUBDIVIDERS]
    (points,) = _points_at_frames(face, scene, [frame], subdividing)
    return points


def _points_at_frames(face: Object, scene: Scene, frames: Iterable[int], without: list[Modifier]) -> Iterator[Floats]:
    stand_in = cast(Object, face.copy())
    try:
        stand_in.hide_viewport = False
        for modifier in without:
            stand_in.modifiers[modifier.name].show_viewport = False
        with stage_for(scene, [face]) as (stage, _):
            stage.collection.objects.link(stand_in)
            for frame in frames:
                stage.frame_set(frame)
                graph = graph_of(stage)
                yield vertex_positions(stand_in.evaluated_get(graph)).astype(float)
    finally:
        bpy.data.objects.remove(stand_in)
