"""What the brush does to a muscle's force density (n, 3), in the skin's own space and units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..dynamics.tissue import Tissue
from ..geometry.surface import Sparse, unit
from ..geometry.surface_points import SurfacePoint
from ..skin.skin import Skin
from .footprint import falloff_along_skin, falloff_through_space
from .solver import PanelSolver

_TRIAL_LENGTH = 0.02  # head widths: far above rounding, and small enough for a rig to act linearly
_WEAKEST_GAIN = 0.08  # share of the easiest direction's gain below which a grip gives way
_PUSH_RATE = 0.5  # radii of force density per radius of travel
_PINCH_RATE = 1.5  # the same, at the rim
_SMOOTH_RATE = 2.0  # e-foldings per radius of travel
_ERASE_RATE = 4.0
_GRAZING = 0.25  # squared cosine to the view below which a drag stops following the skin in depth


@dataclass(frozen=True)
class Grip:
    """A grab of the skin: the density and the displacement, both (n, 3, 3), per unit of pull along each axis."""

    densities: Floats
    displacements: Floats

    def pulled(self, pull: Floats) -> tuple[Floats, Floats]:
        """The density and the displacement (n, 3) that move the held place by `pull` (3,)."""
        return np.tensordot(self.densities, pull, axes=1), np.tensordot(self.displacements, pull, axes=1)


def take_grip(
    tissue: Tissue | PanelSolver, weights: Floats, mirror: Sparse | None, observe: Callable[[Floats], Floats]
) -> Grip:
    """Find the force over a footprint (n,) that moves the held place as asked.

    `observe` tells how far that place moves (3,), in the space of the pulls, under a displacement (n, 3).
    On the midline a mirrored pair cannot move the skin sideways, and near it only by tearing at it: there
    the sideways part of a pull fades out, and the force stays bounded.
    """
    densities = weights[None, :, None] * np.eye(3)[:, None]
    if mirror is not None:
        densities += (mirror @ weights)[None, :, None] * tissue.skin.head.mirror_vectors(np.eye(3))[:, None]
    displacements = tissue.respond(densities)
    trial = _TRIAL_LENGTH * tissue.skin.head.width / np.abs(displacements).max()
    gain = np.column_stack([observe(trial * displacement) for displacement in displacements]) / trial
    moves, gains, forces = np.linalg.svd(gain)
    inverse = (forces.T * gains / np.maximum(gains, _WEAKEST_GAIN * gains[0]) ** 2) @ moves.T
    return Grip(np.tensordot(densities, inverse, axes=(0, 0)), np.tensordot(displacements, inverse, axes=(0, 0)))


def slide(drag: Floats, normal: Floats, view: Floats) -> Floats:
    """A drag (3,) across the view, given the depth that keeps it on skin with this unit normal.

    It looks the same on screen. At the silhouette, where no depth would do, it stays as it is.
    """
    facing = float(normal @ view)
    return np.asarray(drag - view * (normal @ drag) * facing / max(facing**2, _GRAZING))


def mirrored(skin: Skin, mirror: Sparse, density: Floats) -> Floats:
    """The density of the same muscle on the other side of the face."""
    return skin.head.mirror_vectors(mirror @ density)


@dataclass(frozen=True)
class Dab:
    """One touch of the brush. `amount` is strength times travel in radii; below 0, it inverts the brush."""

    centre: SurfacePoint
    radius: float
    amount: float
    mirror: Sparse | None = None


def push(skin: Skin, density: Floats, dab: Dab) -> Floats:
    """Add force along the skin's normals."""
    weights = falloff_along_skin(skin, dab.centre, dab.radius)
    return density + _added_density(skin, dab, weights, _PUSH_RATE * dab.radius * skin.normals)


def pinch(skin: Skin, density: Floats, dab: Dab) -> Floats:
    """Add force towards the dab's axis. The tissue makes the gathered skin bulge."""
    weights = falloff_through_space(skin, dab.centre, dab.radius)
    inwards, axis = dab.centre.sample(skin.points) - skin.points, mean_normal(skin, weights)
    return density + _added_density(skin, dab, weights, _PINCH_RATE * (inwards - np.outer(inwards @ axis, axis)))


def smooth(skin: Skin, density: Floats, dab: Dab) -> Floats:
    """Blend a field (n, d) towards its mean under the brush, which keeps its total at any mesh resolution."""
    for weights in _sides(skin, dab):
        blend = -np.expm1(-_SMOOTH_RATE * abs(dab.amount) * weights)
        if (covered := blend * skin.areas).any():
            density = density + blend[:, None] * (covered @ density / covered.sum() - density)
    return density


def erase(skin: Skin, density: Floats, dab: Dab) -> Floats:
    """Fade a field (n, d) out."""
    return np.asarray(density * np.exp(-_ERASE_RATE * abs(dab.amount) * coverage(skin, dab))[:, None])


def coverage(skin: Skin, dab: Dab) -> Floats:
    """The falloff (n,) of a dab together with its mirror image."""
    return np.max(_sides(skin, dab), axis=0)


def mean_normal(skin: Skin, weights: Floats) -> Floats:
    """The unit direction (3,) that the skin under a footprint (n,) faces, or zero if it faces no way."""
    return unit((weights * skin.areas) @ skin.normals)


def _sides(skin: Skin, dab: Dab) -> list[Floats]:
    weights = falloff_along_skin(skin, dab.centre, dab.radius)
    return [weights] if dab.mirror is None else [weights, dab.mirror @ weights]


def _added_density(skin: Skin, dab: Dab, weights: Floats, forces: Floats) -> Floats:
    """The density that a dab adds. Where it overlaps its mirror image, the two share the work."""
    added = dab.amount * weights[:, None] * forces
    if dab.mirror is None:
        return added
    opposite = dab.mirror @ weights
    share = np.maximum(weights, opposite) / np.maximum(weights + opposite, np.finfo(float).tiny)
    return np.asarray(share[:, None] * (added + mirrored(skin, dab.mirror, added)))
