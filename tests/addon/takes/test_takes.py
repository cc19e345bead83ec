"""Takes over one another and over the artist's animation, through bakes, copies, libraries and saving."""

import bpy
import numpy as np
import pytest
from support.baking import activate, add_cube, bake, blocks, key, link_with_overrides, reopen, sliders, vertices
from support.taking import load, nose_yaws, read_csv, write_csv, yawed

import face_dynamics
from face_dynamics.face_dynamics_addon.bakes import bake_record, baking
from face_dynamics.face_dynamics_addon.properties.takes import take_settings
from face_dynamics.face_dynamics_addon.scene.animation import actions, nla

SECOND = np.arange(25) / 24
FRAMES = [1, 7, 13, 19, 25]


def show(take):
    bpy.ops.face_dynamics.show_take(take=take)


def turn_body(face):
    """Key the head bone to turn about the vertical, and return the yaws that it then has."""
    bone = next(bone for bone in face.find_armature().pose.bones if bone.name.lower() == "head")
    bone.rotation_mode = "XYZ"
    for frame, angle in ((1, 0.1), (40, 0.4)):
        bone.rotation_euler.y = angle
        bone.keyframe_insert("rotation_euler", frame=frame)
    return nose_yaws(face, FRAMES)


@pytest.fixture
def first(tmp_path):
    return write_csv(tmp_path / "first.csv", SECOND, yawed(20 * SECOND), jawOpen=SECOND)


@pytest.fixture
def second(tmp_path):
    return write_csv(tmp_path / "second.csv", SECOND, yawed(-12 * SECOND), mouthSmileLeft=SECOND)


def test_a_file_that_is_imported_twice_gets_two_titles(face, first):
    load(first)
    load(first)
    assert [take.title for take in take_settings(face).takes] == ["first", "first 2"]


@pytest.mark.slow
def test_two_takes_and_simulate_lose_nothing_on_reopening(face, scene, first, second, tmp_path):
    scene.frame_end = 25
    body = turn_body(face)
    key(face, "eyeBlinkLeft", {1: 0, 7: 1, 13: 0})
    blinks = sliders(face, FRAMES)["eyeBlinkLeft"]
    played = {"": vertices(face, FRAMES)}
    for path in (first, second):
        load(path)
        played[path.stem] = vertices(face, FRAMES)
    bpy.ops.face_dynamics.simulate()
    baked = vertices(face, FRAMES)

    face = reopen(tmp_path / "shot.blend")
    assert np.abs(vertices(face, FRAMES) - baked).max() < 1e-6 < np.abs(baked - played["second"]).max()
    assert sliders(face, FRAMES)["eyeBlinkLeft"] == pytest.approx(blinks, abs=1e-5)
    assert nose_yaws(face, FRAMES) == pytest.approx(body - 12 * SECOND[::6], abs=0.5)
    for take in ("first", "", "second"):
        show(take)
        face = reopen(tmp_path / "shot.blend")
        assert np.abs(vertices(face, FRAMES) - played[take]).max() < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("strips", [(False, False), (True, False), (False, True), (True, True)])
@pytest.mark.parametrize("under", ["action", "NLA", "pose"])
def test_head_motion_adds_to_the_body_and_never_to_a_take(face, first, second, tmp_path, under, strips):
    turn_body(face)
    rig = face.find_armature()
    if under == "NLA":
        nla.push_down(rig, (1, 40))
    if under == "pose":
        rig.animation_data_clear()
    body = nose_yaws(face, FRAMES)
    load(first, as_strip=strips[0])
    bpy.context.scene.frame_set(20)
    face = reopen(tmp_path / "shot.blend")
    for _ in range(2):
        load(second, as_strip=strips[1])
        assert nose_yaws(face, FRAMES) == pytest.approx(body - 12 * SECOND[::6], abs=0.3)
    show("first")
    assert nose_yaws(face, FRAMES) == pytest.approx(body + 20 * SECOND[::6], abs=0.3)
    show("")
    assert nose_yaws(face, FRAMES) == pytest.approx(body, abs=0.01)


def test_edits_to_a_take_outlast_switching_a_second_take_and_removal(face, first, second, tmp_path):
    load(first)
    key(face, "cheekPuff", {1: 0.8})
    name = face.data.shape_keys.animation_data.action.name
    load(second)
    assert sliders(face)["cheekPuff"] == pytest.approx(0.8)
    bpy.ops.face_dynamics.remove_take(take="second")
    assert sliders(face)["cheekPuff"] == pytest.approx(0)
    show("first")
    assert sliders(face)["cheekPuff"] == pytest.approx(0.8)
    bpy.ops.face_dynamics.remove_take(take="first")
    reopen(tmp_path / "shot.blend")
    assert bpy.data.actions.keys() == [name]


def test_removing_the_take_under_another_keeps_the_body_under_both(face, first, second, tmp_path):
    body = turn_body(face)
    load(first)
    load(second)
    bpy.ops.face_dynamics.remove_take(take="first")
    face = reopen(tmp_path / "shot.blend")
    load(first)
    assert nose_yaws(face, FRAMES) == pytest.approx(body + 20 * SECOND[::6], abs=0.3)


def test_no_take_returns_to_the_unkeyed_pose_as_it_was_last_set(first):
    cube = add_cube("jawOpen")
    blocks(cube)["jawOpen"].value = 0.3
    load(first)
    for value in (0.3, 0.6):
        assert sliders(cube, [25])["jawOpen"] == pytest.approx(1)
        show("")
        assert sliders(cube)["jawOpen"] == pytest.approx(value)
        blocks(cube)["jawOpen"].value = 0.6
        show("first")


def test_a_take_goes_under_a_playing_bake_and_becomes_its_source(first):
    cube = add_cube("jawOpen", "eyeBlinkLeft", "Soft")
    key(cube, "eyeBlinkLeft", {1: 0, 12: 1})
    source = sliders(cube)
    bake(cube)
    baked = vertices(cube)
    load(first)
    baking.show_bake(cube)
    assert vertices(cube) == pytest.approx(baked)
    assert not baking.is_edited(cube)
    baking.clear_bake(cube)
    expected = {**source, "jawOpen": SECOND[:12]}
    assert all(sliders(cube)[name] == pytest.approx(values, abs=1e-4) for name, values in expected.items())


def test_an_error_leaves_the_bake_playing(tmp_path):
    cube = add_cube("jawOpen", "Soft")
    bake(cube)
    baked = vertices(cube)
    with pytest.raises(RuntimeError):
        load(write_csv(tmp_path / "take.csv", SECOND, cheekPuff=1))
    assert bake_record.is_baked(cube)
    assert vertices(cube) == pytest.approx(baked)


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("imported", [False, True])
def test_a_copy_of_the_head_is_left_alone(first, tmp_path, linked, imported):
    cube = add_cube("jawOpen")
    key(cube, "jawOpen", {1: 0.5, 12: 0.2})
    if imported:
        load(first)
    bpy.ops.object.duplicate(linked=linked)
    copy = bpy.context.object
    copy.location.x = 5
    before = vertices(cube)
    load(write_csv(tmp_path / "other.csv", SECOND, jawOpen=0.9))
    assert sliders(copy)["jawOpen"] == pytest.approx(0.9)
    show("")
    assert sliders(copy, [12])["jawOpen"] == pytest.approx(0.2)
    assert vertices(cube) == pytest.approx(before)


def test_an_action_that_object_and_keys_share_keeps_moving_the_object(first):
    cube = add_cube("jawOpen")
    key(cube, "jawOpen", {1: 0.5})
    for frame in (1, 12):
        cube.location.x = frame
        cube.keyframe_insert("location", frame=frame)
    shared = actions.playing(cube.data.shape_keys)
    load(write_csv(first, SECOND, jawOpen=1))
    bpy.context.scene.frame_set(12)
    assert (cube.location.x, blocks(cube)["jawOpen"].value) == (12, 1)
    show("")
    assert actions.playing(cube.data.shape_keys) == shared


@pytest.mark.slow
@pytest.mark.parametrize("as_strip", [False, True])
def test_takes_on_a_linked_character_outlast_reopening(face, first, second, tmp_path, as_strip):
    body = turn_body(face)
    face = link_with_overrides(tmp_path / "library.blend", face.name)
    load(first, as_strip=as_strip)
    load(second, as_strip=as_strip)
    face = reopen(tmp_path / "shot.blend")
    assert [take.title for take in take_settings(face).takes] == ["first", "second"]
    assert sliders(face, [25])["mouthSmileLeft"] == pytest.approx(1)
    show("first")
    face = reopen(tmp_path / "shot.blend")
    assert [sliders(face, [25])[name][0] for name in ("jawOpen", "mouthSmileLeft")] == pytest.approx([1, 0])
    assert nose_yaws(face, FRAMES) == pytest.approx(body + 20 * SECOND[::6], abs=0.3)
    show("")
    assert nose_yaws(face, FRAMES) == pytest.approx(body, abs=0.01)


def test_takes_play_and_are_kept_in_a_file_saved_without_the_extension(face, first, second, tmp_path):
    load(first)
    one = vertices(face, FRAMES)
    load(second)
    two = vertices(face, FRAMES)
    face_dynamics.unregister()
    try:
        reopen(tmp_path / "shot.blend")
        face = reopen(tmp_path / "shot.blend")
        assert np.abs(vertices(face, FRAMES) - two).max() < 1e-6
    finally:
        face_dynamics.register()
    show("first")
    assert np.abs(vertices(face, FRAMES) - one).max() < 1e-6


def test_a_record_from_a_newer_version_is_refused(first):
    cube = activate(add_cube("jawOpen"))
    load(first)
    cube.data.shape_keys.animation_data.action["face_dynamics_take"] = '{"version": 99}'
    with pytest.raises(RuntimeError, match="newer Face Dynamics"):
        load(first)
    assert len(take_settings(cube).takes) == 1


@pytest.mark.parametrize("baked", [False, True])
@pytest.mark.parametrize("showing", ["", "first", "second"])
def test_every_take_follows_a_key_renamed_in_blenders_list(first, second, tmp_path, showing, baked):
    cube = add_cube("jawOpen", "mouthSmileLeft")
    key(cube, "jawOpen", {1: 0.9, 25: 0.2})
    played = {"": vertices(cube, FRAMES)}
    for path in (first, second):
        show("")
        load(path)
        played[path.stem] = vertices(cube, FRAMES)
    show(showing)
    if baked:
        bake(cube)
    blocks(cube)["jawOpen"].name, blocks(cube)["mouthSmileLeft"].name = "Open", "Smile"
    cube = reopen(tmp_path / "renamed.blend")
    for name in ("first", "second", "", "first"):
        show(name)
        assert vertices(cube, FRAMES) == pytest.approx(played[name], abs=1e-6), name


def test_renaming_a_key_leaves_the_takes_of_a_copy_alone(first):
    cube = add_cube("jawOpen")
    load(first)
    played = vertices(cube, FRAMES)
    show("")
    bpy.ops.object.duplicate()
    twin = bpy.context.object
    blocks(twin)["jawOpen"].name = "Open"
    for obj in (twin, cube):
        activate(obj)
        show("first")
        assert vertices(obj, FRAMES) == pytest.approx(played)


def add_smile(name):
    bpy.ops.face_dynamics.add_muscle(name=name, location=(0.025, -0.096, 0.096), pull=(0.006, 0.004, 0.007))


@pytest.mark.slow
@pytest.mark.parametrize("simulated", [False, True])
def test_a_take_that_is_not_playing_follows_a_renamed_muscle(face, scene, second, simulated):
    scene.frame_end = 25
    add_smile("MouthSmile_L")
    load(second)
    show("")
    if simulated:
        bpy.ops.face_dynamics.simulate()
    bpy.ops.face_dynamics.rename_muscle(name="Grin")
    add_smile("Other")
    show("second")
    assert sliders(face, [13])["Grin"] == pytest.approx(0.5)


def test_a_new_muscle_does_not_inherit_the_take_of_a_removed_one(face, second):
    add_smile("MouthSmile_L")
    load(second)
    show("")
    bpy.ops.face_dynamics.remove_muscle()
    add_smile("Other")
    show("second")
    assert sliders(face, [13])["Other"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("as_strip", [False, True])
def test_takes_and_the_body_follow_renamed_bones(face, first, second, tmp_path, as_strip):
    body = turn_body(face)
    load(first, as_strip=as_strip)
    load(second, as_strip=as_strip)
    for bone in list(face.parent.data.bones):
        bone.name = f"rig:{bone.name}"
    load(write_csv(tmp_path / "third.csv", SECOND, yawed(5 * SECOND)))
    for take, turn in (("third", 5), ("first", 20), ("second", -12), ("", 0)):
        show(take)
        assert nose_yaws(face, FRAMES) == pytest.approx(body + turn * SECOND[::6], abs=0.1)


def test_a_bone_renamed_under_a_take_exports_its_turn_and_returns_to_rest(face, scene, first, tmp_path):
    load(first)
    scene.frame_set(25)
    face.parent.data.bones["head"].name = "Skull"
    bpy.ops.face_dynamics.export_take(filepath=str(tmp_path / "out.csv"))
    assert read_csv(tmp_path / "out.csv")["qz"] == pytest.approx(read_csv(first)["qz"], abs=1e-3)
    show("")
    assert nose_yaws(face, [25]) == pytest.approx(0, abs=0.01)


def test_an_object_keyed_while_a_take_plays_keeps_its_animation(scene, first, tmp_path):
    """From Blender 4.4 those keyframes land in another slot of the action that the shape keys play."""
    cube = add_cube("jawOpen")
    load(write_csv(tmp_path / "speech.csv", SECOND, jawOpen=SECOND))
    for frame in (1, 25):
        cube.location.x = frame
        cube.keyframe_insert("location", frame=frame)
    load(first)
    for take in ("first", "speech"):
        bpy.ops.face_dynamics.remove_take(take=take)
    for frame in (1, 25):
        scene.frame_set(frame)
        assert cube.location.x == frame


def test_a_take_of_the_library_cannot_be_removed_from_an_override(face, first, tmp_path):
    load(first)
    face = link_with_overrides(tmp_path / "library.blend", face.name)
    with pytest.raises(RuntimeError, match="library file"):
        bpy.ops.face_dynamics.remove_take(take="first")
    assert take_settings(face).current
