"""Habits of the source that neither ruff nor import-linter can check."""

import ast
import json
from collections import defaultdict
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent / "src" / "phugoid"
FILES = {x.relative_to(SOURCE).as_posix(): x for x in sorted(SOURCE.rglob("*.py"))}


def nodes(file, kind):
    tree = ast.parse(file.read_text(encoding="utf-8"))
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def is_several_assignments(node):
    """A swap, or another step whose values use its targets, must stay one statement."""
    target = node.targets[0]
    if not (isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple)):
        return False
    used = {ast.unparse(x) for x in ast.walk(node.value) if isinstance(x, ast.expr)}
    return used.isdisjoint(map(ast.unparse, target.elts[:-1]))


@pytest.mark.parametrize("name", FILES)
def test_one_assignment_a_line(name):
    assert [x.lineno for x in nodes(FILES[name], ast.Assign) if is_several_assignments(x)] == []


@pytest.mark.parametrize("name", FILES)
def test_no_loop_over_one_item_to_bind_a_name(name):
    loops = [x.iter for x in nodes(FILES[name], ast.comprehension | ast.For)]
    lists = [x for x in loops if isinstance(x, ast.List | ast.Tuple) and len(x.elts) == 1]
    assert [x.lineno for x in lists if not isinstance(x.elts[0], ast.Starred)] == []


def test_a_class_name_means_one_thing():
    """Only names that were released twice are used twice."""
    stored = Path(__file__).parent / "stored" / "0.1.0" / "names.json"
    released = [x.rpartition(".")[2] for x in json.loads(stored.read_text(encoding="utf-8"))]
    homes = defaultdict(list)
    for name, file in FILES.items():
        for node in nodes(file, ast.ClassDef):
            homes[node.name.lstrip("_")].append(name)
    assert {k: x for k, x in homes.items() if len(x) > max(released.count(k), 1)} == {}
