"""The `memveil` command."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from memveil.cli import operations
from memveil.cli.output import say
from memveil_redaction import MemveilError
from memveil_redaction.encoder import ENTITY_MODEL, RERANKING_MODEL, SENTENCE_MODEL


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
        raise typer.Exit(2)


# A traceback with locals would show users' text.
app = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def _memveil() -> None:
    """Long-term memory for LangGraph agents that scrubs personal data before it writes, and really forgets."""


@app.command()
def demo(
    model: Annotated[str | None, typer.Option(help="An Ollama model to chat with, instead of the stand-in.")] = None,
) -> None:
    """Run a real graph on a throwaway store: remember, scrub, recall and forget."""
    from memveil.cli.demo import run

    run(model)


@app.command()
def models(
    to: Annotated[Path | None, typer.Option(help="A folder to fill, for MEMVEIL_MODELS on another machine.")] = None,
    entity_model: Annotated[str, typer.Option(help="A name on the Hugging Face hub, or a folder.")] = ENTITY_MODEL,
    reranker: Annotated[bool, typer.Option("--reranker", help="Also the model of Memory(reranker=True).")] = False,
) -> None:
    """Download and prepare the embedded models now, so that nothing needs the network later."""
    from memveil_redaction.encoder.fetch import prepare

    for model in [entity_model, SENTENCE_MODEL, *[RERANKING_MODEL] * reranker]:
        print(f"{model} is ready in {prepare(model, to)}")


for command in (operations.worker, operations.migrate):
    app.command()(command)


def main() -> None:
    app()
