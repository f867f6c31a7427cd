"""One timed try at one batch: what each task asks of a model, and how its raw output is stored and read back."""

import base64
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Protocol

from earwitness.audio import alterations, decode
from earwitness.core import interventions
from earwitness.core.custody import VaultError
from earwitness.core.errors import AccessError, AttemptError, CapabilityError, StoppedError, is_out_of_memory
from earwitness.core.models import (
    Aligner,
    Cloner,
    Failure,
    Inspectable,
    Model,
    Request,
    Response,
    Samples,
    Scorer,
    Speaker,
    TokenScore,
    Transcriber,
    Transcript,
    VoiceEncoder,
    WordTimer,
    WordTimes,
)
from earwitness.run.files import flac_bytes

MIN_AGREEMENT = 0.5
"""Below this share of letters in common with what the aligner hears, the words are not this audio's."""


@dataclass(frozen=True, slots=True)
class BatchResult:
    """A raw output for each clip, or one failure for them all."""

    elapsed_s: float
    outputs: Sequence[bytes] = ()
    failure: Failure | None = None
    transient: bool = False
    retry_after_s: float | None = None


class Executor(Protocol):
    """Where one model runs. `attempt` blocks, and up to `slots` threads call it at once."""

    @property
    def slots(self) -> int: ...

    def start(self) -> None: ...

    def attempt(self, requests: Sequence[Request], clips: Sequence[Samples]) -> BatchResult: ...

    def close(self) -> None: ...


def attempt(model: Model, requests: Sequence[Request], clips: Sequence[Samples]) -> BatchResult:
    """Run a loaded model. Only an error that would befall every clip is raised."""
    started = time.perf_counter()
    try:
        outputs = infer(model, requests, clips)
    except (AccessError, StoppedError, VaultError):
        raise
    except AttemptError as error:
        failure = Failure(error.kind, str(error))
        return BatchResult(time.perf_counter() - started, (), failure, error.transient, error.retry_after_s)
    except Exception as error:  # Whatever a model raises on one clip must not end the run.
        message = f"{type(error).__name__}: {error}".partition("\n")[0]
        kind = "out_of_memory" if is_out_of_memory(error) else "model_error"
        return BatchResult(time.perf_counter() - started, failure=Failure(kind, message))
    return BatchResult(time.perf_counter() - started, outputs)


class InProcess:
    """Runs the model in this process."""

    def __init__(self, model: Model, slots: int = 1) -> None:
        self._model, self.slots = model, slots

    def start(self) -> None:
        self._model.load()

    def attempt(self, requests: Sequence[Request], clips: Sequence[Samples]) -> BatchResult:
        return attempt(self._model, requests, clips)

    def close(self) -> None:
        self._model.unload()


def question(request: Request) -> list[object]:
    """Give all that decides a request's output, besides the model and the clip's own audio, in JSON's types."""
    voice = request.voice and decode.digest(request.voice)
    recipe = alterations.recipe(request.condition)
    asked = [request.task, recipe, request.language, request.words, request.repeat, request.text, voice]
    return [*asked, *map(interventions.recipe, request.interventions), *_fitting(request.fitting)]


def infer(model: Model, requests: Sequence[Request], clips: Sequence[Samples]) -> list[bytes]:
    """Give the raw output for each request of one task. `clips` have their conditions applied."""
    task = requests[0].task
    changes = [request.interventions for request in requests]
    if lacking := {one.kind for one in chain(*changes)}.difference(model.info.interventions):
        raise CapabilityError(f"{model.info.name} can't {min(lacking)}.")
    # isinstance with a protocol would cost a tenth of the runner's time.
    if task == "transcribe" and hasattr(model, "transcribe"):
        languages = [request.language for request in requests]
        if not any(changes):
            texts = model.transcribe(clips, languages)
        elif isinstance(model, Inspectable):
            texts = model.transcribe_under(clips, languages, changes)
        else:
            raise CapabilityError(f"{model.info.name} declares interventions, but lacks transcribe_under.")
        return [_transcript(model, text) for _, text in zip(requests, texts, strict=True)]
    if task == "speak" and isinstance(model, Speaker):
        return list(map(flac_bytes, model.speak([request.text or "" for request in requests])))
    return [_infer_one(model, request, clip) for request, clip in zip(requests, clips, strict=True)]


def response(request: Request, raw: bytes) -> Response:
    """Read what `infer` gave. The runner adds the times."""
    if request.task in ("speak", "clone"):
        return Response(audio=raw)
    output = json.loads(raw)
    if request.task == "transcribe":
        return Response(output["text"], answered_by=output.get("answered_by"))
    if request.task == "embed":
        return Response(vector=tuple(output))
    if request.task == "score":
        return Response(scores=tuple(TokenScore(*score) for score in output))
    if request.task == "fit":
        fitted = (interventions.Directions(layer, rank, base64.b64decode(packed)) for layer, rank, packed in output)
        return Response(directions=tuple(fitted))
    overheard = output.get("transcript")
    # The store keeps a poor alignment like any other, so that finding it poor again needs no model.
    if output["agreement"] < MIN_AGREEMENT:
        message = f"The words don't match the audio: they share {output['agreement']:.0%} of their letters with it."
        return Response(failure=Failure("transcript_mismatch", message), overheard=overheard)
    return Response(spans=tuple((start_s, end_s) for start_s, end_s in output["spans"]), overheard=overheard)


def _transcript(model: Model, text: object) -> bytes:
    if not isinstance(text, str):
        raise AttemptError("malformed_reply", f"{model.info.name} gave a {type(text).__name__} in place of a text.")
    if isinstance(text, Transcript) and text.answered_by:
        return _json({"text": text, "answered_by": text.answered_by})
    return _json({"text": text})


def _infer_one(model: Model, request: Request, clip: Samples) -> bytes:
    if request.task == "align" and isinstance(model, Aligner):
        aligned = _own_words(model, request, clip) if request.words is None else model.align(clip, request.words)
        return _json({"spans": aligned.spans, "agreement": aligned.agreement, "transcript": aligned.transcript})
    if request.task == "clone" and isinstance(model, Cloner) and request.voice:
        return flac_bytes(model.clone(request.text or "", decode.load(request.voice)))
    if request.task == "embed" and isinstance(model, VoiceEncoder):
        return _json([float(value) for value in model.embed(clip)])
    if request.task == "score" and isinstance(model, Scorer):
        scores = model.score(clip, request.text or "", request.language, request.interventions)
        return _json([(score.start, score.end, score.nats) for score in scores])
    if request.task == "fit" and isinstance(model, Inspectable) and (fitting := request.fitting):
        own = [decode.load(example.audio) for example in fitting.examples]
        fitted = model.fit(fitting, own, [decode.load(example.audio) for example in fitting.towards])
        return _json([(one.layer, one.rank, base64.b64encode(one.packed).decode()) for one in fitted])
    raise CapabilityError(f"{model.info.name} declares the task {request.task}, but lacks its method.")


def _own_words(model: Aligner, request: Request, clip: Samples) -> WordTimes:
    if isinstance(model, WordTimer):
        return model.time_words(clip)
    if not isinstance(model, Transcriber):
        raise CapabilityError(f"{model.info.name} can't transcribe, so it has no words of its own to align.")
    (text,) = model.transcribe([clip], [request.language])
    return replace(model.align(clip, text.lower().split()), transcript=text)


def _fitting(fitting: interventions.Fitting | None) -> list[object]:
    if fitting is None:
        return []
    asked: list[object] = [fitting.method, fitting.layers, fitting.rank, fitting.steps, fitting.seed]
    for side in (fitting.examples, fitting.towards):
        asked.append([(decode.digest(example.audio), example.text, example.language) for example in side])
    return asked


def _json(output: object) -> bytes:
    return json.dumps(output).encode()
