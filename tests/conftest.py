import gc
import json
import os
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
# The matrices are small, and BLAS's threads spin while they wait for a processor that a test holds.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Compiling makes many objects, and each search for cycles goes through all that earlier tests left.
gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def outside_data():
    """The folder of real files by other people, which cannot be shipped with the tests."""
    folder = os.environ.get("PHUGOID_TEST_DATA")
    if not folder:
        pytest.skip("set PHUGOID_TEST_DATA to the folder of third-party sample files")
    return Path(folder)


@pytest.fixture(scope="session")
def reference():
    """Load published and independently computed figures by name."""
    folder = Path(__file__).parent / "reference"
    return lambda name: json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def quick_compiling():
    """Compile as very large models are, without optimising, which takes a quarter of the time.

    For modules that fly many models a few times each. The tests of the engine, of accuracy and of
    most examples run the optimised code.
    """
    from phugoid.engine.codegen import machine

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(machine, "_OPTIMISED_LINES", 0)
        yield


# In these folders, nearly all of the engine's time goes into compiling.
_QUICK_FOLDERS = ("aircraft", "drop_test", "guidance", "optimal", "recovery", "solve", "stability")
_OPTIMISED_MODULES = ("test_accuracy_of_samples", "test_nesc", "test_published")


@pytest.fixture(scope="module", autouse=True)
def _quick_by_folder(request):
    if request.path.parent.name in _QUICK_FOLDERS and request.path.stem not in _OPTIMISED_MODULES:
        request.getfixturevalue("quick_compiling")
