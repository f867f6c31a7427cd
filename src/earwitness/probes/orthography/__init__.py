"""Orthographic switching: two spellings sound the same, so does the model's choice follow the benchmark's?

Controls: the same word where a reference spells it the other way, in this corpus or another, and the model's peers
at the same places. Uses that grammar, a normaliser, the register or the text's age decides are not compared.
Denominator: for each spelling with both arms, the correctly heard uses of the arm that the model matches worse.
A fixed habit scores 0 on that, and well on `rendering_agreement`, which counts every correctly heard use.
It cannot prove that a model saw the test set: an accent or a subject can also cue a spelling.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from earwitness.core.corpus import Clip, Predictions
from earwitness.core.estimates import Estimate, Observation
from earwitness.core.messages import Message
from earwitness.probes.findings import Findings, KeptAnswers, KeptPart, effect_in_points, excess_in_words
from earwitness.probes.interface import Case, Companion, Probe, Supplies
from earwitness.probes.orthography.claims import AGREEMENT, MIN_USES, PEERS, probe
from earwitness.probes.orthography.switching import MEASURE, Spelling
from earwitness.text.families import Spellings, load_spellings
from earwitness.text.marks import is_copy
from earwitness.text.raw import looks_normalised

__all__ = ["MEASURE", "PROBE", "Spelling", "probe"]

NAME = "orthography"


def _spellings(case: Case) -> Callable[[Clip], Spellings]:
    tables = cache(lambda language: load_spellings(language, case.settings.families))
    return lambda clip: tables(clip.language or case.settings.language)


def _unmarked(case: Case) -> dict[str, str]:
    """By clip id, the references that a key has respelt, as they were before. A yardstick remembers them."""
    kept = case.kept[NAME].shared.clips if NAME in case.kept else {}
    texts = {clip_id: text for clip_id, text in kept.items() if isinstance(text, str)}
    references = {clip.id: clip.reference for clip in case.corpus.clips}
    for marks in reversed(case.settings.marks.get(case.corpus.name, ())):
        for clip_id, number in marks.numbers.items():
            sentence, reference = marks.sentences[number], references.get(clip_id, "")
            if reference != sentence.text and is_copy(reference, sentence):
                texts[clip_id] = sentence.text
    return texts


def _before_marking(case: Case) -> Predictions:
    """A key's choices are not the benchmark's conventions, and following them is for the marks probe to find."""
    if not (texts := _unmarked(case)):
        return case.predictions
    clips = tuple(replace(clip, reference=texts.get(clip.id, clip.reference)) for clip in case.corpus.clips)
    return replace(case.predictions, corpus=replace(case.corpus, clips=clips))


def _places(case: Case) -> dict[str, float]:
    return Spelling(_before_marking(case), _spellings(case)).open_choices()


def _examine(case: Case) -> Findings:
    spellings = _spellings(case)
    others = [Spelling(_before_marking(other), spellings) for other in case.others]
    own = Spelling(_before_marking(case), spellings)
    findings, one_arm = probe(own, others, case.settings.thresholds, case.peers_of)
    if one_arm:
        case.warn(one_arm)
    if unmarked := _unmarked(case):
        findings.kept[NAME] = KeptAnswers(KeptPart(clips=unmarked), dict.fromkeys(case.judged, KeptPart()))
    return findings


def _lacks(supplies: Supplies) -> Message | None:
    if all(looks_normalised(clip.reference for clip in corpus.clips) for corpus in supplies.corpora):
        return Message(
            "references_normalised",
            "The text is already normalised, which rules out the spelling probe (orthography). "
            "It needs raw references and raw model output.",
        )
    return None


def _finding(row: Estimate) -> str:
    beyond = " more than its peers do" if (row.control or "").startswith(PEERS) else ""
    return f"changes its spelling with the references', by {excess_in_words(row)}{beyond}"


def _untested(row: Estimate) -> str | None:
    """A family with one arm is named only if the model stands out from its peers there."""
    if not row.reason or row.denominator < MIN_USES or (row.effect_low or 0) <= 0:
        return None
    excess = effect_in_points(row)
    return f"in “{row.group}” (matched in {row.numerator:,}/{row.denominator:,} uses, {excess} on its peers)"


def _is_example(item: Observation) -> bool:
    """The switch rate counts only one of the two spellings, but it takes both to see a switch."""
    place = item.evidence
    return item.excluded == "better_arm" and bool(place and place.written.casefold() == place.reference.casefold())


PROBE = Probe(
    name=NAME,
    measure=MEASURE,
    examine=_examine,
    lacks=_lacks,
    options=("families", "min_excess", "switching_effect", "panel", "held_out", "marks"),
    places=_places,
    # A flag can rest on one rare family, which a sample would miss.
    clears_early=False,
    catches="copied spellings",
    title="Orthography",
    rate="Switch rate",
    question="Does its spelling follow the benchmark's?",
    background=(
        "“Mr” and “mister” sound the same, so nothing spoken says which one a reference uses. "
        "A fixed habit is innocent. Changing spelling in step with the references may have been learnt."
    ),
    method="The switch rate is how often a model matches the reference, on the spelling that it matches least.",
    topic="switching spelling",
    finding=_finding,
    followed="Spelled it as the reference does",
    resisted="Used the other spelling",
    terms={
        "decided_by_grammar": "Grammar allows only one spelling there.",
        "decided_by_age": "Old books write one spelling and new text the other, as with “to-day”.",
        "misheard": "The model wrote neither spelling.",
        "one_arm": "The references use only one of the two spellings.",
        "better_arm": "The spelling that the model matches more often. It counts in the test, but not in the rate.",
    },
    companion=Companion(
        AGREEMENT,
        "Agreement",
        "Agreement is the share of correctly heard words that are written as the reference writes them. "
        "A fixed habit scores well on it, so it has no verdict. "
        "A family that has a figure of its own is untested, and its effect is the excess over the model's peers.",
        _untested,
    ),
    is_example=_is_example,
)
