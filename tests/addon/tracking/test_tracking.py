import subprocess
import sys
import threading
import wave
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import psutil
import pytest
from mathutils import Vector
from support.capturing import GONE, YAW, write_capture, write_mirrored
from support.depth_scenes import CAMERA
from support.processes import children_with, has_ended, until

from face_dynamics.cli import main
from face_dynamics.core.captures.options import CaptureOptions, NeedsTimeUnit
from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.geometry.surface import nearest_points
from face_dynamics.face_dynamics_addon.importing import ImportOptions
from face_dynamics.face_dynamics_addon.tracking.applying import Request, apply_tracked, track_request

track_capture = bpy.ops.face_dynamics.track_capture


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return write_capture(tmp_path_factory.mktemp("captures") / "visit", corrupt=[5])


@pytest.fixture(autouse=True)
def thirty_a_second(scene):
    scene.render.fps = 30


def jaw_at(obj, frame):
    bpy.context.scene.frame_set(frame)
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.shape_keys.key_blocks["jawOpen"].value


def world_points(obj):
    """Of the evaluated mesh or, failing that, of the point cloud that its nodes make."""
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        data = instance.object.data
        if instance.object.original == obj and len(places := data.points if hasattr(data, "points") else data.vertices):
            return np.array([instance.matrix_world @ place.co for place in places])
    return np.empty((0, 3))


def contents():
    return [len(getattr(bpy.data, kind)) for kind in ("objects", "actions", "collections")]


def test_a_capture_plays_on_the_rig_with_its_losses_marked(face, scene, capture):
    assert track_capture(filepath=str(capture / "intrinsics.json"), start_frame=100) == {"FINISHED"}
    assert [jaw_at(face, frame) for frame in (100, 139, 119)] == pytest.approx([0, 0, 0.6], abs=0.15)
    head = face.parent.pose.bones["head"]
    nose = (head.matrix @ head.bone.matrix_local.inverted()).to_3x3() @ Vector((0, -1, 0))
    assert np.degrees(np.arctan2(nose.x, -nose.y)) == pytest.approx(YAW, abs=2)
    assert [marker.frame for marker in scene.timeline_markers] == [100 + GONE[0], 100 + GONE[-1]]
    (take,) = face.face_dynamics_takes.takes
    assert take.title == "visit"
    assert "0005.png" in take.summary


@pytest.mark.slow
def test_the_clean_up_options_are_those_of_an_import(face, capture, tmp_path):
    assert main(["track", str(capture), "-o", str(tmp_path / "take.csv")]) == 0
    options = {"mirror": True, "smoothing": 0.05, "gain_mouth": 0.5, "trim_start": 0.2}
    played = []
    for operator, path in ((track_capture, capture), (bpy.ops.face_dynamics.import_take, tmp_path / "take.csv")):
        bpy.ops.face_dynamics.show_take(take="")
        operator(filepath=str(path), **options)
        bpy.context.scene.frame_set(12)
        played.append(world_points(face))
    assert np.abs(played[0] - played[1]).max() < 1e-5


@pytest.mark.slow
def test_the_fitted_head_and_its_points_play_together_after_reopening(face, capture, tmp_path):
    track_capture(filepath=str(capture), add_points=True, trim_start=0.1, start_frame=3)
    assert bpy.context.view_layer.objects.active == face
    handlers = bpy.app.handlers.frame_change_pre[:] + bpy.app.handlers.frame_change_post[:]
    # Two only serve Live Flesh, one shows a live connection's pose again, and one redraws the sidebar.
    assert [handler.__name__ for handler in handlers] == ["_frame_changing", "follow", "_frame_changed", "_redraw_bars"]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "saved.blend"))
    head, cloud = bpy.data.objects["visit Head"], bpy.data.objects["visit Points"]
    assert head.data.shape_keys.key_blocks.keys()[1:] == list(CHANNELS)
    for frame, jaw, yaw in ((3, 0, 0), (19, 0.6, YAW)):
        assert jaw_at(head, frame) == pytest.approx(jaw, abs=0.15)
        nose = head.matrix_world.to_3x3() @ Vector((0, -1, 0))
        assert np.degrees(np.arctan2(nose.x, -nose.y)) == pytest.approx(yaw, abs=2)
        points = world_points(cloud)
        assert 1000 < len(points) <= 6000
        assert np.median(nearest_points(world_points(head), points, 1)[0]) < 0.005
    bpy.context.scene.frame_set(GONE[0])
    assert not len(world_points(cloud))


@pytest.mark.slow
def test_the_glb_opens_as_the_same_head_with_the_same_shapes(face, capture, tmp_path):
    assert main(["track", str(capture), "-o", str(tmp_path / "take.csv"), "--mesh", str(tmp_path / "head.glb")]) == 0
    track_capture(filepath=str(capture), add_head=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "head.glb"))
    ours, theirs = (bpy.data.objects[name].data.shape_keys.key_blocks for name in ("visit Head", "Fitted Head"))
    assert theirs.keys()[1:] == list(CHANNELS)
    for name in ("Basis", "jawOpen", "mouthSmileLeft"):
        places = [np.array([point.co for point in keys[name].points]) for keys in (ours, theirs)]
        assert nearest_points(*places, 1)[0].max() < 1e-5


def test_a_rig_that_cannot_play_a_take_is_refused_before_the_capture_is_read(scene):
    bpy.ops.mesh.primitive_cube_add()
    with pytest.raises(RuntimeError, match="Cube"):
        track_capture(filepath="no such capture")


@pytest.mark.slow
def test_missing_intrinsics_change_nothing_and_can_be_given(face, tmp_path):
    bare, before = write_capture(tmp_path / "bare", intrinsics=False, count=3), contents()
    with pytest.raises(RuntimeError, match="intrinsics"):
        track_capture(filepath=str(bare), add_head=True)
    assert contents() == before
    track_capture(filepath=str(bare), focal_length=(CAMERA.fx, CAMERA.fy), centre=(CAMERA.cx, CAMERA.cy))
    assert len(face.face_dynamics_takes.takes) == 1


@pytest.mark.slow
def test_a_focal_length_alone_is_centred_on_the_image(face, tmp_path):
    bare = write_capture(tmp_path / "bare", intrinsics=False, count=3)
    track_capture(filepath=str(bare), focal_length=(CAMERA.fx, CAMERA.fy), add_head=True)
    track_capture(filepath=str(bare), focal_length=(CAMERA.fx, CAMERA.fy), centre=(CAMERA.cx, CAMERA.cy), add_head=True)
    bpy.context.view_layer.update()
    guessed, told = (world_points(bpy.data.objects[name]) for name in ("bare Head", "bare Head.001"))
    assert np.abs(guessed - told).max() < 0.002


@pytest.mark.slow
@pytest.mark.skipif(not bpy.app.build_options.audaspace, reason="this Blender has no audio")
def test_the_captures_audio_comes_with_it_unless_turned_off(face, scene, capture, tmp_path):
    with wave.open(str(tmp_path / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    tracked = track_request(Request(capture, CaptureOptions()), lambda *_: None)
    tracked = replace(tracked, audio=tmp_path / "sound.wav")
    for audio in (True, False):
        apply_tracked(face, scene, tracked, ImportOptions(audio=audio))
    assert [bool(take.sound) for take in face.face_dynamics_takes.takes] == [True, False]


@pytest.mark.slow
def test_a_kinect_v2s_frames_smile_and_turn_to_the_performers_side(face, scene, tmp_path):
    track_capture(filepath=str(write_mirrored(tmp_path / "mirrored")), sensor="kinect-2")
    scene.frame_set(20)
    keys = face.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.shape_keys.key_blocks
    assert keys["mouthSmileLeft"].value - keys["mouthSmileRight"].value > 0.4
    head = face.parent.pose.bones["head"]
    assert ((head.matrix @ head.bone.matrix_local.inverted()).to_3x3() @ Vector((0, -1, 0))).x > 0.1


@pytest.mark.slow
def test_names_that_cannot_say_their_unit_change_nothing_until_it_is_given(face, tmp_path):
    folder, before = write_capture(tmp_path / "doubtful", count=4), contents()
    for number in range(4):
        (folder / f"{number:04}.png").rename(folder / f"{number * 100}.png")
    with pytest.raises(NeedsTimeUnit):
        track_request(Request(folder, CaptureOptions()), lambda *_: None)
    with pytest.raises(RuntimeError, match="Time Unit"):
        track_capture(filepath=str(folder))
    assert contents() == before
    track_capture(filepath=str(folder), time_unit="ms", add_head=True)
    assert tuple(bpy.data.objects["doubtful Head"].animation_data.action.frame_range) == pytest.approx((1, 10))


@pytest.mark.slow
def test_tracking_needs_no_thread_and_not_the_pillow_that_blender_has_loaded(face, capture, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", None)
    monkeypatch.setitem(sys.modules, "PIL.PngImagePlugin", None)
    assert track_capture(filepath=str(capture)) == {"FINISHED"}
    assert jaw_at(face, 20) == pytest.approx(0.6, abs=0.15)


@pytest.fixture
def endless(capture, tmp_path):
    (tmp_path / "intrinsics.json").symlink_to(capture / "intrinsics.json")
    for number in range(20_000):
        (tmp_path / f"{number}.png").symlink_to(capture / f"{number % 4:04}.png")
    return Request(tmp_path, CaptureOptions())


def trackers(parent):
    return children_with(parent, "worker", " -I ")


@pytest.mark.slow
def test_a_cancelled_or_killed_tracking_leaves_no_process_and_no_file(endless):
    def cancel(step, done, total):
        assert (step, total) == ("Tracking", 20_000) and trackers(psutil.Process())
        raise KeyboardInterrupt

    def kill(*_):
        for child in trackers(psutil.Process()):
            with suppress(psutil.NoSuchProcess):
                child.kill()

    for progress, error in ((cancel, KeyboardInterrupt), (kill, FaceDynamicsError)):
        with pytest.raises(error, match="process stopped" if progress is kill else None):
            track_request(endless, progress)
        assert not trackers(psutil.Process())
        assert not list(Path(bpy.app.tempdir).glob("tracking-*"))


@pytest.mark.slow
def test_tracking_ends_when_blender_crashes(endless):
    code = (
        "import bpy, sys, pathlib;"
        "from face_dynamics.face_dynamics_addon.tracking.applying import Request, track_request;"
        "from face_dynamics.core.captures.options import CaptureOptions;"
        "track_request(Request(pathlib.Path(sys.argv[1]), CaptureOptions()), lambda *_: print(bpy.app.tempdir))"
    )
    with subprocess.Popen([sys.executable, "-uc", code, endless.path], stdout=subprocess.PIPE, text=True) as blender:
        temporary = Path(next(line for line in blender.stdout if Path(line.strip()).is_absolute()).strip())
        (tracker,) = trackers(psutil.Process(blender.pid))
        blender.kill()
    until(lambda: has_ended(tracker))
    assert not list(temporary.glob("tracking-*"))
