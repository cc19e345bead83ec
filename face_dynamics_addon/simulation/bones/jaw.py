"""The jaw bone, whose motion is kept apart from that of the other bones, since it is exact and shakes the flesh."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bpy.types import Depsgraph, Object, Scene
from mathutils import Matrix

from ....core.arrays import Floats
from ....core.dynamics.bone_motion import BoneMotion
from ....core.geometry.surface import lengths
from ...face.face import Face
from ...retarget.joints.face_features import bone_weights
from ...retarget.joints.skeleton import find_jaw
from ...retarget.linking import listed_links
from ...scene.animation import actions
from ...scene.animation.stepping import graph_of
from ...scene.armature.joints import Joint
from ...scene.mesh.reading import skinning_modifiers, vertex_positions
from .skinning import Skinning

_OPENING, _SWING, _SHIFT = np.radians(24), np.radians(6), 0.005  # of the jaw, when it is measured; the last in metres


class Jaw:
    """What the jaw alone does to the skin, as J shapes. There are none if the face has no jaw bone."""

    def __init__(self, skinning: Skinning, scene: Scene) -> None:
        self._skinning, self.joint = skinning, _find_jaw(skinning.face.obj)
        self._poses = _poses(self.joint, skinning.face) if self.joint else []
        self._from_rest = np.array([_from_rest(pose) for pose in self._poses]).reshape(-1, 12)
        self._to_values = np.linalg.pinv(self._from_rest)
        self.shapes = self._measure(self.joint, scene) if self.joint else np.empty((0, *skinning.rest.shape))
        """(J, m, 3)"""

    def values(self, graph: Depsgraph, copies: Mapping[Object, Object] | None = None) -> Floats:
        """(J,), after the jaw's constraints, in a scene that has evaluated its armature or else the `copies`."""
        if not self.joint:
            return np.empty(0)
        rig: Any = (copies[self.joint.owner] if copies else self.joint.owner).evaluated_get(graph)
        if not (bone := rig.pose.bones.get(self.joint.bone)):
            raise ReferenceError(f'The bone "{self.joint.bone}" was renamed or deleted.')
        local = rig.convert_space(pose_bone=bone, matrix=bone.matrix, from_space="POSE", to_space="LOCAL")
        return _from_rest(local) @ self._to_values

    def motion(self, others: Floats, values: Floats, tracked: bool) -> BoneMotion:
        """Of the jaw and of the shapes (B, m, 3) of other bones, at values (T, J + B)."""
        skinning, turns = self._skinning, np.empty((0, 3, 3))
        jaw, weights = skinning.on_all_nodes(self.shapes), np.zeros(len(skinning.face.anatomy.skin.points))
        if self.joint:
            to_mesh = self.joint.rest_matrix_in(skinning.face.obj)
            turns = to_mesh[:, :3] @ self._from_rest.reshape(-1, 3, 4)[..., :3] @ np.linalg.pinv(to_mesh[:, :3])
            rigid = skinning.on_all_nodes((skinning.rest - to_mesh[:, 3]) @ turns[:1].swapaxes(1, 2))
            weights = np.minimum(lengths(jaw[0]) / np.maximum(lengths(rigid[0]), 1e-30), 1)
        return BoneMotion(jaw, skinning.on_all_nodes(others), turns, weights, values, tracked)

    def _measure(self, joint: Joint, scene: Scene) -> Floats:
        shapes = []
        with self._skinning.resting(scene, [joint.owner]) as (stage, copies, probe):
            _release(jaw := Joint(copies[joint.owner], joint.bone))
            for pose in (Matrix.Identity(4), *self._poses):
                jaw.part.matrix_basis = pose
                stage.frame_set(scene.frame_start)
                shapes.append(vertex_positions(probe.evaluated_get(graph_of(stage))).astype(float))
        return np.nan_to_num(np.array(shapes[1:]) - shapes[0])


def _find_jaw(face: Object) -> Joint | None:
    """The bone that is named as the jaw or else, of those that jawOpen turns, the one that carries the most skin."""
    rigs = list(skinning_modifiers(face))
    if named := next(filter(None, map(find_jaw, rigs)), None):
        return named
    turns: dict[str, float] = {}
    for link in (link for link in listed_links(face) if link.channel == "jawOpen" and link.target):
        if link.kind == "JAW":
            turns[link.target] = np.inf
        for control, offset in link.pose.offsets:
            if control.kind == "rotation" and not control.object:
                turns[control.bone] = np.hypot(turns.get(control.bone, 0), offset)
    turned = (Joint(rig, name) for name in turns for rig in rigs if turns[name] > _SWING and name in rig.pose.bones)
    return max(turned, key=lambda bone: (len(bone_weights(face, bone)[0]), turns[bone.bone]), default=None)


def _poses(jaw: Joint, face: Face) -> list[Matrix]:
    """Local matrices that open the jaw, swing it, half open it (it moves in an arc), roll it and shift it."""
    head, forward = face.anatomy.skin.head, face.forward
    to_bone = np.linalg.pinv(jaw.rest_matrix_in(face.obj)[:, :3])
    left, up, ahead = np.array([np.cross(head.up, forward), head.up, forward]) @ to_bone.T
    turns = (_OPENING, left), (_SWING, up), (_OPENING / 2, left), (_SWING, ahead)
    shifts = [Matrix.Translation(_SHIFT * head.metre * way) for way in (left, up, ahead)]
    return [Matrix.Rotation(angle, 4, axis) for angle, axis in turns] + shifts


def _release(joint: Joint) -> None:
    """Turn off the drivers and constraints that hold it."""
    for curve in actions.drivers(joint.owner):
        curve.mute |= curve.data_path.startswith(joint.part.path_from_id() + ".")
    for constraint in joint.part.constraints:
        constraint.mute = True


def _from_rest(local: Matrix) -> Floats:
    return (np.array(local) - np.eye(4))[:3].ravel()
