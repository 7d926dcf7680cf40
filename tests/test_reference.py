"""`help(name)` is enough to use each public name: arguments, results, units and an example."""

import doctest
import inspect
import re
import runpy
from enum import Enum
from functools import cached_property
from pathlib import Path

import pytest

from phugoid.paths import PathAccess
from phugoid.schema.units import unit_of_key

pytestmark = pytest.mark.usefixtures("quick_compiling")

DOCS = Path(__file__).parent.parent / "docs"
PUBLIC = runpy.run_path(str(DOCS / "generate.py"))["public_names"]()
EVERY_NAME = [
    pytest.param(name, thing, id=f"{module}.{name}")
    for module, names in PUBLIC.items()
    for name, thing in names.items()
]
# What a description of a plain number must hold: its unit, or that it has none.
UNIT = re.compile(
    r"\b(in|per) (k?[mgNJ]|s|K|Pa|Hz|W|rad|1/|deg|second|metre|inch|per cent)"
    r"|\bunits?\b|dimensionless|fraction|probability|relative|ratio\b|factor|0 to 1",
    re.I,
)
ANALYSES = ("solve", "accuracy", "stability", "optimal", "attitude", "guidance", "aircraft")
NO_RESULTS = ("Aircraft", "GridLaw", "Oscillator", "ProblemPhase", "View")


def sections(thing):
    """Return the text under each heading of a NumPy-style docstring."""
    _, *parts = re.split(r"^([A-Z][\w ]+)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def descriptions(thing):
    """Return the description of each parameter and attribute."""
    found = {}
    for heading in ("Attributes", "Other Parameters", "Parameters"):
        text = sections(thing).get(heading, "")
        for names, description in re.findall(r"^(\S.*)\n((?: +.+\n?)+)", text, re.M):
            for name in names.partition(" : ")[0].split(", "):
                found[name.lstrip("*\\")] = " ".join(description.split())
    return found


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("phugoid")


def parameters(thing):
    if inspect.isclass(thing):
        if hasattr(thing, "model_fields"):
            return {key: field.annotation for key, field in thing.model_fields.items()}
        if issubclass(thing, Enum) or not (is_ours(thing.__init__) or hasattr(thing, "_fields")):
            return {}
        if "Parameters" not in sections(thing) and "Attributes" in sections(thing):
            # A result: users read it, and only phugoid makes it.
            fields = getattr(thing, "_fields", getattr(thing, "__dataclass_fields__", ()))
            hints = inspect.get_annotations(thing)
            return {name: hints.get(name) for name in fields}
    return {x.name: x.annotation for x in inspect.signature(thing).parameters.values()}


def methods(kind):
    for owner in filter(is_ours, kind.__mro__):
        for name in vars(owner):
            member = inspect.getattr_static(kind, name, None)
            is_code = isinstance(member, property | cached_property | classmethod | staticmethod)
            is_public = not name.startswith(("_", "model_post_init"))  # which is pydantic's hook
            is_default = name in getattr(kind, "__dataclass_fields__", ())
            if (is_code or inspect.isfunction(member)) and is_public and not is_default:
                found = getattr(kind, name)
                if not callable(found) or is_ours(found):
                    yield name, found


def gaps(label, thing):
    """Yield what the docstring of a function, class, method or property lacks."""
    if not inspect.getdoc(thing):
        yield f"{label} has no docstring"
        return
    if not callable(thing):
        return
    described = descriptions(thing)
    for name, annotation in parameters(thing).items():
        if name in ("self", "cls") or name[0] == "_":
            continue
        is_number = re.fullmatch(r"<class 'float'>|float( \| None)?", str(annotation))
        if name not in described:
            yield f"{label} does not describe {name}"
        elif is_number and not (unit_of_key(name) or UNIT.search(described[name])):
            yield f"{label} gives no unit for {name}"
    if inspect.isclass(thing):
        for name, method in dict(methods(thing)).items():
            yield from gaps(f"{label}.{name}", method)
    elif inspect.signature(thing).return_annotation not in (None, "None"):
        told = {"Returns", "Yields"} & sections(thing).keys()
        if not told:
            yield f"{label} does not say what it returns"


def has_example(thing):
    return ">>>" in sections(thing).get("Examples", "")


def names_in_the_guides():
    code = ""
    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        text = page.read_text(encoding="utf-8")
        code += "".join(re.findall(r"^```python\n(.*?)^```", text, re.S | re.M))
    return set(re.findall(r"(\w+)\(", code))


@pytest.mark.parametrize(("name", "thing"), EVERY_NAME)
def test_docstring_is_complete(name, thing):
    assert "; ".join(gaps(name, thing)) == ""


@pytest.mark.parametrize("module", PUBLIC)
def test_half_the_functions_and_all_in_the_guides_have_an_example(module):
    functions = {name: x for name, x in PUBLIC[module].items() if inspect.isfunction(x)}
    without = {name for name, function in functions.items() if not has_example(function)}
    assert not without & names_in_the_guides()
    assert len(without) <= len(functions) / 2


@pytest.mark.parametrize(("name", "thing"), EVERY_NAME)
def test_examples_print_what_they_show(name, thing, tmp_path, monkeypatch):
    """An example may use the name that it shows, and imports all else."""
    monkeypatch.chdir(tmp_path)
    owners = {name: thing}
    if inspect.isclass(thing):
        owners |= {f"{name}.{key}": x for key, x in methods(thing) if key in vars(thing)}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for label, owner in owners.items():
        text = inspect.getdoc(owner) or ""
        test = doctest.DocTestParser().get_doctest(text, {name: thing}, label, None, None)
        assert runner.run(test).failed == 0


@pytest.mark.parametrize(("name", "thing"), EVERY_NAME)
def test_results_of_analyses_follow_dotted_paths(name, thing):
    """A named tuple is indexed by position, and a model's own parts are no results."""
    headings = sections(thing) if inspect.isclass(thing) else {}
    is_result = "Attributes" in headings and "Parameters" not in headings
    is_analysis = thing.__module__.split(".")[1] in ANALYSES if is_result else False
    if is_analysis and not issubclass(thing, tuple | dict | Enum | Exception):
        assert issubclass(thing, PathAccess) or thing.__name__ in NO_RESULTS
