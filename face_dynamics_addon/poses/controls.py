"""The controls that an animator poses a face with, and the values from which a pose is counted."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from bpy.types import ID, Scene

from ...core.arrays import Floats
from ...core.poses.pose import TRANSFORMS, ControlChannel
from ...core.skin.roles import Part, part_of
from ..face.muscle_records import muscle_names
from ..retarget.binding import Binding
from ..retarget.control_channels import channels_of, sliders_of
from ..retarget.posed_controls import playable
from ..retarget.posing.controls import rig_joints
from ..scene.animation.playback import animated_channels, read_value
from ..scene.animation.tracks import Base
from ..scene.armature.constraints import hangs_from
from ..scene.armature.joints import Joint
from ..scene.sliders import Slider
from ..takes.base_animation import TakePlayback


def face_controls(binding: Binding) -> list[ControlChannel]:
    """The free channels of the bones on the head, of control boards, and of the character's keys and properties."""
    rig, head = binding.rig, binding.rig.skeleton.head
    joints, posed = rig_joints(rig), binding.routing.poses.controls
    in_poses = {each.bone for each in posed}

    def is_of_face(joint: Joint, channels: list[ControlChannel]) -> bool:
        if not head or joint.owner != rig.armature or joint.bone in in_poses or hangs_from(joint, head):
            return True
        moved = (slider for each in channels if each.kind in TRANSFORMS for slider in sliders_of(rig, each))
        return joint.bone not in rig.face.vertex_groups and (joint in joints.mapped or rig.is_read(moved))

    found = {joint: channels_of(rig, joint) for joint in joints.candidates}
    channels = [each for joint, own in found.items() if is_of_face(joint, own) for each in own]
    channels += [each for each in channels_of(rig, head) if each.kind == "property"] if head else []
    channels += [ControlChannel("property", name=name) for name in rig.properties("")]
    keys = {name for names in rig.keys.values() for name in names}.difference(muscle_names(rig.face))
    channels += [ControlChannel("key", name=name) for name in sorted(keys)]
    used = (each for each in channels if each.kind != "property" or rig.is_read(sliders_of(rig, each)))
    return playable(rig, [*posed, *used])


def neutral_values(binding: Binding, scene: Scene, controls: list[ControlChannel]) -> dict[Slider, float]:
    """What each control is when it is not posed: its animation without any take or, if it has none, its rest."""
    sliders = [slider for control in controls for slider in sliders_of(binding.rig, control) if not slider.driver]
    animated = {owner: animated_channels(owner) for owner in {slider.owner for slider in sliders}}
    playback, frames = TakePlayback(scene), np.array([scene.frame_current_final])
    posed = set(binding.routing.poses.sliders())
    rises: defaultdict[Slider, float] = defaultdict(float)
    for control, offset in (each for link in binding.links for each in link.pose.offsets if each[0].kind == "property"):
        for slider in sliders_of(binding.rig, control):
            rises[slider] += offset

    def neutral(slider: Slider) -> float:
        if slider.channel in animated[slider.owner]:
            return float(playback.base(slider.owner, *slider.channel, frames)[0])
        if slider.joint and slider.joint.bone:
            return float(playback.rest(slider.owner, *slider.channel, frames)[0])
        if slider.key and (slider in posed or part_of(slider.name) not in {Part.UNKNOWN, Part.BODY}):
            return 0.0
        if slider.key or slider.joint:  # It may shape the character, or place a control.
            return read_value(slider.owner, slider.channel)
        return _property_rest(slider, rises[slider])

    return {slider: neutral(slider) for slider in sliders}


def _property_rest(slider: Slider, rise: float) -> float:
    """Its default, unless that is just the 1 that Blender gives a new property. Poses add `rise` to it in all."""
    default = slider.property_settings["default"]
    rests_at_0 = rise > 0 or (rise == 0 and read_value(slider.owner, slider.channel) == 0)
    return 0.0 if default == 1 and slider.limits == (0, 1) and rests_at_0 else default


def holding(values: Mapping[Slider, float], otherwise: Base) -> Base:
    """An animation in which the sliders hold these values."""

    def evaluate(owner: ID, path: str, index: int, frames: Floats) -> Floats:
        value = values.get(Slider(owner, path, index))
        return otherwise(owner, path, index, frames) if value is None else np.full(len(frames), value)

    return evaluate
