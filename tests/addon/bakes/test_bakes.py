"""Bakes on a cube, with a motion that is easy to foretell. test_bake_workflow.py presses Simulate itself."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.baking import (
    FRAMES,
    activate,
    add_cube,
    bake,
    blocks,
    drive,
    key,
    link_with_overrides,
    push_down,
    reopen,
    sliders,
    vertices,
)

from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.face_dynamics_addon import muscles
from face_dynamics.face_dynamics_addon.bakes import bake_record, baking
from face_dynamics.face_dynamics_addon.scene.animation import actions

ops = bpy.ops.face_dynamics
ODD = 'Say "ah" \\ "].mute'


@pytest.fixture
def cube(scene):
    cube = add_cube("Smile", ODD, "Idle", "Driven", "Soft")
    key(cube, "Smile", {2: 0, 6: 1})
    key(cube, ODD, {1: 0.5, 9: 0})
    blocks(cube)["Idle"].value = 0.4
    drive(cube, "Driven", cube.data.shape_keys, actions.value_path("Smile"))
    return cube


def bake_curve(obj, name="Smile"):
    return actions.value_curves(actions.playing(obj.data.shape_keys))[name]


def test_the_bake_plays_and_the_switch_goes_both_ways(cube):
    source, before = vertices(cube), sliders(cube)
    bake(cube)
    baked, after = vertices(cube), sliders(cube)
    for name in ("Smile", ODD, "Idle", "Driven"):
        assert_allclose(after[name][1:], before[name][:-1], atol=1e-6)
    assert_allclose(after["Soft"], 0.3 * np.sin(FRAMES), atol=1e-6)
    for _ in range(2):
        ops.edit_source()
        assert bake_record.has_bake(cube) and not bake_record.is_baked(cube)
        assert_array_equal(vertices(cube), source)
        ops.show_bake()
        assert bake_record.is_baked(cube) and not baking.is_edited(cube)
        assert_array_equal(vertices(cube), baked)


@pytest.mark.parametrize("fake_user", [False, True])
@pytest.mark.parametrize("switch", ["show_bake", "edit_source"])
def test_clearing_after_reopening_leaves_only_the_source(cube, tmp_path, fake_user, switch):
    action = cube.data.shape_keys.animation_data.action
    action.use_fake_user = fake_user
    name, source = action.name, vertices(cube)
    bake(cube)
    bake(cube)
    assert action.use_fake_user
    getattr(ops, switch)()
    cube = reopen(tmp_path / "shot.blend")
    ops.clear_bake()
    assert_array_equal(vertices(cube), source)
    assert [(action.name, action.use_fake_user) for action in bpy.data.actions] == [(name, fake_user)]
    assert not ops.clear_bake.poll()


@pytest.mark.parametrize("in_strip", [False, True])
def test_other_curves_of_the_source_still_play(cube, in_strip):
    for frame, mute in {1: False, 5: True}.items():
        blocks(cube)["Idle"].mute = mute
        blocks(cube)["Idle"].keyframe_insert("mute", frame=frame)
    if in_strip:
        push_down(cube)
    source = vertices(cube)[:, 2]
    bake(cube)
    assert np.ptp(source[:, 2]) == pytest.approx(0.4)
    assert_array_equal(vertices(cube)[:, 2], source)


@pytest.mark.skipif(not actions.SLOTTED, reason="needs slots")
def test_an_object_that_shares_the_source_action_keeps_moving(cube):
    shared = cube.data.shape_keys.animation_data.action
    cube.animation_data_create().action = shared
    for frame in (1, 12):
        cube.location.x = frame
        cube.keyframe_insert("location", frame=frame)
    source = vertices(cube)
    bake(cube)
    bpy.context.scene.frame_set(1)
    assert cube.animation_data.action == shared and cube.location.x == 1
    actions.playing(cube).action.slots[0].name_display = "Renamed"
    ops.clear_bake()
    assert_array_equal(vertices(cube), source)


@pytest.mark.parametrize("switch", ["show_bake", "edit_source"])
def test_a_slider_that_the_user_moves_stays_where_it_was_put(cube, switch):
    bake(cube)
    getattr(ops, switch)()
    blocks(cube)["Idle"].value = 0.75
    ops.edit_source()
    ops.show_bake()
    ops.clear_bake()
    assert set(sliders(cube)["Idle"]) == {0.75}


@pytest.mark.parametrize("switch", ["show_bake", "edit_source"])
def test_an_action_that_the_user_assigns_becomes_the_source(cube, switch, tmp_path):
    first = cube.data.shape_keys.animation_data.action.name
    bake(cube)
    vertices(cube)
    getattr(ops, switch)()
    clip = actions.new_bag(cube.data.shape_keys, "Second")
    actions.write_curve(clip, actions.value_path("Smile"), np.array([1, 12]), np.array([1, 0]))
    actions.play(cube.data.shape_keys, clip)
    ops.show_bake()
    ops.clear_bake()
    found = sliders(reopen(tmp_path / "shot.blend"))
    assert_allclose([found["Smile"], found["Driven"]], [np.linspace(1, 0, 12)] * 2, atol=1e-6)
    assert not found["Soft"].any()
    assert set(bpy.data.actions.keys()) == {first, "Second"}


def test_a_driver_that_the_user_muted_stays_muted(cube):
    muted = drive(cube, "Soft", cube, "scale[0]")
    muted.mute = True
    blocks(cube)["Soft"].value = 0
    bake(cube)
    ops.clear_bake()
    assert not sliders(cube)["Soft"].any()


def test_a_pose_held_in_the_nla_is_held_by_the_bake(scene):
    cube = add_cube("Smile", "Pose")
    key(cube, "Pose", {1: 0.5})
    push_down(cube)
    key(cube, "Smile", {1: 0, 5: 1})
    bake(cube)
    assert set(sliders(cube)["Pose"]) == {0.5}
    ops.clear_bake()
    blocks(cube)["Pose"].value = 0
    assert set(sliders(cube)["Pose"]) == {0.5}


EDITS = {
    "move a keyframe": lambda cube: setattr(bake_curve(cube).keyframe_points[2], "co_ui", (3, 1.5)),
    "hold a keyframe": lambda cube: setattr(bake_curve(cube).keyframe_points[2], "interpolation", "CONSTANT"),
    "key an idle slider": lambda cube: key(cube, "Idle", {4: 1}),
    "add noise": lambda cube: bake_curve(cube).modifiers.new("NOISE"),
    "delete a curve": lambda cube: actions.remove_curve(actions.playing(cube.data.shape_keys), bake_curve(cube, ODD)),
    "mute a curve": lambda cube: setattr(bake_curve(cube), "mute", True),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("replace", [bake, baking.clear_bake])
def test_an_edited_bake_is_kept_and_not_used(cube, edit, replace, tmp_path):
    source = vertices(cube)
    bake(cube)
    assert "Soft" not in baking.keys_in_kept_bakes(cube)
    EDITS[edit](cube)
    assert "Soft" in baking.keys_in_kept_bakes(cube)
    (note,) = replace(cube)
    assert "not used" in note and "Cube Edited Bake" in note
    cube = reopen(tmp_path / "shot.blend")
    assert "Cube Edited Bake" in bpy.data.actions
    assert "Soft" in baking.keys_in_kept_bakes(cube) and not baking.keys_in_kept_bakes(add_cube("Soft"))
    baking.clear_bake(cube)
    assert_array_equal(vertices(cube), source)


def test_a_soft_key_whose_curve_was_deleted_returns_to_zero(cube):
    bake(cube)
    assert sliders(cube)["Soft"][-1]
    actions.remove_curve(actions.playing(cube.data.shape_keys), bake_curve(cube, "Soft"))
    ops.edit_source()
    assert not sliders(cube)["Soft"].any()


def test_selecting_keyframes_is_not_an_edit(cube):
    bake(cube)
    bake_curve(cube).keyframe_points[0].select_control_point = False
    bake_curve(cube).update()
    assert not baking.is_edited(cube)


def test_a_bake_that_the_user_pushed_down_is_not_deleted(cube):
    bake(cube)
    track = push_down(cube)
    ops.clear_bake()
    assert "Soft" in actions.value_curves(actions.bag_of(track.strips[0]))


def fail_with_the_source_showing(obj):
    with pytest.raises(ZeroDivisionError), baking.source_shown(obj):
        assert not sliders(obj)["Soft"].any()
        raise ZeroDivisionError


def test_a_failure_leaves_the_bake_playing_on_the_mesh_that_it_had(cube, scene):
    bake(cube)
    twin = cube.copy()
    scene.collection.objects.link(twin)
    baked, data = vertices(cube), (bpy.data.actions.keys(), bpy.data.meshes.keys())
    fail_with_the_source_showing(cube)
    assert cube.data == twin.data and data == (bpy.data.actions.keys(), bpy.data.meshes.keys())
    assert_array_equal(vertices(cube), baked)


def test_values_that_are_not_numbers_are_refused(cube):
    with pytest.raises(FaceDynamicsError, match="Smile"):
        baking.write_bake(cube, np.arange(2), {cube: {"Smile": np.array([0, np.nan])}}, {})
    assert len(bpy.data.actions) == 1


@pytest.mark.parametrize(("record", "cause"), [('{"version": 99}', "newer"), ("[", "damaged"), (3, "damaged")])
def test_a_record_that_cannot_be_read_is_refused(cube, record, cause):
    bake(cube)
    bpy.data.actions["Cube Bake"]["face_dynamics_bake"] = record
    with pytest.raises(RuntimeError, match=cause):
        ops.clear_bake()
    assert bake_record.is_baked(cube)


def duplicate(cube, how):
    if how in {"Shift D", "Alt D"}:
        bpy.ops.object.duplicate(linked=how == "Alt D")
        twin = bpy.context.object
    else:
        twin = cube.copy()
        twin.data = cube.data.copy() if how == "shared action" else cube.data
        bpy.context.scene.collection.objects.link(twin)
    twin.location.x = 5
    bpy.context.view_layer.update()
    return twin


def rename_and_drop(obj):
    muscles.rename_key(obj, "Smile", "Grin")
    baking.drop_key_curves(obj, ODD)


@pytest.mark.parametrize("how", ["Shift D", "Alt D", "shared action", "shared mesh"])
@pytest.mark.parametrize("state", ["unbaked", "baked", "source"])
@pytest.mark.parametrize("on_copy", [False, True])
def test_work_on_one_head_does_not_reach_its_copy(cube, how, state, on_copy):
    source = vertices(cube)
    if state != "unbaked":
        bake(cube)
        baked = vertices(cube)
    if state == "source":
        ops.edit_source()
    shown, twin = vertices(cube), duplicate(cube, how)
    worked, other = (twin, cube) if on_copy else (cube, twin)
    for work in (baking.show_bake, bake, baking.show_source, baking.show_bake, rename_and_drop, baking.clear_bake):
        work(worked)
        assert_array_equal(vertices(other), shown)
    if state != "unbaked":
        baking.show_bake(other)
        assert_array_equal(vertices(other), baked)
        assert baking.clear_bake(other) == []
    assert_array_equal(vertices(other), source)
    assert not any("Bake" in action.name for action in bpy.data.actions)


def test_a_head_that_is_given_its_own_mesh_says_so_and_keeps_its_teeth(cube):
    teeth = add_cube("Smile")
    teeth.data.vertices.add(1)
    teeth.parent = cube
    drive(teeth, "Smile", cube.data.shape_keys, actions.value_path("Smile"))
    duplicate(cube, "shared mesh")
    (note,) = bake(cube)
    assert "now has its own" in note
    assert_allclose(sliders(teeth)["Smile"], sliders(cube)["Smile"], atol=1e-6)


def rename_by_hand(obj, *steps):
    for old, new in steps:
        blocks(obj)[old].name = new


RENAMES = {
    "one": lambda cube: rename_by_hand(cube, ("Smile", 'G"rin')),
    "all": lambda cube: rename_by_hand(cube, *((name, f"{name}.L") for name in blocks(cube).keys())),  # noqa: SIM118
    "swap": lambda cube: rename_by_hand(cube, ("Smile", "x"), (ODD, "Smile"), ("x", ODD)),
    "chain": lambda cube: rename_by_hand(cube, (ODD, "Other"), ("Smile", ODD)),
    "ours": lambda cube: muscles.rename_key(cube, ODD, "Smile"),
}


@pytest.mark.parametrize("rename", RENAMES)
@pytest.mark.parametrize("switch", ["show_bake", "edit_source"])
def test_renamed_keys_keep_their_curves_in_source_and_bake(cube, rename, switch):
    source = vertices(cube)
    bake(cube)
    baked = vertices(cube)
    getattr(ops, switch)()
    RENAMES[rename](cube)
    ops.show_bake()
    assert_array_equal(vertices(cube), baked)
    assert baking.clear_bake(cube) == []
    assert_array_equal(vertices(cube), source)


def test_a_key_that_is_renamed_and_moved_keeps_its_source_curve(cube):
    source = vertices(cube)
    bake(cube)
    rename_by_hand(cube, ("Smile", "Grin"))
    cube.active_shape_key_index = 1
    bpy.ops.object.shape_key_move(type="BOTTOM")
    ops.clear_bake()
    assert_array_equal(vertices(cube), source)


def test_a_new_key_does_not_inherit_from_a_deleted_one(scene):
    cube = add_cube("Smile", "Frown")
    key(cube, "Frown", {1: 0, 5: 1})
    bake(cube)
    cube.shape_key_remove(blocks(cube)["Frown"])
    cube.shape_key_add(name="Pout").value = 0
    ops.clear_bake()
    assert not sliders(cube)["Pout"].any()


def test_dropped_curves_leave_source_and_bake_and_are_not_an_edit(cube):
    bake(cube)
    baking.drop_key_curves(cube, ODD)
    assert not np.ptp(sliders(cube)[ODD])
    assert baking.clear_bake(cube) == []
    assert not np.ptp(sliders(cube)[ODD])


@pytest.mark.slow
@pytest.mark.parametrize("switch", ["show_bake", "edit_source"])
@pytest.mark.parametrize("library", ["animated", "driven", "baked", "layered"])
def test_a_bake_on_a_linked_character_survives_reopening(cube, tmp_path, library, switch):
    teeth = add_cube("Smile")
    teeth.data.vertices.add(1)
    teeth.name, teeth.parent = "Teeth", cube
    drive(teeth, "Smile", cube.data.shape_keys, actions.value_path("Smile"))
    if library == "driven":  # A driver that reads an object makes Blender override the mesh too.
        drive(cube, "Idle", cube, "scale[0]")
    if library == "layered":
        push_down(cube)
    source = vertices(cube)
    if library == "baked":
        bake(cube)
    cube = link_with_overrides(tmp_path / "rig.blend", "Cube")
    assert bool(cube.data.library) == (library != "driven")
    bake(cube)
    baked = vertices(cube)
    assert np.abs(baked - source).max() > 0.2
    getattr(ops, switch)()
    cube = reopen(tmp_path / "shot.blend")
    assert_array_equal(vertices(cube), baked if switch == "show_bake" else source)
    ops.show_bake()
    assert_array_equal(vertices(cube), baked)
    assert_allclose(sliders(bpy.data.objects["Teeth", None])["Smile"], sliders(cube)["Smile"], atol=1e-6)
    ops.clear_bake()
    assert_array_equal(vertices(reopen(tmp_path / "shot.blend")), source)


def test_copies_of_a_linked_character_are_baked_apart(cube, tmp_path):
    drive(cube, "Idle", cube, "scale[0]")
    cube = link_with_overrides(tmp_path / "rig.blend", "Cube")
    source, name = vertices(cube), duplicate(cube, "shared mesh").name
    bake(cube)
    baked = vertices(cube)
    assert_array_equal(vertices(reopen(tmp_path / "shot.blend")), baked)
    assert_array_equal(vertices(bpy.data.objects[name]), source)


def test_an_object_that_is_only_linked_is_refused(cube, tmp_path):
    link_with_overrides(tmp_path / "rig.blend", "Cube")
    linked = bpy.context.object.override_library.reference
    bpy.context.scene.collection.objects.link(linked)
    with pytest.raises(FaceDynamicsError, match=r"rig\.blend"):
        bake(activate(linked))
