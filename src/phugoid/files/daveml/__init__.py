"""Reads DAVE-ML (ANSI/AIAA S-119), the exchange format of flight models."""

from phugoid.files.daveml.function import DaveFunction
from phugoid.files.daveml.reader import read_daveml
from phugoid.files.daveml.vehicle import DaveLoads, daveml_vehicle

__all__ = ["DaveFunction", "DaveLoads", "daveml_vehicle", "read_daveml"]
