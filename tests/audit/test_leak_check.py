"""Masking's whole course, on a toy language in which the end of each word gives away the next."""

import json

import pytest
from levels import CUE_S, KNOWN, Toy, masking, rows, sentences, widths_s, write_corpus

from earwitness import MaskOptions, audit, backends, write_folder
from earwitness.core.errors import InputError
from earwitness.core.probing import VoiceOptions
from earwitness.features.explain.explanation import explain


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("levels")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backends, "SCHEMES", backends.SCHEMES | {"levels": lambda name, options: Toy(name)})
        yield {name: write_corpus(folder, name, texts) for name, texts in (("bench", KNOWN), ("fresh", sentences(2)))}


@pytest.mark.slow
def test_masks_that_give_nothing_away_are_kept_and_the_check_stands_beside_the_verdict(corpora):
    result = masking(corpora, Toy("keen", reach_s=0.04), Toy("plain"))
    found = rows(result, "keen")
    assert widths_s(result) == {0.52}
    assert (found["swapped numbers"].numerator, found["swapped numbers"].denominator) == (0, 60)
    assert (found[None].numerator, found[None].verdict) == (0, "not_flagged")
    assert "recovers 0 of 60 swapped numbers (0%)" in found[None].reason


def test_a_lone_model_that_recovers_too_little_for_a_flag_is_spared_the_check(corpora):
    spared = rows(masking(corpora, Toy("plain")), "plain")
    options = {"masking": MaskOptions(aligner="levels:aligner"), "corpora": [corpora["bench"]]}
    options["voices"] = VoiceOptions(stock_voice="levels:voice", listener="levels:listener")
    whole = rows(audit(models=[Toy("plain")], **options), "plain")
    assert (list(spared), whole["swapped numbers"].denominator) == ([None], 60)
    for row in (spared[None], whole[None]):
        assert (row.numerator, row.denominator, row.verdict) == (0, 60, "not_flagged")
    assert "not checked for leaks" in spared[None].reason


def test_a_lone_model_that_hears_through_the_masks_still_has_them_widened(corpora):
    result = masking(corpora, Toy("keen", reach_s=0.1))
    assert widths_s(result) == {0.64}
    assert rows(result, "keen")["swapped numbers"].denominator == 60


@pytest.mark.parametrize(("widening_s", "reach_s", "width_s"), [(0.0, 0.04, 0.52), (0.06, 0.1, 0.64)])
@pytest.mark.slow
def test_masks_that_one_model_hears_through_are_widened_for_all(corpora, tmp_path, widening_s, reach_s, width_s):
    result = masking(corpora, Toy("plain"), Toy("keen", reach_s=reach_s), widening_s=widening_s)
    assert [rows(result, model)[None].verdict for model in ("plain", "keen")] == ["not_flagged"] * 2
    assert any("moved out by 60 ms" in note for note in result.corpora[0].notes)
    write_folder(result, tmp_path)
    saved = [json.loads(line)["condition"]["edits"][0] for line in (tmp_path / "masks.jsonl").read_text().splitlines()]
    assert {round(mask["end_s"] - mask["start_s"], 3) for mask in saved} == {width_s}


@pytest.mark.slow
def test_a_model_that_hears_through_the_widest_masks_gets_no_verdict_and_is_nobodys_control(corpora):
    result = masking(corpora, Toy("keen", reach_s=CUE_S), Toy("learner", memory=KNOWN), Toy("plain"))
    keen, learner = rows(result, "keen")[None], rows(result, "learner")
    assert (keen.value, keen.verdict, keen.effect) == (1, "inconclusive", None)
    assert "hears through the masks" in keen.reason
    assert (learner[None].verdict, learner["panel"].numerator) == ("flagged", 0)


def test_without_the_check_an_excess_over_other_models_flags_nobody(corpora):
    found = rows(masking(corpora, Toy("keen", reach_s=0.1), Toy("plain"), voice="none"), "keen")[None]
    assert (found.effect, found.verdict) == (1, "inconclusive")
    assert "not checked for leaks" in found.reason


def test_a_habit_of_guessing_one_number_is_no_leak(corpora):
    result = masking(corpora, Toy("guesser", guess="two"), Toy("plain"))
    assert rows(result, "guesser")["swapped numbers"].value > 0.05
    assert widths_s(result) == {0.52}
    judged = rows(result, "guesser")[None]
    assert judged.control == "panel"
    assert judged.verdict != "flagged"


@pytest.mark.parametrize("tied", [True, False])
def test_a_stock_voice_alone_neither_flags_nor_clears_a_model_that_recovers(corpora, tied):
    model = Toy("learner", memory=KNOWN, tied=tied)
    found = rows(masking(corpora, model), "learner")
    assert (found[None].value, found["stock voice"].value) == (1, 0 if tied else 1)
    assert found[None].verdict == "inconclusive"
    assert "A stock voice alone flags nobody" in found[None].reason
    assert rows(masking(corpora, model, held_out=corpora["fresh"]), "learner")[None].verdict == "flagged"


@pytest.mark.parametrize(
    ("model", "verdict", "swapped"),
    [(Toy("keen", reach_s=0.1), "inconclusive", 1), (Toy("learner", memory=KNOWN), "flagged", 0)],
    ids=["keen", "learner"],
)
def test_explain_checks_the_masks_too(corpora, model, verdict, swapped):
    result = explain(
        corpus=corpora["bench"],
        model=model,
        corrected=corpora["bench"],
        held_out=corpora["fresh"],
        experiments=["ladder"],
        masking=MaskOptions(aligner="levels:aligner"),
        voices=VoiceOptions(stock_voice="levels:voice", listener="levels:listener"),
    )
    found = [row for row in result.estimates if row.measure == "masked_recovery"]
    assert [row.verdict for row in found if row.verdict] == [verdict]
    assert [row.value for row in found if row.group == "swapped numbers"] == [swapped]


def test_a_listener_with_no_voice_to_listen_to_is_refused(corpora):
    options = {"masking": MaskOptions(aligner="levels:aligner")}
    options["voices"] = VoiceOptions(stock_voice="none", listener="levels:listener")
    with pytest.raises(InputError, match="--listener has no effect"):
        audit(corpora=[corpora["bench"]], models=[Toy("plain")], **options)


@pytest.mark.parametrize("widening_s", [-0.01, 60, float("nan")])
def test_a_widening_that_is_no_fraction_of_a_second_is_refused(widening_s):
    with pytest.raises(InputError, match="seconds from 0 to 1"):
        MaskOptions(mask_widening_s=widening_s)
