"""The sample head without keys, with a few face bones and poses for them."""

import bpy
import numpy as np
from support.figure import Figure
from support.rigs import world_points

from face_dynamics.core.poses.pose import ControlChannel, Pose
from face_dynamics.core.retarget.links import pose_link
from face_dynamics.face_dynamics_addon.retarget.binding import bind
from face_dynamics.face_dynamics_addon.retarget.linking import store_measured

PLACES = {"corner.L": (0.025, -0.096, 0.096), "corner.R": (-0.025, -0.096, 0.096), "chin": (0, -0.09, 0.06)}
SMILE = {ControlChannel("location", "corner.L", 0): 0.004, ControlChannel("location", "corner.L", 1): 0.006}
OPEN = {ControlChannel("rotation", "chin", 0): 0.4, ControlChannel("location", "corner.L", 1): -0.002}


def bone_face(**poses):
    """A `Figure` whose bones point up, so that their X is the world's. Its mapping has these poses, by channel."""
    figure = Figure()
    for obj in figure.meshes:
        obj.shape_key_clear()

    def add(bones):
        for name, place in PLACES.items():
            bone = bones.new(name)
            bone.head, bone.tail, bone.parent = place, np.add(place, (0, 0, 0.02)), bones["head"]

    figure.edit(add)
    points = world_points(figure.face)
    for name, place in PLACES.items():
        near = np.flatnonzero(np.linalg.norm(points - place, axis=1) < 0.015).tolist()
        figure.face.vertex_groups.new(name=name).add(near, 1, "REPLACE")
        figure.face.vertex_groups["head"].remove(near)
    if poses:
        link_poses(figure.face, **poses)
    return figure


def link_poses(face, **poses):
    """Give the face these poses and no others, as a preset does."""
    bind(face).store_links([pose_link(channel, Pose.of(offsets)) for channel, offsets in poses.items()])
    store_measured(face, [])


def add_board(face, bone="slider"):
    """An armature of its own, whose one bone's X drives a new key "shape1" that lifts the whole face by 1 cm."""
    board = bpy.data.objects.new("Board", bpy.data.armatures.new("Board"))
    bpy.context.collection.objects.link(board)
    board.location.x = 0.4
    bpy.context.view_layer.objects.active = board
    bpy.ops.object.mode_set(mode="EDIT")
    board.data.edit_bones.new(bone).tail = (0, 0, 0.02)
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.view_layer.objects.active = face
    variable = add_lift(face, "shape1").driver_add("value").driver.variables.new()
    face.data.shape_keys.animation_data.drivers[0].driver.type = "SUM"
    variable.type, target = "TRANSFORMS", variable.targets[0]
    target.id, target.bone_target, target.transform_space = board, bone, "LOCAL_SPACE"
    return board


def add_lift(face, name):
    if not face.data.shape_keys:
        face.shape_key_add(name="Basis")
    key = face.shape_key_add(name=name, from_mix=False)
    points = np.array([vertex.co for vertex in face.data.vertices]) + np.array([0, 0, 0.01])
    key.points.foreach_set("co", points.ravel())
    key.value = 0
    return key
