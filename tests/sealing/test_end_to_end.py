"""Real speech and real models, from sealing to the site, with nothing private left outside the vault."""

import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import synthetic

import earwitness
from earwitness.cli import main
from earwitness.features.benchmark.lock import lock
from earwitness.features.sealing.scanning import scan
from earwitness.features.sealing.upkeep import inventory, verify
from earwitness.vault.custodian import open_vault

pytestmark = pytest.mark.models

MODEL = "openai/whisper-tiny"
CLIPS = ("4446-2275-0009", "5142-33396-0004", "121-127105-0009", "1580-141083-0019", "4970-29093-0017")
"""Short ones, from five speakers, each with a number to mask."""
PUBLIC = Path(__file__).parents[2] / "examples/benchmark/whisper-tiny.jsonl"
KILLED_WITH_A_TRANSCRIPT_IN_HAND = """
import os, signal, sys
from earwitness.cli import main
from earwitness.vault.custodian import Vault
put = Vault.put
Vault.put = lambda self, items: (put(self, items), os.kill(os.getpid(), signal.SIGKILL))
main(sys.argv[1:])
"""


@pytest.fixture
def outside(tmp_path, monkeypatch, session_cache):
    """The folder that gets everything but the vault: cache, temporary files, logs, plan, reports and site."""
    folder = tmp_path / "outside"
    for name in ("cache", "temporary", "logs"):
        (folder / name).mkdir(parents=True)
    # Converted weights are shared with the other tests. A scan does not follow the link.
    (session_cache / "torch").mkdir(parents=True, exist_ok=True)
    (folder / "cache/torch").symlink_to(session_cache / "torch")
    monkeypatch.setenv("EARWITNESS_CACHE", str(folder / "cache"))
    monkeypatch.setenv("TMPDIR", str(folder / "temporary"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    # What was in a temporary folder has reached the disk, so it stays for the scan.
    remove = shutil.rmtree
    monkeypatch.setattr(
        shutil, "rmtree", lambda path, **how: str(folder / "temporary") in str(path) or remove(path, **how)
    )
    monkeypatch.chdir(folder)
    return folder


def test_nothing_private_leaves_the_vault(shared, tmp_path, outside, people, act_as, read, listener, capfd, caplog):
    clips = [clip for clip in read(shared / "data/librispeech/test-clean.jsonl").clips if clip.id in CLIPS]
    rows = [{"id": c.id, "text": c.reference, "speaker": c.speaker, "audio_filepath": c.audio.path} for c in clips]
    manifest, vault = synthetic.write_rows(tmp_path / "plain.jsonl", rows), tmp_path / "sealed"
    caplog.set_level("INFO")

    def run(*arguments, codes=(0,)):
        assert main(list(map(str, arguments))) in codes, capfd.readouterr().err

    run("corpus", "seal", manifest, "--recipient", people["owner"].public, "--out", vault, "--canaries", 1)
    run("benchmark", "init", "plan.toml", "--corpus", vault, "--model", f"hf:{MODEL}", "--timed-clips", 0)
    lock("plan.toml")
    benchmark = ["benchmark", "run", "plan.toml", "--out", "reports/benchmark", "--clips"]
    crashed = subprocess.run([sys.executable, "-c", KILLED_WITH_A_TRANSCRIPT_IN_HAND, *benchmark], check=False)
    assert crashed.returncode == -signal.SIGKILL
    assert any(artifact.kind == "derived" for artifact in inventory(vault))
    run(*benchmark, codes=(0, 1))

    def blurt(*_):
        raise RuntimeError(f"failed on {clips[0].id}: {clips[0].reference}")

    indiscreet = listener()
    indiscreet.transcribe = blurt
    print(earwitness.transcribe(vault, [indiscreet], "reports/transcripts"))
    run("audit", "--corpus", vault, "--model", f"hf:{MODEL}", "--limit", 3, "--out", "reports/audit")
    run("score", f"{MODEL}={PUBLIC}", "--out", "reports/public")
    run("leaderboard", "reports/benchmark", "reports/public", "--out", "site")
    printed = capfd.readouterr()
    for name, text in {"stdout": printed.out, "stderr": printed.err, "logging": caplog.text}.items():
        (outside / "logs" / name).write_text(text)
    assert "1 private set" in printed.out
    assert "3 clips were masked" in printed.out
    assert not verify(vault).faults

    clean = scan(vault, [outside, vault])
    assert (clean.leaks, clean.warnings) == ((), ())
    (canary,) = (clip for clip in open_vault(vault).store.clips.values() if clip.canary)
    written = b"".join(path.read_bytes() for path in outside.rglob("*") if path.is_file()).lower()
    for secret in (canary.canary, *CLIPS, *(clip.reference for clip in clips), "data:audio"):
        assert secret.lower().encode() not in written

    planted = {
        "logs/stderr": ("canary", canary.canary.encode()),
        "site/index.html": ("transcript", clips[0].reference.title().encode()),
        "cache/outputs.sqlite": ("original id", clips[1].id.encode()),
        "temporary/.left-behind": ("audio", Path(clips[2].audio.path).read_bytes()),
    }
    for name, (_, content) in planted.items():
        with (outside / name).open("ab") as file:
            file.write(b" " + content)
    run("corpus", "export", vault, "--result", "latest", "--out", "reports/full")
    found = {(str(Path(leak.place).relative_to(outside)), leak.kind) for leak in scan(vault, [outside]).leaks}
    assert {each for each in found if "full" not in each[0]} == {(name, kind) for name, (kind, _) in planted.items()}
    assert {("reports/full/report.html", "audio"), ("reports/full/result.json", "transcript")} <= found
