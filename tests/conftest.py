import os
import pickle
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_addoption(parser):
    parser.addoption("--plant", type=Path, help="Keep the planted model in this folder, and reuse it on later runs.")


def pytest_collection_modifyitems(items):
    """Start the longest files first, and keep the other processes busy while the model is planted."""

    def turn(tests):
        if any("planted" in test.fixturenames for test in tests):
            return 0 if tests[0].path.name == "test_plant.py" else 2
        return 1 if any(test.get_closest_marker("models") for test in tests) else 3

    files = [list(tests) for _, tests in groupby(items, key=lambda test: test.path)]
    items[:] = [test for tests in sorted(files, key=turn) for test in tests]


def _common_folder(tmp_path_factory, name):
    """A folder that all the processes of one test run share."""
    base = tmp_path_factory.getbasetemp()
    return (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name


def _lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder of real speech and real systems' outputs beside the checkout."""
    if not (SHARED / "data").is_dir():
        _lacking("needs the data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def program():
    """Find a system program by name."""
    return lambda name: shutil.which(name) or _lacking(f"needs the program {name}")


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """Keep the tests out of the user's cache. Tests share this one, so a clip is transcribed once."""
    folder = _common_folder(tmp_path_factory, "cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARWITNESS_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def planted(request, tmp_path_factory, session_cache):
    """The demo's plant, made once for the whole run. Tests must not change its folder."""
    from earwitness import plant
    from earwitness.features.calibrate.recipe import DEMO_RECIPE

    folder = request.config.getoption("--plant") or _common_folder(tmp_path_factory, "plant")
    # Planting again would rewrite the folder under another process, so the first one hands over its record.
    record = _common_folder(tmp_path_factory, "planting.pickle")
    with FileLock(f"{record}.lock"):
        if not record.exists():
            record.write_bytes(pickle.dumps(plant(folder, DEMO_RECIPE, honest=False)))
        return pickle.loads(record.read_bytes())


@pytest.fixture(scope="session")
def cli():
    """Run the installed command in a process of its own."""

    def run(*arguments, **options):
        command = [Path(sys.executable).with_name("earwitness"), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run
