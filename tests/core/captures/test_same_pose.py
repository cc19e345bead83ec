"""One recorded head gives one pose, however its frames and their camera were written down."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import depth_files as files

from face_dynamics.core.captures.options import CaptureOptions
from face_dynamics.core.captures.readers import open_capture
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.tracking.tracker import track

SAMPLE = Path(__file__).parents[3] / "samples" / "capture"


def tracked(folder, store, enlarged=1, unit=None):
    for frame, _ in zip(open_capture(SAMPLE).frames(), range(8), strict=False):
        Image.fromarray(store(frame.depth)).save(folder / f"{frame.index}.tif")
    camera, (height, width) = frame.camera, frame.depth.shape
    numbers = enlarged * np.array([camera.fx, camera.fy, camera.cx + 0.5, camera.cy + 0.5]) - [0, 0, 0.5, 0.5]
    files.write_open3d(folder, numbers.tolist(), (enlarged * width, enlarged * height))
    return track(open_capture(folder, CaptureOptions(depth_unit=unit)), load_model()).take


@pytest.fixture(scope="module")
def in_millimetres(tmp_path_factory):
    return tracked(tmp_path_factory.mktemp("plain"), lambda depth: depth)


@pytest.mark.parametrize(
    "description",
    [
        {"store": lambda depth: depth * 10, "unit": 0.0001},
        {"store": files.metres},
        {"store": lambda depth: depth, "enlarged": 3},
    ],
    ids=["tenths of a millimetre", "metres", "intrinsics for a larger image"],
)
def test_the_pose_is_the_same(description, in_millimetres, tmp_path):
    take = tracked(tmp_path, **description)
    assert np.abs(take.translations - in_millimetres.translations).max() < 0.001
    assert np.abs(np.sum(take.rotations * in_millimetres.rotations, axis=1)).min() > np.cos(np.radians(0.5) / 2)
