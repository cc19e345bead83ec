"""Refinement: solving the whole take again from the logged distances, without reading the capture again.

Near the tracked fits, each frame's point-to-plane distances are linear in all the unknowns:

    distances[t] = displacement + (pose_step[t], expression[t]) @ jacobian

First the displacement map, the noise and the person's own expression shapes are fitted to frames from all through
the take. Then every frame is solved again under the expression prior, which smooths without lag.
Weights from colour, where there are any, enter both solves as a second measurement.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from ....arrays import Floats, Indices, Mask
from ....geometry.surface import smoothstep
from ....takes.rest import column_medians
from ..frame_fit import Terms
from ..least_squares import POSE_DAMPING, NormalEquations, marginalise_pose, weighted_hessians
from ..personal_model import NOISE, PersonalModel, displacement_prior
from .expression_prior import REACH, solve_sequence
from .neutral_face import find_neutral_frames, neutral_offset
from .personal_shapes import learn_shapes

_TRAINING_FRAMES = 300  # that the linear model is fitted to
_ROUNDS, _ROUNDS_ANEW = (
    4,
    8,
)  # from the tracked weights, and from none, once another face is found to be the neutral one
_BLOCK = 300  # frames that are solved together
_OVERLAP = 2 * REACH  # frames on each side of a block that are solved with it
_CG_STEPS = 10

_LEARNED_SHAPE_ERROR = 0.1  # the share of an expression's motion that is still unexplained once it has been learned
_NOISE_MARGIN = 1.5  # Robust weights understate the noise.
_USUAL_REDUNDANCY = 1.5  # Neighbouring samples always share this much of their errors, and the priors allow for it.
_AUTOCORRELATION = ((0.2, 0.4), (1.0, 7.0))  # of errors, and the significance level at each
_NOISINESS = ((0.0013, 0.0016), (1.0, 2.0))  # The same for their size, in metres.
_SLACK = 0.1  # The error of a weight as it was tracked.
_STILL = 0.002  # metres; skin that moves less shows the sensor's errors, and not those of the shapes
_NOISE_FRAMES = 8  # A sample's own noise counts once it has been seen about this often.
_WELL_SEEN = 0.25  # of the count of the sample that is seen most
_LEAST_ERROR = 0.0011  # metres. A quiet sensor still errs with the view, which the fit absorbs and no residual shows.
_LEAST_NOISE = NOISE / 4  # A repeated frame has no residual.
_MOST_NOISE = 0.003  # metres. More is from hair or a hand, which would count for more in each round as the noise grew.
_UNCLEAR = (0.0014, 0.0021)  # metres of noise at which the clarity begins to fall, and is 0
_OCCLUDER = 0.015  # metres off the skin
_HIDDEN = (0.005, 0.02)  # shares of the face behind an occluder: too little to matter, and too much


@dataclass(frozen=True, eq=False)
class Observations:
    """What T tracked frames showed at P samples."""

    distances: Floats
    """(T, P): metres above the person's neutral identity."""
    confidence: Floats
    """(T, P)"""
    expression: Floats
    """(T, K): the expression as it was tracked."""
    colour: Floats
    """(T, K): the expression that the colour shows, or NaN."""

    def rows(self, chosen: Indices | slice) -> "Observations":
        parts = self.distances, self.confidence, self.expression, self.colour
        return Observations(*(part[chosen].astype(np.float32) for part in parts))


@dataclass(frozen=True, eq=False)
class LinearModel:
    """The personalised model in the linear form above. A `state` is pose steps and expressions (T, 6 + K)."""

    person: PersonalModel
    terms: Terms
    displacement: Floats
    """(P,)"""
    jacobian: Floats
    """(6 + K, P)"""
    variances: Floats
    """(P,): the noise of a distance."""
    redundancy: float = 1.0
    """The number of samples that count as one, because the sensor errs over whole patches."""

    def weights_and_residuals(self, observed: Observations, state: Floats, slack: float = 0) -> tuple[Floats, Floats]:
        """The robust weight (T, P) of each distance, and its residual. Weights may be off by `slack`."""
        residuals = observed.distances - self.displacement - state @ self.jacobian
        variances = self.variances + np.float32(_LEARNED_SHAPE_ERROR**2) * self._squared_motion(state)
        variances += np.float32(slack**2) * self.person.squared_reach
        variances = np.maximum(variances, np.float32(_LEAST_ERROR**2))
        return observed.confidence * self.terms.robust_weights(residuals, variances), residuals

    def sensor_errors(self, weights: Floats, residuals: Floats, state: Floats) -> Floats:
        """(T, P): the whitened residuals of skin that is still, and 0 where they may be errors of its shapes."""
        return np.sqrt(weights) * residuals * (self._squared_motion(state) < _STILL**2)

    def _squared_motion(self, state: Floats) -> Floats:
        return state[:, 6:] ** 2 @ (self.person.shapes[:, :3] ** 2).sum(axis=1)

    def normal_equations(self, observed: Observations, weights: Floats) -> NormalEquations:
        weights = weights / np.float32(self.redundancy)
        rhs = (weights * (observed.distances - self.displacement)) @ self.jacobian.T
        return marginalise_pose(weighted_hessians(weights, self.jacobian), rhs)


@dataclass(frozen=True, eq=False)
class Refined:
    pose_steps: Floats
    """(T, 6)"""
    expression: Floats
    """(T, K)"""
    clarity: Floats
    """(T,): 1 for a quiet sensor. It is 0 for a noisy one, and where something hides the face."""
    displacement: Floats
    """(P,)"""


def refine(person: PersonalModel, observed: Observations, joined: Mask, terms: Terms) -> Refined:
    """`joined` (T - 1,) marks consecutive frames."""
    count = len(observed.expression)
    training = observed.rows(np.unique(np.linspace(0, count - 1, _TRAINING_FRAMES).astype(int)))
    variances = person.neutral.variances
    model = _trained(LinearModel(person, terms, person.displacement, person.jacobian, variances), training)

    def solve_block(start: int) -> Floats:
        rows = slice(max(start - _OVERLAP, 0), start + _BLOCK + _OVERLAP)
        block = observed.rows(rows)
        state = np.pad(block.expression, ((0, 0), (6, 0)))
        for slack in (_SLACK, 0.0):
            weights, residuals = model.weights_and_residuals(block, state, slack)
            equations = model.normal_equations(block, weights)
            level = _significance_level(model.sensor_errors(weights, residuals, state), model.variances)
            state = solve_sequence(equations, state[:, 6:], joined[rows.start :][: len(state) - 1], level, block.colour)
        clarity = _clarity(model, block.confidence * (residuals > _OCCLUDER), level)
        return np.column_stack([state, clarity])[start - rows.start :][:_BLOCK]

    with ThreadPoolExecutor(2) as pool:
        solved = np.vstack(list(pool.map(solve_block, range(0, count, _BLOCK))), dtype=float)
    return Refined(solved[:, :6], solved[:, 6:-1], solved[:, -1], model.displacement)


def _trained(model: LinearModel, observed: Observations) -> LinearModel:
    """Estimate in turn the noise, the neutral face, the expressions, the displacement and the person's shapes."""
    state, apart = np.pad(observed.expression, ((0, 0), (6, 0))), np.zeros(len(observed.expression) - 1, bool)
    prior, typical, rounds = displacement_prior(model.person.samples), model.jacobian[6:], _ROUNDS
    if model.terms.identity:  # Calibration may have taken a long-held expression for the neutral face.
        weights, _ = model.weights_and_residuals(observed, state)
        if (neutral := find_neutral_frames(model.normal_equations(observed, weights), state[:, 6:])) is not None:
            model, rounds = _resting_in(model, observed.rows(np.flatnonzero(neutral))), _ROUNDS_ANEW
            state = solve_sequence(model.normal_equations(observed, weights), 0 * state[:, 6:], apart)
    for _ in range(rounds):
        weights, residuals = model.weights_and_residuals(observed, state)
        redundancy = _redundancy(model.person, model.sensor_errors(weights, residuals, state))
        model = replace(model, variances=_noise_variances(weights * model.variances, residuals), redundancy=redundancy)
        if not model.terms.identity:
            return model
        equations = model.normal_equations(observed, model.weights_and_residuals(observed, state)[0])
        offset = neutral_offset(equations, state[:, 6:]).astype(np.float32)
        model = replace(model, displacement=model.displacement + offset @ model.jacobian[6:])
        guess = np.maximum(state[:, 6:] - offset, 0)
        state = solve_sequence(equations.relative_to(offset), guess, apart, colour=observed.colour)

        weights, residuals = model.weights_and_residuals(observed, state)
        change, residuals = _displacement_step(model, weights, residuals, prior)
        residuals += state[:, 6:] @ (model.jacobian[6:] - typical)
        shapes, shift = learn_shapes(model.person, weights, residuals, state[:, 6:])
        jacobian = np.vstack([model.jacobian[:6], shapes])
        model = replace(model, displacement=model.displacement + change + shift, jacobian=jacobian)
    # The prior shrinks every weight, and the displacement has just taken up the remainder of those that are held long.
    equations = model.normal_equations(observed, model.weights_and_residuals(observed, state)[0])
    held = np.minimum(neutral_offset(equations, state[:, 6:]), 0).astype(np.float32)
    return replace(model, displacement=model.displacement + held @ model.jacobian[6:])


def _resting_in(model: LinearModel, neutral: Observations) -> LinearModel:
    """With the displacement of these frames. Robust weights would keep the lips of the face that it replaces."""
    above = neutral.distances - model.displacement
    of_skin = np.where((neutral.confidence > 0) & (np.abs(above) < _OCCLUDER), above, np.nan)
    return replace(model, displacement=model.displacement + np.nan_to_num(column_medians(of_skin)))


def _noise_variances(counts: Floats, residuals: Floats) -> Floats:
    """(P,): the variance of each sample's residuals (T, P), shrunk towards the median one.

    A mean would be that of the few samples on the head's outline, which meet the background in some frames.
    """
    squares, totals = (counts * residuals * residuals).sum(axis=0), counts.sum(axis=0)
    seen = totals >= _WELL_SEEN * totals.max()
    overall = np.clip(np.median(squares[seen] / totals[seen]), _LEAST_NOISE**2, _MOST_NOISE**2)
    return (_NOISE_MARGIN * (squares + _NOISE_FRAMES * overall) / (totals + _NOISE_FRAMES)).astype(np.float32)


def _redundancy(person: PersonalModel, errors: Floats) -> float:
    """How much more the sum of errors (T, P) over neighbouring samples varies than if they were independent."""
    patches = errors[::4, person.samples.neighbours]
    return max(float((patches.sum(axis=2) ** 2).sum() / max((patches**2).sum(), 1e-30)) / _USUAL_REDUNDANCY, 1)


def _significance_level(errors: Floats, variances: Floats) -> float:
    """The standard deviations that a movement needs: more if the errors (T, P) last, or their variances are large."""
    correlation = float((errors[1:] * errors[:-1]).sum() / max((errors * errors).sum(), 1e-30))
    return float(max(np.interp(correlation, *_AUTOCORRELATION), np.interp(np.median(variances) ** 0.5, *_NOISINESS)))


def _clarity(model: LinearModel, occluded: Floats, level: float) -> Floats:
    """(T,), given which samples are occluded (T, P). It falls as the sensor's errors last longer or grow."""
    on_face, noise = model.person.samples.on_face, np.median(model.variances) ** 0.5
    quiet = np.interp(level, _AUTOCORRELATION[1], (1, 0)) * np.interp(noise, _UNCLEAR, (1, 0))
    return quiet * smoothstep(occluded @ on_face / on_face.sum(), *_HIDDEN)


def _displacement_step(model: LinearModel, weights: Floats, residuals: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """The change (P,) of the displacement with every pose marginalised, by conjugate gradients; and the new residuals.

    Updating the two in turn would stall: the side of a head and a pose in profile can be wrong together.
    """
    jacobian = model.jacobian[:6]
    inverses = np.linalg.inv(weighted_hessians(weights, jacobian) + np.diag(POSE_DAMPING)).astype(np.float32)

    def unexplained(distances: Floats) -> Floats:
        return distances - (inverses @ ((weights * distances) @ jacobian.T)[..., None])[..., 0] @ jacobian

    def rhs(distances: Floats) -> Floats:
        return np.einsum("tp,tp->p", weights, unexplained(distances))

    shape, diagonal = (len(prior),) * 2, weights.sum(axis=0) + 1 / prior
    system = LinearOperator(shape, lambda change: rhs(change) + change / prior, dtype=np.float32)
    preconditioner = LinearOperator(shape, lambda change: change / diagonal, dtype=np.float32)
    solved, _ = cg(system, rhs(residuals) - model.displacement / prior, maxiter=_CG_STEPS, M=preconditioner)
    change = solved.astype(np.float32)
    return change, unexplained(residuals - change)
