"""What all operators have in common: their reports, their tooltips and their files."""

import subprocess
import sys

import bpy
import pytest
from support.processes import PATIENCE

ops = bpy.ops.face_dynamics


@pytest.mark.slow
def test_a_warning_comes_after_the_summary_so_that_the_status_bar_shows_it(face, tmp_path, capfd):
    face.modifiers.new("Smooth", "SMOOTH")
    bpy.context.scene.frame_end = 2
    ops.export_clip(filepath=str(tmp_path / "clip"))
    kinds = [line.partition(":")[0] for line in capfd.readouterr().out.splitlines()]
    assert kinds.index("Info") < kinds.index("Warning")
    assert (tmp_path / "clip.glb").exists()


@pytest.mark.parametrize("name", ["export_clip", "export_take", "save_mapping", "load_mapping"])
def test_a_folder_in_place_of_a_file_is_refused(name, face, tmp_path):
    with pytest.raises(RuntimeError, match="No file is named"):
        getattr(ops, name)(filepath=f"{tmp_path}/")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("add", "remove"), [("add_link", "remove_link"), ("add_key_role", "remove_key_role")])
def test_remove_is_greyed_while_its_list_is_empty(add, remove, face):
    assert not getattr(ops, remove).poll()
    getattr(ops, add)()
    assert getattr(ops, remove).poll()


@pytest.mark.parametrize("name", ["import_take", "track_capture"])
def test_a_file_dropped_with_no_face_active_gets_a_report(name):
    """Blender says nothing when the operator of a drop is greyed."""
    assert getattr(ops, name).poll()
    with pytest.raises(RuntimeError, match="Select the face"):
        getattr(ops, name)(filepath="take.csv")


def test_every_operator_option_and_choice_has_a_tooltip():
    untold = []
    for name in dir(ops):
        operator = getattr(ops, name).get_rna_type()
        options = [each for each in operator.properties if not each.is_hidden and each.identifier != "rna_type"]
        choices = [choice for option in options if option.type == "ENUM" for choice in option.enum_items]
        untold += [(name, each.identifier) for each in (operator, *options, *choices) if not each.description]
    assert untold == []


def test_no_operator_runs_while_the_armature_is_being_edited(face):
    bpy.context.view_layer.objects.active = face.parent
    bpy.ops.object.mode_set(mode="EDIT")
    with pytest.raises(RuntimeError, match="Edit Mode"):
        ops.simulate()


def test_the_heat_maps_legend_stands_for_its_face(face, pytestconfig):
    bpy.context.scene.frame_end = 10
    ops.import_take(filepath=str(pytestconfig.rootpath / "samples" / "take.csv"), trim_end=1)
    ops.analyze()
    bpy.context.view_layer.objects.active = bpy.data.objects["Face Heat Legend"]
    assert ops.toggle_heat_map() == {"FINISHED"}


@pytest.mark.slow
@pytest.mark.skipif(bpy.app.version < (4, 3), reason="bpy 4.2 crashes at exit once a property has had a callback")
def test_a_script_that_simulates_and_exports_comes_to_an_end(tmp_path):
    script = (
        "import sys, bpy, face_dynamics; face_dynamics.register(); ops = bpy.ops.face_dynamics;"
        "bpy.context.scene.frame_end = 5; ops.add_sample_head(); ops.simulate(); ops.export_clip(filepath=sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "clip.glb"], check=True, timeout=PATIENCE)


@pytest.mark.slow
def test_importing_a_take_does_not_wait_for_scipy_to_load(pytestconfig):
    script = (
        "import os, sys, bpy, face_dynamics; face_dynamics.register(); ops = bpy.ops.face_dynamics;"
        "ops.add_sample_head(); ops.import_take(filepath=sys.argv[1]); os._exit('scipy' in sys.modules)"
    )
    take = pytestconfig.rootpath / "samples" / "take.csv"
    subprocess.run([sys.executable, "-c", script, take], check=True, timeout=PATIENCE)
