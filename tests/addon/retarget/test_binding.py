from typing import get_args

import bpy
import numpy as np
import pytest
from support.figure import Figure
from support.posed import TURNS, import_motion, looks, points_at
from support.retargeted import sample

from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.retarget.links import LinkKind
from face_dynamics.face_dynamics_addon import importing
from face_dynamics.face_dynamics_addon.properties.mapping import LinkSettings
from face_dynamics.face_dynamics_addon.retarget.binding import bind
from face_dynamics.face_dynamics_addon.retarget.targets import KINDS
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import read_offsets

WEIGHTS = looks(5, jawOpen=[0, 1, 0.3, 0, 0.6], eyeBlinkLeft=[0, 0, 1, 0.5, 0], eyeLookOutLeft=[0, 0.5, 0, 0, 1])


@pytest.mark.parametrize("bones", [True, False])
def test_applied_samples_pose_every_mesh_as_an_import_of_them_does(bones, tmp_path):
    figure = Figure()
    if not bones:
        figure.strip_armature()
    meshes = [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]
    binding, applied = bind(figure.face), {}
    for row in (4, 1, 2, 4, 3, 0):
        binding.apply(sample(TURNS[row].as_quat(), **dict(zip(CHANNELS, WEIGHTS[row], strict=True))))
        applied[row] = np.vstack([points_at(obj, 1) for obj in meshes])
    assert not bpy.data.actions

    import_motion(tmp_path, TURNS, WEIGHTS)
    for row, points in applied.items():
        np.testing.assert_allclose(points, np.vstack([points_at(obj, row + 1) for obj in meshes]), atol=1e-5)


def test_what_a_sample_does_not_measure_stays_as_it_was(face):
    rest, binding = points_at(face, 1), bind(face)
    for each in (sample(jawOpen=0.5), sample(eyeBlinkLeft=1), sample()):
        binding.apply(each)
    wanted = rest + 0.5 * read_offsets(face, "jawOpen") + read_offsets(face, "eyeBlinkLeft")
    np.testing.assert_allclose(points_at(face, 1), wanted, atol=1e-6)


def test_an_import_of_several_files_maps_the_rig_no_more_often_than_one_file(face, scene, tmp_path, monkeypatch):
    path, calls, suggest = tmp_path / "take.csv", [], KINDS["KEY"].suggest
    path.write_text("time,jawOpen\n0,0\n0.1,1\n")
    monkeypatch.setattr(KINDS["KEY"], "suggest", lambda *given: calls.append(given) or suggest(*given))
    importing.import_takes(face, scene, [path], importing.ImportOptions())
    for_one = len(calls)
    importing.import_takes(face, scene, [path] * 4, importing.ImportOptions())
    assert len(calls) == 2 * for_one > 0


def test_every_kind_of_target_can_be_stored_and_chosen():
    assert list(KINDS) == list(get_args(LinkKind)) == LinkSettings.bl_rna.properties["kind"].enum_items.keys()
