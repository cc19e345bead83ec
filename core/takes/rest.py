"""The performer at rest: the pose that head motion is relative to, and the face that counts as no expression."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask
from ..geometry import rotations
from .gaze import IS_GAZE
from .take import FACING_CAMERA, Take

_CALM = 0.2  # The calmest share of a take's samples stands for the resting face.


@dataclass(frozen=True, eq=False)
class Rest:
    """NaN where it is not known."""

    weights: Floats
    """(52,)"""
    rotation: Floats
    """(4,)"""
    translation: Floats
    """(3,)"""


def column_medians(values: Floats) -> Floats:
    """(C,): the median of each column of (T, C), over the samples that have a value."""
    medians = np.full(values.shape[1], np.nan, values.dtype)
    for index, column in enumerate(values.T):
        if len(known := column[~np.isnan(column)]):
            known.partition(middle := len(known) // 2)  # On a short take, np.median takes five times as long.
            medians[index] = known[middle] if len(known) % 2 else (known[:middle].max() + known[middle]) / 2
    return medians


def calmest(effort: Floats, share: float) -> Mask:
    """(T,): that share of the samples which have the least effort (T,). Every estimate of the rest starts from them."""
    return effort <= np.quantile(effort, share)


def rest_of_whole(take: Take) -> Rest:
    """The rest of a take that shows nothing else, such as a calibration recording or one sample."""
    return Rest(column_medians(take.weights), _median_rotation(take), column_medians(take.translations))


def resting_weights(take: Take) -> Floats:
    """(52,): an estimate of the resting face: each channel's median where the whole face is calmest."""
    seen = take.weights[~np.isnan(take.weights).all(axis=1)]
    if not len(seen):
        return column_medians(seen)
    effort = np.nansum(np.where(IS_GAZE, 0, seen), axis=1)
    return np.minimum(column_medians(seen[calmest(effort, _CALM)]), column_medians(seen))


def resting_pose(take: Take) -> tuple[Floats, Floats]:
    """The rotation (4,) and translation (3,) of the head at rest.

    Takes either start at rest, or start anyhow and are at rest on the whole. Whichever of the two poses looks
    more squarely into the camera is taken, however the camera was held.
    """
    placed = take.translations[~np.isnan(take.translations[:, 0])]
    first_place = placed[0] if len(placed) else column_medians(placed)
    if not take.posed.any():
        return column_medians(take.rotations), first_place
    first = take.rotations[take.posed][0]
    overall = _median_rotation(take)
    # Facing the camera: upright, on either side, or upside down.
    square = rotations.multiply(rotations.about(2, np.arange(4) * np.pi / 2), FACING_CAMERA)
    if np.abs(square @ first).max() >= np.abs(square @ overall).max():
        return first, first_place
    return overall, column_medians(placed)


def _median_rotation(take: Take) -> Floats:
    return rotations.normalised(column_medians(rotations.unflipped(take.rotations)))
