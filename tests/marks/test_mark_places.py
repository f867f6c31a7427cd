import pytest

from earwitness import word_errors
from earwitness.core.marks import MarkableSentence
from earwitness.text.alternatives import parse
from earwitness.text.marks import PlaceFinder, spellings_in, survives

CASED = ["Well, it is so."] * 3


def sentence(text, others=CASED, language="en", **options):
    return MarkableSentence(text, language, PlaceFinder([text, *others], **options).places(text, language))


def other_way(found):
    return found.spelt([found.text[place.start : place.end] == place.spellings[0] for place in found.places])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I saw Mr. Hale.", "I saw Mister Hale."),
        ("I saw Mister Hale.", "I saw Mr. Hale."),
        ("Colour is all, said the traveler.", "Color is all, said the traveller."),
        ("She had 25 hats, and I had two.", "She had twenty-five hats, and I had 2."),
        ("It is okay, but I cannot go.", "It is OK, but I can not go."),
        ("OK, it is OK now.", "Okay, it is okay now."),
        ("It rose 125% in the UK last year.", "It rose 125 percent in the U.K. last year."),
        ("It rose 125 percent in the U.K. last year.", "It rose 125% in the UK last year."),
        ("A well-known man said so.", "A well known man said so."),
    ],
)
def test_cased_text_keeps_its_capitals_and_stops(text, expected):
    assert other_way(sentence(text)) == expected
    assert word_errors(text, expected).errors == 0


def test_capitals_stay_capitals_and_gain_no_punctuation():
    found = sentence("MISTER HALE HAD TWENTY FIVE WELL KNOWN GREY HATS", ["IT IS SO"])
    assert other_way(found) == "MR HALE HAD 25 WELL KNOWN GRAY HATS"
    assert all(map(survives, found.places))


@pytest.mark.parametrize(
    "text",
    [
        "Did any one come to see it for ever?",
        "They met at St. Paul's.",
        "It took two thirds, or two-fifths, of $5 and 3.5 more.",
        "It was on May 5, or on 6 May.",
        "There were a hundred and two of them, or two score.",
        "I met Lady Grey at the Labour Party.",
        "It went [two beeps] off.",
        "We left the U.K. Then we came back.",
    ],
)
def test_no_mark_where_a_spelling_would_be_wrong_or_could_cost_an_error(text):
    assert sentence(text).places == ()


def test_a_name_is_left_alone_in_capitals_too():
    assert other_way(sentence("MISS GREY WORE GREY", ["IT IS SO"])) == "MISS GREY WORE GRAY"


def test_a_listed_alternative_is_left_alone():
    assert other_way(sentence(parse("The { colour / hue } of the theatre."))) == "The colour of the theater."


def test_of_two_marks_at_one_word_the_one_that_survives_is_taken():
    (place,) = sentence("I saw Mr. Hale.").places
    (fragile,) = sentence("I saw Ms. Hale.").places
    assert (survives(place), survives(fragile)) == (True, False)


def test_marks_can_be_free_under_other_normalisers_too():
    text = "I cannot see the colour."
    assert word_errors(text, other_way(sentence(text)), normalizer="whisper").errors
    assert other_way(sentence(text, free_under=["whisper"])) == "I cannot see the color."


def test_normalised_references_still_look_normalised():
    assert other_way(sentence("mister hale saw the color of 3 hats", ["it is so"])) == (
        "mister hale saw the color of three hats"
    )


def test_other_languages_use_their_own_families():
    assert other_way(sentence("Wir haben drei Hunde.", language="de")) == "Wir haben 3 Hunde."


def test_each_place_is_read_where_it_stands_in_any_style():
    found = sentence("Mr. Hale had two hats and two coats of grey.")
    transcripts = {
        "MISTER HALE HAD 2 HATS AND TWO COATS OF GRAY": [0, 0, 1, 1],
        "mr hail had too hats and 2 coats of grey": [1, None, 0, 0],
        "": [None] * 4,
    }
    read = spellings_in(found, transcripts)
    assert {text: [each and each.choice for each in own] for text, own in read.items()} == transcripts
