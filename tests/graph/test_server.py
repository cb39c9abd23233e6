"""The example app under the real `langgraph dev`."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

from memveil import Memory
from ollama_server import free_port
from support import ROOT, facts, on_disk


@pytest.fixture
def app(tmp_path):
    """With an auth handler that takes every caller for kim, unless they come as Studio or an API key does."""
    app = shutil.copytree(ROOT / "examples" / "server", tmp_path / "app")
    (app / "auth.py").write_text(
        "from langgraph_sdk import Auth\nauth = Auth()\n@auth.authenticate\nasync def who(headers):\n    return 'kim'\n"
    )
    settings = json.loads((app / "langgraph.json").read_text())
    (app / "langgraph.json").write_text(json.dumps(settings | {"auth": {"path": "./auth.py:auth"}}))
    return app


@pytest.fixture
def client(app):
    port = free_port()
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload", "--port", str(port)]
    quiet = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}
    with (
        (app.parent / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=app, env=os.environ | quiet, stdout=log, stderr=log, start_new_session=True
        ) as server,
    ):
        try:
            for _ in range(600):
                assert server.poll() is None, (app.parent / "log").read_text()
                with suppress(httpx.TransportError):
                    httpx.get(f"http://127.0.0.1:{port}/ok")
                    break
                time.sleep(0.1)
            yield get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def test_it_remembers_scrubs_and_erases_under_the_server(client, app):
    def say(thread, text):
        turn = {"messages": [{"role": "user", "content": text}]}
        return client.runs.wait(thread, "agent", input=turn, config={"configurable": {"user_id": "eve"}})["messages"]

    first, second = (client.threads.create()["thread_id"] for _ in range(2))
    say(first, "I prefer aisle seats. My card is 4111 1111 1111 1111")
    assert "aisle seats" in say(second, "Hello")[-1]["content"]
    assert say(first, "Again")[0]["content"].endswith("[CARD]")
    client.store.put_item(["kim", "notes"], "k", {"mail": "kim@example.com"})
    assert client.store.get_item(["kim", "notes"], "k")["value"] == {"mail": "[EMAIL_1]"}
    assert on_disk(app / "agent-memory", ["aisle", first]) == set()
    with Memory(app / "agent-memory") as memory:
        assert facts(memory.user("kim")) == ["I prefer aisle seats"]
        assert memory.user("kim").erase().deleted["thread"] == 2
    assert client.threads.get_history(first) == []
    for user, text in [("ann", "I love jazz"), ("ben", "I love opera")]:  # as through one API key
        client.runs.wait(
            client.threads.create()["thread_id"],
            "agent",
            input={"messages": [{"role": "user", "content": text}]},
            config={"configurable": {"user_id": user}},
            headers={"x-auth-scheme": "langsmith"},
        )
    with Memory(app / "agent-memory") as memory:
        assert memory._store.key_owners.includes("langgraph-studio-user")
        assert [facts(memory.user(user)) for user in ("ann", "ben")] == [["I love jazz"], ["I love opera"]]
