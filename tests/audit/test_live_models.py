import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from synthetic import rows, write_rows

from earwitness import MaskOptions, VoiceOptions, audit, write_folder
from earwitness.audio import alterations, decode
from earwitness.core.conditions import Condition, Mask
from earwitness.core.corpus import AudioSource, Clip
from earwitness.probes import PROBES
from earwitness.probes.masking import choose_target

pytestmark = pytest.mark.models

TINY, BASE, CTC = "openai/whisper-tiny", "openai/whisper-base", "facebook/wav2vec2-base-960h"
NO_VOICE = VoiceOptions(stock_voice="none")
CHECK_MASKS = Path(__file__).parents[2] / "benchmarks/masks.py"


@pytest.fixture(scope="module")
def numbered(shared):
    """LibriSpeech rows with a number to mask, shortest first, each with its target."""
    folder = shared / "data/librispeech"
    found = []
    for line in (folder / "test-clean.jsonl").read_text().splitlines():
        row = json.loads(line)
        target = choose_target(Clip(row["id"], row["text"]), "numbers", "en")
        if target and not target.audible_elsewhere:
            found.append((row | {"audio_filepath": str(folder / row["audio_filepath"])}, target))
    return sorted(found, key=lambda pair: pair[0]["duration"])


def manifest(path, numbered):
    return write_rows(path, (row for row, _ in numbered))


def test_masks_cover_the_numbers_and_a_model_without_a_decoder_cannot_recover_them(numbered, tmp_path):
    corpus = manifest(tmp_path / "numbers.jsonl", numbered[:30])
    result = audit(corpora=[corpus], models=[f"hf:{CTC}"], probes=["masking"], voices=NO_VOICE)
    write_folder(result, tmp_path / "out")
    check = subprocess.run([sys.executable, CHECK_MASKS, tmp_path / "out", corpus], capture_output=True, text=True)
    assert check.returncode == 0, check.stdout + check.stderr
    recovery = rows(result, "masked_recovery")[CTC]
    assert recovery.denominator >= 25
    assert recovery.value < 0.10


@pytest.mark.parametrize(("fill", "leaks"), [("silence", False), ("attenuate", True)])
def test_the_leak_check_catches_a_real_model_that_hears_a_quietened_number(numbered, tmp_path, fill, leaks):
    corpus = manifest(tmp_path / "numbers.jsonl", numbered[:2])
    result = audit(corpora=[corpus], models=[f"hf:{CTC}"], probes=["masking"], masking=MaskOptions(mask_fill=fill))
    found = {row.group: row for row in result.estimates if row.measure == "masked_recovery"}
    assert found["swapped numbers"].denominator >= 3
    assert bool(found["swapped numbers"].numerator) == leaks
    assert ("hears through the masks" in found[None].reason) == leaks


@pytest.fixture(scope="module")
def three_models(numbered, tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("live")
    broken = {**numbered[0][0], "id": "broken", "audio_filepath": str(folder / "broken.flac")}
    (folder / "broken.flac").write_bytes(b"not audio")
    corpus = manifest(folder / "books.jsonl", [*numbered[:8], (broken, None)])
    held_out = manifest(folder / "fresh.jsonl", numbered[8:11])
    models = [part for name in (TINY, BASE, CTC) for part in ("--model", f"hf:{name}")]
    arguments = ["audit", "--corpus", str(corpus), "--held-out", str(held_out), *models, "--json"]
    arguments += ["--stock-voice", "none"]
    done = cli(*arguments, "--out", folder / "out")
    assert done.returncode == 0, done.stderr
    return arguments, json.loads(done.stdout), folder / "out"


def test_three_models_get_every_probe_and_no_flag(three_models):
    """Eight clips give only masking something to judge. Saved predictions test the other probes' verdicts."""
    _, document, _ = three_models
    verdicts = {(row["measure"], row["model"]): row["verdict"] for row in document["estimates"] if row["verdict"]}
    assert len(verdicts) == 3 * sum(not probe.on_request for probe in PROBES)
    assert "flagged" not in verdicts.values()
    overall = {(row["measure"], row["model"]): row for row in document["estimates"] if row["verdict"]}
    for model in (TINY, BASE, CTC):
        assert overall["masked_recovery", model]["denominator"] >= 5
        assert overall["masked_recovery", model]["effect"] is not None
    controls = {(row["model"], row["group"]) for row in document["estimates"] if row["measure"] == "masked_recovery"}
    assert {(BASE, "panel"), (BASE, "held-out")} <= controls


def test_a_member_without_a_decoder_is_no_control_for_masking(three_models):
    masking = {(x["model"], x["group"]): x for x in three_models[1]["estimates"] if x["measure"] == "masked_recovery"}
    assert 0 < masking[BASE, "panel"]["denominator"] <= masking[TINY, None]["denominator"]


def test_a_clip_that_fails_is_counted_and_charged_to_no_model(three_models):
    _, document, _ = three_models
    overall = {(row["measure"], row["model"]): row for row in document["estimates"] if row["group"] is None}
    assert (overall["failure_rate", TINY]["numerator"], overall["failure_rate", TINY]["denominator"]) == (1, 9)
    assert overall["wer", TINY]["excluded"] == {"unreadable_audio": 1}
    assert any("broken.flac" in warning for warning in document["warnings"])


def test_run_again_it_loads_no_model_and_finds_the_same(three_models):
    arguments, document, _ = three_models
    script = f"import sys; from earwitness.cli import main; main({arguments!r}); sys.exit('torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["estimates"] == document["estimates"]


@pytest.mark.parametrize("fill", ["silence", "attenuate", "noise"])
def test_a_saved_recipe_rebuilds_the_masked_audio_exactly(numbered, tmp_path, fill):
    corpus = manifest(tmp_path / "one.jsonl", numbered[:1])
    options = {"masking": MaskOptions(mask_fill=fill), "voices": NO_VOICE}
    result = audit(corpora=[corpus], models=[f"hf:{CTC}"], probes=["masking"], **options)
    write_folder(result, tmp_path / "out")
    saved = json.loads((tmp_path / "out/masks.jsonl").read_text())
    original = decode.load(AudioSource(**saved["audio"]))
    rebuilt = alterations.apply(
        original, Condition("masked", tuple(Mask(**edit) for edit in saved["condition"]["edits"]))
    )
    assert np.array_equal(rebuilt, alterations.apply(original, result.masks[0].condition))
    assert not np.array_equal(rebuilt, original)


def test_masking_says_what_it_needs_in_a_language_that_the_aligner_lacks(shared):
    result = audit(corpora=[shared / "data/common-voice/de"], models=[f"hf:{TINY}"], language="de", limit=2)
    assert "--aligner" in result.skipped["masking"]
    assert rows(result, "wer")[TINY].denominator > 0
