import numpy as np

from face_dynamics.core.retarget.links import Link
from face_dynamics.core.retarget.sides import Movement, correct_sides


def test_keys_that_each_move_both_eyes_keep_their_channels():
    places = {"eyeBlink": 0.03, "browDown": 0.03, "mouthSmile": 0.025, "eyeLookOut": -0.00002}
    movements = {
        name + side: Movement(np.array([sign * x, 0, 0]), np.zeros(3), np.array([0, -1, 0]))
        for name, x in places.items()
        for side, sign in (("Left", 1), ("Right", -1))
    }
    links = [Link(name, name) for name in movements]
    assert correct_sides(links, movements) == links
