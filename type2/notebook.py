"""The one place where text becomes HTML, for notebooks."""

import html
from collections.abc import Mapping, Sequence

_CELL = 'style="text-align: left; vertical-align: top"'
# These classes keep MathJax from reading dollars as mathematics.
_NO_MATHEMATICS = "tex2jax_ignore mathjax_ignore"


def card(heading: str, rows: Mapping[str, Sequence[str]]) -> str:
    """A table with the lines of each row. Empty lines and rows are left out."""
    cells = {name: "<br>".join(map(_text, filter(None, lines))) for name, lines in rows.items()}
    body = "".join(
        f"<tr><th {_CELL}>{_text(name)}</th><td {_CELL}>{cell}</td></tr>"
        for name, cell in cells.items()
        if cell
    )
    return f'<div class="{_NO_MATHEMATICS}"><b>{_text(heading)}</b><table>{body}</table></div>'


def grid(columns: Sequence[str], rows: Sequence[Sequence[str]], caption: str) -> str:
    head = "".join(f"<th {_CELL}>{_text(name)}</th>" for name in columns)
    lines = ("".join(f"<td {_CELL}>{_text(cell)}</td>" for cell in row) for row in rows)
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="{_NO_MATHEMATICS}">{table}<p>{_text(caption)}</p></div>'


def _text(text: str) -> str:
    # For front ends that ignore the classes: a formula does not span elements.
    return html.escape(text).replace("$", "<span>$</span>")
