"""Asks a model that Ollama serves for JSON. It refuses one that is not on this machine, unless told."""

import ipaddress
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from memveil_redaction._errors import InputError, ModelError

if TYPE_CHECKING:
    import ollama

# Ollama cuts input past the context without an error. No tokenizer makes more tokens than a text has bytes.
_CONTEXT_TOKENS = 8192
_SMALLEST_DEFAULT_CONTEXT = 2048
_TEMPLATE_TOKENS = 128
_REPLY_TOKENS = 2048
_LEAST_REPLY_TOKENS = 1024

Answer = TypeVar("Answer")


class _BadReply(Exception):
    """The reply can't be trusted to be whole. The message says how."""


@dataclass(frozen=True)
class OllamaServer:
    model: str
    host: str | None = field(repr=False)
    timeout: float
    retries: int
    allow_remote: bool

    def __post_init__(self) -> None:
        if not self.allow_remote and not is_loopback(urlsplit(self._url).hostname or ""):
            raise InputError(
                f"Ollama at {self.address} is not on this machine, and would read unredacted text. "
                "Use a loopback host, or pass Ollama(allow_remote=True)."
            )
        if self.model.strip().lower().endswith((":cloud", "-cloud")):
            self._refuse_cloud()
        if self.timeout <= 0 or self.retries < 0:
            raise InputError("Ollama needs a timeout above 0 seconds, and 0 or more retries.")

    def ask(self, task: str, text: str, schema: dict[str, Any], read: Callable[[Any], Answer]) -> Answer:
        """Ask for JSON, and try again if that or `read` fails."""
        import httpx
        import ollama

        problem = ""
        for attempt in range(self.retries + 1):
            time.sleep(0.2 * attempt)
            try:
                return _read(self._chat(task, text, schema, seed=attempt), read)
            except _BadReply as error:
                problem = f"gave a reply that was {error}. Try a larger model"
            except httpx.TimeoutException:
                problem = f"took more than {self.timeout:g} s. Raise Ollama(timeout=…), or use a smaller model"
            except (ConnectionError, httpx.HTTPError):
                problem = "can't be reached. Start it with `ollama serve`"
            except ollama.ResponseError as error:  # its message may quote the text
                if error.status_code == 404:
                    problem = f"has no model {self.model}. Run `ollama pull {self.model}`"
                    break
                problem = f"answered with status {error.status_code}. See its log"
            except InputError:
                raise
            except (ValueError, TypeError):
                problem = "gave a reply that was malformed. Check that the host is an Ollama server"
        raise ModelError(f"Ollama at {self.address} {problem}")

    def problem(self) -> str | None:
        """Why the model can't be used, if it can't."""
        import httpx
        import ollama

        try:
            self.client.show(self.model)
        except ollama.ResponseError:
            return f"has no model {self.model}. Run `ollama pull {self.model}`"
        except (ConnectionError, httpx.HTTPError, ValueError):
            return "can't be reached. Start it with `ollama serve`"
        return None

    @property
    def address(self) -> str:
        return urlsplit(self._url).netloc.rpartition("@")[2]

    def _chat(self, task: str, text: str, schema: dict[str, Any], seed: int) -> "ollama.ChatResponse":
        return self.client.chat(
            self.model,
            [{"role": "system", "content": task}, {"role": "user", "content": text}],
            format=schema,
            # Thinking uses up the reply's tokens. But turning it off breaks the schema on some models,
            # so a retry leaves it to the model.
            think=None if seed else False,
            options={
                "temperature": 0.3 * seed,
                "seed": seed,
                **self._sizes(len((task + text).encode(errors="replace"))),
            },
        )

    def _sizes(self, prompt: int) -> dict[str, int]:
        """Ollama loads a model anew for each other size of context. So its present size is kept, if that will do."""
        import ollama

        loaded, names = None, {self.model.lower(), f"{self.model}:latest".lower()}
        with suppress(ollama.ResponseError, ValueError):  # a gateway may not pass this on
            running = (each for each in self.client.ps().models if str(each.model).lower() in names)
            loaded = next((each.context_length for each in running), None)
        room = (loaded or _SMALLEST_DEFAULT_CONTEXT) - prompt - _TEMPLATE_TOKENS
        if room < _LEAST_REPLY_TOKENS:
            return {"num_ctx": _CONTEXT_TOKENS, "num_predict": _REPLY_TOKENS}
        return {"num_predict": min(room, _REPLY_TOKENS)} | ({"num_ctx": loaded} if loaded else {})

    @cached_property
    def client(self) -> "ollama.Client":
        import ollama

        # Neither a proxy variable nor a redirect may send the text elsewhere.
        client = ollama.Client(self._url, timeout=self.timeout, follow_redirects=False, trust_env=False)
        # A cloud model is served through the local port too, under any name. The client's own types drop the field.
        shown = client._request_raw("POST", "/api/show", json={"model": self.model}).json()  # type: ignore[no-untyped-call]
        if "remote_host" in shown or "remote_model" in shown:
            self._refuse_cloud()
        return client

    def _refuse_cloud(self) -> None:
        if not self.allow_remote:
            raise InputError(
                f"The Ollama model {self.model} runs in the cloud, and would read unredacted text. "
                "Use a local model, or pass Ollama(allow_remote=True)."
            )

    @cached_property
    def _url(self) -> str:
        host = (self.host or os.environ.get("OLLAMA_HOST") or "127.0.0.1").strip()
        try:
            url = urlsplit(host if "://" in host else f"http://{host}")
            port = "" if url.port or "://" in host else ":11434"
        except ValueError:
            raise InputError("Ollama's host can't be read. Write it as http://127.0.0.1:11434.") from None
        # The server reads OLLAMA_HOST too, and there 0.0.0.0 or :: means every interface of this machine.
        netloc = f"127.0.0.1:{url.port or 11434}" if url.hostname in (None, "0.0.0.0", "::") else url.netloc + port
        return url._replace(netloc=netloc).geturl()


def _read(reply: "ollama.ChatResponse", read: Callable[[Any], Answer]) -> Answer:
    if not reply.done or reply.done_reason == "length":
        raise _BadReply("cut short")
    try:
        return read(json.loads(reply.message.content or ""))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _BadReply("malformed") from None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
