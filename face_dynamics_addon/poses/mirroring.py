"""A pose, as the controls on the other side of the face make it."""

from collections import defaultdict

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.geometry.orientation import nearest_rotation
from ...core.poses.pose import TRANSFORMS, ControlChannel, Pose
from ..retarget.control_channels import joint_of, sliders_of
from ..retarget.rig import FaceRig
from ..scene.armature.joints import Joint

_NOISE = 1e-3  # of a control's offset, below which a part of its mirror image is dropped
_ASKEW = 0.05  # of the controls' extent, by which a control in the middle may be off it


def mirrored_pose(rig: FaceRig, pose: Pose, controls: list[ControlChannel]) -> Pose:
    """Among `controls`, a control's twin has its name with the side flipped or, failing that, its mirrored place."""
    left = rig.skeleton.axes[:, 0]
    mirror = np.eye(3) - 2 * np.outer(left, left)
    free = {(joint, each.kind, each.axis): each for each in controls if (joint := joint_of(rig, each))}
    joints = list(dict.fromkeys(joint for joint, _, _ in free))
    offsets: defaultdict[ControlChannel, float] = defaultdict(float)
    for control, offset in pose.offsets:
        joint = joint_of(rig, control)
        twin = joint and _twin(rig, joint, joints, mirror)
        if joint and twin and control.kind in TRANSFORMS:
            for axis, share in enumerate(_carried(joint, twin, control.kind, mirror)[:, control.axis]):
                if abs(share) > _NOISE and (twin, control.kind, axis) in free:
                    offsets[free[twin, control.kind, axis]] += share * offset
        else:
            bone, owner = (
                (twin.bone, control.object and rig.name_of(twin.owner)) if twin else (control.bone, control.object)
            )
            named = (
                ControlChannel(control.kind, bone, 0, name, owner)
                for name in (bpy.utils.flip_name(control.name), control.name)
            )
            if control.kind not in TRANSFORMS and (
                found := next((each for each in named if sliders_of(rig, each)), None)
            ):
                offsets[found] += offset
    return Pose.of(offsets)


def _twin(rig: FaceRig, joint: Joint, joints: list[Joint], mirror: Floats) -> Joint | None:
    """None if no control is near its mirrored place. A bone that is its twin by name may be locked."""
    alike = [each for each in joints if (each.owner == joint.owner if joint.bone else not each.bone)]
    flipped = bpy.utils.flip_name(joint.name)
    if flipped != joint.name and (named := next((each for each in alike if each.name == flipped), None)):
        return named
    if flipped != joint.name and joint.bone and flipped in joint.owner.pose.bones:
        return Joint(joint.owner, flipped)
    if joint not in alike:
        return joint
    places = np.array([each.pivot() for each in alike])
    head = rig.skeleton.head
    middle = head.pivot() if head and head.owner == joint.owner else (places.min(axis=0) + places.max(axis=0)) / 2
    distances, extent = np.linalg.norm(places - middle - mirror @ (joint.pivot() - middle), axis=1), np.ptp(places, 0)
    reach = max(distances[own := alike.index(joint)] / 2, _ASKEW * extent.max())
    distances[own] -= _NOISE * extent.max()  # Controls in the middle may share a place.
    return alike[int(distances.argmin())] if distances.min() <= reach else None


def _carried(joint: Joint, twin: Joint, kind: str, mirror: Floats) -> Floats:
    """(3, 3): from a joint's offsets to its twin's. A mirror reverses the sense of a turn."""
    if kind == "location":
        return np.asarray(np.linalg.pinv(twin.location_frame()) @ mirror @ joint.location_frame())
    change = nearest_rotation(twin.rotation_frame()).T @ mirror @ nearest_rotation(joint.rotation_frame())
    return np.asarray(change**2 if kind == "scale" else change * np.sign(np.linalg.det(change)))
