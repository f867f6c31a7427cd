"""One figure for how far the whole demo has got, from which a console can tell how long is left."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from earwitness.core.progress import Progress
from earwitness.features.calibrate.material import HOST_EVERY
from earwitness.features.calibrate.recipe import Recipe

WHOLE = "The whole demo, in percent"


class Phase(NamedTuple):
    """The tasks whose labels start with a `pattern`, how many `steps` they have in all, and what each step costs."""

    pattern: str
    steps: float
    cost: float


def demo_stages(recipe: Recipe) -> tuple[Phase, ...]:
    """Costs are in units of the time to encode a clip. The original model reuses the planted one's encodings."""
    clips, anchors, splices = recipe.clips, recipe.clips / 2, 2 * recipe.clips / HOST_EVERY
    return (
        Phase("Speaking as", 2 * clips + anchors, 1.0),
        Phase("The planted model, encoding", clips + anchors + splices, 1.0),
        Phase("The planted model, training", recipe.steps_per_clip * clips, 0.4),
        Phase("Alignment on", 2 * clips, 1.6),
        Phase(".*planted on", 4 * clips, 1.0),
        Phase(f"{re.escape(recipe.base.partition(':')[2])} on", 4 * clips, 0.15),
    )


class WholeProgress:
    """Passes each task on, and shows the share of the stages' cost that is spent as a task of its own."""

    def __init__(self, progress: Progress, stages: Sequence[Phase]) -> None:
        self._progress, self._stages = progress, stages
        self._work = sum(stage.steps * stage.cost for stage in stages)
        self._counts: dict[str, int] = {}
        self._spent = 0.0
        progress(WHOLE, 0, 100)

    def update(self, label: str, done: int, total: int) -> None:
        self._progress(label, done, total)
        cost = next((stage.cost for stage in self._stages if re.match(stage.pattern, label)), 0.0)
        if label in self._counts:
            self._spent += max(0, done - self._counts[label]) * cost
        else:  # The cache had these.
            self._work -= done * cost
        self._counts[label] = done
        self._progress(WHOLE, min(99, int(100 * self._spent / max(self._work, 1))), 100)

    def finish(self) -> None:
        self._progress(WHOLE, 100, 100)
