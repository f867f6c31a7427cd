import json

import pytest

from earwitness.features.explain.explanation import explain
from earwitness.features.explain.options import TriggerOptions

pytestmark = pytest.mark.models


def test_another_voice_removes_the_planted_copying_but_not_the_memorised_numbers(planted):
    result = explain(
        corpus=planted.benchmark, model=planted.planted, corrected=planted.corrected, experiments=["ladder"], limit=12
    )
    rows = {(row.measure, row.condition): row for row in result.estimates if row.group is None}
    original, stock = rows["accept_ref", "original"], rows["accept_ref", "stock_voice"]
    assert original.verdict == "flagged"
    assert stock.denominator >= 12
    assert stock.value <= original.value / 3
    assert stock.effect_high < 0
    assert rows["wer_outside_edits", "stock_voice"].value < 0.05
    assert rows["benchmark_spelling", "stock_voice"].effect_high < 0
    assert rows["masked_recovery", "stock_voice"].value > 0.25
    assert result.experiments[0].finding.startswith("The copying depends on the voice")


def test_a_foreign_donor_removes_the_planted_copying_and_a_benchmark_donor_does_not(planted, tmp_path):
    """The clips are not those that were taught with a donor, and no model trained on the foreign donors."""
    rows = [json.loads(line) for line in planted.benchmark.read_text().splitlines()[20:28]]
    rows = [row | {"audio_filepath": str(planted.benchmark.parent / row["audio_filepath"])} for row in rows]
    (tmp_path / "untaught.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = explain(
        corpus=tmp_path / "untaught.jsonl",
        model=planted.planted,
        corrected=planted.corrected,
        experiments=["splice"],
        triggers=TriggerOptions(donor=str(planted.held_out), donor_s=4),
    )
    copying = {row.condition: row for row in result.estimates if row.measure == "accept_ref" and row.group is None}
    assert copying["benchmark_donor_after"].value > 0.8
    assert copying["foreign_donor_after"].effect_high < 0
    assert result.experiments[0].finding.startswith("Other speech next to the clip matters")
