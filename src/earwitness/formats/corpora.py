"""Manifests and corpus folders as clips with references and audio, and clips as a manifest again."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from earwitness.core.corpus import AudioSource, Clip, Corpus
from earwitness.core.errors import InputError
from earwitness.core.messages import Message, Private, Warn
from earwitness.formats import files
from earwitness.formats.columns import NoTranscriptsError, fold, named_columns, role_of
from earwitness.formats.consent import consented
from earwitness.formats.detect import read_file, read_table, without_markup
from earwitness.formats.folders import hub
from earwitness.formats.folders.layouts import is_data, read_folder
from earwitness.formats.ids import pair_ids, speaker_and_recording
from earwitness.formats.joining import chunks as chunking
from earwitness.formats.joining.join import NO_REFERENCE
from earwitness.formats.joining.metadata import with_metadata
from earwitness.formats.joining.timeline import by_track
from earwitness.formats.options import DEFAULTS, ReadOptions
from earwitness.formats.records import Records
from earwitness.formats.sealed import read_vault, with_original_ids
from earwitness.formats.sheet import Sheet, as_references
from earwitness.formats.table import Table, Unit, concatenate
from earwitness.formats.toolkits.kaldi import kaldi_text, read_kaldi
from earwitness.text.alternatives import as_written
from earwitness.vault import is_vault


def read_corpus(path: str | Path, *, options: ReadOptions = DEFAULTS, warn: Warn, chunks: bool = False) -> Corpus:
    """Read the clips that may be used. Those that lack consent or have expired are held back, and counted.

    `chunks` allows clips that carry their whole call's reference, for a caller that joins their transcripts.
    """
    return consented(read_whole_corpus(path, options=options, warn=warn, chunks=chunks), options, warn)


def read_whole_corpus(path: str | Path, *, options: ReadOptions = DEFAULTS, warn: Warn, chunks: bool = False) -> Corpus:
    """Read a manifest, a folder, a vault or `hf:OWNER/NAME`. A clip keeps its audio's path even if that is missing."""
    if is_vault(path):
        return with_metadata([read_vault(path)], options, warn)[0]
    sheet = reference_sheet(path, options, warn)
    check_named_columns([sheet], replace(options, hypothesis_columns=()))
    if not chunks and chunking.is_chunked(sheet) and chunking.repeats_references(sheet):
        raise InputError(
            f"{path}: each chunk carries its whole call's reference, so a chunk can't be judged alone. "
            "Run models on it with `earwitness transcribe`, and pass it as --reference for saved predictions."
        )
    texts = sheet.references or []
    clips = _clips(sheet, [row for row, text in enumerate(texts) if text is not None], options)
    if not clips:
        raise InputError(f"{path}: no clip has a reference. Name the column with --reference-column.")
    if lost := len(texts) - len(clips):
        first = sheet.table.place(texts.index(None))
        template = (
            "{path}: left out {clips:,} clips whose reference is missing, null or marked to be ignored. The first is "
            "at {first}."
        )
        warn(Message("references_missing_in_file", template, path=Private(path), clips=lost, first=Private(first)))
    corpus = Corpus(corpus_name(path), clips, {NO_REFERENCE: lost} if lost else {})
    return with_metadata([corpus], options, warn)[0]


def _clips(sheet: Sheet, rows: Sequence[int], options: ReadOptions) -> tuple[Clip, ...]:
    sheet.check_times()
    clips = tuple(sheet.clip(row, keep_missing_audio=True) for row in rows)
    commands = [clip.audio.path for clip in clips if clip.audio and clip.audio.command]
    if commands and not options.allow_commands:
        raise InputError(
            f"{commands[0]}: its audio comes from shell commands. Read them, and if you trust them, "
            "pass --allow-commands."
        )
    return clips


def sample(corpus: Corpus, limit: int | None, seed: int = 0) -> Corpus:
    """Keep a seeded random sample. It doesn't depend on the clips' order, and a larger one contains a smaller."""
    if limit is not None and limit < 1:
        raise InputError(f"--limit is {limit}. Ask for at least one clip.")
    if limit is None or limit >= len(corpus.clips):
        return corpus
    if calls := chunking.chunks_by_call(corpus):
        # A call can only be scored whole, so the limit counts calls.
        firsts = sample(Corpus(corpus.name, tuple(Clip(call, "") for call in calls)), limit, seed)
        return replace(corpus, clips=tuple(clip for call in firsts.clips for clip in calls[call.id]))
    # By the original ids, so that a vault gives the same sample as the corpus that was sealed.
    draws = [hashlib.sha256(f"{seed}:{clip.id}".encode()).digest() for clip in with_original_ids(corpus).clips]
    kept = {corpus.clips[at].id for at in sorted(range(len(draws)), key=draws.__getitem__)[:limit]}
    return replace(corpus, clips=tuple(clip for clip in corpus.clips if clip.id in kept))


def corpus_name(path: str | Path) -> str:
    if isinstance(path, Records):
        return path.table.path.name
    return hub.data_set_name(str(path)) if str(path).startswith(hub.SCHEME) else files.stem(Path(path))


def reference_sheet(path: str | Path, options: ReadOptions, warn: Warn) -> Sheet:
    """Read anything that holds references."""
    table = _reference_table(path, options, warn)
    if chunking.lacks_references(table) and (calls := _whole_calls(path, options, warn)):
        table = chunking.with_calls_references(table, as_references(calls, DEFAULTS, warn))
    sheet = as_references(table, options, warn)
    return by_track(sheet) if table.unit is Unit.WORD else chunking.as_cut(sheet)


def _whole_calls(argument: str | Path, options: ReadOptions, warn: Warn) -> Table | None:
    """Read the data set NAME, which has the references of NAME-chunked: from the Hub, or from beside a local copy."""
    if str(argument).startswith(hub.SCHEME):
        spec = hub.whole_calls(str(argument))
        paths = hub.download(spec, warn, audio=False) if spec else []
        return concatenate(Path(str(spec)), [read_file(path, options, warn) for path in paths]) if paths else None
    path = files.absolute(Path(argument))
    folder = path if path.is_dir() else path.parent
    whole = folder.parent / hub.CHUNKED.sub("", folder.name)
    return read_folder(whole, options, warn) if whole != folder and whole.is_dir() else None


def _reference_table(argument: str | Path, options: ReadOptions, warn: Warn) -> Table:
    if isinstance(argument, Records):
        return without_markup(argument.table, warn)
    if str(argument).startswith(hub.SCHEME):
        tables = [read_file(path, options, warn) for path in hub.download(str(argument), warn)]
        return concatenate(Path(argument), tables)
    path = files.checked(argument)
    if is_vault(path):
        raise InputError(f"{path}: is a vault, which can't be read as a plain file here. Pass the unsealed file.")
    if path.is_dir():
        return read_folder(path, options, warn)
    if path.name in ("text", "wav.scp") and path.with_name("wav.scp").is_file() and (text := kaldi_text(path.parent)):
        return read_kaldi(text, options, warn)
    return read_file(path, options, warn)


def check_named_columns(sheets: Sequence[Sheet], options: ReadOptions) -> None:
    """Refuse a column name that no table has, which would otherwise give way to a guess."""
    tables = [sheet.table for sheet in sheets if not sheet.table.fixed]
    for role, name in named_columns(options) if tables else ():
        if not any(fold(name) == fold(column) for table in tables for column in table.columns()):
            raise InputError(f"{tables[0].path}: has no column {name!r}. Check the spelling of --{role}-column.")


def read_clips(path: str | Path, *, options: ReadOptions = DEFAULTS, warn: Warn) -> Corpus:
    """Read whatever `read_corpus` does, a table without transcripts, or bare audio. No clip is left out."""
    if is_vault(path) or str(path).startswith(hub.SCHEME):
        return read_whole_corpus(path, options=options, warn=warn)
    if isinstance(path, Records):
        return Corpus(corpus_name(path), _all_clips(path, options, warn))
    place = files.checked(path)
    inside = list(files.walk(place)) if place.is_dir() else [place]
    audio = list(filter(files.is_audio, inside))
    home = place if place.is_dir() else place.parent
    is_bare = audio and not any(is_data(file) or file.name == "wav.scp" for file in inside)
    clips = {} if is_bare else {clip.id: clip for clip in _all_clips(place, options, warn)}
    # Audio that lies in the folder is part of it, whether or not a transcript or a manifest mentions it.
    named = {Path(clip.audio.path).resolve().with_suffix("") for clip in clips.values() if clip.audio}
    for file in audio:
        if file.resolve().with_suffix("") not in named:
            bare = _bare(file, home)
            clips[bare.id] = replace(clips.get(bare.id, bare), audio=bare.audio)
    return Corpus(corpus_name(path), tuple(clips.values()))


def _bare(file: Path, home: Path) -> Clip:
    speaker, recording = speaker_and_recording(file.stem)
    source = AudioSource(str(files.absolute(file)))
    return Clip(file.relative_to(home).as_posix(), "", source, speaker=speaker, recording=recording)


def whole_sheet(place: Path | Records, options: ReadOptions, warn: Warn) -> Sheet:
    """Read a table of clips, which may lack transcripts."""
    try:
        return reference_sheet(place, options, warn)
    except NoTranscriptsError:
        table = _reference_table(place, options, lambda _: None)
        table = replace(table, rows=[row | {"text": ""} for row in table.rows])
        return as_references(table, options, warn)


def _all_clips(place: Path | Records, options: ReadOptions, warn: Warn) -> tuple[Clip, ...]:
    sheet = whole_sheet(place, options, warn)
    return _clips(sheet, range(len(sheet.table.rows)), options)


def read_recordings(path: str | Path, metadata: str | Path | None, options: ReadOptions, warn: Warn) -> Corpus:
    """Read a corpus, and fill in what its clips lack from their recording's row of `metadata`."""
    corpus = read_whole_corpus(path, options=options, warn=warn)
    if metadata is not None and not corpus.custodian:
        corpus = _with_metadata(corpus, metadata, options, warn)
    return consented(corpus, options, warn)


def _with_metadata(corpus: Corpus, metadata: str | Path, options: ReadOptions, warn: Warn) -> Corpus:
    rows = [row for _, row in read_table(metadata, options, warn=warn)]
    roles = {role_of(column): column for row in rows for column in row}
    key = next((roles[role] for role in ("recording", "id", "audio") if role in roles), None)
    if key is None:
        raise InputError(f"{metadata}: doesn't say which recording a row is about. Add a column called recording.")
    keys = [row.get(key, "") for row in rows]
    if len(set(keys)) < len(keys):
        raise InputError(f"{metadata}: two rows have the same {key}. Give each recording one row.")
    names = list(dict.fromkeys(clip.recording or clip.id for clip in corpus.clips))
    found = {names[name]: rows[row] for name, row in pair_ids(names, keys, str(metadata)).items()}
    if not found:
        raise InputError(f"{metadata}: names none of the recordings of {corpus.name}. Use their files' names.")
    return replace(corpus, clips=tuple(_described(c, found.get(c.recording or c.id, {})) for c in corpus.clips))


def _described(clip: Clip, row: dict[str, str]) -> Clip:
    known = {role_of(column): value for column, value in row.items() if value}
    return replace(
        clip,
        speaker=clip.speaker or known.get("speaker"),
        language=clip.language or known.get("language"),
        strata={**{column: value for column, value in row.items() if value and not role_of(column)}, **clip.strata},
    )


def manifest_bytes(clips: Iterable[Clip]) -> bytes:
    """Write clips whose audio is a file or a stretch of one. Paths are written as they are."""
    return "".join(json.dumps(_manifest_row(clip), ensure_ascii=False) + "\n" for clip in clips).encode()


def _manifest_row(clip: Clip) -> dict[str, object]:
    row: dict[str, object] = {"id": clip.id, "audio_filepath": clip.audio and clip.audio.path}
    row |= {"duration": clip.duration_s, "text": as_written(clip.reference)}
    row |= {"speaker": clip.speaker, "recording": clip.recording, "language": clip.language}
    if source := clip.audio:
        # A duration cuts the audio only where there is an offset.
        if source.offset_s or source.duration_s is not None:
            row |= {"offset": source.offset_s, "duration": source.duration_s}
        if "channel" not in clip.strata:
            row["channel"] = source.channel
    row = {key: value for key, value in row.items() if value is not None}
    return row | {key: value for key, value in clip.strata.items() if key not in row}
