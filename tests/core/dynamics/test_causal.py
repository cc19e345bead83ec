from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.reduced import sample_anatomy, sample_rig

from face_dynamics.core.dynamics.causal import CausalSolver
from face_dynamics.core.dynamics.controls import Controls
from face_dynamics.core.dynamics.reduced_model import Role
from face_dynamics.core.dynamics.shots.shot import RATE, Shot, head_loads
from face_dynamics.core.dynamics.simulation import simulate


def source(times):
    """A smile, the jaw and the head, which start from rest."""
    waves, names = np.sin(np.outer(times, [7, 9, 6])) ** 4, sample_anatomy().mesh.names
    values, poses = np.zeros((len(times), len(sample_rig(True).roles))), np.zeros((len(times), 3, 4))
    values[:, [names.index("mouthSmileLeft"), names.index("jawOpen")]] = 0.7 * waves[:, :2]
    poses[..., :3] = Rotation.from_rotvec(np.outer(waves[:, 2], [0.1, 0, 0.4])).as_matrix()
    return values, poses


def miss(times, controls, later=None):
    """Of the solver at those times, against a bake with the `later` controls, over the second half."""
    model, steps = sample_rig(True), np.arange(round(1.2 * RATE)) / RATE
    shot = Shot(RATE, len(steps), *source(steps))
    baked = simulate(model, shot, later or controls) - shot.values
    wanted = np.transpose([np.interp(times, steps, curve) for curve in baked.T])[times > 0.6]
    solver, samples = CausalSolver(model, False), zip(np.diff(times, prepend=0), *source(times), strict=True)
    found = [
        solver.advance(*each, later if later and at > 0.6 else controls)
        for at, each in zip(times, samples, strict=True)
    ]
    errors = np.array(found)[times > 0.6] - wanted
    return np.sqrt(np.vdot(errors @ model.mass, errors) / np.vdot(wanted @ model.mass, wanted))


@pytest.mark.parametrize(("fps", "time_scale"), [(24, 1), (25, 1), (60, 1), (60, 0.25), (240, 1)])
def test_it_gives_the_bake_with_no_delay(fps, time_scale):
    assert miss(np.arange(fps) / fps, Controls(time_scale=time_scale)) < 0.1


@settings(max_examples=5)
@given(st.integers(0, 2**32 - 1))
def test_uneven_intervals_do_not_shake_the_flesh(seed):
    times = np.cumsum(np.r_[0, np.random.default_rng(seed).uniform(0.002, 0.04, 80)])
    assert miss(times[times < 1.1], Controls()) < 0.1


def test_a_wobble_goes_on_in_a_tissue_that_is_changed_meanwhile():
    assert miss(np.arange(60) / 60, Controls(), replace(Controls(), speed=4.5, damping=0.35)) < 0.1


@pytest.mark.parametrize("fps", [30, 60])
def test_a_performer_with_a_trackers_jitter_gives_the_bake_of_their_take(fps):
    model, times, steps = sample_rig(True), np.arange(3 * fps) / fps, np.arange(3 * RATE) / RATE
    values, poses = source(np.maximum(times - 1.5, 0))[0], np.tile(np.eye(3, 4), (len(steps), 1, 1))
    values += values.any(axis=0) * np.random.default_rng(0).normal(0.05, 0.002, values.shape)
    played = np.transpose([np.interp(steps, times, curve) for curve in values.T])
    wanted = simulate(model, Shot(fps, len(times), played, poses, tracked=True), Controls()) - values
    solver = CausalSolver(model, True)
    errors = [solver.advance(1 / fps, each, poses[0], Controls()) for each in values] - wanted
    assert np.vdot(errors @ model.mass, errors) < 0.1**2 * np.vdot(wanted @ model.mass, wanted)


def performed(values, poses, lost, interval=1 / 30):
    solver = CausalSolver(sample_rig(True), True)
    return np.array(
        [solver.advance(interval, v, p, Controls(), gap) for v, p, gap in zip(values, poses, lost, strict=True)]
    )


def test_after_a_short_loss_the_flesh_is_that_of_a_take_that_bridges_it():
    (values, poses), lost = source(np.arange(24) / 30), np.isin(np.arange(24), [15, 16, 17])
    shares = np.array([0.25, 0.5, 0.75])
    for each in (values, poses):
        each[lost] = each[14] + np.multiply.outer(shares, each[18] - each[14])
    wanted = performed(values, poses, 0 * lost)[18:]
    values[lost], poses[lost] = values[14], poses[14]
    bridged, jumping = (np.linalg.norm(performed(values, poses, each)[18:] - wanted) for each in (lost, 0 * lost))
    assert bridged < 0.15 * np.linalg.norm(wanted) < jumping


@settings(max_examples=10)
@given(st.lists(st.booleans(), min_size=12, max_size=12), st.sampled_from([0.002, 0.03, 0.1, 0.24, 0.3]))
def test_any_pattern_of_losses_gives_a_result(lost, interval):
    assert np.isfinite(performed(*source(interval * np.arange(12)), lost, interval)).all()


def test_a_key_that_never_moves_does_not_lag_as_in_a_bake():
    values, poses = source(np.arange(20) / 30)
    still = sample_rig(True).keys(Role.SIMULATED) & ~values.any(axis=0)
    departures = performed(values, poses, [False] * 20)
    assert departures[:, ~still].any() and not departures[:, still].any()


@pytest.mark.parametrize("phase", [0, 0.3, 0.5, 0.9])
def test_a_takes_jump_is_a_cut_wherever_it_falls_between_steps(phase):
    poses, head = np.tile(np.eye(3, 4), (40, 1, 1)), sample_rig(True).head
    poses[:, 0, 3] = np.interp(np.arange(40), np.array([16, 20]) + phase, (0, 0.13 * head.metre))
    assert not head_loads(Shot(30, 10, np.zeros((40, 0)), poses, tracked=True), head, 39)[0].round(6).any()


def test_after_a_long_interval_the_flesh_rests_in_the_new_pose():
    solver, (values, poses) = CausalSolver(sample_rig(True), True), source(np.array([0, 0.2]))
    solver.advance(0, values[0], poses[0], Controls())
    jumped = solver.advance(1, values[1], poses[1], Controls())
    for _ in range(10):
        assert solver.advance(0.02, values[1], poses[1], Controls()) == pytest.approx(jumped, abs=1e-4)


def test_samples_so_sparse_that_the_window_holds_three_still_give_a_result():
    assert np.isfinite(miss(np.arange(6) / 4.5, Controls()))
