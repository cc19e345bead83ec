"""What single channels do over time: as they play, and as they would without any take.

Where one F-curve decides, that is evaluated. Otherwise Blender steps a scratch scene that holds no geometry.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import dropwhile
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, FCurve, Key, PoseBone, Scene

from ...core.arrays import Floats
from . import actions, layers
from .actions import Channel, Clip
from .clock import time_stretch
from .stepping import go_to, stage_for
from .take_record import Record, chain, is_take, read_record


def read_value(owner: ID, channel: Channel) -> float:
    """What a channel is now."""
    value: Any = owner.path_resolve(channel[0])
    return float(value[channel[1]] if hasattr(value, "__len__") else value)


def write_values(owner: ID, values: dict[Channel, float]) -> None:
    """Set channels, other than those whose key, bone or property is gone."""
    for (path, index), value in values.items():
        try:
            found: Any = owner.path_resolve(path)
        except ValueError:
            continue
        holder, name = _split(path)
        struct: Any = owner.path_resolve(holder) if holder else owner
        if hasattr(found, "__len__"):
            found[index] = value
        elif name.startswith("["):
            struct[bpy.utils.unescape_identifier(name[2:-2])] = type(found)(value)
        else:
            setattr(struct, name, type(found)(value))
    owner.update_tag()


class Playback:
    """The channels of any data-block. It remembers what it has read, so it lasts until the animation changes."""

    def __init__(self, scene: Scene, over: Mapping[ID, Clip] | None = None) -> None:
        """`over` gives data-blocks a take's action to be read in place of their active one."""
        self._scene, self._over = scene, over or {}
        self._stacks: dict[ID, _Stack] = {}

    def evaluate(self, owner: ID, path: str, index: int, frames: Floats) -> Floats:
        """(F,): the channel as it plays, through NLA and drivers."""
        return self._stack(owner).evaluate((path, index), frames)

    def is_direct(self, keys: Key) -> bool:
        """Whether each slider is just its curve in the active action, so that no frames have to be stepped through.

        Another curve may move a slider's range, and whether a muted group is silent depends on Blender's version.
        """
        stack = self._stack(keys)
        curves = actions.curves(stack.active)
        only_sliders = len(actions.value_curves(stack.active)) == len(curves)
        muted_group = any(curve.group and curve.group.mute for curve in curves)
        return only_sliders and not (muted_group or stack.driven or stack.mixed or stack.in_strips)

    def base(self, owner: ID, path: str, index: int, frames: Floats) -> Floats:
        """(F,): the channel without any take. See `tracks.Base`."""
        return self._stack(owner).base((path, index), frames)

    def below(self, owner: ID, clip: Clip, channel: Channel, frames: Floats) -> Floats:
        """(F,): the channel as the NLA strips under a take's action play it, other takes included."""
        return self._stack(owner).sample(channel, frames, takes=clip)

    def rest(self, owner: ID, path: str, index: int, frames: Floats) -> Floats:
        """(F,): a bone's channel in the rest pose. An object has none, so its first frame stands for one."""
        holder, name = _split(path)
        struct: Any = owner.path_resolve(holder) if holder else owner
        if isinstance(struct, PoseBone) and not name.startswith("["):
            return np.full(len(frames), cast(Any, struct.bl_rna.properties[name]).default_array[index])
        return np.repeat(self.evaluate(owner, path, index, frames[:1]), len(frames))

    def unkeyed(self, owner: ID, channel: Channel) -> float:
        """The value that the channel had before any take moved it."""
        return self._stack(owner).unkeyed(channel)

    def _stack(self, owner: ID) -> "_Stack":
        if owner not in self._stacks:
            self._stacks[owner] = _Stack(self._scene, owner, self._over.get(owner))
        return self._stacks[owner]


class _Stack:
    """One data-block's drivers, over its active action, over its NLA."""

    def __init__(self, scene: Scene, owner: ID, over: Clip | None) -> None:
        self.scene, self.owner = scene, owner
        animation = actions.animation_of(owner)
        self.active = over or (None if actions.has_solo_track(owner) else actions.playing(owner))
        self.mixed = layers.is_blended(owner) or bool(animation and animation.use_tweak_mode)
        self.driven = {(curve.data_path, curve.array_index) for curve in actions.drivers(owner) if not curve.mute}
        self._clips: dict[Clip | None, tuple[dict[Channel, FCurve], Record | None]] = {}
        self._samples: dict[tuple[Channel, Clip | bool, int], Floats] = {}

    @cached_property
    def in_strips(self) -> set[Channel]:
        return layers.channels_of(layers.live_strips(self.owner))

    @cached_property
    def in_own_strips(self) -> set[Channel]:
        """What the artist's strips animate, as against those of takes."""
        strips = layers.live_strips(self.owner)
        return layers.channels_of([strip for strip in strips if not is_take(actions.clip_of(strip))])

    @cached_property
    def in_takes(self) -> list[Clip]:
        """The takes in strips, from the bottom up."""
        return layers.live_takes(self.owner)

    def evaluate(self, channel: Channel, frames: Floats) -> Floats:
        curve = self._open(self.active)[0].get(channel)
        if channel in self.driven or (self.mixed if curve else channel in self.in_strips):
            return self.sample(channel, frames, takes=True)
        if not curve:
            return np.full(len(frames), read_value(self.owner, channel))
        values = actions.evaluate_curve(curve, frames)
        if (key := actions.split_key_path(channel[0])) and key[1] == "value":
            block = cast(Key, self.owner).key_blocks[key[0]]
            return np.clip(values, block.slider_min, block.slider_max)
        return values

    def base(self, channel: Channel, frames: Floats) -> Floats:
        if self.mixed and not is_take(self.active) and channel in self._open(self.active)[0]:
            return self.sample(channel, frames, takes=False)
        for top in (self.active, *reversed(self.in_takes)):
            for curves, record in map(self._open, chain(top)):
                if channel not in curves:
                    break
                if not record or channel not in record.unkeyed:
                    return actions.evaluate_curve(curves[channel], frames)
        if channel in self.in_own_strips:
            return self.sample(channel, frames, takes=False)
        return np.full(len(frames), self.unkeyed(channel))

    def unkeyed(self, channel: Channel) -> float:
        records = (self._open(clip)[1] for clip in (self.active, *self.in_takes))
        known = (record.channels[channel].unkeyed for record in records if record and channel in record.channels)
        return next((value for value in known if value is not None), read_value(self.owner, channel))

    def _open(self, clip: Clip | None) -> tuple[dict[Channel, FCurve], Record | None]:
        if clip not in self._clips:
            self._clips[clip] = actions.live_curves(clip), read_record(clip)
        return self._clips[clip]

    def sample(self, channel: Channel, frames: Floats, takes: Clip | bool) -> Floats:
        """Step through the frames once for the channel and its kin: all the sliders, or all of one bone.

        With all takes, with none, or with those in strips under a clip.
        """
        stamp = hash(frames.tobytes())
        if (channel, takes, stamp) not in self._samples:
            animated = {*self.driven, *self.in_strips, *self._open(self.active)[0]}
            holder = _split(channel[0])[0]
            kin = (other for other in animated if isinstance(self.owner, Key) or _split(other[0])[0] == holder)
            channels = list({channel, *(other for other in kin if _exists(self.owner, other))})
            with _takes_playing(self.owner, takes):
                columns = _step(self.scene, self.owner, channels, frames).T
            self._samples.update({(each, takes, stamp): v for each, v in zip(channels, columns, strict=True)})
        return self._samples[channel, takes, stamp]


@contextmanager
def _takes_playing(owner: ID, takes: Clip | bool) -> Iterator[None]:
    """Inside the block, silence the takes that `_Stack.sample` leaves out."""
    active = actions.playing(owner)
    lifted = takes is not True and is_take(active)
    above = dropwhile(lambda each: takes and each[0] != takes, layers.switches(owner))
    muted = [switch for _, switch in above if not switch.mute]
    try:
        for switch in muted:
            switch.mute = True
        if lifted:
            actions.play(owner, None)
        yield
    finally:
        for switch in muted:
            switch.mute = False
        if lifted:
            actions.play(owner, active)


def _step(scene: Scene, owner: ID, channels: list[Channel], frames: Floats) -> Floats:
    """(F, C): the channels as Blender evaluates them."""
    values = np.empty((len(frames), len(channels)))
    with stage_for(scene, [owner]) as (stage, probe):
        driver = cast(Any, probe.driver_add("empty_display_size")).driver
        driver.type = "SUM"
        for path, index in channels:  # Blender evaluates only what something visible depends on.
            target = driver.variables.new().targets[0]
            target.id_type, target.id = owner.id_type, owner
            target.data_path = f"{path}[{index}]" if hasattr(owner.path_resolve(path), "__len__") else path
        stage.frame_set(scene.frame_current)
        graph = stage.view_layers[0].depsgraph
        assert graph
        evaluated = owner.evaluated_get(graph)
        for row, frame in enumerate((frames / time_stretch(scene)).tolist()):  # The given frames are the curves' own.
            go_to(stage, frame)
            values[row] = [read_value(evaluated, channel) for channel in channels]
    return values


def _exists(owner: ID, channel: Channel) -> bool:
    try:
        read_value(owner, channel)
    except (ValueError, TypeError, IndexError):
        return False
    return True


def _split(path: str) -> tuple[str, str]:
    """The path to what holds a property, and the property: its name or, if it is a custom one, `["name"]`."""
    if path.endswith('"]'):
        start = path.rindex('["')  # A quote inside a name is escaped, so this cannot be part of one.
        return path[:start], path[start:]
    holder, _, name = path.rpartition(".")
    return holder, name
