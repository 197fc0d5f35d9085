"""Tables as Markdown and as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from multiwoz_gym.evaluation.summaries import printable


def markdown_table(headers: Sequence[str], lines: Iterable[Sequence[str]], labels: int = 1) -> str:
    """Return a table, or nothing if it has no lines. Its first `labels` columns align left."""
    if not (body := list(lines)):
        return ""
    rule = ["---"] * labels + ["---:"] * (len(headers) - labels)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headers, rule, *body))


def as_markdown(text: str) -> str:
    """Return Markdown that shows some text as it is, on one line."""
    # Every dialect reads a numeric entity, while not all of them read a backslash before < or $.
    marked = re.sub(r"[<>&$~]", lambda match: f"&#{ord(match[0])};", printable(text))
    return re.sub(r"[\\`*_\[\]|]", r"\\\g<0>", marked)


def csv_table(headers: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    """Return a table in which no text can become a spreadsheet's formula."""
    table = io.StringIO()
    csv.writer(table).writerows(
        [re.sub(r"^(?=\s*[-=+@])", "'", cell) if isinstance(cell, str) else cell for cell in line]
        for line in (headers, *lines)
    )
    return table.getvalue()
