"""Picking one sender's samples out of all the packets that arrive."""

from collections import deque

from .protocols import DECODERS, FAULTS, Decoder
from .sample import Sample

Address = tuple[str, int]

SILENCE = 2.0
"""Seconds without a sample after which a sender counts as lost."""

_MOST_CANDIDATES = 32  # senders whose unfinished frames are kept
_REPEAT = 0.008  # Seconds, half of a frame. The same sample again within this is a repeat, and later a held pose.


class SenderFollower:
    """Follows the first sender of a whole sample, or the first at `host`.

    An app that restarts sends from a new port, so after a silence the same name at the same host is followed there.
    """

    def __init__(self, protocol: str, host: str | None = None) -> None:
        self._new_decoder, self._host = DECODERS[protocol], host
        self._decoders: dict[Address, Decoder] = {}
        self._recent: deque[tuple[object, float]] = deque(maxlen=8)
        self.address: Address | None = None
        self.name = ""
        self.heard = -float("inf")
        """When its last sample came."""
        self.unreadable = 0
        """Packets that were not of the protocol."""

    def accept(self, packet: bytes, address: Address, now: float) -> list[Sample]:
        """The samples that a packet completes; none if it is bad, repeated or another sender's."""
        if self._host not in (None, address[0]) or (address != self.address and now - self.heard < SILENCE):
            return []
        if address not in self._decoders:
            if len(self._decoders) >= _MOST_CANDIDATES:
                self._decoders.clear()
            self._decoders[address] = self._new_decoder()
        try:
            samples = self._decoders[address](packet)
        except FAULTS:
            self.unreadable += 1
            return []
        if not samples or (self.address and samples[0].name != self.name):
            return []
        content = repr(samples[-1].clock), samples[-1].values.tobytes()
        if len(samples) == 1 and any(content == other and now - then < _REPEAT for other, then in self._recent):
            return []
        self._recent.append((content, now))
        self.address, self._host, self.name, self.heard = address, address[0], samples[0].name, now
        return samples
