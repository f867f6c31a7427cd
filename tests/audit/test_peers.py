"""Newcomers against a frozen yardstick."""

import gzip
import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from synthetic import PANEL, benchmark, copier, honest, rows, write, write_rows

from earwitness import InputError, MaskOptions, ReadOptions, Thresholds, audit, write_folder
from earwitness.cli import main
from earwitness.core.reviews import Review, ReviewedEdit, ReviewedMask
from earwitness.features.audit import reopen
from earwitness.features.audit.reproducing import command_of
from earwitness.pipeline.yardstick import read_yardstick
from earwitness.pipeline.yardstick.stored import with_digest
from earwitness.probes.disagreement.testimony import LIKELY_LOG_ODDS, credence_of, fit_credence

LINES = benchmark(160, kinds=("omitted", "omitted", "replaced"))
FRESH = [replace(line, id=f"fresh-{line.id}") for line in benchmark(80, kinds=("omitted",), seed=3)]
RELEASED = Path(__file__).parents[1] / "released"


def own_rows(result, model):
    """Every row of one model, under no name."""
    return [replace(row, model="") for row in result.estimates if row.model == model]


def verdict_rows(result, model):
    return [row for row in own_rows(result, model) if row.verdict]


def codes(result):
    return {warning.code for warning in result.warnings}


def records(listen, lines=LINES, **columns):
    return [{"id": line.id, "text": line.reference, "pred_text": listen(line), **columns} for line in lines]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("peers")


@pytest.fixture(scope="module")
def published(home):
    return audit([write(home / "books", LINES, **PANEL)])


@pytest.fixture(scope="module")
def peers(home, published):
    write_folder(published, home / "audit")
    shutil.rmtree(home / "books")
    return home / "audit"


@pytest.fixture(scope="module")
def alone(peers):
    return audit({"new": records(copier)}, peers=peers)


@pytest.mark.slow
def test_each_copier_of_voxpopuli_is_flagged_alone_with_the_row_that_it_has_beside_the_others(shared, tmp_path):
    files = sorted((shared / "data/predictions/voxpopuli-628/systems").iterdir())
    copiers = [path for path in files if "canary" in path.name or "cohere" in path.name]
    assert main(["audit", *(str(path) for path in files if path not in copiers), "--out", str(tmp_path / "peers")]) == 0
    together = audit(copiers[::-1], peers=tmp_path / "peers")
    assert len(copiers) == len(rows(together, "accept_ref")) == 3
    for path in copiers:
        (tmp_path / "p.jsonl").write_bytes(gzip.decompress(path.read_bytes()))
        single = audit([tmp_path / "p.jsonl"], peers=tmp_path / "peers")
        assert rows(single, "accept_ref")["p"].verdict == "flagged"
        assert rows(single, "accept_ref", "telling")["p"].denominator > 90
        assert own_rows(single, "p") == own_rows(together, path.name.removesuffix(".jsonl.gz"))

    # The trust in each of two witnesses can't be learnt, and real ones disagree far more than written ones.
    of_two = rows(audit([copiers[0], files[0]], peers=tmp_path / "peers", without=["avalon"]), "accept_ref")
    assert [row.verdict for row in of_two.values()] == ["flagged", "not_flagged"]


def test_three_peers_that_often_differ_still_establish_what_two_wrote():
    """How often three real systems wrote a word that Earnings-22 lacks (w), were silent (s), or wrote another."""
    ballots = {"www": 111, "wws": 12, "wsw": 10, "sww": 5, "ww-": 17, "w-w": 24, "-ww": 10, "w--": 35, "-w-": 16}
    ballots |= {"--w": 8, "wss": 35, "sws": 24, "ssw": 19, "ws-": 21, "sw-": 19, "w-s": 7, "s-w": 3, "ss-": 19}
    votes = np.array([list(ballot) for ballot in ballots]).T
    arguments = (votes == "w", votes == "s", np.array(list(ballots.values())))
    fitted, used = fit_credence(*arguments), credence_of(*arguments)
    assert fitted.prior + fitted.if_written[1:].sum() < LIKELY_LOG_ODDS < used.prior + used.if_written[1:].sum()


def test_a_lone_model_is_judged_from_the_folder_alone(alone, published):
    assert {row.model for row in alone.estimates} == {"new"}
    assert rows(alone, "accept_ref")["new"].verdict == "flagged"
    assert {row.corpus for row in alone.estimates} == {"books"}
    assert {row.model for row in alone.baselines} == set(PANEL)
    assert alone.provenance["yardstick"] == {**published.provenance["yardstick"], "role": "newcomers"}
    assert "yardstick's 6 (Bonferroni)" in " ".join(alone.corpora[0].notes)


def test_no_other_newcomer_moves_a_row(alone, peers):
    """Audited together, three copiers would outvote the peers, and one's speakers would be everyone's."""
    crowd = {
        "a": records(copier, LINES[:90], speaker="one voice"),
        "zed": records(copier)[::-1],
        "b": [row | {"text": row["text"].upper()} for row in records(copier)],
        "c": records(honest(7)),
    }
    together = audit(crowd, peers=peers)
    assert own_rows(together, "zed") == own_rows(together, "b") == own_rows(alone, "new")
    assert own_rows(together, "c") == own_rows(audit({"x": crowd["c"]}, peers=peers), "x")
    assert rows(together, "accept_ref")["c"].verdict == "not_flagged"


def test_a_peer_gets_its_published_row_under_any_name(published, peers):
    result = audit({"ada": records(PANEL["ada"]), "twin": records(PANEL["bea"]), "cyd": records(copier)}, peers=peers)
    assert verdict_rows(result, "ada") == verdict_rows(published, "ada")
    assert verdict_rows(result, "twin") == verdict_rows(published, "bea")
    assert rows(result, "accept_ref")["cyd"].verdict == "flagged"
    assert "name_of_a_peer" in codes(result)
    assert result.provenance["transcripts"]["twin"] == published.provenance["transcripts"]["bea"]


def test_a_twin_is_known_from_a_few_clips(peers):
    result = audit({"twin": records(PANEL["ada"], LINES[:30])}, peers=peers)
    assert [note.fields["models"] for note in result.corpora[0].notes if note.code == "near_copies"] == [
        ["ada", "twin"]
    ]


def test_a_peer_whose_rows_were_in_another_order_gets_its_published_row(tmp_path):
    lines = [*LINES, LINES[1]]
    for name, listen in PANEL.items():
        ordered = records(listen, lines[::-1] if name == "ada" else lines)
        write_rows(tmp_path / f"{name}.jsonl", [row | {"id": f"sample_{at}"} for at, row in enumerate(ordered)])
    first = audit([tmp_path])
    assert rows(first, "accept_ref")["ada"].excluded["no_hypothesis"] == 2
    assert verdict_rows(audit([tmp_path / "ada.jsonl"], peers=first), "ada") == verdict_rows(first, "ada")


def test_peers_that_lack_most_clips_are_named():
    texts = {name: records(listen, LINES[:40]) for name, listen in PANEL.items()}
    first = audit(texts, reference=[{"id": line.id, "text": line.reference} for line in LINES])
    assert "peers_lack_clips" in codes(audit({"new": records(copier)}, peers=first))


def test_an_option_that_has_no_effect_is_still_refused(peers):
    with pytest.raises(InputError, match="--mask has no effect"):
        audit({"new": records(copier)}, peers=peers, masking=MaskOptions(mask="names"))


def test_two_peers_are_enough(peers):
    result = audit({"new": records(copier)}, peers=peers, without=["cy"])
    assert rows(result, "accept_ref")["new"].verdict == "flagged"
    assert sorted(result.corpora[0].panel) == ["ada", "bea"]
    assert result.settings["without"] == result.provenance["yardstick"]["without"] == ["cyd"]
    assert "peers_left_out" in codes(result)
    assert own_rows(audit({"cyd": records(copier)}, peers=peers, without=["cy"]), "cyd") == own_rows(result, "new")


@pytest.mark.parametrize(
    "change",
    [
        lambda at, row: {"id": row["id"], "pred_text": row["pred_text"]},
        lambda at, row: row | {"text": ""},
        lambda at, row: row | {"id": f"/data/{row['id']}.wav"},
        lambda at, row: row | {"id": f"sample_{at}"},
        lambda at, row: row | {"id": f"other-{at}", "text": row["text"].lower().rstrip(".")},
        lambda at, row: row | {"id": f"clip-{at}"},
    ],
    ids=["no references", "blank references", "paths", "row numbers", "other ids", "the same ids on other clips"],
)
def test_a_file_joins_by_id_or_by_reference(alone, peers, tmp_path, change):
    path = write_rows(tmp_path / "new.jsonl", [change(at, row) for at, row in enumerate(records(copier)[::-1])])
    assert own_rows(audit([path], peers=peers), "new") == own_rows(alone, "new")


def test_newcomers_that_share_no_id_are_not_said_to_be_on_separate_corpora(peers, tmp_path):
    renamed = [row | {"id": f"other-{row['id']}x"} for row in records(copier)]
    paths = [write_rows(tmp_path / "p.jsonl", records(copier)), write_rows(tmp_path / "q.jsonl", renamed)]
    assert codes(audit(paths, peers=peers, probes=["disagreement"])) == set()


def test_the_yardsticks_references_count(alone, peers):
    result = audit(
        {"new": [row | {"text": line.said} for row, line in zip(records(copier), LINES, strict=True)]}, peers=peers
    )
    assert own_rows(result, "new") == own_rows(alone, "new")
    assert "in 80 references" in result.warnings[0]


def test_other_speech_is_refused(peers):
    mixed = records(copier)
    mixed[4]["text"] = "Nothing of the kind was ever said here."
    with pytest.raises(InputError, match=r"different references for 1 of their clips, such as 'clip-4'"):
        audit({"new": mixed}, peers=peers)
    with pytest.raises(InputError, match="new has none of the clips of the yardstick, which is for books"):
        audit({"new": records(copier, benchmark(160, seed=5))}, peers=peers)


def test_clips_in_another_language_are_refused(peers):
    assert audit({"new": records(copier, language="en-GB")}, peers=peers, probes=["orthography"]).estimates
    with pytest.raises(InputError, match="has clips in de, which the yardstick takes for en"):
        audit({"new": records(copier, language="de")}, peers=peers)


def test_a_part_of_the_corpus_is_judged_as_a_part(peers):
    result = audit({"new": records(copier, LINES[:100])}, peers=peers)
    row = rows(result, "accept_ref")["new"]
    assert (row.verdict, row.denominator, row.excluded["no_hypothesis"]) == ("flagged", 50, 30)
    assert "100 of the yardstick's 160 clips" in row.reason
    assert rows(result, "wer")["new"].outputs["missing"] == 60
    sampled = rows(audit({"new": records(copier)}, peers=peers, limit=100), "wer")["new"]
    assert (sampled.value, sampled.outputs["clips"]) == (0, 100)
    few = rows(audit({"new": records(copier, LINES[:20:2])}, peers=peers), "accept_ref")["new"]
    assert [part.code for part in few.reason.parts][::2] == ["no_telling_edits", "part_of_yardstick"]


@pytest.mark.parametrize(
    ("option", "flag"),
    [
        ({"normalizer": "whisper"}, "--normalizer"),
        ({"language": "de"}, "--language"),
        ({"thresholds": Thresholds(min_excess=0.3)}, "--min-excess"),
        ({"panel": ["ada", "bea"]}, "--panel"),
        ({"corrected": [{"id": line.id, "text": line.said} for line in LINES]}, "--corrected"),
    ],
)
def test_an_option_that_would_move_the_yardstick_is_refused(peers, option, flag):
    with pytest.raises(InputError, match=f"{flag} would change the yardstick.*--new-version"):
        audit({"new": records(copier)}, peers=peers, **option)


def test_the_yardsticks_options_and_corrections_are_taken_over(tmp_path):
    (tmp_path / "same.txt").write_text("garden = gardens\n")
    (tmp_path / "more.toml").write_text('[[family]]\nname = "tailor"\narms = [["tailor"], ["taylor"]]\n')
    options = {
        "normalizer": "whisper",
        "equivalences": tmp_path / "same.txt",
        "families": [tmp_path / "more.toml"],
        "thresholds": Thresholds(alpha=0.01),
        "corrected": [{"id": line.id, "text": line.said} for line in LINES],
    }
    first = audit({name: records(listen) for name, listen in PANEL.items()}, **options)
    given = audit({"new": records(PANEL["ada"])}, peers=first, **options)
    (tmp_path / "same.txt").unlink()
    (tmp_path / "more.toml").unlink()
    taken = audit({"new": records(PANEL["ada"])}, peers=first)
    assert own_rows(taken, "new") == own_rows(given, "new")
    assert set(map(repr, own_rows(taken, "new"))) == {repr(replace(row, rank=None)) for row in own_rows(first, "ada")}
    assert taken.corpora[0].corrected_by == "person"
    assert "--alpha 0.01" in taken.warnings[0]


def test_only_a_new_version_takes_a_threshold_back_to_its_default(tmp_path, capsys):
    lines = LINES[:20]
    first = audit([write(tmp_path / "books", lines, **PANEL)], thresholds=Thresholds(alpha=0.01, min_excess=0.2))
    write_folder(first, tmp_path / "v1")
    at_default = ["--peers", str(tmp_path / "v1"), "--alpha", "0.05"]
    assert main(["audit", str(write(tmp_path / "new", lines, new=copier)), *at_default]) == 2
    assert "was made with --alpha 0.01" in capsys.readouterr().err
    assert main(["audit", *at_default, "--new-version", "--json"]) == 0
    settings = json.loads(capsys.readouterr().out)["settings"]
    assert (settings["alpha"], settings["min_excess"]) == (0.05, 0.2)
    assert "--alpha 0.05" in command_of(settings)


def test_speakers_count_for_the_newcomer_whose_file_names_them(tmp_path):
    """It copies for half of the speakers, so its intervals are far too narrow without them."""
    unlabelled = {name: records(listen) for name, listen in PANEL.items()}
    peers = audit(unlabelled)
    halves = [records(copier if at % 8 < 4 else honest(7), [line])[0] for at, line in enumerate(LINES)]
    voiced = [row | {"speaker": f"voice {at % 8}"} for at, row in enumerate(halves)]
    single = audit({"voiced": voiced}, peers=peers)
    together = audit({"voiced": voiced, "bare": halves}, peers=peers)
    assert own_rows(together, "voiced") == own_rows(single, "voiced")
    assert own_rows(together, "bare") == own_rows(audit({"bare": halves}, peers=peers), "bare")
    assert (single.corpora[0].cluster_by, together.corpora[0].cluster_by) == ("speaker", "clip")
    assert "voiced alone are clustered by speaker (8)" in " ".join(together.corpora[0].notes)
    found = rows(together, "accept_ref")
    assert found["voiced"].high - found["voiced"].low > 2 * (found["bare"].high - found["bare"].low)

    ordinary = audit({"voiced": voiced, **unlabelled})
    for measure in ("accept_ref", "wer"):
        assert rows(ordinary, measure)["voiced"].low == rows(single, measure)["voiced"].low
    manifest = [{name: row[name] for name in ("id", "text", "speaker")} for row in voiced]
    from_corpus = audit({"bare": halves}, corpora=[write_rows(tmp_path / "books.jsonl", manifest)], peers=peers)
    from_sheet = audit({"bare": halves}, peers=peers, options=ReadOptions(metadata=str(tmp_path / "books.jsonl")))
    assert own_rows(from_corpus, "bare") == own_rows(from_sheet, "bare") == own_rows(single, "voiced")

    write_folder(together, tmp_path / "judged")
    assert reopen(tmp_path / "judged").examined().estimates == together.estimates
    assert audit({"voiced": voiced}, peers=peers, new_version=True).corpora[0].cluster_by == "speaker"


@pytest.fixture(scope="module")
def controlled(home):
    """An audit with a held-out corpus."""
    first = audit([write(home / "again/books", LINES, **PANEL)], held_out=write(home / "unseen", FRESH, **PANEL))
    write_folder(first, home / "controlled")
    return home / "controlled"


def test_the_file_to_publish_has_nothing_of_the_held_out_corpus(controlled):
    checked = Review(masks=(ReviewedMask("unseen", FRESH[0].id, "silence", "confirmed"),), listeners=1)
    reviewed = reopen(controlled).examined(checked)
    assert read_yardstick(reviewed).inputs.review == checked
    for public in ((controlled / "yardstick.json").read_text(), reviewed.attachments["yardstick.json"].decode()):
        assert [text for text in ("fresh-", "unseen", *(line.reference for line in FRESH)) if text in public] == []


def test_a_yardstick_serves_without_its_held_out_corpus_and_says_so(controlled, tmp_path):
    published = Path(shutil.copy(controlled / "yardstick.json", tmp_path))
    without, beside = (audit({"new": records(copier)}, peers=each) for each in (published, controlled))
    assert without.estimates == beside.estimates
    assert "newcomer_lacks_held_out" in codes(without) & {note.code for note in without.corpora[0].notes}
    own = write(tmp_path / "own", FRESH, new=copier)
    assert "held_out_without_peers" in codes(audit({"new": records(copier)}, peers=published, held_out=own))
    assert "peers_lack_held_out" in codes(audit(peers=published, new_version=True))

    shutil.copy(Path(__file__).with_name("yardstick-1") / "held-out-peers.json", tmp_path)
    with pytest.raises(InputError, match="belongs to another yardstick"):
        read_yardstick(published)
    shutil.copytree(controlled, tmp_path / "copy", ignore=shutil.ignore_patterns("held-out-peers.json"))
    with pytest.raises(InputError, match="has lost its held-out-peers"):
        reopen(tmp_path / "copy")


def test_a_held_out_corpus_serves_only_the_newcomer_that_has_it(controlled, tmp_path):
    first = controlled / "yardstick.json"
    models = {"stylist": records(copier), "other": records(copier)}
    result = audit(models, peers=first, held_out=write(tmp_path / "own", FRESH, stylist=copier))
    assert [each.fields["models"] for each in result.warnings if each.code == "newcomer_lacks_held_out"] == [["other"]]
    found = rows(result, "accept_ref")
    assert (found["stylist"].verdict, found["other"].verdict) == ("inconclusive", "flagged")
    assert "about its style" in found["stylist"].reason
    assert own_rows(result, "other") == own_rows(audit({"other": models["other"]}, peers=first), "other")


def test_a_yardstick_names_no_module_to_import(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("house_words.py").write_text("def words(text):\n    return text.lower()\n")
    first = audit({name: records(listen) for name, listen in PANEL.items()}, normalizer="house_words:words")
    with pytest.raises(InputError, match="name it with --normalizer"):
        audit({"new": records(copier)}, peers=first)
    assert audit({"new": records(copier)}, peers=first, normalizer="house_words:words").estimates


def test_only_a_new_version_takes_a_model_in(alone, published, peers, tmp_path):
    write_folder(alone, tmp_path / "judged")
    assert read_yardstick(tmp_path / "judged").digest == read_yardstick(peers).digest

    second = audit({"dee": records(honest(4))}, peers=tmp_path / "judged", new_version=True, without=["ada"])
    yardstick = read_yardstick(second)
    assert (yardstick.version, yardstick.previous) == (2, published.provenance["yardstick"]["digest"])
    afresh = audit([write(tmp_path / "books", LINES, bea=PANEL["bea"], cyd=PANEL["cyd"], dee=honest(4))])
    assert second.estimates == afresh.estimates
    with pytest.raises(InputError, match="has a peer called ada already"):
        audit({"ada": records(copier)}, peers=peers, new_version=True)


def test_decisions_are_part_of_the_yardstick(alone, peers, tmp_path):
    reviewed = tmp_path / "edits.csv"
    reviewed.write_text((peers / "edits.csv").read_text().replace(",proposed,", ",rejected,", 10))
    with pytest.raises(InputError, match="--edits would change the yardstick"):
        audit({"new": records(copier)}, peers=peers, edits=reviewed)
    second = audit(peers=peers, new_version=True, edits=reviewed)
    row = rows(audit({"new": records(copier)}, peers=second), "accept_ref")["new"]
    assert row.excluded["rejected_edit"] == 10
    assert row.denominator < rows(alone, "accept_ref")["new"].denominator


def test_an_audit_is_examined_again_from_its_folder(alone, published, peers, tmp_path):
    again = reopen(peers).examined()
    assert (again.estimates, again.attachments) == (published.estimates, published.attachments)

    write_folder(alone, tmp_path / "judged")
    stored = reopen(tmp_path / "judged")
    assert stored.examined().estimates == alone.estimates
    edit = alone.edits[0]
    review = Review((ReviewedEdit(edit.corpus, edit.clip, edit.start, edit.end, edit.heard, "rejected"),), listeners=1)
    revised = read_yardstick(stored.examined(review))
    assert (revised.version, revised.inputs.review, revised.peers) == (2, review, list(PANEL))


def test_the_file_holds_no_path_and_no_secret(tmp_path):
    folder = tmp_path / "margaret" / "calls"
    names = [f"{folder}/checkpoint-9", "acme,prompt=hush-hush", "./run.sh --key hush-hush"]
    models = {}
    for name, listen in zip(names, PANEL.values(), strict=True):
        located = [row | {"audio_filepath": f"{folder}/{row.pop('id')}.wav"} for row in records(listen)]
        models[name] = [row | {"customer": "hush-hush"} for row in located]
    first = audit(models)
    write_folder(first, tmp_path / "out")
    stored = (tmp_path / "out/yardstick.json").read_text()
    assert [word for word in ("margaret", "hush-hush", str(tmp_path)) if word in stored] == []
    result = audit({"new": records(copier)}, peers=tmp_path / "out/yardstick.json")
    assert rows(result, "accept_ref")["new"].verdict == "flagged"
    assert reopen(tmp_path / "out").yardstick.peers == names


def test_the_digest_is_checked_and_outlives_reformatting(peers, tmp_path):
    path, document = tmp_path / "yardstick.json", json.loads((peers / "yardstick.json").read_text())
    path.write_text(json.dumps(document, indent=2), newline="\r\n")
    assert read_yardstick(tmp_path).digest == document["digest"]
    damaged = {
        "does not match its digest": json.dumps(document).replace("garden", "gordon", 1),
        "not a whole yardstick": json.dumps(document)[:5000],
        "Upgrade Earwitness": json.dumps(document | {"schema": 2}),
    }
    for message, text in damaged.items():
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            read_yardstick(tmp_path)


def test_a_yardstick_cannot_name_a_model_to_be_run(peers, tmp_path):
    yardstick = read_yardstick(peers)
    rules = replace(yardstick.rules, own_options={"masking": {"aligner": "hf:stranger/aligner"}})
    (tmp_path / "yardstick.json").write_bytes(with_digest(replace(yardstick, rules=rules)).files["yardstick.json"])
    with pytest.raises(InputError, match="names an aligner"):
        audit({"new": records(copier)}, peers=tmp_path)


def test_another_release_of_the_normaliser_is_named(peers, monkeypatch):
    assert "yardstick_rules_changed" not in codes(audit({"new": records(copier)}, peers=peers))
    monkeypatch.setattr("earwitness.text.normalize.fair.VERSION", "next")
    assert "yardstick_rules_changed" in codes(audit({"new": records(copier)}, peers=peers))


def test_a_yardstick_of_schema_1_still_opens():
    """The files have corrections, a decision, a review, a held-out corpus and masks. They are never made again."""
    yardstick = read_yardstick(Path(__file__).with_name("yardstick-1"))
    inputs, corpus = yardstick.inputs, yardstick.inputs.audited[0].corpus
    assert (yardstick.version, yardstick.peers, len(corpus.clips)) == (2, ["plain", "keen"], 4)
    assert (len(inputs.corrected[corpus.name]), len(inputs.decisions), inputs.review.reviewed) == (4, 1, 1)
    again = audit(peers=yardstick, new_version=True)
    counts = {(row.measure, row.model): (row.numerator, row.denominator) for row in yardstick.baselines}
    assert counts["masked_recovery", "keen"][1] == 4
    for (measure, model), published in counts.items():
        assert (rows(again, measure)[model].numerator, rows(again, measure)[model].denominator) == published


def test_a_folder_of_the_first_release_says_how_to_remake_it():
    with pytest.raises(InputError, match=r"run its audit again.*: earwitness audit predictions .*--out"):
        audit({"new": records(copier)}, peers=RELEASED / "56e0eef/audit")
    with pytest.raises(InputError, match="is from `earwitness score`"):
        audit({"new": records(copier)}, peers=RELEASED / "56e0eef/score")


def test_the_command_records_its_inputs_and_spares_the_peers_folder(peers, tmp_path, capsys):
    path = write_rows(tmp_path / "new.jsonl", records(copier))
    assert main(["audit", str(path), "--peers", str(peers), "--out", str(peers)]) == 2
    assert "Give --out another folder" in capsys.readouterr().err
    assert main(["audit", f"mine={path}", "--peers", str(peers), "--json"]) == 0
    recorded = json.loads(capsys.readouterr().out)["provenance"]
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert recorded["inputs"] == [{"role": "predictions", "path": f"mine={path}", "sha256": digest}]
    assert recorded["yardstick"]["digest"] == read_yardstick(peers).digest


@pytest.mark.slow
def test_two_weak_relatives_do_not_get_a_better_model_flagged(shared):
    """The second peer has Whisper tiny's transcript for seven clips in ten, too few to make it a near-copy."""
    folder = shared / "data/predictions/librispeech-test-clean-raw"
    tiny, small = ((folder / f"whisper-{size}.jsonl").read_text().splitlines() for size in ("tiny", "small"))
    mixed = [pair[at % 10 >= 7] for at, pair in enumerate(zip(tiny, small, strict=True))]
    peers = audit({"p": list(map(json.loads, tiny)), "q": list(map(json.loads, mixed))}, probes=["disagreement"])
    result = audit([folder / "parakeet-tdt-0.6b-v2.jsonl"], peers=peers, probes=["disagreement"])
    (row,) = rows(result, "accept_ref").values()
    assert (row.verdict, row.effect_low > 0.25) == ("inconclusive", True)
    assert "edits_may_be_misheard" in [part.code for part in row.reason.parts]
