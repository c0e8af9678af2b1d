"""What a particular study adds to the report's page."""

from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined


@dataclass(frozen=True)
class Chapter:
    anchor: str
    heading: str
    summary: str  # for the first screen
    html: str  # already escaped
    lines: Sequence[str]  # the same for a terminal
    studies: Sequence[str] = ()  # that it needs, whether they were run or not


def templates(package: str) -> Environment:
    """The `templates` folder of a package. All that is put into a template is escaped."""
    loader = PackageLoader(package)
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
