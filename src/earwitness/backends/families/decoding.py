"""Greedy decoding and forced scoring for a decoder that writes one token after another."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence

from earwitness.backends.families.network import Network, close_calls
from earwitness.backends.inspection import Forced
from earwitness.backends.weights import unusable

TOKENS_PER_S = 20
SPARE_TOKENS = 16
"""A decoder that falls into repetition is stopped here. English speech takes about 4 tokens a second."""

KEPT_SHARE = 0.75
"""Dropping windows that have ended copies the whole cache, so they stay until only this share is still writing."""


class Context(NamedTuple):
    """What a batch's decoder reads besides its own tokens: vectors padded on the left, and which of them are real."""

    vectors: torch.Tensor
    mask: torch.Tensor


class Decoding(Network):
    """A network with such a decoder."""

    state_s: float
    """The audio that one of the encoder's states stands for."""

    def force(self, states: torch.Tensor, text: str, language: str | None) -> Forced:
        vectors, prompt = self._prompt(states, language, translate=False)
        tokens, offsets = self._tokens(text)
        if len(prompt) + len(tokens) > (most := self.model.config.get_text_config().max_position_embeddings):
            raise ValueError(f"The text is longer than the decoder's {most} tokens.")
        given = torch.tensor([[*prompt, *tokens]], device=states.device)
        logits, _ = self._step(_padded([vectors]), given, None, keep=len(tokens) + 1)
        log_probs = logits[0].float().log_softmax(-1)
        ending = log_probs[-1, self._ends()].logsumexp(0, keepdim=True)
        return Forced(-torch.cat([log_probs[torch.arange(len(tokens)), tokens], ending]), offsets)

    @abstractmethod
    def _prompt(self, states: torch.Tensor, language: str | None, translate: bool) -> tuple[torch.Tensor, list[int]]:
        """Give one clip's context, as places by width, and the tokens to start from. All clips have as many."""

    @abstractmethod
    def _step(self, context: Context, tokens: torch.Tensor, cache: Any, keep: int) -> tuple[torch.Tensor, Any]:
        """Read tokens after those in the cache. Give the logits that follow the last `keep` of them, and the cache."""

    def _limit(self, heard_s: float, language: str | None) -> int:
        """Give the most tokens that may be written for this much audio."""
        return SPARE_TOKENS + math.ceil(heard_s * TOKENS_PER_S)

    def _ends(self) -> list[int]:
        ends = self.model.generation_config.eos_token_id
        if ends is None:
            raise unusable(self.checkpoint, "it names no token that ends a text")
        return [ends] if isinstance(ends, int) else sorted(set(ends))

    def _write(
        self, states: Sequence[torch.Tensor], languages: Sequence[str | None], translate: bool, margin: float
    ) -> list[list[int] | None]:
        prompts = [self._prompt(one, language, translate) for one, language in zip(states, languages, strict=True)]
        limits = [self._limit(one.shape[1] * self.state_s, code) for one, code in zip(states, languages, strict=True)]
        context, ends = _padded([vectors for vectors, _ in prompts]), self._ends()
        cache: Any = None
        tokens = torch.tensor([start for _, start in prompts], device=context.mask.device)
        written: dict[int, list[int]] = {row: [] for row in range(len(states))}
        rows, writing = list(written), set(written)
        while writing:
            if len(writing) <= KEPT_SHARE * len(rows):
                kept = [place for place, row in enumerate(rows) if row in writing]
                cache.batch_select_indices(torch.tensor(kept, device=tokens.device))
                context = Context(context.vectors[kept], context.mask[kept])
                rows, tokens = [rows[place] for place in kept], tokens[kept]
            logits, cache = self._step(context, tokens, cache, keep=1)
            tokens, is_close = logits.argmax(-1), close_calls(logits[:, 0], margin).tolist()
            for place, (row, token) in enumerate(zip(rows, tokens[:, 0].tolist(), strict=True)):
                if row not in writing:
                    continue
                if is_close[place]:
                    del written[row]
                elif token not in ends:
                    written[row].append(token)
                if is_close[place] or token in ends or len(written[row]) >= limits[row]:
                    writing.remove(row)
        return [written.get(row) for row in range(len(states))]


def _padded(vectors: list[torch.Tensor]) -> Context:
    ones = [torch.ones(len(one), dtype=torch.long, device=one.device) for one in vectors]
    return Context(*(pad_sequence(rows, batch_first=True, padding_side="left") for rows in (vectors, ones)))
