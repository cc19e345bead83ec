"""The JSON of VTube Studio's iPhone app, which it sends for as long as it is asked to."""

import json
import math

from ..sample import ANGLES, BadPacket, Sample, arkit_angles, named_values, no_values

_PHONE_PORT = 21412
_SECONDS_ASKED = 5  # The app allows 0.5 to 10.


def hellos(port: int, is_arriving: bool) -> list[tuple[bytes, int]]:
    request = {"messageType": "iOSTrackingDataRequest", "time": _SECONDS_ASKED, "sentBy": "Face Dynamics"}
    return [(json.dumps(request | {"ports": [port]}).encode(), _PHONE_PORT)]


def decode(packet: bytes) -> list[Sample]:
    """The head's x is its yaw, and y its pitch. Its position has no documented unit, and is not read."""
    fields = json.loads(packet)
    if not math.isfinite(clock := fields["Timestamp"] / 1000):
        raise BadPacket
    if not fields["FaceFound"]:
        return [Sample(no_values(), clock)]
    values = named_values((shape["k"], shape["v"]) for shape in fields["BlendShapes"])
    values[ANGLES] = arkit_angles(*(float(fields["Rotation"][axis]) for axis in "yxz"))
    return [Sample(values, clock)]
