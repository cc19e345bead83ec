"""One person's weights, poses and identity, from all the sightings of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...geometry.camera import Camera
from ...model.face_model import FaceModel
from .correction import load_correction
from .expression import resting_weights, weights_of
from .head_fit import fit_identity, fit_poses, rays_of
from .networks import Sighting

_BATCH = 128  # pictures that are worked on at once
_KEY_PICTURES = 80  # that the identity is fitted to


@dataclass(frozen=True, eq=False)
class Solution:
    weights: Floats
    """(T, 52)"""
    poses: Floats
    """(T, 3, 4)"""
    identity: Floats


def solve(sightings: Sequence[Sighting], camera: Camera, model: FaceModel) -> Solution:
    correction = load_correction()
    landmarks, scores = np.array([each.landmarks for each in sightings]), np.array([each.scores for each in sightings])
    batches = [slice(start, start + _BATCH) for start in range(0, len(landmarks), _BATCH)]
    described, poses = [], np.empty((len(landmarks), 3, 4))
    for rows in batches:
        aligned = correction.aligned(landmarks[rows], camera)
        described.append(correction.features(aligned, scores[rows]))
        poses[rows] = aligned.poses
    features = np.vstack(described)
    weights = weights_of(correction, features, resting_weights(correction, features))

    keys = slice(None, None, 1 + len(landmarks) // _KEY_PICTURES)
    person = fit_identity(model, correction, weights[keys], rays_of(landmarks[keys], camera), poses[keys])
    for rows in batches:
        poses[rows] = fit_poses(person, weights[rows], rays_of(landmarks[rows], camera), poses[rows])
    return Solution(weights, poses, person.identity)
