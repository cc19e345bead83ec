"""Frame-to-frame tracking: predicting the next fit, and searching more widely when it fails."""

from collections.abc import Collection

import numpy as np

from ...arrays import Floats
from ...captures.capture import Frame
from ...geometry import poses
from .alignment import STEP_SIZES, align
from .detection import find_faces
from .frame_fit import COARSE, JAW, Fit, Terms, best_fit, fit_frame, fit_from_pose
from .least_squares import MAX_WEIGHT
from .personal_model import PersonalModel

_LEAST_MATCH = 0.15  # A face that shows less of itself than this is lost.
_MOST_FLOATING = 0.17
_FLOATING_OVER_MATCH = 0.3  # The less of a face shows, the better it has to fit.
_SCORE_JUMP = 0.25  # A score that rises by this from one frame to the next suggests a wrong local minimum.
_HYSTERESIS = 0.15  # A fit elsewhere must have a shape cost lower by this share: a hand can be fitted too.
_UNCHANGED = 0.1  # A rise in the shape cost that occlusion alone can cause.
_MOMENTUM = 0.6  # The share of an expression's last change that is expected to go on.
_QUICK_JAW, _JAW_LEAP = 0.08, 0.4  # A jaw that opens this fast may have outrun the fit, so it is tried this much wider.
_STEADY = 0.35  # Below this change of speed, in units of a step, the prediction needs no coarse alignment.
_CATCH_UP = (0.008, 0.004)  # metres: the standard deviation that is added at each step, from coarse to fine
_SEARCH = (0.015, 0.012, 0.008, 0.006, 0.004, 0.003)
_SEARCHED = 160  # samples
_OTHER_PERSON = (0.9, 0.08)  # Someone else's shape cost exceeds this quantile of the person's by this much.
_STRANGER = 1.6  # A face whose shape cost exceeds this many times that quantile by as much is surely someone else.
_OTHER_SIZE = 0.12  # A face that differs by this much in log size is not the person's.
_LONGEST_JUMP = 0.15  # metres between frames; a face that is further off is someone else
_AROUND = np.vstack([np.zeros(6), np.eye(6), -np.eye(6)]) * [0.4, 0.5, 0.35, 0.03, 0.03, 0.04]  # radians and metres


def is_on_face(fit: Fit) -> bool:
    """Whether enough samples lie on the depth, and few enough float in front of it."""
    on, _, floating = fit.shares
    return on > _LEAST_MATCH and floating < min(_MOST_FLOATING, _FLOATING_OVER_MATCH * on)


def _only_hidden(fit: Fit, last: Fit) -> bool:
    """Whether what still shows of the face fits as well as before, so that something has come in front of it."""
    return fit.shape_cost < last.shape_cost + _UNCHANGED and fit.shares.floating < last.shares.floating + _UNCHANGED / 5


def is_near(pose: Floats, earlier: Floats) -> bool:
    """Whether two poses, a moment apart, can be of one head."""
    return bool(np.linalg.norm((pose - earlier)[:, 3]) < _LONGEST_JUMP)


def is_same_person(fit: Fit, shape_costs: Collection[float]) -> bool:
    """Whether a face found after a loss fits about as well as the person did, at these shape costs, before it."""
    quantile, margin = _OTHER_PERSON
    return bool(fit.shape_cost < np.quantile(list(shape_costs), quantile) + margin)


def is_someone_else(fit: Fit, shape_costs: Collection[float]) -> bool:
    """Whether a face fits far worse than the person did. A new pose or expression alone makes it somewhat worse."""
    quantile, margin = _OTHER_PERSON
    return bool(fit.shape_cost > _STRANGER * np.quantile(list(shape_costs), quantile) + margin)


class Follower:
    """Carries a fit through successive frames, forwards or backwards."""

    def __init__(self, fit: Fit, terms: Terms) -> None:
        self.fit, self._terms = fit, terms
        self._velocity = np.zeros(6)
        self._expression_velocity = np.zeros_like(fit.expression)
        self._steady = False

    def advance(self, person: PersonalModel, frame: Frame) -> Fit | None:
        """The fit to the next frame, from a constant-velocity prediction; or None if the person is lost."""
        last = self.fit
        pose = poses.moved(last.pose, self._velocity)
        if not self._steady:
            pose = align(last.surface.coarse(COARSE), pose[None], frame, _CATCH_UP)[0][0]
        expression = np.clip(last.expression + self._expression_velocity, 0, MAX_WEIGHT)
        fit = fit_frame(person, pose, expression, frame, self._terms, last)
        if fit.expression[JAW] > last.expression[JAW] + _QUICK_JAW:
            wider = np.minimum(last.expression + _JAW_LEAP * (np.arange(len(expression)) == JAW), MAX_WEIGHT)
            fit = best_fit([fit, fit_frame(person, pose, wider, frame, self._terms, last)])
        predicted = fit
        if not is_on_face(fit) or (fit.score > last.score + _SCORE_JUMP and not _only_hidden(fit, last)):
            fit = self._best_alternative(predicted, frame)
        if not is_on_face(fit):
            return None
        velocity = poses.between(last.pose, fit.pose)
        change = np.abs((velocity - self._velocity) / STEP_SIZES[:6]).max()
        self._steady = change < _STEADY
        jumped = fit is not predicted  # A jump to another minimum is not motion.
        self._expression_velocity = _MOMENTUM * (fit.expression - last.expression) * (not jumped)
        self.fit, self._velocity = fit, velocity * (not jumped or change < 1)
        return fit

    def _best_alternative(self, predicted: Fit, frame: Frame) -> Fit:
        """The best of the predicted fit, a search around the last pose and, if both are poor, detection."""
        person, last = predicted.person, self.fit
        starts = poses.moved(last.pose[None], np.vstack([_AROUND, 2 * self._velocity]))
        found, scores = align(person.neutral.coarse(_SEARCHED), starts, frame, _SEARCH)
        nearby = fit_from_pose(person, found[scores.argmin()], frame, self._terms)
        fits = [predicted, nearby]
        if not is_on_face(nearby) or min(predicted.score, nearby.score) > last.score + 2 * _SCORE_JUMP:
            fits += [fit for fit in redetect(person, frame, self._terms) if is_near(fit.pose, last.pose)]

        def rank(fit: Fit) -> tuple[bool, float]:
            return not is_on_face(fit), fit.score + fit.shape_cost * (1 + _HYSTERESIS * (fit is not predicted))

        return min(fits, key=rank)


def redetect(person: PersonalModel, frame: Frame, terms: Terms) -> list[Fit]:
    """Detect the faces in the frame and fit the person to each. The best comes first."""
    faces = (pose for pose in find_faces(frame, person) if abs(np.log(poses.scale_of(pose))) < _OTHER_SIZE)
    fits = (fit_from_pose(person, poses.unscaled(pose), frame, terms) for pose in faces)
    return sorted(filter(is_on_face, fits), key=lambda fit: fit.score)
