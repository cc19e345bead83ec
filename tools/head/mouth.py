"""Teeth, gums and tongue."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from face_dynamics.core.arrays import Floats
from face_dynamics.core.geometry.surface import smoothstep
from face_dynamics.core.sample_head import SampleMaterial, SampleMesh

from .figure import Figure, make_part
from .modelling import QuadMesh, following, join, linear, loft, paint

ENAMEL, GUM, TONGUE = "ece4d2", "c0666a", "bd6268"
UP = np.array([0, 0, 1])


class Tooth(NamedTuple):
    width: float
    height: float
    depth: float
    edge: float
    """The share of its depth that is left at the biting end: small for an incisor, near 1 for a molar."""
    point: float = 0.9
    """The share of its width that is left there."""


class Jaw(NamedTuple):
    arch: list[tuple[float, float, float]]
    """The line of the biting edges, from the middle to the back on the left."""
    rootward: int
    """1 if the roots point up, and -1 if down."""
    lean: float
    """How far the roots slope inward, per unit of height."""
    gum: float
    """How far the gum reaches past the crowns."""
    teeth: list[Tooth]

    def around(self, along: Floats, aside: Floats, out: Floats, up: Floats) -> Floats:
        """Points (..., 3) off the arch at `along` from its middle: on its tangent, outward, and rootward."""
        half = np.array(self.arch)
        lengths = np.cumsum(np.linalg.norm(np.diff(half, axis=0), axis=1))
        curve = CubicSpline([*-lengths[::-1], 0, *lengths], np.vstack([half[:0:-1] * (-1, 1, 1), half]))
        tangent = curve(along, 1)
        out = out - self.lean * up
        offsets = aside[..., None] * tangent + out[..., None] * np.cross(tangent, UP)
        return curve(along) + offsets + self.rootward * up[..., None] * UP


UPPER = Jaw(
    arch=[(0, -107.6, 88.6), (15, -102.8, 89.4), (22.5, -88, 92), (27, -60, 98)],
    rootward=1,
    lean=0.06,
    gum=7,
    teeth=[
        Tooth(8.4, 11.5, 5.6, 0.3),
        Tooth(6.6, 10.2, 5.2, 0.3, 0.8),
        Tooth(7.4, 11, 6.6, 0.35, 0.45),
        Tooth(6.8, 9, 8, 0.7, 0.65),
        Tooth(6.8, 8.5, 8, 0.7, 0.65),
        Tooth(9.8, 8, 9.5, 0.8),
        Tooth(9.2, 8, 9.5, 0.8),
    ],
)
LOWER = Jaw(
    arch=[(0, -104.4, 90), (13, -100.4, 90.4), (20.5, -87, 92.6), (25.5, -60, 98.4)],
    rootward=-1,
    lean=0.3,
    gum=3,
    teeth=[
        Tooth(5.3, 10, 4.8, 0.3),
        Tooth(5.8, 10, 5, 0.3),
        Tooth(6.6, 10.6, 6, 0.35, 0.55),
        Tooth(6.8, 9, 7.4, 0.7, 0.65),
        Tooth(7, 8.5, 7.6, 0.7, 0.65),
        Tooth(10.4, 8, 9.5, 0.8),
        Tooth(10, 8, 9.5, 0.8),
    ],
)


def model_teeth(figure: Figure) -> SampleMesh:
    return _both_jaws(
        figure, "Teeth", _teeth(UPPER), _teeth(LOWER), SampleMaterial("Enamel", linear(ENAMEL).tolist(), 0.22)
    )


def model_gums(figure: Figure) -> SampleMesh:
    return _both_jaws(figure, "Gums", _gum(UPPER), _gum(LOWER), SampleMaterial("Gums", linear(GUM).tolist(), 0.3))


def model_tongue(figure: Figure) -> SampleMesh:
    used, quads = np.unique(figure.quads_of("helper-tongue"), return_inverse=True)
    points = figure.points[used] - 2 * UP
    colours = paint(linear(TONGUE), "5c2228", smoothstep(points[:, 1], -35, -85))
    keys = {name: offsets[used] for name, offsets in figure.keys.items()}
    material = SampleMaterial("Tongue", linear(TONGUE).tolist(), 0.35)
    return make_part("Tongue", QuadMesh(points, quads.reshape(-1, 4), colours), keys, [material])


def _both_jaws(figure: Figure, name: str, upper: QuadMesh, lower: QuadMesh, material: SampleMaterial) -> SampleMesh:
    """The upper surface stays on the skull; the lower takes the affine motion of MakeHuman's lower teeth."""
    guide = figure.assets.group("helper-lower-teeth")
    follow = following(lower.points, figure.points[guide])
    keys = {key: np.vstack([0 * upper.points, follow @ offsets[guide]]) for key, offsets in figure.keys.items()}
    return make_part(name, join([upper, lower]), keys, [material])


def _teeth(jaw: Jaw) -> QuadMesh:
    widths = np.array([tooth.width for tooth in jaw.teeth])
    middles = np.cumsum(widths) - widths / 2
    left = join([_tooth(jaw, tooth, middle) for tooth, middle in zip(jaw.teeth, middles, strict=True)])
    return join([left, left.mirrored()])


def _tooth(jaw: Jaw, tooth: Tooth, along: Floats) -> QuadMesh:
    """Rounded-square sections from the biting edge to the neck."""
    heights = tooth.height * np.array([0, 0.04, 0.25, 0.55, 0.8, 1.1])
    widths = tooth.width / 2 * np.array([0.85 * tooth.point, (1 + tooth.point) / 2, 1.03, 1.0, 0.85, 0.6])
    depths = tooth.depth / 2 * np.array([0.6 * tooth.edge, tooth.edge, (1 + tooth.edge) / 2, 0.95, 1, 0.8])
    around = (np.arange(8) + 0.5) * np.pi / 4
    across, through = (np.sign(wave) * (np.abs(wave) / wave.max()) ** 0.55 for wave in (np.cos(around), np.sin(around)))
    rings = jaw.around(along, np.outer(widths, across), np.outer(depths, through), heights[:, None])
    return loft(rings, paint(linear(ENAMEL), "dcc8a4", smoothstep(heights / tooth.height, 1.1, 0.3))[:, None])


def _gum(jaw: Jaw) -> QuadMesh:
    """A ridge over the roots, which reaches down between each tooth and the next."""
    gaps = np.cumsum([0, *(tooth.width for tooth in jaw.teeth)])
    half = np.interp(np.arange(0, len(jaw.teeth) + 0.1, 0.25), np.arange(len(gaps)), gaps)
    along = np.concatenate([-half[:0:-1], half])
    sizes = np.array([(tooth.height, tooth.depth) for tooth in jaw.teeth])
    height, depth = (np.interp(np.abs(along), (gaps[1:] + gaps[:-1]) / 2, size)[:, None] for size in sizes.T)
    scallop = np.abs(np.sin(np.pi * np.interp(np.abs(along), gaps, np.arange(len(gaps)))))[:, None]
    margin = height * (0.58 + 0.26 * scallop)
    out = depth / 2 * np.array([0.7, 1.15, 1.25, 0.6, -0.6, -1.6, -1.3, -0.7])
    up = margin + (height + jaw.gum - margin) * np.array([0, 0.15, 0.55, 1, 1, 0.55, 0.15, 0])
    return loft(jaw.around(along[:, None], 0 * out, out, up), linear(GUM))
