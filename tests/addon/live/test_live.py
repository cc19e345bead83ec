import bpy
import numpy as np
import pytest
from support.bone_face import OPEN, SMILE, bone_face
from support.phones import shown
from support.posed import points_at
from support.processes import until
from support.streaming import JAW_OPEN, live_link

from face_dynamics.core.retarget.links import Link
from face_dynamics.core.streams.protocols.live_link_face import encode
from face_dynamics.core.takes.formats import read_take
from face_dynamics.core.takes.options import TakeUnits
from face_dynamics.core.tracking.video import landmarker_file
from face_dynamics.face_dynamics_addon.live.state import connections, faults, previewed, unfinished_recordings
from face_dynamics.face_dynamics_addon.properties.takes import take_settings
from face_dynamics.face_dynamics_addon.retarget.binding import bind
from face_dynamics.face_dynamics_addon.ui.live import running
from face_dynamics.face_dynamics_addon.ui.live.settings import live_settings

ops = bpy.ops.face_dynamics
TAKE = "time,jawOpen,mouthSmileLeft,eyeLookOutLeft,headYaw,headPitch,headRoll\n0,0,0,0,0,0,0\n"
TAKE += "0.125,0.8,0.1,0.5,0.3,0,0.1\n0.25,0.2,0.9,0,-0.2,0.25,0\n"


def jaw_of(face):
    return face.data.shape_keys.key_blocks["jawOpen"]


@pytest.mark.parametrize("rig", ["keys", pytest.param("bones", marks=pytest.mark.slow)])
def test_live_recorded_and_imported_playback_agree(rig, request, scene, connect, tmp_path):
    face = request.getfixturevalue("face") if rig == "keys" else bone_face(jawOpen=OPEN, mouthSmileLeft=SMILE).face
    (path := tmp_path / "take.csv").write_text(TAKE)
    rest, phone, live = shown(face), connect(), []
    ops.start_recording()
    for packet in encode(read_take(path, units=TakeUnits("radians"))):
        phone.send(packet)
        live.append(shown(face))
    assert not bpy.data.actions and np.abs(live[1] - rest).max() > 0.01
    first = phone.connection.finish().first
    assert not connections and not unfinished_recordings()
    np.testing.assert_allclose([points_at(face, first + 3 * n) for n in range(3)], live, atol=1e-5)
    ops.import_take(filepath=str(path), angle_unit="RADIANS")
    np.testing.assert_allclose([points_at(face, 1 + 3 * n) for n in range(3)], live, atol=1e-5)
    scene.frame_set(4)
    again = connect()
    again.show(0)
    np.testing.assert_allclose(shown(face), live[0], atol=1e-5)  # The take's turn of the head is not added.


def test_the_pose_outlasts_a_change_of_frame_and_is_neither_keyed_nor_saved(face, scene, connect, tmp_path):
    jaw_of(face).value, scene.tool_settings.use_keyframe_insert_auto = 0.25, True
    jaw_of(face).keyframe_insert("value", frame=1)
    face.data.shape_keys.key_blocks["cheekPuff"].value = 0.5
    before, phone = shown(face), connect()
    phone.show(0)
    phone.show(1, yaw=0.4)
    posed = shown(face)
    scene.frame_set(5)
    np.testing.assert_allclose(shown(face), posed, atol=1e-7)
    assert not scene.tool_settings.use_keyframe_insert_auto
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    phone.show(1, yaw=0.4)
    np.testing.assert_allclose(shown(face), posed, atol=1e-7)
    ops.disconnect()
    np.testing.assert_array_equal(shown(face), before)
    assert scene.tool_settings.use_keyframe_insert_auto and not previewed()
    bpy.app.handlers.load_post.remove(running._restore)  # as without the extension
    try:
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    finally:
        bpy.app.handlers.load_post.append(running._restore)
    np.testing.assert_array_equal(shown(bpy.context.object), before)
    assert not connections and not previewed()


def test_calibration_gains_and_smoothing_act_live_and_a_late_sample_is_not_shown(face, connect, monkeypatch):
    monkeypatch.setattr("face_dynamics.core.streams.performer._PATIENCE", np.inf)
    phone = connect()
    with pytest.raises(RuntimeError, match="No face is seen"):
        ops.calibrate()
    phone.show(0.2)
    ops.calibrate()
    performer = live_settings().performers[str(face.session_uid)]
    performer.gain_mouth = 0.5
    phone.show(0.6, frames=5)
    phone.send(live_link(2, {JAW_OPEN: 1}))
    assert jaw_of(face).value == pytest.approx(0.25)
    performer.smoothing = 0.1
    phone.show(0.68)
    assert 0.251 < jaw_of(face).value < 0.29


@pytest.mark.slow
def test_two_performers_drive_two_characters(face, connect):
    first = connect()
    ops.add_sample_head()
    other, second = bpy.context.object, connect()
    first.show(0.25)
    second.show(0.75)
    assert (jaw_of(face).value, jaw_of(other).value) == (0.25, 0.75)
    ops.disconnect()
    first.show(0.5)
    assert (jaw_of(face).value, jaw_of(other).value) == (0.5, 0)


@pytest.mark.slow
def test_a_performer_who_joins_a_recording_keeps_time_with_the_first(face, scene, connect, monkeypatch):
    now = [100.0]
    monkeypatch.setattr("time.perf_counter", lambda: now[0])
    first = connect()
    ops.add_sample_head()
    second = connect()
    scene.frame_set(10)
    for phone in (first, second):
        phone.connection.record(countdown=3)
        now[0] += 2
    now[0] = 105.0
    for phone in (first, second):
        phone.show(0.25)
        phone.show(0.75, frames=10)
    assert [phone.connection.finish().first for phone in (first, second)] == [10 + 2 * scene.render.fps] * 2


@pytest.mark.slow
@pytest.mark.parametrize("event", ["load", "undo", "delete", "disable"])
def test_whatever_cuts_a_recording_off_frees_the_port_and_leaves_it_to_be_recovered(event, face, connect):
    name = face.name
    bpy.ops.ed.undo_push(message="Before")
    phone = connect()
    ops.start_recording()
    phone.show(0.5)
    bpy.ops.ed.undo_push(message="A step that holds the pose")
    phone.show(0.75, frames=60)
    bpy.ops.ed.undo_push(message="Another")
    {
        "load": lambda: bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True),
        "undo": bpy.ops.ed.undo,
        "delete": lambda: (bpy.data.objects.remove(face), running.tick()),
        "disable": running.unregister,
    }[event]()
    assert not connections and not previewed() and phone.connection.source._socket.fileno() == -1
    if event in {"load", "delete"}:
        ops.add_sample_head()
    else:
        assert jaw_of(bpy.data.objects[name]).value == 0
    ops.recover_recording()
    (take,), face = take_settings(bpy.context.object).takes, bpy.context.object
    bpy.context.scene.frame_set(10_000)
    assert (take.title, jaw_of(face).value, unfinished_recordings()) == ("Live", 0.75, [])


def test_a_port_in_use_and_an_empty_recording_are_explained(face, connect):
    phone = connect()
    ops.start_recording()
    with pytest.raises(RuntimeError, match=r"Nothing was recorded.*firewall"):
        ops.stop_recording()
    assert not connections and not unfinished_recordings()
    live_settings().port = phone.outlet.getsockname()[1]
    with pytest.raises(RuntimeError, match="is in use"):
        ops.connect()


def test_a_rig_that_plays_nothing_is_disconnected_with_the_reason(face, connect):
    bind(face).store_links([Link("tongueOut", "no such key")])
    phone = connect()
    phone.send(live_link(1, None))
    assert connections and not phone.connection.sees_face
    phone.show(0.5)
    assert not connections and not previewed() and face.name in faults[face.session_uid]


@pytest.mark.slow
def test_a_missing_model_and_a_missing_camera_are_explained(face, connect, tmp_path, monkeypatch):
    monkeypatch.delenv(landmarker_file.VARIABLE, raising=False)
    monkeypatch.setattr(landmarker_file, "stored_path", lambda: tmp_path / "none")
    live_settings().source, live_settings().camera = "webcam", "0"  # Cameras count from 1, so none is opened.
    with pytest.raises(RuntimeError, match="needs Google's Face Landmarker"):
        ops.connect()
    monkeypatch.setenv(landmarker_file.VARIABLE, str(tmp_path / "none"))
    ops.connect()
    until(lambda: running.tick() is None)
    assert "There is no camera 0" in faults[face.session_uid]


def test_the_pose_waits_during_edit_mode_and_then_goes_on(face, connect):
    phone = connect()
    phone.show(0.25)
    bpy.ops.object.mode_set(mode="EDIT")
    phone.show(0.5)
    assert jaw_of(face).value == 0.25
    bpy.ops.object.mode_set(mode="OBJECT")
    phone.show(0.75)
    assert jaw_of(face).value == 0.75
    ops.disconnect()
    assert jaw_of(face).value == 0


@pytest.mark.slow
def test_simulate_disconnects_and_bakes_none_of_the_pose(face, scene, connect):
    scene.frame_end = 3
    connect().show(0.75)
    ops.simulate()
    scene.frame_set(2)
    assert not connections and jaw_of(face).value == pytest.approx(0, abs=0.01)
