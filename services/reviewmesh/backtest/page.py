"""A backtest as one HTML file, which needs nothing outside itself and runs no script."""

from pathlib import Path

import jinja2

from reviewmesh.backtest.summary import Summary
from reviewmesh_contracts.vocabulary import MODE_MEANINGS


def page(summary: Summary) -> str:
    templates = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    source = Path(__file__).with_name("report.html").read_text()
    return templates.from_string(source).render(s=summary, meanings=MODE_MEANINGS)
