"""Give each model a few clips at a time, judge it as a full audit would, and stop each probe at its first verdict."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from earwitness.core.corpus import Predictions
from earwitness.core.errors import InputError
from earwitness.core.estimates import Estimate
from earwitness.core.messages import Message, Warn, phrase, sentences
from earwitness.core.results import Result
from earwitness.features.audit.quick import words
from earwitness.features.audit.quick.schedule import Schedule, Stage
from earwitness.formats.joining.chunks import chunks_by_call
from earwitness.pipeline.inputs import Inputs, no_effect
from earwitness.pipeline.probing import ProbePlan, cases_of, failure_rates, probed, result_from
from earwitness.pipeline.yardstick import Measuring, Yardstick
from earwitness.pipeline.yardstick.freezing import yardstick_facts
from earwitness.pipeline.yardstick.judging import (
    frozen_notes,
    merge_findings,
    prepared_for,
    warn_if_places_moved,
)
from earwitness.probes import PROBES
from earwitness.probes.findings import Findings
from earwitness.probes.interface import Case, Probe
from earwitness.stats.sequential import at_look, row_at
from earwitness.stats.verdicts import Claim, Tested, decide

SEEMS_TO_COPY = 0.5
"""A model whose excess is this share of what a flag needs is given more of the most telling clips."""


class Hearer(Protocol):
    """Gives the inputs with the models' transcripts and the probes' answers added, as `live.LiveSession.hear` does."""

    def __call__(self, inputs: Inputs, models: Sequence[str], probes: Collection[str], *, speaks: bool) -> Inputs: ...


def check_quick(has_saved: bool, models: int, has_peers: bool, new_version: bool) -> None:
    if not models:
        raise no_effect("quick", "saved predictions are audited whole in seconds, and no model has to run.")
    if new_version:
        raise no_effect("quick", "a peer needs a transcript of every clip, so a new version can't be quick.")
    if has_saved and has_peers:
        raise InputError("--quick is for live models. Audit the saved predictions in a command of their own.")
    if not has_peers and (has_saved or models > 1):
        raise InputError(
            "A quick audit chooses its clips by what its peers wrote, so they must be audited first. "
            "Audit the other models with --out DIR, and then this one with --peers DIR --quick."
        )


class Glance(NamedTuple):
    """What one look showed of one model. `rows` are its verdict and what goes with a flag."""

    probe: Probe
    case: Case
    stage: Stage
    claim: Claim
    rows: list[Estimate]

    @property
    def verdict(self) -> Estimate:
        return self.rows[0]

    def findings(self) -> Findings:
        """The rows and the evidence behind the verdict, and what the probe finds in the corpus itself."""
        self.case.claims_only = False
        findings, model = probed(self.case, [self.probe.name]), self.verdict.model
        findings.rows = [_as_untried(row_at(row, self.stage.look)) for row in findings.rows if row.model == model]
        own = (item for item in findings.observations if item.model == model)
        findings.observations = [item for item in own if item.clip in self.stage.clips]
        return findings

    def reaches(self, share: float) -> bool:
        """Whether any excess is this share of what a flag needs."""
        return any(check.contrast.value >= share * check.flag_at for check in self.claim.checks)


class QuickAudit:
    """`inputs` are the corpora with their audio and no transcripts, joined to the yardstick if there is one."""

    def __init__(self, inputs: Inputs, yardstick: Yardstick | None, plan: ProbePlan, seed: int, warn: Warn) -> None:
        if any(chunks_by_call(part.corpus) for part in inputs.everything):
            raise InputError("These clips are chunks, which are judged only as whole calls. Leave out --quick.")
        self._inputs, self._yardstick, self._seed, self._warn = inputs, yardstick, seed, warn
        self._plan = replace(plan, settings=replace(plan.settings, quick=True))
        self._probes = [probe for probe in PROBES if probe.name in plan.probes]
        self._measuring: Measuring | None = None
        self._heard: dict[tuple[str, str], set[str]] = defaultdict(set)
        """By model and corpus."""
        self._failures: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)

    def run(self, models: Sequence[str], hear: Hearer) -> Result:
        return self._result(models, self.settle(models, hear))

    def settle(self, models: Sequence[str], hear: Hearer) -> list[Glance]:
        """Give the last look for each model, probe and corpus."""
        self._prepare(models)
        glances = []
        for model in models:
            for probe in self._probes:
                glances += self._settle(model, probe, hear)
        return glances

    def hear_all(self, models: Sequence[str], hear: Hearer) -> None:
        """Ask for all that `run` would if no verdict came early."""
        self._prepare(models)
        for model in models:
            for probe in self._probes:
                clips = {name: schedule.clips for name, schedule in self._planned(model, probe).items()}
                hear(self._cut_to(clips), [model], [probe.name], speaks=True)

    def _prepare(self, models: Sequence[str]) -> None:
        if self._yardstick:
            peers = prepared_for(self._yardstick, models, self._inputs, self._warn)
            self._measuring = Measuring(peers, self._plan, self._warn)

    def _planned(self, model: str, probe: Probe) -> dict[str, Schedule]:
        """A schedule for each corpus. A held-out one is heard whole at once, since every look needs its control.

        So are several corpora, if a clearance takes every clip: it may need the clips that another corpus lends.
        """
        cases = self._cases(model, self._inputs)
        held_out = [cases[0].held_out] if cases[0].held_out else []
        planned = {}
        for case in (*cases, *held_out):
            corpus = self._inputs.part(case.corpus.name).corpus
            at_once = case in held_out or (len(cases) > 1 and not probe.clears_early)
            planned[corpus.name] = Schedule(corpus, _places(probe, case), self._seed, probe, at_once=at_once)
        return planned

    def _settle(self, model: str, probe: Probe, hear: Hearer) -> list[Glance]:
        """Take looks until each corpus has its verdict."""
        planned = self._planned(model, probe)
        settled: dict[str, Glance] = {}
        while len(settled) < len(self._inputs.audited):
            glances = self._glances(model, probe, planned, settled, hear, speaks=False)
            if probe.asks and probe.asks.speaks and any(map(self._needs_voices, glances)):
                glances = self._glances(model, probe, planned, settled, hear, speaks=True)
            for glance in glances:
                name = glance.case.corpus.name
                schedule = planned[name]
                if not schedule.stage.settles(glance.verdict.verdict):
                    schedule.go_on(seems_to_copy=glance.reaches(SEEMS_TO_COPY))
                    continue
                # A peer that proves to be a near-copy of the model leaves the jury, and the others' places come in.
                places = _places(probe, glance.case)
                if not schedule.add(places):
                    settled[name] = _explained(glance, schedule, places)
        return [settled[part.corpus.name] for part in self._inputs.audited]

    def _glances(
        self,
        model: str,
        probe: Probe,
        planned: Mapping[str, Schedule],
        settled: Collection[str],
        hear: Hearer,
        *,
        speaks: bool,
    ) -> list[Glance]:
        """Hear the clips of each corpus's present stage, and look at those that have no verdict yet."""
        clips = {name: schedule.stage.clips for name, schedule in planned.items()}
        heard = hear(self._cut_to(clips), [model], [probe.name], speaks=speaks)
        self._note(model, heard)
        cases = [case for case in self._cases(model, heard) if case.corpus.name not in settled]
        return [self._look(model, probe, case, planned[case.corpus.name].stage) for case in cases]

    def _look(self, model: str, probe: Probe, case: Case, stage: Stage) -> Glance:
        case.claims_only = True
        claim = next((claim for claim in probed(case, [probe.name]).claims if claim.row.model == model), None)
        if claim is None:
            blank = Estimate(probe.measure, model, case.corpus.name, 0, 0, None, None, None)
            claim = Claim(blank, phrase("places"), untested=words.NO_PLACES)
        return Glance(probe, case, stage, claim, self._decided(claim, stage))

    def _decided(self, claim: Claim, stage: Stage) -> list[Estimate]:
        """The correction spans the yardstick's tests, and this model's other verdicts with as many as this one."""
        others = len(self._probes) * len(self._inputs.audited) - 1
        tests = [*(self._yardstick.tests if self._yardstick else ()), Tested("", "", "", others * len(claim.checks))]
        return decide([at_look(claim, stage.look)], self._plan.settings.thresholds.alpha, tests)

    def _needs_voices(self, glance: Glance) -> bool:
        """Stock voices are dear, so they wait until a verdict hangs on them.

        They can explain an excess away, and are of no use to a model that has none.
        """
        claim, row = glance.claim, glance.verdict
        if row.verdict == "not_flagged" or row.high is None:
            return False
        if glance.stage.kind == "all":
            return True
        unconditional = replace(claim, checks=tuple(replace(check, provisos=()) for check in claim.checks))
        return self._decided(unconditional, glance.stage)[0].verdict == "flagged"

    def _cut_to(self, clips: Mapping[str, Collection[str]]) -> Inputs:
        parts = []
        for part in self._inputs.everything:
            kept = tuple(clip for clip in part.corpus.clips if clip.id in clips[part.corpus.name])
            parts.append(Predictions(replace(part.corpus, clips=kept), {}))
        return self._inputs.with_each(parts)

    def _cases(self, model: str, heard: Inputs) -> list[Case]:
        """The whole of each audited corpus, with the model's transcripts of the clips of this look alone."""
        parts = []
        for whole, part in zip(self._inputs.everything, heard.everything, strict=True):
            parts.append(Predictions(whole.corpus, {model: part.hypotheses.get(model, {})}))
        inputs = heard.with_each(parts)
        if self._measuring:
            return self._measuring.cases(model, inputs)
        return cases_of(inputs, self._plan.settings, self._warn)[: len(inputs.audited)]

    def _note(self, model: str, heard: Inputs) -> None:
        for part in heard.everything:
            name = part.corpus.name
            self._heard[model, name].update(clip.id for clip in part.corpus.clips)
            self._failures[name] |= heard.failures.get(name, {})

    def _result(self, models: Sequence[str], glances: Sequence[Glance]) -> Result:
        """It carries no transcripts for a yardstick or a review, which would take the part for the whole."""
        found: dict[Case, Findings] = {}
        for case in self._cases(models[0], self._inputs):
            name, findings = case.corpus.name, Findings()
            for glance in glances:
                if glance.case.corpus.name == name:
                    merge_findings(findings, glance.findings())
            for model in models:
                heard = self._cut_to(defaultdict(set, {name: self._heard[model, name]})).part(name).corpus
                failures = {key: cause for key, cause in self._failures[name].items() if key[0] == model}
                findings.extend(failure_rates(heard, failures))
            counts, note = words.coverage(case.corpus, set().union(*(self._heard[model, name] for model in models)))
            findings.counts |= counts
            findings.notes += (
                [note, *frozen_notes(self._yardstick, models, self._inputs)] if self._yardstick else [note]
            )
            found[case] = findings
        verdicts = [glance.verdict for glance in glances]
        verdicts += [row for glance in glances for row in glance.rows[1:]]
        result = replace(result_from(found, self._inputs, verdicts), notice=words.NOTICE)
        if self._yardstick is None:
            return result
        warn_if_places_moved(self._yardstick, result, self._plan, self._warn)
        audited = {case.corpus.name for case in found}
        baselines = tuple(row for row in self._yardstick.baselines if row.corpus in audited)
        return replace(
            result, baselines=baselines, provenance={"yardstick": yardstick_facts(self._yardstick, "newcomers")}
        )


def _places(probe: Probe, case: Case) -> Mapping[str, float]:
    assert probe.places, "A quick audit skips the other probes."
    return probe.places(case)


def _as_untried(row: Estimate) -> Estimate:
    """To a probe, a clip that was passed over looks like one that the model had no answer for."""
    causes = {
        "clip_not_transcribed" if cause == "no_hypothesis" else cause: count for cause, count in row.excluded.items()
    }
    return replace(row, excluded=causes)


def _explained(glance: Glance, schedule: Schedule, places: Mapping[str, float]) -> Glance:
    """Add to the verdict's reason which clips it rests on."""
    verdict, useful, lacking = glance.verdict, len(schedule.clips), len(places.keys() - schedule.clips)
    stopped = words.stopped_at(schedule.stage, useful, lacking, verdict.verdict, reaches=glance.reaches(1))
    assert isinstance(verdict.reason, Message)
    explained = replace(_as_untried(verdict), reason=sentences(verdict.reason, stopped))
    return glance._replace(rows=[explained, *glance.rows[1:]])
