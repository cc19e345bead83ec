from dataclasses import replace

import numpy as np
import pytest
from support.filming import landmarker_or_skip

from face_dynamics.core.analysis.analysis import analyse
from face_dynamics.core.channels import INDEX
from face_dynamics.core.footage.inputs import open_input
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.tracking.any_input import track_input

pytestmark = [pytest.mark.slow, pytest.mark.once]


def take_of(shared, clip):
    landmarker_or_skip()
    return track_input(open_input(shared / "data/videos" / clip), load_model()).take


def test_blinks_behind_glasses_shut_the_eyes(shared):
    take = take_of(shared, "blinks/000001M_FBN.mp4")
    lids = take.weights[:, INDEX["eyeBlinkLeft"]]
    assert all(lids[np.abs(take.times - time) < 0.3].max() > 0.8 for time in (1.4, 3.0, 4.5))
    assert np.median(lids) < 0.05


def test_narrow_eyes_are_open_between_blinks(shared):
    lids = take_of(shared, "blinks/000002M_FNN.mp4").weights[:, [INDEX["eyeBlinkLeft"], INDEX["eyeBlinkRight"]]]
    assert np.percentile(lids, 20, axis=0).max() < 0.05 and lids.max(axis=0).min() > 0.8


@pytest.mark.parametrize(("clip", "smiles"), [("01-01-03-01-01-02-05", True), ("01-01-04-02-01-02-05", False)])
def test_a_happy_actor_smiles_and_a_sad_one_does_not(shared, clip, smiles):
    share = analyse(take_of(shared, f"emotions/{clip}.mp4"), None).units.presence_of(12).mean()
    assert share > 0.5 if smiles else share == 0


def test_a_clip_that_is_upside_down_gives_the_same_expression(shared):
    clip = "emotions/01-01-03-01-01-02-05.mp4"
    upright, footage = take_of(shared, clip), open_input(shared / "data/videos" / clip)
    pictures = [replace(each, pixels=each.pixels[::-1, ::-1]) for each in footage.frames()]
    turned = track_input(replace(footage, frames=lambda: iter(pictures)), load_model()).take
    assert np.abs(turned.weights - upright.weights)[:, INDEX["mouthSmileLeft"]].mean() < 0.05


def test_clutter_on_a_desk_is_not_counted_as_a_face(shared):
    assert not any("faces" in note for note in take_of(shared, "awkward/changeLighting.wmv").notes)


def test_a_blink_is_not_taken_for_a_wink(shared):
    lids = take_of(shared, "blinks/000001M_FTN.mp4").weights[:, [INDEX["eyeBlinkLeft"], INDEX["eyeBlinkRight"]]]
    assert lids.max() > 0.8 and np.ptp(lids, axis=1).max() < 0.4


# The frame in the middle of each b and p, found by looking and from the sound.
PLOSIVES = {
    "bbaf2n": (23, 29),
    "brbk7n": (12, 24),
    "lbax4n": (18,),
    "pwij3p": (11, 43),
    "sbia1a": (20,),
    "id2_vcd_swwp2s": (32,),
}


@pytest.mark.parametrize(("clip", "frames"), PLOSIVES.items())
def test_lips_shut_for_each_spoken_b_and_p(shared, clip, frames):
    weights = take_of(shared, f"speech/{clip}.mpg").weights
    parting = [INDEX[name] for name in ("jawOpen", "mouthLowerDownLeft", "mouthUpperUpLeft", "mouthFunnel")]
    opening = weights[:, parting].sum(axis=1) - weights[:, INDEX["mouthClose"]]
    assert all(opening[frame] < 0.01 and opening[frame : frame + 5].max() > 0.1 for frame in frames)
