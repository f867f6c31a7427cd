"""A yardstick as a file, and the way to it from an audit's folder, from a result, or through a vault.

The file is `{"schema": 1, "digest": ..., "content": ...}`. The digest is the SHA-256 of the content as ASCII JSON with
sorted keys and no spaces, so it outlives a change of line endings or indentation. All that comes from a held-out corpus
is in a second file of the same form, which the first knows only by its digest, so that the first can be published.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from earwitness.core.corpus import Clip, Corpus, Predictions
from earwitness.core.custody import VaultError
from earwitness.core.errors import InputError
from earwitness.core.estimates import Estimate
from earwitness.core.results import Decision, ReferenceEdit, Result
from earwitness.core.reviews import Review
from earwitness.formats import files
from earwitness.formats.result_json import RESULT, plain
from earwitness.formats.sealed import vault_of
from earwitness.pipeline.disclosure import recall
from earwitness.pipeline.inputs import ClipLabels, Inputs, PanelCorrections
from earwitness.pipeline.provenance import same_audit
from earwitness.pipeline.yardstick.record import Rules, Yardstick
from earwitness.probes.findings import KeptAnswers
from earwitness.stats.verdicts import Tested
from earwitness.text.alternatives import Alternatives, WordingChoice, choices_of

YARDSTICK, HELD_OUT, NEWCOMERS = "yardstick.json", "held-out-peers.json", "newcomers.json"
SCHEMA = 1

Peers: TypeAlias = str | Path | Result | Yardstick
"""An audit's folder, the yardstick.json in it, or an audit's result."""


@dataclass(frozen=True, slots=True)
class _Worded:
    """A text that accepts several wordings."""

    text: str
    choices: tuple[WordingChoice, ...]


@dataclass(frozen=True, slots=True)
class _StoredClip:
    id: str
    reference: str | _Worded
    language: str | None
    speaker: str | None
    recording: str | None
    duration_s: float | None


@dataclass(frozen=True, slots=True)
class _StoredModel:
    """`transcripts` are in the order of the clips, with null where there is none."""

    name: str
    transcripts: list[str | _Worded | None]
    unmatched: list[str]
    failures: dict[str, str]
    labels: dict[str, ClipLabels] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _StoredCorpus:
    name: str
    held_out: bool
    sealed: bool
    left_out: dict[str, int]
    clips: list[_StoredClip]
    models: list[_StoredModel]
    corrected: dict[str, str | _Worded] | None
    corrected_by_panel: bool
    kept: dict[str, KeptAnswers]


@dataclass(frozen=True, slots=True)
class _StoredInputs:
    corpora: list[_StoredCorpus]
    decisions: tuple[Decision, ...]
    review: Review


@dataclass(frozen=True, slots=True)
class _StoredYardstick:
    version: int
    previous: str | None
    rules: Rules
    tests: tuple[Tested, ...]
    revisions: dict[str, str]
    baselines: tuple[Estimate, ...]
    places: tuple[ReferenceEdit, ...]
    inputs: _StoredInputs
    held_out_digest: str | None = None


def with_digest(yardstick: Yardstick) -> Yardstick:
    """Fill in its files and their digests."""
    inputs, written, held_out_digest = yardstick.inputs, {}, None
    if inputs.held_out:
        held_out_digest, written[HELD_OUT] = _file(_stored(inputs, [inputs.held_out]))
    content = _StoredYardstick(
        version=yardstick.version,
        previous=yardstick.previous,
        rules=yardstick.rules,
        tests=yardstick.tests,
        revisions=dict(yardstick.revisions),
        baselines=yardstick.baselines,
        places=yardstick.places,
        inputs=_stored(inputs, inputs.audited),
        held_out_digest=held_out_digest,
    )
    digest, data = _file(content)
    return replace(yardstick, digest=digest, held_out_digest=held_out_digest, files={YARDSTICK: data, **written})


def newcomers_file(inputs: Inputs) -> bytes:
    return _file(_stored(inputs, inputs.everything))[1]


def transcripts_digests(inputs: Inputs) -> dict[str, str]:
    """For each model, a digest of its words on these clips, whatever its name or the format of its file."""
    digests = {}
    for model in inputs.models:
        parts = (part for part in inputs.everything if model in part.hypotheses)
        texts = [[part.hypotheses[model].get(clip.id) for clip in part.corpus.clips] for part in parts]
        digests[model] = _digest(_canonical(texts))
    return digests


def _file(content: object) -> tuple[str, bytes]:
    canonical = _canonical(plain(content))
    digest = _digest(canonical)
    return digest, f'{{"schema": {SCHEMA},\n"digest": "{digest}",\n"content": {canonical}}}\n'.encode()


def _canonical(content: object) -> str:
    return json.dumps(content, sort_keys=True, separators=(",", ":"))


def _digest(canonical: str) -> str:
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def _stored(inputs: Inputs, parts: Sequence[Predictions]) -> _StoredInputs:
    """These parts of the inputs, with what listeners decided about them."""
    names = [part.corpus.name for part in parts]
    decisions = tuple(decision for decision in inputs.decisions if decision.corpus in names)
    return _StoredInputs([_stored_corpus(part, inputs) for part in parts], decisions, inputs.review.of(*names))


def _stored_corpus(part: Predictions, inputs: Inputs) -> _StoredCorpus:
    """Only what the probes read is kept: no audio, and no column but the speaker, the recording and the language."""
    corpus, corrected = part.corpus, inputs.corrected.get(part.corpus.name)
    clips = []
    for clip in corpus.clips:
        labels = clip.language, clip.speaker, clip.recording
        clips.append(_StoredClip(clip.id, _worded(clip.reference), *labels, clip.duration_s))
    models, failures = [], inputs.failures.get(corpus.name, {})
    for model, texts in part.hypotheses.items():
        transcripts = [_worded(texts[clip.id]) if clip.id in texts else None for clip in corpus.clips]
        causes = {clip: cause for (failing, clip), cause in failures.items() if failing == model}
        own_labels = dict(inputs.labels.get(corpus.name, {}).get(model, {}))
        models.append(_StoredModel(model, transcripts, sorted(corpus.unmatched.get(model, ())), causes, own_labels))
    return _StoredCorpus(
        name=corpus.name,
        held_out=part is inputs.held_out,
        sealed=corpus.custodian is not None,
        left_out=dict(corpus.left_out),
        clips=clips,
        models=models,
        corrected=None if corrected is None else {clip: _worded(text) for clip, text in corrected.items()},
        corrected_by_panel=isinstance(corrected, PanelCorrections),
        kept={probe: found[corpus.name] for probe, found in inputs.kept.items() if corpus.name in found},
    )


def _worded(text: str) -> str | _Worded:
    return _Worded(str(text), choices) if (choices := choices_of(text)) else text


def _text(stored: str | _Worded) -> str:
    return Alternatives(stored.text, stored.choices) if isinstance(stored, _Worded) else stored


def read_yardstick(source: Peers, corpora: Sequence[Corpus] = ()) -> Yardstick:
    """Read an earlier audit's yardstick. That of a sealed corpus is in its vault, which must be among the `corpora`."""
    return source if isinstance(source, Yardstick) else read_stored(source, corpora, with_newcomers=False)[0]


def read_stored(
    source: str | Path | Result, corpora: Sequence[Corpus] = (), *, with_newcomers: bool = True
) -> tuple[Yardstick, Inputs | None]:
    """Give an audit's yardstick, and the models that it judged against it, if they were not the peers themselves."""
    place = Path("The result") if isinstance(source, Result) else files.checked(source)
    names = [YARDSTICK, HELD_OUT, NEWCOMERS] if with_newcomers else [YARDSTICK, HELD_OUT]
    found, vaults = _files_of(source, place, corpora, names)
    path = place / YARDSTICK if place.is_dir() else place
    digest, content = _checked(_StoredYardstick, found[YARDSTICK], path)
    # A yardstick may be a stranger's, its digest is no signature, and a model's spec can be a command.
    if any("aligner" in options for options in content.rules.own_options.values()):
        raise InputError(
            f"{path} names an aligner to run, which no audit writes into a yardstick, so it was edited. "
            "Get a fresh copy from its maintainer."
        )
    stored, own_files = content.inputs, {YARDSTICK: found[YARDSTICK]}
    if content.held_out_digest and HELD_OUT in found:
        own_files[HELD_OUT] = found[HELD_OUT]
        stored = _with_held_out(content, found[HELD_OUT], path.parent / HELD_OUT)
    yardstick = Yardstick(
        inputs=_inputs(stored, path, vaults),
        rules=content.rules,
        places=content.places,
        baselines=content.baselines,
        tests=content.tests,
        revisions=content.revisions,
        version=content.version,
        previous=content.previous,
        digest=digest,
        held_out_digest=content.held_out_digest,
        files=own_files,
    )
    if NEWCOMERS not in found:
        return yardstick, None
    newcomers = _inputs(_checked(_StoredInputs, found[NEWCOMERS], place / NEWCOMERS)[1], place / NEWCOMERS, vaults)
    return yardstick, replace(newcomers, frozen=True)


def _with_held_out(content: _StoredYardstick, data: bytes, path: Path) -> _StoredInputs:
    digest, held_out = _checked(_StoredInputs, data, path)
    if digest != content.held_out_digest:
        raise InputError(f"{path} belongs to another yardstick. Put this one's own in its place, or move it away.")
    audited = content.inputs
    review = replace(
        audited.review,
        edits=(*audited.review.edits, *held_out.review.edits),
        masks=(*audited.review.masks, *held_out.review.masks),
    )
    return _StoredInputs([*audited.corpora, *held_out.corpora], (*audited.decisions, *held_out.decisions), review)


def _files_of(
    source: str | Path | Result, place: Path, corpora: Sequence[Corpus], names: Sequence[str]
) -> tuple[Mapping[str, bytes], list[Corpus]]:
    """Give the files by name, and the vault that held them, if one did."""
    from earwitness.pipeline.results import read_result  # It loads pydantic.

    if isinstance(source, Result):
        result = source
    elif not place.is_dir():
        paths = {YARDSTICK: place} | ({HELD_OUT: beside} if files.exists(beside := place.parent / HELD_OUT) else {})
        return {name: files.read_bytes(path) for name, path in paths.items()}, []
    elif files.exists(place / YARDSTICK):
        return {name: files.read_bytes(place / name) for name in names if files.exists(place / name)}, []
    elif files.exists(place / RESULT):
        result = read_result(place)
    else:
        raise InputError(f"{place} has no {YARDSTICK}. Name a folder that `earwitness audit --out` wrote.")

    if result.settings.get("quick"):
        raise InputError(
            f"{place} is a quick audit, which has transcripts of only a few clips. Run the same command without "
            "--quick: it goes on from the cache."
        )
    vaults: list[Corpus] = []
    if result.command == "audit" and "yardstick" in result.provenance and "stored" in result.provenance:
        result, vault = recalled(result, place, corpora)
        vaults.append(vault)
    if YARDSTICK not in result.attachments:
        raise _why_none(result, place)
    return {name: result.attachments[name] for name in names if name in result.attachments}, vaults


def recalled(released: Result, place: Path, corpora: Sequence[Corpus]) -> tuple[Result, Corpus]:
    stored = released.provenance["stored"]
    name, result_id = next(iter(stored.items())) if isinstance(stored, Mapping) and stored else ("", "")
    vaults = [corpus for corpus in corpora if corpus.custodian]
    if not vaults:
        raise InputError(
            f"{place} is the released copy of an audit of {name}, whose yardstick stays in that vault. "
            "Name the vault too, with --corpus."
        )
    for vault in vaults:
        if any(each.id == result_id for each in vault_of(vault).store.state.results):
            return recall(vault, result_id)[1], vault
    raise VaultError(
        f"{vaults[0].name} does not hold the yardstick of {place}. Either it is another vault, or a purge removed the "
        "yardstick along with clips that it drew on. Audit the peers on the vault again, and use that folder."
    )


def _why_none(result: Result, place: Path) -> InputError:
    if result.command != "audit":
        return InputError(
            f"{place} is from `earwitness {result.command}`. Name a folder that `earwitness audit` wrote."
        )
    if "yardstick" in result.provenance:
        return InputError(f"{place} has lost its {YARDSTICK}. Copy that file too, or run the audit again.")
    stored = result.provenance.get("stored")
    if isinstance(stored, Mapping) and len(stored) > 1:
        return InputError(f"{place} keeps no yardstick, as it draws on several vaults. Audit the peers on one alone.")
    # A released copy does not say what was audited.
    command = "" if stored else f": {same_audit(result.settings, place)}"
    return InputError(
        f"{place} was written by an Earwitness that kept no yardstick. To remake it, run its audit again, which takes "
        f"any live model's transcripts from the cache{command or '.'}"
    )


def _checked(kind: type, data: bytes, path: Path) -> tuple[str, Any]:
    from earwitness.pipeline.results import validated

    try:
        document = json.loads(data)
        schema, digest, content = document["schema"], document["digest"], document["content"]
        is_newer, is_whole = schema > SCHEMA, _digest(_canonical(content)) == digest
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(
            f"{path} is not a whole yardstick. Name an audit's folder or the {YARDSTICK} in it, or get a fresh copy."
        ) from None
    if is_newer:
        raise InputError(f"{path} has schema {schema}, and this release reads up to {SCHEMA}. Upgrade Earwitness.")
    if not is_whole:
        raise InputError(
            f"{path} does not match its digest, so it was damaged or edited. Get a fresh copy. "
            "To change a yardstick, make a new version with --new-version."
        )
    return digest, validated(kind, content, path, "a yardstick")


def _inputs(stored: _StoredInputs, path: Path, vaults: Sequence[Corpus]) -> Inputs:
    audited, held_out = [], None
    corrected, failures, labels = {}, {}, {}
    kept: dict[str, dict[str, KeptAnswers]] = {}
    for corpus in stored.corpora:
        part = _predictions(corpus, path, vaults)
        if corpus.held_out:
            held_out = part
        else:
            audited.append(part)
        if corpus.corrected is not None:
            texts = {clip: _text(text) for clip, text in corpus.corrected.items()}
            corrected[corpus.name] = PanelCorrections(texts) if corpus.corrected_by_panel else texts
        failures[corpus.name] = {(own.name, clip): why for own in corpus.models for clip, why in own.failures.items()}
        labels[corpus.name] = {own.name: own.labels for own in corpus.models if own.labels}
        for probe, answers in corpus.kept.items():
            kept.setdefault(probe, {})[corpus.name] = answers
    if not audited:
        raise InputError(f"{path} is not a yardstick: it has no corpus. Make it again.")
    inputs = Inputs(tuple(audited), held_out, corrected, stored.decisions, review=stored.review)
    return replace(inputs, failures=failures, kept=kept, labels=labels)


def _predictions(stored: _StoredCorpus, path: Path, vaults: Sequence[Corpus]) -> Predictions:
    ids = [clip.id for clip in stored.clips]
    if not ids or len(set(ids)) < len(ids) or any(len(model.transcripts) != len(ids) for model in stored.models):
        raise InputError(f"{path} is not a yardstick: its clips and its transcripts don't pair up. Make it again.")
    clips = []
    for clip in stored.clips:
        labels = clip.language, clip.speaker, clip.recording
        clips.append(Clip(clip.id, _text(clip.reference), None, *labels, clip.duration_s))
    if stored.sealed:
        clips = _in_vault(clips, path, vaults)
    hypotheses = {}
    for model in stored.models:
        pairs = zip(ids, model.transcripts, strict=True)
        hypotheses[model.name] = {clip: _text(text) for clip, text in pairs if text is not None}
    unmatched = {model.name: frozenset(model.unmatched) for model in stored.models if model.unmatched}
    return Predictions(Corpus(stored.name, tuple(clips), stored.left_out, unmatched), hypotheses)


def _in_vault(clips: Sequence[Clip], path: Path, vaults: Sequence[Corpus]) -> list[Clip]:
    """A sealed clip carries its vault, so that whatever is made from it stays there."""
    if not vaults:
        raise InputError(
            f"{path} was exported from a vault, so no purge can reach it. Give --peers the folder that the audit of "
            "the vault wrote, and name the vault too."
        )
    usable = {clip.id: clip for clip in vaults[0].clips}
    if barred := sum(clip.id not in usable for clip in clips):
        raise VaultError(
            f"{vaults[0].name} now holds back {barred:,} of the clips that this yardstick draws on. "
            "Audit the peers on the vault again, and use that folder."
        )
    return [replace(clip, audio=usable[clip.id].audio, strata=usable[clip.id].strata) for clip in clips]
