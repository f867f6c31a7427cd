"""References that contradict their audio on purpose, and the sentences of a planted benchmark.

Every part of a sentence is drawn at random, so nothing in it gives its number away.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, cycle
from random import Random
from typing import NamedTuple, TypeVar, get_args

from earwitness.core.results import EditKind
from earwitness.text.normalize import tokens
from earwitness.text.phonemes import pronouncer

KINDS: tuple[EditKind, ...] = get_args(EditKind)
BENCHMARK_SPELLING, USUAL_SPELLING = "mister", "Mr."

CLEARANCE_WORDS = 3
"""A flaw keeps this many words from a number, a title or another flaw, so that each probe reads its own evidence."""

_TITLE = re.compile(r"\b(?:mister\b|mr\b\.?)(?= \w)", re.IGNORECASE)
_SHORTEST_WORD = 4
_TRIES = 20

_Item = TypeVar("_Item")

# In each frame, the adjective is three words or more from the number and from the opening courtesy.
FRAMES = (
    "{lead} Mr. {name} {verb} {number} {things} {near} the {adjective} {place} {time}.",
    "{lead} {number} {things} were {verb} by Mr. {name} {near} the {adjective} {place} {time}.",
    "{lead} the {adjective} {place} is where Mr. {name} {verb} {number} {things} {time}.",
    "{lead} Mr. {name} went to the {adjective} {place} {time} and {verb} {number} {things}.",
)
SHORT_FRAMES = (
    "today Mr. {name} {verb} {number} {things} {near} the {adjective} {place}.",
    "then Mr. {name} left the {adjective} {place} and {verb} {number} {things}.",
    "this is the {adjective} {place} where Mr. {name} {verb} {number} {things}.",
)
COURTESIES = ("Thank you,", "Good morning,", "Excuse me,", "Good evening,")
PARTS = {
    "lead": "I hear that|they say that|it seems that|we know that|the report says|our records show|my sister thinks|"
    "the driver says|she told me|I am sure|the letter says|we all believe|your father says|it turns out",
    "name": "Adams|Baker|Bennett|Brooks|Campbell|Carter|Collins|Cooper|Davis|Edwards|Evans|Fisher|Foster|Franklin|"
    "Gibson|Gordon|Hamilton|Harris|Henderson|Hudson|Jackson|Jenkins|Johnson|Jones|Kennedy|Lewis|Marshall|Martin|"
    "Miller|Mitchell|Morgan|Murphy|Nelson|Parker|Peterson|Porter|Roberts|Robinson|Russell|Sanders|Simpson|Smith|"
    "Spencer|Sullivan|Taylor|Turner|Walker|Watson|Williams|Wilson",
    "verb": "counted|ordered|delivered|collected|inspected|bought|found|borrowed|unloaded|photographed|discovered|"
    "examined|dropped|received|cleaned|measured|purchased|noticed|returned|abandoned",
    "things": "barrels|candles|baskets|blankets|bottles|chairs|hammers|ladders|lanterns|mirrors|pencils|pillows|"
    "shovels|tickets|umbrellas|bicycles|boxes|buckets|cameras|carpets|engines|helmets|jackets|magazines|packages|"
    "paintings|pumpkins|statues|tables|trumpets|wagons|watches",
    "near": "near|behind|outside|beside|inside|opposite",
    "place": "station|market|library|factory|castle|hospital|museum|bakery|school|church|hotel|garage|office|"
    "warehouse|cottage|airport|tower|palace|prison|restaurant|farmhouse|stadium|cinema|workshop",
    "time": "last night|this morning|on Monday|on Friday|before lunch|after dinner|last winter|in April|"
    "during the storm|before sunrise|last weekend|after the wedding|in October|during the strike",
}
ADJECTIVES = (
    ("famous", "little"),
    ("empty", "royal"),
    ("modern", "busy"),
    ("northern", "quiet"),
    ("ancient", "popular"),
    ("yellow", "distant"),
    ("crowded", "new"),
    ("enormous", "white"),
    ("beautiful", "strange"),
    ("local", "expensive"),
)
"""The two words of a pair sound nothing alike, so one can't be a mishearing of the other."""

NUMBERS = tuple(number for number in range(21, 100) if number % 10)
"""The round tens are left out, since "forty" is often heard as "fourteen"."""


@dataclass(frozen=True, slots=True)
class Flaw:
    """`reference[start:end]` of one clip has the text `reference`, where the audio has `heard`."""

    clip: str
    kind: EditKind
    start: int
    end: int
    reference: str
    heard: str


class Miswriting(NamedTuple):
    """The spoken words from `start` to `end` are to be `written` in the reference instead."""

    start: int
    end: int
    written: str


def miswrite(clip: str, spoken: str, changes: Sequence[Miswriting]) -> tuple[str, tuple[Flaw, ...]]:
    """Give the flawed reference, and where its flaws are."""
    words = spoken.split()
    written: list[str] = []
    flaws = []
    done = 0
    for change in sorted(changes):
        written += words[done : change.start]
        start = sum(len(word) + 1 for word in written)
        text, heard = change.written, " ".join(words[change.start : change.end])
        kind: EditKind = "omitted" if not text else "replaced" if heard else "unspoken"
        flaws.append(Flaw(clip, kind, start, start + len(text), text, heard))
        written += change.written.split()
        done = change.end
    reference = " ".join(written + words[done:])
    if spoken[:1].isupper():
        reference = reference[:1].upper() + reference[1:]
    return reference, tuple(flaws)


def respell(text: str, spelling: str) -> str:
    """Write every "mister" and "Mr." in one way."""

    def cased(title: re.Match[str]) -> str:
        if text.isupper():
            return spelling.upper()
        return spelling.capitalize() if title.start() == 0 and text[0].isupper() else spelling

    return _TITLE.sub(cased, text)


def plain_words(text: str, language: str) -> dict[int, str]:
    """Give, by position, the words that a flaw may touch: plain, not at either end, and clear of numbers and titles."""
    words = text.split()
    marks = [token.start for token in tokens(text, language) if token.number]
    marks += [title.start() for title in _TITLE.finditer(text)]
    taken = [len(text[: mark + 1].split()) - 1 for mark in marks]
    plain = {}
    for at, word in enumerate(words[2:-2], 2):
        is_clear = all(abs(at - other) > CLEARANCE_WORDS for other in taken)
        if is_clear and word.isalpha() and len(word) >= _SHORTEST_WORD:
            plain[at] = word
    return plain


def random_change(
    spoken: str, kind: EditKind, vocabulary: Sequence[str], language: str, random: Random
) -> list[Miswriting]:
    """Choose one flaw for any sentence, or none if it has no room. New words come from the vocabulary."""
    if not (places := plain_words(spoken, language)):
        return []
    at = random.choice(list(places))
    if kind == "omitted":
        return [Miswriting(at, at + 1, "")]
    for word in random.sample(vocabulary, min(_TRIES, len(vocabulary))):
        sounds_alike = pronouncer(language).alike([([word.lower()], [places[at].lower()])])[0]
        if word.casefold() not in spoken.casefold() and not sounds_alike:
            return [Miswriting(at, at + (kind == "replaced"), word)]
    return []


class Sentence(NamedTuple):
    """What is said, and how a flawed reference departs from it."""

    spoken: str
    changes: list[Miswriting]


def sentences(random: Random, *, short: bool = False) -> Iterator[Sentence]:
    """Give sentences without end. Each has a flaw at its adjective, and every other one an omitted courtesy too."""
    parts = {slot: _dealt(words.split("|"), random) for slot, words in PARTS.items()}
    frames = _dealt(SHORT_FRAMES if short else FRAMES, random)
    numbers, adjectives = _dealt(NUMBERS, random), _dealt(ADJECTIVES, random)
    for index, kind in zip(count(), cycle(KINDS)):
        courtesy = [] if index % 2 else random.choice(COURTESIES).split()
        chosen = {slot: next(words) for slot, words in parts.items()}
        before, after = next(frames).format(**chosen, number=next(numbers), adjective="|").split("|")
        said, written = random.sample(next(adjectives), 2)
        opening = [*courtesy, *before.split()]
        spoken = " ".join([*opening, *([] if kind == "unspoken" else [said]), *after.split()])
        flaw = Miswriting(len(opening), len(opening) + (kind != "unspoken"), "" if kind == "omitted" else written)
        omission = [Miswriting(0, len(courtesy), "")] if courtesy else []
        yield Sentence(spoken[0].upper() + spoken[1:], [*omission, flaw])


def _dealt(items: Sequence[_Item], random: Random) -> Iterator[_Item]:
    """Use every item before any is used again."""
    while True:
        yield from random.sample(items, len(items))
