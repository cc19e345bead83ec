"""Tracking one picture at a time, from the pictures so far, as a camera gives them."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...footage.footage import Pixels
from ...footage.options import VideoOptions
from ...geometry.camera import Camera
from ...model.face_model import FaceModel
from .correction import load_correction
from .expression import UNSEEN, resting_weights, weights_of
from .following import Follower
from .head_fit import average_person, fit_poses, rays_of
from .landmarker_file import read_landmarker
from .lens import usual_camera
from .networks import Networks, Sighting, litert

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
        self._follower = Follower(Networks(read_landmarker(options.landmarker)), options.face)
        self._correction, self._camera = load_correction(), camera
        self._person = average_person(model, self._correction)
        self._history: deque[Floats] = deque(maxlen=_REMEMBERED)
        self._count = 0

    def forget(self) -> None:
        """Learn the resting face anew, as for another person."""
        self._history.clear()
        self._count = 0

    def advance(self, pixels: Pixels) -> TrackedPicture | None:
        """The face in the next picture, or None if it does not show."""
        if not (sighting := self._follower.advance(pixels)):
            return None
        correction, camera = self._correction, self._camera or usual_camera(*pixels.shape[1::-1])
        aligned = correction.aligned(sighting.landmarks[None], camera)
        features = correction.features(aligned, sighting.scores[None])
        self._history.append(features[0])
        if self._count < _UPDATE_INTERVAL or self._count % _UPDATE_INTERVAL == 0:
            self._rest = resting_weights(correction, np.array(self._history))
        self._count += 1
        weights = weights_of(correction, features, self._rest)
        (pose,) = fit_poses(self._person, weights, rays_of(sighting.landmarks[None], camera), aligned.poses)
        return TrackedPicture(sighting, np.where(UNSEEN, np.nan, weights[0]), pose)
