"""The messages in an Open Sound Control packet.

Python-osc reads the fields. Its own packet classes will not do for a network: a bundle with a negative size makes
them loop without end, they read a missing number as 0, and they log every packet that they do not know.
"""

from collections.abc import Callable, Container, Iterator
from typing import Any

from pythonosc.parsing import osc_types

from ..sample import BadPacket

_BUNDLE, _BUNDLE_HEADER = b"#bundle\0", 16
_FIELDS: dict[str, Callable[[bytes, int], tuple[Any, int]]] = {
    "i": osc_types.get_int,
    "f": osc_types.get_float,
    "d": osc_types.get_double,
    "s": osc_types.get_string,
}


def messages(packet: bytes, wanted: Container[str]) -> list[tuple[str, list[Any]]]:
    """The address and arguments of each message whose address is wanted, in order. Raises BadPacket."""
    try:
        return list(_messages(packet, wanted))
    except osc_types.ParseError as error:
        raise BadPacket from error


def _messages(packet: bytes, wanted: Container[str]) -> Iterator[tuple[str, list[Any]]]:
    if packet.startswith(_BUNDLE):
        at = _BUNDLE_HEADER
        while at < len(packet):
            size, at = osc_types.get_int(packet, at)
            if not 0 < size <= len(packet) - at:
                raise BadPacket
            yield from _messages(packet[at : at + size], wanted)
            at += size
        return
    if not packet.startswith(b"/"):
        raise BadPacket
    address, at = osc_types.get_string(packet, 0)
    if address in wanted:
        tags, at = osc_types.get_string(packet, at) if at < len(packet) else (",", at)
        arguments = []
        for tag in tags[1:]:
            argument, at = _FIELDS[tag](packet, at)
            arguments.append(argument)
        if at > len(packet):
            raise BadPacket
        yield address, arguments
