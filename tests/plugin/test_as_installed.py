"""The command, the examples and the README, each in a process of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, Scripted, in_new_process

MEMVEIL = Path(sys.executable).with_name("memveil")
NO_SOCKETS = """
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print("SOCKET")
        raise OSError("sockets are blocked")
sys.addaudithook(refuse)
"""


def run(*command, cwd=None, typed="", **env):
    environment = os.environ | {"COLUMNS": "200"} | env
    return subprocess.run(command, cwd=cwd, input=typed, env=environment, capture_output=True, text=True)


def test_the_demo_needs_no_key_server_or_input():
    done = run(MEMVEIL, "demo", MEMVEIL_KEY="")
    assert done.returncode == 0, done.stderr
    for shown in ["[CARD]", "Maria is allergic to peanuts", "stand-in", "found: nothing", "complete: True"]:
        assert shown in done.stdout


def test_the_demo_chats_with_a_real_model(ollama_server):
    host, model = ollama_server
    done = run(MEMVEIL, "demo", "--model", model, OLLAMA_HOST=host)
    assert done.returncode == 0, done.stderr
    assert re.search(rf"{model}: \S", done.stdout)
    missing = run(MEMVEIL, "demo", "--model", "absent", OLLAMA_HOST=host)
    assert (missing.returncode, "ollama pull absent" in missing.stderr) == (2, True)


def test_with_the_models_in_a_folder_nothing_opens_a_socket(tmp_path):
    assert run(MEMVEIL, "models", "--to", tmp_path / "models").returncode == 0
    env = os.environ | {"MEMVEIL_MODELS": str(tmp_path / "models"), "HF_HOME": str(tmp_path / "empty")}
    printed = in_new_process(NO_SOCKETS + "from memveil._cli.demo import run; run(None)", env=env)
    assert "found: nothing" in printed
    assert "SOCKET" not in printed


def test_control_without_the_models_the_blocked_download_is_seen_and_explained(tmp_path):
    env = os.environ | {"MEMVEIL_MODELS": str(tmp_path / "models"), "HF_HOME": str(tmp_path / "empty")}
    code = "from memveil import *\ntry: Redactor().find('Hello')\nexcept DetectorError as error: print(error)"
    printed = in_new_process(NO_SOCKETS + code, env=env)
    assert "SOCKET" in printed
    assert "memveil models" in printed


def test_importing_loads_no_heavy_library():
    heavy = "{'sqlalchemy', 'alembic', 'onnxruntime', 'presidio_analyzer', 'rjieba', 'ollama', 'huggingface_hub'}"
    assert in_new_process(f"import memveil; print({heavy} & set(sys.modules))").strip() == "set()"


@pytest.mark.parametrize(
    ("example", "shown"),
    [
        ("plain_graph.py", ") I am allergic to peanuts"),
        ("existing_app.py", "for [EMAIL_1]: a teapot"),
        ("agent_with_approval.py", "tool: Sent to kim@example.com."),
        ("refund_with_approval.py", "in 77.\nmasked: Refunded to the account that ends in 77."),
        ("async_streaming.py", "An| |aisle|"),
        ("mcp_client.py", "orders clay from [EMAIL_1]"),
        ("deep_agent.py", "The tool mails kim@example.com\nI invited kim@example.com."),
        ("fastapi_app.py", "No peanuts, then.\n2 entries\nerased: True"),
        ("files_and_tags.py", "from [EMAIL_1].\n0 documents, and ['I am allergic to peanuts']"),
        ("team.py", "None | remember | Releases freeze on Thursdays | Two Friday outages"),
        ("cards.py", "The passport expires 120 days after the trip to Japan"),
    ],
)
def test_examples(tmp_path, example, shown):
    done = run(sys.executable, ROOT / "examples" / example, cwd=tmp_path)
    assert shown in done.stdout, done.stderr


def test_the_local_chat_remembers_across_processes(tmp_path, ollama_server):
    host, model = ollama_server
    chat = [sys.executable, ROOT / "examples" / "local_chat.py", model]
    assert "agent>" in run(*chat, cwd=tmp_path, typed="I prefer aisle seats\n", OLLAMA_HOST=host).stdout
    printed = run(*chat, cwd=tmp_path, typed="/facts\n/erase\n", OLLAMA_HOST=host).stdout
    assert "- I prefer aisle seats" in printed
    assert "complete=True" in printed


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_in_the_manual_runs_and_prints_what_it_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"llm": Scripted(), "__name__": "manual"}
    blocks = re.findall(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", page.read_text(), re.DOTALL)
    for block, shown in blocks:
        exec(compile(block, page.name, "exec"), names)
        assert capsys.readouterr().out == shown
    assert blocks


def test_the_manuals_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}

    broken = [
        (page.name, path, anchor)
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
        if not (target := page.parent / (path or page.name)).exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken
