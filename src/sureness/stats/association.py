"""Pearson's correlation, with its interval, p value and Bayes factor."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from sureness.errors import InputError


@dataclass(frozen=True)
class Correlation:
    r: float
    lower: float
    upper: float
    """The 95% interval, by Fisher's z."""
    p: float
    log_bf: float
    """The natural log of the Bayes factor for a correlation against none."""
    n: int

    def __getitem__(self, name: str) -> float:
        return asdict(self)[name]


def correlation(x: Any, y: Any, covariates: Any = None, *, width: float = 1 / 3) -> Correlation:
    """The correlation of `x` and `y`, over the cases that have every value.

    Parameters
    ----------
    x, y
        Numbers of equal length. Two pandas Series are matched by their index.
    covariates
        One or several columns to control for; text is a factor. Each costs a degree of freedom.
    width
        Of the stretched beta prior on the correlation. The default is that of R's BayesFactor.
    """
    if not width > 0:
        raise InputError(f"The prior's width must be above 0, not {width}.")
    x, y, controls = _complete(x, y, covariates)
    design = np.column_stack([np.ones(len(x)), controls])
    coefficients, _, rank, _ = np.linalg.lstsq(design, np.column_stack([x, y]))
    n = len(x) - (rank - 1)
    if n < 4:
        raise InputError(
            f"A correlation needs 4 complete cases, and one more for each covariate; there are {len(x)}."
        )
    residuals = np.column_stack([x, y]) - design @ coefficients
    for name, values, residual in zip("xy", (x, y), residuals.T, strict=True):
        if not np.ptp(values) or residual.std() < 1e-10 * values.std():
            raise InputError(
                f"{name} doesn't vary{', given the covariates' * int(rank > 1)}, so it has no correlation."
            )
    r = float(np.corrcoef(residuals.T)[0, 1])
    with np.errstate(divide="ignore"):
        lower, upper = np.tanh(np.arctanh(r) + special.ndtri([0.025, 0.975]) / math.sqrt(n - 3))
    p = special.betainc((n - 2) / 2, 0.5, 1 - r * r)
    return Correlation(r, float(lower), float(upper), float(p), _log_bayes_factor(r, n, 1 / width), len(x))


def _complete(x: Any, y: Any, covariates: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if isinstance(covariates, list | tuple) and covariates and np.ndim(covariates[0]):
        given = [x, y, *covariates]
    else:
        given = [x, y, *([] if covariates is None else [covariates])]
    parts = [pd.DataFrame(part) for part in given]
    if not all(isinstance(part, pd.Series | pd.DataFrame) for part in given):
        if len(lengths := {len(part) for part in parts}) > 1:
            raise InputError(f"x, y and the covariates must have one length, not {sorted(lengths)}.")
        parts = [part.reset_index(drop=True) for part in parts]
    if any(part.shape[1] != 1 or part.select_dtypes(["number", "bool"]).shape[1] != 1 for part in parts[:2]):
        raise InputError("x and y must each be one column of numbers.")
    frame = pd.concat(parts, axis=1, join="inner", ignore_index=True).dropna()
    values = pd.get_dummies(frame, drop_first=True).to_numpy(float)
    if np.isinf(values).any():
        raise InputError(
            "x, y or a covariate has an infinite value. Replace it with NaN to leave that case out."
        )
    controls = values[:, 2:]
    spread = controls.std(0) if len(values) else 1
    return values[:, 0], values[:, 1], (controls - controls[:1]) / np.where(spread > 0, spread, 1)


def _log_bayes_factor(r: float, n: int, shape: float) -> float:
    """Ly, Verhagen & Wagenmakers's (2016) closed form, after Euler's transformation, which keeps it finite."""
    half, c = (n - 1) / 2, shape + n / 2
    constant = (
        (1 - 2 * shape) * math.log(2) + special.betaln(half + shape, 0.5) - special.betaln(shape, shape)
    )
    series = special.hyp2f1(c - half, c - half, c, r * r)
    return float(constant + special.xlog1py(c - 2 * half, -r * r) + math.log(series))
