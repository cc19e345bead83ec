"""The depth of flesh on a human head, carried from the face model to any head that the model fits.

Depths with an anatomical name are the adult means of the 2023 T-Table (Hona and Stephan, Int J Legal Med 138,
2024). The others, the places on the model, and the shares that hang free or are fat, are our own estimates.
"""

from functools import cache

import numpy as np

from ..arrays import Floats
from ..dynamics.flesh.flesh_map import DEEPEST, FleshMap
from ..geometry.surface import lengths, nearest_points, smoothstep, unit, vertex_normals
from ..skin.skin import Skin
from .landmark_detection import detect_human_face
from .template import load_template

# Millimetres in the head's space, on the left side. Flesh hangs free where no bone is behind it.
#   x, y, z, depth, free, fat
_SITES = {
    "vertex": (0, 150, -10, 5, 0, 0),
    "opisthocranion": (0, 70, -125, 6, 0, 0),
    "forehead": (0, 95, 76, 5, 0, 0),
    "side of the forehead": (45, 90, 60, 5, 0, 0),
    "temple": (72, 60, 20, 6, 0, 0),
    "side of the skull": (72, 80, -50, 6, 0, 0),
    "ear": (82, 15, -25, 3, 0, 0),
    "glabella": (0, 60, 82, 5.5, 0, 0),
    "nasion": (0, 40, 80, 6, 0, 0),
    "rhinion": (0, 22, 89, 3, 0, 0),
    "tip of the nose": (0, 0, 100, 5, 0, 0),
    "alar curvature": (18, -3, 78, 10, 0, 0.2),
    "mid-supraorbital": (32, 56, 76, 7, 0, 0),
    "mid-infraorbital": (32, 22, 70, 6.5, 0, 0.2),
    "zygion": (69, 20, 25, 7.5, 0, 0.3),
    "apple of the cheek": (44, 2, 66, 18, 0.3, 1),
    "subnasale": (0, -13, 87, 13.5, 0, 0),
    "labrale superius": (0, -26, 90, 12, 0.3, 0),
    "labrale inferius": (0, -41, 87, 13.5, 0.45, 0),
    "supra-canine": (22, -20, 79, 10.5, 0.35, 0.3),
    "corner of the mouth": (29, -34, 70, 13, 0.8, 0.4),
    "supra-M2": (53, -18, 48, 26, 1, 1),
    "infra-M2": (47, -43, 45, 22, 1, 1),
    "mid-ramus": (65, -15, 12, 19.5, 0.1, 0.8),
    "infra-canine": (20, -50, 73, 11, 0.1, 0.3),
    "supramentale": (0, -53, 79, 11, 0, 0),
    "pogonion": (0, -65, 78, 11, 0, 0.1),
    "gnathion": (14, -71, 68, 7.5, 0, 0.1),
    "menton": (0, -77, 63, 7, 0, 0.2),
    "mid-mandibular border": (41, -63, 35, 11, 0.25, 1),
    "gonion": (56, -42, -3, 12.5, 0, 0.7),
    "under the jaw": (0, -81, 33, 18, 0.6, 1.0),
    "beside the throat": (28, -78, 15, 16, 0.3, 1),
    "throat": (0, -115, 5, 8, 0, 0.5),
    "side of the neck": (54, -80, -45, 8, 0, 0.3),
    "nape": (0, -50, -90, 5, 0, 0),
}

_OVER_BONE = 0.35  # the softness of the deepest flesh, were it all tied to bone; it goes with the square of depth
# Metres.
_BLEND = 0.012  # Sites mix over about this distance.
_LIDS = (0.004, 0.014)  # from their rims, over which skin ceases to be held by the eye
_LID_DEPTH = 0.001
_INSIDE = (0.012, 0.028)  # under the model's skin, over which the lining of the mouth gives way to gums and tongue
_OUTSIDE = (0.015, 0.04)  # above it, over which a collar or hair comes to rest
_NECK = (-0.09, -0.13)  # heights over which the neck comes to move with the body, and not with the head
_OVER_THE_NECK = (-0.09, -0.04, 0.0, 0.03), (-0.015, -0.035, -0.068, -0.095)  # z and y of a line from nape to throat
_HIDDEN = 0.004  # under it
_NEIGHBOURS = 6


def human_flesh(skin: Skin, forward: Floats) -> FleshMap | None:
    """The flesh of a head that looks along `forward` (3,); None if it is not human."""
    found = detect_human_face(skin.mesh.points, skin.mesh.triangles, skin.head.up, forward)
    found = found or detect_human_face(
        skin.points, skin.triangles, skin.head.up, forward
    )  # A veil or hair may hide it.
    if not found:
        return None
    template, points = load_template(), found.to_head.apply(skin.points)
    surface = found.fitted[template.outer]
    normals = vertex_normals(found.fitted, template.triangles)[template.outer]
    distances, nearest = nearest_points(surface, points, _NEIGHBOURS)
    weights = (distances + 0.001) ** -2
    weights /= weights.sum(axis=1, keepdims=True)
    softness, depth, fat, *rest = np.einsum("nk,nkc->cn", weights, np.hstack([_on_model(), surface, normals])[nearest])
    offsets, outward = points - np.transpose(rest[:3]), unit(np.transpose(rest[3:]))
    height = np.einsum("ni,ni->n", offsets, outward)
    softness *= np.where(height < 0, smoothstep(-height, *_INSIDE), smoothstep(distances[:, 0], *_OUTSIDE))

    rims = np.vstack([rim @ found.fitted for rim in template.rims])
    on_lids = smoothstep(nearest_points(rims, points, 1)[0][:, 0], *_LIDS)
    softness, depth = softness * (1 - on_lids), depth + on_lids * (_LID_DEPTH - depth)
    facing = np.einsum("ni,ni->n", unit(skin.normals @ found.to_head.matrix), outward) > 0.5
    on_head = points[:, 1] > np.interp(points[:, 2], *_OVER_THE_NECK)
    outer = facing & on_head & (height > -_HIDDEN) & (distances[:, 0] < _OUTSIDE[0])
    return FleshMap(softness, np.where(outer, depth, np.inf), fat, on_lids)


@cache
def _on_model() -> Floats:
    """(V, 3): the softness, depth and fat of the model's outer vertices, by inverse distance weighting."""
    template, sites = load_template(), np.array(list(_SITES.values()))
    points = template.model.mean[template.outer].astype(float)
    points[:, 0] = np.abs(points[:, 0])
    places, depth, (free, fat) = sites[:, :3] / 1000, sites[:, 3] / 1000, sites[:, 4:].T
    softness = free + (1 - free) * _OVER_BONE * (depth / DEEPEST) ** 2
    weights = (lengths(points[:, None] - places) ** 2 + _BLEND**2) ** -3
    mixed = weights @ np.column_stack([np.sqrt(softness), depth, fat]) / weights.sum(axis=1, keepdims=True)
    mixed[:, 0] *= smoothstep(points[:, 1], *_NECK)
    return np.asarray(mixed ** (2, 1, 1))
