"""One person's weights, poses and identity, from all the sightings of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from ...arrays import Floats, Indices
from ...captures.prefetch import in_parallel
from ...geometry import rotations
from ...geometry.camera import Camera
from ...model.face_model import FaceModel
from ..smoothing import steadied_runs
from .correction import load_correction
from .expression import calibrate, weights_of
from .features import batches, describe
from .head_fit import fit_identity, fit_poses, rays_of
from .landmarks.networks import Sighting

_KEY_PICTURES = 60  # that the identity is fitted to
_WEIGHT_BLUR, _POSE_BLUR = 0.05, 0.1  # seconds


@dataclass(frozen=True, eq=False)
class SolvedTake:
    """T rows of a take, and the face model's identity."""

    weights: Floats
    rotations: Floats
    translations: Floats
    identity: Floats


def solve(
    sightings: Mapping[int, Sighting], frames: Indices, interval: float, camera: Camera, model: FaceModel
) -> SolvedTake:
    """For the `frames` (T,) that show one person, of footage whose frames are `interval` seconds apart."""
    correction, seen = load_correction(), [sightings[frame] for frame in frames]

    def without_jitter(values: Floats, seconds: float) -> Floats:
        return steadied_runs(values, np.diff(frames) == 1, seconds / interval)

    features = describe(correction, seen, camera)
    parallax, maps = features.parallax(), np.hstack([correction.relative, correction.rotation], dtype=np.float32)
    jittery, direct = np.hsplit(features.all(parallax) @ maps, [-3])
    errors = direct + features.views @ (parallax[1] @ correction.turning)
    raw = without_jitter(jittery, _WEIGHT_BLUR)
    weights = weights_of(correction, raw, features.lip_gaps, calibrate(correction, features, raw, interval))

    def evidence(rows: slice) -> tuple[Floats, Floats, Floats]:
        return weights[rows], rays_of(np.array([each.landmarks for each in seen[rows]]), camera), features.poses[rows]

    person = fit_identity(model, correction, *evidence(slice(None, None, 1 + len(seen) // _KEY_PICTURES)))
    jobs = (partial(fit_poses, person, *evidence(rows)) for rows in batches(len(seen)))
    poses = np.concatenate(list(in_parallel(jobs)))
    turns = Rotation.from_matrix(poses[..., :3]) * Rotation.from_rotvec(errors - errors.mean(axis=0))
    middle = person.points.mean(axis=0)  # The face stays where it is seen.
    places = poses[..., 3] + poses[..., :3] @ middle - turns.apply(middle)
    quaternions = rotations.normalised(without_jitter(rotations.unflipped(turns.as_quat()), _POSE_BLUR))
    return SolvedTake(weights, quaternions, without_jitter(places, _POSE_BLUR), person.identity)
