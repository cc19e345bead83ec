"""A face seen from straight ahead, and the rims of its eyes. Metres, in the head's space."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices
from ..captures.capture import Camera
from .raster import rasterise

_PIXEL = 0.0004
_HALF_SIDE = 0.11
_FAR = 100.0  # so far that the rays are parallel
_NOTHING = -0.2  # the depth given to a hole
_COLUMNS = np.linspace(0.14, 0.86, 7)  # shares of the way from an eye's inner corner to its outer one
_RIM_SLOPE = 2.5  # A lid's rim is where it turns into the head more steeply than this.
_LEAST_HOLLOW = 0.001
_TALLEST_EYE = 0.6  # of its width, to either side of the line between its corners
_MIDDLE_OF_EYE = 0.12  # the same, for where the opening is looked for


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

    def eye_rims(self, corners: Floats) -> Floats | None:
        """(2, C, 3): the upper and the lower lid's rim between an eye's corners (2, 3), or None if it is sealed."""
        width = abs(corners[1, 0] - corners[0, 0])
        rises = np.arange(-_TALLEST_EYE * width, _TALLEST_EYE * width, _PIXEL)
        places = (corners[0] + np.outer(_COLUMNS, corners[1] - corners[0]))[:, None] + np.outer(rises, (0, 1, 0))
        z = places[..., 2] = self.z(places)
        columns = np.arange(len(z))
        hollow = np.argmin(z + np.abs(rises) / 2 + (np.abs(rises) > _MIDDLE_OF_EYE * width), axis=1)
        above = rises - rises[hollow, None]
        standing_out = z - z[columns, hollow, None] - _RIM_SLOPE * np.abs(above)
        lids = np.array([np.where(side * above > 0, standing_out, -np.inf) for side in (1, -1)])
        is_open = (lids.max(axis=2) > _LEAST_HOLLOW).all(axis=0)
        if is_open.mean() < 0.5:
            return None
        rims = places[columns, lids.argmax(axis=2)]
        shares, known = np.r_[0, _COLUMNS[is_open], 1], [np.vstack([corners[0], r[is_open], corners[1]]) for r in rims]
        return np.array([[np.interp(_COLUMNS, shares, axis) for axis in rim.T] for rim in known]).swapaxes(1, 2)


def front_view(points: Floats, triangles: Indices) -> FrontView:
    focal, middle = _FAR / _PIXEL, _HALF_SIDE / _PIXEL
    side = round(2 * middle)
    in_front = triangles[(points[triangles, 2] > 0).any(axis=1)]
    depth = rasterise(points * (1, 1, -1) + (0, 0, _FAR), in_front, Camera(focal, focal, middle, middle), (side, side))
    return FrontView(np.maximum(_FAR - depth, _NOTHING))
