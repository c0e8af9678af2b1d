"""The verdicts on the paper's claims, as a chapter of the report."""

from collections import Counter

from bench.paper.outline import is_about_the_paper
from bench.paper.printed import MAIN, SIDE
from bench.paper.verdicts import RULE, UNTESTED, verdicts
from bench.report.chapter import Chapter, templates
from bench.report.wording import listed, scale_line
from bench.store.results import Results


def on_the_claims(results: Results, asked: bool = False) -> Chapter | None:
    """There is none for results that are not about the paper. Beside a user's own work it must be `asked` for."""
    if not is_about_the_paper(results, strictly=not asked):
        return None
    judged = verdicts(results)
    counts = Counter(verdict.word for verdict in judged)
    tally = listed(f"{count} {'is' if count == 1 else 'are'} {word}" for word, count in counts.most_common())
    summary = (
        "AFNO is the method of “Autoregression-Free Neural Operators for Time-Dependent PDEs” (arXiv 2605.25413),"
        f" rebuilt from its text. Of its {len(judged)} claims, {tally}."
    )
    if counts[UNTESTED]:
        summary += " Those not tested have checks that fail here, with less training than the paper's."
    template = templates("bench.paper").get_template("claims.html")
    html = template.render(verdicts=judged, rule=RULE, scale=scale_line(results.latest))
    width = max(map(len, counts))
    lines = [f"{number}. {one.word:<{width}}  {one.claim.statement}" for number, one in enumerate(judged, 1)]
    return Chapter("claims", "The paper's claims", summary, html, lines, (*MAIN, *SIDE))
