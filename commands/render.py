"""`face-dynamics render`"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from ..core.batch.job import DEFAULT_OUTPUTS, ENGINES, OUTPUTS, SAMPLE, TISSUES, Job
from ..core.captures.options import CaptureOptions
from ..core.errors import FaceDynamicsError
from ..core.footage.options import VideoOptions
from ..core.libraries import library
from ..core.phrases import listing
from ..core.takes.options import TakeUnits
from .arguments import Subparsers, add_capture_options, add_unit_options, add_video_options, count, frames, size
from .blender import blender_executable
from .job_file import SETTINGS, read_job_file, rig
from .landmarker import landmarker_file
from .progress import BatchProgress

_MOST_BY_DEFAULT = 4  # jobs at once; each holds a whole scene in memory


def add(commands: Subparsers) -> None:
    parser = commands.add_parser(
        "render",
        help="import, simulate and render takes on a rig",
        usage="%(prog)s RIG TAKE... -o DIR [options]\n       %(prog)s JOBS.toml -o DIR [options]",
        description="For each take, video or capture: import it, simulate, and write STEM.blend and STEM.mp4. Each "
        "job has a process of its own, and a second run redoes only what is missing or changed. Also writes "
        "report.json and contact-sheet.png.",
    )
    parser.add_argument("rig", type=rig, metavar="RIG", help=f'a .blend, glTF or FBX file, or "{SAMPLE}"')
    parser.add_argument(
        "takes", type=Path, nargs="*", metavar="TAKE", help="takes, videos, captures, folders or job files"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="where to write")
    parser.add_argument(
        "--outputs",
        type=lambda text: tuple(dict.fromkeys(text.split(","))),
        metavar="KIND,...",
        help=f"any of {', '.join(OUTPUTS)} (default: {','.join(DEFAULT_OUTPUTS)})",
    )
    parser.add_argument("--size", type=size, metavar="WxH", help="in pixels (default: the scene's)")
    parser.add_argument("--frames", type=frames, metavar="A-B", help="the frames to put out (default: the take's)")
    parser.add_argument("--engine", choices=ENGINES, help="(default: the scene's)")
    parser.add_argument("--samples", type=count, metavar="N", help="for each pixel (default: the scene's)")
    parser.add_argument("--face", metavar="OBJECT", help="the face, in a file that has several")
    parser.add_argument("--tissue", choices=TISSUES, help="a preset (default: the rig's own settings)")
    parser.add_argument("--no-simulate", dest="simulate", action="store_const", const=False, help="import only")
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "-j", "--jobs", type=count, metavar="N", help=f"at once (default: half the cores, {_MOST_BY_DEFAULT} at most)"
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="run the jobs on this Dask scheduler's workers")
    add_video_options(parser, whom="--performer")
    add_capture_options(parser)
    add_unit_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    library("PIL.ImageDraw", "pillow")  # for the contact sheet, and before any work
    from ..core.batch.cluster import dask_workers
    from ..core.batch.processes import Submit, cores, local_processes
    from ..core.batch.report import tally
    from ..core.batch.runner import run_batch

    arguments.landmarker = landmarker_file(arguments)
    jobs = _jobs(arguments)
    blender = None if arguments.scheduler else blender_executable()

    def workers(due: int) -> AbstractContextManager[Submit]:
        if arguments.scheduler:
            print(f"Jobs for the workers of {arguments.scheduler}: {due}", file=sys.stderr)
            return dask_workers(arguments.scheduler)
        return local_processes(min(due, arguments.jobs or max(1, min(cores() // 2, _MOST_BY_DEFAULT))), blender)

    progress = BatchProgress(len(jobs))
    summary = run_batch(jobs, arguments.output.resolve(), workers, progress.advance, progress.finish)
    print(tally(summary.rows), f"Wrote {summary.report}", f"Wrote {summary.contact_sheet}", sep="\n", flush=True)
    if failed := [row.name for row in summary.rows if row.status == "failed"]:
        raise FaceDynamicsError(f"{len(failed)} of {len(jobs)} jobs failed: {listing(failed)}.")


def _jobs(arguments: argparse.Namespace) -> list[Job]:
    from ..core.batch.ledger import outputs_in
    from ..core.batch.sources import find_sources, name_of, videos_of_takes

    written = cache(outputs_in)
    given = {key: value for key in SETTINGS if (value := getattr(arguments, key)) is not None}
    jobs: dict[Job, None] = {}
    for request in _requests(arguments):
        settings = {key: _absolute(value) for key, value in (request | given).items()}
        take, name = settings.pop("take"), settings.pop("name", None)
        if "rig" not in settings:
            raise FaceDynamicsError(f'The job for {take} has no rig. Add to the job file: rig = "FILE"')
        if settings["rig"] != SAMPLE and not settings["rig"].is_file():
            raise FaceDynamicsError(f'There is no rig at {settings["rig"]}. Give a file, or "{SAMPLE}".')
        capture = CaptureOptions(**{field.name: settings.pop(field.name, None) for field in fields(CaptureOptions)})
        settings["units"] = TakeUnits(**{field.name: settings.pop(field.name, None) for field in fields(TakeUnits)})
        settings["video"] = VideoOptions(settings.pop("performer", None), settings.pop("landmarker", None))
        sources = find_sources(take, written)
        if not sources:
            print(f"Left out {take}: it is no take, video or capture, and holds none.", file=sys.stderr)
        jobs |= {Job(source=each, stem=name or name_of(each), capture=capture, **settings): None for each in sources}
    if not jobs:
        raise FaceDynamicsError("There is nothing to render. After the rig, name takes, videos, captures or folders.")
    accompanying = videos_of_takes({job.source for job in jobs})
    for video in sorted(accompanying):
        print(f"Left out {video}: it goes with the take of that name. To track it, name it alone.", file=sys.stderr)
    return [job for job in jobs if job.source not in accompanying]


def _requests(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    paths, default = arguments.takes, {"rig": arguments.rig}
    if _is_job_file(Path(arguments.rig)):
        paths, default = [arguments.rig, *paths], {}
    for path in paths:
        for request in read_job_file(path) if _is_job_file(path) else [{"take": path}]:
            yield default | request


def _is_job_file(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _absolute(setting: Any) -> Any:
    """An absolute path. A symlink to a file is not resolved, so a take keeps its name and the audio beside the link."""
    if not isinstance(setting, Path):
        return setting
    return setting.resolve() if setting.is_dir() else setting.parent.resolve() / setting.name
