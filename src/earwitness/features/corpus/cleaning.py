"""A training manifest without the clips that overlap with a test set."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from earwitness.core.corpus import Corpus
from earwitness.core.errors import InputError
from earwitness.core.estimates import Estimate
from earwitness.core.progress import Progress
from earwitness.features.corpus.clips import refuse_sealed, share, total_s, write_parts
from earwitness.features.corpus.results import MATCH_KINDS, WrittenPart
from earwitness.formats.options import ReadOptions
from earwitness.formats.outputs import Output, explained
from earwitness.formats.subsets import subset_for

_COMMAND = "corpus leaks"
_SHARED_ROW = "sharing a row with such a clip"


class Cleaning:
    """It is made before the search, which can take hours, so that a bad `out` is refused at once.

    Neither `source`, which `corpus` was read from, nor `spare` is ever written over.
    """

    def __init__(
        self,
        source: str | Path,
        corpus: Corpus,
        out: Path,
        drop: Sequence[str],
        options: ReadOptions,
        spare: str | Path,
    ) -> None:
        if not drop or set(drop) - set(MATCH_KINDS):
            raise InputError(f"--drop takes one or more of {', '.join(MATCH_KINDS)}, separated by commas.")
        refuse_sealed(corpus, "leaks --out")
        self._out, self._kinds = out.expanduser(), [kind for kind in MATCH_KINDS if kind in drop]
        self._subset = subset_for(source, corpus, self._out, options)
        self._corpus = Corpus(corpus.name, self._subset.clips) if self._subset else corpus
        folder, names = (self._subset.folder, self._subset.names) if self._subset else (self._out.parent, [out.name])
        inputs = [path for path in (source, spare) if isinstance(path, str | Path)]
        self._output = Output(
            folder, _COMMAND, inputs=[*inputs, *(Path(path) / name for path in inputs for name in names)]
        )
        self._output.check(names)

    def write(
        self, overlapping: Mapping[str, Collection[str]], progress: Progress
    ) -> tuple[list[Estimate], tuple[WrittenPart, ...]]:
        """Write what is left, given the ids that overlap by each kind. Count what went, in all and by first cause."""
        ids = {clip.id for clip in self._corpus.clips}
        gone: set[str] = set()
        causes: dict[str, set[str]] = {}
        for kind in self._kinds:
            if kind in overlapping:
                causes[kind] = ids.intersection(overlapping[kind]) - gone
                gone |= causes[kind]
        if not causes:
            raise InputError(f"The two can't be compared by {' or '.join(self._kinds)}. Give --drop another kind.")

        contents = None
        if self._subset:
            with explained(self._out):
                contents, lacking = self._subset.without(gone)
            if lacking - gone:
                causes[_SHARED_ROW], gone = lacking - gone, lacking
        kept = [clip for clip in self._corpus.clips if clip.id not in gone]
        if not kept:
            counts = ", ".join(f"{len(own):,} by {cause}" for cause, own in causes.items())
            raise InputError(
                f"Every clip of {self._corpus.name} overlaps ({counts}), so nothing was written. "
                "If sharing a source does no harm, pass --drop audio,text."
            )
        if contents:
            self._output.write(contents, private=True)
            written: tuple[WrittenPart, ...] = (WrittenPart(self._out.stem, str(self._out), len(kept), total_s(kept)),)
        else:
            written = write_parts({self._out.stem: kept}, self._out.parent, _COMMAND, progress)
        by_cause = [share("dropped_clips", self._corpus, own, group=cause) for cause, own in causes.items()]
        return [share("dropped_clips", self._corpus, gone), *by_cause], written
