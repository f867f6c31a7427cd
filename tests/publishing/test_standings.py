import json
import random
from dataclasses import replace

import pytest

import earwitness
from earwitness import leaderboard
from earwitness.core.errors import InputError
from earwitness.core.messages import Message
from earwitness.features.sealing.exporting import export_result
from earwitness.formats.result_json import summary_json

WORDS = ["red", "green", "blue", "black", "white", "brown", "pink", "gray", "teal", "gold"]


def rows_of(corpus, rate, clips=60):
    """Speakers differ far more than models do, so only a paired comparison tells close models apart."""
    chance = random.Random(corpus)
    for number in range(clips):
        words = chance.choices(WORDS, k=40)
        wrong = round(40 * rate) + number % 6 * 3
        heard = " ".join(["wrong"] * wrong + words[wrong:])
        yield {
            "id": f"{corpus}-{number}",
            "speaker": f"{corpus}{number % 6}",
            "text": " ".join(words),
            "pred_text": heard,
        }


@pytest.fixture
def scored(jsonl, tmp_path):
    """Score models, given by their rates, on each named corpus. Gives the result and its file."""

    def score(name, corpora, rates, clips=60, command=earwitness.score, **options):
        files = [
            jsonl(tmp_path / name / corpus / f"{model}.jsonl", rows_of(corpus, rate, clips))
            for corpus in corpora
            for model, rate in rates.items()
        ]
        result = command([f"{path.stem}={path}" for path in files], **options)
        (path := tmp_path / f"{name}.json").write_text(summary_json(result))
        return result, path

    return score


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.setattr("earwitness.features.leaderboard.steps.render_site", lambda board: "")

    def site(*paths, **options):
        (tmp_path / "site/index.html").unlink(missing_ok=True)
        return leaderboard(paths, tmp_path / "site", **options)

    return site


RATES = {"best": 0.05, "twin": 0.05, "worse": 0.1}


def test_separate_results_give_the_average_and_ranks_of_scoring_all_at_once(scored, build):
    together, _ = scored("both", ["news", "talks"], RATES)
    board = build(scored("one", ["news"], RATES)[1], scored("other", ["talks"], RATES)[1]).board
    expected = {row.model: row for row in together.estimates if (row.measure, row.corpus) == ("wer", "average")}
    assert [row.average.rank for row in board.standings] == [1, 1, 3]
    for row in board.standings:
        mine, theirs = row.average, expected[row.model]
        assert (mine.value, mine.low, mine.high, mine.rank) == pytest.approx(
            (theirs.value, theirs.low, theirs.high, theirs.rank)
        )


def test_models_that_were_never_paired_tie_unless_their_intervals_part_them(scored, build):
    paths = [
        scored(model, ["news"], {model: rate})[1] for model, rate in {"best": 0.05, "worse": 0.1, "bad": 0.6}.items()
    ]
    assert [row.average.rank for row in build(*paths).board.standings] == [1, 1, 3]


def test_a_model_that_lacks_a_corpus_is_not_averaged_over_fewer(scored, build):
    site = build(scored("all", ["news", "talks"], RATES)[1], scored("part", ["news"], {"partial": 0})[1])
    last = site.board.standings[-1]
    assert (last.model, last.average, list(last.by_corpus)) == ("partial", None, ["news"])
    assert site.warnings == ("partial is listed without an average or a rank, as it lacks talks.",)


def test_clips_with_no_output_are_counted_beside_the_model_whatever_the_warnings_say(jsonl, build, tmp_path):
    rows = list(rows_of("news", 0.05))
    files = [jsonl(tmp_path / "news/whole.jsonl", rows), jsonl(tmp_path / "news/gappy.jsonl", rows[2:])]
    (tmp_path / "result.json").write_text(summary_json(replace(earwitness.score(files), warnings=())))
    assert [row.clips_missing for row in build(tmp_path).board.standings] == [{}, {"news": 2}]


def test_private_clips_with_no_output_are_counted_without_the_sets_name(scored, build, sealed, jsonl, tmp_path):
    vault = sealed(tmp_path / "calls", [row | {"pred_text": None} for row in rows_of("calls", 0)])
    heard = [{"id": row["id"], "pred_text": row["pred_text"]} for row in rows_of("calls", 0.05)]
    private = tmp_path / "private.json"
    private.write_text(summary_json(earwitness.score(jsonl(tmp_path / "best.jsonl", heard[3:]), reference=vault)))
    best = build(scored("public", ["news"], RATES)[1], private).board.standings[0]
    assert (best.model, best.clips_missing, best.with_private.clips_missing) == ("best", {}, 3)


@pytest.mark.parametrize(
    ("rates", "options", "cause"),
    [
        ({"new": 0.1}, {"normalizer": "whisper"}, "used the normaliser whisper"),
        ({"new": 0.1}, {"equivalences": [["red", "pink"]]}, "with equivalences"),
        ({"new": 0.1}, {"limit": 30}, "different clips"),
        ({"best": 0.2}, {}, "give best different WERs"),
    ],
)
def test_results_that_cannot_be_compared_are_refused_by_name(scored, build, tmp_path, rates, options, cause):
    with pytest.raises(InputError, match=rf"second\.json.*{cause}"):
        build(scored("first", ["news"], RATES)[1], scored("second", ["news"], rates, **options)[1])
    assert not (tmp_path / "site").exists()


def test_an_audit_with_another_normaliser_adds_its_probes_but_not_its_error_rates(scored, build):
    audit = scored("audit", ["news"], {"new": 0.1}, command=earwitness.audit, normalizer="whisper")[1]
    site = build(audit, scored("first", ["news"], RATES)[1])
    assert {row.model for row in site.board.standings} == set(RATES)
    assert {row.model for row in site.board.probes if row.verdict} == {"new"}
    assert "left out of the ranking" in site.warnings[0]


def test_stored_reasons_that_differ_only_in_figures_are_said_once(scored, tmp_path):
    audit, path = scored("audit", ["news"], {"a": 0.1}, command=earwitness.audit)
    judged = next(row for row in audit.estimates if row.verdict)
    rows = []
    for model, points, rival in [("a", 3, "large-v2"), ("b", -1200, "large-v2"), ("c", 3, "large-v3")]:
        reason = Message("excess", "It is {points:+,} points from {rival}.", points=points, rival=rival)
        rows.append(replace(judged, model=model, verdict="inconclusive", reason=reason))
    rates = [row for row in audit.estimates if not row.verdict]
    path.write_text(summary_json(replace(audit, estimates=(*rates, *rows))))
    page = leaderboard(path, tmp_path / "site").page.read_text()
    assert "Likewise b, with other figures." in page
    assert "-1,200" not in page
    assert "It is +3 points from large-v3." in page


def test_an_unsealed_private_corpus_shows_no_groups_and_a_rival_without_it_is_not_overtaken(scored, build):
    public = scored("public", ["news"], {"absent": 0, "best": 0.05, "worse": 0.1})[1]
    private = scored("private", ["calls"], {"best": 0.05, "worse": 0.1}, by="speaker")[1]
    board = build(public, private, private=["calls"]).board
    assert "calls" not in repr(board)
    assert [row.average.rank for row in board.standings] == [1, 2, 3]
    added = [row.with_private for row in board.standings]
    assert added[0] is None
    assert [(each.average.rank, each.absent_above, each.slices) for each in added[1:]] == [(1, 1, {}), (2, 1, {})]
    assert not any(each.overtook or each.overtaken_by for each in added[1:])
    with pytest.raises(InputError, match="no result has such a corpus"):
        build(public, private, private=["call"])


def test_a_benchmarks_own_corpus_is_private_unless_it_is_declared_public(scored, build, tmp_path):
    document = json.loads(scored("calls", ["calls"], RATES)[1].read_text())
    for command in ("benchmark", "explain"):
        (tmp_path / command).mkdir()
        (tmp_path / command / "result.json").write_text(json.dumps(document | {"command": command}))
    public = scored("public", ["news"], RATES)[1]
    board = build(tmp_path, public).board
    assert (board.private_sets, "calls" in repr(board)) == (1, False)
    with pytest.raises(InputError, match="unless --public names it"):
        build(tmp_path)
    assert [corpus.name for corpus in build(tmp_path, public=["calls"]).board.corpora] == ["calls"]


def test_a_sealed_corpus_cannot_be_declared_public_and_a_models_key_is_not_published(
    scored, build, sealed, jsonl, tmp_path
):
    spec = "vendor --api-key hunter2"
    vault = sealed(tmp_path / "calls", [row | {"pred_text": None} for row in rows_of("calls", 0)])
    heard = [{"id": row["id"], "pred_text": row["pred_text"]} for row in rows_of("calls", 0.05)]
    private = tmp_path / "private.json"
    private.write_text(summary_json(earwitness.score(f"{spec}={jsonl(tmp_path / 'p.jsonl', heard)}", reference=vault)))
    public = scored("public", ["news"], {spec: 0.1})[1]
    board = build(public, private).board
    assert "hunter2" not in repr(board)
    assert [bool(row.average and row.with_private) for row in board.standings] == [True]
    with pytest.raises(InputError, match="is sealed"):
        build(public, private, public=["calls"])


def test_the_site_replaces_its_own_page_and_no_other(scored, run, tmp_path):
    result, page = scored("public", ["news"], RATES)[1], tmp_path / "site/index.html"
    assert [run("leaderboard", result, "--out", page.parent).code for _ in range(2)] == [0, 0]
    assert list(page.parent.iterdir()) == [page]
    page.write_text("<h1>Our company</h1>")
    assert run("leaderboard", result, "--out", page.parent).code == 2
    assert page.read_text() == "<h1>Our company</h1>"


def test_a_noisy_release_can_be_the_private_track_but_not_beside_exact_figures(scored, build, sealed, jsonl, tmp_path):
    vault = sealed(tmp_path / "calls", [row | {"pred_text": None} for row in rows_of("calls", 0)])
    heard = [{"id": row["id"], "pred_text": row["pred_text"]} for row in rows_of("calls", 0.05)]
    exact, noisy = tmp_path / "exact.json", tmp_path / "noisy.json"
    exact.write_text(summary_json(earwitness.score(jsonl(tmp_path / "best.jsonl", heard), reference=vault)))
    released = earwitness.release(vault, epsilon=500, budget=500)
    noisy.write_text(summary_json(released))
    public = scored("public", ["news"], RATES)[1]
    board = build(public, noisy).board
    assert board.standings[0].with_private.private.value == released.estimates[0].value
    assert "noise" in board.notes[0]
    with pytest.raises(InputError, match="with and without noise"):
        build(public, noisy, exact)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "not valid JSON"),
        ("[]", "no schema number"),
        (json.dumps({"schema": 2}), "Upgrade Earwitness"),
        (json.dumps({"schema": 1, "command": "score", "estimates": [{}]}), "estimates.0.measure"),
        (json.dumps({"schema": 1, "command": "calibrate", "estimates": []}), "is from calibrate"),
        (json.dumps({"schema": 1, "command": "score", "estimates": []}), "No result has a WER"),
    ],
)
def test_a_file_that_is_no_usable_result_gets_one_line(run, tmp_path, content, cause):
    (tmp_path / "result.json").write_text(content)
    done = run("leaderboard", tmp_path, "--out", tmp_path / "site")
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert cause in done.err


@pytest.fixture
def renamed_copy(tmp_path):
    """The same result, with its corpus under another name. `change` edits its JSON."""

    def copy(path, name, change=lambda document: None):
        document = json.loads(path.read_text().replace('"news"', f'"{name}"'))
        change(document)
        (path := tmp_path / f"{name}.json").write_text(json.dumps(document))
        return path

    return copy


def test_one_set_under_two_names_is_known_by_its_references_or_else_by_its_errors(scored, build, renamed_copy):
    news, talks = (scored(name, [name], RATES)[1] for name in ("news", "talks"))
    newcomer = renamed_copy(scored("late", ["news"], {"late": 0.2})[1], "bulletins")
    released = renamed_copy(news, "older", lambda document: document["corpora"][0].pop("references_sha256"))
    board = build(newcomer, news, released).board
    assert ([corpus.name for corpus in board.corpora], set(board.other_names)) == (["news"], {"bulletins", "older"})
    assert [row.model for row in board.standings if row.average] == [*RATES, "late"]
    # These two have the same sizes and errors, but other words.
    assert len(build(news, talks).board.corpora) == 2
    assert len(build(news, newcomer, distinct=["bulletins"]).board.corpora) == 2

    hidden = build(news, newcomer, talks, private=["bulletins"]).board
    assert ("news" in repr(hidden), "bulletins" in repr(hidden), hidden.private_sets) == (False, False, 1)


def test_one_text_with_other_errors_is_another_recording_and_a_mixture_is_refused(scored, build, renamed_copy):
    news = scored("clean", ["news"], RATES)[1]
    site = build(news, renamed_copy(scored("loud", ["news"], dict.fromkeys(RATES, 0.3))[1], "noisy"))
    assert (len(site.board.corpora), [each.code for each in site.warnings]) == (2, ["same_text_counted_twice"])
    mixed = renamed_copy(scored("some", ["news"], RATES | {"worse": 0.3})[1], "rerun")
    with pytest.raises(InputError, match=r"but worse has not.*--distinct rerun"):
        build(news, mixed)


def test_a_normalised_copy_of_a_set_is_not_counted_beside_it(scored, build, jsonl, tmp_path):
    rows = list(rows_of("news", 0.1))[:-3]
    for row in rows[::3]:
        row["text"] = row["text"].replace("gray", "grey")
    copy = tmp_path / "copy.json"
    copy.write_text(summary_json(earwitness.score(jsonl(tmp_path / "cleaned/late.jsonl", rows))))
    news = scored("raw", ["news"], RATES)[1]
    with pytest.raises(InputError, match=r"one test set in two forms.*--distinct cleaned"):
        build(news, copy)
    assert len(build(news, copy, distinct=["cleaned"]).board.corpora) == 2


def test_a_vaults_full_export_is_not_taken_for_a_public_set(scored, build, sealed, jsonl, tmp_path):
    rows = list(rows_of("calls", 0.1))
    vault = sealed(tmp_path / "calls", [{key: row[key] for key in ("id", "speaker", "text")} for row in rows])
    earwitness.score(jsonl(tmp_path / "saved/best.jsonl", rows), reference=vault)
    export_result(vault, tmp_path / "full")
    news = scored("public", ["news"], {"best": 0.1})[1]
    with pytest.raises(InputError, match="full export from a vault, and the site would publish calls"):
        build(news, tmp_path / "full")
    assert build(news, tmp_path / "full", private=["calls"]).board.private_sets == 1


def test_a_newcomer_that_moves_published_figures_is_reported(scored, tmp_path):
    first, late = scored("first", ["news"], RATES)[1], scored("late", ["news", "talks"], {"late": 0.2})[1]
    leaderboard(first, tmp_path / "site")
    site = leaderboard([first, late], tmp_path / "site")
    assert (site.added, site.kept, site.warnings[-1].fields["models"]) == (("late",), (), list(RATES))
    assert leaderboard(late, tmp_path / "site").warnings[-1].code == "published_rows_removed"


@pytest.mark.parametrize(
    ("card", "cause"),
    [
        ('[models.best]\nlink = "javascript:alert(1)"', "models.best.link.*web address"),
        ('[models.best]\nlink = "https://huggingface.co@example.org/best"', "web address"),
        ("[models.best]\nlink = 'https://example.org/\" onclick=\"x'", "web address"),
        ('[[models.best.replies]]\nauthor = "A"\ntext = "B"\nlink = "data:text/html,x"', "replies.0.link"),
        ('[[models.best.replies]]\nauthor = "A"\ntext = "' + "x" * 10_001 + '"', "at most 10000"),
        ('[models.best.replies]\nauthor = "A"\ntext = "B"', "double brackets"),
        ("[models.best]\nparameters = 1.5", '"1.55B"'),
        ('[models.best]\nsize = "39M"', "use link, licence and parameters"),
        ('[models.bets]\nlicense = "MIT"', "Did you mean best"),
        ("schema = 2", "Upgrade"),
        ("[models.best", "is not TOML"),
    ],
    ids=lambda value: value[:24],
)
def test_a_faulty_card_is_refused_with_its_place(build, tmp_path, card, cause):
    row = {"measure": "wer", "model": "best", "corpus": "news", "numerator": 1, "denominator": 10}
    rows = [row | {"value": 0.1, "low": 0.0, "high": 0.2}]
    corpora = [{"name": "news", "clips": 1, "cluster_by": "clip", "clusters": 1}]
    result = {"schema": 1, "command": "score", "estimates": rows, "corpora": corpora}
    (tmp_path / "result.json").write_text(json.dumps(result))
    (tmp_path / "cards.toml").write_text(card)
    with pytest.raises(InputError, match=cause):
        build(tmp_path, cards=tmp_path / "cards.toml")
    assert not (tmp_path / "site").exists()
