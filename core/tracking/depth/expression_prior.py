"""What faces tend to do, as a prior on a run of expressions.

Few channels are on at once. One that is on is often strong, is often on at the other side too, and stays on for
some frames. Opposed channels are not on together. A movement that never stands clear of the noise is noise.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ...arrays import Floats, Mask
from ...channels import CHANNELS, opposite
from ...geometry.surface import smoothstep
from .least_squares import Evidence, bounded_minimum
from .surface_samples import TRACKED_CHANNELS

STRONG = 0.25
"""Past this weight, the cost of more falls off, so that strong expressions are not shrunk."""
CLEAR = 2.5
"""The standard deviations at which a movement stands clear of noise that is new in every frame."""
REACH = 6
"""A channel is believed for this many frames around one in which it stands clear."""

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
_RIVALS = np.array([[(a, b) in _OPPOSED or (b, a) in _OPPOSED for a in _NAMES] for b in _NAMES], float)
_PART_OF_A_PUFF = ("mouthPucker", "mouthFrownLeft", "mouthFrownRight")  # Lips are pursed to hold the air in.
_RIVALS[_NAMES.index("cheekPuff"), [_NAMES.index(name) for name in _PART_OF_A_PUFF]] = 1
_TWINS = np.array([_NAMES.index(opposite(name)) for name in _NAMES])
_TWINS = np.where(_RIVALS[np.arange(len(_NAMES)), _TWINS] > 0, np.arange(len(_NAMES)), _TWINS)
_SYMMETRY = 3.0  # Noise seldom moves both sides alike, so what they share counts this many times more.
_COMPANIONS = {  # A channel that moves the skin little is believed when its usual, plainer companion is.
    "browOuterUpLeft": "browInnerUp",
    "browOuterUpRight": "browInnerUp",
    "cheekSquintLeft": "mouthSmileLeft",
    "cheekSquintRight": "mouthSmileRight",
}
_VOUCHERS = np.array([_NAMES.index(_COMPANIONS.get(name, name)) for name in _NAMES])
_OUTER_BROWS = np.array([name.startswith("browOuterUp") for name in _NAMES])  # These also lean towards it.

_SPARSITY = 1.0  # The cost of a small weight: this, and
_THRESHOLD = 0.4  # this many standard deviations of the channel's evidence.
_RIVALRY = 15.0  # More of those, for each unit of an opposed channel.
_KINSHIP = 0.5  # The share of the other side's weight that makes a channel cheaper.
_STIFFNESS = 5.0
_BALANCE = 15.0  # The cost of a difference between the sides, so that a hidden side leans towards the other.
_STEADINESS = 130.0  # The cost of a change between frames,
_SUDDEN = 0.08  # which falls off past this change, so that onsets stay sharp.
_DOUBT = 2.0  # A channel that is far from standing clear costs this many times the deviations that it would need.


def solve_smoothly(evidence: Evidence, weights: Floats, joined: Mask, clear: float = CLEAR) -> Floats:
    """(T, 6 + K): pose steps and weights, reweighting from a guess (T, K).

    `joined` (T - 1,) marks frames in a row. A movement must reach `clear` standard deviations.
    """
    identity = np.eye(len(_NAMES))
    balanced = evidence.curvature + _BALANCE * (identity - identity[_TWINS] + np.diag(_OUTER_BROWS))
    sharpness = np.sqrt(np.maximum(np.einsum("tkk->tk", evidence.curvature), 0))
    for doubt in (0, _DOUBT * clear):  # The first round finds what stands clear.
        ties = np.pad(_STEADINESS * joined[:, None] / (1 + (np.diff(weights, axis=0) / _SUDDEN) ** 2), ((1, 1), (0, 0)))
        padded = np.pad(weights, ((1, 1), (0, 0)))
        cost = (_SPARSITY + _THRESHOLD * sharpness) / (1 + (weights + _KINSHIP * weights[:, _TWINS]) / STRONG)
        cost += sharpness * (_RIVALRY * weights @ _RIVALS + doubt * _faintness(weights * sharpness, clear))
        pull = evidence.pull - cost + ties[:-1] * padded[:-2] + ties[1:] * padded[2:]
        pull += _BALANCE * _OUTER_BROWS * weights[:, _VOUCHERS]
        curvature = balanced + (_STIFFNESS + ties[:-1] + ties[1:])[..., None] * identity
        weights = bounded_minimum(curvature, pull, weights)
    return np.hstack([evidence.pose_step(weights), weights]).astype(np.float32)


def _faintness(deviations: Floats, clear: float) -> Floats:
    """(T, K): from 0 near the frames in which a channel stands clear, to 1."""
    sided = np.arange(len(_TWINS)) != _TWINS
    evidence = deviations + _SYMMETRY * sided * np.minimum(deviations, deviations[:, _TWINS])
    nearby = uniform_filter1d(maximum_filter1d(evidence, 2 * REACH + 1, axis=0), REACH + 1, axis=0)
    return smoothstep(np.maximum(nearby, nearby[:, _VOUCHERS]), clear / 2, 3 * clear / 2)
