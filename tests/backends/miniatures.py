"""Each family's real architecture with tiny random weights, and the way transformers' own examples run it."""

import base64
import json
import string
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import transformers as hf
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers.audio_utils import spectrogram, window_function

SMALL = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
DECODER = SMALL | {"num_key_value_heads": 2, "head_dim": 8}
CONFORMER = SMALL | {"model_type": "parakeet_encoder", "subsampling_conv_channels": 4, "num_mel_bins": 80}
ENDS = {"pad_token_id": 1, "eos_token_id": 2}
CANARY_PROMPT = (
    "<|startofcontext|>{% for part in messages[0].content if part.type == 'text' %}"
    "<|{{ part.source_language }}|><|{{ part.target_language }}|>{% endfor %}"
)
CHAT = (
    "{% for turn in messages %}<|{{ turn.role }}|>{% if turn.content is string %}{{ turn.content }}{% else %}"
    "{% for part in turn.content %}{{ part.text if part.type == 'text' else '<|in|><|audio|><|out|>' }}{% endfor %}"
    "{% endif %}<|end|>{% endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
MOST_SPECIALS = 13
"""A decoder gives this many of its first tokens no weight, so it writes only letters."""

TURNS = ["<|audio|>", "<|system|>", "<|user|>", "<|assistant|>"]


class Miniature(NamedTuple):
    """`inputs` gives the keywords of `network.generate` for one English clip."""

    network: torch.nn.Module
    tokenizer: object
    inputs: Callable


def _tokenizer(specials=(), kind=hf.TokenizersBackend, **options):
    specials = ["<unk>", "<pad>", "<|end|>", *specials]
    tokens = [*specials, "▁", *string.ascii_letters, *".,'?:"]
    core = Tokenizer(models.BPE({token: at for at, token in enumerate(tokens)}, [], unk_token="<unk>"))
    core.pre_tokenizer, core.decoder = pre_tokenizers.Metaspace(prepend_scheme="never"), decoders.Metaspace()
    core.add_special_tokens(specials)
    return kind(tokenizer_object=core, unk_token="<unk>", pad_token="<pad>", **options)


def _saved(folder, architecture, config, *parts):
    torch.manual_seed(0)
    network = architecture(config).eval()
    with torch.no_grad():
        # The library's own small weights would write the same text whatever they heard.
        for name, weight in network.named_parameters():
            if weight.ndim > 1:
                loud = (
                    any(part in name for part in ("q_proj", "qkv_proj", "encoder_attn.o_proj"))
                    and "encoder.layers" not in name
                )
                weight.normal_(0, (6 if loud else 1.5) / weight[0].numel() ** 0.5)
            elif "q_norm" in name:
                weight.fill_(4)
        if (head := network.get_output_embeddings()) is not None:
            head.weight[:MOST_SPECIALS] = 0
    for part in (network, *parts):
        part.save_pretrained(folder)
    return network


def _with_lora(folder, layers, path, prefix):
    """Save an adapter beside the weights, and have the network in memory apply it as peft would."""
    folder.mkdir(exist_ok=True)
    linear = layers.get_submodule(path)
    down, up = torch.randn(2, linear.in_features) / 4, torch.randn(linear.out_features, 2) / 4
    factors = {f"{prefix}.layers.{path}.lora_{half}.weight": one for half, one in zip("AB", (down, up), strict=True)}
    save_file(factors, folder / "adapter_model.safetensors")
    (folder / "adapter_config.json").write_text(json.dumps({"r": 2, "lora_alpha": 6}))
    linear.register_forward_hook(lambda _, inputs, output: output + 3 * inputs[0] @ down.T @ up.T)


def cohere(folder):
    prompt = "startofcontext startoftranscript emo:undefined en de nopnc noitn notimestamp nodiarize"
    tokenizer = _tokenizer([f"<|{word}|>" for word in prompt.split()])
    processor = hf.CohereAsrProcessor(hf.CohereAsrFeatureExtractor(feature_size=80), tokenizer)
    start = tokenizer.convert_tokens_to_ids("▁")
    config = hf.CohereAsrConfig(
        encoder_config=CONFORMER, vocab_size=len(tokenizer), decoder_start_token_id=start, **DECODER, **ENDS
    )
    network = _saved(folder, hf.CohereAsrForConditionalGeneration, config, processor)

    def inputs(clip):
        made = processor(clip, "en", punctuation=False, sampling_rate=16_000)
        return {name: value for name, value in made.items() if name != "audio_chunk_index"}

    return Miniature(network, tokenizer, inputs)


def canary(folder):
    tokenizer = _tokenizer(["<|startofcontext|>", "<|en|>", "<|de|>"])
    processor = hf.CanaryProcessor(hf.ParakeetFeatureExtractor(), tokenizer, CANARY_PROMPT)
    sizes = {"vocab_size": len(tokenizer), **ENDS}
    config = hf.CanaryConfig(
        encoder_config=CONFORMER,
        decoder_config=DECODER | sizes,
        decoder_start_token_id=3,
        tie_word_embeddings=False,
        **sizes,
    )
    network = _saved(folder, hf.CanaryForConditionalGeneration, config, processor)
    return Miniature(network, tokenizer, lambda clip: processor.apply_transcription_request(clip, "en"))


def moonshine(folder):
    tokenizer, features = _tokenizer(["<s>"]), hf.Wav2Vec2FeatureExtractor(do_normalize=False)
    halves = {
        f"{half}_num_{part}": 2 for half in ("encoder", "decoder") for part in ("hidden_layers", "attention_heads")
    }
    config = hf.MoonshineConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=32,
        decoder_start_token_id=3,
        partial_rotary_factor=0.5,
        tie_word_embeddings=False,
        **halves,
        **ENDS,
    )
    network = _saved(folder, hf.MoonshineForConditionalGeneration, config, features, tokenizer)
    start = {"decoder_input_ids": torch.tensor([[3]])}
    return Miniature(network, tokenizer, lambda clip: {"input_values": torch.tensor(clip)[None], **start})


def streaming(folder):
    """Like the larger streaming Moonshines, its decoder is of another width than its encoder."""
    tokenizer = _tokenizer(["<s>"])
    processor = hf.MoonshineStreamingProcessor(hf.Wav2Vec2FeatureExtractor(do_normalize=False), tokenizer)
    config = hf.MoonshineStreamingConfig(
        encoder_config=DECODER | {"sliding_windows": [[16, 4], [16, 0]]},
        vocab_size=len(tokenizer),
        decoder_start_token_id=3,
        **(SMALL | {"hidden_size": 20, "num_key_value_heads": 2}),
        **ENDS,
    )
    network = _saved(folder, hf.MoonshineStreamingForConditionalGeneration, config, processor)

    def inputs(clip):
        heard = processor(clip, sampling_rate=16_000, return_attention_mask=True)
        return {**heard, "decoder_input_ids": torch.tensor([[3]])}

    return Miniature(network, tokenizer, inputs)


def _parakeet(folder, head):
    tokenizer = _tokenizer(["<blank>"], hf.ParakeetTokenizer)
    processor = hf.ParakeetProcessor(hf.ParakeetFeatureExtractor(), tokenizer, decoder_type=head.lower())
    transducer = {"decoder_hidden_size": 16, "blank_token_id": 3, "max_symbols_per_step": 2}
    options = {"CTC": {"ctc_loss_reduction": "sum"}, "RNNT": transducer}.get(
        head, transducer | {"durations": [0, 1, 2, 3], "max_symbols_per_step": 10}
    )
    config = getattr(hf, f"Parakeet{head}Config")(
        encoder_config=CONFORMER, vocab_size=len(tokenizer), pad_token_id=1, **options
    )
    network = _saved(folder, getattr(hf, f"ParakeetFor{head}"), config)
    if head != "CTC":
        skips = [*range(len(tokenizer), network.joint.head.out_features)]
        network.generation_config.update(decoder_start_token_id=3, suppress_tokens=skips or None)
        with torch.no_grad():
            # A trained transducer mostly writes blanks, and seldom stays on one frame.
            network.joint.head.bias[3] += 3 if head == "RNNT" else 1
            network.joint.head.bias[skips[:1]] -= 1.5
    for part in (network, processor):
        part.save_pretrained(folder)
    return Miniature(network, tokenizer, lambda clip: processor(clip, sampling_rate=16_000))


def granite(folder):
    tokenizer = _tokenizer(TURNS, chat_template="{# strftime_now #}" + CHAT)
    config = hf.GraniteSpeechConfig(
        text_config=DECODER | ENDS | {"model_type": "granite", "vocab_size": len(tokenizer), "logits_scaling": 2.0},
        encoder_config={"num_layers": 4, "hidden_dim": 16, "num_heads": 2, "context_size": 20, "feedforward_mult": 1},
        projector_config=SMALL | {"model_type": "blip_2_qformer", "encoder_hidden_size": 16},
        audio_token_index=3,
        tie_word_embeddings=False,
    )
    network = _saved(folder, hf.GraniteSpeechForConditionalGeneration, config, tokenizer)
    (folder / "preprocessor_config.json").write_text('{"melspec_kwargs": {"hop_length": 160, "n_mels": 80}}')
    layers = network.model.language_model.layers
    _with_lora(folder, layers, "1.self_attn.v_proj", "base_model.model.language_model.model")

    def inputs(clip):
        # transformers' own extractor needs torchaudio. These are its settings, in NumPy.
        edges_hz = 700 * ((1 + 8_000 / 700) ** np.linspace(0, 1, 82) - 1)
        bands = [np.interp(np.linspace(0, 8_000, 257), edges_hz[at : at + 3], [0, 1, 0]) for at in range(80)]
        window = window_function(400, frame_length=512)
        mel = spectrogram(clip, window, 512, 160, power=2, mel_filters=np.transpose(bands), log_mel="dB", db_range=80)
        mel = mel.T / 40 + 1
        pairs = torch.tensor(mel[: len(mel) // 2 * 2]).reshape(1, -1, 160)
        dates = "Knowledge Cutoff Date: April 2024.\nToday's Date: December 19, 2024.\n"
        audio = "<|audio|>" * (3 * int(np.ceil(pairs.shape[1] / 15)))
        text = (
            f"<|system|>{dates}You are Granite, developed by IBM. You are a helpful AI assistant<|end|>"
            f"<|user|>{audio}can you transcribe the speech into a written format?<|end|><|assistant|>"
        )
        return {"input_features": pairs, **tokenizer(text, return_tensors="pt")}

    return Miniature(network, tokenizer, inputs)


def phi4(folder):
    tokenizer, features = _tokenizer(TURNS), hf.Phi4MultimodalFeatureExtractor()
    channels = dict.fromkeys(("ext_pw_out_channel", "depthwise_separable_out_channel", "nemo_conv_channels"), 16)
    config = hf.Phi4MultimodalConfig(
        vocab_size=len(tokenizer),
        audio_config=SMALL | channels | {"num_blocks": 2, "audio_token_id": 3},
        vision_config=SMALL | {"image_size": 28, "crop_size": 28},
        bos_token_id=None,
        **DECODER,
        **ENDS,
    )
    network = _saved(folder, hf.Phi4MultimodalForCausalLM, config, features, tokenizer)
    _with_lora(folder / "speech-lora", network.model.layers, "0.mlp.gate_up_proj", "model")

    def inputs(clip):
        heard = features(clip, sampling_rate=16_000, return_tensors="pt")
        audio = "<|audio|>" * int(heard.audio_embed_sizes[0])
        text = f"<|user|>{audio}Transcribe the audio clip into text.<|end|><|assistant|>"
        return {**heard, **tokenizer(text, return_tensors="pt")}

    return Miniature(network, tokenizer, inputs)


def qwen(folder):
    names = {"audio_token": "<|audio|>", "audio_bos_token": "<|in|>", "audio_eos_token": "<|out|>"}
    tokenizer = _tokenizer([*TURNS, "<|in|>", "<|out|>", "<asr_text>"], extra_special_tokens=names)
    processor = hf.Qwen3ASRProcessor(hf.Qwen3ASRFeatureExtractor(), tokenizer, CHAT)
    tower = {"encoder_layers": 2, "encoder_attention_heads": 2, "downsample_hidden_size": 4}
    config = hf.Qwen3ASRConfig(
        audio_config=tower | dict.fromkeys(("d_model", "encoder_ffn_dim", "output_dim"), 16),
        text_config=DECODER | {"model_type": "qwen3", "vocab_size": len(tokenizer)},
        audio_token_id=3,
        tie_word_embeddings=False,
        **ENDS,
    )
    network = _saved(folder, hf.Qwen3ASRForConditionalGeneration, config, processor)
    return Miniature(network, tokenizer, lambda clip: processor.apply_transcription_request(clip, "en"))


def voxtral(folder):
    """Like the published checkpoints, this has Mistral's tekken.json and no other tokenizer file."""
    specials = ["<unk>", "<s>", "</s>", "[AUDIO]", "[INST]", "[/INST]", "[BEGIN_AUDIO]", "[TRANSCRIBE]"]
    letters = f"{string.ascii_letters} .,'?:"
    size = len(specials) + len(letters)
    config = hf.VoxtralConfig(
        audio_config=SMALL | {"intermediate_size": 64, "num_mel_bins": 80},
        text_config=DECODER | {"model_type": "llama", "vocab_size": size, "eos_token_id": 2},
        audio_token_id=3,
    )
    features = hf.WhisperFeatureExtractor()
    network = _saved(folder, hf.VoxtralForConditionalGeneration, config, features)
    tekken = {
        "config": {"pattern": r"\s?\S+", "default_vocab_size": size, "default_num_special_tokens": len(specials)},
        "special_tokens": [{"rank": at, "token_str": one, "is_control": True} for at, one in enumerate(specials)],
        "vocab": [
            {"rank": at, "token_bytes": base64.b64encode(one.encode()).decode()} for at, one in enumerate(letters)
        ],
    }
    (folder / "tekken.json").write_text(json.dumps(tekken))
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    # transformers' own processor needs mistral-common, whose tests give this prompt.
    text = "<s>[INST][BEGIN_AUDIO]" + "[AUDIO]" * 375 + "[/INST]lang:en[TRANSCRIBE]"
    prompt = tokenizer(text, add_special_tokens=False, return_tensors="pt")
    return Miniature(
        network, tokenizer, lambda clip: {**features(clip, sampling_rate=16_000, return_tensors="pt"), **prompt}
    )


def whisper(folder):
    specials = ["endoftext", "startoftranscript", "translate", "transcribe", "notimestamps"]
    tokenizer = _tokenizer([f"<|{word}|>" for word in specials])
    halves = {f"{half}_{part}": 2 for half in ("encoder", "decoder") for part in ("layers", "attention_heads")}
    config = hf.WhisperConfig(
        vocab_size=len(tokenizer),
        d_model=16,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
        max_target_positions=14,
        decoder_start_token_id=4,
        begin_suppress_tokens=None,
        bos_token_id=3,
        tie_word_embeddings=False,
        **halves,
        **ENDS,
    )
    _saved(folder, hf.WhisperForConditionalGeneration, config, hf.WhisperFeatureExtractor(), tokenizer)


def wav2vec2(folder):
    (folder / "vocab.json").write_text(json.dumps({one: at for at, one in enumerate(["<pad>", "<unk>", *"|ABCDEF"])}))
    config = hf.Wav2Vec2Config(vocab_size=9, conv_dim=[8] * 7, num_conv_pos_embeddings=8, **SMALL)
    parts = hf.Wav2Vec2FeatureExtractor(), hf.Wav2Vec2CTCTokenizer(folder / "vocab.json")
    _saved(folder, hf.Wav2Vec2ForCTC, config, *parts)


BUILDERS = {
    **{build.__name__: build for build in (cohere, canary, moonshine, streaming, granite, phi4, qwen, voxtral)},
    **{build.__name__: build for build in (whisper, wav2vec2)},
    **{head.lower(): lambda folder, head=head: _parakeet(folder, head) for head in ("CTC", "RNNT", "TDT")},
}
