"""The result of a fit."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from sureness.data import output


@dataclass(frozen=True, repr=False)
class Fit:
    model: str
    method: str
    estimates: pd.DataFrame
    """A row for each participant and condition."""
    settings: Mapping[str, Any]
    account: str
    """What was understood of the data."""
    notes: tuple[str, ...]
    headline: tuple[str, ...]
    """The columns worth showing first."""

    def summary(self) -> str:
        statuses = self.estimates["status"].value_counts()
        tally = ", ".join(f"{n:,} {status}" for status, n in statuses.items())
        fitted = self.estimates.loc[self.estimates["status"] == "ok", list(self.headline)].dropna(
            axis=1, how="all"
        )
        lines = [f"{self.model} by maximum likelihood: {tally}"]
        if not fitted.empty:
            quartiles = fitted.quantile([0.5, 0.25, 0.75]).T.set_axis(["median", "25%", "75%"], axis=1)
            lines.append(quartiles.to_string(float_format="{:.3f}".format))
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary

    def save(self, out: str | os.PathLike[str]) -> str:
        """Write the tables to a folder, and say what was written."""
        files = {"estimates.csv": output.csv(self.estimates)}
        return output.account(Path(out), files, output.write(Path(out), files))
