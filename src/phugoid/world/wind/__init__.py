"""Winds: the velocity of the air, east, north and up, at a place and a time.

A direction is where the wind comes from, clockwise from true north. An error of the forecast is a
wind too, which a `WindSum` adds to another. `MovingAir` adds `Turbulence` and each `Gust`, which
depend on the path that a vehicle has flown.
"""

from typing import TypeAlias

from phugoid.world.wind.base import BaseWind as BaseWind
from phugoid.world.wind.base import Side as Side
from phugoid.world.wind.base import WindField, speed_and_direction, wind_components
from phugoid.world.wind.base import WindPoint as WindPoint
from phugoid.world.wind.base import WindSum as WindSum
from phugoid.world.wind.error import ERROR_TABLE as ERROR_TABLE
from phugoid.world.wind.error import WindCorrection as WindCorrection
from phugoid.world.wind.gust import MOST_GUSTS as MOST_GUSTS
from phugoid.world.wind.gust import Gust
from phugoid.world.wind.gust_rates import gust_rates, resolving_span
from phugoid.world.wind.laws import ConstantWind, LogWind, PowerWind
from phugoid.world.wind.moving_air import AIR_PATH as AIR_PATH
from phugoid.world.wind.moving_air import CALM, MovingAir
from phugoid.world.wind.moving_air import GUSTS_MET as GUSTS_MET
from phugoid.world.wind.moving_air import SETTING_WIND as SETTING_WIND
from phugoid.world.wind.records import MOST_RECORDS as MOST_RECORDS
from phugoid.world.wind.records import WeatherRecords
from phugoid.world.wind.summary import FROZEN_ABOVE as FROZEN_ABOVE
from phugoid.world.wind.summary import NOT_FLOWN as NOT_FLOWN
from phugoid.world.wind.summary import turbulence_headline as turbulence_headline
from phugoid.world.wind.summary import turbulence_in_words as turbulence_in_words
from phugoid.world.wind.summary import turbulence_notes as turbulence_notes
from phugoid.world.wind.summary import turbulence_values as turbulence_values
from phugoid.world.wind.table import LEVELS_TABLE as LEVELS_TABLE
from phugoid.world.wind.table import MEMBER_INPUT as MEMBER_INPUT
from phugoid.world.wind.table import TableWind, UpperWind
from phugoid.world.wind.table import WindKind as WindKind
from phugoid.world.wind.turbulence import GUST_HEIGHT as GUST_HEIGHT
from phugoid.world.wind.turbulence import EddyScales, Turbulence
from phugoid.world.wind.turbulence import gusty_part as gusty_part
from phugoid.world.wind.turbulence import mean_under_gust as mean_under_gust
from phugoid.world.wind.turbulence import turbulence_in as turbulence_in

Wind: TypeAlias = ConstantWind | TableWind | LogWind | PowerWind
"""The winds that a scenario can describe."""

__all__ = [
    "CALM",
    "ConstantWind",
    "EddyScales",
    "Gust",
    "LogWind",
    "MovingAir",
    "PowerWind",
    "TableWind",
    "Turbulence",
    "UpperWind",
    "WeatherRecords",
    "Wind",
    "WindField",
    "gust_rates",
    "resolving_span",
    "speed_and_direction",
    "wind_components",
]
