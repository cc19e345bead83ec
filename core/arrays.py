"""The array types that the project passes around, and a mesh made of them. Docstrings give the shapes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class KeyedMesh:
    """A mesh at rest with its shape keys, in the mesh's own space and units."""

    points: Floats
    """(N, 3)"""
    triangles: Indices
    """(T, 3)"""
    names: tuple[str, ...]
    shapes: Floats
    """(K, N, 3): how far each key moves each vertex at a value of 1."""
    former_names: Mapping[str, str] = field(default_factory=dict)
    """For a key whose name no longer tells which part of the face it moves, the earlier name that did."""
