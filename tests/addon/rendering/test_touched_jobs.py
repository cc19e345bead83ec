"""A batch's job on a rig whose scene has a collider."""

import bpy
import numpy as np
from bpy_extras.object_utils import world_to_camera_view
from support.denting import add_poke, pose_at
from support.props import add_ball
from support.rendered import save

from face_dynamics.core.batch.job import Job
from face_dynamics.face_dynamics_addon.rendering import run_job


def test_a_job_bakes_the_rigs_colliders_reports_its_progress_and_frames_only_the_head(face, take, tmp_path):
    add_poke(face)
    add_ball(at=(0, 0, -3), radius=2, name="Floor")
    rig, steps = save(tmp_path / "rigs" / "poked.blend"), []
    run_job(Job(str(rig), take, "poked", outputs=("blend",)), tmp_path, lambda *step: steps.append(step))
    assert {done for step, done, _ in steps if "Touching" in step} == set(range(1, 14))

    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "poked.blend"))
    scene, face = bpy.context.scene, bpy.data.objects["Face"]
    assert scene.objects["Ball"].modifiers["Collision"]
    touched = pose_at(face, 6)
    for block in face.data.shape_keys.key_blocks:
        block.mute = block.name.startswith("Touch")
    assert np.abs(pose_at(face, 6) - touched).max() > 0.002
    heights = [world_to_camera_view(scene, scene.camera, face.matrix_world @ each.co).y for each in face.data.vertices]
    assert np.ptp(heights) > 0.6
