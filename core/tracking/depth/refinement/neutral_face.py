"""Telling the performer's neutral face from their expressions, while the identity is still free.

Depth shows only differences: a face that smiles now and then, and a grinning face that sometimes stops, give the
same frames. But weights are never negative, so the neutral face is the one from which all others can be reached.
"""

import numpy as np

from ....arrays import Floats, Mask
from ....channels import CHANNELS, region_of
from ....takes.rest import calmest
from ..least_squares import NormalEquations, solve_box_qp
from ..surface_samples import TRACKED_CHANNELS
from .expression_prior import MIRRORS

_RIDGE = 30  # Holds a channel that the depth barely constrains to its tracked weight.
_CANDIDATES = 10
_TEST_FRAMES = 48  # frames
_ALIKE = 0.12  # A candidate is the median of this share of the frames, those most like one of them.
_FARTHEST = 0.15  # The share of frames that decides, so that it does not matter how long an expression is held.
_NOISE = 20  # squared standard deviations. Faces that differ by less say little about which is the neutral one.
_CLEARLY = 0.035  # How much more of the farthest faces another neutral must reach.
_SLIGHTLY = 0.01  # This much more is enough if it also halves what is out of reach.
_CALM = 0.3
_LOWEST = 0.2  # A channel is at rest in at least this share of the frames,
_MARGIN = 0.3  # give or take this many standard deviations.
_ANCHOR = 0.7  # of a channel's precision. It holds the tracked weight, so that similar channels do not cancel.
_BROWS = np.array([region_of(CHANNELS[channel]) == "BROWS" for channel in TRACKED_CHANNELS])


def _signed_expressions(equations: NormalEquations, expression: Floats, ridge: Floats | float = _RIDGE) -> Floats:
    """(T, K): each frame's expression if weights could be negative, given the tracked ones (T, K)."""
    systems = equations.hessian + np.asarray(ridge)[..., None] * np.eye(expression.shape[1])
    return np.linalg.solve(systems, (equations.rhs + ridge * expression)[..., None])[..., 0]


def find_neutral_frames(equations: NormalEquations, expression: Floats) -> Mask | None:
    """(T,): the frames that show the neutral face, if it is clearly not the one that was calibrated; else None."""
    signed, metric = _signed_expressions(equations, 0 * expression), equations.hessian.mean(axis=0)
    tests = signed[:: 1 + len(signed) // _TEST_FRAMES]

    def squared(differences: Floats) -> Floats:
        return np.einsum("tk,tk->t", differences @ metric, differences)

    def around(face: Floats) -> Mask:
        distances = squared(signed - face)
        return distances <= np.quantile(distances, _ALIKE)

    def cost(neutral: Floats) -> float:
        """The share of the farthest faces that cannot be reached from this one."""
        sizes = squared(tests - neutral)
        offsets = (tests - neutral)[sizes >= np.quantile(sizes, 1 - _FARTHEST)]
        systems = np.broadcast_to(metric + _RIDGE * np.eye(len(metric)), (len(offsets), *metric.shape))
        reached = solve_box_qp(systems, offsets @ metric, np.maximum(offsets, 0))
        return float(squared(offsets - reached).sum() / (squared(offsets) + _NOISE).sum())

    groups = [around(face) for face in signed[:: 1 + len(signed) // _CANDIDATES]]
    faces = np.array([np.median(signed[group], axis=0) for group in groups])
    present = np.median(signed[_calmest(equations, expression)], axis=0)
    costs = np.array([cost(face) for face in faces])
    if (gain := cost(present) - costs.min()) <= _CLEARLY:
        return groups[costs.argmin()] if gain > costs.min() + _SLIGHTLY else None
    # Half a smile reaches the whole one as well as the neutral face does, so the farthest of the good ones is taken.
    return groups[np.argmax(squared(faces - present) * (costs < costs.min() + _CLEARLY))]


def neutral_offset(equations: NormalEquations, expression: Floats) -> Floats:
    """(K,): the median signed expression of the calmest frames, which belongs in the displacement map.

    The brows move apart from the mouth, and both up and down, so their rest is where they are most often.
    A lively face is never quite at rest, so what the other frames show to be still held is taken off.
    """
    signed = _signed_expressions(equations, expression)
    offset, brows = np.median(signed[_calmest(equations, expression)], axis=0), signed[:, _BROWS]
    metric = equations.hessian.mean(axis=0)[np.ix_(_BROWS, _BROWS)] + np.eye(brows.shape[1])
    scaled = brows @ np.linalg.cholesky(metric)
    distances = np.linalg.norm(scaled[:, None] - scaled, axis=2)
    offset[_BROWS] = np.median(brows[calmest(distances[np.sqrt(distances).sum(axis=1).argmin()], _CALM)], axis=0)
    return offset + _below_rest(equations.relative_to(offset), np.maximum(expression - offset, 0))


def _below_rest(equations: NormalEquations, expression: Floats) -> Floats:
    """(K,): how far each channel often falls below 0, on both sides. The calmest frames hold that much of it."""
    precisions = np.einsum("tkk->tk", equations.hessian)
    signed = _signed_expressions(equations, expression, _RIDGE + _ANCHOR * precisions)
    lowest = np.quantile(signed + signed[:, MIRRORS], _LOWEST, axis=0) / 2
    return np.minimum(lowest + _MARGIN / np.sqrt(precisions.mean(axis=0) + _RIDGE), 0)


def _calmest(equations: NormalEquations, expression: Floats) -> Mask:
    return calmest(expression @ np.sqrt(np.maximum(np.diag(equations.hessian.mean(axis=0)), 0)), _CALM)
