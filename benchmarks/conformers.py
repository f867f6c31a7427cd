"""Time Parakeet or Canary against release 56e0eef, transformers' loop and two other runtimes, in one run.

    .venv/bin/pip install onnx openvino
    .venv/bin/python benchmarks/conformers.py DATA/librispeech/test-clean.jsonl out/conformers

Each way runs in a process of its own, on all cores, and is timed by the clock from decoded audio to text. Start-up is
timed apart: imports, loading and one short clip. The other runtimes run the encoder, exported once from the checkpoint
into the output folder, and borrow Earwitness's decoder. With Parakeet v3, it exits with 1 if a target is missed.

The ways take turns. A shared machine only ever adds time, so each way's best run counts, as the best rate does.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random

import numpy as np
from audit_cost import earlier_code
from conformer_ways import WAYS, export
from whisper import apart, best_flops

from earwitness.audio.decode import load
from earwitness.backends.checkpoints import find_checkpoint
from earwitness.backends.devices import cores
from earwitness.core.corpus import AudioSource
from earwitness.features.benchmark.measuring.live import hardware
from earwitness.metrics.wer import word_errors

PARAKEET, RELEASE = "nvidia/parakeet-tdt-0.6b-v3", "56e0eef"
PEERS = {"float32": ("loop", "onnxruntime", "openvino"), "int8": ("onnxruntime-int8",)}


def encoder_flop(name: str, samples: int) -> int:
    """Count the multiplications and additions in the products of the encoder's blocks, for one clip."""
    config = find_checkpoint(name).config()["encoder_config"]
    frames, width = -(-(samples // 160) // config["subsampling_factor"]), config["hidden_size"]
    feed_forward, attention, convolution = 4 * config["intermediate_size"], 4 * width + 3 * frames, 3 * width
    return 2 * frames * width * config["num_hidden_layers"] * (feed_forward + attention + convolution)


def run(way: str, name: str, out: Path) -> dict:
    variables = dict(os.environ)
    if way == RELEASE:
        variables["PYTHONPATH"] = str(earlier_code(RELEASE, out / RELEASE) / "src")
    command = [sys.executable, Path(__file__).with_name("conformer_ways.py"), way, name, out]
    found = json.loads(subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True).stdout)
    print(f"{way}: {found['wall_s']:.1f} s, {found['cpu_s']:.1f} CPU s", file=sys.stderr)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path, help="a manifest of LibriSpeech clips")
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default=PARAKEET)
    parser.add_argument("--clips", type=int, default=50)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS), help="The first is the baseline.")
    arguments = parser.parse_args()
    name, out, ways = arguments.model, arguments.out / Path(arguments.model).name, arguments.ways
    rows = Random(0).sample(list(map(json.loads, arguments.manifest.read_text().splitlines())), arguments.clips)
    clips = [load(AudioSource(str(arguments.manifest.parent / row["audio_filepath"]))) for row in rows]
    out.mkdir(parents=True, exist_ok=True)
    np.savez(out / "clips.npz", *clips)
    if any(way.startswith(("onnx", "openvino")) for way in ways):
        apart(export, name, out)

    runs: dict[str, list[dict]] = {way: [] for way in ways}
    rate = apart(best_flops)
    for _ in range(arguments.runs):
        for way in ways:
            runs[way].append(run(way, name, out))
        rate = max(rate, apart(best_flops))

    flop, audio_s = sum(encoder_flop(name, len(clip)) for clip in clips), sum(map(len, clips)) / 16_000
    wall_s = {way: min(one["wall_s"] for one in found) for way, found in runs.items()}
    same = {way: sum(map(str.__eq__, found[0]["texts"], runs[ways[0]][0]["texts"])) for way, found in runs.items()}
    print(f"{name}, {len(clips)} clips, {audio_s:.0f} s of audio. {hardware()['processor']}, {cores()} cores")
    print(f"The encoder takes {flop / 1e9:.0f} GFLOP: {flop / rate:.1f} s at the best rate, {rate / 1e9:.0f} GFLOP/s\n")
    print(f"{'':18}{'Wall s':>8}{'As fast':>9}{'Arithmetic':>12}{'Same':>6}{'WER':>8}{'Start-up s':>12}{'Peak GB':>9}")
    for way, (first, *_) in runs.items():
        counts = [word_errors(row["text"], text) for row, text in zip(rows, first["texts"], strict=True)]
        wer = sum(count.errors for count in counts) / sum(count.reference_words for count in counts)
        speed = f"{wall_s[way]:8.1f}{wall_s[ways[0]] / wall_s[way]:9.2f}{wall_s[way] * rate / flop:12.2f}"
        print(f"{way:18}{speed}{same[way]:6}{wer:8.2%}{first['start_up_s']:12.1f}{first['peak_gb']:9.2f}")
    if name != PARAKEET or ways != list(WAYS):
        return 0

    targets = {
        "float32 is 1.5 times as fast": wall_s[RELEASE] / wall_s["float32"] >= 1.5,
        "float32 is within 1.4 times the arithmetic": wall_s["float32"] <= 1.4 * flop / rate,
        "float32 has the same text on 98% of clips": same["float32"] >= 0.98 * len(clips),
        "int8 is 3 times as fast": wall_s[RELEASE] / wall_s["int8"] >= 3,
    }
    for precision, peers in PEERS.items():
        targets[f"{precision} is as fast as its peers"] = all(wall_s[precision] <= wall_s[peer] for peer in peers)
        targets[f"{precision} stays under 4 GB"] = runs[precision][0]["peak_gb"] < 4
    for target, is_met in targets.items():
        print(f"{'met' if is_met else 'MISSED':8}{target}")
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
