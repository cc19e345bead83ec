"""An analysis knows when it is out of date, and what is made from it is up to date."""

import csv

import bmesh
import bpy
import numpy as np
import pytest
from support.baking import blocks, key, reopen, sliders
from support.heat_maps import HOLD, PEAK, heat, units

from face_dynamics.face_dynamics_addon import analyzing
from face_dynamics.face_dynamics_addon.properties.analysis import find_record
from face_dynamics.face_dynamics_addon.properties.mapping import mapping_settings
from face_dynamics.face_dynamics_addon.retarget.binding import bind

ops = bpy.ops.face_dynamics


def exported(path, content="UNITS"):
    ops.export_units(filepath=str(path), content=content)
    return path.read_text()


def relink(face, scene):
    bind(face).store_links()
    next(link for link in mapping_settings(face).links if link.channel == "mouthSmileLeft").weight = 2


EDITS = {
    "a new curve": lambda face, scene: key(face, "browInnerUp", HOLD),
    "a keyframe": lambda face, scene: key(face, "mouthSmileLeft", {PEAK: 0.2}),
    "the range": lambda face, scene: setattr(scene, "frame_end", 20),
    "the rate": lambda face, scene: setattr(scene.render, "fps", 60),
    "the mapping": relink,
}


@pytest.mark.slow
@pytest.mark.parametrize("content", ["UNITS", "ACTIVATIONS"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_export_after_an_edit_is_that_of_a_fresh_analysis(smiling, scene, tmp_path, edit, content):
    ops.analyze(markers=False)
    ops.toggle_heat_map()
    before = exported(tmp_path / "before.csv", content)
    EDITS[edit](smiling, scene)
    assert analyzing.is_stale(smiling, scene)
    after = exported(tmp_path / "after.csv", content)
    assert not analyzing.is_stale(smiling, scene)
    assert find_record(smiling, scene).collection.hide_viewport and not scene.timeline_markers
    ops.analyze()
    assert before != after == exported(tmp_path / "fresh.csv", content)


def test_an_analysis_is_out_of_date_once_the_mesh_gains_vertices_or_a_modifier(smiling, scene):
    ops.analyze()
    wave = smiling.modifiers.new("Wave", "WAVE")
    assert analyzing.is_stale(smiling, scene)
    smiling.modifiers.remove(wave)
    assert not analyzing.is_stale(smiling, scene)
    mesh = bmesh.new()
    mesh.from_mesh(smiling.data)
    mesh.verts.new()
    mesh.to_mesh(smiling.data)
    assert analyzing.is_stale(smiling, scene)


@pytest.mark.slow
@pytest.mark.parametrize("baked", [False, True])
def test_playing_and_reopening_leave_an_analysis_up_to_date(smiling, scene, tmp_path, baked):
    if baked:
        ops.simulate()
    ops.analyze()
    scene.frame_set(PEAK)
    smiling.modifiers[0].show_expanded = False
    assert not analyzing.is_stale(smiling, scene)
    assert not analyzing.is_stale(reopen(tmp_path / "shot.blend"), bpy.context.scene)


@pytest.mark.slow
def test_a_renamed_face_and_key_keep_their_heat_units_and_activations(smiling, tmp_path):
    bind(smiling).store_links()
    ops.analyze()
    before = exported(tmp_path / "before.csv")
    smiling.name, blocks(smiling)["mouthSmileLeft"].name = "Hero", "Grin"
    assert heat(PEAK)[1].max() > 0.8
    ops.use_as_source()
    assert smiling.face_dynamics_takes.takes[0].title == "Activations"
    assert sliders(smiling, [PEAK])["Grin"] == pytest.approx(1, abs=0.1)
    ops.remove_take(take="Activations")
    assert exported(tmp_path / "after.csv") == before


def test_a_record_with_no_fingerprint_reads_as_it_was_made_and_is_exported_afresh(smiling, scene, tmp_path):
    blocks(smiling)["browDownLeft"].value = 0.3
    ops.analyze(estimate_neutral=True)
    for field in ("made_from", "options", "reads_shape"):
        del find_record(smiling, scene).collection["face_dynamics_analysis"][field]
    assert units(smiling).intensity_of(4) == pytest.approx(0, abs=1e-5)
    assert analyzing.is_stale(smiling, scene)
    assert next(csv.DictReader(exported(tmp_path / "units.csv").splitlines()))["AU04_r"] == "1.50"


def test_lost_frames_follow_a_moved_strip(face, scene, tmp_path):
    scene.frame_end = 35
    rows = [f"{row / 24},{'' if 12 <= row < 22 else row / 24}" for row in range(25)]
    (tmp_path / "jaw.csv").write_text("\n".join(["time,jawOpen", *rows]))
    ops.import_take(filepath=str(tmp_path / "jaw.csv"), as_strip=True)
    face.data.shape_keys.animation_data.nla_tracks[-1].strips[0].frame_start_ui += 5
    ops.analyze()
    assert np.flatnonzero(np.isnan(units(face).intensity_of(26))).tolist() == list(range(17, 27))
