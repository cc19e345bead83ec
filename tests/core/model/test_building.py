"""The builder, against sections A.1 and A.2 of the paper worked out on a whole data tensor."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.depth_scenes import Performer, shipped_model

from face_dynamics.core.channels import INDEX
from face_dynamics.core.model.building import build_model, fit_similarity

NAMES = ["browInnerUp", "jawOpen", "mouthSmileLeft"]
PEOPLE, EXPRESSIONS = 7, 1 + len(NAMES)
MICRONS_100 = 1e-4


@pytest.fixture(scope="module")
def tensor():
    """The paper's D, as (people, expressions, N, 3). Each person also has their own strength of each expression."""
    strengths = np.random.default_rng(0).uniform(0.7, 1.3, (PEOPLE, len(NAMES)))
    return np.array(
        [
            [one.neutral, *(one.neutral + k * one.shapes[INDEX[name]] for name, k in zip(NAMES, row, strict=True))]
            for one, row in zip(map(Performer, range(PEOPLE)), strengths, strict=True)
        ]
    )


def build(tensor, **options):
    def offsets_of(channel):
        return tensor[:, 1 + NAMES.index(channel)] - tensor[:, 0]

    return build_model(shipped_model().polygons, tensor[:, 0], NAMES, offsets_of, **options)


@pytest.fixture(scope="module")
def model(tensor):
    return build(tensor)


def test_one_hot_labels_give_back_every_training_face(model, tensor):
    for person, expression in np.ndindex(PEOPLE, EXPRESSIONS):
        face = model.face(model.identity_factors[person], model.expression_factors[expression])
        assert np.abs(face - tensor[person, expression]).max() < MICRONS_100


def test_any_parameters_give_the_face_that_the_dense_core_does(model, tensor):
    mean = tensor.mean(axis=(0, 1))
    core = np.einsum("pend,pi,ej->ijnd", tensor - mean, model.identity_factors, model.expression_factors)
    random = np.random.default_rng(1)
    w_id, w_exp = random.normal(0, 0.3, PEOPLE), random.normal(0, 0.3, EXPRESSIONS)
    assert np.abs(model.face(w_id, w_exp) - mean - np.einsum("ijnd,i,j->nd", core, w_id, w_exp)).max() < MICRONS_100


def test_the_priors_are_those_of_section_a2(model):
    for factors, prior in (
        (model.identity_factors, model.identity_prior),
        (model.expression_factors, model.expression_prior),
    ):
        count = len(factors)
        label_variance = np.eye(count) / count - 1 / count**2
        assert factors.T @ factors == pytest.approx(np.eye(count), abs=1e-5)
        assert prior.mean == pytest.approx(factors.T @ np.ones(count) / count, abs=1e-6)
        assert prior.covariance == pytest.approx(factors.T @ label_variance @ factors, abs=1e-6)
        assert np.linalg.norm(prior.mean) == pytest.approx(count**-0.5, rel=1e-4)


def test_the_priors_means_give_the_mean_face(model, tensor):
    face = model.face(model.identity_prior.mean, model.expression_prior.mean)
    assert np.abs(face - tensor.mean(axis=(0, 1))).max() < MICRONS_100


def test_a_zero_mean_would_leave_the_face_without_expression(model):
    rest, jaw = model.expression_factors[[0, 2]]
    mean = model.identity_prior.mean
    assert np.abs(model.face(mean, jaw) - model.face(mean, rest)).max() > 0.02
    assert np.abs(model.face(0 * mean, jaw) - model.face(0 * mean, rest)).max() < 1e-6


def test_a_standard_normal_identity_has_the_peoples_covariance(model, tensor):
    people = (tensor[:, 0] - tensor[:, 0].mean(axis=0))[:, ::50].reshape(PEOPLE, -1)
    basis = model.identity_basis[:, ::50].reshape(PEOPLE - 1, -1)
    assert np.abs(basis.T @ basis - people.T @ people / PEOPLE).max() < 1e-8


def test_truncation_keeps_the_modes_of_the_unfolded_tensors_svd(tensor):
    # Two ways of differing, one in the neutral and one in the jaw alone, and a far smaller third.
    a, b, c = np.linalg.qr(np.column_stack([np.ones(PEOPLE), np.random.default_rng(2).normal(size=(PEOPLE, 3))]))[0].T[
        1:
    ]
    data = tensor[:1] + np.multiply.outer(a, tensor[1, :1] - tensor[0, :1])
    data[:, 2] += np.multiply.outer(b, tensor[0, 2] - tensor[0, 0])
    data += 0.01 * np.multiply.outer(c, tensor[2, :1] - tensor[0, :1])
    expected = np.linalg.svd((data - data.mean(axis=0)).reshape(PEOPLE, -1), full_matrices=False)[0][:, :2]
    kept = build(data, modes=2).identity_factors[:, 1:]
    assert kept @ kept.T == pytest.approx(expected @ expected.T, abs=0.01)


@given(st.integers(0, 1000), st.floats(1e-3, 1e3))
def test_a_similarity_is_recovered(seed, scale):
    random = np.random.default_rng(seed)
    points = random.normal(size=(20, 3))
    targets = scale * Rotation.from_rotvec(random.normal(size=3)).apply(points + 3)
    assert fit_similarity(points, targets, random.uniform(0.1, 1, 20)).apply(points) == pytest.approx(targets)
