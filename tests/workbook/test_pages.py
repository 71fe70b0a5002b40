"""The pages of the stored notebooks, as a reviewer meets them: links, a phone and paper."""

from urllib.parse import unquote, urldefrag

import nbformat
import pytest
from bs4 import BeautifulSoup

from fslib.workbook.catalog import Notebook, find, notebooks
from fslib.workbook.job import Job, result_files
from fslib.workbook.pages import scoreboard
from fslib.workbook.parameters import resolve
from fslib.workbook.results import SCOREBOARD, gather
from fslib.workbook.summary import Row, summary_files

A4 = 718  # pixels of text between Chromium's default margins
LABEL_PIXELS = 9 / 72 * 110  # 9 points at 110 dots an inch
STUDIES = [notebook for notebook in notebooks() if notebook.is_study]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for notebook in notebooks():
        job = Job(notebook, resolve(notebook, {}), {}, SCOREBOARD)
        (folder / job.name).mkdir()
        for name, content in result_files(job, nbformat.read(notebook.path, 4)).items():
            (folder / job.name / name).write_bytes(content)
    studies = [(notebook, gather(notebook.document), "") for notebook in STUDIES]
    (folder / "index.html").write_text(scoreboard(studies, has_overview=True), "utf-8")
    return folder


def test_every_link_and_anchor_resolves(site):
    pages = {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in site.rglob("*.html")}
    for path, page in pages.items():
        links = [a["href"] for a in page.select("a[href]") if not a["href"].startswith("http")]
        assert path.name == "index.html" or "../index.html" in links
        for link in links:
            file, anchor = map(unquote, urldefrag(link))
            target = (path.parent / file).resolve() if file else path
            assert target.exists(), (path, link)
            assert not anchor or pages[target].find(id=anchor), (path, link)


@pytest.mark.parametrize("notebook", STUDIES, ids=lambda notebook: notebook.name)
def test_every_claim_has_its_evidence_and_its_place_in_the_source(notebook):
    results = gather(notebook.document)
    assert results["findings"]
    for claim in results["claims"]:
        assert claim["evidence"] in results["shown"], claim["id"]
        assert claim["source"] or claim["kind"] == "ours", claim["id"]


@pytest.mark.parametrize(("medium", "width"), [("screen", 390), ("print", A4)])
def test_nothing_runs_off_a_phone_or_a_sheet(browser, site, medium, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.emulate_media(media=medium)
    whole = ".verdict" if medium == "screen" else "td, th, math"  # on a phone, tables scroll
    beyond = "all => all.filter(e => e.getBoundingClientRect().right > innerWidth).length"
    for path in site.rglob("*.html"):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert page.eval_on_selector_all(whole, beyond) == 0, path


def test_on_a_phone_figures_keep_their_labels_readable(browser, site):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((site / "robust_nca/report.html").as_uri())
    scales = page.eval_on_selector_all("img", "all => all.map(e => e.width / e.naturalWidth)")
    assert min(filter(None, scales)) * LABEL_PIXELS >= 10


def test_a_sweeps_page_says_what_changed_and_what_did_best(toy):
    def row(crop, seed, error):
        claim = {"id": "a", "statement": "It grows.", "verdict": "not run", "measured": "no rain"}
        results = {"metrics": {"error": error}, "claims": [claim]}
        return Row({"crop": crop, "seed": seed}, f"{crop}{seed}", results, "")

    rows = [row("corn", 1, 3.0), row("corn", 2, 5.0), row("wheat", 1, 1.0), row("wheat", 2, 2.0)]
    page = summary_files(Notebook(toy), rows)["index.html"].decode()
    assert "Crop (what is grown) took 2 values: corn; wheat." in page
    assert "lowest with crop wheat: 1.5, against 4 for the next best, crop corn.<" in page
    assert "No rain (1)" in page


def test_a_sweep_over_any_seed_says_whether_a_verdict_moved():
    def page(*verdicts):
        claims = [{"id": "a", "statement": "It grows.", "verdict": each} for each in verdicts]
        rows = [
            Row({"draw_seed": k}, str(k), {"metrics": {}, "claims": [claim]}, "")
            for k, claim in enumerate(claims)
        ]
        return summary_files(find("robust_nca"), rows)["index.html"].decode()

    assert "No verdict on the source moved" in page("reproduced", "undecided")
    assert "with the seed: It grows." in page("reproduced", "not reproduced")
