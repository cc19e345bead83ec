"""A face reduced to its K shape keys: everything that a simulation needs, with no vertices left."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from scipy.optimize import lsq_linear

from ..arrays import Floats, Mask
from ..geometry.surface import lengths
from ..skin.head import Head
from .contact import Contacts
from .flesh.reduced_flesh import ReducedFlesh
from .tissue import Tissue

THIN = 0.05
"""The softness of a brow or a nose is below this, and that of a chin above."""

_MUCH = 0.22  # of a key's squared displacement
_RIDGE = 1e-4  # Shares a pull evenly between keys that are alike.


class Role(Enum):
    APART = auto()
    """Exact, and leaves the tissue alone: eyes, and keys that are not of the face."""
    EXACT = auto()
    """Follows the source exactly, and exerts inertial forces on the tissue: the jaw, correctives."""
    SIMULATED = auto()
    MUSCLE = auto()
    SOFT = auto()
    BONE = auto()
    """No key, but what facial bones do. It follows the source exactly, and soft keys carry its lag and overshoot."""


@dataclass(frozen=True, eq=False)
class ReducedModel:
    head: Head
    roles: tuple[Role, ...]
    ranges: Floats
    """(K, 2): each slider's least and greatest value."""
    mass: Floats
    """(K, K)"""
    stiffness: Floats
    """(K, K), of expressions, in the tissue's units."""
    gaps: Floats
    """(P,): the openings of lips and lids at rest, in metres on a real head."""
    openings: Floats
    """(K, P): how much each key widens them."""
    flesh: ReducedFlesh | None = None
    """None if no key carries the motion of the flesh."""
    on_bone: Mask | bool = False
    """(K,): the keys, such as brows, that move thin skin. On a take they neither lag nor overshoot."""

    def keys(self, *roles: Role) -> Mask:
        """(K,): the keys that have one of the roles, and move some skin."""
        return np.array([role in roles for role in self.roles], bool) & (np.diag(self.mass) > 0)


def moves_thin_skin(flesh: Tissue, shapes: Floats) -> Mask:
    """(K,): whether much of what each shape (K, n, 3) moves lies close on the bone."""
    weights = lengths(shapes) ** 2 * flesh.skin.areas
    return np.asarray(weights @ (flesh.softness < THIN) > _MUCH * weights.sum(axis=1))


def reduce_model(
    tissue: Tissue, contacts: Contacts, shapes: Floats, roles: Sequence[Role], ranges: Floats
) -> ReducedModel:
    """Project the tissue of expressions on shapes (K, n, 3)."""
    skin, head = tissue.skin, tissue.skin.head
    mass, stiffness = tissue.project(shapes)
    gaps, openings = (contacts.openings(fields) / head.metre for fields in (skin.points, shapes))
    return ReducedModel(head, tuple(roles), ranges, mass, stiffness, gaps, openings)


def fit_rig_keys(model: ReducedModel, muscle: int) -> tuple[Floats, float]:
    """The values (K,) of the rig's own keys that come nearest to a muscle, and the share of its energy they hold."""
    values, own = np.zeros(len(model.roles)), model.keys(Role.SIMULATED) & (model.ranges[:, 0] < model.ranges[:, 1])
    energy = model.mass[muscle, muscle]
    if not own.any() or not energy:
        return values, 0.0
    gram, overlap = model.mass[np.ix_(own, own)] / energy, model.mass[own, muscle] / energy
    root = np.linalg.cholesky(gram + _RIDGE * np.diag(np.diag(gram)))
    best = lsq_linear(root.T, np.linalg.solve(root, overlap), tuple(model.ranges[own].T), method="bvls").x
    values[own] = best
    return values, float(2 * best @ overlap - best @ gram @ best)
