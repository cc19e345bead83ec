"""Listening on a UDP port, without a thread and without waiting."""

import errno
import select
import socket
import time
from contextlib import suppress
from dataclasses import replace

from ..errors import FaceDynamicsError
from .addresses import own_addresses, phone_address
from .following import SILENCE, SenderFollower
from .options import APPS, EVERY_ADDRESS, checklist
from .protocols import HELLOS
from .sample import Sample

_LARGEST_PACKET = 65_535
_QUEUE_BYTES = 1 << 22  # The system holds this much while the program is busy, or as much as it allows.
_BUSY_SHARE, _LEAST_BUSY, _MOST_BUSY = 0.25, 0.004, 0.05  # of the time between polls, and seconds, spent reading
_LONGEST_INTERVAL = 1 / 15  # seconds between the samples of the slowest sender
_LONGEST_DRAIN = 1.0  # seconds of processor time
_HELLO_INTERVAL = 1.0  # seconds


class Receiver:
    """Listens from when it is made until `close`. It sends nothing but hellos, and those only to `phone`.

    A `port` of 0 lets the system choose. Raises FaceDynamicsError if the port is taken or an address is wrong.
    """

    def __init__(self, protocol: str, host: str, port: int, phone: str = "") -> None:
        self.protocol, self._phone = protocol, phone_address(phone) if phone else None
        self._follower = SenderFollower(protocol, self._phone[0] if self._phone else None)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _QUEUE_BYTES)
            self._socket.bind((host, port))
        except (OSError, TypeError) as error:  # The second is for a name that cannot be encoded.
            self.close()
            if getattr(error, "errno", None) == errno.EADDRINUSE:
                cause = f"Port {port} is in use. Close the program that listens there, or choose another port."
            else:
                cause = f"Cannot listen on {host}, port {port} ({error}). Give an address of this computer."
            raise FaceDynamicsError(cause) from error
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]
        self.addresses = own_addresses() if host in ("", EVERY_ADDRESS) else [host]
        """What to type into the phone."""
        self._polled, self._greeted = time.perf_counter(), -float("inf")

    @property
    def sender(self) -> str:
        """For the user; empty until one is followed."""
        name, address = self._follower.name, self._follower.address
        return "" if not address else f"{name} at {address[0]}" if name else address[0]

    def advice(self) -> list[str]:
        """For the user: what to check when no sample comes."""
        if self._follower.unreadable and not self.sender:
            return [f"Packets arrive that are not {APPS[self.protocol].label}'s.", APPS[self.protocol].advice]
        return checklist(self.protocol)

    def wait(self, seconds: float) -> bool:
        """Wait for a packet, for this long at most, and tell whether one is there."""
        return bool(select.select([self._socket], [], [], seconds)[0])

    def poll(self) -> list[Sample]:
        """The samples that have come, late ones too. Under a flood it returns in time, and leaves the rest queued."""
        start, samples = time.perf_counter(), []
        self._greet(start)
        deadline = start + min(max(_BUSY_SHARE * (start - self._polled), _LEAST_BUSY), _MOST_BUSY)
        while True:
            try:
                samples += self._follower.accept(*self._socket.recvfrom(_LARGEST_PACKET), start)
            except ConnectionResetError:  # Windows reports here that a hello found no one.
                pass
            except OSError:
                break
            if time.perf_counter() > deadline:
                break
        # Samples that queued up came one after another, and not at once.
        now = time.perf_counter()
        step = min((now - self._polled) / max(len(samples), 1), _LONGEST_INTERVAL)
        self._polled = now
        return [replace(each, arrival=now - step * age) for age, each in enumerate(reversed(samples))][::-1]

    def drain(self) -> list[Sample]:
        """What is still queued, for the end of a recording. A flood delays it by a moment only."""
        samples, deadline = [], time.process_time() + _LONGEST_DRAIN
        while self.wait(0) and time.process_time() < deadline:
            samples += self.poll()
        return samples

    def close(self) -> None:
        self._socket.close()

    def _greet(self, now: float) -> None:
        if self._phone and self.protocol in HELLOS and now - self._greeted >= _HELLO_INTERVAL:
            self._greeted, (host, port) = now, self._phone
            for hello, usual_port in HELLOS[self.protocol](self.port, now - self._follower.heard < SILENCE):
                with suppress(OSError):  # The phone is off the network, which the silence shows.
                    self._socket.sendto(hello, (host, port or usual_port))
