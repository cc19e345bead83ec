"""Counts, and names and text from a user's files, as messages show them."""

from collections.abc import Iterator, Sequence
from itertools import count

_LONGEST_EXCERPT = 40  # characters
_MOST_LISTED = 10


def counted(count: int, noun: str) -> str:
    """Such as "1 key" or "2 keys"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def excerpt(text: object) -> str:
    """The start of the text, with escapes for what cannot be printed."""
    return repr(str(text)[:_LONGEST_EXCERPT])[1:-1]


def listing(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def numbered(name: str, joint: str = "-") -> Iterator[str]:
    """The name, then name-2, name-3 and so on, without end."""
    yield name
    yield from (f"{name}{joint}{number}" for number in count(2))
