"""`corpus leaks --out`: the training manifest without what overlaps with the test set."""

import csv
import gzip
import json
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import soundfile

from earwitness import find_leaks
from earwitness.formats.corpora import read_clips

LEAKED = "I would like to move twenty dollars from my savings account to my checking account"
TEXTS = [LEAKED, 'she said "no, not yet"', LEAKED.upper(), "café at nine"]
"""Two of them repeat the one test clip, and `matches` names only the first."""


@pytest.fixture
def test_set(manifest):
    return manifest("test", [{"text": LEAKED}])


@pytest.fixture
def rows(tmp_path):
    (tmp_path / "data/wavs").mkdir(parents=True)
    for number in range(len(TEXTS)):
        soundfile.write(tmp_path / f"data/wavs/{number}.wav", np.zeros(1_600), 16_000)
    return [{"id": f"u{at}", "audio": f"wavs/{at}.wav", "text": text, "Score": "1.50"} for at, text in enumerate(TEXTS)]


def write_table(path, rows, opening="", **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(opening)
        csv.writer(file, **dialect).writerows([list(rows[0]), *(row.values() for row in rows)])
    return path


def left(path):
    clips = read_clips(path, warn=lambda _: None).clips
    return [(clip.reference, Path(clip.audio.path).resolve(strict=True).name) for clip in clips]


KEPT = [(TEXTS[1], "1.wav"), (TEXTS[3], "3.wav")]


def test_every_overlapping_row_goes_and_the_others_stay_to_the_letter(test_set, rows, tmp_path, corpus_command):
    lines = [json.dumps(row | {"words": [{"at": 0.10}]}).replace("0.1", "0.10") + "\n" for row in rows]
    train, clean = tmp_path / "data/train.json", tmp_path / "data/clean.json"
    train.write_text("".join(lines))
    said = corpus_command("leaks", test_set, "--against", train, "--out", clean)
    assert "Left out 2 of the 4 clips of train" in said
    assert clean.read_text() == lines[1] + lines[3]
    assert train.read_text() == "".join(lines)
    assert find_leaks(test_set, clean).matches == ()

    again = corpus_command("leaks", test_set, "--against", train, "--out", clean, "--json")
    dropped = {row["group"]: row["numerator"] for row in again["estimates"] if row["measure"] == "dropped_clips"}
    assert dropped == {None: 2, "text": 2}
    assert [(part["path"], part["clips"]) for part in again["parts"]] == [(str(clean), 2)]


@pytest.mark.parametrize("name", ["train.jsonl", "train.jsonl.gz", "train.csv", "excel.csv", "train.tsv"])
@pytest.mark.parametrize("folder", ["data", "new, folder/deeper", "link"])
def test_relative_audio_paths_hold_wherever_it_is_written(name, folder, test_set, rows, tmp_path, monkeypatch):
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "far/away")
    monkeypatch.chdir(tmp_path / "data")
    rows = [row | {"id": row["audio"], "note": "two\nlines" if "csv" in name else ""} for row in rows]
    train = tmp_path / "data" / name
    if "jsonl" in name:
        text = "".join(json.dumps(row) + "\n" for row in rows).encode()
        train.write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    elif name == "excel.csv":
        write_table(train, rows, "\ufeffTraining clips\r\n\r\n", delimiter=";", quoting=csv.QUOTE_ALL)
    else:
        write_table(train, rows, delimiter="\t" if "tsv" in name else ",")
    clean = tmp_path / folder / f"clean-{name}"
    find_leaks(test_set, train, out=clean)

    monkeypatch.chdir("/")
    assert left(clean) == KEPT
    clips = read_clips(clean, warn=lambda _: None).clips
    assert [(clip.id, clip.strata["score"]) for clip in clips] == [("wavs/1.wav", "1.50"), ("wavs/3.wav", "1.50")]
    assert clean.read_bytes()[:3] == train.read_bytes()[:3]


def test_a_path_to_audio_that_is_not_here_is_left_as_it_is(test_set, rows, tmp_path):
    rows[1]["audio"] = "s3://bucket/1.flac"
    (tmp_path / "data/wavs/1.wav").unlink()
    find_leaks(test_set, write_table(tmp_path / "data/train.csv", rows), out=tmp_path / "clean.csv")
    with (tmp_path / "clean.csv").open(encoding="utf-8") as file:
        assert [row["audio"] for row in csv.DictReader(file)] == ["s3://bucket/1.flac", "data/wavs/3.wav"]


def test_audio_and_speakers_go_too_unless_told_otherwise(speech, manifest, tmp_path, corpus_command):
    ours = manifest("a", [{"samples": speech[0][1], "text": "one", "speaker": "maria"}])
    facts = [(speech[0][1] / 2, "ivan"), (speech[1][1], "maria"), (speech[2][1], "maria"), (speech[3][1], "ivan")]
    theirs = manifest("b", [{"samples": samples, "text": "two", "speaker": who} for samples, who in facts])
    command = ("leaks", ours, "--against", theirs, "--out", tmp_path / "clean.jsonl")

    def ids():
        return [json.loads(line)["id"] for line in (tmp_path / "clean.jsonl").read_text().splitlines()]

    assert "1 by audio, 0 by text, 2 by provenance" in corpus_command(*command)
    assert ids() == ["b3"]
    corpus_command(*command, "--drop", "audio,text")
    assert ids() == ["b1", "b2", "b3"]
    assert "one or more of audio" in corpus_command(*command, "--drop", "speaker", code=2)


def test_no_input_and_no_other_file_is_written_over(test_set, rows, manifest, tmp_path, corpus_command):
    train, other = manifest("train", [{"text": text} for text in TEXTS]), manifest("other", [{"text": "mine"}])
    (tmp_path / "alias.jsonl").symlink_to(train)
    before = {path: path.read_bytes() for path in (train, test_set, other)}
    for out in (train, test_set, tmp_path / "alias.jsonl"):
        assert "is an input" in corpus_command("leaks", test_set, "--against", train, "--out", out, code=2)
    assert "did not write it" in corpus_command("leaks", test_set, "--against", train, "--out", other, code=2)
    assert "same ending" in corpus_command("leaks", test_set, "--against", train, "--out", tmp_path / "a.csv", code=2)
    said = corpus_command("leaks", test_set, "--against", test_set, "--out", tmp_path / "none.jsonl", code=2)
    assert "Every clip of test overlaps" in said
    assert {path: path.read_bytes() for path in before} == before
    assert not (tmp_path / "none.jsonl").exists()


def test_parquet_keeps_its_columns_and_its_audio(test_set, rows, tmp_path, corpus_command):
    train, clean = tmp_path / "data/train.parquet", tmp_path / "clean.parquet"
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), train)
    assert "Give --out a path in" in corpus_command("leaks", test_set, "--against", train, "--out", clean, code=2)

    for row in rows:
        row |= {"audio": {"bytes": (tmp_path / "data" / row["audio"]).read_bytes(), "path": None}, "tokens": [1, 2]}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), train)
    corpus_command("leaks", test_set, "--against", train, "--out", clean)
    assert pyarrow.parquet.read_table(clean).to_pylist() == [rows[1], rows[3]]


def test_a_kaldi_folder_loses_the_recordings_and_speakers_that_have_no_clip_left(
    test_set, rows, tmp_path, corpus_command
):
    lists = {
        "text": [f"u{at} {text}" for at, text in enumerate(TEXTS)],
        "segments": ["u0 r0 0 0.05", "u1 r1 0 0.05", "u2 r1 0.05 0.1", "u3 r3 0 0.1"],
        "wav.scp": [f"r{at} wavs/{at}.wav" for at in (0, 1, 3)],
        "utt2spk": ["u0 ann", "u1 bob", "u2 bob", "u3 bob"],
        "spk2utt": ["ann u0", "bob u1 u2 u3"],
    }
    for name, lines in lists.items():
        (tmp_path / "data" / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    command = ("leaks", test_set, "--against", tmp_path / "data", "--out")
    assert "is an input" in corpus_command(*command, tmp_path / "data", code=2)
    assert "Left out 2 of the 4 clips" in corpus_command(*command, tmp_path / "clean")
    assert left(tmp_path / "clean") == KEPT
    assert (tmp_path / "clean/spk2utt").read_text() == "bob u1 u3\n"
    assert [line.split()[0] for line in (tmp_path / "clean/wav.scp").read_text().splitlines()] == ["r1", "r3"]


def test_a_lhotse_cut_goes_whole_and_its_other_clips_are_counted(test_set, rows, tmp_path, corpus_command):
    def cut(number, *texts):
        source = {"type": "file", "channels": [0], "source": f"wavs/{number}.wav"}
        facts = {"recording_id": f"r{number}", "start": 0, "duration": 0.1, "channel": 0}
        supervisions = [{"id": f"s{number}{at}", "text": text} | facts for at, text in enumerate(texts)]
        recording = {"id": f"r{number}", "sources": [source], "sampling_rate": 16_000}
        return json.dumps({"id": f"c{number}", "start": 0, "supervisions": supervisions, "recording": recording}) + "\n"

    (tmp_path / "data/cuts.jsonl").write_text(cut(0, LEAKED, "hello") + cut(1, TEXTS[1], "bye") + cut(3, TEXTS[3]))
    said = corpus_command("leaks", test_set, "--against", tmp_path / "data/cuts.jsonl", "--out", tmp_path / "c.jsonl")
    assert "1 by text, 1 by sharing a row" in said
    assert left(tmp_path / "c.jsonl") == [KEPT[0], ("bye", "1.wav"), KEPT[1]]


def test_what_has_no_rows_of_its_own_is_written_as_json_lines(test_set, rows, tmp_path):
    for row in rows:
        (tmp_path / "data" / row["audio"]).with_suffix(".txt").write_text(row["text"], encoding="utf-8")
    find_leaks(test_set, tmp_path / "data/wavs", out=tmp_path / "clean.jsonl")
    assert left(tmp_path / "clean.jsonl") == KEPT
    records = [{"id": row["id"], "text": row["text"]} for row in rows]
    assert find_leaks(test_set, records, out=tmp_path / "records.jsonl").parts[0].clips == 2


def test_rows_that_share_lines_are_refused_and_never_half_removed(test_set, tmp_path, corpus_command):
    first, second, third = (json.dumps({"id": f"u{at}", "text": TEXTS[at]}, indent=0) for at in (1, 0, 3))
    (tmp_path / "train.jsonl").write_text(f"{first}{second}\n{third}\n")
    command = ("leaks", test_set, "--against", tmp_path / "train.jsonl", "--out", tmp_path / "clean.jsonl")
    assert "nothing was written" in corpus_command(*command, code=2)
    assert not list(tmp_path.glob("*clean*"))


def test_a_clip_is_found_by_its_id_though_another_test_clip_has_the_same_last_part(manifest, tmp_path):
    copied = {"id": "bob/utt_a", "text": "close my account"}
    test_set = manifest("test", [{"id": "anna/utt_a", "text": "good morning to you"}, copied])
    training = manifest("train", [copied, {"id": "cy/utt_b", "text": "open an account"}])
    find_leaks(test_set, training, out=tmp_path / "clean.jsonl")
    assert [clip.id for clip in read_clips(tmp_path / "clean.jsonl", warn=print).clips] == ["cy/utt_b"]


def test_short_copies_that_stay_are_counted(manifest, tmp_path):
    test_set = manifest("test", [{"id": "t1", "text": LEAKED}, {"id": "t2", "text": "Thank you."}])
    texts = [LEAKED, "thank you", "THANK YOU", "good night"]
    training = manifest("train", [{"id": f"u{at}", "text": text} for at, text in enumerate(texts)])
    warnings = find_leaks(test_set, training, out=tmp_path / "clean.jsonl").warnings
    (said,) = (warning for warning in warnings if warning.code == "short_copies_kept")
    assert str(said).startswith("2 clips that stay have the very words")
