"""A canopy's kind supplies only what is missing, and says so."""

import pytest

from phugoid.dispersion.spelling import with_changes
from phugoid.errors import InputError
from phugoid.recovery import Canopy, Descent, design_load

pytestmark = pytest.mark.usefixtures("quick_compiling")


def canopy(**keys):
    return Canopy(
        **{"name": "main", "cds_m2": 19, "diameter_m": 5.6, "trigger": {"time_s": 0}} | keys
    )


def descent(main):
    return Descent(mass_kg=25, height_agl_m=200, airspeed_m_s=24, canopies=[main])


def figures(main):
    return main.inflation.fill_constant, main.inflation.exponent, main.overshoot_factor


def test_a_kind_flies_as_its_figures_do():
    typed = canopy(inflation={"fill_constant": 8}, overshoot_factor=1.7)
    assert design_load(descent(canopy(kind="Flat circular"))) == design_load(descent(typed))


def test_given_figures_stay_and_the_others_follow_a_change_of_kind():
    main = canopy(kind="flat_circular", inflation={"fill_constant": 6})
    assert figures(main) == (6, 2, 1.7)
    assert main.kind_figures() == {"exponent": 2, "overshoot_factor": 1.7}
    assert figures(main.changed(kind="ringslot")) == (6, 1, 1.05)
    assert figures(main.changed(kind=None)) == (6, 2, None)
    case = with_changes(descent(main), {"canopies.main.kind": "ringslot"})
    assert figures(case.canopies[0]) == (6, 1, 1.05)


def test_the_headlines_name_what_was_supplied_and_doubt_a_coefficient():
    assessment = descent(canopy(kind="flat_circular", cds_m2=37, overshoot_factor=2)).assess()
    (assumed,) = (x for x in assessment.headlines if x.label == "Assumed for main")
    assert assumed.value == "fill constant 8, exponent 2"
    assert any("drag coefficient of 1.50" in warning for warning in assessment.warnings)


@pytest.mark.parametrize(
    ("keys", "missing"),
    [
        ({"kind": "conical"}, "inflation.fill_constant"),
        ({"kind": "cruciform"}, "inflation.exponent"),
        ({"kind": "ram_air", "inflation": {"law": "instant"}}, "overshoot_factor"),
    ],
)
def test_a_figure_that_is_not_known_is_asked_for(keys, missing):
    with pytest.raises(InputError, match=f"Give {missing}"):
        canopy(**keys)


def test_a_stored_canopy_follows_a_change_of_kind():
    stored = canopy(kind="flat_circular", overshoot_factor=1.5).model_dump(mode="json")
    assert figures(Canopy(**stored)) == (8, 2, 1.5)
    assert figures(Canopy(**stored | {"kind": "ringslot"})) == (14, 1, 1.5)
