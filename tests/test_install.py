"""scripts/install.py, with a folder of one tiny wheel in the place of an index."""

import runpy
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from packaging.tags import sys_tags

install = runpy.run_path(str(Path(__file__).parents[1] / "scripts/install.py"))


def write_wheel(folder, name, tag, *modules):
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / f"{name}-1-{tag}.whl", "w") as wheel:
        for module in modules:
            wheel.writestr(f"{module}.py", "")
        wheel.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        wheel.writestr(f"{name}-1.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        wheel.writestr(f"{name}-1.dist-info/RECORD", "")
    (folder / "index.html").write_text(f'<!DOCTYPE html><a href="{name}-1-{tag}.whl">{name}-1-{tag}.whl</a>')


@pytest.fixture
def only_local_wheels(tmp_path, monkeypatch):
    """As a user who has told only pip where the packages are."""
    write_wheel(tmp_path / "wheels", "tiny_local", "py3-none-any", "tiny_local")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "wheels"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("UV_FIND_LINKS", raising=False)


def imports(environment, module="tiny_local"):
    return subprocess.run([environment.python, "-c", f"import {module}"]).returncode == 0


@pytest.mark.slow
def test_uv_looks_where_pip_was_told_to(only_local_wheels, tmp_path):
    pytest.importorskip("uv", reason="`make` puts uv in its environment")
    venv.create(tmp_path / "new")
    new = install["Environment"](tmp_path / "new")
    assert install["Environment"](Path(sys.prefix)).uv("install", "tiny-local", into=new.python)
    assert imports(new)


@pytest.mark.slow
def test_soundfile_gets_its_library_though_the_first_index_has_only_the_bare_wheel(tmp_path, monkeypatch):
    pytest.importorskip("uv", reason="`make` puts uv in its environment")
    write_wheel(tmp_path / "first/soundfile", "soundfile", "py3-none-any", "soundfile")
    write_wheel(tmp_path / "second/soundfile", "soundfile", str(next(sys_tags())), "soundfile", "_soundfile_data")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", (tmp_path / "first").as_uri())
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "second").as_uri())
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    venv.create(tmp_path / "new")
    new = install["Environment"](tmp_path / "new")
    assert install["Environment"](Path(sys.prefix)).uv("install", "soundfile==1", into=new.python)
    assert imports(new, "_soundfile_data")


@pytest.mark.slow
def test_pip_takes_over_where_uv_cannot_be_had(only_local_wheels, tmp_path, capsys):
    environment = install["Environment"](tmp_path / "new")
    environment.prepare()
    environment.install("tiny-local")
    assert imports(environment)
    assert "pip takes over" in capsys.readouterr().err


def test_settings_are_ranked_as_pip_ranks_them_and_a_password_stays_off_the_command_line():
    listing = [
        ":env:.index-url='https://me:secret@mirror.invalid/simple'",
        ":env:.default-timeout='7.5'",
        "download.cert='not for installs'",
        "global.constraint='a.txt b.txt'",
        "global.find-links='overruled'",
        "global.index-url='overruled'",
        r"install.find-links='\nwheels\nmore-wheels'",
    ]
    variables, options = install["for_uv"](install["pip_settings"]("\n".join(listing)))
    assert variables == {
        "UV_INDEX_STRATEGY": "unsafe-best-match",
        "UV_INDEX_URL": "https://me:secret@mirror.invalid/simple",
        "UV_FIND_LINKS": "wheels,more-wheels",
        "UV_HTTP_TIMEOUT": "8",
    }
    assert options == ["--constraint=a.txt", "--constraint=b.txt"]
