"""The poses of a rig's controls that come nearest to the face model's expressions."""

from collections.abc import Iterable

import numpy as np

from ....core.arrays import Floats
from ....core.fitting.target_shapes import probe_face
from ....core.poses.jacobian import measure_jacobian
from ....core.poses.pose import ControlChannel, Pose
from ....core.poses.search import search_poses
from ....core.progress import Progress, no_progress
from ..rig import FaceRig
from .controls import candidate_channels, describe, rig_joints
from .measuring import NoFaceFound, resting

__all__ = ["NoFaceFound", "find_poses"]


def find_poses(
    rig: FaceRig, channels: Iterable[str], progress: Progress = no_progress, landmarks: Floats | None = None
) -> dict[str, Pose]:
    """The poses of those of the channels that the rig's face controls can make. The rig is left as it was.

    Gaze is left to the eyes. `landmarks` (8, 3) are in the world, on the character as it is posed. Without them the
    face is looked for, and `NoFaceFound` is raised if there is none.
    """
    wanted = [name for name in channels if not name.startswith(("eyeLook", "tongue"))]
    if not wanted or not (found := candidate_channels(rig, joints := rig_joints(rig))):
        return {}
    progress("Fitting the face", 0, None)
    with resting(rig, joints.posed, found, landmarks) as rest:
        face = probe_face(rest.points, rest.stage.triangles, rest.landmarks)
        controls, targets = describe(rig, joints, found, rest.values, face.fitted.to_head), face.targets
        rest.stage.keep(face.vertices)

        def named(offsets: Floats) -> dict[ControlChannel, float]:
            return {found[index]: offsets[index] for index in np.flatnonzero(offsets)}

        def deform(offsets: Floats) -> Floats:
            return face.at_probes(rest.motion(named(offsets), face.vertices))

        columns = measure_jacobian(deform, controls, targets.is_face, targets.is_still, progress)
        poses = search_poses(deform, controls, columns, targets, wanted, progress) if columns else {}
    return {channel: Pose.of(named(offsets), quality) for channel, (offsets, quality) in poses.items()}
