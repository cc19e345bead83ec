"""Edits made in Blender itself: muscles, roles, links and takes stay with their keys and bones."""

import bpy
import numpy as np
import pytest
from support.baking import activate, add_cube, blocks, key, push_down, reopen, sliders, vertices, world
from support.taking import load, nose_yaws, read_csv, write_csv, yawed

from face_dynamics.face_dynamics_addon.bakes import bake_record
from face_dynamics.face_dynamics_addon.painting import PaintSession
from face_dynamics.face_dynamics_addon.scene.character import key_names
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import driven_meshes, read_offsets

ops = bpy.ops.face_dynamics
SECOND = np.arange(25) / 24
FRAMES = [1, 7, 13, 19, 25]


@pytest.fixture
def take(tmp_path):
    return write_csv(tmp_path / "take.csv", SECOND, yawed(20 * SECOND), jawOpen=SECOND, cheekPuff=1 - SECOND)


@pytest.fixture
def cube(take):
    """It has a take, and shows none, so Blender renames no curve."""
    cube = add_cube("jawOpen", "eyeBlinkLeft", "cheekPuff")
    load(take, regions={"MOUTH", "CHEEKS"})
    ops.show_take(take="")
    return cube


def add_key(obj, name, vertex=7):
    block = obj.shape_key_add(name=name, from_mix=False)
    block.value = 0
    block.data[vertex].co.x += 1
    return block


def move_to_bottom(obj, name):
    obj.active_shape_key_index = blocks(obj).find(name)
    bpy.ops.object.shape_key_move(type="BOTTOM")


def apply(objects, **transform):
    for name, value in transform.items():
        setattr(objects[0], name, value)
    for obj in objects:
        obj.select_set(True)
    bpy.ops.object.transform_apply()


def touch_up(obj, name):
    blocks(obj)[name].data[5].co.y += 0.1


OTHER_EDITS = {
    "moved": lambda cube: move_to_bottom(cube, "Open"),
    "a key added": lambda cube: add_key(cube, "Horns"),
    "a key deleted": lambda cube: cube.shape_key_remove(blocks(cube)["eyeBlinkLeft"]),
    "applied": lambda cube: apply([cube], scale=(2, 3, 0.5), rotation_euler=(1, 0.5, 2), location=(1, 2, 3)),
    "touched up": lambda cube: touch_up(cube, "Open"),
}


@pytest.mark.parametrize("edit", OTHER_EDITS)
def test_a_renamed_key_keeps_its_take_role_and_link_through_another_edit(cube, tmp_path, edit):
    cube.face_dynamics.key_roles.add().name = "jawOpen"
    blocks(cube)["jawOpen"].name = "Open"
    OTHER_EDITS[edit](cube)
    cube = reopen(tmp_path / "shot.blend")
    ops.show_take(take="take")
    assert sliders(cube, FRAMES)["Open"] == pytest.approx(SECOND[::6], abs=1e-5)
    assert cube.face_dynamics.key_roles.keys() == ["Open"]
    load(write_csv(tmp_path / "other.csv", SECOND, jawOpen=0.3))
    assert sliders(cube, FRAMES)["Open"] == pytest.approx(0.3)


@pytest.mark.parametrize("showing", ["", "take"])
def test_a_key_in_the_place_of_a_deleted_one_inherits_nothing(cube, showing):
    cube.face_dynamics.key_roles.add().name = "cheekPuff"
    ops.show_take(take=showing)
    cube.shape_key_remove(blocks(cube)["cheekPuff"])
    add_key(cube, "Horns")
    for name in ("", "take"):
        ops.show_take(take=name)
        assert not sliders(cube, FRAMES)["Horns"].any()
    assert "Horns" not in [
        *cube.face_dynamics.key_roles.keys(),
        *(row.target for row in cube.face_dynamics_mapping.links),
    ]


@pytest.mark.parametrize("showing", ["", "take"])
def test_a_key_that_takes_a_deleted_ones_name_keeps_its_own_curve(cube, showing):
    ops.show_take(take=showing)
    cube.shape_key_remove(blocks(cube)["cheekPuff"])
    blocks(cube)["jawOpen"].name = "cheekPuff"
    ops.show_take(take="take")
    assert sliders(cube, FRAMES)["cheekPuff"] == pytest.approx(SECOND[::6], abs=1e-5)


def test_a_copy_made_before_sculpting_is_not_taken_for_the_key(cube):
    backup = cube.shape_key_add(name="Backup", from_mix=False)
    backup.value, backup.data[0].co = 0, blocks(cube)["jawOpen"].data[0].co
    blocks(cube)["jawOpen"].data[6].co.y += 2
    ops.show_take(take="take")
    found = sliders(cube, FRAMES)
    assert found["jawOpen"] == pytest.approx(SECOND[::6], abs=1e-5) and not found["Backup"].any()


def test_a_link_splits_when_a_key_is_renamed_on_one_of_two_meshes(take, tmp_path):
    cube, teeth = add_cube("jawOpen", "cheekPuff"), add_cube("jawOpen")
    for press in (bpy.ops.object.editmode_toggle, bpy.ops.mesh.subdivide, bpy.ops.object.editmode_toggle):
        press()
    teeth.parent = activate(cube)
    load(take)
    blocks(teeth)["jawOpen"].name = "Bite"
    load(write_csv(tmp_path / "other.csv", SECOND, jawOpen=0.3))
    assert [sliders(cube, [9])["jawOpen"], sliders(teeth, [9])["Bite"]] == pytest.approx([0.3, 0.3])


def test_the_chosen_head_bone_is_followed_through_a_rename_and_apply_scale(face, take):
    rig = face.parent
    face.face_dynamics_pose.neck.bone = "neck"
    load(take)
    ops.show_take(take="")
    rig.data.bones["neck"].name, rig.data.bones["head"].name = "a", "b"
    apply([rig, *rig.children], scale=(3, 3, 3))
    ops.show_take(take="take")
    assert face.face_dynamics_pose.neck.bone == "a"
    assert nose_yaws(face, FRAMES) == pytest.approx(20 * SECOND[::6], abs=0.1)


@pytest.fixture
def simulated(face, scene):
    scene.frame_end = 12
    ops.add_muscle(name="Lift", location=(0.03, -0.105, 0.18), pull=(0, 0, 0.006))
    key(face, "Lift", {2: 0, 5: 1})
    ops.simulate()
    return face


@pytest.mark.slow
@pytest.mark.parametrize("transform", [{"scale": (100,) * 3}, {"rotation_euler": (np.pi / 2, 0, 0)}])
def test_muscles_and_soft_keys_outlast_an_applied_transform(simulated, transform):
    for name, value in transform.items():
        setattr(simulated.parent, name, value)
    ops.simulate()
    face, names, played = simulated, key_names(simulated), sliders(simulated)["Lift"]
    blocks(face)["Lift"].name = "Raise"
    apply([face.parent, *face.parent.children])
    ops.simulate()
    assert key_names(face) == [name.replace("Lift", "Raise") for name in names]
    assert sliders(face)["Raise"] == pytest.approx(played, abs=0.02)
    assert PaintSession(face).muscle_name == "Raise"
    ops.duplicate_muscle()
    shape = read_offsets(face, "Raise")
    assert np.abs(read_offsets(face, "Raise.001") - shape).max() < 0.02 * np.abs(shape).max()


@pytest.mark.slow
def test_a_renamed_soft_key_is_still_one_with_its_copies(simulated):
    played, count = vertices(simulated), len(key_names(simulated))
    name = next(name for name in key_names(simulated) if name.startswith("Soft") and driven_meshes(simulated, name))
    blocks(simulated)[name].name = "Wobble"
    ops.simulate()
    assert len(key_names(simulated)) == count and driven_meshes(simulated, "Wobble")
    assert vertices(simulated) == pytest.approx(played, abs=1e-6)


def test_clear_bake_can_remove_the_soft_keys_but_not_one_that_was_sculpted(simulated):
    blocks(simulated)["Soft 02"].data[0].co.z += 0.01
    ops.clear_bake(remove_keys=True)
    meshes = [obj for obj in simulated.parent.children if obj.data.shape_keys]
    assert {name for obj in meshes for name in key_names(obj) if name.startswith("Soft")} == {"Soft 02"}
    ops.simulate()
    assert sliders(simulated)["Soft 01"].any()


@pytest.mark.slow
@pytest.mark.parametrize("layer", [False, True])
@pytest.mark.parametrize("nla", [False, True])
def test_a_bake_that_is_pushed_down_never_feeds_the_source(simulated, nla, layer):
    ops.edit_source()
    if nla:
        push_down(simulated)
    source = vertices(simulated)
    ops.simulate()
    baked = vertices(simulated)
    push_down(simulated)
    simulated.data.shape_keys.animation_data.use_nla = True
    if layer:
        key(simulated, "cheekPuff", {1: 0, 12: 1})
    shown = vertices(simulated)
    assert bake_record.is_baked(simulated) and layer != np.array_equal(shown, baked)
    for press, expected in (
        (ops.edit_source, source), (ops.show_bake, shown), (ops.simulate, baked), (ops.clear_bake, source),
    ):  # fmt: skip
        press()
        assert vertices(simulated) == pytest.approx(expected, abs=1e-6), press


@pytest.mark.slow
@pytest.mark.parametrize("showing", ["show_bake", "edit_source"])
def test_deleting_the_bakes_action_brings_the_source_back(simulated, showing):
    ops.edit_source()
    lashes = driven_meshes(simulated, "Lift")[0]
    source = vertices(simulated), vertices(lashes)
    getattr(ops, showing)()
    bpy.data.batch_remove([action for action in bpy.data.actions if action.name.endswith("Bake")])
    ops.simulate()
    ops.clear_bake()
    assert vertices(simulated) == pytest.approx(source[0]) and vertices(lashes) == pytest.approx(source[1])


@pytest.mark.parametrize("edit", ["unlink", "unlink and key", "push down", "push down and key"])
def test_the_own_animation_outlasts_what_is_done_to_a_takes_action(take, edit):
    cube = add_cube("jawOpen", "eyeBlinkLeft", "cheekPuff")
    key(cube, "eyeBlinkLeft", {1: 0, 25: 1})
    own = vertices(cube, FRAMES)
    load(take, regions={"MOUTH", "CHEEKS"})
    played = vertices(cube, FRAMES)
    if edit.startswith("unlink"):
        cube.data.shape_keys.animation_data.action = None
    else:
        push_down(cube)
    if edit.endswith("key"):
        key(cube, "jawOpen", {1: 0.5})
        played = vertices(cube, FRAMES) if edit.startswith("push") else played
    for name, expected in (("", own), ("take", played), ("", own)):
        ops.show_take(take=name)
        assert vertices(cube, FRAMES) == pytest.approx(expected, abs=1e-6), name


@pytest.mark.slow
def test_renamed_keys_keep_the_roles_that_their_names_gave_them(face, scene):
    scene.frame_end = 12
    for name in ("jawOpen", "eyeBlinkLeft", "mouthSmileLeft"):
        key(face, name, {2: 0, 4: 1, 7: 0})
    ops.simulate()
    played = vertices(face)
    for old, new in (("jawOpen", "A"), ("eyeBlinkLeft", "B"), ("A", "C")):
        blocks(face)[old].name = new
        ops.simulate()
    assert np.abs(vertices(face) - played).max() < 1e-5


@pytest.mark.parametrize("as_strip", [False, True])
def test_a_rotation_applied_while_a_take_turns_the_object_turns_nothing_twice(face, scene, take, as_strip):
    for obj in [obj for obj in scene.objects if obj != face]:
        bpy.data.objects.remove(obj)
    face.rotation_euler.z = 0.5
    own = world(face, [1])
    load(take, as_strip=as_strip)
    played = world(face, FRAMES)
    apply([face])
    ops.show_take(take="take")
    assert np.abs(world(face, FRAMES) - played).max() < 5e-4
    ops.show_take(take="")
    assert np.abs(world(face, [1]) - own).max() < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("what", ["bake", "take"])
def test_an_unlinked_action_does_not_export_a_frozen_face(face, scene, take, tmp_path, what):
    scene.frame_end = 25
    load(take)
    if what == "bake":
        ops.simulate()
    face.data.shape_keys.animation_data.action = None
    ops.export_take(filepath=str(tmp_path / "out.csv"))
    assert read_csv(tmp_path / "out.csv")["jawOpen"] == pytest.approx(SECOND, abs=1e-3)


def test_deleting_a_takes_actions_leaves_none_of_its_pose(face, scene, take):
    own = world(face, [13])
    load(take)
    scene.frame_set(13)
    bpy.data.batch_remove(list(bpy.data.actions))
    ops.show_take(take="")
    assert np.abs(world(face, [13]) - own).max() < 1e-6


@pytest.mark.parametrize("track", [0, 1])
def test_pressing_a_take_brings_back_a_track_that_was_deleted(take, track):
    cube = add_cube("jawOpen")
    load(take, as_strip=True, start_frame=6, regions={"MOUTH"})
    played, tracks = vertices(cube, FRAMES), cube.data.shape_keys.animation_data.nla_tracks
    tracks.remove(tracks[track])
    ops.show_take(take="take")
    assert len(tracks) == 2 and vertices(cube, FRAMES) == pytest.approx(played)
