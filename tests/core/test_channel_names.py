import pytest

from face_dynamics.core.channel_names import channel_of
from face_dynamics.core.channels import CHANNELS


@pytest.mark.parametrize(
    "name",
    [
        "EyeBlinkLeft",
        "eyeBlink_L",
        "eyeBlink.L.001",
        "Eye_Blink_L",
        "eye blink left",
        "EYEBLINKLEFT",
        "L_eyeBlink",
        "A14_Eye_Blink_Left",
        "AK_09_EyeBlinkLeft",
        "blendShape1.eyeBlink_L",
        "facs_bs_EyeBlinkLeft_div2",
    ],
)
def test_a_channel_is_recognised_in_any_spelling(name):
    assert channel_of(name) == "eyeBlinkLeft"


def test_every_channel_spells_itself():
    assert tuple(map(channel_of, CHANNELS)) == CHANNELS


@pytest.mark.parametrize(
    "name", ["", "12", "_neutral", "eyeBlink", "cheekPuff_L", "L_cheekPuff", "jawOpen_mouthClose", "Jaw Left-Right"]
)
def test_parts_and_mixtures_of_channels_are_not_channels(name):
    assert channel_of(name) is None
