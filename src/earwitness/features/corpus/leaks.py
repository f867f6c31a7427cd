"""Has a test set's audio, text or source been used elsewhere: in tuning data, or in a public benchmark?"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rapidfuzz.distance import LCSseq

from earwitness.audio.fingerprint import Fingerprint, fingerprint
from earwitness.audio.index import AudioIndex, can_be_found
from earwitness.core.corpus import Clip, Corpus
from earwitness.core.errors import InputError
from earwitness.core.estimates import Estimate
from earwitness.core.labels import group_of
from earwitness.core.messages import Message, Warn
from earwitness.core.progress import Progress, no_progress
from earwitness.features.corpus.cleaning import Cleaning
from earwitness.features.corpus.clips import label_of, log_use, share
from earwitness.features.corpus.listening import decoded
from earwitness.features.corpus.results import MATCH_KINDS, CorpusResult, Match
from earwitness.formats.corpora import read_clips
from earwitness.formats.ids import are_row_numbers, parts
from earwitness.formats.options import DEFAULTS, ReadOptions
from earwitness.formats.records import Data, as_source
from earwitness.formats.sealed import with_original_ids
from earwitness.formats.texts import alike
from earwitness.pipeline.provenance import provenance
from earwitness.pipeline.summary import summary
from earwitness.text.normalize import Normalizer, get_normalizer

# Names that tell speakers apart within one recording, and mean someone else in the next.
_LOCAL_SPEAKER = re.compile(r"(?i)[a-z\d]|(?:speaker|spk|spkr|s)[ _-]?(?:\d\d?|[a-z])|agent|caller|customer|host|guest")
_DISTINCTIVE_ID_CHARACTERS = 12
RUN_WORDS = 4
MIN_WORDS = 7
"""Shorter texts, such as "how can I help you today", turn up everywhere and prove nothing."""
MIN_SHARE = 0.8
"""A near-duplicate has this share of the shorter text's words, in order and in one place."""
PASSAGE_WORDS = 15
"""Texts that share this many words in a row match, whatever else they hold: one source, cut in other places."""
MAX_PLACES = 25
"""A run of words in more places than this is a stock phrase, and is not looked up."""
_SLACK_WORDS = 2


def find_leaks(
    corpus: Data,
    against: Data,
    *,
    out: str | os.PathLike[str] | None = None,
    drop: Sequence[str] = MATCH_KINDS,
    language: str = "en",
    options: ReadOptions = DEFAULTS,
    progress: Progress = no_progress,
) -> CorpusResult:
    """Find the clips of `corpus` that overlap with `against`, by audio, text and provenance, as `matches`.

    `corpus` is indexed and `against` is read a clip at a time, so give the larger one as `against`. With `out`, it
    is written there without the clips that overlap in one of the ways in `drop`.
    """
    corpus, against = as_source(corpus), as_source(against, "against")
    normalizer = get_normalizer("fair", language)
    warnings: list[Message] = []
    ours, theirs = (read_clips(path, options=options, warn=warnings.append) for path in (corpus, against))
    log_use("corpus leaks", ours, theirs)
    cleaning = None if out is None else Cleaning(against, theirs, Path(out), drop, options, spare=corpus)

    overlap = _Overlap(ours, theirs, warnings.append)
    overlap.by_audio(progress)
    overlap.by_text(normalizer)
    overlap.by_provenance()
    if not overlap.estimates:
        raise InputError(f"Nothing can be compared. {' '.join(overlap.skipped.values())} Give both sides one of these.")
    for kind, why in overlap.skipped.items():
        warnings.append(Message("not_compared", "Not compared by {kind}: {why}", kind=kind, why=why))
    dropped, parts_written = cleaning.write(overlap.others, progress) if cleaning else ((), ())
    if cleaning and (kept := overlap.short_copies.difference(*(overlap.others.get(kind, ()) for kind in drop))):
        template = (
            "{clips:,} {clips:clip that stays has|clips that stay have} the very words of a test clip. "
            "A text of under {words} words is taken for a stock phrase."
        )
        warnings.append(Message("short_copies_kept", template, clips=len(kept), words=MIN_WORDS))
    return CorpusResult(
        "corpus leaks",
        (*overlap.estimates, *dropped),
        corpora=(summary(ours), summary(theirs)),
        warnings=tuple(dict.fromkeys(warnings)),
        settings=normalizer.settings(),
        provenance=provenance(),
        skipped=overlap.skipped,
        matches=tuple(overlap.matches),
        parts=parts_written,
    )


class _Overlap:
    """Collects what each way of comparing two corpora finds, or why it can't compare them."""

    def __init__(self, ours: Corpus, theirs: Corpus, warn: Warn) -> None:
        self._ours, self._theirs, self._warn = ours, theirs, warn
        self.matches: list[Match] = []
        self.others: dict[str, set[str]] = {}
        """The ids of all the other corpus's clips that overlap, by kind. `matches` may name only one for each clip."""
        self.short_copies: set[str] = set()
        """Those that say the same as one of ours, in too few words to count as overlap."""
        self.estimates: list[Estimate] = []
        self.skipped: dict[str, Message] = {}

    def by_audio(self, progress: Progress) -> None:
        for side in (self._ours, self._theirs):
            if not any(clip.audio for clip in side.clips):
                self.skipped["audio"] = Message("no_audio", "{corpus} has no audio.", corpus=side.name)
                return
        unheard: dict[str, str] = {}
        others_unheard: dict[str, str] = {}
        index = AudioIndex(heard for _, heard in self._fingerprints(self._ours, unheard, progress))
        indexed = [clip.id for clip in self._ours.clips if clip.id not in unheard]
        hits = []
        for other, heard in self._fingerprints(self._theirs, others_unheard, progress):
            hits += [(hit, other) for hit in index.search(heard)]
        matches = []
        for hit, other in sorted(hits, key=lambda pair: (pair[0].clip, -pair[0].agreement)):
            moment_s = (round(hit.clip_s, 2), round(hit.other_s, 2))
            matches.append(Match(indexed[hit.clip], other, "audio", None, round(hit.agreement, 2), *moment_s))

        self._report_unheard(self._ours, len(unheard))
        self._report_unheard(self._theirs, len(others_unheard))
        if "audio" not in self.skipped:
            self.others["audio"] = {other for _, other in hits}
            self._found("audio", matches, unheard)

    def _report_unheard(self, side: Corpus, unheard: int) -> None:
        if unheard == len(side.clips):
            template = "{corpus} has no audio that can be read and has sound in it."
            self.skipped["audio"] = Message("no_usable_audio", template, corpus=side.name)
        elif unheard:
            template = "{corpus}: {unheard:,} of {clips:,} clips were not compared by audio."
            warning = Message("audio_not_compared", template, corpus=side.name, unheard=unheard, clips=len(side.clips))
            self._warn(warning)

    def by_text(self, normalizer: Normalizer) -> None:
        """Give each clip's closest text only: a scripted line can be in every call of both corpora."""
        for side in (self._ours, self._theirs):
            if not any(clip.reference for clip in side.clips):
                self.skipped["text"] = Message("no_transcripts", "{corpus} has no transcripts.", corpus=side.name)
                return
        clips = self._ours.clips
        texts = [normalizer.for_language(clip.language).words(clip.reference) for clip in clips]
        index = TextIndex(texts)
        best: dict[int, tuple[float, str]] = {}
        short_texts = {tuple(words) for words in texts if 0 < len(words) < MIN_WORDS}
        self.others["text"] = set()
        for other in self._theirs.clips:
            words = normalizer.for_language(other.language).words(other.reference)
            if tuple(words) in short_texts:
                self.short_copies.add(other.id)
            for place, similarity in index.search(words).items():
                self.others["text"].add(other.id)
                if place not in best or similarity > best[place][0]:
                    best[place] = (similarity, other.id)
        matches = []
        for place, (similarity, other_id) in sorted(best.items()):
            matches.append(Match(clips[place].id, other_id, "text", similarity=round(similarity, 2)))
        short = [clip.id for clip, words in zip(clips, texts, strict=True) if len(words) < MIN_WORDS]
        self._found("text", matches, dict.fromkeys(short, f"under {MIN_WORDS} words"))

    def by_provenance(self) -> None:
        ours, theirs = with_original_ids(self._ours), with_original_ids(self._theirs)
        matches = []
        for own, other, shared in _shared_origins(ours.clips, theirs.clips):
            matches.append(Match(self._ours.clips[own].id, self._theirs.clips[other].id, "provenance", shared))
        for side in (ours, theirs):
            if not matches and not any(map(_names_its_source, side.clips)):
                template = "{corpus} names no speaker, recording, customer or provenance."
                self.skipped["provenance"] = Message("no_origins", template, corpus=side.name)
                return
        shared_back = _shared_origins(theirs.clips, ours.clips)
        self.others["provenance"] = {self._theirs.clips[other].id for other, _, _ in shared_back}
        self._found("provenance", matches, {})

    def _found(self, kind: str, matches: Sequence[Match], unjudged: dict[str, str]) -> None:
        self.matches += matches
        leaked = {match.clip for match in matches}
        self.estimates.append(share(f"leak_by_{kind}", self._ours, leaked, unjudged=unjudged))

    def _fingerprints(
        self, corpus: Corpus, unheard: dict[str, str], progress: Progress
    ) -> Iterator[tuple[str, Fingerprint]]:
        """Give each clip's id and fingerprint, or enter in `unheard` why it has none."""
        for clip, samples in decoded(corpus, unheard, self._warn, progress):
            if can_be_found(heard := fingerprint(samples)):
                yield clip.id, heard
            else:
                unheard[clip.id] = "too little sound"


def _shared_origins(clips: Sequence[Clip], others: Sequence[Clip]) -> Iterator[tuple[int, int, str]]:
    """Give for each clip that has one the place of another with the same origin, and the narrowest thing they share."""
    having: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for place, other in enumerate(others):
        for origin in _origins(other):
            having[origin].append(place)
    for place, clip in enumerate(clips):
        for kind, value in _origins(clip):
            sharing = (at for at in having.get((kind, value), ()) if kind != "id" or _bears_out(clip, others[at]))
            if (found := next(sharing, None)) is not None:
                yield place, found, kind
                break


def _names_its_source(clip: Clip) -> bool:
    return any(kind not in ("id", "file") for kind, _ in _origins(clip))


def _origins(clip: Clip) -> Iterator[tuple[str, str]]:
    if not are_row_numbers([clip.id]):
        yield "id", parts(clip.id)[-1]
    if (source := clip.audio) and not (source.custodian or source.command):
        yield "file", f"{os.path.realpath(source.path)}:{source.cell}"
    for column in ("recording", "speaker", "customer", "provenance"):
        if (value := label_of(clip, column)) and not (column == "speaker" and _LOCAL_SPEAKER.fullmatch(value)):
            yield column, group_of(value)


def _bears_out(clip: Clip, other: Clip) -> bool:
    """Many corpora have a clip called 0001."""
    if clip.reference and other.reference:
        return alike(clip.reference, other.reference)
    return not (clip.audio and other.audio) and len(clip.id) >= _DISTINCTIVE_ID_CHARACTERS


class TextIndex:
    """Normalised texts by their runs of four words."""

    def __init__(self, texts: Iterable[Sequence[str]]) -> None:
        self._owners: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for number, words in enumerate(texts):
            if len(words) >= MIN_WORDS:
                self._owners[tuple(words)].append(number)
        self._texts = list(self._owners)
        self._places: defaultdict[tuple[str, ...], list[tuple[int, int]]] = defaultdict(list)
        for number, words in enumerate(self._texts):
            for at, run in enumerate(_runs(words)):
                self._places[run].append((number, at))

    def search(self, words: Sequence[str]) -> dict[int, float]:
        """Map the number of each text that matches to the share of the shorter one's words that both have."""
        if len(words) < MIN_WORDS:
            return {}
        votes: Counter[tuple[int, int]] = Counter()
        for other_at, run in enumerate(_runs(words)):
            if len(places := self._places.get(run, ())) <= MAX_PLACES:
                votes.update((number, at - other_at) for number, at in places)
        best: dict[int, tuple[int, int]] = {}
        for (number, shift), count in votes.most_common():
            best.setdefault(number, (shift, count))

        found = dict.fromkeys(self._owners.get(tuple(words), ()), 1.0)
        for number, (shift, count) in best.items():
            share = _share(self._texts[number], words, shift)
            if share >= MIN_SHARE or count + RUN_WORDS > PASSAGE_WORDS:
                found |= dict.fromkeys(self._owners[self._texts[number]], share)
        return found


def _runs(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[skip:] for skip in range(RUN_WORDS)), strict=False)


def _share(one: Sequence[str], other: Sequence[str], shift: int) -> float:
    shorter, longer, start = (other, one, shift) if len(other) <= len(one) else (one, other, -shift)
    slack = _SLACK_WORDS + len(shorter) // 10
    return LCSseq.similarity(shorter, longer[max(start - slack, 0) : start + len(shorter) + slack]) / len(shorter)
