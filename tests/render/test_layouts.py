# ruff: noqa: F811
"""Pages on a phone and on paper."""

import pytest
from render.browsing import PAPER, PHONE, SIDEWAYS_PX, as_printed, browser, page  # noqa: F401

from earwitness.core.results import Result
from earwitness.pipeline.page import page_of
from earwitness.render import Detail, Grid, Paragraph, Report, Section, ShellCommand, Span, Tile, Tiles
from earwitness.render.files import as_markdown
from earwitness.render.terminal import print_report


@pytest.fixture
def show(page, tmp_path):
    def open_blocks(*blocks):
        path = tmp_path / "page.html"
        path.write_text(page_of(Result("score", ()), Report(None, [Section("Title", blocks)]), []), encoding="utf-8")
        page.goto(path.as_uri())

    return open_blocks


def grid(columns):
    titles = [f"Measure{number}" for number in range(1, columns)]
    return Grid(["Model", *titles], [["ada", *(["12.34-56.78%"] * len(titles))]])


def test_a_wide_table_on_a_phone_counts_its_hidden_columns_and_keeps_its_first(show, page):
    page.set_viewport_size(PHONE)
    show(grid(2), Detail("Folded", [grid(8)]))
    page.click("summary:has-text('Folded')")
    on = page.get_by_role("button", name="→")
    ends = (
        page.locator(".scroll").last.locator("td").evaluate_all("cells => cells.map(c => c.offsetLeft + c.offsetWidth)")
    )
    hidden = sum(end > page.locator(".scroll").last.bounding_box()["width"] for end in ends)
    assert on.inner_text() == f"{hidden} more columns →"
    assert page.locator(".more-columns:visible").count() == 1

    first, last = page.get_by_role("rowheader").last, page.get_by_role("columnheader", name="Measure7")
    left = first.bounding_box()["x"]
    for _ in range(hidden):
        if on.is_visible():
            on.click()
            page.evaluate("new Promise(requestAnimationFrame)")
    on.wait_for(state="hidden")
    # How many fit beside the first column depends on the machine's fonts.
    starts = [cell.bounding_box()["x"] for cell in page.locator(".scroll").last.locator("td").all()]
    covered = sum(start < left + first.bounding_box()["width"] - 2 for start in starts)
    assert covered > 1
    assert page.get_by_role("button", name="←").inner_text() == f"← {covered} more columns"
    assert first.bounding_box()["x"] == left
    assert last.bounding_box()["x"] + last.bounding_box()["width"] <= PHONE["width"]


@pytest.mark.parametrize("columns", [8, 9, 24])
def test_no_column_runs_off_the_paper(columns, show, page):
    show(grid(columns), Detail("Not for paper", [Paragraph("Long.")], in_print=False))
    as_printed(page)
    box = page.locator("td").last.bounding_box()
    assert box["x"] + box["width"] <= PAPER["width"]
    assert page.evaluate(SIDEWAYS_PX) == 0
    assert not page.get_by_text("Not for paper").is_visible()
    label = page.locator("td").last.evaluate("cell => getComputedStyle(cell, '::before').content")
    assert page.locator("thead").is_visible() or label == f'"Measure{columns - 1}"'


def test_tiles_and_commands_are_whole_in_every_layout(show, page, capsys):
    command = "earwitness audit " + "'a <b>.jsonl' " * 300 + "--out again"
    blocks = [Tiles([Tile("Cost", "$5", ("Run ", Span("<i>", "code")), is_alarm=True)]), ShellCommand(command)]
    show(*blocks)
    assert page.inner_text(".tiles .alarm").split() == ["Cost", "$5", "Run", "<i>"]
    assert page.inner_text(".command") == command
    assert as_markdown(Section("T", blocks)) == f"# T\n\n- **Cost:** $5. Run \\<i\\>\n\n    {command}\n"
    print_report(Report(None, blocks))
    assert capsys.readouterr().out == f"- Cost: $5. Run <i>\n  {command}\n"
