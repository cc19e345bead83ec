"""Time the import of a take, parsing included, against keying the same values with `keyframe_insert`.

    python benchmarks/import_take.py SHARED

The take has all 52 channels and head motion, at 60 samples a second. `keyframe_insert` is given every keyframe
that the import made, on the same character. Exits with 1 if the import of one minute is not 100 times faster, or
if an hour takes over twice as long for each minute as a minute does, or the process passes 1 GB.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import bpy
import numpy as np

import face_dynamics
from face_dynamics.core.takes import rotations
from face_dynamics.core.takes.formats import write_take
from face_dynamics.core.takes.take import FACING_CAMERA, Take
from face_dynamics.face_dynamics_addon.scene import actions

RATE = 60
RUNS = 5
LEAST_SPEEDUP = 100
MOST_MEGABYTES = 1024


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


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the import of a take against keyframe_insert.")
    parser.add_argument("shared", type=Path, help="the folder that holds yardstick/ and data/")
    sys.path.append(str(parser.parse_args().shared / "yardstick"))
    from blender_peer import add_ict_rig

    face_dynamics.register()
    rigs = {"Sample head": bpy.ops.face_dynamics.add_sample_head, "ICT rig": add_ict_rig}
    passed, minutes = True, {}
    with tempfile.TemporaryDirectory() as folder:
        minute, hour = Path(folder, "minute.csv"), Path(folder, "hour.csv")
        write_minutes(minute, 1)
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # Writing it must not count towards the peak.
            pool.submit(write_minutes, hour, 60).result()
        for label, add_rig in rigs.items():
            first, *later = (time_import(add_rig, minute) for _ in range(1 + RUNS))
            ours = minutes[label] = float(np.median(later))
            theirs, count = time_keyframe_insert()
            print(f"{label}, one minute, {count} keyframes: import {ours:.3f} s (first use {first:.3f} s), ", end="")
            print(f"keyframe_insert {theirs:.1f} s, {theirs / ours:.0f} times faster")
            passed &= theirs / ours >= LEAST_SPEEDUP
        for label, add_rig in reversed(rigs.items()):  # The peak only rises, so the rig with fewer curves is first.
            seconds, megabytes = time_import(add_rig, hour), peak_megabytes()
            ratio = seconds / minutes[label]
            print(f"{label}, one hour: {seconds:.1f} s, {ratio:.0f} times one minute; process peak {megabytes:.0f} MB")
            passed &= ratio <= 120 and megabytes <= MOST_MEGABYTES
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
