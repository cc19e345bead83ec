import pytest
from PIL import Image
from support import depth_files

from face_dynamics.core.batch.sources import extent_of, find_sources, inputs_of


def test_a_folder_gives_its_takes_and_not_what_goes_with_them(tmp_path):
    takes = ["a.csv", "day/A_1_cal.csv", "face.txt", "take.json"]
    others = ["._a.csv", "a.wav", "a_neutral.csv", "README.txt", "day/A_1.mov", "day/frame_log.csv", "day/take.json"]
    for name in (*takes, *others):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    Image.new("RGB", (32, 32)).save(tmp_path / "day" / "thumbnail.jpg")
    Image.new("RGB", (32, 32)).save(tmp_path / "slate.png")
    assert find_sources(tmp_path) == [tmp_path / name for name in takes]
    assert find_sources(tmp_path / "a.wav") == find_sources(tmp_path / "a_neutral.csv") == []


@pytest.mark.parametrize("kind", depth_files.WRITERS)
def test_a_capture_of_any_kind_is_one_source(tmp_path, kind):
    (folder := tmp_path / "visit").mkdir()
    depth_files.WRITERS[kind](folder, depth_files.scene())
    (source,) = find_sources(tmp_path)
    assert source.is_relative_to(folder)


def test_a_video_is_a_source_unless_it_goes_with_a_take(tmp_path):
    sources = ["a.csv", "b_cal.csv", "c.MOV", "d.avi", "d.mp4", "e.r3d"]
    for name in (*sources, "a.mp4", "b.mov", "b.wav", "c.wav", "e.mp4"):
        (tmp_path / name).touch()
    assert find_sources(tmp_path) == [tmp_path / name for name in sources]
    assert find_sources(tmp_path / "a.mp4") == [tmp_path / "a.mp4"]
    assert inputs_of(extent_of(tmp_path / "d.avi")) == [tmp_path / "d.avi"]


def test_a_video_goes_with_the_folder_of_depth_that_has_its_name(tmp_path):
    (tmp_path / "visit.1").mkdir()
    for name in ("visit.1/depth.txt", "visit.1.mp4"):
        (tmp_path / name).touch()
    assert find_sources(tmp_path) == [tmp_path / "visit.1"]


def test_a_picture_stands_for_its_sequence(tmp_path):
    for number in range(3):
        Image.new("RGB", (32, 32)).save(tmp_path / f"{number}.jpg")
    assert find_sources(tmp_path) == find_sources(tmp_path / "1.jpg") == [tmp_path]
