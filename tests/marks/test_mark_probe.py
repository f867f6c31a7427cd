import json
import random
from itertools import islice

import numpy as np
import pytest
import soundfile
from marks.markable import REFERENCES, habit, lines, seeded_key, systems, texts, verdicts, write

import earwitness
from earwitness import InputError
from earwitness.core.models import TokenScore
from earwitness.features.audit import reopen
from earwitness.formats.mark_keys import read_key
from earwitness.text.marks import PlaceFinder
from earwitness.text.normalize import get_normalizer
from earwitness.vault import keys

HONEST = {"plain": {name: habit(text) for name, text in REFERENCES.items()}, "original": REFERENCES}
EXPECTED = {"copier": "flagged", "plain": "not_flagged", "original": "not_flagged"}


def outcomes(result, measure="mark_agreement"):
    return {model: row.verdict for model, row in verdicts(result, measure).items()}


@pytest.fixture
def predictions(marked, tmp_path):
    return systems(tmp_path / "systems", copier=texts(marked), **HONEST)


def test_the_copier_alone_is_flagged_whichever_references_are_given(predictions, corpus, marked, key):
    results = [earwitness.audit(predictions, reference=each, marks=key) for each in (marked, corpus)]
    assert outcomes(results[0]) == EXPECTED
    assert [row.denominator for row in verdicts(results[0]).values()] == [120] * 3
    assert verdicts(results[0])["copier"].p_adjusted < 1e-20
    for measure in ("mark_agreement", "switch_rate", "wer"):
        first, second = ({m: (r.numerator, r.verdict) for m, r in verdicts(each, measure).items()} for each in results)
        assert first == second
    # Only the one that follows the references as they were before marking has switched spelling.
    assert [model for model, verdict in outcomes(results[0], "switch_rate").items() if verdict == "flagged"] == [
        "original"
    ]


def test_without_a_key_the_probe_is_not_mentioned(predictions, marked, run):
    result = earwitness.audit(predictions, reference=marked)
    assert "marks" not in [*result.skipped, *result.settings, *result.settings["probes"]]
    assert "marked text" not in run("audit", predictions, "--reference", marked)
    assert "--marks" in run("audit", predictions, "--reference", marked, "--probe", "marks", status=2)


def test_the_p_values_of_honest_habits_are_no_smaller_than_chance_allows(corpus, tmp_path):
    """Each of 40 recipients is a fresh draw of the key's choices. Each reference is used ten times."""
    clips = {f"{name}{again}": text for name, text in islice(REFERENCES.items(), 40) for again in range(10)}
    source = write(tmp_path / "repeats.jsonl", ({"id": name, "text": text} for name, text in clips.items()))
    key = seeded_key(tmp_path / "key")
    earwitness.mark_corpus(source, key, tmp_path / "out", recipients=[f"r{at}" for at in range(40)])
    result = earwitness.audit(systems(tmp_path / "own", original=clips), reference=source, marks=key, probes=["marks"])
    rows = [row for row in result.estimates if row.measure == "mark_agreement" and row.group]
    assert [row.denominator for row in rows] == [40] * 40
    p_values = sorted(row.reason.fields["p"] for row in rows)
    assert p_values[0] > 0.001
    assert 0.3 < p_values[20] < 0.7
    assert verdicts(result)["original"].p_adjusted == pytest.approx(min(40 * p_values[0], 1))


def test_the_correction_counts_every_model_and_key(predictions, corpus, key, tmp_path):
    def p(models, *marks):
        return verdicts(earwitness.audit(models, reference=corpus, marks=marks, probes=["marks"]))["copier"].p_adjusted

    other = seeded_key(tmp_path / "other.key", 1)
    earwitness.mark_corpus(corpus, other, tmp_path / "other")
    alone = p(predictions / "copier.jsonl", key)
    assert p(predictions, key, other, key) / alone == pytest.approx(6)
    assert p(predictions, other) > 0.05


def test_a_few_departures_from_a_habit_are_enough(marked, key, tmp_path):
    own = HONEST["plain"] | dict(islice(texts(marked).items(), 30))
    row = verdicts(earwitness.audit(systems(tmp_path / "own", some=own), reference=marked, marks=key))["some"]
    assert (row.verdict, row.value < 0.7) == ("flagged", True)


def test_a_p_value_that_one_honest_audit_in_twenty_reaches_is_no_proof(marked, key, tmp_path):
    published = texts(marked)
    departures = [name for name, text in published.items() if text != habit(text)]
    own = {f"m{count}": HONEST["plain"] | {name: published[name] for name in departures[:count]} for count in range(20)}
    rows = verdicts(earwitness.audit(systems(tmp_path / "own", **own), reference=marked, marks=key, probes=["marks"]))
    for row in rows.values():
        assert row.verdict == (
            "flagged" if row.p_adjusted < 0.001 else "inconclusive" if row.p_adjusted < 0.05 else "not_flagged"
        )
        assert ("a flag needs p under 0.001" in row.reason) == (row.verdict == "inconclusive")
    assert len({row.verdict for row in rows.values()}) == 3


def test_normalised_transcripts_clear_nobody_and_normalised_references_need_their_ids(marked, key, tmp_path):
    erased = {name: " ".join(get_normalizer("whisper").words(text)) for name, text in texts(marked).items()}
    row = verdicts(earwitness.audit(systems(tmp_path / "own", erased=erased), reference=marked, marks=key))["erased"]
    assert row.verdict == "inconclusive"
    assert "look normalised" in row.reason
    rows = ({"id": f"sample_{at}", "text": text, "pred_text": text} for at, text in enumerate(erased.values()))
    with pytest.raises(InputError, match="The references look normalised"):
        earwitness.audit(write(tmp_path / "manifest.jsonl", rows), marks=key)


def test_marks_are_read_from_a_subset_under_other_ids_and_without_case_or_punctuation(marked, key, tmp_path):
    chosen = random.Random(0).sample(list(texts(marked).values()), 50)
    bare = str.maketrans("", "", ".,")
    rows = (
        {"id": f"sample_{at}", "text": one, "pred_text": one.lower().translate(bare)} for at, one in enumerate(chosen)
    )
    row = verdicts(earwitness.audit(write(tmp_path / "bare.jsonl", rows), marks=key))["bare"]
    assert (row.numerator, row.denominator, row.verdict) == (50, 50, "flagged")


def test_clips_that_were_chosen_by_their_marks_prove_nothing(marked, key, tmp_path):
    unchanged = {name: text for name, text in texts(marked).items() if text == REFERENCES[name]}
    row = verdicts(earwitness.audit(systems(tmp_path / "own", sifted=unchanged), reference=marked, marks=key))["sifted"]
    assert (row.value, row.verdict) == (1, "inconclusive")
    assert "chosen by their marks" in row.reason


def test_too_few_marks_clear_nobody(marked, key, tmp_path):
    few = systems(tmp_path / "own", few=dict(islice(REFERENCES.items(), 10)), mute=dict.fromkeys(REFERENCES, "Hm."))
    assert set(outcomes(earwitness.audit(few, reference=marked, marks=key)).values()) == {"inconclusive"}


def test_the_key_of_another_corpus_is_refused_even_if_the_ids_are_the_same(key, marked, tmp_path):
    rows = ({"id": name, "text": "We like colour.", "pred_text": "We like color."} for name in REFERENCES)
    with pytest.raises(InputError, match="is the key of another corpus"):
        earwitness.audit(write(tmp_path / "other.jsonl", rows), marks=key)


def test_the_recipient_is_named_and_no_other_copy_is_quoted(corpus, key, run, tmp_path):
    earwitness.mark_corpus(corpus, key, tmp_path / "out", recipients=[f"lab {letter}" for letter in "abcdefghij"])
    own = systems(tmp_path / "own", copier=texts(tmp_path / "out/lab g/marked.jsonl"), **HONEST)
    result = earwitness.audit(own, reference=corpus, marks=key, probes=["marks"])
    assert outcomes(result) == EXPECTED
    assert verdicts(result)["copier"].reason.endswith("It matches the copy made for lab g.")
    assert {item.model for item in result.observations if item.measure == "mark_agreement"} == {"copier"}
    assert "as they were made for lab g" in run("audit", own, "--reference", corpus, "--marks", key)


def test_the_report_and_the_leaderboard_say_what_a_flag_proves_and_hold_no_key(predictions, marked, key, run, tmp_path):
    audit = tmp_path / "results/audit"
    printed = run("audit", predictions, "--reference", marked, "--marks", key, "--out", audit)
    earwitness.write_folder(earwitness.score(predictions, reference=marked), tmp_path / "results/score")
    run("leaderboard", tmp_path / "results", "--out", tmp_path / "site")
    site = (tmp_path / "site/index.html").read_text()
    for text in (printed, (audit / "report.html").read_text(), site):
        assert "or something derived from it, reached the model" in text
        assert "The absence of that flag proves nothing" in text
        assert "never shows that anyone trained" not in text
        assert "was published before the owner saw the model" in text
    assert "show signs of fitting the benchmark." in printed
    alone = run("audit", predictions / "copier.jsonl", "--reference", marked, "--marks", key)
    assert "copier shows the benchmark's secret marks." in alone
    assert "Mark agreement" in site
    files = [path for folder in (audit, tmp_path / "site") for path in folder.rglob("*") if path.is_file()]
    assert not any(lines(key)[0]["secret"].encode() in path.read_bytes() for path in files)

    # A review examines the folder again, and has no key.
    stored = json.loads((audit / "result.json").read_text())["estimates"]
    again = [(row.measure, row.verdict, row.p_adjusted) for row in reopen(audit).full().estimates if row.verdict]
    assert again == [(row["measure"], row["verdict"], row["p_adjusted"]) for row in stored if row["verdict"]]


def test_a_newcomer_is_tested_against_a_yardstick_only_if_the_key_is_given(predictions, marked, key):
    peers = earwitness.audit([predictions / f"{model}.jsonl" for model in HONEST], reference=marked, marks=key)
    assert outcomes(earwitness.audit(predictions / "copier.jsonl", peers=peers, marks=key)) == {"copier": "flagged"}
    keyless = earwitness.audit(predictions / "copier.jsonl", peers=peers)
    assert outcomes(keyless) == {}
    assert outcomes(keyless, "switch_rate")["copier"] != "flagged"
    joined = earwitness.audit(predictions / "copier.jsonl", peers=peers, new_version=True)
    assert outcomes(joined) == EXPECTED | {"copier": "inconclusive"}


def test_a_sealed_corpus_gives_the_verdicts_and_none_of_its_text(predictions, corpus, key, run, tmp_path, monkeypatch):
    identity = keys.new_key()
    (tmp_path / "age.key").write_text(identity + "\n")
    monkeypatch.setenv("EARWITNESS_IDENTITY", str(tmp_path / "age.key"))
    vault = earwitness.seal(corpus, [keys.public_key(identity)], tmp_path / "vault").path
    result = earwitness.audit(predictions, reference=vault, marks=key, probes=["marks"])
    assert (outcomes(result), result.observations) == (EXPECTED, ())
    assert "reached the model" in verdicts(result)["copier"].reason
    assert "is sealed" in run("corpus", "mark", vault, "--key", key, "--out", tmp_path / "out", status=2)


def test_anyone_can_check_a_finding_but_not_with_a_key_that_was_changed(predictions, marked, key, run, tmp_path):
    commitment = (marked.parent / "commitment.txt").read_text().strip()
    prove = ("corpus", "prove", predictions, "--key", key, "--commitment", commitment)
    printed = run(*prove)
    assert "The key matches the commitment." in printed
    assert "FLAGGED: copier. By its transcripts, it takes the key's spelling at 120 of 120 marks." in printed
    assert "warning" not in printed
    assert "do not rest on that public value" in run(*prove, "--public-value", "a" * 20, status=2)
    secret = lines(key)[0]["secret"]
    for mistaken in (secret, secret[:-1] + "0", secret[:-1]):
        assert secret[8:-1] not in run(*prove[:-1], mistaken, status=2)

    part = systems(tmp_path / "part", copier=dict(islice(texts(marked).items(), 60)))
    assert "cover 60 of the 120 marks" in run("corpus", "prove", part, *prove[3:])
    head, marking = lines(key)
    for changed in ([head, marking | {"sentences": marking["sentences"][1:]}], [head | {"secret": "00" * 32}, marking]):
        write(key, changed)
        assert "does not match the commitment" in run(*prove, status=2)


def test_a_copy_that_was_made_later_is_not_covered_by_the_commitment(corpus, marked, key, tmp_path):
    (published,) = read_key(key).markings
    earwitness.mark_corpus(corpus, key, tmp_path / "out", recipients=["later"])
    own = systems(tmp_path / "own", framed=texts(tmp_path / "out/later/marked.jsonl"))
    assert outcomes(earwitness.audit(own, reference=corpus, marks=key)) == {"framed": "flagged"}
    assert outcomes(earwitness.check_marks(own, key=key, commitments=[published])) == {"framed": "not_flagged"}


class Scoring:
    """Writes by habit, and finds the text that it has `seen` a little likelier than it would have."""

    def __init__(self, name, seen):
        self.info = earwitness.ModelInfo(name, "", "exact", "none", ("transcribe", "score"), destination="local")
        self.seen, self.asked = set(seen), []

    def load(self):
        pass

    def unload(self):
        pass

    def transcribe(self, clips, languages):
        return [list(HONEST["plain"].values())[len(samples) - 1600] for samples in clips]

    def score(self, samples, text, language, interventions=()):
        self.asked.append(text)
        nats = 9 * (text != habit(text)) + random.Random(text).random() - (text in self.seen)
        return (TokenScore(0, len(text), nats),)


def test_likelihoods_show_what_transcripts_hide_and_nothing_scored_depends_on_the_key(marked, key, corpus, tmp_path):
    for at, name in enumerate(REFERENCES):
        soundfile.write(tmp_path / f"release/{name}.wav", np.zeros(1600 + at), 16_000)
    models = [Scoring("trained", texts(marked).values()), Scoring("twin", REFERENCES.values())]
    result = earwitness.audit(corpora=marked, models=models, marks=key, probes=["marks"])
    assert outcomes(result) == {"trained": "flagged", "twin": "not_flagged"}
    rows = {row.group: row for row in result.estimates if (row.model, row.measure) == ("trained", "mark_agreement")}
    assert rows["likelihood"].reason.fields["p"] < 1e-12 < 0.05 < rows["transcripts"].reason.fields["p"]

    other, again = seeded_key(tmp_path / "other.key", 1), Scoring("again", ())
    earwitness.mark_corpus(corpus, other, marked.parent)
    earwitness.audit(corpora=marked, models=[again], marks=other, probes=["marks"])
    assert sorted(again.asked) == sorted(models[0].asked)


@pytest.mark.models
def test_whisper_is_read_both_ways_on_its_default_engine_and_hears_only_marked_clips(shared, key, tmp_path):
    folder = shared / "data/librispeech"
    clips = sorted(lines(folder / "test-clean.jsonl"), key=lambda row: row["duration"])
    unmarked = next(row for row in clips if not PlaceFinder([row["text"]]).places(row["text"], "en"))
    chosen = [unmarked, *islice((row for row in clips if row["text"].startswith("MISTER POPHAM")), 2)]
    rows = (row | {"audio_filepath": str(folder / row["audio_filepath"])} for row in chosen)
    earwitness.mark_corpus(write(tmp_path / "real.jsonl", rows), key, tmp_path / "out")
    model = "hf:openai/whisper-tiny"
    result = earwitness.audit(corpora=tmp_path / "out/marked.jsonl", models=[model], marks=key, probes=["marks"])
    judged = {row.group: row.denominator for row in result.estimates if row.measure == "mark_agreement"}
    assert judged == {None: 2, "transcripts": 2, "likelihood": 2}
    assert "clips_spared" in [note.code for note in result.corpora[0].notes]


@pytest.mark.slow
def test_on_test_clean_a_third_of_the_clips_is_enough_and_no_error_count_changes(shared, key, tmp_path):
    real = [
        shared / f"data/predictions/librispeech-test-clean-raw/{name}.jsonl" for name in ("assemblyai-universal", "rev")
    ]
    earwitness.mark_corpus(shared / "data/librispeech-references/test-clean.txt", key, tmp_path / "out")
    marked = tmp_path / "out/marked.jsonl"
    own = {row["audio_filepath"]: row["pred_text"] for row in lines(real[0])}
    copier = systems(tmp_path / "own", copier=own | dict(islice(texts(marked).items(), 0, None, 3)))
    result = earwitness.audit([copier, *real], reference=marked, marks=key, probes=["marks"])
    assert list(outcomes(result).values()) == ["flagged", "not_flagged", "not_flagged"]
    assert verdicts(result)["copier"].p_adjusted < 1e-6
    before, after = verdicts(earwitness.score(real), "wer"), verdicts(result, "wer")
    for model, row in before.items():
        assert (row.numerator, row.denominator) == (after[model].numerator, after[model].denominator)
