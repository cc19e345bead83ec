"""What the colour of a depth capture shows of the face that the depth tracker followed.

The video tracker reads the pictures, so nothing need be known of their lens or of how it lies to the depth's.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Floats, Mask
from ..captures.capture import Capture
from ..errors import FaceDynamicsError
from ..footage.footage import Footage, Picture
from ..footage.options import VideoOptions
from ..model.face_model import FaceModel
from ..progress import Progress
from ..takes.take import Take, unmeasured
from .result import NoFace, poses_of
from .video.landmarker_file import read_landmarker
from .video.landmarks.networks import litert
from .video.tracker import track_video

_MOST_FACES = 4  # that are tried, from the left, if the largest is someone else's
_MOSTLY = 0.5  # The share of a face's pictures that must agree with the depth for it to be the performer's.
_APART = (0.07, 0.12)  # metres between the two lenses, and radians between their axes
_MOST_TURN = 0.5  # radians between the two poses of one head
_FOCAL_RANGE = (
    3.0  # The colour's focal length is a guess, and so the distance that it gives is off by up to this factor.
)
_REACH = 1.5  # usual steps between pictures; a frame that is further from all of them has no colour


def why_colour_is_unused(options: VideoOptions) -> str | None:
    """A note, if the landmark networks cannot run. A model that the user named has to be readable."""
    if options.landmarker:
        read_landmarker(options.landmarker)
    try:
        litert()
        read_landmarker(options.landmarker)
    except FaceDynamicsError as error:
        return f"The capture's colour would add gaze, surer blinks and finer expression, but was not used. {error}"
    return None


def weights_in_colour(
    capture: Capture, model: FaceModel, progress: Progress, options: VideoOptions, posed: Take
) -> Floats:
    """(T, 52) at the frames of `posed`, which has the depth's poses. NaN where the colour does not show that head."""
    best, places = unmeasured(*posed.weights.shape), list[float]()

    def pictures() -> Iterator[Picture]:
        places.clear()
        frames = np.arange(len(posed.times))
        for frame in capture.colour() if capture.colour else ():
            places.append(frame.place)
            progress("Tracking the colour", int(frame.place) + 1, len(frames))
            yield Picture(len(places) - 1, float(np.interp(frame.place, frames, posed.times)), frame.pixels)

    if next(pictures(), None) is None:
        return best
    for face in (None, *range(1, _MOST_FACES + 1)):
        try:
            footage = Footage(capture.name, Path(capture.name), None, pictures)
            seen = track_video(footage, model, options=replace(options, face=face)).take
        except NoFace:
            break
        rows = np.rint(places).astype(int).clip(0, len(posed.times) - 1)
        both = seen.posed & posed.posed[rows]
        same = both.copy()
        if both.any():
            same[both] = _same_head(poses_of(seen, both), poses_of(posed, rows[both]))
        weights = _resampled(np.where(same[:, None], seen.weights, np.nan), np.array(places), len(best))
        best = max(best, weights, key=lambda each: int(np.isfinite(each).sum()))
        if same.sum() > _MOSTLY * both.sum():
            break
    return best


def _same_head(colour: Floats, depth: Floats) -> Mask:
    """(T,), from poses (T, 3, 4) in two cameras that look the same way, but may lie on different sides.

    How far a head is from the axis, in metres, follows from its size in the picture, whatever the focal length.
    """
    turns = Rotation.from_matrix(colour[..., :3] @ depth[..., :3].swapaxes(1, 2))
    (baseline, tilt), distance = _APART, depth[:, 2, 3]
    plausible = np.abs(np.log(colour[:, 2, 3] / distance)) < np.log(_FOCAL_RANGE)

    def agreement(side: Rotation) -> Mask:
        aside = np.linalg.norm((colour[..., 3] - side.apply(depth[..., 3]))[:, :2], axis=1)
        return plausible & ((turns * side.inv()).magnitude() < _MOST_TURN) & (aside < baseline + tilt * distance)

    return max((agreement(Rotation.from_rotvec([0, 0, k * np.pi / 2])) for k in range(4)), key=np.count_nonzero)


def _resampled(weights: Floats, places: Floats, count: int) -> Floats:
    """(count, 52) from weights at rising places among those frames. A frame with no picture near it is NaN."""
    frames, step = np.arange(count), max(float(np.median(np.diff(places))) if len(places) > 1 else 1, 1)
    kept = np.isfinite(weights).any(axis=1)
    if not kept.any():
        return unmeasured(count, weights.shape[1])
    places, weights = places[kept], weights[kept]
    nearest = places[np.rint(np.interp(frames, places, np.arange(len(places)))).astype(int)]
    resampled = np.column_stack([np.interp(frames, places, column) for column in weights.T])
    return np.where((np.abs(nearest - frames) <= _REACH * step)[:, None], resampled, np.nan)
