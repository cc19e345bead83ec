"""What shows between the lips. The landmarks cannot tell lips drawn back over shut teeth from an open jaw."""

import numpy as np

from ...arrays import Floats
from ...footage.footage import Pixels
from ...geometry.surface import smoothstep
from .flow import log_brightness

_UPPER_LIP, _LOWER_LIP = [82, 13, 312], [87, 14, 317]  # landmarks on their inner edges
_SKIN = [4, 5, 36, 50, 101, 205, 266, 280, 330, 425]  # on the nose and cheeks
_BANDS, _SAMPLES = 3, 4  # from lip to lip, and in each band
_DARK, _BRIGHT = (-0.8, -0.3), (0.1, -0.4)  # log brightness beside the skin's: for sure, and not at all


def lip_gaps(shapes: Floats) -> Floats:
    """(T,): metres between the lips, from aligned landmarks (T, 478, 3)."""
    return np.asarray((shapes[:, _UPPER_LIP, 1] - shapes[:, _LOWER_LIP, 1]).mean(axis=1))


def between_lips(patches: Pixels, places: Floats, gaps: Floats) -> Floats:
    """(T, 7): the gaps, and the metres of their top, middle and bottom that are dark, and that are bright as teeth."""
    steps = (np.arange(_BANDS * _SAMPLES)[:, None, None] + 0.5) / (_BANDS * _SAMPLES)
    inside = places[:, None, _UPPER_LIP] * (1 - steps) + places[:, None, _LOWER_LIP] * steps
    points = np.hstack([places[:, _SKIN], inside.reshape(len(places), -1, 2)])
    skin, levels = np.hsplit(log_brightness(patches, points[..., 0], points[..., 1]), [len(_SKIN)])
    levels = (levels - np.median(skin, axis=1, keepdims=True)).reshape(len(places), _BANDS, -1)
    shares = [smoothstep(levels, *limits).mean(axis=2) / _BANDS for limits in (_DARK, _BRIGHT)]
    return np.column_stack([np.ones(len(gaps)), *shares]) * np.maximum(gaps, 0)[:, None]
