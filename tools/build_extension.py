"""Build and validate the extension's zips, one for each platform, with SciPy and the capture readers' libraries inside.

Needs the bpy module, which carries Blender's extension builder: `python tools/run.py build` sees to that.
Building for all platforms also brings the lists in blender_manifest.toml up to date.
"""

import argparse
import importlib.util
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MANIFEST = ROOT / "blender_manifest.toml"
WHEELS = ROOT / "wheels"

# Never NumPy: all extensions share one wheel folder, and ours would replace Blender's own for every one of them.
# Blender has zstandard too.
# All of these run on NumPy 1.24 (Blender 4.2) to 2.4 (Blender 5.2).
BUNDLED = {
    "scipy": "1.15.3",
    "threadpoolctl": "3.8.0",
    "pillow": "12.3.0",
    "openexr": "3.5.5",
    "lzfse": "0.4.2.post1",
    "av": "18.1.1",
    "ruamel_yaml": "0.19.1",
    "rosbags": "0.11.9",  # Of what it requires, apsw and zstd serve only ROS 2, and are left out.
    "lz4": "4.4.5",
    "typing_extensions": "4.16.0",
}
PYTHONS = ("311", "313")
PLATFORMS = {  # Blender's name, and pip's in order of preference
    "linux-x64": ("manylinux2014_x86_64", "manylinux_2_28_x86_64"),
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx_12_0_arm64", "macosx_14_0_arm64"),  # Only av needs the later one.
    "macos-x64": ("macosx_11_0_x86_64",),
}
MOST_BYTES = 150_000_000  # of one zip


def fetch_wheels(platform: str) -> list[Path]:
    """The wheels that a platform needs for both Pythons, downloaded into wheels/ unless they are there."""
    pins = [f"{package}=={version}" for package, version in BUNDLED.items()]
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    download += [f"--platform={tag}" for tag in PLATFORMS[platform]]
    WHEELS.mkdir(exist_ok=True)
    names = set()
    for python in PYTHONS:
        # Pip matches the tags. What it copies into an empty folder is its choice.
        with tempfile.TemporaryDirectory() as chosen:
            command = [*download, f"--python-version={python}", f"--find-links={WHEELS}", f"--dest={chosen}", *pins]
            if subprocess.run([*command, "--no-index"], capture_output=True).returncode:
                print(f"Downloading the libraries for {platform} and cp{python} into {WHEELS.name}/.", flush=True)
                subprocess.run(command, check=True)
            for wheel in Path(chosen).iterdir():
                names.add(wheel.name)
                if not (WHEELS / wheel.name).exists():
                    shutil.move(wheel, WHEELS)
    return [WHEELS / name for name in sorted(names)]


def manifest_for(platforms: list[str]) -> str:
    """The manifest's text, listing these platforms and their wheels."""
    text = MANIFEST.read_text(encoding="utf-8")
    wheels = sorted({wheel.name for platform in platforms for wheel in fetch_wheels(platform)})
    lists = {"platforms": platforms, "wheels": [f"./wheels/{name}" for name in wheels]}
    for key, items in lists.items():
        rows = "".join(f'    "{item}",\n' for item in items)
        text = re.sub(rf"^{key} = \[[^]]*]", f"{key} = [\n{rows}]", text, flags=re.MULTILINE)
    return text


def run_builder(*arguments: str | Path) -> None:
    """Run `blender --command extension`, which is a plain script inside the bpy module."""
    bpy = importlib.util.find_spec("bpy")
    if bpy is None or bpy.origin is None:
        sys.exit("The bpy module is not installed. Use: python tools/run.py build")
    (builder,) = Path(bpy.origin).parent.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py")
    subprocess.run([sys.executable, builder, *arguments], check=True)


def build(platform: str, folder: Path) -> Path:
    """Write one platform's zip into `folder`. It is built from a copy, whose manifest lists that platform alone."""
    manifest = manifest_for([platform])
    fields = tomllib.loads(manifest)
    archive = folder / f"{fields['id']}-{fields['version']}-{platform}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, fields["id"])
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "dist", WHEELS.name))
        (copy / MANIFEST.name).write_text(manifest, encoding="utf-8")
        (copy / WHEELS.name).mkdir()
        for wheel in fields["wheels"]:
            shutil.copy(ROOT / wheel, copy / wheel)
        run_builder("build", "--source-dir", copy, "--output-filepath", archive)
    run_builder("validate", archive)
    if archive.stat().st_size > MOST_BYTES:
        sys.exit(f"{archive.name} is over {MOST_BYTES // 10**6} MB. Bundle fewer wheels, or smaller ones.")
    return archive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", choices=PLATFORMS, help="build for this platform alone")
    parser.add_argument(
        "-o", "--output", type=Path, default=ROOT / "dist", metavar="DIR", help="where to write (default: dist)"
    )
    options = parser.parse_args()
    platforms = [options.platform] if options.platform else list(PLATFORMS)
    if not options.platform:
        MANIFEST.write_text(manifest_for(platforms), encoding="utf-8", newline="\n")
    archives = [build(platform, options.output) for platform in platforms]
    print("To install, drag the zip for your system into Blender's window:", *archives, sep="\n  ")


if __name__ == "__main__":
    main()
