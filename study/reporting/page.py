"""The report as one HTML file that needs no other."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Template

from study.reporting.plots import Picture
from study.reporting.table import Table


def html_page(
    title: str, description: str, tables: Sequence[Table], pictures: Sequence[Picture]
) -> str:
    source = Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8")
    template: Template = Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(
        title=title,
        description=description,
        tables=tables,
        pictures=pictures,
        base64=lambda content: b64encode(content).decode(),
    )
