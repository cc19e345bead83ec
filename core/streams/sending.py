"""Playing a take as a Live Link Face stream."""

import socket
import time
from datetime import datetime

from ..errors import FaceDynamicsError
from ..takes.take import Take
from .protocols.live_link_face import encode


def send_take(take: Take, host: str, port: int, speed: float = 1.0) -> None:
    """Send each sample at its time, `speed` times as fast. As on a phone, the timecode starts at the time of day."""
    now = datetime.now()
    packets = encode(take, 3600 * now.hour + 60 * now.minute + now.second + now.microsecond / 1e6)
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as outlet:
            address, start = (socket.gethostbyname(host), port), None
            for moment, packet in zip(take.times / speed, packets, strict=True):
                start = start or time.perf_counter()
                if (early := start + moment - time.perf_counter()) > 0:
                    time.sleep(early)
                outlet.sendto(packet, address)
    except (OSError, UnicodeError) as error:
        raise FaceDynamicsError(f"Cannot send to {host}, port {port} ({error}). Check the address.") from error
