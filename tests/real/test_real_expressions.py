"""Expression from real Kinects, whose errors last for many frames and look like movements."""

import numpy as np
import pytest
from support.depth_scenes import shipped_model

from face_dynamics.core.captures.readers import open_capture
from face_dynamics.core.channels import INDEX
from face_dynamics.core.tracking.tracker import track

pytestmark = pytest.mark.once


def weights_of(shared, case):
    return np.nan_to_num(track(open_capture(shared / "data/cases" / case / "capture"), shipped_model()).take.weights)


def test_a_face_that_only_turns_is_mostly_still(shared, record_property):
    busy = (weights_of(shared, "biwi_11").max(axis=1) > 0.3).mean()
    record_property("busy", float(busy))
    assert busy < 0.12


def test_a_mannequin_that_a_phone_goes_round_is_still(shared):
    assert weights_of(shared, "mannequin").std(axis=0).max() < 0.03


def test_people_smile_where_they_were_asked_to(shared, record_property):
    """Each of six people makes six faces in nine poses, for five frames each. The fourth face is a smile."""
    weights = np.array([weights_of(shared, f"stills_{person}")[2::5] for person in range(1, 7)])
    smiles = weights[..., [INDEX["mouthSmileLeft"], INDEX["mouthSmileRight"]]].reshape(-1, 6, 2).mean(axis=(0, 2))
    smiling, closed = smiles[3], smiles[[2, 4, 5]].mean()
    record_property("smiles", f"{smiling:.2f} {closed:.2f}")
    assert smiling > 0.25
    assert closed < 0.06
