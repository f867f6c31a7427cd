"""Turn a model's leanings into weighted guesses at the key's choices. No choice is read, so any weights are fair.

A model that always writes "Mr" tells nothing by writing it once more, and much by writing "mister". So a guess is the
departure from the model's own habit with that word, and weighs as much as it departs.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from statistics import median

from earwitness.core.marks import MarkableSentence
from earwitness.probes.marks.leanings import MarkId

PRIOR_USES = 2
"""The habit with a rare word is taken from its family, which counts as this many uses of it."""
LARGEST_DEPARTURE = 2.0
"""That of a transcript from a fixed habit. A likelihood's is cut off there too, so that no one mark dominates."""
STEPS = 4
"""Weights are whole numbers, with this many to a departure of 1."""


def departures(amounts: Mapping[MarkId, float], sentences: Sequence[MarkableSentence]) -> dict[MarkId, float]:
    """Each leaning, less the model's usual one at the other marks of the same word."""
    places = {mark: sentences[mark[0]].places[mark[1]] for mark in amounts}
    groups: dict[Hashable, list[float]] = defaultdict(list)
    for mark, place in places.items():
        groups[place.family].append(amounts[mark])
        groups[place.forms].append(amounts[mark])
    totals = {group: sum(own) for group, own in groups.items()}

    found = {}
    for mark, place in places.items():
        amount = amounts[mark]
        in_family = (totals[place.family] - amount) / len(groups[place.family])
        habit = (totals[place.forms] - amount + PRIOR_USES * in_family) / (len(groups[place.forms]) - 1 + PRIOR_USES)
        found[mark] = amount - habit
    return found


def on_one_scale(found: Mapping[MarkId, float], sentences: Sequence[MarkableSentence]) -> dict[MarkId, float]:
    """Margins in nats vary more in some families than in others, so each is divided by its family's usual size."""
    families = {mark: sentences[mark[0]].places[mark[1]].family for mark in found}
    sizes = defaultdict(list)
    for mark, family in families.items():
        sizes[family].append(abs(found[mark]))
    usual = {family: median(own) for family, own in sizes.items()}
    return {mark: found[mark] / (usual[family] or 1.0) for mark, family in families.items()}


def weights(found: Mapping[MarkId, float]) -> dict[MarkId, int]:
    """A positive weight guesses the second spelling."""
    limit = LARGEST_DEPARTURE
    return {mark: round(STEPS * max(-limit, min(amount, limit))) for mark, amount in found.items()}
