"""Make a fresh held-out set from long recordings and their transcripts. One window of audio is held at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from earwitness.audio import decode
from earwitness.audio.pauses import split_at_pauses
from earwitness.core.conditions import SAMPLE_RATE_HZ
from earwitness.core.corpus import AudioSource, Clip, Corpus
from earwitness.core.errors import InputError
from earwitness.core.estimates import Estimate, Observation
from earwitness.core.messages import Message, Private, Warn
from earwitness.core.models import Model, Request
from earwitness.core.probing import DEFAULT_ALIGNER
from earwitness.core.progress import Progress, no_progress
from earwitness.core.running import DEFAULT_RUNNING, RunOptions
from earwitness.features.corpus import listening
from earwitness.features.corpus.clips import date_of, refuse_sealed, write_parts
from earwitness.features.corpus.cutting import HeardWord, Stretch, cut
from earwitness.features.corpus.results import CorpusResult
from earwitness.formats.corpora import read_recordings
from earwitness.formats.ids import without_extension
from earwitness.formats.options import DEFAULTS, ReadOptions
from earwitness.formats.outputs import check_place
from earwitness.formats.records import Data, as_source
from earwitness.pipeline.provenance import provenance
from earwitness.pipeline.summary import summary
from earwitness.pipeline.transcripts import aligns
from earwitness.render import wording
from earwitness.run import Runner
from earwitness.stats.estimates import estimate

NO_DATE = "no date"
UNREADABLE_DATE = "a date that isn't written year first"
TOO_OLD = "too old"
WINDOW_S = 28.0


def build_corpus(
    recordings: Data,
    out: str | Path,
    *,
    after: date | None = None,
    metadata: str | Path | None = None,
    shortest_s: float = 1.0,
    longest_s: float = 20.0,
    aligner: str | Model = DEFAULT_ALIGNER,
    language: str = "en",
    options: ReadOptions = DEFAULTS,
    running: RunOptions = DEFAULT_RUNNING,
    progress: Progress = no_progress,
) -> CorpusResult:
    """Cut the recordings made `after` a day into clips, and write them with a manifest.

    The arguments are those of `earwitness corpus build`. The estimates count what was kept and dropped.
    """
    recordings, folder = as_source(recordings), Path(out).expanduser()
    if not 0 < 2 * shortest_s <= longest_s:
        raise InputError(
            f"Clips can't be from {shortest_s:g} to {longest_s:g} s. Make --longest-s twice --shortest-s or more."
        )
    check_place(folder)
    warnings: list[Message] = []
    read = read_recordings(recordings, metadata, options, warnings.append)
    refuse_sealed(read, "build")
    if after is None:
        template = "Without --after, recordings of any age are kept, and a model may have been trained on them."
        warnings.append(Message("any_age", template))
    causes = {clip.id: cause for clip in read.clips if (cause := _unusable(clip, after, aligner, language))}
    windows = _windows(read, causes, language, warnings.append)
    if not windows:
        raise _nothing_left(read, Counter(causes.values()), warnings)
    model = listening.open_aligner(aligner, running)

    with Runner(progress=progress, options=running) as runner:
        heard = _hear(runner, model, windows, warnings.append)

    stretches = []
    tracks = listening.Tracks(read.clips)
    for clip in read.clips:
        if clip.audio and clip.id in windows:
            words = listening.read_aloud(clip.reference, clip.language or language)
            length_s = sum(window.audio.duration_s or 0.0 for window in windows[clip.id])
            for stretch in cut(words, heard[clip.id], length_s, shortest_s, longest_s):
                shared = tracks.has_crosstalk(clip, stretch.start_s, stretch.end_s)
                stretches.append((clip, stretch._replace(dropped=listening.CROSSTALK) if shared else stretch))
    clips = list(_clips(stretches))
    if not clips:
        dropped = wording.causes(Counter(stretch.dropped or "" for _, stretch in stretches))
        raise InputError(f"{read.name}: every stretch was dropped: {dropped}. Check the transcripts against the audio.")
    left_out = Counter(read.left_out) + Counter(causes.values())
    return CorpusResult(
        "corpus build",
        tuple(_tally(read.name, stretches)),
        corpora=(summary(replace(read, left_out=dict(left_out))),),
        warnings=tuple(warnings),
        settings={"after": after and after.isoformat(), "shortest_s": shortest_s, "longest_s": longest_s},
        provenance=provenance(aligner={"name": model.info.name, "revision": model.info.revision}),
        parts=write_parts({"manifest": clips}, folder, "corpus build", progress, copy_audio=True),
    )


def _unusable(clip: Clip, after: date | None, aligner: str | Model, language: str) -> str | None:
    day = date_of(clip)
    if after and not day:
        return UNREADABLE_DATE if clip.strata.get("date") else NO_DATE
    if after and day and day <= after:
        return TOO_OLD
    if not aligns(aligner, clip.language or language):
        return listening.OTHER_LANGUAGE
    return None if clip.audio else listening.NO_AUDIO


def _windows(corpus: Corpus, causes: dict[str, str], language: str, warn: Warn) -> dict[str, list[Request]]:
    windows = {}
    for clip in corpus.clips:
        if clip.audio and clip.id not in causes:
            try:
                whole = Request(clip.audio, task="align", language=clip.language or language, words=None)
                windows[clip.id] = [replace(whole, audio=window) for window in windows_of(clip.audio)]
            except InputError as error:
                if listening.UNREADABLE not in causes.values():
                    warn(Message("unreadable_recording", "{error}", error=Private(error)))
                causes[clip.id] = listening.UNREADABLE
    return windows


def _nothing_left(corpus: Corpus, causes: Counter[str], warnings: Sequence[str]) -> InputError:
    dating = "Give each a date such as 2026-03-31, in a date column of the manifest or of --metadata."
    fixes = {
        NO_DATE: dating,
        UNREADABLE_DATE: dating,
        TOO_OLD: "Give newer recordings, or an earlier --after.",
        listening.OTHER_LANGUAGE: listening.ONLY_ENGLISH,
        listening.NO_AUDIO: "Put each audio file beside its transcript, under the same name.",
        listening.UNREADABLE: "".join(warnings[-1:]),
    }
    commonest, _ = causes.most_common(1)[0]
    return InputError(f"{corpus.name}: no recording is left: {wording.causes(causes)}. {fixes[commonest]}")


def _clips(stretches: Sequence[tuple[Clip, Stretch]]) -> Iterator[Clip]:
    numbers: Counter[str] = Counter()
    for whole, stretch in stretches:
        if stretch.dropped or whole.audio is None:
            continue
        numbers[whole.id] += 1
        offset_s, length_s = whole.audio.offset_s + stretch.start_s, round(stretch.end_s - stretch.start_s, 3)
        yield replace(
            whole,
            id=f"{whole.id}-{numbers[whole.id]:04d}",
            reference=" ".join(whole.reference.split()[stretch.first : stretch.after]),
            audio=replace(whole.audio, offset_s=offset_s, duration_s=length_s),
            recording=whole.recording or without_extension(whole.id),
            duration_s=length_s,
            strata={**whole.strata, "recording_offset_s": f"{offset_s:.3f}"},
        )


def _tally(corpus: str, stretches: Sequence[tuple[Clip, Stretch]]) -> Iterator[Estimate]:
    def row(measure: str, cause: str | None) -> Estimate:
        """The share of the words, or of the stretches, that were dropped for a cause. None stands for the kept."""
        items = []
        for clip, stretch in stretches:
            size = 1 if measure == "dropped_stretches" else stretch.after - stretch.first
            counted = size if stretch.dropped == cause else 0
            items.append(Observation(measure, "", corpus, clip.id, clip.recording or clip.id, counted, size))
        return estimate(items, cluster_by="recording", group=cause)

    yield row("kept_words", None)
    for cause in dict.fromkeys(stretch.dropped for _, stretch in stretches if stretch.dropped):
        yield row("dropped_stretches", cause)
        yield row("dropped_words", cause)


def windows_of(source: AudioSource) -> Iterator[AudioSource]:
    """Divide a recording at its quietest moments."""
    length_s, done = decode.length_s(source), 0
    while True:
        start_s = done / SAMPLE_RATE_HZ
        ahead = replace(source, offset_s=source.offset_s + start_s, duration_s=min(length_s - start_s, 1.25 * WINDOW_S))
        samples = decode.load(ahead)
        count = len(next(split_at_pauses(samples, WINDOW_S)))
        yield replace(ahead, duration_s=count / SAMPLE_RATE_HZ)
        if count == len(samples):
            return
        done += count


def _hear(
    runner: Runner, model: Model, windows: Mapping[str, Sequence[Request]], warn: Warn
) -> dict[str, list[HeardWord]]:
    """Give the words that the aligner hears in each recording. Times count from its first window's start."""
    owners = []
    for name, requests in windows.items():
        owners += [(name, request) for request in requests]
    responses = runner.run(model, [request for _, request in owners], "Listening")
    heard: dict[str, list[HeardWord]] = {name: [] for name in windows}
    failed: Counter[str] = Counter()
    for (name, request), response in zip(owners, responses, strict=True):
        words = (response.overheard or "").lower().split()
        is_silent = response.overheard is not None and not words
        if response.failure and not is_silent:
            failed[response.failure.kind] += 1
        shift_s = request.audio.offset_s - windows[name][0].audio.offset_s
        for word, (start_s, end_s) in zip(words, response.spans or (), strict=False):
            heard[name].append(HeardWord(word, start_s + shift_s, end_s + shift_s))
    if failed:
        template = "The aligner failed on {windows:,} windows ({kinds:,}), whose text is dropped."
        warn(Message("aligner_failed", template, windows=failed.total(), kinds=list(failed)))
    return heard
