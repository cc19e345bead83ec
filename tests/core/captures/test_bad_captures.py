"""Damaged, oversized and mistaken input: a named frame is skipped, or there is an error that says why."""

import random
import re
import shutil
import sqlite3
import struct
import time
import tracemalloc
import zipfile
import zlib
from contextlib import closing

import lzfse
import numpy as np
import pytest
from PIL import Image
from support import depth_files as files

from face_dynamics.core.captures import checks
from face_dynamics.core.captures.capture import Frame, Skipped
from face_dynamics.core.captures.readers import open_capture
from face_dynamics.core.errors import FaceDynamicsError

SCENE = files.scene()


def skipped(path):
    frames = list(open_capture(path).frames())
    assert len(frames) == len(SCENE)
    return {frame.index: frame.reason for frame in frames if isinstance(frame, Skipped)}


@pytest.mark.parametrize("kind", ["png", "tiff", "exr", "npy", "biwi", "tum", "record3d_exr"])
@pytest.mark.parametrize("kept", [0, 0.6])
@pytest.mark.parametrize("index", [0, 2])
def test_a_frame_that_is_cut_short_is_skipped_and_named(kind, kept, index, tmp_path):
    files.WRITERS[kind](tmp_path, SCENE)
    frames = [path for path in tmp_path.rglob("*.*") if any(map(str.isdigit, path.name))]
    victim = sorted(frames, key=lambda path: (len(path.name), path.name))[index]
    data = victim.read_bytes()
    victim.write_bytes(data[: int(kept * len(data))])
    reasons = skipped(tmp_path)
    assert list(reasons) == [index] and victim.name in reasons[index]


@pytest.mark.parametrize(
    ("kind", "mark", "name"), [("r3d", b"bvx2", "2.depth"), ("bag", b"\x04\x22\x4d\x18", "Frame 2")]
)
def test_damage_inside_a_recording_costs_only_that_frame(kind, mark, name, tmp_path):
    path = files.WRITERS[kind](tmp_path, SCENE)
    data = bytearray(path.read_bytes())
    place = data.index(mark, data.index(b"rgbd/2")) if kind == "r3d" else data.rindex(mark, 0, data.rindex(mark))
    data[place + 4 : place + 12] = b"\xff" * 8
    path.write_bytes(data)
    reasons = skipped(path)
    assert list(reasons) == [2] and name in reasons[2]


@pytest.mark.parametrize("kind", ["db3", "db3_zstd", "db3_raw"])
def test_a_damaged_message_in_a_database_costs_only_that_frame(kind, tmp_path):
    path = files.DIALECTS[kind](tmp_path, SCENE)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE messages SET data = substr(data, 1, 60) WHERE timestamp BETWEEN 1e8 AND 1.2e8")
    reasons = skipped(path)
    assert list(reasons) == [2] and "Frame 2" in reasons[2]
    assert [frame.time for frame in open_capture(path).frames()] == pytest.approx(files.TIMES, abs=0.003)


def test_a_query_in_a_database_is_not_run(tmp_path):
    path = files.db3(tmp_path, SCENE)
    with closing(sqlite3.connect(path)) as database:
        database.executescript("ALTER TABLE topics RENAME TO real; CREATE VIEW topics AS SELECT * FROM real")
    with pytest.raises(FaceDynamicsError, match="no RealSense depth stream"):
        open_capture(path)


@pytest.mark.parametrize("kind", ["r3d", "bag", "db3"])
def test_a_recording_that_breaks_off_before_its_index_is_named(kind, tmp_path):
    path = files.DIALECTS[kind](tmp_path, SCENE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(FaceDynamicsError, match=f"take.{kind} is damaged"):
        open_capture(tmp_path)


def test_a_video_that_ends_before_its_stated_length_says_so(tmp_path):
    *frames, last = open_capture(files.mkv(tmp_path, SCENE, seconds=5)).frames()
    assert [type(frame) for frame in frames] == [Frame] * len(SCENE)
    assert "of its 5.0 seconds" in last.reason


def test_a_chosen_zip_or_bag_is_not_passed_over_for_the_frames_beside_it(tmp_path):
    (tmp_path / "downloads").mkdir()
    downloads = files.png(tmp_path / "downloads", SCENE)
    with pytest.raises(FaceDynamicsError, match="Unpack it"):
        open_capture(shutil.move(shutil.make_archive(tmp_path / "other", "zip", downloads), downloads))
    with pytest.raises(FaceDynamicsError, match="no RealSense depth stream"):
        open_capture(files.bag(downloads, SCENE, "Color_0"))


def test_a_kinect_recording_that_breaks_off_gives_the_frames_before_the_break(tmp_path):
    path = files.mkv(tmp_path, SCENE)
    path.write_bytes(path.read_bytes()[: -files.WIDTH * files.HEIGHT])
    assert [frame.depth[100, 150] for frame in open_capture(path).frames() if isinstance(frame, Frame)] == [
        600,
        601,
        602,
    ]


def test_one_wrong_bit_in_a_png_is_noticed(tmp_path):
    victim = files.png(tmp_path, SCENE) / "frame9.png"
    data = bytearray(victim.read_bytes())
    data[len(data) // 2] ^= 1
    victim.write_bytes(data)
    assert "checksum" in skipped(tmp_path)[1]


def test_a_frame_of_another_size_or_kind_is_skipped(tmp_path):
    files.png(tmp_path, [SCENE[0], SCENE[1][:100], SCENE[2].astype(np.uint8), SCENE[3]])
    reasons = skipped(tmp_path)
    assert list(reasons) == [1, 2] and "320x100" in reasons[1] and "8-bit" in reasons[2]


@pytest.mark.parametrize(
    ("mode", "suffix", "kind"),
    [
        ("L", "png", "8-bit grey"),
        ("RGB", "png", "8-bit colour"),
        ("P", "png", "-bit colour"),
        ("RGB", "jpg", "8-bit colour"),
        ("L", "tif", "8-bit grey"),
        ("RGB", "tif", "colour"),
    ],
)
def test_pictures_of_depth_are_refused_with_the_reason(mode, suffix, kind, tmp_path):
    for number in range(3):
        Image.fromarray((SCENE[0] // 8).astype(np.uint8)).convert(mode).save(tmp_path / f"{number}.{suffix}")
    files.write_open3d(tmp_path)
    with pytest.raises(FaceDynamicsError, match=f"0.{suffix} is .*{kind}, not depth"):
        open_capture(tmp_path)


def test_an_exr_is_depth_if_it_is_grey_and_not_if_it_has_colour(tmp_path):
    depth = files.metres(SCENE[0])
    files.write_open3d(tmp_path)
    files.write_exr(tmp_path / "0.exr", R=depth, G=depth, B=depth, A=np.ones_like(depth))
    assert next(open_capture(tmp_path).frames()).depth[100, 150] == np.float32(0.6)
    files.write_exr(tmp_path / "0.exr", R=depth, G=depth / 2, B=depth)
    with pytest.raises(FaceDynamicsError, match="colour, not depth"):
        open_capture(tmp_path)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda folder: None, "not a depth capture"),
        (lambda folder: (folder / "depth_data.bin").write_bytes(bytes(99)), "Live Link Face.*proprietary.*CSV"),
        (lambda folder: files.bag(folder, SCENE, "Color_0"), "no RealSense depth stream"),
        (lambda folder: files.mkv(folder, SCENE, ["IR"]), "no raw DEPTH track"),
        (lambda folder: np.save(folder / "0.npy", np.array([[{}, {}]] * 2)), "array of object.*not depth"),
        (lambda folder: np.save(folder / "0.npy", np.ones((9, 9, 3))), r"\(9, 9, 3\), not depth"),
        (lambda folder: (folder / "depth.txt").write_text("1.0 ../0.png"), "line 1.*outside"),
        (lambda folder: (folder / "depth.txt").write_text("1.0 0.png\nsoon 1.png"), "line 2.*soon"),
    ],
)
def test_what_is_not_a_capture_is_an_error_that_says_why(write, message, tmp_path):
    write(tmp_path)
    with pytest.raises(FaceDynamicsError, match=message):
        open_capture(tmp_path)


def huge_png(folder):
    data = bytearray((files.png(folder, SCENE[:1]) / "frame8.png").read_bytes())
    data[16:24] = struct.pack(">II", 60000, 60000)
    data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
    (folder / "frame8.png").write_bytes(data)


def huge_r3d(folder):
    with zipfile.ZipFile(files.r3d(folder, []), "a") as archive:
        archive.writestr("rgbd/0.depth", (b"bvxn" + struct.pack("<II", 1 << 31, 0)) * 4 + b"bvx$")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (huge_png, "60000x60000 pixels"),
        (
            lambda folder: (folder / "0_depth.bin").write_bytes(struct.pack("<4i", 40000, 40000, 16 * 10**8, 0)),
            "40000x",
        ),
        (lambda folder: files.write_exr(folder / "0.exr", Z=np.zeros((4000, 4000), np.float16)), "4000x4000 pixels"),
        (huge_r3d, "limit of 48 MB"),
    ],
)
def test_a_small_file_that_would_unpack_beyond_the_limits_is_refused(write, message, tmp_path):
    write(tmp_path)
    with pytest.raises(FaceDynamicsError, match=message):
        open_capture(tmp_path)


def test_lzfse_blocks_that_understate_their_size_are_not_all_unpacked(tmp_path):
    block = lzfse.compress(bytes(16 << 20))[:-4]
    lying = block[:4] + struct.pack("<I", 4 * files.WIDTH * files.HEIGHT // 16) + block[8:]
    (files.r3d_unpacked(tmp_path, SCENE) / "rgbd/2.depth").write_bytes(lying * 16 + b"bvx$")
    tracemalloc.start()
    try:
        assert list(skipped(tmp_path)) == [2]
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_a_chunk_of_a_bag_that_would_unpack_beyond_the_limit_is_skipped(tmp_path):
    path = files.bag(tmp_path, [*SCENE[:3], np.zeros((8400, 8400), np.uint16)])
    assert "limit of 128 MB" in skipped(path)[3]


@pytest.mark.parametrize("kind", ["png", "tum", "r3d", "bag", "db3"])
def test_too_many_frames_are_refused_on_opening(kind, tmp_path, monkeypatch):
    files.DIALECTS[kind](tmp_path, SCENE)
    monkeypatch.setattr(checks, "MOST_FRAMES", 3)
    with pytest.raises(FaceDynamicsError, match="more than 3 frames"):
        open_capture(tmp_path)


def mutated(data, chance):
    """Changed where the headers and indexes are, which is near its ends or its words; or anywhere."""
    near, words = min(len(data), 200), [word.end() for word in re.finditer(rb"[a-z]{3,}", data)] or [0]
    by_a_word = (chance.choice(words) + chance.randrange(-24, 24)) % len(data)
    by_an_end = chance.randrange(-near, near) % len(data)
    place = chance.choice([by_a_word, by_a_word, by_an_end, by_an_end, chance.randrange(len(data))])
    patch = chance.choice([chance.randbytes(1), b"\xff\xff\xff\x7f", bytes(4), b"-", b"9e999", b"NaN", b"[", b"\n"])
    replaced = chance.choice([len(patch)] * 4 + [0, 9, len(data)])
    return data[:place] + patch + data[place + replaced :]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow's, of damaged TIFF tags
@pytest.mark.parametrize("kind", files.DIALECTS)
def test_mutated_files_give_sound_frames_or_our_error_in_bounded_time_and_memory(kind, tmp_path):
    files.DIALECTS[kind](tmp_path, SCENE)
    paths, chance, noticed = sorted(path for path in tmp_path.rglob("*") if path.is_file()), random.Random(kind), 0
    list(open_capture(tmp_path).frames())  # so that no library is imported while time and memory are measured
    tracemalloc.start()
    try:
        for _ in range(40):
            path = chance.choice(paths)
            original = path.read_bytes()
            path.write_bytes(mutated(original, chance))
            start = time.thread_time()
            try:
                frames = list(open_capture(tmp_path).frames())
            except FaceDynamicsError:
                frames = []
            assert time.thread_time() - start < 20  # far above any pause to collect garbage
            assert tracemalloc.get_traced_memory()[1] < 2 * checks.MOST_FRAME_BYTES
            times = [frame.time for frame in frames]
            assert np.isfinite(times).all() and (np.diff(times) > 0).all()
            sound = [frame for frame in frames if isinstance(frame, Frame)]
            for frame in sound:
                assert np.isfinite(frame.depth).all() and frame.depth.min() >= 0 and frame.camera.fx > 0 < frame.unit
            noticed += len(sound) < len(SCENE)
            path.write_bytes(original)
    finally:
        tracemalloc.stop()
    assert noticed and not skipped(tmp_path)
