"""The flesh of a region, stepped node by node with the second-order backward difference formula."""

import numpy as np
from scipy import sparse

from ...arrays import Floats, Indices
from ...geometry.surface import Sparse, lengths
from ..controls import Controls
from ..equations import of_flesh, rayleigh_damping
from .step_system import StepSystem
from .touched_skin import TouchedSkin

_FASTEST = 0.5  # Metres a second. Skin keeps no more speed than this from a blow, or linear tissue would fly apart.


class Response:
    """The m `nodes` move, and the rest of the skin is held. Forces act on `sites` (S, n), which are sums of nodes.

    Forces are in the tissue's units, so that at rest K u = f.
    """

    def __init__(self, face: TouchedSkin, nodes: Indices, sites: Sparse, controls: Controls) -> None:
        tension, self._of_mass, self._of_stiffness = rayleigh_damping(of_flesh(controls))
        coordinates = (3 * nodes[:, None] + np.arange(3)).ravel()
        self._stiffness = face.stiffness[coordinates][:, coordinates]
        self._masses = np.repeat(face.tissue.masses[nodes], 3) / tension
        self._fastest = _FASTEST * controls.slack * face.tissue.skin.head.metre
        self._systems: dict[float, StepSystem] = {}
        self._interval = 1.0
        self.sites = Sparse(sites[:, nodes])
        self.site_places = abs(sites) @ face.tissue.skin.points / abs(sites).sum(axis=1)[:, None]
        self.rest()

    def rest(self) -> None:
        self._places, self._velocities = np.zeros((2, 2, len(self._masses)))
        self.size = self.speed = self.acceleration = 0.0
        """The largest coordinate of the displacement in the last two steps, and the highest rates in the last."""

    @property
    def displacement(self) -> Floats:
        """(m, 3)"""
        return self._places[0].reshape(-1, 3)

    @property
    def system(self) -> StepSystem:
        """Of the step that has begun. Each length of step is factored once."""
        if self._interval not in self._systems:
            rate = 1.5 / self._interval
            inertia = sparse.diags_array(self._masses * rate * (rate + self._of_mass))
            matrix = Sparse(inertia + (1 + rate * self._of_stiffness) * self._stiffness)
            self._systems[self._interval] = StepSystem(matrix, self.sites, self.site_places)
        return self._systems[self._interval]

    def begin(self, interval: float, forces: Floats | None) -> Floats:
        """(m, 3): the displacement after so many seconds under forces (m, 3) on the nodes, if no site is pressed."""
        if interval != self._interval:
            self._respace(interval)
        if forces is None and not self.size:
            return self.displacement
        rate, place, velocity = 1.5 / interval, self._history(self._places), self._history(self._velocities)
        # Viscosity's load is a multiple of K x. That is the matrix times x, less inertia, so it needs no product.
        viscous = self._of_stiffness / (1 + rate * self._of_stiffness)
        load = self._masses * ((rate + self._of_mass) * (1 - rate * viscous) * place + velocity)
        return (viscous * place + self.system.solve(load if forces is None else load + forces.ravel())).reshape(-1, 3)

    def advance(self, displacement: Floats) -> None:
        """End the step at a displacement (m, 3)."""
        displacement = displacement.ravel()
        velocity = 1.5 / self._interval * displacement - self._history(self._places)
        self._places = np.array([displacement, self._places[0]])
        self._velocities = np.array([velocity, self._velocities[0]])
        self.size, self.speed = float(np.abs(self._places).max()), float(lengths(velocity.reshape(-1, 3)).max())
        self.acceleration = float(np.abs(velocity - self._velocities[1]).max()) / self._interval
        if (kept := self._fastest / max(self.speed, self._fastest)) < 1:
            self._velocities *= kept
            self._places[1] += (1 - kept) * (self._places[0] - self._places[1])

    def _respace(self, interval: float) -> None:
        """Put the step before the last at another interval, on the parabola that the formula holds."""
        places, velocities, ratio = self._places, self._velocities, interval / self._interval
        bend = places[1] - places[0] + self._interval * velocities[0]
        places[1] = places[0] - interval * velocities[0] + ratio**2 * bend
        velocities[1] = velocities[0] + ratio * (velocities[1] - velocities[0])
        self._interval = interval

    def _history(self, states: Floats) -> Floats:
        """A derivative at the next step is 1.5 / interval times the value, less this."""
        return np.asarray((2 / self._interval, -0.5 / self._interval) @ states)
