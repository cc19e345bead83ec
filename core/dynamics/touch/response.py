"""The flesh of a region, stepped node by node with the second-order backward difference formula."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky_banded
from scipy.linalg.lapack import spbtrs
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ...arrays import Floats, Indices
from ...geometry.surface import Sparse, lengths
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
        self._solve = _banded_solver(Sparse(inertia + (1 + self._rate * of_stiffness) * self._stiffness))
        self._fastest = _FASTEST * controls.slack * face.tissue.skin.head.metre
        self.sites = Sparse(sites[:, nodes])
        self._spread = Sparse(self.sites.T)
        self._slots = np.full(sites.shape[0], -1)
        # Row 3 s + i is the step's displacement under a unit force along i in slot s. Unused pages cost nothing.
        self._columns = np.empty((3 * MOST_SITES, len(coordinates)), np.float32)
        self._compliance = np.empty((3 * MOST_SITES, 3 * MOST_SITES), np.float32)
        self._known = np.empty(0, int)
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

    def load(self, forces: Floats | None) -> Floats:
        """(3m,): what drives the next step: the skin's momentum and viscosity, and forces (m, 3) on the nodes."""
        place, velocity = (self._history(state) for state in (self._places, self._velocities))
        load = self._masses * ((self._rate + self._of_mass) * place + velocity)
        load += self._of_stiffness * (self._stiffness @ place)
        return np.asarray(load if forces is None else load + forces.ravel())

    def predict(self, sites: Indices, load: Floats) -> Floats:
        """(C, 3): the next displacement of sites (C,) if nothing presses on them. By reciprocity it takes no solve."""
        return (self._columns[self._rows(sites)] @ load.astype(np.float32)).reshape(-1, 3)

    def advance(self, load: Floats, forces: Floats) -> None:
        """Take the step, with forces (S, 3) on all sites."""
        displacement = self._solve(load + (self._spread @ forces).ravel())
        velocity = self._rate * displacement - self._history(self._places)
        self._places = np.array([displacement, self._places[0]])
        self._velocities = np.array([velocity, self._velocities[0]])
        if (kept := self._fastest / max(lengths(velocity.reshape(-1, 3)).max(), self._fastest)) < 1:
            self._velocities *= kept
            self._places[1] += (1 - kept) * (self._places[0] - self._places[1])

    def compliance(self, sites: Indices) -> Floats:
        """(3C, 3C): how a step's forces on sites (C,) displace them."""
        rows = self._rows(sites)
        return self._compliance[rows, : 3 * len(self._known)].take(rows, axis=1)

    def _rows(self, sites: Indices) -> Indices:
        """(3C,): where the sites' columns are. Those of new sites are solved for first."""
        if len(self._known) + np.count_nonzero(self._slots[sites] < 0) > MOST_SITES:
            self._slots[:], self._known = -1, sites[:0]
        if len(new := sites[self._slots[sites] < 0]):
            first, self._known = len(self._known), np.concatenate([self._known, new])
            self._slots[new] = np.arange(first, len(self._known))
            added, known = slice(3 * first, 3 * len(self._known)), slice(3 * len(self._known))
            columns = self._solve(sparse.kron(self.sites[new].T, sparse.eye_array(3)).toarray(order="F"))
            found = (self.sites[self._known] @ columns.reshape(-1, 9 * len(new))).reshape(-1, 3 * len(new))
            self._columns[added], self._compliance[known, added], self._compliance[added, known] = (
                columns.T,
                found,
                found.T,
            )
        return np.asarray(3 * self._slots[sites, None] + np.arange(3)).ravel()

    def _history(self, states: Floats) -> Floats:
        """A derivative at the next step is rate * value, less this."""
        return np.asarray((2 * states[0] - 0.5 * states[1]) / self._interval)


def _banded_solver(matrix: Sparse) -> Callable[[Floats], Floats]:
    """A solver for a positive definite matrix. On a patch of skin it is over twice as fast as sparse factors are."""
    order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
    lower, back = sparse.tril(matrix[order][:, order]).tocoo(), np.argsort(order)
    bands = np.zeros(((lower.row - lower.col).max() + 1, len(order)), order="F")
    bands[lower.row - lower.col, lower.col] = lower.data
    factor = cholesky_banded(bands, overwrite_ab=True, lower=True, check_finite=False)
    # Far from the diagonal the entries fade away, and arithmetic on subnormal numbers is very slow.
    scale = factor[0].mean()
    factor = np.asfortranarray(np.where(np.abs(factor) > 1e-12 * scale, factor / scale, 0), np.float32)
    return lambda loads: spbtrs(factor, loads[order] / scale**2, lower=1)[0][back]
