"""Who gets a fit: each participant, in each `--by` cell."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sureness.data.decode.cells import Cells
from sureness.data.table import Source, as_word
from sureness.errors import InputError
from sureness.records import listing


def find_people(table: Source, column: str | None, kept: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's person (−1 for none), and their labels in order of appearance."""
    if column is None:
        return _people_from_files(table)
    cells = Cells.of(table, column)
    seen = pd.unique(cells.codes)
    named = seen[~cells.blank[seen]]
    # NA may be someone's initials, but not where every other label has a number.
    numbered = len(named) and pd.Index(cells.text[named]).str.contains(r"\d").all()
    seen = named if numbered else seen[cells.text[seen] != ""]
    lookup = np.full(len(cells.text), -1, np.int32)
    lookup[seen], labels = pd.factorize(cells.text[seen])
    person = lookup[cells.codes]
    if (nobody := person < 0 if kept is None else (person < 0) & kept).any():
        row = int(nobody.argmax())
        raise InputError(
            f"{cells.place(row)}: the participant is not named. "
            "Fill it in or, if such rows are nobody's trials, leave them out with "
            f"--where \"{as_word(column)} != '{cells.text[cells.codes[row]]}'\"."
        )
    return person, labels


def file_labels(table: Source) -> pd.Index:
    """A name for each file's person."""
    several = len(table.paths) > 1
    stems = [f"{f.path.stem}/" * several + f.run if f.run else f.path.stem for f in table.files]
    labels = pd.Index(stems or ["1"])
    if labels.has_duplicates:  # As in sub-01/trials.csv.
        labels = pd.Index(
            [f"{file.path.parent.name}/{stem}" for file, stem in zip(table.files, stems, strict=True)]
        )
    return labels


def _people_from_files(table: Source) -> tuple[np.ndarray, np.ndarray]:
    labels = file_labels(table)
    if repeated := labels[labels.duplicated()].tolist():
        raise InputError(
            f"Without a participant column people are named after their files, and {listing(repeated)} "
            "names more than one. Rename the files, or name a column with --participant."
        )
    return table.file_of_row, labels.to_numpy(object)


def find_units(
    person: np.ndarray, labels: np.ndarray, by: Sequence[Cells], rows: np.ndarray | None
) -> tuple[np.ndarray, pd.DataFrame]:
    """The unit of each of `rows`, and the table of units."""
    kept = slice(None) if rows is None else rows
    if not by:
        return person[kept], pd.DataFrame({"participant": pd.array(labels, "str")})
    conditions = {cells.name: cells.typed() for cells in by}
    key = person.astype(np.int64)
    for condition in conditions.values():
        codes, distinct = pd.factorize(condition, use_na_sentinel=False)
        key = pd.factorize(key * len(distinct) + codes)[0]
    first = np.flatnonzero(np.diff(np.maximum.accumulate(key), prepend=-1))
    owner = person[first]
    wanted = np.zeros(len(first), bool)
    wanted[key[kept]] = True
    # A condition that was left out gets no row, but a person who was left out keeps theirs.
    wanted |= ~np.isin(owner, owner[wanted]) & (owner >= 0)
    units = pd.DataFrame({"participant": pd.array(labels[owner[wanted]], "str")})
    for cells in by:
        units[cells.name] = cells.take(first[wanted]).typed()
    return (np.cumsum(wanted, dtype=np.int32) - 1)[key[kept]], units
