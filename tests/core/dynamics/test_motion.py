import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.optimize import minimize

from face_dynamics.core.dynamics.motion import Integrator, find_modes, integrate
from face_dynamics.core.dynamics.projection import Projection
from face_dynamics.core.dynamics.tissue import generalised_force, generalised_mass
from face_dynamics.core.sample_head import read_head

STEP = 1 / 120
TIMES = np.arange(240) * STEP
seeds = st.integers(0, 2**32 - 1)


def from_rest(modes, forces, interval):
    integrator = Integrator(modes, interval)
    modal = forces[:-1] @ integrator.basis
    modal[0] /= 2  # The force begins in the middle of the first step's interval.
    return np.array([0 * modal[0], *map(integrator.step, modal)]) @ integrator.basis.T


def bake(modes, forces, rows, floors, kept):
    integrator, samples = Integrator(modes, STEP, rows), np.arange(len(forces))
    return integrate(integrator, forces.__getitem__, floors, samples, kept, np.ones(len(forces)))


def miss(found, expected):
    return np.abs(found - expected).max() / np.abs(expected).max()


def test_a_force_along_one_key_moves_that_key_alone_and_the_mesh_as_newton_would():
    """Cui et al., supplement B."""
    keys = read_head().parts[0].keys
    names = [name for name, shape in keys.items() if shape.any()]
    shapes = np.array([keys[name] for name in names], float)
    masses = np.random.default_rng(0).uniform(0.5, 2, shapes.shape[1])
    smile = names.index("mouthSmileLeft")
    force = masses[:, None] * shapes[smile]

    mass = generalised_mass(shapes, masses)
    values = from_rest(find_modes(mass, 0 * mass), np.tile(generalised_force(shapes, force), (len(TIMES), 1)), STEP)

    assert np.abs(np.delete(values, smile, axis=1)).max() < 1e-6 * values[-1, smile]
    for sample in (1, 50, -1):
        cartesian = force / masses[:, None] * TIMES[sample] ** 2 / 2
        assert miss(np.tensordot(values[sample], shapes, 1), cartesian) < 1e-6


@pytest.mark.parametrize("hertz", [2, 3.5, 5, 7])
@pytest.mark.parametrize("ratio", [0, 0.25, 0.9])
def test_a_step_force_rings_as_the_closed_form_oscillator(hertz, ratio):
    omega = 2 * np.pi * hertz
    ringing = omega * np.sqrt(1 - ratio**2)
    wave = np.cos(ringing * TIMES) + ratio * omega / ringing * np.sin(ringing * TIMES)
    modes = find_modes(np.eye(1), np.eye(1) * omega**2, 2 * ratio * omega)
    found = from_rest(modes, np.full((len(TIMES), 1), omega**2), STEP)[:, 0]
    assert miss(found, 1 - np.exp(-ratio * omega * TIMES) * wave) < 0.01


@pytest.mark.slow
@given(seeds)
def test_coupled_keys_move_as_scipy_integrates_them(seed):
    rng = np.random.default_rng(seed)
    shapes = rng.normal(size=(4, 12))
    mass, stiffness = shapes @ shapes.T, shapes * rng.uniform(200, 2000, 12) @ shapes.T
    damping = 8 * mass + 0.008 * stiffness
    pushes, rates = rng.normal(size=(3, 4)), rng.uniform(3, 25, 3)

    def slope(time, state):
        force = np.sin(rates * time) @ pushes - damping @ state[4:] - stiffness @ state[:4]
        return [*state[4:], *np.linalg.solve(mass, force)]

    expected = solve_ivp(slope, TIMES[[0, -1]], np.zeros(8), t_eval=TIMES, rtol=1e-7, atol=1e-11).y[:4].T
    found = from_rest(find_modes(mass, stiffness, 8, 0.008), np.sin(np.outer(TIMES, rates)) @ pushes, STEP)
    assert miss(found, expected) < 0.01


@given(st.floats(-2, 12), st.floats(-3, 1))
def test_no_stiffness_or_damping_makes_it_explode(stiffness_power, damping_power):
    stiffness = 10.0**stiffness_power
    modes = find_modes(np.eye(1), np.eye(1) * stiffness, 2 * 10.0**damping_power * np.sqrt(stiffness))
    assert np.abs(from_rest(modes, np.full((500, 1), stiffness), STEP)).max() < 2.01


def test_duplicate_keys_share_a_motion_and_empty_keys_stay():
    shapes = np.array([[1.0, 0], [1, 0], [0, 0]])
    mass = shapes @ shapes.T
    found = from_rest(find_modes(mass, 400 * mass, 20), np.tile([400.0, 400, 0], (len(TIMES), 1)), STEP)
    assert found[-1] == pytest.approx([0.5, 0.5, 0], abs=1e-6)


def test_a_limit_is_a_force_that_coupled_keys_feel_and_a_settled_start_is_still():
    stiffness = 500 * np.array([[2.0, -1], [-1, 2]])
    at_most_a_tenth = np.array([[-1.0, 0]]), lambda at: np.full((len(at), 1), -0.1)
    modes, forces = find_modes(np.eye(2), stiffness, 5), np.tile([900.0, 0], (len(TIMES), 1))
    samples = np.arange(len(TIMES))
    found = bake(modes, forces, *at_most_a_tenth, samples)
    assert np.allclose(found, [0.1, 0.05])  # Clipping would leave the second at 0.6.


def test_stepping_one_sample_at_a_time_gives_the_bake_and_keeps_a_moving_floor():
    samples = np.arange(2500)
    modes, rows = find_modes(np.eye(2), 500 * np.array([[2.0, -1], [-1, 2]]), 5), np.array([[1.0, -0.5]])
    forces, floors = 300 * np.sin(np.outer(samples * STEP, [7, 11])), 0.1 * np.cos(samples * STEP)[:, None]
    integrator = Integrator(modes, STEP, rows)
    basis = integrator.basis

    live = [basis @ integrator.start_at_equilibrium(forces[0] @ basis, floors[0])]
    live += [basis @ integrator.step(forces[n] @ basis, floors[n + 1]) for n in samples[:-1]]

    slack = live @ rows.T - floors
    assert slack.min() > -1e-6 and 0.1 < (slack < 1e-6).mean() < 0.9
    baked = bake(modes, forces, rows, floors.__getitem__, samples[::5])
    assert np.abs(baked - live[::5]).max() < 1e-9


@given(seeds)
def test_projection_agrees_with_a_general_solver_also_for_dependent_rows(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(6, 4))[rng.integers(0, 6, 12)] * rng.uniform(0.1, 2, (12, 1))
    project = Projection(rows)
    for _ in range(4):
        point, floor = rng.normal(size=4) * 3, -rng.uniform(0, 1, 12)
        limits = {"type": "ineq", "fun": lambda x, floor=floor: rows @ x - floor}
        best = minimize(lambda x, point=point: ((x - point) ** 2).sum(), 0 * point, constraints=limits, tol=1e-12).x
        assert project(point, floor) == pytest.approx(best, abs=1e-4)
