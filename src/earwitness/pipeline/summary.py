"""A corpus and its columns, as a result names them."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Sequence

from earwitness.core.corpus import Corpus
from earwitness.core.results import CorpusSummary

_NOT_LETTERS = re.compile(r"\W+")
_BINS = 128
_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
_EMPTY = "-"


def summary(corpus: Corpus) -> CorpusSummary:
    cluster_by, clusters = corpus.clustering()
    # Copies of a corpus often differ in their order, case and punctuation, so those don't count.
    references = sorted(_NOT_LETTERS.sub("", clip.reference).casefold() for clip in corpus.clips)
    return CorpusSummary(
        corpus.name,
        len(corpus.clips),
        cluster_by,
        len(set(clusters.values())),
        left_out=corpus.left_out,
        references_sha256=hashlib.sha256("\n".join(references).encode()).hexdigest(),
        references_sketch=_sketch(references),
    )


def _sketch(references: Sequence[str]) -> str:
    """MinHash with one permutation. It keeps a letter of each bin's least hash, too little to give a text away."""
    least: dict[int, int] = {}
    for reference in references:
        rest, place = divmod(zlib.crc32(reference.encode()), _BINS)
        least[place] = min(rest, least.get(place, rest))
    return "".join(_LETTERS[least[place] % len(_LETTERS)] if place in least else _EMPTY for place in range(_BINS))


def share_in_common(sketch: str, other: str) -> float:
    """About what share of two corpora's different references are in both. Chance alone gives 2% or so."""
    filled = [pair for pair in zip(sketch, other, strict=False) if pair != (_EMPTY, _EMPTY)]
    return sum(one == two for one, two in filled) / len(filled) if filled else 0.0


def column_names(columns: str | Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name.strip().lower() for name in ([columns] if isinstance(columns, str) else columns)))
