"""The source of a simulation: the sliders and the head, sampled at a fixed rate that is finer than frames."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...arrays import Floats, Indices, Mask
from ...channels import STILL
from ...geometry.surface import smoothstep
from ...skin.head import Head
from ..controls import Controls
from .inertia import gravity_change, head_acceleration

RATE = 120
"""Samples a second, to the nearest whole number a frame."""
LOOKAHEAD = 1.0
"""Seconds that are sampled past the last frame, to see whether the animation repeats."""

_PREVIEW_PHASES = (0.2, 0.1, 0.6, 0.1, 0.5)  # seconds of waiting, contracting, holding, releasing and settling
_LEAST_ACCELERATION = 0.02  # metres per second squared; less is rounding


def samples_per_frame(fps: float) -> int:
    return max(1, round(RATE / fps))


@dataclass(frozen=True, eq=False)
class Shot:
    fps: float
    frames: int
    values: Floats
    """(T, K): the sliders, from the first frame to the last and perhaps beyond."""
    poses: Floats
    """(T, 3, 4): from the mesh's space to the world, for points that move with the skull."""
    keyed: Mapping[str, Floats] = field(default_factory=dict)
    """(T,) for each control that is animated, by its name in `controls.KEYABLE`. It overrides the constant."""
    tracked: bool = False
    """Whether a take plays, whose curves hold a tracker's jitter and the performer's own overshoot."""

    @property
    def stride(self) -> int:
        return samples_per_frame(self.fps)

    @property
    def step(self) -> float:
        """Seconds between samples."""
        return 1 / (self.fps * self.stride)

    @property
    def on_frames(self) -> Indices:
        """(F,): the samples that are frames."""
        return np.arange(self.frames) * self.stride

    @property
    def last(self) -> int:
        """The sample of the last frame."""
        return (self.frames - 1) * self.stride

    def control(self, name: str, controls: Controls) -> Floats:
        """(T,): one of the keyable controls at each sample."""
        return self.keyed[name] if name in self.keyed else np.full(len(self.values), float(getattr(controls, name)))

    def part(self, first: int, stop: int) -> "Shot":
        """The frames from `first` to before `stop`, counted from 0."""
        samples = slice(first * self.stride, (stop - 1) * self.stride + 1)
        keyed = {name: values[samples] for name, values in self.keyed.items()}
        return Shot(self.fps, stop - first, self.values[samples], self.poses[samples], keyed, self.tracked)

    @cached_property
    def moving(self) -> Mask:
        """(K,): the sliders that the source moves."""
        return np.ptp(self.values[: self.last + 1], axis=0) > STILL


def head_loads(shot: Shot, head: Head, end: int, cyclic: bool = False) -> tuple[Floats, Floats]:
    """The head's acceleration (T, 3, 4) and gravity's change (T, 3), up to and including sample `end`."""
    poses = shot.poses[: end + 1]
    return head_acceleration(poses, head, shot.step, cyclic, shot.tracked), gravity_change(poses, head)


def head_is_loaded(shot: Shot, head: Head) -> bool:
    """Whether the head ever accelerates or leaves the upright."""
    acceleration, gravity = head_loads(shot, head, shot.last)
    felt = np.abs(acceleration * [head.width, head.width, head.width, 1]).max(), np.abs(gravity).max()
    return bool(max(felt) > _LEAST_ACCELERATION * head.metre)


def find_period(shot: Shot, loop: bool) -> int | None:
    """The length in samples of the cycle that the shot is, if it is one.

    Animators end a cycle either on a copy of its first frame or just before. It is one if the source goes
    on repeating after the last frame, or if they say `loop`.
    """
    rotations = shot.poses[..., :3] / np.abs(shot.poses[0, :, :3]).max(initial=1e-30)
    travel = np.diff(shot.poses[..., 3], axis=0, append=shot.poses[-1:, :, 3])  # A walk repeats its steps, not places.
    travel /= np.abs(travel).max(initial=1e-30) * 10
    periods = [period for period in (shot.last, shot.last + shot.stride) if 0 < period < len(shot.values) - 1]
    for period in periods:
        span = len(shot.values) - 1 - period
        start, again = (
            np.hstack([part[at : at + span].reshape(span, -1) for part in (shot.values, rotations, travel)])
            for at in (0, period)
        )
        if np.abs(start - again).max() < 1e-3 < np.ptp(start, axis=0).max():
            return period
    if not loop or not periods:
        return None
    closed = np.allclose(shot.values[0], shot.values[shot.last], atol=1e-3)
    return periods[0] if closed and np.allclose(rotations[0], rotations[shot.last], atol=1e-3) else periods[-1]


def with_muscle_preview(shot: Shot, muscles: Indices) -> Shot:
    """The shot with each muscle in turn contracting, holding and releasing; they overlap if time is short."""
    times = np.arange(len(shot.values)) * shot.step
    length = max(shot.last, 1) * shot.step
    ends = np.cumsum(_PREVIEW_PHASES) * min(1, length / sum(_PREVIEW_PHASES))
    gap = min(ends[-1], (length - ends[-1]) / max(len(muscles) - 1, 1))
    values = shot.values.copy()
    for turn, muscle in enumerate(muscles):
        own = times - turn * gap
        values[:, muscle] = smoothstep(own, ends[1], ends[0]) * smoothstep(own, ends[2], ends[3])
    return replace(shot, values=values)
