"""Eyeballs, which both the eye bones and the eyeLook keys turn."""

import numpy as np
from scipy.spatial.transform import Rotation

from face_dynamics.core.arrays import Floats
from face_dynamics.core.geometry.surface import smoothstep
from face_dynamics.core.sample_head import SampleMaterial, SampleMesh

from .figure import Figure, make_part
from .modelling import QuadMesh, ball_rings, join, linear, loft, paint

RADIUS, IRIS, PUPIL = 14.4, 6.2, 2.4
SEGMENTS = 40
TURNS = {"Up": (-15, 0, 0), "Down": (20, 0, 0), "In": (0, 0, -25), "Out": (0, 0, 25)}  # the left eye's, in degrees
WHITE, GREEN, BLACK = "dcd3cd", "48615c", "060505"


def model_eyes(figure: Figure) -> SampleMesh:
    ball = _eyeball()
    left = ball._replace(points=ball.points + figure.joint("l-eye"))
    keys = {}
    for direction, degrees in TURNS.items():
        turn = Rotation.from_rotvec(degrees, degrees=True).apply(ball.points) - ball.points
        keys[f"eyeLook{direction}Left"] = np.concatenate([turn, 0 * turn])
        keys[f"eyeLook{direction}Right"] = np.concatenate([0 * turn, turn * (-1, 1, 1)])
    materials = [
        SampleMaterial(name, linear(colour).tolist(), roughness=0.08)
        for name, colour in (("Sclera", WHITE), ("Iris", GREEN), ("Pupil", BLACK))
    ]
    from_axis = _from_axis(ball.points)[ball.quads].mean(axis=1)
    slots = (from_axis < IRIS).astype(int) + (from_axis < PUPIL)
    is_left = np.repeat([1.0, 0.0], len(ball.points))
    weights = {"eye.L": is_left, "eye.R": 1 - is_left}
    return make_part("Eyes", join([left, left.mirrored()]), keys, materials, slots=np.tile(slots, 2), weights=weights)


def _from_axis(points: Floats) -> Floats:
    """Distance from the line of sight; the back of the ball counts as far from it."""
    return np.where(points[..., 1] < 0, np.hypot(points[..., 0], points[..., 2]), RADIUS)


def _eyeball() -> QuadMesh:
    """A ball about the origin that looks along -Y, with close rings wherever its colour changes."""
    front = np.array([0.6, PUPIL - 0.1, PUPIL + 0.15, 3.2, 4.2, IRIS - 0.8, IRIS - 0.15, IRIS + 0.4, 8.5, 11])
    polar = np.concatenate([np.arcsin(front / RADIUS), np.radians([68, 90, 120, 150, 172])])
    rings = ball_rings(RADIUS, polar, SEGMENTS)
    from_axis = _from_axis(rings)

    random = np.random.default_rng(1)
    fibres = random.uniform(0.6, 1.4, SEGMENTS) * random.uniform(0.8, 1.2, from_axis.shape)
    colours = paint(linear(GREEN), "73562f", smoothstep(from_axis, 2.4, 4.2)) * fibres[..., None]
    colours = paint(colours, "1b2624", smoothstep(from_axis, IRIS - 0.15, IRIS - 0.9))
    colours = paint(colours, WHITE, from_axis > IRIS)
    colours = paint(colours, "d9a59e", 0.7 * smoothstep(from_axis, RADIUS, 9))
    return loft(rings, paint(colours, BLACK, from_axis < PUPIL))
