"""An independent reference: every vertex of the tissue, stepped by Newmark's rule, with no keys and no modes."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from face_dynamics.core.dynamics.simulation import rayleigh_damping


def simulate_vertices(tissue, controls, poses, step):
    """The skin's displacement (T, n, 3) in the head's space, for poses (T, 4, 4) of a head that starts upright."""
    head = tissue.skin.head
    places = tissue.skin.points @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]
    acceleration = np.pad(np.diff(places, 2, axis=0), ((1, 1), (0, 0), (0, 0))) / step**2 @ poses[:, :3, :3]
    gravity = 9.81 * head.metre * (head.up - poses[:, 2, :3])
    loads = (controls.gravity * gravity[:, None] - controls.inertia * acceleration) * tissue.masses[:, None]

    tension, of_mass, of_stiffness = rayleigh_damping(controls)
    mass, stiffness = sparse.diags_array(np.repeat(tissue.masses, 3)), tension * tissue.stiffness
    damping = of_mass * mass + of_stiffness * stiffness
    system = (mass + step / 2 * damping + step**2 / 4 * stiffness).tocsc()
    solve = splu(system, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
    place, velocity, rate = np.zeros((3, mass.shape[0]))
    found = []
    for load in loads:
        place, velocity = place + step * velocity + step**2 / 4 * rate, velocity + step / 2 * rate
        rate = solve(load.ravel() - damping @ velocity - stiffness @ place)
        place, velocity = place + step**2 / 4 * rate, velocity + step / 2 * rate
        found.append(place.reshape(-1, 3))
    return np.array(found)
