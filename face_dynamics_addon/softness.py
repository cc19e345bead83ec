"""Painting the softness of the flesh over the automatic map. It needs no window."""

from collections.abc import Sequence
from typing import cast

import bpy
import numpy as np
from bpy.types import Object

from ..core.errors import FaceDynamicsError
from ..core.geometry.surface_points import closest_point
from ..core.painting.brush import Dab
from ..core.painting.softness import SoftnessCanvas
from ..core.painting.strokes import Brush, Pointer, Stroke, world_scale
from .edits import follows_edits
from .face.face import Face
from .face.painted_softness import read_painted_softness, require_paintable, write_painted_softness
from .muscles import PROBE_LENGTH
from .scene.mesh.posed import pose_jacobians, posed_points


def set_softness(face: Object, location: Sequence[float], radius: float, softness: float, mirror: bool = False) -> None:
    """Give the skin at `location` a softness from 0 to 1, which fades into what was there over `radius`.

    Lengths are in world space, on the character as it is posed. `mirror` paints the other side too. Raises
    FaceDynamicsError for a number out of range, a location with no skin within `radius`, or a linked mesh.
    """
    place = np.array(location, float)
    if not np.isfinite([*place, radius]).all() or radius <= 0:
        raise FaceDynamicsError("The location or radius is not usable. Give finite numbers, and a radius above zero.")
    if not 0 <= softness <= 1:
        raise FaceDynamicsError(f"The softness is {softness:g}. Give a number from 0, for bone, to 1.")
    canvas = _read_canvas(face)
    hit = closest_point(canvas.points, canvas.skin.triangles, place)
    if (gap := np.linalg.norm(hit.sample(canvas.points) - place)) > radius:
        raise FaceDynamicsError(
            f'The location is {gap:.3g} from the face of "{face.name}", which is more than the radius. '
            "Give a point on its skin, in world space."
        )
    dab = Dab(hit, radius / world_scale(hit.sample(canvas.jacobians)), 1, canvas.mirror if mirror else None)
    canvas.fill(dab, softness)
    _store(face, canvas)


def reset_softness(face: Object) -> None:
    """Remove all painted softness. Raises FaceDynamicsError for a linked mesh, or outside Object Mode."""
    require_paintable(face)
    write_painted_softness(face, None)


class SoftnessSession:
    """Paints the softness of `face`, stroke by stroke. The mesh changes only when a stroke ends.

    It keeps names and arrays, never Blender's data. It knows the pose and the tissue as they were, so make a new one
    after any change other than its own strokes. Raises FaceDynamicsError for a linked mesh, or outside Object Mode.
    """

    def __init__(self, face: Object) -> None:
        self.canvas = _read_canvas(face)
        self._face_name = face.name
        self._stroke: Stroke | None = None
        self._before = self.canvas.offsets

    @property
    def in_stroke(self) -> bool:
        return self._stroke is not None

    def begin_stroke(self, brush: Brush, pointer: Pointer) -> bool:
        """Put the brush down, and return whether it met the skin."""
        self._before = self.canvas.offsets
        self._stroke = self.canvas.begin_stroke(brush, pointer)
        return self.in_stroke

    def move(self, pointer: Pointer) -> None:
        if self._stroke:
            self._stroke.move(pointer)

    def end_stroke(self) -> bool:
        """Lift the brush and keep the stroke. Returns whether it changed anything."""
        painted = self.in_stroke and not np.array_equal(self.canvas.offsets, self._before)
        self._stroke = None
        if painted:
            _store(cast(Object, bpy.data.objects.get((self._face_name, None))), self.canvas)
        return painted

    def cancel_stroke(self) -> None:
        """Lift the brush, and drop the stroke."""
        if self._stroke:
            self._stroke, self.canvas.offsets = None, self._before


@follows_edits
def _read_canvas(face: Object) -> SoftnessCanvas:
    require_paintable(face)
    read, painted = Face(face), read_painted_softness(face)
    skin = read.anatomy.skin
    offsets = np.zeros(len(skin.points)) if painted is None else painted[skin.vertices]
    jacobians = pose_jacobians(face, skin.vertices, PROBE_LENGTH * skin.head.width)
    return SoftnessCanvas(skin, read.base_softness, offsets, posed_points(face, skin.vertices), jacobians)


def _store(face: Object, canvas: SoftnessCanvas) -> None:
    offsets = canvas.skin.spread @ canvas.offsets  # on every vertex, so that it outlasts edits that choose other nodes
    offsets[canvas.skin.vertices] = canvas.offsets
    write_painted_softness(face, offsets)
