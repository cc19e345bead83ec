"""What colliders, wind and clinging lips add to a simulated face.

They act locally, so the soft keys cannot carry them. The flesh that they reach is solved node by node, on top of the
simulated sliders, and its motion is compressed into keys of its own.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from ...arrays import Floats, Indices, Mask
from ...progress import Progress, no_progress
from ..controls import Controls
from ..shots.compression import Recording, needed_samples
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
        return _simulate(face, shot, values, controls, world, progress)


def _simulate(
    face: TouchedSkin, shot: Shot, values: Floats, controls: Controls, world: World, progress: Progress
) -> Touch | None:
    skin = face.tissue.skin
    clouds = [Cloud(collider, skin.head) for collider in world.colliders]
    reached, moves = face.reach(clouds, values, len(shot.values))
    moving = face.around(reached) | (face.around_flesh() if world.airflow or controls.lip_stickiness else False)
    if not moving.any():
        return None
    places, interval = _steps(shot, controls)
    stepper, areas = Stepper(face, moving, clouds, controls), skin.areas[moving, None]
    grips, amounts = shot.control("grip", controls), shot.control("amount", controls)

    def sliders(sample: float) -> Floats:
        frame, share = divmod(sample / shot.stride, 1)
        return np.asarray((1 - share) * values[int(frame)] + share * values[min(int(frame) + 1, len(values) - 1)])

    def instant(sample: float, before: float, length: float) -> Instant:
        at = round(sample)
        forces = world.airflow(sample)[moving] * areas * min(amounts[at], 1) if world.airflow else None
        blows = forces is not None and forces.any()
        near = bool(moves[at] >= 0)
        return Instant(
            sample, before, length * interval, sliders(sample), float(grips[at]), near, forces if blows else None
        )

    def length_after(stretch: Floats) -> float:
        """Of the next step, from the next places. It is doubled in a calm, and halved for a quick touch."""
        move = moves[int(stretch[0]) : int(np.ceil(stretch[-1])) + 1].max(initial=-1)
        travel, metre = move * (stretch[1] - stretch[0]), skin.head.metre
        own, jolt = stepper.speed * interval, _JOLT * stepper.response.acceleration * interval**2
        if len(stretch) > 2 and not world.airflow and max(travel, own, jolt) < _CALM * metre:
            return 2
        dented = move >= 0 and stepper.response.size > _QUICK * metre
        return 0.5 if dented and max(travel, own) > _QUICK * metre else 1

    def run(way: Floats) -> Iterator[tuple[float, Floats | None]]:
        """Step along some places, and give the displacement at the first, the last, and most of the others."""
        yield way[0], stepper.step(instant(way[0], way[0], 1))
        index = 0
        while index < len(way) - 1:
            length, before = length_after(way[index : index + 3]), way[index]
            index += max(int(length), 1)
            if length < 1:
                stepper.step(instant((before + way[index]) / 2, before, length))
                before = (before + way[index]) / 2
            yield way[index], stepper.step(instant(way[index], before, length))

    settling = round(_SETTLING / interval)
    world_repeats = controls.loop or not (world.colliders or world.airflow)
    is_cycle = world_repeats and find_period(shot, controls.loop)
    lead_in = places[-settling - 1 : -1] if is_cycle and len(places) > 1 else np.zeros(settling)
    deque(run(lead_in), 0)
    tolerance = controls.touch_tolerance * skin.head.metre
    recording, too_deep = Recording(len(areas), tolerance), np.zeros((len(clouds), shot.frames), bool)
    unfolder, last = Unfolder(face, moving), -1
    solved: list[float] = []
    for sample, displacement in run(places):
        if displacement is not None:
            offsets = unfolder.unfolded(sliders(sample), displacement)
            recording.add(
                len(solved), face.bones.before_skinning(sliders(sample), moving, offsets) if face.bones else offsets
            )
        solved.append(sample)
        frame = round(sample / shot.stride)
        too_deep[:, min(last + 1, frame) : frame + 1] |= stepper.too_deep[:, None]
        progress("Touching the skin", frame + 1, shot.frames)
        last = frame

    deep = _frames_by_name(clouds, too_deep)
    local, levels = recording.keys(len(solved))
    shapes = np.zeros((len(local), len(moving), 3))
    shapes[:, moving] = local
    if not len(local):
        return Touch(shapes, np.arange(float(shot.frames)), np.empty((shot.frames, 0)), deep) if deep else None
    levels = np.column_stack([np.interp(np.arange(shot.last + 1), solved, key) for key in levels.T])
    kept = needed_samples(local, levels, shot.stride, 2 * tolerance)
    return Touch(shapes, kept / shot.stride, levels[kept], deep, recording.missed / skin.head.metre)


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
