"""Brows and lashes, as tapered ribbons that need no transparency.

Each hair is rooted on a fixed blend of the figure's vertices, so the same blend of a key's offsets carries it along.
"""

from itertools import product

import numpy as np
from scipy.interpolate import PchipInterpolator, RegularGridInterpolator
from scipy.optimize import nnls
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from face_dynamics.core.arrays import Floats, Indices
from face_dynamics.core.geometry.surface import lengths, smoothstep
from face_dynamics.core.geometry.surface_points import closest_point
from face_dynamics.core.sample_head import SampleMaterial, SampleMesh

from .figure import Figure, make_part
from .modelling import MIRROR, QuadMesh, bridge, linear

BROW_COLOUR, LASH_COLOUR = "4a3326", "1c1411"
BROW_HAIRS = 200
# Along the left brow: x, and there its height, half its thickness, and the hairs' angle above level in degrees.
BROW = PchipInterpolator(
    [10, 16, 28, 42, 50, 56],
    [(174, 2.2, 65), (175.2, 2.9, 38), (177.2, 2.7, 15), (177.8, 2.1, -6), (175.6, 1.4, -24), (172, 0.5, -36)],
)
LASH_ROWS = {"2": (64, 1.2), "1": (30, 0.7)}  # MakeHuman's upper and lower strips: hairs, and their length in strips
LASH_SWING = 0.11  # radians that a lash turns down for each millimetre that its root drops
LASH_CLEARANCE = np.repeat([0.1, 0.4, 0.4], 2)  # between the skin and a lash's root, middle and tip
GAZES = ("", "eyeLookDown", "eyeLookUp", "eyeLookIn", "eyeLookOut")
UPPER_SHARE = 0.7  # of the lids' overlap, that the upper lashes make up for
SLIDE_COST, LIFT_COST = 1.5, 0.05  # of a key's correction, against what one pose falls short by
TAPER = np.outer([1, 0.8, 0.15], [-0.5, 0.5])  # a ribbon's two edges, at its root, middle and tip


def brow_cover(points: Floats) -> Floats:
    """How much of the skin the left brow hides at each point, from 0 to 1."""
    x, y, z = points.T
    height, thickness, _ = BROW(x.clip(BROW.x[0], BROW.x[-1])).T
    across = smoothstep(np.abs(z - height) - thickness, -1.5, 1.5)
    return across * smoothstep(x, 16, 8) * smoothstep(x, 50, 59) * (y < -60)


def model_brows(figure: Figure) -> SampleMesh:
    random = np.random.default_rng(2)
    x = BROW.x[0] + 43 * np.linspace(0, 1, BROW_HAIRS) ** 1.05
    height, thickness, angle = BROW(x).T
    across = (np.arange(BROW_HAIRS) * 0.618034 % 1) * 2 - 1  # golden-ratio steps leave no clumps
    angle = np.radians(angle - 14 * across + random.normal(0, 5, BROW_HAIRS))
    heading = np.exp(1j * angle)[:, None, None]  # the front view, as x + iz
    length = random.uniform(4, 6, (BROW_HAIRS, 1, 1))
    spine = np.array([-0.3, 0.2 + 0.05j, 0.7 - 0.03j])[:, None]
    flat = (x + 1j * (height + across * thickness))[:, None, None] + heading * (
        length * spine - 0.3j * TAPER * smoothstep(x, 20, 2)[:, None, None]
    )
    front = np.column_stack([flat.real.ravel(), flat.imag.ravel()])
    triangles, middles = _skin_triangles(figure)
    forehead = triangles[(middles[:, 1] < -50) & (np.abs(middles[:, 2] - front[:, 1].mean()) < 20)]
    corners, shares = _under(figure.points, forehead, np.concatenate([front, front * (-1, 1)]))

    def blend(values: Floats) -> Floats:
        return np.einsum("nc,ncd->nd", shares, values[corners])

    lift = (random.uniform(0.6, 1.4, (BROW_HAIRS, 1, 1)) * np.array([[0.3] * 2, [0.7] * 2, [0.8] * 2])).reshape(-1, 1)
    outward = lift * (0.4, -1, 0)
    points = blend(figure.points) + np.concatenate([outward, outward * MIRROR])
    return _ribbons("Brows", points, {name: blend(offsets) for name, offsets in figure.keys.items()}, BROW_COLOUR)


def model_lashes(figure: Figure) -> SampleMesh:
    """Arrays here hold points and then each key's offsets, along their axis of 1 + K."""
    fields = np.stack([figure.points, *figure.keys.values()], axis=1)
    rows, (triangles, middles) = [], _skin_triangles(figure)
    for side in ("Left", "Right"):
        random = np.random.default_rng(3)
        lids = triangles[lengths(middles - figure.joint(f"{side[0].lower()}-eye")) < 30]
        upper, lower = (_rooted(_lash_row(figure, side, row, random), fields, lids) for row in LASH_ROWS)
        poses = _lid_poses(list(figure.keys), side)
        _part_rows(upper, lower, poses)
        rows += [upper, lower]
        for hairs in (upper, lower):
            _clear_skin(hairs, fields, lids, poses)
    points, *offsets = np.concatenate(rows).reshape(-1, *fields.shape[1:]).swapaxes(0, 1)
    return _ribbons("Lashes", points, dict(zip(figure.keys, offsets, strict=True)), LASH_COLOUR)


def _lash_row(figure: Figure, side: str, row: str, random: np.random.Generator) -> Floats:
    """(H, 3, 2, 3): hairs along one of MakeHuman's lash strips."""
    count, reach = LASH_ROWS[row]
    grid = _strip_grid(figure, f"helper-{side[0].lower()}-eyelashes-{row}")
    axes = [np.linspace(0, 1, size) for size in grid.shape]
    strip = RegularGridInterpolator(axes, figure.points[grid], bounds_error=False, fill_value=None)
    root = np.linspace(0.12, 0.96, count)[:, None, None]
    out = reach * random.uniform(0.75, 1, root.shape) * np.array([0.3, 0.65, 1])[:, None]
    along = root + random.normal(0, 0.012, root.shape) * out + 0.014 * reach * TAPER
    return np.asarray(strip(tuple(np.broadcast_arrays(along, out))))


def _rooted(hairs: Floats, fields: Floats, lids: Indices) -> Floats:
    """(H, 6, 1 + K, 3): hairs that grow from the nearest skin and follow it, swinging down as it drops."""
    starts = hairs[:, 0].mean(axis=1)
    roots = np.array([closest_point(fields[:, 0], lids, start).sample(fields) for start in starts])[:, None]
    arms = (hairs.reshape(len(hairs), -1, 3) - starts[:, None])[:, :, None]
    pitch = -LASH_SWING * roots[:, :, 1:, 2:]
    swing = (np.cos(pitch) - 1) * arms * (0, 1, 1) + np.sin(pitch) * np.cross((1, 0, 0), arms)
    return np.asarray(roots + np.concatenate([arms, swing], axis=2))


def _lid_poses(names: list[str], side: str) -> Floats:
    """(P, 1 + K): blinks with squints, a smile and gaze, as weights."""
    poses = []
    for blink, squint, smile, gaze in product((0.75, 1), (0, 0.5, 1), (0, 1), GAZES):
        weights = {"eyeBlink": blink, "eyeSquint": squint, "cheekSquint": smile, "mouthSmile": smile, gaze: 1}
        poses.append([1, *(weights.get(name.removesuffix(side), 0) for name in names)])
    return np.array(poses, float)


def _part_rows(upper: Floats, lower: Floats, poses: Floats) -> None:
    """Keys add up, so the lids pass into each other. Have each key slide the rows apart, to stay near the seam."""
    for hairs, others, way, share in (
        (upper, lower.copy(), 1, UPPER_SHARE),
        (lower, upper.copy(), -1, 1 - UPPER_SHARE),
    ):
        facing = np.abs(hairs[:, :1, 0, 0] - others[:, 0, 0, 0]).argmin(axis=1)
        overlaps = way * (others[facing, 0, :, 2] - hairs[:, 0, :, 2]) @ poses.T
        hairs[:, :, 1:, 2] += way * _least_offsets(poses[:, 1:], share * overlaps, SLIDE_COST)[:, None]


def _clear_skin(hairs: Floats, fields: Floats, lids: Indices, poses: Floats) -> None:
    """Have each key bring the hairs forward, by as little as keeps them in front of the skin in every pose."""
    depths = []
    for pose in poses:
        skin, points = pose @ fields, (pose @ hairs).reshape(-1, 3)
        corners, shares = _under(skin, lids, points[:, [0, 2]])
        depths.append(points[:, 1] - (shares * skin[corners, 1]).sum(axis=1))
    needed = np.reshape(depths, (len(poses), *hairs.shape[:2])) + LASH_CLEARANCE
    needed = np.maximum.accumulate(needed, axis=2)  # A hair is not bent back towards the skin.
    forward = _least_offsets(poses[:, 1:], needed.reshape(len(poses), -1).T, LIFT_COST)
    hairs[:, :, 1:, 1] -= forward.reshape(*hairs.shape[:2], -1)


def _least_offsets(poses: Floats, needed: Floats, cost: float) -> Floats:
    """(N, K): small offsets for each key, whose sums in poses (P, K) fall little short of `needed` (N, P)."""
    used = poses.any(axis=0)
    weights, offsets = poses[:, used], np.zeros((len(needed), poses.shape[1]))
    # The sum may pass what is needed by any slack, at no cost.
    system = np.block([[weights, -np.eye(len(poses))], [cost * np.eye(used.sum()), np.zeros(weights.T.shape)]])
    offsets[:, used] = [nnls(system, np.r_[row, np.zeros(used.sum())])[0][: used.sum()] for row in needed]
    return offsets


def _ribbons(name: str, points: Floats, keys: dict[str, Floats], colour: str) -> SampleMesh:
    quads = bridge(np.arange(len(points)).reshape(-1, *TAPER.shape))
    surface = QuadMesh(points, quads, np.tile(linear(colour), (len(points), 1)))
    return make_part(name, surface, keys, [SampleMaterial(name, linear(colour).tolist(), roughness=0.6, specular=0.15)])


def _skin_triangles(figure: Figure) -> tuple[Indices, Floats]:
    """The triangles (T, 3), and their middles (T, 3)."""
    triangles = figure.quads_of("body")[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return triangles, figure.points[triangles].mean(axis=1)


def _under(points: Floats, triangles: Indices, front: Floats) -> tuple[Indices, Floats]:
    """The foremost triangle under each point (x, z), and the point's barycentric weights."""
    corners = points[triangles]
    inverse = np.linalg.pinv(np.insert(corners[..., [0, 2]], 2, 1, axis=2))
    shares = (np.insert(front, 2, 1, axis=1) @ inverse).swapaxes(0, 1)
    hit = np.where(shares.min(axis=2) > -1e-6, (shares * corners[..., 1]).sum(axis=2), np.inf).argmin(axis=1)
    return triangles[hit], shares[np.arange(len(front)), hit]


def _strip_grid(figure: Figure, group: str) -> Indices:
    """A lash strip's vertices as a grid: from the nose outward, and from root to tip."""
    used, quads = np.unique(figure.quads_of(group), return_inverse=True)
    quads, points = quads.reshape(-1, 4), figure.points[used]
    edges = coo_array((np.ones(quads.size), (quads.ravel(), np.roll(quads, 1, axis=1).ravel())))
    steps = shortest_path(edges, directed=False, unweighted=True).astype(int)
    corners = np.flatnonzero(np.bincount(quads.ravel()) == 1)
    ends = corners[np.abs(points[corners, 0]).argsort()].reshape(2, 2)
    inner, outer = (end[points[end, 1].argmax()] for end in ends)
    out = (steps[inner] + steps[outer] - steps[inner, outer]) // 2
    grid = np.empty((steps[inner, outer] + 1, out.max() + 1), int)
    grid[steps[inner] - out, out] = used
    return grid
