"""Hold each model's guesses against each copy's choices, and claim the copy and readout that it matches best."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, Literal

from earwitness.core.errors import InputError
from earwitness.core.estimates import Estimate, Evidence, Observation
from earwitness.core.marks import CorpusMarks, MarkedCopy
from earwitness.core.messages import Message, Private, phrase, sentences
from earwitness.probes.findings import Findings, KeptAnswers, KeptPart, raw_context
from earwitness.probes.interface import Case
from earwitness.probes.marks import guesses, leanings
from earwitness.probes.marks.leanings import (
    LIKELIHOOD,
    MEASURE,
    NAME,
    SHOWN_DIGITS,
    TRANSCRIPTS,
    Leanings,
    MarkId,
    Sighted,
)
from earwitness.stats.contrasts import Contrast
from earwitness.stats.estimates import Subject, estimate
from earwitness.stats.signs import WeightedGuesses
from earwitness.stats.verdicts import PROOF_ALPHA, Check, Claim
from earwitness.text.raw import looks_normalised

SCHEMA = 1
CHANCE = 0.5
RULED_OUT = 0.25
"""A model is not flagged, rather than inconclusive, once it can't be repeating half of the marks."""
SIFTED_P = 1e-4

_MARKS = phrase("marks")
_READOUTS = {TRANSCRIPTS: phrase("transcripts"), LIKELIHOOD: phrase("likelihood")}
_METHOD = Message("mark_method", "one count for each mark; exact test of guesses weighted by departure from habit")
_NO_KEY = Message("no_key_for_model", "No key was given for this model and corpus. --marks would settle it.")
_NONE_READ = Message("no_marks_read", "It wrote neither spelling at any mark. Its raw transcripts would settle it.")
_SIFTED = Message(
    "marks_sifted",
    "But the clips that it has were chosen by their marks, as when files are joined by their references' spelling, so "
    "the p-value does not hold. Transcripts of all the clips, joined by id, would settle it.",
)
_ERASED = Message(
    "marks_erased", "But its transcripts look normalised, which erases most marks. Its raw ones would settle it."
)
_PROOF = Message("marks_prove", "So the marked text, or something derived from it, reached the model.")


@dataclass(frozen=True, slots=True)
class MarkTrial:
    """One readout of one model against one copy. It gives away none of the copy's choices, so a yardstick keeps it.

    `stands_for` counts the tests that it makes: itself, and any of the key's copies that were not to be tested. The
    copy `is_drawn` if it rests on a public value. The readout `is_erased` if a normaliser has been through it.
    """

    commitment: str
    recipient: str | None
    readout: Literal["transcripts", "likelihood"]
    agreed: int
    judged: int
    excluded: dict[str, int]
    p: float
    stands_for: int = 1
    is_sifted: bool = False
    is_drawn: bool = False
    is_erased: bool = False

    @property
    def copy(self) -> tuple[str, str | None]:
        return self.commitment, self.recipient


def examine(case: Case) -> Findings:
    marked = case.settings.marks.get(case.corpus.name, ())
    hypotheses = {model: case.predictions.hypotheses[model] for model in case.judged}
    seen = {marks.commitment: leanings.sightings(marks, case.corpus, hypotheses) for marks in marked}
    margins: Any = case.answers.get(NAME, {})

    level = min(case.settings.thresholds.alpha, PROOF_ALPHA) / max(len(case.judged), 1)
    is_raw = not looks_normalised(sentence.text for marks in marked for sentence in marks.sentences)

    findings, kept = Findings(notes=[_terms(marks) for marks in marked]), {}
    for model in case.judged:
        tried = {(*trial.copy, trial.readout): trial for trial in _earlier(case, model)}
        is_erased = is_raw and model not in margins and looks_normalised(hypotheses[model].values())
        for marks in marked:
            for trial in trials_of(marks, seen[marks.commitment][model], margins.get(model)):
                tried[*trial.copy, trial.readout] = replace(trial, is_erased=is_erased)
        trials = list(tried.values())
        kept[model] = KeptPart({"schema": SCHEMA, "trials": list(map(asdict, trials))})
        subject = Subject(MEASURE, model, case.corpus.name)
        findings.claims.append(_claim(subject, trials, level))
        findings.rows += (_row(subject, trial, trials) for trial in trials)
        if shown := _to_show(trials, level):
            for marks in (marks for marks in marked if marks.commitment == shown.commitment):
                findings.observations += _observations(case, model, marks, shown, seen[marks.commitment][model])
    findings.kept[NAME] = KeptAnswers(KeptPart(), kept)
    return findings


def trials_of(marks: CorpusMarks, seen: Sequence[Sighted], margins: leanings.Margins | None) -> Iterator[MarkTrial]:
    """One for each copy and readout."""
    written = leanings.by_transcripts(seen)
    surprises = guesses.departures(written.amounts, marks.sentences)
    readouts: dict[Any, tuple[Leanings, dict[MarkId, float]]] = {TRANSCRIPTS: (written, surprises)}
    if margins is not None:
        scored = leanings.by_likelihood(seen, marks.commitment, margins)
        surprises = guesses.on_one_scale(guesses.departures(scored.amounts, marks.sentences), marks.sentences)
        readouts[LIKELIHOOD] = scored._replace(amounts=surprises), surprises

    heard = {each.mark for each in seen if each.transcript is not None}
    for readout, (own, surprises) in readouts.items():
        weights = guesses.weights(surprises)
        test = WeightedGuesses(map(abs, weights.values()))
        sides = {mark: int(amount > 0) for mark, amount in own.amounts.items() if amount}
        excluded = dict(Counter(own.causes.values()) + Counter(no_leaning=len(own.amounts) - len(sides)))
        for copy in marks.copies:
            agreed = sum(side == _choice(copy, mark) for mark, side in sides.items())
            wrong = sum(abs(weight) for mark, weight in weights.items() if int(weight > 0) != _choice(copy, mark))
            stands_for = 1 + (marks.untested_copies if copy is marks.copies[0] else 0)
            counts = agreed, len(sides), excluded, test.p_value(wrong), stands_for
            is_sifted, is_drawn = _is_sifted(marks, copy, heard), marks.draw is not None
            yield MarkTrial(marks.commitment, copy.recipient, readout, *counts, is_sifted, is_drawn)


def _choice(copy: MarkedCopy, mark: MarkId) -> int:
    return copy.choices[mark[0]][mark[1]]


def _is_sifted(marks: CorpusMarks, copy: MarkedCopy, heard: set[MarkId]) -> bool:
    """Whether a part of the clips is no fair sample: the unmarked text, which owes nothing to the key, agrees too."""
    if len(heard) == sum(len(sentence.places) for sentence in marks.sentences):
        return False
    changed = 0
    for number, at in heard:
        sentence = marks.sentences[number]
        changed += copy.choices[number][at] != sentence.choice_at(sentence.places[at])
    return _coins(len(heard)).p_value(min(changed, len(heard) - changed)) < SIFTED_P


@cache
def _coins(count: int) -> WeightedGuesses:
    return WeightedGuesses([1] * count)


def _earlier(case: Case, model: str) -> list[MarkTrial]:
    if NAME not in case.kept or model not in case.kept[NAME].models:
        return []
    from pydantic import TypeAdapter

    facts = case.kept[NAME].models[model].facts
    try:
        trials = TypeAdapter(list[MarkTrial]).validate_python(facts.get("trials"))
    except ValueError:
        trials = None
    is_sound = all(0 <= one.agreed <= one.judged and 0 < one.p <= 1 <= one.stands_for for one in trials or ())
    if trials is None or facts.get("schema") != SCHEMA or not is_sound:
        raise InputError("The yardstick's tests of marks are damaged, or a newer release's. Run its audit again.")
    return trials


def _corrected(trial: MarkTrial, trials: Sequence[MarkTrial]) -> float:
    return min(trial.p * sum(each.stands_for for each in trials), 1.0)


def _best(trials: Sequence[MarkTrial]) -> MarkTrial:
    return min(trials, key=lambda trial: (not trial.judged, trial.p))


def _claim(subject: Subject, trials: Sequence[MarkTrial], level: float) -> Claim:
    if not trials:
        return Claim(Estimate(*subject, 0, 0, None, None, None), _MARKS, untested=_NO_KEY)
    best = _best(trials)
    row = _rate(subject, best)
    if row.value is None or row.low is None or row.high is None:
        return Claim(row, _MARKS, untested=_NONE_READ)

    limits = row.value - CHANCE, row.low - CHANCE, row.high - CHANCE
    contrast = Contrast(*limits, _corrected(best, trials), CHANCE, best.judged, math.inf, max(best.judged - 1, 1))
    check = Check(phrase("chance"), phrase("Its agreement exceeds chance by"), contrast, 0.0, RULED_OUT, is_exact=True)
    return Claim(
        row,
        _MARKS,
        (check,),
        tally=_tally(best, trials),
        if_flagged=sentences(_PROOF, _condition(best), _traced(trials, level)),
        obstacle=_ERASED if best.is_erased else None,
        excuse=_SIFTED if best.is_sifted else None,
    )


def _condition(trial: MarkTrial) -> Message:
    """It is part of the reason, so that it goes wherever the flag is shown."""
    event = phrase("its public value was drawn") if trial.is_drawn else phrase("the owner saw the model's output")
    template = "That holds if the commitment {start}… was published before {event}."
    return Message("marks_condition", template, start=Private(trial.commitment[:SHOWN_DIGITS]), event=event)


def _tally(best: MarkTrial, trials: Sequence[MarkTrial]) -> Message:
    copies = len({trial.copy for trial in trials})
    which = phrase("")
    if copies > 1:
        which = phrase(" of the copy that it matches best, among {copies:,}", copies=copies)
    template = "By its {readout}, it takes the key's spelling at {agreed:,} of {judged:,} marks{which}."
    readout = _READOUTS[best.readout]
    return Message("marks_agreed", template, readout=readout, agreed=best.agreed, judged=best.judged, which=which)


def _traced(trials: Sequence[MarkTrial], level: float) -> Message | None:
    """Name the best copy's recipient, and any other whose copy is a match too."""
    best = _best(trials)
    matches = [
        trial for trial in trials if trial is best or (_corrected(trial, trials) < level and not trial.is_sifted)
    ]
    names = list(dict.fromkeys(Private(trial.recipient) for trial in matches if trial.recipient))
    template = "It matches the {names:copy|copies} made for {names}."
    return Message("marks_traced", template, names=names) if names else None


def _rate(subject: Subject, trial: MarkTrial, group: str | None = None) -> Estimate:
    """The key draws each mark on its own, so marks are independent whoever speaks them."""
    items = [Observation(*subject, "", str(at), int(at < trial.agreed), 1) for at in range(trial.judged)]
    row = estimate(items, cluster_by="mark", group=group, subject=subject)
    return replace(row, excluded=trial.excluded, method=_METHOD)


def _row(subject: Subject, trial: MarkTrial, trials: Sequence[MarkTrial]) -> Estimate:
    group: str = trial.readout
    if len({each.commitment for each in trials if each.recipient == trial.recipient}) > 1:
        group = f"{trial.commitment[:SHOWN_DIGITS]}, {group}"
    if trial.recipient:
        group = f"{trial.recipient}, {group}"
    reason = Message("mark_p", "Alone, this test has p = {p:.2g}.", p=trial.p)
    return replace(_rate(subject, trial, group), reason=reason)


def _to_show(trials: Sequence[MarkTrial], level: float) -> MarkTrial | None:
    """Evidence quotes a copy's choices, and may go to the model's maker. Another's copy must not leak that way."""
    fit = [trial for trial in trials if trial.recipient is None or _corrected(trial, trials) < level]
    return _best(fit) if fit else None


def _observations(
    case: Case, model: str, marks: CorpusMarks, trial: MarkTrial, seen: Sequence[Sighted]
) -> Iterator[Observation]:
    """What the model wrote at each mark of each clip."""
    copy = next(copy for copy in marks.copies if copy.recipient == trial.recipient)
    clusters = case.corpus.clustering()[1]
    for (number, at), clip, transcript, written in seen:
        sentence, choices = marks.sentences[number], copy.choices[number]
        item = Observation(MEASURE, model, case.corpus.name, clip.id, clusters[clip.id], 0, 0, group=TRANSCRIPTS)
        if transcript is None or written is None:
            yield item._replace(excluded="no_hypothesis" if transcript is None else "neither_spelling")
            continue
        spellings = [place.spellings[choice] for place, choice in zip(sentence.places, choices, strict=True)]
        longer = sum(
            len(new) - (old.end - old.start) for new, old in zip(spellings[:at], sentence.places, strict=False)
        )
        text, start = sentence.spelt(choices), sentence.places[at].start + longer
        before, after = raw_context(text, start, start + len(spellings[at]))
        own = transcript[written.start : written.end]
        evidence = Evidence(before, spellings[at].strip(), None, own, after, text, transcript, clip.audio)
        yield item._replace(numerator=int(written.choice == choices[at]), denominator=1, evidence=evidence)


def _terms(marks: CorpusMarks) -> Message:
    """What a reader must check for a flag to be proof."""
    commitment = Private(marks.commitment)
    if marks.draw is None:
        return Message("marks_committed", "The marks have the commitment {commitment}.", commitment=commitment)
    template = (
        "The marks have the commitment {commitment}, and rest on the public value {value}. A flag holds only if that "
        "is the value of “{draw}”."
    )
    return Message("marks_drawn", template, commitment=commitment, value=Private(marks.value), draw=Private(marks.draw))
