"""Small captures in every container, laid out as their makers write them.

Each writer takes a new folder and frames of millimetres (uint16), and gives the capture's own path. All record CAMERA.
"""

import io
import json
import sqlite3
import struct
import zipfile
from contextlib import closing
from functools import partial

import lzfse
import numpy as np
import OpenEXR
import zstandard
from PIL import Image
from rosbags.rosbag1 import Writer

WIDTH, HEIGHT = 320, 288  # an Azure Kinect's smallest mode
CAMERA = FX, FY, CX, CY = 252.0, 254.0, 161.5, 140.25
TIMES = (0.0, 0.04, 0.11, 0.15)


def scene(count=4):
    """A box before a sloping wall, with a hole. No two frames are alike, and none is symmetric."""
    frames = []
    for number in range(count):
        depth = np.tile(1500 + np.arange(WIDTH, dtype=np.uint16), (HEIGHT, 1))
        depth[60:160, 100:180] = 600 + number
        depth[5:20, 10:40] = 0
        frames.append(depth)
    return frames


def metres(depth, hole=np.nan):
    return np.where(depth > 0, depth / 1000, hole).astype(np.float32)


def jpeg(picture):
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def write_open3d(folder, camera=CAMERA, size=(WIDTH, HEIGHT), name="intrinsics.json", **more):
    fx, fy, cx, cy = camera
    fields = {"width": size[0], "height": size[1], "intrinsic_matrix": [fx, 0, 0, 0, fy, 0, cx, cy, 1]}
    (folder / name).write_text(json.dumps(fields | more))


def write_ros(folder, distortion=(0, 0, 0, 0, 0), model="plumb_bob"):
    (folder / "camera.yaml").write_text(
        f"image_width: {WIDTH}\nimage_height: {HEIGHT}\ncamera_name: depth\n"
        f"camera_matrix:\n  rows: 3\n  cols: 3\n  data: [{FX}, 0, {CX}, 0, {FY}, {CY}, 0, 0, 1]\n"
        f"distortion_model: {model}\n"
        f"distortion_coefficients:\n  rows: 1\n  cols: {len(distortion)}\n  data: {list(distortion)}\n"
    )


def write_opencv(folder):
    (folder / "camera.yml").write_text(
        "%YAML:1.0\n---\ncameraMatrix: !!opencv-matrix\n   rows: 3\n   cols: 3\n   dt: d\n"
        f"   data: [ {FX:.8e}, 0., {CX:.8e}, 0.,\n       {FY:.8e}, {CY:.8e}, 0., 0., 1. ]\n"
    )


def write_apple(folder):
    rows = {f"IntrinsicMatrix.{n}": str(row) for n, row in enumerate([(FX, 0, CX), (0, FY, CY), (0, 0, 1)])}
    (folder / "DepthMetadata.json").write_text(json.dumps([{"Width": WIDTH, "Height": HEIGHT, **rows}] * 2))


def azure_calibration():
    parameters = [(CX + 96.5) / 512, (CY + 90.5) / 512, FX / 512, FY / 512, *[0] * 10]
    camera = {"Purpose": "CALIBRATION_CameraPurposeDepth", "Intrinsics": {"ModelParameters": parameters}}
    return json.dumps({"CalibrationInformation": {"Cameras": [camera]}}).encode()


def write_azure(folder):
    (folder / "calibration.json").write_bytes(azure_calibration())


def write_exr(path, **channels):
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}, channels).write(str(path))


def _images(save, calibrate):
    def write(folder, frames):
        for number, depth in enumerate(frames, 8):  # 10 follows 9
            save(folder / f"frame{number}", depth)
        calibrate(folder)
        return folder

    return write


def _png(stem, depth):
    Image.fromarray(depth).save(f"{stem}.png")


png = _images(_png, write_open3d)
tiff = _images(lambda stem, depth: Image.fromarray(depth).save(f"{stem}.tif", compression="tiff_lzw"), write_ros)
exr = _images(lambda stem, depth: write_exr(f"{stem}.exr", Z=metres(depth, np.inf)), write_opencv)
npy = _images(lambda stem, depth: np.save(stem, metres(depth, 9999).astype(float)), write_open3d)


def tum(folder, frames):
    (folder / "depth").mkdir()
    lines = ["# depth maps", "# timestamp filename"]
    for time, depth in zip(TIMES, frames, strict=True):
        stamp = f"{1305031102.160407 + time:.6f}"
        Image.fromarray(depth * 5).save(folder / "depth" / f"{stamp}.png")
        lines.append(f"{stamp} depth/{stamp}.png")
    (folder / "depth.txt").write_text("\n".join(lines) + "\n")
    write_open3d(folder)
    return folder


def biwi(folder, frames):
    for number, depth in enumerate(frames, 3):
        flat, data = depth.ravel(), struct.pack("<ii", WIDTH, HEIGHT)
        for run in np.split(flat, np.flatnonzero((flat[:-1] > 0) & (flat[1:] == 0)) + 1):
            filled = run[run > 0]
            data += struct.pack("<ii", len(run) - len(filled), len(filled)) + filled.astype("<i2").tobytes()
        (folder / f"frame_{number:05}_depth.bin").write_bytes(data)
    rest = "0 0 0 0\n\n1 0 0\n0 1 0\n0 0 1\n\n0 0 0\n\n640 480\n"
    (folder / "depth.cal").write_text(f"{FX} 0 {CX}\n0 {FY} {CY}\n0 0 1\n\n{rest}")
    (folder / "rgb.cal").write_text(f"517 0 160\n0 517 144\n0 0 1\n\n{rest}")
    return folder


def record3d_metadata():
    fx, fy, cx, cy = 3 * FX, 3 * FY, 3 * CX + 1, 3 * CY + 1  # The colour image is three times the size.
    return {
        "w": 3 * WIDTH, "h": 3 * HEIGHT, "dw": WIDTH, "dh": HEIGHT, "fps": 60, "frameTimestamps": TIMES,
        "K": [fx, 0, 0, 0, fy, 0, cx, cy, 1], "perFrameIntrinsicCoeffs": [[fx, fy, cx, cy]] * len(TIMES),
    }  # fmt: skip


def record3d_exr(folder, frames, metadata=None):
    (folder / "depth").mkdir()
    for number, depth in enumerate(frames):
        write_exr(folder / "depth" / f"{number}.exr", R=metres(depth))
    (folder / "metadata.json").write_text(json.dumps(metadata or record3d_metadata()))
    return folder


def r3d(folder, frames, metadata=None):
    with zipfile.ZipFile(folder / "take.r3d", "w") as archive:
        members = {f"rgbd/{n}.depth": lzfse.compress(metres(depth).tobytes()) for n, depth in enumerate(frames)}
        for name, data in {"metadata": json.dumps(metadata or record3d_metadata()), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return folder / "take.r3d"


def r3d_unpacked(folder, frames):
    path = r3d(folder, frames)
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder)
    path.unlink()
    return folder


def bag(folder, frames, stream="Depth_0", compression="LZ4", pictures=()):
    def sized(data):
        return struct.pack("<I", len(data)) + data

    def header(time):
        return struct.pack("<III", 0, 360, round(time * 1e9)) + sized(b"0") + struct.pack("<II", HEIGHT, WIDTH)

    writer = Writer(folder / "take.bag")
    if compression:
        writer.set_compression(Writer.CompressionFormat[compression])
    writer.chunk_threshold = WIDTH * HEIGHT  # a chunk for each frame
    with writer:
        units, info, images = (
            writer.add_connection(f"/device_0/sensor_0/{topic}", kind, msgdef="uint8 data", md5sum="0")
            for topic, kind in (
                ("option/Depth Units/value", "std_msgs/msg/Float32"),
                (f"{stream}/info/camera_info", "sensor_msgs/msg/CameraInfo"),
                (f"{stream}/image/data", "sensor_msgs/msg/Image"),
            )
        )
        writer.write(units, 1, struct.pack("<f", 0.00025))
        lens = sized(b"Brown Conrady") + struct.pack("<I5d9d", 5, *[0] * 5, FX, 0, CX, 0, FY, CY, 0, 0, 1)
        writer.write(info, 1, header(0) + lens + bytes(193))
        for number, (time, depth) in enumerate(zip(TIMES, frames, strict=True)):
            pixels = sized(b"mono16") + struct.pack("<BI", 0, 2 * WIDTH) + sized((depth * 4).astype("<u2").tobytes())
            writer.write(images, 1500 + round(time * 1e9) + number % 2 * 2_000_000, header(time) + pixels + bytes(4))
        topic, kind = "/device_0/sensor_1/Color_0/image/data", "sensor_msgs/msg/Image"
        colour = pictures and writer.add_connection(topic, kind, msgdef="uint8 data", md5sum="0")
        for time, picture in pictures:
            pixels = sized(b"bgr8") + struct.pack("<BI", 0, 3 * WIDTH) + sized(picture[..., ::-1].tobytes())
            writer.write(colour, 1500 + round(time * 1e9), header(time) + pixels + bytes(4))
    return folder / "take.bag"


def db3(folder, frames, compression="png", lens="model=Brown Conrady;coeffs=0,0,0,0,0", pictures=()):
    """Version 2.59 of the RealSense SDK compresses frames as PNG, and 2.58 every message with zstd."""

    def message(*fields):
        data = b""
        for field in fields:
            field = field.encode() + b"\0" if isinstance(field, str) else field
            data += bytes(-len(data) % 4)
            data += struct.pack("<I", len(field)) + field if isinstance(field, bytes) else struct.pack("<I", field)
        return (zstandard.compress if compression == "zstd" else bytes)(b"\0\1\0\0" + data)

    camera = f"width={WIDTH};height={HEIGHT};fx={FX};ppx={CX};fy={FY};ppy={CY};{lens}"
    rows = [("Depth_0/camera_info", 0, message(camera)), ("option/Depth_Units/value", 0, message("0.000250"))]
    for number, (time, depth) in enumerate(zip(TIMES, frames, strict=True)):
        arrival, counts = 1500 + round(time * 1e9) + number % 2 * 2_000_000, (depth * 4).astype("<u2")
        if compression == "png":
            Image.fromarray(counts).save(file := io.BytesIO(), "PNG")
            image = message(0, arrival, "Depth", "16UC1; compressedDepth png", bytes(12) + file.getvalue())
            rows.append(("Depth_0/image/data/compressedDepth", arrival, image))
        else:  # The byte order is one byte after the encoding's name, in what is otherwise padding.
            image = message(0, arrival, "Depth", HEIGHT, WIDTH, "mono16", 2 * WIDTH, counts.tobytes())
            rows.append(("Depth_0/image/data", arrival, image))
        details = f"Frame number={number};timestamp_domain=Hardware Clock;timestamp={360815 + 1000 * time:f};"
        rows.append(("Depth_0/image/metadata", arrival, message(details)))
    for time, picture in pictures:
        arrival = 1500 + round(time * 1e9)
        image = message(0, arrival, "Color", HEIGHT, WIDTH, "rgb8", 3 * WIDTH, picture.tobytes())
        rows.append(("Color_0/image/data", arrival, image))
        rows.append(("Color_0/image/metadata", arrival, message(f"timestamp={360815 + 1000 * time:f};")))
    topics = list(dict.fromkeys(topic for topic, _, _ in rows))
    with closing(sqlite3.connect(folder / "take.db3")) as database, database:
        database.execute("CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT)")
        database.execute(
            "CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB)"
        )
        database.executemany("INSERT INTO topics VALUES (?, '/device_0/sensor_0/' || ?)", enumerate(topics))
        database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", [(topics.index(t), *r) for t, *r in rows])
    return folder / "take.db3"


def mkv(folder, frames, titles=("IR", "DEPTH"), seconds=1, pictures=()):
    def element(name, *parts):
        """EBML: an identifier, a length, and bytes or numbers."""
        body = b"".join(part if isinstance(part, bytes) else part.to_bytes(4) for part in parts)
        return bytes.fromhex(name) + (1 << 56 | len(body)).to_bytes(8) + body

    bitmap = struct.pack("<IiiHH4sI16x", 40, WIDTH, HEIGHT, 1, 16, b"b16g", 2 * WIDTH * HEIGHT)
    size = element("e0", element("b0", WIDTH), element("ba", HEIGHT))
    video = element("83", 1), element("86", b"V_MS/VFW/FOURCC"), element("63a2", bitmap), size
    tracks = [element("ae", element("d7", n), element("536e", t.encode()), *video) for n, t in enumerate(titles, 1)]
    if pictures:
        motion_jpeg = element("83", 1), element("86", b"V_MJPEG"), size
        tracks.append(element("ae", element("d7", 9), element("536e", b"COLOR"), *motion_jpeg))
    attached = element("466e", b"calibration.json"), element("4660", b"application/octet-stream")
    segment = [
        element("1549a966", element("2ad7b1", 1000), element("4489", struct.pack(">d", 1e6 * seconds))),  # microseconds
        element("1654ae6b", *tracks),
        element("1941a469", element("61a7", *attached, element("465c", azure_calibration()))),
    ]
    for time, depth in zip(TIMES, frames, strict=True):
        images = [(depth if title == "DEPTH" else depth // 7).astype(">u2").tobytes() for title in titles]
        blocks = [element("a3", bytes([0x80 | n, 0, 0, 0x80]), image) for n, image in enumerate(images, 1)]
        segment.append(element("1f43b675", element("e7", 463945 + round(time * 1e6)), *blocks))
    for time, picture in pictures:
        block = element("a3", bytes([0x89, 0, 0, 0x80]), jpeg(picture))
        segment.append(element("1f43b675", element("e7", 463945 + round(time * 1e6)), block))
    (folder / "take.mkv").write_bytes(element("1a45dfa3", element("4282", b"matroska")) + element("18538067", *segment))
    return folder / "take.mkv"


WRITERS = {
    "png": png, "tiff": tiff, "exr": exr, "npy": npy, "biwi": biwi,
    "tum": tum, "record3d_exr": record3d_exr, "r3d": r3d, "bag": bag, "db3": db3, "mkv": mkv,
}  # fmt: skip
DIALECTS = WRITERS | {
    "png_apple": _images(_png, write_apple),
    "png_azure": _images(_png, write_azure),
    "r3d_unpacked": r3d_unpacked,
    "bag_bz2": partial(bag, compression="BZ2"),
    "bag_raw": partial(bag, compression=None),
    "db3_zstd": partial(db3, compression="zstd"),
    "db3_raw": partial(db3, compression=None),
}
"""These reach every parser. Those with no checksum let the fuzz test's damage through to the inner ones."""
UNTIMED = ("png", "png_apple", "png_azure", "tiff", "exr", "npy", "biwi")
