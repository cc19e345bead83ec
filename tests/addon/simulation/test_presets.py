"""A preset is a kind of face. It is told from the settings, less those that are animated."""

from pathlib import Path

import bpy
import pytest
from support.baking import reopen
from support.performing import key_control

from face_dynamics.core.batch.job import TISSUES
from face_dynamics.core.dynamics.controls import PRESETS

FIELDS = ("amount", "speed", "damping", "fullness", "slack")
BY_NAME = {preset.name.upper(): preset.controls for preset in PRESETS}
RELEASED = Path(__file__).parents[2] / "released" / "scene.blend"


def values(settings, names=FIELDS):
    return [getattr(settings, name) for name in names]


def test_each_choice_of_the_command_line_is_a_preset_that_sets_the_whole_face(face):
    assert [name.upper() for name in TISSUES] == list(BY_NAME)
    for name, controls in BY_NAME.items():
        face.face_dynamics.fullness = face.face_dynamics.slack = 0.26
        assert face.face_dynamics.preset == "CUSTOM"
        face.face_dynamics.preset = name
        assert face.face_dynamics.preset == name
        assert values(face.face_dynamics.controls()) == pytest.approx(values(controls))


def test_a_keyed_amount_and_the_preset_leave_each_other_alone(face, scene):
    settings = face.face_dynamics
    settings.preset = "HEAVY"
    key_control(face, "amount", {1: 0.0, 9: 3.0})
    for frame in (1, 5, 9):
        scene.frame_set(frame)
        assert settings.preset == "HEAVY"
    for name, controls in BY_NAME.items():
        settings.preset = name
        assert settings.preset == name and settings.amount == 3
        assert values(settings, FIELDS[1:]) == pytest.approx(values(controls, FIELDS[1:]))


def test_a_released_face_gets_the_rest_of_its_preset_once(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(RELEASED))
    settings = bpy.context.object.face_dynamics
    assert (settings.preset, settings.version) == ("HEAVY", 2)
    assert values(settings) == pytest.approx(values(BY_NAME["HEAVY"]))
    settings.slack = 0.3
    settings = reopen(tmp_path / "shot.blend").face_dynamics
    assert settings.preset == "CUSTOM" and settings.slack == pytest.approx(0.3)


def test_settings_of_a_later_version_are_refused(smiling):
    smiling.face_dynamics.version = 3
    with pytest.raises(RuntimeError, match="newer Face Dynamics"):
        bpy.ops.face_dynamics.simulate()


@pytest.mark.slow
def test_a_face_that_is_appended_from_a_released_file_keeps_its_preset(scene):
    with bpy.data.libraries.load(str(RELEASED)) as (library, appended):
        appended.objects = library.objects
    for obj in appended.objects:
        scene.collection.objects.link(obj)
    face = bpy.context.view_layer.objects.active = bpy.data.objects["Face"]
    assert face.face_dynamics.preset == "HEAVY"
    scene.frame_end = 10
    bpy.ops.face_dynamics.simulate()
    assert values(face.face_dynamics) == pytest.approx(values(BY_NAME["HEAVY"]))
