"""Does Earwitness work without its checkout? Run the demo and the guides from a built wheel, and from a git URL.

    python benchmarks/installed.py [--parts demo,auditing,choosing,leaderboard] [--cold]

Each gets a new virtual environment in a temporary folder. The git URL is this clone's last commit. If the two install
the same files, the second is given the first's cache and planted model, unless --cold. It exits with 1 on any failure.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "scripts"), str(ROOT / "tests")]

from install import CONSTRAINTS, EXTRAS, Environment  # noqa: E402
from test_guides import blocks, without_figures  # noqa: E402

PARTS = ("demo", "auditing", "choosing", "leaderboard")
DEMO_FLAGS = {"accept_ref", "masked_recovery", "switch_rate"}


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True, check=True).stdout


def install(source, folder):
    """Give the files that the package has in a new environment, by name."""
    venv.create(folder, symlinks=True)
    tools, requirement = Environment(Path(sys.prefix)), f"earwitness[{EXTRAS['demo']}] @ {source}"
    if not tools.uv("install", "--quiet", "-c", CONSTRAINTS, requirement, into=folder / "bin/python"):
        sys.exit(f"{source} could not be installed. This script needs the environment that `make` sets up.")
    (package,) = folder.glob("lib/*/site-packages/earwitness")
    return {path.relative_to(package).as_posix(): path.read_bytes() for path in package.rglob("*") if path.is_file()}


def check_files(installed):
    tracked = git("ls-files", "src/earwitness", "examples").splitlines()
    if lacking := [name for name in tracked if name.removeprefix("src/earwitness/") not in installed]:
        return f"it lacks {len(lacking)} files, such as {lacking[0]}"
    return None


def run_demo(shell, out):
    done = shell(f"earwitness demo --json --out '{out}'")
    if done.returncode:
        return done.stderr[-2000:]
    rows = [row for row in json.loads(done.stdout)["estimates"] if row.get("verdict") == "flagged"]
    planted = {row["measure"] for row in rows if row["model"].endswith("planted")}
    others = {row["model"] for row in rows if not row["model"].endswith("planted")}
    if others or not planted >= DEMO_FLAGS:
        return f"it flagged the planted model on {sorted(planted)}, and also {sorted(others)}"
    return None if (out / "report/report.html").is_file() else "it wrote no report"


def run_guide(shell, guide):
    script = ""
    for line in "".join(blocks(guide, "console")).replace("\\\n", " ").splitlines():
        code = line.partition("# exits with ")[2] or 0
        script += f'{line}\ncode=$?; [ $code = {code} ] || {{ echo "Exit code $code" >&2; exit 1; }}\n'
    done = shell(script)
    if done.returncode:
        return done.stderr[-2000:]
    for quoted in blocks(guide, "text"):
        if without_figures(quoted) not in without_figures(done.stdout):
            return f"it did not print:\n{quoted}"
    return None


def shell_in(environment, folder, cache):
    """Give a shell that can find no other Earwitness."""
    folder.mkdir()
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "EARWITNESS"))}
    variables |= {"PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}", "EARWITNESS_CACHE": str(cache)}
    return lambda script: subprocess.run(
        ["bash", "-c", script], cwd=folder, env=variables, capture_output=True, text=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", default=",".join(PARTS), help="Leave it empty to check only the files.")
    parser.add_argument("--cold", action="store_true")
    arguments = parser.parse_args()
    parts, faults = list(filter(None, arguments.parts.split(","))), []

    def report(way, part, fault, started):
        print(
            f"{way:6}{part:13}{time.monotonic() - started:5.0f} s  {f'FAILED: {fault}' if fault else 'ok'}", flush=True
        )
        faults.append(fault)

    with tempfile.TemporaryDirectory(prefix="earwitness-installed-") as temporary:
        home = Path(temporary)
        subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", home, ROOT], check=True)
        (wheel,) = home.glob("*.whl")
        sources = {"wheel": wheel.as_uri(), "git": f"git+{ROOT.as_uri()}@{git('rev-parse', 'HEAD').strip()}"}
        files = {}
        for way, source in sources.items():
            started = time.monotonic()
            files[way] = install(source, home / way)
            report(way, "files", check_files(files[way]), started)
            owner = "wheel" if files[way] == files["wheel"] and not arguments.cold else way
            if owner != way:
                print("The same files as the wheel's, so its cache and its planted model are reused.")
            for part in parts:
                started = time.monotonic()
                shell = shell_in(home / way, home / f"{way}-{part}", home / f"{owner}-cache")
                fault = run_demo(shell, home / f"{owner}-plant") if part == "demo" else run_guide(shell, part)
                report(way, part, fault, started)
    return int(any(faults))


if __name__ == "__main__":
    sys.exit(main())
