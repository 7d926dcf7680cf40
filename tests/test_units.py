import pint
import pytest

from phugoid import InputError
from phugoid.schema.units import COMMON_CONVERSIONS, convert


def test_the_shortcuts_agree_with_pint():
    registry = pint.UnitRegistry()
    for given, wanted in COMMON_CONVERSIONS:
        expected = registry.convert(12.5, given, wanted)
        assert convert(12.5, given, wanted) == pytest.approx(expected, rel=1e-15, abs=0)
    assert convert(10.0, "°C", "K", difference=True) == 10


def test_a_power_of_zero_is_no_unit():
    with pytest.raises(InputError, match="not a known unit"):
        convert(1.0, "hPa0", "Pa")
