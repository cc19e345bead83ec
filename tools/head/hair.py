"""Brows and lashes, as tapered ribbons that need no transparency.

Each point is a fixed blend of the figure's vertices, so the same blend of a key's offsets carries it along.
"""

import numpy as np
from scipy.interpolate import PchipInterpolator, RegularGridInterpolator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from face_dynamics.core.arrays import Floats, Indices
from face_dynamics.core.geometry.surface import smoothstep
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
LASH_SWING = 0.13  # radians that a lash turns down for each millimetre that its root drops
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
    corners, shares = _under(figure, np.concatenate([front, front * (-1, 1)]))

    def blend(values: Floats) -> Floats:
        return np.einsum("nc,ncd->nd", shares, values[corners])

    lift = (random.uniform(0.6, 1.4, (BROW_HAIRS, 1, 1)) * np.array([[0.3] * 2, [0.7] * 2, [0.8] * 2])).reshape(-1, 1)
    outward = lift * (0.4, -1, 0)
    points = blend(figure.points) + np.concatenate([outward, outward * MIRROR])
    return _ribbons("Brows", points, {name: blend(offsets) for name, offsets in figure.keys.items()}, BROW_COLOUR)


def model_lashes(figure: Figure) -> SampleMesh:
    fields = np.stack([figure.points, *figure.keys.values()], axis=1)
    strips = []
    for side in "lr":
        random = np.random.default_rng(3)
        for row, (count, reach) in LASH_ROWS.items():
            grid = _strip_grid(figure, f"helper-{side}-eyelashes-{row}")
            axes = [np.linspace(0, 1, size) for size in grid.shape]
            strip = RegularGridInterpolator(axes, _swung(fields[grid]), bounds_error=False, fill_value=None)
            root = np.linspace(0.12, 0.96, count)[:, None, None]
            out = reach * random.uniform(0.75, 1, root.shape) * np.array([0.15, 0.6, 1])[:, None]
            along = root + random.normal(0, 0.012, root.shape) * out + 0.014 * reach * TAPER
            strips.append(strip(tuple(np.broadcast_arrays(along, out))).reshape(-1, *fields.shape[1:]))
    points, *offsets = np.concatenate(strips).swapaxes(0, 1)
    return _ribbons("Lashes", points, dict(zip(figure.keys, offsets, strict=True)), LASH_COLOUR)


def _swung(strip: Floats) -> Floats:
    """A lash strip's points and offsets (U, V, 1 + K, 3), with its hairs swinging clear of the cheek as a lid drops."""
    points, offsets = strip[:, :, :1], strip[:, :, 1:]
    hairs = points - points[:, :1]
    roots = offsets[:, :1]
    pitch = -LASH_SWING * roots[..., 2:]
    swing = (np.cos(pitch) - 1) * hairs * (0, 1, 1) + np.sin(pitch) * np.cross((1, 0, 0), hairs)
    return np.concatenate([points, roots + swing], axis=2)


def _ribbons(name: str, points: Floats, keys: dict[str, Floats], colour: str) -> SampleMesh:
    quads = bridge(np.arange(len(points)).reshape(-1, *TAPER.shape))
    surface = QuadMesh(points, quads, np.tile(linear(colour), (len(points), 1)))
    return make_part(name, surface, keys, [SampleMaterial(name, linear(colour).tolist(), roughness=0.6, specular=0.15)])


def _under(figure: Figure, front: Floats) -> tuple[Indices, Floats]:
    """The foremost triangle of the forehead under each point (x, z), and the point's barycentric weights."""
    triangles = figure.quads_of("body")[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    _, y, z = figure.points[triangles].mean(axis=1).T
    triangles = triangles[(y < -50) & (np.abs(z - front[:, 1].mean()) < 20)]
    corners = figure.points[triangles]
    inverse = np.linalg.pinv(np.insert(corners[..., [0, 2]], 2, 1, axis=2))
    shares = np.einsum("nd,tdc->ntc", np.insert(front, 2, 1, axis=1), inverse)
    hit = np.where(shares.min(axis=2) > -1e-6, corners[..., 1].mean(axis=1), np.inf).argmin(axis=1)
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
