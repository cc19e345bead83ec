"""Where a take plays now. The user may have moved, scaled or cut its strip, or moved or scaled its keyframes."""

from dataclasses import dataclass, replace

import numpy as np
from bpy.types import NlaStrip, Object

from ...core.arrays import Floats, Mask
from ..scene.animation import actions, nla
from ..scene.animation.actions import Channelbag
from .animated import animated_ids, bag_of_part
from .take_record import TakeRecord, read_record

_SAME_FRAME = 1e-3


@dataclass(frozen=True)
class Timing:
    """A frame f of the take as it was imported plays at `offset + scale * f`."""

    offset: float = 0.0
    scale: float = 1.0
    first: float = -np.inf
    last: float = np.inf
    """The ends of its strips."""
    is_linear: bool = True
    """False for a strip that is reversed, repeated, split or retimed by a curve."""

    def place(self, frames: Floats) -> Floats:
        """(S,): where frames of the import play."""
        return self.offset + self.scale * frames

    def plays(self, placed: Floats) -> Mask:
        """(S,): which of those are not cut off."""
        return (placed > self.first - _SAME_FRAME) & (placed < self.last + _SAME_FRAME)

    def extent(self, frames: Floats) -> tuple[float, float]:
        """The first and last frame at which a take with these frames plays."""
        ends = self.place(frames[[0, -1]]).clip(self.first, self.last) if self.is_linear else (self.first, self.last)
        return float(ends[0]), float(ends[1])


def strip_timing(among: list[NlaStrip], bag: Channelbag) -> Timing | None:
    """The timing of those of the strips that play the bag, if any do."""
    strips = [strip for strip in among if actions.bag_of(strip) == bag]
    if not strips:
        return None
    strip = strips[0]
    is_linear = len(strips) == 1 and strip.repeat <= 1 and not (strip.use_reverse or strip.use_animated_time)
    ends = min(each.frame_start for each in strips), max(each.frame_end for each in strips)
    return Timing(strip.frame_start - strip.scale * strip.action_frame_start, strip.scale, *ends, is_linear)


def take_timing(face: Object, take: str) -> Timing:
    """The timing of a take on the face's shape keys or, if it has no part there, on what it does move."""
    for animated in sorted(animated_ids(face), key=lambda each: (each.kind != "KEYS", each.obj != face)):
        for part in animated.parts(take):
            if (bag := bag_of_part(part)) and (record := read_record(bag)) and record.take == take:
                in_strip = part.in_strip or actions.playing(animated.owner) != bag
                strips = nla.strips(animated.owner) if part.in_strip else animated.source()[1]
                timing = (in_strip and strip_timing(strips, bag)) or Timing()
                keys = Timing() if record.in_strip and timing != Timing() else _keyframe_timing(bag, record)
                return replace(
                    timing, offset=timing.offset + timing.scale * keys.offset, scale=timing.scale * keys.scale
                )
    return Timing()


def _keyframe_timing(bag: Channelbag, record: TakeRecord) -> Timing:
    """How all of the take's keyframes were moved or scaled together, as told by curves that hold nothing else."""
    curves = actions.live_curves(bag)
    pure = [
        (curves[key], each) for key, each in record.channels.items() if each.driven and not each.under and key in curves
    ]
    ranges = np.array([curve.range()[:] for curve, _ in pure]).reshape(-1, 2)
    if not record.span or not pure or np.ptp(ranges, axis=0).max() > _SAME_FRAME:
        return Timing()
    scale = float(np.ptp(ranges[0]) / np.ptp(record.span)) if np.ptp(record.span) else 1.0
    complete = all(len(curve.keyframe_points) == each.keyframes for curve, each in pure)  # none added or deleted
    if abs(scale - 1) * np.ptp(record.span) < _SAME_FRAME:
        scale = 1.0
    return Timing(float(ranges[0, 0]) - scale * record.span[0], scale) if scale == 1 or complete else Timing()
