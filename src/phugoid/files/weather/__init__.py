"""Reads soundings, forecasts and archives of the weather, recognised by their content."""

from phugoid.files.weather.cleaning import check_distance as check_distance
from phugoid.files.weather.cleaning import with_note_on_distance as with_note_on_distance
from phugoid.files.weather.reader import read_records, read_sounding
from phugoid.files.weather.request import LatLon as LatLon
from phugoid.files.weather.sounding import Sounding

__all__ = ["Sounding", "read_records", "read_sounding"]
