"""What the pages show."""

import re
import time
from typing import get_args

import numpy as np
import pytest
from playwright.sync_api import expect

from spinpool.files.problems import Format
from spinpool.graphs import complete
from spinpool.model.result import Result
from tests.support.pools import CHAIN, lasting, new_user
from tests.support.records import Stored, store_records

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>'
STUCK = {"h": [0, 0], "edges": [[0, 1]], "J": [-50], "sampler": "gibbs", "options": {"num_sweeps": 64}}
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def numbers_of(page, title):
    card = page.get_by_role("region", name=title)
    card.get_by_text("Show the numbers").click()
    expect(card.get_by_role("table")).to_be_visible()
    assert card.locator("canvas").evaluate("canvas => Chart.getChart(canvas).getDatasetMeta(0).data.length")
    return [row.split("\t") for row in card.get_by_role("row").all_inner_texts()]


def downloaded(page, kind):
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Download {kind}").click()
    return download.value.path()


def test_the_admin_searches_and_pages_everyones_jobs(visit, parts):
    names = [new_user(parts.client).name for _ in range(2)]
    jobs = [
        Stored(names[n % 2], f"Run {n}", "done" if n else "failed", time.time() - 99 + n) for n in range(60)
    ]
    store_records(parts.redis, jobs)
    page = visit(parts.client, "#jobs")
    labels = page.locator("td.label")
    for link, newest, count in (("", 59, 25), ("Older", 34, 25), ("Older", 9, 10), ("Newer", 34, 25)):
        if link:
            page.get_by_role("link", name=link).press("Enter")
        expect(labels).to_have_text([f"Run {newest - n}" for n in range(count)])
    page.get_by_label("Label or id").fill("rUN 1")
    page.get_by_label("User").select_option(names[1])
    expect(labels).to_have_text([f"Run {n}" for n in (19, 17, 15, 13, 11, 1)])
    page.reload()
    expect(labels).to_have_count(6)
    page.get_by_label("User").select_option("Everyone")
    page.get_by_label("Label or id").fill(jobs[7].id[:8])
    expect(labels).to_have_text(["Run 7"])
    page.get_by_label("Status").select_option("Failed")
    expect(page.get_by_text("No job matches.")).to_be_visible()
    page.get_by_label("Label or id").fill("")
    expect(labels).to_have_text(["Run 0"])


def test_a_job_opens_with_its_verdict_and_users_text_stays_text(visit, pool):
    with new_user(pool) as user:
        stuck = user.submit(**STUCK, label=MARKUP, seed=2**62 + 1, num_reads=1234)
        glass = np.triu(np.random.default_rng(0).normal(size=(8, 8)), 1)
        good = user.submit(np.zeros(8), J=glass, sampler="tempering", label="good", seed=0)
        stuck.result(), (result := good.result())
        page = visit(user)
        verdict = page.get_by_role("region", name="Verdict")
        expect(page.locator("td.status")).to_have_text(["done", "not converged"])
        page.get_by_role("link", name=stuck.id[:10]).click()
        expect(verdict).to_contain_text("did NOT converge")
        expect(page.get_by_role("heading", name=MARKUP)).to_be_focused()
        expect(page.get_by_text(str(2**62 + 1))).to_be_visible()
        assert page.locator("main img, h1 b").count() == 0
        assert numbers_of(page, "Samples by energy")[1:] == [["-50", "1,234"]]

        page.goto(f"{pool.url}/#job/{good.id[:10]}")
        expect(verdict).to_contain_text("The chains converged.")
        shown = re.search(r"ln Z is (\S+) ± (\S+)\.", verdict.inner_text()).groups()
        assert list(map(float, shown)) == pytest.approx(
            [result.log_z, result.log_z_error], abs=result.log_z_error / 10
        )
        assert np.array_equal(Result.load(downloaded(page, "NPZ")).samples, result.samples)
        page.get_by_role("button", name="Discard").click()
        page.get_by_role("button", name="Discard the result").click()
        expect(verdict).to_contain_text("no longer kept")

        page.get_by_role("link", name="Usage", exact=True).click()
        page.get_by_label("Show", exact=True).select_option("Jobs")
        heading, *days = numbers_of(page, "By day")
        assert heading[1:] == [user.name] and sum(int(jobs) for _, jobs in days) == 2
        assert user.name in downloaded(page, "CSV").read_text()


def test_a_running_job_shows_its_progress(visit, pool):
    job = pool.submit(**lasting(600))
    try:
        page = visit(pool, f"#job/{job.id}")
        words = page.get_by_text(re.compile(r"gibbs, [\d,]+ sweeps"))
        expect(words).not_to_have_text(words.inner_text())
        expect(page.get_by_role("button", name="Stop")).to_have_count(0)
    finally:
        job.cancel()
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("The job was cancelled.")


@pytest.mark.parametrize(("format", "name"), [("maxcut", "largest cut"), ("biqmac", "highest value")])
def test_a_search_shows_its_best_in_the_files_terms_and_can_be_stopped(visit, pool, format, name):
    edges = complete(60) + 1  # too wide for a proof, so the search takes all of its time
    weights = np.random.default_rng(0).integers(-9, 10, len(edges))
    rows = "".join(f"{i} {j} {weight}\n" for (i, j), weight in zip(edges, weights, strict=True))
    page = visit(pool)
    verdict = page.get_by_role("region", name="Verdict")
    page.evaluate(DROP, [f"wide.{format}", f"60 {len(edges)}\n{rows}"])
    if format == "biqmac":
        page.get_by_label("Direction").select_option("Maximise")
        expect(page.get_by_text("to be maximised")).to_be_visible()
    page.get_by_label("Time limit").fill("600")
    page.get_by_role("button", name="Run").click()
    try:
        so_far = int(re.search(r"so far (-?\d+)", verdict.get_by_text(f"{name} so far").inner_text())[1])
        page.get_by_role("button", name="Stop and keep the best so far").click()
        expect(verdict).to_contain_text("The search was stopped early")
    finally:
        pool.cancel_all()
    assert 0 < so_far <= int(re.search(rf"The {name} found is (\d+)", verdict.inner_text())[1])


def test_a_dropped_file_is_settled_and_run(visit, pool):
    page = visit(pool)
    verdict = page.get_by_role("region", name="Verdict")
    page.evaluate(DROP, ["q.csv", "-1,3,0,0\n0,-2,0,0\n0,0,1,0\n0,0,0,-1\n"])
    expect(page.get_by_role("alert")).to_contain_text("--vartype BINARY")
    formats = page.get_by_label("Format").evaluate(
        "select => [...select.options].map(option => option.value)"
    )
    assert formats == ["", *get_args(Format)]
    page.get_by_label("Variables").select_option("BINARY")
    page.get_by_label("Direction").select_option("Maximise")
    expect(page.get_by_text("4 variables (0/1), 1 edge, to be maximised")).to_be_visible()
    before = len(pool.jobs(label="q.csv"))
    page.get_by_role("button", name="Run").dblclick()
    expect(verdict).to_contain_text("The highest value is 1.This is proven optimal.")
    assert len(pool.jobs(label="q.csv")) == before + 1

    page.get_by_role("link", name="Run a file").click()
    file = {"name": "triangle.mc", "mimeType": "text/plain", "buffer": b"3 3\n1 2 1\n2 3 2\n1 3 4\n"}
    page.get_by_label("Problem file").set_input_files(file)
    expect(page.get_by_text("maxcut, 3 variables")).to_be_visible()
    page.get_by_role("radio", name="Sample").check()
    page.get_by_label("Samples").fill("7")
    page.keyboard.press("Enter")
    expect(verdict).to_contain_text("7 samples of 3 variables, from exact.")
    heading, *reads = downloaded(page, "CSV").read_text("utf-8-sig").splitlines()
    assert (heading, len(reads)) == ('"energy","cut","1","2","3"', 7)


def test_every_page_fits_a_phone(visit, pool):
    job = pool.submit(**CHAIN, sampler="gibbs", beta=[0.5, 1], label="W" * 1000)
    job.result()
    page = visit(pool)
    page.set_viewport_size({"width": 390, "height": 800})
    pages = {
        "": "Overview",
        "jobs": "Jobs",
        f"job/{job.id}": "WWW",
        "run": "Run a",
        "usage": "Usage",
        "users": "Users",
    }
    for address, title in pages.items():
        page.goto(f"{pool.url}/#{address}")
        expect(page.get_by_role("heading", level=1)).to_contain_text(title)
        expect(page.get_by_text("Loading…")).to_have_count(0)
        page.wait_for_function("() => document.documentElement.scrollWidth === 390")


def test_the_api_page_works_with_the_pools_own_files(visit, pool):
    page = visit(pool, "docs", signed_in=False)
    page.get_by_role("button", name=re.compile("GET.*healthz")).first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"ok"')
