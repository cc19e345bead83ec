"""Showing how far a command has come."""

import sys

_BAR = 24  # characters
_OPEN_ENDED = 500  # things done for each line of a log, when their number is not known
_WIDEST = 70  # characters of a whole line


def show_progress(step: str, done: int, total: int | None) -> None:
    """A terminal sees a bar fill; a log gets a line for each tenth. With no `total`, both see a count."""
    line = step if total == 1 else f"{step} {done}/{total}" if total else f"{step} {done}"
    if sys.stderr.isatty():
        bar = f" [{'#' * (_BAR * min(done, total) // total):<{_BAR}}]" if total and total > 1 else ""
        print(f"\r{line}{bar}", end="\n" if done == total else "", file=sys.stderr, flush=True)
    elif done * 10 // total > (done - 1) * 10 // total if total else done % _OPEN_ENDED == 0:
        print(line, file=sys.stderr, flush=True)


def end_progress() -> None:
    """Wipe a terminal's unfinished bar, so that the next message has its line to itself."""
    if sys.stderr.isatty():
        print(f"\r{'':<{_WIDEST}}\r", end="", file=sys.stderr, flush=True)
