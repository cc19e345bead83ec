"""Time the import of a one-minute take on faces of bones: the first, which measures the rig, and a later one.

    python benchmarks/bone_rigs.py SHARED

Exits with 1 if a first import takes over 20 s, or a later one over 3 s.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import bpy
from import_take import write_minutes

import face_dynamics

RIGS = ("mpfb_rigify.blend", "mpfb_default.blend")
MOST_SECONDS = {"first": 20, "later": 3}


def time_import(path: Path) -> tuple[float, float]:
    """The seconds that it takes, and those of the processor."""
    start, used = time.perf_counter(), time.process_time()
    bpy.ops.face_dynamics.import_take(filepath=str(path))
    return time.perf_counter() - start, time.process_time() - used


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the import of a take on faces of bones.")
    parser.add_argument("shared", type=Path, help="the folder that holds data/")
    shared, passed = parser.parse_args().shared, True
    face_dynamics.register()
    with tempfile.TemporaryDirectory() as folder:
        write_minutes(take := Path(folder, "minute.csv"), 1)
        for rig in RIGS:
            bpy.ops.wm.open_mainfile(filepath=str(shared / "data" / "bone_rigs" / rig), use_scripts=False)
            face = bpy.context.view_layer.objects.active = bpy.data.objects["Human"]
            for which, most in MOST_SECONDS.items():
                seconds, used = time_import(take)
                bones = len(face.find_armature().pose.bones)
                print(f"{rig}, {bones} bones, {which} import: {seconds:.1f} s, and {used:.1f} s of the processor")
                passed &= seconds <= most
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
