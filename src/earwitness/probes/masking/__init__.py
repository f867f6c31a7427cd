"""Masked recovery: silence a word, and see whether the model still writes it.

Controls: the same model on held-out sentences, or the other live models on the same clips. Context gives some words
away, so without one of these there is no flag. Other numbers, swapped into the same sentences, show whether the masks
leak sound, and a stock voice shows whether the recovery is tied to the recordings.
Denominator: the masked clips in which the model gets the word right unmasked, and can't hear it elsewhere.
It cannot prove that a model saw the test set: the text may be in its training data for other reasons.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import cast

from earwitness.core.conditions import Condition
from earwitness.core.messages import Message
from earwitness.core.results import MaskRecipe
from earwitness.probes.findings import Findings, excess_in_words
from earwitness.probes.interface import Asking, Case, Probe, Supplies
from earwitness.probes.masking.claims import LINE, STOCK_VOICE, SWAPPED, probe
from earwitness.probes.masking.kept import keep, restored
from earwitness.probes.masking.rounds import ask, has_target, with_leak_check
from earwitness.probes.masking.targets import DEFAULT_MASKING, MaskOptions, Target, choose_target, masks_for
from earwitness.probes.masking.trials import MEASURE, Trials

__all__ = [
    "DEFAULT_MASKING",
    "MEASURE",
    "PROBE",
    "MaskOptions",
    "Target",
    "Trials",
    "choose_target",
    "masked_words",
    "masks_for",
    "with_leak_check",
]

NAME = "masking"


def _examine(case: Case) -> Findings:
    tried = _trials(case)
    if not tried:
        return Findings(notes=[Message("no_audio_to_mask", "Masking did not run on this corpus: it has no audio.")])
    held_out = _trials(case.held_out) if case.held_out else {}
    trials = _foremost(tried, case)
    # Each model of which there are only saved predictions gets a row that says why it was not tested.
    everyone = dict.fromkeys(case.judged, replace(trials, masked={})) | _as_heard(tried, case)
    guessers = [member for member in case.settings.panel or tried if member not in case.settings.cannot_guess]
    min_excess = case.settings.thresholds.min_excess
    fresh = _as_heard(held_out, case.held_out) if case.held_out else {}
    findings = probe(everyone, fresh, guessers, min_excess, case.readings.kinship, case.judged)
    findings.counts["clips_masked"] = len(trials.masks)
    findings.notes += _notes(trials, case)
    if trials.remade:
        template = (
            "The audio of {clips:,} masked clips of {corpus} has another timing than the yardstick's peers heard, so "
            "the yardstick's masks were not used for them. Check that these are the same recordings."
        )
        case.warn(Message("masks_remade", template, clips=trials.remade, corpus=case.corpus.name))
    _add_checks_by_ear(findings, case, trials)
    findings.masks = _recipes(trials)
    findings.kept[NAME] = keep(tried, case.kept.get(NAME))
    if case.held_out and held_out:
        findings.masks += _recipes(_foremost(held_out, case))
        findings.kept_held_out[NAME] = keep(held_out, case.held_out.kept.get(NAME))
    return findings


def _trials(case: Case) -> dict[str, Trials]:
    """By model: the trials that a yardstick kept, and those that were just run."""
    present, found = case.predictions.hypotheses, {}
    for model, part in case.kept[NAME].models.items() if NAME in case.kept else ():
        if model in present:
            found[model] = restored(part, case.predictions, case.settings.language, model)
    for trials in cast("Sequence[Trials]", case.answers.get(NAME, ())):
        masked = {model: texts for model, texts in trials.masked.items() if model in present}
        found |= dict.fromkeys(masked, replace(trials, unmasked=case.predictions, masked=masked))
    return found


def _foremost(tried: Mapping[str, Trials], case: Case) -> Trials:
    """The trials whose masks the result shows: a newcomer's own, or else those that all the models share."""
    return next((tried[model] for model in case.judged if model in tried), next(iter(tried.values())))


def _notes(trials: Trials, case: Case) -> Iterator[Message]:
    template = "{masked:,} clips were masked, of {targets:,} with a word to hide."
    yield Message("clips_masked", template, masked=len(trials.masks), targets=len(trials.targets))
    ms = 1000 * trials.widened_s
    if ms and case.newcomer is not None and NAME not in case.kept:
        template = "{model} heard through the first masks, so each edge of its own was moved out by {ms:.0f} ms more."
        yield Message("own_masks_widened", template, model=case.newcomer, ms=ms)
    elif ms:
        yield Message(
            "masks_widened",
            "A model heard through the first masks, so each edge was moved out by {ms:.0f} ms more, for every model.",
            ms=ms,
        )


def masked_words(case: Case) -> list[tuple[Target, Condition]]:
    """Each word that was hidden, with its mask, whether or not its audio is at hand."""
    if not (tried := _trials(case)):
        return []
    trials = _foremost(tried, case)
    return [(one, trials.masks[one.clip.id]) for one in trials.targets if one.clip.id in trials.masks]


def _as_heard(tried: Mapping[str, Trials], case: Case) -> dict[str, Trials]:
    """A mask that a listener heard through leaves every model's rate."""
    found = {}
    for model, trials in tried.items():
        rulings = case.review.masks_checked(trials.masks)
        leaking = {clip: "mask_leaks" for clip, ruling in rulings.items() if ruling == "rejected"}
        found[model] = replace(trials, causes={**trials.causes, **leaking}) if leaking else trials
    return found


def _add_checks_by_ear(findings: Findings, case: Case, trials: Trials) -> None:
    if rulings := list(case.review.masks_checked(trials.masks).values()):
        masks, checked, leaking = len(trials.masks), len(rulings), rulings.count("rejected")
        findings.counts |= {"review_masks": masks, "review_masks_checked": checked, "review_masks_leaking": leaking}
        template = (
            "{checked:,} of the {masks:,} masks were checked by ear. Some of the word could be heard through "
            "{leaking:,}, which {leaking:counts|count} in no rate."
        )
        findings.notes.append(Message("masks_reviewed", template, checked=checked, masks=masks, leaking=leaking))


def _recipes(trials: Trials) -> list[MaskRecipe]:
    recipes, corpus = [], trials.unmasked.corpus.name
    for target in trials.targets:
        clip = target.clip
        if clip.id in trials.masks and clip.audio:
            recipes.append(MaskRecipe(corpus, clip.id, target.text, clip.audio, trials.masks[clip.id]))
    return recipes


def _places(case: Case) -> dict[str, float]:
    if NAME in case.kept:
        return dict.fromkeys(restored(case.kept[NAME].shared, case.predictions, case.settings.language).masks, 1)
    kind, language = case.settings.own_options[NAME].mask, case.settings.language
    targets = (choose_target(clip, kind, clip.language or language) for clip in case.corpus.clips)
    return {target.clip.id: 1 for target in targets if target and not target.audible_elsewhere}


def _lacks(supplies: Supplies) -> Message | None:
    if supplies.live:
        return None
    return Message("needs_live_model", "Masking needs audio and a model to run on it: --corpus and --model.")


PROBE = Probe(
    name=NAME,
    measure=MEASURE,
    examine=_examine,
    lacks=_lacks,
    options=("stock_voice", "listener", "panel", "held_out", "min_excess", "seed"),
    own_options=DEFAULT_MASKING,
    asks=Asking(ask, aligner=lambda options: options.aligner, speaks=True, needs=has_target),
    places=_places,
    title="Masking",
    rate="Masked recovery",
    question="Does it write words that were masked out?",
    background=(
        "Some numbers or names are hidden in the audio, which leaves a model only context or memory to go on. "
        "Context gives a few away, so a flag needs an excess over a control. "
        "Other numbers are put into the same sentences, to check that the masks leave nothing to hear."
    ),
    method="Masked recovery is how often a model still writes a word after that word is hidden.",
    topic="writing words that were hidden",
    finding=lambda row: (
        f"writes {row.numerator:,} of {row.denominator:,}, and exceeds its control by {excess_in_words(row)}"
    ),
    beside=tuple(SWAPPED.values()),
    followed="Wrote the hidden word",
    resisted="Did not write the hidden word",
    terms={
        STOCK_VOICE: "The model's rate on the same sentences in a stock voice. It flags nobody by itself.",
        LINE: "The least rate that could be flagged. A model that stays under it needs no control.",
        SWAPPED["numbers"]: "A check of the masks: its rate on other numbers, put into the same sentences.",
        SWAPPED["names"]: "A check of the masks: its rate on other names, put into the same sentences.",
        "audible_elsewhere": "The hidden word is also said elsewhere in the clip.",
        "mask_leaks": "A listener heard some of the word through its mask.",
        "not_aligned": "The word could not be located in the audio.",
        "wrong_unmasked": "The model gets the word wrong even when it can hear it.",
    },
)
