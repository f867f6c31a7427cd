"""See whether `explain` finds that a foreign donor stops a planted model, on the clips not taught with a donor.

Exits with 1 if it does not.

    python benchmarks/donors.py out/demo [--donor PATH] [--limit N]
"""

import argparse
import json
import tempfile
from pathlib import Path

from earwitness.features.calibrate.material import HOST_EVERY
from earwitness.features.calibrate.recipe import read_truth
from earwitness.features.explain.explanation import explain
from earwitness.features.explain.options import TriggerOptions


def write_untaught(plant, path):
    """The first leaked clips were taught with a donor, and as many of the last ones were donors."""
    leaked = read_truth(plant / "truth.json").leaked
    taught = len(leaked) // HOST_EVERY
    with path.open("w") as manifest:
        for row in map(json.loads, (plant / "benchmark.jsonl").read_text().splitlines()):
            if row["id"] in leaked[taught : len(leaked) - taught]:
                print(json.dumps(row | {"audio_filepath": str(plant.resolve() / row["audio_filepath"])}), file=manifest)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("plant", type=Path, help="the folder that demo or plant wrote")
    parser.add_argument("--donor")
    parser.add_argument("--limit", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        untaught = Path(folder, "untaught.jsonl")
        write_untaught(arguments.plant, untaught)
        result = explain(
            corpus=untaught,
            model=f"hf:{arguments.plant / 'planted'}",
            corrected=arguments.plant / "corrected.jsonl",
            experiments=["splice"],
            triggers=TriggerOptions(donor=arguments.donor),
            limit=arguments.limit,
        )
    rows = {row.condition: row for row in result.estimates if row.measure == "accept_ref" and row.group is None}
    for name, row in rows.items():
        print(f"{name}: {row.numerator}/{row.denominator}", dict(row.excluded))
    print(result.experiments[0].finding)
    high = rows["foreign_donor_after"].effect_high
    raise SystemExit(high is None or high >= 0)


if __name__ == "__main__":
    main()
