"""One module for each protocol. To add one, list it here and in `options.APPS`."""

import struct
from collections.abc import Callable

from ..sample import Sample
from . import face_cap, ifacialmocap, live_link_face, vmc, vtube_studio

Decoder = Callable[[bytes], list[Sample]]
"""From one sender's next packet to the samples that it completes. It raises one of `FAULTS` for a bad packet."""

FAULTS = (ValueError, LookupError, TypeError, OverflowError, RecursionError, struct.error)

DECODERS: dict[str, Callable[[], Decoder]] = {
    "live_link_face": lambda: live_link_face.decode,
    "ifacialmocap": lambda: ifacialmocap.decode,
    "vtube_studio": lambda: vtube_studio.decode,
    "vmc": lambda: vmc.Frames().decode,
    "face_cap": lambda: face_cap.Frames().decode,
}
"""Each makes a decoder for one sender."""

HELLOS: dict[str, Callable[[int, bool], list[tuple[bytes, int]]]] = {
    "ifacialmocap": ifacialmocap.hellos,
    "vtube_studio": vtube_studio.hellos,
}
"""From our port, and whether samples are arriving, to what the phone is sent each second, and on which port."""
