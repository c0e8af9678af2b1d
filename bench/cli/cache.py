"""bench cache"""

import time
from typing import Annotated

import typer

app = typer.Typer(help="List or prune the cache of generated data and trained weights.", rich_markup_mode=None)
DAY = 86400


@app.command("list")
def list_entries() -> None:
    """Show each entry, its size and its last use."""
    from bench.cli import display
    from bench.system.cache import default_cache, entries

    found = entries(default_cache())
    rows = [
        (e.folder.parent.name, e.folder.name, f"{e.size / 1e6:.1f}", f"{(time.time() - e.last_used) / DAY:.1f}")
        for e in found
    ]
    display.table("", ("kind", "entry", "MB", "days unused"), rows)
    display.note(f"{len(found)} entries, {sum(entry.size for entry in found) / 1e6:.1f} MB, in {default_cache()}")


@app.command()
def prune(
    older_than: Annotated[float | None, typer.Option(metavar="DAYS", min=0, help="Those unused for this long.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every entry.")] = False,
    kind: Annotated[str | None, typer.Option(metavar="data|weights", help="Only this kind.")] = None,
) -> None:
    """Delete entries. Results stay; data is generated, and a model trained, again when next needed."""
    from bench.core.errors import UsageError, choose
    from bench.system.cache import KINDS, default_cache, entries

    if everything == (older_than is not None):
        raise UsageError("say what to delete: --older-than DAYS, or --all")
    kinds, freed = [choose("kind", kind, KINDS)] if kind else KINDS, []
    for entry in entries(default_cache()):
        if entry.folder.parent.name in kinds and (
            everything or time.time() - entry.last_used >= (older_than or 0) * DAY
        ):
            size = entry.size
            freed += [size] * entry.remove()
    print(f"Deleted {len(freed)} entries, {sum(freed) / 1e6:.1f} MB.")
