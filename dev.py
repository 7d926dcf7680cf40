"""Runs phugoid from a clone, in a private environment that it sets up on first use.

python dev.py demo          or any other phugoid command: new, run, --help
python dev.py test          further arguments go to pytest
python dev.py lint          ruff, mypy and import-linter
python dev.py lock          resolve requirements.lock again
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
LOCK = ROOT / "requirements.lock"


def call(program: str, *arguments: str, folder: Path | None = ROOT) -> None:
    if status := subprocess.run([str(PROGRAMS / program), *arguments], cwd=folder).returncode:
        sys.exit(status)


def install(extras: str) -> None:
    """Install the project with the locked versions, unless that is already done."""
    digest = hashlib.sha256(LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = ENVIRONMENT / f"installed{extras}-{digest[:16]}"
    if not stamp.exists():
        print(f"Installing into {ENVIRONMENT}. This happens once.", file=sys.stderr)
        if Path(sys.prefix).resolve() != ENVIRONMENT:  # a running Python cannot be overwritten
            venv.create(ENVIRONMENT, with_pip=True)
        call("python", "-m", "pip", "install", "-q", "-c", LOCK.name, "-e", f".{extras}")
        stamp.touch()


def main(command: str = "--help", *arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script may meet any Python
        sys.exit("phugoid needs Python 3.11 or newer.")
    install("[test,lint]" if command in ("test", "lint", "lock") else "")
    if command == "test":
        call("python", "-m", "pytest", "-q", "-n", "auto", "--dist", "worksteal", *arguments)
    elif command == "lint":
        call("ruff", "check")
        call("ruff", "format", "--check")
        call("mypy")
        call("lint-imports")
    elif command == "lock":
        call("python", "-m", "pip", "install", "-q", "uv")
        options = (
            "--universal --python-version 3.11 --no-header --no-annotate --extra test --extra lint"
        )
        call("uv", "pip", "compile", "-q", "pyproject.toml", "-o", LOCK.name, *options.split())
    else:
        call("phugoid", command, *arguments, folder=None)


if __name__ == "__main__":
    main(*sys.argv[1:])
