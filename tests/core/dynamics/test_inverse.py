from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.reduced import sample_rig

from face_dynamics.core.dynamics.controls import PRESETS, Controls
from face_dynamics.core.dynamics.inverse import Priors, find_activations
from face_dynamics.core.dynamics.reduced_model import Role
from face_dynamics.core.dynamics.shots.shot import Shot
from face_dynamics.core.dynamics.simulation import simulate

FRAMES = 360
FREE = Controls(limits=False, contact=False)


def steps(model, seed):
    """Twelve keys, the jaw among them, each stepping to a new level over two frames about twice a second."""
    rng, values = np.random.default_rng(seed), np.zeros((FRAMES, len(model.roles)))
    for key in (*rng.choice(np.flatnonzero(model.keys(Role.SIMULATED)), 11, replace=False), 24):
        starts = np.sort(rng.choice(np.arange(10, FRAMES - 20, 8), 10, replace=False))
        levels = np.r_[0, rng.uniform(0.3, 1, 10) * (rng.random(10) < 0.6)]
        values[:, key] = np.interp(
            np.arange(FRAMES), np.c_[starts, starts + 2].ravel(), np.c_[levels[:-1], levels[1:]].ravel()
        )
    return values


def shot_of(values, turning=False):
    times = np.arange(2 * FRAMES - 1) / 2
    poses = np.zeros((len(times), 3, 4))
    poses[..., :3] = Rotation.from_rotvec(np.outer(0.3 * turning * np.sin(times / 9), [0.5, 0, 1])).as_matrix()
    return Shot(60, FRAMES, np.column_stack([np.interp(times, np.arange(FRAMES), key) for key in values.T]), poses)


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESETS, ids=lambda preset: preset.name)
@pytest.mark.parametrize("whole", [False, True], ids=["rig keys", "soft keys and a turning head"])
def test_simulated_steps_are_recovered_and_give_the_motion_again(preset, whole, record_property):
    model, controls = sample_rig(whole), replace(preset.controls, limits=False, contact=False)
    source = steps(model, 0)
    motion = simulate(model, shot_of(source, whole), controls)
    found = find_activations(model, shot_of(motion, whole), controls)
    error = rms((found - source)[:, :52]) / rms((motion - source)[:, :52])
    again = rms(simulate(model, shot_of(found, whole), controls) - motion) / rms(motion)
    record_property("errors", f"{error:.3f} {again:.4f}")
    assert found.min() >= 0
    assert error < 0.25
    assert again < 0.05


def test_the_priors_hold_noise_back_and_keep_idle_keys_at_zero():
    model = sample_rig(False)
    source = steps(model, 1)
    motion = simulate(model, shot_of(source), FREE)
    noisy = shot_of(motion + np.random.default_rng(0).normal(0, 0.02, motion.shape) * model.keys(Role.SIMULATED))
    plain, held = (find_activations(model, noisy, FREE, Priors(on, on)) for on in (False, True))
    assert rms(held - source) < 0.5 * rms(plain - source)
    assert rms(held - source) < rms(motion - source)
    assert (held[:, ~source.any(axis=0)] == 0).mean() > 0.85
