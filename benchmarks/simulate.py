"""Simulate against Blender's soft body and cloth, on the same scene, and on a very large mesh.

    python benchmarks/simulate.py SHARED [--frames 1800]

Each case runs in a process of its own, so that a first press pays for its imports and memory is its own.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bpy
import numpy as np

import face_dynamics

LARGE_KEYS = 100


def timed_presses() -> dict[str, float]:
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        bpy.ops.face_dynamics.simulate()
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"first": seconds[0], "repeated": float(np.median(seconds[1:])), "gigabytes": peak}


def enlarge(face: bpy.types.Object) -> None:
    """Cut each edge in three, which gives over 250,000 vertices with the mouth doubled, and mix more keys."""
    for cuts, only_mouth in ((2, False), (1, True)):
        chosen = [not only_mouth or -0.045 < polygon.center.z < -0.035 for polygon in face.data.polygons]
        for elements in (face.data.vertices, face.data.edges):
            elements.foreach_set("select", [False] * len(elements))
        face.data.polygons.foreach_set("select", chosen)
        bpy.context.tool_settings.mesh_select_mode = (False, False, True)
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.subdivide(number_cuts=cuts)
        bpy.ops.object.mode_set(mode="OBJECT")
    blocks, rng = face.data.shape_keys.key_blocks, np.random.default_rng(0)
    while len(blocks) <= LARGE_KEYS:
        for block in blocks[1:]:
            block.value = rng.random() * (rng.random() < 0.05)
        face.shape_key_add(name=f"mouth mix {len(blocks)}", from_mix=True)


def run_case(case: str, frames: int, scratch: Path) -> dict[str, float]:
    import blender_peer

    face_dynamics.register()
    if case == "large":
        bpy.ops.wm.open_mainfile(filepath=str(scratch))
        mesh = bpy.context.object.data
        return {"vertices": len(mesh.vertices), "keys": len(mesh.shape_keys.key_blocks) - 1, **timed_presses()}
    bpy.ops.wm.read_homefile(use_empty=True)
    face = blender_peer.add_ict_rig()
    if case == "enlarge":
        enlarge(face)
    blender_peer.perform(face, frames)
    if case == "enlarge":
        bpy.ops.wm.save_as_mainfile(filepath=str(scratch), compress=False)
        return {}
    return timed_presses()


def last_line(*command: object) -> dict[str, float]:
    output = subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True, text=True).stdout
    return json.loads(next(line for line in reversed(output.splitlines()) if line.startswith("{")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--frames", type=int, default=1800)
    parser.add_argument("--case", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    yardstick, frames = arguments.shared / "yardstick", arguments.frames
    if arguments.case:
        sys.path.insert(0, str(yardstick))
        print(json.dumps(run_case(arguments.case[0], frames, Path(arguments.case[1]))))
        return

    with tempfile.TemporaryDirectory() as folder:

        def case(name: str, frames: int) -> dict[str, float]:
            return last_line(
                __file__, arguments.shared, "--frames", frames, "--case", name, Path(folder, "large.blend")
            )

        peers = last_line(yardstick / "blender_peer.py")
        print(f"Blender {bpy.app.version_string}, frames a second: {peers}")
        for count in (frames, 10 * frames):
            result = case("usual", count)
            for press in ("first", "repeated"):
                rate = count / result[press]
                print(
                    f"{count} frames, {press}: {result[press]:.2f} s, {rate / max(peers.values()):.0f} times the peer"
                )
            print(f"{count} frames, peak memory: {result['gigabytes']:.2f} GB")
        case("enlarge", frames)
        print("Large mesh:", {name: round(value, 2) for name, value in case("large", frames).items()})


if __name__ == "__main__":
    main()
