"""A flat sheet of flesh, and strokes on it."""

import numpy as np
from scipy.spatial import Delaunay

from face_dynamics.core.dynamics.tissue import Tissue
from face_dynamics.core.geometry.surface import selection
from face_dynamics.core.painting.strokes import Pointer
from face_dynamics.core.skin.head import Head
from face_dynamics.core.skin.skin import Skin

VIEW = np.array([0.0, 0.0, -1.0])


def sheet(jitter=0.0, mouth=False):
    """Flat flesh facing +Z, 16 cm wide, with 4 mm edges and perhaps a slit of 8 cm just above y = 0."""
    x, y = np.mgrid[-20:21, -20:21].reshape(2, -1) * 0.004
    flat = np.column_stack([x, y]) + np.random.default_rng(0).uniform(-jitter, jitter, (len(x), 2))
    triangles = Delaunay(flat).simplices
    if mouth:
        middles = flat[triangles].mean(axis=1)
        triangles = triangles[(abs(middles[:, 0]) > 0.04) | (abs(middles[:, 1] - 0.002) > 0.002)]
    head, nodes, ones = Head(np.array([0, 0, -0.08]), 0.175, np.eye(3)[1], 0, 0.0), np.arange(len(x)), np.ones(len(x))
    skin = Skin(None, head, np.column_stack([flat, 0 * x]), triangles, nodes, selection(nodes, len(x)), ones)
    return Tissue(skin, ones, ones)


def paint(canvas, brush, start, end, steps=5, radius=0.02, pressure=1.0):
    first, *rest = (Pointer(np.array([*xy, 1]), VIEW, radius, 0, pressure) for xy in np.linspace(start, end, steps + 1))
    stroke = canvas.begin_stroke(brush, first)
    for pointer in rest:
        stroke.move(pointer)
    return canvas
