import csv
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.processes import PATIENCE

from face_dynamics.cli import main
from face_dynamics.core.channels import INDEX
from face_dynamics.core.takes.formats import read_take, write_take
from face_dynamics.core.takes.options import TakeUnits
from face_dynamics.core.takes.take import Take

RADIANS = TakeUnits("radians")  # A random head turns further than a real one, which leaves the unit in doubt.


def random_take(fps, count=700):
    random = np.random.default_rng(1)
    turns = random.normal(size=(count, 4))
    parts = random.random((count, 52)), turns / np.linalg.norm(turns, axis=1)[:, None], random.random((count, 3))
    for part in parts:
        part[20:30] = np.nan
    return Take(np.arange(count) / fps, *parts)


def test_our_csv_reads_back_the_same_with_its_empty_cells(tmp_path):
    take = random_take(59.94)
    take.weights[:, [5, 6, 7, 51]] = np.nan
    write_take(take, tmp_path / "take.csv")
    again = read_take(tmp_path / "take.csv")
    for part in ("times", "weights", "rotations", "translations"):
        assert_allclose(getattr(again, part), getattr(take, part), atol=2e-6)
    assert "nan" not in (tmp_path / "take.csv").read_text()


@pytest.mark.parametrize("count", [12, 45, 700])
@pytest.mark.parametrize("fps", [5, 23.976, 24, 25, 29.97, 30, 50, 55, 59.94, 60, 120])
def test_live_link_reads_back_the_same(tmp_path, fps, count):
    take = random_take(fps, count)
    write_take(take, tmp_path / "take.csv", "live_link_face")
    again = read_take(tmp_path / "take.csv", units=RADIANS)
    assert_allclose(again.times, take.times, atol=1e-4)
    assert_allclose(again.weights, take.weights, atol=1e-6)
    assert_allclose(np.abs((again.rotations * take.rotations).sum(axis=1)), np.where(take.posed, 1, np.nan), atol=1e-6)


def test_live_link_keeps_losses_at_either_end_and_a_head_that_was_not_recorded(tmp_path):
    take = random_take(30, 40)
    take.rotations[:] = take.translations[:] = take.weights[:3] = take.weights[-2:] = np.nan
    write_take(take, tmp_path / "take.csv", "live_link_face")
    assert (tmp_path / "take.csv").read_text().splitlines()[2] == "00:00:00:02.000,0"
    again = read_take(tmp_path / "take.csv")
    assert_allclose(again.weights, take.weights, atol=1e-6)
    assert not again.posed.any()


def test_convert_says_what_live_link_could_not_hold(tmp_path, capsys):
    take, source, output = random_take(30, 40), tmp_path / "in.csv", tmp_path / "out.csv"
    take.weights[:, INDEX["tongueOut"]] = take.weights[5:8, INDEX["jawOpen"]] = take.rotations[0] = np.nan
    write_take(take, source)
    assert main(["convert", str(source), "-o", str(output), "--format=live_link_face"]) == 0
    zeroed, held, dropped = capsys.readouterr().err.splitlines()
    assert zeroed.endswith("0 was written for 1 unmeasured channel: tongueOut.")
    assert held.endswith("held for jawOpen in 3 samples, the head's rotation in 1 sample.")
    assert "position was left out" in dropped
    again = read_take(output, units=RADIANS)
    assert_allclose(again.weights[4:8, INDEX["jawOpen"]], take.weights[4, INDEX["jawOpen"]], atol=1e-6)
    assert abs(again.rotations[0] @ take.rotations[1]) == pytest.approx(1)
    assert main(["convert", str(source), "-o", str(output)]) == 0
    assert not capsys.readouterr().err


def test_convert_asks_for_units_and_takes_them(tmp_path, capsys):
    source, output = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text("jawOpen,HeadYaw,HeadPitch,HeadRoll\n4,2,0,0\n")
    command = ["convert", str(source), "-o", str(output)]
    for option, answer in (("--weight-scale", "5"), ("--angle-unit", "degrees")):
        assert main(command) == 1
        assert option in capsys.readouterr().err and not output.exists()
        command += [option, answer]
    assert main(command) == 0
    assert read_take(output).weights[0, INDEX["jawOpen"]] == 0.8


def test_live_link_is_written_with_the_apps_own_labels(tmp_path):
    take = random_take(60, 1)
    write_take(take, tmp_path / "take.csv", "live_link_face")
    (row,) = csv.DictReader((tmp_path / "take.csv").read_text().splitlines())
    assert (len(row), row["Timecode"], row["BlendShapeCount"]) == (63, "00:00:00:00.000", "61")
    assert float(row["MouthRight"]) == pytest.approx(take.weights[0, INDEX["mouthLeft"]], abs=1e-6)


def test_convert_asks_for_a_rate_and_never_overwrites_its_input(tmp_path, capsys):
    source, output = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text("jawOpen\n0.1\n0.2\n")
    assert main(["convert", str(source), "-o", str(output)]) == 1
    assert "--fps" in capsys.readouterr().err
    assert main(["convert", str(source), "-o", f"{tmp_path}/../{tmp_path.name}/in.csv", "--fps=10"]) == 1
    assert source.read_text() == "jawOpen\n0.1\n0.2\n"
    assert main(["convert", str(source), "-o", str(output), "--fps=10"]) == 0
    assert_allclose(read_take(output).times, [0, 0.1])


def test_the_sample_take_converts_without_blender_or_scipy(tmp_path, pytestconfig):
    script = (
        "import sys; sys.modules.update(bpy=None, scipy=None); from face_dynamics.cli import main; sys.exit(main())"
    )
    arguments = ["convert", pytestconfig.rootpath / "samples" / "take.csv", "-o", tmp_path / "out.csv"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, timeout=PATIENCE)
    take = read_take(tmp_path / "out.csv")
    assert take.times[-1] == 6
    assert (take.weights[:, INDEX["eyeBlinkLeft"]] - take.weights[:, INDEX["eyeBlinkRight"]]).max() == 1
