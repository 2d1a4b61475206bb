"""Renders the elements of the HTML report. All text is escaped here."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files
from string import Template

import altair as alt
import vl_convert

from fourfold._cli.messages import escape_control_characters
from fourfold._cli.writers.display_table import DisplayTable


def render_document(title: str, elements: Iterable[str]) -> str:
    template = Template(files("fourfold._cli.writers").joinpath("template.html").read_text(encoding="utf-8"))
    return template.substitute(title=escape(escape_control_characters(title)), body="\n".join(elements)).rstrip()


def render_heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def render_paragraph(text: str) -> str:
    return f"<p>{escape(escape_control_characters(text))}</p>"


def render_table(table: DisplayTable) -> str:
    columns = table.format_columns()
    attributes = [' class="number"' if column.is_numeric else "" for column in columns]

    def render_row(tag: str, texts: Iterable[str]) -> str:
        cells = (f"<{tag}{attribute}>{escape(text)}</{tag}>" for attribute, text in zip(attributes, texts, strict=True))
        return f"<tr>{''.join(cells)}</tr>\n"

    head = render_row("th", (column.header for column in columns))
    body = "".join(render_row("td", texts) for texts in zip(*(column.cells for column in columns), strict=True))
    notes = "".join(map(render_paragraph, table.build_notes()))
    return f'<div class="table"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>{notes}'


def render_charts(*charts: alt.TopLevelMixin) -> str:
    """Render `charts` as inline SVG, so that the document needs no script."""
    images = (vl_convert.vegalite_to_svg(chart.to_dict(validate=False)) for chart in charts)
    return '<div class="figures">' + "".join(f"<figure>{image}</figure>" for image in images) + "</div>"
