"""What is kept of each frame while tracking, and the take that is made of it at the end."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ...arrays import Floats, Mask
from ...captures.capture import Frame, Skipped
from ...channels import BLINKS, CHANNELS
from ...geometry import poses, rotations
from ...geometry.surface import lengths
from ...model.face_model import FaceModel
from ...model.second_shapes import is_on_shipped_mesh
from ...takes.take import Take, unmeasured
from ..blinks import FULLY_SHUT, blink_peaks, shutting_blinks
from ..smoothing import steadied_runs
from .frame_fit import Fit, Terms
from .height_maps import UNSEEN, HeightGrid, HeightMaps
from .learnt_weights import STEADYING, blended
from .personal_model import PersonalModel, size_of
from .refinement import Observations, refine
from .surface_samples import LIDS, TRACKED_CHANNELS

_MAX_DISTANCE = 0.1  # metres; distances beyond this are of something else, and would overflow a half float's precision
_SAVITZKY_GOLAY = np.array([-2, 3, 6, 7, 6, 3, -2]) / 21  # cubic; importing scipy.signal for it would be slow
_DROPPED = 2.5  # median intervals between frames, past which the recorder has dropped too many to smooth across
_JITTER_MARGIN = 2.5  # A pose is moved by at most this many times the median jitter, so that real jolts stay.
_LEAST_BLINK = 0.5  # If no blink measures this much, the sensor does not show this person's lids.
_SHUT = 0.85  # of the highest blink. Noise makes that one higher than the others.

_Fitted = dict[int, tuple[Floats, Floats, Floats, Floats, HeightMaps]]


class FrameLog:
    """The time, pose, expression, distances and height map of every frame, for the refinement. About 10 kB a frame."""

    def __init__(self, model: FaceModel) -> None:
        self._grid = HeightGrid(model) if is_on_shipped_mesh(model) else None  # The network knows that model's shapes.
        self.times: list[float] = []
        self.skipped: list[Skipped] = []
        self.fitted: _Fitted = {}
        self._people: list[tuple[PersonalModel, _Fitted]] = []

    def readable(self, items: Iterable[Frame | Skipped], on_read: Callable[[int], None]) -> Iterator[Frame]:
        """The frames that could be read. Each item gets a row of the take, which is lost unless a fit is added."""
        for item in items:
            self.times.append(item.time)
            on_read(len(self.times))
            if isinstance(item, Frame):
                yield item
            else:
                self.skipped.append(item)

    def add(self, frame: Frame, fit: Fit) -> None:
        person, expression = fit.person, fit.expression.astype(np.float32)
        residuals = np.clip(fit.matches.distances, -_MAX_DISTANCE, _MAX_DISTANCE)
        distances = (residuals + person.displacement + expression @ person.jacobian[6:]).astype(np.float16)
        heights = self._grid.measure(frame, fit.pose, size_of(person.identity)) if self._grid else UNSEEN
        self.fitted[frame.index] = fit.pose, distances, fit.matches.confidence.astype(np.float16), expression, heights

    def end_person(self, person: PersonalModel) -> None:
        """The frames that were added since the last call are of this person."""
        self._people.append((person, self.fitted))
        self.fitted = {}

    def posed_take(self) -> Take:
        """The poses as they were tracked, and no weights."""
        count = len(self.times)
        times, weights = np.subtract(self.times, self.times[0]), unmeasured(count, len(CHANNELS))
        take = Take(times, weights, unmeasured(count, 4), unmeasured(count, 3), source_format="depth_tracker")
        for _, fitted in self._people:
            rows, tracked = list(fitted), np.array([entry[0] for entry in fitted.values()])
            take.rotations[rows] = Rotation.from_matrix(tracked[..., :3]).as_quat()
            take.translations[rows] = tracked[..., 3]
        return take

    def refined_take(self, terms: Terms, colour: Floats | None = None) -> tuple[Take, PersonalModel]:
        """The refined take, and whoever shows longest. `colour` (T, 52) is NaN where it shows nothing."""
        take, notes = self.posed_take(), list[str]()
        if len(self._people) > 1:
            first, count = min(self._people[1][1]), len(self._people)
            notes.append(f"Another person is tracked from frame {first}: {count} faces were fitted in all.")
        if colour is not None:
            used = (np.isfinite(colour).any(axis=1) & take.posed).sum()
            notes.append(
                f"Colour was used with the depth in {used} of {take.posed.sum()} tracked frames."
                if used
                else "The colour does not show the face that the depth does, so it was not used."
            )
            take.weights[take.posed] = colour[take.posed]
        longest_first = sorted(self._people, key=lambda pair: -len(pair[1]))
        people = [self._refine_into(take, person, fitted, terms) for person, fitted in longest_first]
        take.weights[:, ~people[0].samples.model.has_channel] = np.nan
        return replace(take, notes=tuple(notes)), people[0]

    def _refine_into(self, take: Take, person: PersonalModel, fitted: _Fitted, terms: Terms) -> PersonalModel:
        """Fill in one person's rows, which hold the colour's weights. Returns them with their refined displacement."""
        rows = np.array(sorted(fitted))
        heights = [fitted[row][-1] for row in rows]  # Not stacked, so that the frames without a map share `UNSEEN`.
        tracked, *observed = (np.array(part) for part in zip(*(fitted.pop(row)[:-1] for row in rows), strict=True))
        joined, cells = np.diff(rows) == 1, np.ix_(rows, TRACKED_CHANNELS)
        if joined.any():
            pauses = np.diff(take.times[rows])
            joined &= pauses < _DROPPED * np.median(pauses[joined])
        distances, confidence, expression = observed
        seen = Observations(distances, confidence, expression, take.weights[cells])
        refined = refine(person, seen, joined, terms)
        tracked = poses.moved(tracked, refined.pose_steps)

        weights = unmeasured(len(rows), len(CHANNELS))
        expression = steadied_runs(refined.expression, joined, STEADYING).clip(0)
        effort, coloured = expression @ lengths(person.jacobian[6:]), np.isfinite(seen.colour).sum(axis=1) > 0
        weights[:, TRACKED_CHANNELS] = blended(expression, effort, heights, refined.clarity, coloured, joined)
        _settle_lids(weights, take.weights[rows], take.interval or 1)
        take.weights[cells] = np.minimum(weights[:, TRACKED_CHANNELS], 1)
        quaternions = rotations.unflipped(Rotation.from_matrix(tracked[..., :3]).as_quat())
        take.rotations[rows] = rotations.normalised(_smoothed(quaternions, joined))
        take.translations[rows] = _smoothed(tracked[..., 3], joined)
        return replace(person, displacement=refined.displacement)


def _settle_lids(weights: Floats, colour: Floats, interval: float) -> None:
    """In place, for weights (T, 52). Colour shows the lids far better, and a coarse sensor does not show them.

    Only a quick blink tells what shut lids measure: lids that stay low may be half open.
    """
    lids, coloured = TRACKED_CHANNELS[LIDS], np.isfinite(colour).sum(axis=1) > 0
    closure = weights[:, BLINKS].mean(axis=1)
    peaks = blink_peaks(closure, interval, _LEAST_BLINK, ~coloured)
    weights[:, BLINKS] = shutting_blinks(weights[:, BLINKS], _SHUT * peaks.max() if len(peaks) else FULLY_SHUT)
    cells = np.ix_(coloured | (closure[~coloured].max(initial=0) < _LEAST_BLINK), lids)
    weights[cells] = colour[cells]


def _smoothed(values: Floats, joined: Mask) -> Floats:
    """Values (T, C) with the sensor's jitter taken out, wherever a frame has its neighbours."""
    reach = len(_SAVITZKY_GOLAY) // 2
    if len(values) < len(_SAVITZKY_GOLAY):
        return values
    windows = np.lib.stride_tricks.sliding_window_view
    jitter = windows(values, len(_SAVITZKY_GOLAY), axis=0) @ _SAVITZKY_GOLAY - values[reach:-reach]
    sizes = np.linalg.norm(jitter, axis=1)
    share = np.minimum(1, _JITTER_MARGIN * np.median(sizes) / np.maximum(sizes, 1e-12))
    return values + np.pad(jitter * (share * windows(joined, 2 * reach).all(axis=1))[:, None], ((reach, reach), (0, 0)))
