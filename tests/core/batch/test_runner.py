"""The runner's bookkeeping, with workers that copy their take in place of rendering it."""

import cProfile
import json
import os
import pstats
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from face_dynamics.core.batch import contact_sheet
from face_dynamics.core.batch.job import Job, Result
from face_dynamics.core.batch.ledger import STATE, Ledger
from face_dynamics.core.batch.processes import LOG, JobOutcome
from face_dynamics.core.batch.runner import run_batch
from face_dynamics.core.batch.sources import find_sources
from face_dynamics.core.errors import FaceDynamicsError


class Studio:
    def __init__(self, root):
        self.root, self.out = root, root / "out"
        self.linked, self.meanwhile, self.rows = [], lambda: None, []
        self.said = ""

    def file(self, name, text="first"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def job(self, name, **settings):
        return Job(**{"rig": "sample", "source": self.file(name, name), "stem": Path(name).stem} | settings)

    def run(self, *jobs):
        """The names that were made."""
        made = []

        def copy(job, folder):
            outcome = JobOutcome(folder, 1.0, Result(1, {}, (self.said,), None, self.linked))
            outcome.made.mkdir()
            (folder / LOG).write_text(self.said)
            for name in job.names:
                path = outcome.made / name
                if name.endswith("-frames"):
                    path.mkdir()
                    path /= f"{job.frames[0]}.png"
                path.write_text(job.source.read_text())
            made.extend(job.names)
            self.last = job
            self.meanwhile()
            return outcome

        @contextmanager
        def workers(_):
            with ThreadPoolExecutor(1) as pool:
                yield lambda job, folder: pool.submit(copy, job, folder)

        self.rows = run_batch(jobs, self.out, workers).rows
        return made


@pytest.fixture
def studio(tmp_path):
    return Studio(tmp_path / "project")


def test_only_what_is_missing_is_made_again(studio):
    a, b = studio.job("a.csv"), studio.job("b.csv")
    assert studio.run(a, b) == ["a.blend", "a.mp4", "b.blend", "b.mp4"]
    os.utime(a.source, (1, 1))
    assert studio.run(a, b) == []
    (studio.out / "b.blend").unlink()
    assert studio.run(replace(a, outputs=("mp4", "units")), b) == ["a-units.csv", "b.blend"]


@pytest.mark.parametrize("changed", ["a.csv", "a.wav", "a_neutral.csv", "rig.gltf", "rig data.bin", "skin.png"])
def test_a_change_to_any_input_is_noticed(studio, changed):
    job = studio.job("a.csv", rig=studio.file("rig.gltf", '{"buffers": [{"uri": "rig%20data.bin"}]}'))
    studio.file("rig data.bin")
    studio.linked = [str(studio.file("skin.png"))]
    studio.run(job)
    assert studio.run(job) == []
    studio.file(changed, "other")
    assert studio.run(job) == ["a.blend", "a.mp4"]


def test_new_settings_replace_a_folder_of_frames_whole(studio):
    job = studio.job("a.csv", outputs=("frames",), frames=range(1, 2))
    studio.run(job)
    studio.run(replace(job, frames=range(5, 6)))
    assert [path.name for path in studio.out.glob("a-frames/*")] == ["5.png"]


def test_a_project_can_move(studio, tmp_path):
    studio.run(studio.job("a.csv"))
    moved = Studio(shutil.copytree(studio.root, tmp_path / "moved", copy_function=shutil.copy))
    assert moved.run(moved.job("a.csv")) == []


def test_takes_with_one_name_keep_apart_and_keep_their_names(studio):
    first, second, third = (studio.job(name) for name in ("x/take.csv", "y/Take.csv", "z/take-heat.csv"))
    studio.run(first, second, third)
    assert [row.name for row in studio.rows] == ["take", "Take-2", "take-heat-2"]
    assert studio.run(studio.job("a/take.csv"), second) == ["take-3.blend", "take-3.mp4"]
    assert (studio.out / "Take-2.mp4").read_text() == "y/Take.csv"


def test_a_video_in_another_folder_does_not_get_a_takes_name(studio):
    studio.run(studio.job("clips/a.mov"), studio.job("takes/a.csv"))
    assert [row.name for row in studio.rows] == ["a-2", "a"]
    assert (studio.out / "a.blend").read_text() == "takes/a.csv"


def test_files_that_were_there_are_kept(studio):
    theirs = [studio.file(f"out/{name}", "theirs") for name in ("A.MP4", "report.json", "contact-sheet.png")]
    job = studio.job("a.csv")
    assert studio.run(job) == ["a-2.blend", "a-2.mp4"]
    studio.run(job)
    assert {path.read_text() for path in theirs} == {"theirs"}
    assert json.loads((studio.out / "report-2.json").read_text())["current"] == 1
    assert not (studio.out / "report-3.json").exists()


def test_an_edited_output_is_kept_and_named_once_it_is_out_of_date(studio):
    job = studio.job("a.csv")
    studio.run(job)
    edited = studio.file("out/a.blend", "polished")
    (studio.out / "a.mp4").unlink()
    assert studio.run(job) == ["a.mp4"]
    assert studio.run(replace(job, size=(64, 64))) == []
    assert studio.rows[0].status == "failed" and str(edited) in studio.rows[0].error
    assert edited.read_text() == "polished"


def test_a_file_that_appears_while_its_job_runs_is_kept(studio):
    studio.meanwhile = lambda: studio.file("out/a.mp4", "theirs")
    studio.run(studio.job("a.csv"))
    assert studio.rows[0].status == "failed"
    assert (studio.out / "a.mp4").read_text() == "theirs"


def test_an_earlier_output_that_serves_as_the_rig_is_kept(studio):
    job = studio.job("a.csv")
    studio.run(job)
    assert studio.run(replace(job, rig=studio.out / "a.blend")) == []
    assert "is an input" in studio.rows[0].error


def test_outputs_may_lie_beside_their_takes(studio):
    job = studio.job("out/a.csv")
    studio.run(job)
    assert studio.run(job) == []
    assert find_sources(studio.root) == find_sources(studio.out) == [job.source]
    assert find_sources(studio.out / "report.json") == []


def test_an_earlier_video_is_not_taken_for_the_takes_audio(studio):
    job = studio.job("out/a.csv")
    studio.run(job)
    studio.run(replace(job, size=(64, 64)))
    assert not studio.last.audio
    studio.file("out/a.wav")
    studio.run(job)
    assert studio.last.audio


def test_a_texture_that_the_rig_no_longer_uses_may_change(studio):
    job = studio.job("a.csv", rig=studio.file("rig.blend"))
    studio.linked = [str(studio.file("skin.png"))]
    studio.run(job)
    studio.linked = []
    studio.file("rig.blend", "without the texture")
    studio.run(job)
    studio.file("skin.png", "other")
    assert studio.run(job) == []


def test_a_failed_jobs_frames_are_kept_until_its_inputs_change_or_it_succeeds(studio):
    def crash():
        studio.last.stills.mkdir(parents=True, exist_ok=True)
        left.append(studio.last.stills)
        raise OSError("crashed")

    job, left, studio.meanwhile = studio.job("a.csv"), [], crash
    studio.run(job)
    studio.run(job)
    assert left[0] == left[1] and left[0].exists()
    studio.file("a.csv", "other")
    studio.run(job)
    assert not left[0].exists() and left[2].exists()
    studio.meanwhile = lambda: None
    studio.run(job)
    assert not left[2].parent.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_is_not_utf8_costs_its_own_job(studio):
    job = studio.job("a.csv")
    source = studio.file(os.fsdecode(b"caf\xe9.csv"))
    assert studio.run(replace(job, source=source, stem=source.stem), job) == ["a.blend", "a.mp4"]
    assert "not UTF-8" in studio.rows[0].error


def test_a_second_run_in_one_folder_is_refused(studio):
    with Ledger(studio.out).locked(), pytest.raises(FaceDynamicsError, match="a batch is running"):
        studio.run(studio.job("a.csv"))


def test_a_record_of_version_1_resumes(studio):
    for name in ("a.WAV", "a_neutral.csv", "rig.bin", "skin.png"):
        studio.file(name)
    job = studio.job("a.csv", rig=studio.file("rig.gltf", '{"buffers": [{"uri": "rig.bin"}]}'), outputs=("blend",))
    studio.file("out/a.blend", "a.csv")
    version = ["f8a1fe5e56f5b7288167c988794b3cc35dcac7817cef490425ac9bc6e8b75525", "36a9b517038a8eaa"]
    record = {"version": 1, "key": "../a.csv|a|1", "files": {"a.blend": [version]}, "linked": ["../skin.png"]}
    studio.file(
        f"out/{STATE}/a.json", json.dumps(record | {"result": {"frames": 1, "seconds": {"total": 1}, "notes": []}})
    )
    assert studio.run(job) == []
    assert studio.rows[0].status == "current"
    studio.file("skin.png", "other")
    assert studio.run(job) == ["a.blend"]
    assert studio.run(job) == []


@pytest.mark.parametrize(("home", "source"), [("elsewhere", "../ada/day 1/a.csv"), ("project/ada", "a.csv")])
def test_nothing_written_shows_where_the_project_lies(studio, tmp_path, monkeypatch, home, source):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / home))
    job = studio.job("ada/day 1/a.csv", rig=studio.file("ada/rigs/hero.blend"))
    job.source.write_text("take")
    studio.said = f"Read {job.rig}, {job.source} and {studio.out / 'a.mp4'} at 1/24 s."
    studio.run(job, replace(job, source=job.source.with_name("gone.csv"), stem="gone"))
    for path in filter(Path.is_file, studio.out.rglob("*")):
        assert tmp_path.name.encode() not in path.read_bytes(), path
        assert source != "a.csv" or b"ada/" not in path.read_bytes(), path
    done, failed = json.loads((studio.out / "report.json").read_text())["jobs"]
    assert done["source"] == source
    assert done["notes"][0].endswith(f"hero.blend, {source} and a.mp4 at 1/24 s.")
    assert f"at {source.replace('a.csv', 'gone.csv')}." in failed["error"]
    assert str(tmp_path) in studio.rows[1].error, "the terminal still gets the whole path"


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["takes/{}.csv", "takes/{}/take.csv", "takes/{}.unknown"])
def test_the_work_of_a_batch_grows_in_proportion_to_its_takes(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(contact_sheet, "MOST_TILES", 1)

    def calls(count):
        studio = Studio(tmp_path / str(count))
        jobs = [studio.job(layout.format(number), outputs=("blend",)) for number in range(count)]
        with cProfile.Profile() as profile:
            assert len(studio.run(*jobs)) == count
        return pstats.Stats(profile).total_calls

    assert calls(160) < 4.4 * calls(40)
