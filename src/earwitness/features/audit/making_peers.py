"""For an audit that lacks other models to compare with: a command that makes peers, and one that uses them.

Neither sends a clip anywhere new. Published outputs are only downloaded, and open models run on this machine.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from earwitness.core.corpus import Corpus
from earwitness.core.extras import install_command
from earwitness.core.languages import language_tag
from earwitness.core.messages import Message, listed
from earwitness.core.probing import DEFAULT_THRESHOLDS
from earwitness.core.results import Advice, AdvisedAudit, Result
from earwitness.features.audit.known_sets import SETS, set_by_ids, set_by_names
from earwitness.formats import files
from earwitness.formats.folders.published import argument_for
from earwitness.pipeline.inputs import Inputs
from earwitness.pipeline.provenance import local_input
from earwitness.probes import PROBES

PEERS = 3
FEWEST_PEERS = 2
_WANTS_PEERS = ("too_few_witnesses", "too_few_peers", "too_few_systems")
_RULES = ("language", "normalizer", "equivalences", "missing", "families", *asdict(DEFAULT_THRESHOLDS))
"""The settings that a yardstick freezes, and that need no audio."""


class OpenPeer(NamedTuple):
    """`kin` matches the names of its maker's models and of those built on it. No `languages` stands for most."""

    kin: str
    published: str
    spec: str
    languages: str = ""


# The study behind Earwitness found each of these families to side with VoxPopuli's faults at under 8% of its edits,
# and Canary, Parakeet, Granite, Phi-4 and Cohere at 15 to 40%. Voxtral is the last to be run, as the largest by far.
_WHISPER = OpenPeer("whisper|openai[-/]|gpt-|distil-", "openai/whisper-large-v3", "hf:openai/whisper-large-v3-turbo")
_VOXTRAL = OpenPeer(
    "voxtral|mistral", "mistralai/Voxtral-Mini-3B-2507", "hf:mistralai/Voxtral-Mini-3B-2507", "de en es fr hi it nl pt"
)
_QWEN = OpenPeer(
    "qwen|alibaba",
    "Qwen/Qwen3-ASR-0.6B",
    "hf:Qwen/Qwen3-ASR-0.6B-hf",
    "ar cs da de el en es fa fi fil fr hi hu id it ja ko mk ms nl pl pt ro ru sv th tr vi yue zh",
)
_MOONSHINE = OpenPeer(
    "moonshine|usefulsensors",
    "usefulsensors/moonshine-streaming-medium",
    "hf:UsefulSensors/moonshine-streaming-medium",
    "en",
)
TO_DOWNLOAD = (_WHISPER, _VOXTRAL, _MOONSHINE, _QWEN)
TO_RUN = (_WHISPER, _QWEN, _MOONSHINE, _VOXTRAL)


def with_advice(shown: Result, full: Result, inputs: Inputs) -> Result:
    """Add to a result as it may be `shown` the audits that follow from the settings of the `full` one."""
    if full.settings.get("peers") or not _wants_peers(full):
        return shown
    is_private = any(part.corpus.custodian for part in inputs.everything)
    return replace(shown, advice=Advice(tuple(_PeerMaking(full, inputs).steps()), is_private))


def _wants_peers(result: Result) -> bool:
    tests = [row for row in result.estimates if row.verdict]
    reasons = [row.reason for row in tests if row.verdict == "inconclusive"]
    if not tests:
        reasons += result.skipped.values()
    return any(part.code in _WANTS_PEERS for said in reasons if isinstance(said, Message) for part in said.parts)


class _PeerMaking:
    def __init__(self, result: Result, inputs: Inputs) -> None:
        self._own: dict[str, Any] = {**result.settings, "panel": None, "edits": None}
        # Those that ran are recorded. They bind the next audit only if the user chose them.
        if {*self._own["probes"], *result.skipped} >= {probe.name for probe in PROBES if not probe.on_request}:
            self._own["probes"] = None
        self._corpora = [part.corpus for part in inputs.audited]
        self._is_sealed = any(part.corpus.custodian for part in inputs.everything)
        self._names = [row.model for row in result.estimates if not row.group] + self._own["models"]
        self._names += map(_model_type, self._own["models"])
        stated = {clip.language or self._own["language"] for corpus in self._corpora for clip in corpus.clips}
        self._languages = {language_tag(language).partition("-")[0] for language in stated}
        self._folder, self._out = _unused("peers"), _unused("verdicts")

    def steps(self) -> Iterator[AdvisedAudit]:
        audio = self._audio()
        sets = self._sets(has_audio=bool(audio))
        published, open_models = self._choose(TO_DOWNLOAD), self._choose(TO_RUN)
        if sets and len(published) >= FEWEST_PEERS:
            yield self._download(sets, published)
            # The peers have the whole set. A model that was given only part of it has not failed on the rest.
            has_reference = self._own["predictions"] and (self._own["corpora"] or self._own["reference"])
            yield self._use(missing=None if has_reference else "own")
        elif len(open_models) < FEWEST_PEERS:
            yield AdvisedAudit(
                f"Earwitness knows too few open models of other makers for {listed(sorted(self._languages))}. Audit "
                f"{PEERS} of your own choice with --out {self._folder}, then this one with --peers {self._folder}."
            )
        else:
            yield self._run(audio, open_models)
            # The peers' folder has only the sample, so the newcomer is not sampled again.
            yield self._use(limit=None, seed=self._own["seed"] if self._own["models"] else None)
            if not audio and self._may_download:
                argument = argument_for("SET", [peer.published for peer in published])
                yield AdvisedAudit(
                    "If the clips are one of the Open ASR Leaderboard's sets, you need no audio. Make the peers with "
                    f"this, where SET is {listed(SETS, 'or')}.",
                    {"predictions": [argument]},
                    self._folder,
                )

    @property
    def _may_download(self) -> bool:
        return self._languages == {"en"} and not self._is_sealed

    def _choose(self, candidates: Sequence[OpenPeer]) -> list[OpenPeer]:
        names = " ".join(dict.fromkeys(self._names))
        unrelated = [peer for peer in candidates if not re.search(peer.kin, names, re.IGNORECASE)]
        fluent = [peer for peer in unrelated if not peer.languages or self._languages <= set(peer.languages.split())]
        return fluent[:PEERS]

    def _sets(self, *, has_audio: bool) -> list[str]:
        """A name can mislead, so it counts only where there is no audio to run models on."""
        if not self._may_download:
            return []
        sources = [*self._own["corpora"], *filter(None, [self._own["reference"]]), *self._own["predictions"]]
        found = []
        for corpus in self._corpora:
            names = [corpus.name, *sources] if len(self._corpora) == 1 else [corpus.name]
            known = corpus.name if corpus.name in SETS else set_by_ids(corpus, names)
            found.append(known or (None if has_audio else set_by_names(names)))
        return list(dict.fromkeys(filter(None, found))) if all(found) else []

    def _audio(self) -> list[str]:
        """The arguments that --corpus can take, if their audio is at hand."""
        if not all(map(_has_audio, self._corpora)):
            return []
        if given := self._own["corpora"] or list(filter(None, [self._own["reference"]])):
            return list(given)
        path = local_input(self._own["predictions"][0])
        return [str(path)] if path and path.is_file() and len(self._corpora) == 1 else []

    def _download(self, sets: Sequence[str], peers: Sequence[OpenPeer]) -> AdvisedAudit:
        sentence = (
            f"These clips look like the Open ASR Leaderboard's {listed(sets)}. This downloads what {len(peers)} models "
            "of other makers wrote for them. It runs no model, and sends nothing of yours."
        )
        settings = {name: self._own.get(name) for name in _RULES}
        settings["predictions"] = [argument_for(name, [peer.published for peer in peers]) for name in sets]
        return AdvisedAudit(sentence + _to_install("hub", "huggingface_hub"), settings, self._folder)

    def _run(self, audio: Sequence[str], peers: Sequence[OpenPeer]) -> AdvisedAudit:
        sentence = (
            f"This downloads {len(peers)} open models of other makers, and runs them on this machine. No audio leaves "
            "it. Add --dry-run to see how long that would take."
        )
        if not audio:
            sentence += " In the place of MANIFEST, put a manifest of these clips with their audio."
        is_live = bool(self._own["models"])
        settings: dict[str, object] = self._own | {"predictions": [], "reference": None, "running": None}
        settings["marks"] = None
        settings |= {"corpora": list(audio) or ["MANIFEST"], "models": [peer.spec for peer in peers]}
        reading = self._own["reading"] if audio else {}
        settings["reading"] = {name: value for name, value in reading.items() if name != "hypothesis_columns"}
        if not is_live:
            # Saved predictions can't be judged on altered audio, so the peers need not hear any.
            on_text = [probe.name for probe in PROBES if not probe.asks]
            settings |= {"probes": self._own["probes"] or on_text, "held_out": None}
        return AdvisedAudit(sentence + _to_install("models", "transformers"), settings, self._folder)

    def _use(self, **changes: object) -> AdvisedAudit:
        sentence = "Then judge your model against them. The same folder serves for any later model."
        if any("[hidden]" in spec for spec in self._own["models"]):
            sentence += " Put your secret back in the place of [hidden]."
        return AdvisedAudit(
            sentence, {**self._own, **dict.fromkeys(_RULES), **changes, "peers": self._folder}, self._out
        )


def _model_type(spec: str) -> str:
    """A fine-tuned checkpoint can have any name. Its settings, which have been read once already, give its family."""
    scheme, _, name = spec.partition(":")
    if scheme != "hf":
        return ""
    from earwitness.backends.checkpoints import Checkpoint, find_checkpoint

    folder = Path(name).expanduser()
    # Finding a folder's revision would read all of its weights again.
    checkpoint = Checkpoint(name, folder, "") if folder.is_dir() else find_checkpoint(name)
    return str(checkpoint.config().get("model_type", ""))


def _has_audio(corpus: Corpus) -> bool:
    source = next((clip.audio for clip in corpus.clips if clip.audio), None)
    return source is not None and bool(source.custodian or files.exists(Path(source.path)))


def _to_install(extra: str, module: str) -> str:
    return "" if find_spec(module) else f" It needs the {extra} extra: {install_command(extra)}"


def _unused(name: str) -> str:
    numbered = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(folder for folder in numbered if not os.path.lexists(folder))
