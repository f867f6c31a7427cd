import json
import os
import shlex
from pathlib import Path

import pytest

from earwitness.cli import main

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
COMMANDS = [line for line in (EXAMPLES / "README.md").read_text().splitlines() if line.startswith("earwitness ")]


@pytest.mark.parametrize(
    ("command", "measures"), list(zip(COMMANDS, [["accept_ref"], ["accept_ref", "switch_rate"]], strict=True))
)
def test_the_examples_flag_only_the_planted_model_and_need_no_torch(cli, tmp_path, command, measures):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    done = cli(*shlex.split(command)[1:], "--json", cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    flagged = [row for row in json.loads(done.stdout)["estimates"] if row.get("verdict") == "flagged"]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert [(row["model"], row["measure"]) for row in flagged] == [("planted", measure) for measure in measures]
    assert "earwitness.cli" in imported
    assert "torch" not in imported


def test_the_examples_are_handed_out_and_no_file_is_written_over(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["examples"]) == main(["examples"]) == 0
    assert capsys.readouterr().out.endswith(", 0 of them new.\n")
    for name in ("benchmark/planted.jsonl", "cards.toml", "choosing/audio/48.opus"):
        assert Path("examples", name).read_bytes() == (EXAMPLES / name).read_bytes()
    Path("examples/cards.toml").write_text("mine")
    assert main(["examples"]) == 2
    assert Path("examples/cards.toml").read_text() == "mine"
