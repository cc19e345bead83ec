"""A character's meshes in a scratch scene, where poses are tried on them. The rig is left as it was."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Depsgraph, Object

from ....core.arrays import Floats, Indices
from ....core.errors import FaceDynamicsError
from ....core.geometry.orientation import transform_points
from ....core.geometry.surface import nearest_points
from ...scene.armature.joints import hides_pose
from ...scene.mesh.posed import is_posing
from ...scene.mesh.reading import read_triangles, vertex_positions
from ...scene.sliders import Slider
from ...scene.temporary import temporarily
from ..evaluation import evaluating, stage_of


class Stage:
    """Stand-ins for meshes, with only the modifiers that pose them. Their N vertices are numbered as one mesh."""

    def __init__(self, stand_ins: list[Object], evaluate: Callable[[Mapping[Slider, float]], Depsgraph]) -> None:
        self._stand_ins, self._evaluate = stand_ins, evaluate
        self._rest: dict[Slider, float] = {}
        self._moved: list[Slider] = []
        shown = [vertex_positions(obj) for obj in self._evaluated({})]
        for mask in (each for obj in stand_ins for each in obj.modifiers if each.type == "MASK"):
            mask.show_viewport = False  # It takes as long as the rest of a large rig.
        triangles, starts = [], [0]
        for obj, kept in zip(self._evaluated({}), shown, strict=True):
            points, own = vertex_positions(obj), read_triangles(obj)
            if len(kept) < len(points):
                own = own[(nearest_points(kept, points, 1)[0][:, 0] == 0)[own].all(axis=1)] if len(kept) else own[:0]
            triangles.append(own + starts[-1])
            starts.append(starts[-1] + len(points))
        self._starts = starts
        self.triangles: Indices = np.vstack(triangles)
        """Those that no Mask hides."""
        self.face_triangles = triangles[0]

    def rest_at(self, values: dict[Slider, float]) -> None:
        """Make these values the pose that others are tried from."""
        self._rest = values
        self._evaluate(values)

    def keep(self, vertices: Indices) -> None:
        """Stop deforming the meshes that have none of the vertices."""
        for obj, count in zip(self._stand_ins, np.diff(np.searchsorted(vertices, self._starts)), strict=True):
            if not count:
                obj.modifiers.clear()

    def points(self, values: Mapping[Slider, float], vertices: Indices | None = None) -> Floats:
        """Where the sorted vertices (n,), or all, are in the world (n, 3) when some sliders have these values."""
        vertices = np.arange(self._starts[-1]) if vertices is None else vertices
        chosen, found = np.split(vertices, np.searchsorted(vertices, self._starts[1:-1])), []
        for obj, own, start, end in zip(self._evaluated(values), chosen, self._starts, self._starts[1:], strict=False):
            if len(own):
                if len(points := vertex_positions(obj)) != end - start:
                    raise FaceDynamicsError(
                        "A Mirror modifier joins other vertices as the face moves. Put it above the Armature modifier."
                    )
                found.append(transform_points(points[own - start].astype(float), np.array(obj.matrix_world)))
        return np.nan_to_num(np.vstack(found), posinf=0, neginf=0)

    @contextmanager
    def face_shifted(self, axis: int, distance: float) -> Iterator[None]:
        """Move the face along one of its own axes before it is posed, as a shape key would."""
        modifiers = self._stand_ins[0].modifiers
        shift = cast(bpy.types.DisplaceModifier, modifiers.new("Shift", "DISPLACE"))
        try:
            shift.direction, shift.mid_level, shift.strength = cast(Any, "XYZ"[axis]), 0, distance
            modifiers.move(modifiers.find(shift.name), 0)
            yield
        finally:
            modifiers.remove(shift)

    def _evaluated(self, values: Mapping[Slider, float]) -> list[Object]:
        graph = self._evaluate({slider: self._rest[slider] for slider in self._moved} | dict(values))
        self._moved = list(values)
        return [obj.evaluated_get(graph) for obj in self._stand_ins]


@contextmanager
def staged(meshes: list[Object], sliders: list[Slider]) -> Iterator[Stage]:
    """The meshes, the face first, as they are posed now. Meanwhile the sliders can be set, and play no animation."""
    with ExitStack() as afterwards:
        scene, _ = afterwards.enter_context(stage_of(meshes[0], meshes))
        for owner in filter(hides_pose, {slider.owner for slider in sliders}):
            if not (data := cast(Object, owner).data).library:
                afterwards.enter_context(temporarily(data, pose_position="POSE"))
        stand_ins = []
        for obj in meshes:
            stand_ins.append(stand_in := cast(Object, obj.copy()))
            afterwards.callback(bpy.data.objects.remove, stand_in)
            stand_in.hide_viewport = stand_in.show_only_shape_key = False
            for modifier in stand_in.modifiers:
                modifier.show_viewport &= is_posing(modifier) or modifier.type in {"MASK", "MIRROR"}
            scene.collection.objects.link(stand_in)
        yield Stage(stand_ins, afterwards.enter_context(evaluating(scene, sliders)))
