"""Rigs whose channels reach the skin through drivers or the sliders of a helper mesh."""

import bpy
import numpy as np
import pytest
from scipy.spatial import KDTree
from support.driven import JAW, LEFT, RIGHT, TAKE, dial, drive, jaw_degrees
from support.posed import points_at
from support.retargeted import sample
from support.taking import load, read_csv, write_csv

from face_dynamics.face_dynamics_addon.retarget.binding import bind
from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.scene.character import find_face
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import write_key

ops = bpy.ops.face_dynamics


@pytest.mark.slow
@pytest.mark.parametrize(
    "how",
    [
        "b+a",
        "SUM",
        "AVERAGE",
        "MAX",
        "clamp(a+b)",
        "0.01*(a+b)",
        "min(1,20*b)+a",
        "b*b+a",
        "a-b",
        "smoothstep(.2,.9,b)",
    ],
)
def test_a_key_is_played_through_the_slider_that_is_its_own(head, how):
    both = dial(head.rig, "Both")
    for number, key in enumerate(head.usual_keys()):
        final = dial(head.rig.data, f"{number}(fin)")
        drive(*final, how, both, dial(head.rig, f"Dial {number}"))
        drive(key, "value", "a", final)
    head.assert_plays(within=0.01)
    assert head.rig["Both"] == 0 and head.retarget().matched == tuple(TAKE)
    head.assert_plays(within=0.01)  # with the first take's curves on the sliders


def test_a_slider_that_rests_at_one_and_a_multiplier_keep_their_meaning(head):
    left, right, jaw = head.usual_keys()
    strength = dial(head.rig, "Strength", 1.0)
    drive(left, "value", "1-a", dial(head.rig, "Open", 1.0))
    drive(right, "value", "a*b", strength, dial(head.rig, "Shut"))
    drive(jaw, "value", "a*b", strength, dial(head.rig, "Gape", 0.4))
    head.assert_plays()
    assert head.rig["Strength"] == 1


def test_a_driver_that_fails_at_a_tried_value_still_works_afterwards(head):
    left, right, _ = head.usual_keys()
    shut = dial(head.rig, "Shut")
    drive(left, "value", "a", shut)
    tear = drive(head.key("Tear", 0 * head.left), "value", "1/(1-a)", shut)
    drive(right, "value", "a", dial(head.rig, "Other"))
    head.retarget()
    assert tear.driver.is_valid


def test_an_exported_clip_plays_a_driven_key_a_wink_and_the_jaw_bone(head):
    head.jaw_bone("CC_Base_JawRoot")
    head.key("Jaw_Open", 0.05 * head.jaw)
    both = dial(head.rig, "Both")
    drive(head.key("ウィンク２", head.right), "value", "a+b", both, dial(head.rig, "Wink"))
    drive(head.key("ウィンク２右", head.left), "value", "a+b", both, dial(head.rig, "Other Wink"))
    head.play()
    shown = [points_at(head.face, frame) for frame in (3, 6)]
    ops.export_clip(filepath=str(head.folder / "clip.glb"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=str(head.folder / "clip.glb"))
    imported = next(obj for obj in bpy.data.objects if obj.type == "MESH" and obj.data.shape_keys)
    for frame, points in zip((2, 5), shown, strict=True):  # A clip starts at 0.
        assert KDTree(points_at(imported, frame)).query(points)[0].max() < 1e-4


def test_one_eyes_slider_makes_up_what_the_slider_for_both_leaves(head):
    left, right, _ = head.usual_keys()
    both = dial(head.rig, "Both")
    drive(left, "value", "a+b", both, dial(head.rig, "Extra"))
    drive(right, "value", "a", both)
    head.assert_plays()


def test_two_keys_on_one_slider_get_the_mean_of_their_channels(head):
    for key in head.usual_keys()[:2]:
        drive(key, "value", "a", dial(head.rig, "Both"))
    head.play()
    np.testing.assert_allclose(head.shown()[:2], [(LEFT + RIGHT) / 2] * 2, atol=1e-3)


def test_keys_are_played_through_the_bones_of_a_control_board(head):
    left, right, jaw = head.usual_keys()
    for name in ("lids", "dial"):
        head.bone(name)
    lids, knob = (head.rig.pose.bones[name] for name in ("lids", "dial"))
    drive(left, "value", "a*50", (lids, "LOC_Y"))
    drive(right, "value", "-a*50", (head.rig, 'pose.bones["lids"].location[0]'))
    drive(jaw, "value", "a*2", (knob, "ROT_X"))
    head.assert_plays()


@pytest.mark.slow
def test_a_control_bone_keeps_all_its_axes_when_the_take_is_laid_over_new_animation(head):
    left, _, jaw = head.usual_keys()
    stick = head.bone("stick")
    drive(left, "value", "a*50", (stick, "LOC_X"))
    drive(jaw, "value", "a*50", (stick, "LOC_Y"))
    head.rig.keyframe_insert("location", frame=1)
    own = actions.playing(head.rig)
    head.play()
    actions.curves(own)[0].keyframe_points.insert(20, 0)
    ops.simulate()
    ops.clear_bake()
    np.testing.assert_allclose(head.shown(), list(TAKE.values()), atol=2e-3)


def test_export_take_has_what_the_animator_adds_with_the_slider_for_both(head):
    both = dial(head.rig, "Both")
    for number, key in enumerate(head.usual_keys()[:2]):
        drive(key, "value", "a+b", both, dial(head.rig, f"Dial {number}"))
    head.play()
    head.rig["Both"] = 0.1
    ops.export_take(filepath=str(head.folder / "out.csv"))
    np.testing.assert_allclose(read_csv(head.folder / "out.csv")["eyeBlinkLeft"], np.minimum(LEFT + 0.1, 1), atol=1e-3)


def add_helper(head, names, parent):
    """A mesh with no vertices, whose keys are sliders."""
    helper = bpy.data.objects.new(".placeholder", bpy.data.meshes.new(".placeholder"))
    bpy.context.collection.objects.link(helper)
    helper.parent, helper.hide_viewport = parent, True
    for name in ("Basis", *names):
        helper.shape_key_add(name=name).value = 0
    return [(helper, f'data.shape_keys.key_blocks["{name}"].value') for name in names]


@pytest.mark.slow
@pytest.mark.parametrize("binding", ["summed", "halved", "through a relative key"])
@pytest.mark.parametrize("on_armature", [True, False])
def test_sliders_on_a_helper_mesh_are_keyed_and_simulated(head, binding, on_armature):
    root = head.rig.parent = bpy.data.objects.new("Model", None)
    bpy.context.collection.objects.link(root)
    names = ("ウィンク２", "ｳｨﾝｸ２右", "あ")
    *sliders, group = add_helper(head, (*names, "笑い"), head.rig if on_armature else root)
    for name, shape, slider in zip(names, (head.left, head.right, head.jaw), sliders, strict=True):
        key = head.key(name, shape)
        if binding == "through a relative key":
            bound = head.key(f"mmd_bind{len(name)}{ord(name[0])}", 0 * shape)
            bound.relative_key, bound.slider_min, key.mute = key, -10, True
            drive(bound, "value", "-(a+b*0.5)", slider, group)
        else:
            drive(key, "value", "a+b*0.5" if binding == "summed" else "a/2", slider, group)
            slider[0].data.shape_keys.key_blocks[name].slider_max = 10
    for selected in (group[0], root):
        bpy.context.view_layer.objects.active = selected
        assert find_face(bpy.context) == head.face
    head.assert_plays()
    assert head.retarget().matched == tuple(TAKE)
    ops.simulate()
    np.testing.assert_allclose(head.shown()[:2], [LEFT, RIGHT], atol=0.05)
    head.assert_exports()
    ops.clear_bake()
    head.assert_plays()


def test_a_visible_box_of_sliders_is_keyed_and_another_characters_face_is_not(head):
    left, right, _ = head.usual_keys()
    bpy.ops.mesh.primitive_cube_add(size=0.1, location=(1, 0, 0))
    box = bpy.context.object
    write_key(box, "Wink", np.ones((8, 3)), (0, 1))
    ops.add_sample_head()
    other = bpy.context.object.data.shape_keys
    drive(left, "value", "a", (box.data.shape_keys, 'key_blocks["Wink"].value'))
    drive(right, "value", "a", (other, 'key_blocks["eyeBlinkRight"].value'))
    bpy.context.view_layer.objects.active = head.face
    head.play()
    np.testing.assert_allclose(head.shown(), [LEFT, 0 * RIGHT, JAW], atol=2e-3)
    assert not other.animation_data


def test_a_property_that_turns_a_bone_is_matched_and_comes_before_one_that_nothing_reads(head):
    head.jaw_bone("chin").rotation_mode = "XYZ"
    final = dial(head.rig.data, "final")
    drive(head.rig.pose.bones["chin"], "rotation_euler", "a/2", final, index=0)
    drive(*final, "a", dial(head.rig, "facs_jnt_JawOpen"))
    dial(head.face, "jawOpen"), dial(head.face, "eyeBlinkLeft")
    assert head.retarget().matched == ("jawOpen",)
    head.play()
    assert jaw_degrees(head, "chin") == pytest.approx(np.degrees(0.5))


@pytest.mark.parametrize("cause", ["vertex group", "range", "mask", "times zero", "bare bone", "hidden mesh"])
def test_a_channel_that_moves_nothing_is_not_matched_and_the_check_leaves_no_trace(head, scene, cause):
    *_, jaw = head.usual_keys()
    if cause == "vertex group":
        jaw.vertex_group = head.face.vertex_groups.new(name="Nothing").name
    elif cause == "range":
        jaw.slider_min, jaw.slider_max = -1, 0
    elif cause == "mask":
        group = head.face.vertex_groups.new(name="Kept")
        group.add(np.flatnonzero(~head.jaw.any(axis=1)).tolist(), 1, "REPLACE")
        head.face.modifiers.new("Mask", "MASK").vertex_group = group.name
    elif cause == "times zero":
        drive(jaw, "value", "a*0", dial(head.rig, "jawOpen", 0.25))
    elif cause == "bare bone":
        head.face.shape_key_remove(jaw)
        head.bone("jaw", deforms=True)
    else:
        head.face.shape_key_remove(jaw)
        bpy.ops.mesh.primitive_cube_add(size=0.02)
        spare = bpy.context.object
        spare.parent, spare.hide_render = head.rig, True
        write_key(spare, "jawOpen", np.ones((8, 3)), (0, 1))
    head.face.data.shape_keys.key_blocks[1].value = 0.5

    def state():
        lists = (bpy.data.objects, bpy.data.scenes, bpy.data.collections)
        return [each.keys() for each in lists], dict(head.rig.items()).get("jawOpen"), points_at(head.face, 1).tolist()

    before = state()
    result = head.retarget()
    assert (result.matched, result.left) == (("eyeBlinkLeft", "eyeBlinkRight"), ("jawOpen",))
    assert state() == before


def test_samples_are_applied_through_drivers_that_are_measured_once(head, monkeypatch):
    for key in head.usual_keys():
        drive(key, "value", "a * a / 4", dial(head.rig, key.name + " dial"))
    binding = bind(head.face)
    for values in zip(*TAKE.values(), strict=True):
        binding.apply(sample(**dict(zip(TAKE, values, strict=True))))
        wanted = head.rest + np.tensordot(values, [head.left, head.right, head.jaw], 1)
        np.testing.assert_allclose(points_at(head.face, 1), wanted, atol=1e-4)
        monkeypatch.delattr("face_dynamics.face_dynamics_addon.retarget.routing.driven_values", raising=False)
    assert not bpy.data.actions


def test_a_key_that_its_range_holds_at_0_is_not_matched_through_the_keys_that_copy_it(face, tmp_path):
    jaw = face.data.shape_keys.key_blocks["jawOpen"]
    jaw.slider_min, jaw.slider_max = -1, 0
    load(write_csv(tmp_path / "take.csv", np.arange(len(JAW)) / 24, **TAKE))
    assert np.array_equal(*(points_at(bpy.data.objects["Teeth"], frame) for frame in (1, len(JAW))))
    summary = face.face_dynamics_takes.takes[0].summary
    assert "2 of 3" in summary and 'move nothing that shows: "jawOpen"' in summary
