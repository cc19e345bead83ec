"""A capture's points as one mesh, with geometry nodes that show those of the present frame."""

from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats

_SPAN = ("first_frame", "end_frame")  # attributes: a point shows from the first, up to but not at the second
_RADIUS = 0.0012  # metres
_COLOUR = (0.02, 0.67, 1.0, 1.0)
_NODE_PITCH = 200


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
    tree: Any = bpy.data.node_groups.new("Present Frame", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")

    def node(kind: str, column: int, row: int, *inputs: Any, **settings: str) -> Any:
        """Add a node, and feed its first inputs from other nodes' outputs or with values; None skips one."""
        made = tree.nodes.new(kind)
        made.location = column * _NODE_PITCH, -row * _NODE_PITCH
        for setting, value in settings.items():
            setattr(made, setting, value)
        for socket, feed in zip(made.inputs, inputs, strict=False):
            if isinstance(feed, bpy.types.NodeSocket):
                tree.links.new(feed, socket)
            elif feed is not None:
                socket.default_value = feed
        return made.outputs

    material = bpy.data.materials.new(name)
    cast(Any, material).diffuse_color = _COLOUR
    now = node("GeometryNodeInputSceneTime", 0, 1)[1]
    first, end = (node("GeometryNodeInputNamedAttribute", 0, 2 + row, _SPAN[row])[0] for row in (0, 1))
    begun = node("FunctionNodeCompare", 1, 1, now, first, operation="GREATER_EQUAL")[0]
    lasting = node("FunctionNodeCompare", 1, 2, now, end, operation="LESS_THAN")[0]
    shown = node("FunctionNodeBooleanMath", 2, 1, begun, lasting, operation="AND")[0]
    points = node("GeometryNodeMeshToPoints", 3, 0, node("NodeGroupInput", 2, 0)[0], shown, None, _RADIUS)[0]
    node("NodeGroupOutput", 5, 0, node("GeometryNodeSetMaterial", 4, 0, points, None, material)[0])
    return tree
