"""Detect the rows of totals and statistics that users add to a spreadsheet."""

import re
from collections.abc import Sequence

from callbox.formats.delimited.reader import Row
from callbox.formats.labels import make_label_key

_AFTER = r"( (of|for|all|sites?|species|files?)\b.*| ?\(.*\))?[ :.=]*"
_TOTAL = re.compile(rf"((grand|sub)[ -]?)?(totals?|totale|totaal|totalt|gesamt(ergebnis|summe)?|summe){_AFTER}")
# These could also be a site's code or an animal's name, so they count only at the foot of a table.
_STATISTIC = re.compile(
    rf"(sum|suma|somme|mean|average|avg|median|min|max|minimum|maximum|sd|stdev|count|overall|all|mittelwert|moyenne"
    rf"|promedio){_AFTER}"
)


def find_total_rows(rows: Sequence[Row], column: int = 0, *, totals_only: bool = False) -> set[int]:
    """Return the line numbers of the `rows` whose cell in `column` marks a total or a statistic."""
    cells = {row.cells[column] for row in rows}
    keys = {cell: make_label_key(cell) for cell in cells if not cell[-1:].isdigit()}
    # Excel calls the subtotal of North “North Total”.
    subtotals = {cell for cell, key in keys.items() if key.endswith(" total") and cell.rpartition(" ")[0] in cells}
    totals = subtotals | {cell for cell, key in keys.items() if _TOTAL.fullmatch(key)}
    lines = {row.line for row in rows if row.cells[column] in totals}
    for row in () if totals_only else reversed(rows[1:]):
        if row.line not in lines and not _STATISTIC.fullmatch(keys.get(row.cells[column], "")):
            break
        lines.add(row.line)
    return lines
