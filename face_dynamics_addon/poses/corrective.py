"""The shape that a channel still lacks once its pose is played."""

import numpy as np

from ...core.arrays import Floats
from ...core.fitting.registration import fit_face
from ...core.poses.pose import ControlChannel
from ..retarget.posing.controls import rig_joints
from ..retarget.posing.measuring import resting
from ..retarget.rig import FaceRig
from ..scene.armature.joints import Joint
from ..scene.character import mesh_of


def missing_shape(rig: FaceRig, channel: str, offsets: dict[ControlChannel, float], landmarks: Floats | None) -> Floats:
    """(N, 3) in the face's own space: the face model's shape for the channel, less what the offsets do."""
    vertices = np.arange(len(mesh_of(rig.face).vertices))
    with resting(rig, rig_joints(rig).posed, list(offsets), landmarks) as rest:
        wanted = fit_face(rest.points, rest.stage.triangles, rest.landmarks).offsets(channel)[vertices]
        missing = wanted - rest.motion(offsets, vertices)
    return np.asarray(missing @ np.linalg.pinv(Joint(rig.face).rest_matrix()[:3, :3]).T)
