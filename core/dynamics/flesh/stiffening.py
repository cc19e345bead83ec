"""Fung's law: tissue that stiffens exponentially, so that small motion shows and large motion levels off.

Where linear tissue would store Q = |u|^2 / softness + l^2 |grad u|^2 (see `tissue`), flesh stores
L^2 (exp(Q / L^2) - 1). Its viscosity grows with its stiffness. Nodes that strain alike are lumped into patches, each
with one value of Q.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Indices
from ...geometry.surface import lengths
from ..tissue import Tissue

SLACK = 0.0135
"""L, in metres on a real head."""

_PATCHES = 64
_STIFFEST = 12.0  # The exponent goes no higher, so that no impact overflows.


@dataclass(frozen=True, eq=False)
class Stiffening:
    """What Fung's law adds to the linear tissue, in R coordinates and C patches."""

    stiffness: Floats
    """(C, R, R): each patch's linear stiffness, which is its area times Q as a quadratic form."""
    limits: Floats
    """(C,): the value of that form at which the exponent is 1."""

    def in_basis(self, basis: Floats) -> "Stiffening":
        """The same law in other coordinates, of which `basis` (R, R') gives the present ones."""
        return Stiffening(np.ascontiguousarray(basis.T @ self.stiffness @ basis), self.limits)

    def scaled(self, tension: float, slack: float) -> "Stiffening":
        """With the stiffness multiplied by `tension`, and L by `slack`."""
        return Stiffening(tension * self.stiffness, tension * slack**2 * self.limits)

    def __call__(self, position: Floats) -> tuple[Floats, Floats]:
        """The added restoring force (R,) at a position (R,), and an upper bound (R, R) on its derivative."""
        count = len(position)
        forces = (self.stiffness.reshape(-1, count) @ position).reshape(-1, count)
        exponents = np.minimum(forces @ position / self.limits, _STIFFEST)
        secants = np.expm1(exponents)
        tangents = secants + 2 * exponents * (secants + 1)
        return secants @ forces, (tangents @ self.stiffness.reshape(-1, count**2)).reshape(count, count)


def find_patches(tissue: Tissue, motions: Floats) -> Indices:
    """(n,): a patch for each node, such that its nodes have about the same Q in each of some typical motions (M, n, 3).

    The patch with the most variance is halved along its principal axis, until there are enough.
    """
    areas, strains = tissue.skin.areas, np.sqrt([tissue.energy_density(motion) for motion in motions]).T
    strains /= np.sqrt(areas @ strains**2) + 1e-30
    weights = areas * (lengths(strains) ** 2 + 1e-30)  # Skin that hardly strains never stiffens.

    def halve(members: Indices) -> tuple[float, Indices, Indices]:
        offsets = strains[members] - np.average(strains[members], axis=0, weights=weights[members])
        variances, axes = np.linalg.eigh((offsets.T * weights[members]) @ offsets)
        side = offsets @ axes[:, -1] > 0
        return variances[-1] * (0 < side.sum() < len(side)), members[side], members[~side]

    patches = [halve(np.arange(len(areas)))]
    while len(patches) < _PATCHES and patches[-1][0] > 0:
        _, *halves = patches.pop()
        patches = sorted([*patches, *map(halve, halves)], key=lambda patch: patch[0])
    labels = np.empty(len(areas), int)
    for label, (_, one, other) in enumerate(patches):
        labels[one] = labels[other] = label
    return labels


def reduce_stiffening(tissue: Tissue, shapes: Floats, patches: Indices) -> Stiffening:
    """The law in the coordinates of shapes (R, n, 3), for a patch (n,) of each node."""
    rows, nodes = tissue.strains
    columns = shapes.transpose(1, 2, 0).reshape(len(patches), -1)
    parts = ((rows[patches[nodes] == patch] @ columns).reshape(-1, len(shapes)) for patch in range(patches.max() + 1))
    limits = np.bincount(patches, tissue.skin.areas) * (SLACK * tissue.skin.head.metre) ** 2
    return Stiffening(np.array([part.T @ part for part in parts]), limits)
