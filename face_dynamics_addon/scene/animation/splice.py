"""Setting a take's keys into a copy of an earlier curve, which plays as before on the frames around them."""

from typing import cast

import numpy as np
from bpy.types import FCurve

from ....core.arrays import Floats
from . import actions
from .actions import Channelbag
from .tracks import Track

Points = tuple[Floats, Floats]
"""Rising frames (P,), and values (P,)."""


def whole_frames(first: float, last: float) -> Floats:
    """Every whole frame from `first` to `last`."""
    return np.arange(np.ceil(first), np.floor(last) + 1)


def write_between(bag: Channelbag, track: Track, keys: Points, around: Points) -> FCurve:
    """A curve of straight lines through the keys, and through the points of `around` that lie beyond their ends."""
    frames, values = keys
    before, after = around[0] < frames[0], around[0] > frames[-1]
    frames = np.concatenate([around[0][before], frames, around[0][after]])
    values = np.concatenate([around[1][before], values, around[1][after]])
    return actions.write_curve(bag, track.path, frames, values, track.index, track.group)


def write_into(bag: Channelbag, track: Track, keys: Points, earlier: FCurve, reach: tuple[float, float]) -> FCurve:
    """A curve that is the keys, which start and end on whole frames, and the earlier curve from one frame away.

    Modifiers would act on the keys too, so a curve that has any is sampled, over its own range and `reach`.
    """
    before, after = keys[0][0] - 1, keys[0][-1] + 1
    if not actions.is_plain(earlier):
        first, last = cast(tuple[float, float], earlier.range())
        frames = np.concatenate(
            [whole_frames(min(reach[0], first, before), before), whole_frames(after, max(reach[1], last, after))]
        )
        return write_between(bag, track, keys, (frames, actions.evaluate_curve(earlier, frames)))

    knots = actions.read_points(earlier)[:, 0]
    outside = (knots <= before) | (knots >= after)
    if actions.is_polyline(earlier):
        frames = np.union1d(knots[outside], [before, after])
        return write_between(bag, track, keys, (frames, actions.evaluate_curve(earlier, frames)))

    # The two segments that the take cuts into are sampled; all the others keep their keyframes.
    left, right = knots[knots <= before][-1:], knots[knots >= after][:1]
    cut = [whole_frames(knot, before) for knot in left] + [whole_frames(after, knot) for knot in right]
    frames = np.unique(np.concatenate([[before, after], left, right, *cut]))
    curve = write_between(bag, track, keys, (frames, actions.evaluate_curve(earlier, frames)))
    if outside.any():
        actions.graft_keyframes(curve, earlier, outside, eased=~np.isin(knots, left))
    return curve
