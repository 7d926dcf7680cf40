"""Answers the questions of a design in turn, then flies the result as a recovery study."""

import json
from dataclasses import replace
from typing import Any

from phugoid import recovery
from phugoid.display import Report, summary_lines
from phugoid.recovery import Descent, Design
from phugoid.schema import validated
from phugoid.studies.dispersion.spelling import Spelling
from phugoid.studies.recovery import running
from phugoid.studies.recovery.schema import RecoveryScenario
from phugoid.studies.recovery_design.headlines import headlines, notes
from phugoid.studies.recovery_design.schema import DesignScenario, Questions, Release
from phugoid.studies.study import Context, Findings
from phugoid.world.geodesy import to_east_north

_DESIGNED_KEYS = {"canopies", "position_enu_m", "east_m", "north_m"}


def answer(given: DesignScenario, context: Context) -> Findings:
    scenario, file_notes = given.with_files_read()
    designs, descent = _designs(scenario.descent(), scenario.design)
    document = scenario.model_dump(mode="json", exclude={"design"}, exclude_none=True)
    document |= descent.model_dump(include=_DESIGNED_KEYS, exclude_none=True)
    document["study"] = "recovery"
    if scenario.dispersion:
        _move_distributions(document["dispersion"]["inputs"], Spelling(scenario), Spelling(descent))
    flown = running.answer(validated(RecoveryScenario, document), context)
    answers = headlines(designs)

    def report() -> Report:
        from phugoid.studies.recovery_design.report import design_sections

        flight, text = flown.report(), json.dumps(document, indent=1) + "\n"
        return replace(
            flight,
            lead=f"Built and released as below: {flight.lead[0].lower()}{flight.lead[1:]}",
            headlines=[*answers, *flight.headlines],
            chapters=[*design_sections(designs, scenario.design), *flight.chapters],
            exports={**flight.exports, "designed.json": lambda x: x.write_text(text, "utf-8")},
        )

    return replace(
        flown,
        values={"design": {key: design.values for key, design in designs.items()}, **flown.values},
        report=report,
        summary=[*summary_lines(answers), *flown.summary],
        warnings=list(dict.fromkeys([*file_notes, *notes(designs, flown.values), *flown.warnings])),
        scenario=scenario,
        details={"designs": designs, **flown.details},
    )


def _move_distributions(inputs: dict[str, Any], guess: Spelling, built: Spelling) -> None:
    """Move each distribution as far as the design has moved its input, to stay around it."""
    for path, distribution in inputs.items():
        name = guess(path)
        if isinstance(new := built.values.get(name), float):
            old = guess.values.get(name) or 0.0
            for key in distribution.keys() & {"mean", "mode", "low", "high", "loc"}:
                distribution[key] += new - old


def _designs(descent: Descent, asked: Questions) -> tuple[dict[str, Design], Descent]:
    """Return the answers, and the descent with them built in. The trigger stays as it is."""
    designs: dict[str, Design] = {}
    if asked.size:
        designs["size"] = recovery.size_canopy(descent, canopy=asked.canopy, **dict(asked.size))
        descent = designs["size"].descent
    if asked.reefing:
        limit = asked.reefing.load_N
        designs["reefing"] = recovery.reef_canopy(descent, canopy=asked.canopy, load_N=limit)
        descent = designs["reefing"].descent
    if asked.trigger:
        margin = asked.trigger.margin
        designs["trigger"] = recovery.lowest_trigger_height(
            descent, canopy=asked.canopy, margin=margin
        )
    if asked.release:
        east, north = _spot(descent, asked.release)
        designs["release"] = recovery.release_point(descent, east_m=east, north_m=north)
        descent = designs["release"].descent
    return designs, descent


def _spot(descent: Descent, spot: Release) -> tuple[float, float]:
    if spot.latitude_deg is None or descent.origin_lat_lon_deg is None:
        return spot.east_m or 0.0, spot.north_m or 0.0
    east, north = to_east_north(
        spot.latitude_deg, spot.longitude_deg, descent.origin_lat_lon_deg, descent.origin_elevation
    )
    return float(east), float(north)
