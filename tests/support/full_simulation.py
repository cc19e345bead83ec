"""An independent reference: every vertex of the flesh, stepped by Newmark's rule, with no keys, modes or patches."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg, splu

from face_dynamics.core.dynamics.flesh.stiffening import SLACK
from face_dynamics.core.dynamics.simulation import of_flesh, rayleigh_damping


def simulate_vertices(tissue, controls, poses, step):
    """The skin's displacement (T, n, 3) in the head's space, for poses (T, 4, 4) of a head that starts upright."""
    head = tissue.skin.head
    places = tissue.skin.points @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]
    acceleration = np.pad(np.diff(places, 2, axis=0), ((1, 1), (0, 0), (0, 0))) / step**2 @ poses[:, :3, :3]
    gravity = 9.81 * head.metre * (head.up - poses[:, 2, :3])
    loads = (controls.gravity * gravity[:, None] - controls.inertia * acceleration) * tissue.masses[:, None]
    loads *= controls.amount

    tension, of_mass, of_stiffness = rayleigh_damping(of_flesh(controls))
    mass, stiffness = sparse.diags_array(np.repeat(tissue.masses, 3)), tension * tissue.stiffness
    damping = of_mass * mass + of_stiffness * stiffness
    system = (mass + step / 2 * damping + step**2 / 4 * stiffness).tocsc()
    solve = splu(system, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
    linear = LinearOperator(system.shape, solve)
    rows, nodes = tissue.strains
    limits = tissue.skin.areas * (SLACK * controls.slack * head.metre) ** 2

    def weighted(factors, field):
        return tension * (rows.T @ (factors[:, None] * (rows @ field.reshape(-1, 3)))).ravel()

    def fung(place):
        """For each row: what the law adds to the stiffness, and to its slope."""
        exponents = np.bincount(nodes, ((rows @ place.reshape(-1, 3)) ** 2).sum(axis=1)) / limits
        return np.expm1(exponents)[nodes], (np.exp(exponents) * (1 + 2 * exponents) - 1)[nodes]

    place, velocity, rate = np.zeros((3, mass.shape[0]))
    found = []
    for load in loads:
        guess, guessed_velocity = place + step * velocity + step**2 / 4 * rate, velocity + step / 2 * rate
        for _ in range(2):  # Newton's method, from the last step's acceleration
            place, velocity = guess + step**2 / 4 * rate, guessed_velocity + step / 2 * rate
            secants, slopes = fung(place)
            residual = load.ravel() - mass @ rate - damping @ velocity - stiffness @ place
            residual -= weighted(secants, place) + weighted(of_stiffness * slopes, velocity)
            added = slopes * (step**2 / 4 + step / 2 * of_stiffness)
            tangent = LinearOperator(system.shape, lambda x, added=added: system @ x + weighted(added, x))
            rate = rate + cg(tangent, residual, M=linear, rtol=0.01)[0]
        place, velocity = guess + step**2 / 4 * rate, guessed_velocity + step / 2 * rate
        found.append(place.reshape(-1, 3))
    return np.array(found)
