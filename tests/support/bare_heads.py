"""Stripping a head of its keys, and measuring what Add Facial Muscles gives it instead."""

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree
from support.rigs import world_points

from face_dynamics.core.retarget.matching import match_names
from face_dynamics.face_dynamics_addon.scene.character import key_names


def strip_keys():
    for obj in bpy.context.scene.objects:
        if obj.type == "MESH":
            obj.shape_key_clear()


def motion(face, name, of=None):
    """(N, 3): how far the face's key moves a mesh in the world."""
    key = face.data.shape_keys.key_blocks[name]
    rest = world_points(of or face)
    key.value = 1
    moved = world_points(of or face) - rest
    key.value = 0
    return moved


def channel_motions(face):
    """The same for each channel that one key plays."""
    return {link.channel: link.weight * motion(face, link.target) for link in match_names(key_names(face))}


def cosine(first, second, weights=1):
    def dot(a, b):
        return np.sum(weights * (a * b).sum(axis=1))

    return dot(first, second) / np.sqrt(dot(first, first) * dot(second, second) + 1e-40)


def triangles_of(obj):
    triangles = np.empty((len(obj.data.loop_triangles), 3), np.int32)
    obj.data.loop_triangles.foreach_get("vertices", triangles.ravel())
    return triangles.astype(int)


def first_hits(points, triangles, places):
    """For places (P, 2) in x and z, seen from -Y: where each ray first meets the mesh, or NaN."""
    surface, front = (
        BVHTree.FromPolygons(points.tolist(), triangles.tolist()),
        2 * points[:, 1].min() - points[:, 1].max(),
    )
    return np.array([surface.ray_cast((x, front, z), (0, 1, 0))[0] or [np.nan] * 3 for x, z in places])


def landmarks_at(face, places):
    """(8, 3) from x and z of the nose, the chin and the three on the left, for a face that looks along -Y."""
    places = np.vstack([places, np.multiply(places[2:], (-1, 1))])
    ring = 0.04 * places[2, 0] * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    hits = first_hits(world_points(face), triangles_of(face), (places[:, None] + ring).reshape(-1, 2))
    return np.column_stack([places[:, 0], np.nanmin(hits[:, 1].reshape(8, -1), axis=1), places[:, 1]])
