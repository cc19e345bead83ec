"""The shape that a channel still lacks once its pose is played."""

import numpy as np

from ...core.arrays import Floats
from ...core.fitting.registration import fit_face
from ...core.poses.pose import ControlChannel
from ..retarget.posing.controls import rig_joints
from ..retarget.posing.measuring import resting
from ..retarget.rig import FaceRig
from ..scene.character import mesh_of
from ..scene.mesh.reading import vertex_positions

_STEP = 0.002  # of the mesh's size
_COLLAPSED = 0.1  # Where a pose squashes the skin to less than this share, no key undoes that.


def missing_shape(rig: FaceRig, channel: str, offsets: dict[ControlChannel, float], landmarks: Floats | None) -> Floats:
    """(N, 3) in the face's own space: the face model's shape for the channel, less what the offsets do."""
    vertices = np.arange(len(mesh_of(rig.face).vertices))
    with resting(rig, rig_joints(rig).posed, list(offsets), landmarks) as rest:
        wanted = fit_face(rest.points, rest.stage.triangles, rest.landmarks).offsets(channel)[vertices]
        made, step = rest.motion(offsets, vertices), _STEP * float(np.ptp(vertex_positions(rig.face), axis=0).max())
        turns = np.empty((len(vertices), 3, 3))  # Bones turn a key's offsets along with the skin.
        for axis in range(3):
            with rest.stage.face_shifted(axis, step):
                turns[..., axis] = (rest.motion(offsets, vertices) - made) / step
    return np.asarray(np.einsum("nij,nj->ni", np.linalg.pinv(turns, _COLLAPSED), wanted - made))
