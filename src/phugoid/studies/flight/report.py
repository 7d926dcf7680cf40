"""The report of a flight: the answers, then the path, the histories, the trim and the end."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid import paths
from phugoid.aircraft import Aircraft, control_key
from phugoid.display import Chapter, Chart, DataTable, Headline, Report, Text
from phugoid.engine import Run
from phugoid.recovery import Landing
from phugoid.studies.dispersion import Replayed, Scattered
from phugoid.studies.flight import charts, words
from phugoid.studies.flight.flying import state_values
from phugoid.studies.flight.schema import FlightScenario
from phugoid.studies.recovery.report import flight_sections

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


def flight_report(
    scenario: FlightScenario,
    model: Aircraft,
    run: Run,
    values: Mapping[str, Any],
    landing: Landing | None,
    headlines: list[Headline],
    scattered: Scattered | Replayed | None,
) -> Report:
    shown, ground = charts.panels(run), scenario.ground_elevation_m
    path = Chart("path", lambda x: charts.draw_path(x, run, ground, landing), size=(9.0, 3.9))
    histories = Chart(
        "histories",
        lambda figure: charts.draw_histories(figure, run, shown),
        "Dotted lines are the events of the table below." * bool(run.events),
        (9.0, 0.5 + 1.75 * -(-len(shown) // 2)),
    )
    sections = [Chapter("Path", [path]), Chapter("Flight", [histories, _moments(run)])]
    if trim := values.get("trim"):
        columns = {x: [round(trim[key], 6) + 0.0] for key, x in _TRIM_LABELS.items() if key in trim}
        caption = "The steady flight from which it starts, relative to the air."
        sections.append(Chapter("Trim", [DataTable("trim", columns, caption)]))
    sections.append(Chapter("The flight's model", [Text(_assumptions(model))]))
    if landing is not None:
        for section in flight_sections(landing, values["recovery"])[1:]:
            sections.append(
                Chapter(f"After the hand-over: {section.heading.lower()}", section.blocks)
            )
    data = {"trajectory": _trajectory(run, model, scenario.output_step_s)}
    theirs, exports = (scattered.sections(), scattered.exports()) if scattered else ([], {})
    maps = 1 if scattered and scattered.values.get("landing") else 0
    sections = [*theirs[:maps], *sections, *theirs[maps:]]
    return Report(words.lead(values, landing), headlines, sections, data, exports)


def _moments(run: Run) -> DataTable:
    moments = {run.start_time: "start", run.end_time: "end"}
    moments |= {event.time: event.name.replace("_", " ") for event in run.events}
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
    body = (
        "a rigid body of constant mass"
        if model.form == "rigid_body"
        else "a point mass that takes up its angle of attack and bank at once"
    )
    return (
        f"The vehicle, {model.name!r}, is {body}. It flies over {_SHAPES[earth.shape]}, "
        f"{'rotating' if earth.rotating else 'at rest'}, with {_GRAVITIES[str(earth.gravity)]} "
        "gravitation. Stall, spin, ground effect, gusts and flexing are left out, except as far as "
        "the vehicle's own data holds them."
    )


def _trajectory(run: Run, model: Aircraft, step: float | None) -> dict[str, Any]:
    even = np.linspace(0, run.end_time, _USUAL_ROWS)
    if step is not None:
        even = np.round(np.arange(0, run.end_time, step), 12)
    at = run.at(np.union1d(even, [*(event.time for event in run.events), run.end_time]))
    columns = {"time_s": at.time, **dict(paths.leaves(state_values(at)))}
    for name in model.equations().controls:
        key, factor = control_key(name)
        columns[key] = at[f"{name}_setting" if f"{name}_setting" in at else name] / factor
    return columns
