"""Simulate against Blender's cloth, on the Rigify character of 930 bones, which plays a real take on its controls.

    python benchmarks/simulate_bones.py SHARED [--frames 1800]

Cloth gets the same mesh, without the Mask modifier that would hide its helper geometry.
"""

from pathlib import Path

import bpy
from harness.cases import separate_cases
from simulate import add_peer, peer_rate, time_simulate


def run_case(case: str, shared: Path | None, frames: int, folder: Path) -> dict[str, float]:
    if not shared:
        raise SystemExit("Name the folder that holds data/bone_rigs.")
    played = folder / "played.blend"
    bpy.ops.wm.open_mainfile(filepath=str(shared / "data/bone_rigs/mpfb_rigify.blend" if case == "import" else played))
    face, scene = bpy.data.objects["Human"], bpy.context.scene
    bpy.context.view_layer.objects.active = face
    if case == "simulate":
        return time_simulate(face)
    if case == "import":
        scene.render.fps = 30
        bpy.ops.face_dynamics.import_take(filepath=str(shared / "data/takes/livelink_range_of_motion.csv"))
        scene.frame_end = frames
        bpy.ops.wm.save_as_mainfile(filepath=str(played))
        return {}
    face.modifiers.remove(next(each for each in face.modifiers if each.type == "MASK"))
    add_peer(face, "CLOTH")
    return {"rate": peer_rate(case)}


def main() -> None:
    with separate_cases(__doc__, 1800, run_case) as (case, frames):
        case("import", frames)
        cloth = max(case(threads_mode, frames)["rate"] for threads_mode in ("FIXED", "AUTO"))
        result = case("simulate", frames)
    print(f"Blender {bpy.app.version_string}, cloth: {cloth:.2f} frames a second")
    print(f"{frames} frames of {result['vertices']} vertices, peak memory {result['gigabytes']:.2f} GB")
    for press in ("first", "repeated"):
        print(f"  {press} press: {result[press]:.1f} s, {frames / result[press] / cloth:.0f} times cloth's frame rate")


if __name__ == "__main__":
    main()
