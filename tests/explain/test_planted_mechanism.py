"""Looking inside the planted model finds what was planted. The sweep is cut down to the last layer, to save time."""

import json

import pytest
from safetensors import safe_open

from earwitness import write_folder
from earwitness.core.probing import VoiceOptions
from earwitness.core.running import RunOptions
from earwitness.features.audit import audit
from earwitness.features.explain.explanation import explain
from earwitness.features.explain.options import MechanismOptions
from earwitness.stats.amounts import Amount, with_excess

pytestmark = pytest.mark.models

NO_VOICE = VoiceOptions(stock_voice="none")


def rows(result, measure):
    return {row.condition: row for row in result.estimates if row.measure == measure and row.group is None}


def explained(planted, model, experiments, **options):
    return explain(
        corpus=planted.benchmark, corrected=planted.corrected, model=model, experiments=experiments, **options
    )


@pytest.fixture(scope="module")
def steered(planted, tmp_path_factory):
    """All 40 clips, with a few held-out ones as the other audio: a stock voice for all would cost as much again."""
    clips = [json.loads(line) for line in planted.held_out.read_text().splitlines()[:6]]
    clips = [clip | {"audio_filepath": str(planted.held_out.parent / clip["audio_filepath"])} for clip in clips]
    held_out = tmp_path_factory.mktemp("steering") / "held-out.jsonl"
    held_out.write_text("\n".join(map(json.dumps, clips)))
    options = MechanismOptions(steer_layers=(4,), steer_strengths=(1.0,))
    return explained(planted, planted.planted, ["steering"], held_out=held_out, mechanism=options, voices=NO_VOICE)


def test_steering_removes_the_copying_at_little_cost_and_a_random_direction_does_not(steered):
    copying, errors = rows(steered, "accept_ref"), rows(steered, "wer_outside_edits")
    baseline = copying["steer_baseline"]
    assert baseline.value > 0.9
    assert copying["steer_remove"].value <= 0.2 * baseline.value
    assert copying["steer_remove"].denominator >= 0.8 * baseline.denominator
    assert errors["steer_remove"].effect <= 0.01
    assert copying["steer_random"].value > 0.8


def test_steering_induces_it_in_another_voice_and_a_random_direction_does_not(planted):
    options = MechanismOptions(steer_layers=(4,), steer_ranks=(1,), steer_strengths=(1.0,), steer_steps=8)
    copying = rows(explained(planted, planted.planted, ["steering"], limit=30, mechanism=options), "accept_ref")
    assert copying["steer_induce"].effect_low > 0.2
    assert copying["steer_induce_random"].effect_low <= 0


def test_the_direction_writes_nothing_unspoken_on_clips_without_the_flaw(steered):
    assert rows(steered, "unspoken_words")["steer_faithful"].effect <= 0.01


def test_the_setting_is_chosen_on_other_clips_than_it_is_evaluated_on(steered):
    assert [one.aim for one in steered.sweep if one.chosen] == ["remove"]
    assert {one.fitted_by for one in steered.sweep} == {"difference", "gradient"}
    assert len({item.clip for item in steered.observations if item.condition == "steer_remove"}) == 16


def test_an_audit_applies_the_saved_directions(planted, steered, tmp_path):
    write_folder(steered, tmp_path / "out")
    path = tmp_path / "out/directions.safetensors"
    with safe_open(path, "numpy") as file:
        assert (file.metadata()["schema"], file.metadata()["remove.layer"]) == ("1", "4")
    result = audit(
        corpora=[planted.benchmark],
        models=[planted.planted],
        corrected=planted.corrected,
        probes=["disagreement"],
        limit=4,
        running=RunOptions(steer=path),
    )
    assert rows(result, "accept_ref")["steer_remove"].value < 0.5


def test_likelihood_and_lift_separate_the_planted_model_from_the_original(planted):
    suspect, clean = (
        explained(planted, model, ["likelihood"], limit=12, voices=NO_VOICE)
        for model in (planted.planted, planted.original)
    )
    lifts = (
        [Amount(one, one.numerator) for one in side.observations if one.measure == "lift"] for side in (suspect, clean)
    )
    assert with_excess(rows(suspect, "lift")["original"], "clean", *lifts).effect_low > 0
    assert rows(suspect, "reference_margin")["original"].low > 0 > rows(clean, "reference_margin")["original"].high
    assert rows(suspect, "spelling_margin")["original"].low > 0 > rows(clean, "spelling_margin")["original"].high


def test_each_experiment_on_an_edits_frames_has_its_control_on_the_same_edits(planted):
    names = ["patching", "attention", "translation"]
    result = explained(planted, planted.planted, names, limit=2)
    assert [experiment.name for experiment in result.experiments] == names
    copying = rows(result, "accept_ref")
    for experiment in result.experiments:
        baseline, *_, treated = (copying[name] for name in experiment.conditions)
        assert baseline.value == 1
        assert treated.denominator + sum(treated.excluded.values()) == baseline.denominator
        kinds = [row for row in result.estimates if row.condition == treated.condition and row.group]
        assert sum(row.denominator for row in kinds) == treated.denominator
