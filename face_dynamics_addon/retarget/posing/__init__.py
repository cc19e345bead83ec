"""The poses of a rig's controls that come nearest to the face model's expressions."""

from collections.abc import Iterable

import numpy as np

from ....core.arrays import Floats
from ....core.fitting.target_shapes import probe_face
from ....core.poses.jacobian import measure_jacobian
from ....core.poses.pose import ControlChannel, Pose
from ....core.poses.search import search_poses
from ....core.progress import Progress, no_progress
from ....core.retarget.matching import match_meshes
from ...scene.sliders import upstream
from ..control_channels import is_free, sliders_of
from ..rig import FaceRig
from ..unknown_keys import needs_shapes
from .controls import RigJoints, candidate_channels, describe, rig_joints
from .detection import NoFaceFound, no_face
from .keys import link_by_shape
from .measuring import resting

__all__ = ["NoFaceFound", "find_poses"]

_FITTING = "Fitting the face"


def find_poses(
    rig: FaceRig, channels: Iterable[str], progress: Progress = no_progress, landmarks: Floats | None = None
) -> dict[str, Pose]:
    """The poses of those of the channels that the rig's face controls can make. The rig is left as it was.

    Gaze is left to the eyes, and a control that drives a linked key to that link. A key with an unknown name that is
    plainly a channel is a pose of that key alone. `landmarks` (8, 3) are in the world, on the character as it is
    posed. Without them the face is looked for, and `NoFaceFound` is raised if there is none.
    """
    channels, joints = list(channels), rig_joints(rig)
    links = match_meshes(list(rig.keys.values()), lambda name: bool(rig.movement(name)))
    by_shape: dict[str, Pose] = {}
    if needs_shapes(rig, links):
        progress(_FITTING, 0, None)
        if landmarks is None:
            matched = link_by_shape(rig, links)
        else:
            with resting(rig, joints.posed, [], landmarks) as rest:
                at_rest = rest.landmarks
            matched = link_by_shape(rig, links, at_rest)
        if matched is None:
            raise no_face(rig)
        keys = {link: ControlChannel("key", name=link.target) for link in matched if link.channel in channels}
        new = [link for link in keys if link not in links and is_free(rig, keys[link])]
        by_shape = {link.channel: Pose.of({keys[link]: link.weight}) for link in new}
        links = [link for link in matched if link not in keys or link in links]  # Other keys' controls are measured.

    wanted = [name for name in channels if name not in by_shape and not name.startswith(("eyeLook", "tongue"))]
    taken = {each for link in links for key in rig.key_sliders(link.target) for each in upstream(key)}
    free = [each for each in candidate_channels(rig, joints) if taken.isdisjoint(sliders_of(rig, each))]
    return by_shape | (_search(rig, joints, free, wanted, progress, landmarks) if wanted and free else {})


def _search(
    rig: FaceRig,
    joints: RigJoints,
    channels: list[ControlChannel],
    wanted: list[str],
    progress: Progress,
    landmarks: Floats | None,
) -> dict[str, Pose]:
    progress(_FITTING, 0, None)
    with resting(rig, joints.posed, channels, landmarks) as rest:
        face = probe_face(rest.points, rest.stage.triangles, rest.landmarks)
        controls, targets = describe(rig, joints, channels, rest.values, face.fitted.to_head), face.targets
        rest.stage.keep(face.vertices)

        def named(offsets: Floats) -> dict[ControlChannel, float]:
            return {channels[index]: offsets[index] for index in np.flatnonzero(offsets)}

        def deform(offsets: Floats) -> Floats:
            return face.at_probes(rest.motion(named(offsets), face.vertices))

        columns = measure_jacobian(deform, controls, targets.is_face, targets.is_still, progress)
        poses = search_poses(deform, controls, columns, targets, wanted, progress) if columns else {}
    return {channel: Pose.of(named(offsets), quality) for channel, (offsets, quality) in poses.items()}
