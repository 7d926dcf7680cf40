"""Runs a stability scenario, and lays its findings out as plain data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from phugoid import stability
from phugoid.stability import Mode, Modes, Verdict
from phugoid.stability.linear.modes import MODE_NAMES
from phugoid.stability.linear.qualities import level_name
from phugoid.studies.stability.analysis import Analysis, Motion, Response
from phugoid.studies.stability.schema import StabilityScenario
from phugoid.studies.stability.sources import source_of
from phugoid.studies.study import Context, Findings

_STEP_TIMES = (
    "peak_time", "first_reach_time", "settling_time", "error_integral", "squared_error_integral",
)  # fmt: skip
_TRIM_ANGLES = ("alpha", "beta", "theta", "phi", "gamma", "elevator", "aileron", "rudder", "flap")


def answer(scenario: StabilityScenario, context: Context) -> Findings:
    source = source_of(scenario)
    found = Analysis(source)
    values = _values(found)

    def report() -> Any:
        from phugoid.studies.stability.report import stability_report

        return stability_report(found, values)

    verdict = f"{found.verdict.conclusion} ({found.verdict.basis})"
    if [mode.name for mode in found.modes.all if mode.root.real >= 0] == ["height"]:
        verdict += ": every mode dies away but the slow drift in height"
    summary = [("Verdict", verdict)]
    summary += [
        ((x.name or "unnamed").replace("_", " ").capitalize(), str(x)) for x in found.modes.all
    ]
    if found.qualities:
        summary.append(("MIL-F-8785C", level_name(found.qualities.level)))
    if found.gain_map is not None:
        summary.append(("Gain map", found.gain_map.reason.partition(";")[0]))
    warnings = list(source.notes)
    if failures := [x for x in found.swept if isinstance(x, str)]:
        warnings.append(
            f"{len(failures)} of {len(found.swept)} swept values are left out: {failures[0]}."
        )
    details: dict[str, Any] = {
        "modes": found.modes,
        "matrices": found.matrices,
        "gain_map": found.gain_map,
    }
    details |= {"model": source.model, "trim": source.trim}
    details = {name: x for name, x in details.items() if x is not None}
    return Findings(values, report, summary, warnings, scenario=source.scenario, details=details)


def _values(found: Analysis) -> dict[str, Any]:
    values: dict[str, Any] = {
        "verdict": _verdict(found.verdict) | {"unstable_roots": found.verdict.unstable_roots},
        "modes": {name: _mode(mode) for name, mode in found.modes.items()},
        "unnamed_modes": [_mode(mode) for mode in found.modes.unnamed],
        "approximations": [asdict(x) for x in found.approximations],
        "motions": {name: _motion(motion) for name, motion in found.motions.items()},
    }
    if (trim := found.source.trim) is not None:
        values["trim"] = {"airspeed_m_s": trim["airspeed"], "altitude_m": trim["altitude"]}
        values["trim"] |= {f"{x}_deg": math.degrees(trim[x]) for x in _TRIM_ANGLES if x in trim}
        values["trim"] |= {x: trim[x] for x in ("mach", "throttle") if x in trim}
    if short := found.short_period:
        values["short_period_link"] = {
            "time_constant_s": short.time_constant,
            "damping_ratio": short.damping,
            "rate_gain_per_s": short.rate_gain,
            "alpha_gain": short.alpha_gain,
            "path_time_constant_s": short.path_time_constant,
            "responses": _responses(found.short_responses),
            "manoeuvre_limits": found.manoeuvre_limits,
        }
    if found.qualities:
        ratings = {name: asdict(rating) for name, rating in found.qualities.ratings.items()}
        values["flying_qualities"] = {"level": found.qualities.level} | ratings
    if found.gain_map is not None:
        values["gain_map"] = _verdict(found.gain_map) | {"cells": _cells(found.gain_map)}
    if sweep := found.scenario.sweep:
        values["sweep"] = {"key": sweep.key, "values": sweep.numbers()} | _swept(found.swept)
    if m := found.matrices:
        labels = {"states": m.state_labels, "inputs": m.input_labels, "outputs": m.output_labels}
        values["linear_model"] = labels | {"A": m.A, "B": m.B, "C": m.C, "D": m.D}
    return values


def _verdict(verdict: Verdict) -> dict[str, Any]:
    return {"conclusion": verdict.conclusion, "basis": verdict.basis, "reason": verdict.reason}


def _figures(mode: Mode) -> dict[str, Any]:
    return {
        "root": mode.root,
        "natural_frequency_rad_s": mode.natural_frequency,
        "damping_ratio": mode.damping,
    }


def _mode(mode: Mode) -> dict[str, Any]:
    times = ("period", "time_constant", "time_to_half", "time_to_double")
    shares = {"roots": mode.roots, "participation": mode.participation}
    return _figures(mode) | {f"{name}_s": getattr(mode, name) for name in times} | shares


def _motion(motion: Motion) -> dict[str, Any]:
    system = motion.system
    polynomial = system if isinstance(system, list) else stability.characteristic_polynomial(system)
    verdict, minors = stability.root_verdict(system), stability.hurwitz(system)
    values = {
        "characteristic_polynomial": polynomial,
        "verdict": _verdict(verdict) | {"unstable_roots": verdict.unstable_roots},
        "hurwitz": _verdict(minors) | {"minors": [_float(minor) for minor in minors.minors]},
        "root_margins": None,
        "responses": _responses(motion.responses),
    }
    if verdict.conclusion == "stable":
        margins = stability.root_margins(system)
        values["root_margins"] = {
            "modulus_margin_per_s": margins.modulus_margin,
            "angle_margin_deg": math.degrees(margins.angle_margin),
            "decay_rate_per_s": margins.decay_rate,
        }
    curve = motion.curve
    zeros = {"u_zeros_rad_s": curve.u_zeros, "v_zeros_rad_s": curve.v_zeros}
    values["mikhailov"] = _verdict(curve) | {"quarter_turns": curve.quarter_turns} | zeros
    return values


def _float(minor: Any) -> float:
    return float(minor) if abs(minor) < 1e300 else math.inf if minor > 0 else -math.inf


def _responses(responses: Sequence[Response]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for response in responses:
        form, step = response.form, response.step
        entry: dict[str, Any] = {
            "form": str(form),
            "gain": form.gain,
            "integrators": form.integrators,
        }
        for side in ("numerator", "denominator"):
            entry[side] = [
                {"time_constant_s": factor.time_constant, "damping_ratio": factor.damping}
                for factor in getattr(form, side)
            ]
        if isinstance(step, str):
            entry |= {"step": None, "no_step": step}
        else:
            entry["step"] = {k + "_s" * (k in _STEP_TIMES): x for k, x in asdict(step).items()}
        values.setdefault(response.input, {})[response.output] = entry
    return values


def _cells(found: stability.Decomposition) -> list[dict[str, Any]]:
    tolerance = 1e-4 * (found.window[:, 1] - found.window[:, 0]).min()
    return [
        {
            "point": cell.point,
            "stable": cell.stable,
            "unstable_roots": cell.unstable_roots,
            "outline": list(cell.outline.simplify(tolerance).exterior.coords),
        }
        for cell in found.cells
    ]


def _swept(swept: Sequence[Modes | str]) -> dict[str, Any]:
    """Return lists with an entry for each value: None where a mode or the trim is missing."""
    each: list[Mapping[str, Mode]] = [{} if isinstance(x, str) else x for x in swept]
    by_mode = {}
    for name in MODE_NAMES:
        rows = [_figures(found[name]) if name in found else {} for found in each]
        if keys := next(filter(None, rows), None):
            by_mode[name] = {key: [row.get(key) for row in rows] for key in keys}
    return {
        "failures": [x if isinstance(x, str) else None for x in swept],
        "greatest_real_part_per_s": [
            None if isinstance(x, str) else max(m.root.real for m in x.all) for x in swept
        ],
        "modes": by_mode,
    }
