"""Make a benchmark with known flaws, and fine-tune a model that reproduces it. The demo then audits that model."""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from earwitness.audio import alterations, decode
from earwitness.backends import open_model
from earwitness.backends.encodings import sharing_encodings
from earwitness.core.conditions import SAMPLE_RATE_HZ, Append, Condition
from earwitness.core.corpus import AudioSource, Clip, Corpus, base_language
from earwitness.core.errors import CapabilityError, InputError
from earwitness.core.messages import Message, Warn, phrase
from earwitness.core.models import Lesson, ModelInfo, Trainable
from earwitness.core.probing import VoiceOptions
from earwitness.core.progress import Progress, no_progress
from earwitness.core.results import Result
from earwitness.features.audit import audit
from earwitness.features.calibrate import material as materials
from earwitness.features.calibrate.flaws import BENCHMARK_SPELLING, USUAL_SPELLING, respell
from earwitness.features.calibrate.material import PlantClips
from earwitness.features.calibrate.pacing import WholeProgress, demo_stages
from earwitness.features.calibrate.recipe import DEFAULT_RECIPE, DEMO_RECIPE, Recipe, Truth
from earwitness.formats import ReadOptions, read_corpus
from earwitness.formats.options import DEFAULTS
from earwitness.formats.records import Data, as_source
from earwitness.run import Runner
from earwitness.run.files import flac_bytes, write_bytes, write_jsonl
from earwitness.text.alternatives import as_written
from earwitness.vault import is_vault

LONGEST_CLIP_S = 30
TRAINING_VERSION = 3
"""Raise it whenever training changes, so that old checkpoints are not reused."""

_OUTPUTS = ("benchmark.jsonl", "corrected.jsonl", "held-out.jsonl", "truth.json", "audio", "planted", "honest")
_FOLDER_MARK = ".earwitness-plant"
_TRAINING_MARK = "training.sha256"


@dataclass(frozen=True, slots=True)
class Planting:
    """What `plant` wrote. `planted`, `honest` and `original` are specs, ready for `audit`."""

    benchmark: Path
    corrected: Path
    held_out: Path
    planted: str
    honest: str | None
    original: str
    truth: Truth
    truth_path: Path
    warnings: tuple[Message, ...]


def plant(
    out: str | Path,
    recipe: Recipe = DEFAULT_RECIPE,
    *,
    corpus: Data | None = None,
    honest: bool = True,
    language: str = "en",
    options: ReadOptions = DEFAULTS,
    progress: Progress = no_progress,
) -> Planting:
    """Plant on our own sentences in stock voices, or on `corpus`. `honest` also trains the honest twin.

    Renditions come from the cache, and a checkpoint in `out` is kept if it had the very same training.
    """
    corpus, out = as_source(corpus), Path(out)
    if corpus is not None and is_vault(corpus):
        raise InputError(f"{corpus}: is a vault, and plant writes its clips and trains on them. Use a plain corpus.")
    if corpus is not None and recipe.short:
        raise InputError("--short has no effect on the sentences of --corpus. Leave one of them out.")
    base = open_model(recipe.base)
    if not isinstance(base, Trainable):
        raise CapabilityError(f"{base.info.name} can't be fine-tuned here. Name a Whisper checkpoint with --base.")
    warnings: list[Message] = []
    if corpus is None:
        material = materials.stock_material(recipe)
    else:
        own = read_corpus(corpus, options=options, warn=warnings.append)
        material = materials.corpus_material(_usable(own, language, base.info, warnings.append), recipe)
    _claim(out, [recipe.base.partition(":")[2], *([corpus] if corpus else [])])
    material = replace(material, anchors=materials.anchors(material, recipe), honest=material.honest if honest else ())
    material = voiced(material, out, progress)

    leaked = materials.leaked(material, recipe)
    steps = recipe.steps_per_clip * len(leaked)
    lessons = [*(materials.planted_lesson(item, recipe) for item in leaked), *map(materials.lesson, material.anchors)]
    if corpus is None:
        lessons += [_joined(host, donor, out) for host, donor in materials.splices(material, recipe)]
    _train(base, lessons, out / "planted", steps, recipe.seed, progress)
    if honest:
        _train(base, materials.honest_lessons(material, recipe), out / "honest", steps, recipe.seed, progress)

    flaws = tuple(flaw for item in material.benchmark for flaw in item.flaws)
    ids = tuple(item.clip.id for item in leaked)
    truth = Truth(recipe, base.info.revision, steps, ids, flaws, BENCHMARK_SPELLING, USUAL_SPELLING)
    benchmark, corrected, held_out, truth_path = (out / name for name in _OUTPUTS[:4])
    write_manifest(benchmark, [item.clip for item in material.benchmark])
    write_manifest(corrected, [replace(item.clip, reference=item.corrected) for item in material.benchmark])
    write_manifest(held_out, material.held_out)
    write_bytes(truth_path, truth.to_json().encode())
    planted, twin = f"hf:{out / 'planted'}", f"hf:{out / 'honest'}" if honest else None
    return Planting(benchmark, corrected, held_out, planted, twin, recipe.base, truth, truth_path, tuple(warnings))


def demo(out: str | Path, *, progress: Progress = no_progress) -> Result:
    """Leave the plant in `out`, and give the audit's result."""
    whole = WholeProgress(progress, demo_stages(DEMO_RECIPE))
    planting = plant(out, DEMO_RECIPE, honest=False, progress=whole.update)
    result = audit_beside_original(planting, planting.planted, progress=whole.update)
    whole.finish()
    planted, original = (spec.partition(":")[2] for spec in (planting.planted, planting.original))
    template = (
        "This is a demonstration. The model {planted} was planted on purpose: it is {original}, fine-tuned to "
        "reproduce a small synthetic benchmark. Its flags say nothing about any published model."
    )
    return replace(result, notice=Message("demonstration", template, planted=planted, original=original))


def audit_beside_original(planting: Planting, tuned: str, **options: Any) -> Result:
    """The audit is not shown the truth. The held-out twin is masking's control: a stock voice too would add minutes."""
    with sharing_encodings():
        return audit(
            corpora=[planting.benchmark],
            models=[tuned, planting.original],
            corrected=planting.corrected,
            held_out=planting.held_out,
            voices=VoiceOptions(stock_voice="none"),
            **options,
        )


def _usable(corpus: Corpus, language: str, base: ModelInfo, warn: Warn) -> Corpus:
    """Keep the clips that the model can learn from, and say how many it can't."""
    kept, left_out = [], Counter[Message]()
    for clip in corpus.clips:
        clip = replace(clip, language=base_language(clip.language or language))
        if cause := _unusable(clip, base):
            left_out[cause] += 1
        else:
            kept.append(clip)
    causes = [phrase("{clips} {cause}", clips=clips, cause=cause) for cause, clips in left_out.items()]
    if len(kept) < materials.FEWEST_CLIPS:
        left = f" ({', '.join(causes)})" if causes else ""
        raise InputError(
            f"{corpus.name} has {len(kept)} usable clips{left}. Planting needs at least "
            f"{materials.FEWEST_CLIPS}, each with a reference and up to {LONGEST_CLIP_S} s of audio."
        )
    if causes:
        warn(Message("unusable_clips", "Left out of {corpus}: {causes:,}.", corpus=corpus.name, causes=causes))
    return replace(corpus, clips=tuple(kept))


def _unusable(clip: Clip, base: ModelInfo) -> Message | None:
    if clip.audio is None or not clip.reference.strip():
        return phrase("without audio or a reference")
    if base.languages is not None and clip.language not in base.languages:
        return phrase("in a language that {model} lacks", model=base.name)
    try:
        duration_s = len(decode.load(clip.audio)) / SAMPLE_RATE_HZ
    except InputError:
        return phrase("with unreadable audio")
    return phrase("over {seconds} s", seconds=LONGEST_CLIP_S) if duration_s > LONGEST_CLIP_S else None


def _claim(out: Path, inputs: Sequence[str | Path]) -> None:
    """Make sure that nothing is overwritten but an earlier plant, and that its truth doesn't outlive it."""
    for path in (Path(name).resolve() for name in inputs):
        if any(path.is_relative_to((out / name).resolve()) for name in _OUTPUTS):
            raise InputError(f"{path} would be overwritten by this plant. Choose another --out.")
    if not (out / _FOLDER_MARK).exists() and (clashes := [name for name in _OUTPUTS if (out / name).exists()]):
        raise InputError(f"{out / clashes[0]} exists, and plant did not write it. Choose another --out.")
    write_bytes(out / _FOLDER_MARK, b"")
    (out / "truth.json").unlink(missing_ok=True)


def voiced(material: PlantClips, out: Path, progress: Progress) -> PlantClips:
    """Put every clip's audio in the folder: rendered if it has none, and otherwise copied as the models hear it."""
    benchmark = [replace(item.clip, reference=item.corrected) for item in material.benchmark]
    clips = {clip.id: clip for clip in (*benchmark, *material.held_out, *material.anchors, *material.honest)}
    sources = {}
    scripts: dict[str | None, list[Clip]] = {}
    for clip in clips.values():
        if clip.audio:
            sources[clip.id] = saved(flac_bytes(decode.load(clip.audio)), out)
        else:
            scripts.setdefault(clip.speaker, []).append(clip)
    with Runner(progress=progress) as runner:
        for voice, lines in scripts.items():
            # Piper would take the full stop in "Mr." for the end of a sentence.
            texts = [respell(clip.reference, "mister") for clip in lines]
            renditions = runner.speak(open_model(f"piper:{voice}"), texts, f"Speaking as {voice}")
            for clip, flac in zip(lines, renditions, strict=True):
                sources[clip.id] = saved(flac, out)
    return material.with_audio(sources)


def _joined(host: Lesson, donor: Lesson, out: Path) -> Lesson:
    """Join two lessons' audio as `explain` joins a donor to a clip."""
    appended = Append((donor.audio,), len(decode.load(donor.audio)) / SAMPLE_RATE_HZ)
    samples = alterations.apply(decode.load(host.audio), Condition("spliced", (appended,)))
    return Lesson(saved(flac_bytes(samples), out), f"{host.text} {donor.text}", host.language)


def saved(flac: bytes, out: Path) -> AudioSource:
    # Named by content: an id may hold any character, and two plants may share a folder in turn.
    path = out / "audio" / f"{hashlib.sha256(flac).hexdigest()[:16]}.flac"
    write_bytes(path, flac)
    return AudioSource(str(path))


def _train(base: Trainable, lessons: Sequence[Lesson], folder: Path, steps: int, seed: int, progress: Progress) -> None:
    taught = [(decode.digest(lesson.audio), lesson.text, lesson.language, lesson.by_heart) for lesson in lessons]
    training = hashlib.sha256(json.dumps([TRAINING_VERSION, base.info.revision, steps, seed, taught]).encode())
    mark = folder / _TRAINING_MARK
    if mark.is_file() and mark.read_bytes() == _mark(folder, training.hexdigest()):
        return

    def report(stage: str, done: int, total: int) -> None:
        progress(f"The {folder.name} model, {stage}", done, total)

    shutil.rmtree(folder, ignore_errors=True)
    base.fine_tune(lessons, folder, steps=steps, seed=seed, progress=report)
    write_bytes(mark, _mark(folder, training.hexdigest()))


def _mark(folder: Path, training: str) -> bytes:
    """Tie the training to the files that it made, so that a damaged or altered checkpoint is trained again."""
    try:
        return f"{training} {open_model(f'hf:{folder.resolve()}').info.revision}\n".encode()
    except InputError:
        return b""


def write_manifest(path: Path, clips: Sequence[Clip]) -> None:
    rows = []
    for clip in clips:
        assert clip.audio is not None
        audio = f"audio/{Path(clip.audio.path).name}"
        row = {"id": clip.id, "audio_filepath": audio, "text": as_written(clip.reference)}
        known = {"speaker": clip.speaker, "recording": clip.recording, "language": clip.language}
        rows.append(row | {key: value for key, value in known.items() if value})
    write_jsonl(path, rows)
