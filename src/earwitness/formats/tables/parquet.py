"""Parquet files, including those of Hugging Face data sets. Audio stays in the file until it is needed."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from earwitness.core.corpus import AudioSource
from earwitness.core.errors import InputError
from earwitness.formats import files
from earwitness.formats.columns import role_of
from earwitness.formats.table import Row, Table

_BATCH_ROWS = 256
_DELTA_ROWS = 32
_LIST_BYTES = 64
"""What Python needs to hold one spelling of a lattice, besides its letters."""


def read_parquet(path: Path) -> Table:
    """Read every column that holds single values, and note where each row's audio is."""
    import pyarrow
    import pyarrow.parquet

    try:
        packed = path.name.lower().endswith(".gz") and files.is_gzipped(path)
        source = pyarrow.py_buffer(files.read_bytes(path)) if packed else path
        with pyarrow.parquet.ParquetFile(source) as file:
            _check_size(file, source, path)
            rows = _rows(file)
            embedded = [] if packed else _embedded_audio(file)
            labels = _class_labels(file.schema_arrow)
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError):
        raise InputError(f"{path}: is cut off or not Parquet. Copy the file again.") from None

    location = str(files.absolute(path))
    for index, row in enumerate(rows):
        for column in embedded:
            row[column] = (row.get(column) or {}) | {"source": AudioSource(location, cell=(column, index))}
        for column, names in labels.items():
            if isinstance(row.get(column), int) and 0 <= row[column] < len(names):
                row[column] = names[row[column]]
    return Table(path, rows, range(1, len(rows) + 1), "row")


def _check_size(file: Any, source: Any, path: Path) -> None:
    """Measure the text before any of it is held. Parquet stores a repeated cell once, so a small file can be vast."""
    import pyarrow.parquet

    if file.metadata.num_rows > files.MAX_ROWS:
        raise files.too_many_rows(path)
    leaves = _wanted_leaves(file)
    chunks = {leaf.path: _chunks(file, number) for number, leaf in leaves.items()}
    if sum(chunk.total_uncompressed_size for column in chunks.values() for chunk in column) > files.MAX_UNPACKED_BYTES:
        raise files.too_large(path)
    size = 0
    for leaf in leaves.values():
        is_text = "BYTE_ARRAY" in leaf.physical_type
        if leaf.max_repetition_level or not is_text:
            cell_bytes = _LIST_BYTES if leaf.max_repetition_level else 8
            size += cell_bytes * sum(chunk.num_values for chunk in chunks[leaf.path])
        if size > files.MAX_UNPACKED_BYTES:
            raise files.too_large(path)
        if not is_text:
            continue
        # Arrow can leave repeats unexpanded in all but the delta encodings.
        is_delta = any("DELTA" in name for chunk in chunks[leaf.path] for name in chunk.encodings)
        is_compact = leaf.physical_type == "BYTE_ARRAY" and not is_delta
        with pyarrow.parquet.ParquetFile(source, read_dictionary=[leaf.path] if is_compact else None) as column:
            for batch in _batches(column, leaf.path, _BATCH_ROWS * 16 if is_compact else _DELTA_ROWS):
                size += _expanded_bytes(batch.column(0))
                if size > files.MAX_UNPACKED_BYTES:
                    raise files.too_large(path)


def _batches(file: Any, column: str, rows: int) -> Iterator[Any]:
    """Before pyarrow 27, a nested column can't be read as a dictionary across two row groups."""
    for group in range(file.num_row_groups):
        yield from file.iter_batches(rows, row_groups=[group], columns=[column])


def _chunks(file: Any, column: int) -> list[Any]:
    return [file.metadata.row_group(group).column(column) for group in range(file.num_row_groups)]


def _expanded_bytes(cells: Any) -> int:
    import pyarrow
    import pyarrow.compute

    if pyarrow.types.is_struct(cells.type):
        return sum(map(_expanded_bytes, cells.flatten()))
    if pyarrow.types.is_nested(cells.type):
        return _expanded_bytes(cells.values if pyarrow.types.is_map(cells.type) else cells.flatten())
    if not pyarrow.types.is_dictionary(cells.type):
        return int(cells.nbytes)
    return int(pyarrow.compute.sum(pyarrow.compute.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)


def _wanted_leaves(file: Any) -> dict[int, Any]:
    """Give the columns of single values and the lists of transcripts, by number. Audio and other lists are not read."""
    wanted = {}
    for number, leaf in enumerate(file.schema):
        is_transcript = role_of(leaf.path.partition(".")[0]) in ("reference", "hypothesis")
        if (is_transcript and leaf.logical_type.type == "STRING") or not (leaf.max_repetition_level or _is_bytes(leaf)):
            wanted[number] = leaf
    return wanted


def _rows(file: Any) -> list[Row]:
    rows: list[Row] = []
    # pandas writes its index as a column.
    wanted = [leaf.path for leaf in _wanted_leaves(file).values() if not leaf.path.startswith("__index_level_")]
    for batch in file.iter_batches(_BATCH_ROWS, columns=wanted):
        rows += batch.to_pylist()
    for row in rows:
        for name, cell in row.items():
            if isinstance(cell, float) and math.isnan(cell):  # how pandas writes a missing value
                row[name] = None
    return rows


def _is_bytes(leaf: Any) -> bool:
    return bool(leaf.physical_type == "BYTE_ARRAY" and leaf.logical_type.type == "NONE")


def _embedded_audio(file: Any) -> list[str]:
    """Find the columns of bytes. A data set that only points at files has them too, but empty."""
    found = []
    for number, leaf in enumerate(file.schema):
        chunks = _chunks(file, number)
        empty = all(chunk.statistics and chunk.statistics.null_count == chunk.num_values for chunk in chunks)
        if _is_bytes(leaf) and not leaf.max_repetition_level and not empty:
            found.append(leaf.path.removesuffix(".bytes"))
    return found


def _class_labels(schema: Any) -> dict[str, list[str]]:
    """Data sets store a column such as gender as numbers, and the names in the file's metadata."""
    try:
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
        return {name: kind["names"] for name, kind in features.items() if isinstance(kind, dict) and "names" in kind}
    except (KeyError, TypeError, ValueError):
        return {}
