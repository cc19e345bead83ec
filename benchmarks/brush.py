"""Time the brush on the sample head and on the ICT rig.

    python benchmarks/brush.py SHARED

An update is all that the brush does for one move of the mouse: the stroke, the keys of the face and of what lies
on it, and the overlay's geometry. Blender's own evaluation of the changed meshes is timed beside it. X mirror is on.
Exits with 1 if the 95th percentile of any brush's updates is over the budget.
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
from face_dynamics.core.painting.strokes import Brush, Mode, Pointer
from face_dynamics.face_dynamics_addon.painting import PaintSession, prepare_to_paint
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import read_offsets

UPDATES = 60
VIEW = np.array([0.0, 1.0, 0.0])
RADIUS = 0.02  # metres


def milliseconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return 1000 * (time.perf_counter() - start)


def measure(label: str, face: Object, brow_key: str, budget: float) -> bool:
    """Paint circles on the brow, where other meshes ride along, and return whether the brush kept to the budget."""
    preparing = milliseconds(partial(prepare_to_paint, face))
    with PaintSession(face) as session:
        canvas, nodes = session.canvas, arrow_nodes(session.canvas.tissue.skin)
        brow = canvas.points[read_offsets(face, brow_key)[canvas.tissue.skin.vertices, 2].argmax()]
        turns = np.linspace(0, 2 * np.pi, UPDATES + 1)
        circle = 0.008 * np.column_stack([np.cos(turns) - 1, 0 * turns, np.sin(turns)])
        first, *rest = (Pointer(point - VIEW, VIEW, RADIUS) for point in brow + circle)

        def update(pointer: Pointer) -> None:
            session.move(pointer)
            heat_triangles(canvas)
            arrow_lines(canvas, nodes, VIEW)

        print(f"{label}: {len(canvas.points)} nodes, first use {preparing:.0f} ms, budget {budget:g} ms")
        print("  brush    press  median     95%  release  Blender's evaluation")
        slowest = 0.0
        for mode in get_args(Mode):
            press = milliseconds(partial(session.begin_stroke, Brush(mode, mirror=True), first))
            assert session.in_stroke, "the brush missed the face"
            times = [(milliseconds(partial(update, p)), milliseconds(bpy.context.view_layer.update)) for p in rest]
            release = milliseconds(session.end_stroke)
            (median, evaluation), (high, _) = np.percentile(times, [50, 95], axis=0)
            print(f"  {mode.lower():6} {press:7.1f} {median:7.1f} {high:7.1f} {release:8.1f} {evaluation:8.1f}")
            slowest = max(slowest, high)
    return slowest < budget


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
