"""The sample head's flesh, as the core simulates it. Lengths are in metres."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation
from support.reduced import FORWARD, folded_area, place_of, sample_anatomy, sample_flesh, sample_rig

from face_dynamics.core.channels import INDEX
from face_dynamics.core.dynamics.controls import PRESETS, Controls
from face_dynamics.core.dynamics.flesh.flesh_map import guess_flesh
from face_dynamics.core.dynamics.flesh.stiffening import Stiffening
from face_dynamics.core.dynamics.motion import Integrator, Nonlinearity, find_modes
from face_dynamics.core.dynamics.shots.shot import Shot
from face_dynamics.core.dynamics.simulation import simulate
from face_dynamics.core.geometry.surface import lengths

TIMES = np.arange(181) / 120


def shot_of(degrees=0, hertz=0, axis=(0, 0, 1), tracked=False, **sliders):
    angles = np.radians(degrees) * np.sin(np.pi * TIMES / TIMES[-1]) * np.sin(2 * np.pi * hertz * TIMES)
    poses = np.pad(Rotation.from_rotvec(np.outer(angles, axis)).as_matrix(), ((0, 0), (0, 0), (0, 1)))
    values = np.zeros((len(TIMES), len(sample_rig(True).roles)))
    for name, curve in sliders.items():
        values[:, INDEX[name]] = curve
    return Shot(24, 37, values, poses, tracked=tracked)


def added(shot, controls=None):
    """(F, n, 3)"""
    values = simulate(sample_rig(True), shot, controls or Controls())
    return np.tensordot(values - shot.values[shot.on_frames], sample_flesh()[2], 1)


@pytest.mark.parametrize("known", [True, False], ids=["by the face model", "by the keys"])
def test_cheeks_are_loose_and_brow_and_chin_are_on_bone(known):
    anatomy = sample_anatomy()
    guessed = guess_flesh(anatomy.skin, FORWARD, anatomy.jaws, anatomy.contacts, anatomy.shapes[:0])
    softness = (sample_flesh()[0] if known else guessed).softness
    cheek, brow, lid = softness[list(map(place_of, ("cheekPuff", "browInnerUp", "eyeBlinkLeft")))]
    chin = softness[np.argmin(np.where(anatomy.skin.points[:, 1] < -0.06, anatomy.skin.points[:, 1:].sum(axis=1), 9))]
    assert cheek > 0.5 and max(brow, chin) < 0.2 * cheek and lid < 0.01


def test_ten_times_the_load_moves_the_cheeks_less_than_five_times_as_far_and_the_brow_hardly():
    gentle, violent = (lengths(added(shot_of(degrees, 4))).max(axis=0) for degrees in (3, 30))
    assert gentle.max() > 0.0025 and 2 < violent.max() / gentle.max() < 5
    assert violent[place_of("browInnerUp")] < 0.15 * violent.max()


@pytest.mark.parametrize("preset", PRESETS, ids=lambda preset: preset.name)
@pytest.mark.parametrize("axis", [(0, 0, 1), (1, 0, 0)], ids=["shake", "nod"])
def test_violent_motion_folds_no_skin_and_keeps_it_off_the_bone(preset, axis):
    motion, skin = added(shot_of(30, 4, axis), preset.controls), sample_anatomy().skin
    assert 0.004 < lengths(motion).max() < 0.035
    assert max(map(folded_area, motion[::2])) < 8e-6
    assert (-np.einsum("fni,ni->fn", motion, skin.normals) < sample_flesh()[0].depth + 0.0005).all()


def test_lips_that_are_keyed_shut_are_shut_on_that_frame():
    speech = np.interp(TIMES * 24 % 6, (0, 3, 6), (0, 0.6, 0))
    shot = shot_of(20, 3, (1, 0, 0), jawOpen=speech, mouthLowerDownLeft=speech)
    model, contacts = sample_rig(True), sample_anatomy().contacts
    lips = (model.gaps < 0.002) & (model.openings[INDEX["jawOpen"]] > 0.005)

    def widest(contact):
        parting = contacts.openings(added(shot, Controls(speed=4, amount=2, contact=contact))[::6])
        return (parting + np.minimum(model.gaps, 0))[:, lips].max()

    assert widest(True) < 0.00025 < 0.0008 < widest(False)


def test_on_a_take_brows_jitter_less_and_cheeks_still_overshoot():
    rng, step = np.random.default_rng(0), np.interp(TIMES, (0.5, 0.6), (0.2, 0.8))
    brow, smile = (step + np.interp(TIMES, TIMES[::4], rng.normal(0, 0.01, 46)) for _ in range(2))
    shot = shot_of(tracked=True, browInnerUp=brow, mouthSmileLeft=smile)
    result = simulate(sample_rig(True), shot, Controls())
    for name in ("browInnerUp", "mouthSmileLeft"):
        before, after = (np.diff(values[:10, INDEX[name]], 2).std() for values in (shot.values[::5], result))
        assert after < 0.8 * before
    assert result[:, INDEX["browInnerUp"]].max() < 0.82 < 0.84 < result[:, INDEX["mouthSmileLeft"]].max()
    by_hand = simulate(sample_rig(True), shot_of(browInnerUp=step), Controls())
    assert by_hand[:, INDEX["browInnerUp"]].max() > 0.84


def test_slow_motion_sags_as_far():
    tilted = replace(
        shot_of(), poses=np.tile(Rotation.from_rotvec((1.2, 0, 0)).as_matrix() @ np.eye(3, 4), (181, 1, 1))
    )
    usual, slow = (added(tilted, Controls(time_scale=scale, gravity=2)) for scale in (1, 0.25))
    assert lengths(usual).max() > 0.005
    assert np.abs(slow - usual).max() < 1e-6 and np.ptp(usual, axis=0).max() < 1e-6


def ring(force, interval, steps, viscosity=0.012):
    modes = find_modes(np.eye(1), 1400 * np.eye(1), 0, viscosity)
    law = Nonlinearity(Stiffening(np.full((1, 1, 1), 1400.0), np.array([1400.0])), 1, viscosity)
    integrator = Integrator(modes, interval, None, law)
    return np.array(
        [integrator.basis @ integrator.step(force(n * interval) * integrator.basis[0]) for n in range(steps)]
    )


@pytest.mark.parametrize("size", [300, 3000, 20_000])
def test_one_stiffening_spring_moves_as_scipy_integrates_it(size):
    def slope(time, state):
        place, speed = state
        growth = np.exp(place**2)
        return speed, size * np.sin(20 * time) - 1400 * growth * (place + 0.012 * (1 + 2 * place**2) * speed)

    expected = solve_ivp(slope, TIMES[[0, -1]], (0, 0), "Radau", t_eval=TIMES[1:], rtol=1e-6).y[0]
    found = ring(lambda time: size * np.sin(20 * time), 1 / 120, 180)[:, 0]
    assert np.sqrt(np.mean((found - expected) ** 2)) < 0.1 * expected.std()


@settings(max_examples=25)
@given(st.floats(2, 4.5), st.floats(-4, -1), st.floats(0, 300))
def test_no_load_makes_a_stiffening_spring_explode(force_power, viscosity_power, rate):
    assert np.abs(ring(lambda time: 10**force_power * np.cos(rate * time), 1 / 120, 240, 10**viscosity_power)).max() < 8
