"""The three networks of Google's Face Landmarker, run by LiteRT: a face detector, 478 landmarks, and weights."""

import io
import os
import platform
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....arrays import Floats
from ....channels import CHANNELS
from ....errors import FaceDynamicsError
from ....footage.footage import Pixels
from ....libraries import library
from .regions import Region, crop, face_region

LANDMARKS = 478
PATCH_SIDE = 104  # pixels, each of which is two of the network's
# fmt: off
CONTOURS = np.array([
    0, 1, 4, 5, 6, 7, 8, 10, 13, 14, 17, 21, 33, 37, 39, 40, 46, 52, 53, 54, 55, 58, 61, 63, 65, 66, 67, 70, 78, 80, 81,
    82, 84, 87, 88, 91, 93, 95, 103, 105, 107, 109, 127, 132, 133, 136, 144, 145, 146, 148, 149, 150, 152, 153, 154,
    155, 157, 158, 159, 160, 161, 162, 163, 168, 172, 173, 176, 178, 181, 185, 191, 195, 197, 234, 246, 249, 251, 263,
    267, 269, 270, 276, 282, 283, 284, 285, 288, 291, 293, 295, 296, 297, 300, 308, 310, 311, 312, 314, 317, 318, 321,
    323, 324, 332, 334, 336, 338, 356, 361, 362, 365, 373, 374, 375, 377, 378, 379, 380, 381, 382, 384, 385, 386, 387,
    388, 389, 390, 397, 398, 400, 402, 405, 409, 415, 454, 466, *range(468, 478),
])
"""The landmarks that the network of weights reads: lips, lids, irises, brows, the nose's ridge and the outline."""
# fmt: on

_DETECTOR_SIDE, _LANDMARK_SIDE = 128, 256  # pixels
_ANCHOR_GRIDS = ((16, 2), (8, 6))  # the detector's cells along a side, and anchors in each
_ANCHORS = np.vstack(
    [np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells, n, 0) for cells, n in _ANCHOR_GRIDS]
)
_SAME_FACE = 0.25  # the distance between two regions below which they show one face
_THUMBNAIL = 12  # cells along a side
_STDERR = 2


@dataclass(frozen=True, eq=False)
class Sighting:
    """What the networks make of one face in one picture."""

    landmarks: Floats
    """(478, 3): pixels from the picture's top left corner, and depth away from the camera on the same scale."""
    scores: Floats
    """(52,): the network's own weights, in the order of `CHANNELS`. It has no tongueOut, which is 0."""
    thumbnail: Floats
    """(12, 12, 3): the face's colours, upright, by which it is told from another."""
    patch: Pixels
    """(104, 104): the face in grey, upright."""
    region: Region
    """The part of the picture that the patch shows."""


class Networks:
    """One instance serves one thread at a time. `bundle` is the model file's contents."""

    def __init__(self, bundle: bytes) -> None:
        interpreter = litert().Interpreter
        with zipfile.ZipFile(io.BytesIO(bundle)) as archive, _quiet():
            self._detector, self._landmarks, self._weights = (
                _Network(interpreter(model_content=archive.read(f"face_{name}.tflite"), num_threads=1))
                for name in ("detector", "landmarks_detector", "blendshapes")
            )

    def detect(self, pixels: Pixels, within: Region) -> list[Region]:
        """The faces in a part of a picture, the surest first. They have to span a sixth of it or so."""
        boxes, logits = self._detections(pixels, within)
        logits, faces = logits.ravel(), []
        for anchor in sorted(np.flatnonzero(logits > 0), key=lambda anchor: -logits[anchor]):
            centre, size, *eyes = boxes[0, anchor, :8].reshape(4, 2) / _DETECTOR_SIDE
            centre, right, left = within.to_picture(np.array([centre, *eyes]) + _ANCHORS[anchor])
            faces.append(face_region(centre + np.outer([-0.5, 0.5], size * within.side), right, left))
        return [faces[index] for index in distinct(faces)]

    def certainty(self, pixels: Pixels, within: Region) -> float:
        """The log of the odds that a part of a picture shows an upright face."""
        return float(self._detections(pixels, within)[1].max())

    def _detections(self, pixels: Pixels, within: Region) -> list[Floats]:
        return self._detector(2 * crop(pixels, within, _DETECTOR_SIDE) - 1)

    def sight(self, pixels: Pixels, region: Region) -> Sighting | None:
        """The face that fills a region, or None if there is none."""
        square = crop(pixels, region, _LANDMARK_SIDE)
        points, presence, _ = self._landmarks(square)
        if presence.item() < 0:
            return None
        points = points.reshape(LANDMARKS, 3) / _LANDMARK_SIDE
        landmarks = np.column_stack([region.to_picture(points[:, :2]), points[:, 2] * region.side]).astype(np.float32)
        (scores,) = self._weights(points[CONTOURS, :2] * _LANDMARK_SIDE)
        cells = square[32:224:4, 32:224:4].reshape(_THUMBNAIL, 4, _THUMBNAIL, 4, 3)
        # Its first output is for the neutral face, and the others are in our order.
        return Sighting(
            landmarks,
            np.append(scores[1 : len(CHANNELS)], np.float32(0)),
            cells.mean(axis=(1, 3)),
            _patch(square),
            replace(region, side=region.side * 2 * PATCH_SIDE / _LANDMARK_SIDE),
        )


def _patch(square: Floats) -> Pixels:
    margin = _LANDMARK_SIDE // 2 - PATCH_SIDE
    green = square[margin:-margin, margin:-margin, 1]
    rows = green[::2] + green[1::2]
    return ((rows[:, ::2] + rows[:, 1::2]) * np.float32(255 / 4)).astype(np.uint8)


def distinct(regions: list[Region]) -> list[int]:
    """The places of the regions that show another face than all before them."""
    kept: list[int] = []
    for index, region in enumerate(regions):
        if all(region.distance(regions[other]) > _SAME_FACE for other in kept):
            kept.append(index)
    return kept


def litert() -> Any:
    """LiteRT's interpreter module. Raises FaceDynamicsError, which says why video cannot run, if it does not load."""
    if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
        raise FaceDynamicsError(
            "Video cannot be tracked on an Intel Mac, for which Google does not make its LiteRT library. "
            "Track it on another computer, and import the take."
        )
    return library("ai_edge_litert.interpreter", "ai-edge-litert")


class _Network:
    def __init__(self, interpreter: Any) -> None:
        interpreter.allocate_tensors()
        self._interpreter, self._input = interpreter, interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in interpreter.get_output_details()]

    def __call__(self, values: Floats) -> list[Floats]:
        self._interpreter.set_tensor(self._input, values[None].astype(np.float32, copy=False))
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._outputs]


@contextmanager
def _quiet() -> Iterator[None]:
    """LiteRT announces its CPU delegate on the process's standard error, and has no setting to stop that."""
    saved = os.dup(_STDERR)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(saved, _STDERR)
        os.close(saved)
