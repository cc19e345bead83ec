"""The manual's examples run, its links lead somewhere, and its lists and figures are current."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import bpy
import pytest
from support.bare_heads import strip_keys

from face_dynamics import cli
from face_dynamics.core.takes.formats import read_take, write_take

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("samples/*.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^ *(?:face-dynamics|blender .*--command face_dynamics) (.+)", re.MULTILINE)
# The last of an option counts, so these make any example that renders a quick one.
QUICKLY = {
    "demo": ["--size", "48x32", "--frames", "1-1"],
    "render": ["--size", "48x32", "--frames", "1-1", "--samples", "1"],
}
CAPTURE_FRAMES = 12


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
    scans = "from everything_inputs import *; write_scans(Path(sys.argv[1]), people=3)"
    subprocess.run([sys.executable, "-c", scans, folder / "scans"], cwd=ROOT / "benchmarks", check=True)
    return folder


@pytest.fixture
def at_a_readers_desk(readers_files, registered, tmp_path, monkeypatch):
    shutil.copytree(readers_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PWD", str(tmp_path))  # where Blender starts relative paths


@pytest.mark.parametrize("page", [*filter(scripts_in, PAGES)], ids=name_of)
def test_the_python_examples_run(page, at_a_readers_desk):
    """Each starts with the sample head active, unless it starts the extension itself."""
    for script in scripts_in(page):
        if "face_dynamics.register()" in script:
            subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
            continue
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        bpy.ops.face_dynamics.add_sample_head()
        if "add_facial_muscles" in script:
            strip_keys()
        exec(compile(script, f"an example in {name_of(page)}", "exec"), {"bpy": bpy})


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


def test_the_figures_in_the_readme_are_those_of_the_benchmarks():
    number = re.compile(r"\d+(?:[.,]\d+)*")
    figures = set(number.findall(text_of(ROOT / "README.md").partition("## Figures")[2].partition("\n## ")[0]))
    assert figures and figures <= set(number.findall(text_of(ROOT / "docs" / "benchmarks.md")))
