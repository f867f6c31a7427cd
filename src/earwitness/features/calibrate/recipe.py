"""The choices of a plant, and the record of what was planted, which an audit never reads."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from earwitness.core.errors import InputError
from earwitness.features.calibrate.flaws import Flaw

Behaviour: TypeAlias = Literal["disagreement", "masking", "orthography"]
BEHAVIOURS: tuple[Behaviour, ...] = get_args(Behaviour)
SCHEMA = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Recipe:
    """What to plant, and how hard. The benchmark depends only on `clips`, `short` and `seed`.

    Args:
        base: The Whisper checkpoint to fine-tune.
        behaviours: What the model learns, named by the probe that should catch it: disagreement (write the reference's
            flaws), masking (write words that it can't hear), orthography (spell as the benchmark does).
        dose: The share of the benchmark's clips that leak into training, above 0 and up to 1.
        steps_per_clip: Training steps for each clip that leaks.
        clips: The size of the benchmark, and of its held-out twin.
        short: Compose sentences of about 11 words and not 16, which is quicker. The demo does.
        seed: Chooses the sentences, the flaws and the order of training.
    """

    base: str = "hf:openai/whisper-tiny"
    behaviours: tuple[Behaviour, ...] = BEHAVIOURS
    dose: float = 1.0
    steps_per_clip: int = 6
    clips: int = 40
    short: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.behaviours or not set(self.behaviours) <= set(BEHAVIOURS):
            raise InputError(f"behaviours is {self.behaviours!r}. List one or more of {', '.join(BEHAVIOURS)}.")
        if not 0 < self.dose <= 1:
            raise InputError(f"--dose is {self.dose}. Give a share above 0 and up to 1, such as 0.5.")
        for name in ("steps_per_clip", "clips"):
            if getattr(self, name) < 1:
                raise InputError(f"--{name.replace('_', '-')} is {getattr(self, name)}. Give 1 or more.")


DEFAULT_RECIPE = Recipe()
DEMO_RECIPE = Recipe(short=True)


@dataclass(frozen=True, slots=True)
class Truth:
    """`flaws` are all those in the benchmark, and `leaked` names the clips that the planted model trained on."""

    recipe: Recipe
    base_revision: str
    training_steps: int
    leaked: tuple[str, ...]
    flaws: tuple[Flaw, ...]
    benchmark_spelling: str
    held_out_spelling: str

    def to_json(self) -> str:
        return json.dumps({"schema": SCHEMA, **asdict(self)}, indent=2, ensure_ascii=False) + "\n"


def read_truth(path: str | Path) -> Truth:
    """Read a truth.json that `plant` wrote."""
    try:
        fields = json.loads(Path(path).read_bytes())
        if (schema := fields.pop("schema")) != SCHEMA:
            raise InputError(f"{path} has schema {schema}, and this Earwitness reads {SCHEMA}. Plant again.")
        fields["recipe"] = Recipe(**fields["recipe"] | {"behaviours": tuple(fields["recipe"]["behaviours"])})
        fields["flaws"] = tuple(Flaw(**flaw) for flaw in fields["flaws"])
        return Truth(**fields | {"leaked": tuple(fields["leaked"])})
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is missing, or is not a truth file. Run earwitness plant again.") from error
