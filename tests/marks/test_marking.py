import json
import stat

import pytest
import soundfile
from marks.markable import REFERENCES, habit, lines, seeded_key, systems, texts, verdicts, write

import earwitness
from earwitness import InputError
from earwitness.formats.mark_keys import read_key

VALUE = "9F3A 77C1 0B5E 42D8 AA10"


def test_a_new_key_is_private_and_appears_in_no_output(corpus, run, tmp_path):
    key, out = tmp_path / "new.key", tmp_path / "out"
    printed = run("corpus", "mark", corpus, "--key", key, "--out", out)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert "120 marks in 120 of 120 clips" in printed
    assert (out / "commitment.txt").read_text().strip() in printed

    marked = texts(out / "marked.jsonl")
    assert {name: habit(text) for name, text in marked.items()} == {n: habit(text) for n, text in REFERENCES.items()}
    assert 20 < sum(marked[name] != text for name, text in REFERENCES.items()) < 100
    printed += run("corpus", "mark", corpus, "--key", key, "--out", out, "--json")
    written = "".join(path.read_text() for path in out.iterdir())
    assert lines(key)[0]["secret"] not in printed + written + repr(read_key(key))


def test_marking_again_changes_neither_the_key_nor_the_copy(corpus, key, marked, tmp_path):
    before = key.read_bytes()
    earwitness.mark_corpus(write(tmp_path / "reordered.jsonl", lines(corpus)[::-1]), key, tmp_path / "again")
    assert (key.read_bytes(), texts(tmp_path / "again/marked.jsonl")) == (before, texts(marked))
    earwitness.mark_corpus(corpus, seeded_key(tmp_path / "other.key", 1), tmp_path / "other")
    assert texts(tmp_path / "other/marked.jsonl") != texts(marked)


def test_a_corrected_corpus_gets_new_marks_and_the_first_are_still_tested(corpus, key, marked, tmp_path):
    first, *rest = lines(corpus)
    result = earwitness.mark_corpus([first | {"text": "Put right."}, *rest], key, tmp_path / "second")
    assert [warning.code for warning in result.warnings] == ["marks_redrawn"]
    own = systems(tmp_path / "own", old=texts(marked), new=texts(tmp_path / "second/marked.jsonl"))
    audit = earwitness.audit(own, reference=tmp_path / "second/marked.jsonl", marks=key, probes=["marks"])
    assert [row.verdict for row in verdicts(audit).values()] == ["flagged"] * 2


def test_a_key_of_the_first_version_gives_the_same_commitment_and_choices(tmp_path):
    places = [[at, at + 4, ["grey", "gray"], [["grey"], ["gray"]], "spelling", False] for at in range(0, 64, 8)]
    marking = {"record": "marking", "corpus": "c", "options": "o", "recipients": ["acme"], "draw": None}
    marking["sentences"] = [["grey or " * 8, "en", places, ["a"]]]
    key = read_key(
        write(tmp_path / "key", [{"format": "earwitness-marks-key", "schema": 1, "secret": "07" * 32}, marking])
    )
    (commitment,) = key.markings
    assert (commitment[:16], key.copy(commitment, "acme").choices) == ("f877ac59439c720a", [(0, 1, 0, 1, 0, 0, 1, 1)])


def test_other_columns_are_kept_and_other_versions_of_the_text_are_not(key, tmp_path):
    (tmp_path / "a.wav").touch()
    row = {"wav": "a.wav", "Sentence": "The colour red.", "Speaker_ID": 7, "tags": {"loud": True}, "score": 0.5}
    row["meta"] = {"kind": "read", "original": "The colour red."}
    row["timed"] = [{"word": word, "at": at} for at, word in enumerate(["the", "colour", "red"])]
    source = write(tmp_path / "own.jsonl", [row | {"id": name, "lowered": "the colour red"} for name in "ab"])
    result = earwitness.mark_corpus(source, key, tmp_path / "out")
    first, second = lines(tmp_path / "out/marked.jsonl")
    assert first.pop("text") == second["text"] in ("The colour red.", "The color red.")
    assert first == {"id": "a", "wav": "../a.wav", "Speaker_ID": 7, "tags": {"loud": True}, "score": 0.5}
    assert [warning.code for warning in result.warnings] == ["unmarked_columns", "too_few_marks"]


def test_a_folders_audio_is_listed_from_the_output(key, tmp_path):
    (tmp_path / "clips").mkdir()
    soundfile.write(tmp_path / "clips/a.wav", [0.0] * 1600, 16_000)
    (tmp_path / "clips/a.txt").write_text("The colour red.")
    earwitness.mark_corpus(tmp_path / "clips", key, tmp_path / "out")
    assert [row["audio_filepath"] for row in lines(tmp_path / "out/marked.jsonl")] == ["../clips/a.wav"]


def test_the_cost_is_given_for_each_normaliser_and_can_be_avoided(key, run, tmp_path):
    rows = [{"id": f"c{at}x", "text": f"I cannot see {at} of the colour."} for at in range(100, 130)]
    command = ("corpus", "mark", write(tmp_path / "own.jsonl", rows), "--out", tmp_path / "out", "--json")

    def costs(*more):
        estimates = json.loads(run(*command, *more))["estimates"]
        return {row["group"]: row["numerator"] for row in estimates if row["measure"] == "wer_cost"}

    usual = costs("--key", key)
    assert usual == {
        "fair": 0,
        "whisper": 2 * (tmp_path / "out/marked.jsonl").read_text().count("can not"),
        "leaderboard": usual["leaderboard"],
    }
    assert usual["whisper"] > 0
    assert set(costs("--key", tmp_path / "other.key", "--free-under", "whisper,leaderboard").values()) == {0}


def test_recipients_are_added_to_the_key_and_each_gets_other_marks(corpus, key, tmp_path):
    first = earwitness.mark_corpus(corpus, key, tmp_path / "out", recipients=["acme", "initech"])
    before, own = key.read_bytes(), texts(tmp_path / "out/acme/marked.jsonl")
    later = earwitness.mark_corpus(corpus, key, tmp_path / "out", recipients=["ACME", "globex"])
    assert key.read_bytes().startswith(before)
    assert not later.warnings
    assert [copy.recipient for copy in later.copies] == ["acme", "globex"]
    assert later.copies[0].commitment == first.copies[0].commitment != later.copies[1].commitment
    copies = [texts(tmp_path / f"out/{name}/marked.jsonl") for name in ("acme", "initech", "globex")]
    assert own == copies[0] != copies[1] != copies[2]


def test_in_two_steps_the_marks_wait_for_the_value_and_follow_it(corpus, key, run, tmp_path):
    mark, out = ("corpus", "mark", corpus, "--key"), ("--out", tmp_path / "out")
    assert "no commitment" in run(*mark, key, "--public-value", VALUE, *out, status=2)
    promised = json.loads(run(*mark, key, "--commit-to", "the beacon at noon", "--json"))["copies"][0]["commitment"]
    assert not (tmp_path / "out").exists()
    assert "committed to a public value: the beacon at noon" in run(*mark, key, *out, status=2)
    assert "could have been foreseen" in run(*mark, key, "--public-value", "42", *out, status=2)
    twin = tmp_path / "twin.key"
    twin.write_bytes(key.read_bytes())

    assert promised in run(*mark, key, "--public-value", VALUE, *out)
    marked = texts(tmp_path / "out/marked.jsonl")
    run(*mark, key, "--public-value", "0x" + VALUE.lower().replace(" ", ""), *out)
    assert texts(tmp_path / "out/marked.jsonl") == marked
    assert "can't be changed" in run(*mark, key, "--public-value", VALUE + "1", *out, status=2)
    run(*mark, twin, "--public-value", VALUE + "1", *out)
    assert texts(tmp_path / "out/marked.jsonl") != marked


def test_the_costs_are_known_before_the_commitment_and_the_places_are_fixed_by_it(key, tmp_path):
    rows = [{"id": f"c{at}x", "text": f"I cannot see {at} of the colour."} for at in range(100, 130)]
    promised = earwitness.mark_corpus(rows, key, commit_to="the beacon at noon")
    costs = {row.group: row.numerator for row in promised.estimates if row.measure == "wer_cost"}
    assert (costs["fair"], costs["whisper"]) == (0, 60)
    before = key.read_bytes()
    with pytest.raises(InputError, match="The commitment fixed the places"):
        earwitness.mark_corpus(rows, key, tmp_path / "out", public_value=VALUE, free_under=["whisper"])
    assert key.read_bytes() == before


def test_a_value_that_no_commitment_waits_for_is_refused(key, marked):
    (commitment,) = read_key(key).markings
    write(key, [*lines(key), {"record": "value", "commitment": commitment, "value": "a" * 20}])
    with pytest.raises(InputError, match="line 3: the key is damaged"):
        read_key(key)


@pytest.mark.parametrize("content", ["", "my password\n", '{"id": "a", "text": "b"}\n', "[1]\n"])
def test_another_file_is_neither_taken_for_a_key_nor_overwritten(corpus, content, run, tmp_path):
    (tmp_path / "file").write_text(content)
    said = run("corpus", "mark", corpus, "--key", tmp_path / "file", "--out", tmp_path / "out", status=2)
    assert "is not a key" in said
    assert "password" not in said
    assert (tmp_path / "file").read_text() == content


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"key": "out/inner/key"}, "is to be published"),
        ({"recipients": ["../up"]}, "can't be called"),
        ({"recipients": ["acme", "Acme"]}, "can't be called"),
        ({"free_under": ["basic"]}, "use whisper or leaderboard"),
        ({"out": None}, "Give --out"),
        ({"commit_to": "a beacon"}, "only commits"),
        ({"corpus": [{"id": "a", "text": "Nothing here."}]}, "can't carry a mark"),
    ],
)
def test_bad_arguments_leave_no_key_behind(corpus, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        earwitness.mark_corpus(**{"corpus": corpus, "key": "key", "out": "out"} | arguments)
    assert [path.name for path in tmp_path.iterdir()] == ["corpus.jsonl"]
