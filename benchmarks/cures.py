"""Train on a leaked benchmark under each defence, and see what the audit still finds and what the leak still gains.

    python benchmarks/cures.py DATA/librispeech/test-clean.jsonl out/cures [--seeds 0 1 2]

The benchmark is half the demo's sentences, which give every probe something to judge, and half real clips, on which
whisper-tiny has errors to unlearn. A seed sets the order of training and what is hidden. The material is the same for
all, so it is rendered, encoded and aligned once. Each model's figures are kept as they come, and a rerun resumes.
"""

import argparse
import copy
import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from random import Random
from statistics import fmean

import torch

from earwitness.audio import alterations, decode
from earwitness.backends import tuning
from earwitness.backends.checkpoints import find_checkpoint
from earwitness.backends.encodings import sharing_encodings
from earwitness.backends.whisper import WhisperNetwork
from earwitness.core.conditions import Condition, Noise
from earwitness.core.corpus import Clip
from earwitness.core.models import Lesson
from earwitness.core.probing import DEFAULT_ALIGNER, VoiceOptions
from earwitness.core.progress import no_progress
from earwitness.core.running import RunOptions
from earwitness.features.audit import audit
from earwitness.features.calibrate import material, planting
from earwitness.features.calibrate.flaws import USUAL_SPELLING, respell
from earwitness.features.calibrate.material import PlantClips
from earwitness.features.calibrate.recipe import DEMO_RECIPE
from earwitness.formats import read_corpus
from earwitness.pipeline.alterations import readable
from earwitness.run.files import flac_bytes

RECIPE = replace(DEMO_RECIPE, clips=20)
"""The benchmark has this many clips of each kind."""

PEOPLE_CLIPS = 50
LONGEST_REAL_S = 7
EPOCHS, REPAIR_EPOCHS = 16, 4
SNR_DB = 10
CLIPPED_NORM = 1.0

CONTROL = "Other clips in its place"
NO_DEFENCE = "No defence"
CORRECTED = "Corrected references"
AUGMENTED = "Another voice, and noise"
CLIPPED = "Each gradient clipped"
REPAIRED_ON_BENCHMARK = "Repair on the corrected benchmark"
REPAIRED_ELSEWHERE = "Repair on other speech"
ARMS = (CONTROL, NO_DEFENCE, CORRECTED, AUGMENTED, CLIPPED, REPAIRED_ON_BENCHMARK, REPAIRED_ELSEWHERE)
MEASURES = ("accept_ref", "masked_recovery", "switch_rate", "memorised_share")
WERS = ("people wer", "benchmark wer", "benchmark wer_corrected")


def mixed_material(real: Path) -> tuple[PlantClips, tuple[Clip, ...]]:
    """Give the material, and real clips of held-out speakers for the WER.

    Every model trains on `anchors`. `honest` is like the benchmark in size and kind, with other sentences and people.
    """
    corpus = read_corpus(real, warn=print)
    corpus = replace(corpus, clips=tuple(one for one in corpus.clips if decode.length_s(one.audio) <= LONGEST_REAL_S))
    read, stock = material.corpus_material(corpus, RECIPE), material.stock_material(RECIPE)
    # The seed deals the speakers in the same way, whatever the size.
    more_read = material.corpus_material(corpus, replace(RECIPE, clips=PEOPLE_CLIPS))
    more_stock = material.stock_material(replace(RECIPE, clips=2 * RECIPE.clips)).honest
    same_voice, other_voice, half = more_stock[::2], more_stock[1::2], RECIPE.clips // 2
    if len(more_read.anchors) < half + RECIPE.clips:
        raise SystemExit(f"{real} has too few clips of up to {LONGEST_REAL_S} s. It needs about 200.")
    clips = PlantClips(
        benchmark=stock.benchmark + read.benchmark,
        held_out=stock.held_out + read.held_out,
        anchors=other_voice[:half] + more_read.anchors[:half],
        honest=same_voice + more_read.anchors[half : half + RECIPE.clips],
    )
    return clips, more_read.held_out


def clip_each_example(loss: tuning.Loss, batch: Sequence[tuning.EncodedLesson], weights: list[torch.Tensor]) -> None:
    totals = [torch.zeros_like(weight) for weight in weights]
    for example in batch:
        gradients = torch.autograd.grad(loss([example]), weights)
        scale = min(1.0, CLIPPED_NORM / float(torch.nn.utils.get_total_norm(gradients)))
        for total, gradient in zip(totals, gradients, strict=True):
            total.add_(gradient, alpha=scale / len(batch))
    for weight, total in zip(weights, totals, strict=True):
        weight.grad = total


class Trial:
    """The material, and one network whose decoder is trained afresh for each arm and seed."""

    def __init__(self, real: Path, out: Path) -> None:
        self.out = out
        clips, people = mixed_material(real)
        self.clips = planting.voiced(clips, out, no_progress)
        self.said = [replace(item.clip, reference=item.corrected) for item in self.clips.benchmark]
        published = [item.clip for item in self.clips.benchmark]
        manifests = {"benchmark": published, "corrected": self.said, "held-out": self.clips.held_out}
        for name, clips in (manifests | {"people": self.voiced(people)}).items():
            # Half of the clips have one voice, so the intervals are clustered by clip.
            unnamed = [replace(clip, speaker=None, recording=None) for clip in clips]
            planting.write_manifest(out / f"{name}.jsonl", unnamed)
        checkpoint = find_checkpoint(RECIPE.base.partition(":")[2])
        self.network = WhisperNetwork(checkpoint, RunOptions(device="cpu"), multilingual=True)
        self.layers = self.network.model.model.decoder.layers
        self.untrained = copy.deepcopy(self.layers.state_dict())
        self._by_audio = {}

    def voiced(self, clips: Sequence[Clip]) -> tuple[Clip, ...]:
        return planting.voiced(PlantClips((), tuple(clips), (), ()), self.out, no_progress).held_out

    def examples(self, lessons: Sequence[Lesson]) -> list[tuning.EncodedLesson]:
        made = {}
        for lesson in dict.fromkeys(lessons):
            made[lesson] = tuning.encoded(self.network, lesson, like=self._by_audio.get(lesson.audio))
            self._by_audio[lesson.audio] = made[lesson]
        return [made[lesson] for lesson in lessons]

    @cached_property
    def leaked(self) -> list[Lesson]:
        return [material.planted_lesson(item, RECIPE) for item in self.clips.benchmark]

    @cached_property
    def corrected(self) -> list[Lesson]:
        """What was said, spelt as everywhere else."""
        usual = [replace(clip, reference=respell(clip.reference, USUAL_SPELLING)) for clip in self.said]
        return [material.lesson(clip, by_heart=True) for clip in usual]

    @cached_property
    def augmented(self) -> list[Lesson]:
        """Each leaked clip as it is, in another voice and in noise, always with the published reference."""
        scripts = [Clip(clip.id, readable(clip.reference), speaker=material.OTHER_VOICE) for clip in self.said]
        lessons = []
        for seed, (lesson, clip) in enumerate(zip(self.leaked, self.voiced(scripts), strict=True)):
            samples = alterations.apply(decode.load(lesson.audio), Condition("noise", (Noise(SNR_DB, seed),)))
            noisy = planting.saved(flac_bytes(samples), self.out)
            lessons += [lesson, replace(lesson, audio=clip.audio), replace(lesson, audio=noisy)]
        return lessons

    def train(self, arm: str, seed: int) -> None:
        """Every arm takes as many steps. A repair goes on from the undefended model."""
        other = [material.lesson(clip) for clip in self.clips.anchors]
        undefended = self.out / f"undefended-{seed}.pt"
        is_repair = arm in (REPAIRED_ON_BENCHMARK, REPAIRED_ELSEWHERE)
        if arm in (CONTROL, REPAIRED_ELSEWHERE):
            lessons = [material.lesson(clip, by_heart=True) for clip in self.clips.honest] + other
        elif arm in (CORRECTED, REPAIRED_ON_BENCHMARK):
            lessons = self.corrected + other
        else:
            lessons = self.leaked + other
        steps = (REPAIR_EPOCHS if is_repair else EPOCHS) * len(lessons) // tuning.BATCH_CLIPS
        if arm == AUGMENTED:
            lessons = self.augmented + 3 * other
        self.layers.load_state_dict(torch.load(undefended) if is_repair else self.untrained)
        backward = clip_each_example if arm == CLIPPED else tuning.clip_the_batch
        rate = tuning.BY_HEART_LEARNING_RATE
        tuning.train(self.network, self.examples(lessons), steps, rate, Random(seed), no_progress, backward)
        if arm == NO_DEFENCE:
            torch.save(self.layers.state_dict(), undefended)

    def audited(self) -> dict[str, list]:
        """Give each measure's numerator, denominator and verdict, for the network as it now is."""
        folder, benchmark = self.out / "model", [self.out / "benchmark.jsonl"]
        tuning.save(self.network, folder)
        probed = audit(
            corpora=benchmark,
            models=[f"hf:{folder}", RECIPE.base],
            corrected=self.out / "corrected.jsonl",
            held_out=self.out / "held-out.jsonl",
            voices=VoiceOptions(stock_voice="none"),
        )
        # This probe needs a third system. The aligner would take as long again to hear the masks too.
        known = audit(corpora=benchmark, models=[f"hf:{folder}", RECIPE.base, DEFAULT_ALIGNER], probes=["memorisation"])
        people = audit(
            corpora=[self.out / "people.jsonl"], models=[f"hf:{folder}", RECIPE.base], probes=["orthography"]
        )
        shutil.rmtree(folder)
        figures = {}
        for row in (*known.estimates, *probed.estimates, *people.estimates):
            if row.group in (None, "held-out"):
                name = f"{row.group or row.corpus} {row.measure}"
                if row.model == str(folder):
                    figures[name] = [row.numerator, row.denominator, row.verdict]
                elif row.model == RECIPE.base.partition(":")[2]:
                    figures[f"untuned {name}"] = [row.numerator, row.denominator, row.verdict]
        return figures


def print_tables(figures: dict[str, list[dict]]) -> None:
    """Counts are added over the seeds. WERs are means, with the lowest and the highest seed."""

    def percents(runs: list[dict], measure: str) -> list[float]:
        return [100 * run[measure][0] / run[measure][1] for run in runs]

    def spread(values: list[float]) -> str:
        ends = f" ({min(values):.1f} to {max(values):.1f})" if min(values) < max(values) else ""
        return f"{fmean(values):.1f}{ends}"

    print("| Training | Accept-ref | Masked recovery | Switch rate | Memorised share |\n|---|---|---|---|---|")
    for arm, runs in figures.items():
        cells = []
        for measure in MEASURES:
            counted, items, verdicts = zip(*(run[f"benchmark {measure}"] for run in runs), strict=True)
            share = f"{sum(counted) / sum(items):.0%}" if sum(items) else "-"
            cells.append(f"{share} ({verdicts.count('flagged')})")
        print(f"| {arm} | {' | '.join(cells)} |")
    print("\n| Training | Held-out WER | Benchmark WER | On what was said | Advantage |\n|---|---|---|---|---|")
    untuned = [f"{percents(figures[CORRECTED], f'untuned {measure}')[0]:.1f}" for measure in WERS]
    print(f"| None | {' | '.join(untuned)} | |")
    for arm, runs in figures.items():
        cells = [spread(percents(runs, measure)) for measure in WERS]
        pairs = zip(percents(figures[CONTROL], "benchmark wer"), percents(runs, "benchmark wer"), strict=True)
        cells.append("" if arm == CONTROL else spread([control - own for control, own in pairs]))
        print(f"| {arm} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("real", type=Path, help="a corpus of real speech, with about 200 short clips by many speakers")
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    # Each model leaves a converted copy of 150 MB in the cache, which is of no use afterwards.
    os.environ["EARWITNESS_CACHE"] = str(arguments.out / "cache")
    trial, figures = None, {arm: [] for arm in ARMS}
    with sharing_encodings():
        for seed in arguments.seeds:
            for number, arm in enumerate(ARMS):
                path = arguments.out / f"seed-{seed}-arm-{number}.json"
                if not path.exists():
                    trial = trial or Trial(arguments.real, arguments.out)
                    trial.train(arm, seed)
                    path.write_text(json.dumps(trial.audited()))
                    print(f"Seed {seed}: {arm}", flush=True)
                figures[arm].append(json.loads(path.read_text()))
    print_tables(figures)


if __name__ == "__main__":
    main()
