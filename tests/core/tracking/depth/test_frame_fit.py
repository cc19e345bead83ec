"""The tracker's derivatives against finite differences, and its solvers against SciPy's."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear
from scipy.spatial.transform import Rotation
from support.depth_scenes import Performer, capture_of, hand, head_pose, render, shipped_model

from face_dynamics.core.geometry import poses
from face_dynamics.core.tracking.depth import visibility
from face_dynamics.core.tracking.depth.alignment import align
from face_dynamics.core.tracking.depth.frame_fit import point_to_plane_jacobian
from face_dynamics.core.tracking.depth.identity import identity_jacobian
from face_dynamics.core.tracking.depth.least_squares import MAX_WEIGHT, solve_box_qp
from face_dynamics.core.tracking.depth.personal_model import personalise
from face_dynamics.core.tracking.depth.surface_samples import TRACKED_CHANNELS, place_samples

seeds = st.integers(0, 2**32 - 1)
NO_EXPRESSION = np.zeros(len(TRACKED_CHANNELS))


@cache
def average():
    return personalise(place_samples(shipped_model()))


def matrix(pose):
    return np.column_stack([pose.rotation.as_matrix(), pose.translation])


def frame_of(*meshes, **options):
    return next(capture_of([render(meshes, **options)]).frames())


def differences(function, count, step):
    return np.array([(function(step * unit) - function(-step * unit)) / (2 * step) for unit in np.eye(count)])


@given(seeds)
def test_steps_agree_with_scipy_and_can_be_recovered(seed):
    rng = np.random.default_rng(seed)
    start, step = (
        np.column_stack([Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.normal(size=3)]),
        rng.uniform(-0.7, 0.7, 6),
    )
    assert poses.rotation_matrices(step[:3]) == pytest.approx(Rotation.from_rotvec(step[:3]).as_matrix())
    assert poses.between(start, poses.moved(start, step)) == pytest.approx(step)


def test_the_pose_jacobian_matches_finite_differences():
    points, normals = average().points.astype(float), average().normals.astype(float)

    def along_normals(step):
        pose = poses.moved(np.eye(3, 4), step)
        return (normals * (pose[:, :3] @ points + pose[:, 3:])).sum(axis=0)

    assert poses.jacobian(points, normals) == pytest.approx(differences(along_normals, 7, 1e-5), abs=1e-8)


def test_the_expression_and_identity_jacobians_match_finite_differences():
    person = personalise(average().samples, np.linspace(-1, 1, len(average().identity)))
    expression = np.linspace(0.1, 0.3, len(TRACKED_CHANNELS))
    surface = person.surface(expression)
    expected = differences(
        lambda step: (surface.normals * person.surface(expression + step).points).sum(axis=0),
        len(TRACKED_CHANNELS),
        0.05,
    )
    assert point_to_plane_jacobian(surface, person.shapes[:, :3])[6:] == pytest.approx(expected, abs=2e-6)

    def along_normals(step):
        changed = personalise(person.samples, person.identity + np.pad(step, (0, len(person.identity) - len(step))))
        return (person.normals * changed.points).sum(axis=0)

    assert identity_jacobian(person)[:5] == pytest.approx(differences(along_normals, 5, 0.1), abs=2e-6)


def test_the_weights_are_the_derivative_of_the_visibility_cost():
    distances, variances = np.linspace(-0.03, 0.03, 60), np.full(60, 0.002**2)
    expected = differences(lambda step: visibility.cost(distances + step, variances), 1, 1e-7)[0]
    assert visibility.robust_weights(distances, variances) * distances == pytest.approx(expected, rel=1e-4)


def test_a_hand_costs_little_and_a_floating_model_a_lot():
    pose, surface = head_pose(), average().surface(NO_EXPRESSION)
    face = Performer().mesh(pose)

    def matches(frame, nearer=0):
        return visibility.find_correspondences(
            surface.points, surface.normals, matrix(head_pose(at=(0, 0, 0.6 - nearer))), frame
        )

    bare, covered = matches(frame_of(face, wall=1.5)), matches(frame_of(face, hand((0.02, 0.06, 0.42)), wall=1.5))
    floating = matches(frame_of(face, wall=1.5), nearer=0.08)
    scores = [each.score(each.costs(surface.variances), surface.on_face) for each in (bare, covered, floating)]
    assert scores[0] < 0.15 and scores[1] < 2.5 and scores[2] > 5
    hidden = (covered.confidence > 0) & (covered.distances - bare.distances > 0.015)
    assert hidden.sum() > 200
    assert covered.labels(surface.variances)[1][hidden].mean() > 0.97


def test_alignment_finds_rotation_and_translation():
    truth = head_pose(yaw=15, pitch=-8, roll=5)
    frame = frame_of(Performer().mesh(truth), wall=1.5, noise=0.001)
    start = matrix(head_pose(at=(0.01, -0.01, 0.61)))[None]
    blurs = (0.01, 0.008, 0.006, 0.004, 0.003, 0.002, 0.001, 0, 0, 0)
    found = align(average().surface(NO_EXPRESSION), start, frame, blurs)[0][0]
    assert np.degrees((Rotation.from_matrix(found[:, :3]) * truth.rotation.inv()).magnitude()) < 1
    assert found[:, 3] == pytest.approx(truth.translation, abs=0.003)


@given(seeds)
def test_the_box_constrained_solver_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    system, target = rng.normal(size=(60, 12)), 6 * rng.normal(size=60)
    expected = lsq_linear(system, target, (0, MAX_WEIGHT), method="bvls").x
    assert solve_box_qp(system.T @ system, system.T @ target, rng.random(12)) == pytest.approx(expected, abs=1e-6)
