"""Tracking one picture at a time, from the pictures so far, as a camera gives them."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...footage.footage import USUAL_RATE, Pixels
from ...footage.options import VideoOptions
from ...geometry.camera import Camera
from ...model.face_model import FaceModel
from .correction import load_correction
from .expression import UNSEEN, calibrate, weights_of
from .features import Features, describe_beside, joined, textures_of
from .head_fit import average_person, fit_poses, rays_of
from .landmarker_file import read_landmarker
from .landmarks.following import FaceFollower
from .landmarks.networks import Networks, Sighting, litert
from .lens import likely_camera

_DEFAULTS = VideoOptions()
_REMEMBERED = 900  # pictures from which the resting face is estimated
_UPDATE_INTERVAL = 15  # pictures between estimates


@dataclass(frozen=True, eq=False)
class TrackedPicture:
    sighting: Sighting
    weights: Floats
    """(52,), not smoothed; NaN for what a picture cannot show."""
    pose: Floats
    """(3, 4): from the head's space to the camera's, in metres."""


class CausalTracker:
    """The resting face is learnt as the pictures come. Without a `camera`, a usual lens is assumed.

    Raises as `track_video` does if LiteRT or the landmark model is missing.
    """

    def __init__(self, model: FaceModel, options: VideoOptions = _DEFAULTS, camera: Camera | None = None) -> None:
        litert()
        self._follower = FaceFollower(Networks(read_landmarker(options.landmarker)), options.face)
        self._correction, self._camera = load_correction(), camera
        self._person = average_person(model, self._correction)
        self._history: deque[Features] = deque(maxlen=_REMEMBERED)
        self._count = 0
        self._mean: Floats = np.zeros((1, 1), np.float32)

    def forget(self) -> None:
        """Learn the resting face anew, as for another person."""
        self._history.clear()
        self._count = 0

    def advance(self, pixels: Pixels) -> TrackedPicture | None:
        """The face in the next picture, or None if it does not show."""
        if not (sighting := self._follower.advance(pixels)):
            return None
        correction, (texture,) = self._correction, textures_of(self._correction, [sighting])
        camera = self._camera = self._camera or likely_camera(pixels.shape[1], pixels.shape[0], [sighting])
        self._count += 1
        self._mean = self._mean + (texture - self._mean) / min(self._count, _REMEMBERED)
        features = describe_beside(self._mean, correction, [sighting], camera)
        self._history.append(features)
        if self._count < _UPDATE_INTERVAL or self._count % _UPDATE_INTERVAL == 0:
            past = joined(self._history)
            self._calibration = calibrate(correction, past, past.all() @ correction.relative, 1 / USUAL_RATE)
            self._parallax = past.parallax()
        raw = features.all(self._parallax) @ correction.relative
        weights = weights_of(correction, raw, features.lip_gaps, self._calibration)
        (pose,) = fit_poses(self._person, weights, rays_of(sighting.landmarks[None], camera), features.poses)
        return TrackedPicture(sighting, np.where(UNSEEN, np.nan, weights[0]), pose)
