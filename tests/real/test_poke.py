"""On real rigs, the skin meets a ball that presses into the cheek and slides for ten seconds."""

import bpy
import pytest
from support.poking import Poke, touch_keys
from support.rigs import load_rig


@pytest.mark.parametrize("name", ["ict", "mblab", "ready_player_me", "rocketbox"])
def test_the_skin_meets_the_ball_with_few_keys(shared, registered, name):
    rig = load_rig(shared, name)
    poke = Poke(rig.face, rig.corners[0], seconds=10)
    bpy.ops.face_dynamics.simulate()
    print(name, len(touch_keys(rig.face)), "keys")
    poke.assert_met()
    assert len(touch_keys(rig.face)) <= 40
