"""What single channels do over time.

Where one F-curve decides, that is evaluated. Otherwise Blender steps a scratch scene that holds no geometry.
"""

from collections import Counter
from collections.abc import Hashable
from functools import lru_cache
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, Key, PoseBone, Scene

from ....core.arrays import Floats
from ..clock import time_stretch
from . import actions, nla
from .actions import CurvePath
from .stepping import depend_on, go_to, graph_of, stage_for

_FEW_BONES = 6  # as many as head motion and gaze may need
_FEW_CHANNELS = 300  # Reading this many takes less time than evaluating a large rig again.


def read_value(owner: ID, channel: CurvePath) -> float:
    """What a channel is now."""
    value: Any = owner.path_resolve(channel[0])
    return float(value[channel[1]] if hasattr(value, "__len__") else value)


def write_values(owner: ID, values: dict[CurvePath, float]) -> None:
    """Set channels, other than those whose key, bone or property is gone."""
    for (path, index), value in values.items():
        holder, name = _split(path)
        try:
            struct: Any = owner.path_resolve(holder) if holder else owner
            found: Any = struct.path_resolve(name) if name.startswith("[") else getattr(struct, name)
        except (ValueError, AttributeError):
            continue
        if hasattr(found, "__len__"):
            found[index] = value
        elif name.startswith("["):
            struct[bpy.utils.unescape_identifier(name[2:-2])] = type(found)(value)
        else:
            setattr(struct, name, type(found)(value))
    owner.update_tag()


def animated_channels(owner: ID) -> set[CurvePath]:
    """All that the data-block's active action, NLA and drivers animate."""
    driven = {(curve.data_path, curve.array_index) for curve in actions.drivers(owner) if not curve.mute}
    active = None if nla.has_solo_track(owner) else actions.playing(owner)
    return {*actions.live_curves(active), *nla.animated_channels(owner), *driven}


class Playback:
    """The channels of any data-block. It remembers what it has read, so it lasts until the animation changes."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._stacks: dict[ID, Stack] = {}

    def evaluate(self, owner: ID, path: str, index: int, frames: Floats) -> Floats:
        """(F,): the channel as it plays, through NLA and drivers."""
        stack, channel = self.stack(owner), (path, index)
        curve = stack.curves.get(channel)
        if channel in stack.driven or (stack.mixed if curve else channel in stack.in_strips):
            return stack.sample(channel, frames)
        if not curve:
            return np.full(len(frames), read_value(owner, channel))
        values = actions.evaluate_curve(curve, frames)
        if (key := actions.split_key_path(path)) and key[1] == "value":
            block = cast(Key, owner).key_blocks[key[0]]
            return np.clip(values, block.slider_min, block.slider_max)
        return values

    def is_direct(self, keys: Key) -> bool:
        """Whether each slider is just its curve in the active action, so that no frames have to be stepped through.

        Another curve may move a slider's range, and whether a muted group is silent depends on Blender's version.
        """
        stack = self.stack(keys)
        curves = actions.curves(stack.active)
        only_sliders = len(actions.value_curves(stack.active)) == len(curves)
        muted_group = any(curve.group and curve.group.mute for curve in curves)
        return only_sliders and not (muted_group or stack.driven or stack.mixed or stack.in_strips)

    def rest(self, owner: ID, path: str, index: int, frames: Floats) -> Floats:
        """(F,): a bone's channel in the rest pose. An object has none, so its first frame stands for one."""
        holder, name = _split(path)
        struct: Any = owner.path_resolve(holder) if holder else owner
        if isinstance(struct, PoseBone) and not name.startswith("["):
            return np.full(len(frames), cast(Any, struct.bl_rna.properties[name]).default_array[index])
        return np.repeat(self.evaluate(owner, path, index, frames[:1]), len(frames))

    def stack(self, owner: ID) -> "Stack":
        if owner not in self._stacks:
            self._stacks[owner] = Stack(self.scene, owner)
        return self._stacks[owner]


class Stack:
    """One data-block's drivers, over its active action, over its NLA."""

    def __init__(self, scene: Scene, owner: ID) -> None:
        self.scene, self.owner = scene, owner
        animation = actions.animation_of(owner)
        self.active = None if nla.has_solo_track(owner) else actions.playing(owner)
        self.curves = actions.live_curves(self.active)
        self.mixed = nla.is_blended(owner) or bool(animation and animation.use_tweak_mode)
        self.driven = {(curve.data_path, curve.array_index) for curve in actions.drivers(owner) if not curve.mute}
        self.in_strips = nla.animated_channels(owner)
        self._samples: dict[tuple[CurvePath, Hashable, int], Floats] = {}
        self._steppings: Counter[tuple[Hashable, int]] = Counter()

    def sample(self, channel: CurvePath, frames: Floats, state: Hashable = None) -> Floats:
        """Step through the frames once for the channel and its kin: all the sliders, or all of one bone.

        All that are keyed are kin if they are few, or once a few bones have been asked for, as on a face of bones.
        A caller that has muted part of the stack names that `state`, so that its samples are kept apart.
        """
        stamp = hash(frames.tobytes())
        if (channel, state, stamp) not in self._samples:
            holder, animated = _split(channel[0])[0], {*self.driven, *self.in_strips, *self.curves}
            kin = {other for other in animated if isinstance(self.owner, Key) or _split(other[0])[0] == holder}
            self._steppings[state, stamp] += 1
            if self._steppings[state, stamp] > _FEW_BONES or len(animated - self.driven) <= _FEW_CHANNELS:
                kin |= animated - self.driven
            channels = list({channel, *(other for other in kin if exists(self.owner, other))})
            columns = _step(self.scene, self.owner, channels, frames).T
            self._samples.update({(each, state, stamp): v for each, v in zip(channels, columns, strict=True)})
        return self._samples[channel, state, stamp]


def _step(scene: Scene, owner: ID, channels: list[CurvePath], frames: Floats) -> Floats:
    """(F, C): the channels as Blender evaluates them."""
    values = np.empty((len(frames), len(channels)))
    with stage_for(scene, [owner]) as (stage, probe):
        paths = (f"{path}[{i}]" if hasattr(owner.path_resolve(path), "__len__") else path for path, i in channels)
        depend_on(probe, ((owner, path) for path in paths))
        stage.frame_set(scene.frame_current)
        graph = graph_of(stage)
        evaluated = owner.evaluated_get(graph)
        for row, frame in enumerate((frames / time_stretch(scene)).tolist()):  # The given frames are the curves' own.
            go_to(stage, frame)
            values[row] = [read_value(evaluated, channel) for channel in channels]
    return values


def exists(owner: ID, channel: CurvePath) -> bool:
    """Whether the channel's key, bone or property is still there."""
    try:
        read_value(owner, channel)
    except (ValueError, TypeError, IndexError):
        return False
    return True


@lru_cache(4096)
def _split(path: str) -> tuple[str, str]:
    """The path to what holds a property, and the property: its name or, if it is a custom one, `["name"]`."""
    if path.endswith('"]'):
        start = path.rindex('["')  # A quote inside a name is escaped, so this cannot be part of one.
        return path[:start], path[start:]
    holder, _, name = path.rpartition(".")
    return holder, name
