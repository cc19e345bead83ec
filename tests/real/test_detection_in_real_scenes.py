"""Finding faces from a cold start in frames from real sensors, and finding none where there are none."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.depth_scenes import MILLIMETRE, Performer, head_pose, render, shipped_model

from face_dynamics.core.captures.options import CaptureOptions
from face_dynamics.core.captures.readers import open_capture
from face_dynamics.core.geometry.poses import scale_of
from face_dynamics.core.tracking.depth.detection import find_faces
from face_dynamics.core.tracking.depth.personal_model import personalise
from face_dynamics.core.tracking.depth.surface_samples import place_samples

pytestmark = pytest.mark.once

SCENES = {
    "azure_kinect/recording.mkv": CaptureOptions(),
    "realsense/single_depth_color_640x480.bag": CaptureOptions(),
    "record3d_exr": CaptureOptions(),
    "tum": CaptureOptions(sensor="tum"),
    "truedepth_board": CaptureOptions(sensor="truedepth", depth_unit=0.0001),
}


@pytest.fixture(scope="module")
def stranger():
    return personalise(place_samples(shipped_model()))


@pytest.fixture(params=SCENES)
def scene(request, shared):
    return list(open_capture(shared / "data/depth" / request.param, SCENES[request.param]).frames())


def degrees_between(found, rotation):
    return np.degrees((Rotation.from_matrix(found[:, :3] / scale_of(found)) * rotation.inv()).magnitude())


def biwi_rotation(path):
    if path.suffix == ".txt":
        turn = Rotation.from_matrix(np.loadtxt(path)[:3])
    else:
        turn = Rotation.from_euler("XYZ", np.fromfile(path, "<f4")[3:], degrees=True)
    return turn * Rotation.from_matrix(np.diag([1, -1, -1]))


@pytest.mark.parametrize("name", ["biwi_01", "biwi_11_raw"])
def test_each_raw_biwi_frame_is_found_within_ten_degrees(shared, stranger, name):
    folder = shared / "data/depth" / name
    truths = sorted(folder.glob("*_pose.*"))
    assert len(truths) == 3
    for frame, truth in zip(open_capture(folder).frames(), truths, strict=True):
        (face,) = find_faces(frame, stranger)
        assert degrees_between(face, biwi_rotation(truth)) < 10


def test_a_scene_without_a_person_has_no_face_at_any_scale(scene, stranger):
    assert scene
    for frame in [*scene, *(replace(scene[0], unit=scale * scene[0].unit) for scale in (0.3, 0.6, 1.5))]:
        assert find_faces(frame, stranger) == []


@pytest.mark.parametrize("roll", [0, 90])
def test_a_head_pasted_into_a_real_scene_is_found(scene, stranger, roll):
    frame = scene[0]
    pose = head_pose(yaw=20, roll=roll, at=(0.03, 0, 0.6))
    head = render([Performer(1).mesh(pose)], noise=0.001, camera=frame.camera, shape=frame.depth.shape)
    depth = np.where(head > 0, head * MILLIMETRE, frame.depth * frame.unit).astype(np.float32)
    (face,) = find_faces(replace(frame, depth=depth, unit=1.0), stranger)
    assert degrees_between(face, pose.rotation) < 10
    assert face[:, 3] == pytest.approx(pose.translation, abs=0.02)
