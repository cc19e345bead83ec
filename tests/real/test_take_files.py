"""Real trackers' files, against their own text and against what a face must do."""

import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from face_dynamics.cli import main
from face_dynamics.core.channels import INDEX
from face_dynamics.core.takes.formats import read_take
from face_dynamics.core.takes.options import NeedsRate

pytestmark = pytest.mark.once

# Samples, and seconds worked out from each file's first and last row.
TIMED = {
    "audio2face.json": (563, 562 / 60),
    "audio2face_3d.csv": (184, 6.1),
    "beat_layout.json": (973, 32.4),
    "livelink_60fps.csv": (328, 5 + (35.066 - 7.867) / 60),
    "livelink_calibrated.csv": (1895, 32 + (12.296 - 35.273) / 60),
    "livelink_lookalike.csv": (610, 10.15),
    "livelink_range_of_motion.csv": (4030, 134 + (54.561 - 31.652) / 60),
    "mediapipe.json": (1002, 33.366),
    "mediapipe_cry_then_smile.csv": (472, 19.645),
    "mediapipe_lost_frames.csv": (169, 6.364),
    "openface_1.csv": (608, 20.402),
    "openface_2.csv": (258, 10.28),
}
UNTIMED = {"livelink_stream_decoded.csv": (180, 6.2), "openface_resaved.csv": (100, 3.3), "pyfeat.csv": (14, 26 / 30)}


@pytest.fixture
def folder(shared):
    return shared / "data" / "takes"


def column(path, name):
    lines = (line for line in path.read_text().splitlines() if not line.startswith("#"))
    rows = csv.DictReader(lines, skipinitialspace=True)
    return np.array([float(row[name] or "nan") for row in rows])


def leftward(take, stem):
    return take.weights[:, INDEX[f"{stem}Left"]] - take.weights[:, INDEX[f"{stem}Right"]]


def jaw_in_text(path):
    if path.suffix == ".csv":
        names = {"audio2face": "blendShapes.JawOpen", "livelink": "JawOpen", "openface": "AU26_r"}
        tracker = path.stem.split("_")[0]
        return column(path, names.get(tracker, "jawOpen")) / (5 if tracker == "openface" else 1)
    data = json.loads(path.read_text())
    if "weightMat" in data:
        return [row[data["facsNames"].index("jawOpen")] for row in data["weightMat"]]
    if "names" in data:
        return [frame["weights"][data["names"].index("jawOpen")] for frame in data["frames"]]
    return [frame["blendshapes"]["jawOpen"] if frame["has_face"] else np.nan for frame in data["frames"]]


@pytest.mark.parametrize("name", TIMED | UNTIMED)
def test_each_file_converts_with_its_duration_and_values(folder, tmp_path, name):
    output = tmp_path / "take.csv"
    assert main(["convert", str(folder / name), "-o", str(output), *["--fps=30"] * (name in UNTIMED)]) == 0
    times = column(output, "time")
    assert (len(times), times[-1]) == pytest.approx((TIMED | UNTIMED)[name], abs=1e-5)
    assert_allclose(column(output, "jawOpen"), jaw_in_text(folder / name), atol=1e-6)


@pytest.mark.parametrize("name", UNTIMED)
def test_a_file_without_times_asks_for_its_rate(folder, name):
    with pytest.raises(NeedsRate):
        read_take(folder / name)


@pytest.mark.parametrize("name", ["range_of_motion", "calibrated", "60fps", "stream_decoded"])
def test_the_mouth_moves_to_the_side_that_smiles(folder, name):
    take = read_take(folder / f"livelink_{name}.csv", 60)
    assert np.corrcoef(leftward(take, "mouth"), leftward(take, "mouthSmile"))[0, 1] > 0


def test_mediapipe_noses_point_along_the_third_column_of_its_matrix(folder):
    path = folder / "mediapipe_cry_then_smile.csv"
    expected = np.column_stack([column(path, "m02"), -column(path, "m12"), -column(path, "m22")])
    assert_allclose(Rotation.from_quat(read_take(path).rotations).apply([0, 0, 1]), expected, atol=1e-4)


def test_eyes_that_watch_the_phone_turn_against_the_head(folder):
    take = read_take(folder / "livelink_stream_decoded.csv", 60)
    noses = Rotation.from_quat(take.rotations).apply([0, 0, 1])
    assert noses[:, 2].max() < -0.5
    assert np.corrcoef(noses[:, 0], leftward(take, "eyeLookOut"))[0, 1] < -0.3


def test_openface_heads_point_where_their_landmarks_do(folder):
    path = folder / "openface_1.csv"
    across = np.column_stack([column(path, f"{axis}_45") - column(path, f"{axis}_36") for axis in "XYZ"])
    left = Rotation.from_quat(read_take(path).rotations).apply([1, 0, 0])
    assert_allclose(left.mean(axis=0), (across / np.linalg.norm(across, axis=1)[:, None]).mean(axis=0), atol=0.05)


def test_what_mediapipe_cannot_see_stays_empty_after_converting(folder, tmp_path):
    main(["convert", str(folder / "mediapipe_lost_frames.csv"), "-o", str(tmp_path / "take.csv")])
    assert np.isnan(column(tmp_path / "take.csv", "noseSneerLeft")).all()
    assert column(tmp_path / "take.csv", "tracked").sum() == 169 - 96
