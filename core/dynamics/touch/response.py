"""The flesh of a region, stepped node by node with the second-order backward difference formula."""

import numpy as np
from scipy import sparse

from ...arrays import Floats, Indices
from ...geometry.surface import Sparse, lengths
from ...geometry.surface_fields import factor_spd
from ..controls import Controls
from ..simulation import of_flesh, rayleigh_damping
from .touched_skin import TouchedSkin

MOST_SITES = 2000
"""Their compliance is kept in memory, and is forgotten when there are more."""

_FASTEST = 0.5  # Metres a second. Skin keeps no more speed than this from a blow, or linear tissue would fly apart.


class Response:
    """The m `nodes` move, and the rest of the skin is held. Forces act on `sites` (S, n), which are sums of nodes.

    Forces are in the tissue's units, so that at rest K u = f.
    """

    def __init__(self, face: TouchedSkin, nodes: Indices, sites: Sparse, controls: Controls, interval: float) -> None:
        tension, of_mass, of_stiffness = rayleigh_damping(of_flesh(controls))
        coordinates = (3 * nodes[:, None] + np.arange(3)).ravel()
        self._stiffness = Sparse(face.stiffness[coordinates][:, coordinates])
        self._masses, self._rate = np.repeat(face.tissue.masses[nodes], 3) / tension, 1.5 / interval
        self._of_mass, self._of_stiffness, self._interval = of_mass, of_stiffness, interval
        inertia = sparse.diags_array(self._masses * self._rate * (self._rate + of_mass))
        self._solve = factor_spd(Sparse(inertia + (1 + self._rate * of_stiffness) * self._stiffness)).solve
        self._fastest = _FASTEST * controls.slack * face.tissue.skin.head.metre
        self.sites = Sparse(sites[:, nodes])
        self._spread = Sparse(self.sites.T)
        self._slots = np.full(sites.shape[0], -1)
        self._known = np.empty(0, int)
        self._compliance = np.zeros((MOST_SITES, 3, MOST_SITES, 3), np.float32)  # Pages are mapped as they are used.
        self.rest()

    def rest(self) -> None:
        self._places, self._velocities = np.zeros((2, 2, len(self._masses)))

    @property
    def displacement(self) -> Floats:
        """(m, 3)"""
        return self._places[0].reshape(-1, 3)

    @property
    def size(self) -> float:
        """The largest coordinate of the displacement in the last two steps."""
        return float(np.abs(self._places).max())

    def predict(self, forces: Floats | None) -> Floats:
        """(m, 3): the next displacement, under forces (m, 3) on the nodes and none on the sites."""
        place, velocity = (self._history(state) for state in (self._places, self._velocities))
        load = self._masses * ((self._rate + self._of_mass) * place + velocity)
        load += self._of_stiffness * (self._stiffness @ place)
        return self._solve(load if forces is None else load + forces.ravel()).reshape(-1, 3)

    def yielding(self, sites: Indices, forces: Floats) -> Floats:
        """(m, 3): what forces (C, 3) on sites (C,) add to that."""
        on_sites = np.zeros((len(self._slots), 3))
        on_sites[sites] = forces
        return self._solve((self._spread @ on_sites).ravel()).reshape(-1, 3)

    def advance(self, displacement: Floats) -> None:
        velocity = self._rate * displacement.ravel() - self._history(self._places)
        self._places = np.array([displacement.ravel(), self._places[0]])
        self._velocities = np.array([velocity, self._velocities[0]])
        if (kept := self._fastest / max(lengths(velocity.reshape(-1, 3)).max(), self._fastest)) < 1:
            self._velocities *= kept
            self._places[1] += (1 - kept) * (self._places[0] - self._places[1])

    def compliance(self, sites: Indices) -> Floats:
        """(3C, 3C): how a step's forces on sites (C,) displace them."""
        if len(self._known) + np.count_nonzero(self._slots[sites] < 0) > MOST_SITES:
            self._slots[:], self._known = -1, sites[:0]
        if len(new := sites[self._slots[sites] < 0]):
            first, self._known = len(self._known), np.concatenate([self._known, new])
            count = len(self._known)
            self._slots[new] = np.arange(first, count)
            loads = sparse.kron(self.sites[new].T, sparse.eye_array(3)).toarray(order="F")
            found = self.sites[self._known] @ self._solve(loads).reshape(-1, 9 * len(new))
            found = found.reshape(count, 3, len(new), 3)
            self._compliance[:count, :, first:count] = found
            self._compliance[first:count, :, :count] = found.transpose(2, 3, 0, 1)
        rows = (3 * self._slots[sites, None] + np.arange(3)).ravel()
        return self._compliance.reshape(3 * MOST_SITES, -1)[rows, : 3 * len(self._known)].take(rows, axis=1)

    def _history(self, states: Floats) -> Floats:
        """A derivative at the next step is rate * value, less this."""
        return np.asarray((2 * states[0] - 0.5 * states[1]) / self._interval)
