"""The preview of muscles is baked only into a scene in which nothing is animated."""

import bpy
import numpy as np
import pytest
from support.baking import activate, add_cube, key, push_down, sliders
from support.performing import dab, key_control

from face_dynamics.face_dynamics_addon.simulation import staleness, update_bake

ops = bpy.ops.face_dynamics


def slide(struct, path="location", values=(0, 1)):
    for frame, value in zip((1, 20), values, strict=True):
        old = getattr(struct, path)
        setattr(struct, path, [value] * len(old) if hasattr(old, "__len__") else value)
        struct.keyframe_insert(path, frame=frame)


def add_camera():
    bpy.ops.object.camera_add(location=(0, -3, 0))
    return bpy.context.object


def add_prop():
    cube = add_cube("Open")
    cube.location.x = 10
    return cube


def move_a_body_bone(face):
    activate(face.parent)
    bpy.ops.object.mode_set(mode="EDIT")
    face.parent.data.edit_bones.new("hand").tail = (1, 0, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    slide(face.parent.pose.bones["hand"])


def play_a_strip(_face):
    key(prop := add_prop(), "Open", {1: 0, 20: 1})
    push_down(prop)


def fade_a_material(face):
    face.data.materials.append(material := bpy.data.materials.new("Blush"))
    slide(material, "roughness")


def drop_a_prop(_face):
    add_prop()
    bpy.ops.rigidbody.object_add()


ANIMATION = {
    "a body bone": move_a_body_bone,
    "another mesh": lambda face: slide(next(obj for obj in face.parent.children if obj != face), "scale", (1, 1.1)),
    "the camera": lambda _: slide(add_camera()),
    "the lens": lambda _: slide(add_camera().data, "lens", (30, 50)),
    "a strip": play_a_strip,
    "a driver": lambda _: setattr(add_prop().driver_add("location", 2).driver, "expression", "frame / 9"),
    "a material": fade_a_material,
    "a rigid body": drop_a_prop,
    "a control": lambda face: key_control(face, "gravity", {1: 0, 20: 1}),
}


@pytest.fixture
def painted(face, scene):
    scene.frame_end = 24
    dab(face)
    return face


def contraction(face):
    return np.ptp(sliders(face, range(1, 25, 2))["Smile"])


@pytest.mark.slow
@pytest.mark.parametrize("what", ANIMATION)
def test_animating_anything_ends_the_preview(painted, scene, what):
    ops.simulate()
    assert contraction(painted) > 0.9
    ANIMATION[what](painted)
    activate(painted)
    assert staleness.is_stale(painted, scene)
    update_bake(painted, scene)
    assert contraction(painted) == 0 and not staleness.is_stale(painted, scene)


@pytest.mark.slow
def test_a_held_pose_and_a_heat_map_are_not_animation(painted, scene):
    slide(add_camera(), values=(3, 3))
    activate(painted)
    ops.simulate()
    ops.analyze()
    assert not staleness.is_stale(painted, scene)
    ops.simulate()
    assert contraction(painted) > 0.9
