"""Contact forces under Coulomb's law, by accelerated projected gradients on the Schur complement."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Indices, Mask

_MOST_ITERATIONS = 60
_CHECK_EVERY = 6


class SiteContacts(NamedTuple):
    """C sites: probes, or pairs of nodes across the lips or lids."""

    sites: Indices
    normals: Floats
    """(C, 3): the way in which each can be pushed."""
    goals: Floats
    """(C, 3): the displacement at which each just touches, and has not slipped."""
    friction: Floats
    """(C,)"""
    stuck: Mask
    """(C,): those that can be pulled too."""


def solve_contacts(compliance: Floats, free: Floats, contacts: SiteContacts, guess: Floats, tolerance: float) -> Floats:
    """The forces (C, 3) on sites whose displacement is free (C, 3) + compliance (3C, 3C) @ forces.

    It starts from a `guess` (C, 3), and stops when an iteration moves no site by `tolerance`.
    """
    normals, friction = contacts.normals.astype(np.float32), contacts.friction.astype(np.float32)
    rates = 1 / np.abs(compliance).sum(axis=1).reshape(-1, 3).max(axis=1, keepdims=True)  # Gershgorin's bound
    scaled = compliance * rates.repeat(3, axis=0)
    offsets = (rates * (free - contacts.goals)).astype(np.float32)
    least = np.where(contacts.stuck, -np.inf, 0).astype(np.float32)
    holding = np.where(contacts.stuck & (friction > 0), np.inf, 0).astype(np.float32)
    forces = ahead = guess.astype(np.float32)
    for iteration in range(1, _MOST_ITERATIONS + 1):
        trial = ahead - offsets - (scaled @ ahead.ravel()).reshape(-1, 3)
        along = np.einsum("ci,ci->c", trial, normals)
        trial -= along[:, None] * normals
        along = np.maximum(along, least)
        across = np.sqrt(np.einsum("ci,ci->c", trial, trial)) + np.float32(1e-30)
        trial *= (np.minimum(friction * along + holding, across) / across)[:, None]
        trial += along[:, None] * normals
        change = trial - forces
        if not iteration % _CHECK_EVERY and np.abs((trial - ahead) / rates).max() < tolerance:
            return trial
        forces, ahead = trial, trial + (iteration - 1) / (iteration + 3) * change
    return forces
