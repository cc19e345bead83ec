"""Intrinsics, lenses and units: the same scene comes out, however it was described."""

from dataclasses import astuple

import numpy as np
import pytest
from PIL import Image
from support import depth_files as files

from face_dynamics.core.captures.depth_scale import unit_hint
from face_dynamics.core.captures.options import SENSORS, CaptureOptions, NeedsIntrinsics, NeedsUnit
from face_dynamics.core.captures.readers import open_capture
from face_dynamics.core.errors import FaceDynamicsError

SCENE = files.scene()
BARREL = (-0.25, 0.06, 0.004, -0.003, 0.0)
RATIONAL = (0.55, -0.02, 0.004, -0.003, -0.003, 0.89, 0.086, -0.014)


def first(path, **options):
    return next(open_capture(path, CaptureOptions(**options)).frames())


def pinhole_rays():
    return np.meshgrid((np.arange(files.WIDTH) - files.CX) / files.FX, (np.arange(files.HEIGHT) - files.CY) / files.FY)


def rays_through(distortion):
    """The ray of each recorded pixel, by inverting OpenCV's model."""
    k1, k2, p1, p2, k3, k4, k5, k6 = (*distortion, 0, 0, 0)[:8]
    x, y = u, v = pinhole_rays()
    for _ in range(60):
        r = x * x + y * y
        gain = np.polyval([k3, k2, k1, 1], r) / np.polyval([k6, k5, k4, 1], r)
        x, y = (u - 2 * p1 * x * y - p2 * (r + 2 * x * x)) / gain, (v - 2 * p2 * x * y - p1 * (r + 2 * y * y)) / gain
    return x, y


@pytest.mark.parametrize("distortion", [BARREL, RATIONAL])
def test_a_plane_through_a_distorting_lens_is_flat(distortion, tmp_path):
    def plane(x, y):
        return 1 / (1 - 0.4 * x - 0.2 * y)

    recorded = plane(*rays_through(distortion))
    np.save(tmp_path / "0.npy", recorded)
    files.write_ros(tmp_path, distortion, "rational_polynomial")
    true = plane(*pinhole_rays())
    assert np.abs(recorded - true).max() > 0.1
    error = first(tmp_path).depth - true
    assert np.abs(error).max() < 0.006  # half a pixel of its slope, at the far corner
    assert np.sqrt(np.mean(error**2)) < 0.001


def test_a_plane_through_a_lens_with_realsenses_inverse_model_is_flat(tmp_path):
    k1, k2, p1, p2, k3 = coefficients = 0.098, 0.2033, 0.0031, 0.0026, -0.112  # an SR300's

    def plane(x, y):
        return 1 / (1 - 0.4 * x - 0.2 * y)

    x, y = pinhole_rays()
    r = x * x + y * y
    gain = np.polyval([k3, k2, k1, 1], r)
    recorded = plane(x * gain + 2 * p1 * x * y + p2 * (r + 2 * x * x), y * gain + 2 * p2 * x * y + p1 * (r + 2 * y * y))
    lens = "model=Inverse Brown Conrady;coeffs=" + ",".join(map(str, coefficients))
    frame = first(files.db3(tmp_path, [1000 * recorded] * 4, lens=lens))
    assert np.abs(recorded - plane(x, y)).max() > 0.1
    assert np.abs(frame.depth * frame.unit - plane(x, y)).max() < 0.006


def test_removing_distortion_invents_no_points_between_a_head_and_a_wall(tmp_path):
    x, y = rays_through(BARREL)
    Image.fromarray(np.where(np.hypot(x - 0.3, y) < 0.2, 600, 2000).astype(np.uint16)).save(tmp_path / "0.png")
    files.write_ros(tmp_path, BARREL)
    depth, (x, y) = first(tmp_path).depth, pinhole_rays()
    assert set(np.unique(depth)) == {600, 2000}
    assert np.abs(np.hypot(x - 0.3, y) - 0.2)[(depth == 600) != (np.hypot(x - 0.3, y) < 0.2)].max() < 1 / files.FX


@pytest.mark.parametrize("k1", [0.4, -1.0])
def test_what_the_lens_did_not_see_is_a_hole(k1, tmp_path):
    Image.fromarray(np.full_like(SCENE[0], 900)).save(tmp_path / "0.png")
    files.write_ros(tmp_path, (k1, 0, 0, 0, 0))
    depth = first(tmp_path).depth
    assert (depth[0, 0], depth[144, 160]) == (0, 900)


def test_intrinsics_for_another_image_size_give_the_same_rays(tmp_path):
    files.png(tmp_path, SCENE)
    files.write_open3d(tmp_path, (2 * files.FX, 2 * files.FY, 2 * files.CX + 0.5, 2 * files.CY + 0.5), (640, 576))
    assert astuple(first(tmp_path).camera) == pytest.approx(files.CAMERA)


def test_frames_turned_on_their_side_swap_the_focal_lengths(tmp_path):
    files.png(tmp_path, [np.rot90(SCENE[0])])
    assert astuple(first(tmp_path).camera) == pytest.approx((files.FY, files.FX, 143.5, 159.5))


def test_intrinsics_that_cannot_be_these_frames_are_refused(tmp_path):
    files.png(tmp_path, SCENE)
    files.write_open3d(tmp_path, (1000, 1000, 960, 540), (1920, 1080))
    with pytest.raises(NeedsIntrinsics, match=r"1920x1080.*320x288"):
        open_capture(tmp_path)
    (tmp_path / "intrinsics.json").write_text('{"fx": 1000, "fy": 1000, "cx": 960, "cy": 540}')
    with pytest.raises(NeedsIntrinsics, match="width and height"):
        open_capture(tmp_path)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("cp1252", "\r")])
def test_a_calibration_saved_by_another_editor_reads_the_same(encoding, newline, tmp_path):
    path = files.exr(tmp_path, SCENE[:1]) / "camera.yml"
    path.write_text("# Zoë's camera\n" + path.read_text(), encoding, newline=newline)
    assert astuple(first(tmp_path).camera) == files.CAMERA


def test_a_fisheye_calibration_is_refused_by_name(tmp_path):
    files.tiff(tmp_path, SCENE)
    files.write_ros(tmp_path, (0.1, 0, 0, 0), "equidistant")
    with pytest.raises(NeedsIntrinsics, match="equidistant"):
        open_capture(tmp_path)


def test_missing_intrinsics_are_asked_for_and_can_be_given_three_ways(tmp_path):
    folder = tmp_path / "take"
    folder.mkdir()
    elsewhere = (files.png(folder, SCENE) / "intrinsics.json").rename(tmp_path / "mine.json")
    with pytest.raises(NeedsIntrinsics, match="--intrinsics.*--sensor: " + ", ".join(SENSORS)):
        open_capture(folder)
    assert astuple(first(folder, intrinsics=elsewhere).camera) == files.CAMERA
    assert astuple(first(folder, intrinsics=files.CAMERA).camera) == files.CAMERA
    assert astuple(first(folder, intrinsics=(250, 251)).camera) == (250, 251, 159.5, 143.5)
    assert astuple(first(folder, sensor="azure-kinect").camera) == pytest.approx((252.3, 252.3, 159.5, 143.5))


def test_given_intrinsics_overrule_the_captures_but_a_preset_does_not(tmp_path):
    path = files.r3d(tmp_path, SCENE)
    assert first(path, intrinsics=(300, 300, 160, 144)).camera.fx == 300
    assert first(path, sensor="kinect").camera.fx == pytest.approx(files.FX)


def test_a_tum_folder_without_intrinsics_has_the_benchmarks(tmp_path):
    (files.tum(tmp_path, [np.full((480, 640), 900, np.uint16)] * 4) / "intrinsics.json").unlink()
    assert astuple(first(tmp_path).camera) == (525, 525, 319.5, 239.5)


@pytest.mark.parametrize(
    ("stored", "unit", "assumed"),
    [
        (SCENE[0] * 10, 0.0001, "1 mm"),
        (SCENE[0] * 5, 0.0002, "1 mm"),
        (SCENE[0].astype(np.float32), 0.001, "1 m"),
        (SCENE[0].astype(np.float32) / 10, 0.01, "1 m"),
    ],
)
def test_another_depth_unit_is_asked_for_by_name_and_then_gives_the_same_scene(stored, unit, assumed, tmp_path):
    np.save(tmp_path / "0.npy", stored)
    files.write_open3d(tmp_path)
    with pytest.raises(NeedsUnit, match=f"At {assumed} for each count.*--depth-unit"):
        open_capture(tmp_path)
    frame = first(tmp_path, depth_unit=unit)
    np.testing.assert_allclose(frame.depth * frame.unit, SCENE[0] / 1000, atol=1e-6)


def test_a_depth_scale_that_cannot_be_metres_is_asked_about(tmp_path):
    files.write_open3d(files.png(tmp_path, SCENE), depth_scale=1.0)  # which means millimetres to some programs
    with pytest.raises(NeedsUnit, match="At 1 m for each count"):
        open_capture(tmp_path)


def test_an_empty_room_before_the_performer_walks_in_is_no_reason_to_doubt_the_unit(tmp_path):
    room = np.full_like(SCENE[0], 4000)
    assert first(files.png(tmp_path, [room * 0, room, room, SCENE[0], room])).unit == 0.001


def test_a_saturated_count_is_a_hole_at_a_fine_unit_too(tmp_path):
    files.png(tmp_path, [np.where(SCENE[0], SCENE[0] * 10, 65535).astype(np.uint16)])
    np.testing.assert_array_equal(first(tmp_path, depth_unit=0.0001).depth, SCENE[0] * 10)


def test_there_is_a_hint_about_the_unit_only_if_it_was_assumed(tmp_path):
    files.png(tmp_path, SCENE)
    hint = unit_hint(open_capture(tmp_path))
    assert "taken to be 1 mm" in hint and "--depth-unit" in hint
    assert unit_hint(open_capture(tmp_path, CaptureOptions(depth_unit=0.001))) == ""
    assert unit_hint(open_capture(files.bag(tmp_path, SCENE))) == ""


def test_a_given_rate_times_only_a_capture_that_has_no_clock(tmp_path):
    paths = files.png(tmp_path, SCENE), files.bag(tmp_path, SCENE)
    ends = [list(open_capture(path, CaptureOptions(fps=10)).frames())[-1].time for path in paths]
    assert ends == pytest.approx([0.3, files.TIMES[-1]])


@pytest.mark.parametrize(
    "options", [{"fps": 0}, {"fps": np.nan}, {"depth_unit": -1}, {"depth_unit": 1000}, {"sensor": "webcam"}]
)
def test_impossible_options_are_refused(options):
    with pytest.raises(FaceDynamicsError, match=r"cannot be|no sensor"):
        CaptureOptions(**options)
