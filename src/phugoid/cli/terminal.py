"""Runs one scenario at a terminal: messages, progress and the exit status."""

import contextlib
import io
import logging
import os
import sys
import time
import tomllib
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import typer

from phugoid import examples
from phugoid.errors import InputError, NoAnswerError, PhugoidError, printable

_NO_ANSWER, _BAD_INPUT, _INTERRUPTED = 1, 2, 130
# Work that ends sooner needs no progress bar.
_QUIET_SECONDS = 1.0


def _tell(text: object) -> None:
    print(printable(str(text)), file=sys.stderr, flush=True)


class _Notices(logging.Handler):
    """Prints the library's reasons for a wait, each once."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self._seen:
            self._seen.add(text)
            _tell(text)


@contextlib.contextmanager
def handling_errors() -> Iterator[None]:
    """Turn errors into one message and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    log, notices = logging.getLogger("phugoid"), _Notices()
    log.setLevel(logging.INFO)
    log.addHandler(notices)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _tell(f"Warning: {message}")
            yield
    except NoAnswerError as error:
        _tell(f"No answer: {error}")
        raise typer.Exit(_NO_ANSWER) from None
    except BrokenPipeError:
        raise  # the reader has seen enough, and Typer ends quietly
    except (PhugoidError, OSError) as error:
        _tell(f"Error: {error}")
        raise typer.Exit(_BAD_INPUT) from None
    except KeyboardInterrupt:
        _tell("Interrupted.")
        raise typer.Exit(_INTERRUPTED) from None
    finally:
        log.removeHandler(notices)


def answer(
    file: Path,
    out: Path | None,
    as_json: bool,
    settings: list[str],
    workers: int | None,
    cluster: str | None,
) -> None:
    from phugoid.report.folder import check_folder
    from phugoid.studies import run

    _check_scenario(file)
    out = out and Path(os.path.expanduser(out))  # a shell leaves --out=~/x as it is
    folder = out if out or as_json else _usual_folder(file)
    if folder:
        check_folder(folder)  # before the work, not after it
    failure = None
    try:
        with _progress_bar() as progress:
            changes = dict(map(_setting, settings))
            result = run(
                file, settings=changes, workers=workers, cluster=cluster, progress=progress
            )
    except NoAnswerError as error:
        if error.result is None:
            raise
        result, failure = error.result, error
    # Redirected on Windows, the narrow space in 20 000 would become a question mark.
    print(result.to_json() if as_json else repr(result).replace("\u202f", " "), flush=True)
    if folder:
        result.save(folder)
        if not as_json:
            print(f"Report: {folder / 'report.html'}")
    if failure:
        raise failure


def _check_scenario(file: Path) -> None:
    """Say what was probably meant by a name that is no scenario."""
    for meant in (Path(f"{file}.toml"), file / "result.json"):
        if not os.path.isfile(file) and os.path.isfile(meant):
            raise InputError(f"{file} is not a file. Did you mean {meant}?")
    if not os.path.exists(file) and file.stem in examples.descriptions():
        raise InputError(f"There is no file {file}. Write it with: phugoid new {file.stem}")
    if file.suffix.lower() in (".csv", ".html", ".nc", ".asc", ".kml", ".geojson"):
        raise InputError(
            f"{file} is not a scenario. Run a TOML or JSON file that names your data; "
            "`phugoid new` lists examples."
        )


def _usual_folder(file: Path) -> Path:
    if file.name == "result.json":
        return Path(f"{file.absolute().parent.name}-again")
    return Path(f"{file.stem}-result")


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set needs KEY=VALUE, as in --set mass_kg=30, not {text!r}.")
    if value.strip() == "null":
        return key.strip(), None
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key.strip(), value.strip()


@contextlib.contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    began = time.monotonic()
    bars: list[Any] = []

    def show(done: int, total: int) -> None:
        if not bars and done < total and time.monotonic() - began > _QUIET_SECONDS:
            from rich.console import Console
            from rich.progress import MofNCompleteColumn, Progress

            columns = *Progress.get_default_columns(), MofNCompleteColumn()
            bars.append(stack.enter_context(Progress(*columns, console=Console(stderr=True))))
            bars[0].add_task("Flying")
        for bar in bars:
            bar.update(bar.task_ids[0], completed=done, total=total)

    with contextlib.ExitStack() as stack:
        yield show
