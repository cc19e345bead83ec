"""What colliders, wind and clinging lips add to a simulated face.

They act locally, so the soft keys cannot carry them. The flesh that they reach is solved node by node, on top of the
simulated sliders, and its motion is compressed into keys of its own.
"""

from itertools import pairwise

import numpy as np
from threadpoolctl import threadpool_limits

from ...arrays import Floats, Indices, Mask
from ...progress import Progress, no_progress
from ..controls import Controls
from ..retiming import flesh_clock
from ..shot import Shot, find_period
from .cloud import Cloud
from .compression import Recording, needed_samples
from .stepper import Instant, Stepper
from .touched_skin import TouchedSkin
from .world import Touch, World

_SETTLING = 0.5  # seconds before the first frame, in which the skin takes up what touches it then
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
    reached, near = face.reach(clouds, values, len(shot.values))
    moving = face.around(reached) | (face.around_flesh() if world.airflow or controls.lip_stickiness else False)
    if not moving.any():
        return None
    places, interval = _steps(shot, controls)
    stepper, areas = Stepper(face, moving, clouds, controls, interval), skin.areas[moving, None]
    grips, amounts = shot.control("grip", controls), shot.control("amount", controls)

    def instant(sample: float, before: float) -> Instant:
        frame, share = divmod(sample / shot.stride, 1)
        sliders = (1 - share) * values[int(frame)] + share * values[min(int(frame) + 1, len(values) - 1)]
        at = round(sample)
        forces = world.airflow(sample)[moving] * areas * min(amounts[at], 1) if world.airflow else None
        blows = forces is not None and forces.any()
        return Instant(sample, before, sliders, float(grips[at]), bool(near[at]), forces if blows else None)

    settling = round(_SETTLING / interval)
    lead_in = places[-settling - 1 : -1] if find_period(shot, controls.loop) else np.zeros(settling)
    for before, sample in pairwise([*lead_in[:1], *lead_in]):
        stepper.step(instant(sample, before))
    tolerance = controls.touch_tolerance * skin.head.metre
    recording, too_deep = Recording(len(areas), tolerance), np.zeros((len(clouds), shot.frames), bool)
    for step, sample in enumerate(places):
        frame = round(sample / shot.stride)
        if (displacement := stepper.step(instant(sample, places[max(step - 1, 0)]))) is not None:
            recording.add(step, displacement)
        too_deep[:, frame] |= stepper.too_deep
        progress("Touching the skin", frame + 1, shot.frames)

    deep = _frames_by_name(clouds, too_deep)
    local, levels = recording.keys(len(places))
    shapes = np.zeros((len(local), len(moving), 3))
    shapes[:, moving] = local
    if not len(local):
        return Touch(shapes, np.arange(float(shot.frames)), np.empty((shot.frames, 0)), deep) if deep else None
    levels = np.column_stack([np.interp(np.arange(shot.last + 1), places, key) for key in levels.T])
    kept = needed_samples(local, levels, shot.stride, 2 * tolerance)
    return Touch(shapes, kept / shot.stride, levels[kept], deep)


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
