"""Which spelling each model leans to at each mark. Nothing here reads a key's choices, which keeps the test exact."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from earwitness.core.corpus import Clip, Corpus
from earwitness.core.marks import CorpusMarks, Marks
from earwitness.core.messages import phrase
from earwitness.probes.interface import Studio
from earwitness.text.marks import MarkSpelling, TextStyle, respelling, spellings_in

NAME, MEASURE = "marks", "mark_agreement"
TRANSCRIPTS, LIKELIHOOD = "transcripts", "likelihood"
SHOWN_DIGITS = 8
"""Enough of a commitment to tell it from the others."""

MarkId: TypeAlias = tuple[int, int]
"""The number of a sentence, and of a place in it."""
Margins: TypeAlias = Mapping[tuple[str, str, int], float]
"""By commitment, clip id and place: the nats by which the second spelling is likelier than the first."""


class Sighted(NamedTuple):
    """One mark in one clip's transcript. Without a transcript, or with neither spelling in it, nothing is `written`."""

    mark: MarkId
    clip: Clip
    transcript: str | None
    written: MarkSpelling | None


class Leanings(NamedTuple):
    """One readout of one model: how far it leans to the second spelling at each mark, or why it can't say."""

    amounts: dict[MarkId, float]
    causes: dict[MarkId, str]


def sightings(
    marks: CorpusMarks, corpus: Corpus, hypotheses: Mapping[str, Mapping[str, str]]
) -> dict[str, list[Sighted]]:
    """By model."""
    found: dict[str, list[Sighted]] = {model: [] for model in hypotheses}
    for clip in corpus.clips:
        if (number := marks.numbers.get(clip.id)) is None:
            continue
        spellings = spellings_in(marks.sentences[number], [texts.get(clip.id, "") for texts in hypotheses.values()])
        for model, texts in hypotheses.items():
            for at, written in enumerate(spellings[texts.get(clip.id, "")]):
                found[model].append(Sighted((number, at), clip, texts.get(clip.id), written))
    return found


def by_transcripts(seen: Sequence[Sighted]) -> Leanings:
    return _pooled(seen, [each.written and 2.0 * each.written.choice - 1 for each in seen])


def by_likelihood(seen: Sequence[Sighted], commitment: str, margins: Margins) -> Leanings:
    return _pooled(seen, [margins.get((commitment, each.clip.id, each.mark[1])) for each in seen])


def _pooled(seen: Sequence[Sighted], amounts: Sequence[float | None]) -> Leanings:
    """Clips with the same reference share one choice of the key's, so together they make one guess at it."""
    by_mark = defaultdict(list)
    causes: dict[MarkId, str] = {}
    for each, amount in zip(seen, amounts, strict=True):
        if amount is not None:
            by_mark[each.mark].append(amount)
        elif each.transcript is None:
            causes.setdefault(each.mark, "no_hypothesis")
        else:
            causes[each.mark] = "not_scored" if each.written else "neither_spelling"
    means = {mark: sum(own) / len(own) for mark, own in by_mark.items()}
    return Leanings(means, {mark: cause for mark, cause in causes.items() if mark not in means})


def ask(studio: Studio, marks: Marks) -> dict[str, dict[str, Margins]]:
    """By corpus and model, for the models that can score text."""
    answers: dict[str, dict[str, Margins]] = defaultdict(dict)
    for model in studio.models:
        for corpus in (corpus for corpus in studio.corpora if corpus.name in marks):
            if (margins := _margins(studio, model.name, corpus, marks[corpus.name])) is not None:
                answers[corpus.name][model.name] = margins
    return dict(answers)


def _margins(studio: Studio, model: str, corpus: Corpus, marks: Sequence[CorpusMarks]) -> Margins | None:
    """Each spelling is scored in the model's own transcript, whose style and other choices owe nothing to the key."""
    transcripts = studio.hypotheses(model, corpus)
    rivals: dict[tuple[str, str, int], tuple[str, str]] = {}
    for each in marks:
        rivals |= dict(_rivals(each, corpus, transcripts))
    clips = {clip.id: clip for clip in corpus.clips}
    texts = sorted({(clip_id, text) for (_, clip_id, _), pair in rivals.items() for text in pair})
    name = phrase("the marks of {corpus}", corpus=corpus.name)
    if (scores := studio.score(model, [(clips[clip_id], text) for clip_id, text in texts], name)) is None:
        return None

    nats, margins = dict(zip(texts, scores, strict=True)), {}
    for (commitment, clip_id, at), pair in rivals.items():
        first, second = (nats[clip_id, text] for text in pair)
        if first is not None and second is not None and abs(first - second) < float("inf"):
            margins[commitment, clip_id, at] = first - second
    return margins


def _rivals(
    marks: CorpusMarks, corpus: Corpus, transcripts: Mapping[str, str]
) -> Iterator[tuple[tuple[str, str, int], tuple[str, str]]]:
    """The transcript with each of a mark's two spellings."""
    style = TextStyle.of(list(transcripts.values()))
    for (number, at), clip, text, written in sightings(marks, corpus, {"": transcripts})[""]:
        if text is None or written is None:
            continue
        place = marks.sentences[number].places[at]
        forms = place.forms[1 - written.choice]
        if change := respelling(text, written.start, written.end, forms, style, is_title=place.is_title):
            other = change.applied(text)
            yield (marks.commitment, clip.id, at), (other, text) if written.choice else (text, other)
