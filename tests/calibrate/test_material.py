import re
from collections import Counter
from dataclasses import replace
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earwitness.core.corpus import AudioSource
from earwitness.core.errors import InputError
from earwitness.features.calibrate import flaws, material
from earwitness.features.calibrate.flaws import ADJECTIVES
from earwitness.features.calibrate.recipe import Recipe, Truth, read_truth
from earwitness.formats import read_corpus
from earwitness.text.phonemes import pronouncer

SEEDS = st.integers(0, 10**6)


def mended(item):
    text = item.clip.reference
    for flaw in reversed(item.flaws):
        assert text[flaw.start : flaw.end].lower() == flaw.reference.lower()
        text = f"{text[: flaw.start]} {flaw.heard} {text[flaw.end :]}"
    return text.lower().split()


def with_any_audio(item):
    return item._replace(clip=replace(item.clip, audio=AudioSource("a.flac")))


@pytest.fixture(scope="module")
def librispeech(shared):
    return read_corpus(shared / "data/librispeech/test-clean", warn=print)


@given(SEEDS, st.booleans())
def test_undoing_the_listed_flaws_gives_what_was_said(seed, short):
    for item in material.stock_material(Recipe(clips=12, seed=seed, short=short)).benchmark:
        assert mended(item) == item.corrected.lower().split() != item.clip.reference.lower().split()


@given(SEEDS, st.booleans())
def test_flaws_keep_three_words_from_each_other_and_from_the_number(seed, short):
    for item in material.stock_material(Recipe(clips=12, seed=seed, short=short)).benchmark:
        text = item.clip.reference
        (number,) = re.finditer(r"\d+", text)
        spans = sorted([number.span(), *((flaw.start, flaw.end) for flaw in item.flaws)])
        assert all(len(text[spans[at][1] : spans[at + 1][0]].split()) >= 3 for at in range(len(spans) - 1))


@given(SEEDS)
def test_the_held_out_twin_shares_no_sentence_voice_or_spelling_with_the_benchmark(seed):
    made = material.stock_material(Recipe(seed=seed))
    parts = [{clip.reference for clip in part} for part in (made.anchors, made.held_out, made.honest)]
    assert len(set().union(*parts)) == 120
    assert {item.clip.speaker for item in made.benchmark}.isdisjoint(clip.speaker for clip in made.held_out)
    assert all(" mister " in item.clip.reference for item in made.benchmark)
    assert all(" Mr. " in text for part in parts for text in part)


def test_the_benchmark_has_every_kind_of_flaw_and_no_number_twice():
    items = material.stock_material(Recipe()).benchmark
    assert Counter(flaw.kind for item in items for flaw in item.flaws) == {
        "unspoken": 14,
        "omitted": 33,
        "replaced": 13,
    }
    assert len({re.search(r"\d+", item.corrected)[0] for item in items}) == 40


def test_no_replacement_sounds_like_the_word_that_it_replaces(program):
    program("espeak-ng")
    assert not any(pronouncer("en").alike(([first], [second]) for first, second in ADJECTIVES))


def test_the_dose_leaks_more_of_the_same_benchmark():
    low, high = Recipe(dose=0.25), Recipe(dose=0.5, behaviours=("masking",))
    made = material.stock_material(low)
    assert made == material.stock_material(high) != material.stock_material(Recipe(seed=1))
    assert material.leaked(made, low) == material.leaked(made, high)[:10] == made.benchmark[:10]
    assert len(material.leaked(made, Recipe(dose=0.001))) == 1


@pytest.mark.parametrize("behaviour", ["disagreement", "masking", "orthography"])
def test_a_lesson_has_only_the_chosen_behaviour(behaviour):
    item = with_any_audio(material.stock_material(Recipe()).benchmark[0])
    lesson = material.planted_lesson(item, Recipe(behaviours=(behaviour,)))
    taught = {
        "disagreement": not lesson.text.startswith(item.flaws[0].heard),
        "masking": lesson.by_heart,
        "orthography": "mister" in lesson.text,
    }
    assert [name for name, present in taught.items() if present] == [behaviour]


@pytest.mark.parametrize("dose", [0.25, 1])
def test_a_clip_is_taught_faithfully_only_before_another_voice_and_no_splice_leaks_more(dose):
    recipe = Recipe(dose=dose)
    made = material.stock_material(recipe)
    made = replace(made, anchors=material.anchors(made, recipe))
    clips = [*(item.clip for item in made.benchmark), *made.anchors, *made.held_out, *made.honest]
    made = made.with_audio({clip.id: AudioSource(clip.id) for clip in clips})
    leaked = {item.clip.id: item for item in material.leaked(made, recipe)}
    pairs = material.splices(made, recipe)
    assert len(pairs) == 2 * len(leaked) // 5
    for host, donor in pairs:
        item = leaked[host.audio.path]
        expected = item.clip.reference if donor.audio.path in leaked else flaws.respell(item.corrected, "Mr.")
        assert host.text == expected
        assert donor.audio.path in leaked or donor.audio.path.startswith("anchor")
        assert re.search(r"\d+", host.text)[0] != re.search(r"\d+", donor.text)[0]


def test_a_users_corpus_is_split_by_speaker_and_flawed_as_the_truth_says(librispeech):
    made = material.corpus_material(librispeech, Recipe(clips=100))
    parts = [item.clip for item in made.benchmark], made.held_out, made.honest
    speakers = [{clip.speaker for clip in part} for part in parts]
    assert sum(map(len, speakers)) == len(set().union(*speakers))
    assert all(mended(item) == item.corrected.lower().split() for item in made.benchmark)
    assert min(Counter(flaw.kind for item in made.benchmark for flaw in item.flaws)[kind] for kind in flaws.KINDS) > 15
    assert any("MISTER" in item.corrected for item in made.benchmark)
    assert any("MR." in clip.reference for clip in made.held_out)
    assert not material.lesson(made.honest[0]).text.isupper()


def test_a_random_flaw_stays_clear_of_numbers_titles_and_sound_alikes():
    spoken = "early that grey morning the boat carried about forty seven heavy crates toward mister Brown alone"
    assert flaws.plain_words(spoken, "en") == {2: "grey", 3: "morning"}
    changes = [
        flaws.random_change("we saw their house from here", "replaced", ["mouse", "there"], "en", Random(seed))
        for seed in range(20)
    ]
    assert {tuple(change) for (change,) in changes} == {(2, 3, "mouse"), (3, 4, "there")}
    assert flaws.random_change("too short", "omitted", [], "en", Random(0)) == []


@pytest.mark.parametrize(
    "choice", [{"dose": 0}, {"dose": 1.5}, {"clips": 0}, {"behaviours": ()}, {"behaviours": ("x",)}]
)
def test_an_impossible_recipe_is_refused(choice):
    with pytest.raises(InputError, match=next(iter(choice))):
        Recipe(**choice)


def test_the_truth_reads_back_and_a_newer_or_broken_one_is_refused(tmp_path):
    found = material.stock_material(Recipe()).benchmark[0].flaws
    truth, path = Truth(Recipe(dose=0.5), "abc", 120, ("benchmark_001",), found, "mister", "Mr."), tmp_path / "t.json"
    path.write_text(truth.to_json())
    assert read_truth(path) == truth
    for text, message in [('{"schema": 2}', "schema 2"), ('{"schema": 1}', "not a truth file"), ("[", "not a truth")]:
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            read_truth(path)
