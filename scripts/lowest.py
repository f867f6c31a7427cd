"""Test Earwitness on the lowest versions that pyproject.toml allows. `make lowest` runs this.

    python scripts/lowest.py quick|core|models [PYTEST ARGUMENT]...

Each lower bound is installed exactly, so one that names no release, or that another package rules out, is a failure.
`core` has no torch, since transformers would lift several packages above their bounds. `quick` is `core` with fewer
tests. All other packages stay at their versions in constraints.txt where they can.
"""

import os
import re
import subprocess
import sys
import tomllib
import venv
from typing import NamedTuple

from install import CONSTRAINTS, ROOT, Environment, say

BASE = "dependencies"


class Trial(NamedTuple):
    """`lowered` names extras, or `BASE`. `tools` are what the tests import besides Earwitness."""

    folder: str
    lowered: tuple[str, ...]
    tools: tuple[str, ...]
    tests: tuple[str, ...]


_TOOLS = ("pytest", "hypothesis")
_ORACLES = ("jiwer", "kaldialign", "openpyxl", "pandas", "playwright", "psutil")
_QUICK = (
    *("tests/test_examples.py", "tests/test_manual.py", "tests/audio/test_decode.py", "tests/text/test_normalizers.py"),
    *(f"tests/formats/test_{name}.py" for name in ("cases", "corpora", "hub", "saved_files", "timed_formats")),
    *("tests/render/test_blocks.py", "tests/benchmark/test_plan.py", "tests/sealing/test_sealing.py"),
    *("-m", "not models and not slow"),
)
_CORE = (
    *("tests/test_examples.py", "tests/test_manual.py", "tests/audio/test_decode.py", "tests/audio/test_streams.py"),
    *("tests/formats", "tests/text", "tests/render/test_blocks.py", "tests/audit/test_saved_predictions.py"),
    *("tests/backends/test_providers.py", "tests/benchmark/test_plan.py", "tests/publishing/test_submissions.py"),
    *("tests/sealing/test_sealing.py", "tests/sealing/test_release_command.py", "tests/stats/test_finite.py"),
    "tests/review/test_page.py::test_only_the_page_and_the_audits_places_are_served",
    "tests/run/test_workers.py::test_two_workers_give_the_estimates_of_a_local_run",
    "tests/run/test_workers.py::test_a_killed_worker_loses_no_clip",
    "tests/calibrate/test_plant.py::test_a_voice_gives_renditions_in_order_and_the_same_ones_from_an_empty_cache",
    "--deselect=tests/publishing/test_submissions.py::test_a_real_model",
)
_MODELS = ("tests/backends/test_replicas.py", "tests/backends/test_conformer.py", "tests/explain/test_cloning.py")
_WITHOUT_TORCH = (BASE, "hub", "voices", "cluster", "noise")
TRIALS = {
    "quick": Trial("lowest-core", _WITHOUT_TORCH, _TOOLS + _ORACLES, _QUICK),
    "core": Trial("lowest-core", _WITHOUT_TORCH, _TOOLS + _ORACLES, _CORE),
    "models": Trial("lowest-models", ("models", "voices", "cloning"), _TOOLS, _MODELS),
}


def lowest_pin(requirement: str) -> str:
    if not (bound := re.match(r"([^<>=]+)[>=]=([\d.]+)", requirement)):
        sys.exit(f"{requirement} has no lower bound in pyproject.toml.")
    return f"{bound[1]}=={bound[2]}"


def install(trial: Trial) -> Environment:
    tools, environment = Environment(ROOT / ".venv"), Environment(ROOT / ".venv" / trial.folder)
    tools.prepare()
    venv.create(environment.folder, symlinks=os.name != "nt")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    groups = {BASE: project[BASE], **project["optional-dependencies"]}
    lowest = sorted({lowest_pin(requirement) for group in trial.lowered for requirement in groups[group]})
    say(f"Installing {', '.join(lowest)}")

    wanted, pins = environment.folder / "wanted.txt", environment.folder / "pins.txt"
    wanted.write_text("\n".join([*lowest, *groups[BASE], *trial.tools]), encoding="utf-8")
    # uv prefers the versions that its output file already has. For torch, that would rule out a CPU build.
    pins.write_bytes((ROOT / CONSTRAINTS).read_bytes())
    resolving = ("compile", str(wanted), f"--output-file={pins}", "--upgrade-package=torch", "--no-annotate")
    installing = ("install", "--exact", f"--requirement={pins}", "--editable=.")
    for step in (resolving, installing):
        if not tools.uv(*step, "--quiet", into=environment.python):
            sys.exit("The lowest versions could not be installed. The cause is above.")
    return environment


def main(trial: Trial, tests: list[str]) -> int:
    command = [install(trial).python, "-m", "pytest", "-q", *(tests or trial.tests)]
    return subprocess.run(command, cwd=ROOT).returncode


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TRIALS:
        sys.exit(__doc__)
    sys.exit(main(TRIALS[sys.argv[1]], sys.argv[2:]))
