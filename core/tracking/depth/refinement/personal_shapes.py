"""Learning what depth sees of one person's expressions, from frames whose weights are known."""

import numpy as np

from ....arrays import Floats
from ..least_squares import weighted_hessians
from ..personal_model import PersonalModel, displacement_prior
from ..surface_samples import LIDS
from .expression_prior import STRONG

_FEW_FRAMES = 3  # A channel that is strong in fewer frames than this has no shape of its own to learn.
_HELD_FRAMES = 20  # An expression lasts this long, so that many frames of it count as one.

# Standard deviations among people.
_SIZE_SPREAD = 1.0  # of the size of a shape's sculpted part, and of what flesh adds to it
_SHAPE_SPREAD, _ADDED_SPREAD = 0.6, 2.0  # of a shape at one place, over its motion there and over what flesh adds


def learn_shapes(
    person: PersonalModel, weights: Floats, residuals: Floats, expression: Floats
) -> tuple[Floats, Floats]:
    """The person's shapes (K, P) by ridge regression, and the change (P,) of the displacement that goes with them.

    `residuals` (T, P) are what the typical shapes leave of the distances, for the expression (T, K).
    Depth cannot tell a large shape from a large weight, so none grows along its typical one.
    """
    used, weights = np.flatnonzero((expression > STRONG).sum(axis=0) >= _FEW_FRAMES), weights / _HELD_FRAMES
    amounts, typical = expression[:, used], person.jacobian[6:]
    # Each sample's normal equations, with its displacement marginalised: only the changes of a weight show a shape.
    totals, sums = weights.sum(axis=0) + 1 / displacement_prior(person.samples), weights.T @ amounts
    means, mean_residuals = sums / totals[:, None], (weights * residuals).sum(axis=0) / totals
    systems = weighted_hessians(weights.T, amounts.T) - sums[:, :, None] * means[:, None]
    pulls = (weights * (residuals - mean_residuals)).T @ amounts

    sculpted = person.rises(person.sculpted[used])
    added = typical[used] - sculpted
    lacking = added * (1 - np.where(LIDS[used], 1, _fleshiness(systems, pulls, sculpted, added)))[:, None]
    expected, pulls = typical[used] - lacking, pulls + np.einsum("pij,jp->pi", systems, lacking)
    spreads = _SHAPE_SPREAD**2 * (person.shapes[used, :3] ** 2).sum(axis=1) + (_ADDED_SPREAD * (added - lacking)) ** 2
    priors = np.eye(len(used)) / (spreads.T[:, None] + 1e-10)
    learnt = expected + np.linalg.solve(systems + priors, pulls[..., None])[..., 0].T

    seen, shapes = weights.sum(axis=0) * expected, typical.copy()
    gains = (seen * learnt).sum(axis=1) / ((seen * expected).sum(axis=1) + 1e-9)
    shapes[used] = learnt / np.maximum(gains, 1)[:, None]
    return shapes, mean_residuals - np.einsum("pi,ip->p", means, (shapes - typical)[used])


def _fleshiness(systems: Floats, pulls: Floats, sculpted: Floats, added: Floats) -> Floats:
    """(U,): the share that this person shows of what flesh typically adds (U, P) to each sculpted shape (U, P).

    `systems` (P, U, U) and `pulls` (P, U) are each sample's normal equations for a change of the shapes.
    """
    parts, count = np.array([sculpted, added]), len(added)
    hessian = np.einsum("aip,pij,bjp->aibj", parts, systems, parts, optimize=True).reshape(2 * count, 2 * count)
    rhs = np.einsum("aip,pi->ai", parts, pulls).ravel()
    of_sculpted, of_added = 1 + np.linalg.solve(hessian + np.eye(2 * count) / _SIZE_SPREAD**2, rhs).reshape(2, count)
    return np.asarray(np.clip(of_added / np.maximum(of_sculpted, 0.1), 0, 1))
