"""Long shots, in which bones are evaluated at a few samples. They are judged on the evaluated mesh at every frame."""

import bpy
import numpy as np
import pytest
from support.baking import key, world
from support.props import move
from support.skinning import HINGE, add_bones, bone_for_key

from face_dynamics.face_dynamics_addon.face.face import Face
from face_dynamics.face_dynamics_addon.scene.animation.playback import Playback
from face_dynamics.face_dynamics_addon.scene.armature.influences import deciding_curves
from face_dynamics.face_dynamics_addon.scene.armature.joints import Joint
from face_dynamics.face_dynamics_addon.simulation import source

FRAMES = range(1, 241)


def wander(part, path, size, every):
    levels = np.random.default_rng(every).uniform(-size, size, (len(FRAMES), 3))
    move(part, dict(zip(FRAMES[::every], levels, strict=False)), path)


@pytest.mark.slow
@pytest.mark.parametrize("by_the_clock", [False, True])
def test_a_heavy_rig_is_followed_through_a_walk_and_a_spike(face, scene, by_the_clock):
    scene.frame_end = FRAMES[-1]
    bone_for_key(face, "jawOpen", "jaw")
    bone_for_key(face, "mouthSmileLeft", "smile")
    rig = add_bones(face, {f"hair {number}": HINGE for number in range(260)})
    jaw, smile = rig.pose.bones["jaw"], rig.pose.bones["smile"]
    move(rig, {1: (0, 0, 0), 240: (0, -8, 0)})
    move(jaw, {frame: (0.25 * (frame * 7 % 11) / 11, 0, 0) for frame in FRAMES[::9]}, "rotation_euler")
    move(smile, {99: (0, 0, 0), 100: (0.004, 0, 0.006), 101: (0, 0, 0)})
    if by_the_clock:
        smile.driver_add("location", 1).driver.expression = "0.005 * (frame == 170)"
    steps = []
    bpy.app.handlers.frame_change_post.append(lambda *_: steps.append(1))
    try:
        read = Face(face)
        sampled = source.sample_source(read, scene)
    finally:
        bpy.app.handlers.frame_change_post.pop()

    skin, frames = read.anatomy.skin, sampled.shot.on_frames
    local = skin.points + np.tensordot(sampled.bones.values[frames], sampled.bones.shapes, 1)
    poses = sampled.shot.poses[frames]
    placed = local @ poses[..., :3].swapaxes(1, 2) + poses[:, None, :, 3]
    assert np.linalg.norm(placed - world(face, FRAMES)[:, skin.vertices], axis=2).max() < 0.0004
    assert (len(steps) > len(FRAMES)) == by_the_clock


@pytest.fixture
def rig(face):
    """Under the head are "lip" and "control", and under the lip is "tip". Only the control is animated."""
    rig = add_bones(face, dict.fromkeys(("lip", "control", "tip"), HINGE))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["tip"].parent = rig.data.edit_bones["lip"]
    bpy.ops.object.mode_set(mode="OBJECT")
    wander(rig.pose.bones["control"], "location", 0.01, 100)
    return rig


def deciding(rig):
    curves = deciding_curves([Joint(rig, "lip")], Playback(bpy.context.scene))
    return curves and {curve.data_path for curve in curves}


def constrain(rig, bone, kind, **settings):
    constraint = rig.pose.bones[bone].constraints.new(kind)
    for name, value in settings.items():
        setattr(constraint, name, value)
    return constraint


def drive(rig, expression="var", kind="SINGLE_PROP", **settings):
    driver = rig.pose.bones["lip"].driver_add("location", 0).driver
    driver.expression, variable = expression, driver.variables.new()
    variable.type = kind
    for name, value in settings.items():
        setattr(variable.targets[0], name, value)


def bend(rig):
    lip = rig.data.bones["lip"]
    lip.bbone_segments, lip.bbone_handle_type_end = 4, "ABSOLUTE"
    lip.bbone_custom_handle_end = rig.data.bones["control"]


def skin_to_control(rig):
    target = constrain(rig, "lip", "ARMATURE").targets.new()
    target.target, target.subtarget = rig, "control"


def push_down(rig):
    animation = rig.animation_data
    animation.nla_tracks.new().strips.new("Strip", 1, animation.action)
    animation.action = None


LINKS = {
    "constraint": lambda rig: constrain(rig, "lip", "COPY_LOCATION", target=rig, subtarget="control"),
    "IK of a child": lambda rig: constrain(rig, "tip", "IK", target=rig, subtarget="control", chain_count=2),
    "armature constraint": skin_to_control,
    "bendy handle": bend,
    "transform driver": lambda rig: drive(rig, kind="TRANSFORMS", id=rig, bone_target="control"),
    "property driver": lambda rig: drive(rig, id=rig, data_path='pose.bones["control"].location[0]'),
}
UNKNOWNS = {
    "frame": lambda rig: drive(rig, "frame"),
    "Python": lambda rig: drive(rig, "[var][0]"),
    "scene": lambda rig: drive(rig, id_type="SCENE", id=bpy.context.scene, data_path="frame_current"),
    "geometry": lambda rig: constrain(rig, "lip", "SHRINKWRAP", target=rig.children[0]),
    "cache": lambda rig: constrain(rig, "head", "TRANSFORM_CACHE"),
    "strip": lambda rig: (LINKS["constraint"](rig), push_down(rig)),
}


@pytest.mark.parametrize("link", LINKS)
def test_a_control_counts_once_something_links_it_to_the_bone(rig, link):
    assert deciding(rig) == []
    LINKS[link](rig)
    assert deciding(rig) == {'pose.bones["control"].location'}


def test_a_key_that_drives_a_bone_counts(face, rig):
    for name in ("jawOpen", "jawLeft"):
        key(face, name, {1: 0, 9: 1})
    drive(rig, id_type="KEY", id=face.data.shape_keys, data_path='key_blocks["jawOpen"].value')
    assert deciding(rig) == {'key_blocks["jawOpen"].value'}


@pytest.mark.parametrize("unknown", UNKNOWNS)
def test_curves_do_not_decide_a_bone_that_follows_something_else(rig, unknown):
    UNKNOWNS[unknown](rig)
    assert deciding(rig) is None
