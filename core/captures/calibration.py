"""Calibration files: Open3D, ROS, OpenCV, Biwi, Azure Kinect, and Apple's depth metadata."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import FaceDynamicsError
from ..geometry.camera import Camera
from ..libraries import MissingLibrary, library
from .checks import MOST_INDEX_BYTES, check_bytes, contents, reading, text_of
from .lens import Lens
from .options import CALIBRATION_SUFFIXES, CaptureOptions, NeedsIntrinsics

COLOUR_NAME = re.compile("colou?r|rgb(?!-?d)", re.IGNORECASE)

_MOST_YAML_BYTES = 1 << 20  # its parser is slow
_MOST_CANDIDATES = 16  # files in a folder that are tried as its calibration
_LIKELY = re.compile("intrinsic|calib|camera|depth", re.IGNORECASE)
_MATRIX_KEYS = ("intrinsicmatrix", "cameramatrix", "k")
_DISTORTION_KEYS = ("distortioncoefficients", "distcoeffs", "d")
_DISTORTION_MODELS = ("", "none", "plumb_bob", "rational_polynomial", "brown conrady", "brown_conrady")
_INVERSE_MODEL = "inverse brown conrady"  # of the RealSense SR300 and its kin
_AZURE_MODES = {  # image size: the sensor's side in those pixels, and the crop
    (640, 576): (1024, 192, 180),
    (320, 288): (512, 96, 90),
    (1024, 1024): (1024, 0, 0),
    (512, 512): (512, 0, 0),
}


@dataclass(frozen=True)
class Calibration:
    """What a file says of a capture."""

    lens: Lens | None = None
    unit: float | None = None
    """Metres for each count."""
    fps: float | None = None


def read_calibration(path: Path, size: tuple[int, int]) -> Calibration:
    """`size` is the frames' width and height, which tells an Azure Kinect's mode."""
    if not path.is_file():
        raise NeedsIntrinsics(f"There is no intrinsics file at {path}. Check the path.")
    calibration = _parse(path, size)
    if calibration is None:
        raise NeedsIntrinsics(f"{path.name} holds no camera intrinsics. Give an Open3D, ROS or OpenCV calibration.")
    return calibration


def find_calibration(folders: Sequence[Path], size: tuple[int, int]) -> Calibration:
    """The depth camera's calibration in the first of these folders that has one; an empty one if none has."""
    for folder in folders:
        files = [
            path
            for path in folder.iterdir()
            if path.suffix.lower() in CALIBRATION_SUFFIXES and not path.name.startswith(".") and path.is_file()
        ]
        files.sort(
            key=lambda p: (
                "depth" not in p.name.lower(),
                bool(COLOUR_NAME.search(p.name)),
                not _LIKELY.search(p.name),
                p,
            )
        )
        for path in files[:_MOST_CANDIDATES]:
            try:
                if calibration := _parse(path, size):
                    return calibration
            except FaceDynamicsError as error:
                # Damage to some unrelated file is no reason to stop.
                if isinstance(error, NeedsIntrinsics | MissingLibrary) or _LIKELY.search(path.name):
                    raise
    return Calibration()


def matrix_lens(source: str, matrix: Any, size: tuple[int, int] | None, distortion: Any = (), model: str = "") -> Lens:
    """From the 3x3 camera matrix, by rows or by columns: the side on which its zeros lie tells which."""
    k = _numbers(matrix)
    if len(k) != 9 or k[8] != 1 or (any(k[2:6:3]) and any(k[6:8])):
        raise NeedsIntrinsics(f"The camera matrix in {source} is not the nine numbers fx 0 cx, 0 fy cy, 0 0 1. Fix it.")
    coefficients, model = _numbers(distortion), model.lower()
    if model == "equidistant" or (any(coefficients) and model not in (*_DISTORTION_MODELS, _INVERSE_MODEL)):
        raise NeedsIntrinsics(
            f"{source} uses the {model[:40]} lens model. Give a plumb_bob or rational_polynomial one with --intrinsics."
        )
    return Lens(source, Camera(k[0], k[4], k[2] + k[6], k[5] + k[7]), size, coefficients, model == _INVERSE_MODEL)


def azure_lens(source: str, document: Any, size: tuple[int, int]) -> Lens:
    """From an Azure Kinect's factory calibration, whose figures are shares of the whole sensor."""
    if size not in _AZURE_MODES:
        raise NeedsIntrinsics(
            f"{source} is an Azure Kinect's, which has no depth mode of {size[0]}x{size[1]}. Give --intrinsics."
        )
    side, left, top = _AZURE_MODES[size]
    cameras = {camera["Purpose"]: camera for camera in document["CalibrationInformation"]["Cameras"]}
    parameters = cameras["CALIBRATION_CameraPurposeDepth"]["Intrinsics"]["ModelParameters"]
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = _numbers(parameters)
    camera = Camera(fx * side, fy * side, cx * side - left - 0.5, cy * side - top - 0.5)
    return Lens(source, camera, size, (k1, k2, p1, p2, k3, k4, k5, k6))


def _parse(path: Path, size: tuple[int, int]) -> Calibration | None:
    with reading(path.name):
        text = text_of(contents(path, MOST_INDEX_BYTES)).strip()
        if path.suffix.lower() == ".cal":
            numbers = text.split(maxsplit=13)
            return Calibration(matrix_lens(path.name, numbers[:9], None, numbers[9:13]))
        document = (
            json.loads(text)
            if path.suffix.lower() == ".json" or text.startswith(("{", "["))
            else _yaml(path.name, text)
        )
        if isinstance(document, list) and document:  # Apple's has an entry for each frame.
            document = document[0]
        if not isinstance(document, dict):
            return None
        if "CalibrationInformation" in document:
            return Calibration(azure_lens(path.name, document, size))
        return _from_fields(path.name, {re.sub("[ _]", "", str(key)).lower(): item for key, item in document.items()})


def _yaml(name: str, text: str) -> Any:
    check_bytes(name, len(text), _MOST_YAML_BYTES)
    # The base loader builds only strings, lists and dictionaries, whatever the tags ask for.
    loader = library("ruamel.yaml", "ruamel.yaml").YAML(typ="base", pure=True)
    return next(loader.load_all(re.sub("%YAML[^\r\n]*", "", text)), None)  # OpenCV's first line is not valid YAML.


def _from_fields(source: str, fields: Mapping[str, Any]) -> Calibration | None:
    def field(*keys: str) -> Any:
        return next((fields[key] for key in keys if fields.get(key) is not None), None)

    width, height = field("width", "imagewidth", "w"), field("height", "imageheight", "h")
    size = None if width is None or height is None else (int(float(width)), int(float(height)))
    matrix = field(*_MATRIX_KEYS)
    if "intrinsicmatrix.0" in fields:
        matrix = [fields[f"intrinsicmatrix.{row}"].strip("()").split(",") for row in range(3)]
    elif matrix is None and "fx" in fields:
        matrix = [fields["fx"], 0, field("cx", "ppx"), 0, fields["fy"], field("cy", "ppy"), 0, 0, 1]
    if matrix is None:
        return None
    model = field("distortionmodel")
    lens = matrix_lens(source, matrix, size, field(*_DISTORTION_KEYS) or (), model if isinstance(model, str) else "")
    scale, fps = (float(field(key) or 0) for key in ("depthscale", "fps"))
    # Open3D's scale is counts in a metre, and RealSense's is metres in a count.
    unit = 1 / scale if scale > 1 else scale
    try:
        stated = CaptureOptions(unit or None, fps or None)
    except FaceDynamicsError as error:
        raise NeedsIntrinsics(f"{source}: {error}") from error
    return Calibration(lens, stated.depth_unit, stated.fps)


def _numbers(value: Any) -> tuple[float, ...]:
    """A small matrix, flat: from a list, a list of rows, or the `data` of ROS and OpenCV."""
    rows = value["data"] if isinstance(value, dict) else value
    items = [item for row in rows[:16] for item in (row[:16] if isinstance(row, list) else [row])]
    if any(item is None for item in items):
        raise ValueError("a number is missing")
    return tuple(map(float, items))
