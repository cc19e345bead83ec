"""Control channels on one rig: what each stands for, whether it may be keyed, and offsets to and from its values."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.poses.pose import TRANSFORMS, ControlChannel, ControlKind, add_rotation, rotation_offsets
from ..scene.animation.actions import value_path
from ..scene.animation.tracks import Base, Track
from ..scene.armature.constraints import is_mechanism
from ..scene.armature.joints import Joint, joint_at
from ..scene.sliders import Slider, float_properties
from .rig import FaceRig

_AXES = 3


def channels_of(rig: FaceRig, joint: Joint) -> list[ControlChannel]:
    """The channels of a bone or object that may be keyed: its transform's, then its custom properties."""
    own = "" if joint.bone and joint.owner == rig.armature else rig.name_of(joint.owner)
    found = [ControlChannel(kind, joint.bone, axis, object=own) for kind in TRANSFORMS for axis in range(_AXES)]
    own = "" if joint.owner in (rig.armature, rig.face) else own
    found += [ControlChannel("property", joint.bone, name=name, object=own) for name in _properties(joint)]
    return [channel for channel in found if is_free(rig, channel)]


def joint_of(rig: FaceRig, channel: ControlChannel) -> Joint | None:
    """The bone or object that has the channel, if the channel names one that exists."""
    owner = rig.object_named(channel.object) if channel.object else rig.armature if channel.bone else None
    joint = joint_at(owner, channel.bone)
    return joint if joint and joint.bone == channel.bone else None


def sliders_of(rig: FaceRig, channel: ControlChannel) -> list[Slider]:
    """What an offset changes, which is nothing if the rig lacks the channel. For a quaternion it is all four."""
    joint = joint_of(rig, channel)
    if channel.kind == "key":
        if not channel.object:
            return rig.key_sliders(channel.name)
        keys = joint and getattr(joint.owner.data, "shape_keys", None)
        return [Slider(keys, value_path(channel.name))] if keys and channel.name in keys.key_blocks else []
    if channel.kind == "property":
        named = _properties(joint) if joint else {} if channel.object or channel.bone else rig.properties("")
        return [named[channel.name]] if channel.name in named else []
    if not joint:
        return []
    sliders = _transform(joint, channel.kind)
    return [sliders[channel.axis]] if len(sliders) == _AXES else sliders


def is_free(rig: FaceRig, channel: ControlChannel) -> bool:
    """Whether the channel exists, and is neither locked, nor driven, nor on a bone of a rig's machinery."""
    joint = joint_of(rig, channel)
    if joint and (is_mechanism(joint) or (channel.kind == "location" and joint.connected)):
        return False
    if joint and channel.kind in TRANSFORMS and getattr(joint.part, f"lock_{channel.kind}")[channel.axis]:
        return False
    has_w = joint and channel.kind == "rotation" and joint.rotation != "rotation_euler"
    if joint and has_w and joint.part.lock_rotations_4d and joint.part.lock_rotation_w:
        return False
    free = [not slider.driver for slider in sliders_of(rig, channel)]
    return any(free) and (channel.kind == "key" or all(free))


def control_tracks(rig: FaceRig, offsets: Mapping[ControlChannel, Floats], frames: Floats, base: Base) -> list[Track]:
    """Tracks that add offsets (S,) to the animation `base` at frames (S,). The channels must be free."""
    values: dict[Slider, Floats] = {}
    turns: defaultdict[Joint, Floats] = defaultdict(lambda: np.zeros((len(frames), _AXES)))
    for channel, offset in offsets.items():
        sliders = sliders_of(rig, channel)
        if channel.kind == "rotation" and len(sliders) > 1 and (joint := joint_of(rig, channel)):
            turns[joint][:, channel.axis] = offset
        else:
            values |= {at: base(at.owner, *at.channel, frames) + offset for at in sliders if not at.driver}
    for joint, turn in turns.items():
        sliders = _transform(joint, "rotation")
        turned = add_rotation(read_sliders(sliders, frames, base), turn, joint.part.rotation_mode)
        values |= dict(zip(sliders, turned.T, strict=True))
    return [Track(at.owner, *at.channel, held, at.group, at.name) for at, held in values.items()]


def posed_values(rig: FaceRig, offsets: Mapping[ControlChannel, float], base: Base) -> dict[Slider, float]:
    """`control_tracks` for one pose, over an animation that holds still."""
    tracks = control_tracks(rig, {at: np.array([offset]) for at, offset in offsets.items()}, np.zeros(1), base)
    return {Slider(track.owner, track.path, track.index): float(track.values[0]) for track in tracks}


def read_offsets(
    rig: FaceRig, channels: Iterable[ControlChannel], frames: Floats, evaluate: Base, base: Base
) -> dict[ControlChannel, Floats]:
    """The inverse of `control_tracks`: what `evaluate` adds to `base` (S,), for those channels that exist."""
    found: dict[ControlChannel, Floats] = {}
    turns: dict[ControlChannel, Floats] = {}
    for channel in channels:
        sliders = sliders_of(rig, channel)
        if channel.kind == "rotation" and len(sliders) > 1 and (joint := joint_of(rig, channel)):
            if (whole := replace(channel, axis=0)) not in turns:
                after, before = (read_sliders(sliders, frames, each) for each in (evaluate, base))
                turns[whole] = rotation_offsets(after, before, joint.part.rotation_mode)
            found[channel] = turns[whole][:, channel.axis]
        elif sliders:
            found[channel] = (read_sliders(sliders[:1], frames, evaluate) - read_sliders(sliders[:1], frames, base))[
                :, 0
            ]
    return found


def _transform(joint: Joint, kind: ControlKind) -> list[Slider]:
    name = joint.rotation if kind == "rotation" else kind
    path = joint.path(name)
    return [Slider(joint.owner, path, index) for index in range(len(getattr(joint.part, name)))]


def _properties(joint: Joint) -> dict[str, Slider]:
    return float_properties([joint.part] if joint.bone else [joint.owner, joint.owner.data])


def read_sliders(sliders: list[Slider], frames: Floats, source: Base) -> Floats:
    """(S, n): what an animation gives the sliders at frames (S,)."""
    return np.column_stack([source(at.owner, *at.channel, frames) for at in sliders]).astype(float)
