"""Simulate against Blender's cloth, with a hand that strokes the cheek of a performing face.

    python benchmarks/touch.py [SHARED] [--frames 300]

The face is as in simulate.py. The hand deforms, touches for three seconds in every four, and is drawn back between.
Each case runs in a process of its own, so that its memory is its own.
"""

import time
from pathlib import Path

import bpy

# isort: split
import bmesh  # It exists only once bpy is imported.
import numpy as np
from bpy.types import Object
from harness.cases import peak_gigabytes, separate_cases
from mathutils import Matrix, Vector
from simulate import PEER_FRAMES, add_face, add_peer, animate, peer_rate

ICT_CHEEK, SAMPLE_CHEEK = Vector((0.045, -0.085, -0.025)), Vector((0.045, -0.075, 0.105))
OUTWARD = Vector((0.8, -0.6, 0))
CYCLE = 120  # frames from one stroke to the next
DEPTH = 0.006
PRESSES = ("first", "repeated")
CLOTH_SECONDS = 30


def hand_mesh() -> bpy.types.Mesh:
    """A palm and five fingers, of about 2,000 vertices. The fingers point along -Z, as far as the origin."""
    made = bmesh.new()
    fingers = [((0.017 * i, 0, 0.04 + 0.004 * abs(i)), (0.008, 0.008, 0.04)) for i in (-1, 0, 1, 2)]
    for centre, radii in [
        *fingers,
        ((-0.045, 0, 0.09), (0.009, 0.009, 0.03)),
        ((0.005, 0, 0.11), (0.042, 0.014, 0.05)),
    ]:
        placed = Matrix.LocRotScale(centre, None, radii)
        bmesh.ops.create_uvsphere(made, u_segments=16, v_segments=22, radius=1, matrix=placed)
    mesh = bpy.data.meshes.new("Hand")
    made.to_mesh(mesh)
    return mesh


def add_hand(face: Object, aim: Vector, frames: int) -> None:
    """It follows the head, which is at rest when this is called, and its fingers curl."""
    _, cheek, *_ = face.ray_cast(aim + 0.2 * OUTWARD, -OUTWARD)
    hand = bpy.data.objects.new("Hand", hand_mesh())
    bpy.context.scene.collection.objects.link(hand)
    hand.parent, hand.rotation_euler = face, OUTWARD.to_track_quat("Z", "Y").to_euler()
    hand.shape_key_add(name="Basis")
    curl, rng = hand.shape_key_add(name="Curl"), np.random.default_rng(0)
    for point in curl.data:
        point.co.y += 1.5 * max(0.08 - point.co.z, 0) ** 2
    for frame in range(1, frames + 10, 10):
        lift = {0: 0.03, CYCLE - 20: 0.03, CYCLE - 10: 0.2}.get((frame - 1) % CYCLE, -DEPTH)
        hand.location = cheek + lift * OUTWARD + Vector((0.6, 0.8, 0)) * rng.uniform(-0.008, 0.008)
        hand.location.z += rng.uniform(-0.008, 0.008)
        hand.keyframe_insert("location", frame=frame)
        curl.value = rng.random()
        curl.keyframe_insert("value", frame=frame)
    hand.modifiers.new("Collision", "COLLISION")
    hand.collision.thickness_outer = 0.001  # The default of 20 mm would give cloth far more contacts.


def add_scene(shared: Path | None, frames: int) -> Object:
    face = add_face(shared)
    add_hand(face, ICT_CHEEK if shared else SAMPLE_CHEEK, frames)
    animate(face, frames)
    return face


def time_cloth(shared: Path | None) -> dict[str, float]:
    """Frames a second, on one thread or on all, whichever is faster."""
    rate = 0.0
    for threads_mode in ("FIXED", "AUTO"):
        face = add_scene(shared, PEER_FRAMES)
        add_peer(face, "CLOTH")
        collisions = face.modifiers["Peer"].collision_settings
        collisions.use_collision, collisions.distance_min = True, 0.001
        rate = max(rate, peer_rate(threads_mode, CLOTH_SECONDS))
    return {"rate": rate}


def time_simulate(shared: Path | None, frames: int) -> dict[str, float]:
    face, seconds = add_scene(shared, frames), {}
    for press in PRESSES:
        start = time.perf_counter()
        bpy.ops.face_dynamics.simulate()
        seconds[press] = time.perf_counter() - start
    keys = sum(block.name.startswith("Touch") for block in face.data.shape_keys.key_blocks)
    if not keys:
        raise SystemExit("The hand did not touch the face.")
    return {"vertices": len(face.data.vertices), **seconds, "keys": keys, "gigabytes": peak_gigabytes()}


def run_case(case: str, shared: Path | None, frames: int, _folder: Path) -> dict[str, float]:
    return time_cloth(shared) if case == "cloth" else time_simulate(shared, frames)


def main() -> None:
    with separate_cases(__doc__, 300, run_case) as (case, frames):
        cloth = case("cloth", frames)["rate"]
        print(f"Blender {bpy.app.version_string}, cloth: {cloth:.2f} frames a second")
        seconds = []
        for count in (frames, 10 * frames):
            result = case("simulate", count)
            seconds.append(result["first"])
            print(
                f"{count} frames of {result['vertices']} vertices: "
                f"{result['keys']} touch keys, peak memory {result['gigabytes']:.2f} GB"
            )
            for press in PRESSES:
                print(f"  {press} press: {result[press]:.1f} s, {count / result[press] / cloth:.0f} times cloth's rate")
    print(f"Ten times the frames take {seconds[1] / seconds[0]:.1f} times as long")


if __name__ == "__main__":
    main()
