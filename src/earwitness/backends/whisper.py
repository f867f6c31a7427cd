"""Greedy decoding for Whisper: the text that `generate` gives, but each clip leaves the batch as it ends."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import torch
from transformers import WhisperForConditionalGeneration

from earwitness.audio.pauses import windows_of
from earwitness.backends.batching import halving, tie_margin
from earwitness.backends.checkpoints import Checkpoint
from earwitness.backends.inspection import Forced
from earwitness.backends.weights import freeing_memory, load_parts, unusable
from earwitness.core.conditions import SAMPLE_RATE_HZ
from earwitness.core.models import Samples
from earwitness.core.running import RunOptions


class _WhisperWindow(NamedTuple):
    clip: int
    states: torch.Tensor
    prompt: list[int]


class WhisperNetwork:
    """A Whisper checkpoint in memory. It meets `Anatomy`."""

    frame_s = 0.02

    def __init__(self, checkpoint: Checkpoint, options: RunOptions, *, multilingual: bool, batch: int = 1) -> None:
        """`batch` is the most windows that it hears at once."""
        self.model, self.features, self.tokenizer = load_parts(checkpoint, WhisperForConditionalGeneration, options)
        vocabulary: dict[str, int] = self.tokenizer.get_vocab()
        # Without its vocabulary files a tokenizer still loads, with its special tokens numbered from 0.
        if vocabulary.get("<|startoftranscript|>") != self.model.config.decoder_start_token_id:
            raise unusable(checkpoint, "its tokenizer is missing, or is another model's")
        self._start, self.end = vocabulary["<|startoftranscript|>"], vocabulary["<|endoftext|>"]
        self._task, self._no_timestamps = vocabulary["<|transcribe|>"], vocabulary["<|notimestamps|>"]
        self._batch, self._precision = batch, options.precision
        self._translate = vocabulary["<|translate|>"]
        self.layers: Sequence[torch.nn.Module] = list(self.model.model.encoder.layers)
        codes = range(self._start + 1, self._translate) if multilingual else ()
        self._languages = {self.tokenizer.convert_ids_to_tokens(token).strip("<|>"): token for token in codes}
        settings = self.model.generation_config
        self.never, self.never_first = settings.suppress_tokens or [], settings.begin_suppress_tokens or []

    @torch.inference_mode()
    def transcribe(self, clips: Sequence[Samples], languages: Sequence[str | None]) -> list[str]:
        def hear(size: int) -> list[str]:
            with freeing_memory(self.model.device):
                return self._transcribe(clips, languages, size)

        return halving(hear, clips, self.features.chunk_length, self._batch)

    def encode(self, samples: Samples) -> torch.Tensor:
        """Give the encoder's output for one window: a batch of one, padded to 30 s."""
        return self._encode_together([samples])

    def finish(self, hidden: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self.model.model.encoder.layer_norm(hidden)
        return states

    def decode(self, states: Sequence[torch.Tensor], languages: Sequence[str | None], translate: bool) -> list[str]:
        windows = [
            _WhisperWindow(clip, one, self.prompt(language, one, translate))
            for clip, (one, language) in enumerate(zip(states, languages, strict=True))
        ]
        texts = [""] * len(windows)
        for frames in {one.shape[1] for one in states}:
            alike = (window for window in windows if window.states.shape[1] == frames)
            while batch := list(islice(alike, self._batch)):
                for window, tokens in zip(batch, self._decode(batch), strict=True):
                    texts[window.clip] = self._text(tokens)
        return texts

    def force(self, states: torch.Tensor, text: str, language: str | None) -> Forced:
        prompt = self.prompt(language, states)
        # Whisper starts every transcript with a space. A text that spells out a special token is still only text.
        pieces = self.tokenizer(
            " " + text, add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=True
        )
        tokens = torch.tensor([*prompt, *pieces.input_ids, self.end], device=states.device)
        if len(tokens) > self.model.config.max_target_positions:
            raise ValueError(f"The text is longer than the decoder's {self.model.config.max_target_positions} tokens.")
        with _reordered(self.model.model.decoder, len(tokens) - 1):
            output = self.model.model.decoder(tokens[None, :-1], encoder_hidden_states=states, use_cache=False)
        logits = self.model.proj_out(output.last_hidden_state[0, len(prompt) - 1 :]).float()
        nats = torch.nn.functional.cross_entropy(logits, tokens[len(prompt) :], reduction="none")
        return Forced(nats, [(max(0, start - 1), end - 1) for start, end in pieces.offset_mapping])

    def prompt(self, language: str | None, states: torch.Tensor, translate: bool = False) -> list[int]:
        """Give the tokens that ask for a text without times. An unknown language is judged from the audio."""
        if not self._languages:
            return [self._start, self._no_timestamps]
        if language is None:
            start = torch.tensor([[self._start]], device=states.device)
            logits = self.model(encoder_outputs=(states,), decoder_input_ids=start).logits[0, -1].tolist()
            language = max(self._languages, key=lambda code: logits[self._languages[code]])
        task = self._translate if translate else self._task
        return [self._start, self._languages[language], task, self._no_timestamps]

    def _transcribe(self, clips: Sequence[Samples], languages: Sequence[str | None], size: int) -> list[str]:
        texts: list[list[str]] = [[] for _ in clips]
        prompts: dict[int, list[int]] = {}
        pieces = windows_of(clips, self.features.chunk_length)
        while batch := list(islice(pieces, size)):
            windows = []
            for (clip, _), states in zip(batch, self._encode_all([piece for _, piece in batch]), strict=True):
                if clip not in prompts:
                    prompts[clip] = self.prompt(languages[clip], states)
                windows.append(_WhisperWindow(clip, states, prompts[clip]))
            for window, tokens in zip(windows, self._decode(windows), strict=True):
                texts[window.clip].append(self._text(tokens))
        return [" ".join(filter(None, parts)) for parts in texts]

    def _encode_all(self, pieces: Sequence[Samples]) -> Sequence[torch.Tensor]:
        # A close call is decoded again from the same states, so in float32 they must not depend on the batch.
        if self._precision == "float32":
            return [self.encode(piece) for piece in pieces]
        return self._encode_together(pieces).chunk(len(pieces))

    def _encode_together(self, pieces: Sequence[Samples]) -> torch.Tensor:
        mel = self.features(list(pieces), sampling_rate=SAMPLE_RATE_HZ, return_tensors="pt").input_features
        states: torch.Tensor = self.model.model.encoder(mel.to(self.model.device, self.model.dtype)).last_hidden_state
        return states

    def _decode(self, windows: Sequence[_WhisperWindow]) -> list[list[int]]:
        written: list[list[int]] = [[] for _ in windows]
        close_calls: set[int] = set()
        rows = list(range(len(windows)))
        states = torch.cat([window.states for window in windows])
        tokens = torch.tensor([window.prompt for window in windows], device=states.device)
        cache, margin = None, tie_margin(self._precision, len(windows))
        for step in range(self.model.config.max_target_positions - tokens.shape[1]):
            output = self.model.model.decoder(tokens, encoder_hidden_states=states, cache=cache, use_cache=True)
            logits, cache = self.model.proj_out(output.last_hidden_state[:, -1]), output.cache
            logits[:, self.never if step else self.never + self.never_first] = -torch.inf
            # Half precision has exact ties, of which transformers takes the first, and topk any.
            scores, choices = logits.topk(2).values, logits.argmax(-1, keepdim=True)
            going_on = []
            for place, (row, (best, second), (token,)) in enumerate(
                zip(rows, scores.tolist(), choices.tolist(), strict=True)
            ):
                if best - second < margin:
                    close_calls.add(row)
                elif token != self.end:
                    written[row].append(token)
                    going_on.append(place)
            if not going_on:
                break
            if len(going_on) < len(rows):
                cache.batch_select_indices(torch.tensor(going_on, device=states.device))
                rows, states = [rows[place] for place in going_on], states[: len(going_on)]
            tokens = choices[going_on]
        for row in close_calls:
            written[row] = self._decode([windows[row]])[0]
        return written

    def _text(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)).strip()


@contextmanager
def _reordered(decoder: Any, tokens: int) -> Iterator[None]:
    """Reorder cross-attention's products inside the block, for one clip's pass over this many tokens with no cache.

    The usual order projects all 1,500 frames to keys and values in every layer. Here the few queries are projected back
    to the frames. Only the rounding differs, and it is less work while a text has fewer tokens than a head has numbers.
    """
    modules = [layer.encoder_attn for layer in decoder.layers]
    modules = [one for one in modules if tokens < one.head_dim and one.k_proj.weight.dtype == torch.float32]
    try:
        for module in modules:
            module.forward = partial(_attend, module)
        yield
    finally:
        for module in modules:
            vars(module).pop("forward", None)


def _attend(module: Any, hidden: torch.Tensor, key_value_states: torch.Tensor, **_: Any) -> tuple[torch.Tensor, None]:
    (frames,), heads = key_value_states, (module.num_heads, module.head_dim)
    queries = (module.q_proj(hidden[0]) * module.scaling).unflatten(1, heads).transpose(0, 1)
    weights = torch.nn.functional.linear(queries @ module.k_proj.weight.unflatten(0, heads), frames, None).softmax(-1)
    values = weights @ frames @ module.v_proj.weight.unflatten(0, heads).mT
    # Each head's weights sum to 1, so the values' bias can be added afterwards. The keys have none.
    return module.out_proj(values.transpose(0, 1).reshape(hidden.shape) + module.v_proj.bias), None
