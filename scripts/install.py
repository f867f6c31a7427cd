"""Install Earwitness into a virtual environment, at the versions in constraints.txt. `make` runs this.

It needs only the standard library. uv does the installing, many times faster than pip. uv does not read pip's settings,
so they are handed over: a mirror, a folder of wheels or a certificate then works as it does with pip. If uv fails, pip
does the job.
"""

import ast
import os
import subprocess
import sys
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CONSTRAINTS = "constraints.txt"

EXTRAS = {"demo": "models,voices", "all": "models,voices,hub,cloning,cluster,noise,dev"}
USUAL_S = {"tools": 5, "demo": 20, "all": 80, "compile": 40}
"""About how long each step takes on two cores, with a fast connection and a CPU build of torch."""

UV_NAMES = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
    "timeout": "UV_HTTP_TIMEOUT",
    "default-timeout": "UV_HTTP_TIMEOUT",
}
"""pip's settings, and the variables that tell uv the same. A variable keeps a password out of the list of processes."""

BARE_SOUNDFILE = """
from importlib import metadata, util
if util.find_spec("soundfile") and not util.find_spec("_soundfile_data"):
    print("soundfile==" + metadata.version("soundfile"))
"""


class Environment:
    """A virtual environment, and the installer that fills it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        self._pip: list[str | Path] = [self.python, "-m", "pip"]

    def prepare(self) -> None:
        """Make it and put uv in it, unless that is done."""
        if not self.python.exists():
            venv.create(self.folder, symlinks=os.name != "nt")
        if not self._has("pip"):
            # Borrowing this Python's pip saves the seconds that it takes to set one up.
            borrowed = [sys.executable, "-m", "pip", "--python", self.python]
            if subprocess.run([*borrowed, "--version"], capture_output=True).returncode == 0:
                self._pip = borrowed
            elif subprocess.run([self.python, "-m", "ensurepip", "--default-pip"], capture_output=True).returncode:
                sys.exit("This Python has no pip, and can't set one up. On Debian or Ubuntu, install python3-venv.")
        if not self._has("uv"):
            self._pip_install("--quiet", "--no-compile", "--constraint", CONSTRAINTS, "uv")

    def install(self, *arguments: str) -> None:
        """Install with the arguments that both installers take, or end the program."""
        if self.uv("install", *arguments):
            return
        say("uv could not do it, so pip takes over. That takes several minutes.")
        if not self._pip_install(*arguments):
            sys.exit(f"The install into {self.folder} failed. The cause is above.")

    def uv(self, *arguments: str, into: Path | None = None) -> bool:
        """Run `uv pip` for this environment's Python, or for another. Say whether it worked."""
        listing = subprocess.run([*self._pip, "config", "list"], capture_output=True, text=True).stdout
        variables, options = for_uv(pip_settings(listing))
        command = [self.python, "-m", "uv", "pip", *arguments, *options, "--python", into or self.python]
        # What the user has set for uv itself wins.
        if subprocess.run(command, cwd=ROOT, env=variables | dict(os.environ)).returncode:
            return False
        return arguments[0] != "install" or self._bundle_libsndfile(into or self.python)

    def compile(self) -> None:
        """Compile the modules now and on every core, so that no test waits for it. Packages' own tests are left out."""
        packages = [*self.folder.glob("lib/*/site-packages"), *self.folder.glob("Lib/site-packages")]
        command = [self.python, "-W", "ignore", "-m", "compileall", "-qq", "-j0", "-x", r"[/\\]tests[/\\]"]
        # It fails on the few files that are written for another Python, which nothing imports.
        subprocess.run([*command, ROOT / "src", *packages])

    def _bundle_libsndfile(self, python: Path) -> bool:
        """Have pip choose soundfile's wheel again, if uv took the one that needs the system's libsndfile.

        uv takes a release's files from the first index that has any, where pip compares those of all indexes.
        """
        bare = subprocess.run([python, "-c", BARE_SOUNDFILE], capture_output=True, text=True).stdout.strip()
        if not bare:
            return True
        command = [*self._pip, "--python", python, "install", "--quiet", "--force-reinstall", "--no-deps", bare]
        return subprocess.run(command, cwd=ROOT).returncode == 0

    def _pip_install(self, *arguments: str) -> bool:
        return subprocess.run([*self._pip, "install", *arguments], cwd=ROOT).returncode == 0

    def _has(self, module: str) -> bool:
        asking = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({module!r}))"
        return subprocess.run([self.python, "-c", asking]).returncode == 0


def pip_settings(listing: str) -> dict[str, str]:
    """Read what `pip config list` prints, as `pip install` ranks it: variables, then its own section, then the rest."""
    settings = {}
    for section in ("global.", "install.", ":env:."):
        for line in listing.splitlines():
            if line.startswith(section):
                name, _, value = line.removeprefix(section).partition("=")
                settings[name] = ast.literal_eval(value).strip()
    return settings


def for_uv(settings: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    """Give the variables and the options under which uv looks where pip would."""
    # pip takes the best version from all its indexes, and uv would stop at the first index that has the name.
    variables = {"UV_INDEX_STRATEGY": "unsafe-best-match"}
    for name, variable in UV_NAMES.items():
        if not (value := settings.get(name)):
            continue
        if variable == "UV_HTTP_TIMEOUT":
            value = str(max(1, round(float(value))))
        elif name in ("find-links", "extra-index-url", "trusted-host"):
            value = ("," if name == "find-links" else " ").join(value.split())
        variables[variable] = value
    options = [f"--constraint={path}" for path in settings.get("constraint", "").split()]
    if settings.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        options.append("--no-index")
    return variables, options


def say(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


def main(purpose: str) -> None:
    started, environment = time.monotonic(), Environment(ROOT / ".venv")
    package = f".[{EXTRAS[purpose]}]"
    steps = [
        ("tools", "Making .venv, with the installer uv", environment.prepare),
        (purpose, f"Installing {package}", lambda: environment.install("-c", CONSTRAINTS, "-e", package, "pip")),
    ]
    # The demo imports a small share of what is installed, and Python compiles that share on first use.
    if purpose == "all":
        steps.append(("compile", "Compiling the modules", environment.compile))
    for done, (_, label, act) in enumerate(steps):
        left_s = sum(USUAL_S[name] for name, _, _ in steps[done:])
        say(f"Step {done + 1} of {len(steps)}: {label}. About {left_s} s of installing are left on a fast connection.")
        act()
    say(f"Installed in {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in EXTRAS:
        sys.exit(f"Usage: python scripts/install.py {'|'.join(EXTRAS)}")
    main(sys.argv[1])
