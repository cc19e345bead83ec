"""What a performer is doing now, made ready for a rig from the samples so far."""

from collections import deque
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..errors import FaceDynamicsError
from ..takes.cleanup import Performance, prepare
from ..takes.options import Cleanup
from ..takes.rest import column_medians, rest_of_whole
from .sample import ANGLES, POSITION, Sample, as_take, no_values
from .smoothing import OneEuroFilter

_RECENT = 0.5  # seconds of samples that give the resting face and the rate
_MOST_RECENT = 240  # samples
_PATIENCE = 0.25  # Seconds for which samples from before the newest are taken to be late, and not a clock set back.


class Performer:
    """Until `calibrate`, weights play as they come, and the head rests as the first sample has it."""

    def __init__(self) -> None:
        self.recent: deque[Sample] = deque(maxlen=_MOST_RECENT)
        self.elapsed = 0.0
        """Seconds up to the newest sample: by the sender's clock, which a slow network does not disturb."""
        self._filter, self._smoothed = OneEuroFilter(), no_values()
        self.rest_at(no_values())

    def rest_at(self, values: Floats) -> None:
        self.resting = values
        """(58,): a sample's values at rest, as far as they are known."""
        self._rest = replace(rest_of_whole(as_take(np.zeros(1), values[None])), translation=np.zeros(3))

    def hear(self, sample: Sample, smoothing: float) -> bool:
        """Take in the next sample, and tell whether it shows a face and is not late."""
        last = self.recent[-1] if self.recent else sample
        step, waited = sample.clock - last.clock, sample.arrival - last.arrival
        if step < 0 and waited < _PATIENCE:
            return False
        self.recent.append(sample)
        while sample.arrival - self.recent[0].arrival > _RECENT:
            self.recent.popleft()
        interval = step if step > 0 else waited
        self._smoothed, self.elapsed = self._filter.advance(sample.values, interval, smoothing), self.elapsed + interval
        if np.isnan(self.resting[ANGLES.start]) and not np.isnan(sample.values[ANGLES.start]):
            self.rest_at(np.r_[self.resting[: ANGLES.start], sample.values[ANGLES.start :]])
        return sample.has_face

    @property
    def is_lost(self) -> bool:
        """Whether the newest sample shows no face, or none has come."""
        return not (self.recent and self.recent[-1].has_face)

    @property
    def rate(self) -> float:
        """Samples a second, of late."""
        seconds = self.recent[-1].arrival - self.recent[0].arrival if self.recent else 0
        return (len(self.recent) - 1) / seconds if seconds > 0 else 0.0

    def calibrate(self) -> None:
        """Take the last moment for the face and head at rest."""
        if not (seen := [sample.values for sample in self.recent if sample.has_face]):
            raise FaceDynamicsError("No face is seen. Look into the camera with a relaxed face, and calibrate again.")
        self.rest_at(column_medians(np.array(seen)))

    def performance(self, cleanup: Cleanup) -> Performance:
        """The newest sample, calibrated, mirrored and scaled as an import does it. The head only turns."""
        values = self._smoothed.copy()
        values[POSITION] = np.nan
        return prepare(as_take(np.zeros(1), values[None]), replace(cleanup, longest_gap=0), self._rest)
