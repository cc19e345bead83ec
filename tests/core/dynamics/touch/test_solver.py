"""A ball on the sample head's left cheek, as the core solves it. Lengths are in metres."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from support.full_simulation import press_vertices
from support.reduced import folded_area, place_of, sample_anatomy, sample_flesh

from face_dynamics.core.channels import INDEX
from face_dynamics.core.dynamics.controls import Controls
from face_dynamics.core.dynamics.shots.shot import Shot
from face_dynamics.core.dynamics.touch.solver import simulate_touch
from face_dynamics.core.dynamics.touch.touched_skin import TouchedSkin
from face_dynamics.core.dynamics.touch.world import Collider, World
from face_dynamics.core.geometry.surface import area_vectors, lengths, smoothstep, unit
from face_dynamics.core.geometry.surface_fields import sample_surface

TIMES = np.arange(181) / 120
RADIUS = 0.012


@cache
def face():
    flesh, tissue, _ = sample_flesh()
    return TouchedSkin(tissue, flesh.depth, sample_anatomy().contacts, sample_anatomy().shapes)


def ramp(start, end):
    return smoothstep(TIMES, end, start)


def cheek():
    """A place, its normal, and the way up along the skin."""
    skin, node = sample_anatomy().skin, place_of("cheekPuff")
    return skin.points[node], skin.normals[node], unit(np.eye(3)[2] - skin.normals[node] * skin.normals[node, 2])


def over_cheek(heights, slides=0 * TIMES):
    place, normal, up = cheek()
    return place + np.outer(heights, normal) + np.outer(slides, up)


def moving(points, triangles, centres, friction=0.5):
    placements = np.concatenate([np.tile(np.eye(3), (len(centres), 1, 1)), centres[..., None]], axis=2)
    return Collider("Prop", triangles, np.arange(len(centres)), points, placements, friction)


def ball(centres, radius=RADIUS, friction=0.5):
    points = unit(np.random.default_rng(0).normal(size=(3000, 3)))
    triangles = ConvexHull(points).simplices
    inward = (area_vectors(points, triangles) * points[triangles[:, 0]]).sum(axis=1) < 0
    triangles[inward] = triangles[inward, ::-1]
    return moving(radius * points, triangles, centres, friction)


def solve(*colliders, controls=None, fps=120, **sliders):
    values = np.zeros((len(TIMES), 52))
    for name, curve in sliders.items():
        values[:, INDEX[name]] = curve
    shot = Shot(fps, round(TIMES[-1] * fps) + 1, values, np.tile(np.eye(3, 4), (len(TIMES), 1, 1)))
    return simulate_touch(face(), shot, values[shot.on_frames], controls or Controls(), World(colliders))


def played(touch):
    return np.tensordot(touch.values, touch.shapes, 1)


def gaps(motion, centres, radius=RADIUS):
    skin = sample_anatomy().skin
    near = skin.triangles[(lengths(skin.points - centres[len(centres) // 2]) < 0.04)[skin.triangles].any(axis=1)]
    places = sample_surface(skin.points, near, 15_000)
    return np.array(
        [lengths(places @ (skin.points + u) - at).min() - radius for u, at in zip(motion, centres, strict=True)]
    )


def poke():
    return over_cheek(RADIUS + 0.002 - 0.009 * (ramp(0, 0.2) - ramp(0.6, 0.63)), 0.012 * ramp(0.25, 0.55))


def test_a_poke_dents_bulges_drags_and_springs_back_with_a_wobble():
    motion, skin, (_, normal, up) = played(solve(ball(poke()))), sample_anatomy().skin, cheek()
    assert np.abs(gaps(motion[20:72:4], poke()[20:72:4])).max() < 0.001
    heights, node = np.einsum("fni,ni->fn", motion, skin.normals), place_of("cheekPuff")
    assert heights[28].min() < -0.006 and heights[28, np.isfinite(face().depth)].max() > 0.0003
    assert motion[66, node] @ up > 0.002 + played(solve(ball(poke(), friction=0)))[66, node] @ up
    assert (motion[76:, node] @ normal).max() > 0.0003
    assert not motion[0].any() and not motion[:, skin.points[:, 0] < -0.03].any() and np.abs(motion[-1]).max() < 5e-5
    assert max(map(folded_area, motion[::6])) == 0


@pytest.mark.slow
def test_a_poke_is_close_to_solving_contact_at_every_vertex(record_property):
    centres = poke()
    expected = press_vertices(face(), Controls(), centres[:84], RADIUS, 1 / 120)
    errors = lengths(played(solve(ball(centres, friction=0)))[:84] - expected)
    rms = np.sqrt(np.mean(errors[lengths(expected) > 0.001] ** 2))
    record_property("rms and largest", f"{rms:.5f} {errors.max():.5f}")
    assert rms < 0.0002 and errors.max() < 0.0005


def test_a_deep_stroke_across_a_smile_does_not_fold_its_crease():
    anatomy, outward, along = sample_anatomy(), np.array([0.65, -0.76, 0]), np.array([0.76, 0.65, 0])
    posed = anatomy.skin.points + anatomy.shapes[INDEX["mouthSmileLeft"]]
    corner = posed[lengths(anatomy.skin.points - (0.025, -0.102, 0.092)).argmin()]
    centres = corner + np.outer(0.025 - 0.022 * ramp(0, 0.25), outward) + np.outer(0.03 - 0.04 * ramp(0.3, 1), along)
    motion = played(solve(ball(centres[:120]), mouthSmileLeft=1))[:120]
    seen = anatomy.skin.triangles[np.isfinite(face().depth)[anatomy.skin.triangles].any(axis=1)]
    before = area_vectors(posed, seen)
    assert lengths(motion).max() > 0.01
    assert all(((area_vectors(posed + each, seen) * before).sum(axis=1) > 0).all() for each in motion)


def test_a_thin_fingertip_does_not_slip_between_vertices():
    skin, (place, normal, _) = sample_anatomy().skin, cheek()
    middle = min(skin.points[skin.triangles].mean(axis=1), key=lambda each: lengths(each - place))
    centres = middle + np.outer(0.006 - 0.009 * ramp(0, 0.3), normal)
    assert (played(solve(ball(centres, 0.002)))[-1] @ normal).min() < -0.004


@pytest.mark.slow
def test_a_floor_of_two_triangles_presses_with_either_side_from_the_first_frame():
    place, normal, up = cheek()
    corners = 5 * np.array([up, np.cross(normal, up), -up, -np.cross(normal, up)])
    skin, level = sample_anatomy().skin, place @ normal - 0.004
    for triangles in (np.array([[0, 1, 2], [0, 2, 3]]), np.array([[2, 1, 0], [3, 2, 0]])):
        motion = played(solve(moving(corners, triangles, over_cheek(0 * TIMES - 0.004))))
        near = lengths(skin.points - place) < 0.015
        assert ((skin.points + motion[0])[near] @ normal).max() == pytest.approx(level, abs=0.0007)
        assert np.abs(motion - motion[0]).max() < 0.0004


def test_a_swipe_between_two_frames_neither_tunnels_nor_explodes_and_gets_keys_between_them():
    touch = solve(ball(over_cheek(0 * TIMES + 0.006, np.clip(8 * (0.52 - TIMES), -0.3, 0.3))), fps=24)
    motion = played(touch)
    assert 0.004 < lengths(motion).max() < 0.025
    between = touch.frames[touch.frames % 1 > 0]
    assert len(between) and between.min() > 11 and between.max() < 24


@pytest.mark.slow
def test_skin_stops_at_the_bone_and_lets_go_of_a_ball_that_goes_on_through_the_head():
    touch = solve(ball(over_cheek(0.03 - 0.2 * ramp(0, 1.2)), 0.02))
    sizes = lengths(played(touch)).max(axis=1)
    assert 0.012 < sizes.max() < 0.024 and sizes[100:].max() < 0.001
    assert 20 < touch.too_deep["Prop"][0] < 45


def test_a_ball_that_starts_in_the_head_comes_out_calmly():
    touch = solve(ball(over_cheek(-0.02 + 0.06 * ramp(0.2, 1)), 0.02))
    assert touch.too_deep["Prop"][0] == 0
    assert lengths(played(touch)).max(initial=0) < 0.002


def test_a_grip_pulls_the_skin_until_it_slips():
    centres, node = over_cheek(RADIUS + 0.002 - 0.007 * ramp(0, 0.2) + 0.05 * ramp(0.3, 1)), place_of("cheekPuff")
    loose, held = (played(solve(ball(centres), controls=Controls(grip=grip)))[:, node] @ cheek()[1] for grip in (0, 1))
    assert loose.max() < 0.001 < 0.008 < held.max() < 0.025 and abs(held[-1]) < 0.001


def lip_gaps(touch, **sliders):
    anatomy = sample_anatomy()
    keyed = sum(np.multiply.outer(curve, anatomy.shapes[INDEX[name]]) for name, curve in sliders.items())
    lips = anatomy.contacts.openings(anatomy.shapes[INDEX["jawOpen"]]) > 0.01
    return anatomy.contacts.openings(anatomy.skin.points + keyed + (played(touch) if touch else 0))[:, lips]


def test_sticky_lips_part_late_and_end_as_keyed():
    jaw = 0.5 * ramp(0.1, 0.7)
    keyed, sticky = (
        lip_gaps(None, jawOpen=jaw),
        lip_gaps(solve(controls=Controls(lip_stickiness=1), jawOpen=jaw), jawOpen=jaw),
    )
    closed = keyed[0] < 0.001
    assert (keyed - sticky)[:, closed].max() > 0.004
    assert np.abs(sticky - keyed)[[0, -1]].max() < 0.0003


@pytest.mark.slow
def test_a_ball_does_not_push_one_lip_through_the_other():
    anatomy = sample_anatomy()
    lip = min(anatomy.skin.points[anatomy.contacts.lower], key=lambda place: abs(place[0]) + place[1])
    prop = ball(lip + np.array([0, -0.006, -0.02]) + np.outer(ramp(0, 0.5), (0, 0.007, 0.016)), 0.008)

    def crossing(contact):
        found = lip_gaps(solve(prop, controls=replace(Controls(), contact=contact)), jawOpen=0 * TIMES)
        return (np.minimum(found[0], 0) - found).max()

    assert crossing(True) < 0.0008 < 0.002 < crossing(False)


def test_a_ball_that_stays_clear_adds_nothing_and_progress_can_cancel():
    assert solve(ball(over_cheek(0 * TIMES + RADIUS + 0.003))) is None

    def cancel(step, done, total):
        raise KeyboardInterrupt

    shot = Shot(120, 181, np.zeros((181, 52)), np.tile(np.eye(3, 4), (181, 1, 1)))
    with pytest.raises(KeyboardInterrupt):
        simulate_touch(face(), shot, shot.values, Controls(), World([ball(poke())]), cancel)


@pytest.mark.parametrize(("frames", "loop"), [(61, False), (1, True)])
def test_a_face_that_repeats_starts_without_the_dent_that_it_ends_with(frames, loop):
    values = np.zeros((len(TIMES), 52))
    values[:, INDEX["browInnerUp"]] = np.sin(2 * np.pi * TIMES) ** 2
    shot = Shot(120, frames, values, np.tile(np.eye(3, 4), (len(TIMES), 1, 1)))
    world = World([ball(over_cheek(RADIUS + 0.002 - 0.008 * ramp(0.1, 0.3)))])
    touch = simulate_touch(face(), shot, values[shot.on_frames], Controls(loop=loop), world)
    assert touch is None if loop else lengths(played(touch)[0]).max() < 0.0003 < lengths(played(touch)[-1]).max()
