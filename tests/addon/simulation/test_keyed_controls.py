"""Amount, Head Inertia, Gravity and Time Scale as animation: how they are sampled, kept and seen to change."""

import bpy
import numpy as np
import pytest
from support.baking import key, reopen, vertices
from support.performing import key_control
from support.taking import load, write_csv, yawed

from face_dynamics.core.dynamics.controls import KEYABLE, Controls
from face_dynamics.face_dynamics_addon import takes
from face_dynamics.face_dynamics_addon.bakes import bake_record, baking
from face_dynamics.face_dynamics_addon.face.face import Face
from face_dynamics.face_dynamics_addon.scene.animation import actions, nla
from face_dynamics.face_dynamics_addon.simulation import source, staleness

ops = bpy.ops.face_dynamics
FADE = {4: 2.0, 12: 0.5}


def played(face, name="amount", frames=FADE):
    found = {}
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        found[frame] = getattr(face.evaluated_get(bpy.context.evaluated_depsgraph_get()).face_dynamics, name)
    return found


def turning_take(folder, name):
    times = np.arange(16) / 24
    load(write_csv(folder / f"{name}.csv", times, yawed(30 * times), jawOpen=times))


@pytest.fixture
def loose(smiling):
    """The face with no armature, so that a take turns the object itself."""
    bpy.data.objects.remove(smiling.parent)
    smiling.modifiers.clear()
    return smiling


@pytest.mark.parametrize("how", ["keyframes", "strip", "driver"])
@pytest.mark.parametrize("name", KEYABLE)
def test_a_control_is_sampled_as_blender_plays_it(smiling, scene, name, how):
    scene.render.frame_map_new = 200
    if how == "driver":
        smiling.driver_add(f"face_dynamics.{name}").driver.expression = "frame - 3"  # It leaves the range at both ends.
    else:
        key_control(smiling, name, FADE)
    if how == "strip":
        nla.push_down(smiling, (1, 30))
        nla.strips(smiling)[0].frame_start_ui += 3
    shot = source.sample_face(Face(smiling), scene)
    expected = list(played(smiling, name, range(1, 31)).values())
    assert list(shot.keyed) == [name] and len(shot.keyed[name]) == len(shot.values)
    assert np.ptp(expected) > (0.4 if name == "grip" else 1)  # Grip ends at 1.
    assert shot.keyed[name][shot.on_frames] == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_keyframes_set_while_a_bake_plays_outlast_it(smiling, tmp_path):
    own = set(bpy.data.actions.keys())
    ops.simulate()
    key_control(smiling, "amount", FADE)
    assert not baking.is_edited(smiling)
    for press in (ops.simulate, ops.edit_source, ops.show_bake, ops.simulate, ops.clear_bake):
        press()
        assert played(smiling) == FADE
    assert set(bpy.data.actions.keys()) == {*own, actions.playing(smiling).action.name}
    assert "Bake" not in actions.playing(smiling).action.name
    assert played(reopen(tmp_path / "shot.blend")) == FADE


@pytest.mark.parametrize("rig", ["smiling", "loose"])
def test_keyframes_set_while_a_take_plays_are_those_of_every_take(rig, request, scene, tmp_path):
    face = request.getfixturevalue(rig)
    turning_take(tmp_path, "first")
    turning_take(tmp_path, "second")
    key_control(face, "amount", FADE)
    for take in ("first", "", "second"):
        ops.show_take(take=take)
        assert played(face) == FADE and not takes.is_stale(face, scene)
    key_control(face, "amount", {12: 1.5})
    for take in ("second", "first"):
        assert takes.remove_take(face, scene, take) == []
        assert played(face) == {4: 2.0, 12: 1.5}
    assert not [name for name in bpy.data.actions.keys() if name.startswith(("first", "second"))]  # noqa: SIM118


def test_keyframes_deleted_while_a_take_plays_stay_deleted(loose, tmp_path):
    key_control(loose, "gravity", FADE)
    turning_take(tmp_path, "first")
    for frame in FADE:
        loose.keyframe_delete("face_dynamics.gravity", frame=frame)
    for take in ("", "first"):
        ops.show_take(take=take)
        assert len(set(played(loose, "gravity").values())) == 1


def test_an_edit_to_the_take_is_still_kept_when_a_control_is_keyed_too(loose, scene, tmp_path):
    turning_take(tmp_path, "first")
    loose.keyframe_insert("scale", frame=3)
    key_control(loose, "amount", FADE)
    (note,) = takes.remove_take(loose, scene, "first")
    assert "edits" in note and played(loose) == FADE


@pytest.mark.parametrize("with_take", [False, True])
def test_a_bake_goes_out_of_date_with_a_controls_curve_and_not_with_the_frame(loose, scene, tmp_path, with_take):
    if with_take:
        turning_take(tmp_path, "first")
    ops.simulate()
    key_control(loose, "time_scale", FADE)
    assert staleness.is_stale(loose, scene)
    ops.simulate()
    for frame in FADE:
        scene.frame_set(frame)
        assert not staleness.is_stale(loose, scene)
    ops.show_take(take="first") if with_take else ops.edit_source()
    assert not staleness.is_stale(loose, scene)
    key_control(loose, "time_scale", {12: 0.25})
    assert staleness.is_stale(loose, scene)


@pytest.mark.slow
def test_an_export_sees_a_change_in_what_a_controls_driver_reads(smiling, scene, tmp_path):
    scene["amount"] = 1.0
    driver = smiling.driver_add("face_dynamics.amount").driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id_type, target.id, target.data_path = "SCENE", scene, '["amount"]'
    ops.simulate()
    key(smiling, "jawOpen", {5: 1})
    edited = vertices(smiling)
    scene.frame_set(20)
    ops.export_take(filepath=str(tmp_path / "out.csv"))
    assert np.array_equal(vertices(smiling), edited)
    scene["amount"] = 0.5
    with pytest.raises(RuntimeError, match="edited the bake"):
        ops.export_take(filepath=str(tmp_path / "out.csv"))


def test_a_control_that_is_newer_than_a_bake_had_its_default(smiling):
    smiling.face_dynamics.speed = 4
    ops.simulate()
    bake = bake_record.find_bake(smiling)
    record = bake_record.read_record(bake)
    for name in ("time_scale", "fullness", "slack"):
        del record.controls[name]
    bake_record.write_record(bake, record)
    made_with = baking.playing_controls(smiling, Controls(time_scale=0.5, fullness=2, slack=3))
    assert (made_with.speed, made_with.time_scale, made_with.fullness, made_with.slack) == (4, 1, 1, 1)
