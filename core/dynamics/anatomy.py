"""A face's anatomy: all that follows from its mesh, its own keys and the animator's vertex groups."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Indices, KeyedMesh, Mask
from ..skin.extraction import find_skin
from ..skin.head import measure_head
from ..skin.roles import EXACT_PARTS, Part
from ..skin.skin import Skin
from .contact import Contacts, find_contacts
from .flesh.flesh_map import FleshMap
from .reduced_model import Role
from .softness import expression_softness, face_keys, painting_softness
from .tissue import Tissue

_HEAVIEST = 3.0  # The density at a mass weight of 1; 0.5 is ordinary flesh.
_CROWN = 0.15  # head widths below the top of the skin, where only the skull's bone moves it
_CROWN_SAMPLES = 64
_MOST_JAWS = 2


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Each part is worked out on first use, and then kept."""

    mesh: KeyedMesh
    """With the rig's own keys: no muscles and no soft keys."""
    likely_up: Floats
    width: float = 0
    """The head's width, or 0 to measure it."""
    softness: Floats | None = None
    """(N,): replaces the softness that the keys suggest."""
    mass: Floats | None = None
    """(N,): from 0 to 1."""

    @cached_property
    def skin(self) -> Skin:
        head = measure_head(self.mesh, self.likely_up, self.width)
        return find_skin(self.mesh, head, None if self.softness is None else self.softness > 0)

    @cached_property
    def contacts(self) -> Contacts:
        return self.contacts_with(self.shapes[:0])

    def contacts_with(self, jaw: Floats) -> Contacts:
        """Those of a mouth that a bone opens too, by shapes (J, n, 3)."""
        jaws = np.concatenate([self.shapes[self._keys_of(Part.JAW)], jaw])
        return find_contacts(self.skin, jaws, self.shapes[self._keys_of(Part.EYELID)])

    @cached_property
    def painting_tissue(self) -> Tissue:
        """The tissue that gives muscles their shapes. It does not change as they are painted."""
        return self._tissue(painting_softness(self.skin))

    @cached_property
    def crown(self) -> Indices:
        """A few mesh vertices at the top of the head."""
        height = self.skin.points @ self.skin.head.up
        top = self.skin.vertices[height > height.max() - _CROWN * self.skin.head.width]
        return top[:: 1 + len(top) // _CROWN_SAMPLES]

    @cached_property
    def shapes(self) -> Floats:
        """(K, n, 3): the rig's keys on the skin's nodes."""
        return self.mesh.shapes[:, self.skin.vertices].astype(float)

    @cached_property
    def jaws(self) -> Floats:
        """(J, n, 3): the largest of the keys that move the jaw."""
        jaws = self.shapes[self._keys_of(Part.JAW)]
        sizes = np.einsum("kni,kni,n->k", jaws, jaws, self.skin.areas)
        return jaws[np.argsort(-sizes)[:_MOST_JAWS]]

    def expression_tissue(self, muscles: Floats) -> Tissue:
        """The tissue in which keys and muscles (M, n, 3) lag and overshoot."""
        return self._tissue(expression_softness(self.skin, muscles))

    def flesh_tissue(self, flesh: FleshMap, fullness: float) -> Tissue:
        """The tissue that the head, gravity and the jaw shake."""
        return self._tissue(flesh.filled(fullness).softness, np.sqrt(flesh.weight(fullness)))

    def roles(self, overrides: Mapping[str, Role]) -> list[Role]:
        """The role of each of the rig's keys: the animator's override, or else by its name and what it moves."""
        return [
            overrides.get(name) or _usual_role(part, of_the_face)
            for name, part, of_the_face in zip(self.mesh.names, self.skin.key_parts, self._of_the_face, strict=True)
        ]

    @cached_property
    def _of_the_face(self) -> Mask:
        return face_keys(self.skin)

    def _keys_of(self, wanted: Part) -> Mask:
        return self._of_the_face & np.array([part is wanted for part in self.skin.key_parts], bool)

    def _tissue(self, softness: Floats, weight: Floats | float = 1) -> Tissue:
        nodes = self.skin.vertices
        density = np.ones(len(nodes)) if self.mass is None else _HEAVIEST ** (2.0 * self.mass[nodes] - 1)
        return Tissue(
            self.skin, softness if self.softness is None else self.softness[nodes].astype(float), density * weight
        )


def _usual_role(part: Part, of_the_face: bool) -> Role:
    if not of_the_face or part in (Part.GAZE, Part.EYELID, Part.BODY):
        return Role.APART
    return Role.EXACT if part in EXACT_PARTS else Role.SIMULATED
