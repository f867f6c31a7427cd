"""What a command found: everything that a report reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from earwitness.core.conditions import Condition
from earwitness.core.corpus import AudioSource
from earwitness.core.errors import CapabilityError, InputError
from earwitness.core.estimates import Absence, Estimate, Observation
from earwitness.core.scores import Alignment, ClipScore, FrequentError

if TYPE_CHECKING:
    from earwitness.core.benchmarks import Benchmark

SCHEMA = 1
CORRECTED_BY, BY_PANEL = "corrected_by", "panel"
"""The column and the value that mark a corrected reference as a panel's work."""
MOST_ROWS = 12
LONGEST_NAME = 40
"""The limits of a result's `repr`."""

EditKind: TypeAlias = Literal["unspoken", "omitted", "replaced"]
Corrector: TypeAlias = Literal["panel", "review", "person"]
EditStatus: TypeAlias = Literal["proposed", "confirmed", "rejected"]


@dataclass(frozen=True, slots=True)
class ReferenceEdit:
    """A place where the reference seems to contradict the audio: `reference[start:end]` should read `heard`."""

    corpus: str
    clip: str
    start: int
    end: int
    reference: str
    heard: str
    kind: EditKind
    agreed: bool
    sounds_alike: bool
    status: EditStatus
    context: str


@dataclass(frozen=True, slots=True)
class Decision:
    """A listener's answer to whether `reference[start:end]` should read `heard`."""

    corpus: str
    clip: str
    start: int
    end: int
    heard: str
    confirmed: bool


@dataclass(frozen=True, slots=True)
class MaskRecipe:
    """What was hidden in one clip, with all that is needed to rebuild the audio sample for sample."""

    corpus: str
    clip: str
    target: str
    audio: AudioSource
    condition: Condition


@dataclass(frozen=True, slots=True)
class CorpusSummary:
    """One corpus as it was used. `notes` are whole sentences, such as the panel's choice and the edits' reach.

    `references_sha256` is the same for every copy of a corpus, whatever its name, ids and order. `references_sketch`
    is partly the same for a copy in which some references were rewritten. `corrected_by` says who found the
    references' faults in an audit: a `panel`, a `person`, or a panel under a listener's `review`.
    """

    name: str
    clips: int
    cluster_by: str
    clusters: int
    held_out: bool = False
    left_out: Mapping[str, int] = field(default_factory=dict)
    panel: tuple[str, ...] = ()
    counts: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    references_sha256: str = ""
    corrected_by: Corrector | None = None
    references_sketch: str = ""


@dataclass(frozen=True, slots=True)
class Detection:
    """How often repeated audits flagged a model whose truth is known. At a dose of 0, that is the false-alarm rate.

    `probe` is "any" where a flag from any probe counts. `items` and `effect` are means over the audits.
    `cleared` is how often the verdict was `not_flagged`.
    """

    source: Literal["simulated", "planted"]
    probe: str
    dose: float
    clips: int
    items: float | None
    effect: float | None
    rate: Estimate
    cleared: Estimate | None = None


@dataclass(frozen=True, slots=True)
class Experiment:
    """One experiment of `explain`, or one defence's table.

    `finding` is one plain sentence that says what was found, or that nothing was. The experiment's rows are the
    result's estimates under its `conditions`, which are in the order to show them, with the baseline first.
    """

    name: str
    finding: str
    conditions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class SteeringSetting:
    """One point of a steering sweep, measured on the clips that choose the setting, not on those that test it.

    `wer_cost` is the rise in WER outside the edits. `rejected` says why a setting can't be chosen.
    """

    fitted_by: Literal["difference", "gradient"]
    aim: Literal["remove", "induce"]
    layer: int
    rank: int
    strength: float
    accept_ref: Estimate
    wer_cost: float | None
    random: bool = False
    rejected: str | None = None
    chosen: bool = False


@dataclass(frozen=True, slots=True)
class AdvisedAudit:
    """A sentence, and the settings and folder of the audit that it introduces, if there is one."""

    sentence: str
    settings: Mapping[str, object] | None = None
    out: str | None = None


@dataclass(frozen=True, slots=True)
class Advice:
    """What whoever ran the command should run next. No vault stores it, and if it `is_private` no file gets it."""

    steps: tuple[AdvisedAudit, ...]
    is_private: bool = False


@dataclass(frozen=True, slots=True, repr=False)
class Result:
    """The record of one command.

    `skipped` maps each probe that could not run to what it would need. `corrected` holds the references
    with the edits applied, by corpus and clip id. `notice` is a sentence that every report shows first.
    """

    command: str
    estimates: tuple[Estimate, ...]
    corpora: tuple[CorpusSummary, ...] = ()
    warnings: tuple[str, ...] = ()
    settings: Mapping[str, object] = field(default_factory=dict)
    provenance: Mapping[str, object] = field(default_factory=dict)
    skipped: Mapping[str, str] = field(default_factory=dict)
    observations: tuple[Observation, ...] = ()
    edits: tuple[ReferenceEdit, ...] = ()
    corrected: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    masks: tuple[MaskRecipe, ...] = ()
    clip_scores: tuple[ClipScore, ...] = ()
    alignments: tuple[Alignment, ...] = ()
    frequent_errors: tuple[FrequentError, ...] = ()
    detections: tuple[Detection, ...] = ()
    notice: str | None = None
    schema: int = SCHEMA
    experiments: tuple[Experiment, ...] = ()
    sweep: tuple[SteeringSetting, ...] = ()
    attachments: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """Files to save beside the report, by name."""
    benchmark: "Benchmark | None" = None
    baselines: tuple[Estimate, ...] = ()
    """In an audit against a yardstick, the peers' overall rows as they were published."""
    without_witness: tuple[Absence, ...] = ()
    advice: Advice | None = None

    def __repr__(self) -> str:
        """Give the verdicts and the overall word error rates, or failing those the first estimates."""
        overall = [row for row in self.estimates if row.group is None and row.condition == "original"]
        verdicts = sorted((row for row in self.estimates if row.verdict), key=lambda row: row.verdict != "flagged")
        headline = [*verdicts, *(row for row in overall if row.measure == "wer")] or list(self.estimates)
        shown = headline[:MOST_ROWS]
        on = f" on {_short(self.corpora[0].name)} ({self.corpora[0].clips:,} clips)" if self.corpora else ""
        others = f" and {len(self.corpora) - 1} more" if len(self.corpora) > 1 else ""
        lines = [f"Result of {self.command}{on}{others}", *filter(None, [self.notice])]
        if self.benchmark:
            lines.append(self.benchmark.choice.headline)

        cells = [_cells(row, with_corpus=len(self.corpora) > 1) for row in shown]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines += ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        if hidden := len(headline) - len(shown):
            lines.append(f"  and {hidden:,} more")
        counts = {name: len(getattr(self, name)) for name in _lists(self) if name != "corpora"}
        sizes = ", ".join(f"{name}: {count:,}" for name, count in counts.items() if count)
        return "\n".join([*lines, f"See .to_dataframe(NAME) and .warnings ({sizes or 'all empty'})."])

    def to_dataframe(self, table: str = "estimates") -> Any:
        """Give one of the result's lists, such as "observations" or "clip_scores", as a pandas DataFrame."""
        names = [name for name in _lists(self) if name != "warnings"]
        if table not in names:
            raise InputError(f"A result has no table called {table!r}. Use one of: {', '.join(names)}.")
        try:
            import pandas
        except ImportError:
            raise CapabilityError("A DataFrame needs pandas. Install it with: pip install pandas") from None
        declared = next(field.type for field in fields(self) if field.name == table)
        kind = get_args(declared)[0]
        columns = [field.name for field in fields(kind)] if is_dataclass(kind) else list(kind._fields)
        rows = [[getattr(row, column) for column in columns] for row in getattr(self, table)]
        return pandas.DataFrame(rows, columns=columns)


def _lists(result: Result) -> list[str]:
    return [field.name for field in fields(result) if isinstance(getattr(result, field.name), tuple)]


def _cells(row: Estimate, *, with_corpus: bool) -> list[str]:
    interval = "" if row.low is None or row.high is None else f"({row.low:.3f} to {row.high:.3f})"
    value = "-" if row.value is None else f"{row.value:.3f}"
    measure = " ".join(filter(None, (row.measure, row.group, None if row.condition == "original" else row.condition)))
    names = [row.model, row.corpus] if with_corpus else [row.model]
    return [*map(_short, (*names, measure)), value, interval, row.verdict or ""]


def _short(name: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in name)
    return printable if len(printable) <= LONGEST_NAME else f"{printable[: LONGEST_NAME - 1]}…"
