"""Measure the marks on LibriSpeech test-clean, with the transcripts of real systems. No model is run.

    python benchmarks/marks.py keys DATA --draws 1000     honest systems under many keys
    python benchmarks/marks.py copiers DATA --draws 100   systems that repeat a share of the marked clips
    python benchmarks/marks.py harm DATA --draws 20       error counts, and the other probes, on marked references

Each experiment exits with 1 if it misses its target.
"""

import argparse
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import median

from scipy.stats import binomtest, kstest

import earwitness
from earwitness.core.marks import CorpusMarks
from earwitness.core.probing import DEFAULT_THRESHOLDS
from earwitness.formats import read_predictions
from earwitness.formats.mark_keys import MarkKey, read_key
from earwitness.pipeline.inputs import Inputs
from earwitness.pipeline.probing import cases_of, probed
from earwitness.probes import orthography
from earwitness.probes.interface import Settings
from earwitness.probes.marks.claims import trials_of
from earwitness.probes.marks.leanings import sightings
from earwitness.stats.verdicts import PROOF_ALPHA, decide
from earwitness.text.families import load_spellings

SYSTEMS = "predictions/librispeech-test-clean-raw"
PEOPLE = "predictions/librispeech-test-clean-people"
ALPHA = DEFAULT_THRESHOLDS.alpha
LEVELS = (0.5, 0.05, 0.01, 0.001)
SHARES = (0.03, 0.05, 0.1, 0.2, 1 / 3)


def under_keys(corpus, draws):
    """The corpus's marks, with one copy for each of so many seeded keys."""
    with tempfile.TemporaryDirectory() as folder:
        rows = [{"id": clip.id, "text": clip.reference} for clip in corpus.clips]
        earwitness.mark_corpus(rows, Path(folder, "key"), Path(folder, "out"))
        (marking,) = read_key(Path(folder, "key")).markings.values()
    keys = (MarkKey(Random(seed).randbytes(32)) for seed in range(draws))
    copies = [key.copy(key.add(marking), None) for key in keys]
    numbers = {clip: number for number, sentence in enumerate(marking.sentences) for clip in sentence.clips}
    print(f"{sum(len(each.places) for each in marking.sentences)} marks in {len(numbers)} clips")
    return CorpusMarks("", marking.sentences, numbers, copies)


def texts_of(marks, choices):
    return {clip: marks.sentences[number].spelt(choices[number]) for clip, number in marks.numbers.items()}


def with_references(predictions, texts):
    clips = tuple(replace(clip, reference=texts.get(clip.id, clip.reference)) for clip in predictions.corpus.clips)
    return replace(predictions, corpus=replace(predictions.corpus, clips=clips))


def keys(data, draws):
    (real,) = read_predictions([data / SYSTEMS], warn=lambda _: None)
    marks = under_keys(real.corpus, draws)
    p_values = {}
    for model, seen in sightings(marks, real.corpus, real.hypotheses).items():
        own = p_values[model] = [trial.p for trial in trials_of(marks, seen, None)]
        below = "  ".join(f"p<{level}: {sum(p < level for p in own):3}" for level in LEVELS)
        print(f"{model:26} {below}  too small by KS: p={kstest(own, 'uniform', alternative='greater').pvalue:.2f}")
    excesses = []
    for level in (ALPHA, PROOF_ALPHA):
        alarms = sum(min(own) * len(own) < level for own in zip(*p_values.values(), strict=True))
        excesses.append(binomtest(alarms, draws, level, alternative="greater").pvalue)
        print(f"Audits with a corrected p under {level}: {alarms} of {draws}. Too many: p={excesses[-1]:.2f}")
    pooled = [p for own in p_values.values() for p in own]
    print(
        f"Of {len(pooled):,} p-values:",
        *(f"{sum(p < level for p in pooled) / len(pooled):.2%} under {level}." for level in LEVELS),
    )
    least = min(kstest(own, "uniform", alternative="greater").pvalue for own in p_values.values())
    return min(excesses) > ALPHA and least * len(p_values) > ALPHA


def copiers(data, draws):
    """Each draw takes the next real system and a new key, and is corrected as one of 15 systems."""
    (real,) = read_predictions([data / SYSTEMS], warn=lambda _: None)
    marks, honest = under_keys(real.corpus, draws), list(real.hypotheses.values())
    for share in SHARES:
        p_values = []
        for seed, copy in enumerate(marks.copies):
            marked = texts_of(marks, copy.choices)
            known = Random(seed).sample(real.corpus.clips, round(share * len(real.corpus.clips)))
            own = {**honest[seed % len(honest)], **{clip.id: marked.get(clip.id, clip.reference) for clip in known}}
            (trial,) = trials_of(replace(marks, copies=[copy]), sightings(marks, real.corpus, {"": own})[""], None)
            p_values.append(min(trial.p * (len(honest) + 1), 1))
        flags = "  ".join(f"p<{level:g}: {sum(p < level for p in p_values):3}" for level in (PROOF_ALPHA, 1e-6))
        print(
            f"{share:4.0%} of the clips  {flags} of {draws}  median {median(p_values):.0e}  worst {max(p_values):.0e}"
        )
    return max(p_values) < 1e-6


def wer_shift(corpus, hypotheses, marked, normalizer):
    """The change in errors, in points of the corpus's words."""
    errors = 0
    for clip in (clip for clip in corpus.clips if marked.get(clip.id, clip.reference) != clip.reference):
        own = hypotheses.get(clip.id, "")
        before, after = (
            earwitness.word_errors(text, own, normalizer=normalizer) for text in (clip.reference, marked[clip.id])
        )
        errors += after.errors - before.errors
    return 100 * errors / sum(len(clip.reference.split()) for clip in corpus.clips)


def harm(data, draws):
    (everyone,) = read_predictions([data / SYSTEMS, data / PEOPLE], warn=lambda _: None)
    marks = under_keys(everyone.corpus, draws)
    extremes = [texts_of(marks, [[side] * len(each.places) for each in marks.sentences]) for side in (0, 1)]
    (real,) = read_predictions([data / SYSTEMS], warn=lambda _: None)
    changed, pairs = Counter(), Counter()
    for model, own in everyone.hypotheses.items():
        kind = "systems" if model in real.hypotheses else "people"
        for clip in own.keys() & marks.numbers.keys():
            first, second = (earwitness.word_errors(texts[clip], own[clip]) for texts in extremes)
            pairs[kind] += 1
            changed[kind] += (first.errors, first.reference_words) != (second.errors, second.reference_words)
    for kind, count in pairs.items():
        print(f"Transcripts by {kind} whose fair count differs between the spellings: {changed[kind]} of {count:,}")

    published = texts_of(marks, marks.copies[0].choices)
    for name in ("fair", "whisper", "leaderboard"):
        shifts = [wer_shift(real.corpus, own, published, name) for own in real.hypotheses.values()]
        print(f"Under {name}, one key moves the systems' WERs by {min(shifts):+.3f} to {max(shifts):+.3f} points")

    figures = []
    for predictions in (with_references(real, published), real):
        (case,) = cases_of(Inputs((predictions,)), Settings(), lambda _: None)
        rows = decide(probed(case, ["disagreement", "memorisation"]).claims, ALPHA)
        figures.append([(row.measure, row.model, row.numerator, row.denominator, row.verdict) for row in rows])
    moved = [pair for pair in zip(*figures, strict=True) if pair[0] != pair[1]]
    print(
        f"Rows of disagreement and memorisation that marks change: {len(moved)} of {len(figures[0])}", *moved, sep="\n"
    )

    spellings, verdicts, alarms = load_spellings("en"), Counter(), 0
    for copy in marks.copies:
        spelling = orthography.Spelling(with_references(real, texts_of(marks, copy.choices)), lambda _: spellings)
        rows = decide(orthography.probe(spelling, [], DEFAULT_THRESHOLDS, case.peers_of)[0].claims, ALPHA)
        verdicts.update(row.verdict for row in rows)
        alarms += any(row.verdict == "flagged" for row in rows)
    print(f"Orthography alone, without the key: any flag in {alarms} of {draws} audits. Verdicts: {dict(verdicts)}")
    is_quiet = binomtest(alarms, draws, ALPHA, alternative="greater").pvalue > ALPHA
    return not changed["systems"] and all(one[-1] == other[-1] for one, other in moved) and is_quiet


def main():
    experiments = {"keys": keys, "copiers": copiers, "harm": harm}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=100)
    arguments = parser.parse_args()
    return 0 if experiments[arguments.experiment](arguments.data, arguments.draws) else 1


if __name__ == "__main__":
    sys.exit(main())
