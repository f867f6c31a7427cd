"""Find one test set under several names, so that it counts once.

A name is only a folder's or a file's. Two sets are one if they have the same references, unless the models' errors
show them to be two recordings of one text. A vault releases no digest of its references, and release 56e0eef stored
none. There, it takes the same number of clips, and the same errors in the same number of words for each shared model.

A normaliser rewrites many references, so such a copy is known by the rest. Its rates can't stand beside the original's.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from earwitness.core.errors import InputError
from earwitness.core.messages import Message, Warn
from earwitness.features.leaderboard.sources import Contribution
from earwitness.pipeline.summary import share_in_common

REWRITTEN_SHARE = 0.25
"""Raw and normalised LibriSpeech test-clean share 0.56 of their references, and different sets next to none."""
REWRITTEN_SIZE = 0.9
"""A normalised copy lacks the clips whose references became empty."""


@dataclass(slots=True)
class _SetProfile:
    """All that the results say of one name at one size. `totals` are errors and words, by normaliser and model."""

    name: str
    clips: int
    digests: set[str] = field(default_factory=set)
    sketch: str = ""
    totals: dict[tuple[str, str], tuple[int, int]] = field(default_factory=dict)


def other_names(
    sources: Sequence[Contribution], private: Collection[str], distinct: Collection[str], warn: Warn
) -> dict[str, str]:
    """Give the name that is kept, for each other name of a set. A `distinct` name is never taken for another's."""
    profiles = [profile for profile in _profiles(sources) if profile.name not in distinct]
    sharing = {profile.name: {profile.name} for profile in profiles}
    for one, other in combinations(profiles, 2):
        if one.name == other.name:
            continue
        _check_not_rewritten(one, other)
        if _are_one(one, other, private, warn):
            names = sharing[one.name] | sharing[other.name]
            sharing.update(dict.fromkeys(names, names))

    models: Counter[str] = Counter()
    for profile in profiles:
        models[profile.name] += len({model for _, model in profile.totals})
    order = list(sharing)
    kept_names = {}
    for name, names in sharing.items():
        # A set that is private under any name stays private. Otherwise the name that most models have is kept.
        kept = min(names, key=lambda each: (each not in private, -models[each], order.index(each)))
        if kept != name:
            kept_names[name] = kept
            template = (
                "{name} is the same test set as {kept}, so it counts once, under that name. "
                "If they are different recordings of one text, pass --distinct {name}."
            )
            warn(Message("same_set_counted_once", template, name=name, kept=kept))
    return kept_names


def _profiles(sources: Sequence[Contribution]) -> list[_SetProfile]:
    profiles: dict[tuple[str, int], _SetProfile] = {}
    for source in sorted(sources, key=lambda source: source.entry is not None):
        own = {}
        for corpus in source.result.corpora:
            profile = profiles.setdefault((corpus.name, corpus.clips), _SetProfile(corpus.name, corpus.clips))
            if corpus.references_sha256:
                profile.digests.add(corpus.references_sha256)
            if corpus.references_sketch and not corpus.held_out:
                profile.sketch = corpus.references_sketch
            own[corpus.name] = profile
        for row in source.result.estimates:
            is_overall = row.measure == "wer" and row.group is None and row.condition == "original"
            if is_overall and row.corpus in own and row.denominator and not row.excluded:
                own[row.corpus].totals.setdefault((source.normalizer, row.model), (row.numerator, row.denominator))
    return list(profiles.values())


def _check_not_rewritten(one: _SetProfile, other: _SetProfile) -> None:
    fewer, more = sorted((one.clips, other.clips))
    is_alike = fewer >= REWRITTEN_SIZE * more and share_in_common(one.sketch, other.sketch) >= REWRITTEN_SHARE
    if is_alike and one.digests and other.digests and one.digests.isdisjoint(other.digests):
        raise InputError(
            f"{one.name} and {other.name} look like one test set in two forms, such as raw and normalised: many of "
            "their references are the same. It would count twice in the average. Leave one out, or score every model "
            f"against one --reference. If they are different sets, pass --distinct {other.name}."
        )


def _are_one(one: _SetProfile, other: _SetProfile, private: Collection[str], warn: Warn) -> bool:
    if one.clips != other.clips:
        return False
    agreeing, differing = _compared(one.totals, other.totals)
    if not (one.digests and other.digests):
        is_alike = bool(agreeing and not differing)
        if is_alike and (one.name in private) != (other.name in private):
            # Equal totals are too little to take a public set off the page.
            template = (
                "Every model has the same errors on {one} and on {other}, although only one of them is private. "
                "If they are one test set, it counts twice with the private sets: leave one out."
            )
            warn(Message("private_set_looks_public", template, one=one.name, other=other.name))
            return False
        return is_alike

    if one.digests.isdisjoint(other.digests):
        return False
    if agreeing and differing:
        raise InputError(
            f"{one.name} and {other.name} have the same references, and {agreeing[0]} has the same WER on both, but "
            f"{differing[0]} has not. If they are one test set, remove one of its results. If they are different "
            f"recordings of one text, pass --distinct {other.name}."
        )
    if differing:
        template = (
            "{one} and {other} have the same references but different WERs, so they count as two recordings of one "
            "text. If they are one test set, leave one out."
        )
        warn(Message("same_text_counted_twice", template, one=one.name, other=other.name))
    return not differing


def _compared(
    one: Mapping[tuple[str, str], tuple[int, int]], other: Mapping[tuple[str, str], tuple[int, int]]
) -> tuple[list[str], list[str]]:
    """The models with the same totals on both, and those with different ones. A perfect score shows nothing."""
    agreeing, differing = [], []
    for (normalizer, model), (errors, words) in one.items():
        theirs = other.get((normalizer, model))
        if theirs == (errors, words) and errors:
            agreeing.append(model)
        elif theirs and theirs != (errors, words):
            differing.append(model)
    return agreeing, differing
