"""The TOML job file of `render`. Its keys are the command's options, and take the same text."""

import argparse
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from ..core.batch.job import ENGINES, OUTPUTS, SAMPLE, TISSUES
from ..core.captures.options import SENSORS, TIME_UNITS
from ..core.errors import FaceDynamicsError
from ..core.takes.options import ANGLE_UNITS
from .arguments import count, frames, intrinsics, size

FORMAT_VERSION = 1

SETTINGS: dict[str, tuple[type, Callable[[Any], Any]]] = {  # each one's type in TOML, and how it is read
    "outputs": (list, lambda kinds: tuple(dict.fromkeys(_choice(str(kind), OUTPUTS) for kind in kinds))),
    "size": (str, size),
    "frames": (str, frames),
    "engine": (str, lambda text: _choice(text, ENGINES)),
    "samples": (int, lambda number: count(str(number))),
    "face": (str, str),
    "tissue": (str, lambda text: _choice(text, TISSUES)),
    "simulate": (bool, bool),
    "performer": (int, lambda number: count(str(number))),
    "landmarker": (str, Path),
    "fps": (float, float),
    "depth_unit": (float, float),
    "intrinsics": (str, intrinsics),
    "sensor": (str, lambda text: _choice(text, SENSORS)),
    "time_unit": (str, lambda text: _choice(text, TIME_UNITS)),
    "mirrored": (bool, bool),
    "angle_unit": (str, lambda text: _choice(text, ANGLE_UNITS)),
    "weight_scale": (float, float),
}
_TYPES = {list: "a list", str: "text in quotes", int: "a whole number", bool: "true or false", float: "a number"}


def rig(text: str) -> Path | str:
    """A rig's file, or the word for the sample head."""
    return SAMPLE if text == SAMPLE else Path(text)


def read_job_file(path: Path) -> list[dict[str, Any]]:
    """Each job's `take`, and its settings over those at the top of the file. Paths start at the file's folder."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise FaceDynamicsError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise FaceDynamicsError(f"{path} is not TOML: {error}.") from error
    version, jobs = table.pop("version", None), table.pop("jobs", None)
    if version != FORMAT_VERSION:
        found = "has no version" if version is None else f"is of version {version!r}"
        raise FaceDynamicsError(f"{path} {found}. This release reads files that begin: version = {FORMAT_VERSION}")
    keys = SETTINGS | {"rig": (str, rig)}
    defaults = _read(table, keys, path.parent, str(path))
    if not (jobs and isinstance(jobs, list) and all(isinstance(job, dict) for job in jobs)):
        raise FaceDynamicsError(f'{path} has no jobs. Add a line [[jobs]], and under it: take = "FILE OR FOLDER"')
    keys |= {"take": (str, Path), "name": (str, _name)}
    settings = []
    for number, job in enumerate(jobs, 1):
        settings.append(defaults | _read(job, keys, path.parent, where := f"Job {number} of {path}"))
        if "take" not in job:
            raise FaceDynamicsError(f'{where} has no take. Add: take = "FILE OR FOLDER"')
    return settings


def _read(
    table: dict[str, Any], keys: dict[str, tuple[type, Callable[[Any], Any]]], folder: Path, where: str
) -> dict[str, Any]:
    if unknown := [f'"{key}"' for key in table if key not in keys]:
        raise FaceDynamicsError(f"{where} has unknown keys: {', '.join(unknown)}. Choose from {', '.join(keys)}.")
    settings = {}
    for key, value in table.items():
        kind, read = keys[key]
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise FaceDynamicsError(f"{where} has {key} = {value!r}. Give {_TYPES[kind]}.")
        try:
            if kind is str and "\0" in value:
                raise argparse.ArgumentTypeError("it holds a null character")
            setting = read(value)
        except (argparse.ArgumentTypeError, OverflowError) as error:
            raise FaceDynamicsError(f"{where} has a wrong {key}: {error}.") from error
        settings[key] = folder / setting if isinstance(setting, Path) else setting
    return settings


def _choice(text: str, choices: Collection[str]) -> str:
    if text not in choices:
        raise argparse.ArgumentTypeError(f'"{text}" is none of {", ".join(choices)}')
    return text


def _name(text: str) -> str:
    if not text or text.startswith(".") or not text.isprintable() or not set(text).isdisjoint('\\/:*?"<>|'):
        raise argparse.ArgumentTypeError(f'"{text}" cannot begin the name of a file')
    return text
