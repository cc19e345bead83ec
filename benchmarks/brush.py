"""Time the brushes for muscles and for softness, on the sample head and on the ICT rig.

    python benchmarks/brush.py SHARED

A press is all that the brush does as the mouse goes down, in the first stroke of a new session: finding the face, and
starting the stroke. An update is all that it does for one move of the mouse: the stroke, the keys of the face and of
what lies on it, and the overlay's geometry. Blender's own evaluation of the changed meshes is timed beside it.
X mirror is on, and times are milliseconds of this thread's CPU. Exits with 1 if any brush's press, or the 95th
percentile of its updates, is over the budget.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import get_args

import bpy
import numpy as np
from bpy.types import Object

import face_dynamics
from face_dynamics.core.painting.glyphs import arrow_lines, arrow_nodes, heat_triangles
from face_dynamics.core.painting.softness import map_colours
from face_dynamics.core.painting.strokes import Brush, Mode, Pointer, SoftnessMode
from face_dynamics.face_dynamics_addon.painting import PaintSession, prepare_to_paint
from face_dynamics.face_dynamics_addon.scene.character import find_face
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import read_offsets
from face_dynamics.face_dynamics_addon.softness import SoftnessSession

UPDATES = 60
VIEW = np.array([0.0, 1.0, 0.0])
RADIUS = 0.02  # metres


def milliseconds(job: Callable[[], object], clock: Callable[[], float] = time.thread_time) -> float:
    start = clock()
    job()
    return 1000 * (clock() - start)


def circle(session: PaintSession | SoftnessSession, mode: str, brow_key: str, draw: Callable[[], object]) -> float:
    """Paint a circle on the brow, where other meshes ride along. Returns the longer of the press and the updates."""
    canvas = session.canvas
    brow = canvas.points[read_offsets(find_face(bpy.context), brow_key)[canvas.skin.vertices, 2].argmax()]
    turns = np.linspace(0, 2 * np.pi, UPDATES + 1)
    path = brow + 0.008 * np.column_stack([np.cos(turns) - 1, 0 * turns, np.sin(turns)])
    first, *rest = (Pointer(point - VIEW, VIEW, RADIUS) for point in path)

    def update(pointer: Pointer) -> None:
        session.move(pointer)
        draw()

    press = milliseconds(lambda: (find_face(bpy.context), session.begin_stroke(Brush(mode, mirror=True), first)))
    assert session.in_stroke, "the brush missed the face"
    evaluate = partial(milliseconds, bpy.context.view_layer.update, time.process_time)  # It runs on other threads.
    times = np.array([(milliseconds(partial(update, pointer)), evaluate()) for pointer in rest])
    release = milliseconds(session.end_stroke)
    (median, evaluation), (high, _) = np.percentile(times, [50, 95], axis=0)
    name = f"{'muscle' if isinstance(session, PaintSession) else 'softness'}, {mode.lower()}"
    print(f"  {name:16} {press:7.1f} {times[0, 0]:7.1f} {median:7.1f} {high:7.1f} {release:8.1f} {evaluation:8.1f}")
    return max(press, high)


def paint_muscle(face: Object, mode: str, brow_key: str) -> float:
    with PaintSession(face) as session:
        canvas, nodes = session.canvas, arrow_nodes(session.canvas.skin)
        return circle(session, mode, brow_key, lambda: (heat_triangles(canvas), arrow_lines(canvas, nodes, VIEW)))


def paint_softness(face: Object, mode: str, brow_key: str) -> float:
    session = SoftnessSession(face)
    canvas = session.canvas
    return circle(session, mode, brow_key, lambda: map_colours(canvas.skin, canvas.softness, canvas.points, VIEW))


def measure(label: str, face: Object, brow_key: str, budget: float) -> bool:
    """Whether every brush kept to the budget."""
    bpy.context.view_layer.objects.active = face
    preparing = milliseconds(lambda: (prepare_to_paint(face), PaintSession(face)))
    print(f"{label}: first use {preparing:.0f} ms, budget {budget:g} ms")
    print("  brush              press   first  median     95%  release  Blender's evaluation")
    times = [paint_muscle(face, mode, brow_key) for mode in get_args(Mode)]
    times += [paint_softness(face, mode, brow_key) for mode in get_args(SoftnessMode)]
    return max(times) < budget


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the brush on the sample head and on the ICT rig.")
    parser.add_argument("shared", type=Path, help="the folder that holds yardstick/ and data/")
    sys.path.append(str(parser.parse_args().shared / "yardstick"))
    from blender_peer import add_ict_rig

    face_dynamics.register()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.face_dynamics.add_sample_head()
    passed = measure("Sample head", bpy.context.view_layer.objects.active, "browOuterUpLeft", budget=16)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    passed &= measure("ICT rig", add_ict_rig(), "browOuterUp_L", budget=50)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
