"""The multilinear face model of Sheng et al. (2017, supplement A), and its file.

    face = mean_face + core x2 w_id x3 w_exp

The core is held with its expression mode turned back to the neutral and the channels, which loses nothing, and
with a short vertex mode for each channel, over just the vertices that the channel moves.
"""

import zipfile
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Mask
from ..channels import CHANNELS
from ..errors import FaceDynamicsError
from ..files import atomic_path

FORMAT_VERSION = 1
SHIPPED_MODEL = Path(__file__).parents[2] / "samples" / "face_model.npz"

_HALVED = ("identity_basis", "mean_offsets", "vertex_modes")  # stored as half floats, in millimetres
_MM = np.float32(0.001)


class Gaussian(NamedTuple):
    """A normal distribution."""

    mean: Floats
    covariance: Floats


@dataclass(frozen=True, eq=False)
class FaceModel:
    """N vertices and I identity modes, learnt from P people with E expressions each, the neutral among them.

    Metres, in the head's space: +X the performer's left, +Y up, +Z out of the face, the nose tip near (0, 0, 0.1).
    Every head has the same size. An `identity` (I,) is the paper's w_id, whitened: its prior is standard normal.
    """

    polygons: Indices
    """(Q, 3) or (Q, 4), wound outward."""
    outer: Mask
    """(N,): what a camera can see of the neutral face."""
    mean: Floats
    """(N, 3): the average neutral face."""
    identity_basis: Floats
    """(I, N, 3): the neutral face is mean + identity @ identity_basis."""
    moved: Mask
    """(52, N): the vertices that each channel moves, M in all."""
    mean_offsets: Floats
    """(M, 3): how far they move on the average face."""
    vertex_modes: Floats
    """(R, M, 3): the ways in which that differs from one person to another."""
    mixing: Floats
    """(I, 52, R): how much of each of a channel's vertex modes an identity brings."""
    identity_factors: Floats
    """(P, 1 + I): the paper's U_id. Its first column is constant."""
    expression_factors: Floats
    """(E, E): the paper's U_exp. Its rows are the neutral, then the channels that the model has."""

    @cached_property
    def triangles(self) -> Indices:
        """(T, 3), wound outward."""
        return triangulated(self.polygons)

    @property
    def has_channel(self) -> Mask:
        """(52,): False for a channel that the scans lacked, whose offsets are zero."""
        return np.asarray(self.moved.any(axis=1))

    def neutral(self, identity: Floats | None = None) -> Floats:
        """(N, 3): a person's face at rest; the average one by default."""
        if identity is None:
            return self.mean.copy()
        return self.mean + np.tensordot(np.asarray(identity, np.float32), self.identity_basis, 1)

    def expressions(self, identity: Floats | None = None) -> Floats:
        """(52, N, 3): that person's own offsets, in the order of `CHANNELS`."""
        offsets = self.mean_offsets.copy()
        if identity is not None:
            shares = np.tensordot(np.asarray(identity, np.float32), self.mixing, 1)
            ends = self.moved.sum(axis=1).cumsum()
            for share, start, end in zip(shares, [0, *ends[:-1]], ends, strict=True):
                offsets[start:end] += np.einsum("r,rmd->md", share, self.vertex_modes[:, start:end])
        shapes = np.zeros((self.moved.size, 3), np.float32)
        shapes[np.flatnonzero(self.moved)] = offsets
        return shapes.reshape(*self.moved.shape, 3)

    @property
    def identity_prior(self) -> Gaussian:
        """The prior of w_id (1 + I,)."""
        return _prior(self.identity_factors)

    @property
    def expression_prior(self) -> Gaussian:
        """The prior of w_exp (E,)."""
        return _prior(self.expression_factors)

    def face(self, w_id: Floats, w_exp: Floats) -> Floats:
        """(N, 3): mean_face + core x2 w_id x3 w_exp, in the paper's own parameters."""
        share, *identity = np.sqrt(len(self.identity_factors)) * w_id
        label = self.expression_factors @ w_exp
        average = self.expressions()[self.has_channel]
        own = self.expressions(np.array(identity))[self.has_channel] + (share - 1) * average
        mean_offset = average.sum(axis=0) / len(label)
        at_rest = self.neutral(np.array(identity)) - self.mean - share * mean_offset
        return self.mean + mean_offset + label.sum() * at_rest + np.tensordot(label[1:], own, 1)


def _prior(factors: Floats) -> Gaussian:
    """Section A.2: the mean and covariance of U^T x, where x is the one-hot label of a training face."""
    mean = factors.mean(axis=0)
    return Gaussian(mean, factors.T @ factors / len(factors) - np.outer(mean, mean))


def triangulated(polygons: Indices) -> Indices:
    """(T, 3) from triangles or quads."""
    return polygons if polygons.shape[1] == 3 else polygons[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def save_model(model: FaceModel, path: Path) -> None:
    """Store the model as plain arrays. They are not compressed, so that they load quickly."""
    arrays: dict[str, Any] = {field.name: getattr(model, field.name) for field in fields(model)}
    arrays |= {name: (arrays[name] / _MM).astype(np.float16) for name in _HALVED}
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(file, face_model_version=FORMAT_VERSION, **arrays)


def load_model(path: Path | None = None) -> FaceModel:
    """Read a model's .npz, by default the shipped one. Raises FaceDynamicsError if it is missing or damaged."""
    remedy = "Build one with `face-dynamics model`." if path else "Install Face Dynamics again."
    path = path or SHIPPED_MODEL
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
            if (version := int(stored["face_model_version"])) != FORMAT_VERSION:
                raise FaceDynamicsError(f"{path} is a face model of format {version}, not {FORMAT_VERSION}. {remedy}")
            arrays = {field.name: stored[field.name] for field in fields(FaceModel)}
        model = FaceModel(**arrays | {name: np.multiply(arrays[name], _MM, dtype=np.float32) for name in _HALVED})
        _check(model)
    except OSError as error:
        raise FaceDynamicsError(f"Cannot read the face model {path}: {error.strerror or error}. {remedy}") from error
    except (zipfile.BadZipFile, EOFError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise FaceDynamicsError(f"{path} is not a face model, or is damaged. {remedy}") from error
    return model


def _check(model: FaceModel) -> None:
    """Raise ValueError unless the arrays fit one another."""
    count, modes, rank, rows = len(model.mean), len(model.identity_basis), len(model.vertex_modes), model.moved.sum()
    expected = (
        (model.outer, "b", (count,)),
        (model.moved, "b", (len(CHANNELS), count)),
        (model.triangles, "i", (len(model.triangles), 3)),
        (model.mean, "f", (count, 3)),
        (model.identity_basis, "f", (modes, count, 3)),
        (model.mean_offsets, "f", (rows, 3)),
        (model.vertex_modes, "f", (rank, rows, 3)),
        (model.mixing, "f", (modes, len(CHANNELS), rank)),
    )
    fitting = all(a.dtype.kind == kind and a.shape == shape and np.isfinite(a).all() for a, kind, shape in expected)
    if not (fitting and 0 <= model.polygons.min() <= model.polygons.max() < count):
        raise ValueError("the arrays do not fit one another")
