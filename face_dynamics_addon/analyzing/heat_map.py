"""The heat map and its legend: two ordinary objects, which leave the face itself untouched.

The map's mesh is the face's skin, with one vector attribute for each muscle's force. Its nodes mix those by animated
activations, and colour a thin coat over the face as it then is. So it grows with vertices plus frames.
"""

from dataclasses import dataclass
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, Collection, Material, Mesh, Object
from mathutils import Matrix

from ...core.analysis.forces import heat_colours
from ...core.arrays import Floats, Indices
from ...core.skin.skin import Skin
from ..scene.animation import actions
from ..scene.node_trees import GeometryTree, new_material

FORCE = "force"
"""The evaluated map's attribute: the size of the force, as a share of the legend's top."""

_BANDS = 12  # Solid view shows one colour for each material, so it gets the scale in this many steps.
_LIFT, _REACH = 0.0003, 0.006  # metres: the coat's height, and how far from the skin it covers
_ON_SKIN = 0.0012  # metres: a piece that lies further off on average is an eyeball, a tooth or a lash
_GLOW = 0.45  # The share of a colour that is emitted. The rest is lit, so that the face keeps its form.
_BAR = (0.07, 0.9)  # the legend's width and height, in head widths
_LETTERS = 0.085  # head widths
_TEXT_COLOUR = (0.8, 0.82, 0.86, 1.0)


@dataclass(frozen=True, eq=False)
class Heat:
    """K muscles on a skin of n nodes, over F frames."""

    skin: Skin
    vertices: Indices
    """(n,): the vertex of the evaluated face under each node."""
    names: list[str]
    forces: Floats
    """(K, n, 3), as shares of the legend's top."""
    frames: Floats
    activations: Floats
    """(F, K)"""


def add_heat_map(collection: Collection, face: Object, heat: Heat, legend: Matrix, top: str) -> list[ID]:
    """Add the map, and a legend in the XY plane of `legend`, whose unit is a head's width. Returns all it made."""
    materials = [_band(band) for band in range(_BANDS)]
    mesh = _mesh(f"{face.name} Heat Map", heat.skin.points, heat.skin.triangles)
    _store(mesh, "face_vertex", "INT", heat.vertices.astype(np.int32))
    for index, force in enumerate(heat.forces):
        _store(mesh, f"muscle_{index}", "FLOAT_VECTOR", force.astype(np.float32))
    tree, levels = _overlay_nodes(face, heat, materials)
    bag = actions.new_bag(tree, f"{face.name} Forces")
    for level, name, values in zip(levels, heat.names, heat.activations.T, strict=True):
        actions.write_dense_curve(bag, level.path_from_id("default_value"), heat.frames, values, group=name)
    actions.play(tree, bag)

    coat = bpy.data.objects.new(mesh.name, mesh)
    cast(Any, coat.modifiers.new("Heat Map", "NODES")).node_group = tree
    cast(Any, coat.constraints.new("COPY_TRANSFORMS")).target = face  # A child would pass for part of the character.
    coat.hide_select = True
    bar, lettering = _legend(face.name, materials, legend, top)
    for obj in (coat, *bar):
        collection.objects.link(obj)
    for obj in bar:
        obj.visible_shadow = obj.visible_diffuse = obj.visible_glossy = False
    data = [obj.data for obj in (coat, *bar) if obj.data]
    return [coat, *bar, *data, tree, bag.action, lettering, *materials]


def _overlay_nodes(face: Object, heat: Heat, materials: list[Material]) -> tuple[Any, list[Any]]:
    """The node tree, and the socket of each muscle's activation."""
    tree = GeometryTree(f"{face.name} Heat Map")
    add, metre = tree.add, heat.skin.head.metre
    total, levels = None, []
    for index, name in enumerate(heat.names):
        levels += add("ShaderNodeValue", label=name)
        force = add("GeometryNodeInputNamedAttribute", f"muscle_{index}", data_type="FLOAT_VECTOR")[0]
        (total,) = add("ShaderNodeVectorMath", force, levels[-1], total, operation="MULTIPLY_ADD")
    (size,) = add("ShaderNodeVectorMath", total, operation="LENGTH")

    shown = next(out for out in add("GeometryNodeObjectInfo", face) if out.type == "GEOMETRY")
    (position,) = add("GeometryNodeInputPosition")
    under = add("GeometryNodeInputNamedAttribute", "face_vertex", data_type="INT")[0]
    (place,) = add("GeometryNodeSampleIndex", shown, position, under, data_type="FLOAT_VECTOR")
    (skin,) = add("GeometryNodeSetPosition", add("NodeGroupInput")[0], None, place)

    distance = add("GeometryNodeProximity", skin)[1]
    (far,) = add("FunctionNodeCompare", distance, _REACH * metre, operation="GREATER_THAN")
    (coat,) = add("GeometryNodeDeleteGeometry", shown, far)
    island = add("GeometryNodeInputMeshIsland")[0]
    beyond = add("ShaderNodeMath", distance, _ON_SKIN * metre, operation="SUBTRACT")[0]
    (apart,) = add("FunctionNodeCompare", add("GeometryNodeAccumulateField", beyond, island)[2], 0.0)
    (coat,) = add("GeometryNodeDeleteGeometry", coat, apart)
    nearest = add("GeometryNodeSampleNearestSurface", skin, size)[0]
    (coat,) = add("GeometryNodeStoreNamedAttribute", coat, None, FORCE, nearest)
    normal = add("GeometryNodeInputNormal")[0]
    (lift,) = add("ShaderNodeVectorMath", normal, _LIFT * metre, operation="SCALE")
    (coat,) = add("GeometryNodeSetPosition", coat, None, None, lift)

    (stored, *_) = add("GeometryNodeInputNamedAttribute", FORCE)
    (on_faces,) = add("GeometryNodeFieldOnDomain", stored, domain="FACE")
    for band, material in enumerate(materials):
        (hot,) = add("FunctionNodeCompare", on_faces, (band - 0.5) / (_BANDS - 1), operation="GREATER_THAN")
        (coat,) = add("GeometryNodeSetMaterial", coat, hot, material)
    add("NodeGroupOutput", coat)
    return tree.group, levels


def _band(band: int) -> Material:
    """A material that renders the whole scale smoothly, and shows one step of it in Solid view."""
    name, inputs = f".Heat {band}", {"Emission Strength": _GLOW, "Specular IOR Level": 0.1}
    material, shader = new_material(name, _colour(band / (_BANDS - 1)), inputs)  # The dot hides it from lists.
    material.roughness, material.cycles.emission_sampling = 0.9, "NONE"
    nodes, links = material.node_tree.nodes, material.node_tree.links
    force, ramp = nodes.new("ShaderNodeAttribute"), nodes.new("ShaderNodeValToRGB")
    force.attribute_name, force.location, ramp.location = FORCE, (-700, 300), (-500, 300)
    stops = ramp.color_ramp.elements
    for share in np.linspace(0, 1, _BANDS + 1)[1:-1]:
        stops.new(share)
    for stop in stops:
        stop.color = _colour(stop.position)
    links.new(force.outputs[2], ramp.inputs[0])
    links.new(ramp.outputs[0], shader.inputs["Base Color"])
    links.new(ramp.outputs[0], shader.inputs["Emission Color"])
    return cast(Material, material)


def _colour(share: float) -> tuple[float, ...]:
    """Linear RGBA."""
    return (*(((heat_colours(np.array(share)) + 0.055) / 1.055) ** 2.4).tolist(), 1.0)


def _legend(name: str, materials: list[Material], matrix: Matrix, top: str) -> tuple[list[Object], Material]:
    """The bar and then its labels, and their material."""
    width, height = _BAR
    shares = np.r_[0, (np.arange(_BANDS - 1) + 0.5) / (_BANDS - 1), 1].repeat(2)
    points = np.column_stack([np.resize([0, width], len(shares)), (shares - 0.5) * height, 0 * shares])
    mesh = _mesh(f"{name} Heat Legend", points, 2 * np.arange(_BANDS)[:, None] + (0, 1, 3, 2))
    _store(mesh, FORCE, "FLOAT", shares.astype(np.float32))
    for material in materials:
        mesh.materials.append(material)
    mesh.polygons.foreach_set("material_index", list(range(_BANDS)))
    objects = [bpy.data.objects.new(mesh.name, mesh)]
    objects[0].matrix_world = matrix

    ink, _ = new_material(".Heat Lettering", _TEXT_COLOUR, {"Emission Color": _TEXT_COLOUR, "Emission Strength": _GLOW})
    beside, end = width + _LETTERS / 3, (height - _LETTERS) / 2
    for text, place in {"Force": (0, end + 1.4 * _LETTERS), top: (beside, end), "0": (beside, -end)}.items():
        curve = cast(bpy.types.TextCurve, bpy.data.curves.new(f"{name} Heat Label", "FONT"))
        curve.body, curve.size, curve.align_y = text, _LETTERS, "CENTER"
        curve.materials.append(ink)
        objects.append(label := bpy.data.objects.new(curve.name, curve))
        label.parent, (curve.offset_x, curve.offset_y) = objects[0], place
    return objects, ink


def _mesh(name: str, points: Floats, polygons: Indices) -> Mesh:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(points.tolist(), [], polygons.tolist())
    return mesh


def _store(mesh: Mesh, name: str, kind: Any, values: np.ndarray) -> None:
    data = cast(Any, mesh.attributes.new(name, kind, "POINT")).data
    data.foreach_set("vector" if values.ndim == 2 else "value", values.ravel())
