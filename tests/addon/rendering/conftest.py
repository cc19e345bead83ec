import pytest

from face_dynamics.core.batch.job import Job
from face_dynamics.face_dynamics_addon.rendering import run_job


@pytest.fixture
def take(tmp_path):
    """Thirteen frames at 24 fps, in which the jaw opens and a smile snaps on."""
    path = tmp_path / "line.csv"
    path.write_text("time,jawOpen,mouthSmileLeft\n" + "".join(f"{n / 24},{n / 12},{(n > 4) / 2}\n" for n in range(13)))
    return path


@pytest.fixture
def run(take, tmp_path):
    def run(rig="sample", name="out {#}", **fields):
        folder = tmp_path / name
        folder.mkdir()
        defaults = {"size": (32, 32), "frames": range(7, 9), "simulate": False, "samples": 2}
        return folder, run_job(Job(rig, take, "a#", **defaults | fields), folder, lambda *step: None)

    return run
