"""Fitting each possible face closely, with its size, its jaw and the main identity modes free."""

from dataclasses import dataclass, replace

import numpy as np

from ....arrays import Floats
from ....captures.capture import Frame
from ....geometry import poses as pose_maths
from .. import visibility
from ..alignment import STEP_SIZES
from ..frame_fit import JAW
from ..personal_model import PersonalModel, size_of
from ..visibility import Correspondences

_SAMPLES = 500
_BLURS = (0.005, 0.004, 0.003, 0.002, 0.002, 0.001, 0.001, 0.001, 0.001)  # metres, at each step
_MODES = 4  # More would fit things that are not faces, too.
_JAW_GUESSES = (0.0, 0.9)  # A wide-open mouth is a local minimum for a fit that starts closed.
_JAW_SPREAD = 0.6
_WIDEST_JAW = 1.2
_SIZE_SPREAD = 0.2  # of the log; it takes in children
_REDUNDANCY = 2  # Neighbouring samples share their errors, so priors count this many times.
_DAMPING = 0.7
_SIZE, _OPENING = 6, 7  # places in a step, between the rigid motion and the identity


@dataclass(frozen=True, eq=False)
class Candidates:
    """H faces of P samples, each fitted to one place in a frame. Lengths are in the head's space, before scaling."""

    poses: Floats
    """(H, 3, 4), with scale."""
    points: Floats
    """(H, 3, P)"""
    normals: Floats
    """(H, 3, P)"""
    identities: Floats
    """(H, M): standard deviations away from the person's."""
    matches: Correspondences


def fit_candidates(person: PersonalModel, poses: Floats, frame: Frame) -> Candidates:
    """Gauss-Newton steps from each of the scaled poses (H, 3, 4), once with the mouth closed and once with it open."""
    neutral = person.neutral.coarse(_SAMPLES)
    jaw, jaw_normals = (
        np.float32(_JAW_SPREAD) * each[JAW, :, :_SAMPLES] for each in (person.sculpted, person.samples.normal_offsets)
    )
    identity = np.float32(size_of(person.identity)) * person.samples.identity_basis[:_MODES, :, :_SAMPLES]
    modes = np.concatenate([jaw[None], identity])
    of_pose = pose_maths.jacobian(neutral.points, neutral.normals) * STEP_SIZES[:, None]
    jacobian = np.vstack([of_pose, np.einsum("kip,ip->kp", modes, neutral.normals)]).astype(np.float32)
    priors = _REDUNDANCY * np.r_[np.zeros(_SIZE), (STEP_SIZES[_SIZE] / _SIZE_SPREAD) ** 2, np.ones(len(modes))]

    def place(poses: Floats, state: Floats) -> Candidates:
        amounts = state[:, _OPENING:].astype(np.float32)
        points = neutral.points + np.tensordot(amounts, modes, 1)
        normals = neutral.normals + amounts[:, :1, None] * jaw_normals
        # In the camera's metres, a head would reduce its residuals just by shrinking.
        scales = pose_maths.scale_of(poses).astype(np.float32)[:, None]
        matches = visibility.find_correspondences(points, normals / scales[..., None], poses, frame)
        matches = replace(matches, distances=matches.distances / scales)
        return Candidates(poses, points, normals, amounts[:, 1:], matches)

    poses = np.repeat(poses, len(_JAW_GUESSES), axis=0)
    state = np.zeros((len(poses), len(jacobian)))
    state[:, _SIZE] = np.log(pose_maths.scale_of(poses)) / STEP_SIZES[_SIZE]
    state[:, _OPENING] = np.resize(_JAW_GUESSES, len(poses)) / _JAW_SPREAD
    for blur in _BLURS:
        matches = place(poses, state).matches
        weights = matches.confidence * visibility.robust_weights(matches.distances, neutral.blurred(blur).variances)
        weighted = weights[:, None] * jacobian
        rhs = (weighted @ matches.distances[..., None])[..., 0] - priors * state
        steps = np.linalg.solve(weighted @ jacobian.T + np.diag(priors + _DAMPING), rhs[..., None])[..., 0]
        poses = pose_maths.moved(poses, steps[:, :_OPENING] * STEP_SIZES)
        state += steps
        state[:, _OPENING] = np.clip(state[:, _OPENING], 0, _WIDEST_JAW / _JAW_SPREAD)
    return place(poses, state)
