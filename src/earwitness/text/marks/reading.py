"""Read which spelling a transcript has at each place. It is aligned with the unmarked text, so no key plays a part."""

import re
from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

from earwitness.core.marks import MarkableSentence
from earwitness.text.families import SpellingFamily, Spellings


class MarkSpelling(NamedTuple):
    """`transcript[start:end]` is a form of the place's spelling number `choice`."""

    choice: int
    start: int
    end: int


def is_copy(reference: str, sentence: MarkableSentence) -> bool:
    """Whether some key could have made this of the sentence, capitals apart."""
    pattern, done = "", 0
    for place in sentence.places:
        pattern += re.escape(sentence.text[done : place.start]) + f"(?:{'|'.join(map(re.escape, place.spellings))})"
        done = place.end
    return bool(re.fullmatch(pattern + re.escape(sentence.text[done:]), reference, re.IGNORECASE))


def spellings_in(sentence: MarkableSentence, transcripts: Collection[str]) -> dict[str, list[MarkSpelling | None]]:
    """For each transcript, what it has at each of the sentence's places, or None if it has neither spelling."""
    families = {place.forms: SpellingFamily(place.family, "", place.forms) for place in sentence.places}
    spellings = Spellings(families.values())
    groups = spellings.occurrences(sentence.text)
    uses = list(chain(*groups))
    numbers = []
    for place in sentence.places:
        own = (at for at, use in enumerate(uses) if use.family is families[place.forms])
        numbers.append(next((at for at in own if place.start <= uses[at].start < place.end), None))

    found: dict[str, list[MarkSpelling | None]] = {}
    for transcript, forms in spellings.choices(sentence.text, groups, transcripts).items():
        found[transcript] = []
        for number in numbers:
            form = None if number is None else forms[number]
            found[transcript].append(form and MarkSpelling(form.arm, form.start, form.start + len(form.text)))
    return found
