"""Takes on real rigs, judged by how the skin moves, and real key lists, judged by what their names say."""

import json

import bpy
import numpy as np
import pytest
from numpy.linalg import norm
from support.rigs import RIGS, load_rig, world_points
from support.taking import load, write_csv

from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.retarget.matching import match_names
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import read_offsets

POSES = ("rest", "eyeBlinkLeft", "jawOpen", "mouthLeft", "eyeLookOutLeft", "turn")

pytestmark = pytest.mark.usefixtures("registered")


def play_poses(folder):
    """Import a take that holds each of `POSES` for a second, and return the frame in the middle of each."""
    scene = bpy.context.scene
    lines = ["# Face Dynamics take 1", ",".join(["time,tracked,tx,ty,tz,qx,qy,qz,qw", *CHANNELS])]
    for sample in range(30 * len(POSES)):
        pose = POSES[sample // 30]
        half = np.radians(15) * (pose == "turn")  # Facing the camera is half a turn about its x axis.
        row = [sample / 30, 1, 0, 0, 0.5, np.cos(half), 0, np.sin(half), 0, *(int(name == pose) for name in CHANNELS)]
        lines.append(",".join(map(str, row)))
    (folder / "poses.csv").write_text("\n".join(lines) + "\n")
    assert bpy.ops.face_dynamics.import_take(filepath=str(folder / "poses.csv")) == {"FINISHED"}
    rate = scene.render.fps / scene.render.fps_base
    return {pose: round(scene.frame_start + (second + 0.5) * rate) for second, pose in enumerate(POSES)}


@pytest.mark.parametrize("name", RIGS)
def test_a_wink_jaw_mouth_and_head_go_the_performers_way(shared, tmp_path, name):
    rig = load_rig(shared, name)
    before = world_points(rig.face)
    middle, width = rig.corners.mean(axis=0), rig.mouth_width
    lips = norm(before - middle, axis=1) < 0.6 * width
    for obj in bpy.data.objects:  # Rocketbox comes with body motion, which would hide the take's.
        if obj.animation_data:
            obj.animation_data.action = None
    shown = {}
    for pose, frame in play_poses(tmp_path).items():
        bpy.context.scene.frame_set(frame)
        shown[pose] = (world_points(rig.face) - middle) / width
    rest = shown["rest"]
    wink, jaw, mouth, look, turn = (shown[pose] - rest for pose in POSES[1:])

    lid = wink[:, 2].argmin()
    assert wink[lid, 2] < -0.1 and rest[lid, 0] > 0.3 and rest[lid, 2] > 0.8
    assert np.abs(wink[rest[:, 0] < -0.3]).max() < -0.2 * wink[lid, 2]
    assert jaw[lips, 2].min() < -0.2
    assert mouth[lips, 0].max() > max(0.08, -3 * mouth[lips, 0].min())
    if name in ("mblab", "rocketbox", "vroid"):  # Their eyeballs are part of the face's mesh.
        travel = np.abs(look[:, 0]) * (rest[:, 0] > 0)
        eyeball = np.flatnonzero(travel > 0.5 * travel.max())
        assert look[eyeball[rest[eyeball, 1].argmin()], 0] > 0
    assert turn[lips, 0].mean() > 0.3


@pytest.mark.parametrize("name", ["mblab", "rocketbox", "vroid"])
@pytest.mark.parametrize(
    ("channels", "axis", "sign"),
    [
        (("eyeLookOutLeft", "eyeLookInRight"), 0, 1),
        (("eyeLookInLeft", "eyeLookOutRight"), 0, -1),
        (("eyeLookUpLeft", "eyeLookUpRight"), 2, 1),
    ],
)
def test_both_eyes_follow_a_glance(shared, tmp_path, name, channels, axis, sign):
    rig = load_rig(shared, name)
    bpy.context.scene.frame_set(bpy.context.scene.frame_start)
    rest = world_points(rig.face)
    load(write_csv(tmp_path / "glance.csv", [0, 1], **dict.fromkeys(channels, 1)))
    look = (world_points(rig.face) - rest)[:, axis] / rig.mouth_width
    for side in (1, -1):
        travel = np.abs(look) * (side * (rest[:, 0] - rig.corners[:, 0].mean()) > 0)
        eyeball = np.flatnonzero(travel >= 0.5 * travel.max())
        assert sign * look[eyeball[rest[eyeball, 1].argmin()]] > 0.02


def named(*starts):
    return {name for name in CHANNELS if name.startswith(starts)}


# What each list has no key for.
BEYOND = {
    "character_creator_mh": {"tongueOut"},
    "character_creator_ext": {"tongueOut"},
    "character_creator_std": {"tongueOut"},
    "character_creator_tra": {"tongueOut"},
    "daz_genesis9": set(),
    "daz_genesis81": set(),
    "mmd": named(
        "cheek", "nose", "eyeLook", "jawForward", "jawLeft", "jawRight", "mouthClose", "mouthDimple", "mouthLeft",
        "mouthRight", "mouthLowerDown", "mouthPress", "mouthRoll", "mouthShrug", "mouthUpperUp",
    ),
}  # fmt: skip

# Keys whose meaning is easily mistaken, with the channels that should raise them.
MEANINGS = {
    "character_creator_mh": {
        "Eye_Look_Left_L": {"eyeLookOutLeft"},
        "Eye_Look_Left_R": {"eyeLookInRight"},
        "Mouth_Corner_Pull_R": {"mouthSmileRight"},
        "Mouth_Funnel_DL": {"mouthFunnel"},
        "Mouth_Lips_Together_UR": {"mouthClose"},
        "Mouth_Mouth_Press_DL": {"mouthShrugLower"},
        "Mouth_Lips_Press_L": {"mouthPressLeft"},
    },
    "character_creator_ext": {
        "Eye_L_Look_R": {"eyeLookInLeft"},
        "Eye_R_Look_R": {"eyeLookOutRight"},
        "Mouth_Down_Lower_L": {"mouthLowerDownLeft"},
        "Mouth_Pucker_Down_R": {"mouthPucker"},
        "Cheek_Puff_R": {"cheekPuff"},
    },
    "character_creator_std": {"Jaw_L": {"jawLeft"}, "Brow_Raise_Inner_R": {"browInnerUp"}},
    "character_creator_tra": {"A11_Eye_Look_In_Left": {"eyeLookInLeft"}, "A31_Mouth_Left": {"mouthLeft"}},
    "daz_genesis9": {
        "facs_ctrl_JawLeft-Right": {"jawLeft"},
        "facs_ctrl_EyeLookUp-DownRight": {"eyeLookUpRight"},
        "facs_ctrl_EyeLookSide-SideLeft": {"eyeLookInLeft"},
        "facs_ctrl_CheekPuff": {"cheekPuff"},
        "facs_bs_CheekPuffLeft": set(),
        "facs_bs_MouthFunnelLowerLeft": set(),
    },
    "daz_genesis81": {"facs_jnt_EyesWideLeft": {"eyeWideLeft"}, "facs_bs_BrowInnerUpLeft_div2": set()},
    "mmd": {"ウィンク２": {"eyeBlinkLeft"}, "ｳｨﾝｸ２右": {"eyeBlinkRight"}, "まばたき": set(), "あ": {"jawOpen"}},
}


def test_each_listed_scheme_maps_all_that_it_can_express(shared):
    lists = json.loads((shared / "data" / "rigs" / "key_names.json").read_text(encoding="utf-8"))
    assert lists.keys() == BEYOND.keys()
    for scheme, names in lists.items():
        links = match_names(names)
        assert set(CHANNELS) - {link.channel for link in links} == BEYOND[scheme], scheme
        for key, channels in MEANINGS[scheme].items():
            assert key in names
            assert {link.channel for link in links if link.target == key and link.weight > 0} == channels, key


def test_only_one_of_rocketboxs_key_sets_is_driven(shared, tmp_path):
    face = load_rig(shared, "rocketbox").face
    play_poses(tmp_path)
    assert {link.target[:3] for link in face.face_dynamics_mapping.links} == {"AK_"}


# The Vive set's eye keys move brows and not eyeballs, and AU 24 closes the lips where mouthPress pulls their corners.
@pytest.mark.parametrize(
    ("prefixes", "unlike"), [(("SR_",), ("eyeLook", "eyeWide")), (("AU_", "HB_"), ("mouthPress",))]
)
def test_rocketboxs_other_sets_move_the_face_as_its_arkit_set_does(shared, prefixes, unlike):
    face = load_rig(shared, "rocketbox").face
    names = face.data.shape_keys.key_blocks.keys()
    truth = {link.channel: read_offsets(face, link.target).ravel() for link in match_names(names)}
    shapes = {}
    for link in match_names([name for name in names if name.startswith(prefixes)]):
        shapes[link.channel] = shapes.get(link.channel, 0) + link.weight * read_offsets(face, link.target).ravel()
    cosines = {name: shape @ truth[name] / norm(shape) / norm(truth[name]) for name, shape in shapes.items()}
    assert len(cosines) > 25
    assert not {name for name, cosine in cosines.items() if cosine < 0.2} - named(*unlike)
