"""What colliders, wind and clinging lips add to a simulated face.

They act locally, so the soft keys cannot carry them. The flesh that they reach is solved node by node, on top of the
simulated sliders, and its motion is compressed into keys of its own.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from ...arrays import Floats, Indices, Mask
from ...progress import Progress, no_progress
from ..controls import Controls
from ..shots.compression import CompressedMotion, needed_samples
from ..shots.retiming import flesh_clock
from ..shots.shot import Shot, find_period
from .cloud import Cloud
from .stepper import Instant, Stepper
from .touched_skin import TouchedSkin
from .unfolding import Unfolder
from .world import Touch, World

_SETTLING = 0.5  # seconds before the first frame, in which the skin takes up what touches it then
_CALM, _QUICK = 0.0015, 0.002  # metres on a real head that anything moves in a step of the usual length
_JOLT = 6.0  # how much more a change of speed counts against a calm than a steady speed does
_SLOWEST = 1 / 8  # Below this Time Scale the steps get no shorter.


def acts_on_skin(world: World, controls: Controls) -> bool:
    """Whether there is anything for `simulate_touch` to solve."""
    return bool(world.colliders or world.airflow or controls.lip_stickiness)


def simulate_touch(
    face: TouchedSkin, shot: Shot, values: Floats, controls: Controls, world: World, progress: Progress = no_progress
) -> Touch | None:
    """For the simulated sliders `values` (F, K). None if nothing moves the skin."""
    with threadpool_limits(1):
        clouds = [Cloud(collider, face.tissue.skin.head) for collider in world.colliders]
        reached, moves = face.reach(clouds, values, len(shot.values))
        moving = face.around(reached) | (face.around_flesh() if world.airflow or controls.lip_stickiness else False)
        if not moving.any():
            return None
        run = _Run(face, shot, values, controls, world, clouds, moving, moves)
        run.settle()
        return run.record(progress)


@dataclass(eq=False)
class _Run:
    """One shot, stepped through from its first frame to its last."""

    face: TouchedSkin
    shot: Shot
    values: Floats
    controls: Controls
    world: World
    clouds: list[Cloud]
    moving: Mask
    """(n,): the nodes that are solved."""
    moves: Floats
    """As `TouchedSkin.reach` gives them."""

    def __post_init__(self) -> None:
        skin, shot, controls = self.face.tissue.skin, self.shot, self.controls
        self._places, self._interval = _steps(shot, controls)
        self._stepper = Stepper(self.face, self.moving, self.clouds, controls)
        self._areas, self._metre = skin.areas[self.moving, None], skin.head.metre
        self._grips, self._amounts = shot.control("grip", controls), shot.control("amount", controls)
        self._tolerance = controls.touch_tolerance * self._metre

    def settle(self) -> None:
        """Hold the first frame for a while or, in a cycle, play its end."""
        settling, places = round(_SETTLING / self._interval), self._places
        world_repeats = self.controls.loop or not (self.world.colliders or self.world.airflow)
        is_cycle = world_repeats and find_period(self.shot, self.controls.loop)
        deque(self._follow(places[-settling - 1 : -1] if is_cycle and len(places) > 1 else np.zeros(settling)), 0)

    def record(self, progress: Progress) -> Touch | None:
        """Step through the shot, and compress the skin's motion."""
        shot, bones, unfolder, last = self.shot, self.face.bones, Unfolder(self.face, self.moving), -1
        recording = CompressedMotion(len(self._areas), self._tolerance)
        too_deep = np.zeros((len(self.clouds), shot.frames), bool)
        solved: list[float] = []
        for sample, displacement in self._follow(self._places):
            if displacement is not None:
                offsets = unfolder.unfolded(sliders := self._sliders(sample), displacement)
                recording.add(len(solved), bones.before_skinning(sliders, self.moving, offsets) if bones else offsets)
            solved.append(sample)
            frame = round(sample / shot.stride)
            too_deep[:, min(last + 1, frame) : frame + 1] |= self._stepper.too_deep[:, None]
            progress("Touching the skin", frame + 1, shot.frames)
            last = frame
        return self._as_keys(recording, solved, _frames_by_name(self.clouds, too_deep))

    def _as_keys(self, recording: CompressedMotion, solved: list[float], deep: dict[str, Indices]) -> Touch | None:
        """Of a recording with a step at each of the `solved` places among the shot's samples."""
        shot, (local, levels) = self.shot, recording.keys(len(solved))
        shapes = np.zeros((len(local), len(self.moving), 3))
        shapes[:, self.moving] = local
        if not len(local):
            return Touch(shapes, np.arange(float(shot.frames)), np.empty((shot.frames, 0)), deep) if deep else None
        levels = np.column_stack([np.interp(np.arange(shot.last + 1), solved, key) for key in levels.T])
        kept = needed_samples(local, levels, shot.stride, 2 * self._tolerance)
        return Touch(shapes, kept / shot.stride, levels[kept], deep, recording.missed / self._metre)

    def _follow(self, way: Floats) -> Iterator[tuple[float, Floats | None]]:
        """Step along some places, and give the displacement at the first, the last, and most of the others."""
        yield way[0], self._step(way[0], way[0], 1)
        index = 0
        while index < len(way) - 1:
            length, before = self._length_after(way[index : index + 3]), way[index]
            index += max(int(length), 1)
            if length < 1:
                self._step((before + way[index]) / 2, before, length)
                before = (before + way[index]) / 2
            yield way[index], self._step(way[index], before, length)

    def _step(self, sample: float, before: float, length: float) -> Floats | None:
        at, airflow = round(sample), self.world.airflow
        forces = airflow(sample)[self.moving] * self._areas * min(self._amounts[at], 1) if airflow else None
        wind = forces if forces is not None and forces.any() else None
        seconds, grip, near = length * self._interval, float(self._grips[at]), bool(self.moves[at] >= 0)
        return self._stepper.step(Instant(sample, before, seconds, self._sliders(sample), grip, near, wind))

    def _length_after(self, stretch: Floats) -> float:
        """Of the next step, from the next places. It is doubled in a calm, and halved for a quick touch."""
        stepper, interval, metre = self._stepper, self._interval, self._metre
        move = self.moves[int(stretch[0]) : int(np.ceil(stretch[-1])) + 1].max(initial=-1)
        travel = move * (stretch[1] - stretch[0])
        own, jolt = stepper.speed * interval, _JOLT * stepper.response.acceleration * interval**2
        if len(stretch) > 2 and not self.world.airflow and max(travel, own, jolt) < _CALM * metre:
            return 2
        dented = move >= 0 and stepper.response.size > _QUICK * metre
        return 0.5 if dented and max(travel, own) > _QUICK * metre else 1

    def _sliders(self, sample: float) -> Floats:
        values, (frame, share) = self.values, divmod(sample / self.shot.stride, 1)
        return np.asarray((1 - share) * values[int(frame)] + share * values[min(int(frame) + 1, len(values) - 1)])


def _frames_by_name(clouds: list[Cloud], marked: Mask) -> dict[str, Indices]:
    """The frames that `marked` (clouds, F) has for each name. One object may be several clouds."""
    names = np.array([cloud.collider.name for cloud in clouds], object)
    return {name: np.flatnonzero(marked[names == name].any(axis=0)) for name in names[marked.any(axis=1)]}


def _steps(shot: Shot, controls: Controls) -> tuple[Floats, float]:
    """Places among the shot's samples that are evenly spaced in the flesh's time, and the seconds between them."""
    scales = shot.control("time_scale", controls)[: shot.last + 1]
    clock, interval = flesh_clock(shot, scales), shot.step * float(np.clip(scales.min(), _SLOWEST, 1))
    count = round(clock[-1] / interval) + 1
    return np.interp(np.linspace(0, clock[-1], count), clock, np.arange(len(clock))), interval
