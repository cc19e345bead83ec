"""Which keys and meshes Simulate bakes, and what it makes of the user's changes."""

import bpy
import numpy as np
import pytest
from support.baking import blocks, key, sliders, vertices
from support.performing import SHAKE, all_frames, curves_of, dab, secondary, turn_head

from face_dynamics.face_dynamics_addon import simulation
from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.scene.character import character_meshes, key_names
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import read_offsets

ops = bpy.ops.face_dynamics


@pytest.fixture(autouse=True)
def short_shot(scene):
    scene.frame_end = 40


@pytest.mark.slow
def test_the_first_press_plays_each_muscle_and_leaves_no_keyframes_behind(scene, face):
    scene.frame_end = 100
    dab(face)
    dab(face, "browInnerUp", (0, 0, 0.008), name="Brow")
    ops.simulate()
    played = sliders(face, all_frames())
    for name in ("Smile", "Brow"):
        assert played[name].max() > 1.05
        assert played[name][[0, -1]] == pytest.approx(0, abs=0.01)
    assert played["Smile"].argmax() + 24 < played["Brow"].argmax()
    ops.clear_bake()
    assert not bpy.data.actions
    assert not any(block.value for block in blocks(face)[1:])


def test_rig_keys_only_shows_a_muscle_with_the_keys_that_exist(face):
    vertex = dab(face)
    key(face, "Smile", {5: 0, 7: 1})
    names = key_names(face)
    face.face_dynamics.rig_keys_only = True
    keyed, added = secondary(face)
    assert key_names(face) == names
    assert not sliders(face, all_frames())["Smile"].any()
    wanted, shown = (mesh[-1] - keyed[0] for mesh in (keyed, keyed + added))
    assert shown[vertex] @ wanted[vertex] > 0.4 * wanted[vertex] @ wanted[vertex]
    assert 0.3 < face["face_dynamics_kept_share"]["Smile"] < 1


@pytest.mark.slow
def test_teeth_with_no_animation_of_their_own_follow_the_face(face):
    for other in character_meshes(face):
        other.data.shape_keys.animation_data_clear()
    key(face, "jawOpen", {3: 0, 6: 1})
    ops.simulate()
    followers = [other for other in character_meshes(face) if "jawOpen" in blocks(other)]
    assert followers
    for other in followers:
        assert sliders(other)["jawOpen"] == pytest.approx(sliders(face)["jawOpen"])


@pytest.mark.slow
def test_a_ruling_makes_a_key_exact(face):
    key(face, "cheekPuff", {3: 0, 5: 0.5})
    face.active_shape_key_index = blocks(face).find("cheekPuff")
    keyed = sliders(face)["cheekPuff"]
    ops.add_key_role()
    ops.simulate()
    assert sliders(face)["cheekPuff"] == pytest.approx(keyed)
    ops.remove_key_role()
    ops.simulate()
    assert sliders(face)["cheekPuff"].max() > 0.52


@pytest.mark.slow
def test_a_sculpted_soft_key_is_never_rewritten(face):
    turn_head(face, SHAKE)
    ops.simulate()
    blocks(face)["Soft 01"].data[0].co.x += 0.01
    sculpted, count = read_offsets(face, "Soft 01"), len(blocks(face))
    dab(face, "browInnerUp")
    ops.simulate()
    assert (read_offsets(face, "Soft 01") == sculpted).all()
    assert "Soft 01" not in curves_of(face)
    assert len(blocks(face)) <= count + 4


def test_a_copy_of_the_face_alone_does_not_claim_the_teeth_and_lashes(scene, face):
    own = character_meshes(face)
    copy = face.copy()
    copy.data = face.data.copy()
    scene.collection.objects.link(copy)
    assert character_meshes(face) == own
    assert not character_meshes(copy)


@pytest.mark.slow
def test_keyframes_added_while_the_first_press_plays_become_the_source(face):
    dab(face)
    ops.simulate()
    key(face, "Smile", {30: 0, 32: 1})
    ops.simulate()
    assert sliders(face, [20, 40])["Smile"] == pytest.approx([0, 1], abs=0.1)
    ops.clear_bake()
    assert actions.read_points(curves_of(face)["Smile"]).tolist() == [[30, 0], [32, 1]]
    assert len(bpy.data.actions) == 1


@pytest.mark.slow
@pytest.mark.parametrize("part", ["Eyes", "Lashes", "Teeth", "Head Rig"])
def test_any_part_of_the_character_stands_for_its_face(face, part):
    turn_head(face, SHAKE)
    ops.simulate()
    baked = vertices(face)
    bpy.context.view_layer.objects.active = bpy.data.objects[part]
    ops.simulate()
    assert (vertices(face) == baked).all()


def test_two_heads_under_one_empty_are_two_characters(scene, face):
    other = face.copy()
    other.data, other.location.x = face.data.copy(), 1
    other.data.vertices.add(1)
    root = bpy.data.objects.new("Set", None)
    for obj in (other, root):
        scene.collection.objects.link(obj)
    for head in (face, other):
        head.parent = root
        head.modifiers.clear()
    bpy.context.view_layer.update()
    key(face, "jawOpen", {3: 0, 6: 1})
    ops.simulate()
    assert not np.ptp(vertices(other), axis=0).any()


@pytest.mark.slow
def test_editing_the_basis_remakes_the_soft_keys_in_place(face):
    turn_head(face, SHAKE)
    ops.simulate()
    names = key_names(face)
    face.data.transform(np.eye(4) + np.eye(4, k=3) * 0.013, shape_keys=True)
    ops.simulate()
    assert key_names(face) == names


def test_time_stretching_is_applied_once(scene, face):
    scene.render.frame_map_new = 200
    key(face, "eyeBlinkLeft", {2: 0, 4: 1, 6: 0})
    assert np.abs(secondary(face)[1]).max() < 1e-7


def test_a_muscle_that_no_key_of_the_rig_can_stand_in_for_is_explained(face, scene):
    dab(face)
    for name in set(key_names(face)) - {"Smile"}:
        face.shape_key_remove(face.data.shape_keys.key_blocks[name])
    key(face, "Smile", {5: 0, 7: 1})
    face.face_dynamics.rig_keys_only = True
    assert "no keys that could carry its flesh" in simulation.simulate(face, scene).summary
