"""The Virtual Motion Capture protocol: OSC with blend shapes by name, and a humanoid's bones in Unity's axes."""

import math

import numpy as np

from ...arrays import Floats
from ...channel_names import channel_of
from ...channels import INDEX
from ...geometry import rotations
from ...takes import gaze
from ...takes.tables import head_pose
from ...takes.take import FACING_CAMERA
from ..sample import ANGLES, BadPacket, Sample, no_values, plausible
from .osc import messages

_SHAPE, _APPLY, _BONE, _TIME = "/VMC/Ext/Blend/Val", "/VMC/Ext/Blend/Apply", "/VMC/Ext/Bone/Pos", "/VMC/Ext/T"
_NECK = ("Neck", "Head")
_EYES = {f"{side}Eye": side for side in gaze.SIDES}
_FROM_UNITY = np.array([1, -1, -1, 1])  # There, x is the avatar's right.
# VRM's own expressions, by their names in versions 0 and 1. They play the channels that are not sent by name.
_PRESETS = {
    ("a", "aa"): {"jawOpen": 0.7},
    ("i", "ih"): {"jawOpen": 0.1, "mouthStretchLeft": 0.6, "mouthStretchRight": 0.6},
    ("u", "ou"): {"mouthPucker": 1.0},
    ("e", "ee"): {"jawOpen": 0.3, "mouthStretchLeft": 0.4, "mouthStretchRight": 0.4},
    ("o", "oh"): {"jawOpen": 0.4, "mouthFunnel": 0.8},
    ("blink",): {"eyeBlinkLeft": 1.0, "eyeBlinkRight": 1.0},
    ("blink_l", "blinkleft"): {"eyeBlinkLeft": 1.0},
    ("blink_r", "blinkright"): {"eyeBlinkRight": 1.0},
    ("joy", "happy"): {"mouthSmileLeft": 1.0, "mouthSmileRight": 1.0},
    ("angry",): {"browDownLeft": 1.0, "browDownRight": 1.0},
    ("sorrow", "sad"): {"browInnerUp": 1.0, "mouthFrownLeft": 1.0, "mouthFrownRight": 1.0},
}
_PRESET_OF = {name: shares for names, shares in _PRESETS.items() for name in names}


class Frames:
    """Gathers messages until Apply. A value holds until it is sent again."""

    def __init__(self) -> None:
        self._shapes, self._bones, self._clock = dict[str, float](), dict[str, Floats](), math.nan

    def decode(self, packet: bytes) -> list[Sample]:
        shapes, bones, clock, samples = dict(self._shapes), dict(self._bones), self._clock, []
        for address, arguments in messages(packet, (_SHAPE, _APPLY, _BONE, _TIME)):
            if address == _SHAPE:
                name, weight = arguments
                if (key := channel_of(name) or str.lower(name)) in INDEX or key in _PRESET_OF:
                    shapes[key] = float(plausible(weight))
            elif address == _BONE and arguments[0] in (*_NECK, *_EYES):
                if not (quaternion := plausible(arguments[4:8]).reshape(4)).any():
                    raise BadPacket
                bones[arguments[0]] = rotations.normalised(quaternion * _FROM_UNITY)
            elif address == _TIME and not math.isfinite(clock := arguments[0]):
                raise BadPacket
            elif address == _APPLY and (shapes or bones):
                samples.append(Sample(_values(shapes, bones), clock))
                clock = math.nan
        self._shapes, self._bones, self._clock = shapes, bones, clock
        return samples


def _values(shapes: dict[str, float], bones: dict[str, Floats]) -> Floats:
    values, head = no_values(), FACING_CAMERA
    for name in shapes.keys() & _PRESET_OF.keys():
        for channel, share in _PRESET_OF[name].items():
            values[INDEX[channel]] = np.fmax(values[INDEX[channel]], share * shapes[name])
    for bone in bones.keys() & _EYES.keys():
        values[gaze.columns(_EYES[bone])] = gaze.eye_weights(bones[bone][None], gaze.FULL_TURN)[0]
    for name in shapes.keys() & INDEX.keys():
        values[INDEX[name]] = shapes[name]
    if joints := [bones[bone] for bone in _NECK if bone in bones]:
        for joint in joints:
            head = rotations.multiply(head, joint)
        values[ANGLES] = head_pose.to_angles(head[None])[0]
    return values
