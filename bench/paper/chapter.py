"""The verdicts on the paper's claims, as a chapter of the report."""

from collections import Counter

from bench.paper.outline import has_verdicts
from bench.paper.printed import MAIN, SIDE
from bench.paper.verdicts import RULE, UNTESTED, verdicts
from bench.report.chapter import Chapter, templates
from bench.report.wording import listed
from bench.store.results import Results


def on_the_claims(results: Results, asked: bool = False) -> Chapter | None:
    """There is none for results that are not about the paper."""
    if not has_verdicts(results, asked):
        return None
    judged = verdicts(results)
    counts = Counter(verdict.word for verdict in judged)
    tally = listed(f"{count} {'is' if count == 1 else 'are'} {word}" for word, count in counts.most_common())
    summary = (
        "AFNO is the method of “Autoregression-Free Neural Operators for Time-Dependent PDEs” (arXiv 2605.25413),"
        f" rebuilt from its text. Of its {len(judged)} claims, in our closest reconstruction {tally}."
    )
    if counts[UNTESTED]:
        summary += " Those not tested have checks that fail here, with less training than the paper's."
    html = templates("bench.paper").get_template("claims.html").render(verdicts=judged, rule=RULE)
    width = max(map(len, counts))
    lines = [f"{number}. {one.word:<{width}}  {one.claim.statement}" for number, one in enumerate(judged, 1)]
    return Chapter("claims", "The paper's claims", summary, html, lines, (*MAIN, *SIDE))
