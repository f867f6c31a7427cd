import json
import shutil

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from earwitness.audio.decode import load
from earwitness.backends import batching, open_model
from earwitness.core.corpus import AudioSource
from earwitness.core.errors import InputError
from earwitness.core.running import RunOptions
from earwitness.run.tasks import MIN_AGREEMENT

pytestmark = pytest.mark.models


@pytest.fixture(scope="module", autouse=True)
def hear_each_window_once():
    """Encoding takes most of the time here. It depends on nothing but the window, and the tests share their clips."""
    from earwitness.backends.ctc import CtcNetwork
    from earwitness.backends.whisper import WhisperNetwork

    def remembering(encode):
        known = {}

        def remembered(network, samples):
            if (key := (network, samples.tobytes())) not in known:
                known[key] = encode(network, samples)
            return known[key]

        return remembered

    with pytest.MonkeyPatch.context() as patch:
        for kind in (CtcNetwork, WhisperNetwork):
            patch.setattr(kind, "encode", remembering(kind.encode))
        yield


@pytest.fixture
def copy_of_whisper(whisper, tmp_path):
    return shutil.copytree(whisper.checkpoint.fetch(), tmp_path / "copy", copy_function=shutil.copyfile)


def test_whisper_writes_in_a_batch_what_generate_writes_for_each_clip_alone(whisper, read_speech):
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    folder = whisper.checkpoint.fetch()
    oracle, processor = (
        WhisperForConditionalGeneration.from_pretrained(folder),
        WhisperProcessor.from_pretrained(folder),
    )
    clips = [samples for samples, _ in read_speech[:2]]
    expected = []
    for samples in clips:
        tokens = oracle.generate(**processor(samples, sampling_rate=16_000, return_tensors="pt"), language="en")
        expected.append(processor.decode(tokens[0], skip_special_tokens=True).strip())
    assert whisper.transcribe(clips, ["en"] * 2) == expected
    assert {f"<|{code}|>" for code in whisper.info.languages} == set(oracle.generation_config.lang_to_id)


def test_a_clip_with_a_close_call_is_decoded_again_alone(whisper, read_speech, monkeypatch):
    from earwitness.backends import whisper as module

    clips = [samples for samples, _ in read_speech[:2]]
    together, sizes, decode = whisper.transcribe(clips, ["en"] * 2), [], module.WhisperNetwork._decode
    monkeypatch.setattr(batching, "NEAR_TIE", np.inf)
    monkeypatch.setattr(module.WhisperNetwork, "_decode", lambda self, w: sizes.append(len(w)) or decode(self, w))
    assert whisper.transcribe(clips, ["en"] * 2) == together
    assert sizes == [2, 1, 1]


def test_half_precision_encodes_and_decodes_a_batch_at_once_and_says_so(whisper, read_speech, monkeypatch):
    import torch

    half = open_model("hf:openai/whisper-tiny", RunOptions(precision="bfloat16"))
    assert (whisper.info.decoding, half.info.decoding) == (
        "whisper greedy v1",
        "whisper greedy v1, batches of up to 64",
    )
    # Most processors take many seconds in bfloat16, and only the batching is under test.
    network, seen = half._loaded(), []
    network.model.to(torch.float32)
    monkeypatch.setattr(batching, "NEAR_TIE", np.inf)
    for part in (network.model.model.encoder, network.model.model.decoder):
        part.register_forward_hook(lambda _, inputs, output: seen.append(len(inputs[0])))
    clips = [samples for samples, _ in read_speech[:2]]
    texts = half.transcribe(clips, ["en"] * 2)
    assert seen[:3] == [2, 2, 2]
    monkeypatch.undo()
    assert texts == whisper.transcribe(clips, ["en"] * 2)


def test_one_long_clip_that_fills_the_memory_is_heard_in_smaller_batches(whisper, monkeypatch):
    import torch

    network, sizes, room = whisper._loaded(), [], 2

    def decode(windows):
        sizes.append(len(windows))
        if len(windows) > room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return [network.tokenizer.encode("word", add_special_tokens=False)] * len(windows)

    monkeypatch.setattr(network, "_batch", 8)
    monkeypatch.setattr(network, "_decode", decode)
    monkeypatch.setattr(network, "encode", lambda samples: None)
    noise = np.random.default_rng(0).normal(0, 0.1, 130 * 16_000).astype(np.float32)
    with pytest.raises(torch.OutOfMemoryError):  # Several clips are the runner's to halve.
        whisper.transcribe([noise[:16_000]] * 3, ["en"] * 3)
    words = whisper.transcribe([noise], ["en"])[0].split()
    assert sizes[:3] == [3, len(words), 2]
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        whisper.transcribe([noise], ["en"])


def test_whisper_obeys_a_given_language_and_detects_an_unknown_one(whisper, shared):
    german = load(AudioSource(str(shared / "data/fleurs/fleurs-de-000.ogg")))
    told, detected, misled = whisper.transcribe([german] * 3, ["de", None, "en"])
    assert told == detected != misled


def test_whisper_transcribes_a_long_recording_whole_from_windows_of_thirty_seconds(whisper, shared, monkeypatch):
    network, heard = whisper._loaded(), []
    encode = network.encode
    monkeypatch.setattr(network, "encode", lambda samples: heard.append(len(samples)) or encode(samples))
    meeting = load(AudioSource(str(shared / "data/ami/ES2004a-excerpt.wav")))

    text = whisper.transcribe([meeting], ["en"])[0].lower()
    landmarks = ["implications", "stylish", "next meeting", "fantastic", "electronics", "silver", "break"]
    places = [text.index(landmark) for landmark in landmarks]
    assert places == sorted(places)
    assert all(text.count(landmark) == 1 for landmark in landmarks)
    assert max(heard) <= 30 * 16_000 < len(meeting) == sum(heard)


def test_ctc_keeps_doubled_letters_and_ignores_its_batch(wav2vec2, read_speech):
    (samples, words), (longer, _) = read_speech[0], max(read_speech, key=lambda clip: len(clip[0]))
    alone = wav2vec2.transcribe([samples], [None])
    assert "good" in words
    assert "GOOD" in alone[0].split()
    assert wav2vec2.transcribe([longer, samples], [None, None])[1:] == alone


def test_a_few_samples_are_no_trouble(wav2vec2):
    assert wav2vec2.transcribe([np.zeros(10, np.float32)], [None]) == [""]
    assert wav2vec2.align(np.zeros(10, np.float32), ["unspeakable"]).agreement == 0


def test_word_edges_are_near_those_of_an_independent_aligner(wav2vec2, read_speech):
    from pocketsphinx import Decoder

    sphinx, errors_s = Decoder(samprate=16_000, loglevel="FATAL", bestpath=False), []
    for samples, words in read_speech:
        if all(map(sphinx.lookup_word, words)):
            sphinx.set_align_text(" ".join(words))
            sphinx.start_utt()
            sphinx.process_raw((samples * 32_767).astype("<i2").tobytes(), full_utt=True)
            sphinx.end_utt()
            theirs = [(s.start_frame / 100, (s.end_frame + 1) / 100) for s in sphinx.seg() if s.word[0].isalpha()]
            errors_s.extend(np.subtract(wav2vec2.align(samples, words).spans, theirs))
    start_s, end_s = np.median(errors_s, axis=0)
    assert len(errors_s) > 30
    assert -0.04 < start_s <= 0 <= end_s < 0.04
    assert np.abs(errors_s).mean() < 0.045


def test_ctc_text_and_times_hold_across_the_windows_of_a_long_recording(wav2vec2, read_speech, monkeypatch):
    from earwitness.backends import ctc

    # Short windows have the same seams, at a fraction of the cost.
    assert wav2vec2.info.window_s == ctc.WINDOW_S
    monkeypatch.setattr(ctc, "WINDOW_S", 6)
    monkeypatch.setattr(ctc, "CONTEXT_S", 1)
    (samples, words), repeats = read_speech[0], 3
    long, once = np.tile(samples, repeats), wav2vec2.transcribe([samples], [None])[0]
    network, heard = wav2vec2._loaded(), []
    forward = network._forward
    monkeypatch.setattr(network, "_forward", lambda part: heard.append(len(part)) or forward(part))

    # Less context may change a letter. A seam that lost or repeated its second would change a dozen.
    assert Levenshtein.distance(wav2vec2.transcribe([long], [None])[0], " ".join([once] * repeats)) <= 4
    assert len(heard) >= 3
    assert max(heard) <= 6 * 16_000
    spans = np.reshape(wav2vec2.align(long, words * repeats).spans, (repeats, -1, 2))
    drift_s = spans - spans[0] - len(samples) / 16_000 * np.arange(repeats)[:, None, None]
    assert np.abs(np.median(drift_s, axis=(1, 2))).max() < 0.02


def test_letters_outside_the_vocabulary_do_not_break_the_alignment(wav2vec2, read_speech):
    samples, words = read_speech[0]
    plain = wav2vec2.align(samples, words)
    odd = wav2vec2.align(samples, [words[0].replace("e", "é") + "!", *words[1:4], "語", *words[5:]])
    assert np.abs(np.subtract(odd.spans, plain.spans))[[0, 1, 2, 7, 8]].max() < 0.03
    assert plain.spans[3][0] < odd.spans[4][0] < odd.spans[4][1] < plain.spans[5][1]


def test_another_clips_words_or_a_fragment_do_not_pass_for_a_match(wav2vec2, read_speech):
    (samples, words), (_, other) = read_speech[:2]
    right, wrong, fragment = (wav2vec2.align(samples, asked).agreement for asked in (words, other, words[:2]))
    assert max(wrong, fragment) < MIN_AGREEMENT < 0.9 < right


def test_an_english_only_checkpoint_is_never_given_a_language_token(copy_of_whisper):
    from safetensors.torch import load_file, save_file

    # English-only checkpoints are known by their vocabulary, which is one token smaller.
    config, weights = json.loads((copy_of_whisper / "config.json").read_text()), copy_of_whisper / "model.safetensors"
    (copy_of_whisper / "config.json").write_text(json.dumps(config | {"vocab_size": 51_864}))
    save_file({k: v[:-1].clone() if len(v) == 51_865 else v.clone() for k, v in load_file(weights).items()}, weights)

    network = open_model(f"hf:{copy_of_whisper}", RunOptions(engine="transformers"))._loaded()
    prompt = network.prompt("en", states=None)
    assert network.tokenizer.convert_ids_to_tokens(prompt) == ["<|startoftranscript|>", "<|notimestamps|>"]


def lose_a_layer(folder):
    from safetensors.torch import load_file, save_file

    weights = load_file(folder / "model.safetensors")
    save_file({k: v.clone() for k, v in weights.items() if ".layers.3." not in k}, folder / "model.safetensors")


def cut_the_weights_short(folder):
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:100_000])


def lose_the_tokenizer(folder):
    for name in ("tokenizer.json", "vocab.json", "merges.txt"):
        (folder / name).unlink()


@pytest.mark.parametrize("damage", [lose_a_layer, cut_the_weights_short, lose_the_tokenizer])
def test_an_incomplete_checkpoint_is_refused_in_one_line(copy_of_whisper, damage, capfd):
    damage(copy_of_whisper)
    with pytest.raises(InputError, match="can't be loaded") as caught:
        open_model(f"hf:{copy_of_whisper}").load()
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")
