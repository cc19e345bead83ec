"""Decoding frames on other cores while one works on them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from .capture import Capture, Frame, Skipped

_AHEAD = 100  # frames
_DECODERS = 2  # A PNG takes longer to decode than to track.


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


def side_by_side(jobs: Iterable[Callable[[], Frame | Skipped]]) -> Iterator[Frame | Skipped]:
    """The jobs' results, in order."""
    with ThreadPoolExecutor(_DECODERS, "decoder") as pool:
        pending: deque[Future[Frame | Skipped]] = deque()
        for job in jobs:
            pending.append(pool.submit(job))
            if len(pending) > 2 * _DECODERS:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
