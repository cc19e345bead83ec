"""Painting softness on the sample head."""

import bpy
import numpy as np
import pytest
from support.baking import activate, key, link_with_overrides, reopen
from support.performing import SHAKE, secondary, turn_head
from support.rigs import world_points

from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.painting.strokes import Brush, Pointer
from face_dynamics.face_dynamics_addon.bakes import bake_record
from face_dynamics.face_dynamics_addon.face.face import Face
from face_dynamics.face_dynamics_addon.face.painted_softness import read_painted_softness
from face_dynamics.face_dynamics_addon.simulation.staleness import is_stale
from face_dynamics.face_dynamics_addon.softness import SoftnessSession, reset_softness, set_softness

ops = bpy.ops.face_dynamics
CHEEK, FOREHEAD = (0.05, -0.08, 0.11), (0, -0.1, 0.2)


def nearest(face, place):
    return np.linalg.norm(world_points(face) - place, axis=1).argmin()


def softness_at(face, vertex):
    read = Face(face)
    return read.softness[read.anatomy.skin.vertices == vertex].item()


def drag(session, mode, start):
    view = np.array([0.0, 1, 0])
    assert session.begin_stroke(Brush(mode), Pointer(start - view, view, 0.02))
    session.move(Pointer(start - view + (0, 0, 0.01), view, 0.02))


def test_a_place_gets_the_softness_asked_for_on_a_posed_and_scaled_head(face):
    cheek, other, forehead = (nearest(face, place) for place in (CHEEK, np.multiply(CHEEK, (-1, 1, 1)), FOREHEAD))
    face.parent.scale = 10, 10, 10
    face.parent.pose.bones["head"].rotation_quaternion = 0.8, 0, 0.6, 0
    points = world_points(face)
    ops.set_softness(location=points[cheek], radius=0.3, softness=0.02)
    offsets, distances = read_painted_softness(face), np.linalg.norm(points - points[cheek], axis=1)
    assert softness_at(face, cheek) == pytest.approx(0.02, abs=1e-4)
    assert 0.2 < distances[offsets != 0].max() < 0.33
    ops.set_softness(location=points[cheek], radius=0.3, softness=0.02, mirror=True)
    assert softness_at(face, other) == pytest.approx(0.02, abs=0.01)
    assert read_painted_softness(face)[forehead] == 0


def test_only_a_finished_stroke_changes_the_mesh_and_a_later_session_starts_from_it(face, tmp_path):
    session, cheek = SoftnessSession(face), nearest(face, CHEEK)
    automatic, start = session.canvas.softness, world_points(face)[cheek]
    drag(session, "FIRM", start)
    assert (session.canvas.softness < automatic - 0.1).any()
    session.cancel_stroke()
    assert not session.end_stroke() and (session.canvas.softness == automatic).all()
    drag(session, "ERASE", start)
    assert not session.end_stroke(), "there was nothing to erase"
    assert read_painted_softness(face) is None
    drag(session, "FIRM", start)
    assert session.end_stroke()
    face = reopen(tmp_path / "painted.blend")
    assert SoftnessSession(face).canvas.softness == pytest.approx(session.canvas.softness, abs=1e-6)
    ops.reset_softness()
    assert (SoftnessSession(face).canvas.softness == automatic).all()
    assert not ops.reset_softness.poll()


def test_paint_quiets_a_cheek_and_frees_the_forehead_in_a_head_shake(face, scene):
    places = [nearest(face, place) for place in (CHEEK, np.multiply(CHEEK, (-1, 1, 1)), FOREHEAD)]
    scene.frame_end = 30
    turn_head(face, SHAKE)

    def swings():
        """How far the bake moves each place, at the most."""
        moved = secondary(face)[1][:, places]
        ops.clear_bake()
        scene.frame_set(1)
        return np.linalg.norm(moved, axis=2).max(axis=0)

    automatic = swings()
    ops.set_softness(location=CHEEK, radius=0.06, softness=0)
    ops.set_softness(location=FOREHEAD, radius=0.05, softness=1)
    firmed, untouched, loosened = swings() / automatic
    assert firmed < 0.35 and loosened > 3
    assert untouched == pytest.approx(1, abs=0.15)
    ops.reset_softness()
    assert swings() == pytest.approx(automatic, rel=0.05)


def test_paint_keeps_its_difference_from_another_preset(face):
    cheek, other = (nearest(face, place) for place in (CHEEK, np.multiply(CHEEK, (-1, 1, 1))))
    automatic = softness_at(face, other)
    ops.set_softness(location=world_points(face)[cheek], softness=softness_at(face, cheek) - 0.1)
    face.face_dynamics.preset = "LEAN"
    lean, painted = softness_at(face, other), softness_at(face, cheek)
    ops.reset_softness()
    assert softness_at(face, other) == lean < automatic
    assert painted == pytest.approx(softness_at(face, cheek) - 0.1, abs=1e-3)


def test_paint_puts_the_bake_out_of_date_until_it_is_reset(face, scene):
    scene.frame_end = 6
    key(face, "mouthSmileLeft", {2: 0, 4: 1})
    ops.simulate()
    SoftnessSession(face)
    assert not is_stale(face, scene)
    ops.set_softness(location=CHEEK, softness=0)
    assert is_stale(face, scene) and bake_record.is_baked(face)
    ops.reset_softness()
    assert not is_stale(face, scene)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_an_exported_clip_holds_no_paint(face, scene, tmp_path, suffix):
    scene.frame_end = 2
    face.shape_key_clear()
    plain, painted = (tmp_path / f"{name}.{suffix}" for name in ("first", "later"))
    ops.export_clip(filepath=str(plain))
    ops.set_softness(location=CHEEK, softness=0.3)
    ops.export_clip(filepath=str(painted))
    assert b"softness" not in painted.read_bytes().lower()
    assert abs(painted.stat().st_size - plain.stat().st_size) < 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"location": (0, -0.3, 0.1)}, "more than the radius"),
        ({"location": (np.nan, 0, 0)}, "finite"),
        ({"radius": 0}, "above zero"),
        ({"softness": 1.5}, "from 0"),
        ({"softness": np.nan}, "from 0"),
    ],
)
def test_bad_numbers_are_refused_and_paint_nothing(face, change, message):
    with pytest.raises(FaceDynamicsError, match=message):
        set_softness(face, **{"location": CHEEK, "radius": 0.03, "softness": 0.5} | change)
    assert read_painted_softness(face) is None


def test_a_linked_mesh_keeps_its_paint_and_names_the_file_to_paint_in(face, tmp_path):
    ops.set_softness(location=CHEEK, softness=0)
    painted = read_painted_softness(face)
    face = link_with_overrides(tmp_path / "library.blend", face.name)
    for attempt in (ops.paint_softness, ops.reset_softness, lambda: ops.set_softness(location=CHEEK)):
        with pytest.raises(RuntimeError, match=r"library\.blend\. Open that file to paint its softness"):
            attempt()
    assert (read_painted_softness(face) == painted).all()


@pytest.mark.parametrize("mode", ["EDIT", "WEIGHT_PAINT"])
def test_other_modes_are_refused(face, mode):
    activate(face)
    bpy.ops.object.mode_set(mode=mode)
    for attempt in (SoftnessSession, reset_softness):
        with pytest.raises(FaceDynamicsError, match="Object Mode"):
            attempt(face)


def test_the_brush_needs_a_window(face):
    with pytest.raises(RuntimeError, match="use set_softness"):
        ops.paint_softness()
