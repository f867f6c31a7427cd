"""What an audit's verdicts rest on: how much was heard, who vouches for the edits, the peers, and the correction."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from earwitness.core.messages import counted, listed
from earwitness.core.results import CorpusSummary, Result
from earwitness.features.audit.grids import verdict_grid
from earwitness.render import Detail, Facts, Paragraph, Span, Text, wording
from earwitness.render.figures import Figures, figures_of

DIGEST_SHOWN = 12


def grounds(result: Result, corpora: Sequence[Figures]) -> Facts:
    items: list[tuple[Text, Text]] = []
    for summary in (figures.summary for figures in corpora if figures.summary):
        where = f"On {summary.name}: " if len(corpora) > 1 else ""
        items += [(label, where + words) for label, words in _of_corpus(result, summary)]
    if any(row.verdict for row in result.estimates):
        items += _of_tests(result)
    return Facts(items, "What the verdicts rest on", look="brief")


def published_peers(result: Result) -> Detail:
    """The rows that the peers of a frozen yardstick got in their own audit."""
    corpora = figures_of(Result(result.command, result.baselines))
    grids = [verdict_grid(figures, figures.models, {}) for figures in corpora]
    note = "These rows come from the audit that made the yardstick. This audit can't change them." if grids else ""
    return Detail("The peers, as published", [Paragraph(note, "note"), *grids])


def _of_corpus(result: Result, summary: CorpusSummary) -> Iterator[tuple[str, str]]:
    counts = summary.counts
    if result.settings.get("quick"):
        heard = f" It heard {_share(counts['clips_heard'], summary.clips, 'clip')}." if "clips_heard" in counts else ""
        lacks = "It has no word error rate, and no check without each witness."
        yield "Partial", f"This was a quick audit, which stops early. {lacks}{heard}"
    if summary.corrected_by == "person":
        covered = counts.get("clips_corrected")
        reach = "" if covered is None else f", which covers {_share(covered, summary.clips, 'clip')}"
        rest = " The other clips are taken to be right." if covered is not None and covered < summary.clips else ""
        edits = f" It makes {counted(counts['edits'], 'edit')}." if "edits" in counts else ""
        yield "Corrections", f"The edits come from the corrected reference{reach}.{edits}{rest}"
    if listening := _listening(result, summary):
        yield "Review", listening
    if checked := counts.get("review_masks_checked"):
        masks = _share(checked, counts.get("review_masks", checked), "mask")
        yield (
            "Masks",
            f"A person checked {masks}, and heard the word through {counts.get('review_masks_leaking', 0):,}.",
        )


def _listening(result: Result, summary: CorpusSummary) -> str:
    counts = summary.counts
    if reviewed := counts.get("review_reviewed"):
        places, listeners = counts.get("review_places", reviewed), counts.get("review_listeners", 1)
        rulings = {
            "confirmed": "confirmed",
            "rejected": "rejected",
            "unsure": "unclear",
            "split": "answered differently",
        }
        found = {words: counts.get(f"review_{name}", 0) for name, words in rulings.items()}
        return _reviewed("A person" if listeners < 2 else f"{listeners} people", reviewed, places, found)
    if summary.corrected_by == "person" or not (counts.get("edits") or counts.get("rejected_edits")):
        return ""
    # Decisions that came with --edits are known only from the edits themselves, which a released copy lacks.
    statuses = Counter(edit.status for edit in result.edits if edit.corpus == summary.name)
    found = {"confirmed": statuses["confirmed"], "rejected": statuses["rejected"]}
    if any(found.values()):
        return _reviewed("A person", sum(found.values()), statuses.total(), found)
    if summary.corrected_by == "review":
        return "A person has decided some of the edits that models proposed."
    return "Models proposed the edits, and nobody has checked them by ear." if summary.corrected_by else ""


def _reviewed(who: str, reviewed: int, places: int, found: Mapping[str, int]) -> str:
    outcomes = listed([f"{count:,} {words}" for words, count in found.items() if count or words == "confirmed"])
    rest = " A place that nobody settled stands as it was proposed." if reviewed < places else ""
    return f"{who} listened to {_share(reviewed, places, 'disputed place')}: {outcomes}.{rest}"


def _share(part: int, whole: int, noun: str) -> str:
    if part == whole:
        return f"all {counted(whole, noun)}"
    # A share that is not the whole must not be rounded up to it, nor a small one down to nothing.
    digits = 0 if 0.01 <= part / whole <= 0.99 else 2
    return f"{part:,} of {counted(whole, noun)} ({wording.percent(part / whole, digits)})"


def _of_tests(result: Result) -> Iterator[tuple[Text, Text]]:
    yardstick = result.provenance.get("yardstick")
    spanned = "every model, probe and control that this audit tested"
    if isinstance(yardstick, Mapping):
        tests = counted(yardstick.get("tests", 0), "test")
        digest = Span(str(yardstick.get("digest", "")).removeprefix("sha256:")[:DIGEST_SHOWN], "code")
        named = (f"version {yardstick.get('version', 1)}, digest ", digest)
        if yardstick.get("role") == "newcomers":
            peers = counted(len(yardstick.get("peers", ())), "peer")
            alone = "). Each model is examined alone beside them, so no other can change its verdict."
            yield "Yardstick", (f"Judged against a frozen yardstick of {peers} (", *named, alone)
            spanned = f"the yardstick's {tests} and one model's own, and no other model's"
        else:
            spanned = f"this audit's {tests}, over every model, probe and control"
            together = "The models of this audit are each other's peers. They are frozen as a yardstick ("
            yield "Yardstick", (together, *named, "), against which others can be judged with --peers.")
    alpha = result.settings.get("alpha")
    chance = (
        f", so the chance of any false flag among them is at most {100 * alpha:g}%" if isinstance(alpha, float) else ""
    )
    yield "Multiple tests", f"Bonferroni's correction spans {spanned}{chance}."
