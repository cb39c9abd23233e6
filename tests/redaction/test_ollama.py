import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import ollama
import pytest

from memveil import DetectorError, InputError, Ollama, Redactor
from ollama_server import free_port

TEXT = "the magic word is Opensesame, ask zorblax or a@example.com"


def reply(*values, **fields):
    content = json.dumps({"values": [{"quote": quote, "type": type_} for quote, type_ in values]})
    return {"message": {"role": "assistant", "content": content}, "done": True, "done_reason": "stop"} | fields


@pytest.fixture
def mock():
    """A loopback server for the faults that a real Ollama won't show on demand."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = server.shown
            if self.path == "/api/chat":
                server.read.append(request["messages"][-1]["content"])
                answer = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
            if answer == "slow":
                server.done.wait(10)
                return
            self.send_response(answer if isinstance(answer, int) else 200)
            self.send_header("Location", self.path)
            self.end_headers()
            self.wfile.write(json.dumps({"error": TEXT} if isinstance(answer, int) else answer).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.shown, server.replies, server.read, server.done = {}, [reply()], [], threading.Event()
        host = f"127.0.0.1:{server.server_port}"
        server.redactor = lambda **options: Redactor(entity_model=None, ollama=Ollama(host=host, **options))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()


def test_a_real_model_finds_what_the_patterns_miss(ollama_server):
    host, model = ollama_server
    # The small model finds few names, so it gets many chances.
    names = ["Anna Berg", "Tom Fisher", "Lena Vogel", "Omar Said"]
    texts = [frame.format(name) for name in names for frame in ["I am {} and I live in Oslo", "This is {}."]]
    assert not any(map(Redactor(entity_model=None).find, texts))
    found = map(Redactor(entity_model=None, ollama=Ollama(model, host=host)).find, texts)
    assert {span.detector for spans in found for span in spans} == {"ollama"}


def test_one_variable_turns_it_on_and_a_missing_model_names_the_remedy(ollama_server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama_server[0])
    monkeypatch.setenv("MEMVEIL_OLLAMA", "absent")
    with pytest.raises(DetectorError, match="ollama pull absent"):
        Redactor(entity_model=None).find("Hello")


def test_quotes_are_located_and_inventions_dropped(mock):
    mock.replies = [reply(("opensesame", "SECRET"), ("Zorblax", "PERSON"), ("John Doe", "PERSON"), ("the", "PERSON"))]
    assert mock.redactor().redact(TEXT).text == "the magic word is [SECRET], ask [PERSON_1] or [EMAIL_1]"
    assert "example.com" not in mock.read[0]


def test_it_finds_what_an_app_describes(mock):
    mock.replies = [reply(("Project Heron", "CODE_NAME"))]
    redactor = mock.redactor(describe={"CODE_NAME": "a project's code name"})
    assert redactor.redact("Project Heron is late").text == "[CODE_NAME_1] is late"


def test_a_long_text_is_read_whole_in_chunks_that_fit(mock):
    words = [f"第{n}个词" for n in range(900)]
    mock.redactor().find(" ".join(words))
    assert max(len(chunk.encode()) for chunk in mock.read) <= 2000
    assert all(any(word in chunk for chunk in mock.read) for word in words)


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        ("slow", "timeout"),
        (500, "status 500"),
        (307, "status 307"),
        (reply(done_reason="length"), "cut short"),
        (reply(message={"role": "assistant", "content": TEXT}), "malformed"),
        (reply(message={"role": "assistant", "content": '{"values": [1]}'}), "malformed"),
        ([TEXT], "malformed"),
    ],
)
def test_a_fault_is_retried_and_then_nothing_is_written(mock, open_memory, fault, remedy):
    mock.replies = [fault]
    alice = open_memory(redactor=mock.redactor(timeout=0.3 if fault == "slow" else 10, retries=1)).user("alice")
    with pytest.raises(DetectorError, match=remedy) as raised:
        alice.record([TEXT])
    assert len(mock.read) == 2
    assert "zorblax" not in f"{raised.value} {raised.value.__context__}"
    assert not any(alice.export().values())


def test_a_passing_fault_is_overcome(mock):
    mock.replies = [500, reply(("zorblax", "PERSON"))]
    assert "zorblax" not in mock.redactor().redact(TEXT).text


def test_a_server_that_is_down_stops_the_write_unless_it_is_optional(open_memory):
    host = f"127.0.0.1:{free_port()}"
    with pytest.raises(DetectorError, match="ollama serve"):
        open_memory(redactor=Redactor(ollama=Ollama(host=host))).user("alice").record([TEXT])
    alice = open_memory(redactor=Redactor(ollama=Ollama(host=host, optional=True))).user("alice")
    alice.record([TEXT])
    assert [entry["missed_detectors"] for entry in alice.export()["journal"]] == [["ollama"]]


def test_another_machine_and_the_cloud_are_refused_before_any_text_is_sent(mock):
    clouds = [{"model": name} for name in ["big:120b-cloud", "big:CLOUD", "big:cloud "]]
    for options in [{"host": "ollama.invalid"}, {"host": "http://127.0.0.1.invalid"}, *clouds]:
        with pytest.raises(InputError, match="allow_remote"):
            Ollama(**options)
    mock.shown = {"remote_host": "https://cloud.invalid"}
    with pytest.raises(InputError, match="allow_remote"):
        mock.redactor(optional=True).find(TEXT)
    assert mock.read == []
    mock.redactor(allow_remote=True).find(TEXT)
    assert len(mock.read) == 1


def test_a_proxy_variable_is_ignored(mock, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("NO_PROXY", "")
    mock.redactor().find(TEXT)
    assert len(mock.read) == 1


@pytest.mark.parametrize("context", [3000, 6000])
def test_a_model_that_the_app_chats_with_is_not_loaded_anew(ollama_server, context):
    host, model = ollama_server
    client = ollama.Client(host)
    client.chat(model, [{"role": "user", "content": "Hi"}], options={"num_ctx": context, "num_predict": 1})
    Redactor(entity_model=None, ollama=Ollama(model, host=host, optional=True)).find("This is Anna Berg.")
    assert [each.context_length for each in client.ps().models] == [context]
