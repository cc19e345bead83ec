"""Time one session of operators for everything.py, and write timed.json: `sessions.py SESSION SIZE`.

The operators run once each, in the order of an animator's work, so the first to need a library pays for its import.
"""

import json
import os
import re
import socket
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import bpy

import face_dynamics

CUTS = 3  # of each edge, for 16 times the sample head's vertices
CLIP_FRAMES = 2400  # A usual clip for an engine lasts ten seconds.
TAKE_SECONDS = 50  # at most, of each take in a file of several clips
BONE_SECONDS = 6  # of the take that a face of bones plays
EXAMPLE_FRAMES = 36
DAB = {"location": (0.028, -0.102, 0.094), "pull": (0.006, 0.004, 0.008), "radius": 0.03}
timed: dict[str, list[float]] = {}


@contextmanager
def timing(name: str) -> Iterator[None]:
    """Record seconds, seconds of CPU, and the process's peak megabytes meanwhile."""
    bpy.context.view_layer.update()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    start, cpu = time.perf_counter(), time.process_time()
    yield
    seconds = [time.perf_counter() - start, time.process_time() - cpu]
    timed[name] = [*seconds, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6]


def press(*names: str, **properties: object) -> None:
    for name in names:
        with timing(name):
            if getattr(bpy.ops.face_dynamics, name)(**properties) != {"FINISHED"}:
                raise RuntimeError(f"{name} did not finish.")


def subdivide() -> None:
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.subdivide(number_cuts=CUTS)
    bpy.ops.object.mode_set(mode="OBJECT")


def stroke(softness: bool) -> None:
    """What paint_force or paint_softness, which need a window, do for a stroke of 20 mouse moves."""
    import numpy as np

    from face_dynamics.core.painting.strokes import Brush, Pointer
    from face_dynamics.face_dynamics_addon.painting import PaintSession, prepare_to_paint

    view, path = np.array([0.0, 1.0, 0.0]), np.linspace(DAB["location"], np.add(DAB["location"], DAB["pull"]), 21)
    first, *rest = (Pointer(point - view, view, DAB["radius"]) for point in path)
    face = bpy.context.object
    if softness:
        from face_dynamics.face_dynamics_addon.softness import SoftnessSession
    else:
        prepare_to_paint(face)
    with nullcontext(SoftnessSession(face)) if softness else PaintSession(face) as session:
        session.begin_stroke(Brush("FIRM" if softness else "PULL", mirror=True), first)
        assert session.in_stroke, "the brush missed the face"
        for pointer in rest:
            session.move(pointer)
        session.end_stroke()


def mesh(large: bool) -> None:
    if large:
        subdivide()
    press("add_muscle", name="Smile", **DAB)
    press("duplicate_muscle", "remove_muscle", "mirror_muscle", "new_muscle")
    for name in ("paint_force", "paint_softness"):
        with timing(name):
            stroke(softness=name == "paint_softness")
    press("set_softness", location=DAB["location"], softness=0.5)
    press("reset_softness")
    press("rename_muscle", name="Grin")
    press("auto_map", "add_link", "remove_link")
    press("save_mapping", "load_mapping", filepath=str(Path("mapping.json").absolute()))
    press("add_key_role", "remove_key_role", "prepare_rig", "simulate", "analyze", "add_sample_head")
    if large:
        subdivide()
    bpy.context.object.modifiers.new("Mirror", "MIRROR").use_bisect_axis[0] = True
    press("make_whole")


def bare(large: bool) -> None:
    for obj in bpy.context.scene.objects:
        if obj.type == "MESH":
            obj.shape_key_clear()
    if large:
        subdivide()
    press("add_facial_muscles")


def bones(large: bool) -> None:
    """A face whose only controls are bones at the corners of its mouth."""
    face = bpy.context.object
    for obj in face.parent.children:
        obj.shape_key_clear()
    if large:
        subdivide()
    bpy.context.view_layer.objects.active = face.parent
    bpy.ops.object.mode_set(mode="EDIT")
    for side, name in ((1, "corner.L"), (-1, "corner.R")):
        bone = face.parent.data.edit_bones.new(name)
        bone.head = bone.tail = (side * DAB["location"][0], *DAB["location"][1:])
        bone.tail.z, bone.parent = bone.head.z + DAB["radius"], face.parent.data.edit_bones["head"]
        near = [vertex.index for vertex in face.data.vertices if (vertex.co - bone.head).length < DAB["radius"] / 2]
        face.vertex_groups.new(name=name).add(near, 1, "REPLACE")
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.view_layer.objects.active = face
    press("measure_rig")
    face.parent.pose.bones["corner.L"].location = DAB["pull"]
    press("set_pose", "mirror_pose", "add_corrective_key", channel="mouthSmileLeft")
    press("import_take", filepath=str(Path("take.csv").absolute()), trim_end=BONE_SECONDS)
    press("simulate")


def touch(large: bool) -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    press("add_example")
    bpy.context.scene.frame_end = EXAMPLE_FRAMES
    if large:
        subdivide()
    press("simulate")


def take(large: bool) -> None:
    folder = Path.cwd()
    press("import_take", filepath=str(folder / "take.csv"))
    press("export_take", filepath=str(folder / "exported.csv"))
    press("simulate", "edit_source", "show_bake")
    scene, end = bpy.context.scene, bpy.context.scene.frame_end
    scene.frame_end = min(end, CLIP_FRAMES)
    press("export_clip", filepath=str(folder / "clip.glb"))
    scene.frame_end = end
    press("analyze", "toggle_heat_map")
    press("export_units", filepath=str(folder / "exported units.csv"))
    press("use_as_source", "remove_analysis", "clear_bake")
    press("correct_take", "remove_corrections")
    press("show_take", "remove_take", take="take")


def clips(large: bool) -> None:
    """The options that change how much work an operator does."""
    for mirror in (False, True):
        take_file = str(Path("take.csv").absolute())
        bpy.ops.face_dynamics.import_take(filepath=take_file, mirror=mirror, trim_end=TAKE_SECONDS)
    bpy.ops.face_dynamics.simulate()
    clip = {"filepath": str(Path("clips.glb").absolute())}
    for name, option, others in (
        ("export_clip", "all_takes", clip),
        ("export_clip", "unclamped", clip),
        ("analyze", "estimate_neutral", {}),
        ("clear_bake", "remove_keys", {}),
    ):
        press(name, **{option: True}, **others)
        timed[f"{name}({option}=True)"] = timed.pop(name)


def live(large: bool) -> None:
    """The take is performed to its end, and then twice more to be cut off."""
    from face_dynamics.core.streams.protocols.live_link_face import encode
    from face_dynamics.core.takes.formats import read_take
    from face_dynamics.face_dynamics_addon.live.state import connections, unfinished_recordings

    assert not unfinished_recordings(), "the user's own recordings must be left alone"
    settings = bpy.context.window_manager.face_dynamics_live
    settings.host, settings.port, settings.countdown = "127.0.0.1", 0, 0
    packets = list(encode(read_take(Path("take.csv"))))
    for ending in ("stop_recording", "recover_recording", "discard_recording"):
        press("connect")
        (connection,) = connections.values()
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as phone:
            for number, packet in enumerate(packets):
                phone.sendto(packet, ("127.0.0.1", connection.source.port))
                connection.source.wait(1)
                if number:
                    connection.recorder.add(connection.source.poll())
                else:
                    connection.advance()
                    press("calibrate", "start_recording")
        if ending != "stop_recording":
            connection.close()
        press(ending)
    press("connect", "disconnect", "toggle_live_flesh")


def capture(large: bool) -> None:
    press("track_capture", filepath=str(Path("capture").absolute()))


def video(large: bool) -> None:
    press("track_capture", filepath=str(Path("video.mp4").absolute()))


def main() -> None:
    sessions = (mesh, bare, bones, touch, take, clips, live, capture, video)
    session = {function.__name__: function for function in sessions}[sys.argv[1]]
    face_dynamics.register()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.face_dynamics.add_sample_head()
    session(large=sys.argv[2] == "large")
    Path("timed.json").write_text(json.dumps(timed))


if __name__ == "__main__":
    try:  # bpy 4.x hangs as Python shuts down if anything still refers to it, so Python does not get that far.
        main()
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
