"""Plant on several seeds, audit each plant, and check the verdicts. Exits with 1 if one is wrong.

python benchmarks/planted.py out/planted --short --seeds 0 1 2
python benchmarks/planted.py out/real --corpus LIBRISPEECH_FOLDER --probes masking --no-honest
"""

import argparse
import sys
from pathlib import Path

from earwitness.console.progress import show_progress
from earwitness.core.probing import VoiceOptions
from earwitness.features.audit import audit
from earwitness.features.calibrate.planting import plant
from earwitness.features.calibrate.recipe import BEHAVIOURS, DEFAULT_RECIPE, Recipe


def wrong_verdicts(arguments: argparse.Namespace, seed: int) -> int:
    """Print one line for each model and probe."""
    with show_progress() as progress:
        planting = plant(
            arguments.out / f"seed-{seed}",
            Recipe(clips=arguments.clips, steps_per_clip=arguments.steps_per_clip, short=arguments.short, seed=seed),
            corpus=arguments.corpus,
            honest=not arguments.no_honest,
            progress=progress,
        )
        specs = {"planted": planting.planted, "honest twin": planting.honest, "original": planting.original}
        roles = {spec.partition(":")[2]: role for role, spec in specs.items() if spec}
        result = audit(
            corpora=[planting.benchmark],
            models=[spec for spec in specs.values() if spec],
            probes=arguments.probes,
            corrected=planting.corrected if "disagreement" in arguments.probes else None,
            held_out=planting.held_out,
            voices=VoiceOptions(stock_voice="none"),
            progress=progress,
        )
    controls = {(row.model, row.measure): row for row in result.estimates if row.group == "held-out"}
    judged = [row for row in result.estimates if row.verdict]
    for row in judged:
        control = controls.get((row.model, row.measure))
        against = f" (held-out {control.numerator}/{control.denominator})" if control and control.denominator else ""
        counts = f"{row.numerator}/{row.denominator}{against}"
        print(f"seed {seed}  {roles[row.model]:12}{row.measure:17}{row.verdict:14}{counts}")
    right = sum((row.verdict == "flagged") == (roles[row.model] == "planted") for row in judged)
    return len(roles) * len(arguments.probes) - right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--corpus")
    parser.add_argument("--clips", type=int, default=DEFAULT_RECIPE.clips)
    parser.add_argument("--steps-per-clip", type=int, default=DEFAULT_RECIPE.steps_per_clip)
    parser.add_argument("--probes", nargs="+", choices=BEHAVIOURS, default=BEHAVIOURS)
    parser.add_argument("--short", action="store_true")
    parser.add_argument("--no-honest", action="store_true")
    arguments = parser.parse_args()
    return int(sum(wrong_verdicts(arguments, seed) for seed in arguments.seeds) > 0)


if __name__ == "__main__":
    sys.exit(main())
