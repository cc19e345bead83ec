"""Names for a thing whose own name may be taken."""

from collections.abc import Iterator
from itertools import count


def numbered(name: str, joint: str = "-") -> Iterator[str]:
    """The name, then name-2, name-3 and so on, without end."""
    yield name
    yield from (f"{name}{joint}{number}" for number in count(2))
