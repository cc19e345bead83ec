"""`face-dynamics model`, on scans exported from the shipped model."""

import shutil
import struct

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.depth_scenes import Performer, capture_of, head_pose, render, shipped_model, torso

from face_dynamics.cli import main
from face_dynamics.core.channels import INDEX
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.geometry.surface import lengths, vertex_normals
from face_dynamics.core.model import scans
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.model.mesh_files import read_mesh
from face_dynamics.core.model.scan_folders import find_people
from face_dynamics.core.model.scans import model_from_scans
from face_dynamics.core.tracking.tracker import track

FILES = {
    "Neutral": [],
    "Jaw_Open": ["jawOpen"],
    "eyeBlink_L": ["eyeBlinkLeft"],
    "eyeBlink_R": ["eyeBlinkRight"],
    "mouthSmile": ["mouthSmileLeft", "mouthSmileRight"],
}
CENTIMETRES_Z_UP = 100 * Rotation.from_euler("xz", [90, 140], degrees=True).as_matrix().T


def write_obj(path, points, faces):
    lines = [f"v {x:.6g} {y:.6g} {z:.6g}" for x, y, z in points.tolist()]
    path.write_text("\n".join(lines + ["f " + " ".join(f"{corner + 1}/1" for corner in face) for face in faces]))


def write_ply(path, points, faces, form="binary_little_endian"):
    header = (
        f"ply\nformat {form} 1.0\ncomment a scan\nelement vertex {len(points)}\n"
        "property float x\nproperty float y\nproperty float32 z\nproperty uchar red\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nproperty short flags\nend_header\n"
    )
    rows = [("fffB", [*point, 9]) for point in points.tolist()]
    rows += [(f"B{len(face)}ih", [len(face), *face, 7]) for face in faces]
    if form == "ascii":
        body = "\n".join(" ".join(map(str, row)) for _, row in rows).encode()
    else:
        body = b"".join(struct.pack(("<" if "little" in form else ">") + layout, *row) for layout, row in rows)
    path.write_bytes(header.encode() + body)


def export(folder, people=3, axes=CENTIMETRES_Z_UP, polygons=None, write=write_obj, restless=False):
    polygons = shipped_model().polygons if polygons is None else polygons
    random = np.random.default_rng(0)
    for seed in range(people):
        person = Performer(seed, size=1 + 0.05 * seed)
        (folder / f"person {seed}").mkdir(parents=True)
        for stem, channels in FILES.items():
            points = person.neutral + sum(person.shapes[INDEX[channel]] for channel in channels)
            if restless:
                points = Rotation.from_rotvec(random.normal(0, 0.1, 3)).apply(points) + random.normal(0, 0.01, 3)
            path = folder / f"person {seed}" / f"{stem}.{write.__name__[-3:]}"
            write(path, (points + seed) @ axes, polygons.tolist())
    return folder


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return export(tmp_path_factory.mktemp("scans"))


@pytest.fixture
def folder(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "scans")


def assert_in_head_space(model):
    """Against the shipped model, by where and how the face moves, as the vertices may be fewer."""
    assert model.mean[model.mean[:, 2].argmax()] == pytest.approx([0, 0, 0.1], abs=0.004)
    assert vertex_normals(model.mean, model.triangles)[model.mean[:, 2].argmax(), 2] > 0.8
    for channel in ("jawOpen", "eyeBlinkLeft", "mouthSmileLeft", "mouthSmileRight"):
        found = []
        for each in (model, shipped_model()):
            shape = each.expressions()[INDEX[channel]]
            most = (lengths(shape) * each.outer) ** 8
            found.append([np.average(field, axis=0, weights=most) for field in (each.mean, shape)])
        place, offset = lengths(np.subtract(*found))
        assert place < 0.008, channel
        assert offset < 0.004, channel


def test_the_command_builds_a_model_that_tracks_one_of_its_people(folder, tmp_path, capsys):
    shutil.copy(folder / "person 0/Jaw_Open.obj", folder / "person 0/yawn.obj")
    (folder / "person 2/eyeBlink_L.obj").unlink()
    assert main(["model", str(folder), "-o", str(tmp_path / "model.npz")]) == 0
    said = capsys.readouterr()
    assert "3 people" in said.out
    assert "not tracked: browDownLeft" in said.err
    assert "average: eyeBlinkLeft" in said.err
    assert "no channel: yawn" in said.err

    model = load_model(tmp_path / "model.npz")
    assert_in_head_space(model)
    assert model.has_channel.sum() == 5
    assert not model.expressions(np.ones(2))[~model.has_channel].any()

    person, jaw = Performer(1), np.sin(np.linspace(0, np.pi, 20)).clip(0) ** 4 * 0.6
    poses = [head_pose(yaw) for yaw in range(20)]
    depths = [render([person.mesh(p, jawOpen=w), torso(p)], 1.5, 0.0005) for p, w in zip(poses, jaw, strict=True)]
    take = track(capture_of(depths), model).take
    assert np.abs(take.weights[:, INDEX["jawOpen"]] - jaw).max() < 0.15
    errors = Rotation.from_quat(take.rotations) * Rotation.concatenate([pose.rotation for pose in poses]).inv()
    assert np.degrees(errors.magnitude()).max() < 4


@pytest.mark.slow
def test_a_mirrored_mask_in_millimetres_on_a_restless_head_comes_out_right(tmp_path):
    shipped = shipped_model()
    mask = shipped.triangles[(shipped.outer & (shipped.mean[:, 2] > 0.02))[shipped.triangles].all(axis=1)]
    export(tmp_path, axes=np.diag([1000, 1000, -1000]), polygons=mask, write=write_ply, restless=True)
    model, notes = model_from_scans(tmp_path)
    assert_in_head_space(model)
    assert any("swapped" in note for note in notes)
    assert lengths(model.expressions()[:, model.mean[:, 1] > 0.09]).max() < 0.0005


def test_facewarehouses_numbers_become_channels(tmp_path):
    for tester in ("Tester_1", "Tester_2"):
        for part, stem, count in (("Blendshape", "shape", 47), ("TrainingPose", "pose", 20)):
            (tmp_path / tester / part).mkdir(parents=True)
            for number in range(count):
                (tmp_path / tester / part / f"{stem}_{number}.obj").touch()
    person = find_people(tmp_path)[1]
    numbers = {link.channel: int(link.target.removeprefix("shape_")) for link in person.links}
    assert person.neutral == tmp_path / "Tester_2/Blendshape/shape_0.obj"
    expected = {"eyeBlinkLeft": 1, "jawOpen": 22, "noseSneerLeft": 43, "noseSneerRight": 43, "cheekSquintRight": 46}
    assert numbers.items() >= expected.items()
    (tmp_path / "Tester_2/Blendshape/shape_47.obj").touch()
    with pytest.raises(FaceDynamicsError, match="not from shape_0 to shape_46"):
        find_people(tmp_path)


@pytest.mark.parametrize("form", ["obj", "ascii", "binary_little_endian", "binary_big_endian"])
def test_meshes_keep_their_vertex_order_and_mixed_faces_become_triangles(tmp_path, form):
    points, faces = np.arange(18.0).reshape(6, 3)[::-1] / 4, [[4, 1, 2, 3], [0, 1, 4]]
    path = tmp_path / ("scan.obj" if form == "obj" else "scan.PLY")
    write_obj(path, points, faces) if form == "obj" else write_ply(path, points, faces, form)
    read, triangles = read_mesh(path)
    assert np.array_equal(read, points)
    assert triangles.tolist() == [[4, 1, 2], [4, 2, 3], [0, 1, 4]]
    path.write_bytes(path.read_bytes()[: 20 if form == "obj" else -9])
    with pytest.raises(FaceDynamicsError, match="scan"):
        read_mesh(path)


def rewrite(pattern, change):
    def spoil(folder):
        for path in folder.glob(pattern):
            points, faces = read_mesh(path)
            write_obj(path, change(points), faces.tolist())

    return spoil


def shuffled(points):
    return np.random.default_rng(0).permutation(points)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (shutil.rmtree, "is not a folder"),
        (lambda top: [shutil.rmtree(top / f"person {n}") for n in (1, 2)], "one person"),
        (lambda top: (top / "person 1/Neutral.obj").unlink(), "person 1 has no neutral"),
        (lambda top: (top / "person 1/rest.ply").touch(), "more than one neutral"),
        (lambda top: [path.unlink() for path in top.glob("*/Jaw*")], "Nobody has a jawOpen"),
        (lambda top: shutil.copy(top / "person 0/Neutral.obj", top / "person 0/Jaw_Open.obj"), "does not differ"),
        (lambda top: (top / "person 0/Jaw_Open.obj").write_text("v 1 2 nan"), "Jaw_Open.obj is not a readable mesh"),
        (rewrite("person 0/Jaw*", lambda points: points[1:]), "Jaw_Open.obj has 4,933 vertices"),
        (rewrite("person 1/Neutral.obj", shuffled), "Neutral.obj does not match"),
        (rewrite("person 1/mouth*", shuffled), "mouthSmile.obj does not match"),
        (rewrite("person 0/[NJ]*", lambda points: points * (1, 1, 0.02)), "No human face"),
    ],
)
def test_bad_scans_are_named_and_nothing_is_written(folder, tmp_path, capsys, spoil, message):
    spoil(folder)
    assert main(["model", str(folder), "-o", str(tmp_path / "model.npz")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "model.npz").exists()


def test_scans_over_the_limit_are_refused(exported, monkeypatch):
    monkeypatch.setattr(scans, "MOST_PEOPLE_TIMES_VERTICES", 9000)
    with pytest.raises(FaceDynamicsError, match="the limit for 3 people is 3,000"):
        model_from_scans(exported)


def test_the_model_is_never_written_over_a_scan(folder):
    scan = folder / "person 0/Neutral.obj"
    before = scan.read_bytes()
    assert main(["model", str(folder), "-o", str(scan)]) == 1
    assert scan.read_bytes() == before
