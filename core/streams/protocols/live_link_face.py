"""Live Link Face's ARKit packets: a device, a subject, a timecode, and the 61 values of a row of its CSV."""

import struct
from collections.abc import Iterator

import numpy as np

from ...channels import INDEX
from ...phrases import excerpt
from ...takes import gaze
from ...takes.formats.live_link_face import VALUES, has_face
from ...takes.tables import head_pose
from ...takes.tables.timing import TIMECODE_RATE
from ...takes.take import Take, held
from ..sample import ANGLES, BadPacket, Sample, no_values, plausible

_VERSION, _COUNT = 6, 61
_LENGTH = struct.Struct(">I")
_TIMECODE = struct.Struct(">ifii")  # frame, subframe, and the rate as a fraction
_BODY = struct.Struct(f">B{_COUNT}f")
_COLUMNS = np.array([INDEX[name] for name in VALUES])
_DEVICE, _SUBJECT = b"FACED000-0000-4000-8000-000000000000", b"FaceDynamics"


def decode(packet: bytes) -> list[Sample]:
    """With no face, the packet ends after the timecode."""
    if packet[0] != _VERSION:
        raise BadPacket
    subject = 1 + _LENGTH.size + _LENGTH.unpack_from(packet, 1)[0]
    timecode = subject + _LENGTH.size + _LENGTH.unpack_from(packet, subject)[0]
    frame, subframe, rate, denominator = _TIMECODE.unpack_from(packet, timecode)
    if rate <= 0 or denominator <= 0 or not 0 <= subframe <= 1:
        raise BadPacket
    values = no_values()
    if (body := packet[timecode + _TIMECODE.size :]) not in (b"", b"\0"):
        count, *numbers = _BODY.unpack(body)
        if count != _COUNT:
            raise BadPacket
        row = plausible(numbers)
        values[_COLUMNS], values[ANGLES] = row[: len(_COLUMNS)], row[ANGLES]
    name = packet[subject + _LENGTH.size : timecode].decode(errors="replace")
    return [Sample(values, (frame + subframe) * denominator / rate, excerpt(name))]


def encode(take: Take, start: float = 0.0) -> Iterator[bytes]:
    """A packet for each sample, with a timecode that counts from `start` seconds. What was not measured is 0."""
    opening = bytes([_VERSION]) + b"".join(_LENGTH.pack(len(text)) + text for text in (_DEVICE, _SUBJECT))
    weights, head = (np.nan_to_num(held(part)) for part in (take.weights, head_pose.to_angles(take.rotations)))
    right, left = (-gaze.gaze_angles(weights[:, gaze.columns(side)]) for side in reversed(gaze.SIDES))
    for index, seen in enumerate(has_face(take)):
        frame, subframe = divmod((start + take.times[index]) * TIMECODE_RATE, 1)
        row = (*weights[index, _COLUMNS], *head[index], *right[index], 0, *left[index], 0)
        body = _BODY.pack(_COUNT, *row) if seen else b""
        yield opening + _TIMECODE.pack(int(frame), subframe, TIMECODE_RATE, 1) + body
