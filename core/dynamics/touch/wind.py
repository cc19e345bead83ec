"""Wind on the skin: from force fields to a force per area.

The fields' sum v is levelled off, to w = v / (|v| + HALF_GALE). Skin with the normal n, which faces the wind by
c = -n.w / |w|, bears

    (DRAG (w - (w.n) n) + RIPPLE |w|^2 waves n) exposure(c) - PRESSURE |w| max(c, 0)^2 n

The constants are tuning values, not aerodynamics. Fields are evaluated at a few probes, and interpolated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...arrays import Floats, Indices
from ...geometry.surface import area_vectors, lengths, nearest_points, smoothstep, unit, weight_matrix
from ...geometry.surface_fields import factor_spd
from ..flesh.flesh_map import DEEPEST
from ..shots.shot import Shot
from .fields import Field
from .touched_skin import TouchedSkin
from .world import Airflow

HALF_GALE = 45.0
"""The strength of a field that gives half of the greatest load."""
# Metres on a real head, as for `Tissue.respond`.
PRESSURE = 0.05
DRAG = 0.052
RIPPLE = 0.085

_LEE = (0.0, -0.7)  # values of c, over which the skin comes into the lee
_LEE_EXPOSURE = 0.1
# Each wave's length in metres, its frequency in hertz, and its slant across the wind. No two repeat together.
_WAVES = np.array([(0.062, 4.3, 0.25, 0.0, 0.3), (0.047, 6.1, -0.3, 0.1, -0.25), (0.038, 7.7, 0.05, -0.2, 0.1)])
_BILLOW = 0.25  # The waves' mean: they lift the skin more than they press it towards the teeth.
_PROBES = 96
_BLOCK = 64  # samples for which the fields are evaluated at once
_FAINTEST = 0.05  # A weaker field moves no skin by more than a hundredth of a millimetre.
# What a steady gale may do. Both leave room for the flesh to overshoot.
_SQUEEZE = 0.36  # the share of its depth by which flesh is pressed in
_SHRINK = 0.45  # the share of its area that a triangle loses
_THINNEST = 0.002  # metres of flesh
_ROUNDS = 6
_RELIEF = 0.012  # metres around a place that gives way too far, within which the load is eased


def find_airflow(
    face: TouchedSkin, fields: Sequence[Field], shot: Shot, seconds: Floats, weight: float
) -> Airflow | None:
    """The load of the fields on the flesh, or None if none reaches it.

    `seconds` (T,) is the flesh's time at each sample. `weight` scales the fields.
    """
    skin, depth = face.tissue.skin, face.depth
    exposed = np.flatnonzero(np.isfinite(depth) & (skin.freedom > 0))
    if not len(exposed):
        return None
    probes = _spread_out(skin.points[exposed], face.tissue.softness[exposed])
    distances, nearest = nearest_points(probes, skin.points[exposed], 5)
    shares = (1 - distances / (distances[:, -1:] * 1.001 + 1e-30)) ** 2
    interpolation = weight_matrix(nearest, shares / shares.sum(axis=1, keepdims=True), len(probes))

    @lru_cache(maxsize=2)
    def block(index: int) -> Floats:
        """(_BLOCK + 1, P, 3): w at the probes, in the mesh's space."""
        samples = np.minimum(index * _BLOCK + np.arange(_BLOCK + 1), len(seconds) - 1)
        axes = shot.poses[samples, :, :3].swapaxes(1, 2)
        points = probes @ axes + shot.poses[samples, None, :, 3]
        forces = np.sum([field.force(samples, seconds[samples], points) for field in fields], axis=0)
        forces = forces * weight @ unit(axes).swapaxes(1, 2)
        return np.asarray(forces / (lengths(forces)[..., None] + HALF_GALE))

    if not any(lengths(block(index)).max() > _FAINTEST / HALF_GALE for index in range(shot.last // _BLOCK + 1)):
        return None
    surface = _Surface(
        len(depth),
        exposed,
        (skin.points[exposed] - skin.head.centre) / skin.head.metre,
        skin.normals[exposed],
        smoothstep(depth[exposed], DEEPEST / 2, _THINNEST),
    )
    gains = _safe_gains(face, surface)[:, None]

    def airflow(place: float) -> Floats:
        sample, share = int(place), place % 1
        before, after = block(sample // _BLOCK)[sample % _BLOCK :][:2]
        time = seconds[sample] + share * (seconds[min(sample + 1, len(seconds) - 1)] - seconds[sample])
        return gains * surface.load(interpolation @ (before + share * (after - before)), time)

    return airflow


@dataclass(frozen=True, eq=False)
class _Surface:
    """The E nodes of a skin that the air can reach."""

    count: int
    """n"""
    nodes: Indices
    places: Floats
    """(E, 3), in metres from the head's centre."""
    normals: Floats
    looseness: Floats
    """(E,): 0 on bone, and 1 where flesh is deep enough to ripple freely."""

    def load(self, wind: Floats, time: float) -> Floats:
        """(n, 3): the force per area, in metres, of w (E, 3) at a time in seconds."""
        level, outward = lengths(wind), np.einsum("ei,ei->e", wind, self.normals)
        facing = -outward / (level + 1e-30)
        exposure = _LEE_EXPOSURE + (1 - _LEE_EXPOSURE) * smoothstep(facing, *_LEE)
        downwind = self.looseness @ wind / (self.looseness @ level + 1e-30)
        cycles = ((downwind + _WAVES[:, 2:]) / _WAVES[:, :1]) @ self.places.T - time * _WAVES[:, 1:2] % 1
        waves = _BILLOW + np.sin((2 * np.pi * cycles).astype(np.float32)).mean(axis=0)
        lift = exposure * (RIPPLE * level**2 * self.looseness * waves - DRAG * outward)
        lift -= PRESSURE * self.looseness * level * np.maximum(facing, 0) ** 2
        load = np.zeros((self.count, 3))
        load[self.nodes] = (DRAG * exposure)[:, None] * wind + lift[:, None] * self.normals
        return load


def _safe_gains(face: TouchedSkin, surface: _Surface) -> Floats:
    """(n,): mesh units of load for each metre of it, less where a gale would fold the skin or press it to the bone."""
    skin, depth, metre = face.tissue.skin, face.depth, face.tissue.skin.head.metre
    solve = factor_spd(face.stiffness).solve
    ways = unit(np.array([way for way in np.ndindex(3, 3, 3) if way != (1, 1, 1)]) - 1.0)
    gales = np.array([surface.load(np.tile(way, (len(surface.nodes), 1)), time) for time, way in enumerate(ways)])
    triangles = skin.triangles[np.isfinite(depth)[skin.triangles].any(axis=1)]
    rest = area_vectors(skin.points, triangles)
    per_area = rest / np.maximum(lengths(rest), 0.01 * lengths(rest).mean())[:, None] ** 2
    room = _SQUEEZE * metre * np.maximum(depth, _THINNEST)

    def excess(gains: Floats) -> Floats:
        """(n,): how many times too far the worst gale moves each node."""
        moves = solve((gales * (gains * skin.areas)[:, None]).reshape(len(gales), -1).T).T.reshape(gales.shape)
        worst = np.einsum("gni,ni->gn", moves, -skin.normals).max(axis=0) / room
        lost = [np.einsum("ti,ti->t", rest - area_vectors(skin.points + move, triangles), per_area) for move in moves]
        np.maximum.at(worst, triangles, np.max(lost, axis=0)[:, None] / _SHRINK)
        return np.asarray(worst)

    gains = np.full(len(depth), metre)
    for _ in range(_ROUNDS):
        over = excess(gains)
        if over.max() <= 1:
            return gains
        distances, nearest = nearest_points(skin.points[over > 1], skin.points, 16)
        gains /= 1 + (
            (1.1 * over[over > 1][nearest] - 1) * smoothstep(distances, _RELIEF * metre, 3 * _RELIEF * metre)
        ).max(axis=1)
    return gains / max(excess(gains).max(), 1)


def _spread_out(points: Floats, softness: Floats) -> Floats:
    """Some of the points (E, 3), which lie closer together where the flesh is soft: farthest-point sampling."""
    distances, chosen = np.full(len(points), np.ptp(points)), []
    for _ in range(min(_PROBES, len(points))):
        chosen.append(points[np.argmax(distances * (0.2 + np.sqrt(softness)))])
        distances = np.minimum(distances, lengths(points - chosen[-1]))
    return np.array(chosen)
