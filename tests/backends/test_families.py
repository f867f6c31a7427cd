import itertools
import json
import shutil
import weakref
from functools import cache

import numpy as np
import pytest
from backends.conformance import Conformance

from earwitness.backends import open_model
from earwitness.core.errors import AttemptError, InputError
from earwitness.core.interventions import Directions, Focus, Patch, Steer, Translate
from earwitness.core.running import RunOptions

pytestmark = [pytest.mark.models, pytest.mark.filterwarnings("ignore::UserWarning")]

HEADS = ("ctc", "rnnt", "tdt")
FAMILIES = ("cohere", "canary", "moonshine", "streaming", "granite", "phi4", "qwen", "voxtral", *HEADS)
TOKENS = 12
TEXT = "it's all good"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Give a family's folder and its network as transformers has it. Random decoders never end, so they stop early."""
    from backends.miniatures import BUILDERS

    from earwitness.backends.families import decoding

    @cache
    def build(name):
        folder = tmp_path_factory.mktemp(name)
        return folder, BUILDERS[name](folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "TOKENS_PER_S", 0)
        patch.setattr(decoding, "SPARE_TOKENS", TOKENS)
        yield build


@pytest.fixture
def clip(read_speech):
    return read_speech[0][0][8_000:40_100]


class TestConformance(Conformance):
    @pytest.fixture(scope="class", params=["whisper", "wav2vec2", *FAMILIES])
    @classmethod
    def name(cls, request):
        return request.param

    @pytest.fixture(scope="class")
    @classmethod
    def model(cls, name, build):
        return open_model(f"hf:{build(name)[0]}", RunOptions(engine="transformers"))

    @pytest.fixture
    def broken(self, name, build, tmp_path):
        shutil.copytree(build(name)[0], tmp_path / "copy", ignore=shutil.ignore_patterns("t*.json", "vocab.json"))
        return open_model(f"hf:{tmp_path / 'copy'}", RunOptions(engine="transformers"))


@pytest.mark.parametrize("name", FAMILIES, scope="class")
class TestFamily:
    @pytest.fixture(scope="class")
    @classmethod
    def model(cls, name, build):
        return open_model(f"hf:{build(name)[0]}")

    def test_it_writes_what_generate_writes(self, name, model, build, clip):
        network, tokenizer, inputs = build(name)[1]
        given = inputs(clip)
        if name in HEADS:
            written = network.generate(**given)
            tokens = (written if name == "ctc" else written.sequences)[0]
            options = {"group_tokens": name == "ctc"}
        else:
            prompt = given.get("decoder_input_ids", given.get("input_ids"))
            tokens, options = network.generate(**given, max_new_tokens=TOKENS)[0, prompt.shape[1] :], {}
        expected = tokenizer.decode(tokens, skip_special_tokens=True, **options).strip()
        assert model.transcribe([clip], ["en"]) == [expected] != [""]

    def test_forced_scores_add_up_to_the_loss_of_transformers(self, name, model, build, clip):
        scores = model.score(clip, TEXT, "en")
        assert "".join(TEXT[score.start : score.end] for score in scores) == TEXT
        assert min(score.nats for score in scores) > 0
        assert sum(score.nats for score in scores) == pytest.approx(loss_of(name, build(name)[1], clip), rel=1e-4)

    def test_its_layers_replay_exactly_and_each_intervention_bites(self, model, clip):
        def nats(*interventions):
            return sum(score.nats for score in model.score(clip, TEXT, "en", interventions))

        write, read = np.random.default_rng(0).normal(size=(2, 1, 16)).astype(np.float32)
        directions, plain = Directions.of(1, write, read, np.ones(1, np.float32)), nats()
        assert nats(Steer(directions, 0.0)) == pytest.approx(plain, rel=1e-6)
        assert model.transcribe_under([clip], ["en"], [[Steer(directions, 0.0)]]) == model.transcribe([clip], ["en"])
        for change in (Steer(directions), Patch(0.5, 1.0), Focus(0.5, 1.0)):
            assert change.kind not in model.info.interventions or abs(nats(change) - plain) > 1e-4

    def test_it_has_the_layers_and_frames_that_it_declares_and_passes_gradients(self, name, model, clip):
        network, hidden = model._loaded(), model._inspected().trace(clip).outputs[-1].clone().requires_grad_()
        assert len(network.layers) == model.info.layers
        assert hidden.shape[1] * network.frame_s == pytest.approx(30 if name == "voxtral" else 2, abs=0.1)
        network.force(network.finish(hidden), TEXT, "en").nats.sum().backward()
        assert hidden.grad.isfinite().all()
        assert hidden.grad.any()

    def test_it_runs_in_the_precision_that_it_declares(self, name, build, clip):
        model = open_model(f"hf:{build(name)[0]}", RunOptions(precision="bfloat16"))
        assert all(model.transcribe([clip[:8_000], clip[:9_000]], ["en"] * 2))
        assert str(model._loaded().encode(clip[:8_000]).dtype) == f"torch.{model.info.precision}" == "torch.bfloat16"


def loss_of(name, miniature, clip):
    """Give the text's negative log-likelihood as transformers computes it for training."""
    import torch
    from transformers.loss.loss_tdt import tdt_loss

    network, tokenizer, inputs = miniature
    given, text = dict(inputs(clip)), tokenizer(TEXT, add_special_tokens=False, return_tensors="pt").input_ids
    with torch.no_grad():
        if name == "ctc":
            return float(network(**given, labels=text).loss)
        if name in HEADS:
            logits = network(**given, decoder_input_ids=torch.nn.functional.pad(text, (1, 0), value=3)).logits
            frames = network.encoder(**given).attention_mask.sum(-1)
            if name == "rnnt":
                return rnnt_loss(logits[0, : int(frames)].log_softmax(-1).numpy(), text[0].tolist())
            words, skips = logits.split([len(tokenizer), 4], dim=-1)
            return float(
                tdt_loss(words, skips, text, frames, torch.tensor([len(TEXT)]), 3, [0, 1, 2, 3], reduction="sum")
            )
        answer = torch.nn.functional.pad(text, (0, 1), value=2)
        if "decoder_input_ids" in given:
            prompt = given.pop("decoder_input_ids")
            given |= {
                "decoder_input_ids": torch.cat([prompt, text], 1),
                "labels": torch.cat([prompt[:, 1:], answer], 1),
            }
        else:
            whole = torch.cat([given["input_ids"], answer], 1)
            given |= {"input_ids": whole, "labels": whole.clone(), "attention_mask": torch.ones_like(whole)}
        given["labels"][:, : -answer.shape[1]] = -100
        return float(network(**given).loss) * answer.shape[1]


def rnnt_loss(log_probs, tokens, blank=3):
    """Graves's recursion, cell by cell. transformers leaves this loss to torchaudio."""
    alpha = {(0, 0): 0.0}
    for t, u in list(itertools.product(*map(range, log_probs.shape[:2])))[1:]:
        waited = alpha[t - 1, u] + log_probs[t - 1, u, blank] if t else -np.inf
        alpha[t, u] = np.logaddexp(waited, alpha[t, u - 1] + log_probs[t, u - 1, tokens[u - 1]] if u else -np.inf)
    return -float(alpha[t, u] + log_probs[t, u, blank])


def test_a_transducers_scores_are_probabilities_of_what_comes_next():
    import torch

    from earwitness.backends.prefixes import transducer_nats

    # After the letter 0, all that can follow is either letter or the ending.
    table = torch.randn(6, 3, 3, generator=torch.Generator().manual_seed(0)).double().log_softmax(-1)

    def second(*text):
        places = range(len(text) + 1)
        return transducer_nats({0: table[:, places, [*text, 0]]}, {1: table[:, places, 2]})[1]

    assert float(sum((-nats).exp() for nats in (second(0, 0), second(0, 1), second(0)))) == pytest.approx(1)


@pytest.mark.parametrize("name", ["cohere", "canary", "qwen", "voxtral"])
def test_the_language_reaches_the_prompt(name, build, clip):
    model = open_model(f"hf:{build(name)[0]}")
    assert model.score(clip, TEXT, "en") != model.score(clip, TEXT, "de")
    if name in ("cohere", "canary"):
        with pytest.raises(AttemptError, match="Give --language"):
            model.transcribe([clip], [None])
    else:
        assert model.transcribe([clip, clip], [None, "de"])[0] == model.transcribe([clip], [None])[0]


def test_canary_translates_into_english(build, clip):
    network = open_model(f"hf:{build('canary')[0]}")
    assert Translate.kind in network.info.interventions
    assert network._loaded().tokenizer.decode(network._loaded()._request("de", translate=True)).endswith("<|de|><|en|>")


def test_qwen_gives_the_transcript_without_the_language_that_it_detected(build):
    network = open_model(f"hf:{build('qwen')[0]}")._loaded()
    assert network._text(network.tokenizer.encode("language German<asr_text>Guten Tag")) == "Guten Tag"


def test_qwen_cuts_a_loop_down_as_its_own_parser_does(build):
    network = open_model(f"hf:{build('qwen')[0]}")._loaded()
    assert network._text(network.tokenizer.encode("<asr_text>so" + " on" * 30)) == "so on"
    assert network._text(network.tokenizer.encode("<asr_text>no no no")) == "no no no"


def test_coheres_asides_are_kept_from_the_normaliser(build, monkeypatch):
    from earwitness.backends.families.network import Network

    monkeypatch.setattr(Network, "_text", lambda *_: "the bill (as amended) passed")
    assert open_model(f"hf:{build('cohere')[0]}")._loaded()._text([]) == "the bill as amended passed"


@pytest.mark.parametrize("name", ["moonshine", "streaming"])
def test_moonshine_has_the_leaderboards_token_limit_only_in_english(name, build, clip, monkeypatch):
    from earwitness.backends.families import decoding

    network = open_model(f"hf:{build(name)[0]}")._loaded()
    monkeypatch.setattr(decoding, "TOKENS_PER_S", 10)
    monkeypatch.setattr(network, "_text", lambda tokens: str(len(tokens)))
    one_second = network.encode(clip[:16_000]).detach()
    english, japanese, unknown = map(int, network.decode([one_second] * 3, ["en", "ja", None], translate=False))
    assert english == int(1 * 6.5 + 2)
    assert japanese == unknown > 20


def test_a_family_whose_text_changed_does_not_get_the_cached_text_of_release_56e0eef(build):
    for name, earlier in {"cohere": 35, "granite": 40, "moonshine": 30, "qwen": 60}.items():
        assert not open_model(f"hf:{build(name)[0]}").info.decoding.startswith(f"greedy v1, {earlier} s")


@pytest.mark.parametrize("name", ["moonshine", "streaming", "qwen", "canary", *HEADS])
def test_clips_that_end_or_come_close_to_a_tie_leave_the_others_as_they_were(name, build, clip, monkeypatch):
    from earwitness.backends import batching
    from earwitness.backends.families import decoding

    model, clips = open_model(f"hf:{build(name)[0]}"), [clip[:4_000], clip, clip[:16_000]]
    monkeypatch.setattr(decoding, "TOKENS_PER_S", 5)
    alone = [model.transcribe([one], ["en"])[0] for one in clips]
    assert len(set(alone)) == 3
    heard, encode_all = [], model._loaded()._encode_all
    monkeypatch.setattr(model._loaded(), "_encode_all", lambda all: heard.append([*map(len, all)]) or encode_all(all))
    monkeypatch.setattr(batching, "NEAR_TIE", 1e-9)
    assert (model.transcribe(clips, ["en"] * 3), heard) == (alone, [[len(clip), 16_000, 4_000]])
    monkeypatch.setattr(batching, "NEAR_TIE", np.inf)
    assert (model.transcribe(clips, ["en"] * 3), heard[2:]) == (alone, [[len(clip)], [16_000], [4_000]])


@pytest.mark.parametrize(("name", "adapter"), [("granite", "."), ("phi4", "speech-lora")])
def test_a_speech_adapter_is_part_of_the_revision_and_is_never_left_out(name, adapter, build, tmp_path):
    folder = shutil.copytree(build(name)[0], tmp_path / "copy")
    (folder / adapter / "adapter_config.json").write_text('{"r": 2, "lora_alpha": 6, "use_dora": true}')
    unknown = open_model(f"hf:{folder}")
    with pytest.raises(InputError, match="not plain LoRA"):
        unknown.load()
    (folder / adapter / "adapter_model.safetensors").unlink()
    lacking = open_model(f"hf:{folder}")
    assert len({model.info.revision for model in (unknown, lacking, open_model(f"hf:{build(name)[0]}"))}) == 3
    with pytest.raises(InputError, match="lacks its speech adapter"):
        lacking.load()


def test_an_accelerator_that_runs_out_of_memory_gets_its_tensors_back_and_the_error_goes_on(monkeypatch):
    import torch

    from earwitness.backends.weights import freeing_memory

    held, alive_when_emptied = [], []
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: alive_when_emptied.append(held[0]() is not None))

    def forward():
        activations = torch.ones(3)
        held.append(weakref.ref(activations))
        raise torch.OutOfMemoryError("CUDA out of memory.")

    with pytest.raises(torch.OutOfMemoryError), freeing_memory(torch.device("cuda")):
        forward()
    assert alive_when_emptied == [False]


@pytest.mark.parametrize("name", ["whisper", "wav2vec2", *FAMILIES])
def test_an_overflow_in_half_precision_is_a_failure_and_never_a_text(name, build, clip):
    model = open_model(f"hf:{build(name)[0]}", RunOptions(precision="float16"))
    *_, last = model._loaded().model.children()
    for weight in last.parameters():
        weight.data.fill_(np.inf)
    with pytest.raises(FloatingPointError, match=r"overflowed in .*float16"):
        model.transcribe([clip[:4_000]], ["en"])


def test_coheres_config_may_leave_the_encoder_to_the_defaults_of_transformers(tmp_path):
    from transformers import AutoConfig

    config = {"model_type": "cohere_asr", "architectures": ["CohereAsrForConditionalGeneration"]}
    (tmp_path / "config.json").write_text(json.dumps(config))
    layers = AutoConfig.from_pretrained(tmp_path).encoder_config.num_hidden_layers
    assert open_model(f"hf:{tmp_path}").info.layers == layers


def test_the_languages_are_those_that_transformers_accepts(build):
    from transformers.models.canary.processing_canary import LANGUAGE_CODE_TO_NAME as CANARY
    from transformers.models.cohere_asr.processing_cohere_asr import LANGUAGES as COHERE
    from transformers.models.qwen3_asr.processing_qwen3_asr import LANGUAGE_CODE_TO_NAME as QWEN

    for name, theirs in (("canary", CANARY), ("cohere", COHERE), ("qwen", QWEN)):
        assert set(open_model(f"hf:{build(name)[0]}").info.languages) == set(theirs)
