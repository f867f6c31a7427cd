"""Time `make demo` on fresh clones of two revisions. Exits with 1 unless the second takes at most half as long.

    taskset -c 0,1 python benchmarks/first_minutes.py [--before 56e0eef] [--after HEAD] [--downloads cold|warm]

Each clone has an empty Earwitness cache and download caches of its own, for pip, uv and the Hugging Face hub. `cold`
leaves those empty. `warm` fills them first by an untimed `make demo` in another clone, which doubles the wait.
The install is the time until `earwitness demo` starts. The run is the rest, with the download of the models.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[1]
TARGET = 0.5
DOWNLOADS = ("PIP_CACHE_DIR", "UV_CACHE_DIR", "HF_HOME", "HF_HUB_CACHE")
NOT_A_NEWCOMERS = ("PYTHONPATH", "VIRTUAL_ENV", "OMP_NUM_THREADS", "MAKEFLAGS", "MAKELEVEL")


class Timing(NamedTuple):
    install_s: float
    run_s: float

    @property
    def total_s(self) -> float:
        return self.install_s + self.run_s


def make_demo(revision: str, folder: Path, python: str) -> Timing:
    """Clone into `folder`, and remove all but the download caches afterwards."""
    clone, cache, started = folder / "clone", folder / "cache", folder / "started"
    commit = subprocess.check_output(["git", "-C", REPOSITORY, "rev-parse", f"{revision}^{{commit}}"], text=True)
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", REPOSITORY, clone], check=True)
    subprocess.run(["git", "-C", clone, "checkout", "--quiet", "--detach", commit.strip()], check=True)
    environment = {name: value for name, value in os.environ.items() if name not in NOT_A_NEWCOMERS}
    environment |= {name: str(folder / name.lower()) for name in DOWNLOADS} | {"EARWITNESS_CACHE": str(cache)}

    # make hands each line of a recipe to its shell, so this one sees the demo start even if the line is not echoed.
    shell = folder / "shell"
    mark = f"[ -e {shlex.quote(str(started))} ] || touch {shlex.quote(str(started))}"
    shell.write_text(f'#!/bin/sh\ncase "$2" in *"earwitness demo") {mark};; esac\nexec /bin/sh "$@"\n')
    shell.chmod(0o700)
    start = time.time()
    command = ["make", "demo", f"PYTHON={python}", f"SHELL={shell}"]
    subprocess.run(command, cwd=clone, env=environment, stdout=sys.stderr, check=True)
    end = time.time()
    if not started.exists() or not (clone / "out/demo/report/report.html").exists():
        raise SystemExit(f"At {revision}, make demo did not end in `earwitness demo` and its report.")
    installed = started.stat().st_mtime
    started.unlink()
    for made in (clone, cache):
        shutil.rmtree(made)
    return Timing(installed - start, end - installed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--before", default="56e0eef")
    parser.add_argument("--after", default="HEAD")
    parser.add_argument("--downloads", choices=("cold", "warm"), default="cold")
    parser.add_argument("--python", default=os.path.realpath(sys.executable), help="the Python that make is given")
    arguments = parser.parse_args()
    timings = []
    for revision in (arguments.before, arguments.after):
        with tempfile.TemporaryDirectory() as folder:
            if arguments.downloads == "warm":
                make_demo(revision, Path(folder), arguments.python)
            found = make_demo(revision, Path(folder), arguments.python)
        timings.append(found)
        parts = f"install {found.install_s:.0f} s, run {found.run_s:.0f} s, in all {found.total_s:.0f} s"
        print(f"{revision}: {parts}", flush=True)
    before, after = timings
    share = after.total_s / before.total_s
    print(f"With {arguments.downloads} download caches it takes {share:.2f} of the time. The target is {TARGET}.")
    return int(share > TARGET)


if __name__ == "__main__":
    sys.exit(main())
