import pytest

from face_dynamics.core.channel_names import channel_of
from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.retarget.matching import match_names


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
        "eyeBlinking_Left",
        "Eye_Left_Blink",
        "EyesClosedL",
        "ctrl_expressions_eyeblinkl",
    ],
)
def test_a_channel_is_recognised_in_any_spelling(name):
    assert channel_of(name) == "eyeBlinkLeft"


@pytest.mark.parametrize(
    ("name", "channel"),
    [
        ("mouthClosed", "mouthClose"),
        ("JawOpened", "jawOpen"),
        ("mouthSmiling_R", "mouthSmileRight"),
        ("Cheeks_Puffed", "cheekPuff"),
        ("BrowsDown_Left", "browDownLeft"),
        ("eyebrowInnerUp", "browInnerUp"),
        ("mouthShruggedUpper", "mouthShrugUpper"),
        ("mouthPressed.L", "mouthPressLeft"),
    ],
)
def test_other_forms_of_a_word_name_the_same_channel_and_key(name, channel):
    assert channel_of(name) == channel
    assert [(link.channel, link.target) for link in match_names([name])] == [(channel, name)]


def test_every_channel_spells_itself():
    assert tuple(map(channel_of, CHANNELS)) == CHANNELS


@pytest.mark.parametrize(
    "name", ["", "12", "_neutral", "eyeBlink", "cheekPuff_L", "L_cheekPuff", "jawOpen_mouthClose", "Jaw Left-Right"]
)
def test_parts_and_mixtures_of_channels_are_not_channels(name):
    assert channel_of(name) is None
