"""Whose run this is, and in which thread."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from langgraph.config import get_config
from langgraph.runtime import get_runtime

from memveil.settings import identifier
from memveil_redaction import InputError


@dataclass(frozen=True)
class Run:
    user: str = field(repr=False)
    thread: str | None = field(repr=False)


def current_run() -> Run:
    """The server's authenticated identity outranks the runtime context, and that outranks the config."""
    try:
        configurable = get_config().get("configurable", {})
    except RuntimeError:
        raise InputError("This works only inside a running graph. Outside one, use memory.user(id).") from None
    runtime = get_runtime()
    server, context = (runtime.server_info, runtime.context) if runtime else (None, None)
    claims = [
        (server.user.identity or None) if server and server.user is not None else None,
        configurable.get("langgraph_auth_user_id") or None,
        context.get("user_id") if isinstance(context, Mapping) else getattr(context, "user_id", None),
        configurable.get("user_id"),
    ]
    user = next((claim for claim in claims if claim is not None), None)
    if user is None:
        raise InputError(
            "This run names no user, and memory is never shared. Pass {'configurable': {'user_id': …}} as the "
            "config, or user_id in the runtime context."
        )
    thread = configurable.get("thread_id")
    return Run(identifier(user, "user"), None if thread is None else identifier(thread, "thread"))
