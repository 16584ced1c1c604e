"""The codes of `--missing`, applied to a column."""

from sureness.data.cells import Cells
from sureness.data.options import Reading
from sureness.data.roles import ROLES
from sureness.data.table import Table


def codes_by_column(table: Table, reading: Reading) -> dict[str | None, list[str]]:
    """The codes stated for each column, and under None those stated for no column."""
    codes: dict[str | None, list[str]] = {}
    for entry in reading.missing or ():
        name, _, code = entry.rpartition("=")
        codes.setdefault(table.find(name, "--missing") if name else None, []).append(code if name else entry)
    return codes


def blank_missing(cells: Cells, reading: Reading, role: str | None = None) -> Cells:
    codes = codes_by_column(cells.table, reading)
    cells = cells.without(cells.matches(codes.get(cells.name, ())))
    if role is not None and None in codes and (rule := ROLES[role].missing):
        cells = cells.without(rule(cells, cells.matches(codes[None])))
    return cells
