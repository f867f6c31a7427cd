"""Audit one model in float32, int8 and bfloat16, and see whether a precision moves its WER or a verdict.

    .venv/bin/python benchmarks/precisions.py DATA [--model hf:nvidia/parakeet-tdt-0.6b-v3]
    .venv/bin/python benchmarks/precisions.py --plant out/demo

The first form audits a real model on LibriSpeech test-clean, beside the saved outputs of 14 other systems. Such a model
has no flag to lose, so the second form audits the demo's planted model. A stopped run resumes.
It exits with 1 if a verdict differs from float32's, or if the real model's WER moves by over 0.2 points.
"""

import argparse
import sys
from pathlib import Path

import earwitness
from earwitness.backends import open_model
from earwitness.console.progress import show_progress
from earwitness.core.estimates import Estimate
from earwitness.core.progress import Progress
from earwitness.features.calibrate.recipe import DEMO_RECIPE

PRECISIONS = ("float32", "int8", "bfloat16")
LARGEST_WER_CHANGE = 0.002


def audited(arguments: argparse.Namespace, precision: str, progress: Progress) -> dict[str, Estimate]:
    """Give the model's own row of each measure."""
    options = earwitness.RunOptions(device="cpu", precision=precision)
    if plant := arguments.plant:
        model = open_model(f"hf:{plant / 'planted'}", options)
        result = earwitness.audit(
            corpora=[plant / "benchmark.jsonl"],
            models=[model, DEMO_RECIPE.base],
            corrected=plant / "corrected.jsonl",
            held_out=plant / "held-out.jsonl",
            voices=earwitness.VoiceOptions(stock_voice="none"),
            progress=progress,
        )
    else:
        model, saved = open_model(arguments.model, options), arguments.data / "predictions/librispeech-test-clean-raw"
        corpus = arguments.data / "librispeech/test-clean"
        result = earwitness.audit([saved], corpora=[corpus], models=[model], progress=progress)
    rows = [row for row in result.estimates if row.model == model.info.name and row.group is None]
    return {row.measure: row for row in rows if row.verdict or row.measure == "wer"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("data", type=Path, nargs="?")
    source.add_argument("--plant", type=Path, help="the folder that demo wrote")
    parser.add_argument("--model", default="hf:nvidia/parakeet-tdt-0.6b-v3")
    arguments = parser.parse_args()
    with show_progress() as progress:
        rows = {precision: audited(arguments, precision, progress) for precision in PRECISIONS}

    is_same = True
    for measure, exact in rows["float32"].items():
        for precision in PRECISIONS:
            row = rows[precision][measure]
            rate = "" if row.value is None else f"{row.value:.2%}"
            print(f"{measure:18}{precision:10}{row.numerator:>6}/{row.denominator:<6}{rate:>8}  {row.verdict or ''}")
            is_same &= row.verdict == exact.verdict
            if measure == "wer" and not arguments.plant:
                is_same &= abs(row.value - exact.value) <= LARGEST_WER_CHANGE
    return int(not is_same)


if __name__ == "__main__":
    sys.exit(main())
