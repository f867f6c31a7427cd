"""A corpus's own rows, with other references in them."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from earwitness.core.corpus import Clip, Corpus
from earwitness.core.messages import Message, Private, Warn
from earwitness.formats import files
from earwitness.formats.columns import is_known, role_of
from earwitness.formats.corpora import manifest_bytes, reference_sheet
from earwitness.formats.options import ReadOptions
from earwitness.formats.sheet import Sheet
from earwitness.formats.table import Row, Unit
from earwitness.formats.texts import alike
from earwitness.text.alternatives import as_written, carried_over

_AUDIO = "audio_filepath"


class SourceRows:
    """A table's columns keep their names and values. A corpus in any other format gets a manifest's."""

    def __init__(self, source: str | Path, corpus: Corpus, options: ReadOptions, warn: Warn) -> None:
        self._clips = corpus.clips
        sheet = reference_sheet(source, options, lambda _: None)
        if sheet.table.fixed or sheet.table.unit is not Unit.CLIP:
            self._audio_column = _AUDIO
            self._rows = [json.loads(manifest_bytes([clip])) for clip in corpus.clips]
            # The owner wrote no path here, so theirs on this machine need not be published.
            self._rows = [row | {_AUDIO: None} if _AUDIO in row else row for row in self._rows]
        else:
            self._audio_column = sheet.roles.get("audio", _AUDIO)
            by_id = dict(zip(sheet.ids, _as_stored(sheet, options), strict=True))
            self._rows = [_with_metadata(by_id[clip.id], clip) for clip in corpus.clips]

        self._dropped = {"text", sheet.columns.reference}
        if others := [column for column in self._transcript_columns() if column not in self._dropped]:
            self._dropped.update(others)
            template = "Left out, since {columns:it|they} would publish the words unmarked: {columns}."
            warn(Message("unmarked_columns", template, columns=list(map(Private, others))))
        if any(map(_is_embedded, corpus.clips)):
            self._dropped.add(self._audio_column)
            template = "The audio is not in files of its own, so the marked references have only its clips' ids."
            warn(Message("audio_not_listed", template))

    def _transcript_columns(self) -> list[str]:
        """Those with another version of the references, whatever they are called. Models' outputs are not that."""
        found = []
        for column in dict.fromkeys(name for row in self._rows for name in row):
            if role_of(column) == "hypothesis" or (is_known(column) and not is_known(column, "text")):
                continue
            pairs = ((row.get(column), clip.reference) for row, clip in zip(self._rows, self._clips, strict=True))
            agreeing = sum(_quotes(cell, reference) for cell, reference in pairs)
            if is_known(column, "text") or 2 * agreeing > len(self._rows):
                found.append(column)
        return found

    def with_texts(self, texts: Mapping[str, str], folder: Path) -> bytes:
        """JSON Lines for a file in that folder. A clip that `texts` lacks keeps its reference."""
        lines = []
        for clip, own in zip(self._clips, self._rows, strict=True):
            text = carried_over(clip.reference, texts.get(clip.id, clip.reference))
            row: Row = {"id": clip.id, "text": as_written(text)}
            row |= {name: cell for name, cell in own.items() if name != "id" and name not in self._dropped}
            if str(own.get("id", clip.id)).strip() != clip.id:
                row.setdefault("source_id", own["id"])
            if clip.audio and not _is_embedded(clip):
                row[self._audio_column] = _audio_cell(folder, clip.audio.path, own.get(self._audio_column))
            lines.append(json.dumps(row, ensure_ascii=False, default=str) + "\n")
        return "".join(lines).encode(errors="backslashreplace")


def _quotes(cell: object, reference: str) -> bool:
    """A nested cell may hold the reference whole, or word by word."""
    texts = list(_texts_in(cell))
    return any(alike(text, reference) for text in texts) or (len(texts) > 1 and alike(" ".join(texts), reference))


def _texts_in(cell: object) -> Iterator[str]:
    if isinstance(cell, str):
        yield cell
    elif isinstance(cell, dict | list):
        for part in cell.values() if isinstance(cell, dict) else cell:
            yield from _texts_in(part)


def _as_stored(sheet: Sheet, options: ReadOptions) -> list[Row]:
    """The reader of JSON turns numbers into text, so JSON Lines are read again."""
    table = sheet.table
    if table.counted_in != "line" or not table.path.is_file() or files.suffix(table.path) not in (".json", ".jsonl"):
        return table.rows
    lines = [line for line in files.read_text(table.path, options, lambda _: None).split("\n") if line.strip()]
    try:
        rows: list[Any] = [json.loads(line, parse_constant=lambda _: None) for line in lines]
    except ValueError:
        return table.rows
    return rows if [*map(list, rows)] == [*map(list, table.rows)] else table.rows


def _with_metadata(row: Row, clip: Clip) -> Row:
    """Add the columns that came from another table."""
    own = {name.strip().lower() for name in row}
    return row | {name: value for name, value in clip.strata.items() if name not in own}


def _is_embedded(clip: Clip) -> bool:
    return bool(clip.audio and (clip.audio.cell or clip.audio.command))


def _audio_cell(folder: Path, found: str, written: object) -> str:
    """A path is changed only if it was relative, and leads to a file."""
    if isinstance(written, str) and (Path(written).is_absolute() or not files.exists(Path(found))):
        return written
    return files.path_from(folder.resolve(), str(Path(found).parent.resolve() / Path(found).name))
