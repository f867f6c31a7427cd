import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from earwitness.backends import checkpoints, devices, open_model
from earwitness.backends.hf import open_hf
from earwitness.core.errors import CapabilityError, InputError
from earwitness.core.models import Aligner, Transcriber
from earwitness.core.running import RunOptions

WHISPER = {"model_type": "whisper", "architectures": ["WhisperForConditionalGeneration"], "vocab_size": 51_865}
CTC = {"model_type": "hubert", "architectures": ["HubertForCTC"]}


def folder_with(path, config):
    path.mkdir(exist_ok=True)
    (path / "config.json").write_text(json.dumps(config))
    (path / "model.safetensors").write_bytes(b"weights")
    return f"hf:{path}"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("openai/whisper-tiny", "Write SCHEME:NAME"),
        ("hf:", "Write SCHEME:NAME"),
        ("nemo:parakeet", "The schemes are: hf, .*piper"),
        ("hf:./nowhere", "is not a folder"),
        ("hf:a/b/c", "neither a folder nor a hub name"),
        ("piper:john", "is not a Piper voice"),
        ("piper:nowhere.onnx", "can't be read"),
    ],
)
def test_a_bad_spec_gets_one_line(spec, message):
    with pytest.raises(InputError, match=message) as caught:
        open_model(spec)
    assert "\n" not in str(caught.value)


def test_a_model_that_is_not_at_hand_offline_gets_one_line(cli, shared, tmp_path):
    arguments = ["--corpus", shared / "data/librispeech/test-other", "--model", "hf:nobody/nothing", "--out", tmp_path]
    done = cli("transcribe", *arguments, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "nobody/nothing is not a folder, and the hub did not supply it" in done.stderr


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setattr(checkpoints, "find_spec", lambda name: None)
    with pytest.raises(
        CapabilityError, match=r'torch and transformers, of the models extra.*pip install .*"torch[<>]\S+" '
    ):
        open_model("hf:openai/whisper-tiny")


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "bert", "architectures": ["BertModel"]},
        {"model_type": "wav2vec2", "architectures": ["Wav2Vec2ForPreTraining"]},
        {"model_type": "own", "architectures": ["OwnForCTC"], "auto_map": {"AutoModelForCTC": "own.OwnForCTC"}},
        {"architectures": ["HiggsAudioV2ForConditionalGeneration"]},
        {"architectures": ["Phi4MMForCausalLM"]},
        {"architectures": ["Qwen3ASRForConditionalGeneration"], "thinker_config": {}},
        {},
    ],
)
def test_other_architectures_are_refused_before_any_weights_load(tmp_path, config):
    with pytest.raises(InputError, match="with its own tools through command:"):
        open_model(folder_with(tmp_path, config))


def test_a_folder_without_a_config_is_named(tmp_path):
    with pytest.raises(InputError, match=r"config\.json is missing"):
        open_model(f"hf:{tmp_path}")


def test_each_family_declares_what_it_can_do(tmp_path):
    whisper, ctc = open_model(folder_with(tmp_path / "w", WHISPER)), open_model(folder_with(tmp_path / "c", CTC))
    assert whisper.info.name == str(tmp_path / "w")
    assert [isinstance(whisper, Transcriber), isinstance(whisper, Aligner), isinstance(ctc, Aligner)] == [1, 0, 1]
    assert (whisper.info.guesses_from_context, ctc.info.guesses_from_context) == (True, False)
    assert open_model(folder_with(tmp_path / "e", WHISPER | {"vocab_size": 51_864})).info.languages == ("en",)


def test_a_local_revision_follows_the_weights_and_not_the_folder(tmp_path):
    revision = open_model(folder_with(tmp_path / "a", WHISPER)).info.revision
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "b/README.md").write_text("notes")
    assert open_model(f"hf:{tmp_path / 'b'}").info.revision == revision
    (tmp_path / "b/model.safetensors").write_bytes(b"weighed")
    assert open_model(f"hf:{tmp_path / 'b'}").info.revision != revision


def test_opening_a_model_imports_neither_torch_nor_transformers(tmp_path):
    script = (
        "import sys, earwitness.run; from earwitness.backends import open_model; open_model(sys.argv[1]);"
        "print({'torch', 'transformers'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, folder_with(tmp_path, WHISPER)]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "set()\n"


@pytest.mark.parametrize(
    ("options", "gpus", "identity"),
    [
        ({}, (), ("torch", "float32")),
        ({"engine": "torch"}, ("cuda:0",), ("torch", "float32")),
        ({"engine": "ctranslate2"}, (), ("ctranslate2", "float32")),
        ({}, ("cuda:0",), ("transformers", "float32")),
        ({"device": "cpu"}, ("mps",), ("torch", "float32")),
        ({"precision": "int8"}, ("cuda:0",), ("ctranslate2", "int8")),
        ({"precision": "bfloat16"}, (), ("transformers", "bfloat16")),
        ({"engine": "transformers"}, (), ("transformers", "float32")),
        ({"steer": Path("directions")}, (), ("transformers", "float32")),
    ],
)
def test_whisper_gets_the_engine_that_suits_the_options(tmp_path, monkeypatch, options, gpus, identity):
    monkeypatch.setattr(devices, "accelerators", lambda: gpus)
    info = open_hf(folder_with(tmp_path, WHISPER).removeprefix("hf:"), RunOptions(**options)).info
    assert (info.engine, info.precision) == identity
    assert ("score" in info.tasks) == bool(info.interventions) == (info.engine == "transformers")


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        (WHISPER, {"device": "gpu"}, "Use auto, cpu, mps, cuda or cuda:N"),
        (WHISPER, {"device": "cuda:1"}, "There is no device cuda:1: torch finds cuda:0, cpu"),
        (WHISPER, {"device": "mps"}, "There is no device mps"),
        (WHISPER, {"device": "cuda", "precision": "int8"}, "can't give int8 on cuda:0"),
        (WHISPER, {"engine": "ctranslate2", "precision": "float16"}, "can't give float16"),
        (WHISPER, {"engine": "transformers", "precision": "int8"}, "only transcribes"),
        (WHISPER, {"engine": "ctranslate2", "steer": Path("directions")}, "only transcribes"),
        (WHISPER, {"engine": "torch", "precision": "int8"}, "in float32 on the CPU"),
        (WHISPER, {"engine": "torch", "steer": Path("directions")}, "only transcribes"),
        (CTC, {"precision": "int8"}, "int8 is for Whisper"),
    ],
)
def test_an_impossible_device_or_precision_is_refused_on_opening(tmp_path, monkeypatch, config, options, message):
    monkeypatch.setattr(devices, "accelerators", lambda: ("cuda:0",))
    with pytest.raises(InputError, match=message):
        open_hf(folder_with(tmp_path, config).removeprefix("hf:"), RunOptions(**options))
