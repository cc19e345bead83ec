"""Taking out jitter without lag."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Floats, Mask
from ..geometry.surface import smoothstep
from ..takes.rest import column_medians

_MEDIAN_OF_SQUARE = 0.455  # of a standard normal variable
_CAUTION = 2.5  # Detail is kept where its power is more than this many times the noise's.
_DEAD_ZONE = 0.03  # Weights fade out about this size.


def with_dead_zone(weights: Floats) -> Floats:
    """The weights, with small ones faded to 0, so that a channel at rest is still."""
    return weights * smoothstep(weights, 2 * _DEAD_ZONE, 0)


def steadied_runs(values: Floats, joined: Mask, width: float) -> Floats:
    """`steadied` for each run of consecutive samples by itself. `joined` (T - 1,) is False at the gaps."""
    return np.vstack([steadied(run, width) for run in np.split(values, np.flatnonzero(~joined) + 1)])


def steadied(values: Floats, width: float) -> Floats:
    """(T, C): a local Wiener filter, which blurs over `width` samples where nothing but noise moves a column.

    It is symmetric in time, and leaves quick movements as they are. The noise is measured from the column itself,
    where it is not 0.
    """
    if len(values) < 5 or width < 0.3:
        return values
    padding = min(int(4 * width + 1), len(values) - 1)
    padded = np.pad(values, ((padding, padding), (0, 0)), "reflect", reflect_type="odd")
    once = gaussian_filter1d(padded, width, axis=0)
    blurred = (2 * once - gaussian_filter1d(once, width, axis=0))[padding:-padding]  # twicing, which keeps peaks
    detail = values - blurred
    noise = np.nan_to_num(column_medians(np.where(values != 0, detail**2, np.nan))) / _MEDIAN_OF_SQUARE
    power = gaussian_filter1d(detail**2, width, axis=0)
    return blurred + detail * np.maximum(1 - _CAUTION * noise / (power + 1e-18), 0)
