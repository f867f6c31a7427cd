import errno
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from backends.conformance import Conformance

from earwitness.audio.decode import load
from earwitness.backends import batching, open_model, open_weights, replicas
from earwitness.core.corpus import AudioSource
from earwitness.core.errors import InputError, StoppedError
from earwitness.core.running import RunOptions

pytestmark = pytest.mark.models

TINY = "hf:openai/whisper-tiny"
TORCH, CT2 = RunOptions(engine="torch"), RunOptions(engine="ctranslate2")


@pytest.fixture(scope="module")
def default():
    return open_model(TINY, TORCH)


@pytest.fixture(scope="module", params=["torch", "ctranslate2"])
def fast(request, default):
    return default if request.param == "torch" else open_model(TINY, CT2)


class TestConformance(Conformance):
    @pytest.fixture(scope="class")
    @classmethod
    def model(cls, default):
        return default

    @pytest.fixture
    def broken(self, default, tmp_path):
        shutil.copyfile(default.checkpoint.folder / "config.json", tmp_path / "config.json")
        return open_model(f"hf:{tmp_path}", TORCH)


def test_all_engines_write_the_same_whether_the_language_is_given_or_detected(fast, whisper, read_speech, shared):
    german = load(AudioSource(str(shared / "data/fleurs/fleurs-de-000.ogg")))
    # The second window has English speech, and keeps the language of the first.
    long = np.concatenate([german, np.zeros(30 * 16_000 - len(german), np.float32), read_speech[1][0]])
    clips, languages = [read_speech[0][0], long], ["en", None]
    assert fast.transcribe(clips, languages) == whisper.transcribe(clips, languages)


@pytest.mark.parametrize("length", [10, 33_333, 480_000])
def test_the_features_are_those_of_transformers(default, whisper, length):
    samples = np.random.default_rng(0).normal(0, 0.1, length).astype(np.float32)
    theirs = whisper._loaded().features(samples, sampling_rate=16_000).input_features[0]
    np.testing.assert_allclose(default._loaded().log_mel(samples), theirs, atol=1e-4)


@pytest.mark.parametrize("wide", [True, False])
def test_torch_gives_the_states_and_logits_of_transformers_with_either_kernels(whisper, read_speech, monkeypatch, wide):
    import torch

    from earwitness.backends import attention, products

    monkeypatch.setattr(attention, "mkl_lags", lambda: wide)
    if not wide:
        monkeypatch.setattr(products, "suits_onednn", lambda: False)
    ours, theirs, samples = open_model(TINY, TORCH)._loaded(), whisper._loaded(), read_speech[0][0]
    with torch.inference_mode():
        states = theirs.encode(samples)
        np.testing.assert_allclose(ours._encode(samples), states, atol=5e-3)
        tokens = torch.tensor([[*theirs.prompt("en", states), 400], [*theirs.prompt("de", states), 900]])
        expected = theirs.model(encoder_outputs=(states.expand(2, -1, -1),), decoder_input_ids=tokens).logits
        recalls = [ours._recall(states.numpy())] * 2
        first, past = ours._decoding(tokens[:, :-1], recalls, [])
        second, _ = ours._decoding(tokens[:, -1:], recalls, past)
    np.testing.assert_allclose(np.stack([first, second], axis=1), expected[:, -2:], atol=2e-4)


@pytest.mark.parametrize(("spread", "shift"), [(1, 0), (1, -40), (8, 0)])
def test_attention_is_right_whether_its_scores_are_plain_all_low_or_overflowing(spread, shift, monkeypatch):
    import torch

    from earwitness.backends import attention

    monkeypatch.setattr(attention, "mkl_lags", lambda: True)
    monkeypatch.setattr(attention, "QUERY_ROWS", 16)
    queries, keys, values = torch.randn(3, 40, 2, 64, generator=torch.manual_seed(0))
    queries, keys = spread * queries + 1, spread * keys + shift
    scores = torch.einsum("qhw,khw->hqk", queries.double(), keys.double()) / 8
    expected = torch.einsum("hqk,khw->qhw", scores.softmax(-1), values.double())
    with torch.inference_mode():
        np.testing.assert_allclose(attention.attend_everywhere(queries, keys, values), expected, atol=2e-4)


@pytest.mark.parametrize("heard", [0, 194, 195, 200, 2_995, 3_000])
def test_skipping_the_padding_changes_no_frame_of_the_convolutions(default, whisper, heard):
    import torch
    from torch.nn.functional import gelu

    mel, encoder = torch.full((3_000, 80), -0.7), whisper._loaded().model.model.encoder
    mel[:heard] = torch.randn(heard, 80, generator=torch.manual_seed(0))
    with torch.inference_mode():
        expected = gelu(encoder.conv2(gelu(encoder.conv1(mel.T)))).T
        np.testing.assert_allclose(default._loaded()._encoding._convolve(mel), expected, atol=1e-4)


def test_a_close_call_is_decoded_again_alone(fast, read_speech, monkeypatch):
    network, sizes, decode = fast._loaded(), [], replicas.Replicas._decode
    states = [network._encode(samples) for samples, _ in read_speech[:2]]
    windows = [replicas.EncodedWindow(one, network._prompt("en", one)) for one in states]
    monkeypatch.setattr(replicas.Replicas, "_decode", lambda self, w: sizes.append(len(w)) or decode(self, w))
    together = network._decode(windows)
    monkeypatch.setattr(batching, "NEAR_TIE", 100)
    assert network._decode(windows) == together
    assert sizes == [2, 2, 1, 1]


@pytest.mark.parametrize(("copies", "group", "sizes"), [(2, 32, [4, 3]), (2, 2, [2, 2, 2, 1]), (8, 1, [1] * 7)])
def test_windows_are_shared_evenly_and_come_back_in_order(default, monkeypatch, copies, group, sizes):
    network, groups = default._loaded(), []
    monkeypatch.setattr(network, "_replicas", copies)
    monkeypatch.setattr(network, "_group", group)
    monkeypatch.setattr(network, "_decode", lambda windows: groups.append(windows) or [[one] for one in windows])
    with ThreadPoolExecutor(1) as pool:
        assert network._decode_all(list(range(7)), pool) == [[one] for one in range(7)]
    assert list(map(len, groups)) == sizes


def test_an_english_only_checkpoint_that_never_ends_stops_where_transformers_does(whisper, read_speech, tmp_path):
    import torch
    from transformers import WhisperConfig, WhisperForConditionalGeneration

    torch.manual_seed(0)
    small = {
        f"{half}_{name}": 2 for half in ("encoder", "decoder") for name in ("layers", "attention_heads", "ffn_dim")
    }
    small |= {"tie_word_embeddings": False}
    config = WhisperConfig(
        vocab_size=51_864, d_model=16, max_target_positions=40, decoder_start_token_id=50_258, init_std=0.5, **small
    )
    network, loaded = WhisperForConditionalGeneration(config), whisper._loaded()
    network.generation_config.suppress_tokens = list(range(50_257, 51_864))
    network.generation_config._from_model_config = False
    for part in (network, loaded.features, loaded.tokenizer):
        part.save_pretrained(tmp_path)
    texts = [
        open_model(f"hf:{tmp_path}", RunOptions(engine=engine)).transcribe([read_speech[0][0]], [None])
        for engine in ("torch", "ctranslate2", "transformers")
    ]
    assert texts[0] == texts[1] == texts[2] != [""]


@pytest.mark.parametrize(("precision", "imported"), [("float32", ["torch"]), ("int8", [])])
def test_once_converted_it_needs_no_transformers_and_int8_no_torch(read_speech, tmp_path, precision, imported):
    open_model(TINY, RunOptions(device="cpu", precision=precision)).load()
    np.save(tmp_path / "clip.npy", read_speech[0][0])
    script = f"""
import json, sys, numpy
from earwitness.backends import open_model
from earwitness.core.running import RunOptions
model = open_model({TINY!r}, RunOptions(device="cpu", precision={precision!r}))
text = model.transcribe([numpy.load(sys.argv[1])], ["en"])[0]
print(json.dumps([text, sorted({{"torch", "transformers"}} & set(sys.modules))]))
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "clip.npy"], capture_output=True, check=True)
    text, heavy = json.loads(done.stdout)
    assert (heavy, done.stderr) == (imported, b"")
    assert "waiting on you" in text


def test_torch_is_left_its_threads(fast):
    import torch

    before = torch.get_num_threads()
    try:
        torch.set_num_threads(3)
        fast.unload()
        with fast._loaded()._pool() as pool:
            pool.submit(int).result()
        with ThreadPoolExecutor(1) as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(before)


@pytest.fixture
def conversions(monkeypatch, tmp_path):
    """An empty cache, and a slow stand-in for the converter that notes its calls."""
    calls = []

    def convert(checkpoint, languages, engine, folder):
        calls.append(folder)
        (folder / "model.bin").write_text("half")
        time.sleep(0.2)
        if os.environ.get("DISK_FULL"):
            raise OSError(errno.ENOSPC, "No space left on device")
        (folder / "model.bin").write_text("whole")

    monkeypatch.setenv("EARWITNESS_CACHE", str(tmp_path))
    monkeypatch.setattr("earwitness.backends.converting.convert", convert)
    return calls


def test_of_several_at_once_one_converts_and_none_sees_half_a_model(default, conversions):
    def read(_):
        return (open_weights._converted(default.checkpoint, (), "torch") / "model.bin").read_text()

    with ThreadPoolExecutor(3) as pool:
        seen = pool.map(read, range(3))
        assert (list(seen), len(conversions)) == (["whole"] * 3, 1)


def test_a_full_disk_leaves_no_half_model_and_a_damaged_one_is_named(conversions, monkeypatch, tmp_path):
    monkeypatch.setenv("DISK_FULL", "1")
    with pytest.raises(StoppedError, match="No space left"):
        open_model(TINY, TORCH).load()
    assert not list(tmp_path.rglob("model.bin"))
    monkeypatch.delenv("DISK_FULL")
    with pytest.raises(InputError, match="Delete that folder"):
        open_model(TINY, TORCH).load()
