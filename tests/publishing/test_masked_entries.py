"""A submitted model hears a yardstick's masks, whether its set is public or sealed."""

import json
from pathlib import Path

import pytest
from levels import KNOWN, Toy, sentences, write_corpus

from earwitness import audit, backends, write_folder
from earwitness.features.leaderboard.documents import write_key_pair

pytestmark = pytest.mark.slow

PRIVATE = tuple(sentences(seed=2))[:40]


def test_an_entry_has_the_masking_verdicts_of_a_public_and_a_sealed_set(sealed, run, tmp_path, monkeypatch):
    def toy(name, options):
        return Toy(name, memory=PRIVATE if name == "learner" else ())

    # The default aligner and voices are toys too, since `accept` has no option for them.
    monkeypatch.setattr(backends, "SCHEMES", dict.fromkeys(("levels", "hf", "piper"), toy))
    monkeypatch.chdir(tmp_path)
    public = write_corpus(tmp_path, "news", KNOWN[:40])
    rows = map(json.loads, write_corpus(tmp_path, "calls", PRIVATE).read_text().splitlines())
    vault = sealed(tmp_path / "calls", [row | {"speaker": f"s{at}"} for at, row in enumerate(rows)])
    for corpus in (public, vault):
        write_folder(audit(corpora=[corpus], models=["levels:plain"], probes=["masking"]), Path("peers", corpus.stem))
    write_key_pair(tmp_path / "key")

    common = ("--corpus", public, "--submitter", "lab")
    assert run("submission", "make", *common, "--model", "levels:learner", "--out", "sent.json").code == 0
    options = ("--allow", "levels:learner", "--private", vault, "--peers", "peers/news", "--peers", "peers/calls")
    done = run("submission", "accept", "sent.json", *common, "--key", "key", "--sample", 5, *options)
    assert done.code == 0, done.err

    (entry,) = Path("entries").iterdir()
    found = {}
    for each in json.loads(entry.read_text())["audits"]:
        (row,) = (row for row in each["estimates"] if row.get("verdict"))
        found[row["corpus"]] = (row["measure"], row["control"], row["verdict"], row["denominator"])
    assert found == {
        "news": ("masked_recovery", "panel", "not_flagged", 40),
        "calls": ("masked_recovery", "panel", "flagged", 40),
    }
    assert not [text for text in PRIVATE if " ".join(text.split()[:5]) in entry.read_text()]
