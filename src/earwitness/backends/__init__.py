"""Models behind protocols. This is the only package that imports torch or transformers, and only to load weights."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import entry_points
from typing import TypeAlias
from weakref import WeakKeyDictionary

from earwitness.backends.cloning import PocketCloner
from earwitness.backends.functions import ModelLike, as_model
from earwitness.backends.hf import open_hf
from earwitness.backends.hosted import HostedModel
from earwitness.backends.hosted.providers import PROVIDERS
from earwitness.backends.piper import PiperVoice
from earwitness.backends.programs import without_secrets
from earwitness.backends.steer import steered
from earwitness.core.errors import CapabilityError, InputError
from earwitness.core.models import Model
from earwitness.core.running import DEFAULT_RUNNING, RunOptions

__all__ = ["ModelLike", "Origin", "as_model", "name_of", "open_model", "open_models", "origin_of", "scorer_of"]

Opener: TypeAlias = Callable[[str, RunOptions], Model]
ENTRY_POINTS = "earwitness.backends"


def _open_command(line: str, options: RunOptions) -> Model:
    from earwitness.backends.command import CommandModel  # It loads pydantic.

    return CommandModel(line, options)


SCHEMES: dict[str, Opener] = {
    "hf": open_hf,
    **{scheme: partial(HostedModel, scheme) for scheme in PROVIDERS},
    "command": _open_command,
    "piper": lambda name, _: PiperVoice(name),
    "pocket": lambda name, _: PocketCloner(name),
}


@dataclass(frozen=True, slots=True)
class Origin:
    """How a model was opened, so that a worker can open its own copy."""

    spec: str
    options: RunOptions
    steered: bool = False

    def open(self) -> Model:
        return open_models([self.spec], self.options)[0] if self.steered else open_model(self.spec, self.options)


_origins: WeakKeyDictionary[Model, Origin] = WeakKeyDictionary()


def open_model(spec: str, options: RunOptions = DEFAULT_RUNNING) -> Model:
    """Find the model that `scheme:name` names and what it can do, without loading its weights."""
    scheme, _, name = spec.partition(":")
    if not name or not (opener := SCHEMES.get(scheme) or _plugin(scheme)):
        schemes = dict.fromkeys([*SCHEMES, *sorted(entry_points(group=ENTRY_POINTS).names)])
        raise InputError(
            f"{spec!r} names no model. Write SCHEME:NAME, such as hf:openai/whisper-tiny or hf:./my-checkpoint. "
            f"The schemes are: {', '.join(schemes)}."
        )
    model = opener(name, options)
    if not isinstance(model, Model):
        raise CapabilityError(f"The back end for {scheme}: gave no model. It needs info, load and unload.")
    return _remembered(model, Origin(spec, options))


def open_models(specs: Sequence[ModelLike], options: RunOptions = DEFAULT_RUNNING) -> list[Model]:
    """Open the models under test, each once. One that is already open is taken as it is."""
    if isinstance(specs, str) or callable(specs) or isinstance(specs, Model):
        raise InputError("models takes a list. Put the model between [ and ].")
    models = [open_model(spec, options) if isinstance(spec, str) else as_model(spec) for spec in _once_each(specs)]
    if len({model.info.name for model in models}) < len(models):
        raise InputError("Two live models have the same name. Give each its own, as with as_model(name=...).")
    if options.steer is None:
        return models
    changed = steered(models, options.steer)
    for plain, model in zip(models, changed, strict=True):
        if model is not plain and (origin := origin_of(plain)):
            _remembered(model, replace(origin, steered=True))
    return changed


def name_of(spec: ModelLike) -> str:
    """Give a model as a result's settings record it."""
    if not isinstance(spec, str):
        return as_model(spec).info.name
    return without_secrets(spec) if spec.startswith("command:") else spec


def origin_of(model: Model) -> Origin | None:
    """Give None for a model that no spec named. It can run only in the process that has it."""
    try:
        return _origins.get(model)
    except TypeError:
        return None


def scorer_of(model: Model) -> Model | None:
    """The model, or its weights on an engine that can score text. None if there is no such engine."""
    origin = origin_of(model)
    if "score" not in model.info.tasks and origin and origin.spec.startswith("hf:") and not origin.steered:
        model = open_model(origin.spec, replace(origin.options, engine="transformers", precision="float32"))
    return model if "score" in model.info.tasks else None


def _once_each(specs: Sequence[ModelLike]) -> list[ModelLike]:
    """A user's own model may be unhashable."""
    return list({spec if isinstance(spec, str) else id(spec): spec for spec in specs}.values())


def _remembered(model: Model, origin: Origin) -> Model:
    with suppress(TypeError):  # Another package's model may be unhashable.
        _origins[model] = origin
    return model


def _plugin(scheme: str) -> Opener | None:
    """Load another package's back end, only once its scheme is asked for. It can't replace a built-in one."""
    found = {point.value: point for point in entry_points(group=ENTRY_POINTS, name=scheme)}
    if len(found) > 1:
        raise InputError(f"{' and '.join(sorted(found))} both offer the scheme {scheme}:. Uninstall one.")
    for point in found.values():
        try:
            opener: Opener = point.load()
        except Exception as error:  # Importing another package can raise anything.
            cause = f"{type(error).__name__}: {error}".partition("\n")[0]
            raise CapabilityError(f"The back end {point.value} can't be loaded ({cause}). Install it again.") from error
        return opener
    return None
