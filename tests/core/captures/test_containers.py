"""Every container gives back the frames, camera and times that were put into it."""

import json
import os
import shutil
import sys
from dataclasses import astuple

import numpy as np
import pytest
from PIL import Image
from support import depth_files as files

from face_dynamics.core.captures.capture import Frame, Skipped
from face_dynamics.core.captures.codecs import exr
from face_dynamics.core.captures.options import CaptureOptions
from face_dynamics.core.captures.readers import open_capture
from face_dynamics.core.errors import FaceDynamicsError

SCENE = files.scene()
every_container = pytest.mark.parametrize("kind", files.DIALECTS)


def assert_is_the_scene(capture):
    for index, (frame, depth) in enumerate(zip(capture.frames(), SCENE, strict=True)):
        assert frame.index == index
        assert frame.depth.flags.c_contiguous and frame.depth.dtype in (np.uint16, np.float32)
        np.testing.assert_allclose(frame.depth * frame.unit, depth / 1000, atol=1e-6)
        assert astuple(frame.camera) == pytest.approx(files.CAMERA)


@every_container
def test_depth_camera_and_times_come_back_on_every_reading(kind, tmp_path):
    capture = open_capture(files.DIALECTS[kind](tmp_path, SCENE))
    assert_is_the_scene(capture)
    times = np.arange(4) / 30 if kind in files.UNTIMED else files.TIMES
    assert [frame.time for frame in capture.frames()] == pytest.approx(times, abs=1e-6)
    assert capture.count == (None if kind == "mkv" else 4)


@every_container
def test_the_folder_and_any_file_in_it_open_the_same_capture(kind, tmp_path):
    folder = tmp_path / "Zoë's take: [1] 100% #2? 顔"
    folder.mkdir()
    files.DIALECTS[kind](folder, SCENE)
    (folder / "notes.txt").write_text("second try")
    (folder / "._frame8.png").write_bytes(b"\0\5\26\7")
    Image.new("RGB", (8, 8)).save(folder / "thumbnail.jpg")
    for path in (folder, *folder.rglob("*")):
        assert_is_the_scene(open_capture(path))


@pytest.mark.parametrize("kind", ["r3d", "bag", "db3", "mkv"])
def test_a_recording_is_known_by_its_content(kind, tmp_path):
    assert_is_the_scene(open_capture(files.DIALECTS[kind](tmp_path, SCENE).rename(tmp_path / "take.dat")))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
@pytest.mark.parametrize("kind", ["exr", "db3", "mkv"])
def test_a_folder_whose_name_is_not_utf_8_is_read(kind, tmp_path):
    (tmp_path / "take").mkdir()
    files.DIALECTS[kind](tmp_path / "take", SCENE)
    assert_is_the_scene(open_capture((tmp_path / "take").rename(tmp_path / os.fsdecode(b"caf\xe9"))))


def test_a_record3d_export_with_upper_case_suffixes_keeps_its_times(tmp_path):
    for path in list(files.record3d_exr(tmp_path, SCENE).rglob("*.exr")):
        path.rename(path.with_suffix(".EXR"))
    assert [frame.time for frame in open_capture(tmp_path).frames()] == pytest.approx(files.TIMES)


def test_of_several_recordings_in_a_folder_one_has_to_be_chosen(tmp_path):
    files.bag(tmp_path, SCENE)
    files.r3d(tmp_path, SCENE)
    with pytest.raises(FaceDynamicsError, match=r"2 recordings.*Choose one"):
        open_capture(tmp_path)


@pytest.mark.parametrize("name", ["frame{}.jpg", "color{}.png", "ir_{}.png", "rgb/{}.png", "frame{}_conf.png"])
def test_other_streams_beside_the_depth_are_ignored_even_when_picked(name, tmp_path):
    (tmp_path / "rgb").mkdir()
    (tmp_path / "depth").mkdir()
    files.png(tmp_path / "depth" if "/" in name else tmp_path, SCENE)
    for number in range(6):
        Image.new("I;16" if "ir" in name else "RGB", (8, 8), 900).save(tmp_path / name.format(number))
    files.write_open3d(tmp_path, (900, 900, 160, 144), name="color_intrinsics.json")
    assert_is_the_scene(open_capture(tmp_path))
    assert_is_the_scene(open_capture(tmp_path / name.format(0)))


def test_a_video_with_no_depth_leads_to_the_frames_beside_it(tmp_path):
    assert_is_the_scene(open_capture(files.mkv(files.png(tmp_path, SCENE), SCENE, ["COLOR"])))


def test_the_picked_frame_chooses_between_two_sequences(tmp_path):
    files.png(tmp_path, SCENE)
    for number in range(2):
        shutil.copy(tmp_path / "frame8.png", tmp_path / f"second_{number}.png")
    assert [open_capture(tmp_path / name).count for name in ("", "frame9.png", "second_1.png")] == [4, 4, 2]


def test_a_dropped_frame_leaves_its_gap_in_time(tmp_path):
    (files.png(tmp_path, SCENE) / "frame10.png").unlink()
    assert [frame.time * 30 for frame in open_capture(tmp_path).frames()] == pytest.approx([0, 1, 3])


def write_named(folder, name, numbers):
    for number, depth in zip(numbers, SCENE, strict=True):
        Image.fromarray(depth).save(folder / name.format(number), "PNG")
    files.write_open3d(folder)


@pytest.mark.parametrize(
    "name", ["sh010.{:04}.png", "take2.{}.png", "take2.{:02}.png", "{}_cam2.png", "F{}_D16.PNG", "2024-05-01 ({}).png"]
)
def test_the_frame_number_is_told_from_the_other_numbers_in_a_name(name, tmp_path):
    write_named(tmp_path, name, (8, 9, 10, 12))
    assert_is_the_scene(open_capture(tmp_path))
    assert [frame.time * 30 for frame in open_capture(tmp_path).frames()] == pytest.approx([0, 1, 2, 4])


def test_two_takes_in_one_folder_are_not_joined(tmp_path):
    write_named(tmp_path, "take2_{:04}.png", range(4))
    for number in range(6):
        Image.fromarray(SCENE[3]).save(tmp_path / f"take1_{number:04}.png")
    capture = open_capture(tmp_path / "take2_0001.png")
    assert_is_the_scene(capture)
    assert "6 other images are left out" in capture.notes[0]


@pytest.mark.parametrize(
    "stems",
    [
        ("depth_12-30-58_28", "depth_12-30-58_29", "depth_12-30-59_00", "depth_12-30-59_01"),
        ("frame8_1033", "frame9_1067", "frame10_1100", "frame11_1133"),
    ],
)
def test_names_that_hold_a_clock_are_one_sequence(stems, tmp_path):
    write_named(tmp_path, "{}.png", stems)
    assert_is_the_scene(open_capture(tmp_path))


@pytest.mark.parametrize("kind", ["png", "tum", "r3d"])
def test_the_folder_that_unzipping_puts_around_a_capture_is_looked_into(kind, tmp_path):
    for name in ("visit", "__MACOSX"):
        (tmp_path / name).mkdir()
    files.WRITERS[kind](tmp_path / "visit", SCENE)
    assert_is_the_scene(open_capture(tmp_path))


def test_the_depth_pass_of_a_layered_exr_is_told_from_its_normals(tmp_path):
    for number, depth in enumerate(SCENE):
        others = {f"Layer.{name}": np.ones(depth.shape, np.float32) for name in ("Combined.R", "N.X", "N.Y", "N.Z")}
        files.write_exr(tmp_path / f"{number}.exr", **others, **{"Layer.Depth.Z": files.metres(depth, 1e10)})
    files.write_open3d(tmp_path)
    assert_is_the_scene(open_capture(tmp_path))


def test_frames_named_by_their_seconds_keep_those_times(tmp_path):
    folder = files.png(tmp_path, SCENE)
    for number, stamp in enumerate(("9.9", "9.95", "10.05", "10.1"), 8):
        (folder / f"frame{number}.png").rename(folder / f"{stamp}.png")
    assert_is_the_scene(open_capture(folder))
    assert [frame.time for frame in open_capture(folder).frames()] == pytest.approx([0, 0.05, 0.15, 0.2])


def test_time_keeps_rising_when_the_clock_repeats_or_is_set_back(tmp_path):
    metadata = files.record3d_metadata() | {"frameTimestamps": [5.0, 5.0, 5.1, 2.0]}
    frames = list(open_capture(files.r3d(tmp_path, SCENE, metadata)).frames())
    assert [type(frame) for frame in frames] == [Frame, Skipped, Frame, Frame]
    assert [frame.time for frame in frames] == pytest.approx([0, 1e-4, 0.1, 0.1 + 1 / 60])


def test_record3d_frames_each_have_their_own_camera(tmp_path):
    metadata = files.record3d_metadata()
    metadata["perFrameIntrinsicCoeffs"] = [[750 + 3 * n, 750, 480, 432] for n in range(4)]
    frames = open_capture(files.record3d_exr(tmp_path, SCENE, metadata)).frames()
    assert [frame.camera.fx for frame in frames] == pytest.approx([250, 251, 252, 253])


@pytest.mark.parametrize("shape", [(640, 480), (256, 192)])
def test_an_old_record3d_archive_has_its_size_told_by_its_pixels(shape, tmp_path):
    metadata = {"w": 720, "h": 960, "fps": 20, "K": [700, 0, 0, 0, 700, 0, 360, 480, 1]}
    frames = list(open_capture(files.r3d(tmp_path, [np.full(shape, 500)] * 2, metadata)).frames())
    assert (frames[1].depth.shape, frames[1].time) == (shape, 0.05)


def test_an_unpacked_record3d_archive_brings_its_sound(tmp_path):
    (files.r3d_unpacked(tmp_path, SCENE) / "sound.m4a").touch()
    assert open_capture(tmp_path).audio == tmp_path / "sound.m4a"


def test_a_record3d_frame_of_many_blocks_that_refer_to_one_another_comes_back_whole(tmp_path):
    depth = np.tile(np.random.default_rng(0).integers(300, 3000, (160, 480)), (4, 1)).astype(np.uint16)
    depth[::2] = np.random.default_rng(1).integers(300, 3000, (320, 480))
    path = files.r3d(tmp_path, [depth], {"w": 480, "h": 640, "K": [430, 0, 0, 0, 430, 0, 240, 320, 1]})
    assert path.read_bytes().count(b"bvx2") > 5
    np.testing.assert_array_equal(next(open_capture(path).frames()).depth, files.metres(depth))


def test_a_record3d_frame_with_no_camera_is_the_only_one_lost(tmp_path):
    metadata = files.record3d_metadata()
    metadata["perFrameIntrinsicCoeffs"][1] = [0, 0, 0, 0]
    frames = open_capture(files.r3d(tmp_path, SCENE, metadata)).frames()
    assert [type(frame) for frame in frames] == [Frame, Skipped, Frame, Frame]


@pytest.mark.parametrize(
    "store",
    [
        lambda depth: np.where(depth, depth, 65535).astype(">u2"),
        lambda depth: np.where(depth, depth.astype(int), -1)[..., None],
        lambda depth: np.asfortranarray(files.metres(depth, -np.inf)),
    ],
)
def test_arrays_of_any_layout_and_mark_for_holes_are_read(store, tmp_path):
    for number, depth in enumerate(SCENE):
        np.save(tmp_path / f"{number}.npy", store(depth))
    files.write_open3d(tmp_path)
    assert_is_the_scene(open_capture(tmp_path))


def test_a_png_of_many_chunks_decodes_as_pillow_does(tmp_path):
    noise = np.random.default_rng(0).integers(1, 65535, SCENE[0].shape, np.uint16)
    files.png(tmp_path, [noise])
    assert (tmp_path / "frame8.png").read_bytes().count(b"IDAT") > 1
    np.testing.assert_array_equal(next(open_capture(tmp_path).frames()).depth, Image.open(tmp_path / "frame8.png"))


def test_the_open3d_recorders_layout_is_read_with_its_scale_and_rate(tmp_path):
    (tmp_path / "depth").mkdir()
    (files.png(tmp_path / "depth", [depth * 4 for depth in SCENE]) / "intrinsics.json").unlink()
    files.write_open3d(tmp_path, depth_scale=4000.0, fps=15)
    (tmp_path / "config.json").write_text(json.dumps({"name": "unrelated"}))
    capture = open_capture(tmp_path / "depth")
    assert_is_the_scene(capture)
    assert (capture.name, capture.notes, list(capture.frames())[3].time) == (tmp_path.name, (), 0.2)


@pytest.mark.parametrize(
    ("kind", "module", "package"),
    [
        ("png", "PIL.PngImagePlugin", "pillow"),
        ("tiff", "ruamel.yaml", "ruamel.yaml"),
        ("r3d", "lzfse", "lzfse"),
        ("bag", "rosbags.rosbag1", "rosbags"),
        ("db3_zstd", "zstandard", "zstandard"),
        ("mkv", "av", "av"),
    ],
)
def test_a_missing_library_is_named(kind, module, package, tmp_path, monkeypatch):
    path = files.DIALECTS[kind](tmp_path, SCENE)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(FaceDynamicsError, match=f"^The {package} library could not be loaded.*pip install {package}$"):
        open_capture(path)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("raise ImportError", "pip install OpenEXR$"), ("import os; os._exit(1)", "frame8.exr.*OpenEXR stopped")],
)
def test_an_openexr_that_is_missing_or_dies_is_reported_and_tried_afresh(fault, message, tmp_path, monkeypatch):
    files.exr(tmp_path, SCENE)
    (tmp_path / "OpenEXR.py").write_text(fault)
    exr.stop()
    with monkeypatch.context() as patch, pytest.raises(FaceDynamicsError, match=message):
        patch.syspath_prepend(tmp_path)
        open_capture(tmp_path)
    assert_is_the_scene(open_capture(tmp_path))


def test_a_pillow_of_mixed_versions_is_not_blamed_on_the_frames(tmp_path, monkeypatch):
    files.png(tmp_path, SCENE)
    monkeypatch.delitem(sys.modules, "PIL.PngImagePlugin")
    monkeypatch.setattr("PIL.ImageFile", object())
    with pytest.raises(FaceDynamicsError, match=r"^The pillow library could not be loaded.*another version"):
        open_capture(tmp_path)


def test_a_frame_that_cannot_be_opened_is_named_without_its_folder(tmp_path):
    with pytest.raises(ValueError, match=r"^No such file or directory$"):
        exr.read_channels(tmp_path / "gone.exr")


@pytest.mark.parametrize("kind", ["png", "tum", "r3d", "bag", "mkv"])
def test_naming_the_kinect_v2_flips_only_layouts_that_it_can_have_written(kind, tmp_path):
    path = files.WRITERS[kind](tmp_path, SCENE)
    plain = next(open_capture(path).frames())
    named = next(open_capture(path, CaptureOptions(plain.unit, sensor="kinect-2")).frames())
    np.testing.assert_array_equal(named.depth, plain.depth[:, ::-1] if kind in ("png", "tum") else plain.depth)
