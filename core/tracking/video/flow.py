"""The motion that the landmarks miss, measured in the pictures themselves.

Each picture is warped so that its landmarks lie on a fixed layout. If they followed the skin exactly, all of a person's
pictures would then be alike. What is left is optical flow from their mean, by Lucas and Kanade's method,
and changes of shading that no motion explains, as where a crease forms.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import Delaunay

from ...arrays import Floats
from ...footage.footage import Pixels
from ...geometry.surface import nearest_points, weight_matrix

_TEXEL = 0.002  # metres
_ROWS, _COLUMNS = 88, 76
_TOP = 0.08  # metres above the head's origin
_CELL, _SPOT = 4, 3  # texels between the places at which flow is measured, and shading
_SKIN = 468  # The irises come last, and do not warp the picture.
_WINDOW, _BLUR, _BACKGROUND = 3.0, 1.0, 5.0  # texels, of Gaussians
_FAINTEST = 0.012  # the gradient of log brightness, for each texel, below which flow is damped
_BLACK = 25  # a level, of 255, that is added before the logarithm
_STRONGEST = 0.25  # of log brightness, beyond which a difference counts less
_AS_FLOW = 0.02  # metres of flow that a unit of log brightness counts for


def _blurring(size: int, width: float) -> Floats:
    return gaussian_filter1d(np.eye(size, dtype=np.float32), width, axis=0, mode="nearest")


_BLURS, _BACKGROUNDS, _WINDOWS, _SPOTS = (
    [_blurring(size, width)[step // 2 :: step] for size in (_ROWS, _COLUMNS)]
    for width, step in ((_BLUR, 1), (_BACKGROUND, 1), (_WINDOW, _CELL), (_SPOT / 2, _SPOT))
)


def _filtered(textures: Floats, filters: list[Floats]) -> Floats:
    return filters[0] @ textures @ filters[1].T


class Unwrapper:
    """Warps patches to the front view of `template` (478, 3), which has landmarks in the head's space."""

    def __init__(self, template: Floats) -> None:
        rows, columns = np.indices((_ROWS, _COLUMNS)).reshape(2, -1)
        texels = np.column_stack([(columns - (_COLUMNS - 1) / 2) * _TEXEL, _TOP - rows * _TEXEL])
        mesh = Delaunay(template[:_SKIN, :2])
        inside = mesh.find_simplex(texels)
        # A texel beyond the outline goes with the nearest one within.
        within = np.flatnonzero(inside >= 0)
        nearest = within[nearest_points(texels[within], texels, 1)[1].ravel()]
        maps = mesh.transform[inside[nearest]]
        shares = np.einsum("tij,tj->ti", maps[:, :2], texels[nearest] - maps[:, 2])
        self._corners = mesh.simplices[inside[nearest]]
        self._shares = np.column_stack([shares, 1 - shares.sum(axis=1)]).astype(np.float32)
        self._beyond = ((texels - texels[nearest]) * (1, -1)).astype(np.float32)
        self._height = float(np.ptp(template[:, 1]))

    def textures(self, patches: Pixels, places: Floats) -> Floats:
        """(T, rows, columns): the detail of log brightness, given the landmarks (T, 478, 2) from 0 to 1 across it."""
        warp = weight_matrix(self._corners, self._shares, places.shape[1])
        scales = np.ptp(places[..., 1], axis=1) / self._height
        x, y = ((warp @ places[..., axis].T).T + scales[:, None] * self._beyond[:, axis] for axis in (0, 1))
        warped = log_brightness(patches, x, y).reshape(len(patches), _ROWS, _COLUMNS)
        return _filtered(warped, _BLURS) - _filtered(warped, _BACKGROUNDS)


def log_brightness(patches: Pixels, x: Floats, y: Floats) -> Floats:
    """(T, N): interpolated at places (T, N) that run from 0 to 1 across and down each patch."""
    count, side = patches.shape[:2]
    x, y = (np.clip(each * side - 0.5, 0, side - 1.001) for each in (x, y))
    left, top = np.floor(x), np.floor(y)
    first = (top * side + left).astype(np.intp) + side * side * np.arange(count)[:, None]
    x, y, levels = x - left, y - top, np.log(patches.ravel() + np.float32(_BLACK))
    upper, lower = (levels[row] * (1 - x) + levels[row + 1] * x for row in (first, first + side))
    return np.asarray(upper + y * (lower - upper), np.float32)


def flow(textures: Floats, mean: Floats) -> Floats:
    """(T, cells): metres across and down, from the `mean` texture to each of `textures`."""
    down, across = (np.asarray(np.gradient((textures + mean) / 2, axis=axis)) for axis in (1, 2))
    change = np.clip(mean - textures, -_STRONGEST, _STRONGEST)
    xx, xy, yy, xt, yt = (
        _filtered(first * second, _WINDOWS)
        for first, second in ((across, across), (across, down), (down, down), (across, change), (down, change))
    )
    xx, yy = xx + _FAINTEST**2, yy + _FAINTEST**2
    moves = np.stack([yy * xt - xy * yt, xx * yt - xy * xt], axis=-1) / (xx * yy - xy * xy)[..., None]
    return _TEXEL * moves.reshape(len(textures), -1)


def shading(textures: Floats, mean: Floats) -> Floats:
    """(T, spots): how much brighter each of `textures` is than the `mean`, on the scale of `flow`."""
    change = np.clip(textures - mean, -_STRONGEST, _STRONGEST)
    return _AS_FLOW * _filtered(change, _SPOTS).reshape(len(textures), -1)
