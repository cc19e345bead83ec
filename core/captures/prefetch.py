"""Decoding frames on a second core while the first works on them."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from .capture import Capture, Frame, Skipped

_AHEAD = 100  # frames


@contextmanager
def prefetched(capture: Capture) -> Iterator[Iterator[Frame | Skipped]]:
    """The capture's frames, of which the first are being decoded as soon as the block is entered."""
    source, worker = capture.frames(), ThreadPoolExecutor(1, "depth")
    pending: deque[Future[Frame | Skipped | None]] = deque(worker.submit(next, source, None) for _ in range(_AHEAD))

    def frames() -> Iterator[Frame | Skipped]:
        while item := pending.popleft().result():
            pending.append(worker.submit(next, source, None))
            yield item

    try:
        yield frames()
    finally:
        worker.shutdown(cancel_futures=True)
