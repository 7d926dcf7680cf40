"""The keys of a drop-test scenario, and the reading of its log."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.files.drop_test import read_drop_log
from phugoid.recovery import MOST_LOG_ROWS, DropSettings, shortened_log
from phugoid.schema import FaultyKeyError, File
from phugoid.studies.common.weather import Weather
from phugoid.studies.study import Scenario

_FILE_KEYS = ("file", "time_column", "height_column", "time_unit", "height_unit")


class DropTestScenario(DropSettings, Weather, Scenario):
    """The keywords of `analyse_drop`, with the log as a file or as two lists."""

    file: File | None = None
    time_column: str | None = None
    height_column: str | None = None
    time_unit: str | None = None
    height_unit: str | None = None
    time_s: list[float] | None = Field(None, max_length=MOST_LOG_ROWS)
    height_m: list[float] | None = Field(None, max_length=MOST_LOG_ROWS)

    @model_validator(mode="after")
    def _one_log(self) -> Self:
        has_file = self.file is not None
        has_lists = self.time_s is not None or self.height_m is not None
        if has_file == has_lists:
            raise InputError("give the log either as file, or as the lists time_s and height_m.")
        for key in _FILE_KEYS:
            if not has_file and getattr(self, key) is not None:
                raise FaultyKeyError(key, "belongs to a file. Remove it.")
        if len(self.time_s or ()) != len(self.height_m or ()):
            raise FaultyKeyError("height_m", "needs one entry for each of time_s.")
        if (np.diff(self.time_s or []) < 0).any():
            raise FaultyKeyError("time_s", "must rise. Sort the log.")
        return self

    def with_log_read(self) -> tuple[Self, list[str]]:
        """Return the scenario with lists in place of its file, and notes on what was dropped."""
        if self.file is None:
            return self, []
        log = read_drop_log(**self.model_dump(include=set(_FILE_KEYS)))
        changes: dict[str, object] = dict.fromkeys(_FILE_KEYS)
        for key, stated in (("height_datum", log.datum), ("height_source", log.source)):
            typed = getattr(self, key)
            if typed and stated and typed != stated:
                raise InputError(
                    f"{key} is {typed}, but the heading in {self.file} says {stated}. "
                    "Correct one of them."
                )
            changes[key] = typed or stated
        times, heights = shortened_log(log.times, log.heights, self.window_s)
        changes |= {"time_s": times.tolist(), "height_m": heights.tolist()}
        notes = []
        if log.skipped:
            notes.append(f"{log.skipped} rows of the log have no height, and were skipped.")
        return self.model_copy(update=changes), notes
