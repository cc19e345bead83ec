"""A take lies over the user's animation as that is now. The reference is the same file, imported afresh."""

import bpy
import numpy as np
import pytest
from support.baking import activate, add_cube, blocks, key, link_with_overrides, push_down, reopen, sliders, world
from support.taking import load, read_csv, write_csv, yawed

from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.face_dynamics_addon import takes
from face_dynamics.face_dynamics_addon.exporting import read_animation
from face_dynamics.face_dynamics_addon.scene.animation import actions, nla
from face_dynamics.face_dynamics_addon.takes import strips

ops = bpy.ops.face_dynamics
SECOND = np.arange(25) / 24
FRAMES = [1, 8, 14, 25, 34, 40]


@pytest.fixture
def take(tmp_path, scene):
    scene.frame_end = 40
    places = np.outer(SECOND, (0.02, 0, 0.01)) + np.array((0, 0, 0.5))
    return write_csv(tmp_path / "take.csv", SECOND, yawed(20 * SECOND), places, jawOpen=SECOND, eyeLookOutLeft=SECOND)


def key_joint(part, path, values):
    for frame, value in values.items():
        setattr(part, path, value)
        part.keyframe_insert(path, frame=frame)


def nod(face, amount=0.3, bone="head"):
    key_joint(face.parent.pose.bones[bone], "rotation_quaternion", {1: (1, 0, 0, 0), 40: (1, amount, 0, 0.1)})


def to_euler(face):
    bone = face.parent.pose.bones["head"]
    bone.rotation_mode = "XYZ"
    key_joint(bone, "rotation_euler", {1: (0, 0, 0), 40: (0.4, 0, 0)})


def unlink(face):
    for owner in (face.parent, face.data.shape_keys):
        actions.play(owner, None)


def apply_scale(face):
    face.parent.scale = (2, 2, 2)
    for obj in (face.parent, *face.parent.children):
        obj.select_set(True)
    bpy.ops.object.transform_apply()


EDITS = {
    "the body": lambda face: key_joint(face.parent, "location", {1: (0, 0, 0), 40: (1, 0, 0)}),
    "the head": lambda face: nod(face, -0.4),
    "the neck": lambda face: nod(face, bone="neck"),
    "the pose": lambda face: setattr(face.parent.pose.bones["neck"], "rotation_quaternion", (1, 0, 0.2, 0.2)),
    "the rotation mode": to_euler,
    "another key": lambda face: key(face, "cheekPuff", {1: 1, 40: 0}),
    "the take's key": lambda face: key(face, "jawOpen", {1: 0.7, 38: 0.2}),
    "unlinking": unlink,
    "push down": lambda face: (nod(face, -0.4), nla.push_down(face.parent, (1, 40))),
    "apply scale": apply_scale,
}


@pytest.mark.slow
@pytest.mark.parametrize("as_strip", [False, True])
@pytest.mark.parametrize("animated", [False, True])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_to_the_own_animation_shows_under_the_take(face, scene, take, edit, animated, as_strip):
    if animated:
        nod(face)
        key(face, "browInnerUp", {1: 0, 40: 1})
    options = {"start_frame": 6, "as_strip": as_strip, "translation": True}
    load(take, **options)
    ops.show_take(take="")
    EDITS[edit](face)
    own = world(face, FRAMES)
    ops.show_take(take="take")
    played = world(face, FRAMES)
    assert not takes.is_stale(face, scene)
    ops.remove_take(take="take")
    assert np.abs(world(face, FRAMES) - own).max() < 1e-6
    load(take, **options)
    assert np.abs(world(face, FRAMES) - played).max() < 1e-5


def test_edits_to_a_take_and_to_what_is_under_it_both_stay(face, take):
    load(take)
    key(face, "jawOpen", {14: 0.1})
    key(face, "cheekPuff", {1: 0.8})
    curve = actions.live_curves(actions.playing(face.parent))['pose.bones["head"].rotation_quaternion', 1]
    curve.keyframe_points.insert(14, 0.2)
    edited = world(face, [14])
    ops.show_take(take="")
    key(face, "jawOpen", {40: 0.3})
    key_joint(face.parent, "location", {1: (1, 0, 0)})
    ops.show_take(take="take")
    assert np.abs(world(face, [14]) - edited - (1, 0, 0)).max() < 1e-5
    assert sliders(face, [40])["jawOpen"] == pytest.approx(0.3)


@pytest.mark.slow
def test_an_edit_reaches_a_take_that_lies_over_another(face, take, tmp_path):
    second = write_csv(tmp_path / "second.csv", SECOND[:10], yawed(-30 * SECOND[:10]), cheekPuff=0.5)
    results = []
    for edit_first in (False, True):
        for path in (take, second):
            load(path)
        if not edit_first:
            ops.show_take(take="")
            nod(face)
            ops.show_take(take="second")
        results.append(world(face, FRAMES))
        for name in ("second", "take"):
            ops.remove_take(take=name)
    assert np.abs(results[0] - results[1]).max() < 1e-5


def test_a_copy_of_the_character_keeps_the_take_as_it_was(face, take):
    load(take)
    played = world(face, FRAMES)
    ops.show_take(take="")
    for obj in (face.parent, *face.parent.children):
        obj.select_set(True)
    bpy.ops.object.duplicate()
    twin = bpy.context.object
    nod(twin)
    ops.show_take(take="take")
    activate(face)
    ops.show_take(take="take")
    assert np.abs(world(face, FRAMES) - played).max() < 1e-6 < 0.01 < np.abs(world(twin, FRAMES) - played).max()


@pytest.mark.slow
@pytest.mark.parametrize("as_strip", [False, True])
def test_the_take_of_a_library_lies_over_the_shots_animation(face, take, tmp_path, as_strip):
    load(take, as_strip=as_strip)
    played = world(face, FRAMES)
    ops.show_take(take="")
    face = link_with_overrides(tmp_path / "library.blend", face.name)
    key_joint(face.parent, "location", {1: (1, 0, 0)})
    ops.show_take(take="take")
    assert np.abs(world(reopen(tmp_path / "shot.blend"), FRAMES) - played - (1, 0, 0)).max() < 1e-5


def test_an_edited_strip_under_a_take_is_noticed_and_exports_the_same_performance(face, scene, take, tmp_path):
    nod(face)
    nla.push_down(face.parent, (1, 40))
    load(take)
    assert not takes.is_stale(face, scene)
    before = world(face, FRAMES)
    nla.strips(face.parent)[0].frame_start_ui += 10
    assert takes.is_stale(face, scene)
    ops.export_take(filepath=str(tmp_path / "out.csv"))
    assert np.abs(world(face, FRAMES) - before).max() > 0.005
    assert read_csv(tmp_path / "out.csv")["qz"] == pytest.approx(read_csv(take)["qz"], abs=1e-3)


def test_keys_set_over_a_strip_stay_over_it(take):
    cube = add_cube("jawOpen")
    load(take, as_strip=True, regions={"MOUTH"})
    key(cube, "jawOpen", {1: 0.25})
    for name in ("", "take"):
        ops.show_take(take=name)
    assert sliders(cube, [25])["jawOpen"] == pytest.approx(0.25)


@pytest.mark.parametrize("own_strip", [False, True])
def test_outside_its_strip_a_take_leaves_everything_as_the_user_had_it(take, tmp_path, own_strip):
    cube = add_cube("jawOpen", "eyeLookOutLeft")
    cube.rotation_euler.x, blocks(cube)["eyeLookOutLeft"].value = 0.2, 0.3
    if own_strip:
        key(cube, "jawOpen", {1: 0.2, 40: 0.6})
        push_down(cube)
    outside, data = world(cube, [1, 40]), bpy.data.actions.keys()
    load(take, as_strip=True, start_frame=6)
    cube = reopen(tmp_path / "shot.blend")
    assert np.abs(world(cube, [1, 40]) - outside).max() < 1e-6
    assert sliders(cube, [30])["jawOpen"] == pytest.approx(1)
    ops.remove_take(take="take")
    assert bpy.data.actions.keys() == data


def all_strips():
    return [strip for owner in (*bpy.data.shape_keys, *bpy.data.objects) for strip in strips.live_strips(owner)]


def move_keyframes(scale):
    for action in bpy.data.actions:
        for curve in actions.curves(actions.first_bag(action)):
            for point in curve.keyframe_points:
                point.co.x = scale * point.co.x + 7


@pytest.mark.slow
@pytest.mark.parametrize("how", ["moved", "scaled", "trimmed", "reversed", "pushed down", "keys", "scaled keys"])
def test_export_take_follows_the_take_along_the_timeline(face, take, tmp_path, how):
    if how in {"moved", "scaled"}:
        nod(face)
    load(take, as_strip=how not in {"pushed down", "keys", "scaled keys"})
    if how == "pushed down":
        for owner in (face.parent, face.data.shape_keys):
            nla.push_down(owner, (1, 25))
    if how.endswith("keys"):
        move_keyframes(1 if how == "keys" else 2)
    for strip in all_strips():
        if strip.action.get("face_dynamics_take"):
            strip.frame_start_ui += 7
            strip.scale, strip.use_reverse = 2 if how == "scaled" else 1, how == "reversed"
            strip.action_frame_end -= 5 * (how == "trimmed")
    ops.export_take(filepath=str(tmp_path / "out.csv"))
    found, rows = read_csv(tmp_path / "out.csv"), {"trimmed": slice(20), "reversed": slice(None, None, -1)}.get(how)
    assert found["time"][-1] == pytest.approx({"scaled": 2, "scaled keys": 2, "trimmed": 19 / 24}.get(how, 1), abs=1e-4)
    for column in ("jawOpen", "qz"):
        assert found[column] == pytest.approx(read_csv(take)[column][rows or slice(None)], abs=1e-3), column


def test_reading_the_animation_changes_nothing_and_refuses_what_it_would_get_wrong(face, scene, take):
    nod(face)
    load(take)
    assert read_animation(face, scene).weights[-1, CHANNELS.index("jawOpen")] == pytest.approx(1)
    face.parent.data.bones["head"].name = "Skull"
    records = [action.get("face_dynamics_take") for action in bpy.data.actions]
    with pytest.raises(FaceDynamicsError, match="has been edited"):
        read_animation(face, scene)
    assert records == [action.get("face_dynamics_take") for action in bpy.data.actions]
