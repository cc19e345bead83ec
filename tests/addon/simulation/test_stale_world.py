"""A bake knows when a collider or a force field has changed."""

import bpy
import pytest
from support.baking import activate, key, reopen
from support.props import add_arm, add_ball, add_rigid_body, move

from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.simulation.staleness import source_fingerprint


@pytest.fixture
def ball(smiling):
    """It swells, and passes the head. A wind blows."""
    ball = add_ball()
    move(ball, {1: (1, 0, 0), 9: smiling.matrix_world @ smiling.data.vertices[0].co})
    ball.shape_key_add(name="Basis")
    ball.shape_key_add(name="Swell").data[0].co.x += 0.01
    key(ball, "Swell", {1: 0, 9: 1})
    move(ball.modifiers.new("Twist", "SIMPLE_DEFORM"), {1: 0, 9: 1}, "angle")
    bpy.ops.object.effector_add(type="WIND")
    move(bpy.context.object.field, {1: 0, 9: 5}, "strength")
    activate(smiling)
    return ball


def test_each_change_is_noticed(smiling, scene, ball):
    wind, settings = bpy.data.objects["Wind"], smiling.face_dynamics
    changes = [
        lambda: setattr(ball.scale, "x", 2),
        lambda: setattr(actions.curves(actions.playing(ball))[0].keyframe_points[0].co, "y", 2),
        lambda: setattr(ball.data.shape_keys.key_blocks["Swell"].data[3].co, "x", 0.1),
        lambda: key(ball, "Swell", {5: 0}),
        lambda: setattr(ball.collision, "cloth_friction", 9),
        lambda: ball.modifiers.new("Smooth", "SUBSURF"),
        lambda: setattr(ball.modifiers["Smooth"], "levels", 2),
        lambda: add_ball(name="Other"),
        lambda: setattr(bpy.data.objects["Other"].data.vertices[0].co, "x", 0.1),
        lambda: add_rigid_body(bpy.data.objects["Other"]),
        lambda: setattr(scene.gravity, "z", -1),
        lambda: bpy.data.objects.remove(bpy.data.objects["Other"]),
        lambda: setattr(ball, "hide_viewport", True),
        lambda: setattr(wind.rotation_euler, "x", 1),
        lambda: setattr(wind.field, "noise", 1),
        lambda: move(wind.field, {9: 50}, "strength"),
        lambda: setattr(settings, "field_weight", 2),
        lambda: setattr(settings, "use_fields", False),
        lambda: setattr(settings, "self_touch", True),
        lambda: add_arm(smiling, (0.1, 0, 0)),
        lambda: setattr(bpy.data.objects["Body"].data.vertices[0].co, "x", 0.3),
    ]
    for index, change in enumerate(changes):
        before = source_fingerprint(smiling, scene)
        change()
        assert source_fingerprint(smiling, scene) != before, index


def test_what_does_not_act_on_the_face_is_not_noticed(smiling, scene, ball, tmp_path):
    smiling.face_dynamics.self_touch = True
    before = source_fingerprint(smiling, scene)
    for frame in (1, 5, 9):
        scene.frame_set(frame)
        assert source_fingerprint(smiling, scene) == before
    ball.name, ball.collision.thickness_outer, ball.modifiers.active = "Renamed", 0.5, ball.modifiers[0]
    add_ball(collides=False)
    for obj in smiling.parent.children:
        obj.modifiers.new("Collision", "COLLISION")
    assert source_fingerprint(smiling, scene) == before
    assert source_fingerprint(reopen(tmp_path / "shot.blend"), bpy.context.scene) == before
