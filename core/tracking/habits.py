"""What faces tend to do, as a prior on a run of expressions.

Few channels are on at once. One that is on is often strong, is often on at the other side too, and stays on for
some frames. Opposed channels are not on together.
"""

import numpy as np

from ..arrays import Floats, Mask
from ..channels import CHANNELS, opposite
from .expression import Evidence, bounded_minimum
from .probes import SEEN

STRONG = 0.25
"""Past this weight, the cost of more falls off, so that strong expressions are not shrunk."""

_NAMES = [CHANNELS[channel] for channel in SEEN]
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

_SPARSITY = 1.0  # The cost of a small weight: this, and
_THRESHOLD = 0.4  # this many standard deviations of the channel's evidence.
_RIVALRY = 15.0  # More of those, for each unit of an opposed channel.
_KINSHIP = 0.5  # The share of the other side's weight that makes a channel cheaper.
_STIFFNESS = 5.0
_STEADINESS = 130.0  # The cost of a change between frames,
_SUDDEN = 0.08  # which falls off past this change, so that onsets stay sharp.
_ROUNDS = 2


def solve_smoothly(evidence: Evidence, weights: Floats, joined: Mask, caution: float = 1) -> Floats:
    """(T, 6 + K): pose steps and weights, reweighting from a guess (T, K).

    `joined` (T - 1,) marks frames in a row. `caution` scales the evidence that a channel needs to come on.
    """
    identity = np.eye(len(_NAMES))
    sharpness = np.sqrt(np.maximum(np.einsum("tkk->tk", evidence.curvature), 0))
    for _ in range(_ROUNDS):
        ties = np.pad(_STEADINESS * joined[:, None] / (1 + (np.diff(weights, axis=0) / _SUDDEN) ** 2), ((1, 1), (0, 0)))
        padded = np.pad(weights, ((1, 1), (0, 0)))
        cost = caution * (_SPARSITY + _THRESHOLD * sharpness) / (1 + (weights + _KINSHIP * weights[:, _TWINS]) / STRONG)
        cost += _RIVALRY * sharpness * (weights @ _RIVALS)
        pull = evidence.pull - cost + ties[:-1] * padded[:-2] + ties[1:] * padded[2:]
        curvature = evidence.curvature + (_STIFFNESS + ties[:-1] + ties[1:])[..., None] * identity
        weights = bounded_minimum(curvature, pull, weights)
    return np.hstack([evidence.pose_step(weights), weights]).astype(np.float32)
