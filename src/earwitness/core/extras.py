"""How to get the packages of an extra, however Earwitness itself was installed."""

import re


def install_command(extra: str) -> str:
    """Name the packages themselves. There may be no checkout, and an index's `earwitness` need not be this one."""
    # It is slow to import, and only an error needs it.
    from importlib import metadata

    try:
        requirements = metadata.requires("earwitness") or []
    except metadata.PackageNotFoundError:
        requirements = []
    wanted = []
    for line in requirements:
        package, _, marker = line.partition(";")
        if re.search(rf"""extra == ["']{extra}["']""", marker):
            # Double quotes work in Windows' shell too.
            wanted.append(f'"{package.strip()}"')
    return "pip install " + (" ".join(wanted) or f'".[{extra}]"')
