"""Making a blink close a head's own eye. Metres, in the head's space.

The model's blink suits the model's lid. On another, it drags the crease and the skin that hangs over it down with the
rim. So the upper lid is solved on the head's own mesh, as a membrane that its rim draws over the eyeball.
"""

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial.transform import Rotation

from ..arrays import Floats, Mask
from ..geometry.surface import Sparse, lengths, smoothstep
from ..geometry.surface_fields import barycentric_weights, cotangent_laplacian, solve_spd
from ..skin.skin import Skin
from .front_view import FrontView, front_view

_OVERLAP = np.array([0, -0.001, 0.0003])  # The upper lid comes to rest a little below and before the lower one's rim.
_BEYOND_CORNER = np.linspace(0.002, 0.006, 9)  # The rims may meet this far past each corner.
_RIM_SAMPLES = 61
_RIM_BLUR = 2.0  # samples
_PINNED = 100.0  # the stiffness of a constraint, where the membrane's is 1
_HELD = 0.002  # Skin that is not the upper lid follows the model's blink, smoothed over this length.
_AROUND_EYE = (1.45, 1.2)  # widths of the eye from its middle, at which the `level` of the skin is held at 1
_SEEN = 0.002  # Skin that is seen lies no further behind the foremost surface.
_LINING = 0.02  # the level below which skin is the rim, or lines the lid and the socket
_MARGIN = (0.2, 0.05)  # levels over which skin that unfolds gives way to the lid's margin, which keeps its shape
_BROW = (0.45, 0.75)  # levels over which the lid gives way to the brow
_CORNEA = 3  # pixels over which the eyeball is widened, so that its tip cannot pass between two vertices
_CLEARANCE = 0.001  # between a closed lid and the eyeball
_EYEBALL_RADIUS = 0.012
_STAGES = (0.5, 0.75, 1.0)  # values of the key at which the lid must clear the eyeball
_LIFT_WIDTH = 0.006  # over which a lift fades
_CONTACT_ROUNDS = 8
_LASH_SWING = 70.0  # radians that a lash turns down for each metre that its root drops
_LASH_ADVANCE = 0.05  # of that drop, by which it comes forward, clear of the lower lid


def close_lid(skin: Skin, sides: Floats, blink: Floats, corners: Floats, rims: Floats, eyeballs: FrontView) -> Floats:
    """A blink (n, 3) in which the rims (2, C, 3) meet all along, and the lid lies smoothly before the eyeball.

    `blink` is the model's, and `sides` (n,) are positive on the upper lid.
    """
    points = skin.points
    away = lengths(points - corners.mean(axis=0)) / lengths(corners[0] - corners[1])
    around = skin.triangles[(away < 2 * _AROUND_EYE[0])[skin.triangles].any(axis=1)]
    seen = points[:, 2] > front_view(points, around).z(points) - _SEEN
    seen &= points[:, 2] > corners[:, 2].min() - _EYEBALL_RADIUS / 2  # The back of a socket shows through the opening.
    pins, goals, opening = _rim_constraints(skin, blink, corners, rims)
    membrane = cotangent_laplacian(points, skin.triangles)

    def solve(springs: Floats, loads: Floats) -> Floats:
        return solve_spd(Sparse(membrane + sparse.diags_array(springs + 1e-9)), loads)

    # A harmonic field: 0 on the rims and behind them, and rising along the skin, through any fold, to 1.
    far = _PINNED * smoothstep(away, *_AROUND_EYE) * seen
    level = solve(pins + far, far)
    lid, outer = smoothstep(sides, 0.1, -0.1) * smoothstep(level, *_BROW), smoothstep(level, *_MARGIN)
    held = skin.areas / _HELD**2 * (1 - lid) * outer
    unfolding = (lid * outer * opening)[:, None] * (membrane @ points)
    closing = solve(pins + held, pins[:, None] * goals + held[:, None] * blink - unfolding)

    lining = (level < _LINING) & ~seen
    needed = _shortfall(skin, closing, eyeballs, (lid > 0.5) & ~lining)
    springs, lift = held + skin.areas / _LIFT_WIDTH**2 + pins * (1 - lid), 0 * needed
    contacts = 0 * needed
    for _ in range(_CONTACT_ROUNDS):  # An active-set method for the obstacle problem.
        if np.array_equal(contacts, contacts := _PINNED * (lift < needed)):
            break
        lift = solve(springs + contacts, contacts * needed)
    closing[:, 2] += lift

    closed = points + closing
    outside = front_view(closed, around[~lining[around].any(axis=1)])
    depths = outside.foremost(closed[lining], 0)[:, 2] - _CLEARANCE / 2 - closed[lining, 2]
    closing[lining, 2] += depths.clip(-_EYEBALL_RADIUS, 0) * (-closing[lining, 1] / _CLEARANCE).clip(0, 1)
    return closing


def swing_lashes(lashes: Floats, moves: Floats) -> Floats:
    """(N, 3): what a blink adds to the `moves` (N, 3) of lashes that are (N, 3) from their rims, as it turns them."""
    drops = np.maximum(-moves[:, 1:2], 0) * lashes.any(axis=1, keepdims=True)
    turned = Rotation.from_rotvec(drops * (_LASH_SWING, 0, 0)).apply(lashes)
    return np.asarray(turned - lashes + drops * (0, 0, _LASH_ADVANCE))


def _rim_constraints(skin: Skin, blink: Floats, corners: Floats, rims: Floats) -> tuple[Floats, Floats, Floats]:
    """Springs (n,) on the nodes of the rims and their offsets (n, 3); and how open the eye is in each node's column."""
    ends = _rim_ends(corners, rims)
    columns = np.linspace(ends[0, 0], ends[1, 0], _RIM_SAMPLES)
    known = (np.vstack([ends[0], rim[np.argsort(rim[:, 0])], ends[1]]) for rim in rims)
    upper, lower = (_interpolate(columns, line[:, 0], line) for line in known)
    on_upper, on_lower = (barycentric_weights(skin.points, skin.triangles, line) for line in (upper, lower))

    heights = np.maximum((upper - lower)[:, 1:2], 1e-9)
    opening = np.sqrt(heights / heights.max())
    rise = (on_lower @ blink) * (0, 1, 1) * opening**2
    profiles = np.hstack([lower - upper + rise + opening * _OVERLAP, rise, opening])
    profiles = ndimage.gaussian_filter1d(profiles, _RIM_BLUR, axis=0, mode="constant")
    profiles[[0, -1]] = 0
    travel, rise, opening = np.split(_interpolate(skin.points[:, 0], columns, profiles), [3, 6], axis=1)
    above, below = (each.power(2).sum(axis=0) for each in (on_upper, on_lower))
    share = (above / np.maximum(above + below, 1e-30))[:, None]
    return _PINNED * (above + below), share * travel + (1 - share) * rise, opening[:, 0]


def _rim_ends(corners: Floats, rims: Floats) -> Floats:
    """(2, 3): where parabolas through the rims meet. In a shallow socket, the corners are found short of that."""
    parabolas = [np.polyfit(rim[:, 0], rim, 2) for rim in rims]
    ends = []
    for columns in (corners[:, 0].min() - _BEYOND_CORNER, corners[:, 0].max() + _BEYOND_CORNER):
        upper, lower = (np.vander(columns, 3) @ each for each in parabolas)
        ends.append((upper + lower)[np.abs(upper - lower)[:, 1].argmin()] / 2)
    return np.array(ends)


def _shortfall(skin: Skin, closing: Floats, eyeballs: FrontView, on_lid: Mask) -> Floats:
    """(n,): how much further forward a blink must take each node of the lid for it to clear the eyeball all the way."""
    widened = FrontView(ndimage.maximum_filter(eyeballs.heights, _CORNEA))
    # A flat face between two vertices sags into the ball that they clear.
    clearance = _CLEARANCE + np.minimum(skin.areas / (4 * _EYEBALL_RADIUS), 2 * _CLEARANCE)
    at_rest = np.minimum(skin.points[:, 2] - widened.z(skin.points), 0)
    needed = np.zeros(len(closing))
    for stage in _STAGES:
        places, wanted = skin.points + stage * closing, at_rest + stage**3 * (clearance - at_rest)
        needed = np.maximum(needed, (widened.z(places) + wanted - places[:, 2]) / stage)
    return needed * (on_lid & (skin.points[:, 2] > eyeballs.z(skin.points)))


def _interpolate(at: Floats, columns: Floats, values: Floats) -> Floats:
    """(P, k): values (C, k), given at rising columns (C,), at others (P,)."""
    return np.column_stack([np.interp(at, columns, each) for each in values.T])
