"""Writes a result's folder whole or not at all, and never over anything that is not a result."""

import hashlib
import json
import re
import shutil
import uuid
from pathlib import Path

from phugoid.errors import InputError
from phugoid.report.content import Chart, Report, Table
from phugoid.report.spreadsheet import write_csv

_MANIFEST = ".phugoid-files"
# What file browsers and spreadsheets leave behind, and what a killed run had begun to write.
_LITTER = re.compile(r"\.DS_Store|Thumbs\.db|desktop\.ini|\.~lock\..*|\.phugoid-[0-9a-f]{32}")


def check_folder(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier result as it was written."""
    nearest = next((path for path in (folder, *folder.parents) if path.exists()), folder)
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. Give the name of a folder for the result.")
    if nearest != folder:
        return
    try:
        written = dict(json.loads((folder / _MANIFEST).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        written = {}
    for entry in folder.iterdir():
        if _LITTER.fullmatch(entry.name) or (written and entry.name == _MANIFEST):
            continue
        if (
            entry.name not in written
            or not entry.is_file()
            or written[entry.name] != _digest(entry)
        ):
            state = (
                "was changed since it was written"
                if entry.name in written
                else "is no part of a result"
            )
            raise InputError(
                f"{folder} holds {entry.name}, which {state}, so nothing is written there. "
                "Choose another folder, or move that file."
            )


def write_folder(folder: Path, report: Report, result_json: str) -> Path:
    """Write everything aside first, so that a failure leaves an earlier result as it was."""
    check_folder(folder)
    existed = folder.exists()
    # A new folder appears in one step. An existing one may be someone's working directory.
    staging = (folder if existed else folder.parent) / f".phugoid-{uuid.uuid4().hex}"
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
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another folder."
        ) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return folder


def _replace_files(staging: Path, folder: Path) -> None:
    manifest = folder / _MANIFEST
    earlier = set(json.loads(manifest.read_text(encoding="utf-8"))) if manifest.exists() else set()
    for old in folder.iterdir():
        if old.name in earlier and not (staging / old.name).exists():
            old.unlink()
    for new in staging.iterdir():
        new.replace(folder / new.name)


def _write_files(folder: Path, report: Report, result_json: str) -> None:
    from phugoid.report.html import page

    (folder / "result.json").write_text(result_json + "\n", encoding="utf-8")
    (folder / "report.html").write_text(page(report), encoding="utf-8")
    for block in (block for section in report.sections for block in section.blocks):
        if isinstance(block, Chart):
            (folder / f"{block.name}.png").write_bytes(block.png)
        elif isinstance(block, Table):
            write_csv(folder / f"{block.name}.csv", [block.columns])
    for name, columns in report.data.items():
        write_csv(folder / f"{name}.csv", [columns])
    for name, write in report.exports.items():
        write(folder / name)


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
