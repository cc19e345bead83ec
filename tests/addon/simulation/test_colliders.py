"""Colliders are sampled where Blender shows them, relative to the skull, and only while they are near."""

import bpy
import numpy as np
import pytest
from scipy.spatial import KDTree
from support.baking import key, link_with_overrides
from support.props import add_arm, add_ball, add_rigid_body, move
from support.rigs import world_points

from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.geometry.surface import area_vectors
from face_dynamics.face_dynamics_addon.face.face import Face
from face_dynamics.face_dynamics_addon.simulation import source
from face_dynamics.face_dynamics_addon.simulation.colliders import sampling


@pytest.fixture
def cheek(face, scene):
    """A place beside the left cheek of a head that turns."""
    scene.frame_end = 12
    head = face.parent.pose.bones["head"]
    head.rotation_mode = "XYZ"
    points = world_points(face)
    move(head, {1: (0, 0, 0), 12: (0.1, 0.4, 0)}, "rotation_euler")
    return np.array([0.09, -0.06, points[points[:, 1].argmin(), 2]])


def sampled(face, **options):
    read, scene = Face(face), bpy.context.scene
    shot = source.sample_face(read, scene)
    return sampling.sample_colliders(read, scene, shot, **options), shot


def names(face):
    return [each.name for each in sampled(face)[0]]


def points_at(collider, row):
    if collider.placements is None:
        return collider.points[row]
    return collider.points @ collider.placements[row, :, :3].T + collider.placements[row, :, 3]


def assert_as_shown(collider, shot, shown):
    """At each whole frame, its points are among those that `shown()` gives in the world."""
    rows = np.flatnonzero(collider.samples % shot.stride == 0)
    assert len(rows)
    for row, sample in zip(rows, collider.samples[rows], strict=True):
        bpy.context.scene.frame_set(1 + sample // shot.stride)
        found = points_at(collider, row) @ shot.poses[sample, :, :3].T + shot.poses[sample, :, 3]
        assert KDTree(shown()).query(found)[0].max() < 1e-5


def swell(ball):
    ball.shape_key_add(name="Basis")
    for point in ball.shape_key_add(name="Swell").data:
        point.co.x *= 1.5
    key(ball, "Swell", {1: 0, bpy.context.scene.frame_end: 1})


def carrier(ball):
    empty = bpy.data.objects.new("Carrier", None)
    bpy.context.scene.collection.objects.link(empty)
    move(empty, {1: (0, 0, 0), 12: (0.01, 0.02, 0.01)})
    return empty


def constrain(ball):
    constraint = ball.constraints.new("COPY_LOCATION")
    constraint.target, constraint.use_offset = carrier(ball), True


def hook(ball):
    modifier = ball.modifiers.new("Hook", "HOOK")
    modifier.object = carrier(ball)
    modifier.vertex_indices_set(range(40))


RIGID = {
    "still": lambda ball: None,
    "keyed": lambda ball: move(ball, {1: (0, 0, 0), 12: (1, 2, 0)}, "rotation_euler"),
    "parented": lambda ball: setattr(ball, "parent", carrier(ball)),
    "constrained": constrain,
    "subdivided after its Collision": lambda ball: ball.modifiers.new("Smooth", "SUBSURF"),
    "rigid body": add_rigid_body,
}
DEFORMING = {"shape key": swell, "hook": hook, "cloth": lambda ball: ball.modifiers.new("Cloth", "CLOTH")}


@pytest.mark.parametrize("how", [*RIGID, *DEFORMING])
def test_a_collider_is_where_blender_shows_it_and_the_scene_is_left_as_it_was(face, scene, cheek, how):
    ball = add_ball(cheek)
    (RIGID | DEFORMING)[how](ball)
    scene.gravity.z = -0.5
    scene.frame_set(3)
    before = set(bpy.data.user_map())
    (collider,), shot = sampled(face)
    assert scene.frame_current == 3 and set(bpy.data.user_map()) == before
    assert (collider.placements is None) == (how in DEFORMING) and collider.friction == pytest.approx(0.5)
    assert collider.samples[[0, -1]].tolist() == [0, shot.last]
    assert np.diff(collider.samples).max() == (2 if how in DEFORMING else 1)
    assert_as_shown(collider, shot, lambda: world_points(ball))


@pytest.mark.parametrize("how", ["rigid body", "cloth"])
def test_what_falls_does_so_smoothly_between_frames(face, scene, cheek, how):
    (RIGID | DEFORMING)[how](add_ball(cheek))
    scene.gravity.z = -0.5
    (collider,), shot = sampled(face)
    centres = [points_at(collider, row).mean(axis=0) for row in range(len(collider.samples))]
    heights = np.einsum("sj,sj->s", shot.poses[collider.samples, 2, :3], centres) + shot.poses[collider.samples, 2, 3]
    assert (np.diff(heights[5:]) < -1e-5).all()


def put_in_collection(ball):
    collection = bpy.data.collections.new("Props")
    bpy.context.scene.collection.children.link(collection)
    bpy.context.scene.collection.objects.unlink(ball)
    collection.objects.link(ball)
    return bpy.context.view_layer.layer_collection.children["Props"]


def test_a_collider_counts_where_it_would_for_blenders_cloth(face, cheek):
    ball = add_ball(cheek)
    layer = put_in_collection(ball)
    ball.hide_set(True)
    ball.hide_render = layer.hide_viewport = True
    assert names(face) == ["Ball"]
    for owner, name, off in [
        (ball, "hide_viewport", True), (layer.collection, "hide_viewport", True), (layer, "exclude", True),
        (ball.collision, "use", False), (face.face_dynamics, "use_colliders", False),
    ]:  # fmt: skip
        setattr(owner, name, off)
        assert not names(face), name
        setattr(owner, name, not off)
    add_ball(cheek, name="Other")
    assert names(face) == ["Ball", "Other"]
    layer.exclude, face.face_dynamics.collider_collection = True, layer.collection
    assert names(face) == ["Ball"]


def test_a_keyed_collision_is_absent_while_it_is_off(face, cheek):
    move(add_ball(cheek).collision, {1: False, 4: True, 9: False}, "use")
    (collider,), shot = sampled(face)
    assert collider.samples[[0, -1]].tolist() == [3 * shot.stride, 8 * shot.stride - 1]


@pytest.mark.parametrize("deforms", [False, True])
def test_an_instanced_collection_collides_where_it_is_instanced(face, cheek, deforms):
    ball = add_ball((3, 0, 0))
    layer, instancer = put_in_collection(ball), carrier(ball)
    layer.exclude, layer.collection.instance_offset = True, (3, 0, 0)
    instancer.instance_type, instancer.instance_collection = "COLLECTION", layer.collection
    instancer.delta_location, instancer.rotation_euler = cheek, (1, 2, 3)
    if deforms:
        swell(ball)

    def shown():
        for each in bpy.context.evaluated_depsgraph_get().object_instances:
            if each.is_instance:
                return [each.matrix_world @ vertex.co for vertex in each.object.data.vertices]

    (collider,), shot = sampled(face)
    assert_as_shown(collider, shot, shown)


def test_a_mirrored_collider_that_deforms_still_faces_outward(face, cheek):
    ball = add_ball(cheek)
    ball.scale.y = -1
    swell(ball)
    (collider,), _ = sampled(face)
    points = collider.points[0] - collider.points[0].mean(axis=0)
    assert (np.einsum("ti,ti->t", area_vectors(points, collider.triangles), points[collider.triangles[:, 0]]) > 0).all()


def test_each_topology_is_a_collider_that_lasts_until_the_next(face, cheek):
    ball = add_ball(cheek, subdivisions=1)
    move(ball.modifiers.new("Smooth", "SUBSURF"), {1: 0, 5: 0, 6: 1}, "levels")
    (coarse, fine), shot = sampled(face)
    assert (len(coarse.triangles), len(fine.triangles)) == (20, 120)
    assert (coarse.samples[0], coarse.samples[-1], fine.samples[-1]) == (0, fine.samples[0], shot.last)
    assert_as_shown(fine, shot, lambda: world_points(ball))


def test_the_character_is_no_collider_but_what_it_holds_or_what_moves_about_it_is(face, cheek):
    rig, body = face.parent, add_arm(face, cheek)
    for obj in rig.children:
        obj.modifiers.new("Collision", "COLLISION")
    for name, bone in {"Helmet": "head", "Spoon": "hand.L", "Fly": "head"}.items():
        ball = add_ball(name=name)
        ball.parent, ball.parent_type, ball.parent_bone = rig, "BONE", bone
    move(ball, {1: (0, 0, 0), 5: (0.01, 0, 0)})
    assert body in rig.children and names(face) == ["Fly", "Spoon"]


@pytest.mark.parametrize("joined", [False, True])
def test_self_touch_takes_the_hand_and_no_more(face, cheek, joined):
    body = add_arm(face, cheek, joined=joined)
    move(face.parent.pose.bones["hand.L"], {1: (0, 0, 0), 12: (0.01, 0.01, 0)})
    body.modifiers.new("Smooth", "SUBSURF").levels = int(not joined)
    assert not names(face)
    face.face_dynamics.self_touch = True
    (hand,), shot = sampled(face)
    assert_as_shown(hand, shot, lambda: world_points(body))
    assert np.linalg.norm(hand.points[0] - cheek, axis=1) == pytest.approx(0.012, abs=5e-4)
    assert len(hand.triangles) == (320 if joined else 1920)


def test_a_linked_character_and_a_linked_prop_touch(face, cheek, tmp_path):
    add_arm(face, cheek).modifiers.new("Collision", "COLLISION")
    swell(add_ball(cheek))
    face = link_with_overrides(tmp_path / "library.blend", face.name)
    face.face_dynamics.self_touch = True
    assert names(face) == ["Ball", "Body"]


def test_a_hand_with_no_name_is_known_by_its_fingers(face, cheek):
    for finger in "abc":
        add_arm(face, cheek, (finger, f"{finger} tip"))
    body = add_arm(face, cheek, ("Bone", "Bone.001"))
    face.face_dynamics.self_touch = True
    assert not names(face)
    bpy.context.view_layer.objects.active = face.parent
    bpy.ops.object.mode_set(mode="EDIT")
    for finger in "abc":
        face.parent.data.edit_bones[finger].parent = face.parent.data.edit_bones["Bone.001"]
    bpy.ops.object.mode_set(mode="OBJECT")
    sizes = {each.name: len(each.triangles) for each in sampled(face)[0]}
    assert sizes.pop(body.name) == 320 and list(sizes.values()) == [640] * 3


def test_what_stays_away_is_hardly_looked_at(face, scene, cheek):
    scene.frame_end = 240
    swell(add_ball((4, 0, 0)))
    add_ball(cheek, radius=5, name="Room")
    looks = []
    assert not sampled(face, progress=lambda *step: looks.append(step))[0]
    assert len(looks) < 60


@pytest.mark.parametrize("deforms", [False, True])
def test_a_jab_of_two_frames_and_a_bullet_are_not_missed(face, scene, cheek, deforms):
    scene.frame_end = 48
    away = np.array([0.6, 0, 0])
    jab, bullet = add_ball(name="Jab"), add_ball(name="Bullet")
    move(jab, {21: cheek + away, 22: cheek, 23: cheek + away})
    move(bullet, {21: cheek + 30 * away, 22: cheek - 31 * away})
    for ball in (jab, bullet) * deforms:
        swell(ball)
    found, shot = sampled(face)
    assert [each.name for each in found] == ["Bullet", "Jab"]
    assert all(15 * shot.stride < each.samples[0] < each.samples[-1] < 27 * shot.stride for each in found)


@pytest.mark.parametrize("kept", [0, 2**27])
def test_of_a_large_sheet_only_the_near_part_is_kept(face, cheek, monkeypatch, kept):
    monkeypatch.setattr(sampling, "_KEPT_BYTES", kept)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=100, y_subdivisions=100, size=4, location=cheek)
    sheet = bpy.context.object
    sheet.modifiers.new("Wave", "WAVE").height = 0.02
    sheet.modifiers.new("Collision", "COLLISION")
    (collider,), shot = sampled(face)
    assert collider.points.dtype == np.float32 and 100 < collider.points.shape[1] < 600
    assert_as_shown(collider, shot, lambda: world_points(sheet))
    monkeypatch.setattr(sampling, "MOST_BYTES", collider.points.nbytes - 1)
    with pytest.raises(FaceDynamicsError, match=r"Grid.*too many"):
        sampled(face)


def test_cancelling_leaves_nothing_behind(face, scene, cheek):
    swell(add_ball(cheek))
    before = set(bpy.data.user_map())

    def cancel(step, done, total):
        if done > 3:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        sampled(face, progress=cancel)
    assert set(bpy.data.user_map()) == before


def test_a_collider_that_is_not_a_number_is_named(face, cheek):
    add_ball(cheek).data.vertices[0].co.x = np.nan
    with pytest.raises(FaceDynamicsError, match='"Ball" is not a number'):
        sampled(face)
