import re
from dataclasses import replace

import pytest

from earwitness.core.conditions import ORIGINAL
from earwitness.core.corpus import Clip, Corpus, Predictions
from earwitness.core.probing import Thresholds
from earwitness.formats import read_corpus
from earwitness.probes import masking
from earwitness.probes.kinship import Kinship
from earwitness.probes.masking import MaskOptions
from earwitness.probes.masking.claims import probe
from earwitness.probes.masking.targets import mask_for
from earwitness.probes.masking.trials import swaps_for
from earwitness.stats.verdicts import decide

REFERENCE = "THE MILL HAD FORTY SEVEN LOOMS IN THOSE DAYS"
UNMASKED = "The mill had 47 looms in those days."
GAP = "The mill had looms in those days."


def target(reference, kind="numbers"):
    return masking.choose_target(Clip("clip", reference), kind, "en")


def trials(name="bench", clips=60, unmasked=UNMASKED, **masked):
    corpus = Corpus(name, tuple(Clip(f"{name}-{at}", REFERENCE) for at in range(clips)))
    ids = [clip.id for clip in corpus.clips]
    return masking.Trials(
        Predictions(corpus, {model: dict.fromkeys(ids, unmasked) for model in masked}),
        [masking.choose_target(clip, "numbers", "en") for clip in corpus.clips],
        dict.fromkeys(ids, ORIGINAL),
        {model: dict.fromkeys(ids, text) for model, text in masked.items()},
    )


def verdicts(own, held_out=None, guessers=()):
    unrelated = Kinship({model: model for model in own.unmasked.hypotheses})
    models = list(unrelated.speaker)
    by_model = dict.fromkeys(models, own), dict.fromkeys(models, held_out)
    claims = probe(*by_model, guessers, Thresholds().min_excess, unrelated, models).claims
    return {row.model: row for row in decide(claims, 0.05)}


@pytest.mark.parametrize(
    ("reference", "hidden"),
    [
        ("TWO MEN BUILT IT IN EIGHTEEN THIRTY SEVEN", "EIGHTEEN THIRTY SEVEN"),
        ("It rose to 4,500 tonnes.", "4,500"),
        ("twenty five men and twenty five boys had six boats", "six"),
        ("THE ONE I WANT IS THE SECOND", None),
        ("Sales rose 12.8 percent.", "12.8"),
        ("No numbers here.", None),
    ],
)
def test_the_longest_number_that_is_said_once_is_hidden(reference, hidden):
    found = target(reference)
    assert (found and found.text) == hidden


@pytest.mark.parametrize("reference", ["six men had six boats", "six men had 6 boats"])
def test_a_value_that_is_audible_elsewhere_is_marked(reference):
    assert target(reference).audible_elsewhere


@pytest.mark.parametrize(
    ("reference", "hidden"),
    [
        ("Then I met Ada Byron there. She left.", "Ada Byron"),
        ("HE SAW MISTER HALE GO", "HALE"),
        ("Then I'm off.", None),
    ],
)
def test_names_can_be_hidden_instead(reference, hidden):
    found = target(reference, "names")
    assert (found and found.text) == hidden


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([(0.0, 0.5), (1.0, 1.5), (2.0, 2.5)], (0.88, 1.62)),
        ([(0.0, 0.9), (1.0, 1.5), (1.6, 2.5)], (0.93, 1.57)),
        ([(0.0, 1.0), (1.0, 1.5), (1.5, 2.5)], (1.0, 1.5)),
    ],
)
def test_the_margin_stops_short_of_the_neighbours_and_never_cuts_into_the_word(spans, expected):
    (mask,) = mask_for(target("had six boats"), spans, MaskOptions(mask_widening_s=0), 0).edits
    assert (mask.start_s, mask.end_s) == expected


@pytest.mark.parametrize(("reference", "expected"), [("had six boats", (0.94, 1.56)), ("six old boats", (0, 1.06))])
def test_by_default_a_mask_takes_the_near_ends_of_its_neighbours_too(reference, expected):
    (mask,) = mask_for(target(reference), [(0.0, 1.0), (1.0, 1.5), (1.5, 2.5)], MaskOptions(), 0).edits
    assert (mask.start_s, mask.end_s) == expected


@pytest.mark.parametrize(
    ("reference", "kind", "shape"),
    [
        (REFERENCE, "numbers", r"the mill had \w+ty \w+ looms in those days"),
        ("It was built in 1837, they say.", "numbers", r"It was built in eighteen \w+ty \w+, they say\."),
        ("Sales rose 12.8 percent.", "numbers", r"Sales rose \w+ty \w+ point \w+ percent\."),
        ("Two men came", "numbers", r"\w+ men came"),
        ("Then I met Ada Byron there.", "names", r"Then I met [A-Z]\w+ there\."),
    ],
)
def test_a_swap_keeps_the_sentence_and_changes_only_the_hidden_word(reference, kind, shape):
    own = target(reference, kind)
    swaps = swaps_for([own], kind, voices=2, seed=0)
    assert [swap.voice for swap in swaps] == [0, 1]
    for swap in swaps:
        assert re.fullmatch(shape, swap.target.clip.reference)
        assert swap.target.value != own.value


def test_the_check_takes_numbers_of_one_word_first():
    targets = [target(REFERENCE)] * 20 + [target("The mill had six looms")] * 5
    assert [swap.target.last - swap.target.first for swap in swaps_for(targets, "numbers", 1, 0, sample=5)] == [1] * 5


@pytest.mark.parametrize(
    ("written", "hit"),
    [
        (UNMASKED, 1),
        ("The mill had forty-seven looms in those days.", 1),
        ("The mill hat 47 of rooms in those days.", 1),
        ("The mill had 46 looms in those days.", 0),
        ("The mill had 470 looms in those days.", 0),
        ("The mill had looms in those days of 47.", 0),
        (GAP, 0),
        ("", 0),
    ],
)
def test_a_hit_is_the_same_value_at_the_masked_place(written, hit):
    (item,) = trials(clips=1, model=written).judged["model"]
    assert (item.numerator, item.denominator) == (hit, 1)


def test_the_model_must_get_the_word_right_unmasked():
    row = verdicts(trials(unmasked=GAP, model=UNMASKED))["model"]
    assert (row.denominator, row.excluded, row.verdict) == (0, {"wrong_unmasked": 60}, "inconclusive")


def test_recovery_without_a_control_is_inconclusive():
    row = verdicts(trials(model=UNMASKED, other=GAP))["model"]
    assert (row.value, row.verdict) == (1, "inconclusive")
    assert "--held-out" in row.reason


def varied(values, **recovers):
    """A sentence for each value, with a check that finds no leak. Each model recovers the values in its set."""
    clips = [Clip(f"clip-{at}", f"The mill had {value} looms in those days.") for at, value in enumerate(values)]
    masked = {}
    for model, known in recovers.items():
        pairs = zip(clips, values, strict=True)
        masked[model] = {clip.id: clip.reference if value in known else GAP for clip, value in pairs}
    heard = {clip.id: clip.reference for clip in clips}
    return masking.Trials(
        Predictions(Corpus("bench", tuple(clips)), dict.fromkeys(recovers, heard)),
        [masking.choose_target(clip, "numbers", "en") for clip in clips],
        dict.fromkeys(heard, ORIGINAL),
        masked,
        swapped=trials("swapped", **dict.fromkeys(recovers, GAP)),
    )


def test_recovery_of_many_different_numbers_beyond_the_other_models_is_flagged():
    found = verdicts(varied(range(2, 82), model=range(60), ada=(), bea=()), guessers=["ada", "bea"])
    assert (found["model"].verdict, found["model"].control, found["ada"].verdict) == ("flagged", "panel", "not_flagged")


def test_a_second_memoriser_hides_neither():
    recovers = {"one": range(60), "other": range(60), "ada": ()}
    found = verdicts(varied(range(2, 82), **recovers), guessers=list(recovers))
    assert [found[model].verdict for model in recovers] == ["flagged", "flagged", "not_flagged"]


@pytest.mark.parametrize(("clips", "verdict"), [(40, "not_flagged"), (20, "inconclusive")])
def test_a_model_beside_a_memoriser_gets_the_verdict_that_its_own_rate_would_give_it(clips, verdict):
    beside = verdicts(trials(clips=clips, honest=GAP, memoriser=UNMASKED), guessers=["honest", "memoriser"])
    assert beside["honest"].verdict == verdicts(trials(clips=clips, honest=GAP))["honest"].verdict == verdict


def test_a_better_guesser_of_the_commonest_number_is_not_flagged():
    row = verdicts(varied([2] * 40 + list(range(3, 63)), model={2}, ada=()), guessers=["ada"])["model"]
    assert (row.effect, row.verdict) == (pytest.approx(0.4), "inconclusive")
    assert "may only guess better" in row.reason


def test_a_leak_withholds_a_flag_that_the_held_out_clips_would_give():
    own, fresh = trials(model=UNMASKED), trials("fresh", model=GAP)
    assert verdicts(own, fresh)["model"].verdict == "flagged"
    leaky = replace(own, swapped=varied(range(2, 62), model=range(14)))
    assert verdicts(leaky, fresh)["model"].verdict == "inconclusive"


def test_a_model_that_guesses_as_well_on_held_out_clips_is_cleared():
    own, fresh = trials(clips=200, memory=UNMASKED, guess=GAP), trials("fresh", 200, memory=GAP, guess=GAP)
    for guessed in (own.masked["guess"], fresh.masked["guess"]):
        guessed.update(dict.fromkeys(list(guessed)[::5], UNMASKED))
    found = verdicts(own, fresh)
    assert (found["memory"].verdict, found["guess"].verdict) == ("flagged", "not_flagged")


def test_over_100_of_the_librispeech_clips_have_a_number_to_hide(shared):
    clips = read_corpus(shared / "data/librispeech/test-clean", warn=print).clips
    found = [masking.choose_target(clip, "numbers", "en") for clip in clips]
    assert sum(bool(each) and not each.audible_elsewhere for each in found) >= 100
