"""Reading exported clips: from the file itself, and as Blender's importers play them."""

import base64
import json
import struct

import bpy
import numpy as np
from scipy.spatial import KDTree

from face_dynamics.face_dynamics_addon.scene.animation import actions


class Gltf:
    """A reader that shares no code with the exporter."""

    def __init__(self, path):
        data = path.read_bytes()
        if path.suffix == ".glb":
            (size,) = struct.unpack("<I", data[12:16])
            self.tree, self.buffer = json.loads(data[20 : 20 + size]), data[28 + size :]
        else:
            self.tree = json.loads(data)
            self.buffer = base64.b64decode(self.tree["buffers"][0]["uri"].partition(",")[2])
        self.nodes = {node["name"]: node for node in self.tree["nodes"]}

    def floats(self, index):
        accessor = self.tree["accessors"][index]
        start = self.tree["bufferViews"][accessor["bufferView"]].get("byteOffset", 0) + accessor.get("byteOffset", 0)
        count = accessor["count"] * {"SCALAR": 1, "VEC3": 3, "VEC4": 4}[accessor["type"]]
        return np.frombuffer(self.buffer, "<f4", count, start)

    def channel(self, node, path, clip=None):
        (animation,) = (each for each in self.tree["animations"] if clip in (None, each["name"]))
        target = {"node": list(self.nodes).index(node), "path": path}
        (sampler,) = (
            animation["samplers"][item["sampler"]] for item in animation["channels"] if item["target"] == target
        )
        times = self.floats(sampler["input"])
        return times, self.floats(sampler["output"]).reshape(len(times), -1)

    def mesh(self, node):
        return self.tree["meshes"][self.nodes[node]["mesh"]]

    def targets(self, node):
        return self.mesh(node).get("extras", {}).get("targetNames", [])

    def weights(self, node, name, clip=None):
        return self.channel(node, "weights", clip)[1][:, self.targets(node).index(name)]

    def joints(self):
        return {self.tree["nodes"][index]["name"] for skin in self.tree["skins"] for index in skin["joints"]}


def played(names, frames):
    """For each named mesh, its vertices in the world (F, N, 3)."""
    found = {name: [] for name in names}
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        for name in names:
            obj = bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())
            points, matrix = np.empty((len(obj.data.vertices), 3), np.float32), np.array(obj.matrix_world)
            obj.data.vertices.foreach_get("co", points.ravel())
            found[name].append(points @ matrix[:3, :3].T + matrix[:3, 3])
    return {name: np.array(points) for name, points in found.items()}


def meshes_played(frames):
    return played([obj.name for obj in bpy.context.scene.objects if obj.type == "MESH" and obj.visible_get()], frames)


def import_clamped(path):
    """Open the file in an empty scene whose sliders stop at 0 and 1, as an engine's may."""
    fps = bpy.context.scene.render.fps
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.render.fps = fps
    if path.suffix == ".fbx":
        bpy.ops.import_scene.fbx(filepath=str(path), anim_offset=0)
    else:
        bpy.ops.import_scene.gltf(filepath=str(path))
        file = Gltf(path)
        for name in (name for name, node in file.nodes.items() if "skin" in node):
            if (empty := bpy.data.objects[name]).type == "EMPTY":  # The importer has moved its mesh to a new object.
                empty.name = "Left behind"
                next(
                    obj for obj in bpy.data.objects if obj.data and obj.data.name == file.mesh(name)["name"]
                ).name = name
    for block in (block for keys in bpy.data.shape_keys for block in keys.key_blocks):
        block.slider_min, block.slider_max = 0, 1


def choose_clip(name):
    """Play one of several imported clips. The glTF importer names a track after it, and the FBX importer an action."""
    for owner in (*bpy.data.objects, *bpy.data.shape_keys):
        if animation := owner.animation_data:
            clips = [actions.bag_of(track.strips[0]) for track in animation.nla_tracks if track.name == name]
            named = (each for each in bpy.data.actions if each.name.split("|")[:2] == [owner.name, name])
            actions.play(owner, clips[0] if clips else actions.first_bag(next(named)))


def worst_error(path, expected, frames, first=None):
    """How far any imported vertex is from one of `expected`, or the reverse. The clip starts at `first`."""
    first = frames[0] if first is None else first
    found = played(list(expected), [frame - (0 if path.suffix == ".fbx" else first) for frame in frames])
    pairs = (pair for name in expected for pair in zip(expected[name], found[name], strict=True))
    return max(max(KDTree(one).query(other)[0].max(), KDTree(other).query(one)[0].max()) for one, other in pairs)
