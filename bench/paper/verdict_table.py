"""Both answers to each of the paper's claims, as one table."""

from collections.abc import Iterator

from bench.paper.verdicts import RULE, Trial, verdicts
from bench.report.tables.layout import Block, Entry, Record, Row, Table
from bench.report.tables.sheet import Sheet


def _row(trial: Trial) -> Row:
    return Row(Entry(trial.title), [Entry(trial.word), Entry(trial.by_case)])


def verdict_table(sheet: Sheet) -> Table:
    sheet.refuse_metric_and_step()
    judged = dict(enumerate(verdicts(sheet.view.results), 1))

    def records() -> Iterator[Record]:
        for number, verdict in judged.items():
            for trial in (verdict.closest, verdict.modern):
                for check in trial.checks:
                    question = check.question
                    yield {
                        **{"claim": number, "setting": trial.title, "answer": trial.word, "case": question.case},
                        **{"quantity": question.measure.key, "rival": check.rival, "training": check.training},
                        **{"needed": question.needed, "paper": question.printed, "value": check.value},
                        **{"low": check.doubt[0], "high": check.doubt[1], "outcome": check.outcome},
                    }

    blocks = [Block(f"{n}. {one.claim.name}", [_row(one.closest), _row(one.modern)]) for n, one in judged.items()]
    scale, header = "Each check has the fullest training in these results.", ["Claim", "Setting", "Answer", "By case"]
    return Table(sheet.name, "The paper's claims", scale, header, blocks, [RULE], records, text_columns=2)
