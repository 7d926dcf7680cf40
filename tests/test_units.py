import json
from typing import Any, Literal

import numpy as np
import pint
import pytest

from phugoid import InputError
from phugoid.files.coefficients import read_coefficients
from phugoid.files.table import DelimitedTable
from phugoid.schema import Section
from phugoid.schema.units import COMMON_CONVERSIONS, convert, read_quantity


def test_the_shortcuts_agree_with_pint():
    registry = pint.UnitRegistry()
    for given, wanted in COMMON_CONVERSIONS:
        expected = registry.convert(12.5, given, wanted)
        assert convert(12.5, given, wanted) == pytest.approx(expected, rel=1e-15, abs=0)
    assert convert(10.0, "°C", "K", difference=True) == 10


def test_a_power_of_zero_is_no_unit():
    with pytest.raises(InputError, match="not a known unit"):
        convert(1.0, "hPa0", "Pa")


def in_a_scenario(number, unit, wanted):
    return read_quantity(f"{number} {unit}", wanted)


def in_a_table(number, unit, wanted):
    table = DelimitedTable(f"a;b;x ({unit})\n0.5;1;{number}\n", "t.csv")
    return table.numbers(table.column("x"), wanted)[0]


both_readers = pytest.mark.parametrize("read", [in_a_scenario, in_a_table])

# By the wanted unit and the size in it, spellings between bars.
SPELLINGS = [
    ("m", 1, "m|metre|metres|meter|meters|gpm"),
    ("m", 1000, "km"),
    ("m", 0.01, "cm"),
    ("m", 0.3048, "ft|feet"),
    ("s", 1, "s|sec|secs|second|seconds"),
    ("s", 1e-3, "ms|msec|millis|milliseconds"),
    ("s", 1e-6, "us|usec|micros|microseconds"),
    ("s", 1e-9, "ns|nanoseconds"),
    ("s", 60, "min|minutes"),
    ("Hz", 1, "hz"),
    ("m/s", 1, "m/s|m_s|m s-1|m s^-1|m s**-1|m·s⁻¹|ms-1|ms|msec|mps|m/sec|m per s"),
    ("m/s", 1 / 3.6, "km/h|km h-1|kmh|kph|km/hr"),
    ("m/s", 0.3048, "ft/s|fps"),
    ("m/s", 1852 / 3600, "kt|kts|kn|knot|knots"),
    ("m/s", 0.44704, "mph|mp/h|mi/h"),
    ("deg", 1, "deg|degree|degrees|°"),
    ("deg", 180 / np.pi, "rad|radian|radians"),
    ("deg/s", 1, "deg/s|°/s|deg s-1|deg/sec|dps|degrees/s|degps"),
    ("rad/s", 1, "rad/s|rad s^-1|rad/sec|radps"),
    ("K", 1, "k|kelvin"),
    ("K", 274.15, "c|°c|degc|deg c|celsius|degrees c"),
    ("K", 460.67 / 1.8, "f|°f|degf|deg f|fahrenheit|degrees f"),
    ("Pa", 1, "pa"),
    ("Pa", 100, "hpa|h pa|mb|mbar|millibar|millibars"),
    ("Pa", 1000, "kpa"),
    ("Pa", 3386.389, "inhg|in hg"),
    ("kg", 1, "kg"),
    ("kg", 0.45359237, "lb|lbs"),
    ("N", 1, "n"),
    ("N", 4.448222, "lb|lbf"),
    ("N", 9.80665, "kgf"),
    ("J", 1.355818, "ft-lbf"),
]


@both_readers
@pytest.mark.parametrize(("wanted", "size", "spellings"), SPELLINGS)
def test_common_units_read_in_either_letter_case(read, wanted, size, spellings):
    for unit in (*spellings.split("|"), *spellings.upper().split("|")):
        assert read(1, unit, wanted) == pytest.approx(size, rel=1e-6), unit


@both_readers
@pytest.mark.parametrize(
    ("unit", "wanted", "size"),
    [
        ("nmi", "m", 1852),
        ("ｙｄ", "m", 0.9144),
        ("µs", "s", 1e-6),
        ("ft²", "m^2", 0.3048**2),
        ("Nm", "N*m", 1),
        ("MPa", "Pa", 1e6),
        ("ft/min", "m/s", 0.00508),
    ],
)
def test_other_units_read_as_pint_spells_them(read, unit, wanted, size):
    assert read(1, unit, wanted) == pytest.approx(size)


@both_readers
@pytest.mark.parametrize(
    ("number", "value"),
    [
        *[(x, 1200.5) for x in ("1200,5", "1 200,5", "1'200.5", "1’200.5", "1\u202f200,5")],
        *[
            (x, 1200.5)
            for x in ("1,200.5", "1.200,5", "+1.2005E3", "1,2005e+00003", "１２００．５")
        ],
        *[(x, 1.2e6) for x in ("1,200,000", "1.200.000", "1 200e3", "1 200'000,")],
        ("−,5", -0.5),
        ("0,125", 0.125),
        ("1.200", 1.2),
    ],
)
def test_numbers_read_alike(read, number, value):
    assert read(number, "m", "m") == value


@both_readers
@pytest.mark.parametrize(
    ("number", "unit", "wanted", "message"),
    [
        ("1,200", "m", "m", "could mean 1200 or 1.200"),
        ("1,20,000", "m", "m", "not a number"),
        ("1 20", "m", "m", "not a number"),
        ("1", "NM", "m", "nanometres or nautical miles"),
        ("1", "Hz", "rad/s", "cannot be converted"),
        ("1", "kt", "N", "cannot be converted"),
    ],
)
def test_what_is_ambiguous_is_refused_alike(read, number, unit, wanted, message):
    with pytest.raises(InputError, match=message):
        read(number, unit, wanted)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [("2 /s", "s"), ("2 m*s", "m/s"), ("2 m MSL", "m"), ("2 deg magnetic", "deg")],
)
def test_a_scenario_drops_no_sign_or_word_of_a_unit(text, wanted):
    with pytest.raises(InputError, match=r"not a known unit|cannot be converted"):
        read_quantity(text, wanted)


@pytest.mark.parametrize("unit", ["(kN)", "(kn)", "(KN)", "（ｋＮ）"])
def test_as_a_force_kn_is_kilonewtons(tmp_path, unit):
    (tmp_path / "t.csv").write_text(f"mach,thrust {unit}\n0,1\n1,2\n", encoding="utf-8")
    assert read_coefficients(tmp_path / "t.csv").values["max_thrust_N"] == [1000, 2000]
    assert read_quantity(f"1 {unit[1:-1]}", "N") == 1000


def test_a_unit_may_start_with_one():
    assert read_quantity("2.125 1/min", "1/s") == pytest.approx(2.125 / 60)


class Counts(Section):
    samples: int
    order: Literal[1, 2]
    station: str
    steps: list[int]
    by_name: dict[str, int]
    anything: dict[str, Any]


def test_numpy_integers_count_as_integers():
    def counts(two):
        return Counts(
            samples=two,
            order=two,
            station=two,
            steps=[two],
            by_name={"a": two},
            anything={"a": {"b": [two]}},
        )

    assert json.dumps(counts(np.int32(2)).model_dump()) == json.dumps(counts(2).model_dump())
