import json
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image
from support import depth_files
from support.filming import write_video

from face_dynamics.core.captures.capture import Capture, Skipped
from face_dynamics.core.captures.options import CaptureOptions
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.footage.footage import Footage, Picture
from face_dynamics.core.footage.inputs import open_input

CARD = np.zeros((48, 64, 3), np.uint8)
CARD[:16, :32] = (220, 40, 40)  # red at the top left
NOISE = np.random.default_rng(0).integers(0, 255, (60, 48, 64, 3), np.uint8)
INTRINSICS = json.dumps({"width": 64, "height": 48, "intrinsic_matrix": [60, 0, 0, 0, 60, 0, 32, 24, 1]})


def frames_of(path, **options):
    return list(open_input(path, CaptureOptions(**options)).frames())


def is_card(pixels):
    return pixels.shape == CARD.shape and np.abs(pixels.astype(int) - CARD).mean() < 6


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("take: 1.mp4", "libx264", "yuv420p"),
        ("a.mkv", "libx264", "yuv420p"),
        ("a.mov", "prores", "yuv422p10le"),
        ("a.avi", "mpeg4", "yuv420p"),
        ("a.mpg", "mpeg2video", "yuv420p"),
    ],
)
def test_a_video_gives_every_picture_at_its_time(tmp_path, name, codec, layout):
    frames = frames_of(write_video(tmp_path / name, [CARD] * 5, codec=codec, layout=layout))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(5) / 25)
    assert all(is_card(frame.pixels) for frame in frames)


@pytest.mark.parametrize("name", ["photo.jpg", "photo.png"])
@pytest.mark.parametrize("count", [1, 2])
def test_a_picture_is_itself_whatever_recordings_lie_beside_it(tmp_path, name, count):
    for number in range(count):
        depth_files.WRITERS["r3d"](tmp_path, depth_files.scene()).rename(tmp_path / f"take {number}.r3d")
    Image.fromarray(CARD).save(tmp_path / name)
    (frame,) = frames_of(tmp_path / name)
    assert is_card(frame.pixels)


def test_a_variable_rate_keeps_its_times(tmp_path):
    times = [0, 0.033, 0.05, 0.2, 0.233]
    assert [frame.time for frame in frames_of(write_video(tmp_path / "a.mp4", [CARD] * 5, times))] == pytest.approx(
        times
    )


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_video_stored_on_its_side_is_read_upright(tmp_path, turns):
    stored = [np.rot90(CARD, -turns)] * 2
    path = write_video(tmp_path / "a.mp4", stored, prepare=lambda stream: stream.set_display_rotation(90 * turns))
    assert is_card(frames_of(path)[0].pixels)


def test_wide_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    assert is_card(frames_of(write_video(tmp_path / "a.mp4", [CARD[:, ::2]] * 2, prepare=widen))[0].pixels)


def test_an_interlaced_frame_shows_one_moment(tmp_path):
    combed = np.full_like(CARD, 200)
    combed[1::2] = 20
    options = {"x264-params": "tff=1", "crf": "5"}
    pixels = frames_of(write_video(tmp_path / "a.mp4", [combed] * 2, options=options))[0].pixels
    assert pixels[:-1].std() < 5


@pytest.mark.parametrize(("name", "muxing"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", None), ("a.avi", None)])
def test_a_video_that_breaks_off_keeps_what_came_before_and_says_so(tmp_path, name, muxing):
    path = write_video(tmp_path / name, NOISE, codec="mpeg4", muxing=muxing, options={"qmin": "9", "qmax": "9"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    *pictures, last = frames_of(path)
    assert 20 < len(pictures) < 40 and all(isinstance(each, Picture) for each in pictures)
    assert isinstance(last, Skipped) and "breaks off" in last.reason


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("contents", [b"", NOISE.tobytes()[:5000]], ids=["empty", "noise"])
def test_a_damaged_video_is_named(tmp_path, name, contents):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(FaceDynamicsError, match=name):
        frames_of(tmp_path / name)


def test_a_playlist_named_as_a_video_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.mp4", [CARD] * 2)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(FaceDynamicsError, match="damaged"):
        frames_of(tmp_path / "a.mp4")


def save_sequence(folder, pixels=CARD, count=12, suffix="png"):
    for number in range(count):
        Image.fromarray(pixels).save(folder / f"shot{number + 1}.{suffix}")


def test_a_sequence_opens_by_its_folder_or_a_picture_and_skips_a_damaged_one(tmp_path):
    save_sequence(tmp_path)
    (tmp_path / "shot10.png").write_bytes(b"")
    for picked in (tmp_path, tmp_path / "shot3.png"):
        frames = frames_of(picked, fps=10)
        assert [frame.time for frame in frames] == pytest.approx(np.arange(12) / 10)
        assert [frame.index for frame in frames if isinstance(frame, Skipped)] == [9]


def test_a_photograph_among_a_few_is_read_alone_and_upright(tmp_path):
    save_sequence(tmp_path, count=3, suffix="jpg")
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(CARD)).save(tmp_path / "shot2.jpg", exif=exif, quality=95)
    (frame,) = frames_of(tmp_path / "shot2.jpg")
    assert is_card(frame.pixels)


@pytest.mark.parametrize("pixels", [CARD, CARD[..., 0]], ids=["colourised", "grey"])
def test_pictures_of_depth_are_refused(tmp_path, pixels):
    save_sequence(tmp_path, pixels)
    with pytest.raises(FaceDynamicsError, match="not depth"):
        open_input(tmp_path, CaptureOptions(sensor="kinect"))
    (tmp_path / "intrinsics.json").write_text(INTRINSICS)
    with pytest.raises(FaceDynamicsError, match="not depth"):
        open_input(tmp_path)


def test_a_video_with_a_depth_option_is_refused(tmp_path):
    with pytest.raises(FaceDynamicsError, match="not depth"):
        open_input(write_video(tmp_path / "a.mp4", [CARD] * 2), CaptureOptions(depth_unit=0.001))


def test_depth_is_a_capture_and_the_video_beside_it_is_footage(tmp_path):
    save_sequence(tmp_path, np.full((48, 64), 600, np.uint16))
    (tmp_path / "intrinsics.json").write_text(INTRINSICS)
    assert isinstance(open_input(write_video(tmp_path / "a.mp4", [CARD] * 2)), Footage)
    assert isinstance(open_input(tmp_path), Capture)
