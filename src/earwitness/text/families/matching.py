"""Find the families' forms in raw text, and pair those of a reference with those of a hypothesis.

A text is read once and a hypothesis is aligned once, however many families there are, so long calls stay cheap.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

_WORD = re.compile(r"(\w+|[%§°])")
# "12" is no form inside "12.5" or "3:12", nor "one" inside "o'one".
_INSIDE_ANOTHER = re.compile(r"(?<=\w['’])|(?<=\d[.,:])")
_RUNS_ON = re.compile(r"[.,:]\d")
_NEXT_WORD = re.compile(r"\.?\s*([,;:!?]?)\W*(\w*)")
_NO_PAUSE = re.compile(r"[\s.-]*")
_SENTENCE_START = re.compile(r"(?:\A|[.!?])[\s\"'“‘«(¿¡]*\Z")
_CLAUSE_END = re.compile(r"\s*(?:[.,;:!?]|\Z)")

PLACES = ("sentence start", "clause end", "name")
SHORT_WORD_LETTERS = 3
"""So short a next word is seldom what a number counts: "phase 2 and", "between two and"."""
MAX_LOST_WORDS = 12
"""With no right word this near on either side, a form in the hypothesis can't be said to stand at a use's place."""


@dataclass(frozen=True, eq=False)
class SpellingFamily:
    """Two arms, each a list of written forms. A use next to one of the listed words is left to grammar.

    `before_name` keeps only titles: in text with no capitals, a following word in `not_before` is taken as no name.
    `not_at` names the `PLACES` that decide the spelling. `by_next_word` compares uses only before the same word.
    With `after_number`, a use counts only after digits or one of those words. The kind of text or the accent can
    decide a family that goes `by_register`, and the text's age decides a `dated` one.
    """

    name: str
    category: str
    arms: tuple[tuple[str, ...], tuple[str, ...]]
    not_after: frozenset[str] = frozenset()
    not_before: frozenset[str] = frozenset()
    not_at: frozenset[str] = frozenset()
    after_number: frozenset[str] = frozenset()
    before_name: bool = False
    by_next_word: bool = False
    by_register: bool = False
    dated: bool = False

    @property
    def spans_corpora(self) -> bool:
        """Whether a use in one corpus may be compared with a use in another."""
        return not (self.by_register or self.dated)


def has_case(text: str) -> bool:
    """Whether capitals mean anything in this text."""
    return not text.isupper() and text != text.lower()


class Occurrence(NamedTuple):
    """One use of a family in a reference. Uses are compared only within a `stratum`.

    `start` and `end` count characters, and `words` has the numbers of its words.
    """

    family: SpellingFamily
    stratum: str
    arm: int
    start: int
    end: int
    by_grammar: bool
    words: range


class WrittenForm(NamedTuple):
    """How a hypothesis wrote an occurrence, from its character `start` on."""

    arm: int
    text: str
    by_grammar: bool
    start: int


class _Form(NamedTuple):
    """One way to write an arm, in lower case. `lead` and `trail` count the marks around its words, as in "Mr."."""

    arm: int
    text: str
    words: list[str]
    lead: int
    trail: int

    @classmethod
    def of(cls, arm: int, written: str) -> "_Form":
        text = " ".join(written.lower().split())
        pieces = _WORD.split(text)
        return cls(arm, text, pieces[1::2], len(pieces[0]), len(pieces[-1]))


class _Found(NamedTuple):
    arm: int
    start: int
    end: int
    words: range


class _Text:
    """Raw text with its words in lower case."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self._pieces = _WORD.split(raw)
        self.words = list(map(str.lower, self._pieces[1::2]))

    @cached_property
    def _edges(self) -> list[int]:
        """Word `n` runs from edge `2n` to edge `2n + 1`."""
        return list(accumulate(map(len, self._pieces)))

    @cached_property
    def _has_case(self) -> bool:
        return has_case(self.raw)

    @cached_property
    def casing(self) -> str:
        return "mixed case" if self._has_case else "upper case" if self.raw.isupper() else "lower case"

    def form_at(self, at: int, forms: Iterable[_Form]) -> _Found | None:
        """The first of the forms that begins with this word."""
        for form in forms:
            stop = at + len(form.words)
            if self.words[at:stop] != form.words:
                continue
            start, end = self._edges[2 * at] - form.lead, self._edges[2 * stop - 1] + form.trail
            if " ".join(self.raw[start:end].lower().split()) != form.text:
                continue
            is_inside = form.text[0].isalnum() and _INSIDE_ANOTHER.match(self.raw, start)
            runs_on = form.text[-1].isalnum() and _RUNS_ON.match(self.raw, end)
            if not (is_inside or runs_on):
                return _Found(form.arm, start, end, range(at, stop))
        return None

    def following(self, found: _Found) -> tuple[str, str]:
        """The pause after a form, if there is one, and the next word."""
        after = _NEXT_WORD.match(self.raw, found.end)
        return (after[1], after[2]) if after else ("", "")

    def grammar_decides(self, family: SpellingFamily, found: _Found) -> bool:
        previous = self.previous(found) if family.not_after or family.after_number else ""
        if previous in family.not_after:
            return True
        if family.after_number and not (previous.isdigit() or previous in family.after_number):
            return True
        if family.not_at and any(self._is_at(place, found) for place in family.not_at):
            return True
        pause, following = self.following(found)
        if family.before_name and (pause or not following or (self._has_case and not following[0].isupper())):
            return True
        return not pause and following.lower() in family.not_before

    def previous(self, found: _Found) -> str:
        """The word before a form, unless a pause parts them."""
        at = found.words.start
        return self.words[at - 1] if at and _NO_PAUSE.fullmatch(self.raw, self._edges[2 * at - 1], found.start) else ""

    def _is_at(self, place: str, found: _Found) -> bool:
        if place == "clause end":
            return bool(_CLAUSE_END.match(self.raw, found.end))
        at = found.words.start
        starts_sentence = _SENTENCE_START.search(self.raw, self._edges[2 * at - 1] if at else 0, found.start)
        if place == "sentence start":
            return bool(starts_sentence)
        return not starts_sentence and self.raw[found.start].isupper() and self._has_case


class Spellings:
    """The families of one language."""

    def __init__(self, families: Iterable[SpellingFamily]) -> None:
        self._forms: dict[str, dict[SpellingFamily, list[_Form]]] = {}
        """By first word and family, the longest first."""
        for family in families:
            forms = [_Form.of(arm, written) for arm in (0, 1) for written in family.arms[arm]]
            for form in sorted(forms, key=lambda form: -len(form.text)):
                self._forms.setdefault(form.words[0], {}).setdefault(family, []).append(form)

    def __bool__(self) -> bool:
        return bool(self._forms)

    @property
    def names(self) -> set[str]:
        return {family.name for families in self._forms.values() for family in families}

    def occurrences(self, reference: str) -> list[list[Occurrence]]:
        """Find every use of every family, grouped by family."""
        text = _Text(reference)
        groups: dict[SpellingFamily, list[Occurrence]] = defaultdict(list)
        for at, word in enumerate(text.words):
            if word not in self._forms:
                continue
            for family, forms in self._forms[word].items():
                found = text.form_at(at, forms)
                if found and not (family in groups and at < groups[family][-1].words.stop):
                    groups[family].append(_occurrence(family, text, found))
        return list(groups.values())

    def choices(
        self, reference: str, groups: Sequence[Sequence[Occurrence]], hypotheses: Iterable[str]
    ) -> dict[str, list[WrittenForm | None]]:
        """For each hypothesis, the form that it has at the place of each of the reference's uses, if any."""
        expected = _Text(reference).words
        by_words: dict[tuple[str, ...], list[int | None]] = {}
        chosen = {}
        for hypothesis in dict.fromkeys(hypotheses):
            text = _Text(hypothesis)
            key = tuple(text.words)
            if key not in by_words:
                by_words[key] = _places(expected, text.words)
            chosen[hypothesis] = [choice for group in groups for choice in self._paired(group, text, by_words[key])]
        return chosen

    def _paired(
        self, group: Sequence[Occurrence], text: _Text, places: list[int | None]
    ) -> Iterator[WrittenForm | None]:
        """Between two right words, uses and forms are paired in order if there are as many of each."""
        family = group[0].family
        for gap, count in _gaps(group, places, len(text.words)):
            written = self._written(family, text, gap)
            if len(written) != count:
                yield from [None] * count
                continue
            for found in written:
                by_grammar = text.grammar_decides(family, found)
                yield WrittenForm(found.arm, text.raw[found.start : found.end], by_grammar, found.start)

    def _written(self, family: SpellingFamily, text: _Text, gap: range) -> list[_Found]:
        written: list[_Found] = []
        for at in gap:
            families = self._forms.get(text.words[at])
            found = text.form_at(at, families[family]) if families and family in families else None
            if found and not (written and at < written[-1].words.stop):
                written.append(found)
        return written


def _occurrence(family: SpellingFamily, text: _Text, found: _Found) -> Occurrence:
    stratum = f"{family.arms[0][0]} / {family.arms[1][0]}"
    if family.by_next_word:
        pause, following = text.following(found)
        stratum += f" + {following.lower()}"
        if pause or len(following) <= SHORT_WORD_LETTERS:
            stratum += f" after {text.previous(found)}"
    if family.by_register:
        # One file can hold two corpora, and whatever took the case from one may have chosen its spellings too.
        stratum += f" in {text.casing}"
    by_grammar = text.grammar_decides(family, found)
    return Occurrence(family, stratum, found.arm, found.start, found.end, by_grammar, found.words)


def _places(expected: Sequence[str], written: Sequence[str]) -> list[int | None]:
    """Where each of the reference's words is in the hypothesis, for those that it has right."""
    if expected == written:
        return list(range(len(expected)))
    places: list[int | None] = [None] * len(expected)
    # With a guess at the distance, only a band around the diagonal is searched at first.
    edits = Levenshtein.editops(expected, written, score_hint=len(expected) // 16)
    for start, other_start, size in edits.as_matching_blocks():
        places[start : start + size] = range(other_start, other_start + size)
    return places


def _gaps(group: Sequence[Occurrence], places: Sequence[int | None], length: int) -> Iterator[tuple[range, int]]:
    """The hypothesis's words between the right words around each run of uses, and how many uses the run has.

    A family's own words never count as right, so the pairing can't favour the reference's arm.
    """
    done = 0
    while done < len(group):
        first, stop = group[done].words.start, group[done].words.stop
        before, after, count = first - 1, stop, 1
        while before >= 0 and places[before] is None:
            before -= 1
        while after < len(places):
            if done + count < len(group) and after == group[done + count].words.start:
                after = stop = group[done + count].words.stop
                count += 1
            elif places[after] is None:
                after += 1
            else:
                break
        left = places[before] if before >= 0 else None
        right = places[after] if after < len(places) else None
        is_lost = first - before > MAX_LOST_WORDS and after - stop >= MAX_LOST_WORDS
        between = range(0 if left is None else left + 1, length if right is None else right)
        yield range(0) if is_lost else between, count
        done += count
