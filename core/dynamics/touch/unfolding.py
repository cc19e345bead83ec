"""Keeping touched skin from folding over.

The tissue is linear about the rest pose, so it does not know that a smile has already bunched the skin. A triangle
that a touch would flatten is therefore opened again within its own plane, by position-based projection.
"""

import numpy as np

from ...arrays import Floats, Indices, Mask
from .touched_skin import TouchedSkin

_LEAST = 0.25  # the share of its posed area that a triangle keeps, seen along its posed normal
_ENOUGH = 0.2
_COLLAPSED = 0.05  # A triangle that the keys leave less of its area has no side to keep to.
_MOST_ITERATIONS = 40


class Unfolder:
    """For the triangles among the m nodes that are `moving` (n,)."""

    def __init__(self, face: TouchedSkin, moving: Mask) -> None:
        skin = face.tissue.skin
        self._corners = np.ascontiguousarray(
            (np.cumsum(moving) - 1)[skin.triangles[moving[skin.triangles].all(axis=1)]].T
        )
        self._rest = ((skin.points[moving] - skin.head.centre) / skin.head.width).T.astype(np.float32)
        shapes = face.shapes[:, moving].swapaxes(1, 2) / skin.head.width
        self._shapes, self._width = shapes.astype(np.float32).reshape(len(shapes), self._rest.size), skin.head.width
        normals = _normals(self._rest, self._corners)
        self._smallest = _COLLAPSED**2 * _dots(normals, normals) + np.float32(1e-20)

    def unfolded(self, sliders: Floats, displacement: Floats) -> Floats:
        """The displacement (m, 3) of the skin that sliders (K,) pose, changed only where it would fold."""
        posed = self._rest + (sliders.astype(np.float32) @ self._shapes).reshape(3, -1)
        places = posed + (displacement.T / self._width).astype(np.float32)
        corners, normals = self._corners, _normals(posed, self._corners)
        squares = _dots(normals, normals)
        valid = squares > self._smallest
        normals /= np.maximum(squares, self._smallest)
        shares = np.where(valid, _dots(_normals(places, corners), normals), 1)
        if shares.min(initial=1) >= _ENOUGH:
            return displacement
        for _ in range(_MOST_ITERATIONS):
            flat = np.flatnonzero(shares < _LEAST)
            nodes = corners[:, flat]
            opposite = places[:, nodes[[2, 0, 1]]] - places[:, nodes[[1, 2, 0]]]
            gradients = _cross(normals[:, None, flat], opposite)
            pushes = gradients * (_LEAST - shares[flat]) / (_dots(gradients, gradients).sum(axis=0) + 1e-9)
            moved, slots, counts = np.unique(nodes.ravel(), return_inverse=True, return_counts=True)
            places[:, moved] += [np.bincount(slots, push.ravel()) / np.sqrt(counts) for push in pushes]
            changed = np.flatnonzero(valid & np.isin(corners, moved, kind="table").any(axis=0))
            shares[changed] = _dots(_normals(places, corners[:, changed]), normals[:, changed])
            if shares.min() >= _ENOUGH:
                break
        return np.asarray((places - posed).T * self._width)


# The coordinate is the first axis here, which makes these several times as fast as NumPy's own.
def _normals(places: Floats, corners: Indices) -> Floats:
    """(3, t): twice the area vectors, for places (3, m) and corners (3, t)."""
    a, b, c = (places.take(corner, axis=1) for corner in corners)
    return _cross(b - a, c - a)


def _cross(a: Floats, b: Floats) -> Floats:
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def _dots(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])
