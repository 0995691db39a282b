"""The dashboard, in a real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import spinpool
from tests.support.pools import CHAIN, lasting, new_user

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, pool):
    with browser.new_context() as context:
        page, asked, errors = context.new_page(), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(pool.url)
        yield page
        assert not errors and all(url.startswith(pool.url) and pool.token not in url for url in asked)


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def test_nothing_shows_without_a_good_token(page, pool):
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("does not know this token")
    expect(page.locator("main")).to_be_empty()
    sign_in(page, pool.token)
    expect(page.get_by_role("heading", name="Workers")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_user_watches_the_queue_cancels_and_reads_a_job(page, pool):
    with new_user(pool, cpu_seconds=1000) as user:
        hidden = pool.submit(**lasting(600), label="someone else's")
        sign_in(page, user.token)
        expect(page.get_by_text("Nothing is waiting.")).to_be_visible()
        expect(page.get_by_text("of 1,000 s")).to_be_visible()
        expect(page.get_by_role("link", name="Users")).to_be_hidden()
        hidden.cancel()

        long = user.submit(**lasting(600), label=MARKUP)
        row = page.get_by_role("row").filter(has_text=MARKUP)
        expect(row).to_contain_text("running")
        row.get_by_role("button", name="Cancel").click()
        expect(row).to_contain_text("cancelled")
        assert long.status() == "cancelled"

        job = user.submit(**CHAIN, sampler="gibbs", num_reads=1234, seed=2**62 + 1, label=MARKUP)
        page.get_by_role("link", name=job.id[:10]).click()
        expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
        expect(page.locator("main")).to_contain_text("convergedtrue")
        expect(page.locator("main")).to_contain_text(str(2**62 + 1))
        bars = page.locator(".histogram rect title").all_text_contents()
        assert sum(int(bar.split()[0].replace(",", "")) for bar in bars) == 1234
        assert (page.locator("main img, main b").count(), page.title()) == (0, "spinpool")


def test_the_admin_manages_a_user(page, pool):
    sign_in(page, pool.token)
    page.get_by_role("link", name="Users").click()
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_role("button", name="Add user").click()
    expect(page.get_by_role("alert")).to_contain_text("must start with a letter")
    page.get_by_label("Name").fill("bench 4")
    page.get_by_role("button", name="Add user").click()
    first, row = (
        page.locator(".secret code").text_content(),
        page.get_by_role("row").filter(has_text="bench 4"),
    )

    row.get_by_role("button", name="Quota").click()
    page.get_by_label("QPU seconds").first.fill("12.5")
    page.get_by_role("button", name="Save").click()
    expect(row).to_contain_text("of 12.5 s")
    assert spinpool.Client(pool.url, first).usage().quota.qpu_seconds == 12.5

    page.once("dialog", lambda dialog: dialog.accept())
    row.get_by_role("button", name="New token").click()
    assert page.locator(".secret code").text_content() != first
    row.get_by_role("button", name="Disable").click()
    expect(row).to_contain_text("disabled")
    assert pool.usage("bench 4").disabled

    page.get_by_role("link", name="Overview").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert '"user","date"' in download.value.path().read_text()
