"""Find the places where a reference could be spelt in a second way at no cost to any model. No key plays a part.

A place is free only if the normaliser gives the same words for both spellings. Forgiving one as a variant of the other
is not enough: a model that drops "any one" has lost two words, and one that drops "anyone" has lost one.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain, product
from pathlib import Path

from earwitness.core.marks import MarkableSentence, MarkPlace
from earwitness.text.alternatives import choices_of
from earwitness.text.families import Occurrence, Spellings, StoredFamilies, load_spellings
from earwitness.text.families.matching import has_case
from earwitness.text.languages import language_code
from earwitness.text.marks.styles import TextStyle, letters, respelling
from earwitness.text.normalize import Normalizer, get_normalizer, tokens
from earwitness.text.raw import looks_normalised
from earwitness.text.word import Word

CONTEXT_WORDS = 8
"""Further than any normaliser's rule looks."""

_JOINED_BEFORE = re.compile(r"(?<=[^\s\"'“‘«(¿¡—])|(?<=\w['‘])")
_JOINED_AFTER = re.compile(r"[^\s\"'”’»).,;:?!…—]|['’.,:]\w")
_BETWEEN_PLACES = re.compile(r"\w")
_WORDS = re.compile(r"\w+")
_TITLES = ("mister", "mr", "missus", "mrs", "miss", "ms", "lady", "lord", "sir", "captain", "doctor", "dr")
# Whisper's table of British spellings has slips, names, and a few pairs that do not sound alike.
_UNEQUAL = (
    *("edoema", "flautist", "fillet", "gage", "louvre", "misspelt", "pummel", "tranquilly", "behov", "pouffe", "pzazz"),
    *("analogue", "dialogue", "epilogue", "monologue", "prologue", "moulder", "bannister", "waggon", "aeon"),
    *("glamor", "instal", "cancelation", "travelog"),
)


def survives(place: MarkPlace) -> bool:
    """Whether the two spellings still differ in lower case and without punctuation, be that deleted or blanked."""
    first, second = (spelling.lower() for spelling in place.spellings)
    blanked = _WORDS.findall(first), _WORDS.findall(second)
    deleted = [re.sub(r"[^\w\s]", "", spelling).split() for spelling in (first, second)]
    return all(blanked) and blanked[0] != blanked[1] and deleted[0] != deleted[1]


def signature(text: str, language: str) -> str:
    """What a reference has in common with every marked copy of it."""
    return " ".join(_words("fair", language, text))


class PlaceFinder:
    """For the references of one corpus. Each place is free under `fair`, and under the normalisers in `free_under`."""

    def __init__(
        self, references: Collection[str], free_under: Sequence[str] = (), families: Sequence[str | Path] = ()
    ) -> None:
        self._style = TextStyle.of(references)
        self._is_normalised = looks_normalised(references)
        self._normalizers = list(dict.fromkeys(["fair", *free_under]))
        self._spellings = cache(lambda language: _spellings_of(language, families))

    def places(self, text: str, language: str) -> tuple[MarkPlace, ...]:
        """In order. Of two that can't both be marked, the one that survives a trainer's clean-up is taken."""
        candidates = list(self._candidates(text, language))
        taken: list[MarkPlace] = []
        for place in sorted(candidates, key=lambda place: (not survives(place), place.start)):
            start, end = _around(text, place.start, place.end)
            near = [other for other in taken if other.start < end and start < other.end]
            if all(_are_apart(text, place, other) for other in near) and self._is_free(text, language, [place, *near]):
                taken.append(place)
        return tuple(sorted(taken))

    def _candidates(self, text: str, language: str) -> Iterator[MarkPlace]:
        uses = [use for use in chain(*self._spellings(language).occurrences(text)) if not use.by_grammar]
        if not uses:
            return
        scored = tokens(text, language)
        starts, ends = {token.start for token in scored}, {token.end for token in scored}
        for use in uses:
            # A part of a longer number, or of a tag such as [two beeps], is no word of its own.
            is_whole = use.start in starts and not ends.isdisjoint(range(use.end - 1, use.end + 2))
            if is_whole and _stands_alone(text, use) and (place := self._place(text, use)):
                yield place

    def _place(self, text: str, use: Occurrence) -> MarkPlace | None:
        family = use.family
        change = respelling(
            text, use.start, use.end, family.arms[1 - use.arm], self._style, is_title=family.before_name
        )
        if change is None or family.arms[0][0].startswith(_UNEQUAL):
            return None
        if any(choice.start <= change.end and change.start <= choice.end for choice in choices_of(text)):
            return None
        # The probes read normalised references in another way, so those must still look normalised.
        if self._is_normalised and not looks_normalised([change.new]):
            return None
        old = text[change.start : change.end]
        spellings = (change.new, old) if use.arm else (old, change.new)
        return MarkPlace(change.start, change.end, spellings, family.arms, family.name, family.before_name)

    def _is_free(self, text: str, language: str, places: Sequence[MarkPlace]) -> bool:
        """Whether every choice at these neighbouring places gives the same words."""
        places = sorted(places)
        start, end = _around(text, places[0].start, places[-1].end)
        own_letters = {letters(spelling) for place in places for spelling in place.spellings}
        sentence = MarkableSentence(text[:end], language, tuple(places))
        versions = [sentence.spelt(choices)[start:] for choices in product((0, 1), repeat=len(places))]
        for name in self._normalizers:
            if len({_words(name, language, version) for version in versions}) > 1:
                return False
        readings = {_other_readings(_words("fair", language, version), own_letters) for version in versions}
        return len(readings) == 1


def _spellings_of(language: str, families: Sequence[str | Path]) -> Spellings:
    own = files(__package__) / f"{language_code(language)}.toml"
    more = [StoredFamilies(own.read_text("utf-8"))] if own.is_file() else []
    return load_spellings(language, [*more, *families])


@cache
def _normalizer(name: str, language: str) -> Normalizer:
    return get_normalizer(name).for_language(language)


def _words(name: str, language: str, text: str) -> tuple[str, ...]:
    return _normalizer(name, language).words(str(text))


def _other_readings(words: Sequence[str], own_letters: Collection[str]) -> frozenset[tuple[str, ...]]:
    """What else `fair` would accept for these words. "St" also matches "street", and "saint" does not."""
    readings = chain.from_iterable(word.readings for word in words if isinstance(word, Word))
    return frozenset(reading for reading in readings if "".join(reading) not in own_letters)


def _stands_alone(text: str, use: Occurrence) -> bool:
    """Not in "two-thirds", "$5" or "Lady Grey"."""
    if _JOINED_AFTER.match(text, use.end):
        return False
    if use.family.after_number:
        return text[: use.start].rstrip()[-1:].isdigit()
    if "name" in use.family.not_at and not has_case(text):
        before = _WORDS.findall(text[_around(text, use.start, use.end)[0] : use.start].lower())
        if before and before[-1] in _TITLES:
            return False
    return not _JOINED_BEFORE.match(text, use.start)


def _are_apart(text: str, one: MarkPlace, other: MarkPlace) -> bool:
    """A word that no key changes stands between any two places, so that each can be found in a transcript."""
    first, second = sorted((one, other))
    return bool(_BETWEEN_PLACES.search(text, first.end, second.start))


def _around(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen a stretch by some words on each side."""
    for _ in range(CONTEXT_WORDS + 1):
        start = max(text.rfind(" ", 0, start), 0)
        end = after if (after := text.find(" ", end + 1)) >= 0 else len(text)
    return start, end
