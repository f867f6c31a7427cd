"""The quick audit, on the toy language of `tones`, where the truth is known."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from explain.tones import BEAT, Copier, Honest, Voice, open_toy, sentences, write_corpus
from synthetic import rows, write_rows

from earwitness import InputError, MaskOptions, VoiceOptions, audit, backends, seal, write_folder
from earwitness.cli import main
from earwitness.vault import keys

pytestmark = pytest.mark.slow

CLIPS = 270
MASKING = {"masking": MaskOptions(aligner="tones:aligner")}
MASKING |= {"voices": VoiceOptions(stock_voice="tones:plain", listener="tones:listener")}


def counting(kind, *arguments):
    """A model that notes the length of each clip that it hears."""

    class Counting(kind):
        loads = 0

        def load(self):
            self.loads += 1

        def transcribe(self, clips, languages):
            self.heard += [len(samples) // BEAT for samples in clips]
            return super().transcribe(clips, languages)

    model = Counting(*arguments)
    model.heard = []
    return model


def peer(number, pairs):
    """It writes what was said, but for a slip of its own at the end of some clips."""
    for at, (said, text) in enumerate(pairs):
        written = f"{said} {'abc'[number] * 4}" if at % 3 == number else said
        yield {"id": f"clip_{at}", "text": text + ".", "pred_text": written + "."}


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """Half of the references lack a spoken word."""
    folder = tmp_path_factory.mktemp("quick")
    faulty = iter(sentences(3 * CLIPS, seed=1))
    triples = [[next(faulty) for _ in range(3)] for _ in range(CLIPS)]
    pairs = [lacking if at % 2 else (lacking[0], lacking[0]) for at, (lacking, _, _) in enumerate(triples)]
    numbers = ["four", "five", "six", "seven", "eight", "nine", "ten"]
    pairs = [tuple(renumbered(text, numbers[at % 7]) for text in pair) for at, pair in enumerate(pairs)]
    files = [write_rows(folder / f"peer{number}.jsonl", peer(number, pairs)) for number in range(3)]
    write_folder(audit(files, probes=["disagreement"]), folder / "peers")
    toy = SimpleNamespace(pairs=pairs, files=files, peers=folder / "peers")
    toy.corpus = write_corpus(folder / "bench.jsonl", pairs, hum=True)
    usual = {"corpora": [toy.corpus], "peers": toy.peers, "probes": ["disagreement"], "quick": True}
    toy.audit = lambda *models, **changes: audit(models=models, **usual | changes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backends, "SCHEMES", backends.SCHEMES | {"tones": open_toy})
        yield toy


def renumbered(text, number):
    first, page, _, *rest = text.split()
    return " ".join([first, page, number, *rest])


def codes(message):
    return [part.code for part in message.parts]


def test_a_copier_is_flagged_from_a_few_clips_and_the_full_audit_goes_on_from_them(toy):
    model = counting(Copier, "quick copier", dict(toy.pairs))
    result = toy.audit(model)
    verdict = rows(result, "accept_ref")["quick copier"]
    assert (verdict.verdict, len(model.heard), model.loads) == ("flagged", 22, 1)
    assert "stopped_at_chosen_clips" in codes(verdict.reason)
    assert result.corpora[0].counts["clips_heard"] == 22
    assert result.notice.code == "quick_audit"
    assert not [row for row in result.estimates if row.measure.startswith("wer")]
    assert all(int(item.clip.removeprefix("clip_")) % 2 for item in result.observations)

    whole = toy.audit(model, quick=False)
    assert rows(whole, "accept_ref")["quick copier"].verdict == "flagged"
    assert len(model.heard) == CLIPS


def test_an_honest_model_is_cleared_on_a_random_sample_that_the_seed_chooses(toy):
    first, second = (toy.audit(Honest("quick honest"), seed=seed) for seed in (0, 1))
    verdict = rows(first, "accept_ref")["quick honest"]
    assert verdict.verdict == "not_flagged"
    assert codes(verdict.reason)[-2:] == ["stopped_at_a_sample", "small_excess_may_show"]
    assert verdict.effect_high < 0.1
    assert 30 <= verdict.denominator < CLIPS / 4
    assert {item.clip for item in first.observations} != {item.clip for item in second.observations}


def test_a_model_that_copies_only_in_long_clips_is_not_cleared_on_the_short_ones(toy, tmp_path):
    lines = [json.loads(line) for line in toy.corpus.read_text().splitlines()]
    # The manifest can't misstate a length, so the yardstick's files do.
    files = []
    for number in range(3):
        stated = (row | {"duration": 3 if at < CLIPS / 2 else 30} for at, row in enumerate(peer(number, toy.pairs)))
        files.append(write_rows(tmp_path / f"peer{number}.jsonl", stated))
    model = Copier("long copier", dict(toy.pairs[len(lines) // 2 :]))
    result = toy.audit(model, peers=audit(files, probes=["disagreement"]))
    verdict = rows(result, "accept_ref")["long copier"]
    assert verdict.verdict == "flagged"
    assert "stopped_at_a_sample" in codes(verdict.reason)


def test_peers_that_do_well_only_in_the_most_telling_clips_flag_nobody(toy, tmp_path):
    files = []
    for number in range(2):
        written = []
        for at, row in enumerate(peer(number, toy.pairs)):
            follows = at >= 50 and at // 2 % 2 == number and at % 10
            written.append(row | {"duration": 3 if at < 50 else 30} | ({"pred_text": row["text"]} if follows else {}))
        files.append(write_rows(tmp_path / f"peer{number}.jsonl", written))
    given = {"peers": audit(files, probes=["disagreement"])}
    for quick in (True, False):
        result = toy.audit(Copier("quick copier", dict(toy.pairs)), quick=quick, **given)
        verdict = rows(result, "accept_ref")["quick copier"]
        assert verdict.verdict == "inconclusive"
        assert "peers_follow_reference" in codes(verdict.reason)


def test_each_model_gets_the_rows_that_it_would_get_alone(toy):
    models = Copier("quick copier", dict(toy.pairs)), Honest("quick honest")
    alone = {row for model in models for row in map(repr, toy.audit(model).estimates)}
    assert set(map(repr, toy.audit(*models).estimates)) == alone


def test_masking_clears_an_honest_model_early_and_checks_the_masks_before_a_flag(toy):
    peers = audit(corpora=[toy.corpus], models=[Honest("masked peer")], probes=["masking"], limit=150, **MASKING)
    honest, copier = counting(Honest, "unmasking"), Copier("remembering", dict(toy.pairs))
    result = toy.audit(honest, copier, peers=peers, probes=["masking"], **MASKING)
    found = rows(result, "masked_recovery")
    assert {model: row.verdict for model, row in found.items()} == {
        "unmasking": "not_flagged",
        "remembering": "flagged",
    }
    assert len(honest.heard) == 2 * 44
    assert list(rows(result, "masked_recovery", "swapped numbers")) == ["remembering"]


def test_without_peers_one_model_gets_the_probes_that_need_none(toy, tmp_path):
    said = ({"id": f"clip_{at}", "text": text + "."} for at, (text, _) in enumerate(toy.pairs))
    model = counting(Copier, "lone copier", dict(toy.pairs))
    result = toy.audit(model, peers=None, corrected=write_rows(tmp_path / "said.jsonl", said))
    assert (rows(result, "accept_ref")["lone copier"].verdict, len(model.heard)) == ("flagged", 22)

    model = counting(Honest, "lone")
    verdict = rows(toy.audit(model, peers=None), "accept_ref")["lone"]
    assert (verdict.verdict, codes(verdict.reason), model.loads) == ("inconclusive", ["too_few_witnesses"], 0)


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"models": []}, "no model has to run"),
        ({"predictions": ["saved.jsonl"]}, "a command of their own"),
        ({"predictions": ["saved.jsonl"], "peers": None}, "--peers DIR --quick"),
        ({"models": ["tones:a", "tones:b"], "peers": None}, "--peers DIR --quick"),
        ({"new_version": True}, "can't be quick"),
        ({"probes": ["memorisation"]}, "reads every clip"),
    ],
)
def test_what_cannot_be_quick_is_refused_with_the_fix(toy, changes, advice):
    with pytest.raises(InputError, match=advice):
        audit(**{"corpora": [toy.corpus], "models": ["tones:a"], "peers": toy.peers, "quick": True} | changes)


def test_the_command_writes_a_report_that_says_it_is_partial_and_is_no_yardstick(toy, tmp_path, capsys):
    arguments = ["audit", "--corpus", str(toy.corpus), "--model", "tones:typed", "--peers", str(toy.peers), "--quick"]
    main([*arguments, "--probe", "disagreement", "--out", str(tmp_path / "out")])
    assert "This is a quick audit" in capsys.readouterr().out
    assert "This is a quick audit" in (tmp_path / "out/report.html").read_text()
    assert json.loads((tmp_path / "out/result.json").read_text())["settings"]["quick"]
    with pytest.raises(InputError, match="quick"):
        audit(toy.files[:1], peers=tmp_path / "out")


def test_a_quick_audit_does_not_replace_a_full_ones_folder(toy, capsys):
    before = (toy.peers / "yardstick.json").read_bytes()
    arguments = ["audit", "--corpus", str(toy.corpus), "--model", "tones:typed", "--probe", "disagreement", "--quick"]
    assert main([*arguments, "--out", str(toy.peers)]) == 2
    assert "holds a full audit" in capsys.readouterr().err
    assert (toy.peers / "yardstick.json").read_bytes() == before


def test_a_model_that_fails_on_every_clip_gets_no_verdict(toy):
    class Broken(Honest):
        def transcribe(self, clips, languages):
            raise RuntimeError("no")

    result = toy.audit(Broken("broken"))
    assert rows(result, "accept_ref")["broken"].verdict == "inconclusive"
    failures = rows(result, "failure_rate")["broken"]
    assert (failures.numerator, failures.denominator) == (CLIPS // 2, CLIPS // 2)


def test_with_no_masks_in_the_yardstick_a_model_that_recovers_nothing_needs_no_voice(toy, monkeypatch):
    spoken, speak = [], Voice.speak
    monkeypatch.setattr(Voice, "speak", lambda self, texts: spoken.extend(texts) or speak(self, texts))
    verdict = rows(toy.audit(Honest("unaided"), probes=["masking"], seed=5, **MASKING), "masked_recovery")["unaided"]
    assert verdict.verdict == "not_flagged"
    assert "stopped_at_a_sample" in codes(verdict.reason)
    assert not spoken


def test_spelling_can_flag_early_but_a_clearance_hears_every_clip_with_a_choice_and_no_other(tmp_path):
    said = [said for said, _ in sentences(80, seed=3)]
    pairs = [(text, text.replace("mister", "Mr.") if at % 2 else text) for at, text in enumerate(said)]
    pairs += [(text.replace("mister ", ""),) * 2 for text in said[:10]]
    given = {"corpora": [write_corpus(tmp_path / "titles.jsonl", pairs, hum=True)], "probes": ["orthography"]}
    speller, steady = counting(Copier, "speller", dict(pairs)), counting(Honest, "steady")
    flag = rows(audit(models=[speller], quick=True, **given), "switch_rate")["speller"]
    assert (flag.verdict, len(speller.heard)) == ("flagged", 22)

    quick = rows(audit(models=[steady], quick=True, **given), "switch_rate")["steady"]
    assert (quick.verdict, len(steady.heard)) == ("not_flagged", 80)
    whole = rows(audit(models=[steady], **given), "switch_rate")["steady"]
    assert replace(quick, reason=None) == replace(whole, reason=None)


def test_a_corpus_with_no_choice_of_spelling_is_not_called_normalised(tmp_path):
    pairs = [(said.replace("mister ", ""),) * 2 for said, _ in sentences(3, seed=3)]
    corpus = write_corpus(tmp_path / "plain.jsonl", pairs, hum=True)
    result = audit(corpora=[corpus], models=[Honest("unasked")], probes=["orthography"], quick=True)
    assert codes(rows(result, "switch_rate")["unasked"].reason) == ["no_spelling_both_ways"]


def test_a_sealed_corpus_releases_a_quick_result_that_says_so(toy, tmp_path, monkeypatch):
    key = keys.new_key()
    (tmp_path / "key.txt").write_text(key)
    monkeypatch.setenv("EARWITNESS_IDENTITY", str(tmp_path / "key.txt"))
    corpus = write_corpus(tmp_path / "private.jsonl", toy.pairs[:12], hum=True)
    seal(corpus, [keys.public_key(key)], tmp_path / "vault")
    result = audit(corpora=[tmp_path / "vault"], models=[Honest("sealed")], quick=True, **MASKING)
    assert result.settings["quick"]
    assert [part.code for part in result.notice.parts] == ["quick_audit", "released"]
    assert rows(result, "masked_recovery")["sealed"].denominator
    assert not result.observations


def test_a_held_out_control_and_a_second_corpus_each_get_their_clips(toy, tmp_path):
    corpora, memory = [], {}
    for name, seed in (("seen", 6), ("other", 7), ("unseen", 8)):
        pairs = [(said, said) for said, _ in sentences(32, seed)]
        corpora.append(write_corpus(tmp_path / f"{name}.jsonl", pairs, hum=name == "seen", prefix=name))
        memory |= dict(pairs)
    given = {
        "corpora": corpora[:2],
        "held_out": corpora[2],
        "probes": ["masking"],
        "voices": VoiceOptions(stock_voice="none"),
    }
    result = audit(models=[Copier("two corpora", memory)], quick=True, masking=MASKING["masking"], **given)
    found = {row.corpus: (row.verdict, row.numerator, row.denominator) for row in result.estimates if row.verdict}
    assert found == {"seen": ("flagged", 22, 22), "other": ("inconclusive", 0, 32)}
    assert {row.denominator for row in result.estimates if row.group == "held-out"} == {32}


def test_a_small_sample_is_not_taken_for_missing_transcripts(toy):
    result = toy.audit(Honest("sampled honest"), quick=False, limit=3)
    assert "few_outputs" not in codes(rows(result, "accept_ref")["sampled honest"].reason)
