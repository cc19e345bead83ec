"""Height maps: the depth of a tracked face, resampled as if it were seen from straight ahead."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, zoom

from ...arrays import Floats
from ...captures.capture import Frame
from ...geometry.camera import Camera
from ...geometry.raster import rasterise
from ...model.face_model import FaceModel
from .visibility import pixels_on_rays

SHAPE = ROWS, COLUMNS = 80, 48

HeightMaps = NDArray[np.int8]
"""(..., rows, columns): heights above a smooth average face, in steps of a quarter of a millimetre."""

_CELL, _TOP = 0.0025, 0.095  # metres: a cell's side, and the top row's edge above the head's origin
_STEP, _HOLE = 0.00025, -128
_RAYS = 1.5  # along a cell's side, so that no cell is left empty on a slope
_SMOOTHING = 2.5  # cells
_FAR, _BEHIND = 20.0, 0.035  # metres before the origin: the camera that sees the average face, and what lies beside it
_NEAREST = 0.125  # metres before the origin. What is nearer than a long nose, such as a microphone, leaves a hole.
_COARSEST = 0.0016  # metres that a pixel may span on the face. A coarser sensor blurs the lips away.
_FACE = np.s_[10:64, 8:40]  # the cells from the brows to under the mouth

UNSEEN: HeightMaps = np.full(SHAPE, _HOLE, np.int8)


class HeightGrid:
    def __init__(self, model: FaceModel) -> None:
        camera = Camera(_FAR / _CELL, _FAR / _CELL, (COLUMNS - 1) / 2, _TOP / _CELL - 0.5)
        heights = _FAR - rasterise(model.neutral() * (1, -1, -1) + (0, 0, _FAR), model.triangles, camera, SHAPE)
        self._average = gaussian_filter(np.maximum(heights, _BEHIND), _SMOOTHING, mode="nearest")
        fine = zoom(self._average, _RAYS, order=1)
        rows, columns = (np.indices(fine.shape) + 0.5) / _RAYS
        self._aims = np.array([(columns - COLUMNS / 2) * _CELL, _TOP - rows * _CELL, fine], np.float32).reshape(3, -1)

    def measure(self, frame: Frame, pose: Floats, size: float) -> HeightMaps:
        """Of a head of that size, at a pose (3, 4). Each ray's pixel counts in the cell where its point lies."""
        if pose[2, 3] > _COARSEST * frame.camera.fx:
            return UNSEEN
        rotation, place = np.hsplit(pose.astype(np.float32), [3])
        rays = (size * rotation) @ self._aims + place
        rays /= np.maximum(rays[2], 0.02)
        _, _, depth = pixels_on_rays(frame, rays[0], rays[1])
        x, y, z = (rotation.T / size) @ (rays * depth - place)

        column, row = x / _CELL + COLUMNS / 2, (_TOP - y) / _CELL
        inside = (column >= 0) & (column < COLUMNS) & (row >= 0) & (row < ROWS) & (z > 0) & (z < _NEAREST)
        cells = row[inside].astype(np.intp) * COLUMNS + column[inside].astype(np.intp)
        counts, sums = (np.bincount(cells, each, ROWS * COLUMNS).reshape(SHAPE) for each in (None, z[inside]))
        steps = np.rint((sums / np.maximum(counts, 1) - self._average) / _STEP).clip(_HOLE + 1, -_HOLE - 1)
        return np.where(counts > 0, steps, _HOLE).astype(np.int8)


def in_metres(maps: HeightMaps) -> Floats:
    """NaN where the camera did not see the face."""
    return np.where(maps == _HOLE, np.float32(np.nan), maps * np.float32(_STEP))


def mean_height(maps: HeightMaps) -> Floats:
    """(rows, columns): in metres, over the maps (T, rows, columns) that show each cell. NaN if hardly any does."""
    seen = maps != _HOLE
    counts = seen.sum(axis=0)
    means = _STEP * maps.sum(axis=0, where=seen) / np.maximum(counts, 1)
    return np.where(counts > len(maps) / 10, means, np.nan).astype(np.float32)


def coverage(maps: Iterable[HeightMaps]) -> Floats:
    """(T,): the share of the face that each shows."""
    return np.array([np.count_nonzero(each[_FACE] != _HOLE) for each in maps]) / UNSEEN[_FACE].size
