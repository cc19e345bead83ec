"""What a tracker returns, whatever kind of footage it read."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Floats, Indices, Mask
from ..captures.capture import Skipped
from ..errors import FaceDynamicsError
from ..model.face_model import FaceModel
from ..takes.metadata import runs
from ..takes.take import Take

_MOST_NAMED = 20  # skipped frames, or lost stretches


class NoFace(FaceDynamicsError):
    """No frame of the input shows a face."""


@dataclass(frozen=True, eq=False)
class FittedHead:
    """The performer's head on the vertices of a face model, in metres, in the head's space."""

    model: FaceModel
    points: Floats
    """(N, 3): the neutral face."""
    shapes: Floats
    """(52, N, 3): each channel's offsets."""


@dataclass(frozen=True, eq=False)
class Tracking:
    """A tracker that has more to give returns a subclass."""

    take: Take
    """One sample for each frame of the footage."""
    head: FittedHead
    skipped: tuple[Skipped, ...]

    def skipped_lines(self) -> list[str]:
        return _shortened([f"Skipped: {frame.reason}" for frame in self.skipped], "skipped frames")

    def summary(self) -> list[str]:
        """Lines that say how much was tracked, and name the skipped frames and lost stretches, counting from 0."""
        times, lost = self.take.times, ~self.take.posed
        extent = f"Tracked {(~lost).sum()} of {len(times)} frames ({times[-1]:.2f} s)."
        lost[[frame.index for frame in self.skipped]] = False
        losses = [
            f"Lost the face in frame {first} ({times[first]:.2f} s)."
            if stop - first == 1
            else f"Lost the face in frames {first}-{stop - 1} ({times[first]:.2f} to {times[stop - 1]:.2f} s)."
            for _, first, stop in runs(lost[:, None])
        ]
        return [extent, *self.skipped_lines(), *_shortened(losses, "lost stretches")]


def poses_of(take: Take, rows: Mask | Indices) -> Floats:
    """(R, 3, 4): from the head's space to the camera's, for samples that have a pose."""
    return np.dstack([Rotation.from_quat(take.rotations[rows]).as_matrix(), take.translations[rows]])


def _shortened(lines: list[str], things: str) -> list[str]:
    more = len(lines) - _MOST_NAMED
    return [*lines[:_MOST_NAMED], f"And {more} more {things}."] if more > 1 else lines
