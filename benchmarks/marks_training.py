"""Fine-tune whisper-tiny on marked LibriSpeech clips, and see when `audit --marks` notices.

The corpus is marked for ten recipients, and the model is trained on the copy of one. Only the decoder's layers are
trained, so each clip is encoded once, for training and for the audits alike. Finished work in the folder is kept.

    python benchmarks/marks_training.py ../shared/data out/marks [--run NAME ...]
    python benchmarks/marks_training.py ../shared/data out/marks --run marked unmarked --command

The second form saves those runs' last models as checkpoints, and audits each with the command line, as a user would.
"""

import argparse
import hashlib
import json
import math
import random
import re
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch

import earwitness
from earwitness.audio import decode
from earwitness.backends import open_model
from earwitness.backends.whisper import WhisperNetwork
from earwitness.core.conditions import SAMPLE_RATE_HZ
from earwitness.core.models import TokenScore
from earwitness.core.running import RunOptions
from earwitness.features.marks.marking import mark_corpus
from earwitness.formats import read_corpus
from earwitness.formats.corpora import manifest_bytes
from earwitness.formats.mark_keys import MarkKey
from earwitness.text.marks import PlaceFinder
from earwitness.text.normalize import get_normalizer

BASE = "hf:openai/whisper-tiny"
RECIPIENTS = [f"lab-{number}" for number in range(10)]
LEAKED = "lab-6"
BATCH_CLIPS = 4
WARM_UP_STEPS = 10
PADDING_FRAMES = 64
LONGEST_S = 30
DECODED_AT_ONCE = 16


def lower_case(text):
    return re.sub(r"[^\w\s']", "", text.lower())


class Run(NamedTuple):
    """`others` is the number of other clips for each marked one. `cleaned` is what the trainer does to the text."""

    epochs: tuple[int, ...]
    others: int = 0
    cleaned: object = lower_case
    is_marked: bool = True
    learning_rate: float = 1e-4


RUNS = {
    "marked": Run((1, 2, 4)),
    "unmarked": Run((4,), is_marked=False),
    "normalised": Run((2,), cleaned=lambda text: " ".join(get_normalizer("whisper").words(text))),
    "diluted-1": Run((1, 2), others=1),
    "diluted-4": Run((1, 2), others=4),
    "capitals": Run((1, 2), cleaned=str),
    "gentle": Run((1, 4), learning_rate=1e-5),
}


class Tuned:
    """whisper-tiny with other decoder layers, and with its encoder's output on disk."""

    def __init__(self, folder):
        base = open_model(BASE, RunOptions(engine="transformers"))
        self.info = replace(base.info, tasks=("transcribe", "score"), interventions=(), layers=0)
        self.network = WhisperNetwork(base.checkpoint, base.options, multilingual=True, batch=DECODED_AT_ONCE)
        self.layers = self.network.model.model.decoder.layers
        self._untrained = {name: weights.clone() for name, weights in self.layers.state_dict().items()}
        self._states, self._encode = folder / "states", self.network.encode
        self._states.mkdir(exist_ok=True)
        self.network.encode = self.encode

    def encode(self, samples):
        path = self._states / f"{hashlib.sha256(samples.tobytes()).hexdigest()}.pt"
        if not path.exists():
            with torch.no_grad():
                torch.save(self._encode(samples).half(), path)
        return torch.load(path).float()

    def become(self, path):
        """Take the layers that are saved there, or with None the untrained ones."""
        self.layers.load_state_dict(torch.load(path) if path else self._untrained)
        if path:
            self.info = replace(self.info, name=path.stem, revision=hashlib.sha256(path.read_bytes()).hexdigest())

    def load(self):
        pass

    def unload(self):
        pass

    def transcribe(self, clips, languages):
        return self.network.transcribe(clips, languages)

    def score(self, samples, text, language, interventions=()):
        with torch.no_grad():
            nats, offsets = self.network.force(self.encode(samples), text, language)
        places = [*offsets, (len(text), len(text))]
        return tuple(TokenScore(*place, value) for place, value in zip(places, nats.tolist(), strict=True))


def prepare(data, folder):
    """Mark the clips that can carry a mark, with a seeded key. Give the other real speech."""
    clean, other = (
        read_corpus(data / f"librispeech/test-{name}.jsonl", warn=print).clips for name in ("clean", "other")
    )
    finder = PlaceFinder([clip.reference for clip in clean])
    markable = [clip for clip in clean if finder.places(clip.reference, "en") and clip.duration_s <= LONGEST_S]
    if not (folder / "key").exists():
        (folder / "corpus.jsonl").write_bytes(manifest_bytes(markable))
        (folder / "key").write_text(json.dumps(next(MarkKey(random.Random(0).randbytes(32)).records())) + "\n")
        mark_corpus(folder / "corpus.jsonl", folder / "key", folder / "copies", recipients=RECIPIENTS)
    rest = [clip for clip in clean if clip not in markable]
    return [clip for clip in (*other, *rest) if clip.duration_s <= LONGEST_S]


def train(model, name, others, folder):
    run, paths = RUNS[name], {epoch: folder / f"{name}-{epoch}.pt" for epoch in RUNS[name].epochs}
    if all(path.exists() for path in paths.values()):
        return paths
    source = folder / f"copies/{LEAKED}/marked.jsonl" if run.is_marked else folder / "corpus.jsonl"
    clips = list(read_corpus(source, warn=print).clips)
    clips += [others[number % len(others)] for number in range(run.others * len(clips))]

    model.become(None)
    model.network.model.requires_grad_(False)
    weights = list(model.layers.requires_grad_(True).parameters())
    optimizer = torch.optim.AdamW(weights, lr=run.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / WARM_UP_STEPS, 1))
    draws = random.Random(0)
    for epoch in range(1, max(run.epochs) + 1):
        draws.shuffle(clips)
        for start in range(0, len(clips), BATCH_CLIPS):
            optimizer.zero_grad()
            loss(model, clips[start : start + BATCH_CLIPS], run.cleaned, draws).backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            schedule.step()
        if epoch in paths:
            torch.save(model.layers.state_dict(), paths[epoch])
        print(f"{name}: epoch {epoch}, {time.process_time():.0f} s", file=sys.stderr, flush=True)
    return paths


def loss(model, clips, cleaned, draws):
    """The decoder attends to each clip's speech, and to a sample of the padding that follows it."""
    network, hidden, answers = model.network, [], []
    for clip in clips:
        samples = decode.load(clip.audio)
        states = model.encode(samples)
        speech = math.ceil(len(samples) / SAMPLE_RATE_HZ / network.frame_s)
        padding = range(speech, states.shape[1])
        frames = [*range(speech), *draws.sample(padding, min(PADDING_FRAMES, len(padding)))]
        prompt = network.prompt("en", states)
        text = network.tokenizer.encode(" " + cleaned(clip.reference), add_special_tokens=False)
        tokens = torch.tensor([[*prompt, *text]])
        output = network.model.model.decoder(tokens, encoder_hidden_states=states[:, frames], use_cache=False)
        hidden.append(output.last_hidden_state[0, len(prompt) - 1 :])
        answers += [*text, network.end]
    return torch.nn.functional.cross_entropy(network.model.proj_out(torch.cat(hidden)), torch.tensor(answers))


def read_out(model, path, folder):
    """One line of the table of power. Each p is that of the leaked copy, corrected for the 20 tests of one model."""
    model.become(path)
    result = earwitness.audit(corpora=folder / "corpus.jsonl", models=[model], marks=folder / "key", probes=["marks"])
    rows = {row.group: row for row in result.estimates if row.measure == "mark_agreement"}
    cells = []
    for readout in ("transcripts", "likelihood"):
        row = rows[f"{LEAKED}, {readout}"]
        p = min(row.reason.fields["p"] * (len(rows) - 1), 1)
        cells.append(f"{readout} {row.numerator:3}/{row.denominator:3} p={p:<8.1g}")
    named = [name for part in rows[None].reason.parts if part.code == "marks_traced" for name in part.fields["names"]]
    print(f"{path.stem:14}", *cells, rows[None].verdict, *named, flush=True)


def by_command(model, path, folder):
    checkpoint = folder / path.stem
    if not checkpoint.exists():
        model.become(path)
        for part in (model.network.model, model.network.features, model.network.tokenizer):
            part.save_pretrained(checkpoint)
    command = [Path(sys.executable).with_name("earwitness"), "audit", "--corpus", folder / "corpus.jsonl"]
    command += ["--model", f"hf:{checkpoint}", "--marks", folder / "key", "--probe", "marks", "--json"]
    for row in json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["estimates"]:
        if row["measure"] == "mark_agreement" and (row["group"] is None or row["group"].startswith(LEAKED)):
            print(path.stem, row["group"] or row["verdict"], f"{row['numerator']}/{row['denominator']}", row["reason"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--run", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--command", action="store_true", help="audit each run's last model with the command line")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    others = prepare(arguments.data, arguments.folder)
    model = Tuned(arguments.folder)
    for name in arguments.run:
        paths = list(train(model, name, others, arguments.folder).values())
        for path in paths[-1:] if arguments.command else paths:
            (by_command if arguments.command else read_out)(model, path, arguments.folder)


if __name__ == "__main__":
    main()
