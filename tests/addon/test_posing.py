import addon_utils
import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mathutils import Matrix
from posed import TURNS, UPRIGHT, carried_by, degrees_apart, import_motion, in_world, looks, points_at, turn_between
from scipy.spatial.transform import Rotation

from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.takes.take import unmeasured
from face_dynamics.face_dynamics_addon import posing
from face_dynamics.face_dynamics_addon.pose_settings import pose_settings
from face_dynamics.face_dynamics_addon.scene.playback import Playback

MODES = ["QUATERNION", "AXIS_ANGLE", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]
FRAMES = np.arange(1.0, 6)
SHIFTS = np.array([[0, 0, 0], [0.02, 0, 0], [0, 0.01, 0], [0, 0, 0.02], [-0.01, 0.005, 0.01]])
GAZE = looks(5, eyeLookOutLeft=[0, 0.5, 0, 0, 1], eyeLookOutRight=[0, 0, 0, 0.4, 0], eyeLookUpRight=[0, 0, 0.5, 0, 0.3])
SIGHTS = {  # As yaw to the left, and pitch upwards.
    "L": 0.61 * np.array([[0, 0], [0.5, 0], [0, 0], [0, 0], [1, 0]]),
    "R": 0.61 * np.array([[0, 0], [0, 0], [0, 0.5], [-0.4, 0], [0, 0.3]]),
}


class Figure:
    """The sample head, with the vertices of its skull and eyeballs."""

    def __init__(self):
        bpy.ops.face_dynamics.add_sample_head()
        self.face = bpy.context.object
        self.rig = self.face.parent
        self.meshes = list(self.rig.children)
        self.parts = {"head": (self.face, carried_by(self.face, "head"))}
        for side in "LR":
            ball = next(obj for obj in self.meshes if f"eye.{side}" in obj.vertex_groups)
            self.parts[side] = ball, carried_by(ball, f"eye.{side}")
        self.rest = {part: self.points(part, 1) for part in self.parts}

    def points(self, part, frame):
        obj, vertices = self.parts[part]
        return points_at(obj, int(frame))[vertices]

    def edit(self, change):
        bpy.context.view_layer.objects.active = self.rig
        bpy.ops.object.mode_set(mode="EDIT")
        change(self.rig.data.edit_bones)
        bpy.ops.object.mode_set(mode="OBJECT")
        bpy.context.view_layer.objects.active = self.face

    def strip_armature(self):
        """A face with no bones, whose eyeballs are its children, with their origins on the floor."""
        for side in "LR":
            mesh = bpy.data.meshes.new("Ball")
            mesh.from_pydata(self.rest[side].tolist(), [], [])
            ball = bpy.data.objects.new("Ball", mesh)
            bpy.context.collection.objects.link(ball)
            ball.parent = self.face
            self.parts[side] = ball, slice(None)
        self.face.modifiers.clear()
        for obj in (self.rig, *(obj for obj in self.meshes if obj != self.face)):
            bpy.data.objects.remove(obj)
        bpy.context.view_layer.update()

    def play(self, turns=TURNS, shifts=None, gaze=None):
        """Key what `pose_tracks` asks for, and keep what the body did before."""
        bpy.context.view_layer.update()
        self.body = [self.points("head", frame) for frame in FRAMES]
        playback, held = Playback(bpy.context.scene), {}

        def base(owner, path, index, frames):
            if (owner, path, index) not in held:
                held[owner, path, index] = playback.base(owner, path, index, frames)
            return held[owner, path, index]

        self.base = base
        posed = posing.pose_tracks(
            self.face, FRAMES, turns.as_quat() if turns else unmeasured(5, 4), shifts, gaze, base
        )
        for track in posed.tracks:
            for frame, value in zip(FRAMES, track.values, strict=True):
                track.owner.path_resolve(track.path)[track.index] = value
                track.owner.keyframe_insert(track.path, index=track.index, frame=frame)
        return posed

    def axes(self, points):
        """The true left, up and forward of a skull, however it is placed or mirrored."""
        rest = self.rest["head"]
        placing = np.linalg.lstsq(rest - rest.mean(axis=0), points - points.mean(axis=0), rcond=None)[0].T
        up, forward = (way / np.linalg.norm(way) for way in (placing @ UPRIGHT).T[1:])
        return np.column_stack([np.cross(up, forward), up, forward])

    def assert_head_turned(self, within=0.05):
        for frame, body, turn in zip(FRAMES, self.body, TURNS, strict=True):
            found = turn_between(body, self.points("head", frame))
            assert degrees_apart(found, in_world(turn, self.axes(body))) < within

    def assert_eyes_look(self, sides="LR"):
        """`sides` are the eyeballs that are on the true left and right."""
        for part, side in zip(sides, "LR", strict=True):
            pupil = np.argsort(self.rest[part][:, 1])[:1]
            pupil = np.flatnonzero(self.rest[part][:, 1] < self.rest[part][pupil, 1] + 1e-3)
            for frame, (yaw, pitch) in zip(FRAMES, SIGHTS[side], strict=True):
                ball = self.points(part, frame)
                sight = (ball[pupil].mean(axis=0) - ball.mean(axis=0)) @ self.axes(self.points("head", frame))
                wanted = [np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)]
                np.testing.assert_allclose(sight / np.linalg.norm(sight), wanted, atol=0.02)

    def assert_reads_back(self, shifts=None):
        def evaluate(owner, path, index, frames):
            return [(bpy.context.scene.frame_set(int(frame)), owner.path_resolve(path)[index])[1] for frame in frames]

        turns, found, gaze = posing.read_pose(self.face, FRAMES, evaluate, self.base)
        assert degrees_apart(Rotation.from_quat(turns), TURNS).max() < 0.01
        np.testing.assert_allclose(found, unmeasured(5, 3) if shifts is None else shifts, atol=1e-4)
        np.testing.assert_allclose(gaze, GAZE, atol=1e-3)

    def pivot(self, bone, frame):
        bpy.context.scene.frame_set(int(frame))
        return np.array(self.rig.matrix_world @ self.rig.pose.bones[bone].head)


@pytest.fixture
def figure(scene):
    return Figure()


def animate(part, seed, reach=0.4):
    """Key a bone or object to turn some way, in whatever mode it has."""
    rng, start = np.random.default_rng(seed), part.matrix_basis.copy()
    channel = {"QUATERNION": "quaternion", "AXIS_ANGLE": "axis_angle"}.get(part.rotation_mode, "euler")
    for frame in (1, 5):
        part.matrix_basis = start @ Matrix(Rotation.from_rotvec(rng.uniform(-reach, reach, 3)).as_matrix()).to_4x4()
        part.keyframe_insert(f"rotation_{channel}", frame=frame)


def bones_keyed(posed):
    return {track.group for track in posed.tracks}


@settings(max_examples=12)
@given(
    seed=st.integers(0, 999),
    modes=st.lists(st.sampled_from(MODES), min_size=4, max_size=4),
    scale=st.sampled_from([1, 0.01, 30]),
    mirrored=st.booleans(),
    inherits=st.booleans(),
    local=st.booleans(),
)
def test_head_and_eyes_add_to_the_body_whatever_the_axes_modes_and_placing(
    seed, modes, scale, mirrored, inherits, local
):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    figure, rng = Figure(), np.random.default_rng(seed)

    def scramble(bones):
        for bone in bones:
            bone.tail, bone.roll = np.array(bone.head) + rng.normal(size=3) / 20, rng.uniform(-3, 3)
            bone.use_local_location = local
        bones["head"].use_inherit_rotation = inherits

    figure.edit(scramble)
    rig, names = figure.rig, ["neck", "head", "eye.L", "eye.R"]
    rig.location, rig.rotation_euler = rng.normal(size=3) * scale, rng.uniform(-3, 3, 3)
    rig.scale = (-scale if mirrored else scale, scale, scale)
    for name, mode in zip(names, modes, strict=True):
        rig.pose.bones[name].rotation_mode = mode
        rig.pose.bones[name].lock_rotation = (rng.random(3) < 0.5).tolist()
    animate(rig.pose.bones["neck"], seed)
    animate(rig.pose.bones["head"], seed + 1)
    places = [figure.pivot("head", frame) for frame in FRAMES]

    assert not figure.play(TURNS, SHIFTS, GAZE).notes
    figure.assert_head_turned()
    figure.assert_eyes_look("RL" if mirrored else "LR")
    for frame, place, body, shift in zip(FRAMES, places, figure.body, SHIFTS, strict=True):
        np.testing.assert_allclose((figure.pivot("head", frame) - place) @ figure.axes(body) / scale, shift, atol=5e-4)
    figure.assert_reads_back(SHIFTS)


@pytest.mark.parametrize("share", [0, 0.35, 1])
def test_the_neck_makes_its_share_of_the_turn(figure, share):
    pose_settings(figure.face).neck_share = share
    figure.play()
    figure.assert_head_turned()
    bpy.context.scene.frame_set(2)
    neck = figure.rig.pose.bones["neck"]
    turned = Rotation.from_matrix((neck.matrix @ neck.bone.matrix_local.inverted()).to_3x3())
    np.testing.assert_allclose(turned.as_rotvec(), [0, 0, 0.5 * share], atol=1e-4)


@pytest.mark.parametrize("turn", [(90, 0, 0), (0, 0, 180), (0, 0, 40), (-90, 0, 90)])
@pytest.mark.parametrize("eyes", [True, False])
def test_a_face_is_read_from_its_shape_when_its_rotation_was_applied(figure, turn, eyes):
    if not eyes:
        figure.edit(lambda bones: [bones.remove(bones[name]) for name in ("eye.L", "eye.R")])
    matrix = Matrix(Rotation.from_euler("xyz", turn, degrees=True).as_matrix()).to_4x4()
    figure.rig.data.transform(matrix)
    figure.face.data.transform(matrix, shape_keys=True)
    figure.play()
    figure.assert_head_turned(within=0.2)


def test_bones_with_no_telling_names_are_found_by_skin_and_place(figure):
    for bone in list(figure.rig.data.bones):
        bone.name = "Bone"
    figure.play(gaze=GAZE)
    figure.assert_head_turned()
    figure.assert_eyes_look()


def test_eyes_that_are_named_for_the_wrong_side_play_their_true_one(figure):
    for old, new in (("eye.L", "spare"), ("eye.R", "eye.L"), ("spare", "eye.R")):
        figure.rig.data.bones[old].name = new
    figure.play(gaze=GAZE)
    figure.assert_eyes_look()


@pytest.mark.parametrize("holder", [False, True])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_a_face_with_no_armature_turns_as_an_object_and_its_eyes_stay_in_their_sockets(figure, holder, mode):
    figure.strip_armature()
    top = figure.face
    if holder:
        top = figure.face.parent = bpy.data.objects.new("Group", None)
        bpy.context.collection.objects.link(top)
    top.rotation_euler, top.scale, top.location = (0.3, np.pi / 2, 2), (3, 3, 3), (1, 2, 3)
    top.rotation_mode = mode
    animate(top, 0)
    posed = figure.play(gaze=GAZE)
    assert {track.owner for track in posed.tracks} == {top, figure.parts["L"][0], figure.parts["R"][0]}
    figure.assert_head_turned()
    figure.assert_eyes_look()
    gaps = [np.linalg.norm(figure.points("L", at).mean(axis=0) - figure.points("R", at).mean(axis=0)) for at in FRAMES]
    assert np.ptp(gaps) < 0.02
    figure.assert_reads_back()


def test_a_head_far_above_its_origin_turns_in_place(figure):
    figure.strip_armature()
    for obj in (figure.face, *figure.face.children):
        obj.data.transform(Matrix.Translation((0, 0, 1.6)), shape_keys=True)
        obj.data.update()
    figure.play(gaze=GAZE)
    figure.assert_head_turned()
    for frame, body in zip(FRAMES, figure.body, strict=True):
        assert np.linalg.norm(figure.points("head", frame).mean(axis=0) - body.mean(axis=0)) < 0.08
    figure.assert_reads_back()


def connect_head(bones):
    bones["neck"].tail = bones["head"].head
    bones["head"].use_connect = True


def test_a_connected_head_is_shifted_by_its_neck(figure):
    figure.edit(connect_head)
    start = figure.pivot("head", 1)
    figure.play(shifts=SHIFTS)
    figure.assert_head_turned()
    np.testing.assert_allclose([(figure.pivot("head", at) - start) @ UPRIGHT for at in FRAMES], SHIFTS, atol=5e-4)


def test_a_connected_neck_leans_for_a_shift_and_leaves_the_body_alone(figure):
    def connect_all(bones):
        connect_head(bones)
        chest = bones["neck"].parent = bones.new("torso")
        chest.head, chest.tail = np.array(bones["neck"].head) - [0, 0, 0.2], bones["neck"].head
        bones["neck"].use_connect = True

    figure.edit(connect_all)
    start = figure.pivot("head", 1)
    posed = figure.play(shifts=SHIFTS)
    figure.assert_head_turned()
    assert bones_keyed(posed) == {"neck", "head"}
    assert "leans" in posed.notes[0]
    assert (figure.pivot("head", 2) - start)[0] == pytest.approx(0.02, abs=0.002)


def empty(name):
    obj = bpy.data.objects.new(name, None)
    bpy.context.collection.objects.link(obj)
    return obj


@pytest.mark.parametrize("bone", ["head", "neck", "eye.L"])
@pytest.mark.parametrize("cause", ["driver", "constraint"])
def test_a_driven_or_constrained_bone_is_named_and_not_keyed(figure, bone, cause):
    held = figure.rig.pose.bones[bone]
    if cause == "driver":
        held.driver_add("rotation_quaternion", 1).driver.type = "AVERAGE"
    else:
        held.constraints.new("DAMPED_TRACK").target = empty("Far")
    posed = figure.play(gaze=GAZE)
    (note,) = posed.notes
    assert f'"{bone}"' in note
    assert bone not in bones_keyed(posed)
    if bone == "neck":
        figure.assert_head_turned()


@pytest.mark.parametrize("kind", ["COPY_ROTATION", "COPY_TRANSFORMS"])
@pytest.mark.parametrize("space", ["WORLD", "LOCAL"])
def test_a_bone_that_copies_a_control_is_turned_through_it(figure, kind, space):
    def add_control(bones):
        control = bones.new("handle")
        control.head, control.tail, control.roll = bones["head"].head, bones["head"].tail, bones["head"].roll

    figure.edit(add_control)
    copy = figure.rig.pose.bones["head"].constraints.new(kind)
    copy.target, copy.subtarget, copy.owner_space, copy.target_space = figure.rig, "handle", space, space
    assert bones_keyed(figure.play()) == {"neck", "handle"}
    figure.assert_head_turned()


def test_settings_overrule_what_is_found(figure):
    chosen = pose_settings(figure.face)
    chosen.head.bone, chosen.left_eye.bone, chosen.right_eye.bone = "neck", "eye.R", "eye.L"
    assert chosen.version == 1
    assert "head" not in bones_keyed(figure.play(gaze=GAZE))
    figure.assert_head_turned()
    figure.assert_eyes_look("RL")
    chosen.up, chosen.forward = "-Z", "+X"
    np.testing.assert_allclose(posing.head_axes(figure.face).T, [[0, -1, 0], [0, 0, -1], [1, 0, 0]], atol=1e-6)


def test_eye_range_sets_how_far_a_full_look_turns(figure):
    pose_settings(figure.face).eye_range = 0.2
    figure.play(None, gaze=GAZE)
    np.testing.assert_allclose(
        turn_between(figure.rest["L"], figure.points("L", 5)).as_rotvec(), [0, 0, 0.2], atol=1e-3
    )


def test_settings_that_cannot_be_met_are_refused_by_name(figure):
    chosen = pose_settings(figure.face)
    chosen.head.bone = "skull"
    with pytest.raises(FaceDynamicsError, match='"skull"'):
        figure.play()
    chosen.head.bone, chosen.up, chosen.forward = "", "+Z", "-Z"
    with pytest.raises(FaceDynamicsError, match="both lie along Z"):
        figure.play()
    chosen.version = 2
    with pytest.raises(FaceDynamicsError, match="newer"):
        figure.play()


def test_what_was_not_measured_is_not_keyed(figure):
    base = Playback(bpy.context.scene).base
    nothing = posing.pose_tracks(figure.face, FRAMES, unmeasured(5, 4), unmeasured(5, 3), unmeasured(5, 52), base)
    assert not nothing.tracks
    turns, shifts, gaze = TURNS.as_quat(), SHIFTS.copy(), GAZE.copy()
    turns[2] = shifts[2] = gaze[2] = np.nan
    tracks = posing.pose_tracks(figure.face, FRAMES, turns, shifts, gaze, base).tracks
    assert {tuple(np.isnan(track.values)) for track in tracks} == {(False, False, True, False, False)}
    assert all(np.isnan(part).all() for part in posing.read_pose(figure.face, FRAMES, base, base))


def test_a_take_with_no_head_motion_leaves_an_animated_head_alone(figure, tmp_path):
    animate(figure.rig.pose.bones["head"], 0)
    before = [figure.points("head", frame) for frame in FRAMES]
    import_motion(tmp_path, weights=looks(5, tongueOut=0))
    np.testing.assert_allclose([figure.points("head", frame) for frame in FRAMES], before, atol=1e-6)


def test_a_second_take_adds_to_the_body_and_not_to_the_first(figure, tmp_path):
    animate(figure.rig.pose.bones["neck"], 0)
    figure.body = [figure.points("head", frame) for frame in FRAMES]
    import_motion(tmp_path, TURNS.inv())
    import_motion(tmp_path, TURNS)
    figure.assert_head_turned()


def test_with_eye_bones_and_gaze_keys_the_eyeball_turns_once_and_the_lids_follow(figure, tmp_path):
    key = figure.face.data.shape_keys.key_blocks["eyeLookDownLeft"]
    key.value = 1
    by_key = turn_between(figure.rest["L"], figure.points("L", 1))
    key.value = 0
    import_motion(tmp_path, weights=looks(2, eyeLookDownLeft=[0, 1]))
    assert by_key.as_rotvec()[0] > 0.3
    assert degrees_apart(turn_between(figure.points("L", 1), figure.points("L", 2)), by_key) < 0.1
    assert (points_at(figure.face, 2) - points_at(figure.face, 1))[:, 2].min() < -0.001


@pytest.fixture
def rigified(figure):
    """The sample head, skinned to a generated Rigify human."""
    addon_utils.enable("rigify", default_set=True)
    bpy.ops.object.armature_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    rig = bpy.context.object
    eyes = [(each.data.bones[f"{stem}.L"].head_local + each.data.bones[f"{stem}.R"].head_local) / 2
            for each, stem in ((rig, "ORG-eye"), (figure.rig, "eye"))]  # fmt: skip
    groups = {"head": "DEF-spine.006", "neck": "DEF-spine.004", "eye.L": "ORG-eye.L", "eye.R": "ORG-eye.R"}
    for obj in figure.meshes:
        obj.parent, obj.location, obj.modifiers[0].object = rig, eyes[0] - eyes[1], rig
        for group in obj.vertex_groups:
            group.name = groups.get(group.name, "DEF-spine.003")
    for side in "LR":
        rig.data.bones[f"ORG-eye.{side}"].use_deform = True
    figure.rig = rig
    yield figure
    addon_utils.disable("rigify", default_set=True)


def test_rigify_is_played_on_its_controls(rigified, tmp_path):
    rig = rigified.rig
    rig.rotation_euler.z = 2
    for seed, name in enumerate(("torso", "chest", "neck", "head")):
        animate(rig.pose.bones[name], seed, reach=0.2)
    for follow in (0.0, 1.0):
        rig.pose.bones["torso"]["head_follow"] = follow
        rig.update_tag()
        body = rig.animation_data.action
        rig.animation_data.action = body.copy()
        posed = rigified.play(gaze=GAZE)
        assert not posed.notes
        assert bones_keyed(posed) == {"neck", "head", "eye.L", "eye.R"}
        rigified.assert_head_turned()
        rigified.assert_eyes_look()
        rigified.assert_reads_back()
        rig.animation_data.action = body
        for side in "LR":
            rig.pose.bones[f"eye.{side}"].location = 0, 0, 0
        bpy.context.scene.frame_set(1)

    bpy.context.view_layer.objects.active = rigified.face
    import_motion(tmp_path, TURNS)
    rigified.assert_head_turned()
