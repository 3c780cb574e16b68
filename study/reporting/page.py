"""The report as one HTML file that needs no other."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Template

from study.reporting.document import Document


def html_page(document: Document) -> str:
    source = Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8")
    template: Template = Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(document=document, base64=lambda content: b64encode(content).decode())
