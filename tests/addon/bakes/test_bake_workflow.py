"""The artist's animation through Simulate itself, on the sample head."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.baking import (
    FRAMES,
    activate,
    blocks,
    drive,
    key,
    link_with_overrides,
    played_without_the_extension,
    push_down,
    reopen,
    sliders,
    vertices,
)

from face_dynamics.face_dynamics_addon.bakes import bake_record
from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import positions, read_offsets

ops = bpy.ops.face_dynamics
MUSCLE = 'Smile "L" \\'


@pytest.fixture
def painted(face, scene):
    """The sample head with one muscle at the corner of its mouth, and a slider set but not keyed."""
    scene.frame_end = FRAMES[-1]
    corner = np.linalg.norm(read_offsets(face, "mouthSmileLeft"), axis=1).argmax()
    ops.add_muscle(name=MUSCLE, location=positions(blocks(face)[0])[corner], pull=(0.005, 0.003, 0.006), radius=0.02)
    blocks(face)[MUSCLE].value = 0
    blocks(face)["browInnerUp"].value = 0.3
    return face


@pytest.fixture
def keyed(painted):
    key(painted, MUSCLE, {2: 0, 4: 1})
    return painted


def apart(first, second):
    """The greatest distance between two runs of vertices, in millimetres."""
    return 1000 * np.linalg.norm(first - second, axis=-1).max()


def test_the_saved_bake_plays_in_any_order_without_the_extension(keyed, tmp_path):
    source = vertices(keyed)
    ops.simulate()
    baked = vertices(keyed)
    assert apart(baked, source) > 0.5
    reopen(tmp_path / "shot.blend")
    frames = np.array([9, 3, 12, 5, 1, 6])
    assert_array_equal(played_without_the_extension(tmp_path / "shot.blend", frames), baked[frames - 1])


@pytest.mark.slow
def test_three_presses_bake_the_same_and_clearing_brings_back_the_first_curves(keyed):
    def curves():
        clip = actions.playing(keyed.data.shape_keys)
        return {curve.data_path: actions.read_points(curve).tolist() for curve in actions.curves(clip)}

    first, source, names = curves(), vertices(keyed), bpy.data.actions.keys()
    presses = []
    for frame in (1, 5, 8):
        bpy.context.scene.frame_set(frame)
        ops.simulate()
        presses.append(curves())
    assert first != presses[0] == presses[1] == presses[2]
    ops.clear_bake()
    assert curves() == first and bpy.data.actions.keys() == names
    assert_array_equal(vertices(keyed), source)


def test_key_simulate_edit_source_retime_simulate_save_reopen(keyed, tmp_path):
    ops.simulate()
    early = sliders(keyed)[MUSCLE]
    ops.edit_source()
    for point in actions.value_curves(actions.playing(keyed.data.shape_keys))[MUSCLE].keyframe_points:
        point.co_ui.x += 3
    retimed = vertices(keyed)
    ops.simulate()
    face = reopen(tmp_path / "shot.blend")
    assert early.max() > 1.1
    assert_allclose(sliders(face)[MUSCLE][3:], early[:-3], atol=1e-3)
    ops.clear_bake()
    assert_array_equal(vertices(face), retimed)


@pytest.mark.slow
def test_keyframes_set_on_the_bake_are_kept_and_not_simulated(keyed, tmp_path, capfd):
    ops.simulate()
    baked = vertices(keyed)
    key(keyed, "jawOpen", {3: 1})
    key(keyed, MUSCLE, {8: 0})
    edited, name = vertices(keyed), f"{keyed.name} Edited Bake"
    ops.simulate()
    assert f'kept in the action "{name}"' in "".join(capfd.readouterr())
    assert_array_equal(vertices(keyed), baked)
    face = reopen(tmp_path / "shot.blend")
    actions.play(face.data.shape_keys, actions.first_bag(bpy.data.actions[name]))
    assert_array_equal(vertices(face), edited)


@pytest.mark.slow
@pytest.mark.parametrize("layering", ["add", "solo"])
def test_layers_bake_as_blender_evaluates_them(keyed, layering):
    lower = push_down(keyed)
    key(keyed, MUSCLE, {1: 0, 12: 0.4})
    key(keyed, "cheekPuff", {1: 0.5})
    push_down(keyed).strips[0].blend_type = "ADD"
    key(keyed, "eyeBlinkLeft", {1: 0, 6: 1})
    # A solo track resets each slider of the active action to its default, which is 1 in Blender 5.0. So the slider
    # that is keyed after Clear Bake has its curve from the start.
    key(keyed, "tongueOut", {12: 0})
    lower.is_solo = layering == "solo"
    source = vertices(keyed)
    assert sliders(keyed)[MUSCLE][-1] == pytest.approx(1 if layering == "solo" else 1.4)
    keyed.face_dynamics.amount = 0
    ops.simulate()
    assert bake_record.is_baked(keyed) and apart(vertices(keyed), source) < 0.01
    ops.clear_bake()
    key(keyed, "tongueOut", {1: 0})
    assert len(actions.value_curves(actions.playing(keyed.data.shape_keys))["tongueOut"].keyframe_points) == 2
    assert_array_equal(vertices(keyed), source)


def test_tweak_mode_is_refused_by_name(keyed):
    track = push_down(keyed)
    animation, names = keyed.data.shape_keys.animation_data, blocks(keyed).keys()
    animation.nla_tracks.active = track
    animation.use_tweak_mode = True
    assert animation.use_tweak_mode
    with pytest.raises(RuntimeError, match="tweak mode"):
        ops.simulate()
    assert not bake_record.has_bake(keyed) and blocks(keyed).keys() == names


@pytest.mark.slow
@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("baked_first", [False, True])
def test_baking_a_duplicated_character_leaves_the_first_as_it_was(keyed, linked, baked_first):
    if baked_first:
        ops.simulate()
    first = [keyed.parent, *keyed.parent.children]
    key_sets = [obj for obj in first[1:] if obj.data.shape_keys]
    before = [vertices(obj, [5]) for obj in key_sets]
    for obj in first:
        obj.select_set(True)
    bpy.ops.object.duplicate(linked=linked)
    twin = bpy.context.object
    assert twin != keyed
    twin.face_dynamics.speed = 2
    for press in (ops.simulate, ops.edit_source, ops.show_bake, ops.clear_bake):
        press()
        for obj, expected in zip(key_sets, before, strict=True):
            assert_array_equal(vertices(obj, [5]), expected)
        if press == ops.simulate:
            assert apart(vertices(twin), vertices(keyed)) > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("press_on_copy", [False, True])
def test_linked_duplicates_each_keep_their_own_teeth(keyed, press_on_copy):
    for obj in (keyed.parent, *keyed.parent.children):
        obj.select_set(True)
    bpy.ops.object.duplicate(linked=True)
    jaws = {keyed: 0.25, bpy.context.object: 0.75}
    activate(list(jaws)[press_on_copy])
    ops.simulate()
    for face, value in jaws.items():
        blocks(face)["jawOpen"].value = value
    for face, value in jaws.items():
        (teeth,) = (obj for obj in face.parent.children if obj.name.startswith("Teeth"))
        assert sliders(teeth, [3])["jawOpen"] == pytest.approx(value)


@pytest.mark.slow
@pytest.mark.parametrize("linked", [False, True])
def test_a_bone_driven_character_comes_back_after_reopening(painted, tmp_path, linked):
    face, bone = painted, painted.parent.pose.bones[-1]
    bone["smile"] = 0.0
    bone.property_overridable_library_set('["smile"]', True)
    drive(face, MUSCLE, face.parent, bone.path_from_id() + '["smile"]')
    if linked:
        ops.prepare_rig()
        face = link_with_overrides(tmp_path / "rig.blend", face.name)
        bpy.context.scene.frame_end = FRAMES[-1]
    for frame, value in {2: 0.0, 4: 1.0}.items():
        face.parent.pose.bones[-1]["smile"] = value
        face.parent.pose.bones[-1].keyframe_insert('["smile"]', frame=frame)
    source = vertices(face)
    activate(face.parent)
    ops.simulate()
    baked, found = vertices(activate(face)), sliders(face)
    assert found[MUSCLE].max() > 1.1 and any(values.any() for name, values in found.items() if "Soft" in name)
    face = reopen(tmp_path / "shot.blend")
    assert_array_equal(vertices(face), baked)
    ops.clear_bake()
    assert_array_equal(vertices(face), source)
    assert_array_equal(vertices(reopen(tmp_path / "shot.blend")), source)


@pytest.mark.slow
def test_each_press_undoes_in_one_step(keyed):
    def state():
        face = bpy.context.view_layer.objects.active
        return vertices(face, [5]).tobytes(), blocks(face).keys(), bpy.data.actions.keys(), bake_record.is_baked(face)

    states = [state()]
    bpy.ops.ed.undo_push()
    for press in (ops.simulate, ops.edit_source, ops.show_bake, ops.clear_bake):
        press("EXEC_DEFAULT", True)
        states.append(state())
        assert states[-1] != states[-2]
    for expected in reversed(states[:-1]):
        bpy.ops.ed.undo()
        assert state() == expected
