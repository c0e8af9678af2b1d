"""Where the paper's tables join those of any study, and whether some results are about the paper at all."""

from dataclasses import replace

from bench.paper import tables
from bench.paper.printed import MAIN, PAPER, SIDE
from bench.report.authorship import own_model, own_problem
from bench.report.outline import TABLES, Outline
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


def outline_of(results: Results, quoting: bool = False) -> Outline:
    """The general tables, and the paper's. With `quoting`, its printed figures go under ours."""
    newest = next((manifest.study for manifest in results.manifests if manifest.study not in SIDE), MAIN[0])
    main = MAIN if newest in MAIN else (newest,)
    listings = TABLES | tables.TABLES
    if main != MAIN or not is_about_the_paper(results, strictly=not quoting):
        listings["1"] = TABLES["1"]
        del listings["theory"]
    if quoting:
        listings = {name: replace(one, quoted=tables.quoted(name)) for name, one in listings.items()}
    return Outline(results, main, listings, aside=list(PAPER.weak))
