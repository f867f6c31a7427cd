"""A user's manifest without some of its clips, in its own format, so that the tool which read it can read this too."""

import codecs
import gzip
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from earwitness.core.corpus import Clip, Corpus
from earwitness.core.disk import Content, write_whole
from earwitness.core.errors import InputError
from earwitness.formats import files
from earwitness.formats.corpora import read_clips, whole_sheet
from earwitness.formats.options import ReadOptions
from earwitness.formats.sheet import Sheet
from earwitness.formats.table import Unit, label
from earwitness.formats.toolkits.kaldi import kaldi_text, split_key

_JSON = (".json", ".jsonl", ".ndjson")
_JSON_FIELD = re.compile(r'"((?:[^"\\]|\\.)*)"\s*:\s*("(?:[^"\\]|\\.)*")')
_KALDI_LISTS = {
    "clip": re.compile(r"text.*|segments|utt2\w+|feats\.scp|vad\.scp"),
    "recording": re.compile(r"wav\.scp|reco2\w+"),
    "speaker": re.compile(r"spk2\w+|cmvn\.scp"),
}
"""The files of a Kaldi folder, by what the first word of each line names."""
_PARQUET_ROWS = 256


class Subset(ABC):
    """Where and how a corpus's remaining rows are written. It is made before they are known, to refuse early.

    `clips` has one for each row. `names` are the files that it writes in `folder`.
    """

    def __init__(self, sheet: Sheet, corpus: Corpus, out: Path, options: ReadOptions) -> None:
        self._sheet, self._out, self._options = sheet, out, options
        self.clips, self.folder, self.names = corpus.clips, out.parent, [out.name]

    @abstractmethod
    def without(self, ids: Collection[str]) -> tuple[dict[str, Content], set[str]]:
        """Give the files by name, and the ids that they lack, which can be more than were asked for."""

    def _moved(self) -> dict[int, str]:
        """Give the new path of each row whose audio would not be found from the new folder."""
        home, new_home = files.absolute(self._sheet.path.parent), files.absolute(self.folder)
        if home.resolve() == new_home.resolve():
            return {}
        moved = {}
        for row, clip in enumerate(self.clips):
            if (path := _audio_file(clip)) is None:
                continue
            name = self._sheet.label(row, "audio") or ""
            # A path that starts from the working folder, as in a toolkit's recipe, holds wherever the manifest lies.
            is_from_cwd = os.path.isfile(name) and not (home / name).is_file()  # noqa: PTH113
            if not (Path(name).expanduser().is_absolute() or is_from_cwd):
                moved[row] = files.path_from(new_home, path)
        return moved

    def _cannot_move(self) -> InputError:
        return InputError(
            f"{self._sheet.path}: its audio is found from its own folder, in a way that can't be rewritten for "
            f"{self._out}. Give --out a path in {self._sheet.path.parent}."
        )


def subset_for(source: str | Path, corpus: Corpus, out: Path, options: ReadOptions) -> Subset | None:
    """Give the way to write part of `corpus` as `source` has it. None stands for our own JSON Lines."""
    path = Path(source).expanduser() if isinstance(source, str | Path) else None
    kind: type[Subset] | None = None
    if path and files.exists(path) and not files.is_audio(path) and (path.is_file() or kaldi_text(path)):
        sheet = whole_sheet(path, options, lambda _: None)
        # A folder's audio that no row names is part of the corpus too, and is in no list to begin with.
        corpus = Corpus(corpus.name, corpus.clips[: len(sheet.ids)])
        kind = _kind(path, sheet, out)
    if kind:
        return kind(sheet, corpus, out, options)
    if out.suffix != ".jsonl":
        raise InputError(
            f"{corpus.name} can't be written as {out.name}. A table or a Kaldi folder keeps its format, so give --out "
            "the same ending. Anything can be written as .jsonl."
        )
    return None


def _kind(path: Path, sheet: Sheet, out: Path) -> type[Subset] | None:
    table, ending, new_ending = sheet.table, files.suffix(path), files.suffix(out)
    if path.is_dir() or (path.name in ("text", "wav.scp") and path.with_name("wav.scp").is_file()):
        return None if new_ending in _JSON else _KaldiSubset
    if table.path != path or not (ending == new_ending or {ending, new_ending} <= set(_JSON)):
        return None
    if ending in (".parquet", ".pq"):
        return _ParquetSubset
    has_lines = table.counted_in == "line" and all(isinstance(place, int) for place in table.places)
    return _LineSubset if has_lines and table.unit in (Unit.CLIP, Unit.SEGMENT) else None


class _LineSubset(Subset):
    """A file whose rows are runs of lines. The other lines stay as they are, so no column is lost or respelt."""

    def __init__(self, sheet: Sheet, corpus: Corpus, out: Path, options: ReadOptions) -> None:
        super().__init__(sheet, corpus, out, options)
        data = files.read_bytes(sheet.path)
        # Excel needs the mark to know the encoding.
        self._mark = codecs.BOM_UTF8 if data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE)) else b""
        lines = re.findall(r".*\n|.+", files.decode(data, sheet.path, options, lambda _: None))
        self._starts = [int(place) for place in sheet.table.places]
        starts = sorted(set(self._starts))
        self._head = "".join(lines[: starts[0] - 1])
        self._records = {}
        for start, end in zip(starts, [*starts[1:], len(lines) + 1], strict=True):
            self._records[start] = "".join(lines[start - 1 : end - 1])
        self._new_paths = self._moved()
        for row, new in self._new_paths.items():
            self._move(row, new)

    def without(self, ids: Collection[str]) -> tuple[dict[str, Content], set[str]]:
        # One of Lhotse's cuts can hold several clips, and they go together.
        placed = list(zip(self._starts, self.clips, strict=True))
        gone = {start for start, clip in placed if clip.id in ids}
        text = self._head + "".join(record for start, record in self._records.items() if start not in gone)
        content = self._mark + text.encode()
        if self._out.suffix == ".gz":
            content = gzip.compress(content, mtime=0)
        if kept := [clip for start, clip in placed if start not in gone]:
            self._check(content, kept)
        return {self._out.name: content}, {clip.id for start, clip in placed if start in gone}

    def _move(self, row: int, new: str) -> None:
        start, name = self._starts[row], self._sheet.label(row, "audio")
        if name is None:
            raise self._cannot_move()
        record, column = self._records[start], self._sheet.roles["audio"]
        if record.lstrip().startswith("{"):
            changed = _with_json_path(record, column, name, new)
        else:
            cells = self._sheet.table.rows[row]
            earlier = [label(cells[other]) for other in list(cells)[: list(cells).index(column)]]
            changed = _with_cell(record, name, earlier.count(name), new)
        # The clips of one cut share a path, so an earlier row may have changed it.
        if changed == record and (row == 0 or self._starts[row - 1] != start):
            raise self._cannot_move()
        self._records[start] = changed

    def _check(self, content: bytes, kept: list[Clip]) -> None:
        """Read the file back. A leaked clip that stayed, or a path that broke, would not show until after training."""
        trial = self._out.with_name(f".{os.urandom(6).hex()}-{self._out.name}")
        found: tuple[Clip, ...] = ()
        try:
            write_whole(trial, content, private=True)
            with suppress(InputError):
                found = read_clips(trial, options=self._options, warn=lambda _: None).clips
        finally:
            trial.unlink(missing_ok=True)
        essence = partial(_essence, with_audio=bool(self._new_paths))
        if list(map(essence, found)) != list(map(essence, kept)):
            raise InputError(
                f"{self._sheet.path}: its rows can't be left out one by one, so nothing was written. Save it as a "
                "table with one clip a row, or give --out a path in its own folder."
            )


def _audio_file(clip: Clip) -> str | None:
    """Give a clip's own file, if it is here. Any other path, such as a URL, means something only to the trainer."""
    source = clip.audio
    return source.path if source and not (source.cell or source.command) and files.exists(Path(source.path)) else None


def _essence(clip: Clip, *, with_audio: bool) -> tuple[str, float | None, str | None]:
    path = _audio_file(clip) if with_audio else None
    return clip.reference, clip.duration_s, path and os.path.realpath(path)


def _with_json_path(record: str, column: str, name: str, new: str) -> str:
    """Data sets keep the path under `path`, and Lhotse under `source`."""

    def changed(field: re.Match[str]) -> str:
        if field[1] not in (column, "path", "source") or json.loads(field[2], strict=False).strip() != name:
            return field[0]
        return field[0].removesuffix(field[2]) + json.dumps(new, ensure_ascii=False)

    return _JSON_FIELD.sub(changed, record)


def _with_cell(record: str, name: str, earlier: int, new: str) -> str:
    """Replace the cell that holds `name`, after as many `earlier` ones, such as an id, that hold it too."""
    cells = list(re.finditer(rf'(?<![^\t,;|]) *("?){re.escape(name)}\1 *(?![^\t,;|\n])', record))
    if len(cells) <= earlier:
        return record
    cell = cells[earlier]
    written = '"' + new.replace('"', '""') + '"' if cell[1] or re.search(r'[\t,;|"]', new) else new
    return record[: cell.start()] + written + record[cell.end() :]


class _ParquetSubset(Subset):
    """Every column is copied, audio and lists too, a few rows at a time."""

    def __init__(self, sheet: Sheet, corpus: Corpus, out: Path, options: ReadOptions) -> None:
        super().__init__(sheet, corpus, out, options)
        if self._moved():
            raise self._cannot_move()

    def without(self, ids: Collection[str]) -> tuple[dict[str, Content], set[str]]:
        keep = [clip.id not in ids for clip in self.clips]
        return {self._out.name: partial(self._write, keep)}, set(ids)

    def _write(self, keep: list[bool], file: BinaryIO) -> None:
        import pyarrow.parquet

        path = self._sheet.path
        source = pyarrow.py_buffer(files.read_bytes(path)) if files.is_gzipped(path) else path
        with pyarrow.parquet.ParquetFile(source) as old, pyarrow.parquet.ParquetWriter(file, old.schema_arrow) as new:
            done = 0
            for batch in old.iter_batches(_PARQUET_ROWS):
                new.write_batch(batch.filter(keep[done : done + len(batch)]))
                done += len(batch)


class _KaldiSubset(Subset):
    """A data folder. A recording or a speaker goes when its last clip does."""

    def __init__(self, sheet: Sheet, corpus: Corpus, out: Path, options: ReadOptions) -> None:
        super().__init__(sheet, corpus, out, options)
        self._lists: dict[Path, str] = {}
        for path in filter(Path.is_file, files.visible(sheet.path.parent)):
            for keyed_by, pattern in _KALDI_LISTS.items():
                if pattern.fullmatch(path.name.removesuffix(".gz")):
                    self._lists[path] = keyed_by
        self.folder, self.names = out, [path.name.removesuffix(".gz") for path in self._lists]

    def without(self, ids: Collection[str]) -> tuple[dict[str, Content], set[str]]:
        kept = [row for row in self._sheet.table.rows if row["id"] not in ids]
        keys = {
            "clip": {row["id"] for row in kept},
            "recording": {row.get("recording") or row["id"] for row in kept},
            "speaker": {row.get("speaker") or row["id"] for row in kept},
        }
        # Kaldi reads paths from the working folder, so one that needs the old folder becomes absolute.
        rows, clips = self._sheet.table.rows, self.clips
        moved = {str(rows[row].get("audio")): source.path for row in self._moved() if (source := clips[row].audio)}
        contents: dict[str, Content] = {}
        for name, (path, keyed_by) in zip(self.names, self._lists.items(), strict=True):
            lines = files.numbered_lines(files.read_text(path, self._options, lambda _: None))
            entries = [split_key(line) for _, line in lines]
            written = [
                _kaldi_line(name, *entry, keys["clip"], moved) for entry in entries if entry[0] in keys[keyed_by]
            ]
            contents[name] = "".join(written).encode()
        return contents, set(ids)


def _kaldi_line(name: str, key: str, value: str, clips: Collection[str], moved: Mapping[str, str]) -> str:
    if name == "spk2utt":
        value = " ".join(clip for clip in value.split() if clip in clips)
    elif name == "wav.scp":
        value = moved.get(value, value)
    return f"{key} {value}".rstrip() + "\n"
