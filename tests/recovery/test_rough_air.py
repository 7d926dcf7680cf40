"""Descents in turbulence, gusts and a vertical wind."""

import numpy as np
import pytest

from phugoid import paths
from phugoid.dispersion import Normal
from phugoid.errors import InputError, NoAnswerError, PhugoidWarning
from phugoid.recovery import LOOSE, Canopy, Descent, Flights, lowest_trigger_height
from phugoid.world.wind import Turbulence

pytestmark = pytest.mark.usefixtures("quick_compiling")

SINK_RATE = np.sqrt(2 * 25 * 9.80665 / (1.225 * 19.25))
WIND = {"speed_m_s": 5, "from_deg": 270}
FEW_WAVES = {"modes": 4}


@pytest.fixture(scope="module")
def cases(reference):
    return reference("canopy-dynamics")["cases"]


def drifting(height=150, **keys):
    """Start in a steady descent with the mean wind."""
    return Descent(
        mass_kg=25,
        body_cds_m2=19.25,
        height_agl_m=height,
        velocity_enu_m_s=[5, 0, -SINK_RATE],
        atmosphere={"type": "constant"},
        **{"canopies": [], "wind": WIND} | keys,
    )


def assert_lands_as(landing, expected):
    at = landing["touchdown"]
    found = [at["time_s"], at["east_m"], at["north_m"], *at["velocity_enu_m_s"]]
    wanted = [expected["end_s"], *expected["position_m"][:2], *expected["velocity_m_s"]]
    assert found == pytest.approx(wanted, abs=1e-5)


def test_one_pattern_matches_another_program(cases):
    case = cases["turbulent_descent"]
    keys = dict(case["inputs"]["turbulence"])
    uniforms = np.array(keys.pop("uniforms"))
    turbulence = Turbulence(**keys, modes=len(uniforms))
    samples = {"turbulence.values": [turbulence.waves(uniforms)]}
    assert_lands_as(drifting(turbulence=turbulence).sweep(samples).one(0), case["expected"])


def test_a_gust_matches_another_program_however_it_is_begun(cases):
    case = cases["downward_gust"]
    gust = case["inputs"]["gust"]
    assert_lands_as(drifting(40, gusts=[gust]).fly(), case["expected"])
    by_height = gust | {"start_m": None, "trigger": {"height_agl_m": 20}}
    assert_lands_as(drifting(40, gusts=[by_height]).fly(), case["expected"])


def test_a_gust_that_follows_a_canopy_and_is_held_becomes_the_wind():
    pilot = Canopy(name="pilot", cds_m2=1e-9, trigger={"time_s": 2}, inflation={"law": "instant"})
    gust = {"velocity_enu_m_s": [0, 3, -1], "length_m": 0.05, "hold": True}
    gusts = [gust | {"trigger": {"event": "pilot.full", "delay_s": 1}}]
    landing = drifting(canopies=[pilot], gusts=gusts).fly()
    assert landing["touchdown.velocity_enu_m_s"] == pytest.approx([5, 3, -SINK_RATE - 1])
    assert landing.run.at([2.999, 3.1])["disturbance[1]"] == pytest.approx([0, 3])
    with pytest.raises(InputError, match=r"gusts\[0\].trigger.event: there is no event"):
        drifting(gusts=gusts)


@pytest.mark.parametrize("name", ["landing_scatter", "landing_scatter_low_altitude"])
def test_the_scatter_matches_its_closed_form_and_another_program(cases, name):
    case = cases[name]
    descent = drifting(case["inputs"]["height_agl_m"], turbulence=case["inputs"]["turbulence"])
    at = Flights(descent, tolerance=LOOSE)({"turbulence.seed": np.arange(2500)})["touchdown"]
    for key in ("east_m", "north_m", "time_s", "sink_rate_m_s"):
        if expected := case["expected"].get(f"sd_{key}"):
            assert at[key].std() == pytest.approx(expected, rel=0.05), key


def test_samples_have_their_own_patterns_and_keep_their_other_draws():
    inputs = {"mass_kg": Normal(sd=1)}
    calm = drifting().disperse(inputs, samples=40).to_frame()
    descent = drifting(turbulence=FEW_WAVES)
    rough = descent.disperse(inputs, samples=40).to_frame()
    assert rough["input.mass_kg"].equals(calm["input.mass_kg"])
    assert rough["touchdown.north_m"].nunique() == 40
    assert descent.fly()["touchdown.north_m"] == pytest.approx(0)
    sample = rough.iloc[7]
    alone = descent.changed(
        mass_kg=sample["input.mass_kg"],
        turbulence=FEW_WAVES | {"seed": sample["input.turbulence.seed"]},
    )
    assert alone.fly()["touchdown.north_m"] == pytest.approx(sample["touchdown.north_m"], abs=0.1)


def test_a_gust_speed_sets_the_turbulence():
    assert "turbulence" not in drifting(wind=WIND | {"gust_m_s": 11}, turbulence=False).assess()
    assert drifting(wind=WIND | {"gust_m_s": 11}).model().quantities["turbulence.seed"].seeds

    def assessed(**wind):
        return drifting(wind=WIND | wind, turbulence=FEW_WAVES).assess(limits={"energy_J": 1000})

    gusty = assessed(gust_m_s=11)
    assert 5 + 3 * gusty["turbulence.sd_horizontal_m_s"] == pytest.approx(11)
    assert gusty["peak_gust.energy_total_J"] == pytest.approx(12.5 * (11**2 + SINK_RATE**2))
    assert any("not in the peak gust" in warning for warning in gusty.warnings)
    assert assessed(gust_m_s=11, speed_factor=2)["turbulence.sd_horizontal_m_s"] == pytest.approx(4)
    # A gust that is too low for its wind takes nothing from what the wind itself stirs up.
    assert assessed(gust_m_s=4)["turbulence.sd_vertical_m_s"] == pytest.approx(0.5)


def test_a_descent_too_slow_for_frozen_air_is_flagged():
    descent = drifting(turbulence=FEW_WAVES)
    landings = descent.sweep({"wind.speed_m_s": [14, 16, 16], "turbulence.seed": [0, 0, -1]})
    (slow,) = (mask for text, mask in landings.flags().items() if "frozen" in text)
    assert slow.tolist() == [False, True, False]


def test_a_vertical_wind_adds_to_the_sink_rate_or_stops_the_descent():
    landings = drifting(wind=WIND | {"speed_factor": 2}).sweep({"wind.up_m_s": [-2, 1]})
    assert landings["touchdown.sink_rate_m_s"] == pytest.approx([SINK_RATE + 2, SINK_RATE - 1])
    with pytest.raises(NoAnswerError, match=r"Lower wind\.up_m_s"):
        drifting(wind=WIND | {"up_m_s": 5}, time_limit_s=100).fly()


def test_a_design_does_not_wait_for_rough_air_to_settle():
    main = Canopy(name="main", cds_m2=19, trigger={"time_s": 0}, inflation={"law": "instant"})
    calm = drifting(canopies=[main], wind=WIND | {"up_m_s": -1}).changed(
        body_cds_m2=0, velocity_enu_m_s=[5, 0, -30]
    )
    rough = calm.changed(turbulence=FEW_WAVES | {"seed": 3})
    heights = [lowest_trigger_height(x)["start_height_agl_m"] for x in (calm, rough)]
    assert heights[0] == heights[1] < 10


def test_on_a_hill_the_wind_over_the_ground_below_sets_the_turbulence():
    wind = {
        "datum": "msl",
        "height_m": [0, 300, 900],
        "speed_m_s": [3, 10, 10],
        "from_deg": [0] * 3,
    }
    on_a_slope = drifting(wind=wind, turbulence=FEW_WAVES, east_m=4000, ground_slope=[0.1, 0])
    assert on_a_slope.assess()["turbulence.sd_vertical_m_s"] == pytest.approx(1)


def test_air_that_is_never_met_is_named():
    gust = {"velocity_enu_m_s": [4, 0, 0], "length_m": 15}
    landings = drifting(40, gusts=[gust | {"start_m": 0}]).sweep(
        {"gusts[0].start_m": [-31, -29, 39, 41]}
    )
    (missed,) = (mask for text, mask in landings.flags().items() if "never met gusts[0]" in text)
    assert missed.tolist() == [True, False, False, True]
    rough = drifting(turbulence=FEW_WAVES)
    assert any("turbulence.seed" in warning for warning in rough.fly().warnings)
    with pytest.warns(PhugoidWarning, match="have no turbulence"):
        rough.sweep({"mass_kg": [25]})


def test_true_takes_a_setting_as_a_table_does():
    document = {"turbulence": True}
    paths.put(document, "turbulence.seed", 1)
    assert document == {"turbulence": {"seed": 1}}
