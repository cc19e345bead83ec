"""Which of a take's faces is the person at rest.

Depth alone shows only differences: a face that smiles now and then, and a grinning face that sometimes stops,
give the same frames. But channels only add. The resting face is the one from which all the others are
reached with no negative weight.
"""

import numpy as np

from ...arrays import Floats, Mask
from .least_squares import Evidence, bounded_minimum

_STIFFNESS = 100  # Holds a channel with little evidence to its tracked weight.
_CANDIDATES = 10
_JUDGES = 48  # frames
_ALIKE = 0.12  # A candidate is the median of this share of the frames, those most like one of them.
_FARTHEST = 0.15  # The share of frames that decides, so that it does not matter how long an expression is held.
_CLEARLY = 0.1  # How much more of the farthest faces another rest must reach.
_SLIGHTLY = 0.01  # This much more is enough if it also halves what is out of reach.
_CALM = 0.3


def _signed_weights(evidence: Evidence, weights: Floats) -> Floats:
    """(T, K): each frame's expression if weights could be negative, given the tracked ones (T, K)."""
    systems = evidence.curvature + _STIFFNESS * np.eye(weights.shape[1])
    return np.linalg.solve(systems, (evidence.pull + _STIFFNESS * weights)[..., None])[..., 0]


def truer_rest(evidence: Evidence, weights: Floats) -> Mask | None:
    """(T,): the frames that show the resting face, if it is clearly not the one that tracking took for it."""
    signed, metric = _signed_weights(evidence, 0 * weights), evidence.curvature.mean(axis=0)
    judges = signed[:: 1 + len(signed) // _JUDGES]

    def squared(differences: Floats) -> Floats:
        return np.einsum("tk,tk->t", differences @ metric, differences)

    def around(face: Floats) -> Mask:
        distances = squared(signed - face)
        return distances <= np.quantile(distances, _ALIKE)

    def cost(rest: Floats) -> float:
        """The share of the farthest faces that cannot be reached from this one."""
        sizes = squared(judges - rest)
        ways = (judges - rest)[sizes >= np.quantile(sizes, 1 - _FARTHEST)]
        systems = np.broadcast_to(metric + _STIFFNESS * np.eye(len(metric)), (len(ways), *metric.shape))
        reached = bounded_minimum(systems, ways @ metric, np.maximum(ways, 0))
        return float(squared(ways - reached).sum() / (squared(ways).sum() + 1e-9))

    groups = [around(face) for face in signed[:: 1 + len(signed) // _CANDIDATES]]
    costs = [cost(np.median(signed[group], axis=0)) for group in groups]
    best, present = min(costs), cost(np.median(signed[_calmest(evidence, weights)], axis=0))
    return groups[np.argmin(costs)] if best + min(_CLEARLY, best + _SLIGHTLY) < present else None


def settle_rest(evidence: Evidence, weights: Floats) -> Floats:
    """(K,): the expression, of either sign, that the calmest frames show, once the rest is nearly right."""
    return np.median(_signed_weights(evidence, weights)[_calmest(evidence, weights)], axis=0)


def _calmest(evidence: Evidence, weights: Floats) -> Mask:
    effort = weights @ np.sqrt(np.maximum(np.diag(evidence.curvature.mean(axis=0)), 0))
    return effort <= np.quantile(effort, _CALM)
