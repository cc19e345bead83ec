"""Which channels of a rig may be face controls, and how far each may go. Measuring decides which are."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from ....core.arrays import Floats
from ....core.model.building import NOSE_TIP, Similarity
from ....core.poses.jacobian import ControlRanges
from ....core.poses.pose import TRANSFORMS, ControlChannel
from ...scene.animation.stepping import dependencies
from ...scene.armature.constraints import is_mechanism
from ...scene.armature.joints import Joint, joint_at
from ...scene.armature.limits import local_limits
from ...scene.sliders import Slider
from ..control_channels import channels_of, is_free, joint_of, sliders_of
from ..rig import FaceRig

_MACHINERY = ("DEF-", "ORG-", "MCH-", "VIS_")
_LEVER = 0.02  # metres from a control at which its turn or its scale counts as travel
_ON_HEAD = 0.17  # metres from the tip of the nose
_WIDEST_RANGE = 1000.0  # A property with a wider range has none, and is tried from -1 to 1.


@dataclass(frozen=True)
class RigJoints:
    """The bones and objects that a character's meshes depend on."""

    posed: list[Joint]
    """All the bones that an animator may have moved from rest."""
    candidates: list[Joint]
    """The bones and objects that may be face controls: not the head, the eyes, or what those hang from."""
    mapped: set[Joint]
    """Those that an Action or a Transformation constraint reads."""


def rig_joints(rig: FaceRig) -> RigJoints:
    """Of the character's armature, and of all that its constraints, drivers and modifiers refer to."""
    objects = sorted((each for each in dependencies(rig.meshes) if isinstance(each, Object)), key=lambda obj: obj.name)
    bones = [Joint(obj, bone.name) for obj in objects if obj.type == "ARMATURE" for bone in obj.pose.bones]
    shapes = {bone.part.custom_shape for bone in bones}
    others = [Joint(obj) for obj in objects if obj.type != "ARMATURE" and obj not in {*shapes, *rig.keys, *rig.meshes}]
    constraints = (each for joint in (*bones, *others) for each in joint.part.constraints)
    mapped = (joint_at(each.target, each.subtarget) for each in constraints if each.type in {"ACTION", "TRANSFORM"})

    skeleton = rig.skeleton
    carrying = [Joint(rig.face), *filter(None, [skeleton.head])]
    taken = {*skeleton.controls(), *skeleton.eyes.values(), *(each for one in carrying for each in one.lineage())}
    for eye in skeleton.controls() - {skeleton.head, *skeleton.necks}:
        taken.update(eye.lineage())
    posed = [bone for bone in bones if not is_mechanism(bone)]
    free = (joint for joint in (*posed, *others) if joint not in taken and not joint.bone.startswith(_MACHINERY))
    return RigJoints(posed, [joint for joint in free if not joint.owner.library], set(filter(None, mapped)))


def candidate_channels(rig: FaceRig, joints: RigJoints) -> list[ControlChannel]:
    """The free transform channels of the candidates, and the custom properties that a driver reads."""
    found, candidates = [], set(joints.candidates)
    for joint in dict.fromkeys([*joints.candidates, *joints.posed]):
        if joint.bone.startswith(_MACHINERY) or not (joint in candidates or joint.part.keys()):
            continue
        channels = channels_of(rig, joint)
        moves = [each for each in channels if each.kind in {"location", "rotation"}]
        if joint in candidates:  # A scale is for a control that can do nothing else.
            found += moves or [each for each in channels if each.kind == "scale"]
        found += [each for each in channels if each.kind == "property"]
    found += [each for name in rig.properties("") if is_free(rig, each := ControlChannel("property", name=name))]
    return [each for each in dict.fromkeys(found) if each.kind != "property" or rig.is_read(sliders_of(rig, each))]


def describe(
    rig: FaceRig, joints: RigJoints, channels: list[ControlChannel], rest: dict[Slider, float], to_head: Similarity
) -> ControlRanges:
    """The channels as the core measures them, for a rig whose sliders have their values `rest`."""
    owners: dict[object, int] = {}
    rows = []
    for channel in channels:
        joint, sliders = joint_of(rig, channel), sliders_of(rig, channel)
        if not joint or channel.kind not in TRANSFORMS:
            limits = _range(sliders[0]) - rest[sliders[0]]
            rows.append((owners.setdefault(channel, len(owners)), _LEVER, limits, False, True, True))
            continue
        own = sliders[channel.axis + 1] if len(sliders) > 1 else sliders[0]
        limits = local_limits(joint, channel.kind)[:, channel.axis] - (rest[own] if len(sliders) == 1 else 0)
        is_slider = rig.is_read([own]) or joint in joints.mapped
        size = _LEVER
        if is_location := channel.kind == "location":
            size = float(np.linalg.norm(joint.location_frame()[:, channel.axis] @ to_head.matrix)) or _LEVER
        is_near = float(np.linalg.norm(to_head.apply(joint.pivot()) - NOSE_TIP)) < _ON_HEAD
        rows.append((owners.setdefault(joint, len(owners)), size, limits, is_location, is_slider, is_near))
    labels, sizes, limits, *flags = (np.array(column) for column in zip(*rows, strict=True))
    return ControlRanges(labels, sizes, limits.clip((-np.inf, 0), (0, np.inf)), *flags)


def _range(slider: Slider) -> Floats:
    """(2,): the values that a key's or a property's slider runs between."""
    limits = np.array(slider.limits)
    return np.where(np.abs(limits) > _WIDEST_RANGE, np.sign(limits), limits)
