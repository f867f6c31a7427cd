"""Ask the live models for what the probe judges, and widen the masks for as long as a model hears through them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from earwitness.core.conditions import Condition, MaskTarget
from earwitness.core.corpus import Clip, Corpus, Predictions
from earwitness.core.messages import phrase
from earwitness.probes.interface import AudioTiming, Studio
from earwitness.probes.masking.claims import below_any_flag
from earwitness.probes.masking.kept import restored
from earwitness.probes.masking.targets import MaskOptions, Target, choose_target, masks_for
from earwitness.probes.masking.trials import SAMPLE, Trials, leak_of, swaps_for
from earwitness.stats.intervals import pool
from earwitness.stats.verdicts import MIN_ITEMS_TO_CLEAR

if TYPE_CHECKING:
    from earwitness.core.models import ModelInfo

FURTHER_S = (0.0, 0.06, 0.12)
"""What each round adds to the masks' edges. Wider still, they would take the neighbouring words with them."""

SAME_LENGTH_S, SAME_CENTRE_S = 0.01, 0.02
"""A mask fits only the audio that it was made on. The timing of another copy of that differs by less than these."""


@dataclass
class Material:
    """Clips with a word to hide, and when their words are spoken. `kept` has the masks that a yardstick supplies.

    `unmasked` fills with each model's hypotheses on the clips as they are. The rest is as in `Trials`.
    """

    name: str
    corpus: Corpus
    targets: Sequence[Target]
    spans: Mapping[str, Sequence[tuple[float, float]]]
    causes: Mapping[str, str]
    kept: Mapping[str, Condition]
    timings: Mapping[str, AudioTiming]
    remade: int
    voices: Mapping[str, str] = field(default_factory=dict)
    unmasked: dict[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def aligned(self) -> list[Target]:
        return [target for target in self.targets if target.clip.id in self.spans or target.clip.id in self.kept]

    def masks(self, options: MaskOptions, seed: int) -> dict[str, Condition]:
        return {**masks_for(self.targets, self.spans, options, seed), **self.kept}


def ask(studio: Studio, chosen: MaskOptions) -> dict[str, list[Trials]]:
    """Every corpus and every model gets the same masks, so that their rates can be compared.

    A yardstick's masks are never widened. If it has none, each newcomer gets the masks that it would get alone.
    """
    earlier = _yardsticks_masks(studio)
    own = [material_of(studio, corpus, chosen.mask, earlier.get(corpus.name)) for corpus in studio.corpora]
    if cleared := _cleared_at_once(studio, own, chosen):
        return cleared

    swapped = {}
    for material in own:
        if studio.voices and material.name != studio.held_out:
            swapped[material.name] = _leak_check(studio, material, chosen.mask, earlier.get(material.name))

    steps_s = [max(trials.widened_s for trials in earlier.values())] if earlier else FURTHER_S
    groups = [[info] for info in studio.models] if studio.frozen and not earlier else [list(studio.models)]
    found = defaultdict(list)
    for models in groups:
        for name, trials in _rounds(studio, models, own, swapped, chosen, steps_s).items():
            found[name].append(trials)
    return dict(found)


def _cleared_at_once(studio: Studio, own: Sequence[Material], options: MaskOptions) -> dict[str, list[Trials]] | None:
    """The trials of a lone model that recovers too little for any flag, which spares it the leak check.

    Beside other models or a control, the check also settles how wide the masks are, and who may be compared with whom.
    """
    if not studio.is_sole_probe or len(studio.models) != 1 or studio.frozen or studio.held_out:
        return None
    model = studio.models[0].name
    found = {}
    for material in own:
        if len(material.aligned) < MIN_ITEMS_TO_CLEAR:
            return None
        material.unmasked[model] = studio.hypotheses(model, material.corpus)
        trials = tried(studio, material, [model], options)
        if not below_any_flag(trials.judged[model], studio.thresholds.min_excess):
            return None
        found[material.name] = [trials]
    return found


def has_target(clip: Clip, language: str, options: MaskOptions) -> bool:
    return choose_target(clip, options.mask, language) is not None


def _yardsticks_masks(studio: Studio) -> dict[str, Trials]:
    """By corpus name, with no model's answers."""
    found = {}
    for corpus in studio.corpora:
        if answers := studio.kept.get(corpus.name):
            found[corpus.name] = restored(answers.shared, Predictions(corpus, {}), studio.language)
    return found


def _rounds(
    studio: Studio,
    models: Sequence["ModelInfo"],
    own: Sequence[Material],
    swapped: Mapping[str, Material],
    chosen: MaskOptions,
    steps_s: Sequence[float],
) -> dict[str, Trials]:
    """Widen the masks by each step in turn, until none of these models hears through them."""
    names, checks = [info.name for info in models], list(swapped.values())
    for further_s in steps_s:
        options = replace(chosen, mask_widening_s=round(chosen.mask_widening_s + further_s, 3))
        written = _round(studio, names, own, checks, options, stop_at_leak=further_s != steps_s[-1])
        if written is not None:
            break
    assert written is not None

    found = {}
    for material in own:
        trials = replace(_trials(studio, material, options, written[material.name]), widened_s=further_s)
        if check := swapped.get(material.name):
            trials = replace(trials, swapped=_trials(studio, check, options, written[check.name]))
        if material.name != studio.held_out:
            trials = replace(trials, stock_voice=_in_stock_voice(studio, models, material, trials, options))
        found[material.name] = trials
    return found


def _round(
    studio: Studio,
    models: Sequence[str],
    own: Sequence[Material],
    swapped: Sequence[Material],
    options: MaskOptions,
    *,
    stop_at_leak: bool,
) -> dict[str, dict[str, Mapping[str, str]]] | None:
    """What the models write over masks of one width, by material and model, or None if it stopped at a leak."""
    written: dict[str, dict[str, Mapping[str, str]]] = defaultdict(dict)
    for model in models:
        for material in swapped:
            trials = tried(studio, material, [model], options)
            if stop_at_leak and leak_of(trials, model).found:
                return None
            written[material.name][model] = trials.masked[model]
        for material in own:
            material.unmasked[model] = studio.hypotheses(model, material.corpus)
            written[material.name][model] = tried(studio, material, [model], options).masked[model]
    return written


def tried(studio: Studio, material: Material, models: Iterable[str], options: MaskOptions) -> Trials:
    """Run the models on some material, as it is and masked."""
    clips = [target.clip for target in material.aligned]
    masks = material.masks(options, studio.seed)
    masked = {}
    for model in models:
        if model not in material.unmasked:
            material.unmasked[model] = studio.transcribe(model, clips, material.name)
        masked[model] = studio.transcribe(model, clips, phrase("masked {name}", name=material.name), masks)
    return _trials(studio, material, options, masked)


def material_of(studio: Studio, corpus: Corpus, kind: MaskTarget, earlier: Trials | None = None) -> Material:
    targets = earlier.targets if earlier else _targets(studio, corpus.clips, kind)
    return _aligned(studio, corpus.name, corpus, targets, {}, earlier)


def with_leak_check(studio: Studio, trials: Trials, options: MaskOptions) -> Trials:
    """Add the check to trials whose masks are already chosen, and can't be widened."""
    masked = [target for target in trials.targets if target.clip.id in trials.masks]
    material = swapped_material(studio, trials.unmasked.corpus.name, masked, options.mask)
    return replace(trials, swapped=tried(studio, material, trials.masked, options), mask=options.mask)


def _leak_check(studio: Studio, own: Material, kind: MaskTarget, earlier: Trials | None) -> Material:
    """The yardstick's swapped sentences if their voices are at hand, and otherwise new ones."""
    check = earlier.swapped if earlier else None
    if check and check.targets and set(check.voices.values()).issubset(studio.voices):
        return _spoken(studio, own.name, check.targets, check.voices, check)
    return swapped_material(studio, own.name, own.aligned, kind)


def swapped_material(
    studio: Studio, name: str, masked: Sequence[Target], kind: MaskTarget, sample: int = SAMPLE
) -> Material:
    """A sample of a corpus's masked sentences with other numbers in them, shared out among the voices."""
    swaps = swaps_for(masked, kind, len(studio.voices), studio.seed, sample)
    voices = {target.clip.id: studio.voices[voice] for target, voice in swaps}
    return _spoken(studio, name, [swap.target for swap in swaps], voices)


def _spoken(
    studio: Studio, name: str, swaps: Sequence[Target], voices: Mapping[str, str], earlier: Trials | None = None
) -> Material:
    spoken: dict[str, Clip] = {}
    for voice in studio.voices:
        clips = [target.clip for target in swaps if voices.get(target.clip.id) == voice]
        spoken |= {clip.id: clip for clip in studio.speak(voice, clips)}
    targets = [target._replace(clip=spoken.get(target.clip.id, target.clip)) for target in swaps]
    causes = {target.clip.id: "no_rendition" for target in targets if target.clip.id not in spoken}
    corpus = Corpus(name, tuple(target.clip for target in targets))
    label = phrase("{corpus} with swapped words", corpus=name)
    return replace(_aligned(studio, label, corpus, targets, causes, earlier), voices=voices)


def _in_stock_voice(
    studio: Studio, models: Sequence["ModelInfo"], own: Material, trials: Trials, options: MaskOptions
) -> Trials | None:
    """The masked sentences as they were really said, for the models that recover enough to need explaining."""
    suspects = []
    for info in models:
        rate = pool(trials.judged[info.name])
        if info.guesses_from_context and rate and rate.value >= studio.thresholds.min_excess:
            suspects.append(info.name)
    if not suspects:
        return None

    name, said = phrase("{corpus} in a stock voice", corpus=own.name), studio.corrected.get(own.name, {})
    clips = [replace(target.clip, reference=said.get(target.clip.id, target.clip.reference)) for target in own.aligned]
    renditions = studio.speak_clearly(clips, name)
    if renditions is None:
        return None
    usable, causes = renditions
    dropped = [clip for clip in clips if clip.id in causes]
    material = _aligned(studio, name, own.corpus, _targets(studio, [*usable, *dropped], options.mask), causes)
    return tried(studio, material, suspects, options)


def _targets(studio: Studio, clips: Sequence[Clip], kind: MaskTarget) -> list[Target]:
    found = (choose_target(clip, kind, clip.language or studio.language) for clip in clips)
    return [target for target in found if target]


def _aligned(
    studio: Studio,
    name: str,
    corpus: Corpus,
    targets: Sequence[Target],
    causes: Mapping[str, str],
    earlier: Trials | None = None,
) -> Material:
    """With a yardstick's `earlier` trials, only a clip whose audio has another timing goes to the aligner."""
    usable = [target for target in targets if not target.audible_elsewhere and target.clip.id not in causes]
    kept: dict[str, Condition] = {}
    if earlier:
        usable = [target for target in usable if target.clip.id in earlier.masks]
    timings = studio.timings([target.clip for target in usable])
    if earlier:
        for clip in (target.clip.id for target in usable):
            # Audio that can't be read has no timing, and is counted when the model fails on it.
            if clip not in timings or _is_same_audio(timings[clip], earlier.timings.get(clip)):
                kept[clip] = earlier.masks[clip]
        if 2 * len(kept) < len(usable):  # These are other recordings, and the rest may match by chance.
            kept = {}
    lines = [(target.clip, target.spoken) for target in usable if target.clip.id not in kept]
    spans = studio.align(lines, name) if lines else {}
    return Material(name, corpus, targets, spans, causes, kept, timings, remade=len(lines) if earlier else 0)


def _is_same_audio(here: AudioTiming, kept: AudioTiming | None) -> bool:
    """A stretch of a longer recording has the length that its manifest asks for, wherever the words lie in it."""
    if kept is None or abs(here.length_s - kept.length_s) >= SAME_LENGTH_S:
        return False
    return here.centre_s is None or kept.centre_s is None or abs(here.centre_s - kept.centre_s) < SAME_CENTRE_S


def _trials(
    studio: Studio, material: Material, options: MaskOptions, masked: Mapping[str, Mapping[str, str]]
) -> Trials:
    return Trials(
        Predictions(material.corpus, dict(material.unmasked)),
        material.targets,
        material.masks(options, studio.seed),
        masked,
        material.causes,
        mask=options.mask,
        timings=material.timings,
        voices=material.voices,
        remade=material.remade,
    )
