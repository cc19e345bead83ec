"""The prior on a sequence of expressions, and the solve under it.

It prefers few active channels, smooth curves, and equal weights on mirrored channels. Antagonist channels are
penalised for being on together. A channel that never rises significantly above the noise is pushed to zero.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ...arrays import Floats, Mask
from ...channels import CHANNELS, opposite
from ...geometry.surface import smoothstep
from .least_squares import NormalEquations, solve_box_qp
from .surface_samples import TRACKED_CHANNELS

STRONG = 0.25
"""Past this weight, the cost of more falls off, so that strong expressions are not shrunk."""
SIGNIFICANCE = 2.5
"""The standard deviations at which a movement is significant, if the noise is independent between frames."""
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
    ("mouthClose", "jawOpen"),  # They do go together, but depth cannot tell the two from a closed mouth.
]
_ANTAGONISTS = np.array([[(a, b) in _OPPOSED or (b, a) in _OPPOSED for a in _NAMES] for b in _NAMES], float)
_PART_OF_A_PUFF = ("mouthPucker", "mouthFrownLeft", "mouthFrownRight")  # Lips are pursed to hold the air in.
_ANTAGONISTS[_NAMES.index("cheekPuff"), [_NAMES.index(name) for name in _PART_OF_A_PUFF]] = 1
_MIRRORS = np.array([_NAMES.index(opposite(name)) for name in _NAMES])
_MIRRORS = np.where(_ANTAGONISTS[np.arange(len(_NAMES)), _MIRRORS] > 0, np.arange(len(_NAMES)), _MIRRORS)
_SYMMETRY_GAIN = 3.0  # Noise seldom moves both sides alike, so what they share counts this many times more.
_COUPLED_NAMES = {  # A faint channel counts as significant when the clearer one that goes with it is.
    "browOuterUpLeft": "browInnerUp",
    "browOuterUpRight": "browInnerUp",
    "cheekSquintLeft": "mouthSmileLeft",
    "cheekSquintRight": "mouthSmileRight",
}
_COUPLED = np.array([_NAMES.index(_COUPLED_NAMES.get(name, name)) for name in _NAMES])
_OUTER_BROWS = np.array([name.startswith("browOuterUp") for name in _NAMES])  # These are also pulled towards it.

_SPARSITY = 1.0  # The cost of a small weight: this, and
_THRESHOLD = 0.4  # this many standard deviations of the channel's estimate.
_ANTAGONIST_COST = 15.0  # Further standard deviations, for each unit of an antagonist.
_MIRROR_DISCOUNT = 0.5  # The share of the other side's weight that makes a channel cheaper.
_RIDGE = 5.0
_ASYMMETRY_COST = 15.0  # The cost of a difference between the sides, so that a hidden side leans towards the other.
_SMOOTHNESS = 130.0  # The cost of a change between frames,
_SUDDEN = 0.08  # which falls off past this change, so that onsets stay sharp.
_INSIGNIFICANCE_COST = 2.0  # An insignificant channel costs this many times the significance level.


def solve_sequence(equations: NormalEquations, expression: Floats, joined: Mask, level: float = SIGNIFICANCE) -> Floats:
    """(T, 6 + K): pose steps and expressions, by iteratively reweighted box QPs from a guess (T, K).

    `joined` (T - 1,) marks consecutive frames. A movement must reach `level` standard deviations.
    """
    identity = np.eye(len(_NAMES))
    balanced = equations.hessian + _ASYMMETRY_COST * (identity - identity[_MIRRORS] + np.diag(_OUTER_BROWS))
    inverse_sigmas = np.sqrt(np.maximum(np.einsum("tkk->tk", equations.hessian), 0))
    for penalty in (0, _INSIGNIFICANCE_COST * level):  # The first round finds what is significant.
        ties = _SMOOTHNESS * joined[:, None] / (1 + (np.diff(expression, axis=0) / _SUDDEN) ** 2)
        ties, padded = (np.pad(part, ((1, 1), (0, 0))) for part in (ties, expression))
        discount = 1 + (expression + _MIRROR_DISCOUNT * expression[:, _MIRRORS]) / STRONG
        insignificance = penalty * _insignificance(expression * inverse_sigmas, level)
        cost = (_SPARSITY + _THRESHOLD * inverse_sigmas) / discount
        cost += inverse_sigmas * (_ANTAGONIST_COST * expression @ _ANTAGONISTS + insignificance)
        rhs = equations.rhs - cost + ties[:-1] * padded[:-2] + ties[1:] * padded[2:]
        rhs += _ASYMMETRY_COST * _OUTER_BROWS * expression[:, _COUPLED]
        hessian = balanced + (_RIDGE + ties[:-1] + ties[1:])[..., None] * identity
        expression = solve_box_qp(hessian, rhs, expression)
    return np.hstack([equations.pose_step(expression), expression]).astype(np.float32)


def _insignificance(z_scores: Floats, level: float) -> Floats:
    """(T, K): 0 near the frames in which a channel, or the one that it is coupled to, is significant; else 1."""
    sided = np.arange(len(_MIRRORS)) != _MIRRORS
    pooled = z_scores + _SYMMETRY_GAIN * sided * np.minimum(z_scores, z_scores[:, _MIRRORS])
    nearby = uniform_filter1d(maximum_filter1d(pooled, 2 * REACH + 1, axis=0), REACH + 1, axis=0)
    return smoothstep(np.maximum(nearby, nearby[:, _COUPLED]), level / 2, 3 * level / 2)
