from datetime import datetime, timedelta

import numpy as np
import pytest
from support import depth_files as files

from face_dynamics.core.captures.clocks import named_seconds
from face_dynamics.core.captures.options import CaptureOptions, NeedsTimeUnit
from face_dynamics.core.captures.readers import open_capture
from face_dynamics.core.captures.sequences import files_in

EPOCH = 1640590000.9
NUMBERS = np.delete(np.arange(12), 4)  # One frame was dropped.


def clock(pattern, seconds, start=datetime(2024, 5, 1, 12, 59, 59, 900_000)):
    return (start + timedelta(seconds=seconds)).strftime(pattern)


NAMES = {
    "realsense": lambda t: f"face_Depth_{(EPOCH + t) * 1e3:.14f}",
    "epoch s": lambda t: f"{EPOCH + t:.6f}",
    "epoch ms": lambda t: f"{(EPOCH + t) * 1e3:.0f}",
    "epoch us": lambda t: f"d_{(EPOCH + t) * 1e6:.0f}",
    "epoch ns": lambda t: f"{(EPOCH + t) * 1e9:.0f}_cam2",
    "after a dot": lambda t: f"cam1.{(EPOCH + t) * 1e3:.0f}",
    "ros": lambda t: f"{int(EPOCH + t)}_{round((EPOCH + t) % 1 * 1e9) % 10**9:09}",
    "s": lambda t: f"{t:.4f}",
    "decimal ms": lambda t: f"{t * 1e3:.2f}",
    "ms": lambda t: f"{t * 1e3:06.0f}",
    "us": lambda t: f"{(t + 812) * 1e6:.0f}",
    "ns": lambda t: f"{(t + 5) * 1e9:.0f}",
    "time of day": lambda t: clock("%H-%M-%S.%f", t),
    "date and time": lambda t: clock("%Y%m%d_%H%M%S_%f", t)[:-3],
    "date and time in one": lambda t: clock("%Y%m%d%H%M%S%f", t)[:-3],
}


def seconds_of(stems, folder):
    for stem in stems:
        (folder / f"{stem}.png").touch()
    return named_seconds(files_in(folder, (".png",)), None, False)


@pytest.mark.parametrize("fps", [15, 30, 60, 90])
@pytest.mark.parametrize("kind", NAMES)
def test_names_tell_their_times_in_any_unit(kind, fps, tmp_path):
    stems = [NAMES[kind](number / fps) for number in NUMBERS]
    assert seconds_of(stems, tmp_path) == pytest.approx(NUMBERS / fps, abs=1.1e-3)


@pytest.mark.parametrize(
    ("stems", "step"),
    [
        ([f"{n}_{1000 + round(n * 50 / 3)}" for n in range(4)], 1 / 60),
        ([f"{n * 20}ms" for n in range(4)], 0.02),
        ([1640590000000 + n * 20 for n in range(4)], 0.02),
        ([1640590000000 + n * 2000 for n in range(4)], 2),
    ],
)
def test_a_frame_number_does_not_hide_the_clock_and_a_suffix_or_a_date_settles_its_unit(stems, step, tmp_path):
    assert seconds_of(stems, tmp_path) == pytest.approx(np.arange(4) * step, abs=1e-3)


@pytest.mark.parametrize(
    "stems",
    [
        [0, 1, 2, 9],
        [0, 2, 4, 6],
        [0, 5, 10, 15],
        [f"1640590000_{n:02}" for n in range(4)],
        [f"20240501_123058_{n:03}" for n in range(4)],
        [f"sh010.{n:02}" for n in range(4)],
        [f"{n}_{n * 10}" for n in range(4)],
    ],
)
def test_frame_numbers_are_no_clock(stems, tmp_path):
    assert seconds_of(stems, tmp_path) is None


def test_numbers_that_may_be_milliseconds_or_frames_are_asked_about(tmp_path):
    for number, path in enumerate(files_in(files.png(tmp_path, files.scene()), (".png",))):
        (tmp_path / path).rename(tmp_path / f"{number * 20}.png")
    with pytest.raises(NeedsTimeUnit, match=r"20\.png.*--time-unit ms.*--fps"):
        open_capture(tmp_path)
    for answer, step in (({"time_unit": "ms"}, 0.02), ({"time_unit": "frames"}, 1 / 30), ({"fps": 3}, 1 / 3)):
        frames = open_capture(tmp_path, CaptureOptions(**answer)).frames()
        assert [frame.time for frame in frames] == pytest.approx(np.arange(4) * step)


@pytest.mark.parametrize("numbers", [(0, 11, 22, 33), (3, 14, 29, 41), (0, 1000, 2000, 3000)])
def test_a_given_rate_overrules_whole_numbers_that_are_no_date_and_have_no_unit(numbers):
    assert named_seconds([f"d{n}.png" for n in numbers], None, True) is None
    for names in ([f"d{n}ms.png" for n in numbers], [f"{1640590000000 + n}.png" for n in numbers]):
        assert named_seconds(names, None, True) == pytest.approx(np.subtract(numbers, numbers[0]) / 1000)
