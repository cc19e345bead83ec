import csv
from pathlib import Path

import bpy
import numpy as np
import pytest
from support.baking import add_cube, blocks, key, link_with_overrides, reopen, sliders, vertices
from support.heat_maps import HOLD, PEAK, heat, strongest, units

import face_dynamics
from face_dynamics.core.analysis.highlights import MOST_MARKERS
from face_dynamics.core.takes import formats
from face_dynamics.face_dynamics_addon import analyzing
from face_dynamics.face_dynamics_addon.properties.analysis import find_record
from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.scene.character import character_meshes

ops = bpy.ops.face_dynamics
TAKE = Path(face_dynamics.__file__).parent / "samples" / "take.csv"


def moved_most(face, name):
    offsets = [
        (posed.co - rest.co).length for rest, posed in zip(blocks(face)[0].data, blocks(face)[name].data, strict=True)
    ]
    return face.matrix_world @ blocks(face)[0].data[int(np.argmax(offsets))].co


def census():
    kinds = ("objects", "meshes", "materials", "node_groups", "actions", "collections", "curves", "scenes")
    return {kind: getattr(bpy.data, kind).keys() for kind in kinds}, bpy.context.scene.timeline_markers.keys()


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.slow
@pytest.mark.parametrize(("constrained", "bound"), [(False, 0.25), (True, 0.4)], ids=["free", "limits and contact"])
def test_simulated_steps_with_a_painted_muscle_are_recovered_and_give_the_motion_again(
    face, scene, constrained, bound, record_property
):
    if not constrained:
        face.face_dynamics.contact = False
        for block in blocks(face)[1:]:
            block.slider_min, block.slider_max = -2, 3
    scene.render.fps, scene.frame_end, frames = 60, 120, range(1, 121)
    ops.add_muscle(name="Pull", location=moved_most(face, "mouthSmileLeft"), pull=(0.005, 0.003, 0.006), radius=0.02)
    steps = {"Pull": (10, 50), "mouthSmileRight": (25, 70), "browInnerUp": (40, 90), "jawOpen": (60, 100)}
    for name, (on, off) in steps.items():
        key(face, name, {on: 0, on + 1: 0.4, on + 2: 0.8, off: 0.8, off + 1: 0.4, off + 2: 0})
    for frame, turn in {1: 0, 40: 0.3, 80: -0.3, 120: 0}.items():
        face.rotation_euler.z = turn
        face.keyframe_insert("rotation_euler", frame=frame)

    def played():
        values = sliders(face, frames)
        return np.array([values[name] for name in steps])

    source = played()
    ops.simulate()
    motion, surface = played(), vertices(face, frames)
    ops.analyze()
    ops.use_as_source()
    error = rms(played() - source) / rms(motion - source)
    ops.simulate()
    again = rms(vertices(face, frames) - surface) / rms(surface - surface[0])
    record_property("errors", f"{error:.3f} {again:.4f}")
    assert error < bound
    assert again < 0.05


@pytest.mark.slow
def test_a_bake_that_is_out_of_date_is_simulated_again_before_it_is_read(smiling):
    smiling.face_dynamics.preset = "CARTOON"
    ops.simulate()
    smiling.face_dynamics.preset = "FIRM"
    ops.analyze()
    found, played = units(smiling).intensity, vertices(smiling, [11])
    ops.simulate()
    ops.analyze()
    np.testing.assert_array_equal(found, units(smiling).intensity)
    np.testing.assert_array_equal(played, vertices(smiling, [11]))


def test_the_heat_is_where_and_when_the_muscle_pulls_and_follows_the_head(smiling):
    corner = np.array(moved_most(smiling, "mouthSmileLeft"))
    ops.analyze()
    places, force = heat(PEAK)
    assert np.linalg.norm(places[force.argmax()] - corner) < 0.03
    assert force.max() > 0.8
    assert force[places[:, 0] < -0.03].max() < 0.2
    assert heat(1)[1].max() < 0.05
    (smiling.parent or smiling).location.x += 1
    assert heat(PEAK)[0] == pytest.approx(places + np.array([1, 0, 0]), abs=1e-3)


def test_the_heat_map_keeps_its_place_under_a_mask(smiling):
    corner = np.array(moved_most(smiling, "mouthSmileLeft"))
    group = smiling.vertex_groups.new(name="Front")
    group.add([vertex.index for vertex in smiling.data.vertices if vertex.co.y < 0], 1, "REPLACE")
    smiling.modifiers.new("Mask", "MASK").vertex_group = group.name
    ops.analyze()
    places, force = heat(PEAK)
    assert np.linalg.norm(places[force.argmax()] - corner) < 0.03


def test_the_heat_map_plays_after_reopening_without_the_extension(smiling, tmp_path):
    ops.analyze()
    before = heat(PEAK)[1]
    face_dynamics.unregister()
    try:
        reopen(tmp_path / "heat.blend")
        assert heat(1)[1].max() < 0.05
        assert heat(PEAK)[1] == pytest.approx(before, abs=1e-5)
    finally:
        face_dynamics.register()
    assert strongest(bpy.context.object) == 12


def test_analysing_twice_and_removing_leaves_the_scene_as_it_was(smiling, scene):
    scene.timeline_markers.new("AU12_L", frame=29)
    before, surface, character = census(), vertices(smiling), character_meshes(smiling)
    ops.analyze()
    once = census()
    assert len(scene.timeline_markers) == 2
    assert [marker.frame for marker in scene.timeline_markers if marker.name == "AU12_L"][1] in range(6, 10)
    assert character_meshes(smiling) == character
    ops.analyze()
    assert census() == once
    ops.toggle_heat_map()
    assert not any(obj.visible_get() for obj in find_record(smiling, scene).collection.objects)
    ops.remove_analysis()
    assert census() == before
    assert np.array_equal(vertices(smiling), surface)


@pytest.mark.slow
def test_an_exported_clip_holds_no_heat_map(smiling, tmp_path):
    ops.analyze()
    ops.export_clip(filepath=str(tmp_path / "clip.glb"))
    assert b"Heat" not in (tmp_path / "clip.glb").read_bytes()


@pytest.mark.slow
def test_a_long_busy_range_gets_few_markers_and_no_larger_a_mesh(smiling, scene):
    ops.analyze()
    attributes = bpy.data.meshes[f"{smiling.name} Heat Map"].attributes.keys()
    for start in range(30, 1800, 30):
        key(smiling, "mouthSmileLeft", {start + frame: value for frame, value in HOLD.items()})
    scene.frame_end = 1800
    ops.analyze()
    assert len(scene.timeline_markers) == MOST_MARKERS
    assert bpy.data.meshes[f"{smiling.name} Heat Map"].attributes.keys() == attributes


def test_the_csv_and_the_bars_tell_left_from_right(smiling, scene, tmp_path):
    ops.analyze()
    ops.export_units(filepath=str(tmp_path / "units"))
    rows = list(csv.DictReader((tmp_path / "units.csv").read_text().splitlines()))
    assert len(rows) == 30
    assert float(rows[PEAK - 1]["AU12_L_r"]) > 4.5
    assert (rows[PEAK - 1]["AU12_c"], float(rows[PEAK - 1]["AU12_R_r"]), rows[0]["AU12_c"]) == ("1", 0, "0")
    record = find_record(smiling, scene)
    assert record.row("bars", PEAK) == pytest.approx({"AU12_L": 5, "AU12_R": 0}, abs=0.5)
    assert not record.row("bars", 31)
    ops.export_units(filepath=str(tmp_path / "take.csv"), content="ACTIVATIONS")
    assert np.nanmax(formats.read_take(tmp_path / "take.csv").weights[PEAK - 1]) > 0.9


def test_what_a_take_did_not_measure_is_left_empty(face, scene, tmp_path):
    scene.frame_end = 25
    rows = [f"{row / 24},{'' if 12 <= row < 22 else row / 24}" for row in range(25)]
    (tmp_path / "jaw.csv").write_text("\n".join(["time,jawOpen", *rows]))
    ops.import_take(filepath=str(tmp_path / "jaw.csv"))
    ops.analyze()
    assert np.isnan(units(face).intensity_of(9)).all()
    assert np.flatnonzero(np.isnan(units(face).intensity_of(26))).tolist() == list(range(12, 22))


def test_a_take_scored_in_units_gets_no_sides(face, scene, tmp_path):
    scene.frame_end = 25
    header = ", ".join(f"AU{number:02}_r" for number in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45))
    rows = [f"{row + 1}, {row / 24}, 1, " + "0, " * 8 + f"{row / 6}" + ", 0" * 8 for row in range(25)]
    (tmp_path / "scored.csv").write_text("\n".join([f"frame, timestamp, success, {header}", *rows]))
    ops.import_take(filepath=str(tmp_path / "scored.csv"))
    ops.analyze()
    assert units(face).intensity_of(12).max() > 2
    assert np.isnan(units(face).intensity_of(12, "Left")).all()
    assert np.isnan(units(face).intensity_of(24)).all()


@pytest.mark.slow
def test_activations_as_the_source_keep_the_take_its_head_motion_and_the_teeth(face, scene):
    scene.frame_end = 10
    ops.import_take(filepath=str(TAKE))
    frames, teeth = (
        (30, 60, 100),
        next(obj for obj in character_meshes(face) if obj.data.shape_keys and "jawOpen" in blocks(obj)),
    )
    before, jaw = vertices(face, frames), sliders(teeth, frames)["jawOpen"]
    ops.analyze()
    ops.use_as_source()
    assert [take.title for take in face.face_dynamics_takes.takes] == ["take", "take Activations"]
    assert 0 < np.abs(vertices(face, frames) - before).max() < 0.005
    assert sliders(teeth, frames)["jawOpen"] == pytest.approx(jaw, abs=1e-4)
    bpy.ops.face_dynamics.show_take(take="take")
    assert np.array_equal(vertices(face, frames), before)


@pytest.mark.slow
def test_a_linked_character_keeps_its_analysis(smiling, tmp_path):
    link_with_overrides(tmp_path / "library.blend", smiling.name)
    bpy.context.scene.frame_end = 30
    ops.analyze()
    assert strongest(reopen(tmp_path / "shot.blend")) == 12
    assert heat(PEAK)[1].max() > 0.8


@pytest.mark.parametrize(("first", "last", "cause"), [(8, 10, "too short"), (23, 30, "Nothing moves")])
def test_an_error_keeps_the_earlier_analysis(smiling, scene, first, last, cause):
    ops.analyze()
    before = census()
    scene.frame_start, scene.frame_end = first, last
    with pytest.raises(RuntimeError, match=cause):
        ops.analyze()
    assert census() == before


def test_a_cube_with_one_moving_key_can_be_analysed(scene):
    scene.frame_end = 30
    key(add_cube("jawOpen"), "jawOpen", HOLD)
    ops.analyze()
    assert strongest(bpy.context.object) in (25, 26)


def test_an_analysis_of_another_version_is_refused_and_can_be_replaced(smiling, scene):
    ops.analyze()
    find_record(smiling, scene).collection["face_dynamics_analysis"]["version"] = 2
    assert not ops.use_as_source.poll()
    ops.analyze()
    assert ops.use_as_source.poll()


@pytest.mark.slow
def test_painting_and_simulating_leave_the_heat_map_alone(smiling):
    ops.analyze()
    ops.add_muscle(name="Pull", location=moved_most(smiling, "mouthSmileRight"), pull=(0, 0, 0.005), radius=0.02)
    ops.simulate()
    assert "Pull" in blocks(smiling)
    assert not bpy.data.meshes[f"{smiling.name} Heat Map"].shape_keys
    assert heat(PEAK)[1].max() > 0.8


@pytest.mark.slow
def test_a_muted_key_gives_no_unit(smiling):
    key(smiling, "browInnerUp", HOLD)
    blocks(smiling)["mouthSmileLeft"].mute = True
    ops.analyze()
    assert strongest(smiling) == 1
    assert not units(smiling).intensity_of(12).any()


def test_shape_key_lock_is_named_as_the_cause(smiling):
    smiling.show_only_shape_key = True
    with pytest.raises(RuntimeError, match="Shape Key Lock"):
        ops.analyze()


def test_a_held_frown_is_subtracted_only_on_request_and_is_then_named(smiling, scene):
    blocks(smiling)["browDownLeft"].value = 0.3
    ops.analyze()
    assert units(smiling).intensity_of(4) == pytest.approx(1.5)
    (warning,) = analyzing.analyze(smiling, scene, estimate_neutral=True).warnings
    assert warning == "Subtracted as the resting face: browDownLeft 0.30."
    assert units(smiling).intensity_of(4) == pytest.approx(0, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("rig_keys_only", [False, True])
def test_a_bake_of_a_held_smile_reports_it_and_no_unit_that_the_take_lacks(face, scene, tmp_path, rig_keys_only):
    scene.frame_end = 25
    rows = [f"{row / 24},0.35,{0.9 * (row % 8 < 4)},{0.9 * (row > 12)}" for row in range(25)]
    (tmp_path / "smile.csv").write_text("\n".join(["time,mouthSmileLeft,jawOpen,mouthPucker", *rows]))
    ops.import_take(filepath=str(tmp_path / "smile.csv"))
    face.face_dynamics.rig_keys_only = rig_keys_only
    ops.simulate()
    ops.analyze()
    assert np.median(units(face).intensity_of(12)) == pytest.approx(1.75, abs=0.1)
    assert units(face).measured == [12, 18, 25, 26]


@pytest.mark.slow
@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("kind", ["LINK_COPY", "FULL_COPY"])
def test_analysing_in_a_copy_of_the_scene_leaves_the_originals_analysis(smiling, scene, kind, nested):
    ops.analyze()
    collection = find_record(smiling, scene).collection
    if nested:
        smiling.users_collection[0].children.link(collection)
        scene.collection.children.unlink(collection)
    before = units(smiling).intensity, scene.timeline_markers.keys()
    bpy.ops.scene.new(type=kind)
    copy, face = bpy.context.scene, bpy.context.object
    copy.frame_end = 20
    ops.analyze()
    assert len(units(face).times) == 20
    assert sum("Heat Map" in obj.name for obj in copy.view_layers[0].objects) == 1
    ops.remove_analysis()
    bpy.context.window.scene = scene
    np.testing.assert_array_equal(units(smiling).intensity, before[0])
    assert scene.timeline_markers.keys() == before[1]
    assert heat(PEAK)[1].max() > 0.8


@pytest.mark.slow
def test_activations_keep_their_time_when_the_scene_is_stretched_after_analysing(smiling, scene):
    ops.analyze()
    scene.render.frame_map_new, scene.frame_end, frames = 200, 60, range(2, 60, 2)
    before = sliders(smiling, frames)["mouthSmileLeft"]
    ops.use_as_source()
    assert sliders(smiling, frames)["mouthSmileLeft"] == pytest.approx(before, abs=0.15)


@pytest.mark.slow
def test_markers_are_not_doubled_after_the_collection_was_deleted(smiling, scene):
    ops.analyze()
    bpy.data.collections.remove(find_record(smiling, scene).collection)
    ops.analyze()
    assert scene.timeline_markers.keys() == ["AU12_L"]


@pytest.mark.slow
def test_a_long_heat_map_is_stored_as_samples_and_plays_the_same(smiling, monkeypatch):
    key(smiling, "mouthSmileLeft", {30: 0.5})
    ops.analyze()
    expected = heat(9)[1]
    monkeypatch.setattr(actions, "MOST_KEYED_FRAMES", 20)
    ops.analyze()
    (curve,) = actions.curves(actions.first_bag(bpy.data.actions["Face Forces"]))
    assert curve.sampled_points and not curve.keyframe_points
    assert heat(9)[1] == pytest.approx(expected, abs=1e-6)
