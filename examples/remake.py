"""Remake the example files: plant a model, and transcribe its two corpora with four models."""

import json
import tempfile
from pathlib import Path

from earwitness.console.progress import show_progress
from earwitness.features.calibrate.planting import plant
from earwitness.features.transcribe.steps import transcribe

EXAMPLES = Path(__file__).resolve().parent
PANEL = ("hf:openai/whisper-base", "hf:facebook/wav2vec2-base-960h")
KEPT = ("id", "speaker", "text", "pred_text")
"""Paths and times belong to one machine, and the audio is not shipped."""


def copy_text(source: Path, target: Path) -> None:
    rows = map(json.loads, source.read_text(encoding="utf-8").splitlines())
    lines = (json.dumps({key: row[key] for key in KEPT if key in row}) + "\n" for row in rows)
    target.parent.mkdir(exist_ok=True)
    target.write_text("".join(lines), encoding="utf-8")


def main() -> None:
    with show_progress() as progress, tempfile.TemporaryDirectory() as scratch:
        planting = plant(EXAMPLES.parent / "out/plant", honest=False, progress=progress)
        copy_text(planting.corrected, EXAMPLES / "corrected.jsonl")
        models = [planting.planted, planting.original, *PANEL]
        for corpus in (planting.benchmark, planting.held_out):
            for file in transcribe(corpus, models, scratch, progress=progress).files:
                copy_text(file.path, EXAMPLES / corpus.stem / f"{Path(file.model).name}.jsonl")


if __name__ == "__main__":
    main()
