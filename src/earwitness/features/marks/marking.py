"""`corpus mark`: find the places, commit to them, and write a copy of the references for each recipient."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earwitness.core.corpus import Corpus
from earwitness.core.errors import InputError
from earwitness.core.estimates import Estimate
from earwitness.core.marks import MarkableSentence, MarkedCopy
from earwitness.core.messages import Message, Warn, listed
from earwitness.core.results import Result
from earwitness.features.marks.manifest import SourceRows
from earwitness.formats import read_corpus
from earwitness.formats.mark_keys import Marking, MarkKey, extending, plain_value
from earwitness.formats.options import DEFAULTS, ReadOptions
from earwitness.formats.outputs import Output
from earwitness.formats.records import Data, as_source
from earwitness.metrics.wer import compare
from earwitness.pipeline.inputs import check_lists
from earwitness.pipeline.provenance import provenance
from earwitness.pipeline.summary import summary
from earwitness.pipeline.yardstick.record import families_text
from earwitness.stats.signs import smallest_known_share
from earwitness.stats.verdicts import PROOF_ALPHA
from earwitness.text.alternatives import as_written
from earwitness.text.families import load_spellings
from earwitness.text.marks import PlaceFinder, survives
from earwitness.text.normalize import get_normalizer

COMMAND = "corpus mark"
MARKED, COMMITMENT = "marked.jsonl", "commitment.txt"
OTHER_NORMALIZERS = ("whisper", "leaderboard")
LEVELS = (PROOF_ALPHA, 1e-6)
MIN_VALUE_CHARACTERS = 16
"""An owner could find a key that suits a model under every possible value that is much shorter."""

_REDRAWN = Message(
    "marks_redrawn",
    "The key has marked some of these clips before, with other references or options. Every mark is drawn anew, under "
    "a new commitment. Audits test both versions.",
)
_RECIPIENT = re.compile(r"\w(?:[\w .&-]{0,62}\w)?")


@dataclass(frozen=True, slots=True)
class IssuedCopy:
    """One recipient's copy. None stands for everyone, and for the `path` of a copy that waits for a public value."""

    recipient: str | None
    commitment: str
    path: str | None


@dataclass(frozen=True, slots=True, repr=False)
class MarkingResult(Result):
    """What `corpus mark` made. It holds nothing of the key. `draw` names the public value, if the marks rest on one."""

    copies: tuple[IssuedCopy, ...] = ()
    draw: str | None = None
    public_value: str | None = None


def mark_corpus(
    corpus: Data,
    key: str | Path,
    out: str | Path | None = None,
    *,
    recipients: Sequence[str] = (),
    commit_to: str | None = None,
    public_value: str | None = None,
    free_under: Sequence[str] = (),
    families: Sequence[str | Path] = (),
    language: str = "en",
    options: ReadOptions = DEFAULTS,
) -> MarkingResult:
    """Write references in which a secret key chooses among equal spellings. The arguments are those of `corpus mark`.

    The same arguments give the same files again. With `commit_to`, only the key is written.
    """
    corpus = as_source(corpus)
    check_lists(recipients=recipients, free_under=free_under, families=families)
    folder = None if out is None else Path(out).expanduser()
    _check_arguments(Path(key).expanduser(), folder, recipients, commit_to, public_value, free_under)
    get_normalizer("fair", language)
    load_spellings(language, families)

    warnings: list[Message] = []
    read = read_corpus(corpus, options=options, warn=warnings.append)
    if read.custodian:
        raise InputError(
            f"{read.name}: is sealed, and `{COMMAND}` would write its references in the clear. Mark the originals."
        )
    chosen = sorted(set(free_under) - {"fair"})
    marking = Marking(
        corpus=_digest(sorted((clip.id, as_written(clip.reference), clip.language or language) for clip in read.clips)),
        options=_digest([chosen, list(map(families_text, families))]),
        recipients=tuple(recipients) or (None,),
        draw=commit_to and " ".join(commit_to.split()),
        sentences=_sentences(read, language, chosen, families),
    )
    rows = SourceRows(corpus, read, options, warnings.append) if folder else None

    with extending(key) as secret:
        if public_value is not None:
            issued = _with_value(secret, marking, recipients, plain_value(public_value), bool(chosen or families))
        else:
            issued = _committed(secret, marking, warnings.append)
        output = Output(folder, COMMAND, inputs=[corpus]) if folder else None
        if output:
            output.check(_place(name, file) for name in issued for file in (MARKED, COMMITMENT))

    # The key is on disk by now, so no copy can exist without it.
    issues, copies, contents = [], [], {}
    for name, commitment in issued.items():
        issues.append(IssuedCopy(name, commitment, str(folder / _place(name, MARKED)) if folder else None))
        if rows and folder:
            texts = _texts(secret.markings[commitment].sentences, secret.copy(commitment, name))
            copies.append(texts)
            contents[_place(name, MARKED)] = rows.with_texts(texts, (folder / _place(name, MARKED)).parent)
            contents[_place(name, COMMITMENT)] = f"{commitment}\n".encode()
    if output:
        output.write(contents)

    first = issues[0].commitment
    made = sum(len(each.recipients) for each in secret.markings.values() if each.corpus == marking.corpus)
    sentences = secret.markings[first].sentences
    # The costs must be known before the commitment fixes the places.
    costs = _costs(read, copies or [_all_respelt(sentences)], language)
    figures = [*_counts(read, sentences, made, warnings.append), *costs]
    return MarkingResult(
        COMMAND,
        tuple(figures),
        corpora=(summary(read),),
        warnings=tuple(warnings),
        settings={"key": str(key), "free_under": chosen, "families": list(map(str, families)), "language": language},
        provenance=provenance(),
        copies=tuple(issues),
        draw=secret.markings[first].draw,
        public_value=secret.values.get(first),
    )


def _check_arguments(
    key: Path,
    out: Path | None,
    recipients: Sequence[str],
    draw: str | None,
    value: str | None,
    free_under: Sequence[str],
) -> None:
    if draw is None and out is None:
        raise InputError("Give --out, the folder for the marked references.")
    if draw is not None and (out is not None or value is not None):
        raise InputError(
            "--commit-to only commits. Publish the commitment, and give --public-value and --out after the draw."
        )
    if draw is not None and not draw.strip():
        raise InputError("--commit-to is empty. Say which public random value will be used, and when it is drawn.")
    if value is not None and len(plain_value(value)) < MIN_VALUE_CHARACTERS:
        raise InputError(
            f"--public-value has fewer than {MIN_VALUE_CHARACTERS} letters and digits, so it could have been foreseen. "
            "Give all of a value such as a randomness beacon's."
        )
    if out is not None and key.resolve().is_relative_to(out.resolve()):
        raise InputError(f"The key {key} would be inside {out}, which is to be published. Keep it in another folder.")
    if unknown := [name for name in free_under if name not in ("fair", *OTHER_NORMALIZERS)]:
        raise InputError(f"--free-under {unknown[0]}: use {listed(OTHER_NORMALIZERS, 'or')}.")
    folded = [name.casefold() for name in recipients]
    for name in recipients:
        if (
            not _RECIPIENT.fullmatch(name)
            or folded.count(name.casefold()) > 1
            or name.casefold() in (MARKED, COMMITMENT)
        ):
            raise InputError(
                f"A recipient can't be called {name!r}. Give each its own name of letters, digits, spaces and hyphens."
            )


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _sentences(
    corpus: Corpus, language: str, free_under: Sequence[str], families: Sequence[str | Path]
) -> tuple[MarkableSentence, ...]:
    """Clips with the same reference share its marks, or they would teach a model both spellings."""
    finder = PlaceFinder([clip.reference for clip in corpus.clips], free_under, families)
    alike = defaultdict(list)
    for clip in sorted(corpus.clips, key=lambda clip: clip.id):
        alike[as_written(clip.reference), clip.language or language].append(clip)
    sentences = []
    for (_, own_language), clips in alike.items():
        if places := finder.places(clips[0].reference, own_language):
            ids = tuple(clip.id for clip in clips)
            sentences.append(MarkableSentence(str(clips[0].reference), own_language, places, ids))
    if not sentences:
        raise InputError(
            f"{corpus.name} has no word with two spellings that score the same, so it can't carry a mark. "
            "Check --language, or list pairs of your own with --families."
        )
    return tuple(sentences)


def _committed(key: MarkKey, wanted: Marking, warn: Warn) -> dict[str | None, str]:
    """Each recipient's commitment. Those that have one for this corpus keep it, and the rest share a new one."""
    earlier: dict[str | None, tuple[str | None, str]] = {}
    for commitment, marking in key.markings.items():
        is_same = (marking.corpus, marking.options) == (wanted.corpus, wanted.options)
        if is_same and wanted.draw in (None, marking.draw):
            earlier |= {name and name.casefold(): (name, commitment) for name in marking.recipients}
    issued = dict(earlier[folded] for name in wanted.recipients if (folded := name and name.casefold()) in earlier)
    if wanted.draw is None and (waiting := next(filter(key.is_waiting, issued.values()), None)):
        raise InputError(
            f"The key is committed to a public value: {key.markings[waiting].draw}. Give it with --public-value."
        )
    if new := tuple(name for name in wanted.recipients if (name and name.casefold()) not in earlier):
        wanted = replace(wanted, recipients=new)
        if any(_is_reissue(wanted, marking) for marking in key.markings.values()):
            warn(_REDRAWN)
        issued |= dict.fromkeys(new, key.add(wanted))
    return issued


def _is_reissue(new: Marking, old: Marking) -> bool:
    """Whether someone has a copy of some of these clips already."""
    first, second = ({(sentence.clips, sentence.text) for sentence in each.sentences} for each in (new, old))
    return not set(new.recipients).isdisjoint(old.recipients) and not first.isdisjoint(second)


def _with_value(
    key: MarkKey, wanted: Marking, recipients: Sequence[str], value: str, has_options: bool
) -> dict[str | None, str]:
    """The copies of the commitment that the value is for. The recipients and the options were fixed by then."""
    drawn = [each for each, marking in key.markings.items() if marking.corpus == wanted.corpus and marking.draw]
    if not drawn:
        raise InputError(
            "The key has no commitment to a public value for these references. Run the command with --commit-to first, "
            "before the value is drawn, and don't change the references after that."
        )
    if has_options and not (drawn := [each for each in drawn if key.markings[each].options == wanted.options]):
        raise InputError(
            "The commitment fixed the places, with another --free-under or --families. Leave those options out, "
            "or commit again to a later value."
        )
    for name in recipients:
        drawn = [each for each in drawn if name in key.markings[each].recipients]
        if not drawn:
            raise InputError(f"No one commitment names all these recipients. Commit to {name} first, with --commit-to.")
    fitting = [each for each in drawn if key.values.get(each) == value] or list(filter(key.is_waiting, drawn))
    if not fitting:
        raise InputError("The key has another public value for these references, which can't be changed. Check yours.")
    if len(fitting) > 1:
        raise InputError(
            "Several commitments wait for a value. Say which this one is for with --recipient, or use a new key."
        )
    key.values[fitting[0]] = value
    return dict.fromkeys(recipients or key.markings[fitting[0]].recipients, fitting[0])


def _place(recipient: str | None, name: str) -> str:
    return f"{recipient}/{name}" if recipient else name


def _texts(sentences: Sequence[MarkableSentence], copy: MarkedCopy) -> dict[str, str]:
    texts: dict[str, str] = {}
    for sentence, choices in zip(sentences, copy.choices, strict=True):
        texts |= dict.fromkeys(sentence.clips, sentence.spelt(choices))
    return texts


def _all_respelt(sentences: Sequence[MarkableSentence]) -> dict[str, str]:
    """The costliest copy that any key could make."""
    choices = []
    for sentence in sentences:
        choices.append(tuple(1 - sentence.choice_at(place) for place in sentence.places))
    return _texts(sentences, MarkedCopy(None, choices))


def _counts(corpus: Corpus, sentences: Sequence[MarkableSentence], copies: int, warn: Warn) -> Iterator[Estimate]:
    places = [place for sentence in sentences for place in sentence.places]
    yield _share("marked_clips", corpus, sum(len(sentence.clips) for sentence in sentences), len(corpus.clips))
    yield _share("surviving_marks", corpus, sum(map(survives, places)), len(places))
    for family, count in Counter(place.family for place in places).most_common():
        yield _share("marks", corpus, count, len(places), family)
    for level in LEVELS:
        share = smallest_known_share(len(places), level / copies)
        yield Estimate(
            "detectable_exposure", "", corpus.name, 0, len(places), share, None, None, group=f"p < {level:g}"
        )
        if share is None and level == PROOF_ALPHA:
            template = "With {marks:#mark}, not even a model that repeats them all can be flagged. Mark more clips."
            warn(Message("too_few_marks", template, marks=len(places)))


def _costs(corpus: Corpus, copies: Sequence[dict[str, str]], language: str) -> Iterator[Estimate]:
    """The words in which the costliest copy differs from the references. No model's errors can change by more."""
    for name in ("fair", *OTHER_NORMALIZERS):
        normalizer = get_normalizer(name, language)
        words, changed = 0, [0] * len(copies)
        for clip in corpus.clips:
            own, reference = normalizer.for_language(clip.language), str(clip.reference)
            words += len(own.words(reference))
            for number, texts in enumerate(copies) if clip.id in copies[0] else ():
                changed[number] += compare(reference, texts[clip.id], own).counts().errors
        yield _share("wer_cost", corpus, max(changed), words, name)


def _share(measure: str, corpus: Corpus, count: int, total: int, group: str | None = None) -> Estimate:
    return Estimate(measure, "", corpus.name, count, total, count / total if total else None, None, None, group=group)
