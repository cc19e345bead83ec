"""Finding poses on the sample head, rigged with bones in place of its keys; and knowing keys by their shapes."""

from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from support.bare_heads import cosine, triangles_of
from support.driven import drive
from support.face_rigs import add_control_board, number_keys, opening, skin_to_bones
from support.figure import Figure
from support.rigs import world_points
from support.taking import load, write_csv

from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.geometry.surface import vertex_areas
from face_dynamics.face_dynamics_addon import facial_muscles
from face_dynamics.face_dynamics_addon.retarget.binding import bind
from face_dynamics.face_dynamics_addon.retarget.control_channels import posed_values
from face_dynamics.face_dynamics_addon.retarget.evaluation import current_pose
from face_dynamics.face_dynamics_addon.retarget.posing import NoFaceFound, find_poses
from face_dynamics.face_dynamics_addon.retarget.rig import FaceRig
from face_dynamics.face_dynamics_addon.retarget.unknown_keys import needs_shapes
from face_dynamics.face_dynamics_addon.scene.animation.playback import write_values

BONES = {
    "a": (["jawOpen"], (0, -0.01, 0.13)),
    "teeth": (["jawOpen"], (0, -0.01, 0.13)),
    "b": (["mouthSmileLeft"], None),
    "limited": (["mouthSmileRight"], None),
    "hidden": (["eyeBlinkLeft"], "eye.L"),
    "locked": (["browOuterUpLeft"], None),
    "DEF-brow": (["browOuterUpRight"], None),
    "driven": (["browInnerUp"], None),
}
LIMIT = 0.002


def rig_with_bones():
    figure = Figure()
    shapes, bones = skin_to_bones(figure, BONES), figure.rig.pose.bones
    bones["a"].rotation_mode, bones["a"].lock_location = "XYZ", [True] * 3
    for obj in figure.meshes:  # The teeth do not hang from the jaw.
        obj.vertex_groups.remove(obj.vertex_groups["teeth" if obj == figure.face else "a"])
    limit = bones["limited"].constraints.new("LIMIT_LOCATION")
    limit.owner_space, limit.use_max_y, limit.max_y = "LOCAL", True, LIMIT
    hidden = figure.rig.data.collections.new("Hidden")
    hidden.assign(bones["hidden"])
    hidden.is_visible = False
    bones["locked"].lock_location = True, False, True
    for name in ("locked", "driven"):
        bones[name].lock_rotation = bones[name].lock_scale = [True] * 3
    bones["driven"].lock_location = True, False, True
    bones["head"]["worry"] = 0.0
    bones["head"].id_properties_ui("worry").update(min=0, max=2)
    drive(bones["driven"], "location", "0.003 * a", (figure.rig, 'pose.bones["head"]["worry"]'), index=1)
    return figure, shapes


def state(figure):
    """All that measuring must leave alone."""
    bpy.context.view_layer.update()
    return (
        [np.array(bone.matrix_basis).tolist() for bone in figure.rig.pose.bones],
        figure.rig.animation_data.action,
        (bpy.context.mode, bpy.context.object, bpy.context.selected_objects),
        [(each.name, each.show_viewport) for each in figure.face.modifiers],
        (figure.face.data.shape_keys, figure.face.data.attributes.keys(), figure.face.vertex_groups.keys()),
        (len(bpy.data.objects), len(bpy.data.scenes), len(bpy.data.meshes)),
    )


def disturb(figure):
    """An animator at work: keys, an unkeyed pose, Pose Mode, and modifiers that renumber the vertices."""
    bones = figure.rig.pose.bones
    bones["a"].rotation_euler.x = 0.1
    bones["a"].keyframe_insert("rotation_euler")
    bones["b"].location.y = 0.003
    bones["head"].rotation_mode, bones["head"].rotation_euler.y = "XYZ", 0.8
    low = np.flatnonzero(world_points(figure.face)[:, 2] < 0.01).tolist()
    figure.face.vertex_groups.new(name="low").add(low, 1, "REPLACE")
    mask = figure.face.modifiers.new("Mask", "MASK")
    mask.vertex_group, mask.invert_vertex_group = "low", True
    figure.face.modifiers.new("Smooth", "SUBSURF").levels = 1
    bpy.context.view_layer.objects.active = figure.rig
    bpy.ops.object.mode_set(mode="POSE")


def motion(face, pose, of=None):
    rest, base = world_points(of or face), current_pose()
    values = posed_values(FaceRig(face), dict(pose.offsets), base)
    for slider, value in values.items():
        write_values(slider.owner, {slider.channel: value})
    moved = world_points(of or face) - rest
    for slider in values:
        write_values(slider.owner, {slider.channel: base(slider.owner, *slider.channel, np.zeros(1))[0]})
    return moved


@pytest.fixture(scope="module")
def found(registered):
    """Poses found while the animator is at work, and what they do to the same rig at rest."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    figure, shapes = rig_with_bones()
    disturb(figure)
    before, steps = state(figure), []
    poses = find_poses(FaceRig(figure.face), CHANNELS, lambda *step: steps.append(step))
    is_unchanged = state(figure) == before
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    face = rig_with_bones()[0].face
    teeth = next(obj for obj in face.parent.children if "Teeth" in obj.name)
    areas = vertex_areas(world_points(face), triangles_of(face))
    motions = {name: motion(face, pose) for name, pose in poses.items()}
    offsets = {name: dict(pose.offsets) for name, pose in poses.items()}
    return SimpleNamespace(
        poses=poses,
        offsets=offsets,
        motions=motions,
        shapes=shapes,
        rest=world_points(face),
        triangles=triangles_of(face),
        eye=np.array(face.parent.pose.bones["eye.L"].head),
        areas=areas,
        teeth_drop=-motion(face, poses["jawOpen"], teeth)[:, 2].min(),
        steps=steps,
        is_unchanged=is_unchanged,
    )


@pytest.mark.parametrize("channel", ["jawOpen", "mouthSmileLeft", "browOuterUpLeft"])
def test_a_pose_moves_the_face_as_the_key_did(found, channel):
    made, true = found.motions[channel], found.shapes[channel]
    assert cosine(made, true, found.areas) > 0.7
    # The targets are the mean of two sculptors' shapes, and the other's smile is much the smaller.
    assert 0.5 < np.sqrt((found.areas @ made**2).sum() / (found.areas @ true**2).sum()) < 1.4


def test_a_blink_shuts_the_lids_by_a_bone_in_a_hidden_collection(found):
    assert opening(found.rest, found.triangles, found.eye) > 0.005
    assert opening(found.rest + found.motions["eyeBlinkLeft"], found.triangles, found.eye) < 0.001


def test_the_jaw_plays_with_the_teeth_alone_and_only_for_its_own_channels(found):
    assert {control.bone for control in found.offsets["jawOpen"]} == {"a", "teeth"}
    assert found.teeth_drop > 0.015
    assert all(name.startswith("jaw") for name, pose in found.offsets.items() if any(at.bone == "a" for at in pose))


def test_no_locked_or_driven_channel_and_no_machinery_is_posed(found):
    used = {(at.bone, at.kind, at.axis) for pose in found.offsets.values() for at in pose}
    assert {each for each in used if each[0] not in {"a", "teeth", "b", "limited", "hidden"}} == {
        ("locked", "location", 1),
        ("head", "property", 0),
    }


def test_a_pose_stops_at_a_limit(found):
    rises = [
        x
        for pose in found.offsets.values()
        for at, x in pose.items()
        if (at.bone, at.kind, at.axis) == ("limited", "location", 1)
    ]
    assert max(rises) == pytest.approx(LIMIT)


def test_a_property_that_is_plainly_one_channel_plays_it_alone_and_in_full(found):
    assert [(at.name, x) for at, x in found.offsets["browInnerUp"].items()] == [("worry", 2)]


def test_channels_that_the_rig_cannot_make_are_left_out(found):
    assert not {"eyeBlinkRight", "browOuterUpRight", "mouthRollLower"} & found.poses.keys()
    assert found.poses["jawOpen"].quality > 0.8


def test_measuring_reports_progress_and_leaves_the_rig_as_it_was(found):
    assert found.is_unchanged
    assert len(found.steps) > len(BONES)
    assert all(total is None or done < total for _, done, total in found.steps)


@pytest.mark.slow
def test_a_keyed_property_that_rests_at_1_is_lowered_to_shut_the_eye():
    figure = Figure()
    skin_to_bones(figure, {"lid": BONES["hidden"]})
    lid, figure.rig["open"] = figure.rig.pose.bones["lid"], 1.0
    lid.rotation_mode = "XYZ"
    lid.lock_location = lid.lock_rotation = lid.lock_scale = [True] * 3
    figure.rig.id_properties_ui("open").update(min=0, max=1, default=1)
    figure.rig.keyframe_insert('["open"]')
    drive(lid, "rotation_euler", "0.6 * (1 - a)", (figure.rig, '["open"]'), index=0)
    pose = find_poses(FaceRig(figure.face), ["eyeBlinkLeft"])["eyeBlinkLeft"]
    assert [(at.name, x) for at, x in pose.offsets] == [("open", pytest.approx(-1, abs=0.1))]


@pytest.mark.slow
def test_cancelling_leaves_the_rig_as_it_was():
    figure, _ = rig_with_bones()
    disturb(figure)
    before = state(figure)

    def cancel(step, done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        find_poses(FaceRig(figure.face), CHANNELS, cancel)
    assert state(figure) == before


@pytest.mark.slow
def test_a_face_that_is_not_found_is_posed_from_landmarks_on_its_turned_head():
    figure, shapes = rig_with_bones()
    figure.rig.pose.bones["head"].rotation_mode, figure.rig.pose.bones["head"].rotation_euler.y = "XYZ", 0.8
    landmarks = facial_muscles.Figure(figure.face).find_landmarks()
    crown = max(figure.face.data.vertices, key=lambda vertex: vertex.co.z)
    for vertex in figure.face.data.vertices:  # Antlers, as far as the detector can tell.
        if vertex.co.z > crown.co.z - 0.02:
            vertex.co.x *= 30
    with pytest.raises(NoFaceFound):
        find_poses(FaceRig(figure.face), CHANNELS)
    pose = find_poses(FaceRig(figure.face), ["mouthSmileLeft"], landmarks=landmarks)["mouthSmileLeft"]
    figure.rig.pose.bones["head"].rotation_euler.y = 0
    assert cosine(motion(figure.face, pose), shapes["mouthSmileLeft"]) > 0.7


def test_a_rig_whose_names_match_is_not_fitted(face):
    face.shape_key_add(name="Key 1").points[0].co.z += 0.01
    binding = bind(face)
    assert not needs_shapes(binding.rig, binding.automatic)


@pytest.mark.slow
def test_numbered_keys_behind_a_board_play_a_take_as_the_named_keys_do(face, scene, tmp_path):
    weights = np.random.default_rng(1).uniform(size=(len(CHANNELS), 3)) ** 3
    channels = {name: row for name, row in zip(CHANNELS, weights, strict=True) if name != "tongueOut"}
    take = write_csv(tmp_path / "take.csv", np.arange(3) / scene.render.fps, **channels)

    def played(face):
        rest = world_points(face)
        load(take)
        bpy.context.scene.frame_set(2)
        return world_points(face) - rest

    direct = played(face)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    face = Figure().face
    number_keys()
    board = add_control_board(face)
    assert np.linalg.norm(played(face) - direct) < 0.02 * np.linalg.norm(direct)
    assert board.animation_data.action


@pytest.mark.slow
def test_names_win_unless_their_keys_plainly_do_something_else(face):
    keys = face.data.shape_keys.key_blocks
    brow, pucker = keys["browInnerUp"], keys["mouthPucker"]
    brow.name = "spare"
    pucker.name, brow.name = "browInnerUp", "mouthPucker"
    number_keys(["cheekPuff", "noseSneerLeft"])
    puff = max(
        (keys["shape0"], keys["shape1"]),
        key=lambda key: sum((a.co - b.co).length for a, b in zip(key.points, keys[0].points, strict=True)),
    )
    puff.value = 0.4  # A character with full cheeks.
    for obj in face.parent.children:
        if obj != face:
            obj.shape_key_clear()
    links = {link.channel: link.target for link in bind(face).automatic}
    assert (links.pop("browInnerUp"), links.pop("mouthPucker")) == (brow.name, pucker.name)
    assert links.pop("noseSneerLeft") in {"shape0", "shape1"} - {puff.name}
    assert "cheekPuff" not in links
    assert all(channel == target for channel, target in links.items())
