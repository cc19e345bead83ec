"""Running one job in a process of its own: both the side that starts it, and the side that does the work.

They talk through files in the job's folder, which works the same across machines. The job's standard input is a pipe
that nothing is written to. It closes however the parent ends, and the job then ends too.
"""

import faulthandler
import json
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import NoReturn, TypeAlias

from ..child_process import end_with_parent
from ..errors import FaceDynamicsError
from ..files import new_folder
from ..progress import Progress, read_progress, write_progress
from .job import JOB_COMMAND, Job, Result

Submit: TypeAlias = Callable[[Job, Path], "Future[JobOutcome]"]
"""Queues a job, which works in the folder given."""

LOG = "log.txt"
_JOB, _ANSWER, _MADE, _TEMP = "job.json", "answer.json", "made", "temp"
_THREADS = "OMP_NUM_THREADS"
_POLL_INTERVAL = 0.2  # seconds between checks for cancellation
_PYTHON_ENTRY = "from face_dynamics.cli import main; raise SystemExit(main())"


@dataclass(frozen=True)
class JobOutcome:
    """How a job's process ended: with a result, or with an error."""

    attempt: Path
    seconds: float
    """From the start of the process to its end."""
    result: Result | None = None
    error: str | None = None

    @property
    def made(self) -> Path:
        """The folder of outputs."""
        return self.attempt / _MADE


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def local_processes(at_once: int, blender: str | None = None) -> Iterator[Submit]:
    """Jobs on this machine, in the executable `blender` or else in Python. Leaving the block ends any that remain."""
    stop, threads = threading.Event(), max(1, cores() // at_once)
    pool = ThreadPoolExecutor(at_once, "job")
    try:
        yield lambda job, folder: pool.submit(run_process, job, folder, threads, stop.is_set, blender)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def run_process(
    job: Job, folder: Path, threads: int, unwanted: Callable[[], bool], blender: str | None = None
) -> JobOutcome:
    """Start the job, and wait until it ends or is unwanted. Each attempt has its own folder inside `folder`."""
    start, attempt = perf_counter(), new_folder(folder)
    attempt.chmod(folder.stat().st_mode)  # A farm's workers may be another user than the one who publishes.
    for name in (_MADE, _TEMP):
        (attempt / name).mkdir()
    (attempt / _JOB).write_text(job.to_json(), encoding="utf-8")
    command: Sequence[str] = (
        (blender, "--background", "--threads", str(threads), "--command", "face_dynamics")
        if blender
        else (sys.executable, "-P", "-c", _PYTHON_ENTRY)
    )
    environment = {
        **os.environ,
        **dict.fromkeys((_THREADS, "OPENBLAS_NUM_THREADS"), str(threads)),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(attempt / _TEMP)),
    }
    with (
        (attempt / LOG).open("wb") as log,
        subprocess.Popen(
            [*command, JOB_COMMAND, attempt], stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment
        ) as process,
    ):
        while process.returncode is None:
            if unwanted():
                process.kill()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_INTERVAL)
    seconds = perf_counter() - start
    try:
        answer = json.loads((attempt / _ANSWER).read_bytes())
    except (OSError, ValueError):
        return JobOutcome(attempt, seconds, error=_crash(process.returncode, read_progress(folder)))
    if "error" in answer:
        return JobOutcome(attempt, seconds, error=answer["error"])
    return JobOutcome(attempt, seconds, Result(**answer["result"]))


def serve(attempt: Path, work: Callable[[Job, Path, Progress, int], Result]) -> NoReturn:
    """Run a job in this process, write its answer, and exit. `work` is also given its number of threads."""
    faulthandler.enable()  # A crash leaves its place in the log.
    for ending in (signal.SIGINT, signal.SIGTERM):  # at once, even in mid-frame: the parent clears up
        signal.signal(ending, signal.SIG_DFL)
    end_with_parent()

    progress = partial(write_progress, attempt.parent)
    answer: dict[str, object]
    try:
        progress("Starting Blender", 0, 1)
        job = Job.from_json((attempt / _JOB).read_text(encoding="utf-8"))
        answer = {"result": asdict(work(job, attempt / _MADE, progress, int(os.environ[_THREADS])))}
    except FaceDynamicsError as error:
        answer = {"error": str(error)}
    except Exception as error:  # Whatever it is, the report has to name it.
        traceback.print_exc()
        answer = {"error": f"{type(error).__name__}: {error}"}
    (attempt / _ANSWER).write_text(json.dumps(answer), encoding="utf-8")
    sys.stdout.flush()
    os._exit(0)  # bpy 4.x can hang or crash as Python shuts down.


def _crash(status: int, progress: tuple[str, int, int | None] | None) -> str:
    how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return f'Blender stopped ({how}) at the step "{progress[0] if progress else "Starting Blender"}". See its log.'
