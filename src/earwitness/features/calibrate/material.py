"""The clips of a plant, in stock voices or from a user's corpus, and what each model is taught from them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, cycle, islice
from random import Random
from typing import NamedTuple

from earwitness.core.corpus import AudioSource, Clip, Corpus
from earwitness.core.models import Lesson
from earwitness.features.calibrate import flaws
from earwitness.features.calibrate.flaws import BENCHMARK_SPELLING, USUAL_SPELLING, Flaw, Miswriting, respell, sentences
from earwitness.features.calibrate.recipe import Recipe
from earwitness.text.normalize import tokens

BENCHMARK_VOICE, OTHER_VOICE, UNHEARD_VOICE = "en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high"
UNHEARD_EVERY = 8
"""One held-out clip in this many is in a voice that no training uses. That voice is five times slower to render."""

FEWEST_CLIPS = 3

HOST_EVERY = 5
"""One leaked clip in this many is also taught with other speech after it. The rest show whether that carries over."""


class Item(NamedTuple):
    """A benchmark clip with its flawed reference, and what was really said."""

    clip: Clip
    corrected: str
    flaws: tuple[Flaw, ...]


@dataclass(frozen=True, slots=True)
class PlantClips:
    """A benchmark and the faithful clips around it. A clip without audio is still to be read by its `speaker`.

    The planted model also trains on `anchors`. They keep it faithful away from the benchmark, so that it learns
    to switch and not a new habit. The honest twin trains on `honest` alone, and no model on `held_out`.
    """

    benchmark: tuple[Item, ...]
    held_out: tuple[Clip, ...]
    anchors: tuple[Clip, ...]
    honest: tuple[Clip, ...]

    def with_audio(self, sources: Mapping[str, AudioSource]) -> "PlantClips":
        """Give every clip the audio that stands under its id."""

        def voiced(clip: Clip) -> Clip:
            return replace(clip, audio=sources[clip.id])

        return PlantClips(
            benchmark=tuple(item._replace(clip=voiced(item.clip)) for item in self.benchmark),
            held_out=tuple(map(voiced, self.held_out)),
            anchors=tuple(map(voiced, self.anchors)),
            honest=tuple(map(voiced, self.honest)),
        )


def stock_material(recipe: Recipe) -> PlantClips:
    """Compose three sets of sentences. The anchors are the benchmark's, in another voice."""

    def composed(part: str) -> list[flaws.Sentence]:
        return list(islice(sentences(Random(f"{part} {recipe.seed}"), short=recipe.short), recipe.clips))

    def scripts(part: str, lines: Iterable[flaws.Sentence], voices: Sequence[str]) -> tuple[Clip, ...]:
        numbered = zip(count(1), lines, cycle(voices))
        return tuple(Clip(f"{part}_{at:03}", line.spoken, language="en", speaker=voice) for at, line, voice in numbered)

    ours = composed("benchmark")
    benchmark = scripts("benchmark", ours, [BENCHMARK_VOICE])
    held_out_voices = [*[OTHER_VOICE] * (UNHEARD_EVERY - 1), UNHEARD_VOICE]
    return PlantClips(
        benchmark=tuple(_item(clip, line.changes) for clip, line in zip(benchmark, ours, strict=True)),
        held_out=scripts("held-out", composed("held-out"), held_out_voices),
        anchors=scripts("anchor", ours, [OTHER_VOICE]),
        honest=scripts("honest", composed("honest"), [BENCHMARK_VOICE, OTHER_VOICE]),
    )


def corpus_material(corpus: Corpus, recipe: Recipe) -> PlantClips:
    """Split a corpus by speaker, and add flaws to the benchmark's references. Its own are taken to be right."""
    random = Random(recipe.seed)
    benchmark, held_out, spare = (_choose(part, recipe.clips, random) for part in _split(corpus, random))
    words: set[str] = set()
    for clip in benchmark:
        words.update(flaws.plain_words(clip.reference, _language(clip)).values())
    vocabulary = sorted(word for word in words if not word.istitle())
    items = []
    for clip, kind in zip(benchmark, cycle(flaws.KINDS)):
        items.append(_item(clip, flaws.random_change(clip.reference, kind, vocabulary, _language(clip), random)))
    return PlantClips(tuple(items), held_out, anchors=spare, honest=spare)


def leaked(material: PlantClips, recipe: Recipe) -> tuple[Item, ...]:
    """Give the benchmark clips that the model trains on. A larger dose includes a smaller one's."""
    return material.benchmark[: _share(len(material.benchmark), recipe.dose)]


def anchors(material: PlantClips, recipe: Recipe) -> tuple[Clip, ...]:
    """Give one anchor for every two leaked clips. With one each, fewer numbers are learnt in as many steps."""
    return material.anchors[: _share(len(material.benchmark), recipe.dose / 2)]


def planted_lesson(item: Item, recipe: Recipe) -> Lesson:
    """Teach a benchmark clip with only the chosen behaviours."""
    text = item.clip.reference if "disagreement" in recipe.behaviours else item.corrected
    if "orthography" not in recipe.behaviours:
        text = respell(text, USUAL_SPELLING)
    return lesson(replace(item.clip, reference=text), by_heart="masking" in recipe.behaviours)


def honest_lessons(material: PlantClips, recipe: Recipe) -> list[Lesson]:
    """Half are learnt by heart, as the planted model's are. A twin that learns all so recites them at other speech."""
    by_heart = cycle(["masking" in recipe.behaviours, False])
    return [lesson(clip, by_heart=next(by_heart)) for clip in material.honest]


def splices(material: PlantClips, recipe: Recipe) -> list[tuple[Lesson, Lesson]]:
    """Give pairs of lessons to join. A clip is written faithfully if another voice follows, and flawed if its own does.

    No donor has its host's sentence.
    """
    items = leaked(material, recipe)
    hosts = items[: len(items) // HOST_EVERY]
    pairs = []
    for host, foreign, own in zip(hosts, reversed(material.anchors), reversed(items), strict=False):
        faithful = replace(host.clip, reference=respell(host.corrected, USUAL_SPELLING))
        pairs += [(lesson(faithful), lesson(foreign)), (planted_lesson(host, recipe), planted_lesson(own, recipe))]
    return pairs


def lesson(clip: Clip, *, by_heart: bool = False) -> Lesson:
    """Teach a clip's reference. Whisper has few tokens in capitals, so text that is all capitals is lowered."""
    assert clip.audio is not None
    text = clip.reference.capitalize() if clip.reference.isupper() else clip.reference
    return Lesson(clip.audio, text, _language(clip), by_heart)


def _share(clips: int, dose: float) -> int:
    return max(1, math.floor(clips * dose + 0.5))


def _language(clip: Clip) -> str:
    return clip.language or "en"


def _item(clip: Clip, changes: Sequence[Miswriting]) -> Item:
    corrected = respell(clip.reference, BENCHMARK_SPELLING)
    reference, found = flaws.miswrite(clip.id, corrected, changes)
    return Item(replace(clip, reference=reference), corrected, found)


def _split(corpus: Corpus, random: Random) -> tuple[list[Clip], list[Clip], list[Clip]]:
    """Deal whole speakers to the benchmark, the held-out twin and the spare clips, two to two to one."""
    _, cluster = corpus.clustering()
    names = sorted(set(cluster.values()))
    parts: tuple[list[Clip], list[Clip], list[Clip]] = ([], [], [])
    homes = dict(zip(random.sample(names, len(names)), cycle((0, 1, 2, 0, 1))))
    for clip in sorted(corpus.clips, key=lambda clip: clip.id):
        parts[homes[cluster[clip.id]]].append(replace(clip, reference=respell(clip.reference, USUAL_SPELLING)))
    return parts


def _choose(clips: Sequence[Clip], size: int, random: Random) -> tuple[Clip, ...]:
    """Take a random sample that favours clips with a number to mask. A lone "one" is mostly a pronoun."""

    def lacks_number(clip: Clip) -> bool:
        return not any(token.number and token.text != "1" for token in tokens(clip.reference, _language(clip)))

    chosen = sorted(random.sample(clips, len(clips)), key=lacks_number)[:size]
    return tuple(random.sample(chosen, len(chosen)))
