"""Soft keys: the few signed shapes that carry the motion which a rig's own keys cannot.

The tissue's responses to head and jaw accelerations are found over the frequencies at which it rings, in
a small Krylov space of K^-1 M. Their principal shapes, as many as reach a tolerance, are the soft keys.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..geometry.surface import lengths
from ..skin.head import Head
from .contact import GIVE, Contacts
from .motion import find_modes
from .shots.inertia import acceleration_fields
from .tissue import TYPICAL_STIFFNESS, Tissue, generalised_force

REACH = 0.01
"""Metres that a soft key moves the skin, at most, at a value of 1."""
RANGE = (-3.0, 3.0)
FINE = 0.008
"""The RMS share of the responses that the keys may miss when they have to carry the head's motion."""
COARSE = 0.2
"""The same, when they only round off what other keys do."""

_MOST = 36
_MOST_PRESSING = 4
_KRYLOV_DEPTH = 4
_FREQUENCIES = np.linspace(0, 0.85, 6)  # over that of a typical muscle
_LOSS = 0.5  # twice a usual damping ratio
_NECK = 0.1  # metres from the neck's pivot to the face, which weighs turning against moving
_FLINGING = 0.4  # Centrifugal over angular acceleration, which is about a turn's size in radians.
_JAW_WEIGHT = 0.3
_PARTING_WEIGHT = 35.0  # Without keys in which lips alone give way, holding them shut would hold the cheeks back too.


class RankedKeys(NamedTuple):
    shapes: Floats
    """(S, n, 3), the most needed first."""
    missed: Floats
    """(S,): the RMS share of the motion that the keys before each one miss."""

    def within(self, tolerance: float) -> Floats:
        return self.shapes[self.missed > tolerance]


def find_flesh_keys(tissue: Tissue, jaws: Floats, contacts: Contacts) -> RankedKeys:
    """Keys for what the head and the jaws (J, n, 3) do to the flesh."""
    masses = tissue.masses[:, None]
    loads = np.concatenate([_head_loads(tissue), _JAW_WEIGHT * _of_unit_reach(jaws)]) * masses
    blocks = [tissue.displace(loads)]
    for _ in range(_KRYLOV_DEPTH - 1):
        blocks.append(tissue.displace(blocks[-1] * masses))
    parting = _parting(tissue, contacts, blocks[0])
    stiffness, shapes = _modes_among(tissue, np.concatenate([*blocks, parting]))
    ratios = _FREQUENCIES[:, None, None]
    responses = generalised_force(shapes, loads) / (stiffness * (1 + 1j * _LOSS * ratios) - ratios**2)
    yielding = _PARTING_WEIGHT * generalised_force(shapes, parting * masses)
    motions = np.vstack([*responses.real, *responses.imag, yielding])
    return _principal(motions, stiffness, shapes, tissue.skin.head, _MOST)


def find_pressing_keys(tissue: Tissue, muscles: Floats, contacts: Contacts) -> Floats:
    """(S, n, 3): keys that let lips and lids yield locally where muscles (M, n, 3) would press them together."""
    if not len(pressing := _of_unit_reach(_pressing(tissue, muscles, contacts))):
        return pressing
    stiffness, shapes = _modes_among(tissue, pressing)
    amounts = generalised_force(shapes, pressing * tissue.masses[:, None])
    return _principal(amounts, stiffness, shapes, tissue.skin.head, _MOST_PRESSING).within(COARSE)


def as_soft_keys(shapes: Floats, head: Head) -> Floats:
    """Shapes (S, n, 3), each scaled to `REACH`."""
    return _of_unit_reach(shapes) * REACH * head.metre


def _modes_among(tissue: Tissue, fields: Floats) -> tuple[Floats, Floats]:
    """The stiffness (R,), over a typical muscle's, and shapes (R, n, 3) of the modes that the fields span."""
    modes = find_modes(*tissue.project(fields))
    return modes.stiffness / TYPICAL_STIFFNESS, np.tensordot(modes.shapes.T, fields, axes=1)


def _principal(amounts: Floats, stiffness: Floats, shapes: Floats, head: Head, most: int) -> RankedKeys:
    """The shapes that best span motions (..., R), by strain energy, which the solver minimises."""
    weights = np.sqrt(stiffness)
    _, strengths, directions = np.linalg.svd(amounts.reshape(-1, len(shapes)) * weights, full_matrices=False)
    missed = np.sqrt(np.cumsum(strengths[::-1] ** 2))[::-1]
    keys = as_soft_keys(np.tensordot(directions[:most] / weights, shapes, axes=1), head)
    return RankedKeys(keys, missed[:most] / max(missed[0], 1e-300))


def _parting(tissue: Tissue, contacts: Contacts, motions: Floats) -> Floats:
    """(M, n, 3): how the skin gives way to contact, where motions (M, n, 3) would part or cross lips and lids."""
    openings = contacts.openings(motions)
    giving = tissue.displace(np.array([contacts.parting_forces(each, motions.shape[1]) for each in openings]))
    return giving * (lengths(openings) / (lengths(contacts.openings(giving)) + 1e-300))[:, None, None]


def _head_loads(tissue: Tissue) -> Floats:
    """(12, n, 3): accelerations of like importance: three shifts, and nine turns and stretches about the flesh."""
    skin = tissue.skin
    flesh = tissue.masses * tissue.softness**2 + 1e-30
    fields = acceleration_fields(skin.points, skin.head).reshape(3, 4, -1, 3)
    linear = fields[:, :3] / (_NECK * skin.head.metre)
    linear -= np.average(linear, axis=2, weights=flesh)[:, :, None]
    stretching = (linear + linear.swapaxes(0, 1)) / 2
    return np.concatenate([fields[:, 3], (linear - (1 - _FLINGING) * stretching).reshape(9, -1, 3)])


def _pressing(tissue: Tissue, muscles: Floats, contacts: Contacts) -> Floats:
    """(<= M, n, 3): how the skin gives way where each muscle, overshooting, would push closed lips or lids together."""
    skin = tissue.skin
    overlaps = np.maximum(-1.5 * contacts.openings(muscles) - GIVE * skin.head.metre, 0)
    forces = [contacts.parting_forces(overlap, len(skin.points)) for overlap in overlaps if overlap.any()]
    return tissue.displace(np.array(forces)) if forces else muscles[:0]


def _of_unit_reach(shapes: Floats) -> Floats:
    return shapes / np.maximum(lengths(shapes).max(axis=1), 1e-30)[:, None, None]
