"""Measure what masks of several widths give away to a model, and what they cost the words beside them.

    .venv/bin/python benchmarks/mask_leaks.py CORPUS --model hf:nvidia/parakeet-tdt-0.6b-v3

The sentences are those of an audit's leak check, with another number in each, read by the voice that leaks most.
It exits with 1 unless the check catches masks with no widening at 20% or more, while the default ones give away at
most 5% and keep 80% of their neighbours.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from earwitness.backends import open_model
from earwitness.console.progress import show_progress
from earwitness.core.corpus import Corpus
from earwitness.core.models import Model
from earwitness.core.running import RunOptions
from earwitness.formats import read_corpus
from earwitness.pipeline.alterations import SECOND_VOICE, LiveStudio
from earwitness.pipeline.transcripts import Passes
from earwitness.probes.masking import DEFAULT_MASKING, Target, Trials, rounds
from earwitness.probes.masking.trials import SAMPLE, leak_of
from earwitness.run import Runner
from earwitness.text.consensus import read
from earwitness.text.normalize import get_normalizer

LEAST_OLD_LEAK = 0.20
MOST_NEW_LEAK = 0.05
LEAST_NEIGHBOURS_KEPT = 0.80


class Figures(NamedTuple):
    """`neighbours_kept` is how often the words beside the masks are right, over how often they are unmasked."""

    recovered: float
    caught: bool
    neighbours_kept: float


def neighbours_right(target: Target, hypothesis: str) -> int:
    """How many of the two words that touch the target are written. Words put in over the mask don't count."""
    words = get_normalizer("fair", target.language).words
    reference = words(target.clip.reference)
    changes = read(reference, words(hypothesis)).changes
    right = 0
    for place in (target.start - 1, target.end):
        if 0 <= place < len(reference):
            right += not any(change.start <= place < change.end for change in changes)
    return right


def measure(trials: Trials, model: str, label: str) -> Figures:
    """Print one line of the table."""
    unmasked = masked = 0
    for target, item in zip(trials.targets, trials.judged[model], strict=True):
        if not item.excluded:
            unmasked += neighbours_right(target, trials.unmasked.hypotheses[model][target.clip.id])
            masked += neighbours_right(target, trials.masked[model][target.clip.id])
    leak = leak_of(trials, model)
    if not leak.sentences:
        sys.exit(f"{label}: no sentence could be scored.")
    figures = Figures(leak.recovered / leak.sentences, leak.found, masked / max(unmasked, 1))
    print(
        f"{label:34} recovered {leak.recovered:3}/{leak.sentences} ({figures.recovered:5.1%}, {leak.lucky:.1f} by luck)"
        f"  neighbours {masked}/{unmasked} ({figures.neighbours_kept:.0%})",
        flush=True,
    )
    return figures


def set_up(
    runner: Runner, model: Model, corpus: Corpus, voices: Sequence[str], sample: int = SAMPLE
) -> tuple[LiveStudio, rounds.Material, rounds.Material]:
    """Give a studio for one model, the corpus's aligned numbers, and the leak check's sentences in these voices."""
    studio = LiveStudio(
        passes=Passes(runner, "en", print),
        live={model.info.name: model},
        aligner=open_model(DEFAULT_MASKING.aligner),
        speakers={voice.info.name: voice for voice in map(open_model, voices)},
    )
    own = rounds.material_of(studio, corpus, "numbers")
    return studio, own, rounds.swapped_material(studio, own.name, own.aligned, "numbers", sample)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--model", required=True)
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--voices", nargs="+", default=[SECOND_VOICE])
    parser.add_argument("--widenings-s", type=float, nargs="+", default=[0.0, DEFAULT_MASKING.mask_widening_s])
    parser.add_argument("--sample", type=int, default=SAMPLE, help="How many sentences to swap.")
    parser.add_argument("--recordings", action="store_true", help="Mask the corpus's own recordings too.")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    corpus = read_corpus(arguments.corpus, warn=print)
    model = open_model(arguments.model, RunOptions(precision=arguments.precision))
    name, found = model.info.name, {}
    with show_progress() as progress, Runner(progress=progress) as runner:
        studio, own, swapped = set_up(runner, model, corpus, arguments.voices, arguments.sample)
        materials = {"swapped": swapped}
        if arguments.recordings:
            materials["recordings"] = own
        for kind, material in materials.items():
            for widening_s in arguments.widenings_s:
                trials = rounds.tried(studio, material, [name], replace(DEFAULT_MASKING, mask_widening_s=widening_s))
                found[kind, widening_s] = measure(trials, name, f"{kind}, {1000 * widening_s:.0f} ms wider")

    old, new = found.get(("swapped", 0.0)), found.get(("swapped", DEFAULT_MASKING.mask_widening_s))
    if old is None or new is None:
        return 0
    caught = old.caught and old.recovered >= LEAST_OLD_LEAK
    return int(not caught or new.recovered > MOST_NEW_LEAK or new.neighbours_kept < LEAST_NEIGHBOURS_KEPT)


if __name__ == "__main__":
    sys.exit(main())
