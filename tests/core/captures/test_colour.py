"""The colour that is recorded with depth, in every container."""

import zipfile

import numpy as np
import pytest
from support import depth_files
from support.depth_files import HEIGHT, TIMES, WIDTH, jpeg, scene

from face_dynamics.core.captures.options import CaptureOptions
from face_dynamics.core.captures.readers import open_capture

MOMENTS = (0.0, 0.02, 0.11, 0.9)
PLACES = [0, 0.5, 2]  # The last picture is from after the depth.


def picture(number):
    """Its left half is red, and brighter with each number."""
    pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    pixels[:, : WIDTH // 2, 0] = 40 + 20 * number
    return pixels


def read(path, **options):
    """The place and the number of each picture."""
    frames = list(open_capture(path, CaptureOptions(**options)).colour())
    return [frame.place for frame in frames], [round((int(frame.pixels[9, 9, 0]) - 40) / 20) for frame in frames]


def write(folder, names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(jpeg(picture(number)))


@pytest.mark.parametrize("container", ["bag", "db3", "mkv"])
def test_a_recording_places_its_pictures_by_their_times(tmp_path, container):
    pictures = [(time, picture(number)) for number, time in enumerate(MOMENTS)]
    places, numbers = read(depth_files.WRITERS[container](tmp_path, scene(), pictures=pictures))
    assert (places, numbers) == (pytest.approx(PLACES, abs=0.01), [0, 1, 2])


@pytest.mark.parametrize("listed", [True, False])
def test_tum_pictures_are_placed_by_their_list_or_by_their_names(tmp_path, listed):
    stamps = [f"{1305031102.160407 + time:.6f}" for time in MOMENTS]
    write(depth_files.tum(tmp_path, scene()), [f"rgb/{stamp}.jpg" for stamp in stamps])
    if listed:
        (tmp_path / "rgb.txt").write_text("".join(f"{stamp} rgb/{stamp}.jpg\n" for stamp in stamps))
    assert read(tmp_path) == (pytest.approx(PLACES, abs=0.01), [0, 1, 2])


def test_record3d_pictures_go_with_the_frames_of_their_numbers(tmp_path):
    with zipfile.ZipFile(path := depth_files.r3d(tmp_path, scene()), "a") as archive:
        for number in (0, 1, 3):
            archive.writestr(f"rgbd/{number}.jpg", jpeg(picture(number)))
    assert read(path) == ([0, 1, 3], [0, 1, 3])
    (export := tmp_path / "export").mkdir()
    write(depth_files.record3d_exr(export, scene()), [f"rgb/{number}.jpg" for number in range(len(TIMES))])
    assert read(export) == ([0, 1, 2, 3], [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("names", "places"),
    [
        ([f"color_{number}.jpg" for number in (8, 9, 11)], [0, 1, 3]),
        ([f"color/{number}.jpg" for number in range(4)], [0, 1, 2, 3]),
        ([f"rgb/{number}.jpg" for number in range(2)], [0, 2]),
        ([f"rgb/{number}.jpg" for number in range(8)], [0, 0.5, 1, 1.5, 2, 2.5, 3]),
    ],
    ids=["one dropped", "numbered apart", "half the rate", "twice the rate"],
)
def test_a_folder_pairs_pictures_by_number_or_else_by_length(tmp_path, names, places):
    write(depth_files.png(tmp_path, scene()), names)
    assert read(tmp_path)[0] == pytest.approx(places)


def test_a_mirrored_capture_flips_its_colour_too(tmp_path):
    write(depth_files.png(tmp_path, scene()), [f"color/{number}.jpg" for number in range(4)])
    pixels = next(open_capture(tmp_path, CaptureOptions(mirrored=True)).colour()).pixels
    assert pixels[9, 9, 0] < 10 < pixels[9, -9, 0]


def test_a_damaged_picture_is_left_out(tmp_path):
    write(depth_files.png(tmp_path, scene()), [f"color/{number}.jpg" for number in range(4)])
    (tmp_path / "color/1.jpg").write_bytes(b"\xff\xd8\xff")
    assert read(tmp_path) == ([0, 2, 3], [0, 2, 3])


def test_pictures_of_depth_are_not_its_colour(tmp_path):
    write(depth_files.png(tmp_path, scene()), [f"depth_preview{number}.jpg" for number in range(4)])
    assert open_capture(tmp_path).colour is None
