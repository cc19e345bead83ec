"""benchmarks/everything.py times all that a user can run. It checks the same of the rows that it has measured."""

import ast
import runpy
from pathlib import Path

import bpy

from face_dynamics.cli import SUBCOMMANDS

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def test_every_operator_is_timed_in_a_session(registered):
    nodes = list(ast.walk(ast.parse((BENCHMARKS / "harness" / "sessions.py").read_text(encoding="utf-8"))))
    presses = (node.args for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "press")
    loops = (node.iter.elts for node in nodes if isinstance(node, ast.For) and isinstance(node.iter, ast.Tuple))
    timed = {name.value for names in (*presses, *loops) for name in names if isinstance(name, ast.Constant)}
    assert set(dir(bpy.ops.face_dynamics)) - timed == set()


def test_every_command_is_timed():
    timed = runpy.run_path(str(BENCHMARKS / "everything.py"))["COMMANDS"]
    assert {module.__name__.rpartition(".")[2] for module in SUBCOMMANDS} - timed.keys() == {"render_job"}
