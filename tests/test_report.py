"""The reports, in a real Chromium that is cut off from every network."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from foldkiln.structure.read import read_model
from support import MODELS, NATIVE, PEPTIDE

HOSTILE = "<img src=x onerror=\"document.title='run'\">'&amp;.pdb"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium") or pytest.fail("install Debian's chromium")
        yield playwright.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def opened(browser):
    page, troubles = browser.new_page(offline=True), []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", troubles.append)
    page.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))

    def open_report(path):
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert not troubles


def column(page, name):
    place = page.locator("table").first.locator("th").all_inner_texts().index(name) + 1
    return page.locator("table").first.locator(f"td:nth-child({place})").all_inner_texts()


def plot_titles(page):
    return page.locator("svg .title").all_text_contents()


def picture(page):
    return page.locator("canvas").evaluate("canvas => canvas.toDataURL()")


def test_a_ranking_explains_sorts_and_keeps_names_as_text(kiln, opened, save, tmp_path):
    output = kiln.rank([MODELS, save(NATIVE.read_text(), HOSTILE), save("junk", "junk")], tmp_path / "out", static=True)
    page = opened(output.report)
    assert column(page, "model") == [model.model for model in output.models] and column(page, "model")[0] == HOSTILE
    assert (page.locator("img").count(), page.title()) == (0, "Ranking of 8 models · foldkiln")
    text = page.locator("section").first.inner_text()
    assert (
        f"beat the runner-up, {output.models[1].model}, mainly on" in text and "chance that it really is better" in text
    )

    page.get_by_role("button", name="doop", exact=True).click()
    rising = column(page, "doop")
    assert rising[-1] == "" and list(map(float, rising[:-1])) == sorted(map(float, rising[:-1]))
    page.get_by_role("button", name="doop").click()
    assert column(page, "doop") == [*rising[-2::-1], ""]

    colours = page.locator("canvas").evaluate(
        "c => [...new Set(new Uint32Array(c.getContext('2d').getImageData(0, 0, c.width, c.height).data.buffer))]"
    )
    confidence = read_model(output.best).b_factors[:, 1]
    # Blue, light blue, yellow and orange, as little-endian RGBA.
    bands = [0xFFD65300, 0xFFF3CB65, 0xFF13DBFF, 0xFF457DFF]
    assert set(colours) & set(bands) == {bands[int(own <= 90) + int(own < 70) + int(own < 50)] for own in confidence}
    before = picture(page)
    page.locator("canvas").drag_to(
        page.locator("canvas"), source_position={"x": 9, "y": 9}, target_position={"x": 200, "y": 90}
    )
    assert picture(page) != before


def test_a_heated_ranking_has_stability_curves(kiln, opened, tmp_path):
    output = kiln.rank(PEPTIDE, tmp_path, duration_ps=0.8, frame_interval_ps=0.2, nvt_ps=0.2)
    page = opened(output.report)
    assert {"Contacts kept", "Cα RMSD to the start, Å", "The best models' expected errors"} <= set(plot_titles(page))
    assert "no other model to compare" in page.inner_text("body")


def test_a_campaign_leads_to_its_targets_and_an_evaluation_has_its_own(kiln, opened, own_run, save, tmp_path):
    text = f"""targets:
  - {{name: é+1, models: {MODELS}, native: {NATIVE}, rank: {{static: true}}}}
  - {{name: sampled, start: {MODELS}/model_c.pdb, trajectories: run.xtc, topology: run.gro}}"""
    output = kiln.campaign(save(text, "campaign.yaml"), tmp_path / "out")
    opened(output.report).get_by_role("link", name="é+1").click()
    page = opened(output.report)
    page.get_by_role("link", name="sampled").click()
    assert page.inner_text("h1") == "Refinement of model_c.pdb"
    assert {"How far it moved", "Confidence", "Probability of improved"} <= set(plot_titles(page))
    assert column(page, "model") == [f"refined_{number}.pdb" for number in range(1, 6)]

    figures = kiln.evaluate(output.folder, output=tmp_path / "evaluated")
    assert column(opened(tmp_path / "evaluated/report.html"), "signal") == figures["signal"]
    kiln.evaluate(output.folder, output=output.folder)
    assert opened(output.report).inner_text("h1") == "Campaign"
