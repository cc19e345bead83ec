import bpy
import numpy as np
import pytest
from support.retargeted import retarget

from face_dynamics.core.channels import INDEX
from face_dynamics.face_dynamics_addon import mapping, muscles
from face_dynamics.face_dynamics_addon.retarget.binding import bind
from face_dynamics.face_dynamics_addon.takes.base_animation import TakePlayback

ops = bpy.ops.face_dynamics


@pytest.fixture
def play(tmp_path, scene):
    """Import a take that holds the given weights, and go to a frame inside it."""

    def play(**weights):
        weights = {"browDownLeft": 0, "browDownRight": 0, "tongueOut": 0} | weights
        rows = [["time", *weights], *([sample / 30, *weights.values()] for sample in range(12))]
        (tmp_path / "take.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        assert ops.import_take(filepath=str(tmp_path / "take.csv")) == {"FINISHED"}
        scene.frame_set(4)

    return play


def add_key(obj, name, offset=(0, 0, 1)):
    key = obj.shape_key_add(name=name, from_mix=False)
    key.value = 0
    key.data[0].co = np.add(key.data[0].co, offset)
    return key


def rig(*names):
    bpy.ops.mesh.primitive_cube_add()
    obj = bpy.context.object
    obj.shape_key_add(name="Basis")
    for name in names:
        add_key(obj, name)
    return obj


def evaluated(obj):
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get())


def points(obj):
    return np.array([obj.matrix_world @ vertex.co for vertex in evaluated(obj).data.vertices])


def rise(obj):
    """The sum of the values of a `rig`'s keys, as its mesh shows it."""
    return pytest.approx(points(obj)[0, 2] + 1, abs=1e-4)


def keys(obj):
    return obj.data.shape_keys.key_blocks


def drive(key, owner, path, expression="var"):
    driver = key.driver_add("value").driver
    driver.expression = expression
    target = driver.variables.new().targets[0]
    target.id_type, target.id, target.data_path = owner.id_type, owner, path


def add_muscle(face, name):
    place = max(points(face), key=lambda point: -point[1])
    ops.add_muscle(name=name, location=place, pull=(0, 0, 0.004), radius=0.02)


@pytest.mark.parametrize(
    "name", ["EyeBlinkLeft", "eyeBlink_L", "Eye_Blink_L", "A14_Eye_Blink_Left", "blendShape1.eyeBlink_L"]
)
def test_a_channel_matches_in_any_spelling(play, name):
    obj = rig(name)
    play(eyeBlinkLeft=0.6, eyeBlinkRight=0.1)
    assert rise(obj) == 0.6
    assert retarget(obj, eyeBlinkLeft=1, jawOpen=1).left == ("jawOpen",)


def test_no_match_is_an_error_that_changes_nothing(play):
    obj = rig("Key 1")
    with pytest.raises(RuntimeError, match="matches a channel"):
        play(jawOpen=1)
    assert not bpy.data.actions and not obj.face_dynamics_mapping.version


@pytest.mark.parametrize(("left", "right", "value"), [(0.7, 0.2, 0.5), (0.1, 0.5, -0.4)])
def test_two_channels_share_a_two_way_slider(play, left, right, value):
    obj = rig("Jaw Left-Right")
    assert "Range Min" in retarget(obj, jawLeft=0, jawRight=1).notes[0]
    assert keys(obj)[1].slider_min == 0
    play(jawLeft=left, jawRight=right)
    assert rise(obj) == value


def test_a_channel_moves_both_of_its_halves_and_a_pair_averages_on_one_key(play):
    obj = rig("browInnerUp_L", "browInnerUp_R", "mouthSmile")
    play(browInnerUp=0.3, mouthSmileLeft=1, mouthSmileRight=0.5)
    assert [key.value for key in keys(obj)[1:]] == pytest.approx([0.3, 0.3, 0.75])


def test_weights_beyond_the_slider_arrive_as_recorded(play):
    obj = rig("jawOpen")
    play(jawOpen=1.25)
    assert rise(obj) == 1
    keys(obj)[1].slider_max = 2
    bpy.context.scene.frame_set(5)
    assert rise(obj) == 1.25


def test_an_empty_key_gives_way_to_one_that_works(play):
    obj = rig("Fcl_MTH_A")
    add_key(obj, "jawOpen", (0, 0, 0))
    play(jawOpen=0.8)
    assert rise(obj) == 0.8


def test_keys_that_follow_written_keys_raise_no_note(face):
    result = retarget(face, jawOpen=1)
    assert not result.notes and [track.owner for track in result.tracks] == [face.data.shape_keys]


def test_a_key_that_follows_a_property_is_played_through_it(play):
    obj = rig("jawOpen")
    obj['my "dial"'] = 0.0
    drive(keys(obj)[1], obj, '["my \\"dial\\""]', "var * 0.1")
    play(jawOpen=0.5)
    assert rise(obj) == 0.5 and obj['my "dial"'] == pytest.approx(5)


def test_a_key_with_any_other_driver_is_named(play, capfd):
    obj = rig("jawOpen", "eyeBlinkLeft")
    drive(keys(obj)[1], obj, "location.x")
    play(jawOpen=1, eyeBlinkLeft=0.25)
    assert rise(obj) == 0.25
    assert 'Drivers control "jawOpen"' in capfd.readouterr().out


def test_a_property_named_like_a_channel_is_a_target(play):
    obj = rig()
    obj["Jaw_Open"] = 0.0
    play(jawOpen=0.5)
    assert evaluated(obj)["Jaw_Open"] == 0.5


@pytest.mark.slow
@pytest.mark.parametrize("names", [("mouthLeft", "mouthRight"), ("eyeBlinkLeft", "eyeBlinkRight"), "all"])
def test_keys_named_for_the_wrong_side_move_the_right_one(face, play, names):
    wrong = {key: key.name for key in keys(face) if names == "all" or key.name in names}
    for key in wrong:
        key.name += "~"
    for key, name in wrong.items():
        key.name = name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left")
    rest = points(face)
    play(mouthLeft=1, mouthRight=0, eyeBlinkLeft=0, eyeBlinkRight=0)
    assert (points(face) - rest)[:, 0].sum() > 0
    play(mouthLeft=0, mouthRight=0, eyeBlinkLeft=1, eyeBlinkRight=0)
    assert rest[(points(face) - rest)[:, 2].argmin(), 0] > 0


def test_a_character_that_faces_away_keeps_its_sides(face):
    (face.parent or face).rotation_euler.z = np.pi
    bpy.context.view_layer.update()
    assert all(link.channel == link.target for link in mapping.auto_map(face))


def test_a_jaw_bone_opens_a_mouth_that_has_no_jaw_key(face, play, scene):
    for obj in scene.objects:
        if obj.type == "MESH" and obj.data.shape_keys:
            for key in [key for key in keys(obj) if key.name.startswith("jaw")]:
                key.driver_remove("value")
                obj.shape_key_remove(key)
    armature = bpy.context.view_layer.objects.active = face.find_armature()
    bpy.ops.object.mode_set(mode="EDIT")
    bone = armature.data.edit_bones.new("Jaw")
    bone.head, bone.tail, bone.roll = (0, 0, 0), (0, -0.1, 0), 1.0
    bpy.ops.object.mode_set(mode="OBJECT")
    play(jawOpen=1, jawLeft=0.5, jawRight=0)
    chin = evaluated(armature).pose.bones["Jaw"].tail
    assert chin.z < -0.03 and chin.x > 0.003
    playback = TakePlayback(scene)
    read = bind(face).read_weights(np.array([4.0]), playback.evaluate, playback.base)[0]
    assert read[[INDEX["jawOpen"], INDEX["jawLeft"], INDEX["jawRight"]]] == pytest.approx([1, 0.5, 0], abs=1e-3)


def test_a_stored_mapping_gains_new_keys_and_keeps_edits(play):
    obj = rig("eyeBlinkLeft", "jawOpen")
    ops.auto_map()
    ops.remove_link()
    obj.face_dynamics_mapping.links[0].weight = 0.5
    add_key(obj, "cheekPuff")
    play(eyeBlinkLeft=1, jawOpen=0.4, cheekPuff=0.1)
    assert [key.value for key in keys(obj)[1:]] == pytest.approx([0, 0.2, 0.1])


def test_a_muscles_channel_follows_its_renaming_and_removal(face, play):
    add_muscle(face, "Twitch")
    settings = face.face_dynamics_mapping
    assert settings.muscle_channel == "NONE"
    settings.muscle_channel = "noseSneerLeft"
    muscles.rename_muscle(face, "Twitch", "Sniff")
    play(noseSneerLeft=0.7)
    assert keys(face)["Sniff"].value == keys(face)["noseSneerLeft"].value == pytest.approx(0.7)
    assert settings.muscle_channel == "noseSneerLeft"
    keys(face)["Sniff"].name = "Snort"
    play(noseSneerLeft=0.4)
    assert keys(face)["Snort"].value == pytest.approx(0.4)
    muscles.remove_muscle(face, "Snort")
    assert len(settings.links) == 52


def test_a_muscle_named_like_a_channel_maps_by_itself_until_told_not_to(face):
    add_muscle(face, "Nose_Sneer_L")
    assert {track.label for track in retarget(face, noseSneerLeft=1).tracks} == {"Nose_Sneer_L", "noseSneerLeft"}
    mapping.assign_muscle(face, "Nose_Sneer_L", None)
    assert face.face_dynamics_mapping.muscle_channel == "NONE"
    assert [track.label for track in retarget(face, noseSneerLeft=1).tracks] == ["noseSneerLeft"]


@pytest.mark.slow
def test_soft_keys_are_never_targets(face, scene):
    before = set(keys(face).keys())
    scene.frame_end = 4
    face.parent.keyframe_insert("location", frame=1)
    face.parent.location.x = 0.1
    face.parent.keyframe_insert("location", frame=3)
    ops.simulate()
    soft = min(set(keys(face).keys()) - before)
    ops.add_link()
    face.face_dynamics_mapping.links[-1].target = soft
    assert [track.label for track in retarget(face, jawOpen=1).tracks] == ["jawOpen"]


def test_a_preset_carries_links_to_another_rig_and_a_bad_one_changes_nothing(play, tmp_path):
    first, path = rig("Gape"), tmp_path / "preset.json"
    ops.add_link()
    link = first.face_dynamics_mapping.links[0]
    link.target, link.weight = "Gape", 0.3
    ops.save_mapping(filepath=str(path))
    bpy.data.objects.remove(first)
    second = rig("Gape", "jawOpen")
    ops.load_mapping(filepath=str(path))
    path.write_text(path.read_text()[:40])
    with pytest.raises(RuntimeError, match="not JSON"):
        ops.load_mapping(filepath=str(path))
    play(jawOpen=1)
    assert rise(second) == 0.3


def test_an_override_keeps_its_edits_to_a_librarys_mapping(tmp_path):
    rig("eyeBlinkLeft", "jawOpen")
    ops.auto_map()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, loaded):
        loaded.objects = ["Cube"]
    obj = loaded.objects[0].override_create()
    bpy.context.scene.collection.objects.link(obj)
    bpy.context.view_layer.objects.active = obj
    ops.remove_link()
    ops.add_link()
    link = obj.face_dynamics_mapping.links[-1]
    link.channel, link.target = "cheekPuff", "eyeBlinkLeft"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert retarget(bpy.context.object, eyeBlinkLeft=1, jawOpen=1, cheekPuff=1).matched == ("cheekPuff", "jawOpen")
