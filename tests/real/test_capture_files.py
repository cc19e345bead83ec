"""Real cameras' files decode to the figures that their makers' own tools give."""

from dataclasses import astuple

import numpy as np
import pytest

from face_dynamics.core.captures.calibration import read_calibration
from face_dynamics.core.captures.options import CaptureOptions, NeedsIntrinsics, NeedsUnit
from face_dynamics.core.captures.readers import open_capture

pytestmark = pytest.mark.once


@pytest.fixture
def depth(shared):
    return shared / "data" / "depth"


def frames_of(path, **options):
    return list(open_capture(path, CaptureOptions(**options)).frames())


def median(frame):
    """Millimetres."""
    return np.median(frame.depth[frame.depth > 0]) * frame.unit * 1000


def test_realsense(depth):
    frames = frames_of(depth / "realsense")
    assert [median(frame) for frame in frames] == pytest.approx([1471, 1478])
    assert frames[0].camera.fx == pytest.approx(390.431, abs=0.001)
    assert frames[1].time == pytest.approx(1 / 6, abs=1e-4)


def test_azure_kinect(depth):
    (frame,) = frames_of(depth / "azure_kinect")
    assert frame.depth.shape == (576, 640)
    assert astuple(frame.camera) == pytest.approx((504.6, 504.7, 332.8, 348.8), abs=0.05)
    (distorted,) = frames_of(depth / "azure_kinect", intrinsics=astuple(frame.camera))
    assert median(distorted) == pytest.approx(1491)
    assert np.isin(frame.depth, distorted.depth).all() and (frame.depth != distorted.depth).mean() > 0.3


def test_record3d(depth):
    frames = frames_of(depth / "record3d_exr")
    assert [frame.depth.shape for frame in frames] == [(256, 192)] * 12
    assert frames[0].camera.fx == pytest.approx(1453.7726 * 192 / 1440)
    assert frames[1].time == pytest.approx(0.016671666)
    assert 300 < median(frames[0]) < 500


def test_biwi_has_a_surface_just_before_the_true_centre_of_the_head(depth):
    poses = [np.loadtxt(path)[3] for path in sorted((depth / "biwi_01").glob("*_pose.txt"))]
    poses += [np.fromfile(path, "<f4")[:3] for path in sorted((depth / "biwi_11_raw").glob("*_pose.bin"))]
    for frame, (x, y, z) in zip(frames_of(depth / "biwi_01") + frames_of(depth / "biwi_11_raw"), poses, strict=True):
        assert astuple(frame.camera) == (575.816, 575.816, 320, 240)
        assert 0 < z - frame.depth[round(575.816 * y / z + 240), round(575.816 * x / z + 320)] < 130


def test_a_bare_tum_frame_needs_its_sensor_named(depth):
    with pytest.raises(NeedsIntrinsics):
        open_capture(depth / "tum")
    with pytest.raises(NeedsUnit):
        frames_of(depth / "tum", intrinsics=depth / "calibrations" / "open3d.json")
    (frame,) = frames_of(depth / "tum", sensor="tum")
    assert (astuple(frame.camera), frame.unit) == ((525, 525, 319.5, 239.5), 0.0002)


def test_truedepth(depth):
    (frame,) = frames_of(depth / "truedepth_board", depth_unit=0.0001)
    assert astuple(frame.camera) == (436.77585, 436.77585, 321.60822, 239.47842)
    assert median(frame) == pytest.approx(195.5)


@pytest.mark.parametrize(
    ("name", "camera", "k2"),
    [
        ("open3d.json", (525, 525, 319.5, 239.5), ()),
        ("ros.yaml", (563.696, 564.203, 308.720, 237.085), (-0.068,)),
        ("opencv.yaml", (366.948, 364.791, 242.986, 207.699), (-0.283,)),
    ],
)
def test_calibration_files(depth, name, camera, k2):
    lens = read_calibration(depth / "calibrations" / name, (640, 480)).lens
    assert astuple(lens.camera) + lens.distortion[1:2] == pytest.approx(camera + k2, abs=0.001)
