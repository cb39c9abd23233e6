"""Commands that go through every user: a third party's request, and scrubbing again."""

from pathlib import Path
from typing import Annotated

import typer

from memveil import Memory, Receipt
from memveil._cli.opening import Json
from memveil._cli.output import as_json_text, say, show
from memveil._cli.requests import Reference, Yes, confirm, print_receipt
from memveil._cli.store_command import FOUND, on_a_store
from memveil._services.stored_settings import check_same_redactor

Value = Annotated[str, typer.Argument(help="The person's name, address, phone or e-mail address.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only count.")]


@on_a_store
def export_mentions(
    memory: Memory,
    value: Value,
    out: Annotated[Path | None, typer.Option(help="A folder to write to. Without it, JSON is printed.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier export.")] = False,
) -> None:
    """Draft the answer to someone who is no user: the sentences of all users that mention them."""
    from memveil._files.exporting import write_privately

    draft = memory.export(mentioning=value)
    if not out:
        return print(as_json_text(draft))
    write_privately(out, {"mentions.json": as_json_text(draft) + "\n"}, force=force)
    return say(f"Wrote {len(draft['matches'])} match(es) and {len(draft['possible'])} possible one(s) to {out}.")


@on_a_store
def forget_mentions(
    memory: Memory,
    value: Value,
    leave_out: Annotated[list[str] | None, typer.Option(help="The id or owner of a match to keep. Repeat it.")] = None,
    also: Annotated[list[str] | None, typer.Option(help="The id of a possible match to destroy. Repeat it.")] = None,
    dry_run: DryRun = False,
    reference: Reference = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Delete every mention of a person, across all users and teams, and print one signed receipt."""

    def forget(*, dry_run: bool) -> Receipt:
        return memory.forget(
            mentioning=value, dry_run=dry_run, reference=reference, leave_out=leave_out or (), also=also or ()
        )

    if dry_run:
        receipt = forget(dry_run=True)
        return show(
            {"would_delete": receipt.deleted, "kept": receipt.kept, "not_reached": receipt.not_reached}, as_json
        )
    if not yes:
        confirm("destroys", dict(forget(dry_run=True).deleted), yes=False)
    return print_receipt(forget(dry_run=False), as_json)


@on_a_store
def rescrub(memory: Memory, dry_run: DryRun = False, as_json: Json = False) -> None:
    """Apply the app's present redactor to all that is stored, and count the values that it removes, by type."""
    from memveil._services.rescrubbing import ON_HOLD, OUT_OF_REACH

    check_same_redactor(memory._store, memory._settings)
    counts = memory.rescrub(dry_run=dry_run)
    passed_over = {name: counts.pop(name) for name in (ON_HOLD, OUT_OF_REACH) if name in counts}
    show({"would_take" if dry_run else "taken": counts, "passed_over": passed_over}, as_json)
    if counts and not dry_run:
        say("Take a new backup. One from before this is restored without the records that were changed.")
    raise typer.Exit(FOUND if passed_over else 0)
