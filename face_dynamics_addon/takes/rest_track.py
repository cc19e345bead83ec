"""The NLA track under a data-block's takes, which holds the values that their channels have outside them.

Where no strip covers a channel that the NLA animates, Blender gives it the property's default. That is not the value
that the user set, and for a shape key in Blender 5 it is 1.
"""

from collections.abc import Collection, Mapping
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, Action, NlaTrack

from ..scene.animation import actions, nla
from ..scene.animation.actions import Channelbag, CurvePath
from .strips import REST, holds_take, is_rest, live_strips
from .take_record import is_take

_NAME = "Rest"


def ensure(owner: ID) -> NlaTrack | None:
    """The rest track, added under the lowest take if there is none. None if a library's take lies in the way."""
    tracks = nla.tracks(owner)
    if found := _find(tracks):
        return found
    lowest = next((index for index, track in enumerate(tracks) if holds_take(track)), len(tracks))
    if tracks and not lowest and not nla.can_lift(tracks[0]):
        return None
    strip = nla.add_strip(owner, _new_bag(owner, {}), 1, 2, tracks[max(lowest - 1, 0)] if tracks else None)
    strip.extrapolation = "HOLD"
    if tracks and not lowest:
        nla.lift(owner, tracks[0], nla.tracks(owner)[1])
    return _find(nla.tracks(owner))


def is_missing(tracks: list[NlaTrack]) -> bool:
    """Whether a take plays in these live tracks, and their data-block lacks a rest track that it could be given."""
    every = nla.tracks(tracks[0].id_data) if tracks else []
    blocked = every and holds_take(every[0]) and not nla.can_lift(every[0])
    return any(map(holds_take, tracks)) and not _find(every) and not blocked


def update(owner: ID, unkeyed: Mapping[CurvePath, float], also: Collection[CurvePath] = ()) -> None:
    """Have the track hold the channels that only takes animate, and `also` those. It goes with the last take."""
    has_takes = any(map(holds_take, nla.tracks(owner)))
    track = ensure(owner) if has_takes and nla.live_tracks(owner) else _find(nla.tracks(owner))
    if not track:
        return
    tracks = nla.tracks(owner)  # `ensure` may have replaced one.
    (strip,) = filter(is_rest, track.strips)
    old, strips = cast(Action, strip.action), nla.strips_in(track for track in tracks if not track.mute)
    of_takes = nla.channels_of([each for each in strips if is_take(actions.bag_of(each))])
    own = nla.channels_of([each for each in live_strips(owner) if not is_take(actions.bag_of(each))])
    values = {each: np.float32(unkeyed[each]) for each in sorted(of_takes.union(also) - own) if each in unkeyed}
    track.mute = not values
    if old.library:
        return
    held = {channel: curve.evaluate(1) for channel, curve in actions.live_curves(actions.bag_of(strip)).items()}
    if not has_takes:
        actions.animation_of(owner).nla_tracks.remove(track)
    elif values and values != held:  # A new action, since a copy of the character may share the old one.
        actions.assign(strip, _new_bag(owner, values))
    if not old.users:
        bpy.data.actions.remove(old)
        for each in filter(is_rest, nla.strips(owner)):
            each.action.name = _NAME


def _find(tracks: list[NlaTrack]) -> NlaTrack | None:
    return next((track for track in tracks if any(map(is_rest, track.strips))), None)


def _new_bag(owner: ID, values: Mapping[CurvePath, Any]) -> Channelbag:
    bag = actions.new_bag(owner, _NAME)
    bag.action[REST] = True
    for (path, index), value in values.items():
        actions.write_curve(bag, path, np.ones(1), np.array([value]), index)
    return bag
