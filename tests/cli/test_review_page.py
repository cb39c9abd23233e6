"""The review page, in a real Chromium."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from memveil import Receipt, Redactor
from review_page import chromium, serving
from support import Agent, exported, facts, journal

USER = "alice-0193"
HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script> kiln'


@pytest.fixture
def clock(clock):
    clock.now = datetime.now(UTC)
    return clock


@pytest.fixture
def alice(memory):
    agent = Agent(memory, memory.checkpointer())
    for text in ["Call me Sam.", "I live in Leeds.", "I live in York. 我对花生过敏。", HOSTILE]:
        agent.say(text, user=USER, thread="t1")
    return memory.user(USER)


@pytest.fixture
def page():
    """Playwright runs an event loop while it is open, so it is not shared with other tests."""
    with chromium() as browser:
        page, problems = browser.new_page(), []
        page.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
        page.on(
            "request", lambda r: (not r.url.startswith("http://127.0.0.1") or USER in r.url) and problems.append(r.url)
        )
        yield page
        assert problems == []


def look_up(page, address, user=USER):
    """By keyboard alone."""
    page.goto(address)
    for key in ["Tab", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_label("User id")).to_be_focused()
    page.keyboard.type(user)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def go(page, name, role="link"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_text(name).click()
    return Path(download.value.path()).read_text()


def test_a_request_is_answered_from_start_to_receipt(memory, alice, folder, page):
    with serving(folder) as (address, server):
        page.goto(address)
        expect(page.get_by_role("img").first).to_have_accessible_name("1 under a day.")
        look_up(page, address, "nobody")
        expect(page.get_by_role("alert")).to_contain_text("unknown")
        look_up(page, address)

        home = page.get_by_role("article").filter(has_text="I live in Leeds")
        home.get_by_text("History and sources").click()
        expect(home.get_by_text("I live in Leeds")).to_be_visible()
        home.get_by_label("New wording").fill("I live in Bath")
        go(page, "Save", "button")
        with page.expect_navigation():
            home.get_by_role("button", name="Pin").click()
        assert [(fact.text, fact.pinned) for fact in alice.facts()][1] == ("I live in Bath", True)
        assert page.locator("[lang=zh]").first.inner_text() == "我对花生过敏"

        go(page, "Journal")
        expect(page.get_by_text(HOSTILE)).to_be_visible()
        assert page.locator("img, script").count() == 0
        with page.expect_navigation():
            page.get_by_role("row").filter(has_text="kiln").get_by_role("button").click()
        expect(page.get_by_text("The checkpoints of 1 thread")).to_be_visible()
        assert HOSTILE in journal(alice)
        go(page, "Only hide it, with its whole entries", "button")
        assert HOSTILE not in journal(alice)
        go(page, "Back to the user")
        go(page, "Restorable")
        go(page, "Restore", "button")
        assert HOSTILE in journal(alice)

        go(page, "Threads")
        expect(page.get_by_role("row").nth(1)).to_contain_text(f"{datetime.now(UTC) + timedelta(30):%Y-%m-%d}")
        go(page, "Prompt")
        page.get_by_label("If a new thread began with").fill("How is the kiln?")
        go(page, "Show the block", "button")
        expect(page.get_by_role("row").filter(has_text="花生")).to_contain_text("a matter of safety")
        assert "Sam" not in page.content()
        go(page, "Vault")
        assert "Sam" not in page.content()
        assert "reveal" not in {event.event for event in alice.audit()}
        go(page, "Reveal", "button")
        expect(page.get_by_text("Sam")).to_be_visible()
        assert {"view", "reveal"} <= {event.event for event in alice.audit()}
        assert json.loads(downloaded(page, "Export as JSON"))["fact"]

        go(page, "Delete")
        page.get_by_label("A name or other words").fill("花生")
        go(page, "Preview", "button")
        go(page, "Forget for good", "button")
        assert "花生" not in exported(alice)
        go(page, "Back to the user")
        go(page, "Delete")
        for typed, is_left in [("alice", True), (USER, False)]:
            page.get_by_label("Type the user's id").fill(typed)
            go(page, "Delete everything", "button")
            assert bool(facts(alice)) == is_left
        assert Receipt.verify(downloaded(page, "Download the receipt"), memory.public_key)
        server.terminate()
        assert server.stdout.read() == ""


def test_the_playground_stores_nothing_and_ten_thousand_entries_are_paged(open_memory, folder, page, clock):
    memory = open_memory(redactor=Redactor(entity_model=None), embedder=False)
    for day in range(20):
        memory.user(USER).record(
            [("assistant", f"entry {day}.{n}") for n in range(500)], at=clock() - timedelta(19 - day)
        )
    with serving(folder, "--read-only") as (address, _):
        events = len([*memory.audit()])
        page.goto(address + "playground")
        page.get_by_label("Text").fill("卡号 4111 1111 1111 1111 <b>kim@example.com")
        go(page, "Find personal data", "button")
        expect(page.get_by_role("row").nth(2)).to_have_text(re.compile("kim@example.com.*EMAIL.*email.*mask"))
        assert len([*memory.audit()]) == events

        look_up(page, address)
        go(page, "Journal")
        assert page.locator("tbody tr").count() == 50
        go(page, "Last")
        expect(page.get_by_text("entry 0.0", exact=True)).to_be_visible()
        page.get_by_label("Go to a day").fill(f"{clock() - timedelta(9):%Y-%m-%d}")
        go(page, "Go", "button")
        expect(page.get_by_text("entry 10.499")).to_be_visible()
        assert page.get_by_role("button", name="Forget").count() == 0


def test_only_the_page_itself_is_answered(alice, folder):
    with serving(folder, "--read-only") as (address, _), httpx.Client(trust_env=False) as client:
        first = client.get(address + "users")
        assert first.headers["cache-control"] == "no-store"
        assert "default-src 'none'" in first.headers["content-security-policy"]
        form = {"csrf": re.search('name="csrf" value="(.+?)"', first.text)[1], "user": USER, "typed": USER}
        root = address.rsplit("/", 2)[0]
        user = root + client.post(address + "users", data=form).headers["location"].removesuffix("facts")
        refused = [
            client.get(root + "/"),
            client.get(root + "/guess/users"),
            client.get(address, headers={"Host": "example.com"}),
            client.post(address + "users", data=form, headers={"Origin": "http://example.com"}),
            client.post(address + "users", data=form | {"csrf": ""}),
            client.post(user + "erase", data=form),
        ]
        assert [each.status_code for each in refused] == [403] * len(refused)
        assert [client.get(user + name).status_code for name in ["facts", "erase", "_user"]] == [200, 404, 404]
        assert client.post(address + "playground", data=form | {"text": "x" * 2**20}).status_code == 413
    assert facts(alice)
