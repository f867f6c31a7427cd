"""Has the model seen the references as they were published?

The question: where a secret key chose between two equal spellings, does the model lean to the key's choice?
The control: chance. Nothing that the model could hear reveals the choice, so the p-value is exact whatever its habits.
The denominator: the marks at which it wrote either spelling. Clips with the same reference count once.
A flag proves that the text, or something derived from it, reached the model. It can't say how.
The absence of a flag proves nothing.
"""

from earwitness.core.corpus import Clip
from earwitness.core.estimates import Estimate
from earwitness.core.marks import Marks
from earwitness.core.messages import Message, phrase
from earwitness.probes.findings import Findings
from earwitness.probes.interface import Asking, Case, Probe, Supplies
from earwitness.probes.marks.leanings import LIKELIHOOD, MEASURE, NAME, SHOWN_DIGITS, TRANSCRIPTS, ask

__all__ = ["LIKELIHOOD", "MEASURE", "PROBE", "SHOWN_DIGITS", "TRANSCRIPTS"]


def _examine(case: Case) -> Findings:
    # Imported here, since the commands that only list the probes need no NumPy.
    from earwitness.probes.marks.claims import examine

    return examine(case)


def _lacks(supplies: Supplies) -> Message | None:
    if supplies.has_marks:
        return None
    return Message("no_marks_key", "The marks probe needs the key that marked the references. Give it with --marks.")


def _needs(clip: Clip, language: str, marks: Marks) -> bool:
    return any(clip.id in each.numbers for own in marks.values() for each in own)


def _finding(row: Estimate) -> str:
    agreement = f"agrees with the key at {row.numerator:,} of {row.denominator:,} marks (p = {row.p_adjusted:.2g})"
    for part in row.reason.parts if isinstance(row.reason, Message) else ():
        if part.code == "marks_traced" and "names" in part.fields:
            return agreement + phrase(", as they were made for {names}", names=part.fields["names"])
    return agreement


PROBE = Probe(
    name=NAME,
    measure=MEASURE,
    examine=_examine,
    lacks=_lacks,
    options=("marks",),
    on_request=True,
    asks=Asking(ask, needs=_needs, is_optional=True),
    title="Marks",
    rate="Mark agreement",
    question="Has it seen the published references?",
    background=(
        "Where two spellings are equally right, such as “grey” and “gray”, a secret key chose the one that was "
        "published. Nothing in the audio reveals that choice."
    ),
    method=(
        "Mark agreement is how often a model takes the key's spelling. "
        "One that never saw the published text does so half the time, whatever its habits."
    ),
    topic="having seen the marked text",
    finding=_finding,
    proves=(
        "A flag for marks proves that the marked text, or something derived from it, reached the model, and not how. "
        "The absence of that flag proves nothing."
    ),
    proof_in_brief="the benchmark's secret marks",
    followed="Spelled it as the key chose",
    resisted="Used the other spelling",
    terms={
        TRANSCRIPTS: "The spelling that the model wrote.",
        LIKELIHOOD: "The spelling that the model finds likelier than it usually does, given the audio.",
        "neither_spelling": "The model wrote neither of the mark's spellings there.",
        "no_leaning": "The model leans to neither spelling there.",
        "not_scored": "The model could not score the clip, which may be longer than it hears at once.",
    },
)
