"""What a job's outputs carry to a farm, and what they must not reveal."""

import io
import shutil
from pathlib import Path

import av
import bpy
import numpy as np
import pytest
import zstandard
from PIL import Image
from support.rendered import heard, needs_audio, save, write_tone

from face_dynamics.face_dynamics_addon.scene.node_trees import shader_of
from face_dynamics.face_dynamics_addon.scene.sounds import add_sound, mix_down, strips_of


def open_on_a_farm(run, rig, tmp_path):
    """Run a job for project/renders, move the project, and open the result."""
    (home := tmp_path / "project" / "renders").mkdir()
    folder, _ = run(rig, outputs=("blend",), home=home)
    assert not list(home.iterdir())
    shutil.move(folder / "a#.blend", home)
    (tmp_path / "far").mkdir()
    farm = home.parent.rename(tmp_path / "far" / "farm")
    bpy.ops.wm.open_mainfile(filepath=str(farm / "renders" / "a#.blend"))
    return farm


@needs_audio
def test_an_imported_rigs_result_moves_with_its_textures_and_holds_its_audio(run, face, take, tmp_path):
    (project := tmp_path / "project").mkdir()
    Image.new("RGB", (4, 2)).save(project / "skin.png")
    tree = face.active_material.node_tree
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(project / "skin.png"))
    tree.links.new(texture.outputs[0], shader_of(face.active_material, "BSDF_PRINCIPLED").inputs["Base Color"])
    bpy.ops.export_scene.fbx(filepath=str(project / "rig.fbx"), use_mesh_modifiers=False, bake_anim=False)
    write_tone(take.with_suffix(".wav"), [8])
    open_on_a_farm(run, project / "rig.fbx", tmp_path)
    assert [tuple(image.size) for image in bpy.data.images if image.filepath] == [(4, 2)]
    take.with_suffix(".wav").unlink()
    assert mix_down(bpy.context.scene, 1, 12, tmp_path / "mix.flac")
    assert heard(tmp_path / "mix.flac") == [8]


def test_the_result_moves_with_its_rigs_textures_and_libraries_and_renders_beside_itself(run, face, tmp_path):
    rig = save(tmp_path / "project" / "rig.blend")
    bpy.context.scene.render.filepath = "//shots/beauty_"
    Image.new("RGB", (4, 2)).save(rig.with_name("skin.png"))
    bpy.data.images.load("//skin.png").use_fake_user = True
    bpy.data.libraries.write(str(rig.with_name("props.blend")), {bpy.data.meshes.new("Prop")})
    bpy.data.meshes.remove(bpy.data.meshes["Prop"])
    with bpy.data.libraries.load(str(rig.with_name("props.blend")), link=True, relative=True) as (_, linked):
        linked.meshes = ["Prop"]
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Prop", linked.meshes[0]))
    farm = open_on_a_farm(run, save(rig), tmp_path)
    assert Path(bpy.context.scene.render.frame_path(frame=7)) == farm / "renders" / "a#-render" / "beauty_0007.png"
    assert tuple(bpy.data.images["skin.png"].size) == (4, 2)
    assert not bpy.data.meshes["Prop"].is_missing


def write_tagged(path):
    """A second with a tone in its ninth 24th, a location tag and, in a .mov, pictures."""
    times = np.arange(48000) / 48000
    tone = (20000 * np.sin(times * 3000) * (times * 24 // 1 == 8)).astype(np.int16)
    with av.open(str(path), "w") as file:
        file.metadata.update(location="+48.8577+002.2950/", artist="Ada Performer")
        audio = file.add_stream("flac" if path.suffix == ".flac" else "pcm_s16le", 48000, layout="mono")
        if path.suffix == ".mov":
            video = file.add_stream("mpeg4", 24, width=32, height=32)
            file.mux([*video.encode(av.VideoFrame(32, 32, "yuv420p")), *video.encode()])
        frame = av.AudioFrame.from_ndarray(tone[None], format="s16", layout="mono")
        frame.sample_rate = 48000
        file.mux([*audio.encode(frame), *audio.encode()])
    assert b"Ada Performer" in path.read_bytes()
    return tone


def contents(path):
    if path.suffix != ".blend":
        return path.read_bytes()
    return zstandard.ZstdDecompressor().stream_reader(path.read_bytes(), read_across_frames=True).read()


@pytest.mark.slow
@needs_audio
@pytest.mark.parametrize("suffix", [".mov", ".wav", ".flac"])
def test_outputs_hold_the_takes_samples_and_nothing_else_of_their_file(run, take, tmp_path, suffix):
    tone = write_tagged(take.with_suffix(suffix))
    folder, _ = run(outputs=("blend", "mp4"), frames=range(7, 12), size=(16, 16))
    for name in ("a#.blend", "a#.mp4"):
        for secret in ("48.8577", "Ada Performer", tmp_path.name):
            assert secret.encode() not in contents(folder / name)
    assert heard(folder / "a#.mp4") == [2]
    bpy.ops.wm.open_mainfile(filepath=str(folder / "a#.blend"))
    (sound,) = bpy.data.sounds
    with av.open(io.BytesIO(sound.packed_file.data)) as packed:
        assert not packed.streams.video
        assert np.array_equal(np.hstack([block.to_ndarray()[0] for block in packed.decode(audio=0)]), tone)


@needs_audio
@pytest.mark.slow
def test_a_rig_passes_on_neither_its_folder_nor_its_earlier_takes_video(run, face, take, tmp_path):
    (tmp_path / ("long" * 20)).mkdir()
    rig = save(tmp_path / ("long" * 20) / "private" / "rig.blend")
    for name in ("skin.png", "packed.png"):
        Image.new("RGB", (4, 2)).save(rig.with_name(name))
        bpy.data.images.load(str(rig.with_name(name))).use_fake_user = True
    bpy.data.images["skin.png"].filepath = "//skin.png"
    bpy.data.images["packed.png"].pack()
    bpy.context.scene.render.filepath = str(rig.with_name("frame"))
    bpy.data.libraries.write(str(rig.with_name("props.blend")), {bpy.data.materials.new("Prop")})
    bpy.ops.wm.append(directory=str(rig.with_name("props.blend") / "Material"), filename="Prop", set_fake=True)
    write_tagged(rig.with_name("earlier.mov"))
    bpy.ops.face_dynamics.import_take(filepath=shutil.copy(take, str(rig.with_name("earlier.csv"))))
    bpy.data.sounds[0].pack()
    home = rig.parent / "renders"
    home.mkdir()
    folder, _ = run(save(rig), outputs=("blend", "frames", "gltf", "heat", "units"), home=home, size=(16, 16))
    for path in filter(Path.is_file, folder.rglob("*")):
        for secret in ("48.8577", "long/private", tmp_path.name):
            assert secret.encode() not in contents(path), path
    bpy.ops.wm.open_mainfile(filepath=shutil.move(str(folder / "a#.blend"), home))
    assert [tuple(image.size) for image in bpy.data.images if image.filepath] == [(4, 2)] * 2


def write_silent(path):
    with av.open(str(path), "w") as file:
        file.metadata["location"] = "+48.8577+002.2950/"
        video = file.add_stream("mpeg4", 24, width=32, height=32)
        file.mux([*video.encode(av.VideoFrame(32, 32, "yuv420p")), *video.encode()])
    return path


def test_a_video_with_no_audio_track_is_not_a_takes_sound(scene, face, take):
    write_silent(take.with_suffix(".mov"))
    bpy.ops.face_dynamics.import_take(filepath=str(take))
    assert not bpy.data.sounds and not strips_of(scene)
    assert "no audio in line.mov" in face.face_dynamics_takes.takes[0].summary


@needs_audio
def test_a_packed_video_with_no_audio_track_stays_out_of_the_farm_copy(run, scene, face, tmp_path):
    add_sound(scene, write_tone(tmp_path / "tone.wav", [2]), "Reference", 1).filepath = str(
        write_silent(tmp_path / "reference.mov")
    )
    bpy.data.sounds[0].pack()
    folder, _ = run(save(tmp_path / "rig.blend"), outputs=("blend",))
    assert b"48.8577" not in contents(folder / "a#.blend")
    bpy.ops.wm.open_mainfile(filepath=str(folder / "a#.blend"))
    assert not bpy.data.sounds and not strips_of(bpy.context.scene)
