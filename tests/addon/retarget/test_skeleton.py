"""Which joints play head and eyes: by name, by shape, through constraints, or as the settings say."""

import addon_utils
import bpy
import numpy as np
import pytest
from mathutils import Matrix
from scipy.spatial.transform import Rotation
from support.figure import GAZE, Figure, animate, bones_keyed
from support.posed import TURNS, import_motion

from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.face_dynamics_addon.properties.pose import pose_settings
from face_dynamics.face_dynamics_addon.retarget.binding import bind


@pytest.fixture
def figure(scene):
    return Figure()


@pytest.mark.slow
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
    np.testing.assert_allclose(bind(figure.face).rig.skeleton.axes.T, [[0, -1, 0], [0, 0, -1], [1, 0, 0]], atol=1e-6)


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


@pytest.mark.slow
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
