"""A command's progress, on standard error."""

import sys

from ..core.batch.report import ReportRow

_BAR = 24  # characters
_OPEN_ENDED = 500  # things done for each line of a log, when their number is not known
_WIDEST = 70  # characters of a whole line


def show_progress(step: str, done: int, total: int | None) -> None:
    """Draw a bar on a terminal, or print a line at each tenth to a log. With no `total`, show a count."""
    line = _line(step, done, total)
    if sys.stderr.isatty():
        bar = f" [{'#' * (_BAR * min(done, total) // total):<{_BAR}}]" if total and total > 1 else ""
        print(f"\r{line}{bar}", end="\n" if done == total else "", file=sys.stderr, flush=True)
    elif done * 10 // total > (done - 1) * 10 // total if total else done % _OPEN_ENDED == 0:
        print(line, file=sys.stderr, flush=True)


def end_progress() -> None:
    """Wipe a terminal's unfinished bar, so that the next message has its line to itself."""
    if sys.stderr.isatty():
        print(f"\r{'':<{_WIDEST}}\r", end="", file=sys.stderr, flush=True)


class BatchProgress:
    """Prints a line as each job ends. Until then a terminal shows the oldest job's step, and a log every job's."""

    def __init__(self, jobs: int) -> None:
        self._jobs, self._finished = jobs, 0
        self._running: dict[str, tuple[str, int]] = {}

    def advance(self, row: ReportRow, step: str, done: int, total: int | None) -> None:
        mark = step, done * 10 // total if total else done // _OPEN_ENDED
        earlier, self._running[row.name] = self._running.get(row.name), mark
        line = f"{row.name}: {_line(step, done, total)}"
        if not sys.stderr.isatty():
            if mark != earlier:
                print(line, file=sys.stderr, flush=True)
        elif row.name == next(iter(self._running)):
            line = f"[{len(self._running)} running] {line}"
            print(f"\r{line[-_WIDEST:]:<{_WIDEST}}", end="", file=sys.stderr, flush=True)

    def finish(self, row: ReportRow) -> None:
        self._finished += 1
        self._running.pop(row.name, None)
        end_progress()
        lines = [f"[{self._finished}/{self._jobs}] {row.name}: {row.status}. {row.error or ', '.join(row.outputs)}"]
        lines += [f"Log: {row.log}"] if row.log else row.notes
        print(*lines, sep="\n    ", file=sys.stderr, flush=True)


def _line(step: str, done: int, total: int | None) -> str:
    return step if total == 1 else f"{step} {done}/{total}" if total else f"{step} {done}"
