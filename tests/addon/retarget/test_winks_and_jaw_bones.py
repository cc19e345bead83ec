"""Which keys close each eye, and when the jaw's bone turns as well as its key."""

import bpy
import numpy as np
import pytest
from support.driven import JAW, TAKE, drive, jaw_degrees
from support.posed import points_at

ops = bpy.ops.face_dynamics

WINKS = {
    "one wink, named left": {"まばたき": (1, 1), "ウィンク２": (0, 1)},
    "one wink, named right": {"まばたき": (1, 1), "ウィンク右": (1, 0)},
    "two, crossed": {"まばたき": (1, 1), "ウィンク２": (0, 1), "ｳｨﾝｸ２右": (1, 0)},
    "two, crossed, and no blink": {"ウィンク": (0, 1), "ウィンク右": (1, 0)},
    "both sets, for one eye": {"まばたき": (1, 1), "ウィンク２": (0, 1), "ウィンク右": (0, 1)},
    "a plain and a smiling one": {"まばたき": (1, 1), "ウィンク２": (1, 0), "ウィンク右": (0, 0.5)},
    "VRM": {"Blink": (1, 1), "Blink_R": (0, 1)},
    "ARKit": {"eyeBlink": (1, 1), "eyeBlinkLeft": (1, 0)},
}


@pytest.mark.slow
@pytest.mark.parametrize("keys", WINKS)
@pytest.mark.parametrize("turn", [0, 3])
def test_each_eye_closes_by_its_own_channel_whatever_winks_the_rig_has(head, keys, turn):
    for name, (left, right) in WINKS[keys].items():
        head.key(name, left * head.left + right * head.right)
    head.key("あ", head.jaw)
    head.rig.rotation_euler.z = turn
    bpy.context.view_layer.update()
    head.play()
    head.rig.rotation_euler.z = 0
    np.testing.assert_allclose(head.shown(), list(TAKE.values()), atol=2e-3)
    head.assert_exports()


def test_a_blink_is_not_played_by_two_smiling_winks(head):
    for name, shape in {
        "まばたき": head.left + head.right,
        "ウィンク": head.left / 2,
        "ウィンク右": head.right / 2,
    }.items():
        head.key(name, shape)
    head.play()
    left, right, _ = head.shown()
    assert [left[1], right[1]] == pytest.approx([1, 1], abs=1e-3) and left[2] > right[2] + 0.4
    ops.simulate()
    np.testing.assert_allclose(head.shown()[:2], [left, right], atol=0.02)
    head.assert_exports()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bone", "key", "share", "degrees"),
    [
        ("CC_Base_JawRoot", "Jaw_Open", 0.3, 31),
        ("CC_Base_JawRoot", "A25_Jaw_Open", 0.05, 31),
        ("CC_Base_JawRoot", "Mouth_Open", 0.05, 31),
        ("CC_Base_JawRoot", "Jaw_Open", 1.4, 0),
        ("jaw", "jawOpen", 0.05, 22),
        ("jaw", "jawOpen", 1, 0),
    ],
)
def test_the_jaw_bone_turns_where_the_key_only_adjusts_the_lips(head, bone, key, share, degrees):
    head.jaw_bone(bone)
    head.key(key, share * head.jaw)
    head.play()
    assert jaw_degrees(head, bone) == pytest.approx(degrees, abs=0.5)
    drop = (head.rest - points_at(head.face, len(JAW)))[head.chin, 2].max()
    assert 0.02 < drop < 0.065
    head.assert_exports()
    ops.simulate()
    assert (head.rest - points_at(head.face, len(JAW)))[head.chin, 2].max() == pytest.approx(drop, abs=0.005)


def test_a_jaw_bone_that_its_key_drives_is_left_to_it(head):
    bone = head.jaw_bone("CC_Base_JawRoot")
    key = head.key("Jaw_Open", 0.05 * head.jaw)
    bone.rotation_mode = "XYZ"
    drive(bone, "rotation_euler", "a/2", (key.id_data, key.path_from_id("value")), index=0)
    assert not head.retarget().notes
    head.play()
    assert jaw_degrees(head, bone.name) == pytest.approx(np.degrees(0.5))
