"""Which of a take's faces is the person at rest.

Depth alone shows only differences: a face that smiles now and then, and a grinning face that sometimes stops,
give the same frames. But channels only add. The resting face is the one from which all the others are
reached with no negative weight, and with the fewest positive ones.
"""

import numpy as np

from ..arrays import Floats
from .expression import Evidence, bounded_minimum

_STIFFNESS = 100  # Holds a channel with little evidence to its tracked weight.
_CANDIDATES = 10
_JUDGES = 48  # frames
_ALIKE = 0.12  # A candidate is the median of this share of the frames, those most like one of them.
_HARDEST = 0.15  # The share of frames that decides, so that it does not matter how long an expression is held.
_THRIFT = 3.0  # The cost of a weight, in standard deviations of its evidence.
_CALM = 0.3


def signed_weights(evidence: Evidence, weights: Floats) -> Floats:
    """(T, K): each frame's expression if weights could be negative, given the tracked ones (T, K)."""
    systems = evidence.curvature + _STIFFNESS * np.eye(weights.shape[1])
    return np.linalg.solve(systems, (evidence.pull + _STIFFNESS * weights)[..., None])[..., 0]


def choose_rest(evidence: Evidence, weights: Floats) -> Floats:
    """(K,): the resting face, as an expression of either sign on the present one."""
    signed, metric = signed_weights(evidence, weights), evidence.curvature.mean(axis=0)
    judges = signed[:: 1 + len(signed) // _JUDGES]
    system = np.broadcast_to(metric + _STIFFNESS * np.eye(len(metric)), (len(judges), *metric.shape))

    def squared(differences: Floats) -> Floats:
        return np.einsum("tk,tk->t", differences @ metric, differences)

    def around(face: Floats) -> Floats:
        distances = squared(signed - face)
        return np.median(signed[distances <= np.quantile(distances, _ALIKE)], axis=0)

    def cost(rest: Floats) -> float:
        reached = bounded_minimum(system, (judges - rest) @ metric, np.maximum(judges - rest, 0))
        misses = squared(judges - rest - reached) / 2
        return float(
            misses[misses >= np.quantile(misses, 1 - _HARDEST)].mean()
            + _THRIFT * (reached @ np.sqrt(np.diag(metric))).mean()
        )

    seeds = signed[:: 1 + len(signed) // _CANDIDATES]
    return min([settle_rest(evidence, weights), *map(around, seeds)], key=cost)


def settle_rest(evidence: Evidence, weights: Floats) -> Floats:
    """(K,): the expression, of either sign, that the calmest frames show, once the rest is nearly right."""
    effort = weights @ np.sqrt(np.maximum(np.diag(evidence.curvature.mean(axis=0)), 0))
    return np.median(signed_weights(evidence, weights)[effort <= np.quantile(effort, _CALM)], axis=0)
