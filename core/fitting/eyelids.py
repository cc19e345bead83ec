"""Making a blink close a head's own eye. Metres, in the head's space."""

import numpy as np
from scipy import ndimage

from ..arrays import Floats
from ..geometry.surface import averaging, lengths, smoothstep
from ..geometry.surface_fields import barycentric_weights
from ..skin.skin import Skin
from .front_view import FrontView

_OVERLAP = np.array([0, -0.001, 0.0003])  # The upper lid comes to rest a little below and before the lower one's rim.
_SIDEWAYS = 0.3  # The model's lid also slides towards the nose, which crumples the corner of another eye.
_ROUNDS = 4
_BEYOND_CORNER = 0.002  # The correction ends this far past each corner.
_CORNEA = 7  # pixels by which the eyeball is widened, so that its tip cannot pass between two vertices
_CLEARANCE = 0.001  # between a closed lid and the eyeball
_EYEBALL_RADIUS = 0.012
_LIFT_WIDTH = 0.004  # over which a lift is evened out
_MOST_BLURS = 60


def close_lid(skin: Skin, sides: Floats, blink: Floats, corners: Floats, rims: Floats, eyeballs: FrontView) -> Floats:
    """A blink (n, 3), changed so that the rims (2, C, 3) meet all along, and the lid passes before the eyeball.

    `sides` (n,) are positive on the upper lid.
    """
    points, rims = skin.points, rims[:, np.argsort(rims[0, :, 0])]
    upper, lower = (barycentric_weights(points, skin.triangles, rim) for rim in rims)
    columns = np.r_[corners[:, 0].min() - _BEYOND_CORNER, rims[0, :, 0], corners[:, 0].max() + _BEYOND_CORNER]

    def along(values: Floats) -> Floats:
        return np.interp(points[:, 0], columns, np.r_[0, values, 0])

    width = float(lengths(corners[0] - corners[1]))
    near = smoothstep(lengths(points - corners.mean(axis=0)), 0.8 * width, 1.2 * width)
    blink = blink * (_SIDEWAYS, 1, 1)
    on_rim = np.maximum(along(-(upper @ blink)[:, 1]), 0.001)
    share = (-blink[:, 1] / on_rim).clip(0, 1) * smoothstep(sides, 0.1, -0.1) * near
    for _ in range(_ROUNDS):
        gaps = lower @ (points + blink) + _OVERLAP - upper @ (points + blink)
        blink = blink + share[:, None] * np.column_stack([0 * share, along(gaps[:, 1]), along(gaps[:, 2])])

    # A flat face between two vertices sags into the ball that they clear.
    clearance = _CLEARANCE + np.minimum(skin.areas / (4 * _EYEBALL_RADIUS), 2 * _CLEARANCE)
    outside = (share > 0.1) & (points[:, 2] > eyeballs.z(points)) & (skin.normals[:, 2] > 0)
    widened = FrontView(ndimage.maximum_filter(eyeballs.heights, _CORNEA))
    needed = np.maximum(widened.z(points + blink) + clearance - (points + blink)[:, 2], 0) * outside
    lift, blur = needed, averaging(skin.edges)
    for _ in range(min(1 + int(_LIFT_WIDTH**2 / np.average(skin.areas, weights=share + 1e-9)), _MOST_BLURS)):
        lift = np.maximum(blur @ lift, needed)
    return blink + np.outer(lift * smoothstep(share, 0.15, 0), (0, 0, 1))
