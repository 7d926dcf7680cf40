"""`Tally`: all that is kept of finished blocks, and the file that lets a run resume."""

import contextlib
import json
import os
import tempfile
import zipfile
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion.statistics import merged_moments
from phugoid.errors import InputError
from phugoid.math import FloatArray

ENDED = 0
FAILED = 1
UNFINISHED = 2
STATUS_NAMES = ("ended", "failed", "unfinished")

_LISTS = ("values", "statuses", "points")
# An archive names its first member within this many bytes.
_HEADER_BYTES = 64


@dataclass(frozen=True)
class Tally:
    """One block, or all blocks so far.

    Attributes
    ----------
    counts
        Samples by case and status.
    breaks
        Samples that are not safe, by limit and replicate.
    moments, least, greatest
        For each result; the moments are those of its distance from the nominal value.
    ranks
        For each result, the counts at its thresholds. Blocks that are kept whole add none.
    flags, first_failure
        Counts by the text of a flag, and why the first failed sample failed.
    values, statuses, points
        Of the early blocks, one array each: all results, the statuses, and the landing points.
    """

    counts: NDArray[np.int64]
    breaks: NDArray[np.int64]
    moments: FloatArray
    least: FloatArray
    greatest: FloatArray
    ranks: NDArray[np.int64]
    flags: dict[str, int]
    first_failure: str
    values: tuple[FloatArray, ...]
    statuses: tuple[NDArray[np.int8], ...]
    points: tuple[FloatArray, ...]

    @property
    def samples(self) -> int:
        return int(self.counts.sum())

    def followed_by(self, later: "Tally") -> "Tally":
        """Return a new tally, so that an interruption never leaves one half merged."""
        return Tally(
            counts=self.counts + later.counts,
            breaks=self.breaks + later.breaks,
            moments=merged_moments(self.moments, later.moments),
            least=np.fmin(self.least, later.least),
            greatest=np.fmax(self.greatest, later.greatest),
            ranks=self.ranks + later.ranks,
            flags=self.flags | {k: self.flags.get(k, 0) + n for k, n in later.flags.items()},
            first_failure=self.first_failure or later.first_failure,
            values=self.values + later.values,
            statuses=self.statuses + later.statuses,
            points=self.points + later.points,
        )

    def save(self, file: Path, identity: str) -> None:
        """Write the tally whole or not at all."""
        arrays: dict[str, Any] = {k: x for k, x in vars(self).items() if isinstance(x, np.ndarray)}
        for name in _LISTS:
            arrays |= {f"{name} {k}": x for k, x in enumerate(getattr(self, name))}
        text = {"flags": self.flags, "first_failure": self.first_failure}
        file.parent.mkdir(parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=file.parent, prefix=file.name)
        try:
            with open(handle, "wb") as draft:
                np.savez(draft, phugoid_run=identity, text=json.dumps(text), **arrays)
            os.replace(name, file)
        finally:
            Path(name).unlink(missing_ok=True)

    @staticmethod
    def load(file: Path, identity: str) -> "Tally | None":
        """Return the stored tally, if it is whole and of the same run."""
        with contextlib.suppress(OSError), file.open("rb") as content:
            header = content.read(_HEADER_BYTES).strip(b"\0")  # a power cut can leave zeros
            if header and b"phugoid_run" not in header:
                raise InputError(f"{file} is not a checkpoint, and is left alone. Move it.")
        with (
            contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
            file.open("rb") as content,
            np.lib.npyio.NpzFile(content, allow_pickle=False) as stored,
        ):
            if str(stored["phugoid_run"]) == identity:
                parts = json.loads(str(stored["text"]))
                for name in _LISTS:
                    parts[name] = tuple(stored[x] for x in stored if x.startswith(f"{name} "))
                parts |= {x.name: stored[x.name] for x in fields(Tally) if x.name not in parts}
                return Tally(**parts)
        return None
