"""Signing in, acting on jobs and users, and what happens when that fails."""

import pytest
from playwright.sync_api import expect

import spinpool
from tests.support.pools import CHAIN, frozen, new_user

pytestmark = pytest.mark.slow


def button(scope, name):
    return scope.get_by_role("button", name=name)


def row_of(page, text):
    return page.get_by_role("row").filter(has_text=text)


def test_nothing_shows_without_a_good_token(visit, pool):
    with new_user(pool) as user:
        page = visit(user, "#users", signed_in=False)
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("does not know this token")
        page.get_by_label("Token").fill(user.token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="No such page")).to_be_visible()

        spinpool.Admin(pool).rotate_token(user.name)
        expect(page.get_by_role("alert")).to_contain_text("admin has replaced it")
        assert "SPINPOOL_TOKEN" not in page.inner_text("body")
        page.reload()
        expect(page.get_by_label("Token")).to_be_focused()


def test_a_cancel_hits_only_the_job_that_was_aimed_at(visit, held):
    with new_user(held.client) as user:
        jobs = [user.submit(**CHAIN, label=f"job {number}") for number in range(4)]
        page = visit(user)
        dialog = page.get_by_role("dialog")

        def cancelled():
            return [job.status() == "cancelled" for job in jobs]

        button(row_of(page, "job 1"), "Cancel").dblclick()
        expect(dialog).to_contain_text("job 1")
        # Wherever the second click of a double click lands, it does nothing.
        button(dialog, "Cancel the job").dispatch_event("click", {"detail": 2})
        button(dialog, "Keep it").click()
        button(row_of(page, "job 1"), "Cancel").click()
        assert cancelled() == [False] * 4
        button(dialog, "Cancel the job").dblclick()
        expect(row_of(page, "job 1").filter(has_text="cancelled")).to_be_visible()
        assert cancelled() == [False, True, False, False]
        expect(dialog).to_have_count(0)

        # The focus stays with its job while rows come and go.
        aimed_at = button(row_of(page, "job 2"), "Cancel")
        aimed_at.focus()
        jobs[0].cancel()
        jobs.append(user.submit(**CHAIN, label="job 4"))
        expect(row_of(page, "job 4")).to_be_visible()
        expect(aimed_at).to_be_focused()
        for _ in range(4):  # a key that is held down
            page.keyboard.down("Enter")
        page.keyboard.up("Enter")
        expect(button(dialog, "Keep it")).to_be_focused()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_role("region", name="Your running and next jobs")).to_be_focused()
        assert cancelled() == [True, True, True, False, False]
        user.cancel_all()


def test_lost_contact_and_a_failed_action_are_in_view(visit, held):
    with new_user(held.client) as user:
        jobs = [user.submit(**CHAIN, label=f"job {number}") for number in range(20)]
        page = visit(user, "#jobs")
        last = button(row_of(page, "job 0"), "Cancel")
        last.scroll_into_view_if_needed()
        outage = page.get_by_role("alert").filter(has_text="Trying again")
        with frozen(held.server):
            expect(outage).to_be_in_viewport()
        expect(outage).to_be_hidden()

        page.route(f"**/v1/jobs/{jobs[0].id}", lambda route: route.abort())
        last.click()
        button(page, "Cancel the job").click()
        failure = page.get_by_role("alert").filter(has_text=f"Could not cancel job {jobs[0].id[:10]}")
        expect(failure).to_be_in_viewport()
        assert page.evaluate("scrollY") > 0 and outage.count() == 0 and jobs[0].status() != "cancelled"
        button(failure, "Dismiss").click()
        expect(failure).to_be_hidden()
        user.cancel_all()


def test_the_admin_manages_a_user(visit, held):
    pool, page = held.client, visit(held.client, "#users")
    dialog, row, token = (
        page.get_by_role("dialog"),
        row_of(page, "bench 4"),
        page.get_by_label("New token", exact=True),
    )
    button(page, "Add a user").click()
    page.get_by_label("Name").fill("<b>")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("must start with a letter")
    page.get_by_label("Name").fill("bench 4")
    button(dialog, "Add user").dblclick()
    expect(token).to_be_focused()
    expect(dialog).to_have_count(1)
    page.mouse.click(3, 3)
    page.keyboard.press("Escape")
    button(dialog, "Copy").click()
    expect(dialog).to_contain_text("Copied")
    first = page.evaluate("navigator.clipboard.readText()")
    assert (
        spinpool.Client(pool.url, first).usage().name == "bench 4" and not page.get_by_role("alert").count()
    )
    button(dialog, "Done").click()

    def set_quota(row, field, value):
        button(row, "Quota").click()
        page.get_by_label(field).fill(value)
        button(dialog, "Save").click()
        expect(dialog).to_have_count(0)

    set_quota(row, "QPU seconds", "0.004")
    expect(row).to_contain_text("0 of 0.004 s")
    for field, value, limit in (
        ("CPU seconds", "9999", None),
        ("QPU seconds", "5", 5),
        ("QPU seconds", "", None),
    ):
        set_quota(row_of(page, "admin"), field, value)
        expect(row_of(page, "admin")).to_contain_text(f"of {int(value):,} s" if value else "no limit")
        assert pool.usage().quota.qpu_seconds == limit

    button(row, "New token").click()
    button(dialog, "Replace the token").click()
    assert token.input_value() != first
    button(dialog, "Done").click()
    button(row, "Disable").dblclick()
    button(dialog, "Disable the user").dblclick()
    expect(row).to_contain_text("disabled")
    button(row, "Enable").dblclick(delay=150)
    expect(button(row, "Disable")).to_be_visible()
    assert not pool.usage("bench 4").disabled and not dialog.count()
