"""Strokes: how a moving pointer becomes paint on a face that is posed, and may deform as it is painted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

import numpy as np

from ..arrays import Floats
from ..geometry.surface import averaging, unit
from ..geometry.surface_points import SurfacePoint, ray_hit
from ..skin.skin import Skin
from .brush import Dab, erase, mean_normal, pinch, push, slide, smooth, take_grip
from .footprint import falloff_along_skin, mirror_map
from .solver import PanelSolver

Mode = Literal["PULL", "PUSH", "PINCH", "SMOOTH", "ERASE"]
SoftnessMode = Literal["LOOSEN", "FIRM", "SMOOTH", "ERASE"]

_DABS = {"PUSH": push, "PINCH": pinch, "SMOOTH": smooth, "ERASE": erase}
_SPACING = 0.5  # radii between dabs; a click counts as this much travel
_LIMIT_BLEND = 7 / 12  # of a node's ring average, which blurs as widely as the Catmull-Clark limit surface does
_MOST_DABS = 6  # per update, so that a flick of the mouse cannot stall the brush


@dataclass(frozen=True)
class Brush:
    mode: Mode | SoftnessMode = "PULL"
    strength: float = 1.0
    mirror: bool = False
    invert: bool = False

    @property
    def signed_strength(self) -> float:
        return -self.strength if self.invert else self.strength


@dataclass(frozen=True)
class Pointer:
    """The cursor as a cone in the world: a ray with a unit direction, whose radius grows by `spread` per unit."""

    origin: Floats
    direction: Floats
    radius: float
    spread: float = 0.0
    pressure: float = 1.0

    def radius_at(self, point: Floats) -> float:
        return float(self.radius + self.spread * (point - self.origin) @ self.direction)

    def crossing(self, point: Floats, normal: Floats) -> Floats:
        """Where the ray crosses a plane."""
        return np.asarray(self.origin + self.direction * ((point - self.origin) @ normal) / (self.direction @ normal))

    def towards(self, other: "Pointer", share: float) -> "Pointer":
        direction = self.direction + share * (other.direction - self.direction)
        origin = self.origin + share * (other.origin - self.origin)
        return replace(other, origin=origin, direction=unit(direction))


class Canvas(ABC):
    """The skin of a posed face.

    `points` (n, 3) are the nodes in the world. `jacobians` (n, 3, 3) turn the skin's vectors into the world's.
    """

    def __init__(self, skin: Skin, points: Floats, jacobians: Floats) -> None:
        self.skin, self.points, self.jacobians = skin, points, jacobians
        self.mirror, self._edges = mirror_map(skin), skin.edges  # now, so that the first press does not wait for them

    @abstractmethod
    def lay(self, mode: str, dabs: list[Dab]) -> None:
        """Paint the dabs, in order."""

    def begin_stroke(self, brush: Brush, pointer: Pointer) -> "Stroke | None":
        """Put the brush down. There is no stroke if the pointer misses the skin."""
        hit = self.hit_under(pointer)
        return None if hit is None else self._stroke(brush, pointer, hit)

    def hit_under(self, pointer: Pointer) -> SurfacePoint | None:
        return ray_hit(self.points, self.skin.triangles, pointer.origin, pointer.direction)

    def radius_on_skin(self, pointer: Pointer, hit: SurfacePoint) -> float:
        return pointer.radius_at(hit.sample(self.points)) / world_scale(hit.sample(self.jacobians))

    def _stroke(self, brush: Brush, pointer: Pointer, hit: SurfacePoint) -> "Stroke":
        return DabStroke(self, brush, pointer, hit)


class MuscleCanvas(Canvas):
    """One muscle, on show. `density` and the tissue's `response` to it are (n, 3), in the skin's space."""

    def __init__(
        self,
        solver: PanelSolver,
        density: Floats,
        points: Floats,
        jacobians: Floats,
        strength: float = 1.0,
        subdivided: bool = False,
    ) -> None:
        super().__init__(solver.skin, points, jacobians)
        self.solver, self.strength = solver, strength
        self.density, self.response = density, solver.respond(density)
        self._averaging = averaging(self._edges) if subdivided else None

    def to_world(self, response: Floats) -> Floats:
        """How far a response (n, 3) moves the surface that the animator sees, at the muscle's strength."""
        if self._averaging is not None:
            response = response + _LIMIT_BLEND * (self._averaging @ response - response)
        return np.asarray(self.strength * np.einsum("nij,nj->ni", self.jacobians, response))

    def paint(self, density: Floats, response: Floats) -> None:
        self.points = self.points + self.to_world(response - self.response)
        self.density, self.response = density, response

    def lay(self, mode: str, dabs: list[Dab]) -> None:
        density = self.density
        for dab in dabs:
            density = _DABS[mode](self.skin, density, dab)
        self.paint(density, self.solver.respond(density))

    def _stroke(self, brush: Brush, pointer: Pointer, hit: SurfacePoint) -> "Stroke":
        return (PullStroke if brush.mode == "PULL" else DabStroke)(self, brush, pointer, hit)


class PullStroke:
    """Holds the skin where the stroke began, and moves that place with the pointer. An update solves nothing."""

    def __init__(self, canvas: MuscleCanvas, brush: Brush, pointer: Pointer, hit: SurfacePoint) -> None:
        skin, jacobian = canvas.skin, hit.sample(canvas.jacobians)
        weights = falloff_along_skin(skin, hit, canvas.radius_on_skin(pointer, hit))
        mirror = canvas.mirror if brush.mirror else None
        normal = np.linalg.pinv(jacobian).T @ mean_normal(skin, weights)
        self._canvas, self._brush = canvas, brush
        self._grip = take_grip(canvas.solver, weights, mirror, lambda u: hit.sample(canvas.to_world(u)))
        self._normal, self._view = unit(normal), pointer.direction
        self._held = hit.sample(canvas.points)

    def move(self, pointer: Pointer) -> None:
        drag = pointer.crossing(self._held, self._view) - self._held
        self._held = self._held + drag
        pull = self._brush.signed_strength * pointer.pressure * slide(drag, self._normal, self._view)
        density, response = self._grip.pulled(pull)
        self._canvas.paint(self._canvas.density + density, self._canvas.response + response)


class DabStroke:
    """Lays dabs along the pointer's path. They add up by distance, not by how often the mouse reports."""

    def __init__(self, canvas: Canvas, brush: Brush, pointer: Pointer, hit: SurfacePoint) -> None:
        self._canvas, self._brush, self._pointer = canvas, brush, pointer
        self._touched = hit.sample(canvas.points)
        self._lay([pointer], _SPACING)

    def move(self, pointer: Pointer) -> None:
        last, self._pointer = self._pointer, pointer
        start, end = (each.crossing(self._touched, last.direction) for each in (last, pointer))
        travel = float(np.linalg.norm(end - start)) / pointer.radius_at(self._touched)
        if count := min(ceil(travel / _SPACING), _MOST_DABS):
            pointers = [last.towards(pointer, (step + 0.5) / count) for step in range(count)]
            self._lay(pointers, min(travel / count, 2 * _SPACING))

    def _lay(self, pointers: list[Pointer], travel: float) -> None:
        canvas, brush, dabs = self._canvas, self._brush, []
        mirror = canvas.mirror if brush.mirror else None
        for pointer in pointers:
            if hit := canvas.hit_under(pointer):
                amount = travel * brush.signed_strength * pointer.pressure
                dabs.append(Dab(hit, canvas.radius_on_skin(pointer, hit), amount, mirror))
                self._touched = hit.sample(canvas.points)
        if dabs:
            canvas.lay(brush.mode, dabs)


Stroke = PullStroke | DabStroke


def world_scale(jacobian: Floats) -> float:
    """World units per unit of the skin, where the pose has this matrix (3, 3)."""
    return float(np.linalg.norm(jacobian) / np.sqrt(3))
