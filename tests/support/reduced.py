"""The sample head's face as the core simulates it, with no Blender."""

from dataclasses import replace
from functools import cache

import numpy as np

from face_dynamics.core.arrays import KeyedMesh
from face_dynamics.core.dynamics.anatomy import Anatomy
from face_dynamics.core.dynamics.flesh.reduced_flesh import reduce_flesh
from face_dynamics.core.dynamics.reduced_model import Role, moves_thin_skin, reduce_model
from face_dynamics.core.dynamics.soft_keys import FINE, RANGE, find_flesh_keys
from face_dynamics.core.fitting.flesh_depth import human_flesh
from face_dynamics.core.geometry.surface import area_vectors, lengths
from face_dynamics.core.model.face_model import triangulated
from face_dynamics.core.sample_head import read_head

FORWARD = np.array([0.0, -1, 0])


@cache
def sample_anatomy():
    part = read_head().parts[0]
    shapes = np.array(list(part.keys.values()))
    return Anatomy(
        KeyedMesh(part.points.astype(float), triangulated(part.quads), tuple(part.keys), shapes), np.eye(3)[2]
    )


@cache
def sample_flesh():
    """Its map, its tissue, and the shapes of the rig's keys followed by soft keys."""
    anatomy = sample_anatomy()
    flesh = human_flesh(anatomy.skin, FORWARD)
    tissue = anatomy.flesh_tissue(flesh, 1)
    return (
        flesh,
        tissue,
        np.concatenate([anatomy.shapes, find_flesh_keys(tissue, anatomy.jaws, anatomy.contacts).within(FINE)]),
    )


@cache
def sample_rig(soft):
    anatomy = sample_anatomy()
    shapes = sample_flesh()[2] if soft else anatomy.shapes
    added = len(shapes) - len(anatomy.shapes)
    roles, ranges = anatomy.roles({}) + [Role.SOFT] * added, np.array([(0, 1)] * 52 + [RANGE] * added, float)
    model = reduce_model(anatomy.expression_tissue(shapes[:0]), anatomy.contacts, shapes, roles, ranges)
    if not soft:
        return model
    flesh, tissue, _ = sample_flesh()
    reduced = reduce_flesh(tissue, flesh.depth, shapes, model.keys(Role.SOFT))
    return replace(model, flesh=reduced, on_bone=moves_thin_skin(tissue, shapes))


def place_of(key):
    """The node on the left of the outer skin that a key moves most."""
    anatomy = sample_anatomy()
    ways = lengths(anatomy.shapes[anatomy.mesh.names.index(key)])
    return int(np.argmax(ways * np.isfinite(sample_flesh()[0].depth) * (anatomy.skin.points[:, 0] >= 0)))


def folded_area(displacement):
    """Square metres of skin that a displacement (n, 3) turns by over 90 degrees."""
    skin = sample_anatomy().skin
    before, after = (area_vectors(points, skin.triangles) for points in (skin.points, skin.points + displacement))
    return lengths(before[(before * after).sum(axis=1) < 0]).sum()
