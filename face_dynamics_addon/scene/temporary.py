"""Changing Blender's settings for the length of a block."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def temporarily(owner: object, **values: object) -> Iterator[None]:
    """Set the properties in order, and afterwards put back what they all held before."""
    with ExitStack() as afterwards:
        for name in reversed(values):
            afterwards.callback(setattr, owner, name, getattr(owner, name))
        for name, value in values.items():
            setattr(owner, name, value)
        yield
