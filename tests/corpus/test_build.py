import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from levels import KNOWN, Toy, write_corpus

from earwitness.audio import decode
from earwitness.core.corpus import AudioSource
from earwitness.features.corpus.build import WINDOW_S, build_corpus, windows_of
from earwitness.features.corpus.cutting import DISAGREES, NO_PAUSE, HeardWord, cut
from earwitness.formats import read_corpus

SAID = [
    "the harbour was quiet that morning",
    "several boats had already left",
    "nobody expected rain before noon",
    "gulls circled above the market",
    "children ran along every pier",
]


def timed(sentences, pause_s=0.6):
    heard, now_s = [], 0.0
    for sentence in sentences:
        for word in sentence.split():
            heard.append(HeardWord(word, now_s, now_s := now_s + 0.4))
        now_s += pause_s
    return heard


def outcome(transcript, heard, longest_s=3.0):
    words = " ".join(transcript).split()
    stretches = cut([(word,) if word != "-" else () for word in words], heard, 100.0, 1.0, longest_s)
    return [one.dropped or " ".join(words[one.first : one.after]) for one in stretches]


def test_cuts_fall_in_pauses_and_keep_the_transcripts_own_words():
    misheard = [SAID[0].replace("harbour", "harber"), SAID[1].replace("left", "laughed"), *SAID[2:]]
    transcript = [f"{SAID[0]} -", *SAID[1:]]
    assert outcome(transcript, timed(misheard)) == transcript
    assert outcome(SAID, timed(SAID), longest_s=20) == [" ".join(SAID)]
    assert outcome(SAID, timed(SAID, pause_s=0)) == [NO_PAUSE]


@pytest.mark.parametrize("wrong", ["", "quarterly profits fell sharply in Belgium", "nobody before noon"])
def test_only_the_stretch_that_disagrees_is_dropped(wrong):
    assert outcome([*SAID[:2], wrong, *SAID[3:]], timed(SAID)) == [*SAID[:2], DISAGREES, *SAID[3:]]


def test_an_untranscribed_opening_and_an_unspoken_ending_are_dropped():
    found = outcome([*SAID[2:], "transcribed by a volunteer last winter"], timed(SAID))
    assert found == [DISAGREES, *SAID[2:], DISAGREES]


_WORDS = st.lists(st.sampled_from(" ".join(SAID[:2]).split()), max_size=6).map(" ".join)


@given(st.lists(_WORDS, max_size=6), st.lists(st.none() | _WORDS, min_size=6, max_size=6))
def test_every_word_is_kept_or_counted_and_clips_never_overlap(spoken, changes):
    words = " ".join(one if other is None else other for one, other in zip(spoken, changes, strict=False)).split()
    stretches = cut([(word,) for word in words], timed(spoken), 100.0, 1.0, 4.0)
    assert [word for one in stretches for word in words[one.first : one.after]] == words
    kept = [one for one in stretches if not one.dropped]
    assert all(1 <= one.end_s - one.start_s <= 4 and one.first < one.after for one in kept)
    assert all(one.end_s <= other.start_s for one, other in pairwise(kept))


def test_a_long_recording_is_never_held_whole(speech, tmp_path):
    samples = np.tile(np.concatenate([samples for _, samples in speech]), 3)
    soundfile.write(tmp_path / "long.wav", samples, 16_000)
    tracemalloc.start()
    windows = list(windows_of(AudioSource(str(tmp_path / "long.wav"))))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < samples.nbytes / 3
    assert max(window.duration_s for window in windows) <= WINDOW_S
    assert np.array_equal(np.concatenate(list(map(decode.load, windows))), samples)


def test_an_aligner_of_ones_own_needs_only_to_transcribe_and_align(tmp_path):
    recordings = write_corpus(tmp_path, "talk", KNOWN[:2])
    build_corpus(recordings, tmp_path / "out", aligner=Toy("own"))
    assert [clip.reference for clip in read_corpus(tmp_path / "out", warn=pytest.fail).clips] == list(KNOWN[:2])


@pytest.mark.models
def test_real_speech_is_cut_where_it_was_joined_and_only_new_recordings_are_kept(
    speech, manifest, tmp_path, corpus_command, monkeypatch
):
    from earwitness.backends.ctc import CtcNetwork

    passes, encode = [], CtcNetwork.encode
    monkeypatch.setattr(CtcNetwork, "encode", lambda self, samples: passes.append(1) or encode(self, samples))
    (first, a), (_, b), (last, c) = sorted(speech, key=lambda pair: pair[0].duration_s)[:3]
    gap = np.zeros(8000)
    text = f"{first.reference} The committee met on Tuesday to discuss budgets. {last.reference}"
    path = manifest("talk", [{"samples": np.concatenate([a, gap, b, gap, c]), "text": text}] * 4)
    dates = tmp_path / "dates.csv"
    dates.write_text("recording,date,accent\ntalk0,2026-04-01,us\ntalk1,2026-03-31,us\ntalk2,01/05/2026,us\n")
    flags = ("--metadata", dates, "--out", tmp_path / "out")
    printed = corpus_command("build", path, *flags, "--after", "2026-03-31", "--json")
    assert len(passes) == 1

    clips = read_corpus(tmp_path / "out", warn=pytest.fail).clips
    assert [clip.reference for clip in clips] == [first.reference, last.reference]
    assert {(clip.recording, clip.strata["accent"]) for clip in clips} == {("talk0", "us")}
    assert len(decode.load(clips[0].audio)) < len(a) + len(gap)
    assert float(clips[1].strata["recording_offset_s"]) * 16_000 > len(a) + len(gap) + len(b)
    assert sorted(printed["corpora"][0]["left_out"].values()) == [1, 1, 1]
    dropped = [(row["group"], row["numerator"]) for row in printed["estimates"][1:]]
    assert dropped == [(DISAGREES, 1), (DISAGREES, 8)]
    assert f"{DISAGREES} 1 8" in corpus_command("build", path, *flags, "--after", "2026-03-31")
    assert "no recording is left: too old (2)" in corpus_command("build", path, *flags, "--after", "2027-01-01", code=2)
