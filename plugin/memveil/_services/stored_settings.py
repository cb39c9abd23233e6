"""The app's settings as the store keeps them: in clear, so with no content and no secret."""

import re
from typing import TYPE_CHECKING, Any

from memveil._services.strengths import strengths_of
from memveil._settings import Settings
from memveil_redaction import InputError, Ollama

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_NAMES = ("model", "model_name", "model_id")
_DEFAULT_MODEL_OF_FORMAT_1 = "entities"
_URLS = ("base_url", "openai_api_base", "anthropic_api_url", "azure_endpoint", "endpoint_url")


def as_noted(settings: Settings) -> dict[str, Any]:
    """What the command line needs in order to act as the app would, and to report on it."""
    throttle = vars(settings.throttle) | {"idle": settings.throttle.idle and settings.throttle.idle.total_seconds()}
    finder = settings.redactor.finder
    return {
        "throttle": throttle,
        "sensitive": settings.sensitive if isinstance(settings.sensitive, str) else dict(settings.sensitive),
        "tree": settings.tree,
        "budget": settings.budget,
        "keep_requested": settings.keep_requested,
        "keep_contacts": settings.keep_contacts,
        "notes": settings.notes,
        "actions": dict(finder.actions),
        "detectors": sorted({detector.name for detector in finder.detectors}),
        "recipients": {
            "redactor": next((_recipient(each) for each in finder.detectors if isinstance(each, Ollama)), None),
            "model": settings.llm and _recipient(settings.llm.model),
            "embedder": settings.embedding and settings.embedding.embedder and _recipient(settings.embedding.embedder),
        },
        "vectors": settings.embedding is not None,
    }


def check_detectors(store: "Store", settings: Settings) -> None:
    """Before a tool writes new text: it must have every detector that the app has."""
    from memveil_retention._interface.operations import read_settings

    noted = read_settings(store.keys)
    theirs = set(noted.get("detectors", ())) - (set() if "strengths" in noted else {_DEFAULT_MODEL_OF_FORMAT_1})
    if missing := theirs - set(as_noted(settings)["detectors"]):
        raise InputError(
            f"The app redacts with detectors of its own ({', '.join(sorted(missing))}), so nothing is written without "
            "them. Name its Memory with --app my_app:memory."
        )


def check_same_redactor(store: "Store", settings: Settings) -> None:
    """Before a tool applies or scores the app's redactor: it must have no more and no less."""
    from memveil_retention._interface.operations import read_settings

    check_detectors(store, settings)
    ours = strengths_of(store, settings.redactor)
    if read_settings(store.keys).get("strengths") != ours:  # format 1 did not note them
        raise InputError("The app's redactor may have settings of its own. Name its Memory with --app my_app:memory.")


def _recipient(model: object) -> dict[str, str | None]:
    """Who is sent text, as far as the object tells. A URL may hold a key, so only its host is taken."""
    if isinstance(model, Ollama):
        return {"kind": "Ollama", "model": model.model, "host": model._server.address}
    said = {name: value for name in _NAMES + _URLS if isinstance(value := getattr(model, name, None), str)}
    name, url = (next((said[each] for each in names if each in said), "") for names in (_NAMES, _URLS))
    host = re.match(r"\w+://(?:[^/]*@)?([^/?#]*)", url)
    return {"kind": type(model).__name__, "model": name or None, "host": host[1] if host else None}
