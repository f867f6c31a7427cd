"""Compare the CPU time of a masking audit in this code and in earlier code, each with an empty cache.

    .venv/bin/python benchmarks/audit_cost.py DATA/librispeech/test-clean out/cost --before cf1da14 --peers DIR

There are three legs: `before` and `after` are a first audit, and `quick` is a quick one against DIR, which is an audit
of other models on the same corpus. `--ordinary N` audits N of the corpus's clips, of which 7% have a number.
It exits with 1 if a leg misses its target, or if the two first audits differ in any transcript, alignment or count.
"""

import argparse
import io
import json
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from random import Random

from earwitness.formats import read_corpus
from earwitness.probes.masking import MEASURE, choose_target

TARGETS = {"before": 1.0, "after": 2 / 3, "quick": 1 / 5}
NUMBERED_SHARE = 0.07
"""As in the whole of LibriSpeech test-clean."""

PROGRAM = Path(sys.executable).with_name("earwitness")
THIS_CHECKOUT = Path(__file__).resolve().parents[1]


def write_ordinary(corpus: str, size: int, path: Path) -> None:
    clips = read_corpus(corpus, warn=print).clips
    numbered = [clip for clip in clips if choose_target(clip, "numbers", "en")]
    plain = [clip for clip in clips if clip not in numbered]
    count, random = round(NUMBERED_SHARE * size), Random(0)
    lines = []
    for clip in random.sample(numbered, count) + random.sample(plain, size - count):
        audio = str(Path(clip.audio.path).resolve())
        row = {"id": clip.id, "audio_filepath": audio, "text": clip.reference, "speaker": clip.speaker}
        lines.append(json.dumps(row) + "\n")
    path.write_text("".join(lines), encoding="utf-8")


def earlier_code(before: str, folder: Path) -> Path:
    """Give a checkout as it is, or unpack a git revision into `folder`."""
    if Path(before, "src/earwitness").is_dir():
        return Path(before).resolve()
    archive = subprocess.run(["git", "archive", before, "src"], cwd=THIS_CHECKOUT, stdout=subprocess.PIPE, check=False)
    if archive.returncode:
        sys.exit(f"{before} is neither a checkout nor a revision of this repository.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder.resolve()


def children_cpu_s() -> float:
    """User and system time of every descendant that has ended, and so of the voices too."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_leg(leg: str, arguments: argparse.Namespace) -> None:
    """Audit on one thread with an empty cache, and keep the time in the leg's folder."""
    folder = arguments.out.resolve() / leg
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    checkout = earlier_code(arguments.before, folder / "code") if leg == "before" else THIS_CHECKOUT
    variables = {"PYTHONPATH": str(checkout / "src"), "EARWITNESS_CACHE": str(folder / "cache"), "OMP_NUM_THREADS": "1"}
    command = [PROGRAM, "audit", "--corpus", arguments.corpus, "--model", arguments.model, "--probe", "masking"]
    command += ["--out", folder / "audit"]
    if leg == "quick":
        command += ["--quick", "--peers", arguments.peers]
    started_s = children_cpu_s()
    subprocess.run(command, env=os.environ | variables, stdout=subprocess.DEVNULL, check=True)
    (folder / "figures.json").write_text(json.dumps({"cpu_s": children_cpu_s() - started_s}), encoding="utf-8")


def answers(folder: Path) -> dict[str, tuple[str, object, float]]:
    """Each transcript and alignment in a leg's cache, by its key: which it is, the answer, and the audio's seconds."""
    with closing(sqlite3.connect(folder / "cache/outputs.sqlite")) as cache:
        rows = cache.execute("SELECT key, output, details FROM outputs").fetchall()
    found = {}
    for key, output, details in rows:
        if output.startswith(b"{"):
            answer = json.loads(output)
            kind = "spans" if "spans" in answer else "text"
            found[key] = (kind, answer[kind], json.loads(details)[1])
    return found


def counts(folder: Path) -> dict[str, str]:
    found = {}
    for row in json.loads((folder / "audit/result.json").read_bytes())["estimates"]:
        if row["measure"] == MEASURE:
            found[row["group"] or row["verdict"]] = f"{row['numerator']}/{row['denominator']}"
    return found


def compare(out: Path) -> bool:
    """Print the legs that have run, and say whether all is well."""
    paths = {leg: out / leg / "figures.json" for leg in TARGETS}
    cpu_s = {leg: json.loads(path.read_bytes())["cpu_s"] for leg, path in paths.items() if path.is_file()}
    if "before" not in cpu_s:
        sys.exit("The leg `before` has not run, so there is nothing to compare with.")
    is_met, earlier = True, answers(out / "before")
    for leg, spent_s in cpu_s.items():
        share, found = spent_s / cpu_s["before"], answers(out / leg)
        heard_s, aligned_s = (sum(each[2] for each in found.values() if each[0] == kind) for kind in ("text", "spans"))
        changed = sum(earlier.get(key) != answer for key, answer in found.items())
        print(
            f"{leg:7}{spent_s:6.0f} CPU s, {share:.2f} (at most {TARGETS[leg]:.2f}); transcribed {heard_s:.0f} s, "
            f"aligned {aligned_s:.0f} s; {changed} of {len(found)} answers differ; {counts(out / leg)}"
        )
        is_met &= share <= TARGETS[leg]
        if leg == "after":
            # A model that is cleared at once gets no leak check, so that row may be absent.
            is_met &= not changed and counts(out / leg).items() <= counts(out / "before").items()
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("out", type=Path)
    parser.add_argument("--before", default="cf1da14", help="The earlier code: a git revision, or a checkout.")
    parser.add_argument("--peers", help="An audit's folder. Without one, the quick leg is left out.")
    parser.add_argument("--model", default="hf:nvidia/parakeet-tdt-0.6b-v3")
    parser.add_argument("--legs", nargs="*", choices=TARGETS, help="Run only these, and keep the others' figures.")
    parser.add_argument("--ordinary", type=int, metavar="N")
    arguments = parser.parse_args()
    possible = [leg for leg in TARGETS if leg != "quick" or arguments.peers]
    legs = possible if arguments.legs is None else arguments.legs
    if not set(legs).issubset(possible):
        parser.error("The leg `quick` needs --peers.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    if arguments.ordinary:
        write_ordinary(arguments.corpus, arguments.ordinary, arguments.out / "ordinary.jsonl")
        arguments.corpus = arguments.out / "ordinary.jsonl"
    for leg in legs:
        run_leg(leg, arguments)
    return int(not compare(arguments.out))


if __name__ == "__main__":
    sys.exit(main())
