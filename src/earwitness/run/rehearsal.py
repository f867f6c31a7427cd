"""A dry run: a command takes its usual steps, and this runner notes what it asks for in place of running any model.

What the cache holds is answered from it. All else gets a stand-in, so that the steps which follow can be counted too.
The stand-in model writes each clip's reference, and writes nothing once a word is masked.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import chain, cycle, islice

import numpy as np

from earwitness.audio import decode
from earwitness.backends.effort import effort_of, seconds_on_this_cpu
from earwitness.core.conditions import Append, Crop, Mask
from earwitness.core.corpus import AudioSource, Corpus
from earwitness.core.custody import Recipient, VaultError
from earwitness.core.errors import InputError
from earwitness.core.interventions import CLIPS_PER_STEP, Directions, Fitting
from earwitness.core.models import Failure, Model, Request, Response, TokenScore
from earwitness.core.running import RunOptions
from earwitness.run.forecast import TimeBasis, Workload
from earwitness.run.places import choose_place
from earwitness.run.plans import check_plan, make_plan
from earwitness.run.runner import Runner
from earwitness.run.sealed import Custody, recipient_of, sources_in

SPOKEN_CHARACTERS_PER_S = 15
MIN_TIMED = 3
"""Fewer cached answers than this say too little of a model's speed."""


@dataclass(frozen=True, slots=True)
class _Unspoken(AudioSource):
    """A rendition that no voice has made yet. To whatever decodes it, it is the clip that it stands for."""

    text: str = ""


@dataclass
class _Account:
    """One model's requests, each counted once. `timed` are the cached answers that show its speed."""

    model: Model
    name: str
    destination: str
    refusal: str | None = None
    seen: set[object] = field(default_factory=set)
    waiting_s: list[float] = field(default_factory=list)
    cached: int = 0
    unusable: int = 0
    timed: list[Response] = field(default_factory=list)

    def is_new(self, question: object) -> bool:
        is_new = question not in self.seen
        self.seen.add(question)
        return is_new


class Rehearsal(Runner):
    """It loads no weights, sends nothing and stores no answer. It knows the words of the `corpora`."""

    def __init__(self, corpora: Iterable[Corpus], options: RunOptions) -> None:
        super().__init__(options=options)
        self._accounts: dict[tuple[str, str], _Account] = {}
        self._texts: dict[AudioSource, str] = {}
        self._lengths_s: dict[AudioSource, float] = {}
        for clip in chain.from_iterable(corpus.clips for corpus in corpora):
            if clip.audio:
                self._texts[clip.audio] = clip.reference
            if clip.audio and clip.duration_s:
                self._lengths_s[clip.audio] = clip.duration_s

    def run(self, model: Model, requests: Sequence[Request], label: str) -> list[Response]:
        check_plan(model.info, requests)
        custody = Custody(requests)
        account = self._account(model, requests, custody)
        requests = [*requests, *(canaries := custody.canaries())]
        real = list(filter(_is_real, requests))
        plan = make_plan(model.info, real, self._cache(model))
        known = {real[place]: response for place, response in plan.responses.items()}
        keys = {real[place]: key for key, places in plan.places.items() for place in places}

        responses = []
        for request in requests:
            response = known.get(request) or self._stand_in(request)
            responses.append(response)
            if account.is_new(keys.get(request, request)):
                self._enter(account, request, response)
        return responses[: len(responses) - len(canaries)]

    def unanswered(self, model: Model, requests: Sequence[Request]) -> set[Request]:
        imagined = {request for request in requests if not _is_real(request)}
        return imagined | super().unanswered(model, list(filter(_is_real, requests)))

    def rendition(self, origin: AudioSource, text: str, made: AudioSource | None) -> AudioSource:
        """The audio of a line: the one that the cache has `made`, or else a stand-in."""
        audio = made or _Unspoken(**{each.name: getattr(origin, each.name) for each in fields(AudioSource)}, text=text)
        self._texts[audio] = text
        if made is None:
            self._lengths_s[audio] = len(text) / SPOKEN_CHARACTERS_PER_S
        return audio

    def workloads(self) -> tuple[Workload, ...]:
        """What each model was asked for, in the order of their first use."""
        return tuple(self._workload(account) for account in self._accounts.values() if account.seen)

    def _account(self, model: Model, requests: Sequence[Request], custody: Custody) -> _Account:
        destination = choose_place(model, requests, self._options).destination
        custody.permit(Recipient("dry run"))
        name = recipient_of(model, self._options).name if custody else model.info.name
        account = self._accounts.setdefault((model.info.name, destination), _Account(model, name, destination))
        account.refusal = account.refusal or custody.refusal(recipient_of(model, self._options, destination))
        return account

    def _enter(self, account: _Account, request: Request, response: Response) -> None:
        if response.failure:
            account.unusable += 1
        elif response.cached:
            account.cached += 1
            if request.task in ("transcribe", "align") and response.duration_s and not request.interventions:
                account.timed.append(response)
        elif request.fitting:
            account.waiting_s += self._passes_s(request.fitting)
        else:
            account.waiting_s.append(response.duration_s or 0.0)

    def _stand_in(self, request: Request) -> Response:
        text = request.text or ""
        if request.task in ("speak", "clone"):
            return Response(duration_s=len(text) / SPOKEN_CHARACTERS_PER_S)
        try:
            duration_s = self._altered_s(request)
        except VaultError:
            raise
        except InputError as error:
            return Response(failure=Failure("unreadable_audio", str(error)))
        if request.task == "align":
            words = len(request.words or ())
            step_s = duration_s / max(words, 1)
            spans = tuple((step_s * word, step_s * (word + 1)) for word in range(words))
            return Response(spans=spans, duration_s=duration_s)
        if request.task == "score":
            return Response(scores=(TokenScore(0, len(text), float(len(text))),), duration_s=duration_s)
        if request.task == "embed":
            return Response(vector=(1.0,), duration_s=duration_s)
        if request.fitting:
            return Response(directions=_any_directions(request.fitting), duration_s=duration_s)
        is_masked = any(isinstance(edit, Mask) for edit in request.condition.edits)
        return Response(text="" if is_masked else self._texts.get(request.audio, ""), duration_s=duration_s)

    def _passes_s(self, fitting: Fitting) -> list[float]:
        """A fit hears each example once, and a few of them again at each step."""
        lengths_s = [self._length_s(example.audio) for example in (*fitting.examples, *fitting.towards)]
        return [*lengths_s, *islice(cycle(lengths_s), CLIPS_PER_STEP * fitting.steps)]

    def _altered_s(self, request: Request) -> float:
        duration_s = self._length_s(request.audio)
        for edit in request.condition.edits:
            if isinstance(edit, Crop):
                duration_s = max(min(edit.end_s, duration_s) - edit.start_s, 0.0)
            elif isinstance(edit, Append):
                duration_s += edit.gap_s + edit.duration_s
        return duration_s

    def _length_s(self, audio: AudioSource) -> float:
        if audio not in self._lengths_s:
            self._lengths_s[audio] = decode.length_s(audio)
        return self._lengths_s[audio]

    def _workload(self, account: _Account) -> Workload:
        time_s, basis = self._time_s(account) if account.waiting_s else (0.0, None)
        amounts = len(account.waiting_s), sum(account.waiting_s), account.cached, account.unusable
        speaks = not {"speak", "clone"}.isdisjoint(account.model.info.tasks)
        return Workload(account.name, account.destination, *amounts, account.refusal, time_s, basis, speaks)

    def _time_s(self, account: _Account) -> tuple[float | None, TimeBasis | None]:
        effort = effort_of(account.model)
        padded_s = effort.padded_s if effort else float
        waiting_s = sum(map(padded_s, account.waiting_s))
        if len(account.timed) >= MIN_TIMED:
            took_s = sum(response.time_s for response in account.timed)
            heard_s = sum(padded_s(response.duration_s or 0) for response in account.timed)
            at_once = self._options.concurrency if account.destination == "hosted" else self._options.workers or 1
            return waiting_s * took_s / heard_s / at_once, "timings"
        time_s = effort and seconds_on_this_cpu(account.model, effort.flop_per_s * waiting_s)
        return (time_s, "size") if time_s else (None, None)


def _is_real(request: Request) -> bool:
    return not any(isinstance(source, _Unspoken) for source in sources_in(request))


def _any_directions(fitting: Fitting) -> tuple[Directions, ...]:
    axes = np.eye(fitting.rank, dtype=np.float32)
    return tuple(Directions.of(layer, axes, axes, axes[0]) for layer in fitting.layers)
