"""Run the probes on each corpus, add the word error rates, and decide all the verdicts together. It needs only text."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from earwitness.core.corpus import MIN_CLUSTERS, Corpus, Predictions
from earwitness.core.estimates import Estimate, Observation
from earwitness.core.messages import Field, Message, Warn, phrase, sentences
from earwitness.core.probing import NOT_NEEDED
from earwitness.core.results import CorpusSummary, Corrector, Result
from earwitness.metrics.failures import count_outputs, unanswered
from earwitness.metrics.wer import Missing, observe_words
from earwitness.pipeline.inputs import Inputs, PanelCorrections
from earwitness.pipeline.summary import summary
from earwitness.probes import PROBES
from earwitness.probes.findings import Findings, set_aside
from earwitness.probes.interface import Case, Settings
from earwitness.stats.estimates import estimate, ranked_errors
from earwitness.stats.verdicts import Claim, decide, unit_in_words
from earwitness.text.alternatives import carried_over
from earwitness.text.normalize import Normalizer

_FAULTS_OF_THE_CORPUS = ("no_audio", "unreadable_audio", "empty_audio")


@dataclass(frozen=True, slots=True)
class ProbePlan:
    """The names of the probes to run, their settings, and how WER is scored."""

    probes: Collection[str]
    settings: Settings
    normalizer: Normalizer
    missing: Missing


class _Accuracy:
    """Scores one corpus. A clip whose audio can't be read is left out; one that a model fails on counts as missing.

    A model that was `spared` some clips has no WER, since the rest were chosen for their words.
    """

    def __init__(self, predictions: Predictions, inputs: Inputs, plan: ProbePlan) -> None:
        self.predictions, self._plan = predictions, plan
        self._causes = inputs.failures.get(predictions.corpus.name, {})
        self.failures = {key: cause for key, cause in self._causes.items() if cause != NOT_NEEDED}
        self.spared = Counter(model for (model, _), cause in self._causes.items() if cause == NOT_NEEDED)
        self.observations = self._score(predictions)

    def official(self) -> list[Estimate]:
        return self._ranked(self.observations, "wer")

    def corrected(self, references: Mapping[str, str]) -> list[Estimate]:
        corpus = self.predictions.corpus
        edited = tuple(
            replace(clip, reference=carried_over(clip.reference, references[clip.id]))
            for clip in corpus.clips
            if references[clip.id] != clip.reference
        )
        again = self._score(replace(self.predictions, corpus=replace(corpus, clips=edited)))
        # The edited clips alone could be clustered in another way than the whole corpus is.
        clusters = corpus.clustering()[1]
        changed = {(item.model, item.clip): item._replace(cluster=clusters[item.clip]) for item in again}
        return self._ranked((changed.get((item.model, item.clip), item) for item in self.observations), "wer_corrected")

    def as_control_of(self, audited: Predictions) -> list[Estimate]:
        rows = (row for row in self.official() if row.model in audited.hypotheses)
        return [replace(row, corpus=audited.corpus.name, group="held-out", rank=None) for row in rows]

    def failure_rates(self) -> Findings:
        return failure_rates(self.predictions.corpus, self._causes)

    def warn_of_gaps(self, warn: Warn) -> None:
        corpus, clips = self.predictions.corpus, len(self.predictions.corpus.clips)
        template = (
            "{model} has no hypothesis for {gaps:,} of the {clips:,} clips of {corpus}. "
            "They {effect}, and the probes pass over them."
        )
        as_empty, left_out = phrase("count as empty in its WER (see --missing)"), phrase("are left out of its WER")
        effect = as_empty if self._plan.missing == "empty" else left_out
        for model, texts in self.predictions.hypotheses.items():
            absent = [clip.id for clip in corpus.clips if clip.id not in texts]
            if gaps := sum(not (self._corpus_fault(model, one) or corpus.is_unmatched(model, one)) for one in absent):
                fields: dict[str, Field] = {"model": model, "gaps": gaps, "clips": clips, "corpus": corpus.name}
                warn(Message("hypotheses_missing", template, **fields, effect=effect))

    def _corpus_fault(self, model: str, clip_id: str) -> str | None:
        cause = self._causes.get((model, clip_id))
        return cause if cause in (*_FAULTS_OF_THE_CORPUS, NOT_NEEDED) else None

    @cached_property
    def _outputs(self) -> dict[str, dict[str, int]]:
        clips = {clip.id for clip in self.predictions.corpus.clips}
        counts = {}
        for model in self.predictions.hypotheses:
            failed = {clip for failing, clip in self.failures if failing == model}
            counts[model] = count_outputs(unanswered(self.predictions, model, failed), clips)
        return counts

    def _score(self, predictions: Predictions) -> list[Observation]:
        return observe_words(predictions, self._plan.normalizer, missing=self._plan.missing)

    def _ranked(self, observations: Iterable[Observation], measure: str) -> list[Estimate]:
        items = []
        for item in observations:
            if item.model in self.spared:
                continue
            fault = self.failures and self._corpus_fault(item.model, item.clip)
            items.append(set_aside(item, fault) if fault else item)
        corpus = self.predictions.corpus
        rows = ranked_errors(items, measure, corpus.name, corpus.clustering()[0])
        return [replace(row, outputs=self._outputs[row.model]) for row in rows]


def failure_rates(corpus: Corpus, failures: Mapping[tuple[str, str], str]) -> Findings:
    """A row for each model that failed on any clip, and an observation, grouped by cause, for each such clip."""
    cluster_by, clusters = corpus.clustering()
    findings = Findings()
    for model in dict.fromkeys(model for (model, _), cause in failures.items() if cause != NOT_NEEDED):
        items = []
        for clip in corpus.clips:
            cause = failures.get((model, clip.id))
            if cause == NOT_NEEDED:
                continue
            place = (model, corpus.name, clip.id, clusters[clip.id])
            items.append(Observation("failure_rate", *place, int(bool(cause)), 1, group=cause))
        findings.observations += [item for item in items if item.numerator]
        findings.rows.append(estimate(items, cluster_by=cluster_by))
    return findings


def examine(inputs: Inputs, plan: ProbePlan, warn: Warn) -> Result:
    """Turn hypotheses into a result."""
    return decided(find_all(inputs, plan, warn), inputs, plan)


def find_all(inputs: Inputs, plan: ProbePlan, warn: Warn) -> dict[Case, Findings]:
    cases = cases_of(inputs, plan.settings, warn)
    return {case: findings_in(case, inputs, plan) for case in cases[: len(inputs.audited)]}


def claims_in(found: Mapping[Case, Findings]) -> list[Claim]:
    return [claim for findings in found.values() for claim in findings.claims]


def decided(found: Mapping[Case, Findings], inputs: Inputs, plan: ProbePlan) -> Result:
    return result_from(found, inputs, decide(claims_in(found), plan.settings.thresholds.alpha))


def result_from(found: Mapping[Case, Findings], inputs: Inputs, verdicts: Sequence[Estimate]) -> Result:
    everything, corpora, corrected = Findings(), [], {}
    for case, findings in found.items():
        everything.extend(findings)
        corpora.append(replace(_summary(case.corpus, findings), corrected_by=_corrector(case)))
        if findings.corrected:
            corrected[case.corpus.name] = findings.corrected
    if inputs.held_out:
        corpora.append(replace(summary(inputs.held_out.corpus), held_out=True))
    return Result(
        "audit",
        estimates=(*verdicts, *everything.rows),
        corpora=tuple(corpora),
        observations=tuple(everything.observations),
        edits=tuple(everything.edits),
        corrected=corrected,
        masks=tuple(everything.masks),
    )


def cases_of(inputs: Inputs, settings: Settings, warn: Warn) -> list[Case]:
    """One case for each corpus, with any held-out one last."""
    cases = []
    for predictions in inputs.everything:
        name = predictions.corpus.name
        case = Case(
            predictions=predictions,
            settings=settings,
            warn=warn,
            corrected=inputs.corrected.get(name),
            corrected_by_panel=isinstance(inputs.corrected.get(name), PanelCorrections),
            decisions=[decision for decision in inputs.decisions if decision.corpus == name],
            review=inputs.review.of(name),
            answers=answers_on(name, inputs),
            kept={probe: found[name] for probe, found in inputs.kept.items() if name in found},
        )
        cases.append(case)
    link(cases[: len(inputs.audited)], cases[-1] if inputs.held_out else None)
    return cases


def answers_on(corpus: str, inputs: Inputs) -> dict[str, object]:
    return {probe: found[corpus] for probe, found in inputs.answers.items() if corpus in found}


def link(audited: Sequence[Case], held_out: Case | None) -> None:
    """Let each audited case know of the others, and of the held-out one."""
    everything = [*audited, held_out] if held_out else audited
    for case in audited:
        case.held_out = held_out
        case.others = [other for other in everything if other is not case]


def findings_in(case: Case, inputs: Inputs, plan: ProbePlan) -> Findings:
    """The WERs are those of the models in `inputs`, which leave out a newcomer's peers."""
    for member in plan.settings.panel:
        if member not in case.predictions.hypotheses:
            template = "The panel member {model} has no predictions on {corpus}."
            case.warn(Message("panel_member_absent", template, model=member, corpus=case.corpus.name))
    accuracy = _Accuracy(inputs.part(case.corpus.name), inputs, plan)
    accuracy.warn_of_gaps(case.warn)
    case.word_errors = [*case.word_errors, *accuracy.observations]

    findings = Findings(rows=accuracy.official())
    findings.extend(accuracy.failure_rates())
    if accuracy.spared:
        template = (
            "{clips:,} clips were not transcribed, since no probe needed them, so there is no WER for {models:,}. "
            "Leave out --probe to get it."
        )
        spared = accuracy.spared
        findings.notes.append(Message("clips_spared", template, clips=max(spared.values()), models=list(spared)))
    if inputs.held_out:
        findings.rows += _Accuracy(inputs.held_out, inputs, plan).as_control_of(case.predictions)
    findings.extend(probed(case, plan.probes))
    if findings.corrected:
        findings.rows += accuracy.corrected(findings.corrected)
    return findings


def probed(case: Case, names: Collection[str]) -> Findings:
    """What these probes find, with no word error rates."""
    findings = Findings()
    for probe in PROBES:
        if probe.name in names:
            findings.extend(probe.examine(case))
    if any(claim.checks for claim in findings.claims):
        for family in case.readings.kinship.families():
            template = "These make nearly the same mistakes, so they share one vote: {models:,}."
            findings.notes.append(Message("near_copies", template, models=family))
    findings.claims = [_in_context(claim, case) for claim in findings.claims]
    return findings


def _in_context(claim: Claim, case: Case) -> Claim:
    # An exact test holds for any voices, and stays exact only if each near-copy counts as a test of its own.
    if all(check.is_exact for check in claim.checks):
        return claim
    caveat = sentences(claim.caveat, _few_voices(case.corpus))
    return replace(claim, caveat=caveat, family=case.readings.kinship.speaker[claim.row.model])


def _few_voices(corpus: Corpus) -> Message | None:
    speakers = {clip.speaker for clip in corpus.clips}
    if None in speakers or len(speakers) >= MIN_CLUSTERS:
        return None
    template = "With fewer than {speakers} speakers, the finding holds for these voices only."
    return Message("few_voices", template, speakers=MIN_CLUSTERS)


def _corrector(case: Case) -> Corrector:
    if case.corrected is not None and not case.corrected_by_panel:
        return "person"
    return "review" if case.decisions or case.review.reviewed else "panel"


def _summary(corpus: Corpus, findings: Findings) -> CorpusSummary:
    plain = summary(corpus)
    unit = unit_in_words(plain.cluster_by)
    template = "Intervals are clustered by {unit} ({count:,})."
    clustering = Message("clustering", template, unit=unit, count=plain.clusters)
    if plain.cluster_by == "clip":
        template = "Speakers are not known, so they can be too narrow if a few voices dominate."
        clustering = sentences(clustering, _few_voices(corpus) or Message("speakers_unknown", template))
    return replace(plain, panel=findings.panel, counts=findings.counts, notes=(*findings.notes, clustering))
