"""Simulate against Blender's soft body and cloth, on the same scene, and on a very large mesh.

    python benchmarks/simulate.py [SHARED] [--frames 1800]

The face is the sample head's, subdivided once. With SHARED it is the ICT rig, which is not in the repository.
Each case runs in a process of its own, so that a first press pays for its imports and memory is its own.
"""

import sys
import time
from itertools import product
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object
from harness.cases import peak_gigabytes, separate_cases

LARGE_KEYS = 100
POSE_FRAMES = 10  # from one pose to the next, at 30 fps
PEERS = ("CLOTH", "SOFT_BODY")
PEER_FRAMES, PEER_SECONDS = 120, 4  # A peer's run ends at whichever comes first.


def subdivide(face: Object, cuts: int, heights: tuple[float, float] = (-np.inf, np.inf)) -> None:
    """Cut the edges of the polygons that lie between two heights."""
    chosen = [heights[0] < polygon.center.z < heights[1] for polygon in face.data.polygons]
    for elements in (face.data.vertices, face.data.edges):
        elements.foreach_set("select", [False] * len(elements))
    face.data.polygons.foreach_set("select", chosen)
    bpy.context.tool_settings.mesh_select_mode = (False, False, True)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.subdivide(number_cuts=cuts)
    bpy.ops.object.mode_set(mode="OBJECT")


def add_face(shared: Path | None) -> Object:
    """Start a scene that holds the face alone, so that every solver has the same work."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    if shared:
        sys.path.append(str(shared / "yardstick"))
        from blender_peer import add_ict_rig

        return add_ict_rig()
    bpy.ops.face_dynamics.add_sample_head()
    face = bpy.context.object
    face.modifiers.clear()
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj != face])
    subdivide(face, 1)
    return face


def enlarge(face: Object, is_ict: bool) -> None:
    """Give the face over 250,000 vertices, and more keys, which are mixes of its own."""
    if is_ict:
        subdivide(face, 2)
        subdivide(face, 1, heights=(-0.045, -0.035))  # the mouth
    else:
        subdivide(face, 3)
    blocks, rng = face.data.shape_keys.key_blocks, np.random.default_rng(0)
    while len(blocks) <= LARGE_KEYS:
        for block in blocks[1:]:
            block.value = rng.random() * (rng.random() < 0.05)
        face.shape_key_add(name=f"mouth mix {len(blocks)}", from_mix=True)


def animate(face: Object, frames: int) -> None:
    """Key random poses. Each turns the head by up to 0.3 rad, and uses 15% of the jaw, lip, brow and cheek keys."""
    scene = bpy.context.scene
    scene.render.fps, scene.frame_end = 30, frames
    regions = ("brow", "cheek", "jaw", "mouth")
    sliders = [block for block in face.data.shape_keys.key_blocks if block.name.startswith(regions)]
    times, rng = range(1, frames + POSE_FRAMES, POSE_FRAMES), np.random.default_rng(0)
    values = rng.random((len(times), len(sliders))) * rng.binomial(1, 0.15, (len(times), len(sliders)))
    for frame, row, angles in zip(times, values, rng.uniform(-0.3, 0.3, (len(times), 3)), strict=True):
        face.rotation_euler = angles
        face.keyframe_insert("rotation_euler", frame=frame)
        for slider, value in zip(sliders, row, strict=True):
            slider.value = value
            slider.keyframe_insert("value", frame=frame)


def add_peer(face: Object, kind: str) -> None:
    """Make the skin follow its keyed shape on springs. Collisions and gravity are off, which favours the peer."""
    bpy.context.scene.use_gravity = False
    modifier = face.modifiers.new("Peer", kind)
    if kind == "CLOTH":
        pinned = face.vertex_groups.new()
        pinned.add(range(len(face.data.vertices)), weight=0.5, type="REPLACE")
        modifier.settings.vertex_group_mass = pinned.name
        modifier.collision_settings.use_collision = False
    else:
        for name, value in {"mass": 0.1, "goal_default": 0.7, "goal_spring": 0.9, "goal_friction": 2}.items():
            setattr(modifier.settings, name, value)


def peer_rate(threads_mode: str, most_seconds: float = PEER_SECONDS) -> float:
    """Frames a second at which the scene plays, on one thread (FIXED) or on all (AUTO)."""
    scene = bpy.context.scene
    scene.render.threads_mode, scene.render.threads = threads_mode, 1
    scene.frame_set(1)
    start = time.perf_counter()
    for solved in range(1, PEER_FRAMES):
        scene.frame_set(1 + solved)
        if (seconds := time.perf_counter() - start) > most_seconds:
            break
    return solved / seconds


def time_peers(shared: Path | None) -> dict[str, float]:
    """Frames a second of each of Blender's solvers, on one thread or on all, whichever is faster."""
    rates = dict.fromkeys(PEERS, 0.0)
    for kind, threads_mode in product(PEERS, ("FIXED", "AUTO")):
        face = add_face(shared)
        animate(face, PEER_FRAMES)
        add_peer(face, kind)
        rates[kind] = max(rates[kind], peer_rate(threads_mode))
    return rates


def time_simulate(face: Object) -> dict[str, float]:
    size = {"vertices": len(face.data.vertices), "keys": len(face.data.shape_keys.key_blocks) - 1}
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        bpy.ops.face_dynamics.simulate()
        seconds.append(time.perf_counter() - start)
    return {**size, "first": seconds[0], "repeated": float(np.median(seconds[1:])), "gigabytes": peak_gigabytes()}


def run_case(case: str, shared: Path | None, frames: int, folder: Path) -> dict[str, float]:
    if case == "peers":
        return time_peers(shared)
    if case == "large":
        bpy.ops.wm.open_mainfile(filepath=str(folder / "large.blend"))
        return time_simulate(bpy.context.object)
    face = add_face(shared)
    if case == "enlarge":
        enlarge(face, is_ict=bool(shared))
        animate(face, frames)
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "large.blend"), compress=False)
        return {}
    animate(face, frames)
    return time_simulate(face)


def main() -> None:
    with separate_cases(__doc__, 1800, run_case) as (case, frames):
        peers = case("peers", frames)
        print(f"Blender {bpy.app.version_string}, frames a second:", *(f"{kind} {peers[kind]:.2f}" for kind in PEERS))
        for count in (frames, 10 * frames):
            result = case("usual", count)
            print(f"{count} frames of {result['vertices']} vertices, peak memory {result['gigabytes']:.2f} GB")
            for press in ("first", "repeated"):
                ratio = count / result[press] / max(peers.values())
                print(f"  {press} press: {result[press]:.2f} s, {ratio:.0f} times the faster peer's frame rate")
        case("enlarge", frames)
        print("Large mesh:", {name: round(value, 2) for name, value in case("large", frames).items()})


if __name__ == "__main__":
    main()
