"""The video tracker. It reads the footage once, and keeps only the landmarks and a small patch of each face.

1. Follow one face, and run Google's networks on it (`landmarks.following`, `landmarks.networks`).
2. Tell the people apart, if there are cuts (`landmarks.people`).
3. For each, find the resting face, the weights, one identity and the poses (`solving`).
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from ...arrays import Floats
from ...captures.capture import Skipped
from ...captures.prefetch import read_ahead
from ...channels import CHANNELS
from ...errors import FaceDynamicsError
from ...footage.footage import Footage, Picture
from ...footage.options import VideoOptions
from ...geometry.camera import Camera
from ...model.face_model import FaceModel
from ...phrases import counted
from ...progress import Progress, no_progress
from ...takes.take import Take, unmeasured
from ..result import FittedHead, NoFace, Tracking
from .expression import UNSEEN
from .landmarker_file import read_landmarker
from .landmarks.following import FaceFollower, Pipeline
from .landmarks.networks import Sighting, litert
from .landmarks.people import people_of
from .lens import likely_camera
from .solving import solve

_DEFAULTS = VideoOptions()
_AHEAD = 4  # pictures that wait decoded, so that a slow one does not leave the networks idle


@dataclass(frozen=True, eq=False)
class VideoTracking(Tracking):
    """Its head is that of the person who shows longest."""

    camera: Camera
    """As estimated, in the pixels of the upright pictures."""
    sightings: Mapping[int, Sighting]
    """What the networks saw, by frame."""


def track_video(
    footage: Footage, model: FaceModel, progress: Progress = no_progress, options: VideoOptions = _DEFAULTS
) -> VideoTracking:
    """Follow one face through `footage`, and fit `model` to every frame that shows it.

    Raises NoFace if none does, NeedsLandmarker without the landmark model, and FaceDynamicsError without LiteRT.
    """
    litert()  # Where it cannot run, the model is of no use.
    pipeline = Pipeline(read_landmarker(options.landmarker), options.face)
    times, skipped, size = list[float](), list[Skipped](), list[int]()

    def pictures(frames: Iterator[Picture | Skipped]) -> Iterator[Picture]:
        for item in frames:
            times.append(item.time)
            if isinstance(item, Skipped):
                skipped.append(item)
            else:
                size[:] = item.pixels.shape[1::-1]
                yield item
            progress("Tracking", len(times), footage.count and max(footage.count, len(times)))

    with threadpool_limits(1):  # Threads slow small matrices down.
        with read_ahead(footage.frames(), lambda _: _AHEAD) as frames:
            sightings = dict(sorted(pipeline.sightings(pictures(frames))))
        if not size:
            raise FaceDynamicsError(skipped[0].reason)
        if not sightings:
            raise NoFace(_why_no_face(footage.name, len(times) - len(skipped), pipeline.follower, options))
        camera = likely_camera(size[0], size[1], sightings.values())
        take, identity = solve_take(np.array(times), sightings, camera, model, _choice(pipeline.follower))
    head = FittedHead(model, model.neutral(identity), model.expressions(identity))
    return VideoTracking(take, head, tuple(skipped), camera, sightings)


def solve_take(
    times: Floats, sightings: Mapping[int, Sighting], camera: Camera, model: FaceModel, notes: tuple[str, ...] = ()
) -> tuple[Take, Floats]:
    """Steps 2 and 3: the take, and the identity of the person who shows longest."""
    indices = np.array(sorted(sightings))
    people = people_of(indices, np.array([sightings[index].thumbnail for index in indices]))
    take = Take(times, unmeasured(len(times), len(CHANNELS)), unmeasured(len(times), 4), unmeasured(len(times), 3))
    identities, interval = [], take.interval or 1
    for person in range(people.max() + 1):
        own = indices[people == person]
        solution = solve(sightings, own, interval, camera, model)
        identities.append(solution.identity)
        take.weights[own], take.rotations[own] = solution.weights, solution.rotations
        take.translations[own] = solution.translations
    take.weights[:, UNSEEN] = np.nan
    if len(changes := indices[1:][np.diff(people) != 0]):
        notes += (f"The face looks like another from frame {changes[0]}. {len(identities)} people were fitted.",)
    return replace(take, notes=notes, source_format="video_tracker"), identities[0]


def _choice(follower: FaceFollower) -> tuple[str, ...]:
    number, count = follower.choice or (1, 1)
    said = f"Of {count} faces, number {number} from the left was followed. To follow another, give its number."
    return (said,) if count > 1 else ()


def _why_no_face(name: str, count: int, follower: FaceFollower, options: VideoOptions) -> str:
    if most := follower.most_faces:
        return f"There is no face number {options.face} in {name}, which shows at most {most}. Choose a lower number."
    return f"No face was found in {name}, in {counted(count, 'frame')}. Both eyes and the mouth have to show."
