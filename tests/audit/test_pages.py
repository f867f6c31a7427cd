# ruff: noqa: F811
"""The pages beside an audit's report, in a browser: all the evidence, who heard what, and a page for each model."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from render import samples
from render.browsing import OPEN_ALL, PHONE, SIDEWAYS_PX, browser, page, visit  # noqa: F401
from synthetic import PANEL, benchmark, copier, write, write_rows

from earwitness import audit, write_folder
from earwitness.core.results import CorpusSummary
from earwitness.render import addresses, catalogues

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_charts(monkeypatch):
    """Drawing them would take most of these tests' time."""
    monkeypatch.setattr("earwitness.render.charts.draw", lambda plot: [])


def many(places=120):
    """Each model has that many places: a third are telling, and every fifth is left out."""
    items = []
    for model in ("copier", "listener", "plain"):
        for number in range(places):
            item = samples.seen(model, f"clip-{number}", before=f"Señor{number}x said", full_hypothesis=f"by {model}")
            item = item._replace(group="style" if number % 3 else "telling")
            items.append(item if number % 5 else item._replace(numerator=0, denominator=0, excluded="third_reading"))
    return samples.audit(observations=tuple(items))


def found(page):
    page.wait_for_selector(".catalogue:not([aria-busy])")
    return page.inner_text("[role=status]")


def clips(page):
    found(page)
    return page.locator(".catalogue .outcome bdi:last-child").all_inner_texts()


def ground(page, label):
    return page.locator(".brief > div", has=page.get_by_text(label, exact=True)).locator("dd").inner_text()


@pytest.fixture(params=["in the page", "in side files"])
def is_apart(request, monkeypatch):
    if request.param == "in side files":
        monkeypatch.setattr(catalogues, "IN_PAGE_BYTES", 0)
    return request.param == "in side files"


def test_every_place_is_reached_from_the_report_and_can_be_filtered_and_searched(is_apart, visit, tmp_path):
    page = visit(many())
    assert (tmp_path / "out" / "evidence").exists() == is_apart
    page.get_by_role("link", name="See all 120 places").first.click()
    page.wait_for_url("**/evidence.html*")
    seen = clips(page)
    while page.get_by_role("button", name="Next").is_enabled():
        page.get_by_role("button", name="Next").click()
        seen += clips(page)
    assert sorted(seen) == sorted(f"clip-{number}" for number in range(120))

    page.select_option("[name=kind]", label="telling (40)")
    assert found(page) == "40 places."
    page.select_option("[name=outcome]", label="Left out: third reading (8)")
    page.select_option("[name=model]", "")
    assert found(page) == "24 places."
    page.get_by_role("searchbox").fill("SENOR15x said, to")
    assert clips(page) == ["clip-15"] * 3
    page.get_by_role("searchbox").fill("by plain")
    assert found(page) == "No place matches."
    page.get_by_role("checkbox").check()
    assert found(page) == "8 places."

    page.reload()
    assert (found(page), page.get_by_role("searchbox").input_value()) == ("8 places.", "by plain")
    page.go_back()
    page.get_by_text("No place matches.").wait_for()


def test_a_large_audit_loads_only_what_is_shown_and_names_a_side_file_that_is_wrong(page, tmp_path, monkeypatch):
    monkeypatch.setattr(catalogues, "IN_PAGE_BYTES", 0)
    write_folder(many(), tmp_path)
    shutil.copy(tmp_path / addresses.side_file("copier"), tmp_path / addresses.side_file("plain"))
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "evidence.html").as_uri())
    assert found(page) == "Showing 1 to 50 of 360 places."
    assert asked[1:] == [(tmp_path / addresses.side_file("copier")).as_uri()]

    page.get_by_role("searchbox").fill("clip-119")
    assert found(page) == "2 places."
    assert f"plain are not shown: {addresses.side_file('plain')} is missing" in page.inner_text("[role=alert]")


def test_a_models_page_is_whole_by_itself_and_has_nothing_of_the_others(page, tmp_path, monkeypatch):
    monkeypatch.setattr(catalogues, "IN_PAGE_BYTES", 0)
    write_folder(many(), tmp_path / "out")
    sent = shutil.copy(tmp_path / "out" / addresses.model_page("copier"), tmp_path)
    shutil.rmtree(tmp_path / "out")
    page.goto(f"file://{sent}#{addresses.verdict_anchor('calls', 'disagreement')}")
    assert page.inner_text("h1") == "copier shows signs of fitting the benchmark."
    page.locator(":target").get_by_role("link", name="See all 120 places").click()
    assert found(page) == "Showing 1 to 50 of 120 places."
    targets = page.locator("a:visible").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert all(target.startswith("#") for target in targets)
    assert "listener" not in page.text_content("main")


def test_a_models_page_keeps_a_held_out_corpus_from_its_maker(visit):
    examples = Path(__file__).parents[2] / "examples"
    result = audit(examples / "benchmark", held_out=examples / "held-out", probes=["orthography"])
    page = visit(result, f"evidence.html#{addresses.filtered('planted', search='held-out_')}")
    assert found(page) == "40 places."
    assert "from held-out" in page.inner_text(".catalogue .outcome")

    page.get_by_role("link", name="This model's page").click()
    page.wait_for_url("**/models/*")
    assert "leaves out 40 places in the held-out corpus" in page.inner_text("main")
    assert found(page) == "46 places."
    assert "held-out_" not in page.content()
    page.get_by_role("searchbox").fill("held-out_")
    assert found(page) == "No place matches."


def test_markup_in_names_and_transcripts_stays_text(is_apart, visit, tmp_path):
    page = visit(samples.hostile_audit())
    page.get_by_role("link", name="See the 1 place").first.click()
    page.wait_for_url("**/evidence.html*")
    for next_page in ("This model's page", None):
        assert found(page) == "1 place."
        page.evaluate(OPEN_ALL)
        page.locator(".catalogue dd").first.wait_for()
        assert page.title().startswith("Earwitness")
        assert page.locator("img, main script").count() == 0
        text = page.inner_text(".catalogue .example")
        assert samples.HOSTILE[0] in text
        assert "\u202e" not in text
        page.set_viewport_size(PHONE)
        assert page.evaluate(SIDEWAYS_PX) == 0
        if next_page:
            page.get_by_role("link", name=next_page).click()
            page.wait_for_url("**/models/*")


def test_a_place_plays_from_a_second_before_its_time(visit, tmp_path):
    source = replace(samples.noise(tmp_path / "call.wav", 9), offset_s=2.0, duration_s=6.0)
    result = samples.audit(observations=(samples.seen("copier", "c1", audio=source, start_s=3.5),))
    for address in ("report.html", addresses.model_page("copier")):
        page = visit(result, address)
        page.wait_for_function("() => document.querySelector('audio').currentTime === 2.5")
    assert "call.wav" not in page.content()

    page = visit(result, "evidence.html")
    page.get_by_role("button", name="Play the original from here").click()
    page.wait_for_function("() => document.querySelector('audio').played.length")
    assert page.evaluate("document.querySelector('audio').played.start(0)") == pytest.approx(4.5, abs=0.1)


def test_a_review_is_shown_as_a_persons_with_its_share(visit):
    statuses = ("confirmed", "rejected", "proposed")
    items = [samples.seen("copier", status, status=status) for status in statuses]
    counts = {"review_places": 400, "review_reviewed": 20, "review_confirmed": 12, "review_rejected": 5}
    corpus = CorpusSummary("calls", 120, "clip", 120, panel=("plain",), counts=counts | {"review_unsure": 3})
    page = visit(replace(samples.audit(observations=tuple(items)), corpora=(corpus,)))
    said = "A person listened to 20 of 400 disputed places (5%): 12 confirmed, 5 rejected and 3 unclear."
    assert ground(page, "Review").startswith(said)

    page.get_by_role("link", name="This model's page").first.click()
    page.wait_for_url("**/models/*")
    assert ground(page, "Review").startswith(said)
    assert "right at 1 and wrong at 1. The model took a side at 1 of those faults, and repeats 1." in page.inner_text(
        "main"
    )
    for label, who in (
        ("Confirmed by a person (1)", ["A person heard"]),
        ("Rejected by a person (1)", ["Panel heard", "A person heard"]),
        ("Not settled by a person (1)", ["Panel heard"]),
    ):
        page.select_option("[name=review]", label=label)
        assert found(page) == "1 place."
        assert page.locator(".catalogue .who").all_inner_texts() == ["Reference", *who, "Model wrote"]


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    """A real audit against a person's corrections of three clips in four."""
    folder, lines = tmp_path_factory.mktemp("inputs"), benchmark()
    said = write_rows(folder / "said.jsonl", ({"id": line.id, "text": line.said} for line in lines[:90]))
    return audit([write(folder / "systems", lines, **PANEL, copier=copier)], corrected=said), folder


def test_corrections_are_a_persons_and_a_models_page_has_the_means_to_check_it(corrected, visit):
    result, folder = corrected
    for address in ("report.html", addresses.model_page("copier")):
        page = visit(result, address)
        assert "the corrected reference, which covers 90 of 120 clips (75%). It makes 45" in ground(page, "Corrections")
        assert set(page.locator(".who").all_text_contents()) == {"Reference", "A person heard", "Model wrote"}

    rows = page.get_by_role("region", name="Table: Witness left out").locator("tbody tr").all_inner_texts()
    assert sorted(row.split()[:3] for row in rows) == [["Without", witness, "Flagged"] for witness in PANEL]
    assert page.locator(".command").first.inner_text().startswith(f"earwitness audit {folder}/systems --corrected")
    assert all(entry["sha256"] in page.inner_text(".digests") for entry in result.provenance["inputs"])
    page.set_viewport_size(PHONE)
    assert page.evaluate(SIDEWAYS_PX) == 0


def test_a_report_says_that_its_yardstick_was_frozen_and_its_audit_partial(corrected, visit):
    peers, folder = corrected
    result = audit([f"newcomer={folder}/systems/copier.jsonl"], peers=peers)
    corpus = replace(result.corpora[0], counts={"clips_heard": 18})
    page = visit(replace(result, settings={**result.settings, "quick": True}, corpora=(corpus,)))
    facts = peers.provenance["yardstick"]
    assert f"frozen yardstick of 4 peers (version 1, digest {facts['digest'][7:19]})" in ground(page, "Yardstick")
    assert f"Bonferroni's correction spans the yardstick's {facts['tests']} tests" in ground(page, "Multiple tests")
    assert ground(page, "Partial").endswith("It heard 18 of 120 clips (15%).")
    page.get_by_text("The peers, as published").click()
    assert page.locator("details .cards tbody th").all_inner_texts()[0] == "copier"
