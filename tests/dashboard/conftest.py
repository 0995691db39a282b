"""A real Chromium, in which no page may fail, break its policy or contact another host."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.pools import Parts

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens an address of a client's pool, signed in as that client unless told not to be."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    context.set_default_timeout(120_000)

    def opened(client, address="", signed_in=True):
        def check(request):
            if not request.url.removeprefix("blob:").startswith(client.url) or client.token in request.url:
                faults.append(request.url)

        page = context.new_page()
        page.on("request", check)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.goto(f"{client.url}/{address}")
        if signed_in:
            page.get_by_label("Token").fill(client.token)
            page.keyboard.press("Enter")
            expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        return page

    with context:
        yield opened
    assert not faults


@pytest.fixture(scope="module")
def held():
    """A pool whose jobs stay open."""
    with Parts() as parts:
        parts.start_held_worker(slice_seconds=0.05)
        yield parts
