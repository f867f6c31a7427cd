"""Replay the quick audit on saved transcripts: how often it flags and clears each model, and from how much audio.

    python benchmarks/quick.py DATA/predictions
    python benchmarks/quick.py DATA/predictions --against-full
    python benchmarks/quick.py DATA/predictions --spelling

Each run resamples the leaderboard's VoxPopuli clips with replacement, and finds its places in that sample alone. The
copier is judged against the three honest systems, and each of those against the other two. The audit is the product's
own: only the model is replaced, by a look-up of what the system wrote. It exits with 1 if a target is missed.

`--against-full` takes the other sets as they are, judges each system against the rest, and sets the
quick verdicts beside the full audit's. `--spelling` does that for orthography, on the draws of spelling.py.
"""

import argparse
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import median
from typing import get_args

from spelling import abbreviated, switched

from earwitness.core.corpus import AudioSource, Corpus, Predictions
from earwitness.core.estimates import Verdict
from earwitness.features.audit.quick import QuickAudit
from earwitness.features.audit.quick.schedule import seconds_of
from earwitness.formats import read_predictions
from earwitness.pipeline.inputs import Inputs
from earwitness.pipeline.probing import ProbePlan
from earwitness.pipeline.yardstick import judge_newcomers, judge_peers
from earwitness.probes import orthography
from earwitness.probes.interface import Case, Settings
from earwitness.text.normalize import get_normalizer

COPIER = "nvidia-canary-1b-flash"
FEWEST_FLAGS, MOST_AUDIO, MOST_FALSE_FLAGS = 0.95, 0.10, 0.05
PLAN = ProbePlan(["disagreement"], Settings(), get_normalizer("fair", "en"), "empty")
PEERS_PLAN = replace(PLAN, probes=["disagreement", "memorisation"])
"""The probes that a default audit of normalised text runs. A newcomer's verdict is corrected for their tests too."""
SPELLING_PLAN = replace(PLAN, probes=["orthography"])
OTHER_SETS = ("voxpopuli-628/systems", "voxpopuli-150", "earnings22-raw")


def ignore(warning):
    pass


def read(paths):
    """Every clip is said to have audio, which nothing opens."""
    (saved,) = read_predictions(sorted(paths), warn=ignore)
    clips = tuple(replace(clip, audio=AudioSource(clip.id)) for clip in saved.corpus.clips)
    return replace(saved, corpus=replace(saved.corpus, clips=clips))


def resampled(saved, seed):
    drawn = Random(seed).choices(saved.corpus.clips, k=len(saved.corpus.clips))
    clips = tuple(replace(clip, id=str(at)) for at, clip in enumerate(drawn))
    hypotheses = {}
    for model, texts in saved.hypotheses.items():
        hypotheses[model] = {str(at): texts[clip.id] for at, clip in enumerate(drawn) if clip.id in texts}
    return Predictions(Corpus(saved.corpus.name, clips), hypotheses)


def only(sample, models):
    return Inputs((Predictions(sample.corpus, {model: sample.hypotheses[model] for model in models}),))


def quick_audit(sample, model, yardstick, seed, plan=PLAN):
    """Give the verdict, and the share of the audio that the audit asked for."""
    asked = {}

    def hear(inputs, models, probes, *, speaks):
        corpus, written = inputs.audited[0].corpus, sample.hypotheses[model]
        asked.update({clip.id: seconds_of(clip) for clip in corpus.clips})
        texts = {clip.id: written[clip.id] for clip in corpus.clips if clip.id in written}
        return inputs.with_each([Predictions(corpus, {model: texts})])

    (last_look,) = QuickAudit(only(sample, []), yardstick, plan, seed, ignore).settle([model], hear)
    return last_look.verdict.verdict, sum(asked.values()) / sum(map(seconds_of, sample.corpus.clips))


def summary(outcomes, verdict):
    shares = sorted(share for found, share in outcomes if found == verdict)
    if not shares:
        return "0"
    return f"{len(shares)}, from {median(shares):.1%} (at most {shares[-1]:.1%})"


def on_resamples(folder, seeds):
    saved = read(folder.glob("leaderboard-normalised/*voxpopuli*"))
    honest = [model for model in saved.hypotheses if model != COPIER]
    frozen = {}
    for model in (COPIER, *honest):
        _, frozen[model] = judge_peers(only(saved, [peer for peer in honest if peer != model]), PEERS_PLAN, ignore)
    outcomes = defaultdict(list)
    for seed in seeds:
        sample = resampled(saved, seed)
        for model, whole in frozen.items():
            # A yardstick finds its places anew from its transcripts, so only its count of tests is carried over.
            yardstick = replace(whole, inputs=only(sample, whole.peers), places=())
            outcomes[model].append(quick_audit(sample, model, yardstick, seed))
        print(seed, *(f"{own[-1][0]} {own[-1][1]:.1%}" for own in outcomes.values()), sep="\t", file=sys.stderr)

    print("| Model | Flagged | Cleared | Inconclusive |\n|---|---|---|---|")
    for model, own in outcomes.items():
        print("|", " | ".join([model, *(summary(own, verdict) for verdict in get_args(Verdict))]), "|")
    flagged = {model: sum(verdict == "flagged" for verdict, _ in own) / len(own) for model, own in outcomes.items()}
    is_found = flagged[COPIER] >= FEWEST_FLAGS and median(share for _, share in outcomes[COPIER]) <= MOST_AUDIO
    return is_found and all(flagged[model] <= MOST_FALSE_FLAGS for model in honest)


def against_full(folder, seeds):
    """It passes if no quick audit flags a model that the full one does not, or clears one that it flags."""
    print("| Set | Full audit | Quick: flagged | Cleared | Inconclusive |\n|---|---|---|---|---|")
    contradictions = 0
    for name in OTHER_SETS:
        saved, outcomes = read([folder / name]), defaultdict(list)
        _, everyone = judge_peers(only(saved, saved.hypotheses), PEERS_PLAN, ignore)
        for model in saved.hypotheses:
            yardstick = everyone.without(model)
            in_full = judge_newcomers(yardstick, only(saved, [model]), PLAN, ignore).estimates[0].verdict
            for seed in seeds:
                verdict, share = quick_audit(saved, model, yardstick, seed)
                outcomes[in_full].append((verdict, share))
                contradictions += (verdict, in_full) == ("not_flagged", "flagged") or verdict == "flagged" != in_full
        for in_full, own in sorted(outcomes.items()):
            cells = [name, in_full, *(summary(own, verdict) for verdict in get_args(Verdict))]
            print("|", " | ".join(cells), "|", flush=True)
    return not contradictions


def on_spellings(folder, seeds):
    """Shares are of the clips with a choice of spelling. It passes if few systems that were left alone are flagged."""
    books = read([folder / "librispeech-test-clean-raw"])
    places = orthography.PROBE.places(Case(predictions=books, settings=Settings(), warn=ignore))
    corpus = replace(books.corpus, clips=tuple(clip for clip in books.corpus.clips if clip.id in places))
    speakers, outcomes = sorted({clip.speaker for clip in corpus.clips}), defaultdict(list)
    for seed in seeds:
        random = Random(seed)
        titled = abbreviated(corpus, random.sample(speakers, len(speakers) // 2))
        model, *peers = random.sample(sorted(books.hypotheses), 4)
        texts = {}
        for name in (model, *peers):
            texts[name] = {clip: text for clip, text in books.hypotheses[name].items() if clip in places}
        _, yardstick = judge_peers(only(Predictions(titled, texts), peers), SPELLING_PLAN, ignore)
        for share in (0, 0.5, 1):
            sample = Predictions(titled, {model: switched(titled, texts[model], share, random)})
            in_full = judge_newcomers(yardstick, only(sample, [model]), SPELLING_PLAN, ignore).estimates[0].verdict
            outcomes[share, in_full].append(quick_audit(sample, model, yardstick, seed, SPELLING_PLAN))
    print("| Uses respelt | Full audit | Quick: flagged | Cleared | Inconclusive |\n|---|---|---|---|---|")
    false_flags = 0
    for (share, in_full), own in sorted(outcomes.items()):
        print("|", " | ".join([f"{share:.0%}", in_full, *(summary(own, each) for each in get_args(Verdict))]), "|")
        if not share:
            false_flags += sum(verdict == "flagged" for verdict, _ in own)
    return false_flags <= MOST_FALSE_FLAGS * len(seeds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, help="100, or 1 for each system with --against-full.")
    parser.add_argument("--first-seed", type=int, default=1000, help="The rules were developed on seeds below 1000.")
    other = parser.add_mutually_exclusive_group()
    other.add_argument("--against-full", action="store_true")
    other.add_argument("--spelling", action="store_true")
    arguments = parser.parse_args()

    replay, runs = (against_full, 1) if arguments.against_full else (on_resamples, 100)
    if arguments.spelling:
        replay = on_spellings
    seeds = range(arguments.first_seed, arguments.first_seed + (arguments.runs or runs))
    passed = replay(arguments.folder, seeds)
    print(
        f"\nEach cell has the runs, and their median share of the audio. It took {time.process_time():.0f} CPU seconds."
    )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
