"""Soft keys: the few signed shapes that carry the motion which a rig's own keys cannot.

The tissue's responses to head and jaw accelerations are found over the frequencies at which it rings, in
a small Krylov space of K^-1 M. Their principal shapes, as many as reach a tolerance, are the soft keys.
"""

import numpy as np

from ..arrays import Floats
from ..surface import lengths
from .contact import GIVE, Contacts
from .inertia import acceleration_fields
from .motion import find_modes
from .tissue import TYPICAL_STIFFNESS, Tissue, generalised_force

REACH = 0.01
"""Metres that a soft key moves the skin, at most, at a value of 1."""
RANGE = (-3.0, 3.0)
MOST = 24

_TOLERANCE = 0.025  # The RMS share of the responses that the keys may miss.
_KRYLOV_DEPTH = 3
_FREQUENCIES = (0.0, 0.4, 0.7, 0.9, 1.2)  # over that of a typical muscle
_LOSS = 0.5  # twice a usual damping ratio
_NECK = 0.1  # metres from the neck's pivot to the face, which weighs turning against moving
_FLINGING = 0.3  # Centrifugal over angular acceleration, which is about a turn's size in radians.


def find_soft_keys(tissue: Tissue, jaws: Floats, muscles: Floats, contacts: Contacts) -> Floats:
    """(S, n, 3), the most useful first. They also let lips yield locally where muscles (M, n, 3) press them shut."""
    skin, masses = tissue.skin, tissue.masses[:, None]
    pressing = _pressing(tissue, muscles, contacts)
    loads = np.concatenate([_head_loads(tissue), _of_unit_reach(jaws)]) * masses
    blocks = [tissue.displace(loads)]
    for _ in range(_KRYLOV_DEPTH - 1):
        blocks.append(tissue.displace(blocks[-1] * masses))
    space = np.concatenate([*blocks, pressing])
    modes = find_modes(*tissue.project(space))
    shapes = np.tensordot(modes.shapes.T, space, axes=1)

    ratios = np.array(_FREQUENCIES)[:, None, None]
    stiffness = modes.stiffness / TYPICAL_STIFFNESS
    responses = generalised_force(shapes, loads) / (stiffness - ratios**2 + 0.5j * _LOSS * ratios * (1 + stiffness))
    samples = np.concatenate([responses.real, responses.imag]).reshape(-1, len(shapes))
    samples /= np.linalg.norm(samples)
    yielding = generalised_force(shapes, pressing * masses)
    samples = np.vstack([samples, 4 * _TOLERANCE * yielding / lengths(yielding)[:, None]])

    _, strengths, directions = np.linalg.svd(samples, full_matrices=False)
    missed = np.sqrt(np.cumsum(strengths[::-1] ** 2))[::-1]
    keys = np.tensordot(directions[: min(np.count_nonzero(missed > _TOLERANCE), MOST)], shapes, axes=1)
    return _of_unit_reach(keys) * REACH * skin.head.metre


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
    scaled: Floats = shapes / np.maximum(lengths(shapes).max(axis=1), 1e-30)[:, None, None]
    return scaled
