"""Build and validate the extension's zips, one for each platform, with SciPy inside.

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
BUNDLED = {"scipy": "1.15.3"}  # runs on NumPy 1.24 (Blender 4.2) to 2.4 (Blender 5.2)
PYTHONS = ("311", "313")
PLATFORMS = {  # Blender's name, and pip's
    "linux-x64": "manylinux2014_x86_64",
    "windows-x64": "win_amd64",
    "macos-arm64": "macosx_12_0_arm64",
    "macos-x64": "macosx_10_13_x86_64",
}


def fetch_wheel(package: str, python: str, platform: str) -> Path:
    """One bundled wheel in wheels/, downloaded unless it is there."""
    version, tag = BUNDLED[package], PLATFORMS[platform]
    pattern = f"{package}-{version}-cp{python}-*{tag}*.whl"
    if not any(WHEELS.glob(pattern)):
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        target = [f"--python-version={python}", f"--platform={tag}", f"--dest={WHEELS}"]
        subprocess.run([*download, *target, f"{package}=={version}"], check=True)
    (wheel,) = WHEELS.glob(pattern)
    return wheel


def fetch_wheels(platforms: list[str]) -> list[Path]:
    """Every wheel that these platforms need."""
    return [fetch_wheel(name, python, platform) for platform in platforms for name in BUNDLED for python in PYTHONS]


def manifest_for(platforms: list[str]) -> str:
    """The manifest's text, listing these platforms and their wheels."""
    text = MANIFEST.read_text(encoding="utf-8")
    lists = {"platforms": platforms, "wheels": [f"./wheels/{wheel.name}" for wheel in fetch_wheels(platforms)]}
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
    return archive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", choices=PLATFORMS, help="build for this platform alone")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", help="folder for the zips (dist)")
    options = parser.parse_args()
    platforms = [options.platform] if options.platform else list(PLATFORMS)
    if not options.platform:
        MANIFEST.write_text(manifest_for(platforms), encoding="utf-8", newline="\n")
    for platform in platforms:
        build(platform, options.output)


if __name__ == "__main__":
    main()
