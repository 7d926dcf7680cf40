"""GFS, ERA5 and the like as GRIB.

ecCodes reads it in a process of its own. On some damaged files that library prints to the terminal
or ends its process, and the way in which it splits messages is a setting of the whole process.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from phugoid.errors import InputError
from phugoid.extras import import_extra
from phugoid.files.weather.column import ModelColumn
from phugoid.files.weather.grib_fields import read_columns
from phugoid.files.weather.levels import RawLevels
from phugoid.files.weather.request import SoundingRequest
from phugoid.files.weather.series import ModelSeries


def read(request: SoundingRequest) -> list[RawLevels]:
    return [column.levels(request) for column in _columns(request)]


def read_series(request: SoundingRequest) -> ModelSeries:
    return ModelSeries.of_columns(_columns(request))


def _columns(request: SoundingRequest) -> list[ModelColumn]:
    if find_spec("eccodes") is None:  # this process does not load it
        import_extra("eccodes", f"{request.file} is a GRIB file.")
    return _read_in_another_process(request)


def _read_in_another_process(request: SoundingRequest) -> list[ModelColumn]:
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder) / "exchange"
        exchange.write_bytes(pickle.dumps(request))
        child = subprocess.run(
            [sys.executable, "-P", "-c", f"import {__name__} as m; m.answer()", str(exchange)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        answered = pickle.loads(exchange.read_bytes())
    if isinstance(answered, InputError):
        raise answered
    if isinstance(answered, list) and child.returncode == 0:
        return answered
    said = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    raise InputError(
        f"{request.file} is damaged: ecCodes stopped with {said or child.returncode!r:.160}. "
        "Download it again."
    )


def answer() -> None:
    """In the other process, replace the request in the exchanged file with its answer."""
    exchange = Path(sys.argv[1])
    answered: list[ModelColumn] | InputError
    try:
        answered = read_columns(pickle.loads(exchange.read_bytes()))
    except InputError as error:
        answered = error
    exchange.write_bytes(pickle.dumps(answered))
