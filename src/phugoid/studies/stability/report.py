"""The report of a stability study."""

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from matplotlib.figure import Figure

from phugoid.display import Chapter, Chart, DataTable, Headline, Report, Text, format_number
from phugoid.stability import Mode, StepQuality
from phugoid.stability.linear import figures as pictures
from phugoid.stability.linear.figures import mode_title
from phugoid.stability.linear.qualities import level_name
from phugoid.studies.stability.analysis import Analysis, Motion, Response
from phugoid.studies.stability.figures import draw_steps, draw_sweep

Block = Text | DataTable | Chart

# For each control surface, the outputs that are drawn.
_DRAWN = {
    "elevator": ("alpha", "q", "theta", "airspeed"),
    "aileron": ("p", "phi", "beta", "r"),
    "rudder": ("p", "phi", "beta", "r"),
}
_BODE = {"elevator": ("alpha", "q", "theta"), "aileron": ("p", "phi"), "rudder": ("beta", "r")}
_STEADY = {"alpha": "°", "q": "°/s", "gamma_rate": "°/s", "load_factor": " g"}


def stability_report(found: Analysis, values: dict[str, Any]) -> Report:
    sections = [_modes(found), _qualities(found), _sweep(found), _gain_map(found)]
    sections += [_responses(found), _short_period(found), _criteria(found, values)]
    sections += [_approximations(found), _model(found, values)]
    return Report(_lead(found), _headlines(found), [x for x in sections if x], _data(values))


def _table(name: str, headings: Sequence[str], rows: Sequence[Any], caption: str = "") -> DataTable:
    columns = zip(headings, zip(*rows, strict=True), strict=True)
    return DataTable(name, {x: cells for x, cells in columns if set(cells) != {None}}, caption)


def _percent(share: float | None) -> float | None:
    return None if share is None else round(100 * share, 4)


def _root(root: complex) -> str:
    return format_number(root.real) + (f" ± {format_number(root.imag)}j" if root.imag else "")


def _spoken(mode: Mode) -> str:
    name = mode.name.replace("_", " ").replace("dutch", "Dutch")
    return f"the {name} mode" if name else f"the mode at {_root(mode.root)}"


def _lead(found: Analysis) -> str:
    worst = max(found.modes.all, key=lambda mode: mode.root.real)
    subject = "The system" if found.matrices is None else "The motion"
    subject += " with its feedback" * bool(found.scenario.feedback)
    if found.verdict.conclusion == "unstable":
        lead = f"is unstable: {_spoken(worst)} doubles in {format_number(worst.time_to_double or 0, 3)} s."
    elif found.verdict.conclusion == "critical":
        lead = f"has no growing root, but {_spoken(worst)} is neutral."
    else:
        half = format_number(worst.time_to_half or math.inf, 3)
        lead = f"is stable. The slowest to die away is {_spoken(worst)}, which halves in {half} s."
    if found.qualities and (level := found.qualities.level):
        names = [
            x.replace("_", " ") for x, y in found.qualities.ratings.items() if y.level == level
        ]
        cause = f", set by: {', '.join(names).replace('dutch', 'Dutch')}" * (level > 1)
        lead += f" By the modal limits of MIL-F-8785C it is {level_name(level)}{cause}."
    return f"{subject} {lead}"


def _headlines(found: Analysis) -> list[Headline]:
    lines = []
    for mode in [mode for mode in found.modes.values() if mode.name != "height"]:
        time = mode.time_to_half or mode.time_to_double
        change = (
            f"{'halves' if mode.time_to_half else 'doubles'} in {format_number(time, 3)} s"
            if time
            else "neutral"
        )
        verdict: Literal["fail", ""] = "fail" if mode.time_to_double else ""
        value, note = f"{format_number(mode.root.real, 3)} /s", change
        if mode.damping is not None:
            value = f"ζ {format_number(mode.damping, 3)}"
            note = f"period {format_number(mode.period, 3)} s" if mode.period else change
        lines.append(Headline(mode_title(mode.name), value, note, verdict))
    return lines


def _modes(found: Analysis) -> Chapter:
    def chief(mode: Mode) -> str | None:
        shares = sorted(mode.participation.items(), key=lambda pair: -pair[1])[:3]
        return ", ".join(f"{name} {share:.0%}" for name, share in shares if share >= 0.1) or None

    headings = ("Mode", "Root, 1/s", "ωn, rad/s", "ζ", "Period, s", "To half, s", "To double, s")
    rows = [
        (
            mode_title(x.name),
            _root(x.root) if x.root.imag else ", ".join(map(_root, x.roots)),
            *(x.natural_frequency, x.damping, x.period, x.time_to_half, x.time_to_double, chief(x)),
        )
        for x in found.modes.all
    ]
    caption = (
        f"{found.verdict.conclusion.capitalize()} ({found.verdict.basis}): {found.verdict.reason}"
    )
    if found.modes.unnamed:
        caption += " A root is left unnamed unless it is clearly one of the classical modes."
    poles = Chart("poles", partial(pictures.draw_poles, modes=found.modes))
    return Chapter("Modes", [_table("modes", (*headings, "Participation"), rows, caption), poles])


def _qualities(found: Analysis) -> Chapter | None:
    wanted = found.scenario.flying_qualities
    if not (wanted and found.qualities):
        return None
    rows = [
        (
            mode_title(name),
            x.paragraph,
            level_name(x.level).replace("Level ", ""),
            x.found,
            x.needed,
        )
        for name, x in found.qualities.ratings.items()
    ]
    caption = (
        f"MIL-F-8785C, Class {wanted.aircraft_class}, Category {wanted.category}, controls fixed. "
        "Only its limits on modes are checked. It was written for piloted aeroplanes; small "
        "unmanned ones are often quicker than it allows."
    )
    headings = ("Requirement", "Paragraph", "Level", "Found", "Level 1 needs")
    return Chapter("Flying qualities", [_table("flying_qualities", headings, rows, caption)])


def _sweep(found: Analysis) -> Chapter | None:
    if not (sweep := found.scenario.sweep):
        return None
    draw = partial(draw_sweep, key=sweep.key, values=sweep.numbers(), swept=found.swept)
    caption = "A line breaks off where there is no trim, or its mode is no longer clear."
    return Chapter(f"Modes against {sweep.key}", [Chart("sweep", draw, caption, (9.0, 3.9))])


def _gain_map(found: Analysis) -> Chapter | None:
    if found.gain_map is None:
        return None
    draw = partial(pictures.draw_decomposition, found=found.gain_map)
    caption = f"D-decomposition, with the unstable roots of each cell: {found.gain_map.reason}"
    caption += " The gains are added to the scenario's feedback." * bool(found.scenario.feedback)
    return Chapter("Stable gains", [Chart("gain_map", draw, caption, (9.0, 4.8))])


def _response_tables(name: str, responses: Sequence[Response], band: float) -> list[Block]:
    if not responses:
        return []
    below = ["".join(map(str, x.form.denominator)) for x in responses]
    shared = [x for x in dict.fromkeys(below) if x and below.count(x) > 1]
    letters = {x: f"D{k}" if len(shared) > 1 else "D" for k, x in enumerate(shared, start=1)}
    forms = []
    for x, denominator in zip(responses, below, strict=True):
        form = str(x.form)
        if denominator in letters:
            form = re.sub(rf"/ \[?{re.escape(denominator)}\]?$", f"/ {letters[denominator]}", form)
        forms.append((f"{x.output} / {x.input}", form))
    note = "".join(f"{letter} = {x}. " for x, letter in letters.items())
    note += "SI units and radians; a quadratic link is T²s² + 2·ξ·Ts + 1."
    blocks: list[Block] = [
        _table(f"{name}_transfer", ("Response", "Time-constant form"), forms, note)
    ]
    rows = [
        (
            f"{x.output} / {x.input}",
            q.final_value,
            *map(_percent, (q.overshoot, q.undershoot)),
            *(q.peak_time, q.first_reach_time, q.settling_time, q.oscillation_count),
        )
        for x in responses
        if isinstance(q := x.step, StepQuality)
    ]
    headings = ["Step response", "Final value", "Overshoot, %", "Undershoot, %", "Peak, s"]
    headings += ["First reach, s", "Settling, s", "Oscillations"]
    note = f"Settling is to within {100 * band:g} %."
    note += " The others diverge or return to zero." * (len(rows) < len(responses))
    return blocks + ([_table(f"{name}_steps", headings, rows, note)] if rows else [])


def _step_rows(found: Analysis, motion: Motion) -> list[tuple[str, float, Sequence[str]]]:
    """Choose how long each step is shown: for the quick mode, and for the phugoid too."""
    roots = np.linalg.eigvals(motion.system.A)
    longest = 5 / roots.real.max() if roots.real.max() > 0 else math.inf
    usual = 10 / (float(np.median(np.abs(roots))) or 1.0)
    rows: list[tuple[str, float, Sequence[str]]] = []
    for input in dict.fromkeys(x.input for x in motion.responses if x.input in _DRAWN):
        spans = {"short_period": 12, "phugoid": 30} if input == "elevator" else {"dutch_roll": 25}
        sizes = {name: abs(found.modes[name].root) for name in spans if name in found.modes}
        durations = [spans[name] / size for name, size in sizes.items() if size] or [usual]
        rows += [(input, min(duration, longest), _DRAWN[input]) for duration in durations]
    return rows


def _responses(found: Analysis) -> Chapter | None:
    blocks: list[Block] = []
    for name, motion in found.motions.items():
        if motion.responses and (rows := _step_rows(found, motion)):
            short = found.short_period if rows[0][0] == "elevator" else None
            draw = partial(
                draw_steps,
                system=motion.system,
                rows=rows,
                reduced=short.matrices if short else None,
            )
            caption = f"{name.capitalize()} steps." + " Dashed: the short period alone." * bool(
                short
            )
            blocks.append(Chart(f"{name}_step_responses", draw, caption, (9.0, 2.1 * len(rows))))
        drawn = [x for x in motion.responses if x.output in _BODE.get(x.input, ())]
        if forms := {f"{x.output} / {x.input}": x.form for x in drawn}:
            draw = partial(pictures.draw_bode, forms=forms)
            blocks.append(Chart(f"{name}_bode", draw, f"{name.capitalize()} frequency responses."))
        blocks += _response_tables(name, motion.responses, found.scenario.responses.band)
    if blocks and found.matrices and "altitude" in found.matrices.state_labels:
        held = (
            "The modes above include the change of air and gravity with height. From here on the "
            "height is held, as is customary, which changes the phugoid."
        )
        blocks.insert(0, Text(held))
    return Chapter("Responses", blocks) if blocks else None


def _short_period(found: Analysis) -> Chapter | None:
    if not ((link := found.short_period) and found.short_responses):
        return None
    text = (
        f"At constant speed the aircraft answers its elevator as a link with T = "
        f"{format_number(link.time_constant)} s and ξ = {format_number(link.damping)}."
    )
    if limits := found.manoeuvre_limits:
        shown = {
            name: x if name == "load_factor" else math.degrees(x) for name, x in limits.items()
        }
        steady = (f"{x.replace('_', ' ')} {format_number(shown[x], 3)}{_STEADY[x]}" for x in shown)
        text += f" By linear theory, full elevator gives {', '.join(steady)}."
    tables = _response_tables("short_period", found.short_responses, found.scenario.responses.band)
    return Chapter("The short period alone", [Text(text), *tables])


def _criteria(found: Analysis, values: dict[str, Any]) -> Chapter:
    curves = [motion.curve for motion in found.motions.values()]
    rows, margins = [], []
    for (name, entry), curve in zip(values["motions"].items(), curves, strict=True):
        minors = ", ".join(map(format_number, entry["hurwitz"]["minors"]))
        polynomial = ", ".join(format_number(float(x)) for x in entry["characteristic_polynomial"])
        for test, verdict, evidence in (
            ("Roots", entry["verdict"], f"Coefficients {polynomial}"),
            ("Hurwitz", entry["hurwitz"], f"Minors {minors}"),
            ("Mikhailov", entry["mikhailov"], curve.reason.capitalize()),
        ):
            rows.append(
                (name.capitalize(), test, verdict["conclusion"], verdict["basis"], evidence)
            )
        if entry["root_margins"]:
            margins.append((name.capitalize(), *entry["root_margins"].values()))

    def draw(figure: Figure) -> None:
        for axes, curve in zip(
            figure.subplots(1, len(curves), squeeze=False)[0], curves, strict=True
        ):
            pictures.draw_curve(axes, curve)

    blocks: list[Block] = [
        _table("criteria", ("Motion", "Test", "Verdict", "Basis", "Evidence"), rows)
    ]
    caption = f"Mikhailov's curve M(jω) = U + jV: {', then '.join(found.motions)}."
    blocks.append(Chart("mikhailov", draw, caption, (9.0, 3.6)))
    if margins:
        headings = ("Motion", "Least modulus, 1/s", "Angle from the axis, °", "Decay rate, 1/s")
        caption = "Margins of the roots. These are not the gain and phase margins of a loop."
        blocks.append(_table("root_margins", headings, margins, caption))
    return Chapter("Criteria", blocks)


def _approximations(found: Analysis) -> Chapter | None:
    rows = [
        (mode_title(x.mode), x.method, _root(x.root), _percent(x.error), _percent(x.real_error))
        for x in found.approximations
    ]
    headings = ("Mode", "Assuming", "Root, 1/s", "Error, %", "Of the real part, %")
    return (
        Chapter("Classical approximations", [_table("approximations", headings, rows)])
        if rows
        else None
    )


def _model(found: Analysis, values: dict[str, Any]) -> Chapter | None:
    if (m := found.matrices) is None:
        return None
    blocks: list[Block] = []
    if trim := values.get("trim"):
        listed = (f"{key} {format_number(round(x, 6))}" for key, x in trim.items())
        blocks.append(Text(f"Trimmed at {', '.join(listed)}."))
    for name, matrix, labels in (("A", m.A, m.state_labels), ("B", m.B, m.input_labels)):
        shown = np.where(np.abs(matrix) < 1e-14 * np.abs(m.A).max(), 0.0, matrix)
        columns = {x: line.tolist() for x, line in zip(labels, shown.T, strict=True) if line.any()}
        caption = f"{name} of ẋ = Ax + Bu, in SI units and radians, without its empty columns."
        blocks.append(
            DataTable(f"matrix_{name.lower()}", {"Rate of": m.state_labels} | columns, caption)
        )
    return Chapter("Linear model", blocks)


def _data(values: dict[str, Any]) -> dict[str, Any]:
    if not (sweep := values.get("sweep")):
        return {}
    columns = {
        "value": sweep["values"],
        "greatest_real_part_per_s": sweep["greatest_real_part_per_s"],
    }
    for name, mode in sweep["modes"].items():
        roots = [complex(math.nan, math.nan) if x is None else x for x in mode["root"]]
        columns |= {f"{name}_real_per_s": np.real(roots), f"{name}_imaginary_rad_s": np.imag(roots)}
        columns[f"{name}_damping_ratio"] = mode["damping_ratio"]
    return {"sweep_modes": columns}
