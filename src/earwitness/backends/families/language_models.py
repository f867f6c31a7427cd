"""Families that set the encoder's states into a language model's prompt: Phi-4, Qwen3-ASR, Voxtral and Granite."""

import json
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import load_file
from transformers import FeatureExtractionMixin, TokenizersBackend
from transformers.audio_utils import mel_filter_bank

from earwitness.backends.checkpoints import Checkpoint
from earwitness.backends.families.decoding import Context, Decoding
from earwitness.backends.families.network import SHORTEST
from earwitness.backends.inspection import Forced
from earwitness.backends.weights import load_processor, loading, unusable
from earwitness.core.conditions import SAMPLE_RATE_HZ
from earwitness.core.errors import AttemptError
from earwitness.core.models import Samples

AUDIO = "\0"
"""Stands for the audio in a request."""


INSTRUCTION = "can you transcribe the speech into a written format?"
SYSTEM = (
    "Knowledge Cutoff Date: April 2024.\nToday's Date: December 19, 2024.\n"
    "You are Granite, developed by IBM. You are a helpful AI assistant"
)
"""Both are what the Open ASR Leaderboard gives Granite Speech 3.3."""


NOT_PLAIN = ("alpha_pattern", "rank_pattern", "use_dora", "use_rslora", "fan_in_fan_out")
FACTOR = re.compile(r"(?!.*encoder).*\blayers\.(\d+\..+)\.lora_([AB])\.weight")


class LanguageModel(Decoding):
    @abstractmethod
    def _request(self, language: str | None) -> str:
        """Give the whole prompt, with `AUDIO` in it once."""

    def _prompt(self, states: torch.Tensor, language: str | None, translate: bool) -> tuple[torch.Tensor, list[int]]:
        sides = self._request(language).split(AUDIO)
        if len(sides) != 2:
            raise unusable(self.checkpoint, "its chat template has no place for audio")
        before, after = (self.tokenizer.encode(side, add_special_tokens=False) for side in sides)
        text = self.model.get_input_embeddings()(torch.tensor([*before, *after[:-1]], device=states.device))
        return torch.cat([text[: len(before)], states[0].to(text.dtype), text[len(before) :]]), after[-1:]

    def _step(self, context: Context, tokens: torch.Tensor, cache: Any, keep: int) -> tuple[torch.Tensor, Any]:
        inputs = self.model.get_input_embeddings()(tokens)
        if cache is None:
            inputs = torch.cat([context.vectors, inputs], dim=1)
        length = inputs.shape[1] + (0 if cache is None else cache.get_seq_length())
        mask = torch.nn.functional.pad(context.mask, (0, length - context.mask.shape[1]), value=1)
        output = self.model(
            inputs_embeds=inputs,
            attention_mask=mask,
            position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -inputs.shape[1] :],
            cache=cache,
            use_cache=True,
            logits_to_keep=keep,
        )
        return output.logits, output.cache


class Adapted(torch.nn.Module):
    """A layer, with a change to what goes in and to what comes out."""

    def __init__(self, layer: torch.nn.Module, before: Callable[[Any], Any], after: Callable[[Any], Any]) -> None:
        super().__init__()
        self.layer, self._before, self._after = layer, before, after

    def forward(self, hidden_states: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        return self._after(self.layer(self._before(hidden_states), *args, **kwargs))


class Phi4(LanguageModel):
    def _prepare(self) -> None:
        merge_lora(self.checkpoint, "speech-lora", self.model.model.layers)
        self._audio = self.model.model.embed_tokens_extend.audio_embed
        self.layers = list(self._audio.encoder.encoders)
        hop = self.model.config.audio_config.time_reduction * self.features.hop_length
        self.state_s = self.frame_s = hop / SAMPLE_RATE_HZ

    def finish(self, hidden: torch.Tensor) -> torch.Tensor:
        widened = torch.nn.functional.gelu(self._audio.up_proj_for_speech(hidden))
        states: torch.Tensor = self._audio.down_proj_for_speech(widened)
        return states

    def _encode(self, samples: Samples) -> torch.Tensor:
        return self.finish(self._audio.encoder(self._extract(samples).audio_input_features, None))

    def _request(self, language: str | None) -> str:
        # The instruction is the one that the Open ASR Leaderboard gives this model.
        return f"<|user|>{AUDIO}Transcribe the audio clip into text.<|end|><|assistant|>"


class Qwen(LanguageModel):
    MARKER = "<asr_text>"
    """Comes between the language's name, which the model writes if it is not told, and the transcript."""

    def _prepare(self) -> None:
        self._processor, self._tower = load_processor(self.checkpoint), self.model.model.audio_tower
        # These layers take bare frames, and `Anatomy` promises a batch of one.
        self.layers = [Adapted(layer, lambda one: one[0], lambda out: out[0][None]) for layer in self._tower.layers]
        self._tower.layers = torch.nn.ModuleList(
            Adapted(layer, lambda frames: frames[None], lambda one: (one[0],)) for layer in self.layers
        )
        # Each second of audio becomes 13 frames.
        self.state_s = self.frame_s = 1 / 13

    def finish(self, hidden: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self.model.model.multi_modal_projector(self._tower.ln_post(hidden))
        return states

    def force(self, states: torch.Tensor, text: str, language: str | None) -> Forced:
        if language is None:
            raise AttemptError("no_language", f"{self.checkpoint.name} scores a text in a language. Give --language.")
        return super().force(states, text, language)

    def _encode(self, samples: Samples) -> torch.Tensor:
        inputs = self._extract(samples, padding=True, return_attention_mask=True)
        heard = self.model.model.get_audio_features(inputs.input_features, inputs.attention_mask)
        states: torch.Tensor = heard.pooler_output[None]
        return states

    def _request(self, language: str | None) -> str:
        (text,) = self._processor.apply_transcription_request(np.zeros(SHORTEST, np.float32), language, tokenize=False)
        return str(text.replace(self._processor.audio_token, AUDIO))

    def _text(self, tokens: Sequence[int]) -> str:
        marker = self.tokenizer.convert_tokens_to_ids(self.MARKER)
        transcript = tokens[tokens.index(marker) + 1 :] if marker in tokens else tokens
        # Qwen's own parser cuts a loop down to one turn, and the Open ASR Leaderboard scores what is left.
        return str(self._processor.extract_transcription(super()._text(transcript)))


class Voxtral(LanguageModel):
    # Mistral's own tokenizer, which the automatic choice prefers where it is installed, gives no offsets.
    tokenizer_class = TokenizersBackend

    def _prepare(self) -> None:
        self._tower, sizes = self.model.model.audio_tower, self.model.config.audio_config
        self.layers = list(self._tower.layers)
        self.frame_s = self._tower.conv2.stride[0] * self.features.hop_length / SAMPLE_RATE_HZ
        self.state_s = self.frame_s * sizes.intermediate_size / sizes.hidden_size

    def finish(self, hidden: torch.Tensor) -> torch.Tensor:
        stacked = self._tower.layer_norm(hidden).reshape(1, -1, self.model.config.audio_config.intermediate_size)
        states: torch.Tensor = self.model.model.multi_modal_projector(stacked)
        return states

    def _encode(self, samples: Samples) -> torch.Tensor:
        states: torch.Tensor = self.model.get_audio_features(self._extract(samples).input_features).pooler_output[None]
        return states

    def _request(self, language: str | None) -> str:
        # This is what mistral-common makes of a transcription request.
        return f"<s>[INST][BEGIN_AUDIO]{AUDIO}[/INST]{f'lang:{language}' if language else ''}[TRANSCRIBE]"


class GraniteFeatures:
    """Log-mel frames on the HTK scale, in pairs. transformers' own extractor needs torchaudio, which lags torch."""

    def __init__(self, settings: dict[str, Any]) -> None:
        settings = settings | settings.get("melspec_kwargs", {})
        self.sampling_rate = settings.get("sampling_rate", SAMPLE_RATE_HZ)
        self.hop_length, self._size = settings.get("hop_length", 160), settings.get("n_fft", 512)
        self._window = torch.hann_window(settings.get("win_length", 400))
        bands, highest_hz = settings.get("n_mels", 80), self.sampling_rate / 2
        filters = mel_filter_bank(self._size // 2 + 1, bands, 0.0, highest_hz, self.sampling_rate, mel_scale="htk")
        self._filters = torch.from_numpy(filters.astype(np.float32))

    @classmethod
    def from_pretrained(cls, folder: Path, **options: Any) -> Self:
        return cls(FeatureExtractionMixin.get_feature_extractor_dict(folder, **options)[0])

    def __call__(self, samples: Samples) -> torch.Tensor:
        spectrum = torch.stft(
            torch.tensor(samples), self._size, self.hop_length, len(self._window), self._window, return_complex=True
        )
        mel = (spectrum.abs().square().T @ self._filters).clamp(min=1e-10).log10()
        pairs = len(mel) // 2
        return (mel.clamp(min=mel.max() - 8) / 4 + 1)[: 2 * pairs].reshape(1, pairs, -1)


class Granite(LanguageModel):
    features_class = GraniteFeatures

    def _prepare(self) -> None:
        config, encoder = self.model.config, self.model.model.encoder
        # Where peft is installed, transformers has applied the adapter already.
        if config.has_lora_adapter and not getattr(self.model, "_hf_peft_config_loaded", False):
            merge_lora(self.checkpoint, "", self.model.model.language_model.layers)

        def with_guesses(hidden: torch.Tensor) -> Any:
            return hidden + encoder.out_mid(encoder.out(hidden).softmax(-1))

        # Halfway up, the encoder adds its own guesses at the letters. A replay of the layers would miss that step, so
        # it moves into the layer before it, and the count that triggers it is cleared.
        if middle := encoder.num_layers // 2:
            encoder.layers[middle - 1] = Adapted(encoder.layers[middle - 1], lambda hidden: hidden, with_guesses)
            encoder.num_layers = 0
        self.layers = list(encoder.layers)
        self.frame_s = 2 * self.features.hop_length / SAMPLE_RATE_HZ
        self.state_s = self.frame_s * config.downsample_rate

    def finish(self, hidden: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self.model.model.projector(hidden)
        return states

    def _encode(self, samples: Samples) -> torch.Tensor:
        mel = self.features(samples).to(self.model.device, self.model.dtype)
        return self.finish(self.model.model.encoder(mel).last_hidden_state)

    def _request(self, language: str | None) -> str:
        turns = [{"role": "user", "content": AUDIO + INSTRUCTION}]
        # Such a template would write today's date into its own system prompt, and tomorrow's text could differ.
        if "strftime_now" in str(self.tokenizer.chat_template):
            turns.insert(0, {"role": "system", "content": SYSTEM})
        return str(self.tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True))


@torch.no_grad()
def merge_lora(checkpoint: Checkpoint, subfolder: str, layers: torch.nn.ModuleList) -> None:
    """Merge all of a low-rank adapter into these layers, or refuse it. transformers would leave it out in silence."""
    folder = checkpoint.folder / subfolder
    if not (folder / "adapter_model.safetensors").is_file():
        raise unusable(checkpoint, f"it lacks its speech adapter, {folder.name}/adapter_model.safetensors")
    with loading(checkpoint):
        settings = json.loads((folder / "adapter_config.json").read_bytes())
        factors: dict[str, dict[str, torch.Tensor]] = {}
        for name, tensor in load_file(folder / "adapter_model.safetensors").items():
            if not (match := FACTOR.fullmatch(name)):
                raise ValueError(f"its adapter's {name} is no low-rank factor of the language model")
            factors.setdefault(match[1], {})[match[2]] = tensor
        if not factors or any(map(settings.get, NOT_PLAIN)):
            raise ValueError("its adapter is not plain LoRA")
        for path, pair in factors.items():
            weight = layers.get_parameter(f"{path}.weight")
            down, up = (pair[half].to(weight.device, torch.float32) for half in "AB")
            weight.copy_(weight.float() + up @ down * (settings["lora_alpha"] / settings["r"]))
