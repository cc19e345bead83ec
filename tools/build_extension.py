"""Build and validate the extension's zips: one for each Python and platform, with its libraries inside.

Needs the bpy module, which carries Blender's extension builder: `python tools/run.py build` sees to that.
"""

import argparse
import email
import importlib.util
import json
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from face_dynamics.core.files import scratch_folder

ROOT = Path(__file__).resolve().parents[1]
MANIFEST = ROOT / "blender_manifest.toml"
WHEELS = ROOT / "wheels"
MOST_BYTES = 130_000_000  # of one zip

# The version of each library that pyproject.toml requires, and of each that those require.
VERSIONS = {
    "ai-edge-litert": "2.4.1",
    "apsw": "3.55.0.0",
    "av": "18.1.1",
    "backports-zstd": "1.9.0",
    "lz4": "4.4.5",
    "lzfse": "0.4.2.post1",
    "openexr": "3.5.5",
    "pillow": "12.3.0",
    "python-osc": "1.10.2",
    "rosbags": "0.11.9",
    "ruamel-yaml": "0.19.1",
    "scipy": "1.15.3",
    "threadpoolctl": "3.8.0",
    "typing-extensions": "4.16.0",
    "zstandard": "0.26.0",
}
# LiteRT requires these for its converters and tools. Its interpreter, which is all that we load, imports none.
NOT_BUNDLED = {"backports-strenum", "flatbuffers", "ml-dtypes", "protobuf", "tqdm"}


@dataclass(frozen=True)
class Platform:
    tags: tuple[str, ...]
    """Pip's names for it, in order of preference."""
    sys_platform: str
    system: str
    machine: str
    lacks: tuple[str, ...] = ()
    """The libraries that have no wheel for it. The markers in pyproject.toml leave them out."""


PLATFORMS = {  # by Blender's names
    "linux-x64": Platform(
        ("manylinux2014_x86_64", "manylinux_2_27_x86_64", "manylinux_2_28_x86_64"), "linux", "Linux", "x86_64"
    ),
    "windows-x64": Platform(("win_amd64",), "win32", "Windows", "AMD64"),
    "macos-arm64": Platform(("macosx_12_0_arm64", "macosx_14_0_arm64"), "darwin", "Darwin", "arm64"),  # 14 is av's.
    "macos-x64": Platform(("macosx_11_0_x86_64",), "darwin", "Darwin", "x86_64", lacks=("ai-edge-litert",)),
}


@dataclass(frozen=True)
class Target:
    """The Blenders that one zip for each platform serves."""

    name: str
    python: str
    first: str
    stop: str | None
    """The first Blender that it does not serve."""
    platforms: tuple[str, ...]
    provided: dict[str, tuple[str, ...]]
    """The oldest and newest versions of the libraries that those Blenders have.

    They are never bundled: all extensions share one wheel folder, and ours would replace Blender's for every one.
    """

    def serves(self, blender: Version) -> bool:
        return Version(self.first) <= blender and (self.stop is None or blender < Version(self.stop))


TARGETS = (
    Target(
        "blender-4.2-to-5.0", "3.11", "4.2.0", "5.1.0", tuple(PLATFORMS),
        {"numpy": ("1.24.3", "1.26.4"), "zstandard": ("0.16.0",)},
    ),
    Target(  # These have no build for Intel Macs.
        "blender-5.1-and-later", "3.13", "5.1.0", None, ("linux-x64", "windows-x64", "macos-arm64"),
        {"numpy": ("2.2.0", "2.4.6"), "zstandard": ("0.23.0",)},
    ),
    # A distribution builds Blender with its own Python.
    Target("debian-13", "3.13", "4.2.0", "5.1.0", ("linux-x64",), {"numpy": ("2.2.4",)}),
)  # fmt: skip


def fetch_wheels(target: Target, platform: str) -> list[Path]:
    """A wheel of each library that the target lacks, downloaded into wheels/ unless it is there."""
    left_out = {*target.provided, *PLATFORMS[platform].lacks}
    pins = [f"{package}=={version}" for package, version in VERSIONS.items() if package not in left_out]
    # Pip would choose dependencies for this machine, not for the target.
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    download += [f"--python-version={target.python}", *(f"--platform={tag}" for tag in PLATFORMS[platform].tags)]
    WHEELS.mkdir(exist_ok=True)
    with scratch_folder(WHEELS) as chosen:  # Pip matches the tags. What it copies into an empty folder is its choice.
        command = [*download, f"--find-links={WHEELS}", f"--dest={chosen}", *pins]
        if subprocess.run([*command, "--no-index"], capture_output=True).returncode:
            print(f"Downloading the libraries for {platform} and Python {target.python}.", flush=True)
            subprocess.run(command, check=True)
        return [wheel.replace(WHEELS / wheel.name) for wheel in sorted(chosen.iterdir())]


def requirements_of(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
        return email.message_from_bytes(archive.read(name)).get_all("Requires-Dist", [])


def needed_wheels(requirements: list[str], wheels: list[Path], target: Target, platform: str) -> list[Path]:
    """The wheels that these requirements lead to. Exits if one is met neither by a wheel nor by the target."""
    machine = PLATFORMS[platform]
    environment = {
        "python_version": target.python,
        "python_full_version": f"{target.python}.0",
        "os_name": "nt" if machine.sys_platform == "win32" else "posix",
        "sys_platform": machine.sys_platform,
        "platform_system": machine.system,
        "platform_machine": machine.machine,
    }
    by_name = {parse_wheel_filename(wheel.name)[0]: wheel for wheel in wheels}
    waiting, reached = [("Face Dynamics", "", text) for text in requirements], set()
    while waiting:
        asker, extra, text = waiting.pop()
        requirement = Requirement(text)
        if requirement.marker and not requirement.marker.evaluate(environment | {"extra": extra}):
            continue
        name = canonicalize_name(requirement.name)
        if name in NOT_BUNDLED:
            continue
        wheel = by_name.get(name)
        versions = (str(parse_wheel_filename(wheel.name)[1]),) if wheel else target.provided.get(name, ())
        if not versions or not all(map(requirement.specifier.contains, versions)):
            found = f"has {name} {' to '.join(versions)}" if versions else "lacks it"
            sys.exit(f"{asker} requires {text}, and {target.name} on {platform} {found}. Correct VERSIONS.")
        for wanted in ("", *requirement.extras):
            if wheel and (wheel, wanted) not in reached:
                reached.add((wheel, wanted))
                waiting += [(wheel.name, wanted, text) for text in requirements_of(wheel)]
    return sorted({wheel for wheel, _ in reached})


def manifest_for(target: Target, platform: str, wheels: list[Path]) -> str:
    """The manifest's text, with the Blenders, the platform and the wheels of one zip."""
    fields = {
        "blender_version_min": target.first,
        "blender_version_max": target.stop,
        "platforms": [platform],
        "wheels": [f"./{WHEELS.name}/{wheel.name}" for wheel in wheels],
    }
    lines = "\n".join(f"{key} = {json.dumps(value, indent=4)}" for key, value in fields.items() if value)
    return re.sub("^blender_version_min = .*", lines, MANIFEST.read_text(encoding="utf-8"), flags=re.MULTILINE)


def run_builder(*arguments: str | Path) -> None:
    """Run `blender --command extension`, which is a plain script inside the bpy module."""
    bpy = importlib.util.find_spec("bpy")
    if bpy is None or bpy.origin is None:
        sys.exit("The bpy module is not installed. Use: python tools/run.py build")
    (builder,) = Path(bpy.origin).parent.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py")
    subprocess.run([sys.executable, builder, *arguments], check=True)


def build(target: Target, platform: str, folder: Path) -> Path:
    """Write one zip into `folder`. It is built from a copy, which has a manifest and wheels of its own."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wheels = needed_wheels(project["dependencies"], fetch_wheels(target, platform), target, platform)
    manifest = manifest_for(target, platform, wheels)
    fields = tomllib.loads(manifest)
    archive = folder / f"{fields['id']}-{fields['version']}-{target.name}-{platform}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder) as scratch:
        copy = scratch / fields["id"]
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist", WHEELS.name))
        (copy / MANIFEST.name).write_text(manifest, encoding="utf-8")
        (copy / WHEELS.name).mkdir()
        for wheel in wheels:
            shutil.copy(wheel, copy / WHEELS.name)
        run_builder("build", "--source-dir", copy, "--output-filepath", archive)
    run_builder("validate", archive)
    if archive.stat().st_size > MOST_BYTES:
        sys.exit(f"{archive.name} is over {MOST_BYTES // 10**6} MB. Bundle fewer wheels, or smaller ones.")
    return archive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", choices=PLATFORMS, help="build for this platform alone")
    parser.add_argument("--blender", type=Version, metavar="VERSION", help="build for this Blender alone, such as 4.5")
    parser.add_argument("--python", metavar="VERSION", help="build for this Python alone, such as 3.11")
    parser.add_argument(
        "-o", "--output", type=Path, default=ROOT / "dist", metavar="DIR", help="where to write (default: dist)"
    )
    options = parser.parse_args()
    archives = [
        build(target, platform, options.output)
        for target in TARGETS
        if options.python in (None, target.python) and (options.blender is None or target.serves(options.blender))
        for platform in target.platforms
        if options.platform in (None, platform)
    ]
    if not archives:
        sys.exit("No zip is for that Blender, Python and platform. Add a row to TARGETS.")
    print("To install, drag the zip for your Blender and system into its window:", *archives, sep="\n  ")


if __name__ == "__main__":
    main()
