"""Linking shape keys by what they do to the face, where their names tell nothing or are plainly wrong."""

from collections.abc import Sequence

import numpy as np

from ....core.arrays import Floats, KeyedMesh
from ....core.channels import INDEX
from ....core.checksum import checksum
from ....core.errors import FaceDynamicsError
from ....core.fitting.target_shapes import probe_face
from ....core.geometry.orientation import transform_points
from ....core.poses.matching import PLAIN, assign, likenesses
from ....core.retarget.links import Link
from ...face import cache
from ...scene.armature.joints import Joint
from ...scene.mesh.reading import read_mesh
from ..rig import FaceRig
from ..unknown_keys import expression_keys, plausible, unnamed
from .detection import detect_landmarks

_UNLIKE = 0.2  # the likeness below which a name disagrees with its key
_KEPT = 4  # faces


def link_by_shape(rig: FaceRig, named: Sequence[Link], landmarks: Floats | None = None) -> list[Link] | None:
    """The links by name that agree with their keys, and links for the keys that are plainly another channel.

    None if no human face is found. `landmarks` (8, 3) are in the world, at rest.
    """
    names = expression_keys(rig)
    if (scores := _likenesses(rig, names, landmarks)) is None:
        return None
    rows = dict(zip(names, scores, strict=True))

    def disagrees(link: Link) -> bool:
        if (row := rows.get(link.target)) is None or link.weight != 1 or link.channel.startswith(("eyeLook", "tongue")):
            return False
        return bool(row[INDEX[link.channel]] < _UNLIKE and row.max() > PLAIN)

    kept = [link for link in named if not disagrees(link)]
    misnamed = {link.target for link in named} - {link.target for link in kept}
    if not (free := plausible(rig, [*unnamed(names, named), *sorted(misnamed)])):
        return kept
    matches = assign(np.array([rows[name] for name in free]), {link.channel for link in kept})
    return kept + [Link(name, free[each.shape], 1 / len(each.channels)) for each in matches for name in each.channels]


def _likenesses(rig: FaceRig, names: list[str], landmarks: Floats | None) -> Floats | None:
    """Of the keys, over all the meshes that have them."""
    meshes = [read_mesh(obj, [name for name in names if name in rig.keys.get(obj, ())]) for obj in rig.meshes]
    placings = [Joint(obj).rest_matrix_in(rig.face).round(4) + 0 for obj in rig.meshes]  # Adding 0 removes -0.0.
    inputs = checksum(
        landmarks, *placings, *(part for each in meshes for part in (each.points, each.names, each.shapes))
    )

    def compare() -> Floats | None:
        in_world, face = [Joint(obj).rest_matrix()[:3] for obj in rig.meshes], meshes[0]
        found = landmarks
        if found is None:
            found = detect_landmarks(rig, transform_points(face.points, in_world[0]), face.triangles)
        try:
            return None if found is None else _compare(meshes, in_world, names, found)
        except FaceDynamicsError:  # What was found is no face after all.
            if landmarks is not None:
                raise
            return None

    return cache.recent("key likenesses", inputs, compare, _KEPT)


def _compare(meshes: list[KeyedMesh], placings: list[Floats], names: list[str], landmarks: Floats) -> Floats:
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes[:-1])])
    points = np.vstack([transform_points(mesh.points, at) for mesh, at in zip(meshes, placings, strict=True)])
    triangles = np.vstack([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=True)])
    face = probe_face(points, triangles, landmarks)
    shapes = np.zeros((len(names), len(face.vertices), 3))
    for mesh, placing, start in zip(meshes, placings, starts, strict=True):
        own = np.flatnonzero((face.vertices >= start) & (face.vertices < start + len(mesh.points)))
        for name, shape in zip(mesh.names, mesh.shapes, strict=True):
            shapes[names.index(name), own] = shape[face.vertices[own] - start] @ placing[:, :3].T
    return likenesses(np.array([face.at_probes(shape) for shape in shapes]), face.targets)
