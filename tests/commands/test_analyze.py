import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.capturing import write_capture
from support.sample_video import COUNT, VIDEO, needs_landmarker, pictures, shown

from face_dynamics.cli import main

SAMPLE = Path(__file__).parents[2] / "samples" / "take.csv"


def analyze(*arguments):
    return main(["analyze", *map(str, arguments)])


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def untimed(path, values):
    path.write_text("mouthSmileLeft,mouthSmileRight\n" + "".join(f"{value},0\n" for value in values))
    return path


def test_the_sample_gives_a_row_for_each_row_and_a_plot(tmp_path):
    assert analyze(SAMPLE, "-o", tmp_path / "units.csv", "--plot", tmp_path / "units.png") == 0
    rows = rows_of(tmp_path / "units.csv")
    assert [row["frame"] for row in rows] == [str(frame) for frame in range(1, 362)]
    wink = rows[290]
    assert float(wink["timestamp"]) == pytest.approx(290 / 60)
    assert [wink[name] for name in ("success", "AU12_c", "AU45_L_c", "AU45_R_c", "AU26_c")] == list("11100")
    with Image.open(tmp_path / "units.png") as picture:
        red, _, blue = np.asarray(picture, int)[70:320, 240:].T
    assert (red - blue > 60).mean() > 0.01  # the force maps


def test_a_take_without_times_needs_a_rate_and_what_it_lacks_is_empty(tmp_path, capsys):
    take, output = untimed(tmp_path / "take.csv", [0] * 10 + [0.8] * 10), tmp_path / "units.csv"
    assert analyze(take, "-o", output) == 1
    assert "--fps" in capsys.readouterr().err
    assert analyze(take, "-o", output, "--fps", 10) == 0
    row = rows_of(output)[15]
    assert [row[name] for name in ("AU12_L_r", "AU12_R_r", "AU09_r", "AU09_c")] == ["4.00", "0.00", "", ""]


def test_a_resting_face_is_subtracted_only_on_request_and_is_then_named(tmp_path, capsys):
    take, output = untimed(tmp_path / "take.csv", [0.4] * 10), tmp_path / "units.csv"
    neutral = untimed(tmp_path / "neutral.csv", [0.2])
    for options, intensity, note in (
        ([], "2.00", "Read as a held expression: mouthSmileLeft 0.40"),
        (["--calibrated"], "2.00", ""),
        (["--neutral", neutral], "1.25", "Subtracted as the resting face: mouthSmileLeft 0.20"),
        (["--estimate-neutral"], "0.00", "Subtracted as the resting face: mouthSmileLeft 0.40"),
    ):
        assert analyze(take, "-o", output, "--fps", 30, *options) == 0
        assert rows_of(output)[5]["AU12_r"] == intensity
        assert note in capsys.readouterr().err


def test_a_face_at_rest_can_be_plotted(tmp_path):
    take = untimed(tmp_path / "take.csv", [0] * 5)
    assert analyze(take, "-o", tmp_path / "units.csv", "--fps", 30, "--plot", tmp_path / "units.png") == 0
    assert (tmp_path / "units.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("output", ["take.csv", "link.csv", "plot.png", "missing/units.csv", "."])
def test_a_bad_output_changes_nothing(tmp_path, output):
    take = Path(shutil.copy(SAMPLE, tmp_path))
    (tmp_path / "link.csv").symlink_to(take)
    assert analyze(take, "-o", tmp_path / output, "--plot", tmp_path / "plot.png") == 1
    assert take.read_bytes() == SAMPLE.read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link.csv", "take.csv"]


def test_a_short_take_keeps_the_earlier_output(tmp_path, capsys):
    output = tmp_path / "units.csv"
    output.write_text("earlier")
    assert analyze(untimed(tmp_path / "take.csv", [0, 1]), "-o", output, "--fps", 30) == 1
    assert "too short" in capsys.readouterr().err
    assert output.read_text() == "earlier"


@needs_landmarker
@pytest.mark.slow
def test_a_video_or_a_picture_is_tracked_first(tmp_path):
    output, smile = tmp_path / "units.csv", shown("mouthSmileLeft")
    assert analyze(VIDEO, "-o", output) == 0
    assert len(rows := rows_of(output)) == COUNT
    assert np.corrcoef([float(row["AU12_r"]) for row in rows], smile)[0, 1] > 0.7
    levels = []
    for index in (smile.argmin(), smile.argmax()):
        Image.fromarray(pictures()[index]).save(tmp_path / "still.jpg")
        assert analyze(tmp_path / "still.jpg", "-o", output, "--plot", tmp_path / "units.png") == 0
        (row,) = rows_of(output)
        levels.append(float(row["AU12_r"]))
    assert levels[1] > levels[0] + 1


@pytest.mark.slow
def test_a_capture_is_tracked_first_and_its_frames_are_kept(tmp_path, capsys):
    capture = write_capture(tmp_path / "visit", count=8)
    assert analyze(capture, "-o", tmp_path / "units.csv", "--plot", capture / "0001.png") == 1
    assert "capture's folder" in capsys.readouterr().err
    assert analyze(capture, "-o", tmp_path / "units.csv") == 0
    assert [(row["success"], row["AU45_r"]) for row in rows_of(tmp_path / "units.csv")] == [("1", "")] * 8
