"""Parakeet, which writes as it goes along the frames: with a CTC head, or as a transducer (RNNT or TDT)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise

import torch

from earwitness.backends.families.conformer import Conformer
from earwitness.backends.families.network import close_calls
from earwitness.backends.inspection import Forced
from earwitness.backends.prefixes import ctc_nats, transducer_nats
from earwitness.backends.products import multiply


class Ctc(Conformer):
    def _write(
        self, states: Sequence[torch.Tensor], languages: Sequence[str | None], translate: bool, margin: float
    ) -> list[list[int] | None]:
        return [self._greedy(self._emissions(one), margin) for one in states]

    def _greedy(self, emissions: torch.Tensor, margin: float) -> list[int] | None:
        if close_calls(emissions, margin).any():
            return None
        path = emissions.argmax(-1).tolist()
        return [token for token, _ in groupby(path) if token != self.model.config.pad_token_id]

    def force(self, states: torch.Tensor, text: str, language: str | None) -> Forced:
        tokens, offsets = self._tokens(text)
        return Forced(ctc_nats(self._emissions(states), tokens, self.model.config.pad_token_id), offsets)

    def _emissions(self, states: torch.Tensor) -> torch.Tensor:
        log_probs: torch.Tensor = self.model.ctc_head(states)[0].float().log_softmax(-1)
        return log_probs


@dataclass(slots=True)
class _Walk:
    """How far a transducer has come through one window, in the frames of the whole batch."""

    frame: int
    end: int
    tokens: list[int] = field(default_factory=list)
    at_this_frame: int = 0
    is_close: bool = False


class Transducer(Conformer):
    """RNNT moves on by a frame with each blank. TDT also says, with each token or blank, how many frames to skip."""

    def _prepare(self) -> None:
        super()._prepare()
        config = self.model.config
        self._blank, self._vocabulary = config.blank_token_id, config.vocab_size
        self._skips: Sequence[int] = getattr(config, "durations", ())

    def finish(self, hidden: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self.model.encoder_projector(hidden)
        return states

    def force(self, states: torch.Tensor, text: str, language: str | None) -> Forced:
        tokens, offsets = self._tokens(text)
        expected = self._expected([self._blank, *tokens])
        emit, wait, skip = [], [], []
        # One place at a time: all frames by all places by the vocabulary would take gigabytes.
        for guess, token in zip(expected, [*tokens, self._blank], strict=True):
            logits = self.model.joint(guess, states[0]).float()
            chosen = logits[:, : self._vocabulary].log_softmax(-1)[:, [token, self._blank]]
            emit.append(chosen[:, 0])
            wait.append(chosen[:, 1])
            skip.append(logits[:, self._vocabulary :].log_softmax(-1))
        emits, waits, skips = (torch.stack(rows, dim=1).cpu().double() for rows in (emit, wait, skip))
        by_token = {frames: emits + skips[..., at] for at, frames in enumerate(self._skips)} or {0: emits}
        by_blank = {frames: waits + skips[..., at] for at, frames in enumerate(self._skips) if frames} or {1: waits}
        return Forced(transducer_nats(by_token, by_blank), offsets)

    def _expected(self, tokens: list[int]) -> torch.Tensor:
        """Give the predictor's guess after each token."""
        predictor = self.model.decoder
        # cuDNN's recurrent kernel gives no gradients outside training, and none are needed: the audio comes in later.
        with torch.no_grad():
            output, _ = predictor.lstm(predictor.embedding(torch.tensor([tokens], device=self.model.device)))
            guesses: torch.Tensor = predictor.decoder_projector(output[0])
            return guesses

    def _write(
        self, states: Sequence[torch.Tensor], languages: Sequence[str | None], translate: bool, margin: float
    ) -> list[list[int] | None]:
        """All the windows take their steps together, each at a frame of its own."""
        frames = torch.cat([one[0] for one in states])
        ends = list(accumulate(one.shape[1] for one in states))
        walks = [_Walk(start, end) for start, end in pairwise([0, *ends])]
        lstm = self.model.decoder.lstm
        memory = frames.new_zeros(len(walks), lstm.num_layers, 2, lstm.hidden_size)
        guesses, memory = self._predict([self._blank] * len(walks), memory)
        while rows := [row for row, walk in enumerate(walks) if walk.frame < walk.end and not walk.is_close]:
            logits = self.model.joint(guesses[rows], frames[[walks[row].frame for row in rows]])
            emitting = []
            for row, (token, skip, is_close) in zip(rows, self._choose(logits, margin), strict=True):
                walks[row].is_close = is_close
                self._advance(walks[row], token, skip)
                if token != self._blank:
                    emitting.append(row)
            if emitting:
                latest = [walks[row].tokens[-1] for row in emitting]
                guesses[emitting], memory[emitting] = self._predict(latest, memory[emitting])
        return [None if walk.is_close else walk.tokens for walk in walks]

    def _choose(self, logits: torch.Tensor, margin: float) -> Iterator[tuple[int, int, bool]]:
        """Give each row's token, the frames that it skips, and whether either was a close call."""
        of_tokens, of_skips = logits[:, : self._vocabulary], logits[:, self._vocabulary :]
        skips, is_close = [0] * len(logits), close_calls(of_tokens, margin)
        if self._skips:
            skips = [self._skips[choice] for choice in of_skips.argmax(-1).tolist()]
            is_close |= close_calls(of_skips, margin)
        return zip(of_tokens.argmax(-1).tolist(), skips, is_close.tolist(), strict=True)

    def _advance(self, walk: _Walk, token: int, skip: int) -> None:
        if token != self._blank:
            walk.tokens.append(token)
            walk.at_this_frame += 1
        if skip or token == self._blank or walk.at_this_frame >= self.model.config.max_symbols_per_step:
            walk.frame += max(1, skip)
            walk.at_this_frame = 0

    def _predict(self, tokens: list[int], memory: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Give the guesses after one more token each, and the memory: rows by layers by output and cell, by width.

        On a CPU, calling the LSTM would lay its weights out anew each time.
        """
        predictor = self.model.decoder
        hidden = predictor.embedding(torch.tensor(tokens, device=memory.device))
        updated = []
        for layer, (of_input, of_output, input_bias, output_bias) in enumerate(predictor.lstm.all_weights):
            output, cell = memory[:, layer].unbind(1)
            gates = multiply(hidden, of_input, input_bias) + multiply(output, of_output, output_bias)
            admit, forget, candidate, show = gates.chunk(4, dim=1)
            cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
            hidden = show.sigmoid() * cell.tanh()
            updated.append(torch.stack([hidden, cell], dim=1))
        return predictor.decoder_projector(hidden), torch.stack(updated, dim=1)
