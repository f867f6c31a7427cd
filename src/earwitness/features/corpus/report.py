"""What `corpus check`, `leaks`, `size`, `split` and `build` print, as text or as JSON."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping

from earwitness.core.estimates import Estimate
from earwitness.core.messages import counted
from earwitness.features.corpus.results import CorpusResult
from earwitness.formats.result_json import plain, summary_json
from earwitness.render import Block, Bullets, Column, Facts, Grid, Heading, Paragraph, Report, wording

SHOWN_CLIPS = 3
SHOWN_ROWS = 10
_CHECKS = {
    "composition": "Composition",
    "small_subgroup": "Subgroups",
    "no_stratum": "In no stratum",
    "no_consent": "No consent record",
    "unclear_consent": "Unclear consent",
    "expired": "Expired",
    "no_provenance": "No provenance",
    "empty_reference": "Empty reference",
    "no_audio": "No usable audio",
    "low_snr": "Noisy",
    "clipping": "Clipped",
    "transcript_mismatch": "Aligner disagrees",
    "disputed_reference": "References disagree",
    "reference_wer": "WER between references",
}
_KINDS = {
    "audio": "The same sound is in both.",
    "text": "The same words are in both. Another speaker may have read them.",
    "provenance": "The records name the same source.",
}
_LISTS = {"corpus check": "findings", "corpus leaks": "matches", "corpus size": "sizes"}


def describe(result: CorpusResult) -> Report:
    blocks_of = {"check": _check, "leaks": _leaks, "size": _size, "split": _split, "build": _build}
    return Report(None, blocks_of[result.command.removeprefix("corpus ")](result))


def as_json(result: CorpusResult) -> str:
    """The usual summary, and the list that the command adds to it."""
    record = json.loads(summary_json(result))
    for row in record["estimates"]:
        row["model"] = row["model"] or None  # Most rows are about the corpus alone.
    if result.parts:
        record["parts"] = plain(result.parts)
    name = _LISTS.get(result.command, "parts")
    record[name] = plain(getattr(result, name))
    for place, match in enumerate(record.get("matches", ())):
        record["matches"][place] = {key: value for key, value in match.items() if value is not None}
    return json.dumps(record, indent=2, allow_nan=False)


def _check(result: CorpusResult) -> Iterator[Block]:
    corpus = result.corpora[0]
    yield Heading(f"{corpus.name}: {wording.corpus_size(corpus)}, {counted(len(result.findings), 'finding')}")
    findings = []
    for finding in result.findings:
        examples = ", ".join(finding.clips[:SHOWN_CLIPS]) + (", ..." if len(finding.clips) > SHOWN_CLIPS else "")
        is_about_some = 0 < len(finding.clips) < corpus.clips
        findings.append(f"{finding.message} ({examples})" if is_about_some else finding.message)
    yield Bullets(findings)

    targets, strata = plain(result.settings["targets"]), []
    for row in _rows(result, "composition"):
        strata.append([str(row.group), wording.fraction(row), wording.rate(row), wording.percent(targets[row.group])])
    yield Grid(["Stratum", "Clips", "Share", "Target"], strata)
    checks = [row for row in result.estimates if row.measure in _CHECKS and not row.group]
    yield from _shares("Check", {_CHECKS[row.measure]: row for row in checks})

    live = {row.group: row for row in _rows(result, "share") if row.corpus != corpus.name}
    gaps = []
    for row in _rows(result, "share_gap"):
        sides = [wording.fraction(row), wording.fraction(live[row.group])]
        gaps.append([str(row.group), *sides, wording.points(row.value), wording.points_interval(row.low, row.high)])
    yield Grid(["Group", "Corpus", "Traffic", "Gap, points", "95% interval"], gaps)
    yield _written(result)
    yield Facts([(_CHECKS[check], reason) for check, reason in result.skipped.items()], "Not checked")


def _leaks(result: CorpusResult) -> Iterator[Block]:
    yield Heading(" against ".join(f"{corpus.name} ({counted(corpus.clips, 'clip')})" for corpus in result.corpora))
    by_kind = {f"By {kind}": row for kind in _KINDS for row in _rows(result, f"leak_by_{kind}")}
    yield from _shares("Clips that overlap", by_kind)
    for kind, meaning in _KINDS.items():
        matches = [match for match in result.matches if match.by == kind]
        if not matches:
            continue
        shared = Counter(match.shared for match in matches if match.shared)
        yield Heading(f"By {kind}")
        yield Paragraph(f"{meaning} Shared: {wording.causes(shared)}." if shared else meaning)
        lines = []
        for match in matches[:SHOWN_ROWS]:
            lines.append([match.clip, match.other, match.shared or wording.percent(match.similarity, 0)])
        yield Grid(["Clip", Column("Other", left=True), "Shared" if shared else "Alike"], lines)
        if len(matches) > SHOWN_ROWS:
            yield Paragraph(f"And {len(matches) - SHOWN_ROWS:,} more, which --json lists.", "note")
    if result.parts:
        yield from _cleaned(result)


def _cleaned(result: CorpusResult) -> Iterator[Block]:
    total, *causes = _rows(result, "dropped_clips")
    yield Heading(f"Left out {total.numerator:,} of the {counted(total.denominator, 'clip')} of {total.corpus}")
    counts = [f"{row.numerator:,} by {row.group}" for row in causes]
    yield Paragraph(f"Each is counted once: {', '.join(counts)}.")
    yield _written(result)


def _size(result: CorpusResult) -> Iterator[Block]:
    pilot, most = result.corpora[0], result.sizes[0]
    source = "" if most.cluster_by == "clip" else f" from {counted(most.clusters, most.cluster_by)}"
    yield Heading(f"About {most.clips:,} clips{source} show a {most.difference * 100:g}-point difference in WER.")
    yield Paragraph(
        f"That is for the hardest pair in the pilot {pilot.name} ({wording.corpus_size(pilot)}), with power "
        f"{result.settings['power']} at the level {result.settings['alpha']}."
    )
    if source:
        yield Paragraph(f"It is new {most.cluster_by}s that count. More clips from the same ones add less.")
    if most.control is None:
        yield Paragraph("With one system, its rival is taken to err independently. Two systems usually need fewer.")
    lines = []
    for size in result.sizes[:SHOWN_ROWS]:
        systems = f"{size.model} - {size.control}" if size.control else size.model
        clips = [f"{size.clips:,}", wording.span([size.clips_low, size.clips_high])]
        lines.append([systems, *clips, _length(size.duration_s), f"{size.detectable * 100:.1f} points"])
    yield Grid(["Systems", "Clips", "95% range", "Audio", "The pilot shows"], lines)
    if len(result.sizes) > SHOWN_ROWS:
        yield Paragraph(f"And {len(result.sizes) - SHOWN_ROWS:,} easier pairs, which --json lists.", "note")


def _split(result: CorpusResult) -> Iterator[Block]:
    whole, *parts = result.corpora
    apart = wording.setting(result.settings["disjoint"])
    yield Heading(f"{whole.name}: {wording.corpus_size(whole)}. Kept apart by: {apart}.")
    yield _written(result)
    lines: dict[str | None, list[str]] = {}
    for row in result.estimates:
        lines.setdefault(row.group, [str(row.group)]).append(f"{row.numerator:,} ({wording.rate(row, 0)})")
    yield Grid(["Stratum", *(part.name for part in parts)], list(lines.values()))


def _build(result: CorpusResult) -> Iterator[Block]:
    source, kept = result.corpora[0], _rows(result, "kept_words")[0]
    yield Heading(f"{source.name}: kept {wording.fraction(kept)} words ({wording.rate(kept, 0)}).")
    if source.left_out:
        yield Paragraph(f"Left out before that, as whole transcripts: {wording.causes(source.left_out)}.")
    yield _written(result)
    lines = []
    for stretches, words in zip(_rows(result, "dropped_stretches"), _rows(result, "dropped_words"), strict=True):
        lines.append([str(stretches.group), f"{stretches.numerator:,}", f"{words.numerator:,}"])
    yield Grid(["Dropped", "Stretches", "Words"], lines)


def _rows(result: CorpusResult, measure: str) -> list[Estimate]:
    return [row for row in result.estimates if row.measure == measure]


def _shares(title: str, rows: Mapping[str, Estimate]) -> Iterator[Block]:
    lines = [[name, wording.fraction(row), wording.rate(row), wording.interval(row)] for name, row in rows.items()]
    yield Grid([title, "Count", "Share", "95% interval"], lines)
    for name, row in rows.items():
        if row.excluded:
            yield Paragraph(f"{name}, not judged: {wording.causes(row.excluded)}.", "note")


def _written(result: CorpusResult) -> Grid:
    lines = [[part.path, f"{part.clips:,}", _length(part.duration_s)] for part in result.parts]
    return Grid(["Written", "Clips", "Audio"], lines)


def _length(duration_s: float | None) -> str:
    if duration_s is None:
        return wording.ABSENT
    return f"{duration_s / 3600:,.1f} h" if duration_s >= 3600 else f"{duration_s / 60:.1f} min"
