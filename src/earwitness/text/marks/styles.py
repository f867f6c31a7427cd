"""Put one spelling in the place of another, in the capitals and punctuation of the text around it."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

_PUNCTUATION = re.compile(r"[.,;:?!](?!\d)")
_SENTENCE_GOES_ON = re.compile(r"\.(?:[,;:?!]|\s+[a-zà-ÿ\d])")
_TEXT_ENDS = re.compile(r"\.\W*\Z")
_STARTS_SENTENCE = re.compile(r"(?:\A|[.!?])[\s\"'“‘«(¿¡]*\Z")

PUNCTUATED_SHARE = 0.1
"""Texts are punctuated if more than this share of them have a stop or a comma."""
FEW_WORDS = 2
"""A text as short as "OK" can be all capitals in a corpus that is not."""
LOOK_BACK_CHARACTERS = 20


class TextStyle(NamedTuple):
    """How most of a corpus's texts are written."""

    capitals: bool
    lower_case: bool
    punctuated: bool

    @classmethod
    def of(cls, texts: Collection[str]) -> "TextStyle":
        capitals = sum(text.isupper() for text in texts)
        lower_case = sum(text.islower() for text in texts)
        punctuated = sum(bool(_PUNCTUATION.search(text)) for text in texts)
        return cls(2 * capitals > len(texts), 2 * lower_case > len(texts), punctuated > PUNCTUATED_SHARE * len(texts))


class Respelling(NamedTuple):
    """`new` takes the place of `text[start:end]`."""

    start: int
    end: int
    new: str

    def applied(self, text: str) -> str:
        return text[: self.start] + self.new + text[self.end :]


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def respelling(
    text: str, start: int, end: int, forms: Sequence[str], style: TextStyle, *, is_title: bool
) -> Respelling | None:
    """Give `text[start:end]` as one of the `forms`, or None if that would break the text's punctuation."""
    old, form = text[start:end], _fitting_form(forms, style)
    if form is None:
        return None
    new = _cased(form, text, start, old, style, is_title=is_title)

    if not letters(new):
        return Respelling(len(text[:start].rstrip()), end, new)
    if not letters(old):
        return Respelling(start, end, new if text[:start].endswith(" ") else f" {new}")
    if letters(old) == letters(new) and "." in (old[-1], new[-1]):
        return Respelling(start, end, new)

    has_stop = text.startswith(".", end)
    if has_stop and _is_abbreviation(old, new):
        if is_title or _SENTENCE_GOES_ON.match(text, end):
            end += 1
        elif not _TEXT_ENDS.match(text, end):
            return None  # The stop may end the sentence too.
    elif style.punctuated and not has_stop and ("." in new[:-1] or (is_title and _is_abbreviation(new, old))):
        new = new.removesuffix(".") + "."
    return Respelling(start, end, new)


def _fitting_form(forms: Sequence[str], style: TextStyle) -> str | None:
    if style.punctuated:
        is_spelt_number = len(forms) == 2 and forms[1] == forms[0].replace(" ", "-") and " " in forms[0]
        return forms[1] if is_spelt_number else forms[0]
    return next((form for form in forms if form.replace(" ", "").isalnum()), None)


def _is_abbreviation(form: str, other: str) -> bool:
    """Whether a stop after it may be its own. "Color" is no abbreviation of "colour", nor "2" of "two"."""
    return "." in form or (form.isalpha() and len(letters(form)) + 2 < len(letters(other)))


def _cased(form: str, text: str, start: int, old: str, style: TextStyle, *, is_title: bool) -> str:
    if text.isupper() and (style.capitals or len(text.split(maxsplit=FEW_WORDS)) > FEW_WORDS):
        return form.upper()
    if (style.lower_case and text == text.lower()) or (old.islower() and (is_title or letters(old) == letters(form))):
        return form.lower()
    if old[0].isupper() and (is_title or not old.isupper() or _starts_sentence(text, start)):
        return form[0].upper() + form[1:]
    return form


def _starts_sentence(text: str, start: int) -> bool:
    return bool(_STARTS_SENTENCE.search(text, max(start - LOOK_BACK_CHARACTERS, 0), start))
