"""Time the import of a take, parsing included, against keying the same values with `keyframe_insert`.

    python benchmarks/import_take.py SHARED

The take has all 52 channels and head motion, at 60 samples a second. `keyframe_insert` is given every keyframe
that the import made, on the same character. Exits with 1 if the import of one minute is not 100 times faster, or
if an hour takes over twice as long for each minute as a minute does, or if the whole process then peaks at
over 1 GB, in a scene at 24 or at 60 frames a second.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np

import face_dynamics
from face_dynamics.core.geometry import rotations
from face_dynamics.core.takes.formats import write_take
from face_dynamics.core.takes.take import FACING_CAMERA, Take
from face_dynamics.face_dynamics_addon.scene.animation import actions

RIGS = ("Sample head", "ICT rig")
RATE = 60
SCENE_RATES = (24, 60)
RUNS = 5
LEAST_SPEEDUP = 100
MOST_MEGABYTES = 1e9 / 2**20


def write_minutes(path: Path, minutes: int) -> None:
    """A take in which no channel ever rests, so that every sample needs a key."""
    times = np.arange(minutes * 60 * RATE) / RATE
    weights = 0.5 + 0.45 * np.sin(times[:, None] * np.linspace(1, 6, 52))
    turns = rotations.multiply(rotations.about(1, 0.3 * np.sin(times)), rotations.about(0, 0.1 * np.sin(2 * times)))
    places = np.tile([0, 0, 0.5], (len(times), 1))
    write_take(Take(times, weights, rotations.multiply(FACING_CAMERA, turns), places), path)


def time_import(add_rig: Callable[[], object], path: Path) -> float:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    add_rig()
    bpy.context.view_layer.update()
    start = time.perf_counter()
    bpy.ops.face_dynamics.import_take(filepath=str(path))
    return time.perf_counter() - start


def time_keyframe_insert() -> tuple[float, int]:
    """Key again, one at a time, all that the import keyed. Returns the seconds and the number of keyframes."""
    owners = [*bpy.data.shape_keys, *bpy.data.objects]
    keyed = [
        (owner, curve.data_path, curve.array_index, actions.read_points(curve).tolist())
        for owner in owners
        for curve in actions.curves(actions.playing(owner))
    ]
    for owner in owners:
        actions.play(owner, None)
    start = time.perf_counter()
    for owner, path, index, points in keyed:
        holder, _, name = path.rpartition(".")
        struct = owner.path_resolve(holder) if holder else owner
        vector = None if name == "value" else getattr(struct, name)
        for frame, value in points:
            if vector is None:
                struct.value = value
            else:
                vector[index] = value
            struct.keyframe_insert(name, index=-1 if vector is None else index, frame=frame)
    return time.perf_counter() - start, sum(len(points) for *_, points in keyed)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def prepare(shared: Path) -> dict[str, Callable[[], object]]:
    """Enable the operators, and return what adds each rig."""
    sys.path.append(str(shared / "yardstick"))
    from blender_peer import add_ict_rig

    face_dynamics.register()
    return dict(zip(RIGS, (bpy.ops.face_dynamics.add_sample_head, add_ict_rig), strict=True))


def measure_hour(shared: Path, rig: str, fps: int, path: Path) -> tuple[float, float, float]:
    """The seconds that an import takes, and the process's peak megabytes before and after it."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    prepare(shared)[rig]()
    bpy.context.scene.render.fps = fps
    before, start = peak_megabytes(), time.perf_counter()
    bpy.ops.face_dynamics.import_take(filepath=str(path))
    return time.perf_counter() - start, before, peak_megabytes()


def run_alone(shared: Path, job: str, path: Path, fps: int = 0) -> list[float]:
    """Write the hour, or measure it on a rig, in a process of its own: a peak of memory is a whole process's."""
    subprocess.run([sys.executable, __file__, shared, "--alone", job, path, str(fps)], check=True)
    return json.loads(path.with_suffix(".result").read_text())


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the import of a take against keyframe_insert.")
    parser.add_argument("shared", type=Path, help="the folder that holds yardstick/ and data/")
    parser.add_argument("--alone", nargs=3, metavar=("JOB", "FILE", "FPS"), help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    shared, passed = arguments.shared, True
    if arguments.alone:
        job, path, fps = arguments.alone[0], Path(arguments.alone[1]), int(arguments.alone[2])
        result = write_minutes(path, 60) if job == "write" else measure_hour(shared, job, fps, path)
        path.with_suffix(".result").write_text(json.dumps(result))
        return 0
    with tempfile.TemporaryDirectory() as folder:
        minute, hour = Path(folder, "minute.csv"), Path(folder, "hour.csv")
        write_minutes(minute, 1)
        run_alone(shared, "write", hour)
        hours = {(rig, fps): run_alone(shared, rig, hour, fps) for rig in RIGS for fps in SCENE_RATES}
        for rig, add_rig in prepare(shared).items():
            first, *later = (time_import(add_rig, minute) for _ in range(1 + RUNS))
            ours = float(np.median(later))
            theirs, count = time_keyframe_insert()
            print(f"{rig}, one minute, {count} keyframes: import {ours:.3f} s (the first time {first:.3f} s)")
            print(f"  keyframe_insert {theirs:.1f} s: {theirs / ours:.0f} times as long")
            passed &= theirs / ours >= LEAST_SPEEDUP
            for fps in SCENE_RATES:
                seconds, before, peak = hours[rig, fps]
                print(f"  one hour in a scene at {fps} fps {seconds:.1f} s: {seconds / ours:.0f} times as long")
                print(f"    the process peaks at {peak:.0f} MiB, of which {before:.0f} MiB are Blender and the rig")
                passed &= seconds / ours <= 120 and peak <= MOST_MEGABYTES
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
