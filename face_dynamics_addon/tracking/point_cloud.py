"""A capture's points as one mesh, with geometry nodes that show those of the present frame."""

from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ..scene.node_trees import GeometryTree

_SPAN = ("first_frame", "end_frame")  # attributes: a point shows from the first, up to but not at the second
_RADIUS = 0.0012  # metres
_COLOUR = (0.02, 0.67, 1.0, 1.0)


def add_cloud(parent: Object, name: str, points: Floats, spans: Floats) -> Object:
    """Points (P, 3) in the parent's space, each shown between two frames (P, 2)."""
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(points))
    cast(Any, mesh.attributes["position"]).data.foreach_set("vector", points.astype(np.float32).ravel())
    for attribute, frames in zip(_SPAN, spans.T, strict=True):
        cast(Any, mesh.attributes.new(attribute, "FLOAT", "POINT")).data.foreach_set("value", frames.astype(np.float32))
    cloud = bpy.data.objects.new(name, mesh)
    cloud.parent = parent
    parent.users_collection[0].objects.link(cloud)
    cast(Any, cloud.modifiers.new("Present Frame", "NODES")).node_group = _present_frame(name)
    return cloud


def _present_frame(name: str) -> Any:
    material = bpy.data.materials.new(name)
    cast(Any, material).diffuse_color = _COLOUR
    tree = GeometryTree("Present Frame")
    add = tree.add
    now = add("GeometryNodeInputSceneTime")[1]
    first, end = (add("GeometryNodeInputNamedAttribute", attribute)[0] for attribute in _SPAN)
    (begun,) = add("FunctionNodeCompare", now, first, operation="GREATER_EQUAL")
    (lasting,) = add("FunctionNodeCompare", now, end, operation="LESS_THAN")
    (shown,) = add("FunctionNodeBooleanMath", begun, lasting, operation="AND")
    (points,) = add("GeometryNodeMeshToPoints", add("NodeGroupInput")[0], shown, None, _RADIUS)
    add("NodeGroupOutput", add("GeometryNodeSetMaterial", points, None, material)[0])
    return tree.group
