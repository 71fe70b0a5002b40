"""The pages of the stored notebooks, as a reviewer meets them: links, a phone and paper."""

from urllib.parse import unquote, urldefrag

import nbformat
import pytest
from bs4 import BeautifulSoup

from fslib.workbook.catalog import Notebook, find, notebooks
from fslib.workbook.job import Job, result_files
from fslib.workbook.pages import scoreboard
from fslib.workbook.parameters import resolve
from fslib.workbook.results import COUNTED, SCOREBOARD, gather, of_kind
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
    (folder / "index.html").write_text(scoreboard(studies), "utf-8")
    return folder


def test_every_link_and_anchor_resolves(site):
    pages = {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in site.rglob("*.html")}
    ids = {path: {tag["id"] for tag in page.find_all(id=True)} for path, page in pages.items()}
    for path, page in pages.items():
        links = [a["href"] for a in page("a", href=True) if not a["href"].startswith("http")]
        assert path.name == "index.html" or "../index.html" in links
        for link in links:
            file, anchor = map(unquote, urldefrag(link))
            target = (path.parent / file).resolve() if file else path
            assert target.exists(), (path, link)
            assert not anchor or anchor in ids[target], (path, link)


@pytest.mark.parametrize("notebook", STUDIES, ids=lambda notebook: notebook.name)
def test_every_claim_has_its_evidence_and_its_place_in_the_source(notebook):
    results = gather(notebook.document)
    for claim in results["claims"]:
        assert claim["evidence"] in results["shown"], claim["id"]
        assert claim["source"] or claim["kind"] not in COUNTED, claim["id"]


def test_a_phones_first_screen_has_the_discoveries_and_what_does_not_hold(browser, site):
    page = browser.new_page(viewport={"width": 390, "height": 844})
    page.goto((site / "index.html").as_uri())
    in_view = "all => all.filter(e => e.getBoundingClientRect().bottom < innerHeight)"
    links = page.eval_on_selector_all("a", in_view + ".map(e => e.textContent)")
    claims = [claim for each in STUDIES for claim in gather(each.document)["claims"]]
    wanted = [c for c in of_kind(claims, "discovery") if c["verdict"] == "reproduced"]
    wanted += [c for c in of_kind(claims) if c["verdict"] == "not reproduced"]
    assert wanted and {claim["statement"] for claim in wanted} <= set(links)


def test_evidence_repeats_its_claim_and_links_back(site):
    page = BeautifulSoup((site / "basis_expansion/report.html").read_bytes(), "html.parser")
    note = page.find(id="see-table_5_1").find_next("p")
    assert "deviances and tests of Table 5.1" in note.text and "32 of 32 agree" in note.text
    assert note.a["href"] == "../index.html#basis_expansion-table_5_1"


def test_the_scoreboard_counts_only_what_was_judged_and_reads_format_1():
    def claim(verdict, **kind):
        texts = dict.fromkeys(["id", "statement", "published", "measured", "rule"], "x")
        return texts | {"verdict": verdict} | kind

    claims = [claim("reproduced"), claim("not run", kind="printed"), claim("partly", kind="ours")]
    claims.append(claim("undecided", kind="discovery"))
    html = scoreboard([(STUDIES[0], {"claims": claims}, ""), (STUDIES[1], {}, "Oops")])
    front = " ".join(BeautifulSoup(html, "html.parser").find(class_="front").text.split())
    assert f"judged 1 of 2 claims; 1 not run. {STUDIES[1].name} failed." in front
    assert "discovered" not in front and "partly" not in front


def test_nothing_runs_off_a_phone_or_a_sheet(browser, site):
    page = browser.new_page()
    beyond = "all => all.filter(e => e.getBoundingClientRect().right > innerWidth).length"
    media = [("screen", 390, ".verdict"), ("print", A4, "td, th, math")]  # a phone's tables scroll
    for path in site.rglob("*.html"):
        page.goto(path.as_uri())
        for medium, width, whole in media:
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(media=medium)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, (path, medium)
            assert page.eval_on_selector_all(whole, beyond) == 0, (path, medium)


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


@pytest.mark.parametrize(
    ("metrics", "reason"),
    [
        ([{}, {}], "no held-out error"),
        ([{"error": 1.0, "error_name": "a"}, {"error": 2.0, "error_name": "b"}], "same thing"),
        ([{"error": 1.0}, {"error": 1.0001}], "was 1 with"),
    ],
)
def test_a_sweep_never_ranks_by_verdicts(metrics, reason):
    rows = [
        Row({"df": df}, str(df), {"metrics": each, "claims": [claim | {"verdict": verdict}]}, "")
        for claim in [{"id": "a", "statement": "It bends."}]
        for df, each, verdict in zip((2, 4), metrics, ("partly", "reproduced"), strict=True)
    ]
    page = summary_files(find("basis_expansion"), rows)["index.html"].decode()
    assert "No setting is named best" in page and reason in page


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
