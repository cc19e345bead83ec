"""What facial bones do to the skin, as shapes and values that the motion law takes like keys.

No slider plays these shapes, and the bones' curves stay as they are. So the jaw is exact and shakes the flesh, as a jaw
key does, and the lag and overshoot of all other bones are carried by soft keys of their own.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Indices, Mask
from ..channels import CHANNELS, OPPOSITES
from ..checksum import digest
from .reduced_model import Role
from .shots.shot import Shot
from .tissue import generalised_force, generalised_mass

_MISSED = 0.15  # the RMS share of the bones' movements that gets no overshoot
_MISSED_OF_REPERTOIRE = 0.1  # It is less, so that most takes need no further shapes.
_MOST_SHAPES = 16  # of the repertoire, and again of the shot
_ONE_SIDED = 0.6  # A channel moves this much by itself, beside what it does with its twin.


@dataclass(frozen=True, eq=False)
class Repertoire:
    """What bones other than the jaw do to the skin for each of P channels that pose them."""

    channels: Indices
    """(P,): their places among the 52."""
    shapes: Floats
    """(P, n, 3), at a weight of 1."""

    def movements(self) -> Floats:
        """(M, n, 3): those that a performer is expected to make."""
        each = np.eye(len(CHANNELS))
        steps = np.vstack([np.maximum(each, each[OPPOSITES]), _ONE_SIDED * each])[:, self.channels]
        return np.tensordot(steps[steps.any(axis=1)], self.shapes, 1)


@dataclass(frozen=True, eq=False)
class BoneMotion:
    """The skin's displacement from the skull is the sum of J shapes of the jaw and B of other bones, times `values`."""

    jaw: Floats
    """(J, n, 3): none, or opening and swinging aside, and then the rest of a rigid motion."""
    others: Floats
    """(B, n, 3)"""
    jaw_turns: Floats
    """(J, 3, 3): what each of the jaw's shapes adds to the matrix that turns the jaw's skin."""
    jaw_weights: Floats
    """(n,): how much of that turn each node takes."""
    values: Floats
    """(T, J + B)"""
    tracked: bool
    """As in a `Shot`."""
    repertoire: Repertoire | None = None
    """While a take plays on poses."""

    @classmethod
    def at_rest(cls, nodes: int) -> "BoneMotion":
        """That of a face whose bones do nothing. It has no shapes, and is false."""
        shapes = np.empty((0, nodes, 3))
        return cls(shapes, shapes, np.empty((0, 3, 3)), np.zeros(nodes), np.empty((0, 0)), tracked=False)

    def __bool__(self) -> bool:
        return bool(self.values.size)

    @cached_property
    def checksum(self) -> str:
        return digest(self.jaw, self.others, self.values, self.tracked)

    @property
    def shapes(self) -> Floats:
        """(J + B, n, 3)"""
        return np.concatenate([self.jaw, self.others])

    @property
    def roles(self) -> list[Role]:
        return [Role.EXACT] * len(self.jaw) + [Role.BONE] * len(self.others)

    def added_to(self, shot: Shot) -> Shot:
        """The shot with these values after its sliders."""
        return replace(shot, values=np.hstack([shot.values, self.values]))

    def before_skinning(self, values: Floats, nodes: Mask, offsets: Floats) -> Floats:
        """What a key has to hold for the jaw to turn it into offsets (m, 3) of m nodes (n,). `values` end in ours."""
        turn = np.tensordot(values[-self.values.shape[1] :][: len(self.jaw)], self.jaw_turns, 1)
        return np.linalg.solve(np.eye(3) + self.jaw_weights[nodes, None, None] * turn, offsets[..., None])[..., 0]

    def performing(self, repertoire: Repertoire) -> "BoneMotion":
        """With the repertoire's shapes as those of the other bones, for a take that is still being made."""
        values = np.zeros((1, len(self.jaw) + len(repertoire.shapes)), np.float32)
        return replace(self, others=repertoire.shapes, values=values, tracked=True, repertoire=repertoire)

    def principal_movements(self, masses: Floats, shares: Floats) -> Floats:
        """(S, n, 3): a few shapes that span how bones other than the jaw move nodes, each to its share (n,).

        They are the repertoire's, and then those of whatever else the bones do in this shot.
        """
        steps = np.diff(self.values[:, len(self.jaw) :], axis=0).astype(float)
        spreads, directions = np.linalg.eigh(steps.T @ steps)
        own = np.tensordot((directions * np.sqrt(np.maximum(spreads, 0))).T, self.others * shares[:, None], 1)
        expected = self.repertoire.movements() * shares[:, None] if self.repertoire else own[:0]
        usual = _principal(expected, masses, _MISSED_OF_REPERTOIRE**2 * _energy(expected, masses))
        amounts = generalised_force(usual, own * masses[:, None]) / np.diag(generalised_mass(usual, masses))
        further = _principal(own - np.tensordot(amounts, usual, 1), masses, _MISSED**2 * _energy(own, masses))
        return np.concatenate([usual, further])


def _energy(movements: Floats, masses: Floats) -> float:
    return float(np.einsum("mni,mni,n", movements, movements, masses))


def _principal(movements: Floats, masses: Floats, missed: float) -> Floats:
    """The fewest shapes, at right angles to each other, that span all but so much energy of movements (M, n, 3)."""
    energies, axes = np.linalg.eigh(generalised_mass(movements, masses))
    return np.tensordot(axes[:, np.cumsum(energies) > missed].T[::-1][:_MOST_SHAPES], movements, 1)
