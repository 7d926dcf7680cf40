"""The report of a flight: the answers, then the path, the histories, the trim and the end."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from phugoid import paths
from phugoid.aircraft import Aircraft, control_key, state_values
from phugoid.dispersion import Replay, Scatter, further_chapters, landing_chapter
from phugoid.display import Chapter, Chart, DataTable, Report, Text
from phugoid.engine import Run
from phugoid.operation import (
    AT_THE_START,
    FlightAssessment,
    draw_histories,
    draw_path,
    event_labels,
    gust_panels,
    has_pulled,
    history_panels,
)
from phugoid.recovery import Assessment, believing
from phugoid.report.recovery import descent_chapters, model_chapter
from phugoid.studies.common.dispersion import exports_of
from phugoid.studies.flight.schema import FlightScenario
from phugoid.world.wind import turbulence_in_words

_USUAL_ROWS = 1001
_TRIM_LABELS = {
    "airspeed_m_s": "Airspeed, m/s", "alpha_deg": "Attack, °", "beta_deg": "Sideslip, °",
    "pitch_deg": "Pitch, °", "climb_deg": "Climb, °", "bank_deg": "Bank, °",
    "turn_rate_deg_s": "Turn, °/s", "elevator_deg": "Elevator, °", "aileron_deg": "Aileron, °",
    "rudder_deg": "Rudder, °", "flap_deg": "Flap, °", "lift_coefficient": "Lift coefficient",
    "throttle": "Throttle",
}  # fmt: skip
_SHAPES = {"wgs84": "the WGS-84 ellipsoid", "sphere": "a spherical Earth", "flat": "a flat Earth"}

_GRAVITIES = {"j2": "J2", "inverse_square": "inverse-square", "constant": "constant"}


def flight_report(scenario: FlightScenario, assessment: FlightAssessment) -> Report:
    run = assessment.run
    draw = partial(draw_path, run, scenario.ground_elevation_m, assessment.landing)
    chapters = [
        Chapter("Path", [Chart("path", draw, size=(9.0, 3.9))]),
        Chapter("Flight", [_histories(run), _moments(run)]),
    ]
    if blocks := _moving_air(assessment):
        chapters.append(Chapter("Turbulence and gusts", blocks))
    if "trim" in assessment:
        chapters.append(_trim(assessment["trim"]))
    chapters.append(Chapter("The flight's model", [Text(_assumptions(assessment.model))]))
    if assessment.recovery:
        chapters += _recovery(assessment.recovery, run)
    if landings := landing_chapter(assessment.scatter):
        chapters.insert(0, landings)
    exported = _as_a_sample_flies(scenario, assessment.scatter)
    return Report(
        lead=assessment.lead,
        headlines=assessment.headlines,
        chapters=chapters + further_chapters(assessment.scatter),
        data={"trajectory": _trajectory(run, assessment.model, scenario.output_step_s)},
        exports=exports_of(exported, scenario.dispersion, assessment.scatter),
    )


def _as_a_sample_flies(scenario: FlightScenario, scatter: Scatter | None) -> FlightScenario:
    """For a replay, state the defaults that follow the nominal flight and not the sample."""
    if not isinstance(scatter, Replay):
        return scenario
    stated: dict[str, Any] = {}
    if turbulence := scatter.planned.variants[scatter.case].aircraft().turbulence:
        stated["turbulence"] = turbulence
    if scenario.recovery:
        stated["recovery"] = believing(scenario.recovery, scenario.weather[1])
    return scenario.model_copy(update=stated)


def _recovery(recovery: Assessment, run: Run) -> list[Chapter]:
    if not has_pulled(run):  # the aircraft's own chapters have reached the ground
        return descent_chapters(recovery, history=False)
    return [
        Chapter(f"Under canopy: {each.heading.lower()}", each.blocks)
        for each in [*descent_chapters(recovery), model_chapter(recovery.landing)]
    ]


def _histories(run: Run) -> Chart:
    panels = history_panels(run)
    caption = "Dotted lines are the events of the table below." if run.events else ""
    if has_pulled(run):
        caption += (
            " The aircraft flies until the first line stretch. The chapters on the canopies go on "
            "from there, with times that count from the hand-over."
        )
    size = 9.0, 0.5 + 1.75 * math.ceil(len(panels) / 2)
    return Chart("histories", partial(draw_histories, run, panels), caption, size)


def _moving_air(assessment: FlightAssessment) -> list[Text | Chart]:
    blocks: list[Text | Chart] = []
    if "turbulence" in assessment:
        blocks.append(Text(turbulence_in_words(assessment["turbulence"], AT_THE_START)))
    if panels := gust_panels(assessment.run):
        draw = partial(draw_histories, assessment.run, panels, columns=1)
        caption = "What the nominal flight meets, and the load factor that it feels."
        blocks.append(Chart("gusts", draw, caption, (9.0, 4.4)))
    return blocks


def _trim(trim: Mapping[str, float]) -> Chapter:
    # Adding zero clears the sign of −0.
    columns = {x: [round(trim[key], 6) + 0.0] for key, x in _TRIM_LABELS.items() if key in trim}
    caption = "The steady flight from which it starts, relative to the air."
    return Chapter("Trim", [DataTable("trim", columns, caption)])


def _moments(run: Run) -> DataTable:
    moments = {run.start_time: "start", run.end_time: "end"}
    moments |= event_labels(run)
    at = run.at(sorted(moments))
    numbers = {
        "Time, s": at.time,
        "North, m": at["north"],
        "East, m": at["east"],
        "Altitude, m": at["altitude"],
        "Airspeed, m/s": at["airspeed"],
        "Mach": at["mach"],
        "Climb, °": np.degrees(at["gamma"]),
    }
    columns = {label: (np.round(x, 5) + 0.0).tolist() for label, x in numbers.items()}
    return DataTable("moments", {"Moment": [moments[time] for time in sorted(moments)], **columns})


def _assumptions(model: Aircraft) -> str:
    earth = model.earth
    if model.form == "rigid_body":
        body = "a rigid body of constant mass"
    else:
        body = "a point mass that takes up its angle of attack and bank at once"
    air = "The air has no turbulence and no gusts."
    if model.air_memory and model.form == "rigid_body":
        air = (
            "Turbulence and gusts act at the centre of mass, and through their gradients as rates "
            "of roll, pitch and yaw. Lift follows them without delay."
        )
        if model.turbulence and model.vehicle.span_m is None:
            air += " Without a span_m, only discrete gusts give such rates."
    elif model.air_memory:
        air = "It keeps that angle in turbulence and gusts, which thus move it but hardly load it."
    return (
        f"The vehicle, {model.name!r}, is {body}. It flies over {_SHAPES[earth.shape]}, "
        f"{'rotating' if earth.rotating else 'at rest'}, with {_GRAVITIES[str(earth.gravity)]} "
        f"gravitation. {air} Stall, spin, ground effect and flexing are left out, except as far as "
        "the vehicle's own data holds them."
    )


def _trajectory(run: Run, model: Aircraft, step: float | None) -> dict[str, Any]:
    even = np.linspace(0, run.end_time, _USUAL_ROWS)
    if step is not None:
        even = np.round(np.arange(0, run.end_time, step), 12)
    at = run.at(np.union1d(even, [*(event.time for event in run.events), run.end_time]))
    columns = {"time_s": at.time, **dict(paths.leaves(state_values(at)))}
    if "gust_enu" in at:
        columns |= dict(paths.leaves({"gust_enu_m_s": list(at["gust_enu"].T)}))
    for name in model.equations().controls:
        key, factor = control_key(name)
        columns[key] = at[f"{name}_setting" if f"{name}_setting" in at else name] / factor
    return columns
