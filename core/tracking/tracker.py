"""The depth tracker's main loop. It reads the capture once, and keeps only a few seconds of it in memory.

1. Detect a face (`depth.detection`). The frames without one wait in a buffer.
2. Calibrate the identity on the frames that follow (`depth.identity`).
3. From the best of those, follow the face backwards through the buffer, then forwards (`depth.following`). Each
   frame is a few Gauss-Newton steps (`depth.frame_fit`), and updates the displacement map.
4. When the face is lost, buffer frames until the same person is detected again, and go on as in 3.
5. Refine all the frames together, from their logged point-to-plane distances (`depth.refinement`).
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TypeVar

from threadpoolctl import threadpool_limits

from ..captures.capture import Capture, Frame, Skipped
from ..captures.depth_scale import unit_hint
from ..captures.prefetch import prefetched
from ..errors import FaceDynamicsError
from ..model.face_model import FaceModel
from ..progress import Progress, no_progress
from .depth.detection import find_faces
from .depth.fitted_head import fitted_head
from .depth.following import Follower, is_on_face, is_same_person, redetect
from .depth.frame_fit import Fit, Terms, fit_from_pose
from .depth.frame_log import FrameLog
from .depth.identity import CALIBRATION_FRAMES, DisplacementPosterior, calibrate_identity
from .depth.personal_model import PersonalModel, personalise
from .depth.surface_samples import place_samples
from .result import Tracking

_Found = TypeVar("_Found")

_BUFFER_BYTES = 250e6  # of frames without a face yet, which are tracked backwards once one is found
_AHEAD_BYTES = 750e6  # of the frames that are read ahead for calibration
_LONGEST_PAUSE = 15  # frames between searches for a face
_UPDATE_INTERVAL = 10  # frames between updates of the displacement map
_INHUMAN = 60  # An identity whose squared length exceeds the expected one by this much was fitted to something else.
_LEAST_VISIBLE = 0.4  # The share of a lost face that must show again for it to be taken up where it was.
_RECENT = 300  # frames whose shape costs describe the person


class NoFace(FaceDynamicsError):
    """No frame of a capture shows a face."""


@dataclass(frozen=True, eq=False)
class DepthTracking(Tracking):
    person: PersonalModel
    """The model at the surface samples, which the preview compares with the depth again."""


def track(
    capture: Capture, model: FaceModel, progress: Progress = no_progress, terms: Terms | None = None
) -> DepthTracking:
    """Find the nearest face in `capture`, and fit `model` to every frame that shows it. Raises NoFace if none does."""
    terms, log = terms or Terms(), FrameLog()
    with threadpool_limits(1), prefetched(capture) as items:  # Threads slow small matrices down.
        frames = _readable(items, log, capture, progress)
        search = _FaceSearch()
        start = _detect_and_calibrate(personalise(place_samples(model)), search, frames, terms)
        if not start:
            count = len(log.times) - len(log.skipped)
            raise NoFace(f"No face was found in {capture.name}, in {count} frames. {unit_hint(capture)}".strip())
        posterior, fit, ahead = start
        tracker = _PersonTracker(posterior, fit, log, terms)
        tracker.follow_all(ahead.popleft(), search, chain(_drained(ahead), frames))
        take, displacement = log.finish(tracker.person, terms)
        person = replace(tracker.person, displacement=displacement)
    return DepthTracking(take, fitted_head(person), tuple(log.skipped), person)


def _detect_and_calibrate(
    average: PersonalModel, search: "_FaceSearch", frames: Iterator[Frame], terms: Terms
) -> tuple[DisplacementPosterior, Fit, deque[Frame]] | None:
    """The nearest person's displacement map, their best early fit, and the frames read from that one on."""
    while found := search.until_found(frames, lambda frame: find_faces(frame, average)):
        first = search.buffer.pop()
        count = min(CALIBRATION_FRAMES, int(_AHEAD_BYTES / first.depth.nbytes))
        ahead = deque([first, *islice(frames, count - 1)])
        for pose in sorted(found, key=lambda pose: float(pose[2, 3])):
            posterior, best, fit = calibrate_identity(average, pose, list(ahead), terms)
            identity = fit.person.identity
            if identity @ identity < len(identity) + _INHUMAN:
                while ahead[0] is not best:
                    search.buffer.append(ahead.popleft())
                return posterior, fit, ahead
        for frame in _drained(ahead):
            search.keep(frame)
    return None


def _readable(items: Iterable[Frame | Skipped], log: FrameLog, capture: Capture, progress: Progress) -> Iterator[Frame]:
    for item in items:
        log.note(item)
        progress("Tracking", len(log.times), capture.count)
        if isinstance(item, Frame):
            yield item


def _drained(frames: deque[Frame]) -> Iterator[Frame]:
    while frames:
        yield frames.popleft()


class _FaceSearch:
    """Runs a detector on ever fewer of the frames, and buffers the latest for tracking backwards."""

    def __init__(self) -> None:
        self.buffer: deque[Frame] = deque()

    def keep(self, frame: Frame) -> None:
        self.buffer.append(frame)
        if len(self.buffer) * frame.depth.nbytes > _BUFFER_BYTES:
            self.buffer.popleft()

    def until_found(self, frames: Iterator[Frame], find: Callable[[Frame], list[_Found]]) -> list[_Found]:
        """What `find` first finds, in the frame that is then the buffer's last; nothing if the frames tracker out."""
        tries, pause, passed_over = 0, 0, False
        for frame in frames:
            self.keep(frame)
            if passed_over := pause > 0:
                pause -= 1
            elif found := find(frame):
                return found
            else:
                tries += 1
                pause = min(tries * tries // 4, _LONGEST_PAUSE)
        return find(self.buffer[-1]) if passed_over else []


class _PersonTracker:
    """Follows a calibrated person, logs each fit, and keeps their displacement map up to date."""

    def __init__(self, posterior: DisplacementPosterior, first: Fit, log: FrameLog, terms: Terms) -> None:
        self.person, self._posterior, self._last, self._log, self._terms = first.person, posterior, first, log, terms
        self._shape_costs: deque[float] = deque(maxlen=_RECENT)

    def follow_all(self, frame: Frame, search: _FaceSearch, frames: Iterator[Frame]) -> None:
        """From each frame in which the person is found, track backwards through the buffer, then on until lost."""
        fit = self._last
        while True:
            self._log_fit(frame, fit)
            self._follow(fit, reversed(search.buffer))
            search.buffer.clear()
            self._last = fit
            lost = self._follow(fit, frames)
            found = search.until_found(chain([lost], frames), self._recognise) if lost else []
            if not found:
                return
            frame, fit = search.buffer.pop(), found[0]

    def _follow(self, start: Fit, frames: Iterable[Frame]) -> Frame | None:
        """Returns the frame in which the person is lost, if any."""
        follower = Follower(start, self._terms)
        for frame in frames:
            fit = follower.advance(self.person, frame)
            if not fit:
                return frame
            self._log_fit(frame, fit)
        return None

    def _recognise(self, frame: Frame) -> list[Fit]:
        """The person, where they were last seen or else anywhere."""
        here = fit_from_pose(self.person, self._last.pose, frame, self._terms)
        if is_on_face(here) and here.shares[0] > _LEAST_VISIBLE and is_same_person(here, self._shape_costs):
            return [here]
        return [fit for fit in redetect(self.person, frame, self._terms) if is_same_person(fit, self._shape_costs)]

    def _log_fit(self, frame: Frame, fit: Fit) -> None:
        self._log.add(frame, fit)
        self._shape_costs.append(fit.shape_cost)
        self._last = fit
        if self._terms.identity:
            self._posterior.add(fit)
            if len(self._log.fitted) % _UPDATE_INTERVAL == 0:
                self.person = self._posterior.applied_to(self.person)
