"""Fine-tune Whisper's decoder. The encoder is frozen, so each clip is encoded once and a CPU is enough."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from safetensors import SafetensorError
from torch.nn import functional

from earwitness.audio import decode
from earwitness.backends.fitting import shuffled_forever
from earwitness.backends.weights import freeing_memory, quietly
from earwitness.backends.whisper import WhisperNetwork
from earwitness.core.conditions import SAMPLE_RATE_HZ
from earwitness.core.errors import InputError, StoppedError
from earwitness.core.models import Lesson
from earwitness.core.progress import Progress

BATCH_CLIPS = 4
LEARNING_RATE = 1e-4
BY_HEART_LEARNING_RATE = 2e-4
"""Words that can't be heard take more learning. At 3e-4 the model mangles all other speech."""

WARM_UP_SHARE = 0.1
FRAMES_PER_S = 50

PADDING_FRAMES = 64
"""Inference attends to all 1,500 frames, most of them padding. A fresh sample of those stands in for them all."""

HIDDEN_S = 1.6
HIDE_EVERY_S = 1.6
HIDING_RATE = 0.85
"""This share of the time, a lesson learnt by heart has random stretches hidden. Nothing says where its numbers are."""

RIVALS = 16
WHOLE_VOCABULARY_EVERY = 8
"""Scoring all 51,865 tokens costs more than the layers do, so it is done only for a new example and in one batch of
this many. The other batches score a shortlist: every answer so far, and its `RIVALS` likeliest alternatives."""


@dataclass(frozen=True, eq=False, slots=True)
class EncodedLesson:
    """A lesson as the decoder meets it. `states` is the encoder's output for the whole window."""

    states: torch.Tensor
    speech_frames: int
    tokens: torch.Tensor
    prompt_length: int
    by_heart: bool


Loss: TypeAlias = Callable[[Sequence[EncodedLesson]], torch.Tensor]
Backward: TypeAlias = Callable[[Loss, Sequence[EncodedLesson], list[torch.Tensor]], None]
"""Given the loss, a batch and the weights in training, it leaves in each weight the gradient to step along."""


def fine_tune(
    network: WhisperNetwork, lessons: Sequence[Lesson], folder: Path, steps: int, seed: int, progress: Progress
) -> None:
    """Train the decoder's layers in place, and save the result."""
    with freeing_memory(network.model.device):
        examples = []
        for lesson in lessons:
            examples.append(encoded(network, lesson))
            progress("encoding", len(examples), len(lessons))
        rate = BY_HEART_LEARNING_RATE if any(lesson.by_heart for lesson in lessons) else LEARNING_RATE
        train(network, examples, steps, rate, Random(seed), progress)
    save(network, folder)


def save(network: WhisperNetwork, folder: Path) -> None:
    try:
        with quietly():
            for part in (network.model, network.features, network.tokenizer):
                part.save_pretrained(folder)
    except (OSError, SafetensorError) as error:
        raise StoppedError(f"{folder} can't be written ({error}). Free some space, or choose another --out.") from error


@torch.no_grad()
def encoded(network: WhisperNetwork, lesson: Lesson, like: EncodedLesson | None = None) -> EncodedLesson:
    """The encoder is spared if the example is `like` an earlier one, of the same audio."""
    samples = decode.load(lesson.audio)
    states = like.states[None] if like else network.encode(samples)
    prompt = network.prompt(lesson.language, states)
    tokens = [*prompt, *network.tokenizer.encode(" " + lesson.text, add_special_tokens=False), network.end]
    if len(samples) > network.features.n_samples or len(tokens) > network.model.config.max_target_positions:
        raise InputError(f"{lesson.audio.path}: Whisper learns from at most 30 s and 448 tokens. Split the clip.")
    frames = math.ceil(len(samples) / SAMPLE_RATE_HZ * FRAMES_PER_S)
    return EncodedLesson(states[0], frames, torch.tensor(tokens, device=states.device), len(prompt), lesson.by_heart)


def clip_the_batch(loss: Loss, batch: Sequence[EncodedLesson], weights: list[torch.Tensor]) -> None:
    torch.autograd.backward(loss(batch))
    torch.nn.utils.clip_grad_norm_(weights, 1.0)


def train(
    network: WhisperNetwork,
    examples: Sequence[EncodedLesson],
    steps: int,
    learning_rate: float,
    random: Random,
    progress: Progress,
    backward: Backward = clip_the_batch,
) -> None:
    """Train the decoder's layers in place."""
    network.model.requires_grad_(False)
    loss = _DecoderLoss(network, random)
    weights = list(network.model.model.decoder.layers.requires_grad_(True).parameters())
    optimizer = torch.optim.AdamW(weights, lr=learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (WARM_UP_SHARE * steps), 1 - step / steps)
    )
    stream = shuffled_forever(examples, random)
    for step in range(steps):
        optimizer.zero_grad()
        backward(loss, list(islice(stream, BATCH_CLIPS)), weights)
        optimizer.step()
        schedule.step()
        progress("training", step + 1, steps)


class _Frames(NamedTuple):
    """What the decoder hears of one example, and the logarithm of how many frames each of these stands for."""

    states: torch.Tensor
    log_counts: torch.Tensor


class _DecoderLoss:
    """The mean cross-entropy of a batch's texts. It meets `Loss`."""

    def __init__(self, network: WhisperNetwork, random: Random) -> None:
        self._decoder, self._vocabulary = network.model.model.decoder, network.model.proj_out.weight
        self._random = random
        self._silence = network.encode(np.zeros(SAMPLE_RATE_HZ, np.float32))[0]
        self._batches = 0
        self._seen: set[EncodedLesson] = set()
        self._shortlist = torch.zeros(0, dtype=torch.long, device=self._vocabulary.device)
        self._shortlisted = self._vocabulary[self._shortlist]

    def __call__(self, batch: Sequence[EncodedLesson]) -> torch.Tensor:
        rows = _decoded(self._decoder, [one.tokens[:-1] for one in batch], [self._frames(one) for one in batch])
        hidden = torch.cat([row[one.prompt_length - 1 :] for row, one in zip(rows, batch, strict=True)])
        answers = torch.cat([one.tokens[one.prompt_length :] for one in batch])
        self._batches += 1
        if self._batches % WHOLE_VOCABULARY_EVERY == 0 or not self._seen.issuperset(batch):
            rivals = (hidden.detach() @ self._vocabulary.T).topk(RIVALS).indices
            self._shortlist = torch.unique(torch.cat([self._shortlist, answers, rivals.flatten()]))
            self._shortlisted = self._vocabulary[self._shortlist]
            self._seen.update(batch)
        return functional.cross_entropy(hidden @ self._shortlisted.T, torch.searchsorted(self._shortlist, answers))

    def _frames(self, example: EncodedLesson) -> _Frames:
        """Give the speech's frames, some of them swapped for silence's, and a sample of the padding's."""
        speech = example.speech_frames
        padding = range(speech, len(self._silence))
        sampled = self._random.sample(padding, min(PADDING_FRAMES, len(padding)))
        states = example.states[[*range(speech), *sampled]]
        log_counts = states.new_zeros(len(states))
        if sampled:
            log_counts[speech:] = math.log(len(padding) / len(sampled))
        if example.by_heart and self._random.random() < HIDING_RATE:
            width = round(HIDDEN_S * FRAMES_PER_S)
            for _ in range(math.ceil(speech / FRAMES_PER_S / HIDE_EVERY_S)):
                middle = self._random.randrange(speech)
                stretch = slice(max(0, middle - width // 2), min(middle + width // 2, speech))
                states[stretch] = self._silence[stretch]
        return _Frames(states, log_counts)


def _decoded(decoder: Any, texts: Sequence[torch.Tensor], heard: Sequence[_Frames]) -> Sequence[torch.Tensor]:
    """Give the decoder's output for each text. The texts are laid end to end, so that no work goes into padding."""
    lengths = [len(text) for text in texts]
    positions = torch.cat([decoder.embed_positions.weight[:length] for length in lengths])
    hidden = decoder.embed_tokens(torch.cat(list(texts))) + positions
    owners = torch.repeat_interleave(torch.tensor(lengths, device=hidden.device))
    visible = (owners[:, None] == owners).tril()
    for layer in decoder.layers:
        hidden = hidden + _attend_to_text(layer.self_attn, layer.self_attn_layer_norm(hidden), visible)
        hidden = hidden + _attend_to_audio(layer.encoder_attn, layer.encoder_attn_layer_norm(hidden), lengths, heard)
        hidden = hidden + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(hidden))))
    return list(decoder.layer_norm(hidden).split(lengths))


def _attend_to_text(module: Any, hidden: torch.Tensor, visible: torch.Tensor) -> torch.Tensor:
    queries, keys, values = (_by_head(module, part(hidden)) for part in (module.q_proj, module.k_proj, module.v_proj))
    mixed = functional.scaled_dot_product_attention(queries[None], keys[None], values[None], visible)[0]
    output: torch.Tensor = module.out_proj(mixed.transpose(0, 1).flatten(1))
    return output


def _attend_to_audio(module: Any, hidden: torch.Tensor, lengths: list[int], heard: Sequence[_Frames]) -> torch.Tensor:
    """The few queries are projected back to the frames, which is less work than making keys and values of those."""
    heads = (module.num_heads, module.head_dim)
    queries = _by_head(module, module.q_proj(hidden) * module.scaling) @ module.k_proj.weight.unflatten(0, heads)
    means = []
    for own, frames in zip(queries.split(lengths, dim=1), heard, strict=True):
        means.append(functional.linear(own.contiguous(), frames.states, frames.log_counts).softmax(-1) @ frames.states)
    values = torch.cat(means, dim=1) @ module.v_proj.weight.unflatten(0, heads).mT
    # Each head's weights sum to 1, so the values' bias can be added afterwards. The keys have none.
    output: torch.Tensor = module.out_proj(values.transpose(0, 1).flatten(1) + module.v_proj.bias)
    return output


def _by_head(module: Any, values: torch.Tensor) -> torch.Tensor:
    return torch.unflatten(values, 1, (module.num_heads, module.head_dim)).transpose(0, 1)
