"""Eyelids that move together and shut, from a picture's or a depth sensor's rougher measurement of them."""

import numpy as np
from scipy.ndimage import label, maximum, white_tophat

from ..arrays import Floats, Mask
from ..geometry.surface import smoothstep

FULLY_SHUT = 1.05
"""What shut lids are scaled to. It is past the end, so that noise does not leave them ajar."""

_LONGEST = 0.7  # seconds
_WINK = (0.4, 0.2)  # differences between the eyes: of a wink for sure, and of noise
_FOLLOWING = (0.3, 0.45)  # the more open eye's share of the other's closure: in a wink for sure, and in a blink


def blink_peaks(closure: Floats, interval: float, least: float, counted: Mask | bool = True) -> Floats:
    """The highest closure of each quick blink that rises by `least`, in closures (T,) `interval` seconds apart."""
    longest = int(np.clip(round(_LONGEST / interval), 1, len(closure)))
    blinks, count = label((white_tophat(closure, (longest,)) > least) & counted)
    return np.asarray(maximum(closure, blinks, np.arange(1, count + 1)))


def shutting_blinks(lids: Floats, shut: float) -> Floats:
    """(T, 2): the lids move as one, except in a wink, and reach the end where they measure `shut`."""
    both, difference = lids.mean(axis=1, keepdims=True), lids - lids[:, ::-1]
    following = lids.min(axis=1, keepdims=True) / (lids.max(axis=1, keepdims=True) + 1e-6)
    wink = smoothstep(np.abs(difference), *_WINK) * smoothstep(following, *_FOLLOWING)
    lids = np.maximum(both + difference * wink, 0)
    return lids * (1 + (FULLY_SHUT / shut - 1) * smoothstep(lids, 0.9 * shut, 0.3 * shut))
