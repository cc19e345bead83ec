"""How long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Is given the step's name, the count done and, if known, the total. It may raise, to cancel."""


def no_progress(step: str, done: int, total: int | None) -> None:
    """The default, for a caller that shows none."""
