from pathlib import Path

import pytest

from face_dynamics.core.batch.job import Job
from face_dynamics.core.captures.options import CaptureOptions
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.footage.options import VideoOptions


@pytest.mark.parametrize("rig", ["sample", Path("rigs/Zoë.blend")])
@pytest.mark.parametrize("intrinsics", [None, Path("lens.json"), (525.0, 525.0, 319.5, 239.5)])
@pytest.mark.parametrize(("size", "frames"), [(None, None), ((64, 48), range(1))])
def test_a_job_survives_json(rig, intrinsics, size, frames):
    job = Job(rig, Path("a.csv"), "a", ("heat", "fbx"), size, frames, capture=CaptureOptions(0.001, 25, intrinsics))
    assert Job.from_json(job.to_json()) == job


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"outputs": ("gif",)}, '"gif"'), ({"engine": "pov"}, '"pov"'), ({"rig": Path("a.obj")}, "not a rig")],
)
def test_a_wrong_choice_is_named(fields, message):
    with pytest.raises(FaceDynamicsError, match=message):
        Job(**{"rig": "sample", "source": Path("a.csv"), "stem": "a"} | fields)


def test_video_options_survive_json_and_add_nothing_when_unused():
    job = Job("sample", Path("a.mp4"), "a", video=VideoOptions(2, Path("model.task")))
    assert Job.from_json(job.to_json()) == job
    assert "video" not in Job("sample", Path("a.csv"), "a").to_json()
