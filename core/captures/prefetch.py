"""Decoding frames on other cores while one works on them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

from .capture import Capture, Frame, Skipped

_Result = TypeVar("_Result")

_AHEAD = (400, 220e6)  # the most frames, and bytes, that wait decoded; enough to keep a core busy while tracking starts
_LARGE_FRAME = 4e6  # bytes
_DECODERS = 2  # A PNG takes longer to decode than to track.


def prefetched(capture: Capture) -> AbstractContextManager[Iterator[Frame | Skipped]]:
    """The capture's frames, of which the first are being decoded as soon as the block is entered."""

    def count(first: Frame | Skipped | None) -> int:
        size, (most_frames, most_bytes) = first.depth.nbytes if isinstance(first, Frame) else _LARGE_FRAME, _AHEAD
        return min(most_frames, int(most_bytes / size))

    return read_ahead(capture.frames(), count)


@contextmanager
def read_ahead(source: Iterator[_Result], count: Callable[[_Result | None], int]) -> Iterator[Iterator[_Result]]:
    """The source's items, which another thread makes. Given the first, `count` says how many more may wait."""
    worker = ThreadPoolExecutor(1, "reader")
    pending: deque[Future[_Result | None]] = deque([worker.submit(next, source, None)])

    def items() -> Iterator[_Result]:
        while item := pending.popleft().result():
            pending.append(worker.submit(next, source, None))
            yield item

    try:
        pending.extend(worker.submit(next, source, None) for _ in range(count(pending[0].result())))
        yield items()
    finally:
        worker.shutdown(cancel_futures=True)


def in_parallel(jobs: Iterable[Callable[[], _Result]]) -> Iterator[_Result]:
    """The jobs' results, in order. A few are worked on at once."""
    with ThreadPoolExecutor(_DECODERS, "decoder") as pool:
        pending: deque[Future[_Result]] = deque()
        for job in jobs:
            pending.append(pool.submit(job))
            if len(pending) > 2 * _DECODERS:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
