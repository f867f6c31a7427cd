"""Families whose decoder attends across to the encoder's states: Cohere Transcribe, Canary and Moonshine."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from earwitness.backends.families.conformer import Conformer
from earwitness.backends.families.decoding import Context, Decoding
from earwitness.backends.families.network import SHORTEST
from earwitness.backends.weights import load_processor
from earwitness.core.conditions import SAMPLE_RATE_HZ
from earwitness.core.errors import AttemptError
from earwitness.core.models import Samples

MOONSHINE_TOKENS_PER_S = 6.5
MOONSHINE_SPARE_TOKENS = 2
"""The Open ASR Leaderboard's limit for English. Moonshine often loops on short clips, so the limit moves its WER."""


class _EncoderDecoder(Decoding):
    @abstractmethod
    def _request(self, language: str | None, translate: bool) -> list[int]:
        """Give the tokens that ask for a text."""

    def _prompt(self, states: torch.Tensor, language: str | None, translate: bool) -> tuple[torch.Tensor, list[int]]:
        tokens, first = self._request(language, translate), self.model.generation_config.decoder_start_token_id
        return states[0], tokens if first is None or tokens[:1] == [first] else [first, *tokens]

    def _step(self, context: Context, tokens: torch.Tensor, cache: Any, keep: int) -> tuple[torch.Tensor, Any]:
        heard = SimpleNamespace(
            last_hidden_state=context.vectors, attention_mask=context.mask, hidden_states=None, attentions=None
        )
        output = self.model(encoder_outputs=heard, decoder_input_ids=tokens, cache=cache, use_cache=True)
        return output.logits[:, -keep:], output.cache


class _Told(Conformer, _EncoderDecoder):
    """A model that must be told the language. Told the wrong one, it translates or garbles without complaint."""

    def _prepare(self) -> None:
        super()._prepare()
        self.state_s, self._processor = self.frame_s, load_processor(self.checkpoint)

    def _known(self, language: str | None) -> str:
        if language is None:
            raise AttemptError("no_language", f"{self.checkpoint.name} can't detect a language. Give --language.")
        return language


class Cohere(_Told):
    def _prepare(self) -> None:
        super()._prepare()
        # Windows are cut before the extractor sees them, and it must not cut them again.
        self.features.max_audio_clip_s = math.inf

    def _request(self, language: str | None, translate: bool) -> list[int]:
        # The Open ASR Leaderboard asks for no punctuation.
        return list(self._processor.get_decoder_prompt_ids(self._known(language), punctuation=False))

    def _text(self, tokens: Sequence[int]) -> str:
        # It still puts spoken asides in parentheses, which a normaliser would delete as a transcriber's notes.
        return " ".join(super()._text(tokens).replace("(", " ").replace(")", " ").split())


class Canary(_Told):
    def _request(self, language: str | None, translate: bool) -> list[int]:
        (text,) = self._processor.apply_transcription_request(
            np.zeros(SHORTEST, np.float32), self._known(language), "en" if translate else None, tokenize=False
        )
        return list(self.tokenizer.encode(text, add_special_tokens=False))


class _Moonshines(_EncoderDecoder):
    def _request(self, language: str | None, translate: bool) -> list[int]:
        start = self.model.generation_config.decoder_start_token_id
        return [self.model.config.bos_token_id if start is None else start]

    def _limit(self, heard_s: float, language: str | None) -> int:
        most = super()._limit(heard_s, language)
        # Other scripts take more tokens a second, and the English limit would cut real speech short.
        if language != "en":
            return most
        return min(most, int(heard_s * MOONSHINE_TOKENS_PER_S) + MOONSHINE_SPARE_TOKENS)


class Moonshine(_Moonshines):
    def _prepare(self) -> None:
        encoder = self.model.get_encoder()
        self.layers = list(encoder.layers)
        hop = math.prod(layer.stride[0] for layer in (encoder.conv1, encoder.conv2, encoder.conv3))
        self.state_s = self.frame_s = hop / SAMPLE_RATE_HZ

    def finish(self, hidden: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self.model.get_encoder().layer_norm(hidden)
        return states

    def _encode(self, samples: Samples) -> torch.Tensor:
        states: torch.Tensor = self.model.get_encoder()(self._extract(samples).input_values).last_hidden_state
        return states


class StreamingMoonshine(_Moonshines):
    """It hears the whole clip at once, through the sliding windows that it would have on a stream."""

    def _prepare(self) -> None:
        self._encoder, decoder = self.model.model.encoder, self.model.model.decoder
        self.layers = list(self._encoder.layers)
        front = self._encoder.embedder
        self.state_s = self.frame_s = front.frame_len * front.conv1.stride[0] * front.conv2.stride[0] / SAMPLE_RATE_HZ
        # The decoder numbers the states that it is given, so a batch's padding, or cutting frames out, would shift
        # them. That step and the projection after it move into `finish`.
        self._places, self._projection = decoder.pos_emb, decoder.proj
        zeros = torch.zeros_like(self._places.weight[:, :1])
        decoder.pos_emb = torch.nn.Embedding.from_pretrained(zeros)  # type: ignore[no-untyped-call]
        decoder.proj = torch.nn.Identity()

    def finish(self, hidden: torch.Tensor) -> torch.Tensor:
        return self._placed(self._encoder.final_norm(hidden))

    def _placed(self, normed: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self._projection(normed + self._places.weight[: normed.shape[1]])
        return states

    def _encode(self, samples: Samples) -> torch.Tensor:
        # Without a mask, the encoder would drop its sliding windows and attend everywhere.
        frame = self._encoder.embedder.frame_len
        inputs = self._extract(samples, padding=True, pad_to_multiple_of=frame, return_attention_mask=True)
        return self._placed(self._encoder(inputs.input_values, inputs.attention_mask.long()).last_hidden_state)
