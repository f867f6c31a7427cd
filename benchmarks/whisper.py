"""Time Earwitness against the leaderboard's loop on real speech, in one run, and exit with 1 if a target is missed.

    .venv/bin/python benchmarks/whisper.py DATA/librispeech/test-clean.jsonl
    .venv/bin/python benchmarks/whisper.py DATA/librispeech/test-clean.jsonl --ctc

The loop has the settings of the leaderboard's transformers/run_eval.py, but runs in float32 on all cores, in batches of
16 from the longest clip down. It clears Whisper's suppressed tokens, and pads a batch only to its longest clip, so its
text can differ from ours. Earwitness goes through its runner with an empty cache.

Each way runs in a process of its own, and is timed by the clock from the audio files to the texts, after its start-up:
imports, loading and one short clip. The ways take turns, and each figure is the median of the runs.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random
from typing import NamedTuple

from earwitness.audio.decode import load
from earwitness.backends import open_model
from earwitness.backends.checkpoints import find_checkpoint
from earwitness.backends.devices import cores
from earwitness.core.corpus import AudioSource
from earwitness.core.models import Request
from earwitness.core.running import RunOptions
from earwitness.features.benchmark.measuring.live import hardware
from earwitness.metrics.wer import word_errors
from earwitness.run import Runner

WHISPER, CTC = "openai/whisper-base", "facebook/wav2vec2-base-960h"
BATCH = 16
LOOP = "the leaderboard's loop"
WAYS = {
    WHISPER: {"ctranslate2": {"engine": "ctranslate2"}, "int8": {"precision": "int8"}, "default": {}},
    CTC: {"default": {}, "bfloat16": {"precision": "bfloat16"}},
}


class Run(NamedTuple):
    wall_s: float
    cpu_s: float
    texts: list[str]
    start_up_s: float


def timed(work, began: float) -> Run:
    wall, cpu = time.perf_counter(), time.process_time()
    texts = work()
    return Run(time.perf_counter() - wall, time.process_time() - cpu, texts, wall - began)


def loop(name: str, paths: list[str]) -> Run:
    began = time.perf_counter()
    import torch
    import transformers

    # Left alone, torch counts only physical cores, and could get half the threads that Earwitness takes.
    torch.set_num_threads(cores())
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = find_checkpoint(name).fetch()
    kind = transformers.AutoModelForCTC if name == CTC else transformers.AutoModelForSpeechSeq2Seq
    model, processor = (
        kind.from_pretrained(folder, dtype=torch.float32),
        transformers.AutoProcessor.from_pretrained(folder),
    )
    if name == WHISPER:
        settings = model.generation_config
        settings.suppress_tokens, settings.begin_suppress_tokens, settings.forced_decoder_ids = [], [], None

    @torch.inference_mode()
    def transcribe(batch: list[str]) -> list[str]:
        clips, given = [load(AudioSource(path)) for path in batch], {"sampling_rate": 16_000, "return_tensors": "pt"}
        if name == CTC:
            return processor.batch_decode(model(**processor(clips, padding="longest", **given)).logits.argmax(-1))
        inputs = processor(clips, padding="longest", return_attention_mask=True, **given)
        tokens = model.generate(**inputs, language="en", task="transcribe")
        return processor.batch_decode(tokens, skip_special_tokens=True)

    transcribe(paths[-1:])
    return timed(
        lambda: [text.strip() for at in range(0, len(paths), BATCH) for text in transcribe(paths[at:][:BATCH])], began
    )


def convert(name: str) -> None:
    """Keep the first run's conversions out of the start-up times."""
    for choices in WAYS[name].values():
        open_model(f"hf:{name}", RunOptions(device="cpu", **choices)).load()


def ours(name: str, paths: list[str], choices: dict[str, str]) -> Run:
    began = time.perf_counter()
    options = RunOptions(device="cpu", **choices)
    model, requests = open_model(f"hf:{name}", options), [Request(AudioSource(path), language="en") for path in paths]
    with tempfile.TemporaryDirectory() as cache, Runner(cache, options=options) as runner:
        runner.run(model, [Request(requests[-1].audio, language="en", repeat=1)], "warm")
        return timed(lambda: [response.text for response in runner.run(model, requests, "timed")], began)


def best_flops() -> float:
    """Give the best rate of a large float32 product on all cores, in torch's usual library or in oneDNN."""
    import torch

    torch.set_num_threads(cores())
    left, right, times = torch.randn(3072, 2048), torch.randn(2048, 2048), []
    products = [lambda: torch.nn.functional.linear(left, right, None)]
    if torch.backends.mkldnn.is_available():
        products.append(lambda: torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], ""))
    for product in products * 4:
        times.append(timed(product, 0).wall_s)
    return 2 * len(left) * right.numel() / min(times)


def encoder_flop() -> int:
    """Count the multiplications and additions in the products of Whisper's encoder, for one window."""
    config = find_checkpoint(WHISPER).config()
    frames, width = config["max_source_positions"], config["d_model"]
    convolutions = 3 * width * (2 * config["num_mel_bins"] + width)
    layer = 4 * width**2 + 2 * width * config["encoder_ffn_dim"] + 2 * frames * width
    return 2 * frames * (convolutions + config["encoder_layers"] * layer)


def same_text(these: list[str], those: list[str]) -> int:
    return sum(this == that for this, that in zip(these, those, strict=True))


def same_words(these: list[str], those: list[str]) -> int:
    """Count the clips that the leaderboard's normaliser can't tell apart."""
    counts = [word_errors(this, that, normalizer="leaderboard") for this, that in zip(these, those, strict=True)]
    return sum(count.errors == 0 for count in counts)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path, help="a manifest of LibriSpeech clips")
    parser.add_argument("--clips", type=int, default=50)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--ctc", action="store_true", help=f"time {CTC}, which has no target, and not {WHISPER}")
    arguments = parser.parse_args()
    name = CTC if arguments.ctc else WHISPER
    # Earwitness cuts a clip of over 30 s in two, where the loop drops its end.
    rows = [row for row in map(json.loads, arguments.manifest.read_text().splitlines()) if row["duration"] <= 30]
    rows = sorted(Random(0).sample(rows, arguments.clips), key=lambda row: -row["duration"])
    paths = [str(arguments.manifest.resolve().parent / row["audio_filepath"]) for row in rows]

    apart(convert, name)
    rate = apart(best_flops)
    runs: dict[str, list[Run]] = {way: [] for way in (LOOP, *WAYS[name])}
    for number in range(arguments.runs):
        print(f"Run {number + 1} of {arguments.runs}", file=sys.stderr)
        for way, found in runs.items():
            found.append(apart(loop, name, paths) if way == LOOP else apart(ours, name, paths, WAYS[name][way]))
        rate = max(rate, apart(best_flops))

    wall_s = {way: statistics.median(run.wall_s for run in found) for way, found in runs.items()}
    faster = {way: wall_s[LOOP] / seconds for way, seconds in wall_s.items()}
    texts = {way: found[0].texts for way, found in runs.items()}
    print(f"{name}, {len(rows)} clips, {sum(row['duration'] for row in rows):.0f} s of audio")
    print(f"{hardware()['processor']}, {cores()} cores\n")
    print(
        f"{'':24}{'Start-up s':>11}{'Wall s':>8}{'CPU s':>8}{'Times as fast':>15}"
        f"{'Same text':>11}{'Same words':>12}{'WER':>8}"
    )
    for way, found in runs.items():
        counts = [word_errors(row["text"], text) for row, text in zip(rows, texts[way], strict=True)]
        wer = sum(count.errors for count in counts) / sum(count.reference_words for count in counts)
        cpu_s = statistics.median(run.cpu_s for run in found)
        start_up_s = statistics.median(run.start_up_s for run in found)
        print(
            f"{way:24}{start_up_s:11.1f}{wall_s[way]:8.1f}{cpu_s:8.1f}{faster[way]:15.2f}"
            f"{same_text(texts[way], texts[LOOP]):11}{same_words(texts[way], texts[LOOP]):12}{wer:8.2%}"
        )
    if arguments.ctc:
        return 0

    limit_s = len(rows) * encoder_flop() / rate
    print(
        f"\nThe encoder takes {encoder_flop() / 1e9:.0f} GFLOP a clip. "
        f"At this machine's best, {rate / 1e9:.0f} GFLOP/s, that alone is {limit_s:.1f} s.\n"
        f"The default takes {wall_s['default'] / limit_s:.2f} times as long, "
        f"and the loop {wall_s[LOOP] / limit_s:.2f} times.\n"
    )
    share = same_text(texts["default"], texts["ctranslate2"]) / len(rows)
    targets = [
        ("default, times as fast", faster["default"], "at least", 1.35),
        ("default, times ctranslate2's speed", wall_s["ctranslate2"] / wall_s["default"], "at least", 1),
        ("default, share of ctranslate2's texts", share, "at least", 0.98),
        ("default, times the arithmetic", wall_s["default"] / limit_s, "at most", 1.4),
        ("int8, times as fast", faster["int8"], "at least", 1.7),
    ]
    missed = 0
    for target, value, side, bound in targets:
        is_met = value >= bound if side == "at least" else value <= bound
        print(f"{target:40}{value:6.2f}  {side} {bound:<6}{'met' if is_met else 'MISSED'}")
        missed += not is_met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
