"""An independent reference: every vertex of the flesh, stepped by Newmark's rule, with no keys, modes or patches."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg, splu

from face_dynamics.core.dynamics.flesh.stiffening import SLACK
from face_dynamics.core.dynamics.simulation import of_flesh, rayleigh_damping
from face_dynamics.core.geometry.surface import weight_matrix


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


def press_vertices(face, controls, centres, radius, step):
    """The skin's displacement (T, n, 3) under a slippery ball at centres (T, 3), for a `TouchedSkin`.

    Every vertex is stepped, and ADMM keeps seven places on each triangle out of the ball.
    """
    skin = face.tissue.skin
    places = np.vstack([np.eye(3), (1 - np.eye(3)) / 2, np.full(3, 1 / 3)])
    reach = np.linalg.norm(skin.points[:, None] - centres[::4], axis=2).min(axis=1) < radius + 0.008
    near = skin.triangles[(reach & np.isfinite(face.depth))[skin.triangles].any(axis=1)]
    weights = weight_matrix(near.repeat(len(places), axis=0), np.tile(places, (len(near), 1)), len(skin.points))
    rest, weights = weights @ skin.points, sparse.kron(weights, sparse.eye_array(3), format="csr")

    tension, of_mass, of_stiffness = rayleigh_damping(of_flesh(controls))
    mass, stiffness = sparse.diags_array(np.repeat(face.tissue.masses, 3)), tension * face.stiffness
    damping = of_mass * mass + of_stiffness * stiffness
    penalty = 2000 * tension * skin.areas[reach].sum() / len(rest)
    system = mass / step**2 + damping / step + stiffness + penalty * weights.T @ weights
    solve = splu(system.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
    place, before = np.zeros((2, mass.shape[0]))
    dual, found = np.zeros_like(rest), []
    for centre in centres:
        load = mass @ (2 * place - before) / step**2 + damping @ place / step
        place, before = 2 * place - before, place
        for _ in range(40):
            arms = rest + (weights @ place).reshape(-1, 3) + dual - centre
            outside = arms * np.maximum(radius / np.linalg.norm(arms, axis=1, keepdims=True), 1)
            dual = arms - outside
            place = solve(load + penalty * weights.T @ (outside + centre - rest - dual).ravel())
        found.append(place.reshape(-1, 3))
    return np.array(found)
