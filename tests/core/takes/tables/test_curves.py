"""Meta Quest's, Audio2Face's and MetaHuman's own names, and tables of action units."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from face_dynamics.core.channels import CHANNELS


def sided(names):
    return [word.replace("*", side) for word in names.split() for side in ("LR" if "*" in word else "-")]


QUEST = sided("""
    BrowLowerer* CheekPuff* CheekRaiser* CheekSuck* ChinRaiserB ChinRaiserT Dimpler* EyesClosed* EyesLookDown*
    EyesLookLeft* EyesLookRight* EyesLookUp* InnerBrowRaiser* JawDrop JawSidewaysLeft JawSidewaysRight JawThrust
    LidTightener* LipCornerDepressor* LipCornerPuller* LipFunneler*B LipFunneler*T LipPressor* LipPucker* LipStretcher*
    LipSuck*B LipSuck*T LipTightener* LipsToward LowerLipDepressor* MouthLeft MouthRight NoseWrinkler* OuterBrowRaiser*
    UpperLidRaiser* UpperLipRaiser* TongueOut TongueRetreat""")
AUDIO2FACE = sided("""
    browLower* innerBrowRaiser* outerBrowRaiser* eyesLookLeft eyesLookRight eyesLookUp eyesLookDown eyesClose*
    eyesUpperLidRaiser* squint* cheekRaiser* cheekPuff* noseWrinkler* jawDrop jawDropLipTowards jawThrust jawSlideLeft
    jawSlideRight mouthSlideLeft mouthSlideRight dimpler* lipCornerPuller* lipCornerDepressor* lipStretcher*
    upperLipRaiser* lowerLipDepressor* chinRaiser lipPressor pucker funneler lipSuck""")
METAHUMAN = sided("""
    browDown* browLateral* browRaiseIn* browRaiseOuter* eyeBlink* eyeCheekRaise* eyeLookDown* eyeLookLeft* eyeLookRight*
    eyeLookUp* eyeSquintInner* eyeWiden* jawChinRaiseD* jawChinRaiseU* jawFwd jawLeft jawOpen jawOpenExtreme jawRight
    mouthCheekBlow* mouthCornerDepress* mouthCornerPull* mouthDimple* mouthFunnelD* mouthFunnelU* mouthLeft mouthRight
    mouthLipsPress* mouthLipsPurseD* mouthLipsPurseU* mouthLipsTogetherD* mouthLipsTogetherU* mouthLowerLipDepress*
    mouthLowerLipRollIn* mouthLowerLipShiftLeft mouthStretch* mouthStretchLipsClose* mouthUpperLipRaise*
    mouthUpperLipRollIn* noseWrinkle* tongueOut""")


def openxr(name):
    return f"XR_FACE_EXPRESSION2_{re.sub(r'(?<=[a-z])(?=[A-Z])', '_', name).upper()}_FB"


SETS = {
    "quest": (QUEST, str),
    "openxr": (QUEST, openxr),
    "audio2face": (AUDIO2FACE, str),
    "metahuman": (METAHUMAN, "CTRL_expressions_{}".format),
    "unreal": (METAHUMAN, lambda name: f"ctrl_expressions_{name.lower()}"),
}


def table(names, values):
    return f"{','.join(names)}\n{','.join(map(str, values))}\n"


def moved(take):
    return {name: round(weight, 6) for name, weight in zip(CHANNELS, take.weights[0], strict=True) if weight > 0}


@pytest.mark.parametrize("tracker", SETS)
def test_every_channel_is_read_and_full_curves_give_no_more_than_full_weights(read, tracker):
    names, spell = SETS[tracker]
    weights = moved(read(table(map(spell, names), [1] * len(names))))
    assert set(CHANNELS) - set(weights) == ({"mouthShrugUpper", "tongueOut"} if names is AUDIO2FACE else set())
    assert max(weights.values()) == 1


@pytest.mark.parametrize("tracker", SETS)
def test_the_curves_of_the_left_side_move_all_of_that_side_and_none_of_the_other(read, tracker):
    names, spell = SETS[tracker]
    values = [int(bool(re.search("(L[BT]?|Left)$", name))) for name in names]
    weights = moved(read(table(map(spell, names), values)))
    right = {name for name in weights if name.endswith("Right")}
    assert right == ({"eyeLookInRight"} if names is AUDIO2FACE else set())  # It has one gaze for both eyes.
    assert (weights["mouthSmileLeft"], weights["jawLeft"], weights["browInnerUp"]) == (1, 1, 0.5)


@pytest.mark.parametrize(
    ("curves", "expected"),
    [
        ({"EyesLookLeftL": 0.3, "EyesLookLeftR": 0.4}, {"eyeLookOutLeft": 0.3, "eyeLookInRight": 0.4}),
        ({"eyeLookRightL": 0.3, "eyeLookRightR": 0.4}, {"eyeLookInLeft": 0.3, "eyeLookOutRight": 0.4}),
        ({"eyesLookRight": 0.3}, {"eyeLookInLeft": 0.3, "eyeLookOutRight": 0.3}),
        ({"LipSuckLB": 0.2, "LipSuckRB": 0.6, "ChinRaiserT": 1}, {"mouthRollLower": 0.4, "mouthShrugUpper": 1}),
        ({"jawDrop": 0.2, "jawDropLipTowards": 0.5}, {"jawOpen": 0.5, "mouthClose": 0.3}),
        ({"jawOpen": 0.4, "mouthLipsTogetherUL": 1}, {"jawOpen": 0.4, "mouthClose": 0.4}),
        ({"jawOpen": 0, "mouthLipsTogetherUL": 1}, {}),
        ({"jawOpen": 40, "mouthLipsTogetherUL": 50}, {"jawOpen": 0.4, "mouthClose": 0.2}),
        ({"cheekPuff_L": 0.2, "cheekPuff_R": 0.4}, {"cheekPuff": 0.3}),
        ({"cheekPuff": 0.1, "cheekPuff_R": 0.4}, {"cheekPuff": 0.1}),
    ],
)
def test_curves_combine_into_channels_in_csv_and_json(read, curves, expected):
    assert moved(read(table(curves, curves.values()))) == expected
    assert moved(read({"facsNames": list(curves), "weightMat": [list(curves.values())]})) == expected


@pytest.mark.parametrize("step", [0.04, 40])
def test_libreface_is_read_from_its_intensities_and_times(read, step):
    header = "frame_idx,frame_time_in_ms,pitch,au_1,au_10,au_12,au_1_intensity,au_12_intensity,facial_expression"
    take = read(f"{header}\n0,0,3,1,1,1,3,0.5,Happiness\n1,{step},3,1,1,1,3,0.5,Happiness\n")
    assert moved(take) == {"browInnerUp": 0.6, "mouthSmileLeft": 0.1, "mouthSmileRight": 0.1}
    assert_allclose(take.times, [0, 0.04])
    assert "AU10" in take.notes[0]


def test_older_py_feat_may_repeat_its_frame_column(read):
    take = read("frame,AU26,frame\n0,0.4,0\n2,0.5,2\n", fps=10)
    assert_allclose([take.times, np.nanmax(take.weights, axis=1)], [[0, 0.2], [0.4, 0.5]])


def test_units_may_have_one_digit_or_a_side_and_those_left_out_are_named(read):
    take = read("AU1,AU12_L,AU12_R,AU11,FaceScore\n0.3,0.8,0.2,1,1\n")
    assert moved(take) == {"browInnerUp": 0.3, "mouthSmileLeft": 0.8, "mouthSmileRight": 0.2}
    assert "AU11" in take.notes[0]


def test_of_two_py_feat_faces_one_is_followed_in_whichever_order_they_come(read):
    rows = []
    for frame in range(8):
        faces = [f"{10 + 20 * frame},50,100,0.9,{frame}", f"500,50,80,0.1,{frame}"][: 1 if frame == 3 else 2]
        rows += faces[:: 1 if frame % 2 else -1]
    take = read("\n".join(["FaceRectX,FaceRectY,FaceRectWidth,AU26,frame", *rows]), fps=10)
    assert_allclose(np.nanmax(take.weights, axis=1), [0.9] * 8)
    assert "2 faces" in take.notes[0]
