"""A collider as a cloud of points with normals, dense enough that no fingertip falls between them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...arrays import Floats, Indices
from ...geometry.surface import area_vectors, lengths, on_border, unit, weight_matrix
from ...geometry.surface_fields import even_places
from ...skin.head import Head
from .world import Collider

# Metres on a real head.
CLUSTER = 0.012
"""The side of the cubes whose points are first looked at as one."""
_SPACING = 0.002
_LONGEST_EDGE = 0.04
_NEAR = 1.5  # head widths from the centre
_SHEET = 0.4  # A sheet faces one way, but for this share of its area.


class Patch(NamedTuple):
    """Some of a cloud's points at one instant."""

    points: Floats
    normals: Floats
    moves: Floats
    """Since the last step."""


class Cloud:
    def __init__(self, collider: Collider, head: Head) -> None:
        self.collider = collider
        self._vertices, triangles = collider.points, collider.triangles
        self._track = collider.points if collider.placements is None else collider.placements
        if collider.placements is None:
            shape = collider.points[np.ptp(collider.points, axis=1).sum(axis=1).argmax()].astype(float)
        else:
            largest = collider.placements[lengths(collider.placements[..., :3].reshape(-1, 9)).argmax()]
            shape = collider.points @ largest[:, :3].T
        if _is_sheet(shape, triangles):
            triangles = np.vstack([triangles, triangles[:, ::-1]])
        if collider.placements is not None:
            self._vertices, triangles = _near_part(collider, triangles, largest[:, :3], head)
            shape = self._vertices @ largest[:, :3].T
        self._corners, self._shares = even_places(shape, triangles, _SPACING * head.metre)
        places = weight_matrix(self._corners, self._shares, len(shape)) @ shape
        cubes = np.floor(places / (CLUSTER * head.metre))
        _, self.leaders, self.clusters = np.unique(cubes, axis=0, return_index=True, return_inverse=True)
        self.clusters = self.clusters.ravel()
        self._state = lru_cache(4)(self._state_at)
        self.leaders_at = lru_cache(2)(lambda sample: self.places(self.leaders, sample))

    def is_present(self, sample: float) -> bool:
        return bool(len(self.leaders)) and self.collider.samples[0] <= sample <= self.collider.samples[-1]

    def places(self, chosen: Indices, sample: float) -> Floats:
        """(Q, 3): where the chosen points are at a place among the shot's samples."""
        return np.asarray(self._shares.take(chosen, axis=0)[:, None] @ self._triangles(chosen, sample))[:, 0]

    def patch(self, chosen: Indices, sample: float, before: float) -> Patch:
        corners = self._triangles(chosen, sample)
        points = (self._shares.take(chosen, axis=0)[:, None] @ corners)[:, 0]
        normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        return Patch(points, normals * self._handedness(sample), points - self.places(chosen, before))

    def _state_at(self, sample: float) -> Floats:
        """The vertices or the placement."""
        samples = self.collider.samples
        after = min(int(np.searchsorted(samples, sample)), len(samples) - 1)
        before = max(after - 1, 0)
        share = float(min(max((sample - samples[before]) / max(samples[after] - samples[before], 1), 0), 1))
        return np.asarray((1 - share) * self._track[before] + share * self._track[after])

    def _triangles(self, chosen: Indices, sample: float) -> Floats:
        """(Q, 3, 3): the corners around the chosen points."""
        state, corners = self._state(sample), self._corners.take(chosen, axis=0)
        if self.collider.placements is None:
            return state.take(corners, axis=0)
        return np.asarray(self._vertices.take(corners.ravel(), axis=0) @ state[:, :3].T + state[:, 3]).reshape(-1, 3, 3)

    def _handedness(self, sample: float) -> float:
        """-1 while a placement mirrors the collider, which turns its triangles inside out."""
        return 1.0 if self.collider.placements is None else float(np.sign(np.linalg.det(self._state(sample)[:, :3])))


def _is_sheet(points: Floats, triangles: Indices) -> bool:
    """Whether the surface is open and nearly flat. A hand that is cut off at the wrist is not."""
    if not on_border(triangles, len(points)).any():
        return False
    vectors = area_vectors(points, triangles)
    areas = lengths(vectors)
    if not areas.any():
        return False
    return bool(lengths(vectors.sum(axis=0)) > (1 - _SHEET) * areas.sum())


def _near_part(collider: Collider, triangles: Indices, linear: Floats, head: Head) -> tuple[Floats, Indices]:
    """Vertices and small triangles of what comes near the head, so that a floor costs no more than a pillow.

    Lengths are measured after the `linear` (3, 3) map.
    """
    assert collider.placements is not None
    to_own = np.linalg.pinv(collider.placements[..., :3])
    path = KDTree(np.einsum("sij,sj->si", to_own, head.centre - collider.placements[..., 3]) @ linear.T)
    reach = _NEAR * head.width * min(float(lengths((linear @ to_own).reshape(-1, 9)).max()) / np.sqrt(3), 10)
    corners, small = collider.points[triangles].astype(float), []
    while len(corners):
        placed = corners @ linear.T
        edges = lengths(placed - np.roll(placed, -1, axis=1))
        longest = edges.max(axis=1)
        near = path.query(placed.mean(axis=1))[0] < reach + longest
        large = longest > _LONGEST_EDGE * head.metre
        small.append(corners[near & ~large])
        order = (edges[near & large].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(corners[near & large], order[..., None], axis=1).swapaxes(0, 1)
        corners = np.concatenate([np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)])
    vertices = np.concatenate([corners, *small]).reshape(-1, 3)
    return vertices, np.arange(len(vertices)).reshape(-1, 3)
