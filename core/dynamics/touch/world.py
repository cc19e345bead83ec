"""What the scene does to a face, in the space and units of its mesh, with the skull held still."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...arrays import Floats, Indices

Airflow = Callable[[float], Floats]
"""From a place among the shot's samples, which may lie between two, to a force per area (n, 3) on the skin's nodes.

Its unit is a length of the mesh, as for `respond` of `TouchedSkin.tissue`, which it acts on.
"""


@dataclass(frozen=True, eq=False)
class Collider:
    """A surface of V vertices over a stretch of the shot. It moves in straight lines between its S samples."""

    name: str
    triangles: Indices
    """(t, 3), wound to face outward. A sheet that is open touches with either side."""
    samples: Indices
    """(S,), rising: the shot's samples at which it is known. Before the first and after the last it is absent."""
    points: Floats
    """(S, V, 3) if it deforms; otherwise (V, 3), in its own space."""
    placements: Floats | None
    """(S, 3, 4) from its own space to the face's, if it does not deform."""
    friction: float
    """Coulomb's coefficient."""


@dataclass(frozen=True, eq=False)
class World:
    colliders: Sequence[Collider] = ()
    airflow: Airflow | None = None


@dataclass(frozen=True, eq=False)
class Touch:
    """What the world adds to the skin: `values @ shapes`, in straight lines between `frames`."""

    shapes: Floats
    """(R, n, 3), on the skin's nodes."""
    frames: Floats
    """(S,), rising, counted from 0: every frame of the shot, and times between frames where the skin moves fast."""
    values: Floats
    """(S, R), from -1 to 1."""
    too_deep: dict[str, Indices]
    """For each collider that goes through the bone, the frames at which it does, counted from 0."""
    missed: float = 0
    """Metres on a real head by which the shapes miss the solved skin, if they are too few for the tolerance."""
