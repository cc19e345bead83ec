"""Colliders and fields start on, except on a face that release 0.1.0 simulated."""

from pathlib import Path

import bpy
import pytest
from support.baking import activate, reopen

RELEASED = Path(__file__).parents[2] / "released" / "scene.blend"


def switches(face):
    return face.face_dynamics.use_colliders, face.face_dynamics.use_fields


def test_a_new_face_keeps_them_on(smiling, tmp_path):
    bpy.ops.face_dynamics.simulate()
    assert switches(reopen(tmp_path / "shot.blend")) == (True, True)


def test_the_solver_gets_the_tolerance_in_metres(smiling):
    settings = smiling.face_dynamics
    settings.grip, settings.lip_stickiness, settings.touch_tolerance = 0.5, 0.25, 2
    controls = settings.controls()
    assert (controls.grip, controls.lip_stickiness, controls.touch_tolerance) == pytest.approx((0.5, 0.25, 0.002))


def test_a_released_face_starts_with_them_off_until_they_are_turned_on(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(RELEASED))
    assert switches(bpy.context.object) == (False, False)
    bpy.context.object.face_dynamics.use_colliders = True
    assert switches(reopen(tmp_path / "shot.blend")) == (True, False)


def test_so_does_a_released_face_whose_bake_was_cleared(face, tmp_path):
    face.face_dynamics.version = 1  # all that is left of that release's Simulate
    assert switches(reopen(tmp_path / "shot.blend")) == (False, False)


@pytest.mark.slow
@pytest.mark.parametrize("reopened", [False, True])
def test_so_does_a_released_face_that_is_linked(scene, tmp_path, reopened):
    with bpy.data.libraries.load(str(RELEASED), link=True) as (library, linked):
        linked.objects = library.objects
    for obj in linked.objects:
        scene.collection.objects.link(obj)
    for obj in linked.objects:
        obj.override_create(remap_local_usages=True)
    face = activate(bpy.data.objects["Face", None])
    if reopened:
        face = reopen(tmp_path / "shot.blend")
    else:
        bpy.ops.face_dynamics.simulate()
    assert face.override_library and switches(face) == (False, False)
    face.face_dynamics.use_fields = True
    assert switches(reopen(tmp_path / "again.blend")) == (False, True)
