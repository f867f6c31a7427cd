"""The experiments inside a model through `explain`: on a random CTC network, and on a toy whose steering is known."""

import json

import numpy as np
import pytest
from backends import miniatures
from explain.tones import Copier, Honest, beats, open_toy, sentences, write_corpus

from earwitness import MaskOptions, backends, write_folder
from earwitness.backends.steer import directions_file
from earwitness.cli import main
from earwitness.core.interventions import Directions, Steer
from earwitness.core.probing import VoiceOptions
from earwitness.features.explain.explanation import explain
from earwitness.features.explain.options import MechanismOptions

pytestmark = pytest.mark.slow

PAIRS = list(sentences(30, seed=1))
INSIDE = ["likelihood", "steering", "patching", "attention", "translation"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inside")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backends, "SCHEMES", backends.SCHEMES | {"tones": open_toy})
        yield {
            "corpus": write_corpus(folder / "bench.jsonl", PAIRS, hum=True),
            "corrected": write_corpus(folder / "corrected.jsonl", [(said, said) for said, _ in PAIRS], hum=True),
            "masking": MaskOptions(aligner="tones:aligner"),
            "voices": VoiceOptions(stock_voice="tones:plain", listener="tones:listener"),
        }


@pytest.fixture(scope="module")
def ctc(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ctc")
    miniatures.wav2vec2(folder)
    return f"hf:{folder}"


class Steerable(Copier):
    """Its one fitted direction makes it honest. With `garbles`, it fumbles the edits of clips it was not chosen on."""

    def __init__(self, name, *, garbles=False):
        super().__init__(name, dict(PAIRS), tasks=("transcribe", "fit"), interventions=("steer",), layers=1)
        self._garbles, self._chosen_on = garbles, None

    def fit(self, fitting, clips, towards):
        return [Directions.of(1, np.ones((1, 4)), np.zeros((1, 4)), np.ones(1))]

    def transcribe_under(self, clips, languages, interventions):
        return [self._under(*pair) for pair in zip(clips, interventions, strict=True)]

    def _under(self, samples, changes):
        if not changes or not (changes[0].directions.arrays()[0] == 1).all():
            self._chosen_on = self._chosen_on or bool(changes)
            return self.write(beats(samples))
        text = Honest.write(self, beats(samples))
        return text.replace("yellow", "page") if self._garbles and self._chosen_on else text


def steering(inputs, model, **changes):
    options = MechanismOptions(steer_ranks=(1,), steer_strengths=(1.0,))
    return explain(**inputs | changes, model=model, experiments=["steering"], mechanism=options).experiments[0]


def test_turning_edits_into_third_readings_is_no_cure(inputs):
    assert steering(inputs, Steerable("clean")).finding.startswith("Steering one encoder layer cut accept-ref")
    finding = steering(inputs, Steerable("garbling", garbles=True)).finding
    assert "more of the edits left unjudged" in finding
    assert not finding.startswith("Steering one encoder layer cut")


def test_held_out_clips_that_fitted_a_direction_do_not_vouch_for_it(inputs, tmp_path):
    unseen = write_corpus(tmp_path / "unseen.jsonl", [(a, a) for a, _ in sentences(15, 2)], hum=False, prefix="unseen")
    notes = steering(inputs, Steerable("clean"), held_out=unseen, voices=VoiceOptions(stock_voice="none")).notes
    assert notes[0].startswith("Directions were fitted on 12 clips")
    assert notes[-1].startswith("On 3 held-out clips")


def test_a_ctc_model_runs_all_that_needs_no_decoder(inputs, ctc, tmp_path):
    options = MechanismOptions(steer_steps=1, steer_strengths=(1.0,))
    result = explain(**inputs, model=ctc, experiments=INSIDE, limit=5, mechanism=options)
    assert [one.name for one in result.experiments] == INSIDE[:3]
    assert list(result.skipped) == INSIDE[3:]
    assert not [warning for warning in result.warnings if "failed" in warning]
    assert {(one.fitted_by, one.layer) for one in result.sweep} == {
        (method, layer) for method in ("difference", "gradient") for layer in (1, 2)
    }
    write_folder(result, tmp_path / "out")


def test_transcribe_applies_saved_directions(inputs, ctc, tmp_path):
    write = np.random.default_rng(0).standard_normal((1, 16))
    steer = Steer(Directions.of(2, write, 0 * write, np.ones(1)), 1000.0)
    path = tmp_path / "directions.safetensors"
    path.write_bytes(directions_file(backends.open_model(ctc).info, {"remove": ("gradient", steer)}))
    command = ["transcribe", "--corpus", str(inputs["corpus"]), "--model", ctc, "--limit", "1", "--out"]
    assert main([*command, str(tmp_path / "plain")]) == 0
    assert main([*command, str(tmp_path / "steered"), "--steer", str(path)]) == 0
    plain, steered = (json.loads(next((tmp_path / name).glob("*.jsonl")).read_text()) for name in ("plain", "steered"))
    # So strong a push makes every frame the same letter.
    assert len(steered["pred_text"]) <= 1 < len(plain["pred_text"])
