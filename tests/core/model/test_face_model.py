import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from support.depth_scenes import Performer, head_pose, shipped_model

from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.geometry.camera import Camera
from face_dynamics.core.geometry.raster import rasterise
from face_dynamics.core.geometry.surface import components, lengths, on_border, sides
from face_dynamics.core.model.face_model import SHIPPED_MODEL, load_model, save_model
from face_dynamics.core.sample_head import read_head


@pytest.fixture(scope="module")
def model():
    return shipped_model()


@pytest.fixture(scope="module")
def parts(model):
    """0 for the skin, and 1 and 2 for the left and right eyeballs."""
    return components(sides(model.triangles), len(model.mean))


def test_the_mean_head_is_an_adults_in_the_heads_space(model, parts):
    left, right = (model.mean[parts == part].mean(axis=0) for part in (1, 2))
    assert left - right == pytest.approx([0.063, 0, 0], abs=5e-4)
    assert model.mean[model.mean[:, 2].argmax()] == pytest.approx([0, 0, 0.1], abs=1e-3)
    assert 0.03 < left[1] < 0.05


def test_the_head_is_the_sample_heads_mesh_closed_and_wound_outward(model):
    quads = read_head().parts[0].quads
    assert np.array_equal(model.polygons[: len(quads)], quads)
    assert not on_border(model.triangles, len(model.mean)).any()
    assert 0.003 < np.linalg.det(model.mean[model.triangles]).sum() / 6 < 0.006  # cubic metres


def test_outer_has_the_face_and_the_eyes_but_not_what_lies_inside(model, parts):
    x, y, z = model.mean.T
    assert model.outer[(y > 0.07) | (z > 0.095)].all()
    assert not model.outer[(np.abs(x) < 0.02) & (np.abs(y + 0.02) < 0.04) & (np.abs(z) < 0.04)].any()
    eye = np.flatnonzero(parts == 1)
    assert model.outer[eye[z[eye].argmax()]]
    assert not model.outer[eye[z[eye].argmin()]]


def test_each_person_has_their_own_expressions_on_their_own_side(model, parts):
    one, other = Performer(1), Performer(2)
    smile = INDEX["mouthSmileLeft"]
    assert 0.0005 < lengths(one.shapes[smile] - other.shapes[smile]).max() < 0.008
    assert model.has_channel.all()
    assert not one.shapes[:, parts > 0].any()
    for channel, shape in zip(CHANNELS, one.shapes, strict=True):
        if channel.endswith("Left") and channel not in ("jawLeft", "mouthLeft"):
            assert one.neutral[lengths(shape).argmax(), 0] > 0, channel


@pytest.mark.parametrize("seed", [None, 1, 2, 3, 4, 5])
def test_a_blink_covers_the_eyeball(model, parts, seed):
    def eyeball_pixels(blink):
        points, triangles = Performer(seed).mesh(head_pose(), eyeBlinkLeft=blink)
        skin, ball = (
            rasterise(points, triangles[parts[triangles[:, 0]] == part], Camera(1000, 1000, 0, 110), (100, 100))
            for part in (0, 1)
        )
        return (ball < skin).sum()

    assert eyeball_pixels(1) < 0.02 * eyeball_pixels(0)


def test_the_shipped_prior_is_the_papers(model):
    people = len(model.identity_factors)
    mean, covariance = model.identity_prior
    assert people >= 150
    assert np.linalg.norm(mean) == pytest.approx(people**-0.5, rel=1e-4)
    assert covariance[1:, 1:] * people == pytest.approx(np.eye(len(mean) - 1), abs=1e-3)
    assert np.abs(model.face(mean, model.expression_factors[0]) - model.mean).max() < 1e-5


def test_the_shipped_model_is_small_and_loads_without_scipy():
    script = (
        "import sys; from face_dynamics.core.model.face_model import *; load_model(); print('scipy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
    assert SHIPPED_MODEL.stat().st_size < 7e6


def test_a_saved_model_loads_the_same(model, tmp_path):
    save_model(model, tmp_path / "model.npz")
    again = Performer(1, model=load_model(tmp_path / "model.npz"))
    assert np.array_equal(again.neutral, Performer(1).neutral)
    assert np.array_equal(again.shapes, Performer(1).shapes)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "Cannot read"),
        (lambda path: path.write_text("time,jawOpen"), "not a face model"),
        (lambda path: path.write_bytes(SHIPPED_MODEL.read_bytes()[:100_000]), "damaged"),
        (lambda path: path.write_bytes(SHIPPED_MODEL.read_bytes().replace(b"PK\1\2-\3-", b"PK\1\2-\3z")), "damaged"),
        (lambda path: np.savez(path, depth=np.zeros(3)), "not a face model"),
        (lambda path: np.savez(path, face_model_version=np.array({}, object)), "not a face model"),
        (lambda path: np.savez(path, face_model_version=2), "format 2"),
        (lambda path: save_model(replace(shipped_model(), outer=np.ones(3, bool)), path), "damaged"),
    ],
)
def test_a_file_that_is_no_model_is_refused(tmp_path, write, message):
    write(tmp_path / "model.npz")
    with pytest.raises(FaceDynamicsError, match=message):
        load_model(tmp_path / "model.npz")
