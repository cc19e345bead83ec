"""Colour in the depth tracker's solve. The networks' part needs real pictures, and is in tests/real."""

from dataclasses import replace

import numpy as np
import pytest
from support.depth_scenes import Performer, capture_of, head_pose, render, shipped_model

from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.footage.options import VideoOptions
from face_dynamics.core.tracking.any_input import track_input
from face_dynamics.core.tracking.tracker import track

PULSE = np.r_[np.zeros(8), np.ones(4)]


@pytest.fixture(scope="module")
def capture():
    person = Performer(seed=2)
    meshes = [person.mesh(head_pose(), jawLeft=0.8 * amount, browOuterUpLeft=0.5 * amount) for amount in PULSE]
    return capture_of([render([mesh], noise=0.002, seed=seed) for seed, mesh in enumerate(meshes)])


def test_each_channel_leans_on_the_source_that_sees_it(capture):
    colour = np.zeros((len(PULSE), len(CHANNELS)))  # It misses the jaw, and one frame altogether.
    colour[:, INDEX["eyeBlinkLeft"]], colour[:, INDEX["browOuterUpLeft"]], colour[2] = PULSE, 0.5 * PULSE, np.nan
    take = track(capture, shipped_model(), colour=lambda posed: colour).take
    np.testing.assert_array_equal(take.weights[:, INDEX["eyeBlinkLeft"]], colour[:, INDEX["eyeBlinkLeft"]])
    assert take.weights[-1, INDEX["browOuterUpLeft"]] == pytest.approx(0.5, abs=0.12)
    assert take.weights[-1, INDEX["jawLeft"]] > 0.4
    assert take.weights[2, INDEX["jawLeft"]] < 0.1
    assert take.notes == ("Colour was used with the depth in 11 of 12 tracked frames.",)


def test_without_the_model_depth_is_tracked_and_a_note_says_what_colour_would_add(capture, tmp_path, monkeypatch):
    monkeypatch.setenv("FACE_DYNAMICS_LANDMARKER", str(tmp_path / "missing.task"))
    take = track_input(replace(capture, colour=lambda: iter(())), shipped_model()).take
    assert take.tracked.all()
    assert "would add gaze, surer blinks" in take.notes[0]


def test_a_named_model_that_is_missing_is_an_error(capture, tmp_path):
    options = VideoOptions(landmarker=tmp_path / "missing.task")
    with pytest.raises(FaceDynamicsError, match="Cannot read the landmark model"):
        track_input(replace(capture, colour=lambda: iter(())), shipped_model(), options=options)
