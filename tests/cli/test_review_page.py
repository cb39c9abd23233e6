"""The review page, in a real Chromium."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from playwright.sync_api import expect

from memveil import Receipt, Redactor
from review_page import chromium, serving
from support import Agent, cli, config, exported, facts, journal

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


@pytest.mark.both_databases
def test_a_request_is_answered_from_start_to_receipt(memory, alice, place, page):
    with serving(place.location) as (address, server):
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
        expect(page.get_by_role("row").filter(has_text="Its checkpoints are destroyed")).to_contain_text("t1")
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
        assert client.get(user + "delete").status_code == 403
        assert client.post(address + "playground", data=form | {"text": "x" * 2**20}).status_code == 413
    assert facts(alice)


def submit_twice(page, name):
    """As a double click does: both requests reach the server, and the browser shows the second answer."""
    button = page.get_by_role("button", name=name, exact=True)
    address, fields = button.evaluate("b => [b.form.action, [...new FormData(b.form)]]")
    assert httpx.post(address, data=dict(fields), trust_env=False).status_code == 303
    go(page, name, "button")


def test_a_deletion_that_is_sent_twice_shows_its_receipt_and_the_check_that_it_suggests_works(
    alice, folder, page, tmp_path
):
    with serving(folder) as (address, _):
        look_up(page, address)
        with page.expect_navigation():
            page.get_by_role("article").filter(has_text=re.compile(r"^\s*我对花生")).get_by_role(
                "button", name="Forget…"
            ).click()
        assert page.locator("del").all_inner_texts() == ["我对花生过敏"]
        submit_twice(page, "Forget for good")
        expect(page.get_by_role("status")).to_contain_text("Complete")
        go(page, "Back to the user")
        go(page, "Delete")
        for reference, typed, told in [("DSR-17", "alice", "not this user's id"), (f"for {USER}", USER, "a user's id")]:
            page.get_by_label("Your reference").fill(reference)
            page.get_by_label("Type the user's id").fill(typed)
            go(page, "Delete everything", "button")
            expect(page.get_by_role("alert")).to_contain_text(told)
            expect(page.get_by_role("alert")).not_to_contain_text("=")
            expect(page.get_by_label("Your reference")).to_have_value(reference)
        page.get_by_label("Your reference").fill("DSR-17")
        page.get_by_label("Type the user's id").fill(USER)
        submit_twice(page, "Delete everything")
        (tmp_path / "receipt.json").write_text(downloaded(page, "Download the receipt"))
        *_, flag, key = page.get_by_text("memveil verify").last.inner_text().split()
        cli("verify", tmp_path / "receipt.json", flag, key)


def test_documents_teams_counts_corrections_and_a_phones_width(memory, alice, folder, page, clock):
    alice.add_document("# Drying\n\nCover it well.\n\n# Glaze\n\nStir it first.", title="Studio notes")
    alice.record(["Is the old kiln hot?"], at=clock() - timedelta(80))
    (team := memory.team("studio")).add(USER, "writer")
    team.remember("Firings are on Thursdays", by=USER)
    alice.stop_remembering()
    with serving(folder) as (address, _):
        page.goto(address)
        expect(page.get_by_text(f"{clock() + timedelta(10):%Y-%m-%d}: 1 journal")).to_be_visible()
        expect(page.get_by_role("row").filter(has_text="30 days at least")).to_contain_text("while a fact")
        look_up(page, address)
        assert f"Facts: {page.get_by_role('article').count()} " in page.locator("#counts").inner_text()

        allergy = page.get_by_role("article").filter(has_text=re.compile(r"^\s*我对"))
        allergy.get_by_text("History and sources").click()
        allergy.get_by_label("New wording").evaluate(
            "field => { field.maxLength = 5000; field.value = 'x'.repeat(1001) }"
        )
        with page.expect_navigation():
            allergy.get_by_role("button", name="Save").click()
        expect(page.get_by_role("alert")).to_have_text(
            "A fact must have 1 to 1,000 characters. Split a longer text into several facts."
        )
        look_up(page, address)
        allergy.get_by_text("History and sources").click()
        allergy.get_by_label("New wording").fill("我对腰果过敏")
        with page.expect_navigation():
            allergy.get_by_role("button", name="Save").click()
        assert "我对腰果过敏" in facts(alice)
        assert "I live in York. 我对花生过敏。" in allergy.text_content()

        go(page, "Documents")
        page.get_by_role("article").get_by_text("2 passages").click()
        go(page, "Forget the passage…", "button")
        go(page, "Forget for good", "button")
        expect(page.get_by_role("definition").first).to_have_text("1 passage")
        go(page, "Back to the user")
        go(page, "Teams")
        expect(page.get_by_role("article")).to_contain_text(re.compile("studio.*writer.*Firings are", re.DOTALL))
        go(page, "Open the team", "button")
        expect(page.get_by_role("row").filter(has_text=USER)).to_contain_text("writer")

        page.set_viewport_size({"width": 375, "height": 700})
        go(page, "Open", "button")
        go(page, "Journal")
        assert page.locator("td.wide").first.bounding_box()["width"] > 250
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


APP = """
from langgraph.checkpoint.sqlite import SqliteSaver
from memveil import Memory, Redactor
import sqlite3

memory = Memory({folder!r}, redactor=Redactor(patterns={{"STAFF_ID": r"ZQ-\\d+"}}))
memory.checkpointer(SqliteSaver(sqlite3.connect({saver!r}, check_same_thread=False)))
"""


def test_with_the_app_a_third_party_is_answered_and_the_redactor_is_applied_and_measured(
    memory, folder, page, tmp_path, monkeypatch
):
    with SqliteSaver.from_conn_string(path := str(tmp_path / "saver.db")) as saver:
        agent = Agent(memory, memory.checkpointer(saver))
        for user, text in [("a", "Ask Ingrid Halvorsen about ZQ-1."), ("b", "Call Ingrid Halvorsen at noon.")]:
            agent.say(text, user=user, thread=user)
        (tmp_path / "their_app.py").write_text(APP.format(folder=str(folder), saver=path))
        monkeypatch.chdir(tmp_path)
        with serving(folder, "--app", "their_app:memory") as (address, _):
            page.goto(address)
            go(page, "Third parties")
            page.get_by_label("Their name").fill("Ingrid Halvorsen")
            go(page, "Search", "button")
            assert len(json.loads(downloaded(page, "Download the draft"))["matches"]) >= 4
            page.get_by_role("row").filter(has_text="ZQ-1").first.get_by_role("checkbox").check()
            submit_twice(page, "Forget for good")
            expect(page.get_by_role("status")).to_contain_text("Complete")
            assert [bool(agent.graph.get_state(config(user, user)).values) for user in "ab"] == [True, False]

            go(page, "Redactor")
            expect(page.get_by_text("weaker redactor")).to_contain_text("STAFF_ID")
            go(page, "Count what it would remove", "button")
            assert "ZQ-1" in journal(memory.user("a"))[0]
            go(page, "Scrub again", "button")
            expect(page.get_by_role("status")).to_contain_text("STAFF_ID")
            assert "ZQ-1" not in journal(memory.user("a"))[0]
            page.get_by_label("Labelled sample").fill(
                '{"text": "ZQ-2", "spans": [{"start": 0, "end": 4, "type": "ID"}]}'
            )
            go(page, "Measure", "button")
            expect(page.get_by_role("row").filter(has_text=re.compile("All"))).to_contain_text("1.000")
