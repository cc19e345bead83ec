import re

import bpy
import numpy as np
import pytest
from support.posed import TURNS, carried_by, degrees_apart, import_motion, in_world, looks, points_at, turn_between
from support.rigs import RIGS, load_rig

# The object and vertex group of each rig's left eyeball, and the radians that it turns with and without the rig's
# gaze keys. Keys that move an eyeball turn it as far as they were sculpted to; VRoid's iris is flat.
LEFT_EYES = {
    "facecap_avatar": ("HeadMeshes", "LeftEye_Joint", 0.61, 0.61),
    "facecap_mask": ("EyeLeft", None, 0.61, 0.61),
    "ready_player_me": ("EyeLeft", None, 0.41, 0.61),
    "rocketbox": ("m004_hipoly_81_bones_opacity", "Bip01 LEye", 0.35, 0.61),
    "vroid": ("Face", "LeftEye", 0.16, 0.17),
}

pytestmark = pytest.mark.usefixtures("registered")


def remove_gaze_keys():
    for obj in bpy.data.objects:
        keys = getattr(obj.data, "shape_keys", None)
        for key in list(keys.key_blocks) if keys else ():
            if re.search("look|eyesturn|eye_(left|right)_(left|right)", key.name.lower()):
                key.driver_remove("value")
                obj.shape_key_remove(key)


@pytest.mark.parametrize("name", RIGS)
def test_the_nose_points_where_the_performers_did(shared, tmp_path, name):
    rig = load_rig(shared, name)
    rest = points_at(rig.face, 1)
    nose = rig.corners.mean(axis=0) + np.array([0, 0, 0.6 * rig.mouth_width])
    near = np.argsort(np.linalg.norm(rest - nose, axis=1))[:150]
    import_motion(tmp_path, TURNS)
    for frame, turn in enumerate(TURNS, 1):
        assert degrees_apart(turn_between(rest[near], points_at(rig.face, frame)[near]), in_world(turn)) < 0.5


@pytest.mark.parametrize("name", LEFT_EYES)
@pytest.mark.parametrize("gaze_keys", [True, False])
def test_the_left_eyeball_turns_outwards_once(shared, tmp_path, name, gaze_keys):
    load_rig(shared, name)
    owner, group, by_keys, by_joint = LEFT_EYES[name]
    if not gaze_keys:
        remove_gaze_keys()
    ball = bpy.data.objects[owner]
    vertices = carried_by(ball, group) if group else slice(None)
    import_motion(tmp_path, weights=looks(2, eyeLookOutLeft=[0, 1]))
    before, after = (points_at(ball, frame)[vertices] for frame in (1, 2))
    assert before[:, 0].mean() > 0
    wanted = [0, 0, by_keys if gaze_keys else by_joint]
    np.testing.assert_allclose(turn_between(before, after).as_rotvec(), wanted, atol=0.02)
