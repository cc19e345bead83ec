"""The base animation: what channels would do without any take."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import dropwhile

import numpy as np
from bpy.types import ID, Scene

from ...core.arrays import Floats
from ..scene.animation import actions, nla
from ..scene.animation.actions import Channelbag, CurvePath
from ..scene.animation.playback import Playback, read_value
from . import strips
from .take_record import chain, is_corrections, is_take, read_record


class TakePlayback(Playback):
    """A `Playback` that can also look under takes."""

    def __init__(self, scene: Scene, over: Mapping[ID, Channelbag] | None = None) -> None:
        """`over` gives data-blocks a take's action to look under, in place of their active one."""
        super().__init__(scene)
        self._over = over or {}
        self._curves, self._record, self._chain = cache(actions.live_curves), cache(read_record), cache(chain)

    def base(self, owner: ID, path: str, index: int, frames: Floats) -> Floats:
        """(F,): the channel without any take. See `tracks.Base`."""
        channel, active = (path, index), self._active(owner)
        if self.stack(owner).mixed and not is_take(active) and channel in self._curves(active):
            return self.below(owner, None, channel, frames)
        for top in (active, *reversed(strips.live_takes(owner))):
            for bag in self._chain(top):
                curves, record = self._curves(bag), self._record(bag)
                if channel not in curves:
                    break
                if not record or channel not in record.unkeyed:
                    return actions.evaluate_curve(curves[channel], frames)
        own = [strip for strip in strips.live_strips(owner) if not is_take(actions.bag_of(strip))]
        if channel in nla.channels_of(own):
            return self.below(owner, None, channel, frames)
        return np.full(len(frames), self.unkeyed(owner, channel))

    def below(self, owner: ID, bag: Channelbag | None, channel: CurvePath, frames: Floats) -> Floats:
        """(F,): the channel with a take's action muted, and all takes above it. With no bag, all takes are."""
        stack = self.stack(owner)
        with _takes_muted(owner, bag):
            return stack.sample(channel, frames, state=(bag,))

    def unkeyed(self, owner: ID, channel: CurvePath) -> float:
        """The value that the channel had before any take moved it."""
        records = map(self._record, (self._active(owner), *strips.live_takes(owner)))
        known = (record.channels[channel].unkeyed for record in records if record and channel in record.channels)
        return next((value for value in known if value is not None), read_value(owner, channel))

    def _active(self, owner: ID) -> Channelbag | None:
        active = self.stack(owner).active
        return self._over.get(owner) or (None if is_corrections(active) else active)


@contextmanager
def _takes_muted(owner: ID, lowest: Channelbag | None) -> Iterator[None]:
    active = actions.playing(owner)
    unassigned = is_take(active) or is_corrections(active)
    above = dropwhile(lambda each: lowest and each[0] != lowest, strips.switches(owner))
    muted = [switch for _, switch in above if not switch.mute]
    try:
        for switch in muted:
            switch.mute = True
        if unassigned:
            actions.play(owner, None)
        yield
    finally:
        for switch in muted:
            switch.mute = False
        if unassigned:
            actions.play(owner, active)
