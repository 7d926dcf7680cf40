"""Writes the pages that follow from the code: ``python docs/generate.py [api] [gallery]``."""

import inspect
import io
import sys
from importlib import import_module
from pathlib import Path

import phugoid
from phugoid import examples
from phugoid.display import Chart

DOCS = Path(__file__).parent
GUIDES = {
    "phugoid": "models.md",
    "phugoid.math": "models.md",
    "phugoid.model": "models.md",
    "phugoid.engine": "models.md",
    "phugoid.recovery": "recovery.md",
    "phugoid.dispersion": "dispersion.md",
    "phugoid.solve": "solve.md",
    "phugoid.accuracy": "methods.md",
    "phugoid.aircraft": "aircraft.md",
    "phugoid.operation": "aircraft.md",
    "phugoid.stability": "stability.md",
    "phugoid.optimal": "optimal-control.md",
    "phugoid.attitude": "attitude.md",
    "phugoid.guidance": "guidance.md",
    "phugoid.guidance.exact": "guidance.md",
    "phugoid.guidance.exact.pursuit": "guidance.md",
    "phugoid.guidance.exact.parallel": "guidance.md",
    "phugoid.guidance.exact.lead": "guidance.md",
    "phugoid.guidance.exact.three_point": "guidance.md",
    "phugoid.guidance.exact.proportional": "guidance.md",
    "phugoid.guidance.exact.direct": "guidance.md",
    "phugoid.world.atmosphere": "recovery.md",
    "phugoid.world.wind": "recovery.md",
    "phugoid.world.boundary": "dispersion.md",
    "phugoid.world.rotations": "attitude.md",
    "phugoid.files.weather": "weather-files.md",
    "phugoid.files.weather.download": "weather-download.md",
    "phugoid.files.terrain": "terrain.md",
    "phugoid.files.boundary": "dispersion.md",
    "phugoid.world.population": "ground-risk.md",
    "phugoid.files.population": "ground-risk.md",
    "phugoid.files.routes": "routes.md",
    "phugoid.files.drop_test": "drop-test.md",
    "phugoid.files.logs": "logs.md",
    "phugoid.files.track": "tracks.md",
    "phugoid.files.table": "logs.md",
    "phugoid.files.gyro": "attitude.md",
    "phugoid.files.coefficients": "aircraft.md",
    "phugoid.files.daveml": "aircraft.md",
    "phugoid.studies": "scenarios.md",
}
_THUMBNAIL_PIXELS = 720


def _entry(name: str, thing: object) -> str:
    arguments = ""
    if inspect.isfunction(thing):
        parameters = inspect.signature(thing).parameters.values()
        plain = [x.name for x in parameters if x.kind == x.POSITIONAL_OR_KEYWORD]
        arguments = f"({', '.join(plain + ['...'] * (len(parameters) > len(plain)))})"
    summary = (thing.__doc__ or "").strip().split("\n")[0].replace("``", "`").replace("|", "\\|")
    return f"| `{name}{arguments}` | {summary} |"


def public_names() -> dict[str, dict[str, object]]:
    """Return the functions and classes that users may call, each under its first module."""
    found: dict[str, dict[str, object]] = {}
    seen: list[object] = []
    for package in GUIDES:
        module = import_module(package)
        found[package] = {}
        for name in module.__all__:
            thing = getattr(module, name)
            is_code = inspect.isfunction(thing) or inspect.isclass(thing)
            if is_code and thing.__module__.startswith("phugoid") and thing not in seen:
                seen.append(thing)
                found[package][name] = thing
    return found


def api() -> str:
    lines = [
        "# API reference",
        "",
        "The public names. `help(name)` gives arguments, results, units, sources and examples.",
    ]
    for package, names in public_names().items():
        lines += ["", f"## `{package}`", "", f"[Guide]({GUIDES[package]})", ""]
        lines += ["| Name | What it is |", "|---|---|"]
        lines += [_entry(name, thing) for name, thing in names.items()]
    return "\n".join(lines) + "\n"


def gallery() -> str:
    from PIL import Image

    (DOCS / "pictures").mkdir(exist_ok=True)
    lines = [
        "# Gallery",
        "",
        "`phugoid new NAME` writes an example out. Each picture is the first of its report.",
    ]
    for name, description in examples.descriptions().items():
        chapters = phugoid.run(examples.path(name)).report.chapters
        chart = next(x for chapter in chapters for x in chapter.blocks if isinstance(x, Chart))
        picture = Image.open(io.BytesIO(chart.png)).convert("RGB")
        picture.thumbnail((_THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS), Image.Resampling.LANCZOS)
        picture.quantize(256, Image.Quantize.FASTOCTREE).save(
            DOCS / "pictures" / f"{name}.png", optimize=True
        )
        lines += ["", f"## `{name}`", "", description, "", f"![{name}](pictures/{name}.png)"]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for page in sys.argv[1:] or ["api", "gallery"]:
        (DOCS / f"{page}.md").write_text({"api": api, "gallery": gallery}[page](), encoding="utf-8")
