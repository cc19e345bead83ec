"""The process of one job of `render`, which starts it. It is not for users, so the help does not list it."""

import argparse
from pathlib import Path

from ..core.batch.job import JOB_COMMAND, Job, Result
from ..core.progress import Progress
from .arguments import Subparsers
from .blender import start_blender


def add(commands: Subparsers) -> None:
    parser = commands.add_parser(JOB_COMMAND)
    parser.add_argument("attempt", type=Path)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ..core.batch.processes import serve

    serve(arguments.attempt, _work)


def _work(job: Job, folder: Path, progress: Progress, threads: int) -> Result:
    start_blender()
    from ..face_dynamics_addon.rendering import run_job

    return run_job(job, folder, progress, threads)
