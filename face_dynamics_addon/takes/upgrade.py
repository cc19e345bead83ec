"""Giving the take actions of format version 1 what they need to be laid over changed animation."""

import bpy
import numpy as np
from bpy.types import ID, FCurve, Object, Scene

from ...core.arrays import Floats
from ...core.takes import metadata
from ..retarget.binding import bind
from ..scene.animation import actions
from ..scene.animation.actions import Channelbag, CurvePath
from . import switching, take_record
from .animated import animated_ids
from .base_animation import TakePlayback
from .layering import joint_motion
from .take_record import ChannelRecord, TakeRecord
from .writing import TakeAction, whole_span


def upgrade_takes(face: Object, scene: Scene) -> None:
    """Upgrade the records of the face's takes. No curve changes. The action of a library is replaced by a copy."""
    for animated in (each for each in animated_ids(face) if not each.obj.library):
        while old := [(bag, its) for bag in animated.bags() if (its := take_record.read_record(bag)) and not its.span]:
            bag, record = old[-1]  # The lowest goes first. Copying it changes those above.
            record.in_strip = any(part.in_strip and part.action == bag.action for part in animated.parts(record.take))
            record.span = _span(bag, record)
            _upgrade(TakeAction(animated, animated.unshare(bag) if bag.action.library else bag, record), face, scene)
            switching.update_rest(animated)


def _span(bag: Channelbag, record: TakeRecord) -> tuple[int, int]:
    """From the take's metadata, which one of its actions holds."""
    records = ((action, take_record.read_record(actions.first_bag(action))) for action in bpy.data.actions)
    found = (take_record.read_metadata(action) for action, its in records if its and its.take == record.take)
    frames = next((each.frames for each in found if each), np.array(bag.action.frame_range))
    return whole_span(frames[0], frames[-1])


def _upgrade(take: TakeAction, face: Object, scene: Scene) -> None:
    record, earlier = take.record, take_record.earlier_clip(take.bag, take.record)
    edited = actions.bag_fingerprint(take.bag) != record.fingerprint
    inherited = under.unkeyed if (under := take_record.read_record(earlier)) else {}
    curves, earlier_curves = actions.curves_by_channel(take.bag), actions.curves_by_channel(earlier)
    ours, theirs = (
        {channel: actions.curve_fingerprint(curve) for channel, curve in each.items()}
        for each in (curves, earlier_curves)
    )
    changed: dict[CurvePath, Floats] = {}
    under_now, bare = take.under(), take_record.first_animated(take.bag.action) - inherited.keys()
    for channel in dict.fromkeys([*ours, *theirs]):
        each = record.channels.setdefault(channel, ChannelRecord())
        each.driven = each.unkeyed is not None and (
            channel not in inherited or ours.get(channel) != theirs.get(channel)
        )
        if each.driven and channel in curves:
            each.under, each.written = theirs.get(channel, under_now(channel)), take.outside(curves[channel])
            if channel in theirs and (
                channel in bare or not _repeats(curves[channel], earlier_curves[channel], record)
            ):
                each.under = ""
                edges = actions.evaluate_curve(curves[channel], _edges(record))
                changed[channel] = np.full(2, each.unkeyed) if channel in bare else edges
        else:  # In an action that was never edited, a copy that differs from the earlier curve is out of date.
            each.under = each.written = (theirs if edited else ours).get(channel, "")
    if points := take.joint_points():
        frames = np.unique(np.vstack(list(points.values()))[:, 0].clip(*record.span or ()))
        _recover_motion(take, face, scene, changed, frames.astype(float))
    take.seal(edited, points)
    if any(each.under != theirs.get(channel, "") for channel, each in record.channels.items() if not each.driven):
        record.made_from = ""
        take_record.write_record(take.bag.action, record)


def _edges(record: TakeRecord) -> Floats:
    """The frames on either side of the take."""
    return np.add(record.span or (0, 0), (-1.0, 1.0))


def _repeats(curve: FCurve, earlier: FCurve, record: TakeRecord) -> bool:
    """Whether the curve is still the earlier one outside the take."""
    frames, (before, after) = actions.read_points(earlier)[:, 0], _edges(record)
    frames = np.r_[frames[(frames < before) | (frames > after)], before, after]
    return np.allclose(actions.evaluate_curve(curve, frames), actions.evaluate_curve(earlier, frames), atol=1e-4)


def _recover_motion(
    take: TakeAction, face: Object, scene: Scene, changed: dict[CurvePath, Floats], frames: Floats
) -> None:
    """Read back what the action adds to the joints.

    `changed` has the channels whose own curves were edited after the import, with their old values at the take's edges.
    A straight line between those is all that is known of what the take was added to.
    """
    bags = {
        animated.owner: bag
        for animated in animated_ids(face)
        for bag in animated.bags()
        if (record := take_record.read_record(bag)) and record.take == take.record.take
    }
    playback, curves = TakePlayback(scene, bags), {owner: actions.live_curves(bag) for owner, bag in bags.items()}

    def base(owner: ID, path: str, index: int, frames: Floats) -> Floats:
        if owner == take.animated.owner and (path, index) in changed:
            return np.interp(frames, _edges(take.record), changed[path, index])
        return playback.base(owner, path, index, frames)

    def evaluate(owner: ID, path: str, index: int, frames: Floats) -> Floats:
        curve = curves.get(owner, {}).get((path, index))
        return actions.evaluate_curve(curve, frames) if curve else playback.base(owner, path, index, frames)

    binding = bind(face)
    table = binding.read(frames, evaluate, base)
    parts = table[:, metadata.WEIGHTS], table[:, metadata.ROTATIONS], table[:, metadata.TRANSLATIONS]
    take_record.write_motion(take.bag.action, joint_motion(binding, frames, *parts))
