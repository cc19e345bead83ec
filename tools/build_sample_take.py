"""Write samples/take.csv: a scripted six seconds of noticing something, saying so, smiling and winking."""

from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator

from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.takes.formats import write_take
from face_dynamics.core.takes.gaze import set_gaze
from face_dynamics.core.takes.tables.head_pose import from_angles
from face_dynamics.core.takes.take import Take

OUTPUT = Path(__file__).parents[1] / "samples" / "take.csv"
TIMES = np.arange(361) / 60

MOUTHS = {
    "rest": {},
    "ah": {"jawOpen": 0.5, "mouthLowerDown": 0.3, "mouthUpperUp": 0.12},
    "eh": {"jawOpen": 0.26, "mouthLowerDown": 0.35, "mouthStretch": 0.22, "mouthUpperUp": 0.15},
    "ee": {"jawOpen": 0.1, "mouthLowerDown": 0.35, "mouthStretch": 0.3, "mouthDimple": 0.25, "mouthUpperUp": 0.2},
    "oh": {"jawOpen": 0.36, "mouthFunnel": 0.55, "mouthPucker": 0.3},
    "oo": {"jawOpen": 0.1, "mouthFunnel": 0.25, "mouthPucker": 0.75},
    "m": {"mouthPress": 0.4, "mouthRollLower": 0.2, "mouthRollUpper": 0.15},
    "f": {"jawOpen": 0.06, "mouthRollLower": 0.5, "mouthUpperUp": 0.22},
    "t": {"jawOpen": 0.1, "mouthLowerDown": 0.2, "mouthUpperUp": 0.1},
}
# "Oh! ... Who made my face move?"
SPEECH = {
    **{0: "rest", 0.95: "rest", 1.12: "ah", 1.3: "oh", 1.5: "oo", 1.72: "rest", 1.9: "rest"},
    **{2.06: "oo", 2.2: "oo", 2.3: "m", 2.43: "eh", 2.55: "t", 2.64: "m", 2.77: "ah", 2.88: "ee"},
    **{2.99: "f", 3.13: "eh", 3.25: "ee", 3.34: "t", 3.44: "m", 3.58: "oo", 3.72: "oo", 3.83: "f", 4.0: "rest"},
    **{6: "rest"},
}
SMILE = {3.85: 0, 4.2: 0.85, 5.2: 0.9, 5.9: 0.2}
SURPRISE = {0.9: 0, 1.1: 0.85, 1.5: 0.7, 1.9: 0, 3.0: 0, 3.15: 0.4, 3.4: 0.2, 3.6: 0.55, 4.1: 0.15, 5.5: 0}
PUZZLE = {1.7: 0, 2.05: 0.55, 2.7: 0.4, 3.05: 0}
WINK = {4.6: 0, 4.72: 1, 4.92: 1, 5.12: 0}
BLINKS = (0.42, 1.75, 3.9, 5.6)

# Degrees: to the performer's left, up, and to the right shoulder.
YAW = {0: 0, 0.3: 0, 0.8: 19, 1.6: 17, 2.05: -4, 2.9: -7, 3.7: 2, 4.5: 0, 4.8: -7, 5.3: -5, 6: 0}
PITCH = {0: 0, 0.9: -1, 1.15: 7, 1.6: 3, 2.15: -5, 2.45: -1, 2.8: -4, 3.0: 2, 3.2: -5, 3.7: 4, 4.4: 2, 4.8: -5, 6: 0}
ROLL = {0: 0, 0.8: -3, 1.6: -2, 2.4: 6, 3.2: 4, 4.1: -2, 4.8: -8, 5.3: -6, 6: 0}
# Where the eyes aim in the world: they jump first, then hold the target while the head turns.
AIM = {0.22: 0, 0.3: 24, 1.66: 24, 1.76: 0, 2.5: 0, 2.56: -14, 2.9: -14, 2.97: 0}


def curve(keys, at=TIMES):
    """Eased through {seconds: value}, and held before and after."""
    times = list(keys)
    return PchipInterpolator(times, list(keys.values()))(at.clip(times[0], times[-1]))


def performance():
    weights = np.zeros((len(TIMES), len(CHANNELS)))

    def add(stem, values):
        for name in (stem, f"{stem}Left", f"{stem}Right"):
            if name in INDEX:
                weights[:, INDEX[name]] += values

    for stem in sorted({stem for mouth in MOUTHS.values() for stem in mouth}):
        add(stem, curve({time: MOUTHS[mouth].get(stem, 0) for time, mouth in SPEECH.items()}))
    for keys, shares in (
        (SMILE, {"mouthSmile": 0.9, "cheekSquint": 0.5, "eyeSquint": 0.35, "mouthUpperUp": 0.2, "jawOpen": 0.08}),
        (SURPRISE, {"browInnerUp": 1, "browOuterUp": 0.9, "eyeWide": 0.7}),
        (PUZZLE, {"browDownRight": 1, "browOuterUpLeft": 0.9, "eyeSquintRight": 0.6, "noseSneerRight": 0.3}),
        (WINK, {"eyeBlinkLeft": 1, "cheekSquintLeft": 0.4, "browDownLeft": 0.35, "mouthLeft": 0.2}),
    ):
        for stem, share in shares.items():
            add(stem, share * curve(keys))
    for start in BLINKS:
        add("eyeBlink", curve({start: 0, start + 0.07: 1, start + 0.1: 1, start + 0.26: 0}))

    yaw, pitch, roll = (np.radians(curve(keys)) for keys in (YAW, PITCH, ROLL))
    set_gaze(weights, np.column_stack([np.radians(curve(AIM)) - yaw, -pitch]))
    places = np.column_stack([0.05 * yaw - 0.1 * roll, np.zeros(len(TIMES)), 0.5 + 0.1 * pitch])
    return Take(TIMES, weights.clip(0, 1), from_angles(np.column_stack([yaw, pitch, roll])), places)


if __name__ == "__main__":
    write_take(performance(), OUTPUT)
