"""The allow-list. Each record is rebuilt field by field, so a new field stays out until it is named here."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from earwitness.core.conditions import MaskFill, MaskTarget
from earwitness.core.consent import HELD_BACK
from earwitness.core.corpus import MIN_CLUSTERS, Corpus
from earwitness.core.errors import FAILURE_KINDS, InputError
from earwitness.core.estimates import UNANSWERED, Estimate
from earwitness.core.messages import Message, sentences
from earwitness.core.results import CorpusSummary, Experiment, Result, SteeringSetting
from earwitness.releasing.groups import CONTROLS, IDENTIFYING, Groups, Slicer, speakers_of
from earwitness.releasing.names import public_names, released_facts
from earwitness.releasing.screen import WITHHELD, Screen

NOTICE = Message("released", "Released from private data: aggregates only.")

SCORING = ("normalizer", "normalizer_version", "equivalences_sha256", "language", "missing")
"""Settings that every release keeps as they are, since a leaderboard needs them to tell what can be compared."""
SETTINGS = (
    *("by", "limit", "quick", "seed", "panel", "probes", "conditions"),
    *("mask", "mask_fill", "mask_widening_s", "min_excess", "corrected_line", "switching_effect", "alpha"),
)
PROVENANCE = ("earwitness", "python", "created")
YARDSTICK_FACTS = ("digest", "version", "previous", "role", "tests", "peers", "without", "corpora")
MODEL_FACTS = ("revision", "precision", "engine")
_DIGEST = re.compile(r"(sha256:)?[0-9a-f]{40,64}")
_FIGURES = (
    *("numerator", "denominator", "value", "low", "high", "clusters", "rank", "verdict"),
    *("effect", "effect_low", "effect_high", "p_adjusted", "detectable"),
)
_CODE_NAME = re.compile(r"[a-z][a-z0-9_]*")
"""Measures and conditions of this shape are named in code or in a plan, and never after anything in a corpus."""

_CAUSES = (
    *("no reference", "reference not matched one to one", "empty reference", "does not apply", "no_hypothesis"),
    *("no duration or no time", "no_rendition", "unchecked_rendition", "unintelligible", "same_as_original"),
    *("likeness_unknown", "sounds_like_stock_voice", "unlike_the_speaker", "speaks_the_reference", "same_tokens"),
    *("at_the_join", "clip_not_transcribed", "no_context", "no_donor", "no_room_for_control", "not_in_vocabulary"),
    *("not_located", "nothing_to_cut", "overruns_window", "memorised"),
)
_COUNTS = (
    *("edits", "firm_edits", "rejected_edits", "clips_edited", "words_edited", "reference_words", "clips_masked"),
    "clips_corrected",
    "clips_without_a_vote",
    *("review_places", "review_reviewed", "review_confirmed", "review_rejected", "review_unsure", "review_split"),
    *("review_listeners", "review_masks", "review_masks_checked", "review_masks_leaking"),
    *("clips_heard", "seconds_heard", "seconds_total"),
)
_COMPARED_WITH = ("peers", "line at", "other spelling", "its own errors elsewhere")
_ENGINES = ("torch", "transformers", "ctranslate2", "command", "float32", "bfloat16", "int8", "unknown")
OWN_LABELS = (
    *(*FAILURE_KINDS, *_CAUSES, *HELD_BACK, *UNANSWERED, *_COUNTS, *_COMPARED_WITH, *CONTROLS, *IDENTIFYING, *_ENGINES),
    *get_args(MaskFill),
    *get_args(MaskTarget),
)
"""Labels that results hold as plain strings. A new one needs no entry if it is a `phrase`, or a probe declares it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ReleasePolicy:
    """What may be shown of a private corpus.

    Args:
        min_speakers: The fewest speakers that a group may have, or that subtracting released groups may single out.
    """

    min_speakers: int = MIN_CLUSTERS

    def __post_init__(self) -> None:
        if self.min_speakers < 1:
            raise InputError(f"min_speakers is {self.min_speakers}. Give 1 or more.")


DEFAULT_POLICY = ReleasePolicy()


def release(
    result: Result, policy: ReleasePolicy, sealed: Sequence[Corpus], slices: Slicer, labels: Iterable[str] = ()
) -> Result:
    """Copy what may be shown of a result that touches the `sealed` corpora, and say what was withheld.

    `labels` are Earwitness's own, like `OWN_LABELS`, so they are shown even if a corpus has the same words.
    """
    used = [_as_used(corpus, result) for corpus in sealed]
    screen = Screen(result, used, [*OWN_LABELS, *labels, *_names_in(result), *(corpus.name for corpus in sealed)])
    return _Copy(result, policy, used, slices, screen).result()


def scoring_settings(result: Result) -> dict[str, object]:
    return {name: result.settings[name] for name in SCORING if name in result.settings}


def _names_in(result: Result) -> Iterator[str]:
    """Give the names that a copy shows whatever the corpus says, so that a message may have them too."""
    yield from public_names(result)
    yield from result.skipped
    yield from (experiment.name for experiment in result.experiments)
    yield from (str(result.settings[name]) for name in SCORING if name in result.settings)
    if isinstance(models := result.provenance.get("models"), Mapping):
        yield from models
    if isinstance(yardstick := result.provenance.get("yardstick"), Mapping):
        yield from (yardstick["role"], *yardstick["peers"], *yardstick["without"], *yardstick["corpora"])
    for corpus in result.corpora:
        yield from (corpus.name, *corpus.panel)
    for model, corpus_name in {(row.model, row.corpus) for row in result.estimates}:
        yield from (model, corpus_name)
    yield from filter(_CODE_NAME.fullmatch, _measures_and_conditions(result))


def _measures_and_conditions(result: Result) -> set[str]:
    names = {row.measure for row in result.estimates} | {row.condition for row in result.estimates}
    return names.union(*(experiment.conditions for experiment in result.experiments))


def _as_used(corpus: Corpus, result: Result) -> Corpus:
    """A sample has fewer speakers in each group than the corpus that it came from."""
    scored = {score.clip for score in result.clip_scores if score.corpus == corpus.name}
    return replace(corpus, clips=tuple(clip for clip in corpus.clips if clip.id in scored) or corpus.clips)


class _Copy:
    def __init__(
        self, result: Result, policy: ReleasePolicy, sealed: Sequence[Corpus], slices: Slicer, screen: Screen
    ) -> None:
        self._source, self._policy, self._sealed, self._screen = result, policy, sealed, screen
        self._groups = {
            corpus.name: Groups(result, corpus, slices, policy.min_speakers, screen.label) for corpus in sealed
        }
        self._unsealed = {corpus.name for corpus in result.corpora}.difference(self._groups)
        self._nameable = set(filter(screen.label, _measures_and_conditions(result)))
        self._rows = [row for row in result.estimates if self._shows(row)]

        shown = {row.group for row in self._rows if row.group}
        for groups in self._groups.values():
            shown -= groups.named - groups.shown
        columns = {group.partition("=")[0] for group in shown}
        screen.allow(self._nameable | shown | columns)
        screen.suppress({row.group for row in result.estimates if row.group and not self._shows(row)})

    def result(self) -> Result:
        source, screen = self._source, self._screen
        warnings = [screen.text(warning) for warning in source.warnings]
        shown = [warning for warning in warnings if warning is not WITHHELD]
        release = {
            "sealed": list(self._groups),
            "min_speakers": self._policy.min_speakers,
            "rows_withheld": len(source.estimates) - len(self._rows),
        }
        notice = screen.text(source.notice or "")
        return Result(
            command=source.command,
            estimates=tuple(map(self._estimate, self._rows)),
            corpora=tuple(map(self._corpus, source.corpora)),
            warnings=tuple(dict.fromkeys([*shown, *self._statements(len(warnings) - len(shown))])),
            settings={**scoring_settings(source), **self._facts(source.settings, SETTINGS), "release": release},
            provenance=self._provenance(),
            skipped={name: screen.text(need) for name, need in source.skipped.items()},
            notice=sentences(notice, NOTICE),
            experiments=tuple(map(self._experiment, source.experiments)),
            sweep=tuple(map(self._steering, source.sweep)),
        )

    def _shows(self, row: Estimate) -> bool:
        if row.measure not in self._nameable or row.condition not in self._nameable:
            return False
        if row.corpus in self._groups:
            return self._groups[row.corpus].shows(row.measure, row.group)
        return row.group is None or row.corpus in self._unsealed

    def _statements(self, warnings_withheld: int) -> Iterator[Message]:
        least = self._policy.min_speakers
        for corpus in self._sealed:
            rows = [row for row in self._source.estimates if row.corpus == corpus.name]
            if withheld := {row.group for row in rows if row.group and not self._shows(row)}:
                yield Message(
                    "groups_suppressed",
                    "Figures are suppressed for {groups:,} of the groups of {corpus}: they have fewer than {least} "
                    "speakers, subtraction would reveal such a group, or their names are private.",
                    groups=len(withheld),
                    corpus=corpus.name,
                    least=least,
                )
            if len(set(speakers_of(corpus).values())) < least:
                template = "{corpus} names fewer than {least} speakers, so even its totals may describe a few people."
                yield Message("few_speakers_released", template, corpus=corpus.name, least=least)
        if warnings_withheld:
            yield Message(
                "warnings_withheld",
                "{warnings:,} of the warnings are withheld, as they could quote private data. "
                "An owner can read them with `earwitness corpus export`.",
                warnings=warnings_withheld,
            )

    def _estimate(self, row: Estimate) -> Estimate:
        """Its labels become plain strings, which leaves behind the fields of any that is a message."""
        screen = self._screen
        return Estimate(
            measure=str(row.measure),
            model=row.model,
            corpus=row.corpus,
            condition=str(row.condition),
            group=row.group and str(row.group),
            cluster_by=row.cluster_by,
            method=screen.text(row.method),
            excluded=screen.counts(row.excluded),
            outputs={name: row.outputs[name] for name in ("clips", *UNANSWERED) if name in row.outputs},
            reason=row.reason and screen.text(row.reason),
            control=row.control and (str(row.control) if screen.label(row.control) else "withheld"),
            **{name: getattr(row, name) for name in _FIGURES},
        )

    def _corpus(self, corpus: CorpusSummary) -> CorpusSummary:
        return CorpusSummary(
            name=corpus.name,
            clips=corpus.clips,
            cluster_by=corpus.cluster_by,
            clusters=corpus.clusters,
            held_out=corpus.held_out,
            left_out=self._screen.counts(corpus.left_out),
            panel=corpus.panel,
            corrected_by=corpus.corrected_by,
            counts=self._screen.counts(corpus.counts),
            notes=self._sentences(corpus.notes),
        )

    def _experiment(self, experiment: Experiment) -> Experiment:
        return Experiment(
            name=experiment.name,
            finding=self._screen.text(experiment.finding),
            conditions=tuple(filter(self._screen.label, experiment.conditions)),
            notes=self._sentences(experiment.notes),
        )

    def _steering(self, setting: SteeringSetting) -> SteeringSetting:
        kept = ("fitted_by", "aim", "layer", "rank", "strength", "wer_cost", "random", "chosen")
        return SteeringSetting(
            accept_ref=self._estimate(setting.accept_ref),
            rejected=setting.rejected and self._screen.text(setting.rejected),
            **{name: getattr(setting, name) for name in kept},
        )

    def _sentences(self, texts: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(self._screen.text, texts)))

    def _provenance(self) -> dict[str, object]:
        source = self._source.provenance
        kept = {name: source[name] for name in PROVENANCE if name in source}
        if isinstance(models := source.get("models"), Mapping):
            kept["models"] = {name: self._model(facts) for name, facts in models.items()}
        if isinstance(yardstick := source.get("yardstick"), Mapping):
            kept["yardstick"] = self._facts(yardstick, YARDSTICK_FACTS)
        return kept

    def _model(self, facts: Mapping[str, object]) -> dict[str, object]:
        """A hosted model's `decoding` has its settings, and a prompt need not share a word with the corpus."""
        kept = self._facts(facts, MODEL_FACTS)
        return kept | released_facts({"decoding": facts["decoding"]}) if "decoding" in facts else kept

    def _facts(self, facts: Mapping[str, object], listed: Sequence[str]) -> dict[str, object]:
        return {name: facts[name] for name in listed if name in facts and self._is_plain(facts[name])}

    def _is_plain(self, value: object) -> bool:
        if isinstance(value, list | tuple):
            return all(map(self._is_plain, value))
        if isinstance(value, str):
            # The letters of a digest can spell a private word, such as "de" or "fed".
            return bool(_DIGEST.fullmatch(value)) or self._screen.label(value)
        return isinstance(value, int | float | None)
