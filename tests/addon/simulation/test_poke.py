"""Simulate makes the evaluated skin meet what presses on it."""

import re

import bpy
import numpy as np
import pytest
from support.baking import key
from support.poking import SAMPLE_CORNER, Poke, touch_keys
from support.props import add_arm, add_ball, add_rigid_body

from face_dynamics.core.dynamics.shots import compression
from face_dynamics.core.geometry.surface import lengths
from face_dynamics.face_dynamics_addon.simulation import simulate, update_bake
from face_dynamics.face_dynamics_addon.simulation.staleness import is_stale

ops = bpy.ops.face_dynamics


@pytest.fixture
def poke(face):
    return Poke(face, SAMPLE_CORNER)


def test_the_skin_meets_a_ball_and_returns_to_rest(poke):
    assert poke.measure()["inside"] > 6
    ops.simulate()
    poke.assert_met()


@pytest.mark.slow
def test_a_note_says_when_the_most_keys_miss_the_tolerance(poke, face, scene, monkeypatch):
    scene.frame_end = 20
    monkeypatch.setattr(compression, "MOST_KEYS", 1)
    (note,) = simulate(face, scene).warnings
    said = float(re.search(r"up to ([\d.]+) mm", note)[1])
    assert len(touch_keys(face)) == 1 and "Tolerance" in note and 0.3 < said < 7


@pytest.mark.slow
def test_a_buried_collider_is_named_without_advice_to_animate_something(face, scene):
    scene.frame_end = 3
    add_ball().location = 0.02, -0.06, 0.105
    outcome = simulate(face, scene)
    assert "through the bone" in outcome.warnings[0] and outcome.summary == "No collider or field has moved the skin"


@pytest.mark.slow
def test_ten_seconds_need_few_keys(face):
    poke = Poke(face, SAMPLE_CORNER, seconds=10)
    ops.simulate()
    poke.assert_met()
    assert len(touch_keys(face)) <= 40


@pytest.mark.slow
def test_it_is_the_same_at_24_and_60_frames_a_second(face):
    motions = []
    for fps in (24, 60):
        bpy.context.scene.frame_set(1)
        poke = Poke(face, SAMPLE_CORNER, fps=fps)
        ops.simulate()
        motions.append(poke.motion())
        bpy.data.objects.remove(poke.ball)
    assert lengths(motions[0] - motions[1]).max() < 0.0005 < 0.005 < lengths(motions[0]).max()


@pytest.mark.slow
def test_a_collision_on_the_character_and_the_balls_thickness_change_nothing(poke, face):
    ops.simulate()
    before = poke.motion()
    poke.ball.collision.thickness_outer = 0.2
    for obj in face.parent.children:
        obj.modifiers.new("Collision", "COLLISION")
    ops.simulate()
    assert lengths(poke.motion() - before).max() < 1e-6 and before.any()


@pytest.mark.slow
def test_a_falling_rigid_body_dents_the_cheek_that_it_passes(poke, scene):
    scene.frame_end, scene.gravity.z = 30, -0.1
    poke.ball.animation_data_clear()
    poke.ball.location = poke.places[poke.pressed[0]] + (0, 0, 0.02)
    add_rigid_body(poke.ball)
    ops.simulate()
    deepest = []
    for frame in range(1, 20):
        points = poke.points(frame / 24)
        centre = np.array(poke.ball.matrix_world.translation)
        deepest.append([0.012 - lengths(each - centre).min() for each in (poke.rest, points)])
    unmoved, dented = np.array(deepest[12:]).max(axis=0)
    assert unmoved > 0.005 and dented < 0.001


@pytest.mark.slow
@pytest.mark.parametrize("joined", [False, True])
def test_with_self_touch_the_characters_hand_does_as_the_ball_does(poke, face, joined):
    bpy.data.objects.remove(poke.ball)
    count, start = len(poke.rest), np.array([0.4, 0, -0.3])
    add_arm(face, start, joined=joined)
    poke.key(face.parent.pose.bones["hand.L"], start)
    points = poke.points
    poke.points = lambda time: points(time)[:count]
    ops.simulate()
    assert not touch_keys(face)
    face.face_dynamics.self_touch = True
    ops.simulate()
    poke.assert_met()


@pytest.mark.slow
def test_an_export_follows_a_collider_whose_change_only_sampling_shows(poke, face, scene):
    scene.frame_end = 15
    key(face, "jawOpen", {1: 0, 15: 0.01})
    tree = bpy.data.node_groups.new("Swell", "GeometryNodeTree")
    for way in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
    first, scale, last = map(tree.nodes.new, ("NodeGroupInput", "GeometryNodeTransform", "NodeGroupOutput"))
    tree.links.new(first.outputs[0], scale.inputs[0])
    tree.links.new(scale.outputs[0], last.inputs[0])
    poke.ball.modifiers.new("Swell", "NODES").node_group = tree
    ops.simulate()
    assert update_bake(face, scene) == [] and lengths(poke.points(0.5) - poke.rest).max() > 0.005
    scale.inputs["Scale"].default_value = (0.2,) * 3
    assert not is_stale(face, scene) and "out of date" in update_bake(face, scene)[0]
    assert lengths(poke.points(0.5) - poke.rest).max() < 0.001
