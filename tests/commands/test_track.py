import io
import shutil
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image, ImageFont
from scipy.spatial.transform import Rotation
from support.capturing import FRAMES, GONE, YAW, write_capture, write_mirrored
from support.depth_scenes import CAMERA, shipped_model
from support.processes import PATIENCE

from face_dynamics.cli import main
from face_dynamics.commands.job_file import read_job_file
from face_dynamics.core.channels import INDEX
from face_dynamics.core.takes.formats import read_take


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return write_capture(tmp_path_factory.mktemp("captures") / "visit", corrupt=[5])


@pytest.fixture(scope="module")
def mirrored(tmp_path_factory):
    return write_mirrored(tmp_path_factory.mktemp("captures") / "mirrored")


def track(*arguments):
    return main(["track", *map(str, arguments)])


def test_a_capture_becomes_a_take_a_preview_and_a_head(capture, tmp_path, capsys):
    take, preview, mesh = (tmp_path / name for name in ("take.csv", "a #1: é%d.mp4", "head.obj"))
    assert track(capture / "0003.png", "-o", take, "--preview", preview, "--mesh", mesh, "--fps", 20) == 0
    take = read_take(take)
    assert take.times == pytest.approx(np.arange(FRAMES) / 20)
    assert np.flatnonzero(~take.tracked).tolist() == [5, *GONE]
    assert take.weights[[0, 19], INDEX["jawOpen"]] == pytest.approx([0, 0.6], abs=0.15)

    printed = capsys.readouterr()
    assert "Tracking 40/40" in printed.err
    assert "Tracked 27 of 40 frames" in printed.out
    assert "0005.png" in printed.out
    assert [line for line in printed.out.splitlines() if "Lost" in line] == [
        "Lost the face in frames 20-31 (1.00 to 1.55 s)."
    ]
    with preview.open("rb") as file, av.open(file) as movie:
        assert [frame.time for frame in movie.decode(video=0)] == pytest.approx(take.times, abs=1e-3)
    kinds = [line[0] for line in mesh.read_text().splitlines()]
    assert (kinds.count("v"), kinds.count("f")) == (len(shipped_model().mean), len(shipped_model().polygons))


def test_missing_intrinsics_are_asked_for_by_option_and_can_be_given(tmp_path, capsys):
    bare, take = write_capture(tmp_path / "bare", intrinsics=False, count=3), tmp_path / "take.csv"
    assert track(bare, "-o", take) == 1
    assert "--sensor" in capsys.readouterr().err
    assert not take.exists()
    assert track(bare, "-o", take, "--intrinsics", f"{CAMERA.fx},{CAMERA.fy},{CAMERA.cx},{CAMERA.cy}") == 0
    assert read_take(take).translations[0] == pytest.approx([0, 0, 0.6], abs=0.015)


def test_a_capture_with_no_face_is_an_error_that_keeps_the_earlier_take(capture, tmp_path, capsys):
    (tmp_path / "wall").mkdir()
    for name in ("0020.png", "0021.png", "intrinsics.json"):
        shutil.copy(capture / name, tmp_path / "wall")
    (tmp_path / "take.csv").write_text("earlier")
    assert track(tmp_path / "wall", "-o", tmp_path / "take.csv") == 1
    assert "No face" in capsys.readouterr().err
    assert (tmp_path / "take.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("option", "name", "status", "message"),
    [
        ("-o", "nowhere/take.csv", 1, "Cannot write"),
        ("--mesh", "folder.obj", 1, "is a folder"),
        ("--preview", "visit/colour.mp4", 1, "capture's folder"),
        ("-o", "visit/times.csv", 1, "capture's folder"),
        ("-o", "visit/0001.png", 2, ".csv"),
        ("--preview", "preview.avi", 2, ".mp4 or .gif"),
        ("--model", "visit/times.csv", 1, "not a face model"),
    ],
)
def test_bad_files_are_refused_before_the_work(capture, tmp_path, capsys, option, name, status, message):
    copy = shutil.copytree(capture, tmp_path / "visit")
    (tmp_path / "folder.obj").mkdir()
    for mine in ("colour.mp4", "times.csv"):
        (copy / mine).write_text("mine")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    assert track(copy, "-o", tmp_path / "take.csv", option, tmp_path / name) == status
    complaint = capsys.readouterr().err
    assert message in complaint
    assert "Tracking" not in complaint
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_a_take_in_the_captures_folder_can_be_written_again(tmp_path):
    short = write_capture(tmp_path / "short", count=1)
    assert track(short, "-o", short / "take.csv") == 0
    assert track(short, "-o", short / "take.csv", "--preview", tmp_path / "one.gif") == 0
    with Image.open(tmp_path / "one.gif") as gif:
        assert gif.n_frames == 1


@pytest.mark.parametrize("moment", ["Tracking 9/", "preview 9/"])
def test_ctrl_c_leaves_nothing(capture, tmp_path, monkeypatch, moment):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def write(self, text):
            if moment in text:
                raise KeyboardInterrupt
            return super().write(text)

    monkeypatch.setattr(sys, "stderr", Terminal())
    outputs = ("-o", tmp_path / "take.csv", "--preview", tmp_path / "fit.gif", "--mesh", tmp_path / "head.glb")
    assert track(capture, *outputs) == 130
    assert "8/40 [####    " in sys.stderr.getvalue()
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.once
def test_tracking_images_loads_neither_blender_nor_the_video_library(capture, tmp_path):
    code = (
        "import sys; from face_dynamics.cli import main;"
        "sys.exit(main(sys.argv[1:]) or any(name in sys.modules for name in ('bpy', 'av', 'rosbags')))"
    )
    subprocess.run(
        [sys.executable, "-c", code, "track", capture, "-o", tmp_path / "take.csv"], check=True, timeout=PATIENCE
    )


def test_the_sample_capture_smiles_and_does_not_frown(pytestconfig, tmp_path):
    assert track(pytestconfig.rootpath / "samples" / "capture", "-o", tmp_path / "take.csv") == 0
    peaks = read_take(tmp_path / "take.csv").weights.max(axis=0)
    assert peaks[INDEX["mouthSmileLeft"]] > 0.6
    assert peaks[INDEX["mouthFrownLeft"]] < 0.15 and peaks[INDEX["jawForward"]] < 0.15


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.parametrize(
    ("options", "side"),
    [(["--sensor", "kinect-2"], 1), (["--mirrored"], 1), (["--sensor", "kinect-2", "--no-mirrored"], -1), ([], -1)],
)
def test_mirrored_frames_are_flipped_back(options, side, mirrored, tmp_path):
    assert track(mirrored, "-o", tmp_path / "take.csv", *options) == 0
    take = read_take(tmp_path / "take.csv")
    assert side * (take.weights[-1, INDEX["mouthSmileLeft"]] - take.weights[-1, INDEX["mouthSmileRight"]]) > 0.4
    nose = Rotation.from_quat(take.rotations[-1]).apply([0, 0, 1])
    assert np.degrees(np.arctan2(nose[0], -nose[2])) == pytest.approx(side * YAW, abs=2)
    assert take.translations[0, 0] == pytest.approx(side * 0.04, abs=0.004)


def test_a_job_file_says_the_time_unit_and_the_mirroring(tmp_path):
    (tmp_path / "jobs.toml").write_text('version = 1\ntime_unit = "us"\n[[jobs]]\ntake = "a"\nmirrored = false')
    assert read_job_file(tmp_path / "jobs.toml") == [{"time_unit": "us", "mirrored": False, "take": tmp_path / "a"}]


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.parametrize(
    ("av_source", "message"),
    [("raise OSError('wrong system')", "av library could not be loaded (wrong system)"), ("", "Pillow or av failed")],
)
def test_an_av_that_does_not_work_costs_only_the_preview(av_source, message, capture, tmp_path):
    (tmp_path / "av.py").write_text(av_source)
    outputs = ["-o", "take.csv", "--mesh", "head.obj", "--preview", "fit.mp4"]
    command = [
        sys.executable,
        "-B",
        "-c",
        "from face_dynamics.cli import main; exit(main())",
        "track",
        capture,
        *outputs,
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 1 and message in done.stderr and "fit.mp4" not in done.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["av.py", "head.obj", "take.csv"]
    assert len(read_take(tmp_path / "take.csv").times) == FRAMES


def test_a_preview_is_drawn_with_the_one_font_size_of_an_older_pillow(tmp_path, monkeypatch):
    monkeypatch.setattr(ImageFont, "load_default", ImageFont.load_default_imagefont)
    short = write_capture(tmp_path / "short", count=2)
    assert track(short, "-o", tmp_path / "take.csv", "--preview", tmp_path / "fit.gif") == 0
    with Image.open(tmp_path / "fit.gif") as gif:
        assert gif.n_frames == 2


@pytest.mark.parametrize(("preview", "mesh"), [("fit.mp4", "head.glb"), ("fit.gif", "head.obj")])
def test_no_output_says_where_the_users_files_are(preview, mesh, tmp_path):
    home = tmp_path / "private-name"
    home.mkdir()
    short = write_capture(home / "short", corrupt=[1], count=3)
    outputs = [home / name for name in ("take.csv", preview, mesh)]
    options = ("-o", outputs[0], "--preview", outputs[1], "--mesh", outputs[2])
    assert track(short, *options, "--intrinsics", short / "intrinsics.json") == 0
    assert not any(b"private-name" in path.read_bytes() for path in outputs)
