"""Network addresses: this computer's own, and those that the user types."""

import socket
import sys
from contextlib import suppress
from ipaddress import IPv4Address

from ..errors import FaceDynamicsError
from ..phrases import excerpt
from .options import LAST_PORT

if sys.platform == "win32":

    def _interface_addresses() -> list[str]:
        """Windows answers for its own name from its adapters."""
        with suppress(OSError):
            return socket.gethostbyname_ex(socket.gethostname())[2]
        return []

else:
    import fcntl

    _SIOCGIFADDR = 0xC0206921 if sys.platform == "darwin" else 0x8915
    _REQUEST_BYTES, _ADDRESS = 64, slice(20, 24)  # of a struct ifreq

    def _interface_addresses() -> list[str]:
        found = []
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
            for _, name in socket.if_nameindex():
                with suppress(OSError):  # It has no IPv4 address.
                    answer = fcntl.ioctl(handle, _SIOCGIFADDR, name.encode().ljust(_REQUEST_BYTES, b"\0"))
                    found.append(socket.inet_ntoa(answer[_ADDRESS]))
        return found


def own_addresses() -> list[str]:
    """Where a phone can reach this computer, with home networks first. Only the system is asked: nothing is sent."""
    found = [address for address in _interface_addresses() if not IPv4Address(address).is_loopback]
    return sorted(found, key=lambda address: not address.startswith("192.168.")) or ["127.0.0.1"]


def phone_address(text: str) -> tuple[str, int | None]:
    """The host, and the port if there is one, of such as 192.168.1.7 or 192.168.1.7:21412."""
    host, colon, port = text.strip().partition(":")
    with suppress(ValueError):
        if not colon or 0 < int(port) <= LAST_PORT:
            return str(IPv4Address(host)), int(port) if colon else None
    raise FaceDynamicsError(
        f'"{excerpt(text)}" is not a phone\'s address. Give the one that its app shows, as 192.168.1.7.'
    )
