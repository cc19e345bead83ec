"""How scene.blend and played.npz were made, with release 0.1.0 on bpy 4.5. They are never made again.

python make_scene.py FOLDER
"""

import os
import sys
from pathlib import Path

import bpy
import numpy as np

import face_dynamics

FRAMES = [1, 9, 17, 25, 33, 40]
ops = bpy.ops.face_dynamics


def played():
    """Every tenth vertex of the evaluated face, in the world."""
    found = []
    for frame in FRAMES:
        scene.frame_set(frame)
        evaluated = face.evaluated_get(bpy.context.evaluated_depsgraph_get())
        found.append([evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices[:][::10]])
    return np.array(found, np.float32)


def key(owner, path, values):
    for frame, value in values.items():
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)


os.chdir(sys.argv[1])
face_dynamics.register()
bpy.ops.wm.read_homefile(use_empty=True)
ops.add_sample_head()
face, scene = bpy.context.object, bpy.context.scene
scene.frame_end = FRAMES[-1]
blocks, rig = face.data.shape_keys.key_blocks, face.parent
ops.add_muscle(name="Smile", location=(0.025, -0.096, 0.096), pull=(0.006, 0.004, 0.007), mirror=True)
ops.add_muscle(name="Lift", location=(0.03, -0.105, 0.18), pull=(0, 0, 0.006))
face.face_dynamics_mapping.muscle_channel = "mouthSmileLeft"
face.face_dynamics.preset = "HEAVY"
role = face.face_dynamics.key_roles.add()
role.name, role.role = "cheekPuff", "EXACT"
key(blocks["Smile"], "value", {4: 0, 8: 1, 30: 0})
key(blocks["jawOpen"], "value", {1: 0.1, 40: 0.5})
key(rig, "location", {1: (0, 0, 0), 40: (0.1, 0, 0)})
key(rig.pose.bones["head"], "rotation_quaternion", {1: (1, 0, 0, 0), 40: (0.99, 0.14, 0, 0)})
results = {"own": played()}

for name, sign, as_strip in (("speech", 1, False), ("strip", -1, True)):
    rows = (f"{i / 24},{i / 30},{i / 48},{i / 40},{sign * i},{i / 2},0\n" for i in range(25))
    columns = "jawOpen,mouthSmileLeft" if sign > 0 else "cheekPuff,mouthPucker"
    Path("take.csv").write_text(f"time,{columns},eyeLookOutLeft,HeadYaw,HeadPitch,HeadRoll\n" + "".join(rows))
    ops.import_take(filepath="take.csv", as_strip=as_strip, start_frame=5)
    face.face_dynamics_takes.takes[-1].title = name
    results[name] = played()
    if not as_strip:
        ops.show_take(take="")
Path("take.csv").unlink()
ops.show_take(take="speech")
ops.simulate()
results["baked"] = played()
ops.analyze()
ops.export_units(filepath="units.csv")
np.savez_compressed("played.npz", **results)
bpy.ops.wm.save_as_mainfile(filepath="scene.blend", compress=True)
sys.stdout.flush()
os._exit(0)
