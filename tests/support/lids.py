"""Measuring eyelids and lashes, on heads that face -Y with Z up."""

import numpy as np
from mathutils.bvhtree import BVHTree


def _tree(points, triangles):
    return BVHTree.FromPolygons(points.tolist(), triangles.tolist())


def _normals(points, triangles):
    a, b, c = points[triangles].swapaxes(0, 1)
    normals = np.cross(b - a, c - a)
    return normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30)


def fold_length(rest, moved, triangles, corners):
    """How much of the skin round an eye is newly folded, as a length of edges in widths of the eye.

    An edge counts if both its triangles are seen from the front, and it bends by 40 degrees where it bent that way
    by under 20 at rest.
    """
    width, middle = np.linalg.norm(corners[0] - corners[1]), corners.mean(axis=0)
    triangles = triangles[(np.linalg.norm(rest - middle, axis=1) < width)[triangles].any(axis=1)]
    tree, front = _tree(moved, triangles), middle[1] - 3 * width
    hits = [tree.ray_cast((x, front, z), (0, 1, 0))[2] for x, _, z in moved[triangles].mean(axis=1)]
    sharing = {}
    for index in (index for index, hit in enumerate(hits) if hit == index):
        for edge in zip(triangles[index], np.roll(triangles[index], 1), strict=True):
            sharing.setdefault(tuple(sorted(edge)), []).append(index)
    edges, pairs = map(np.array, zip(*(each for each in sharing.items() if len(each[1]) == 2), strict=True))

    def bends(points):
        normals, middles = _normals(points, triangles)[pairs], points[triangles].mean(axis=1)[pairs]
        convex = np.sign((np.diff(normals, axis=1) * np.diff(middles, axis=1)).sum(axis=(1, 2)))
        return convex * np.degrees(np.arccos(normals.prod(axis=1).sum(axis=1).clip(-1, 1)))

    before, after = bends(rest), bends(moved)
    folded = edges[(np.abs(after) > 40) & (before * np.sign(after) < 20)]
    return np.linalg.norm(moved[folded[:, 0]] - moved[folded[:, 1]], axis=1).sum() / width


def buried_lashes(lashes, skin, triangles):
    """(H,): whether each of the sample head's hairs, of three pairs of vertices, meets the skin beyond its root."""
    tree, spines = _tree(skin, triangles), lashes.reshape(-1, 3, 2, 3).mean(axis=2)
    spines[:, 0] = (spines[:, 0] + spines[:, 1]) / 2

    def meets(start, end):
        return tree.ray_cast(start, end - start, np.linalg.norm(end - start))[0] is not None

    def is_under(point):
        normal = tree.ray_cast(point, (0, -1, 0))[1]
        return normal is not None and normal.y < 0

    return np.array([meets(root, bend) or meets(bend, tip) or is_under(tip) for root, bend, tip in spines])
