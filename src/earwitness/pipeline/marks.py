"""Lay what an audit's keys have marked on its corpora.

Which clips are found must not depend on the key's choices, or a model's habits could pass for agreement. So a clip is
found by its id, or by the words that every copy of its reference has, and never by its spelling.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from earwitness.core.corpus import Corpus, Predictions
from earwitness.core.errors import InputError
from earwitness.core.marks import CorpusMarks, MarkableSentence, Marks
from earwitness.core.messages import Message, Private, Warn, listed
from earwitness.formats.ids import are_row_numbers, pair_ids, shown
from earwitness.formats.joining.chunks import whole_calls
from earwitness.formats.mark_keys import MarkKey, read_key
from earwitness.formats.sealed import with_original_ids
from earwitness.formats.texts import alike
from earwitness.text.marks import signature
from earwitness.text.raw import looks_normalised

FEW_WORDS = 5
"""A shorter sentence turns up in unrelated corpora, so it takes an id to find it."""


@dataclass(frozen=True, slots=True)
class KeyFile:
    """With `commitments`, only what those cover is tested."""

    path: str | Path
    commitments: Collection[str] | None = None


MarkKeys: TypeAlias = str | Path | Sequence[str | Path | KeyFile]


def named_keys(keys: MarkKeys) -> list[KeyFile]:
    given = [keys] if isinstance(keys, str | Path) else keys
    return [key if isinstance(key, KeyFile) else KeyFile(key) for key in given]


def marks_on(corpora: Sequence[Corpus], keys: Sequence[KeyFile], warn: Warn) -> Marks:
    """Refuse a key that has marked none of the corpora."""
    found: dict[str, dict[str, CorpusMarks]] = defaultdict(dict)
    for file in keys:
        key = read_key(file.path)
        laid = {corpus.name: _laid(key, whole_calls(Predictions(corpus, {})).corpus) for corpus in corpora}
        tested = {name: _tested(key, own, file.commitments) for name, own in laid.items()}
        if not any(tested.values()):
            raise _foreign(
                file, key, corpora, is_waiting=any(key.is_waiting(one) for own in laid.values() for one in own)
            )
        for name, own in tested.items():
            found[name] |= {marks.commitment: marks for marks in own}
    for name in [name for name, own in found.items() if not own]:
        template = "No clip of {corpus} was marked with {keys:or}."
        warn(Message("corpus_not_marked", template, corpus=name, keys=[Private(file.path) for file in keys]))
    return {name: tuple(own.values()) for name, own in found.items() if own}


def _laid(key: MarkKey, corpus: Corpus) -> dict[str, dict[str, int]]:
    """By commitment, each clip's sentence."""
    laid = {commitment: _numbers(marking.sentences, corpus) for commitment, marking in key.markings.items()}
    return {commitment: numbers for commitment, numbers in laid.items() if numbers}


def _tested(key: MarkKey, laid: dict[str, dict[str, int]], wanted: Collection[str] | None) -> list[CorpusMarks]:
    tested, untested = [], 0
    for commitment, numbers in laid.items():
        marking = key.markings[commitment]
        if key.is_waiting(commitment):
            continue
        if wanted is not None and commitment not in wanted:
            untested += len(marking.recipients)
            continue
        copies = [key.copy(commitment, recipient) for recipient in marking.recipients]
        value = key.values.get(commitment)
        tested.append(CorpusMarks(commitment, marking.sentences, numbers, copies, marking.draw, value))
    return [replace(tested[0], untested_copies=untested), *tested[1:]] if tested else []


def _numbers(sentences: Sequence[MarkableSentence], corpus: Corpus) -> dict[str, int]:
    own = [(clip_id, number) for number, sentence in enumerate(sentences) for clip_id in sentence.clips]
    own_ids, clips = [clip_id for clip_id, _ in own], corpus.clips
    ids = [clip.id for clip in with_original_ids(corpus).clips]
    by_id = {at: own[other][1] for at, other in pair_ids(ids, own_ids, f"{corpus.name} against the key").items()}
    # Ids such as 0001 recur between corpora, and row numbers between two orders of one.
    agreeing = sum(alike(clips[at].reference, sentences[number].text) for at, number in by_id.items())
    if 2 * agreeing > len(by_id) and not (are_row_numbers(ids) or are_row_numbers(own_ids)):
        return {clips[at].id: number for at, number in by_id.items()}

    # Another normaliser may have changed the words around one spelling, and not around the other.
    if _was_normalised(corpus, sentences):
        return {}
    by_words: dict[tuple[str, str], list[int]] = defaultdict(list)
    for number, sentence in enumerate(sentences):
        by_words[sentence.language, signature(sentence.text, sentence.language)].append(number)
    numbers = {}
    for language in dict.fromkeys(sentence.language for sentence in sentences):
        for at, clip in enumerate(clips):
            words = signature(clip.reference, language)
            same = by_words.get((language, words), [])
            if by_id.get(at) in same:
                numbers[clip.id] = by_id[at]
            elif same and len(words.split()) >= FEW_WORDS:
                numbers[clip.id] = same[0]
    return numbers


def _was_normalised(corpus: Corpus, sentences: Iterable[MarkableSentence]) -> bool:
    was_raw = not looks_normalised(sentence.text for sentence in sentences)
    return was_raw and looks_normalised(clip.reference for clip in corpus.clips)


def _foreign(file: KeyFile, key: MarkKey, corpora: Sequence[Corpus], *, is_waiting: bool) -> InputError:
    if is_waiting:
        return InputError(f"{file.path} still waits for its public value. Run `corpus mark` with --public-value first.")
    ids = (clip_id for marking in key.markings.values() for each in marking.sentences for clip_id in each.clips)
    example = f", which has ids such as {shown(first)}" if (first := next(ids, None)) else ""
    names = listed([corpus.name for corpus in corpora])
    if any(_was_normalised(corpus, marking.sentences) for corpus in corpora for marking in key.markings.values()):
        return InputError(
            f"No clip of {names} was found by its id in {file.path}{example}. The references look normalised, so their "
            "words can't stand in for ids. Give raw transcripts under the corpus's ids, or that corpus's own key."
        )
    return InputError(
        f"{file.path} has marked no clip of {names}: it is the key of another "
        f"corpus{example}, or these clips have no mark. Give the key that `corpus mark` used on these references."
    )
