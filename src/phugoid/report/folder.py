"""Writes a result's folder whole or not at all, and never over anything that is not a result."""

import hashlib
import json
import re
import shutil
import uuid
from pathlib import Path

from phugoid.display import Chart, DataTable, Report, html_page
from phugoid.errors import InputError
from phugoid.report.spreadsheet import write_csv

_MANIFEST = ".phugoid-files"
# What file browsers and spreadsheets leave behind, and what a killed run had begun to write.
_LITTER = re.compile(r"\.DS_Store|Thumbs\.db|desktop\.ini|\.~lock\..*|\.phugoid-[0-9a-f]{32}")


def check_folder(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier result as it was written."""
    try:
        nearest = next(filter(_exists, (folder, *folder.parents)), folder)
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file. Give the name of a folder for the result.")
        if nearest == folder:
            _check_entries(folder)
    except OSError as error:
        raise _unwritable(folder, error) from None


def _exists(path: Path) -> bool:
    """Unlike `Path.exists` from Python 3.14 on, raise if the name is too long or out of reach."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def _check_entries(folder: Path) -> None:
    written = _written(folder)
    for entry in folder.iterdir():
        if _LITTER.fullmatch(entry.name) or (written and entry.name == _MANIFEST):
            continue
        if entry.name not in written:
            state = "is no part of a result"
        elif not entry.is_file() or written[entry.name] != _digest(entry):
            state = "was changed since it was written"
        else:
            continue
        raise InputError(
            f"{folder} holds {entry.name}, which {state}, so nothing is written there. "
            "Choose another folder, or move that file."
        )


def write_folder(folder: Path, report: Report, result_json: str) -> Path:
    """Write everything aside first, so that a failure leaves an earlier result as it was."""
    check_folder(folder)
    existed = folder.exists()
    # A new folder appears in one step. An existing one may be someone's working directory.
    staging = _hidden_in(folder if existed else folder.parent)
    try:
        staging.mkdir(parents=True)
        _write_files(staging, report, result_json)
        digests = {file.name: _digest(file) for file in sorted(staging.iterdir())}
        (staging / _MANIFEST).write_text(json.dumps(digests), encoding="utf-8")
        if existed:
            _replace_files(staging, folder)
        else:
            staging.rename(folder)
    except OSError as error:
        raise _unwritable(folder, error) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return folder


def _replace_files(staging: Path, folder: Path) -> None:
    """Move the old files out and the new ones in, or else move all back.

    The manifest leaves last and arrives first. So even a killed run leaves files of one result
    alone, which the next run knows as its own.
    """
    aside = _hidden_in(folder)
    earlier = {*_written(folder), _MANIFEST}
    old = [x for x in folder.iterdir() if x.name in earlier]
    moves = [(x, aside / x.name) for x in sorted(old, key=lambda x: x.name == _MANIFEST)]
    new = sorted(staging.iterdir(), key=lambda x: x.name != _MANIFEST)
    moves += [(x, folder / x.name) for x in new]
    aside.mkdir()
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        try:
            for source, target in reversed(begun):
                if not source.exists():
                    target.rename(source)
        except OSError as error:
            raise InputError(
                f"Cannot write to {folder}: {error.strerror}. What it now lacks of the earlier "
                f"result is in {aside}. Choose another folder."
            ) from None
        aside.rmdir()
        raise
    shutil.rmtree(aside, ignore_errors=True)


def _hidden_in(folder: Path) -> Path:
    return folder / f".phugoid-{uuid.uuid4().hex}"


def _written(folder: Path) -> dict[str, str]:
    """Return the digest of each file of the earlier result."""
    try:
        return dict(json.loads((folder / _MANIFEST).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return {}


def _unwritable(folder: Path, error: OSError) -> InputError:
    file = Path(error.filename or folder)
    if file.parent == folder and file.is_file():  # on Windows, a spreadsheet locks what it shows
        return InputError(
            f"Cannot replace {file}: {error.strerror}. The earlier result is as it was. Close the "
            "file if another program has it open, or choose another folder."
        )
    return InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.")


def _write_files(folder: Path, report: Report, result_json: str) -> None:

    (folder / "result.json").write_text(result_json + "\n", encoding="utf-8")
    (folder / "report.html").write_text(html_page(report), encoding="utf-8")
    for block in (block for chapter in report.chapters for block in chapter.blocks):
        if isinstance(block, Chart):
            (folder / f"{block.name}.png").write_bytes(block.png)
        elif isinstance(block, DataTable):
            write_csv(folder / f"{block.name}.csv", [block.columns])
    for name, columns in report.data.items():
        write_csv(folder / f"{name}.csv", [columns])
    for name, write in report.exports.items():
        write(folder / name)


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
