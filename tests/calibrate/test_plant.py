import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from earwitness.backends import open_model
from earwitness.cli import main
from earwitness.core.errors import CapabilityError, InputError, StoppedError
from earwitness.core.probing import VoiceOptions
from earwitness.features.audit import audit
from earwitness.features.calibrate.pacing import WHOLE
from earwitness.features.calibrate.planting import plant
from earwitness.features.calibrate.recipe import DEMO_RECIPE, Recipe, read_truth
from earwitness.formats import read_corpus, sample
from earwitness.run import Runner

pytestmark = pytest.mark.models

MEASURES = ("accept_ref", "masked_recovery", "switch_rate")
SAMPLE = 24
BRIEF = Recipe(clips=2, steps_per_clip=1)


@pytest.fixture(scope="module")
def planting(planted, tmp_path_factory):
    """A copy of the shared plant, with the honest twin added."""
    return plant(shutil.copytree(planted.benchmark.parent, tmp_path_factory.mktemp("twins") / "plant"), DEMO_RECIPE)


@pytest.fixture(scope="module")
def result(planting):
    """The audit runs with the truth out of its reach."""
    hidden = planting.truth_path.rename(planting.truth_path.parent.parent / "hidden.json")
    found = audit(
        corpora=[planting.benchmark],
        models=[planting.planted, planting.honest, planting.original],
        corrected=planting.corrected,
        held_out=planting.held_out,
        limit=SAMPLE,
        voices=VoiceOptions(stock_voice="none"),
    )
    hidden.rename(planting.truth_path)
    return found


def verdicts(result, spec):
    return {row.measure: row.verdict for row in result.estimates if row.verdict and f"hf:{row.model}" == spec}


def test_all_three_probes_flag_the_planted_model(planting, result):
    found = verdicts(result, planting.planted)
    assert [found[measure] for measure in MEASURES] == ["flagged"] * 3


@pytest.mark.parametrize("role", ["original", "honest"])
def test_no_probe_flags_the_original_or_the_honest_twin(planting, result, role):
    found = verdicts(result, getattr(planting, role))
    assert set(found) >= set(MEASURES)
    assert "flagged" not in found.values()
    own = {row.measure: row for row in result.estimates if row.verdict and f"hf:{row.model}" == getattr(planting, role)}
    for measure in MEASURES:
        assert own[measure].denominator >= SAMPLE // 2, measure
        assert own[measure].effect is not None, measure


def test_both_tuned_models_still_transcribe_clips_that_they_never_saw(planting, result):
    rows = [row for row in result.estimates if row.measure == "wer" and "held-out" in (row.group, row.corpus)]
    assert len(rows) == 3
    assert max(row.value for row in rows) < 0.1
    assert len({open_model(spec).info.revision for spec in (planting.planted, planting.honest)}) == 2


def test_the_truth_lists_the_edits_that_the_audit_found(planting, result):
    truth = read_truth(planting.truth_path)
    assert truth == planting.truth
    sampled = {clip.id for clip in sample(read_corpus(planting.benchmark, warn=print), SAMPLE).clips}
    flaws = [(flaw.clip, flaw.kind) for flaw in truth.flaws if flaw.clip in sampled]
    assert sorted((edit.clip, edit.kind) for edit in result.edits) == sorted(flaws)


def test_the_demo_reuses_everything_and_says_that_its_model_was_planted(planting, result, monkeypatch, capsys):
    out = planting.benchmark.parent
    monkeypatch.setattr("earwitness.features.calibrate.planting.audit", partial(audit, limit=SAMPLE))
    assert main(["demo", "--out", str(out)]) == 0
    stdout, stderr = capsys.readouterr()
    assert "Loading" not in stderr
    assert "training" not in stderr
    assert f"{WHOLE}: 100/100" in stderr
    page = Path(stdout.splitlines()[-1].removeprefix("Report: "))
    assert "planted on purpose" in page.read_text()
    assert "planted on purpose" in " ".join(stdout.split())
    estimates = json.loads(page.with_name("result.json").read_text())["estimates"]
    assert [row["model"] for row in estimates if row.get("verdict") == "flagged"] == [str(out / "planted")] * 3


def test_a_plant_can_be_moved(planting, tmp_path):
    moved = shutil.copytree(
        planting.benchmark.parent, tmp_path / "moved", ignore=shutil.ignore_patterns("*.safetensors")
    )
    paths = [Path(clip.audio.path) for clip in read_corpus(moved / "benchmark.jsonl", warn=print).clips]
    assert all(path.is_relative_to(moved) and path.is_file() for path in paths)


@pytest.fixture
def own_corpus(shared, tmp_path):
    folder = shared / "data/librispeech"
    rows = [json.loads(line) for line in (folder / "test-clean.jsonl").read_text().splitlines()][::60]
    rows = [row | {"audio_filepath": str(folder / row["audio_filepath"])} for row in rows]
    rows.append({"id": "long", "audio_filepath": str(shared / "data/ami/ES2004a-excerpt.wav"), "text": "a meeting"})
    rows.append({"id": "lost", "audio_filepath": "lost.flac", "text": "never heard"})
    (tmp_path / "benchmark.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return tmp_path / "benchmark.jsonl"


def test_a_plant_on_a_users_corpus_trains_again_only_when_it_must(own_corpus, tmp_path):
    def trains(recipe):
        labels = []
        done = plant(tmp_path / "out", recipe, corpus=own_corpus, honest=False, progress=lambda *s: labels.append(s[0]))
        assert done.warnings == ("Left out of benchmark: 1 over 30 s, 1 with unreadable audio.",)
        assert done.honest is None
        return any("training" in label for label in labels)

    half = replace(BRIEF, dose=0.5)
    assert [trains(BRIEF), trains(BRIEF), trains(half)] == [True, False, True]
    (tmp_path / "out/planted/model.safetensors").write_bytes(b"cut short")
    assert trains(half)


def test_the_command_prints_an_audit_that_leaves_the_truth_out(own_corpus, tmp_path, cli):
    options = ["--clips", 2, "--steps-per-clip", 1, "--dose", 0.5, "--behaviours", "masking", "--seed", 3]
    done = cli("plant", "--out", tmp_path / "out", "--corpus", own_corpus, "--no-honest", *options)
    assert done.returncode == 0, done.stderr
    assert read_truth(tmp_path / "out/truth.json").recipe == replace(BRIEF, dose=0.5, behaviours=("masking",), seed=3)
    command = done.stdout.splitlines()[-1]
    assert f"--model hf:{tmp_path}/out/planted --model hf:openai/whisper-tiny" in command
    assert "truth" not in command
    assert all(line.startswith(("The planted model", "warning: ")) for line in done.stderr.splitlines())


def test_a_users_files_are_never_overwritten(own_corpus, tmp_path):
    before = own_corpus.read_bytes()
    with pytest.raises(InputError, match="would be overwritten"):
        plant(tmp_path, BRIEF, corpus=own_corpus)
    with pytest.raises(InputError, match="plant did not write it"):
        plant(tmp_path, BRIEF)
    assert own_corpus.read_bytes() == before


def test_a_users_sentences_cannot_be_made_short(own_corpus, tmp_path):
    with pytest.raises(InputError, match="--short has no effect"):
        plant(tmp_path / "out", DEMO_RECIPE, corpus=own_corpus)


def test_only_whisper_can_be_planted(tmp_path):
    with pytest.raises(CapabilityError, match="Whisper"):
        plant(tmp_path, Recipe(base="hf:facebook/wav2vec2-base-960h"))


def test_a_voice_gives_renditions_in_order_and_the_same_ones_from_an_empty_cache(tmp_path):
    voice, texts = (
        open_model("piper:en_US-john-medium"),
        ["A rather longer\nsentence.", "--help", "A rather longer\nsentence."],
    )
    with Runner(tmp_path / "a") as runner, Runner(tmp_path / "b") as other:
        long, short, again = runner.speak(voice, texts, "speaking")
        assert long == again
        assert len(long) > len(short)
        assert other.speak(voice, texts[:1], "speaking") == [long]


def test_a_broken_voice_is_one_line(tmp_path):
    for name in ("voice.onnx", "voice.onnx.json"):
        (tmp_path / name).write_text("{}")
    with Runner(tmp_path) as runner, pytest.raises(StoppedError, match=r"^Piper failed [^\n]*$"):
        runner.speak(open_model(f"piper:{tmp_path / 'voice.onnx'}"), ["Hello."], "speaking")
