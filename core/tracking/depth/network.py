"""A small convolutional network that tells how the expression differs between two height maps of one person.

tools/build_depth_network.py trains it on the face model's people. Unlike the point-to-plane fit, it follows lips that
slide far, and tells them from teeth.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ...arrays import Floats
from ...errors import FaceDynamicsError
from ...files import atomic_path

FORMAT_VERSION = 1
SHIPPED_NETWORK = Path(__file__).parents[3] / "samples" / "depth_network.npz"
KERNEL, STRIDE = 4, 2

_SCALES = np.array([0.003, 0.006, 0.006], np.float32)[:, None, None, None]  # metres: of a change, and of heights


@dataclass(frozen=True, eq=False)
class Network:
    layers: tuple[tuple[Floats, Floats], ...]
    """Weights and biases. Convolutions (KERNEL, KERNEL, in, out) come first, then matrices (in, out)."""

    def changes(self, heights: Floats, reference: Floats) -> Floats:
        """(T, 52): the weights of height maps (T, rows, columns), less those of the reference. Both are in metres."""
        values = inputs(heights, reference)
        for layer, (weights, bias) in enumerate(self.layers):
            values = np.maximum(values, 0, out=values) if layer else values
            values = _convolved(values, weights) if weights.ndim > 2 else values.reshape(len(values), -1) @ weights
            values += bias
        return values


def inputs(heights: Floats, reference: Floats) -> Floats:
    """(T, rows, columns, 4): the change, the heights and the reference, each levelling off at 2; and the holes."""
    planes = np.array(np.broadcast_arrays(heights - reference, heights, reference))
    planes /= _SCALES + np.abs(planes) / 2
    holes = np.isnan(planes)
    planes[holes] = 0
    return np.stack([*planes, holes[1]], axis=-1)


def _convolved(images: Floats, kernels: Floats) -> Floats:
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernels.shape[:3], axis=(1, 2, 3))
    return np.tensordot(windows[:, ::STRIDE, ::STRIDE, 0], kernels, 3)


def save_network(network: Network, path: Path) -> None:
    """Store the weights and biases in order, as half floats."""
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(file, *(each.astype(np.float16) for layer in network.layers for each in layer), version=FORMAT_VERSION)


@cache
def load_network(path: Path = SHIPPED_NETWORK) -> Network:
    """Raises FaceDynamicsError if the file has another format."""
    with np.load(path, allow_pickle=False) as stored:
        if (version := int(stored.get("version", 0))) != FORMAT_VERSION:
            raise FaceDynamicsError(f"{path} has format {version}, not {FORMAT_VERSION}. Install Face Dynamics again.")
        arrays = [stored[name].astype(np.float32) for name in stored.files if name != "version"]
    return Network(tuple(zip(arrays[::2], arrays[1::2], strict=True)))
