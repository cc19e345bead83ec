from pathlib import Path

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix
from scipy.ndimage import gaussian_filter
from support.bare_heads import channel_motions, cosine, first_hits, motion, strip_keys, triangles_of
from support.rigs import world_points
from support.taking import load, write_csv

from face_dynamics.core.channels import CHANNELS, opposite
from face_dynamics.core.dynamics.reduced_model import Role
from face_dynamics.core.geometry.surface import lengths
from face_dynamics.face_dynamics_addon import mapping, muscles
from face_dynamics.face_dynamics_addon.face.face import Face
from face_dynamics.face_dynamics_addon.face.muscle_records import muscle_names
from face_dynamics.face_dynamics_addon.facial_muscles import Figure, add_facial_muscles
from face_dynamics.face_dynamics_addon.scene.character import armature_of, key_names

ops = bpy.ops.face_dynamics
TAKE = Path(__file__).parents[2] / "samples" / "take.csv"


def part(name):
    return bpy.data.objects[name]


@pytest.fixture
def sculpted(face):
    """The sample head's own motions, by channel. The head is left bare."""
    motions = channel_motions(face)
    strip_keys()
    return motions


def assert_like(face, sculpted, least=0.9):
    made = channel_motions(face)
    assert np.median([cosine(made[channel], sculpted[channel]) for channel in made]) > least
    assert np.linalg.norm(made["jawOpen"]) == pytest.approx(np.linalg.norm(sculpted["jawOpen"]), rel=0.25)


@pytest.mark.slow
def test_a_head_whose_keys_were_deleted_gets_them_though_its_lashes_kept_theirs(face, tmp_path):
    face.shape_key_clear()
    ops.add_facial_muscles()
    assert "Zygomaticus Major L" in muscle_names(face)
    rest = [world_points(obj) for obj in (face, part("Lashes"))]
    load(write_csv(tmp_path / "blink.csv", [0, 1], eyeBlinkLeft=1))
    for obj, points in zip((face, part("Lashes")), rest, strict=True):
        assert (world_points(obj) - points)[:, 2].min() < -0.004


def test_a_bare_head_gets_its_expressions_back_and_plays_a_take(face, sculpted, scene):
    rest = world_points(face)
    ops.add_facial_muscles()
    assert np.array_equal(world_points(face), rest)
    assert_like(face, sculpted)
    assert {link.channel for link in mapping.auto_map(face)} == set(CHANNELS) - {"tongueOut"}
    assert mapping.channel_of_muscle(face, "Zygomaticus Major L") == "mouthSmileLeft"
    roles = Face(face).roles()
    assert roles["Jaw Open"] is Role.EXACT and roles["Eye Blink L"] is Role.APART and roles["Mentalis"] is Role.MUSCLE

    ops.import_take(filepath=str(TAKE), regions={"BROWS", "EYES", "CHEEKS", "MOUTH"})
    scene.frame_end = 60
    ops.simulate()
    ways = []
    for frame in range(1, 60, 6):
        scene.frame_set(frame)
        ways.append(lengths(world_points(face) - rest).max())
    assert 0.003 < max(ways) < 0.06


@pytest.mark.slow
def test_a_muscle_rebuilt_from_its_force_does_not_jump(face, sculpted):
    ops.add_facial_muscles()
    assert len(muscle_names(face)) == 32
    for name in ("Zygomaticus Major L", "Pucker (Orbicularis Oris)"):
        before = motion(face, name)
        muscles.set_strength(face, name, 0.5)
        assert np.abs(motion(face, name) - before / 2).max() < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("loose", [False, True], ids=["rigged", "loose"])
def test_teeth_follow_the_jaw_lashes_the_lids_and_eyeballs_the_gaze(face, loose):
    pairs = [("Teeth", "jawOpen"), ("Gums", "jawOpen"), ("Tongue", "jawOpen")]
    pairs += [("Lashes", "eyeBlinkLeft"), ("Brows", "browInnerUp"), ("Eyes", "eyeLookOutLeft")]
    own = [motion(part(name), channel) + motion(face, channel, part(name)) for name, channel in pairs]
    strip_keys()
    if loose:
        bpy.data.objects.remove(armature_of(face))
    ops.add_facial_muscles()
    keys = {link.channel: link.target for link in mapping.auto_map(face)}
    for (name, channel), expected in zip(pairs, own, strict=True):
        assert cosine(motion(face, keys[channel], part(name)), expected) > 0.85, name
    assert not motion(face, "Jaw Open", part("Teeth"))[lengths(own[0]) == 0].any()
    assert lengths(motion(face, "Zygomaticus Major L", part("Teeth"))).max() == 0


@pytest.mark.slow
def test_lids_cover_the_eyeballs(face, sculpted):
    marks = Figure(face).find_landmarks()
    ops.add_facial_muscles(landmarks=marks.tolist())
    grid = np.stack(np.meshgrid(np.linspace(-0.012, 0.012, 25), np.linspace(-0.008, 0.008, 33)), -1).reshape(-1, 2)
    places = marks[2:4].mean(axis=0)[[0, 2]] + grid
    ball = first_hits(world_points(part("Eyes")), triangles_of(part("Eyes")), places)[:, 1]
    rest, triangles = world_points(face), triangles_of(face)
    closed = rest + motion(face, "Eye Blink L")
    before, after = (np.count_nonzero(ball < first_hits(each, triangles, places)[:, 1]) for each in (rest, closed))
    assert before > 200 and after == 0


@pytest.mark.slow
@pytest.mark.parametrize("case", ["posed", "centimetres", "mirrored", "y up"])
def test_landmarks_are_in_the_world_whatever_the_pose_scale_and_axes(face, case):
    rig = armature_of(face)
    rest, marks = world_points(face), Figure(face).find_landmarks()
    if case == "posed":
        rig.pose.bones["head"].rotation_mode = "XYZ"
        rig.pose.bones["head"].rotation_euler = (0.3, 0.8, 0.2)
    elif case == "y up":
        bpy.data.batch_remove([obj for obj in bpy.data.objects if obj != face])
        face.data.transform(Matrix.Rotation(-np.pi / 2, 4, "X"), shape_keys=True)
    else:
        rig.scale, rig.location = ((-1, 1, 1) if case == "mirrored" else (100, 100, 100)), (3, 2, 1)
    on_skull = rest[:, 2] > marks[1, 2]
    move = np.linalg.lstsq(np.c_[rest, np.ones(len(rest))][on_skull], world_points(face)[on_skull], rcond=None)[0]
    sculpted = channel_motions(face)
    if case == "mirrored":
        sculpted = {opposite(channel): shape for channel, shape in sculpted.items()}
    strip_keys()
    ops.add_facial_muscles(landmarks=(marks @ move[:3] + move[3]).tolist())
    assert_like(face, sculpted)


@pytest.mark.slow
def test_seams_do_not_tear(face, sculpted):
    mesh = bmesh.new()
    mesh.from_mesh(face.data)
    bmesh.ops.split_edges(mesh, edges=[edge for edge in mesh.edges if all(abs(v.co.x) < 1e-4 for v in edge.verts)])
    mesh.to_mesh(face.data)
    _, first, twins = np.unique(world_points(face), axis=0, return_index=True, return_inverse=True)
    assert len(first) < len(twins) - 50
    ops.add_facial_muscles()
    for moved in channel_motions(face).values():
        assert np.abs(moved - moved[first[twins.ravel()]]).max() < 1e-6


@pytest.mark.slow
def test_a_sealed_scan_stretches_and_says_so(face, sculpted):
    marks = Figure(face).find_landmarks()
    across, up = np.linspace(-0.06, 0.06, 81), marks[0, 2] + np.linspace(-0.075, 0.09, 111)
    places = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    hits = [first_hits(world_points(obj), triangles_of(obj), places)[:, 1] for obj in (face, part("Eyes"))]
    depth = gaussian_filter(np.fmin(np.fmin(*hits), marks[0, 1] + 0.09).reshape(111, 81), 1)
    corners = np.arange(depth.size).reshape(depth.shape)[:-1, :-1].reshape(-1, 1) + np.array([0, 1, 82, 81])
    bpy.data.batch_remove(list(bpy.data.objects))
    scan = bpy.data.objects.new("Scan", bpy.data.meshes.new("Scan"))
    scan.data.from_pydata(np.column_stack([places[:, 0], depth.ravel(), places[:, 1]]).tolist(), [], corners.tolist())
    bpy.context.scene.collection.objects.link(scan)

    notes = " ".join(add_facial_muscles(scan, marks).notes)
    assert "mouth has no opening" in notes and "left eye has no opening" in notes
    rest, drop = world_points(scan), -motion(scan, "Jaw Open")[:, 2]
    chin, lip = (
        lengths(rest - place).argmin() for place in (marks[1], marks[[4, 7]].mean(axis=0) + np.array([0, -0.01, 0.008]))
    )
    assert drop[chin] > 0.02 and drop[lip] < 0.15 * drop[chin]
    assert motion(scan, "Eye Blink L")[:, 2].min() < -0.005


@pytest.mark.slow
def test_keys_that_already_play_a_channel_are_kept_and_not_doubled(face):
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj != face])
    for name in set(key_names(face)) - {"jawOpen", "mouthSmileLeft"}:
        face.shape_key_remove(face.data.shape_keys.key_blocks[name])
    before = motion(face, "jawOpen")
    ops.add_facial_muscles()
    assert not {"Jaw Open", "Zygomaticus Major L"} & set(key_names(face))
    assert "Zygomaticus Major R" in muscle_names(face)
    assert np.array_equal(motion(face, "jawOpen"), before)
    with pytest.raises(RuntimeError, match="already plays every channel"):
        ops.add_facial_muscles()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda marks: 0 * marks, "different, finite|do not form"),
        (lambda marks: marks[[2, 1, 0, 4, 3, 5, 6, 7]], "do not form a face"),
        (lambda marks: np.add(marks, (0, -0.5, 0)), "not on the skin|No skin"),
        (lambda marks: marks * 100, "not on the skin|No skin|do not form"),
        (lambda marks: marks * np.nan, "NaN"),
    ],
)
def test_bad_landmarks_are_refused_and_change_nothing(face, sculpted, spoil, message):
    with pytest.raises(RuntimeError, match=message):
        ops.add_facial_muscles(landmarks=spoil(Figure(face).find_landmarks()).tolist())
    assert not any(obj.data.shape_keys for obj in bpy.data.objects if obj.type == "MESH")


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["cube", "uv_sphere", "plane"])
def test_a_mesh_with_no_face_is_refused(shape):
    getattr(bpy.ops.mesh, f"primitive_{shape}_add")()
    with pytest.raises(RuntimeError, match="No face was found"):
        ops.add_facial_muscles()
