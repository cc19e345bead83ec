"""`render`, with real processes, real kills and a real Dask cluster on loopback."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import av
import psutil
import pytest
import zstandard
from PIL import Image
from support.processes import PATIENCE, children_with, has_ended, holding_jobs, until
from support.sample_video import LANDMARKER, needs_landmarker, pictures, write_with_tone

import face_dynamics
from face_dynamics.cli import main
from face_dynamics.core.batch.ledger import STATE
from face_dynamics.core.progress import read_progress

SAMPLE = Path(face_dynamics.__file__).parent / "samples" / "take.csv"
RENDER = [sys.executable, "-c", "from face_dynamics.cli import main; raise SystemExit(main())", "render"]
QUICK = ["--outputs", "blend", "--no-simulate"]
ENDLESS = ["--outputs", "mp4", "--no-simulate", "--size", "1024x1024", "--samples", "4096"]


def write_takes(folder, *names):
    (folder / "takes").mkdir()
    for name in names:
        text = "Not a take" if "broken" in name else "".join(SAMPLE.read_text().splitlines(keepends=True)[:15])
        (folder / "takes" / f"{name}.csv").write_text(text)
    return ["sample", str(folder / "takes"), "-o", str(folder / "out")]


def report(folder):
    return json.loads((folder / "out" / "report.json").read_text())


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def statuses(folder):
    return {job["name"]: job["status"] for job in report(folder)["jobs"]}


@contextmanager
def started(*command, **options):
    with psutil.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def job_at(folder, index, step, parent):
    """The process of a job, once it has reached a step."""
    scratch = folder / "out" / STATE / "scratch" / str(index)
    until(lambda: (progress := read_progress(scratch)) and step in progress[0])
    return until(lambda: children_with(parent, "render-job"))[0]


@pytest.mark.slow
def test_a_broken_take_costs_one_job_with_no_display_and_no_egl(tmp_path):
    arguments = write_takes(tmp_path, "a", "broken", "c")
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    environment["__EGL_VENDOR_LIBRARY_FILENAMES"] = str(tmp_path / "no-driver.json")
    command = [*RENDER, *arguments, "--size", "64x48", "--frames", "1-2", "--jobs", "2"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE)

    assert result.returncode == 1
    assert "1 of 3 jobs failed: broken" in result.stderr
    assert statuses(tmp_path) == {"a": "done", "broken": "failed", "c": "done"}
    assert "broken.csv" in report(tmp_path)["jobs"][1]["error"]
    out = tmp_path / "out"
    assert names_in(out) == {"a.blend", "a.mp4", "c.blend", "c.mp4", "report.json", "contact-sheet.png", STATE}
    with av.open(out / "c.mp4") as video:
        assert [(frame.width, frame.height) for frame in video.decode(video=0)] == [(64, 48)] * 2
    with Image.open(out / "contact-sheet.png") as sheet:
        assert sheet.width > 2 * sheet.height


@pytest.mark.slow
def test_a_job_file_gives_a_take_the_units_that_it_leaves_in_doubt(tmp_path):
    (tmp_path / "a.csv").write_text("time,jawOpen,HeadYaw,HeadPitch,HeadRoll\n0,0,0,0,0\n0.1,4,3,0,0\n")
    job = 'version = 1\nrig = "sample"\n[[jobs]]\ntake = "a.csv"\nangle_unit = "degrees"'
    (tmp_path / "jobs.toml").write_text(job)
    assert main(["render", str(tmp_path / "jobs.toml"), "-o", str(tmp_path / "out"), "--weight-scale=5", *QUICK]) == 0
    said = json.dumps(report(tmp_path))
    assert "read as degrees" in said and "scale of 0 to 5" in said


@pytest.mark.slow
def test_a_killed_job_costs_only_itself(tmp_path):
    environment, is_held = holding_jobs("a.csv", tmp_path / "hold")
    with started(*RENDER, *write_takes(tmp_path, "a", "b"), *QUICK, "--jobs", 1, env=environment) as run:
        until(is_held)
        children_with(run, "render-job")[0].kill()
        assert run.wait(PATIENCE) == 1
    assert statuses(tmp_path) == {"a": "failed", "b": "done"}
    assert "Blender stopped" in report(tmp_path)["jobs"][0]["error"]
    assert not (tmp_path / "out" / "a.blend").exists()


@pytest.mark.slow
def test_a_run_killed_in_mid_frame_leaves_no_process_and_resumes(tmp_path):
    write_takes(tmp_path, "a", "b")
    jobs = 'version = 1\nrig = "sample"\nsimulate = false\n[[jobs]]\ntake = "takes/a.csv"\noutputs = ["blend"]\n'
    jobs += '[[jobs]]\ntake = "takes/b.csv"\noutputs = ["mp4"]\nframes = "1-1"\n'
    file, out = tmp_path / "jobs.toml", tmp_path / "out"
    file.write_text(jobs + 'size = "1024x1024"\nsamples = 4096')
    with started(*RENDER, file, "-o", out, "--jobs", 1) as run:
        job = job_at(tmp_path, 1, "Rendering", run)
        before = job.cpu_times().user
        until(lambda: job.cpu_times().user > before + 0.3)
        run.kill()
    until(lambda: has_ended(job))
    assert names_in(out) == {"a.blend", STATE}
    written = (out / "a.blend").stat().st_mtime_ns

    file.write_text(jobs + 'size = "32x32"')
    assert main(["render", str(file), "-o", str(out)]) == 0
    assert statuses(tmp_path) == {"a": "current", "b": "done"}
    assert (out / "a.blend").stat().st_mtime_ns == written
    assert not (out / STATE / "scratch").exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_a_terminated_run_reports_and_tidies_up_and_the_next_keeps_its_frames(tmp_path):
    arguments = [*write_takes(tmp_path, "a"), "--outputs", "frames", "--no-simulate", "--size", "32x32"]
    out, (environment, is_held) = tmp_path / "out", holding_jobs("0002.png", tmp_path / "hold")
    with started(*RENDER, *arguments, env=environment) as run:
        until(is_held)
        written = next(out.glob(f"{STATE}/a.stills/*/*/*/0001.png")).stat().st_mtime_ns
        run.terminate()
        assert run.wait(PATIENCE) == 130
    assert statuses(tmp_path) == {"a": "unfinished"}
    assert not (out / STATE / "scratch").exists()

    assert main(["render", *arguments]) == 0
    assert (out / "a-frames" / "0001.png").stat().st_mtime_ns == written
    assert names_in(out / "a-frames") == {f"{frame:04}.png" for frame in range(1, 7)}
    assert not (out / STATE / "a.stills").exists()


@pytest.mark.slow
def test_dask_gives_a_killed_workers_job_to_another_and_stops_a_killed_runs(tmp_path):
    arguments = write_takes(tmp_path, "a", "broken")
    dask, loopback = (sys.executable, "-m", "dask"), ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0")
    card = tmp_path / "scheduler.json"
    with started(*dask, "scheduler", *loopback, "--no-dashboard", "--port", 0, "--scheduler-file", card):
        until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        worker = (*dask, "worker", address, *loopback, "--no-dashboard", "--no-nanny", "--nthreads", 1)
        worker += ("--local-directory", tmp_path)
        render = (*RENDER, "--scheduler", address)

        environment, is_held = holding_jobs("job.json", tmp_path / "hold")
        with started(*worker, env=environment) as first, started(*render, *arguments, *QUICK) as run:
            until(is_held)
            (job,) = children_with(first, "render-job")
            first.kill()
            until(lambda: has_ended(job))
            with started(*worker) as second:
                assert run.wait(PATIENCE) == 1
                assert statuses(tmp_path) == {"a": "done", "broken": "failed"}
                assert (tmp_path / "out" / "a.blend").exists()

                with started(*render, "sample", tmp_path / "takes" / "a.csv", *arguments[2:], *ENDLESS) as again:
                    job = job_at(tmp_path, 0, "", second)
                    again.kill()
                until(lambda: has_ended(job))


def test_the_blender_executable_runs_a_batch_with_the_installed_extension(blender, extension_zip, tmp_path):
    (tmp_path / "profile").mkdir()
    options = {"env": os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path / "profile")}, "timeout": PATIENCE}
    install = ["extension", "install-file", "--repo", "user_default", "--enable", extension_zip]
    subprocess.run([blender, "--command", *install], cwd=tmp_path, check=True, **options)
    arguments = [*write_takes(tmp_path, "a", "broken"), "--size", "32x32", "--frames", "1-2"]
    command = [blender, "--background", "--command", "face_dynamics", "render", *arguments]
    assert subprocess.run(command, cwd=tmp_path, **options).returncode == 1
    assert statuses(tmp_path) == {"a": "done", "broken": "failed"}

    if sys.platform != "win32":
        with started(*command, *ENDLESS, cwd=tmp_path, env=options["env"]) as run:
            job_at(tmp_path, 0, "Rendering", run)
            run.send_signal(signal.SIGINT)
            assert run.wait(PATIENCE) == 130
        assert statuses(tmp_path)["a"] == "unfinished"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[jobs", "not TOML"),
        ('[[jobs]]\ntake = "a.csv"', "has no version"),
        ("version = 2", "of version 2"),
        ("version = 1", "has no jobs"),
        ('version = 1\nsise = "64x64"', '"sise"'),
        ('version = 1\n[[jobs]]\ntake = "a.csv"\nengin = "cycles"', '"engin"'),
        ('version = 1\n[[jobs]]\ntake = "a.csv"\nsamples = "many"', "a whole number"),
        ('version = 1\n[[jobs]]\ntake = "a.csv"\nsize = "65x64"', "even numbers"),
        ('version = 1\n[[jobs]]\ntake = "a.csv"\nname = "../a"', "name of a file"),
        ('version = 1\n[[jobs]]\ntake = "a.csv"\nengine = "Cycles"', 'jobs.toml has a wrong engine: "Cycles" is none'),
        ('version = 1\noutputs = ["mp4", "gif"]', 'wrong outputs: "gif" is none'),
        ('version = 1\n[[jobs]]\nname = "a"', "has no take"),
        ('version = 1\n[[jobs]]\ntake = "a.csv"', "has no rig"),
        ('version = 1\nrig = "gone.blend"\n[[jobs]]\ntake = "a.csv"', "no rig at"),
    ],
)
def test_a_wrong_job_file_is_explained_and_nothing_is_written(tmp_path, capsys, text, message):
    (tmp_path / "jobs.toml").write_text(text)
    assert main(["render", str(tmp_path / "jobs.toml"), "-o", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@needs_landmarker
@pytest.mark.slow
def test_a_video_is_tracked_again_only_when_it_changes_and_stays_out_of_the_blend(tmp_path):
    video = write_with_tone(tmp_path / "talk.mp4", pictures(6))
    command = ["render", "sample", str(video), "-o", str(tmp_path / "out"), *QUICK]
    assert main(command) == 0
    with zstandard.open(tmp_path / "out" / "talk.blend") as file:
        saved, content = file.read(), video.read_bytes()
    assert b"fLaC" in saved
    assert bytes(video) not in saved
    assert content[len(content) // 2 :][:64] not in saved
    (tmp_path / "other.mp4").touch()
    assert main([*command, "--landmarker", str(LANDMARKER)]) == 0
    assert statuses(tmp_path) == {"talk": "current"}
    write_with_tone(video, pictures(9))
    assert main(command) == 0
    assert [(job["status"], job["frames"]) for job in report(tmp_path)["jobs"]] == [("done", 9)]
