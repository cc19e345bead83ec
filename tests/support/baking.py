"""What the tests of bakes and exports do as a user would: key, play, copy, save and link."""

import subprocess
import sys

import bpy
import numpy as np
from support.processes import PATIENCE

from face_dynamics.face_dynamics_addon.bakes import baking
from face_dynamics.face_dynamics_addon.edits import followed
from face_dynamics.face_dynamics_addon.scene.animation import actions

FRAMES = range(1, 13)
PLAY_WITHOUT_THE_EXTENSION = """
import os, sys, bpy, numpy as np
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
assert not dir(bpy.ops.face_dynamics)
found = []
for frame in sys.argv[3:]:
    bpy.context.scene.frame_set(int(frame))
    mesh = bpy.context.object.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    found.append([vertex.co[:] for vertex in mesh.vertices])
np.save(sys.argv[2], found)
os._exit(0)
"""


def blocks(obj):
    return obj.data.shape_keys.key_blocks


def activate(obj):
    for other in bpy.context.view_layer.objects:
        other.select_set(other == obj)
    bpy.context.view_layer.objects.active = obj
    return obj


def add_cube(*names):
    """A cube with one key for each name, each of which moves a corner of its own."""
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    cube.shape_key_add(name="Basis")
    for index, name in enumerate(names):
        block = cube.shape_key_add(name=name, from_mix=False)
        block.data[index].co.z += 1
        block.slider_min, block.slider_max, block.value = -1, 2, 0
    return cube


def key(obj, name, values):
    for frame, value in values.items():
        blocks(obj)[name].value = value
        blocks(obj)[name].keyframe_insert("value", frame=frame)


def drive(obj, name, target, path):
    curve = blocks(obj)[name].driver_add("value")
    curve.driver.type = "AVERAGE"
    variable = curve.driver.variables.new().targets[0]
    variable.id_type, variable.id, variable.data_path = target.id_type, target, path
    return curve


def push_down(obj):
    """Move the shape keys' action to a new NLA track, and return the track."""
    keys = obj.data.shape_keys
    clip, track = actions.playing(keys), keys.animation_data.nla_tracks.new()
    actions.assign(track.strips.new(clip.action.name, int(clip.action.frame_range[0]), clip.action), clip)
    keys.animation_data.action = None
    return track


def vertices(obj, frames=FRAMES):
    """The evaluated mesh at each frame, (F, N, 3)."""
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        found.append(np.empty((len(mesh.vertices), 3), np.float32))
        mesh.vertices.foreach_get("co", found[-1].ravel())
    return np.array(found)


def world(obj, frames=FRAMES):
    """The same in the world."""
    found = []
    for frame in frames:
        (points,), matrix = vertices(obj, [frame]), np.array(obj.matrix_world)
        found.append(points @ matrix[:3, :3].T + matrix[:3, 3])
    return np.array(found)


def sliders(obj, frames=FRAMES):
    """Each key's evaluated slider at each frame, by name."""
    rows = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        rows.append([block.value for block in blocks(obj)])
    return dict(zip(blocks(obj).keys(), np.array(rows).T, strict=True))


def bake(obj):
    """Bake a motion that is easy to foretell: moving sliders a frame late, and a wobble on a key named Soft."""
    with followed(obj), baking.source_shown(obj) as notes:
        source = sliders(obj)
        curves = {name: np.r_[values[0], values[:-1]] for name, values in source.items() if np.ptp(values)}
        if "Soft" in source:
            curves["Soft"] = source["Soft"] + 0.3 * np.sin(FRAMES)
        held = {name: values[0] for name, values in source.items() if name not in curves}
        return notes + baking.write_bake(obj, np.array(FRAMES), {obj: curves}, {obj: held})


def reopen(path):
    """Save and open the file, and return the active object."""
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return bpy.context.view_layer.objects.active


def played_without_the_extension(path, frames):
    """The evaluated mesh (F, N, 3) of a saved file's active object, in a Blender that lacks Face Dynamics."""
    arguments = [path, path.with_suffix(".npy"), *map(str, frames)]
    subprocess.run([sys.executable, "-c", PLAY_WITHOUT_THE_EXTENSION, *arguments], check=True, timeout=PATIENCE)
    return np.load(path.with_suffix(".npy"))


def link_with_overrides(path, name):
    """Save the scene's objects as a library, link them into a new file, and return the named one's override."""
    collection = bpy.data.collections.new("Character")
    bpy.context.scene.collection.children.link(collection)
    for obj in list(bpy.context.scene.objects):
        obj.users_collection[0].objects.unlink(obj)
        collection.objects.link(obj)
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(path), link=True) as (_, linked):
        linked.collections = ["Character"]
    linked.collections[0].override_hierarchy_create(bpy.context.scene, bpy.context.view_layer, do_fully_editable=True)
    bpy.context.view_layer.update()
    return activate(bpy.data.objects[name, None])
