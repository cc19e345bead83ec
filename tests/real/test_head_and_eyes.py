import bpy
import numpy as np
import pytest
from posed import TURNS, carried_by, degrees_apart, import_motion, in_world, looks, points_at, turn_between
from real.rigs import RIGS, load_rig

import face_dynamics

# The object and vertex group of each rig's left eyeball.
LEFT_EYES = {
    "facecap_avatar": ("HeadMeshes", "LeftEye_Joint"),
    "facecap_mask": ("EyeLeft", None),
    "ready_player_me": ("EyeLeft", None),
    "rocketbox": ("m004_hipoly_81_bones_opacity", "Bip01 LEye"),
    "vroid": ("Face", "LeftEye"),
}


@pytest.fixture(scope="module", autouse=True)
def registered():
    face_dynamics.register()
    yield
    face_dynamics.unregister()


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
def test_the_left_eyeball_turns_outwards_once(shared, tmp_path, name):
    load_rig(shared, name)
    owner, group = LEFT_EYES[name]
    ball = bpy.data.objects[owner]
    vertices = carried_by(ball, group) if group else slice(None)
    import_motion(tmp_path, weights=looks(2, eyeLookOutLeft=[0, 1]))
    before, after = (points_at(ball, frame)[vertices] for frame in (1, 2))
    x, y, z = turn_between(before, after).as_rotvec()
    print(name, x, y, z, np.linalg.norm(after - before, axis=1).mean())
    assert before[:, 0].mean() > 0
    assert 0.25 < z < 0.8
    assert np.hypot(x, y) < 0.1
