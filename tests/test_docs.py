"""The manual's examples run, its links lead somewhere, and its lists and figures are current."""

import ast
import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import av
import bpy
import pytest
from support.bare_heads import strip_keys
from support.processes import PATIENCE

from face_dynamics import cli
from face_dynamics.core.takes.formats import read_take, write_take

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests" / "released"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("samples/*.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^ *(?:face-dynamics|blender .*--command face_dynamics) (.+)", re.MULTILINE)
# The last of an option counts, so these make any example that renders a quick one.
QUICKLY = {
    "demo": ["--size", "48x32", "--frames", "1-1"],
    "render": ["--size", "48x32", "--frames", "1-1", "--samples", "1"],
}
CAPTURE_FRAMES = 12
INSTALL_AND_RUN = """
import os, runpy, sys, bpy
bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo="user_default", enable_on_install=True)
runpy.run_path(sys.argv[2], run_name="__main__")
os._exit(0)
"""


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def text_of(page):
    return page.read_text(encoding="utf-8")


def scripts_in(page):
    return [code for language, code in FENCED.findall(text_of(page)) if language == "python"]


def commands_in(page):
    return [shlex.split(line, comments=True) for line in COMMAND.findall(text_of(page).replace("\\\n", " "))]


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """The samples, with a shorter capture, and the files that the examples suppose a reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    samples = shutil.copytree(ROOT / "samples", folder / "samples", ignore=shutil.ignore_patterns("*.npz"))
    for frame in sorted(samples.glob("capture/*.png"))[CAPTURE_FRAMES:]:
        frame.unlink()
    write_take(read_take(samples / "take.csv"), folder / "MySlate_3_iPhone.csv", "live_link_face")
    (folder / "pyfeat.csv").write_text("frame,AU01,AU06,AU12\n0,0.1,0.2,0.3\n1,0.1,0.3,0.5\n2,0.2,0.4,0.8\n")
    scans = "from harness.inputs import *; write_scans(Path(sys.argv[1]), people=3)"
    subprocess.run([sys.executable, "-c", scans, folder / "scans"], cwd=ROOT / "benchmarks", check=True)
    return folder


@pytest.fixture
def at_a_readers_desk(readers_files, registered, tmp_path, monkeypatch):
    shutil.copytree(readers_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PWD", str(tmp_path))  # where Blender starts relative paths


# Each distinct script, with its name. Those of the last release run too, whether or not the manual still has them.
EXAMPLES = {
    script: f"{name_of(page)}-{number}"
    for page in (RELEASED / "examples.md", *PAGES)
    for number, script in enumerate(scripts_in(page), 1)
}


@pytest.mark.slow
@pytest.mark.parametrize("script", EXAMPLES, ids=EXAMPLES.get)
def test_the_python_examples_of_the_manual_and_of_the_release_run(script, at_a_readers_desk):
    """Each starts with the sample head active, unless it starts the extension itself."""
    if "face_dynamics.register()" in script:
        subprocess.run([sys.executable, "-c", script], check=True, timeout=PATIENCE)
        return
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.face_dynamics.add_sample_head()
    if "add_facial_muscles" in script:
        strip_keys()
    exec(compile(script, EXAMPLES[script], "exec"), {"bpy": bpy})


@pytest.mark.slow
def test_the_sample_script_of_the_release_renders_with_the_installed_zip(module_zip, tmp_path):
    script = [RELEASED / "render_take.py", "--", "sample", ROOT / "samples" / "take.csv", "out", "3", "3"]
    (tmp_path / "profile").mkdir()
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path / "profile")}
    command = [sys.executable, "-c", INSTALL_AND_RUN, module_zip, *script]
    subprocess.run(command, env=environment, cwd=tmp_path, check=True, timeout=PATIENCE)
    assert {"take.blend", "take.mp4", "take-units.csv"} <= {path.name for path in (tmp_path / "out").iterdir()}
    with av.open(tmp_path / "out" / "take.mp4") as video:
        assert [frame.width for frame in video.decode(video=0)] == [320]


@pytest.mark.slow
@pytest.mark.parametrize("page", [*filter(commands_in, PAGES)], ids=name_of)
def test_the_command_examples_run(page, at_a_readers_desk):
    for command in commands_in(page):
        if any(word.startswith("--scheduler") for word in command):  # It names a machine, so it is only parsed.
            assert cli.parser_for("face-dynamics").parse_args(command).scheduler
        else:
            assert cli.main([*command, *QUICKLY.get(command[0], [])]) == 0, command


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings_that_exist(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCED.sub("", text_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert [page.name for page in ROOT.glob("docs/*.md") if name_of(page) not in text_of(ROOT / "README.md")] == []
    manual = "".join(map(text_of, PAGES))
    assert [image.name for image in ROOT.glob("docs/images/*") if f"images/{image.name})" not in manual] == []


def test_the_python_page_lists_the_operators_that_exist(registered):
    table = text_of(ROOT / "docs" / "python.md").partition("## Operators")[2].partition("\n## ")[0]
    assert set(re.findall(r"`(\w+)\(", table)) == set(dir(bpy.ops.face_dynamics))


def reference():
    """The module, the name and the parameters of each row of the reference. Errors have no parameters."""
    sections = re.findall(r"^### `(\S+)`\n([^#]*)", text_of(ROOT / "docs" / "python-reference.md"), re.MULTILINE)
    row = re.compile(r"^\| `(\w+)(\(.*?\))?` \|", re.MULTILINE)
    return [(f"face_dynamics.{module}", *found) for module, text in sections for found in row.findall(text)]


@pytest.mark.parametrize(("module", "name", "parameters"), reference())
def test_the_reference_gives_the_real_signatures(module, name, parameters):
    namespace = vars(import_module(module))
    if not parameters:
        assert issubclass(namespace[name], Exception)
        return
    written = inspect.signature(eval(f"lambda {parameters[1:-1]}: None", dict(namespace))).parameters.values()
    real = inspect.signature(namespace[name]).parameters.values()
    assert [(each.name, each.kind) for each in written] == [(each.name, each.kind) for each in real]
    for said, each in zip(written, real, strict=True):
        assert each.default is not each.empty if said.default is ... else said.default == each.default, each.name


def test_the_reference_has_every_function_that_an_example_imports():
    imported = {
        (node.module, alias.name)
        for script in EXAMPLES
        for node in ast.walk(ast.parse(script))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("face_dynamics")
        for alias in node.names
        if callable(getattr(import_module(node.module), alias.name, None))
    }
    assert imported and imported <= {row[:2] for row in reference()}


def test_the_figures_in_the_readme_are_those_of_the_benchmarks_and_the_validation():
    number = re.compile(r"\d+(?:[.,]\d+)*")
    figures = set(number.findall(text_of(ROOT / "README.md").partition("## Figures")[2].partition("\n## ")[0]))
    measured = text_of(ROOT / "docs" / "benchmarks.md") + text_of(ROOT / "docs" / "validation.md")
    assert figures and figures <= set(number.findall(measured))
