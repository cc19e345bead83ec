import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from face_dynamics.core.action_units import weights_of
from face_dynamics.core.analysis import activations
from face_dynamics.core.analysis.analysis import analyse
from face_dynamics.core.analysis.forces import heat_colours, muscle_forces
from face_dynamics.core.analysis.highlights import peak_rows
from face_dynamics.core.analysis.portrait import portrait, skin_forces
from face_dynamics.core.analysis.resting import resting_face
from face_dynamics.core.analysis.subject import standard_subject
from face_dynamics.core.analysis.units import find_units, onsets
from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.dynamics.controls import Controls
from face_dynamics.core.dynamics.shots.shot import Shot
from face_dynamics.core.dynamics.simulation import simulate
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.takes.cleanup import mirror
from face_dynamics.core.takes.take import Take, unmeasured

TIMES = np.arange(360) / 60


def pulse(start, end, height=0.6, times=TIMES, ramp=0.1):
    return height * np.interp(times, [start - ramp, start, end, end + ramp], [0, 1, 1, 0])


def take_of(times=TIMES, base=0.0, **curves):
    weights = np.zeros((len(times), 52)) + base
    for channel, curve in curves.items():
        weights[:, INDEX[channel]] += curve
    return Take(times, weights, unmeasured(len(times), 4), unmeasured(len(times), 3))


def started(units):
    return [(onset.unit, onset.side) for onset in onsets(units)]


def less_estimate(take):
    return analyse(take, resting_face(take))


def jitter():
    return 0.05 + np.random.default_rng(0).normal(0, 0.01, (len(TIMES), 52))


@pytest.mark.parametrize("fps", [5, 24, 60, 120, 1000])
@pytest.mark.parametrize("ramp", [1e-6, 0.1])
def test_keyed_poses_give_their_own_units_on_their_own_sides_at_any_rate(fps, ramp):
    times = np.arange(6 * fps) / fps
    spans = {"mouthSmileLeft": (1, 2), "mouthDimpleRight": (3, 4), "jawOpen": (4.6, 5.2)}
    units = analyse(take_of(times, **{name: pulse(*span, 0.6, times, ramp) for name, span in spans.items()})).units
    assert started(units) == [(12, "Left"), (14, "Right"), (25, ""), (26, "")]
    assert onsets(units)[0].time == pytest.approx(0.97, abs=0.05)
    assert np.interp(1.5, times, units.intensity_of(12)) == pytest.approx(3, abs=0.02)
    assert units.intensity_of(12).max() < 3.6
    assert units.intensity_of(14)[(times < 2.7) | (times > 4.3)].max() < 0.6
    assert not units.intensity_of(12, "Right").any()


def test_the_ringing_of_simulated_flesh_is_not_taken_for_activation():
    samples = np.arange(719) / 120
    source = take_of(samples, cheekPuff=pulse(1, 2, 0.5, samples, 1 / 30)).weights
    shot = Shot(60, 360, source, np.tile(np.eye(3, 4), (719, 1, 1)))
    controls = Controls(speed=4, damping=0.15, limits=False, contact=False)
    motion = simulate(standard_subject().reduced, shot, controls)
    found = analyse(take_of(base=motion), controls=controls).activations
    held = (TIMES > 1.05) & (TIMES < 1.9), INDEX["cheekPuff"]
    assert np.abs(found[held] - 0.5).max() < 0.25 * np.abs(motion[held] - 0.5).max()


def test_lost_rows_and_empty_channels_stay_empty_and_start_nothing_anew():
    take = take_of(mouthSmileLeft=pulse(1, 4), mouthSmileRight=pulse(1, 4))
    take.weights[120:150] = take.weights[:, [name.startswith("eye") for name in CHANNELS]] = np.nan
    analysis = analyse(take)
    units = analysis.units
    assert np.array_equal(np.isnan(analysis.activations), np.isnan(take.weights))
    assert np.flatnonzero(~analysis.tracked).tolist() == list(range(120, 150))
    assert np.isnan(units.presence[120:150]).all()
    assert not {5, 7, 45} & set(units.measured)
    assert started(units) == [(12, "")]


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.sampled_from([1e-5, 0.016, 0.04, 0.3, 5000.0]), min_size=5, max_size=60), st.integers(0, 99))
def test_any_timing_and_holes_give_scores_in_range(steps, seed):
    rng = np.random.default_rng(seed)
    take = take_of(np.cumsum(steps) - steps[0], base=rng.uniform(-0.1, 1.1, (len(steps), 52)))
    take.weights[rng.random(take.weights.shape) < 0.3] = np.nan
    analysis = analyse(take)
    units = analysis.units
    assert np.array_equal(analysis.activations >= 0, ~np.isnan(take.weights))
    assert np.array_equal((units.intensity >= 0) & (units.intensity <= 5), np.isin(units.presence, [0, 1]))


def test_uneven_rows_give_what_even_ones_do():
    take = take_of(mouthPucker=0.8 * np.sin(np.pi * TIMES / 2) ** 2)
    kept = np.r_[True, np.random.default_rng(0).random(359) < 0.6]
    assert np.abs(analyse(take.rows(kept)).activations - analyse(take).activations[kept]).max() < 0.03


def test_blocks_leave_no_seam(monkeypatch):
    take = take_of(mouthPucker=0.8 * np.sin(5 * TIMES) ** 2)
    whole = analyse(take).activations
    monkeypatch.setattr(activations, "_BLOCK", 100)
    assert np.abs(analyse(take).activations - whole).max() < 0.002


def test_a_long_simulation_is_read_in_blocks_as_it_is_whole(monkeypatch):
    samples, reduced = np.arange(2399) / 120, standard_subject().reduced
    source = take_of(samples, mouthPucker=np.sin(5 * samples).clip(0), cheekPuff=pulse(8, 12, 1, samples)).weights
    shot = Shot(60, 1200, source, np.tile(np.eye(3, 4), (2399, 1, 1)))
    played = simulate(reduced, shot, Controls())
    motion = replace(shot, values=np.column_stack([np.interp(samples, samples[::2], key) for key in played.T]))
    whole = activations.simulated_activations(reduced, motion, Controls())
    monkeypatch.setattr(activations, "_SHOT_BLOCK", 600)
    assert np.abs(activations.simulated_activations(reduced, motion, Controls()) - whole).max() < 0.02


def test_simulating_needs_little_more_memory_than_its_result():
    samples, reduced = np.arange(24_000) / 120, standard_subject().reduced
    source = take_of(samples, base=np.sin(samples)[:, None] ** 2).weights.astype(np.float32)
    shot = Shot(60, 12_000, source, np.tile(np.eye(3, 4), (24_000, 1, 1)))
    tracemalloc.start()
    try:
        result = simulate(reduced, shot, Controls(limits=False, contact=False))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3.5 * result.nbytes


def test_a_mirrored_take_has_the_sides_swapped():
    take = take_of(base=jitter(), browDownLeft=pulse(1, 2), mouthStretchRight=pulse(3, 4))
    assert started(analyse(take).units) == [(4, "Left"), (20, "Right")]
    assert started(analyse(mirror(take)).units) == [(4, "Right"), (20, "Left")]


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(("channel", "number"), [("mouthSmileLeft", 12), ("browDownRight", 4), ("jawOpen", 26)])
@pytest.mark.parametrize("level", [0.1, 0.3, 0.44])
def test_an_expression_that_is_held_throughout_keeps_its_whole_intensity(raw, channel, number, level):
    analysis = analyse(take_of(base=raw * jitter(), mouthPucker=pulse(1, 2), **{channel: level}))
    assert np.median(analysis.units.intensity_of(number)) == pytest.approx(5 * (level + 0.05 * raw), abs=0.02)
    assert analysis.units.presence_of(number).all() == (level > 0.25)
    assert not any("Subtracted" in note for note in analysis.notes)


def test_all_that_is_subtracted_is_named_and_what_is_unmeasured_stays_so():
    take, rest = take_of(jawOpen=0.5, eyeLookUpLeft=0.5), np.zeros(52)
    rest[[INDEX["jawOpen"], INDEX["eyeLookUpLeft"], INDEX["cheekPuff"]]] = 0.02, 0.1, 0.3
    take.weights[:, INDEX["cheekPuff"]] = np.nan
    analysis = analyse(take, rest)
    assert analysis.notes == ("Subtracted as the resting face: eyeLookUpLeft 0.10, jawOpen 0.02.",)
    assert 34 not in analysis.units.measured


@pytest.mark.parametrize("raw", [False, True])
def test_a_resting_frown_is_no_expression_once_the_rest_is_estimated(raw):
    analysis = less_estimate(take_of(base=raw * jitter(), browDownLeft=0.3 + pulse(4, 5, 0.5), mouthPucker=pulse(1, 2)))
    assert started(analysis.units) == [(18, ""), (4, "Left")]
    assert "browDownLeft 0.3" in analysis.notes[0]


@pytest.mark.parametrize(
    "take",
    [
        take_of(mouthSmileLeft=0.8),
        take_of(base=jitter(), mouthSmileLeft=0.7),
        take_of(base=jitter(), mouthSmileLeft=pulse(0.6, 9, 0.35)),
        take_of(mouthSmileLeft=pulse(0.1, 9, 0.35)),
        take_of(mouthSmileLeft=pulse(0, 4.5, 0.35), jawOpen=pulse(4.5, 9, 0.9)),
        take_of(mouthSmileLeft=0.35, cheekSquintLeft=0.9),
    ],
    ids=["throughout", "raw, throughout", "raw, nine tenths", "from zero", "then another", "beside a strong one"],
)
def test_a_long_expression_is_not_taken_for_the_rest(take):
    assert less_estimate(take).units.presence_of(12)[60:240].all()


def test_a_take_scored_in_units_claims_no_sides_and_no_units_that_share_a_channel():
    numbers = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45)
    levels = {(number, ""): pulse(1, 2) * (number in (12, 23, 25)) for number in numbers}
    units = analyse(take_of(base=weights_of(levels, len(TIMES)))).units
    assert units.measured == list(numbers)
    assert not any(map(units.has_sides, numbers))
    assert started(units) == [(12, ""), (23, ""), (25, "")]
    assert units.intensity_of(25)[90] == pytest.approx(3, abs=0.02)


def test_a_score_that_never_falls_to_zero_is_the_resting_face_though_most_others_do():
    numbers = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45)
    levels = {(number, ""): pulse(1, 2) * (number == 12) + 0.3 * (number == 17) for number in numbers}
    levels[17, ""][90] = 0
    weights = weights_of(levels, len(TIMES))
    weights[90, INDEX["mouthSmileLeft"]] += 0.06  # as on a rig that is not quite symmetrical
    assert started(less_estimate(take_of(base=weights)).units) == [(12, "")]


def test_the_lips_that_seal_puffed_cheeks_are_no_pucker():
    take = take_of(mouthPucker=pulse(1, 2) + pulse(3, 4), cheekPuff=pulse(3, 4))
    assert started(find_units(TIMES, take.weights)) == [(18, ""), (34, "")]


def test_one_frame_is_a_blink_but_no_smile():
    flash = np.eye(360)[100]
    assert started(find_units(TIMES, take_of(eyeBlinkLeft=flash, mouthSmileLeft=flash).weights)) == [(45, "Left")]


def test_one_frame_among_lost_ones_is_no_smile():
    weights = take_of(mouthSmileLeft=np.eye(360)[100]).weights
    weights[101:200] = np.nan
    assert not started(find_units(TIMES, weights))


def test_takes_that_cannot_be_analysed_are_refused_with_the_reason():
    with pytest.raises(FaceDynamicsError, match="too short"):
        analyse(take_of(TIMES[:4]))
    with pytest.raises(FaceDynamicsError, match="no expression channels"):
        analyse(replace(take_of(base=np.nan), translations=np.ones((360, 3))))


def test_forces_are_those_that_made_a_shape_and_blurring_keeps_their_total():
    tissue = standard_subject().tissue
    density = np.random.default_rng(0).random((2, len(tissue.softness), 3))
    shapes = tissue.respond(density)
    assert np.allclose(muscle_forces(tissue, shapes, blur=0), density, atol=1e-5)
    assert np.allclose(tissue.skin.areas @ muscle_forces(tissue, shapes), tissue.skin.areas @ density)


def test_heat_grows_lighter():
    assert (np.diff(heat_colours(np.linspace(0, 1, 50)) @ [0.21, 0.72, 0.07]) > 0).all()


def test_a_left_smile_is_hot_low_on_the_pictures_right():
    weights = np.eye(52)[INDEX["mouthSmileLeft"]]
    forces = skin_forces(weights[None])[0]
    picture = portrait(weights, forces, np.quantile(np.linalg.norm(forces, axis=1), 0.95), (80, 100))
    rows, columns = np.nonzero(picture[..., 0] - picture[..., 2] > 0.2)
    assert rows.mean() > 50
    assert columns.mean() > 44


def test_peaks_prefer_an_unlike_expression_to_a_repeat():
    take = take_of(mouthSmileLeft=pulse(1, 1.2, 0.9) + pulse(3, 3.2, 0.8), browInnerUp=pulse(5, 5.2, 0.5))
    assert TIMES[peak_rows(find_units(TIMES, take.weights), 2)] == pytest.approx([1.1, 5.1], abs=0.05)
