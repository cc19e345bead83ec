"""What is kept of each frame while tracking, and the take that is made of it at the end."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ...arrays import Floats, Mask
from ...captures.capture import Frame, Skipped
from ...channels import CHANNELS
from ...geometry import poses, rotations
from ...takes.take import Take, unmeasured
from .frame_fit import Fit, Terms
from .personal_model import PersonalModel
from .refinement import Observations, refine
from .surface_samples import TRACKED_CHANNELS

_MAX_DISTANCE = 0.1  # metres; distances beyond this are of something else, and would overflow a half float's precision
_SAVITZKY_GOLAY = np.array([-2, 3, 6, 7, 6, 3, -2]) / 21  # cubic; importing scipy.signal for it would be slow
_DROPPED = 2.5  # median intervals between frames, past which the recorder has dropped too many to smooth across
_JITTER_MARGIN = 2.5  # A pose is moved by at most this many times the median jitter, so that real jolts stay.


class FrameLog:
    """The time, pose, expression and distances of every frame, for the refinement. About 6 kB a frame."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self.skipped: list[Skipped] = []
        self.fitted: dict[int, tuple[Floats, Floats, Floats, Floats]] = {}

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
        self.fitted[frame.index] = fit.pose, distances, fit.matches.confidence.astype(np.float16), expression

    def refined_take(self, person: PersonalModel, terms: Terms) -> tuple[Take, PersonalModel]:
        """The refined take, and the person with their refined displacement map."""
        rows = np.array(sorted(self.fitted))
        tracked, *observed = (np.array(part) for part in zip(*(self.fitted.pop(row) for row in rows), strict=True))
        joined = np.diff(rows) == 1
        if joined.any():
            pauses = np.diff(np.take(self.times, rows))
            joined &= pauses < _DROPPED * np.median(pauses[joined])
        steps, expression, displacement = refine(person, Observations(*observed), joined, terms)
        tracked = poses.moved(tracked, steps)

        count = len(self.times)
        take = Take(
            np.subtract(self.times, self.times[0]),
            weights=unmeasured(count, len(CHANNELS)),
            rotations=unmeasured(count, 4),
            translations=unmeasured(count, 3),
            source_format="depth_tracker",
        )
        take.weights[np.ix_(rows, TRACKED_CHANNELS)] = np.minimum(expression, 1)
        take.weights[:, ~person.samples.model.has_channel] = np.nan
        quaternions = rotations.unflipped(Rotation.from_matrix(tracked[..., :3]).as_quat())
        take.rotations[rows] = rotations.normalised(_smoothed(quaternions, joined))
        take.translations[rows] = _smoothed(tracked[..., 3], joined)
        return take, replace(person, displacement=displacement)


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
