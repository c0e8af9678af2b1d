"""Where the paper's tables join those of any study, and whether some results are about the paper at all."""

from dataclasses import replace

from bench.paper import tables
from bench.paper.printed import MAIN, PAPER, SIDE
from bench.paper.verdict_table import verdict_table
from bench.report.authorship import own_model, own_problem
from bench.report.outline import TABLES, Listing, Outline
from bench.store.results import Results


def is_about_the_paper(results: Results, strictly: bool = True) -> bool:
    """Whether the paper's model ran in one of its studies, on built-in problems and under its recipe.

    If `strictly`, no model or problem of a user's may be among the results: such a report is about their work.
    """
    studies = filter(None, map(results.study, (*MAIN, *SIDE)))
    cells = [cell for study in studies for cell in study.cells.values() if cell.results]
    if "recipe" in results.overrides or (strictly and any(own_model(cell) or own_problem(cell) for cell in cells)):
        return False
    return any(cell.model.name == PAPER.subject and not own_problem(cell) for cell in cells)


def has_verdicts(results: Results, asked: bool = False) -> bool:
    """Beside a user's own work, or under another recipe, they must be `asked` for."""
    if asked:
        return any(is_about_the_paper(protocol, strictly=False) for protocol in results.protocols)
    return is_about_the_paper(results)


def outline_of(results: Results, quoting: bool = False) -> Outline:
    """The general tables, and the paper's. With `quoting`, its printed figures go under ours."""
    newest = next((manifest.study for manifest in results.manifests if manifest.study not in SIDE), MAIN[0])
    main = MAIN if newest in MAIN else (newest,)
    listings = TABLES | tables.TABLES | {"verdicts": Listing(verdict_table, (*MAIN, *SIDE), errors=False)}
    if main != MAIN or not is_about_the_paper(results, strictly=not quoting):
        listings["1"] = TABLES["1"]
        del listings["theory"]
    if not has_verdicts(results, quoting):
        del listings["verdicts"]
    if quoting:
        listings = {name: replace(one, quoted=tables.quoted(name)) for name, one in listings.items()}
    return Outline(results, main, listings, aside=list(PAPER.weak))
