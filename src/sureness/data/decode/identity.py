"""Whether each label is one person, and each person has one label."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from sureness.data.decode.cells import Cells
from sureness.data.decode.draft import Draft
from sureness.data.options import Reading
from sureness.data.table import Source, fold
from sureness.errors import InputError
from sureness.records import listing, record

AN_ID = re.compile(
    r"(sub|subj|sbj|subject|participant|part|ppt|ppn?|vpn?|observer|person|worker|user|prolific)s?"
    r"[_.]?(id|idx|pid|n|no|nr|num|number|code|name)?|[ps]?id"
)
_OF_A_PERSON = re.compile(
    r"subj(?!ective)|participant|proband|teilnehmer|sujet|sujeto|respondent|prolific|sona|mturk|worker|initials"
)
_BETWEEN = re.compile(
    r".*(group|gruppe|cohort|diagnos).*|grp|dx|site|lab|cent(er|re)|sample|population|sex|gender|study|exp(eriment|t)?"
)
_WITHIN = re.compile(
    r"block|run|phase|cond|task|sess|day|visit|time|level|diff|contrast|coher|strength|train|pract|stage|stim|loop|round|type|feedback|context"
)
_FEWEST = 10  # Rows of what could be a person.
_RESTARTS = ("session", "block")


def _mixed(person: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The rows whose value is not their person's last. Empty cells don't count."""
    given, last = codes >= 0, np.full(person.max() + 1, -1, codes.dtype)
    if (
        not ((codes[1:] != codes[:-1]) & (person[1:] == person[:-1])).any()
        and (person[1:] >= person[:-1]).all()
    ):
        return np.zeros(len(codes), bool)  # The usual case, at a tenth of the cost.
    last[person[given]] = codes[given]
    return given & (codes != last[person])


def _repeated(
    table: Source, names: Mapping[str, str], *keys: np.ndarray, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Which of these rows have a trial number again, within the `keys`, their session and their block."""
    own = [Cells.of(table, names[role]).codes[rows] for role in (*_RESTARTS, "trial") if role in names]
    if table.aside is not None:
        own[-1] = np.where(table.aside[rows], -1, own[-1])
    return pd.DataFrame(dict(enumerate((*keys, *own)))).duplicated().to_numpy() & (own[-1] >= 0)


def _in_stretches(person: np.ndarray, codes: np.ndarray) -> bool:
    """Whether each of a person's values has one unbroken run of rows."""
    order = np.argsort(person, kind="stable")
    person, codes = person[order], codes[order]
    starts = np.flatnonzero(
        (np.diff(person, prepend=-2) != 0) | (np.diff(codes.astype(int), prepend=-2) != 0)
    )
    return not pd.DataFrame({0: person[starts], 1: codes[starts]}).duplicated().any()


def refuse_unnamed_people(table: Source, names: Mapping[str, str], reading: Reading) -> None:
    """With no participant column each file is one person, unless another column says otherwise."""
    person, by = table.file_of_row, {table.find(name, "--by") for name in reading.by or ()}
    trials = len(person) if table.aside is None else (~table.aside).sum()
    again = "trial" in names and _repeated(table, names, person).sum() > trials / 4
    explained, suspects = False, list[tuple[float, str]]()
    for name in table.frame.columns.drop_duplicates(keep=False).difference(
        [*names.values(), *table.added], sort=False
    ):
        codes = Cells.of(table, name).codes.astype(np.int32)
        if AN_ID.fullmatch(fold(name)) and len(table.files) > 1 and not _mixed(person, codes).any():
            if (n := len(np.unique(codes[codes >= 0]))) == len(table.files):
                return
            suspects += [(0, name)] * (n > 1)  # Some have several files.
        if table.aside is not None:
            codes = codes[
                np.maximum.accumulate(np.where(table.aside, table.aside.argmin(), np.arange(len(codes))))
            ]
        if not _mixed(person, codes).any():
            continue
        # Each file's values count apart, or a counter of rows would pass for people once there are ten files.
        long = _FEWEST * len(pd.unique((codes.astype(int) * len(table.files) + person)[codes >= 0])) <= len(
            codes
        )
        if AN_ID.fullmatch(fold(name)) or (_OF_A_PERSON.search(fold(name)) and long):
            suspects.append((0, name))
        elif reading.checks("ids") and long:
            numbered = again and not _repeated(table, names, person, codes).any()
            if name in by or _WITHIN.search(fold(name)):
                explained |= numbered
            elif numbered or ((codes >= 0).all() and _in_stretches(person, codes) and "count" not in names):
                suspects.append((1 / (codes.max() + 1), name))
    if suspects:
        name = min(suspects, key=lambda suspect: suspect[0])[1]
        raise InputError(
            f'{table.source} has no participant column, but "{name}" looks like one. '
            f'Pass --participant "{name}" or, if each file is one person\'s, --participant none.'
        )
    if again and not explained and reading.checks("ids") and len(table.files) < 2:
        raise InputError(
            f'{table.source} has no participant column, but the numbers in "{names["trial"]}" start again. Name the '
            "people with --participant or, if it is all one person's, pass --participant none."
        )


def plain_labels(labels: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Without case, separators and wide forms; and without leading zeros too."""
    plain = (
        labels.str.normalize("NFKC")
        .str.casefold()
        .str.replace(r"(?<!\d)[\s_-]+|[\s_-]+(?!\d)", "", regex=True)
    )
    return plain, plain.str.replace(r"(?<![\d.])0+(?=\d)", "", regex=True)


def one_spelling(table: Source, names: Mapping[str, str]) -> Source:
    """S1 and s1 are one person. So are 1 and 01, where their trials are two parts of one run."""
    cells = Cells.of(table, names["participant"])
    labels = pd.Series(cells.text[:-1], dtype="str")
    if not labels.str.contains(r"[^0-9]|^0").any():
        return table
    plain, keys = plain_labels(labels)
    if keys.is_unique:
        return table
    sizes = pd.Series(cells.sizes[:-1])[lambda n: (n > 0) & (labels != "")]
    spelled = labels[sizes.index].groupby(keys).transform("nunique") > 1
    if not spelled.any():
        return table
    text, merged, doubtful = cells.text.copy(), [], []
    longest = sizes[~spelled].groupby(keys).sum().max() if not spelled.all() else np.inf
    key_of_row = np.append(pd.factorize(keys)[0], -1)[cells.codes]
    clashing = set()
    if "trial" in names:
        rows = np.flatnonzero(np.isin(cells.codes, spelled.index[spelled]))
        across = _repeated(table, names, key_of_row[rows], rows=rows) & ~_repeated(
            table, names, cells.codes[rows], rows=rows
        )
        clashing = set(keys[cells.codes[rows[across]]])
    for key, own in sizes[spelled].groupby(keys):
        only_case, fits = plain[own.index].nunique() == 1, own.sum() <= 1.25 * longest
        parts = "trial" in names or (own.max() < longest < np.inf and own.sum() >= _FEWEST)
        if key not in clashing and (only_case or (fits and parts)):
            text[own.index] = labels[own.idxmax()]
            merged.append(" = ".join(labels[own.index].unique()))
        else:
            doubtful.append((only_case, own.index))
    # One pair such as 7 and 007 is two people, as labels are kept as typed. Several pairs are a habit of spelling.
    if len(doubtful) > 1 or any(only_case for only_case, _ in doubtful):
        first, second = labels[doubtful[0][1]].unique()[:2]
        rule = ", ".join(f"{labels[i]}={labels[own[0]]}" for _, own in doubtful for i in own[1:])
        raise InputError(
            f'{cells.place(int((cells.text[cells.codes] == second).argmax()))}: "{first}" and "{second}" could be one '
            f'person or two. If one, pass --recode "{cells.name}: {rule}" --trust ids. If two, pass only --trust ids.'
        )
    if not merged:
        return table
    note = record("spellings", "one person in two spellings: {labels}", labels=merged).on("participant")
    return cells.rewritten(text).noting(note)


def check_shared_labels(draft: Draft, names: Mapping[str, str]) -> None:
    """Two people may have one label: by design, in groups that are each numbered from 1, or by a slip."""
    table, rows = draft.table, slice(None) if draft.rows is None else draft.rows
    by = {table.find(name, "--by") for name in draft.reading.by or ()}
    # Twenty rows a person clear most columns. They are uneven, as rows of two people may alternate.
    n = len(draft.person)
    some = np.arange(0, n, step := max(n // max(20 * len(draft.people), 20_000), 1))
    some = np.minimum(some + np.random.default_rng(0).integers(step, size=len(some)), n - 1)
    for name in table.frame.columns.drop_duplicates(keep=False).difference(
        [*names.values(), *by, *table.added], sort=False
    ):
        if not _BETWEEN.fullmatch(fold(name)):
            continue
        sample = pd.factorize(table.frame[name].iloc[some if draft.rows is None else draft.rows[some]])[0]
        if not _mixed(draft.person[some], sample).any():
            continue
        cells = Cells.of(table, name).take(draft.rows).caseless()
        other = _mixed(
            draft.person,
            cells.blanked(cells.blank[cells.codes]).codes if cells.blank[:-1].any() else cells.codes,
        )
        if not other.any() or np.bincount(draft.person[other]).max() < _FEWEST:
            continue
        if "trial" in names:
            twice = (
                _repeated(table, names, draft.person, rows=rows).sum()
                > _repeated(table, names, draft.person, cells.codes, rows=rows).sum()
            )
        else:
            twice = _in_stretches(draft.person, cells.codes) and "session" not in names
        if twice:
            row, column = int(other.argmax()), names["participant"]
            theirs = cells.codes[draft.person == draft.person[row]]
            values = listing(sorted(set(cells.text[theirs])))
            raise InputError(
                f"{cells.place(row)}: participant {draft.people[draft.person[row]]} has trials in each of {values}. If "
                f'those are different people, pass --participant "{name}+{column}". If the same people did each, '
                "pass --trust ids."
            )
    if (trial := draft.columns.get("trial")) is None or trial.dtype.kind != "i" or len(draft.people) < 3:
        return
    sizes, last = (
        np.bincount(draft.person, minlength=len(draft.people)),
        np.zeros(len(draft.people), trial.dtype),
    )
    np.maximum.at(last, draft.person, trial)
    if (sizes > last + _FEWEST).any():
        twice = np.bincount(draft.person, _repeated(table, names, draft.unit, rows=rows), len(sizes))
        if 2 * (twice > 0).sum() < (sizes > 0).sum():
            wording = (
                "Their trial numbers start again, as if two people or two runs had one label. Relabel them, name a "
                "--session, or pass --trust ids."
            )
            draft.mark("repeated_id", twice >= _FEWEST, "participant", wording)
