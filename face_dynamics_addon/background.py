"""Long work on a second thread, which the window can watch and cancel. The work must not touch Blender's data."""

from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Generic, TypeVar

Result = TypeVar("Result")
Progress = Callable[[str, int, int | None], None]


class Job(Generic[Result]):
    """Starts at once. `work` is given a function to tell of its step, the count done and the total, if known."""

    def __init__(self, work: Callable[[Progress], Result]) -> None:
        self.progress: tuple[str, int, int | None] = ("Starting", 0, None)
        self.cancelled = False
        worker = ThreadPoolExecutor(1, "face_dynamics")
        self.outcome = worker.submit(work, self._advance)
        worker.shutdown(wait=False)

    def cancel(self) -> None:
        """The work stops when it next tells of its progress."""
        self.cancelled = True

    @property
    def share(self) -> float:
        """Of the present step, from 0 to 1."""
        _, done, total = self.progress
        return done / total if total else 0.0

    def __str__(self) -> str:
        step, done, total = self.progress
        return f"{step} {done} of {total}" if total else f"{step} {done or ''}".rstrip()

    def _advance(self, step: str, done: int, total: int | None) -> None:
        if self.cancelled:
            raise CancelledError
        self.progress = step, done, total
