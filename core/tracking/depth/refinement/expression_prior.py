"""The prior on a sequence of expressions, and the solve under it.

It prefers few active channels, smooth curves, and equal weights on mirrored channels. Antagonist channels are
penalised for being on together. A channel that never rises significantly above the noise is pushed to zero.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ....arrays import Floats, Mask
from ....channels import CHANNELS, opposite
from ....geometry.surface import smoothstep
from ..least_squares import NormalEquations, solve_tied_box_qps
from ..surface_samples import LIDS, TRACKED_CHANNELS

STRONG = 0.25
"""Past this weight, the cost of more falls off, so that strong expressions are not shrunk."""
SIGNIFICANCE = 2.5
"""The standard deviations at which a movement is significant in a frame that is solved by itself."""
REACH = 6
"""A channel stays significant for this many frames before and after."""

_NAMES = [CHANNELS[channel] for channel in TRACKED_CHANNELS]
_OPPOSED = [
    ("mouthLeft", "mouthRight"),
    ("jawLeft", "jawRight"),
    ("mouthSmileLeft", "mouthFrownLeft"),
    ("mouthSmileRight", "mouthFrownRight"),
    ("browDownLeft", "browOuterUpLeft"),
    ("browDownRight", "browOuterUpRight"),
    ("eyeBlinkLeft", "eyeWideLeft"),
    ("eyeBlinkRight", "eyeWideRight"),
    ("mouthClose", "jawOpen"),  # They do go together, but depth cannot tell the two from a closed mouth.
]
_ANTAGONISTS = np.array([[(a, b) in _OPPOSED or (b, a) in _OPPOSED for a in _NAMES] for b in _NAMES], float)
MIRRORS = np.array([_NAMES.index(opposite(name)) for name in _NAMES])
MIRRORS = np.where(_ANTAGONISTS[np.arange(len(_NAMES)), MIRRORS] > 0, np.arange(len(_NAMES)), MIRRORS)
"""(K,): each channel's twin on the other side, or itself."""
_SYMMETRY_GAIN = 3.0  # Noise seldom moves both sides alike, so what they share counts this many times more.

_THRESHOLD = 0.15  # The cost of a small weight, in standard deviations of the channel's estimate.
_ANTAGONIST_COST = 6.0  # Further standard deviations, for each unit of an antagonist.
_MIRROR_DISCOUNT = 0.5  # The share of the other side's weight that makes a channel cheaper.
_SHRINKAGE = 0.035  # of a weak channel's precision. Nobody's shapes are the model's, so similar ones share a movement.
_CROSSTALK = 0.3  # What a strong shape misses looks like a little of those that overlap it, so they are held back.
_COLOUR_PRECISION = (120, 260)  # of its weight, at 0 and when strong: it misses more movements than it invents
_CANCELLING = 0.06  # Shapes that cancel in depth do so this much less on a real face, so both are seldom on.
_SUDDEN = 0.08  # The cost of a change between frames falls off past this, so that onsets stay sharp.

# These costs are for each unit of the significance level: errors that last need a stronger prior.
_RIDGE = 1.5
_ASYMMETRY_COST = np.where(LIDS, 3.0, 6.0)
"""Of a difference between the sides, so that a hidden side leans towards the other.

Lids are measured so weakly that the full cost would make half a blink of a wink.
"""
_SMOOTHNESS = 20.0  # of a change between frames
_INSIGNIFICANCE_COST = 1.2  # standard deviations, for a channel that is not significant


def solve_sequence(
    equations: NormalEquations,
    expression: Floats,
    joined: Mask,
    level: float = SIGNIFICANCE,
    colour: Floats | None = None,
) -> Floats:
    """(T, 6 + K): pose steps and expressions, by iteratively reweighted box QPs from a guess (T, K).

    `joined` (T - 1,) marks consecutive frames. A movement must reach `level` standard deviations. `colour` (T, K) is
    a second measurement of the weights, or NaN. It decides what the depth measures poorly.
    """
    identity = np.eye(len(_NAMES))
    colour = np.full_like(expression, np.nan) if colour is None else colour
    of_depth = np.maximum(np.einsum("tkk->tk", equations.hessian), 0)
    shown = np.nan_to_num(colour)
    of_colour = np.interp(shown, (0, STRONG), _COLOUR_PRECISION) * np.isfinite(colour)
    hessian = (equations.hessian + _ASYMMETRY_COST * level * (identity - identity[MIRRORS])).astype(np.float32)
    hessian -= _CANCELLING * np.minimum(equations.hessian, 0)
    diagonal = np.einsum("tkk->tk", hessian).copy()
    measured, inverse_sigmas = equations.rhs + of_colour * shown, np.sqrt(of_depth + of_colour)
    typical = equations.hessian.mean(axis=0)
    overlap = typical**2 / (np.outer(np.diag(typical), np.diag(typical)) + 1) * (1 - identity)
    for penalty in (0, _INSIGNIFICANCE_COST * level):  # The first round finds what is significant.
        ties = _SMOOTHNESS * level * joined[:, None] / (1 + (np.diff(expression, axis=0) / _SUDDEN) ** 2)
        discount = 1 + (expression + _MIRROR_DISCOUNT * expression[:, MIRRORS]) / STRONG
        insignificance = penalty * _insignificance(expression * inverse_sigmas, level)
        opposed = np.maximum(expression - shown, 0) @ _ANTAGONISTS  # Sealed lips are free if the colour shows them.
        cost = inverse_sigmas * (_THRESHOLD / discount + _ANTAGONIST_COST * opposed + insignificance)
        ridge = _RIDGE * level + of_colour + _SHRINKAGE * of_depth / discount**3
        ridge += _CROSSTALK * (of_depth * expression**2) @ overlap
        np.einsum("tkk->tk", hessian)[:] = diagonal + ridge
        expression = solve_tied_box_qps(hessian, measured - cost, ties, expression)
    return np.hstack([equations.pose_step(expression), expression]).astype(np.float32)


def _insignificance(z_scores: Floats, level: float) -> Floats:
    """(T, K): 0 near the frames in which a channel is significant; else 1."""
    sided = np.arange(len(MIRRORS)) != MIRRORS
    pooled = z_scores + _SYMMETRY_GAIN * sided * np.minimum(z_scores, z_scores[:, MIRRORS])
    nearby = uniform_filter1d(maximum_filter1d(pooled, 2 * REACH + 1, axis=0), REACH + 1, axis=0)
    return smoothstep(nearby, level / 2, 3 * level / 2)
