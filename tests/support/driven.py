"""A bare face on which tests build keys, bones and drivers, and a short take to play on it."""

import bpy
import numpy as np
from support.posed import points_at
from support.retargeted import retarget
from support.taking import load, read_csv, write_csv

from face_dynamics.face_dynamics_addon.scene.character import character_meshes
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import read_offsets, write_key

ops = bpy.ops.face_dynamics

LEFT, RIGHT, JAW = np.array([[0, 1, 1, 0, 0.3, 0.8], [0, 1, 0, 1, 0.7, 0.1], [0, 0, 0, 0, 0.5, 1]])
TAKE = {"eyeBlinkLeft": LEFT, "eyeBlinkRight": RIGHT, "jawOpen": JAW}


class Head:
    """The sample head's face alone, with no keys, and the shapes that three of them had."""

    def __init__(self, face, folder):
        self.face, self.rig, self.folder = face, face.parent, folder
        bpy.data.batch_remove(character_meshes(face))
        self.rest = points_at(face, 1)
        self.left, self.right, self.jaw = (read_offsets(face, name) for name in TAKE)
        self.left, self.right = self.left * (self.rest[:, :1] > 0), self.right * (self.rest[:, :1] < 0)
        face.shape_key_clear()
        bpy.context.scene.frame_end = len(LEFT)

    def key(self, name, offsets):
        write_key(self.face, name, offsets, (0, 1))
        return self.face.data.shape_keys.key_blocks[name]

    def usual_keys(self):
        return [self.key(name, shape) for name, shape in zip(TAKE, (self.left, self.right, self.jaw), strict=True)]

    def bone(self, name, head=(0, 0, 0), deforms=False):
        bpy.context.view_layer.objects.active = self.rig
        bpy.ops.object.mode_set(mode="EDIT")
        bone = self.rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.use_deform = head, np.add(head, (0, -0.08, -0.05)), deforms
        bone.parent = self.rig.data.edit_bones["head"]
        bpy.ops.object.mode_set(mode="OBJECT")
        bpy.context.view_layer.objects.active = self.face
        return self.rig.pose.bones[name]

    def jaw_bone(self, name):
        bone = self.bone(name, (0, -0.02, 0.125), deforms=True)
        self.chin = np.flatnonzero(np.linalg.norm(self.jaw, axis=1) > 0.015).tolist()
        self.face.vertex_groups.new(name=name).add(self.chin, 1, "REPLACE")
        for group in ("head", "neck"):
            self.face.vertex_groups[group].remove(self.chin)
        return bone

    def play(self):
        load(write_csv(self.folder / "take.csv", np.arange(len(LEFT)) / 24, **TAKE))

    def shown(self):
        """(3, F): how much of each shape the evaluated mesh has."""
        moved = np.array([(points_at(self.face, frame + 1) - self.rest).ravel() for frame in range(len(LEFT))])
        return np.linalg.lstsq(np.reshape([self.left, self.right, self.jaw], (3, -1)).T, moved.T, rcond=None)[0]

    def assert_exports(self, within=2e-3):
        ops.export_take(filepath=str(self.folder / "out.csv"))
        written = read_csv(self.folder / "out.csv")
        np.testing.assert_allclose([written[name] for name in TAKE], list(TAKE.values()), atol=within)

    def assert_plays(self, within=2e-3):
        self.play()
        np.testing.assert_allclose(self.shown(), list(TAKE.values()), atol=within)
        self.assert_exports(within)

    def retarget(self):
        return retarget(self.face, **dict.fromkeys(TAKE, 1))


def drive(holder, path, how, *sources, index=-1):
    """`how` is an expression of a and b, or a type of driver. A source is a data-block's path, or a bone's axis."""
    curve = holder.driver_add(path, index)
    if how.isupper():
        curve.driver.type = how
    else:
        curve.driver.expression = how
    for name, (owner, source) in zip("abc", sources, strict=False):
        variable = curve.driver.variables.new()
        variable.name, target = name, variable.targets[0]
        if isinstance(owner, bpy.types.PoseBone):
            variable.type = "TRANSFORMS"
            target.id, target.bone_target = owner.id_data, owner.name
            target.transform_type, target.transform_space = source, "LOCAL_SPACE"
        else:
            target.id_type, target.id, target.data_path = owner.id_type, owner, source
    return curve


def dial(owner, name, value=0.0):
    owner[name] = value
    owner.update_tag()
    return owner, f'["{name}"]'


def jaw_degrees(head, name):
    bpy.context.scene.frame_set(len(JAW))
    return np.degrees(head.rig.pose.bones[name].matrix_basis.to_quaternion().angle)
