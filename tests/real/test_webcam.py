"""A real video plays in the camera's place."""

import bpy
import numpy as np
import psutil
import pytest
from support.processes import children_with, until

from face_dynamics.face_dynamics_addon.live.state import connections, faults, previewed, unfinished_recordings
from face_dynamics.face_dynamics_addon.ui.live import running
from face_dynamics.face_dynamics_addon.ui.live.settings import live_settings

ops = bpy.ops.face_dynamics


@pytest.fixture
def face(registered, shared, monkeypatch):
    monkeypatch.setenv("FACE_DYNAMICS_LANDMARKER", str(shared / "data/face_landmarker.task"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    ops.add_sample_head()
    settings = live_settings()
    settings.source, settings.countdown = "webcam", 0
    settings.camera = str(shared / "data/videos/emotions/01-01-03-01-01-02-05.mp4")  # a happy face
    yield bpy.context.object
    running.unregister()


@pytest.mark.slow
def test_a_filmed_face_poses_the_rig_and_is_recorded_until_the_camera_stops(face):
    ops.connect()
    ops.start_recording()
    poses = []

    def has_ended():
        poses.append([key.value for key in face.data.shape_keys.key_blocks])
        return running.tick() is None

    until(has_ended)
    assert "has ended" in faults[face.session_uid] and np.ptp(poses, axis=0).max() > 0 and not previewed()
    ops.recover_recording()
    assert "with head motion" in face.face_dynamics_takes.takes[0].summary and not unfinished_recordings()


def test_disconnecting_ends_the_process(face):
    ops.connect()
    until(lambda: children_with(psutil.Process(), "streams.webcam"))
    ops.disconnect()
    assert not connections and not children_with(psutil.Process(), "streams.webcam")
