"""A layer of corrections over a take, keyed on the face and judged on every mesh."""

import bpy
import numpy as np
import pytest
from support.baking import (
    activate,
    blocks,
    drive,
    key,
    link_with_overrides,
    played_without_the_extension,
    reopen,
    sliders,
    vertices,
)
from support.clip_files import import_clamped, meshes_played, worst_error
from support.performing import dab, key_control
from support.taking import load, read_csv, write_csv, yawed

from face_dynamics.face_dynamics_addon import takes
from face_dynamics.face_dynamics_addon.scene.animation import actions, nla
from face_dynamics.face_dynamics_addon.simulation import staleness

ops = bpy.ops.face_dynamics
FRAMES = [1, 6, 8, 10, 12, 14, 20]
PEAK = FRAMES.index(10)
TIMES = np.arange(21) / 24
LID = 0.2 + 0.1 * np.sin(40 * TIMES)


def import_take(folder, name="first", **options):
    channels = {"eyeBlinkLeft": LID, "jawOpen": TIMES / 2} if name == "first" else {"eyeBlinkLeft": TIMES}
    load(write_csv(folder / f"{name}.csv", TIMES, yawed(20 * TIMES), **channels), **options)


def correct(face, name="eyeBlinkLeft", value=1):
    """As an animator does: key the slider where it is on either side, then move it and key it."""
    for frame in (8, 12, 10):
        bpy.context.scene.frame_set(frame)
        if frame == 10:
            blocks(face)[name].value = value
        blocks(face)[name].keyframe_insert("value")


def character():
    """The evaluated face, lashes and teeth, (F, N, 3)."""
    return np.hstack([vertices(bpy.data.objects[name, None], FRAMES) for name in ("Face", "Lashes", "Teeth")])


def same(first, second):
    return np.abs(first - second).max() < 1e-6


def setup_of(obj):
    keys = obj.data.shape_keys
    return actions.playing(keys), keys.animation_data.action_blend_type, len(nla.tracks(keys)), actions.drivers(keys)


@pytest.fixture
def face(face, scene):
    """The sample head with no drivers, as a rig from a glTF file has none."""
    scene.frame_end = 21
    for obj in face.parent.children:
        if obj.type == "MESH" and obj.data.shape_keys:
            obj.data.shape_keys.animation_data_clear()
    return face


@pytest.fixture
def corrected(face, tmp_path):
    import_take(tmp_path)
    ops.correct_take()
    correct(face)
    return face


@pytest.mark.parametrize("as_strip", [False, True])
def test_a_blink_keyed_on_the_face_closes_the_lashes_and_leaves_the_rest_of_the_take(face, scene, tmp_path, as_strip):
    key(face, "mouthPucker", {1: 0, 20: 1})
    blocks(face)["cheekPuff"].value = 0.3
    import_take(tmp_path, as_strip=as_strip)
    lashes = bpy.data.objects["Lashes"]
    plain, before = character(), list(map(setup_of, (face, lashes)))
    ops.correct_take()
    assert same(character(), plain) and not takes.is_stale(face, scene)
    for name in ("eyeBlinkLeft", "eyeBlinkRight", "cheekPuff"):
        correct(face, name)
    played = character()
    assert same(np.delete(played, PEAK, 0), np.delete(plain, PEAK, 0))
    assert not takes.is_stale(face, scene)

    assert "kept" in takes.remove_corrections(face, scene)[0]
    assert same(character(), plain) and list(map(setup_of, (face, lashes))) == before
    for obj in (face, lashes, bpy.data.objects["Teeth"]):
        for name in {"eyeBlinkLeft", "eyeBlinkRight", "cheekPuff"} & set(blocks(obj).keys()):
            key(obj, name, {10: 1})
    assert same(character()[PEAK], played[PEAK])


def test_corrections_belong_to_their_take(corrected, scene, tmp_path):
    played = character()
    import_take(tmp_path, "second")
    second = character()
    assert sliders(bpy.data.objects["Lashes"], [10])["eyeBlinkLeft"] == pytest.approx(TIMES[9], abs=1e-5)
    ops.show_take(take="")
    assert same(character(), character()[:1])
    for take, expected in (("first", played), ("second", second), ("first", played)):
        ops.show_take(take=take)
        assert same(character(), expected)
    ops.remove_take(take="second")
    ops.correct_take()
    assert same(character(), played)
    (note,) = takes.remove_take(corrected, scene, "first")
    assert "first Face Corrections" in note and bpy.data.actions.keys() == ["first Face Corrections"]
    assert same(character(), character()[:1]) and setup_of(corrected) == (None, "REPLACE", 0, [])


@pytest.mark.slow
def test_simulate_bakes_them_and_sees_them_change(corrected, scene):
    played = character()
    key_control(corrected, "amount", {1: 1, 20: 0.5})
    ops.simulate()
    assert not staleness.is_stale(corrected, scene)
    for obj in (corrected, bpy.data.objects["Lashes"]):
        assert sliders(obj, [6, 10])["eyeBlinkLeft"] == pytest.approx([LID[5], 1], abs=1e-4)
    ops.correct_take()
    assert same(character(), played) and not staleness.is_stale(corrected, scene)
    correct(corrected, value=0.6)
    assert staleness.is_stale(corrected, scene)
    ops.simulate()
    ops.clear_bake()
    assert sliders(bpy.data.objects["Lashes"], [10])["eyeBlinkLeft"] == pytest.approx(0.6)
    ops.show_take(take="")
    scene.frame_set(20)
    assert corrected.face_dynamics.amount == 0.5


def test_export_take_has_them_also_in_a_channel_that_the_take_lacks(corrected, tmp_path):
    correct(corrected, "browInnerUp", 0.7)
    ops.export_take(filepath=str(tmp_path / "out.csv"))
    table, given = read_csv(tmp_path / "out.csv"), read_csv(tmp_path / "first.csv")
    assert table["eyeBlinkLeft"][[5, 9, 13]] == pytest.approx([LID[5], 1, LID[13]], abs=1e-4)
    assert table["browInnerUp"][[5, 9]] == pytest.approx([0, 0.7], abs=1e-4)
    assert table["jawOpen"] == pytest.approx(given["jawOpen"], abs=1e-4)


def test_a_clip_has_them(corrected, tmp_path):
    played, meshes = character(), meshes_played(FRAMES)
    ops.export_clip(filepath=str(tmp_path / "clip.glb"), all_takes=True)
    assert same(character(), played)
    import_clamped(tmp_path / "clip.glb")
    assert worst_error(tmp_path / "clip.glb", {name: meshes[name] for name in ("Face", "Lashes")}, FRAMES) < 1e-4


@pytest.mark.parametrize("playing", ["first", ""])
@pytest.mark.parametrize("mesh", ["Face", "Lashes"])
def test_they_follow_a_renamed_key(corrected, playing, mesh):
    played = character()
    ops.show_take(take=playing)
    blocks(bpy.data.objects[mesh])["eyeBlinkLeft"].name = "Wink"
    for take in ("", "first"):
        ops.show_take(take=take)
    assert same(character(), played)


def test_they_stay_over_the_take_when_the_animation_under_it_changes(corrected, scene, tmp_path):
    ops.show_take(take="")
    key(corrected, "mouthPucker", {1: 0.5})
    own = actions.playing(corrected.data.shape_keys)
    ops.show_take(take="first")
    actions.curves(own)[0].keyframe_points[0].co.y = 0.8
    assert takes.is_stale(corrected, scene)
    takes.update_takes(corrected, scene)
    played = sliders(corrected, [10])
    assert (played["mouthPucker"], played["eyeBlinkLeft"]) == pytest.approx((0.8, 1))


def test_a_muscle_that_is_newer_than_the_layer_can_be_keyed_in_it(corrected):
    dab(corrected)
    correct(corrected, "Smile", 0.8)
    for take in ("first", "", "first"):
        assert sliders(corrected, [1, 10])["Smile"] == pytest.approx(
            [0, 0.8 * bool(corrected.face_dynamics_takes.current)], abs=1e-6
        )
        ops.show_take(take=take)
    assert sliders(corrected, [1, 10])["Smile"] == pytest.approx([0, 0.8], abs=1e-6)


def test_a_key_that_has_another_name_for_the_same_channel_follows(face, tmp_path):
    lashes = bpy.data.objects["Lashes"]
    blocks(lashes)["eyeBlinkLeft"].name = "Lash Down"
    ops.auto_map()
    link = face.face_dynamics_mapping.links.add()
    link.channel, link.target, link.weight = "eyeBlinkLeft", "Lash Down", 1
    import_take(tmp_path)
    ops.correct_take()
    correct(face)
    assert sliders(lashes, [6, 10])["Lash Down"] == pytest.approx([LID[5], 1], abs=1e-5)
    ops.simulate()
    assert sliders(lashes, [6, 10])["Lash Down"] == pytest.approx([LID[5], 1], abs=1e-5)


def test_a_key_with_animation_of_its_own_is_left_to_it_and_named(face, scene, tmp_path):
    import_take(tmp_path)
    key(bpy.data.objects["Lashes"], "eyeBlinkLeft", {6: 0.9})
    plain = character()
    (note,) = takes.correct_take(face, scene)
    assert "Lashes: eyeBlinkLeft" in note and same(character(), plain)


@pytest.mark.parametrize("edit", ["move the take", "push the layer down", "unlink the layer"])
def test_edits_in_the_nla_editor_lose_nothing(corrected, edit):
    keys, played = corrected.data.shape_keys, character()
    if edit == "move the take":
        nla.strips(keys)[-1].frame_start_ui += 2
        played = vertices(corrected, FRAMES)
    elif edit == "push the layer down":
        nla.push_down(keys, (1, 21))
    else:
        keys.animation_data.action = None
    ops.show_take(take="")
    assert same(character(), character()[:1])
    ops.show_take(take="first")
    assert same(vertices(corrected, FRAMES) if edit == "move the take" else character(), played)


def test_a_face_that_properties_drive_is_corrected_on_those(face, scene, tmp_path):
    rig = face.parent
    rig["eyeBlinkLeft"] = 0.0
    rig.update_tag()
    for name in ("Face", "Lashes"):
        drive(bpy.data.objects[name], "eyeBlinkLeft", rig, '["eyeBlinkLeft"]')
    import_take(tmp_path, "second")
    plain = character()
    ops.correct_take()
    assert same(character(), plain)
    for frame, value in ((8, None), (12, None), (10, 1.0)):
        scene.frame_set(frame)
        rig["eyeBlinkLeft"] = value or rig["eyeBlinkLeft"]
        rig.keyframe_insert('["eyeBlinkLeft"]')
    ops.export_take(filepath=str(tmp_path / "out.csv"))
    table = read_csv(tmp_path / "out.csv")
    assert table["eyeBlinkLeft"][[5, 9]] == pytest.approx([TIMES[5], 1], abs=1e-4)
    assert np.abs(table["qz"]) == pytest.approx(np.abs(read_csv(tmp_path / "second.csv")["qz"]), abs=1e-4)


@pytest.mark.parametrize("linked", [False, True])
def test_they_are_saved(face, tmp_path, linked):
    if linked:  # Blender does not save a driver that is added to an override's existing animation.
        key(bpy.data.objects["Lashes"], "eyeWideLeft", {1: 0})
        face = link_with_overrides(tmp_path / "library.blend", "Face")
    import_take(tmp_path)
    ops.correct_take()
    correct(face)
    played = character()
    for take in ("first", "", "first"):
        ops.show_take(take=take)
        reopen(tmp_path / "shot.blend")
        assert same(character(), played if take else character()[:1])


@pytest.mark.slow
def test_they_play_without_the_extension(corrected, tmp_path):
    played = vertices(activate(bpy.data.objects["Lashes"]), FRAMES)
    reopen(tmp_path / "shot.blend")
    assert same(played_without_the_extension(tmp_path / "shot.blend", FRAMES), played)


def test_a_duplicate_of_the_character_has_corrections_of_its_own(corrected):
    played = character()
    for obj in (corrected.parent, *corrected.parent.children):
        obj.select_set(True)
    bpy.ops.object.duplicate()
    twin = bpy.context.object
    twin.parent.location.x = 1
    bpy.context.view_layer.update()
    ops.correct_take()
    correct(twin, value=0.5)
    for take in ("", "first"):
        ops.show_take(take=take)
    assert sliders(bpy.data.objects["Lashes.001"], [10])["eyeBlinkLeft"] == pytest.approx(0.5)
    ops.remove_take(take="first")
    assert same(character(), played)


def test_a_deleted_key_does_not_stop_the_others(corrected):
    for name, gone in (("Face", "eyeBlinkRight"), ("Lashes", "eyeWideLeft")):
        obj = bpy.data.objects[name]
        blocks(obj)[gone].driver_remove("value")  # Blender can crash after a script removes a key that is driven.
        obj.shape_key_remove(blocks(obj)[gone])
    for take in ("", "first"):
        ops.show_take(take=take)
    assert sliders(bpy.data.objects["Lashes"], [10])["eyeBlinkLeft"] == pytest.approx(1)


def test_without_a_take_there_is_nothing_to_correct(face):
    with pytest.raises(RuntimeError, match="No take plays"):
        ops.correct_take()
