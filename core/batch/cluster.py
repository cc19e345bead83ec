"""Running jobs on Dask's workers, which see the inputs and the output folder at the same paths as we do."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import FaceDynamicsError
from .job import Job
from .processes import JobOutcome, Submit, cores, run_process

_TIMEOUT = 10  # seconds for the scheduler to answer


@contextmanager
def dask_workers(address: str) -> Iterator[Submit]:
    """Jobs on the scheduler at `address`, which gives a lost worker's to another. Leaving ends any that remain."""
    try:
        from distributed import Client
    except ImportError as error:
        raise FaceDynamicsError(
            '--scheduler needs Dask. In the Face Dynamics folder, run: pip install ".[dask]", and use face-dynamics.'
        ) from error
    try:
        client = Client(address, timeout=_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FaceDynamicsError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that `dask scheduler` printed."
        ) from error
    with client:
        executor = client.get_executor(pure=False)
        yield lambda job, folder: executor.submit(render_job, job.to_json(), str(folder))


def render_job(job: str, folder: str) -> JobOutcome:
    """The task. A worker runs one for each of its threads, and each in a process, so that a crash spares the worker."""
    from distributed import get_worker

    if not Path(folder).is_dir():
        raise FaceDynamicsError(f"The worker cannot see {folder}. Mount it at the same path on every machine.")
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    threads = max(1, cores() // worker.state.nthreads)
    return run_process(Job.from_json(job), Path(folder), threads, lambda: task.state == "cancelled")
