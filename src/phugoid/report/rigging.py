"""A recovery's chapters on risers, swinging, gliding, kinds of canopy and rough air."""

from functools import partial

from phugoid.display import Chapter, Chart, DataTable, Text
from phugoid.recovery import (
    NEAR_THE_GROUND,
    Assessment,
    DescentSetup,
    Flights,
    draw_glide,
    draw_gusts,
    draw_snatch,
    draw_swing,
    kind_rows,
)
from phugoid.world.wind import turbulence_in, turbulence_in_words

_WIDE = (9.0, 3.6)


def rigging_chapters(assessment: Assessment) -> list[Chapter]:
    """Return those of the chapters that apply."""
    chapters = {
        "Snatch": _snatches(assessment),
        "Swing": _swings(assessment),
        "Glide": _glide(assessment),
        "Turbulence and gusts": _rough_air(assessment),
        "Kinds of canopy": _kinds(assessment.landing.descent),
    }
    return [Chapter(title, blocks) for title, blocks in chapters.items() if blocks]


def _snatches(assessment: Assessment) -> list[Chart | DataTable | Text]:
    landing = assessment.landing
    caption = (
        "The pack flies until its riser is taut, and bounces on it. The whole pack is stopped at "
        "once: lines that pay out of a bag, and stitches that tear, make the real snatch lower."
    )
    return [
        Chart(f"snatch-{number}", partial(draw_snatch, landing, canopy), caption, _WIDE)
        for number, canopy in enumerate(landing.descent.canopies, start=1)
        if canopy.riser and landing["snatch"][canopy.name]["force_N"] > 0
    ]


def _swings(assessment: Assessment) -> list[Chart | DataTable | Text]:
    landing = assessment.landing
    caption = (
        "The nominal flight, once the canopy is full. The phase at touchdown is as good as random, "
        "so take the impact from a dispersion."
    )
    return [
        Chart(f"swing-{number}", partial(draw_swing, landing, canopy), caption, _WIDE)
        for number, canopy in enumerate(landing.descent.canopies, start=1)
        if canopy.name in assessment.values.get("swing", {})
    ]


def _glide(assessment: Assessment) -> list[Chart | DataTable | Text]:
    landing = assessment.landing
    canopy = landing.descent.gliding_canopy
    if canopy is None or f"{canopy.name}.full" not in landing["events"]:
        return []
    caption = "The nominal flight, once the canopy is full."
    return [Chart("glide", partial(draw_glide, landing), caption, (9.0, 4.2))]


def _rough_air(assessment: Assessment) -> list[Chart | DataTable | Text]:
    landing = assessment.landing
    if "disturbance" not in landing.run.final:
        return []
    blocks: list[Chart | DataTable | Text] = []
    caption = "What the nominal flight meets, and how the vehicle moves in it."
    if turbulence := assessment.values.get("turbulence"):
        blocks.append(Text(turbulence_in_words(turbulence, NEAR_THE_GROUND)))
        if turbulence["seed"] is None:
            landing = Flights(landing.descent).one({"turbulence.seed": 0})
            caption = "For illustration: the nominal flight in the pattern of turbulence.seed = 0."
    if landing.run["disturbance"].any():
        blocks.append(Chart("descent-gusts", partial(draw_gusts, landing), caption, (9.0, 4.2)))
    return blocks


def _kinds(descent: DescentSetup) -> list[Chart | DataTable | Text]:
    rows = [row for canopy in descent.canopies for row in kind_rows(canopy)]
    if not rows:
        return []
    headings = ("Canopy", "Figure", "Flown", "Usual for its kind", "From")
    caption = "The usual figures are Knacke's, at second hand. Prefer your maker's, or a drop test."
    return [DataTable("kinds", dict(zip(headings, zip(*rows, strict=True), strict=True)), caption)]


def model_in_words(descent: DescentSetup) -> str:
    """Say what a descent's model has, and what it leaves out."""
    canopies = descent.canopies
    sentences = ["The vehicle is a point mass, slowed by its own drag and its canopies'."]
    if any(canopy.riser for canopy in canopies):
        sentences.append("A canopy on a riser is a second one, and does not touch or shade others.")
    if descent.gliding_canopy:
        sentences.append("The gliding canopy does not stall, and any steering knows where it is.")
    else:
        sentences.append("Once a canopy pulls, there is no lift.")
    has = {
        "the snatch at line stretch (riser)": all(x.riser for x in canopies),
        "swinging (swing)": any(x.swing or x.glide for x in canopies) or not canopies,
        "turbulence ([turbulence])": turbulence_in(descent.wind, descent.turbulence),
    }
    if missing := [words for words, is_there in has.items() if not is_there]:
        sentences.append(f"This scenario leaves out: {', '.join(missing)}.")
    sentences.append(
        "Impact energy is the vehicle's kinetic energy, an upper bound on what it passes to "
        "whatever it strikes."
    )
    return " ".join(sentences)
