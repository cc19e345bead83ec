"""A second look at the whole take, without reading it again.

Each frame leaves a height at every probe. Near the tracked fits those are linear in everything unknown:

    height[t] = relief + pose_step[t] @ pose_slopes + weights[t] @ expression_slopes

So the person's relief and own way of making each expression are learned from frames all through the take,
and then every frame is solved again, smoothly in time and with no lag.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from ...arrays import Floats, Indices, Mask
from .expression_prior import CLEAR, REACH, STRONG, solve_smoothly
from .least_squares import POSE_STEADINESS, Evidence, weigh
from .neutral_face import settle_rest, truer_rest
from .options import Terms
from .personal_model import NOISE, PersonalModel, relief_prior

_STUDIED = 300  # frames that the person is learned from
_ROUNDS = 3
_BLOCK = 300  # frames that are solved together
_OVERLAP = 2 * REACH  # frames on each side of a block that have a say in it
_GRADIENT_STEPS = 10

_SHAPE_ERROR = 0.12  # the share of an expression's motion that is still unexplained once it has been learned
_OWN_WAY = 0.7  # The spread of a person's expressions about the model's, over their motion.
_FEW_FRAMES = 3  # A channel that is strong in fewer frames than this has no shape of its own to learn.
_HELD_FRAMES = 10  # An expression lasts this long, so that many frames of it count as one.
_NOISE_MARGIN = 1.5  # Robust weights understate the noise.
_SHARING = 1.5  # Neighbouring probes always share this much of their errors, and the priors allow for it.
_LASTING = ((0.2, 0.45), (CLEAR, 7.0))  # correlations of errors in time, and what stands clear of such errors
_NOISE_FRAMES = 8  # A probe's own noise counts once it has been seen about this often.


@dataclass(frozen=True, eq=False)
class Heights:
    """What T tracked frames showed at P probes."""

    heights: Floats
    """(T, P): metres above the person's neutral identity."""
    confidence: Floats
    """(T, P)"""
    weights: Floats
    """(T, K): the expression as it was tracked."""

    def rows(self, chosen: Indices | slice) -> "Heights":
        parts = self.heights, self.confidence, self.weights
        return Heights(*(part[chosen].astype(np.float32) for part in parts))


@dataclass(frozen=True, eq=False)
class Likeness:
    """The person, as the linear model above."""

    relief: Floats
    """(P,)"""
    slopes: Floats
    """(6 + K, P)"""
    variances: Floats
    """(P,): the noise of a height."""
    redundancy: float = 1.0
    """The number of probes that count as one, because the sensor errs over whole patches."""


def refine(person: PersonalModel, seen: Heights, joined: Mask, terms: Terms) -> tuple[Floats, Floats, Floats]:
    """Steps (T, 6) for the poses, weights (T, K), and the relief (P,). `joined` (T - 1,) marks frames in succession."""
    count = len(seen.weights)
    likeness = _learn(person, seen.rows(np.unique(np.linspace(0, count - 1, _STUDIED).astype(int))), terms)

    def solve_block(start: int) -> Floats:
        rows = slice(max(start - _OVERLAP, 0), start + _BLOCK + _OVERLAP)
        block = seen.rows(rows)
        state = np.pad(block.weights, ((0, 0), (6, 0)))
        for _ in range(2):
            trust, misfit = _trust(person, block, likeness, state, terms)
            evidence, clear = _evidence(block, likeness, trust), _clear_of(np.sqrt(trust) * misfit)
            state = solve_smoothly(evidence, state[:, 6:], joined[rows.start :][: len(state) - 1], clear)
        return state[start - rows.start :][:_BLOCK]

    with ThreadPoolExecutor(2) as pool:
        solved = np.vstack(list(pool.map(solve_block, range(0, count, _BLOCK))), dtype=float)
    return solved[:, :6], solved[:, 6:], likeness.relief


def _learn(person: PersonalModel, seen: Heights, terms: Terms) -> Likeness:
    likeness = Likeness(person.relief, person.slopes, np.float32(NOISE**2) + person.doubt)
    state = np.pad(seen.weights, ((0, 0), (6, 0)))
    if terms.identity:
        likeness, state = _from_true_rest(person, seen, likeness, state, terms)
    for _ in range(_ROUNDS):
        trust, misfit = _trust(person, seen, likeness, state, terms)
        redundancy = _redundancy(person, np.sqrt(trust) * misfit)
        likeness = replace(likeness, variances=_noise(trust * likeness.variances, misfit), redundancy=redundancy)
        if not terms.identity:
            break
        evidence = _evidence(seen, likeness, _trust(person, seen, likeness, state, terms)[0])
        rest = settle_rest(evidence, state[:, 6:]).astype(np.float32)
        likeness = replace(likeness, relief=likeness.relief + rest @ likeness.slopes[6:])
        evidence = replace(evidence, pull=evidence.pull - evidence.curvature @ rest, step=evidence.pose_step(rest))
        state = solve_smoothly(evidence, np.maximum(state[:, 6:] - rest, 0), np.zeros(len(state) - 1, bool))

        trust, misfit = _trust(person, seen, likeness, state, terms)
        change, misfit = _relief_step(likeness, trust, misfit, relief_prior(person.probes))
        slopes = _own_expressions(person, likeness, trust, misfit, state[:, 6:])
        likeness = replace(likeness, relief=likeness.relief + change, slopes=slopes)
    return likeness


def _from_true_rest(
    person: PersonalModel, seen: Heights, likeness: Likeness, state: Floats, terms: Terms
) -> tuple[Likeness, Floats]:
    """Start again from the frames at rest, if an expression that was held long passed for the person's face."""
    trust = _trust(person, seen, likeness, state, terms)[0]
    resting = truer_rest(_evidence(seen, likeness, trust), state[:, 6:])
    if resting is None:
        return likeness, state
    above = (trust * (seen.heights - likeness.relief))[resting].sum(axis=0)
    likeness = replace(
        likeness, relief=likeness.relief + above / (trust[resting].sum(axis=0) + 1 / relief_prior(person.probes))
    )
    return likeness, solve_smoothly(_evidence(seen, likeness, trust), 0 * state[:, 6:], np.zeros(len(state) - 1, bool))


def _trust(
    person: PersonalModel, seen: Heights, likeness: Likeness, state: Floats, terms: Terms
) -> tuple[Floats, Floats]:
    """The weight (T, P) of each height, and its misfit, for pose steps and weights (T, 6 + K)."""
    misfit = seen.heights - likeness.relief - state @ likeness.slopes
    motion = sum((state[:, 6:] @ person.shapes[:, axis]) ** 2 for axis in range(3))
    return seen.confidence * terms.weigh(misfit, likeness.variances + np.float32(_SHAPE_ERROR**2) * motion), misfit


def _noise(counts: Floats, misfit: Floats) -> Floats:
    """(P,): the variance of each probe's misfits (T, P), drawn towards that of all."""
    squares, totals = (counts * misfit * misfit).sum(axis=0), counts.sum(axis=0)
    overall = max(squares.sum() / totals.sum(), (NOISE / 4) ** 2)  # A held frame has no misfit, but has noise.
    return (_NOISE_MARGIN * (squares + _NOISE_FRAMES * overall) / (totals + _NOISE_FRAMES)).astype(np.float32)


def _redundancy(person: PersonalModel, errors: Floats) -> float:
    """How much more the sum of errors (T, P) over neighbouring probes varies than if they were independent."""
    patches = errors[::4, person.probes.neighbours]
    return max(float((patches.sum(axis=2) ** 2).sum() / max((patches**2).sum(), 1e-30)) / _SHARING, 1)


def _clear_of(errors: Floats) -> float:
    """The standard deviations that a movement needs. Errors (T, P) that last, as a real sensor's do, look like one."""
    lasting = float((errors[1:] * errors[:-1]).sum() / max((errors * errors).sum(), 1e-30))
    return float(np.interp(lasting, *_LASTING))


def _relief_step(likeness: Likeness, trust: Floats, misfit: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """The best change (P,) of the relief with every pose free to follow, and the misfits that are then left.

    Updating the two in turn would stall: the side of a head and a pose in profile can be wrong together.
    """
    slopes = likeness.slopes[:6]
    inverses = np.linalg.inv(_curvatures(trust, slopes) + np.diag(POSE_STEADINESS)).astype(np.float32)

    def unexplained(heights: Floats) -> Floats:
        return heights - (inverses @ ((trust * heights) @ slopes.T)[..., None])[..., 0] @ slopes

    def pull(heights: Floats) -> Floats:
        return np.einsum("tp,tp->p", trust, unexplained(heights))

    shape, diagonal = (len(prior),) * 2, trust.sum(axis=0) + 1 / prior
    system = LinearOperator(shape, lambda change: pull(change) + change / prior, dtype=np.float32)
    guide = LinearOperator(shape, lambda change: change / diagonal, dtype=np.float32)
    change = cg(system, pull(misfit) - likeness.relief / prior, maxiter=_GRADIENT_STEPS, M=guide)[0].astype(np.float32)
    return change, unexplained(misfit - change)


def _own_expressions(
    person: PersonalModel, likeness: Likeness, trust: Floats, misfit: Floats, weights: Floats
) -> Floats:
    """Slopes (6 + K, P) with the person's own shape for each channel that they use: ridge regression, by probe."""
    used = np.flatnonzero((weights > STRONG).sum(axis=0) >= _FEW_FRAMES)
    amounts, rows = weights[:, used], 6 + used
    targets = misfit + amounts @ (likeness.slopes[rows] - person.slopes[rows])
    trust = trust / _HELD_FRAMES
    spreads = _OWN_WAY**2 * (person.shapes[used, :3] ** 2).sum(axis=1).T + 1e-10
    systems = _curvatures(trust.T, amounts.T) + np.eye(len(used)) / spreads[:, None]
    slopes = person.slopes.copy()
    slopes[rows] += np.linalg.solve(systems, ((trust * targets).T @ amounts)[..., None])[..., 0].T
    return slopes


def _curvatures(trust: Floats, slopes: Floats) -> Floats:
    """(T, S, S): sum over p of trust[t, p] slopes[i, p] slopes[j, p], as one matrix product."""
    first, second = np.triu_indices(len(slopes))
    pair = np.zeros((len(slopes),) * 2, int)
    pair[first, second] = pair[second, first] = np.arange(len(first))
    return (trust @ (slopes[first] * slopes[second]).T).take(pair, axis=1).astype(float)


def _evidence(seen: Heights, likeness: Likeness, trust: Floats) -> Evidence:
    trust = trust / np.float32(likeness.redundancy)
    return weigh(_curvatures(trust, likeness.slopes), (trust * (seen.heights - likeness.relief)) @ likeness.slopes.T)
