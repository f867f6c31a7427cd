"""What a yardstick holds, and the names under which its peers and clips may be published."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from earwitness.core.corpus import Predictions
from earwitness.core.errors import InputError
from earwitness.core.estimates import Estimate
from earwitness.core.names import released_name, short_digest
from earwitness.core.probing import Thresholds
from earwitness.core.results import ReferenceEdit
from earwitness.metrics.wer import Missing
from earwitness.pipeline.inputs import Inputs, PanelCorrections
from earwitness.pipeline.probing import ProbePlan
from earwitness.probes import PROBES
from earwitness.probes.findings import KeptAnswers
from earwitness.probes.interface import Settings
from earwitness.stats.verdicts import Tested
from earwitness.text.families import StoredFamilies
from earwitness.text.normalize import Normalizer, fair, get_normalizer

Value = TypeVar("Value")

_LOCAL_PATH = re.compile(r"[/\\]|~[/\\]|\.\.?[/\\]|[A-Za-z]:[/\\]|[a-z][a-z0-9+]*://")
_SEPARATOR = re.compile(r"[/\\]")
_ONLY_PREPARES_AUDIO = ("aligner",)
"""The yardstick has what these options made, and their values can be paths."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    """The options that a yardstick was made with. `own_options` are those of the probes whose answers it keeps."""

    language: str
    normalizer: str
    normalizer_version: str
    fair_version: str
    """The probes compare words as `fair` does, whatever scores the WER."""
    equivalences: tuple[tuple[str, ...], ...]
    missing: Missing
    probes: tuple[str, ...]
    panel: tuple[str, ...]
    families: tuple[str, ...]
    """The text of each file."""
    thresholds: Thresholds
    cannot_guess: tuple[str, ...]
    own_options: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, plan: ProbePlan, kept: Collection[str]) -> "Rules":
        settings, normalizer = plan.settings, plan.normalizer
        # A newcomer can't be given a probe that needs the owner's key.
        on_request = {probe.name for probe in PROBES if probe.on_request}
        own_options = {}
        for probe in settings.own_options.keys() & kept:
            chosen = asdict(settings.own_options[probe])
            own_options[probe] = {name: value for name, value in chosen.items() if name not in _ONLY_PREPARES_AUDIO}
        return cls(
            language=settings.language,
            normalizer=normalizer.name,
            normalizer_version=normalizer.version,
            fair_version=fair.VERSION,
            equivalences=normalizer.equivalent_forms,
            missing=plan.missing,
            probes=tuple(name for name in plan.probes if name not in on_request),
            panel=tuple(settings.panel),
            families=tuple(map(families_text, settings.families)),
            thresholds=settings.thresholds,
            cannot_guess=tuple(sorted(settings.cannot_guess)),
            own_options=own_options,
        )

    def get_normalizer(self, named: str | None = None) -> Normalizer:
        """A yardstick may be a stranger's, so a module that it names is imported only if the user has `named` it."""
        if ":" in self.normalizer and named is None:
            raise InputError(
                f"The yardstick's WER was scored by {self.normalizer!r}, which is code that a file can't ask to have "
                "run. If you have that code and trust it, name it with --normalizer."
            )
        return get_normalizer(named or self.normalizer, self.language, self.equivalences)

    def with_names(self, names: Mapping[str, str]) -> "Rules":
        """Only the models in `names` stay, each under the name that it maps to."""
        panel = tuple(names[member] for member in self.panel if member in names)
        cannot_guess = tuple(names[model] for model in self.cannot_guess if model in names)
        return replace(self, panel=panel, cannot_guess=cannot_guess)


@dataclass(frozen=True, slots=True, kw_only=True)
class Yardstick:
    """An audit's models as frozen peers. `inputs` are their transcripts, with the corrections and the decisions.

    `places` are the edits that they found, `baselines` their overall rows, and `tests` what their verdicts were
    corrected for. `previous` is the digest of the version before, and `files` hold all this. A held-out corpus has a
    file of its own, which is not published, so there can be a `held_out_digest` and no such corpus in `inputs`.
    """

    inputs: Inputs = field(repr=False)
    rules: Rules = field(repr=False)
    places: tuple[ReferenceEdit, ...] = field(repr=False)
    baselines: tuple[Estimate, ...] = field(repr=False)
    tests: tuple[Tested, ...] = field(repr=False)
    revisions: Mapping[str, str] = field(repr=False)
    version: int
    previous: str | None
    left_out: tuple[str, ...] = ()
    digest: str = ""
    held_out_digest: str | None = None
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def peers(self) -> list[str]:
        return self.inputs.models

    @property
    def lacks_held_out(self) -> bool:
        return self.held_out_digest is not None and self.inputs.held_out is None

    def plan(self, probes: Collection[str] | None = None, normalizer: str | None = None) -> ProbePlan:
        """The plan that it was made with, for these probes or else the same ones."""
        rules = self.rules
        own_options = {}
        for probe in PROBES:
            if probe.own_options is not None:
                own_options[probe.name] = replace(probe.own_options, **rules.own_options.get(probe.name, {}))
        settings = Settings(
            language=rules.language,
            panel=rules.panel,
            families=tuple(map(StoredFamilies, rules.families)),
            thresholds=rules.thresholds,
            cannot_guess=rules.cannot_guess,
            own_options=own_options,
        )
        chosen = rules.probes if probes is None else probes
        return ProbePlan(list(chosen), settings, rules.get_normalizer(normalizer), rules.missing)

    def without(self, *peers: str) -> "Yardstick":
        """The same file, with some peers passed over. The correction for multiple tests stays as it was."""
        rest = self.with_names({peer: peer for peer in self.peers if peer not in peers})
        if not rest.peers:
            raise InputError("--without leaves the yardstick no peer. Name fewer.")
        return replace(rest, places=(), left_out=peers) if peers else self

    def apart_from(self, newcomers: Collection[str]) -> "Yardstick":
        """The same file, with a peer that has a newcomer's name called "NAME (peer)"."""
        names, taken = {}, {*newcomers, *self.peers}
        for peer in self.peers:
            names[peer] = peer
            while peer in newcomers and names[peer] in taken:
                names[peer] += " (peer)"
            taken.add(names[peer])
        return self.with_names(names)

    def with_names(self, names: Mapping[str, str]) -> "Yardstick":
        """Only the peers in `names` stay, each under the name that it maps to."""
        return replace(
            self,
            inputs=with_models(self.inputs, names),
            rules=self.rules.with_names(names),
            baselines=tuple(replace(row, model=names[row.model]) for row in self.baselines if row.model in names),
            tests=tuple(each._replace(family=names.get(each.family, "")) for each in self.tests),
            revisions=_rekeyed(self.revisions, names),
        )


def families_text(source: str | Path) -> str:
    return str(source) if isinstance(source, StoredFamilies) else Path(source).read_text("utf-8-sig")


def with_models(inputs: Inputs, names: Mapping[str, str]) -> Inputs:
    """Only the models in `names` stay, each under the name that it maps to."""
    parts = []
    for part in inputs.everything:
        corpus = replace(part.corpus, unmatched=_rekeyed(part.corpus.unmatched, names))
        parts.append(Predictions(corpus, _rekeyed(part.hypotheses, names)))
    failures = {}
    for corpus_name, causes in inputs.failures.items():
        own = ((model, clip, cause) for (model, clip), cause in causes.items() if model in names)
        failures[corpus_name] = {(names[model], clip): cause for model, clip, cause in own}
    kept: dict[str, dict[str, KeptAnswers]] = {}
    for probe, by_corpus in inputs.kept.items():
        kept[probe] = {name: replace(each, models=_rekeyed(each.models, names)) for name, each in by_corpus.items()}
    labels = {corpus_name: _rekeyed(by_model, names) for corpus_name, by_model in inputs.labels.items()}
    return replace(inputs.with_each(parts), failures=failures, kept=kept, labels=labels)


def _rekeyed(values: Mapping[str, Value], names: Mapping[str, str]) -> dict[str, Value]:
    return {names[key]: value for key, value in values.items() if key in names}


def published_names(models: Sequence[str], commands: Collection[str] = ()) -> dict[str, str]:
    """A live model is called by its spec, which can hold a path, an address, a prompt or a program's arguments."""
    names = {}
    for model in models:
        name = released_name(model, is_command=model in commands)
        if _LOCAL_PATH.match(name) or "@http" in name:
            name = f"{_last_part(name.partition('@http')[0])} ({short_digest(model)})"
        names[model] = name
    return names


def without_folders(labels: Iterable[str | None]) -> dict[str, str]:
    """Ids and recordings can be paths or addresses. Each loses the folders that all of them share, and any query."""
    located = sorted({label for label in labels if label and _LOCAL_PATH.match(label)})
    if not located:
        return {}
    bare = [label.partition("?")[0] if "://" in label else label for label in located]
    ends = [found.end() for found in _SEPARATOR.finditer(bare[0])]
    folders = [end for end in ends if bare[-1].startswith(bare[0][:end])]
    # Paths that share only the root would keep the user's own folders.
    shortened = [label[folders[-1] :] for label in bare] if len(folders) > 2 else list(map(_last_part, bare))
    if len(set(shortened)) < len(located):
        shortened = [f"{short_digest(label)}/{short}" for label, short in zip(located, shortened, strict=True)]
    return dict(zip(located, shortened, strict=True))


def _last_part(path: str) -> str:
    return _SEPARATOR.split(path.rstrip("/\\"))[-1]


def with_clip_ids(inputs: Inputs, ids: Mapping[str, str]) -> Inputs:
    """Put the ids and recordings that `ids` has in the place of their keys."""
    if not ids:
        return inputs

    def rekeyed(values: Mapping[str, Value]) -> dict[str, Value]:
        return {ids.get(clip, clip): value for clip, value in values.items()}

    def moved(answers: KeptAnswers) -> KeptAnswers:
        models = {model: replace(own, clips=rekeyed(own.clips)) for model, own in answers.models.items()}
        return KeptAnswers(replace(answers.shared, clips=rekeyed(answers.shared.clips)), models)

    parts = []
    for part in inputs.everything:
        clips = []
        for clip in part.corpus.clips:
            recording = clip.recording and ids.get(clip.recording, clip.recording)
            clips.append(replace(clip, id=ids.get(clip.id, clip.id), recording=recording))
        unmatched = {model: frozenset(rekeyed(dict.fromkeys(own))) for model, own in part.corpus.unmatched.items()}
        hypotheses = {model: rekeyed(texts) for model, texts in part.hypotheses.items()}
        parts.append(Predictions(replace(part.corpus, clips=tuple(clips), unmatched=unmatched), hypotheses))
    corrected, failures, kept = {}, {}, {}
    for name, texts in inputs.corrected.items():
        corrected[name] = PanelCorrections(rekeyed(texts)) if isinstance(texts, PanelCorrections) else rekeyed(texts)
    for name, causes in inputs.failures.items():
        failures[name] = {(model, ids.get(clip, clip)): cause for (model, clip), cause in causes.items()}
    for probe, by_corpus in inputs.kept.items():
        kept[probe] = {name: moved(answers) for name, answers in by_corpus.items()}
    review = replace(inputs.review, edits=on_clips(inputs.review.edits, ids), masks=on_clips(inputs.review.masks, ids))
    inputs = replace(inputs, decisions=on_clips(inputs.decisions, ids), review=review)
    return replace(inputs.with_each(parts), corrected=corrected, failures=failures, kept=kept)


def on_clips(records: Iterable[Any], ids: Mapping[str, str]) -> tuple[Any, ...]:
    """The same, for records that each have a `clip`."""
    return tuple(replace(record, clip=ids.get(record.clip, record.clip)) for record in records)
