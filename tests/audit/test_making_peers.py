"""The commands that a user with one model is given, pasted into a shell against a stand-in for the Hub."""

import gzip
import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from audit.hub_standin import HubStandIn

import earwitness
from earwitness.cli import main
from earwitness.core.corpus import Clip, Corpus, Predictions
from earwitness.features.audit.advice import advice_in_json
from earwitness.features.audit.known_sets import set_by_ids, set_by_names
from earwitness.features.audit.making_peers import TO_RUN, with_advice
from earwitness.features.sealing.intake import seal
from earwitness.formats import read_corpus
from earwitness.pipeline.inputs import Inputs
from earwitness.vault import keys

AWKWARD = "my model's $(touch pwned) run.jsonl"
PLENARY = "20181210-0900-PLENARY-en_20181210-22:04:34_4"
STANDING_IN = {
    "openai/whisper-large-v3": "openai-whisper-large-v3",
    "mistralai/Voxtral-Mini-3B-2507": "mistralai-Voxtral-Mini-3B-2507",
    "usefulsensors/moonshine-streaming-medium": "avalon-b200-dev",
}
"""The data has no outputs of Moonshine, so a third honest system's are served under its name."""


def commands(printed):
    return [line.strip() for line in printed.splitlines() if line.startswith("  earwitness audit")]


def advised(result):
    steps = advice_in_json(result)["next_steps"]
    return [shlex.split(step["command"])[2:] for step in steps if step["command"]]


def save(path, *, ids=None, audio=False, **columns):
    """One model's predictions, which are also a manifest."""
    rows = []
    for at, clip in enumerate(ids or [f"call-{at}" for at in range(6)]):
        texts = {"text": f"Please send the blue kettle to room {at}.", "pred_text": "Please send the kettle."}
        rows.append({"id": clip, **texts, "speaker": f"s{at}", **columns})
        if audio:
            soundfile.write(path.with_name(f"{at}.wav"), np.random.default_rng(at).normal(0, 0.1, 8000), 16_000)
            rows[-1]["audio"] = f"{at}.wav"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path.name


@pytest.fixture(autouse=True)
def _in_the_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def hub(tmp_path):
    with HubStandIn(tmp_path) as server:
        yield server


@pytest.mark.slow
def test_a_copier_alone_is_flagged_by_pasting_the_two_commands(shared, hub, tmp_path, capsys):
    systems = shared / "data/predictions/voxpopuli-628/systems"
    for model, stem in STANDING_IN.items():
        rows = list(map(json.loads, gzip.decompress((systems / f"{stem}.jsonl.gz").read_bytes()).splitlines()))
        # As the leaderboard may have them: by row number, and in an order of its own.
        unnamed = [{"text": row["text"], "pred_text": row["pred_text"]} for row in reversed(rows)]
        hub.publish(
            model, "voxpopuli_test", [{"audio_filepath": f"sample_{at}", **row} for at, row in enumerate(unnamed)]
        )
    hub.publish("nvidia/canary-1b", "voxpopuli_test", [{"text": "not", "pred_text": "wanted"}])
    part = gzip.decompress((systems / "nvidia-canary-1b-flash.jsonl.gz").read_bytes()).splitlines()[:450]
    (tmp_path / AWKWARD).write_bytes(b"\n".join(part))

    assert main(["audit", AWKWARD]) == 0
    printed = capsys.readouterr().out
    assert "Nothing could be decided." in printed
    make, use = commands(printed)
    made = hub.paste(make)
    assert made.returncode == 0, made.stderr
    assert [(method, token) for method, _, token in hub.asked if method != "GET" or token] == []
    assert not any("canary" in path for _, path, _ in hub.asked)

    used = hub.paste(use)
    assert used.returncode == 0, used.stderr
    result = json.loads((tmp_path / "verdicts/result.json").read_text())
    (row,) = [row for row in result["estimates"] if row["measure"] == "accept_ref" and not row["group"]]
    assert (row["verdict"], row["corpus"]) == ("flagged", "voxpopuli_test")
    assert row["denominator"] > 200
    # The clips that it was never given are not counted against it.
    assert next(row["value"] for row in result["estimates"] if row["measure"] == "wer") < 0.1
    assert commands(used.stdout) == []
    assert not (tmp_path / "pwned").exists()


@pytest.mark.slow
def test_published_outputs_are_fetched_once_and_a_wrong_name_is_told_the_right_ones(hub):
    hub.publish("acme/big", "ami_test", [{"text": "one two", "pred_text": "one"}])
    arguments = ["ami_test:ACME/big", "ami_test:acme/big", "ami_test:acme/bigg", "ami:acme/big", "ami_test"]
    runs = "; ".join(f"print(main(['score', 'leaderboard:{each}']))" for each in arguments)
    done = hub.paste(f'python -c "from earwitness.cli import main; {runs}"')
    assert [line for line in done.stdout.splitlines() if line.isdigit()] == ["0", "0", "2", "2", "2"], done.stderr
    assert "50.00%" in done.stdout
    assert sum("/resolve/" in path for _, path, _ in hub.asked) == 1
    said = " ".join(done.stderr.split())
    assert "no outputs of acme/bigg on ami_test. Name another, such as: acme-big." in said
    assert "no outputs on ami. Name one of its sets: ami_test." in said
    assert "is not leaderboard:SET:MODEL,MODEL" in said


@pytest.mark.models
def test_three_open_models_make_peers_for_a_vault_whose_path_no_file_gets(hub, tmp_path, monkeypatch, capsys):
    """Tiny copies of the three architectures, with random weights, are served under the real names."""
    from backends.miniatures import BUILDERS

    for peer, family in zip(TO_RUN, ("whisper", "qwen", "streaming"), strict=False):
        (tmp_path / family).mkdir()
        BUILDERS[family](tmp_path / family)
        files = {path.name: path.read_bytes() for path in (tmp_path / family).iterdir() if path.is_file()}
        hub.models[peer.spec.removeprefix("hf:")] = files
    save(tmp_path / "mine.jsonl", ids=[f"{PLENARY}{at}" for at in range(6)], audio=True)
    monkeypatch.setenv("EARWITNESS_IDENTITY", str(tmp_path / "key"))
    seal(tmp_path / "mine.jsonl", [keys.key_file(tmp_path / "key")], tmp_path / "safe/zanzibar/calls")

    assert main(["audit", "mine.jsonl", "--reference", "safe/zanzibar/calls", "--out", "alone"]) == 0
    make, use = commands(capsys.readouterr().out)
    assert "leaderboard" not in make
    assert [path.name for path in (tmp_path / "alone").rglob("*.*") if b"zanzibar" in path.read_bytes()] == []

    made = hub.paste(make)
    assert made.returncode == 0, made.stderr
    assert {method for method, _, _ in hub.asked} == {"GET", "HEAD"}
    assert main(shlex.split(use)[1:]) == 0
    result = json.loads((tmp_path / "verdicts/result.json").read_text())
    assert result["provenance"]["yardstick"]["role"] == "newcomers"


@pytest.mark.parametrize("name", ["distil-large-v3", "my-whisper-ft", "gpt-4o-transcribe"])
def test_a_model_is_not_given_its_own_family_as_a_peer(tmp_path, name):
    (make, *_), _ = advised(earwitness.audit([save(tmp_path / f"{name}.jsonl", ids=[PLENARY])]))
    assert [peer.partition("/")[0] for peer in make.split(":")[2].split(",")] == ["mistralai", "usefulsensors", "Qwen"]


def test_the_commands_keep_the_users_options_and_replace_no_folder(tmp_path):
    (tmp_path / "peers").mkdir()
    mine = save(tmp_path / "mine.jsonl", audio=True)
    make, use = advised(earwitness.audit([mine], language="de", limit=5))
    assert shlex.join(make).startswith("--corpus mine.jsonl --model hf:openai/whisper-large-v3-turbo --model hf:Qwen/")
    assert "--model hf:mistralai/Voxtral-Mini-3B-2507" in shlex.join(make)
    assert {"de", "--limit", "peers-2"} <= set(make)
    assert use == ["mine.jsonl", "--peers", "peers-2", "--out", "verdicts"]


def test_a_language_that_few_open_models_know_gets_no_command(tmp_path):
    result = earwitness.audit([save(tmp_path / "mine.jsonl", audio=True, language="sw")])
    assert advised(result) == []
    assert "too few open models of other makers for sw" in result.advice.steps[0].sentence


def test_with_no_audio_and_an_unknown_set_the_commands_say_what_to_fill_in(tmp_path, capsys):
    assert main(["audit", save(tmp_path / "mine.jsonl"), "--json", "--out", "alone"]) == 0
    run, _, download = json.loads(capsys.readouterr().out)["answer"]["next_steps"]
    assert "--corpus MANIFEST" in run["command"]
    assert "In the place of MANIFEST" in run["sentence"]
    assert download["command"].startswith("earwitness audit leaderboard:SET:openai/whisper-large-v3,")
    assert run["command"] in (tmp_path / "alone/report.html").read_text()


def test_a_live_checkpoint_is_not_given_the_family_that_its_settings_name(tmp_path):
    (tmp_path / "tuned").mkdir()
    (tmp_path / "tuned/config.json").write_text('{"model_type": "whisper"}')
    mine = save(tmp_path / "mine.jsonl", audio=True)
    saved = earwitness.audit([mine], corpora=[mine])
    live = replace(saved, settings={**saved.settings, "predictions": [], "models": ["hf:tuned"]})
    inputs = Inputs((Predictions(read_corpus(mine, warn=print), {}),))
    make, use = advised(with_advice(live, live, inputs))
    assert [word.partition("/")[0] for word in make if "hf:" in word] == ["hf:Qwen", "hf:UsefulSensors", "hf:mistralai"]
    assert shlex.join(use) == "--corpus mine.jsonl --model hf:tuned --peers peers --out verdicts"


def test_an_audit_that_lacks_no_peers_gets_no_advice(tmp_path):
    mine = save(tmp_path / "mine.jsonl")
    assert earwitness.audit([mine], probes=["orthography"]).advice is None
    assert earwitness.audit([mine], corrected=mine).advice is None


@pytest.mark.parametrize(
    ("clip", "name", "found"),
    [
        ("1089-134686-0000", "p.jsonl", "librispeech_test.clean"),
        ("audio/1688-142285-0000.flac", "p.jsonl", "librispeech_test.other"),
        ("1272-128104-0000", "dev.jsonl", None),
        (PLENARY, "p.jsonl", "voxpopuli_test"),
        (PLENARY, "validation/p.jsonl", None),
        ("sample_0", "runs/ami/p.jsonl", "ami_test"),
        ("sample_0", "Earnings-22/p.jsonl", "earnings22_test"),
        ("sample_0", "miami/p.jsonl", None),
        ("sample_0", "voxpopuli/study/calls/p.jsonl", None),
    ],
)
def test_a_set_is_known_by_its_ids_or_its_name(clip, name, found):
    assert (set_by_ids(Corpus("c", (Clip(clip, "a"),)), [name]) or set_by_names([name])) == found
