"""Audit every real set of predictions with default options, and print the verdicts as a Markdown table.

python benchmarks/verdicts.py DATA/predictions
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from earwitness import Estimate, Result, audit
from earwitness.probes import PROBES

MAX_NAMED = 3
"""More systems than this with one verdict are counted, unless they are flagged."""


def audits(folder: Path) -> Iterator[tuple[str, list[Path], dict[str, Any]]]:
    """Each set's title, its files, and the options that say where its references are."""
    voxpopuli, earnings21 = folder / "voxpopuli-628", folder / "earnings21"
    yield "voxpopuli-628", [voxpopuli / "systems"], {}
    yield "voxpopuli-628, corrected", [voxpopuli / "systems"], {"corrected": voxpopuli / "corrected.jsonl.gz"}
    for part in ("voxpopuli", "test.clean", "test.other"):
        yield f"leaderboard-normalised, {part}", sorted(folder.glob(f"leaderboard-normalised/*{part}*")), {}
    for name in ("voxpopuli-150", "librispeech-test-clean-raw", "librispeech-test-clean-people"):
        yield name, [folder / name], {}
    for name in ("ami-normalised", "earnings22-raw"):
        yield name, [folder / name], {}
    yield "earnings21", [earnings21 / "output"], {"reference": earnings21 / "transcripts/nlp_references"}


def cell(rows: list[Estimate]) -> str:
    by_verdict: dict[str | None, list[Estimate]] = defaultdict(list)
    for row in rows:
        by_verdict[row.verdict].append(row)
    parts = []
    if flagged := by_verdict["flagged"]:
        parts.append("**flagged:** " + ", ".join(f"{row.model} ({100 * (row.effect or 0):+.0f})" for row in flagged))
    if cleared := by_verdict["not_flagged"]:
        parts.append(f"{len(cleared)} not flagged")
    if unsettled := by_verdict["inconclusive"]:
        names = ", ".join(row.model for row in unsettled)
        is_exception = len(unsettled) <= MAX_NAMED and len(unsettled) < len(rows) / 2
        parts.append(f"inconclusive: {names}" if is_exception else f"{len(unsettled)} inconclusive")
    return "; ".join(parts) or "not run"


def verdicts(result: Result, measure: str) -> list[Estimate]:
    return [row for row in result.estimates if row.measure == measure and row.verdict]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--reasons", action="store_true", help="print each verdict's reason instead of the table")
    arguments = parser.parse_args()
    probes = [probe for probe in PROBES if probe.name != "masking" and not probe.on_request]

    if not arguments.reasons:
        print(f"| Set | Clips | {' | '.join(probe.title for probe in probes)} |")
        print("|---" * (len(probes) + 2) + "|")
    for title, files, options in audits(arguments.folder):
        result = audit(files, **options)
        if arguments.reasons:
            for row in (row for probe in probes for row in verdicts(result, probe.measure)):
                print(title, row.measure, row.model, row.verdict, row.reason, sep=" | ")
        else:
            cells = [cell(verdicts(result, probe.measure)) for probe in probes]
            print(f"| {title} | {result.corpora[0].clips:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
