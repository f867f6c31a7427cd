"""What a `command:` line holds: its words, the files that it runs, so that an edit is noticed, and keys to hide."""

import ast
import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

LARGEST_READ_BYTES = 16 * 2**20
"""A larger file, such as a model's weights, is known by its size and the time of its last change."""

_SCRIPTS = frozenset({".py", ".sh", ".bash", ".js", ".mjs", ".ts", ".rb", ".pl", ".r", ".jl", ".jar"})
_LOG = re.compile(r"(?i)(^|[._-])logs?([._-]|$)")
_BEFORE_A_SECRET = (
    r"(?<![\w-])-[\w-]*?(?:key|token|secret|password)[=\s]+",  # --api-key VALUE
    r"(?:key|token|secret|password)=",  # env API_KEY=VALUE, or a URL's query
    r"(?:bearer|[a-z]-key:)\s+",  # A header
    r"://[^\s/:@]+:(?=[^\s/@]+@)",  # A URL's password
)
_SECRET = re.compile(rf"""({"|".join(_BEFORE_A_SECRET)})(?:"[^"]*"|'[^']*'|[^\s"']+)""", re.IGNORECASE)

ON_WINDOWS = os.name == "nt"
# A single quote counts only where a word or an option's value starts, since a path can hold O'Brien.
_QUOTED = re.compile(r""""([^"]*)"|(?<![^\s=])'([^']*)'""")
_WINDOWS_WORD = re.compile(rf"(?:{_QUOTED.pattern}|\S)+")
_DRIVE = re.compile(r"(?<![^\s=])[A-Za-z]:\\[^\s'\"]")


class ProgramDigest(NamedTuple):
    code: str
    whole: str
    """Of the code and of the other files that the line names, which the program may itself write to."""


def split_line(line: str) -> list[str]:
    """Give a line's words, or raise ValueError.

    A POSIX shell takes a backslash for an escape. It is part of a path on Windows, and in a line that names a drive,
    as one in WSL may.
    """
    unquoted = _QUOTED.sub("_", line)
    if not ON_WINDOWS and not _DRIVE.search(unquoted):
        return shlex.split(line)
    if re.search(r""""|(?<![^\s=])'""", unquoted):
        raise ValueError("No closing quotation")
    return [_QUOTED.sub(r"\1\2", word[0]) for word in _WINDOWS_WORD.finditer(line)]


def program_digest(arguments: Sequence[str]) -> ProgramDigest:
    """Digest the program, the files that its arguments name, and the user's own modules that those import."""
    # A path can follow an option's = sign, or stand in the line that sh -c runs.
    words = [word for argument in arguments[1:] for word in (argument, *re.split(r"""[\s=;"']+""", argument))]
    named = [Path(word) for word in words if os.path.isfile(word)]  # noqa: PTH113
    program = Path(shutil.which(arguments[0]) or arguments[0])
    code = {program, *(path for path in named if path.suffix.lower() in _SCRIPTS)}
    folders = [Path(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]
    folders += [path.resolve().parent for path in code if path.suffix == ".py"]
    for option, module in pairwise(arguments):
        if option == "-m":
            folders.append(Path())
            code.update(_module_files(f"{module}.__main__", folders))
    unread = [path for path in code if path.suffix == ".py"]
    while unread:
        found = set(_imported(unread.pop(), folders)) - code
        code |= found
        unread += found
    data = [path for path in named if not _LOG.search(path.name)]
    return ProgramDigest(_digest(code), _digest([*code, *data]))


def without_secrets(line: str) -> str:
    """Give a line as results may show it."""
    return _SECRET.sub(r"\1[hidden]", line)


def _imported(script: Path, folders: Sequence[Path]) -> Iterator[Path]:
    """Find the files in `folders` that a script imports, without running it. Installed packages are not among them."""
    try:
        tree = ast.parse(script.read_bytes())
    except (OSError, SyntaxError, ValueError):  # It may be written for another Python.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _module_files(alias.name, folders)
        elif isinstance(node, ast.ImportFrom):
            homes = script.resolve().parents[node.level - 1 : node.level] if node.level else folders
            for alias in node.names:
                yield from _module_files(".".join(filter(None, (node.module, alias.name))), homes)


def _module_files(module: str, folders: Sequence[Path]) -> Iterator[Path]:
    """Importing a.b runs a's file too."""
    for place in folders:
        for part in module.split("."):
            yield from filter(os.path.isfile, (place / f"{part}.py", place / part / "__init__.py"))
            place = place / part


def _digest(paths: Iterable[Path]) -> str:
    marks = []
    for path in {path.resolve() for path in paths}:
        with suppress(OSError):  # Starting the program names the cause, if it matters.
            status = path.stat()
            is_small = status.st_size <= LARGEST_READ_BYTES
            content = path.read_bytes() if is_small else f"{status.st_size} {status.st_mtime_ns}".encode()
            marks.append(f"{path.name} {hashlib.sha256(content).hexdigest()}")
    return hashlib.sha256(os.fsencode("\n".join(sorted(marks)))).hexdigest()[:16]
