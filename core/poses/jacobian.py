"""Measuring how a rig's control channels move a face, in few evaluations. Metres, in the head's space.

Controls that move different skin are nudged together (Curtis, Powell and Reid, 1974), and those far from the face are
ruled out in groups.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Mask
from ..geometry.surface import lengths
from ..progress import Progress

Deform = Callable[[Floats], Floats]
"""From offsets (C,) of the control channels to how far each probe moves (P, 3)."""

_NUDGE = 0.002
_NOISE = 5e-6  # Less motion than this is rounding.
_FRINGE = 0.01  # Skin that a control moves by less than this share of the most is not its own.
_LEAST_GAIN = 0.03  # A channel that moves the skin by less than this share of its own travel is of no use.
_MOST_TRAVEL = 0.06  # No expression moves a control, or the skin, further.
_MOST_TURN = 0.02  # the same for a turn or a scale, at the lever that `ControlRanges.sizes` has
_ELSEWHERE = 0.5  # A face control moves the skull and the neck by less than this share of what it moves the face.
_FURTHEST = (np.pi / 2, 4.0)  # how far a slider with no limit is tried: as a rotation, and as a location
_SHRINKINGS = 8
_FULL = 0.99  # the share of its motion at which a slider has reached its end
_STEP = "Measuring the controls"


@dataclass(frozen=True, eq=False)
class ControlRanges:
    """C control channels, in their own units."""

    owners: Indices
    """(C,): a label that the channels of one bone or object share."""
    sizes: Floats
    """(C,): the metres that a unit moves the control itself."""
    limits: Floats
    """(C, 2): the least and the greatest offset."""
    is_location: Mask
    is_slider: Mask
    """(C,): whether each direction may do something else, and come to an end, as through a driver."""
    is_near: Mask
    """(C,): whether the control is on the head."""


class Column(NamedTuple):
    """What one channel does: both ways or, for a slider, one way."""

    channel: int
    motion: Floats
    """(P, 3), for a unit."""
    low: float
    high: float
    has_end: bool = False
    """Whether it is a slider, for which the bound other than 0 is its full travel."""


def measure_jacobian(
    deform: Deform, controls: ControlRanges, face: Mask, still: Mask, progress: Progress
) -> list[Column]:
    """The columns of the channels that move the probes `face` (P,), and leave the probes `still` (P,) in place."""
    steps = _NUDGE / controls.sizes * np.where(controls.limits[:, 1] > 0, 1, -1)

    def nudged(channels: Indices, shares: Floats | float = 1) -> Floats:
        offsets = np.zeros(len(steps))
        offsets[channels] = steps[channels] * shares
        return deform(offsets)

    def is_of_face(motion: Floats) -> bool:
        on_face = lengths(motion[face]).max()
        return bool(on_face > _NOISE and lengths(motion[still]).max(initial=0) < _ELSEWHERE * on_face)

    def supports(groups: Sequence[Indices]) -> Iterator[tuple[Indices, Mask]]:
        """Those of the controls that move the face, with the probes that each moves, by bisection."""
        channels = np.concatenate(groups)
        motion = nudged(channels, 1 + np.sin(channels) / 2)  # Unequal steps do not cancel.
        if len(groups) == 1 and is_of_face(motion):
            yield channels, lengths(motion) > max(_NOISE, _FRINGE * lengths(motion).max())
        elif len(groups) > 1 and lengths(motion[face]).max() > _NOISE:
            yield from supports(groups[: len(groups) // 2])
            yield from supports(groups[len(groups) // 2 :])

    linear = ~controls.is_slider & controls.limits.any(axis=1)
    groups = [np.flatnonzero(linear & (controls.owners == owner)) for owner in np.unique(controls.owners[linear])]
    far = [group for group in groups if not controls.is_near[group[0]]]
    batches = [[group] for group in groups if controls.is_near[group[0]]] + [far] * bool(far)
    at_ends = (deform(ends * controls.is_slider) for ends in _furthest(controls).T)
    slides = controls.is_slider.any() and any(lengths(motion).max() > _NOISE for motion in at_ends)
    sliders: list[int] = np.flatnonzero(controls.is_slider & slides).tolist()
    total, columns, moving = 2 * len(batches) + len(sliders), list[Column](), list[tuple[Indices, Mask]]()
    for done, channel in enumerate(sliders):
        progress(_STEP, done, total)
        found = (_slide(deform, controls, channel, end) for end in controls.limits[channel] if end)
        columns += [each for each in found if each and is_of_face(each.motion * (each.low + each.high))]
    for done, batch in enumerate(batches, len(sliders)):
        progress(_STEP, done, total)
        moving += supports(batch)

    rounds = _colour([(channel, support) for channels, support in moving for channel in channels])
    for done, members in enumerate(rounds):
        progress(_STEP, total - len(batches) + done * len(batches) // len(rounds), total)
        motion = nudged(np.array(list(members)))
        for channel, support in members.items():
            if lengths(own := motion * support[:, None]).max() > _LEAST_GAIN * _NUDGE:
                columns.append(Column(channel, (own / steps[channel]).astype(np.float32), *_bounds(controls, channel)))
    return columns


def _furthest(controls: ControlRanges) -> Floats:
    """(C, 2): how far each channel is tried as a slider."""
    unlimited = np.outer(np.take(_FURTHEST, controls.is_location.astype(int)), (-1, 1))
    return np.where(np.isfinite(controls.limits), controls.limits, unlimited)


def _bounds(controls: ControlRanges, channel: int) -> Floats:
    most = (_MOST_TRAVEL if controls.is_location[channel] else _MOST_TURN) / controls.sizes[channel]
    return np.asarray(controls.limits[channel].clip(-most, most))


def _colour(supports: list[tuple[int, Mask]]) -> list[dict[int, Mask]]:
    """Greedy colouring: sets of channels of which no two move the same probe."""
    rounds: list[tuple[Mask, dict[int, Mask]]] = []
    for channel, support in sorted(supports, key=lambda each: -each[1].sum()):
        if not (free := next((each for each in rounds if not (each[0] & support).any()), None)):
            rounds.append(free := (np.zeros_like(support), {}))
        free[0][support], free[1][channel] = True, support
    return [members for _, members in rounds]


def _slide(deform: Deform, controls: ControlRanges, channel: int, limit: float) -> Column | None:
    """A slider's secant from 0 to where it stops moving the face, which is no further than `limit`."""

    def at(offset: float) -> Floats:
        return deform(offset * (np.arange(len(controls.owners)) == channel))

    has_end = bool(np.isfinite(limit))
    end = float(_furthest(controls)[channel, int(limit > 0)])
    if lengths(full := at(end)).max() < _NOISE:
        return None
    for _ in range(_SHRINKINGS):
        share = float(np.linalg.norm(part := at(end / 4)) / np.linalg.norm(full))
        if share < _FULL:
            break
        end, full, has_end = end / 4, part, True
    if share > 1 / (4 * _FULL) and np.linalg.norm(at(end / 4 / share)) > _FULL * np.linalg.norm(full):
        end, has_end = end / 4 / share, True
    if has_end and lengths(full).max() < _MOST_TRAVEL:
        return Column(channel, full / end, min(end, 0), max(end, 0), True)
    # It carries the skin itself, as a jaw does whose turn a corrective key reads.
    bound = float(_bounds(controls, channel)[int(limit > 0)])
    step = np.sign(limit) * _NUDGE / controls.sizes[channel]
    return Column(channel, at(step) / step, min(bound, 0), max(bound, 0))
