"""The `memveil` command."""

import io
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from memveil._cli import doctor, inspection, operations, requests, whole_store
from memveil._cli.output import say
from memveil_redaction import MemveilError
from memveil_redaction._interface.redacting import RERANKING_MODEL, SENTENCE_MODEL


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except MemveilError as error:
            say(f"memveil: {error}")
        except BrokenPipeError:
            raise
        except OSError as error:
            say(f"memveil: {error.filename or 'A file'} can't be used ({error.strerror}). Check the path and the disk.")
        except Exception as error:
            if type(error).__module__.partition(".")[0] in ("typer", "click"):  # an exit, or a mistake in usage
                raise
            # Python would exit with 1, which means "found". The message may quote a user's text.
            place = traceback.extract_tb(error.__traceback__)[-1]
            say(f"memveil: an unexpected {type(error).__name__} at {Path(place.filename).name}:{place.lineno}.")
        raise typer.Exit(2)


# A traceback with locals would show users' text.
app = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def _memveil() -> None:
    """Long-term memory for LangGraph agents that scrubs personal data before it writes, and really forgets.

    Exit codes: 0 done; 1 something was found, left undone or not valid; 2 an error; 3 an unknown user.
    """


@app.command()
def demo(
    model: Annotated[str | None, typer.Option(help="An Ollama model to chat with, instead of the stand-in.")] = None,
) -> None:
    """Run a real graph on a throwaway store: remember, scrub, recall and forget."""
    from memveil._cli.demo import run

    run(model)


@app.command()
def models(
    to: Annotated[Path | None, typer.Option(help="A folder to fill, for MEMVEIL_MODELS on another machine.")] = None,
    entity_model: Annotated[
        str | None, typer.Option(help="Also this one: a name on the Hugging Face hub, or a folder.")
    ] = None,
    reranker: Annotated[bool, typer.Option("--reranker", help="Also the model of Memory(reranker=True).")] = False,
) -> None:
    """Download and prepare the embedded models now, so that nothing needs the network later."""
    from memveil._understanding.selection import prepare_adapters
    from memveil_redaction._interface.models import TaggerNetwork, prepare

    for model in filter(None, [SENTENCE_MODEL, entity_model, *[RERANKING_MODEL] * reranker]):
        print(f"{model} is ready in {prepare(model, to)}")
    prepare_adapters(folder := prepare(SENTENCE_MODEL, to))
    TaggerNetwork(folder)


_PANELS: dict[str, dict[str, Callable[..., None]]] = {
    "A user's requests": {
        "show": requests.show_user,
        "search": requests.search,
        "export": requests.export,
        "import": requests.import_,
        "forget": requests.forget,
        "erase": requests.erase,
        "restore": requests.restore,
    },
    "Someone who is no user": {
        "export-mentions": whole_store.export_mentions,
        "forget-mentions": whole_store.forget_mentions,
    },
    "Review": {
        "review": inspection.review,
        "report": inspection.report,
        "verify": inspection.verify,
        "redact": inspection.redact,
        "scan": inspection.scan,
        "evaluate": inspection.evaluate,
    },
    "Operations": {
        "doctor": doctor.doctor,
        "sweep": operations.sweep,
        "rescrub": whole_store.rescrub,
        "worker": operations.worker,
        "mcp": operations.mcp,
        "rotate-key": operations.rotate_key,
        "backup": operations.backup,
        "restore-backup": operations.restore_backup,
        "migrate": operations.migrate,
    },
}
for panel, commands in _PANELS.items():
    for name, command in commands.items():
        app.command(name, rich_help_panel=panel)(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # so that Chinese survives a pipe on any system
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    app()
