"""`earwitness examples`: the files that the guides use, for those who have no clone."""

from pathlib import Path

from earwitness.core.disk import write_whole
from earwitness.core.errors import InputError
from earwitness.core.messages import counted
from earwitness.formats import files
from earwitness.formats.outputs import explained

_PACKAGE = Path(__file__).resolve().parents[1]


def examples(*, out: Path = Path("examples")) -> None:
    """Write the example transcripts and calls that the guides use.

    ```
    earwitness examples
    earwitness examples --out practice
    ```

    Args:
        out: The folder to write them to. A file that is there already is never changed.
    """
    # A wheel has them inside the package, and a clone beside its source.
    home = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parents[1] / "examples"
    sources = [path for path in files.walk(home) if path.name != "remake.py" and path.suffix != ".pyc"]
    lacking = {}
    with explained(out):
        for source in sources:
            copy, content = out / source.relative_to(home), source.read_bytes()
            if not copy.exists():
                lacking[copy] = content
            elif copy.read_bytes() != content:
                raise InputError(f"{copy} is there already, and is not the example. Give --out another path.")
        for copy, content in lacking.items():
            write_whole(copy, content)
    print(f"{out}: {counted(len(sources), 'file')}, {len(lacking)} of them new.")
