"""Find the layers that int8 harms: quantise one kind at a time, and compare the encoder's states with float32's.

    .venv/bin/python benchmarks/int8_layers.py DATA/librispeech/test-other.jsonl

The error is the length of the states' difference, as a share of their own length. It is given twice: as the checkpoint
stands, and after each norm's bias is moved into the next layer, as `--precision int8` does.
"""

import argparse
import re
from pathlib import Path
from random import Random

import torch

from earwitness.audio.decode import load
from earwitness.backends import open_model
from earwitness.backends.quantising import quantise
from earwitness.core.running import RunOptions
from earwitness.formats import read_corpus

KINDS = {
    "feed-forward, in": r"(first|second)\.into",
    "feed-forward, out": r"(first|second)\.out",
    "attention, in": r"attention\.(query|key|value)",
    "attention, out": r"attention\.out",
    "convolution, in": r"convolution\.into",
    "convolution, out": r"convolution\.out",
    "all the blocks": r"^layers\.(?!.*distance)",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="nvidia/parakeet-tdt-0.6b-v3")
    parser.add_argument("--clips", type=int, default=4)
    arguments = parser.parse_args()
    clips = Random(0).sample(read_corpus(arguments.corpus, warn=print).clips, arguments.clips)
    windows = [load(clip.audio) for clip in clips]
    network = open_model(f"hf:{arguments.model}", RunOptions(device="cpu"))._loaded()
    encoder = network.model.get_encoder()
    originals = {name: layer for name, layer in encoder.named_modules() if isinstance(layer, torch.nn.Linear)}

    @torch.inference_mode()
    def states() -> torch.Tensor:
        return torch.cat([network.encode(window) for window in windows], dim=1)

    exact = states()

    def error(pattern: str) -> float:
        quantise(encoder, re.compile(pattern).search)
        difference = states() - exact
        for name, layer in originals.items():
            encoder.set_submodule(name, layer)
        return float(difference.norm() / exact.norm())

    plain = {kind: error(pattern) for kind, pattern in KINDS.items()}
    network._move_shifts()
    print(f"{'In int8':20}{'Plain':>8}{'Biases moved':>14}")
    for kind, pattern in KINDS.items():
        print(f"{kind:20}{plain[kind]:8.1%}{error(pattern):14.1%}", flush=True)


if __name__ == "__main__":
    main()
