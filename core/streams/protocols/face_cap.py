"""Face Cap's OSC: `/W` has a shape's number and weight, and `/HR` the head's angles, as in its TXT files."""

from ...channels import INDEX
from ..sample import ANGLES, BadPacket, Sample, arkit_angles, no_values, plausible
from .osc import messages


def _both(*shapes: str) -> list[str]:
    return [shape + side for shape in shapes for side in ("Left", "Right")]


_SHAPES = (
    *("browInnerUp", *_both("browDown", "browOuterUp")),
    *_both("eyeLookUp", "eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeBlink", "eyeSquint", "eyeWide"),
    *("cheekPuff", *_both("cheekSquint", "noseSneer"), "jawOpen", "jawForward", *_both("jaw")),
    *("mouthFunnel", "mouthPucker", *_both("mouth")),
    *("mouthRollUpper", "mouthRollLower", "mouthShrugUpper", "mouthShrugLower", "mouthClose"),
    *_both("mouthSmile", "mouthFrown", "mouthDimple", "mouthUpperUp", "mouthLowerDown", "mouthPress", "mouthStretch"),
    "tongueOut",
)
_COLUMNS = {number: INDEX[name] for number, name in enumerate(_SHAPES)}


class Frames:
    """Gathers messages into samples. Nothing marks a frame's end, so it is the last shape, or one that comes again."""

    def __init__(self) -> None:
        self._values, self._fresh = no_values(), dict[int, float]()

    def decode(self, packet: bytes) -> list[Sample]:
        values, fresh, samples = self._values.copy(), dict(self._fresh), []
        for address, arguments in messages(packet, ("/W", "/HR")):
            if address == "/HR":
                values[ANGLES] = arkit_angles(*arguments)
                continue
            number, weight = arguments
            if number not in _COLUMNS:
                raise BadPacket
            if number in fresh and next(reversed(fresh)) != number:
                samples.append(Sample(values.copy()))
                fresh = {}
            values[_COLUMNS[number]] = fresh[number] = float(plausible(weight))
        if len(_SHAPES) - 1 in fresh:
            samples += [Sample(values.copy())] if len(fresh) > 1 else []  # Alone, it is a repeat.
            fresh = {}
        self._values, self._fresh = values, fresh
        return samples
