"""Strokes: how a moving pointer becomes painted force on a face that is posed, and deforms as it is painted."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Literal

import numpy as np

from ..arrays import Floats
from ..dynamics.tissue import Tissue
from ..geometry.surface import Sparse, averaging, unit
from ..geometry.surface_points import SurfacePoint, ray_hit
from .brush import Dab, erase, mean_normal, pinch, push, slide, smooth, take_grip
from .footprint import falloff_along_skin, mirror_map

Mode = Literal["PULL", "PUSH", "PINCH", "SMOOTH", "ERASE"]

_DABS = {"PUSH": push, "PINCH": pinch, "SMOOTH": smooth, "ERASE": erase}
_SPACING = 0.5  # radii between dabs; a click counts as this much travel
_LIMIT_BLEND = 7 / 12  # of a node's ring average, which blurs as widely as the Catmull-Clark limit surface does
_MOST_DABS = 6  # per update, so that a flick of the mouse cannot stall the brush


@dataclass(frozen=True)
class Brush:
    mode: Mode = "PULL"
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


@dataclass
class Canvas:
    """One muscle on a posed face.

    `density` and the tissue's `response` to it are (n, 3), in the skin's space. `points` (n, 3) are the nodes in
    the world, with the muscle on show. `jacobians` (n, 3, 3) turn the skin's vectors into the world's.
    """

    tissue: Tissue
    density: Floats
    response: Floats
    points: Floats
    jacobians: Floats
    strength: float = 1.0
    subdivided: bool = False

    @cached_property
    def mirror(self) -> Sparse:
        return mirror_map(self.tissue.skin)

    @cached_property
    def _averaging(self) -> Sparse:
        return averaging(self.tissue.skin.edges)

    def to_world(self, response: Floats) -> Floats:
        """How far a response (n, 3) moves the surface that the animator sees, at the muscle's strength."""
        if self.subdivided:
            response = response + _LIMIT_BLEND * (self._averaging @ response - response)
        return np.asarray(self.strength * np.einsum("nij,nj->ni", self.jacobians, response))

    def paint(self, density: Floats, response: Floats) -> None:
        self.points = self.points + self.to_world(response - self.response)
        self.density, self.response = density, response

    def hit_under(self, pointer: Pointer) -> SurfacePoint | None:
        return ray_hit(self.points, self.tissue.skin.triangles, pointer.origin, pointer.direction)

    def radius_on_skin(self, pointer: Pointer, hit: SurfacePoint) -> float:
        return pointer.radius_at(hit.sample(self.points)) / world_scale(hit.sample(self.jacobians))


class PullStroke:
    """Holds the skin where the stroke began, and moves that place with the pointer. An update solves nothing."""

    def __init__(self, canvas: Canvas, brush: Brush, pointer: Pointer, hit: SurfacePoint) -> None:
        skin, jacobian = canvas.tissue.skin, hit.sample(canvas.jacobians)
        weights = falloff_along_skin(skin, hit, canvas.radius_on_skin(pointer, hit))
        mirror = canvas.mirror if brush.mirror else None
        normal = np.linalg.pinv(jacobian).T @ mean_normal(skin, weights)
        self._canvas, self._brush = canvas, brush
        self._grip = take_grip(canvas.tissue, weights, mirror, lambda u: hit.sample(canvas.to_world(u)))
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
        canvas, brush, density = self._canvas, self._brush, self._canvas.density
        for pointer in pointers:
            if hit := canvas.hit_under(pointer):
                amount = travel * brush.signed_strength * pointer.pressure
                dab = Dab(hit, canvas.radius_on_skin(pointer, hit), amount, canvas.mirror if brush.mirror else None)
                density = _DABS[brush.mode](canvas.tissue.skin, density, dab)
                self._touched = hit.sample(canvas.points)
        if density is not canvas.density:
            canvas.paint(density, canvas.tissue.respond(density))


def begin_stroke(canvas: Canvas, brush: Brush, pointer: Pointer) -> PullStroke | DabStroke | None:
    """Put the brush down. There is no stroke if the pointer misses the skin."""
    hit = canvas.hit_under(pointer)
    if hit is None:
        return None
    return (PullStroke if brush.mode == "PULL" else DabStroke)(canvas, brush, pointer, hit)


def world_scale(jacobian: Floats) -> float:
    """World units per unit of the skin, where the pose has this matrix (3, 3)."""
    return float(np.linalg.norm(jacobian) / np.sqrt(3))
