"""An independent reference: every vertex of the flesh, stepped implicitly, with no keys, modes or patches."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.optimize import nnls
from scipy.sparse.linalg import LinearOperator, cg, splu

from face_dynamics.core.dynamics.equations import of_flesh, rayleigh_damping
from face_dynamics.core.dynamics.flesh.stiffening import SLACK
from face_dynamics.core.geometry.surface import lengths, unit, weight_matrix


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


def press_vertices(face, controls, centres, radius, step, substeps=6, rounds=2, cuts=10):
    """The skin's displacement (T, n, 3) under a slippery ball at centres (T, 3), for a `TouchedSkin`.

    Every vertex takes `substeps` of BDF2 from one centre to the next. A grid of places on each triangle stays behind
    the ball's tangent planes, which are found anew in each round. That is solved exactly, as a least distance problem.
    """
    skin, step = face.tissue.skin, step / substeps
    grid = np.array([(i, j, cuts - i - j) for i in range(cuts + 1) for j in range(cuts + 1 - i)]) / cuts
    reach = np.linalg.norm(skin.points[:, None] - centres[::4], axis=2).min(axis=1) < radius + 0.008
    near = skin.triangles[(reach & np.isfinite(face.depth))[skin.triangles].any(axis=1)]
    weights = weight_matrix(near.repeat(len(grid), axis=0), np.tile(grid, (len(near), 1)), len(skin.points))
    nodes = np.unique(near)
    own, weights = (3 * nodes[:, None] + np.arange(3)).ravel(), np.unique(weights[:, nodes].toarray(), axis=0)

    tension, of_mass, of_stiffness = rayleigh_damping(of_flesh(controls))
    mass, stiffness = sparse.diags_array(np.repeat(face.tissue.masses, 3)), tension * face.stiffness
    damping, rate = of_mass * mass + of_stiffness * stiffness, 1.5 / step
    system = rate**2 * mass + rate * damping + stiffness
    solve = splu(system.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
    responses = solve(sparse.eye_array(mass.shape[0], format="csc")[:, own].toarray())
    # In these shapes, the energy of a correction is the square of its length.
    shapes = responses @ np.linalg.inv(np.linalg.cholesky(responses[own] * responses.max())).T

    def pushed_out(free, guess, centre):
        arms = weights @ (skin.points[nodes] + guess[own].reshape(-1, 3)) - centre
        close = lengths(arms) < radius + 0.0005
        if not close.any():
            return free
        slopes = (weights[close, :, None] * unit(arms[close])[:, None]).reshape(close.sum(), -1)
        depths = radius - lengths(arms[close]) - slopes @ (free - guess)[own]
        table, aim = np.column_stack([slopes @ shapes[own], depths]).T, np.eye(len(own) + 1)[-1]
        residual = table @ nnls(table, aim)[0] - aim
        return free - shapes @ residual[:-1] / residual[-1]

    place, before, velocity, earlier = np.zeros((4, mass.shape[0]))
    found = [place]
    for start, end in pairwise(centres):
        for centre in np.linspace(start, end, substeps + 1)[1:]:
            past = (2 * place - before / 2) / step
            free = solve(mass @ (rate * past + (2 * velocity - earlier / 2) / step) + damping @ past)
            before = place
            for _ in range(rounds):
                place = pushed_out(free, place, centre)
            velocity, earlier = rate * place - past, velocity
        found.append(place)
    return np.reshape(found, (len(centres), -1, 3))
