"""A face seen from straight ahead, and the rims of its eyes. Metres, in the head's space."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..arrays import Floats, Indices, Mask
from ..geometry.camera import Camera
from ..geometry.raster import rasterise
from .landmarks import EYES

CORNER_REACH = 0.0012
"""How far around a landmark the skin is looked for, in case the landmark lies in the opening beside it."""

_PIXEL = 0.0004
_HALF_SIDE = 0.11
_FAR = 100.0  # so far that the rays are parallel
_NOTHING = -0.2  # the depth given to a hole
_COLUMNS = np.linspace(0.08, 0.92, 11)  # shares of the way from an eye's inner corner to its outer one
_SEARCHED = np.linspace(-0.25, 1.25, 91)
_SHORTEST_EYE = 0.6
_RIM_SLOPE = 1.8  # A lid's rim is where it turns into the head more steeply than this.
_LEAST_HOLLOW = 0.0006
_TALLEST_EYE = 0.6  # of its width, to either side of the line between its corners
_MIDDLE_OF_EYE = 0.2  # the same, for where the opening is looked for


@dataclass(frozen=True, eq=False)
class FrontView:
    heights: Floats
    """(rows, columns): z of the foremost surface; y rises with the row."""

    def z(self, places: Floats) -> Floats:
        """(...,): the surface before or behind places (..., 2 or 3)."""
        pixels = ((places[..., :2] + _HALF_SIDE) / _PIXEL).round().clip(0, len(self.heights) - 1).astype(int)
        return self.heights[pixels[..., 1], pixels[..., 0]]

    def foremost(self, places: Floats, reach: float) -> Floats:
        """(P, 3): places (P, 3) at the depth of the foremost surface within `reach`, so that none falls in a hole."""
        steps = np.linspace(-reach, reach, 7)
        around = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        z = self.z(places[:, None, :2] + around).max(axis=1)
        return np.column_stack([places[:, :2], np.where(z > _NOTHING, z, places[:, 2])])

    def snap(self, landmarks: Floats) -> Floats:
        """The landmarks (8, 3) on the surface, with those of the eyes at the ends of their openings."""
        marks = self.foremost(landmarks, CORNER_REACH)
        for eye in EYES:
            marks[eye] = self._eye_corners(marks[eye])
        return marks

    def _eye_corners(self, near: Floats) -> Floats:
        """(2, 3): the ends of the opening that lies about between an eye's corners `near`; those, if it is sealed."""
        corners = near
        for _ in range(2):  # The second look is along the opening's own line.
            rims, is_open = self._lids(corners, _SEARCHED)
            runs = ndimage.label(ndimage.binary_closing(is_open))[0]
            run = np.flatnonzero(runs == runs[len(runs) // 2])
            if not runs[len(runs) // 2] or np.ptp(_SEARCHED[run]) < _SHORTEST_EYE:
                return corners
            corners = self.foremost(rims.mean(axis=0)[run[[0, -1]]], CORNER_REACH)
        return corners

    def eye_rims(self, corners: Floats) -> Floats | None:
        """(2, C, 3): the upper and the lower lid's rim between an eye's corners (2, 3), or None if it is sealed."""
        rims, is_open = self._lids(corners, _COLUMNS)
        if is_open.mean() < 0.5:
            return None
        shares, known = np.r_[0, _COLUMNS[is_open], 1], [np.vstack([corners[0], r[is_open], corners[1]]) for r in rims]
        return np.array([[np.interp(_COLUMNS, shares, axis) for axis in rim.T] for rim in known]).swapaxes(1, 2)

    def _lids(self, corners: Floats, shares: Floats) -> tuple[Floats, Mask]:
        """In columns at shares (C,) of the way between corners: both rims (2, C, 3), and whether there is a hollow."""
        width = max(abs(corners[1, 0] - corners[0, 0]), 10 * _PIXEL)
        rises = np.arange(-_TALLEST_EYE * width, _TALLEST_EYE * width, _PIXEL)
        places = (corners[0] + np.outer(shares, corners[1] - corners[0]))[:, None] + np.outer(rises, (0, 1, 0))
        z = places[..., 2] = self.z(places)
        columns = np.arange(len(z))
        hollow = np.argmin(z + np.abs(rises) / 2 + (np.abs(rises) > _MIDDLE_OF_EYE * width), axis=1)
        rims, is_open = np.zeros((2, len(z)), int), np.zeros((2, len(z)), bool)
        for column, start in enumerate(hollow):
            for lid, step in enumerate((1, -1)):
                rim = _first_ledge(z[column, start::step])
                rims[lid, column], is_open[lid, column] = start + step * rim, rim > 0
        return places[columns, rims], is_open[0] & is_open[1]


def _first_ledge(heights: Floats) -> int:
    """The index of the top of the first steep climb among heights a pixel apart; 0 if there is none."""
    tilted = heights - _RIM_SLOPE * _PIXEL * np.arange(len(heights))
    climbed = tilted - np.minimum.accumulate(tilted)
    climbs = np.cumsum(climbed == 0)
    high = np.flatnonzero(climbed > _LEAST_HOLLOW)
    return int(np.argmax(climbed * (climbs == climbs[high[0]]))) if len(high) else 0


def front_view(points: Floats, triangles: Indices) -> FrontView:
    focal, middle = _FAR / _PIXEL, _HALF_SIDE / _PIXEL
    side = round(2 * middle)
    in_front = triangles[(points[triangles, 2] > 0).any(axis=1)]
    depth = rasterise(points * (1, 1, -1) + (0, 0, _FAR), in_front, Camera(focal, focal, middle, middle), (side, side))
    return FrontView(np.maximum(_FAR - depth, _NOTHING))
