"""From a touch to keys, curves and files."""

import bpy
import numpy as np
import pytest
from support.baking import blocks, key, link_with_overrides, reopen, sliders
from support.clip_files import Gltf
from support.denting import DEPTH, add_poke, dent, pose_at
from support.heat_maps import heat, units
from support.performing import curves_of
from support.props import add_ball

from face_dynamics.face_dynamics_addon.face.face import Face
from face_dynamics.face_dynamics_addon.retarget.rig import FaceRig
from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.scene.character import character_meshes, key_names
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import read_offsets
from face_dynamics.face_dynamics_addon.simulation.problem import read_problem
from face_dynamics.face_dynamics_addon.simulation.staleness import is_stale

ops = bpy.ops.face_dynamics
PEAK = 5.4
TWO = ("cheekPuff", "browInnerUp")


@pytest.fixture(autouse=True)
def short_shot(scene):
    scene.frame_end = 14


def touch_keys(obj):
    return [name for name in key_names(obj) if name.startswith("Touch")]


def followers(face):
    return [obj for obj in character_meshes(face) if touch_keys(obj)]


@pytest.mark.parametrize(("start", "stretch"), [(1, 1), (11, 2)])
def test_a_touch_plays_between_frames_and_has_no_keyframes_at_rest(scene, face, start, stretch):
    scene.frame_start, scene.frame_end, scene.render.frame_map_old = start, start + 13, 100 * stretch
    rest = pose_at(face, start)
    _, (shape,) = dent(face)
    for time, level in {0: 0, 3: 0, 4.4: 1, 4.7: 0.75, 6: 0.5, 13: 0}.items():
        assert pose_at(face, start + time) - rest == pytest.approx(level * shape, abs=1e-6)
    keyed = actions.read_points(curves_of(face)["Touch 01"])[:, 0] / stretch - start
    assert keyed == pytest.approx([0, 3, 4, 4.4, 5, 7, 8, 13], abs=1e-4)
    assert not is_stale(face, scene)


def test_brows_follow_a_touch_and_the_source_shows_none_of_it(face):
    rest = {obj: pose_at(obj, 1) for obj in (face, *character_meshes(face))}
    dent(face, ["browInnerUp"])
    assert max(np.abs(pose_at(obj, PEAK) - rest[obj]).max() for obj in followers(face)) > DEPTH / 3
    ops.edit_source()
    for obj, points in rest.items():
        assert pose_at(obj, PEAK) == pytest.approx(points, abs=1e-7)


@pytest.mark.parametrize("press", ["simulate", "clear_bake"])
def test_touch_keys_are_replaced_and_then_removed_from_every_mesh(face, press):
    names, rest = key_names(face), pose_at(face, 1)
    dent(face, TWO)
    _, (shape,) = dent(face, ["browInnerUp"])
    assert touch_keys(face) == ["Touch 01"]
    assert pose_at(face, PEAK) - rest == pytest.approx(shape, abs=1e-6)
    getattr(ops, press)()
    assert (key_names(face), followers(face)) == (names, [])
    assert np.array_equal(pose_at(face, PEAK), rest)


@pytest.mark.slow
def test_touch_keys_are_none_of_the_rigs_own_so_the_next_simulate_finds_its_model_cached(scene, face):
    key(face, "mouthSmileLeft", {2: 0, 5: 1})
    first, problem = read_problem(face, scene)
    dent(face)
    assert Face(face).anatomy is first.anatomy
    assert read_problem(face, scene)[1].model is problem.model
    assert "Touch 01" not in FaceRig(face).keys[face]


def animate(face):
    ops.edit_source()
    key(face, "Touch 01", {1: 0, 9: 0.5})


KEEPING = {
    "sculpted": lambda face: setattr(blocks(face)["Touch 01"].data[9].co, "z", 0.3),
    "renamed": lambda face: setattr(blocks(face)["Touch 01"], "name", "Dimple"),
    "animated": animate,
    "in a kept bake": lambda face: setattr(face.face_dynamics_bake, "use_fake_user", True),
}


@pytest.mark.slow
@pytest.mark.parametrize("keep", KEEPING.values(), ids=KEEPING)
def test_a_touch_key_that_the_user_made_their_own_outlasts_simulate_and_clear_bake(face, keep):
    dent(face)
    keep(face)
    name = key_names(face)[-1]
    offsets = read_offsets(face, name)
    outcome, _ = dent(face, ["browInnerUp"])
    assert "1 touch key that you" in outcome.warnings[0]
    ops.clear_bake()
    assert key_names(face)[-1] == name
    assert np.array_equal(read_offsets(face, name), offsets)
    assert name not in Face(face).anatomy.mesh.names


def test_the_users_own_key_of_that_name_is_left_alone_also_after_reopening(face, tmp_path):
    own = face.shape_key_add(name="Touch 01", from_mix=False)
    own.data[9].co.z, own.value = own.data[9].co.z + 0.001, 0
    offsets = read_offsets(face, "Touch 01")
    dent(face)
    assert touch_keys(face) == ["Touch 01", "Touch 02"]
    face = reopen(tmp_path / "dent.blend")
    ops.clear_bake()
    assert touch_keys(face) == ["Touch 01"]
    assert np.array_equal(read_offsets(face, "Touch 01"), offsets)


def test_a_collider_that_goes_too_deep_is_named_with_its_frames(scene, face):
    scene.frame_start, scene.frame_end = 101, 114
    outcome, _ = dent(face, too_deep={"Fist": np.array([2, 3, 4, 9])})
    assert outcome.warnings == ('"Fist" goes through the bone at frames 103 to 105, 110. Move it further out there.',)


@pytest.mark.slow
@pytest.mark.parametrize("case", ["rig keys only", "linked", "linked and prepared"])
def test_where_no_key_can_be_added_the_present_ones_show_what_they_can(face, tmp_path, case):
    face.face_dynamics.rig_keys_only = case == "rig keys only"
    if "prepared" in case:
        ops.prepare_rig()
    if "linked" in case:
        face = link_with_overrides(tmp_path / "library.blend", face.name)
        bpy.context.scene.frame_end = 14
    names, rest = key_names(face), pose_at(face, 1)
    outcome, (shape,) = dent(face, depth=-3 * DEPTH, radius=0.05)
    assert key_names(face) == names
    assert np.linalg.norm(pose_at(face, 6) - rest - shape / 2) < 0.9 * np.linalg.norm(shape / 2)
    assert pose_at(face, 12) == pytest.approx(rest, abs=1e-6)
    for name, curve in curves_of(face).items():
        values, block = actions.read_points(curve)[:, 1], blocks(face)[name]
        assert block.slider_min - 1e-6 <= values.min() <= values.max() <= block.slider_max + 1e-6
        assert name.startswith("Soft") == ("prepared" in case)
    assert ("library.blend" if "linked" in case else "turn off Rig Keys Only") in outcome.warnings[-1]


@pytest.mark.slow
def test_a_prop_that_lies_on_the_skin_gets_no_keys_and_is_not_exported(scene, face, tmp_path):
    rest, ball = pose_at(face, 1), add_poke(face)
    scene.frame_set(6)
    assert ball not in character_meshes(face)
    ops.simulate()
    ops.export_clip(filepath=str(tmp_path / "poke.glb"))
    assert not key_names(ball)
    assert "Ball" not in Gltf(tmp_path / "poke.glb").nodes
    assert np.abs(pose_at(face, 6) - rest).max() > 0.003


def test_a_collider_far_from_the_face_adds_no_keys(face):
    names = key_names(face)
    add_ball(at=(1, 0, 0))
    ops.simulate()
    assert key_names(face) == names


@pytest.mark.slow
def test_an_analysis_reads_no_muscle_in_a_dent(face):
    key(face, "browInnerUp", {2: 0, 5: 1})
    found = []
    for bake in (ops.simulate, lambda: dent(face)):
        bake()
        ops.analyze()
        found.append((units(face).intensity, heat(6)[1]))
    assert sliders(face, [6])["Touch 01"] == 0.5
    for plain, dented in zip(*found, strict=True):
        assert dented == pytest.approx(plain, abs=1e-4 * float(np.nanmax(plain)), nan_ok=True)


def test_a_gltf_clip_has_the_touch_between_frames(face, tmp_path):
    dent(face)
    ops.export_clip(filepath=str(tmp_path / "dent.glb"))
    clip = Gltf(tmp_path / "dent.glb")
    times, weights = clip.channel(face.name, "weights")[0], clip.weights(face.name, "Touch 01")
    assert np.interp(np.array([3, 4, 4.4, 5, 13]) / 24, times, weights) == pytest.approx([0, 0.2, 1, 0.5, 0], abs=1e-4)


def test_an_fbx_clip_has_the_touch_between_frames(face, tmp_path):
    dent(face)
    name, moved = face.name, np.abs(pose_at(face, PEAK) - pose_at(face, 1)).max()
    ops.export_clip(filepath=str(tmp_path / "dent.fbx"))
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "dent.fbx"), anim_offset=0)
    face = bpy.data.objects[name]
    assert np.abs(pose_at(face, PEAK) - pose_at(face, 1)).max() == pytest.approx(moved, rel=1e-3)
