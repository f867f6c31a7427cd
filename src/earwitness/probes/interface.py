"""What a probe is, what it is given to examine, and how it asks for transcripts of altered audio."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from earwitness.core.conditions import Condition
from earwitness.core.corpus import Clip, Corpus, Predictions
from earwitness.core.estimates import Estimate, Observation
from earwitness.core.marks import Marks
from earwitness.core.messages import Message, Warn
from earwitness.core.probing import DEFAULT_THRESHOLDS, Thresholds
from earwitness.core.results import Decision
from earwitness.core.reviews import Review
from earwitness.probes.findings import Findings, KeptAnswers
from earwitness.probes.readings import Readings, level

if TYPE_CHECKING:
    from earwitness.core.models import ModelInfo, Span


class AudioTiming(NamedTuple):
    """How long a clip is, and when its sound is centred. Both survive a change of format or volume."""

    length_s: float
    centre_s: float | None


class Studio(Protocol):
    """The live models, and those that prepare audio for them. It caches, and reports what fails.

    `corpora` are those that have audio, and `held_out` names the one among them that is only a control. `corrected`
    has what was really said, by corpus name. Every other mapping is by clip id, and lacks the clips that failed.
    Only one model is in memory at a time, so ask each for all that you can before you turn to the next.
    """

    corpora: Sequence[Corpus]
    held_out: str | None
    corrected: Mapping[str, Mapping[str, str]]
    seed: int
    thresholds: Thresholds
    language: str
    """That of clips that declare none."""
    models: Sequence["ModelInfo"]
    voices: Sequence[str]
    """The names of the stock voices, if there are any."""
    kept: Mapping[str, KeptAnswers]
    """What a yardstick keeps of this probe's altered audio, by corpus name."""
    frozen: bool
    """The models are newcomers to a yardstick, so none may change what another is asked."""
    is_sole_probe: bool
    """No other probe runs, so it should ask only for what its verdicts need."""

    def hypotheses(self, model: str, corpus: Corpus) -> Mapping[str, str]:
        """What a model writes for a corpus as it is, or for the clips that `Asking.needs`."""
        ...

    def transcribe(
        self, model: str, clips: Sequence[Clip], name: str, conditions: Mapping[str, Condition] | None = None
    ) -> Mapping[str, str]:
        """What it writes for other clips, or for those that have a condition. `name` is what to call them."""
        ...

    def score(self, model: str, lines: Sequence[tuple[Clip, str]], name: str) -> Sequence[float | None] | None:
        """Each text's negative log-likelihood, given its clip's audio. None is a failure, or a model that can't say."""
        ...

    def align(self, lines: Sequence[tuple[Clip, Sequence[str]]], name: str) -> Mapping[str, Sequence["Span"]]:
        """When each of these words is spoken in its clip."""
        ...

    def timings(self, clips: Sequence[Clip]) -> Mapping[str, AudioTiming]:
        """Measure each clip's audio. No model is run."""
        ...

    def speak(self, voice: str, clips: Sequence[Clip]) -> Sequence[Clip]:
        """The clips, with their references read by a voice in place of their audio."""
        ...

    def speak_clearly(self, clips: Sequence[Clip], name: str) -> tuple[Sequence[Clip], Mapping[str, str]] | None:
        """The same in the first voice, if another model can follow it, and why each other clip was dropped.

        Gives None if there is no voice, or no model to check it.
        """
        ...


class Asking(NamedTuple):
    """A probe's use of the studio. `ask` gives, by corpus name, what that probe then finds in `Case.answers`.

    `ask` and `aligner` are given the probe's own options. The models that it needs are opened before any is run.
    Without its aligner the probe is skipped, and without a voice it goes on.
    """

    ask: Callable[[Studio, Any], Mapping[str, object]]
    aligner: Callable[[Any], str] | None = None
    speaks: bool = False
    needs: Callable[[Clip, str, Any], bool] | None = None
    """Whether its verdict needs a clip, given the clip's language and its options. With None it needs them all."""
    is_optional: bool = False
    """The probe can also judge a model by its plain transcripts."""


class Supplies(NamedTuple):
    """What an audit has to work with, as known before any model runs. `live` are the models that it can run."""

    corpora: Sequence[Corpus]
    models: Sequence[str]
    live: Sequence[str] = ()
    has_marks: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The user's choices, for every corpus alike. `cannot_guess` names the models that have no decoder."""

    language: str = "en"
    panel: Sequence[str] = ()
    families: Sequence[str | Path] = ()
    thresholds: Thresholds = DEFAULT_THRESHOLDS
    cannot_guess: Collection[str] = ()
    own_options: Mapping[str, Any] = field(default_factory=dict)
    """Those of each probe that has some, by the probe's name."""
    quick: bool = False
    """The models were given only a few clips, so lacking the rest is no fault of theirs."""
    marks: Marks = field(default_factory=dict)


@dataclass(eq=False, kw_only=True)
class Case:
    """One corpus, with all that is known of it.

    `corrected` has what was really said, by clip id. `word_errors` are the WER's observations, one for each model
    and clip. `others` are the audit's other corpora, with the held-out one among them.

    A `newcomer` is examined beside the frozen case of its peers, and has no say in what they establish.
    """

    predictions: Predictions
    settings: Settings
    warn: Warn
    corrected: Mapping[str, str] | None = None
    corrected_by_panel: bool = False
    decisions: Sequence[Decision] = ()
    review: Review = field(default_factory=Review)
    word_errors: Sequence[Observation] = ()
    answers: Mapping[str, object] = field(default_factory=dict)
    """What each probe that `asks` got for this corpus, by the probe's name."""
    kept: Mapping[str, KeptAnswers] = field(default_factory=dict)
    """The same, as an earlier audit stored it, for models that are not run now."""
    held_out: "Case | None" = None
    others: Sequence["Case"] = ()
    claims_only: bool = False
    """A quick audit wants only the verdicts, so a probe may leave out whatever describes the corpus."""
    newcomer: str | None = None
    frozen: "Case | None" = None
    frozen_clusters: Mapping[str, str] | None = None
    """By clip id, the peers' own clusters, where a newcomer's labels make others. The peers' standing rests on them."""

    def beside(self, model: str, texts: Mapping[str, str]) -> "Case":
        """These peers with one newcomer. The caller links the new case to any others."""
        predictions = replace(self.predictions, hypotheses={**self.predictions.hypotheses, model: texts})
        return replace(self, predictions=predictions, newcomer=model, frozen=self, held_out=None, others=())

    def with_its_review(self) -> "Case":
        """The same case, with the review's decisions among its own."""
        if not self.review.reviewed:
            return self
        frozen = self.frozen and self.frozen.with_its_review()
        heard = replace(self, decisions=self.review.over(self.decisions), frozen=frozen)
        heard.readings = self.readings
        return heard

    @property
    def judged(self) -> Sequence[str]:
        """The models that need a claim."""
        return [self.newcomer] if self.newcomer is not None else list(self.predictions.hypotheses)

    @property
    def corpus(self) -> Corpus:
        return self.predictions.corpus

    @cached_property
    def readings(self) -> Readings:
        """Raw transcripts of normalised references are normalised first."""
        if self.frozen and self.newcomer is not None:
            texts = self.levelled(self.predictions.hypotheses[self.newcomer], self.newcomer)
            return self.frozen.readings.beside(self.newcomer, texts)
        hypotheses = {model: self.levelled(texts, model) for model, texts in self.predictions.hypotheses.items()}
        return Readings(replace(self.predictions, hypotheses=hypotheses), self.settings.language)

    @cached_property
    def panel(self) -> list[str]:
        """The models that others are compared with: those that the user named, or else all, and one of each family."""
        present = self.readings.witnesses
        named = [member for member in self.settings.panel if member in present]
        return self.readings.kinship.one_of_each(named if self.settings.panel else present)

    @property
    def systems(self) -> int:
        """How many unrelated systems the panel and any newcomer make."""
        is_apart = self.newcomer is not None and self.peers_of(self.newcomer) == self.panel
        return len(self.panel) + is_apart

    def peers_of(self, model: str) -> list[str]:
        """The panel, less the model and its near-copies."""
        return [member for member in self.panel if not self.readings.kinship.related(model, member)]

    def levelled(self, texts: Mapping[str, str], source: str) -> Mapping[str, str]:
        return level(texts, source, self.corpus, self.settings.language, self.warn)


class Companion(NamedTuple):
    """A second measure that a probe reports beside its own, with no verdict.

    For the row of a group that the probe could not test, `untested` gives words to follow the probe's topic.
    """

    measure: str
    title: str
    meaning: str
    untested: Callable[[Estimate], str | None] = lambda row: None


@dataclass(frozen=True, slots=True, kw_only=True)
class Probe:
    """One test of whether a model has learnt what the benchmark expects.

    `examine` gives one claim about `measure` for each model, even where it can't judge. `lacks` says in a sentence
    what the supplies would need for it to run, or gives None. `options` are the audit's options that it reads.
    """

    name: str
    measure: str
    examine: Callable[[Case], Findings]
    lacks: Callable[[Supplies], Message | None] = lambda supplies: None
    options: Collection[str] = ()
    ignores: Callable[[str, Collection[str], int], str | None] = lambda option, given, models: None
    """Why one of those would have no effect after all, from all the options given and the number of models."""
    on_request: bool = False
    """It needs what only a benchmark's owner has, so an audit that lacks that does not mention it."""
    own_options: Any = None
    """A dataclass of options that only this probe reads, with their defaults.

    Each field becomes a flag of `earwitness audit`, and `audit()` takes the whole value under the probe's name.
    """
    asks: Asking | None = None
    """How it gets transcripts of altered audio, for which saved predictions can't serve."""
    places: Callable[[Case], Mapping[str, float]] | None = None
    """How many items of its test each clip holds, by clip id, whatever the model under test writes.

    A quick audit transcribes only those clips. It skips a probe that can't say, since that needs them all.
    """
    clears_early: bool = True
    """Whether a random sample of those clips can stand for them all. If not, only a flag ends a quick audit early."""
    catches: Literal["copied faults", "copied spellings", "known clips"] | None = None
    """Which behaviour of calibration's simulated models it should flag."""

    title: str
    rate: str
    """The measure's name in a report."""
    question: str
    background: str
    method: str
    topic: str
    """What is looked for, to follow "tested for": "copying the references' mistakes"."""
    finding: Callable[[Estimate], str]
    """What a flagged model does, and how much, from its row. It is a clause that lacks only its subject."""
    followed: str
    resisted: str
    """With `followed`, the two outcomes of one item."""
    proves: str = ""
    """What a flag proves, and what its absence does, if a flag is more than evidence."""
    proof_in_brief: str = ""
    """What a model with such a flag shows, for a report's headline."""
    terms: Mapping[str, str] = field(default_factory=dict)
    """The meanings of its groups and causes of exclusion."""
    companion: Companion | None = None
    effect_is_share: bool = False
    """Its effect is a share of the corpus, and no difference between two rates."""
    basis: str | None = None
    """The group whose row the verdict rests on, where that is narrower than the overall row."""
    basis_words: str = ""
    """Where that group's rate is counted, to follow the rate's name: "at the telling edits"."""
    judges_references: bool = False
    """It finds the references' faults, so a report names its panel, and sets its rate against WER."""
    is_example: Callable[[Observation], bool] = lambda item: False
    """Whether an item that counts in no rate still shows a model following the reference."""
    beside: Sequence[str] = ()
    """The groups whose counts are shown beside the overall rate."""

    def reads(self, option: str) -> bool:
        return option in self.options or hasattr(self.own_options, option)
