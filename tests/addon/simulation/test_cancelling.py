"""A simulation that is cancelled, or whose scene is edited while it runs."""

import threading

import bpy
import numpy as np
import pytest
from support.baking import blocks, key, vertices
from support.denting import dent
from support.processes import PATIENCE

from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.scene.character import key_names
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import positions
from face_dynamics.face_dynamics_addon.simulation import simulate, update_bake
from face_dynamics.face_dynamics_addon.simulation.background import BackgroundSimulation
from face_dynamics.face_dynamics_addon.simulation.staleness import is_stale

ops = bpy.ops.face_dynamics


@pytest.fixture(autouse=True)
def short_shot(scene):
    scene.frame_end = 12


def contents():
    """The file's meshes, keys and actions, and what uses them."""
    bpy.context.scene.frame_set(6)
    keys = [
        (each.name, actions.playing(each), [(b.name, b.value, positions(b).tobytes()) for b in each.key_blocks])
        for each in bpy.data.shape_keys
    ]
    curves = [(each.name, each.users, actions.named_fingerprint(actions.first_bag(each))) for each in bpy.data.actions]
    objects = [(each.name, each.data, each.active_shape_key_index) for each in bpy.data.objects]
    return keys, curves, objects, [(mesh.name, mesh.users, list(mesh.keys())) for mesh in bpy.data.meshes]


def started(face, scene):
    job = BackgroundSimulation(face, scene)
    job.allow_edits(face, scene)
    assert job.wait(PATIENCE)
    job.close()
    return job


@pytest.mark.slow
@pytest.mark.parametrize("earlier", ["no bake", "a bake", "a bake on a shared mesh"])
def test_cancelling_changes_nothing(scene, face, earlier):
    key(face, "jawOpen", {2: 0, 8: 1})
    if earlier != "no bake":
        dent(face)
    if "shared" in earlier:
        bpy.data.objects.new("Twin", face.data)
    face.face_dynamics.fullness, face.face_dynamics.lip_stickiness = 1.4, 1  # It needs other soft keys.
    face.active_shape_key_index = len(blocks(face)) - 1
    before = contents()

    def cancel_half_way(step, done, total):
        if total and done > total / 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        simulate(face, scene, cancel_half_way)
    assert contents() == before


def test_a_closed_job_leaves_no_thread_and_no_change(scene, face):
    key(face, "jawOpen", {2: 0, 8: 1})
    before, threads = contents(), set(threading.enumerate())
    BackgroundSimulation(face, scene).close()
    assert set(threading.enumerate()) <= threads
    assert contents() == before


def test_a_job_bakes_what_a_plain_call_does_though_the_frame_was_changed_meanwhile(scene, face):
    key(face, "jawOpen", {2: 0, 8: 1})
    job = started(face, scene)
    scene.frame_set(7)
    assert not job.write(face, scene).warnings
    assert not is_stale(face, scene)
    baked = vertices(face)
    simulate(face, scene)
    assert np.array_equal(vertices(face), baked)


def test_animation_that_was_changed_meanwhile_is_kept_and_outdates_the_bake(scene, face):
    key(face, "jawOpen", {2: 0, 8: 1})
    job = started(face, scene)
    key(face, "cheekPuff", {2: 0, 8: 1})
    assert "lacks what you changed" in job.write(face, scene).warnings[-1]
    assert is_stale(face, scene)
    update_bake(face, scene)
    scene.frame_set(12)
    assert blocks(face)["cheekPuff"].value > 0.8


RESHAPING = {
    "a deleted key": lambda face: face.shape_key_remove(blocks(face)["cheekPuff"]),
    "a key with a planned name": lambda face: face.shape_key_add(name="Soft 01"),
    "a sculpt": lambda face: setattr(blocks(face)["jawOpen"].data[9].co, "z", 0.2),
}


@pytest.mark.parametrize("edit", RESHAPING.values(), ids=RESHAPING)
def test_nothing_is_baked_on_a_mesh_that_was_changed_meanwhile(scene, face, edit):
    key(face, "jawOpen", {2: 0, 8: 1})
    job = started(face, scene)
    edit(face)
    names = key_names(face)
    with pytest.raises(FaceDynamicsError, match="changed while it was simulated"):
        job.write(face, scene)
    assert (key_names(face), face.face_dynamics_bake) == (names, None)
