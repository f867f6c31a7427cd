import itertools
import json
from dataclasses import dataclass, fields, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import earwitness
from earwitness import write_folder
from earwitness.core.corpus import Clip, Corpus
from earwitness.core.estimates import Estimate
from earwitness.core.messages import Message, Private, phrase, sentences
from earwitness.core.results import Experiment, Result
from earwitness.features.reports import describer_of
from earwitness.formats import read_predictions
from earwitness.formats.result_json import summary_json
from earwitness.metrics.slices import slices
from earwitness.pipeline.disclosure import released_copy
from earwitness.pipeline.results import decode, encode
from earwitness.probes import PROBES
from earwitness.releasing.copy import DEFAULT_POLICY, ReleasePolicy, release
from earwitness.releasing.groups import singles_out
from earwitness.releasing.names import with_released_names
from earwitness.releasing.screen import CUT, WITHHELD
from earwitness.render.terminal import print_report

EXAMPLES = Path(__file__).parents[2] / "examples"
SECRET = "please tell Zorblatt that the panel is at 4417 Quince Street"


def corpus_of(**columns):
    """One clip for each speaker. Each column gives a letter for each."""
    clips = tuple(
        Clip(f"clip-{n}", SECRET, speaker=f"voice-{n}", strata=dict(zip(columns, values, strict=True)))
        for n, values in enumerate(zip(*columns.values(), strict=True))
    )
    return Corpus("calls", clips)


def row(measure="wer", model="one", group=None, **more):
    return Estimate(measure, model, "calls", 3, 100, 0.03, 0.01, 0.08, group=group, **more)


def released(corpus, *rows, policy=DEFAULT_POLICY, **more):
    return release(Result("score", (row(), *rows), **more), policy, [corpus], slices)


def groups_shown(*, policy=DEFAULT_POLICY, **columns):
    corpus = corpus_of(**columns)
    groups = [group for column in (*columns, "speaker") for group in slices(corpus, column)]
    rows = [row(*key) for key in itertools.product(("wer", "cer"), ("one", "two"), groups)]
    shown = [each.group for each in released(corpus, *rows, policy=policy).estimates if each.group]
    assert len(shown) == 4 * len(set(shown)), "a group is shown for every model and measure, or for none"
    return set(shown)


def test_a_released_audit_keeps_its_verdicts_and_reasons_and_no_text_of_the_corpus(tmp_path, capsys):
    full = earwitness.audit([EXAMPLES / "benchmark"])
    corpus = read_predictions([EXAMPLES / "benchmark"], warn=print)[0].corpus
    copy = released_copy(full, DEFAULT_POLICY, [corpus])
    judged = [[each for each in result.estimates if each.verdict] for result in (copy, full)]
    for shown, whole in zip(*judged, strict=True):
        assert replace(shown, reason=whole.reason) == whole
        # Too few speakers say the words that are named there, so their figures are suppressed.
        kept = [part for part in whole.reason.parts if part.code != "untested_examples"]
        assert [part for part in shown.reason.parts if part is not CUT] == kept
    assert copy.corpora == tuple(replace(each, references_sha256="", references_sketch="") for each in full.corpora)

    def written(result, folder):
        print_report(describer_of(result)(result), result.notice)
        write_folder(result, folder)
        return capsys.readouterr().out + "".join(path.read_text() for path in folder.rglob("*") if path.is_file())

    private = [str(EXAMPLES), *(text for clip in corpus.clips for text in (clip.id, clip.reference[:30]))]
    before, after = written(full, tmp_path / "full"), written(copy, tmp_path / "copy")
    assert all(text in before for text in private)
    assert not [text for text in private if text in after]
    assert "FLAGGED: planted. It follows the reference" in after


def test_a_field_that_is_added_later_stays_out():
    @dataclass(frozen=True)
    class LaterEstimate(Estimate):
        worst_clip: str = SECRET

    kept = {"command", "estimates", "corpora", "schema", "experiments", "sweep", "notice", "warnings"}
    kept |= {"settings", "provenance", "skipped", "corrected"}
    item = SimpleNamespace(corpus="calls", clip="clip-0", hypothesis=SECRET, evidence=None, group=None)
    empty = Result("score", ())
    full = replace(
        empty,
        estimates=(LaterEstimate("wer", "one", "calls", 3, 100, 0.03, 0.01, 0.08),),
        settings={"prompt": "hello", "seed": 3, "by": ["Zorblatt"]},
        provenance={"folder": "/data/calls", "models": {"one": {"revision": "abc", "prompt": "hello"}}},
        **{field.name: (item,) for field in fields(Result) if field.name not in kept},
    )
    copy = release(replace(full, corrected={"calls": {"clip-0": SECRET}}), DEFAULT_POLICY, [corpus_of(a="a")], slices)
    assert not copy.corrected
    assert copy.estimates == (row(),)
    assert all(
        getattr(copy, each.name) == getattr(empty, each.name) for each in fields(Result) if each.name not in kept
    )
    assert set(copy.settings) == {"seed", "release"}
    assert copy.provenance == {"models": {"one": {"revision": "abc"}}}


SAFE = Message("failed", "{model} failed on {count} of {clips} clips.", model="one", count=2, clips=6)


def everywhere(text, leak):
    """Release a text from each place that a result has for one."""
    return released(
        corpus_of(accent=["usual"] * 5 + ["rare"]),
        row("accept_ref", verdict="flagged", reason=text, excluded={leak: 2}),
        row(group="accent=rare"),
        warnings=(text, leak),
        skipped={"masking": text},
        experiments=(Experiment("noise", text, notes=(leak,)),),
    )


@pytest.mark.parametrize(
    "field",
    [
        "Zorblatt",
        "4417",
        "it",
        "clip-3",
        "a xylophonist that no reference has",
        "accent=rare",
        ["one", "Zorblatt"],
        phrase("that is, {word}", word="Zorblatt"),
        Path("Zorblatt"),
        # Without the name, this would still be the figure of one group or one speaker.
        Private("accent=rare"),
        Private("Rare"),
        Private("“voice-3”"),
    ],
    ids=str,
)
def test_a_message_with_a_field_that_is_not_public_is_withheld_and_those_beside_it_stay(field):
    leak = Message("worst", "The worst is {name}, at {rate:.0%}.", name=field, rate=0.4)
    copy = everywhere(sentences(leak, SAFE), leak)
    assert copy.warnings[0] == copy.estimates[1].reason == copy.skipped["masking"] == f"{SAFE} {CUT}"
    assert copy.experiments == (Experiment("noise", f"{SAFE} {CUT}", notes=(WITHHELD,)),)
    assert copy.estimates[1].excluded == {"other": 2}
    assert "1 of the warnings" in copy.warnings[-1]
    assert b"worst" not in encode(copy)


def test_a_plain_string_is_withheld_however_harmless():
    copy = everywhere(str(SAFE), "failed on clips")
    assert copy.estimates[1].reason == copy.skipped["masking"] == copy.experiments[0].finding == WITHHELD
    assert copy.estimates[1].excluded == {"other": 2}
    assert [warning.code for warning in copy.warnings] == ["groups_suppressed", "warnings_withheld"]


def test_a_private_field_is_replaced_in_the_sentence_and_in_the_fields():
    warning = Message(
        "unscored",
        "{path}: {count} predictions of {model} are not scored, {example}.",
        path=Private("/data/zorblatt/one.jsonl"),
        count=3,
        model="one",
        example=phrase("such as {ids}", ids=[Private("zorblatt-1"), Private("zorblatt-2")]),
        unsaid=Private("zorblatt"),
    )
    copy = released(corpus_of(a="a"), warnings=(warning,))
    assert copy.warnings[0] == "[private]: 3 predictions of one are not scored, such as [private] and [private]."
    assert "zorblatt" not in summary_json(copy) + encode(copy).decode()
    assert json.loads(summary_json(decode(encode(copy))))["warning_details"][0]["fields"]["count"] == 3


def test_a_released_field_says_no_more_than_its_sentence():
    warning = Message("high", "It is {rate:.1%}, {gap}.", rate=17 / 131, gap=phrase("{by:+.0f}", by=2.4), words=131)
    shown = released(corpus_of(a="a"), warnings=(warning,)).warnings[0]
    assert shown == warning
    assert shown.fields == {"rate": 0.13, "gap": "+2"}
    assert shown.fields["gap"].fields == {"by": 2}


def test_public_names_come_through_whole():
    names = ["one", "calls", "stock voice", "native=yes", "native", "wer"]
    warning = Message("names", "Of {names}: {count:,}.", names=names, count=np.int64(4417))
    rows = (row(group="native=yes"), row(group="native=no"), row(condition="stock_voice"))
    assert released(corpus_of(native=["yes", "no"] * 5), *rows, warnings=(warning,)).warnings == (warning,)


def test_a_group_that_is_suppressed_for_one_measure_can_be_named_but_gets_no_figure():
    sizes = {"accent=a": 7, "accent=b": 6, "accent=c": 2}
    rows = [row("masked_recovery", group=group, clusters=size, cluster_by="speaker") for group, size in sizes.items()]
    named = Message("named", "See {group}.", group="accent=c")
    rated = [Message("rated", "{group} has {rate:.0%}.", group=group, rate=0.5) for group in sizes]
    copy = released(corpus_of(accent="abc" * 7), *rows, *(row(group=g) for g in sizes), warnings=(named, *rated))
    assert [warning for warning in copy.warnings if warning.code in ("named", "rated")] == [named, rated[0]]


def test_a_new_probes_labels_are_released_though_the_corpus_says_them(monkeypatch):
    corpus, wide = corpus_of(accent="a" * 9), {"clusters": 9, "cluster_by": "speaker"}
    rows = (row("street", group="please", control="tell", excluded={"quince": 1, phrase("is at"): 2}, **wide),)
    assert released_copy(Result("audit", rows), DEFAULT_POLICY, [corpus]).estimates == ()
    terms = dict.fromkeys(("please", "tell", "quince"), "")
    monkeypatch.setattr("earwitness.probes.PROBES", [*PROBES, replace(PROBES[0], measure="street", terms=terms)])
    assert released_copy(Result("audit", rows), DEFAULT_POLICY, [corpus]).estimates == rows


def test_own_labels_are_released_though_the_corpus_says_them_and_a_users_are_not():
    text = "the original noise had a timeout and peers drew a line at silence for transformers, Mister Zorblatt"
    corpus = Corpus("calls", tuple(Clip(f"clip-{n}", text, speaker=f"voice-{n}") for n in range(5)))
    ours = row(condition="noise", group="mister", control="line at 50%", excluded={"timeout": 1})
    ours = replace(ours, clusters=5, cluster_by="speaker")
    theirs = row(control="Zorblatt", excluded={"zorblatt_refused": 1})
    facts = {"models": {"one": {"engine": "transformers", "revision": "zorblatt2"}}}
    full = Result("audit", (ours, theirs), settings={"mask_fill": "silence", "by": ["zorblatt"]}, provenance=facts)
    copy = released_copy(full, DEFAULT_POLICY, [corpus])
    assert copy.estimates == (ours, row(control="withheld", excluded={"other": 1}))
    assert (copy.settings["mask_fill"], "by" in copy.settings) == ("silence", False)
    assert copy.provenance == {"models": {"one": {"engine": "transformers"}}}


def test_a_models_spec_leaves_a_message_which_keeps_its_types():
    spec = "vendor --api-key hunter2"
    warning = Message("failed", "{model} failed: {reply}", model=spec, reply=Private(f"{spec} heard Zorblatt"))
    renamed = with_released_names(Result("score", (row(model=spec),), warnings=(warning,)))
    assert b"hunter2" not in encode(renamed)
    copy = release(renamed, DEFAULT_POLICY, [corpus_of(a="a")], slices)
    assert copy.warnings[0] == f"{copy.estimates[0].model} failed: [private]"


def test_what_identifies_a_normaliser_or_a_model_is_kept_though_the_corpus_has_its_letters():
    corpus = Corpus("calls", (Clip("clip", "cafe decaf"),))
    settings = {"normalizer": "decaf:clean", "equivalences_sha256": "cafe0" * 8}
    provenance = {"models": {"one": {"revision": "cafe0" * 8}}}
    copy = released(corpus, settings=settings, provenance=provenance)
    assert copy.settings.items() >= settings.items()
    assert copy.provenance == provenance


def test_a_group_or_measure_named_by_a_private_word_is_withheld_unless_it_is_public():
    corpus, wide = corpus_of(accent="a" * 9), {"clusters": 9, "cluster_by": "speaker"}
    rows = (row("field:zorblatt", **wide), row("switch_rate", group="Quince", **wide), row(group="city=Paris", **wide))
    assert released(corpus, *rows).estimates == (row(),)
    assert released(corpus, *rows, settings={"public_names": ["zorblatt"]}).estimates == (row(), rows[0])


@pytest.mark.parametrize(
    ("columns", "shown"),
    [
        ({"accent": "aaaaabbbbb"}, {"accent=a", "accent=b"}),
        ({"accent": "aaaaaaaaab"}, set()),
        ({"accent": "aaaaaabbbbbcc"}, {"accent=a"}),
        ({"accent": "aaaaabbbccc"}, {"accent=a"}),
        # One speaker tells these columns apart, and would be their difference.
        ({"accent": "aaaaaaabbbbb", "region": "xxxxxxyyyyyy"}, {"accent=a", "accent=b"}),
        ({"accent": "aaaaabbbbb" * 2, "sex": "f" * 10 + "m" * 10}, {"accent=a", "accent=b", "sex=f", "sex=m"}),
    ],
)
def test_small_groups_are_suppressed_with_those_that_would_reveal_them(columns, shown):
    assert groups_shown(**columns) == shown


def test_speakers_are_never_groups_and_suppression_is_stated():
    assert groups_shown(policy=ReleasePolicy(min_speakers=1), accent="ab") == {"accent=a", "accent=b"}
    copy = released(corpus_of(accent="aaaaab"), row(group="accent=a"), row(group="accent=b"))
    assert copy.warnings[0].startswith("Figures are suppressed for 2 of the groups of calls")
    assert "accent=b" not in json.dumps([copy.warnings, copy.settings])


def test_clips_that_name_no_speaker_could_all_be_one_person():
    corpus = corpus_of(accent="a" * 10 + "b" * 10)
    corpus = replace(corpus, clips=tuple(replace(clip, speaker=None) for clip in corpus.clips))
    copy = released(corpus, row(group="accent=a", clusters=10), row(group="accent=b", clusters=10))
    assert copy.estimates == (row(),)
    assert "names fewer than 5 speakers" in copy.warnings[1]


def test_a_measure_that_rests_on_few_of_a_groups_speakers_is_suppressed_with_a_sibling():
    sizes = {"accent=a": 7, "accent=b": 6, "accent=c": 2}
    rows = [row("masked_recovery", group=group, clusters=size, cluster_by="speaker") for group, size in sizes.items()]
    copy = released(corpus_of(accent="abc" * 7), *rows, *(row(group=group) for group in sizes))
    assert [each.group for each in copy.estimates if each.measure == "masked_recovery"] == ["accent=a"]
    assert {each.group for each in copy.estimates if each.measure == "wer"} == {None, *sizes}


@pytest.mark.parametrize(("clips", "shown"), [(1, set()), (4, set()), (5, {"accent=a"})])
def test_suppressed_groups_hide_each_other_only_if_the_measure_has_enough_speakers_in_them(clips, shown):
    """Small groups are clustered by clip. Each speaker has two, so four clips could be two people's."""
    corpus = corpus_of(accent="aaaaaaabbbccc")
    corpus = replace(corpus, clips=(*corpus.clips, *(replace(clip, id=f"{clip.id}b") for clip in corpus.clips)))
    small = (row("field:ids", group=group, clusters=clips) for group in ("accent=b", "accent=c"))
    copy = released(corpus, row("field:ids", group="accent=a", clusters=7, cluster_by="speaker"), *small)
    assert {each.group for each in copy.estimates if each.measure == "field:ids"} == shown


@given(
    st.lists(st.tuples(st.integers(0, 7), st.tuples(*[st.booleans()] * 3)), min_size=1, max_size=24), st.integers(1, 4)
)
def test_the_search_for_a_disclosure_agrees_with_trying_every_set_of_speakers(clips, least):
    speakers = {str(place): str(speaker) for place, (speaker, _) in enumerate(clips)}
    matrix = np.array([(True, *memberships) for _, memberships in clips], dtype=float)
    groups = [{str(place) for place in np.flatnonzero(column)} for column in matrix.T[1:]]
    expected = any(
        np.linalg.matrix_rank(matrix * [[speaker not in few] for speaker, _ in clips]) < np.linalg.matrix_rank(matrix)
        for few in itertools.combinations(range(8), least - 1)
    )
    assert singles_out(groups, speakers, least) == expected
