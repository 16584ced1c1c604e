"""A hierarchical fit's tables: people, groups and contrasts."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sureness.data.coded import Coded
from sureness.data.contrasts import label
from sureness.inference import cellwise, derived, runtime
from sureness.inference.hierarchy import population
from sureness.inference.hierarchy.density import Matrices
from sureness.inference.hierarchy.plan import Plan
from sureness.inference.hierarchy.population import Name, describe
from sureness.inference.mle import estimates
from sureness.inference.results import effects
from sureness.inference.runtime import CHAINS
from sureness.inference.sampling.bayes import Draws
from sureness.models.parameters import LOG, Quantity
from sureness.models.protocols import HasLatent

ORIGIN = " origin"  # Headers are stripped, so no column of the user's has this name.
MISFIT, BEYOND = " misfit", " beyond"
_REFITS = 60_000
"""About how many draws of all people together get the quantities that take a fit each."""
_LIKELIHOOD_DRAWS = 100


def _quantities(plan: Plan) -> list[Quantity]:
    model = plan.hierarchy.model
    parameters = [
        p for p in model.parameters if not (p.replaces or p.per_item or p.name in plan.hierarchy.fixed_names)
    ]
    return sorted(
        [*parameters, *derived.derived_quantities(model)], key=lambda quantity: bool(quantity.labels)
    )


def _rows(plan: Plan) -> tuple[pd.DataFrame, np.ndarray, Coded]:
    """Each unit's person and condition; its row among those; and the trials by row."""
    units = plan.units
    keys = units.frame[plan.factors].assign(**{ORIGIN: units.origin}).iloc[:, ::-1]
    row = keys.groupby(list(keys)).ngroup().to_numpy()
    return keys, row, replace(units.coded, unit=row[units.coded.unit], n_units=int(row.max()) + 1)


def people(
    plan: Plan, draws: Draws, alone: pd.DataFrame | None
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """A row for each person and condition, at their mean of any covariate; and the draws of single values.

    `alone` is what `unpooled` gave. The column `ORIGIN` has the unit of the trials that a row belongs to.
    """
    units, found, model = plan.units, draws.posterior, plan.hierarchy.model
    keys, row, trials = _rows(plan)
    first = np.unique(row, return_index=True)[1]
    share = units.coded.total() / np.maximum(trials.total()[row], 1e-300)
    matrices = [
        Matrices(*(pd.DataFrame(m * share[:, None]).groupby(row).sum().to_numpy() for m in pair))
        for pair in found.matrices
    ]
    some_draws = found.evenly(_LIKELIHOOD_DRAWS)
    log_likelihood = list(
        found.by_cell(cellwise.reported, some_draws, lambda n, cells: (n * cells.mean(0)).sum(1))
    )
    columns = {"n_trials": trials.total(), "log_likelihood": np.bincount(row, np.concatenate(log_likelihood))}
    values = found.at(slice(None), matrices, units.person[first])
    some = runtime.take(values, found.evenly(max(_REFITS // len(first), 200)))
    implied = derived.implied(model, some, trials)
    columns[MISFIT] = derived.misfit(model, some, implied, trials) & bool(draws.stats)
    values |= derived.by_formula(model, values) | implied
    columns[BEYOND] = np.zeros(len(first), bool)
    for quantity in _quantities(plan):
        stacked = values[quantity.name].reshape(len(values[quantity.name]), len(first), -1)
        for name, column in zip(quantity.columns, stacked.T, strict=True):
            columns |= _columns(name, column)
        if alone is not None and quantity.name in alone:
            own = columns[f"{quantity.name}_unpooled"] = alone[quantity.name].to_numpy()
            columns[BEYOND] |= (own < 0) & (quantity.link is LOG)
    frame = pd.concat([keys.iloc[first, ::-1].reset_index(drop=True), pd.DataFrame(columns)], axis=1)
    singles = {q.name: values[q.name].astype(np.float32) for q in _quantities(plan) if not q.labels}
    return frame, singles


def unpooled(plan: Plan, draws: Draws | None = None) -> pd.DataFrame | None:
    """Each row by maximum likelihood, if one person's data suffice. Any items must first be known, from `draws`."""
    model, fixed, trials = plan.hierarchy.model, dict(plan.inputs.fixed), _rows(plan)[2]
    if own := [p.name for p in plan.hierarchy.parameters if p.per_item]:
        if draws is None:
            return None
        every = {"item": np.arange(len(trials.labels["item"]))[None]}
        values = draws.posterior.values(slice(None), slice(1), every)
        fixed |= {name: values[name][:, 0].mean(0) for name in own}
    elif "mle" not in model.methods:
        return None
    return estimates.fit(model, trials, fixed, False, lambda _: None)


def items(plan: Plan, draws: Draws) -> pd.DataFrame | None:
    """A row for each item that was answered."""
    found, trials = draws.posterior, plan.units.coded
    if not (own := [p.name for p in plan.hierarchy.parameters if p.per_item]):
        return None
    seen = np.unique(trials["item"])
    values = found.values(slice(None), slice(1), {"item": seen[None]})
    columns = {
        "item": np.array(trials.labels["item"])[seen],
        "n_trials": np.bincount(trials["item"], trials["count"])[seen],
    }
    for name in own:
        columns |= _columns(name, values[name][:, 0].T)
    return pd.DataFrame(columns)


def latent(draws: Draws) -> dict[str, np.ndarray]:
    """The posterior mean of what the model says of each trial."""
    found = draws.posterior
    if not isinstance(model := found.hierarchy.model, HasLatent):
        return {}

    def summarise(_: np.ndarray, cells: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        spreads = {f"{name}_sd": cells[name].std(0) for name in model.uncertain if name in cells}
        return {
            name: x.ravel() for name, x in ({name: x.mean(0) for name, x in cells.items()} | spreads).items()
        }

    parts = list(found.by_cell(cellwise.latent, found.evenly(_LIKELIHOOD_DRAWS), summarise))
    return {name: np.concatenate([part[name] for part in parts])[found.tally.cell] for name in parts[0]}


def _columns(name: str, draws: np.ndarray) -> dict[str, np.ndarray]:
    summary = describe(draws)
    return {name: summary["mean"], f"{name}_lower": summary["lower"], f"{name}_upper": summary["upper"]}


def groups(plan: Plan, draws: Draws) -> tuple[population.NamedDraws, pd.DataFrame]:
    """The typical person's values in each cell of the factors, and the effects of the factors and covariates."""
    typical = effects.Typical(plan, draws)
    grid, coded = typical.grid, plan.units.coded
    values = typical.values(typical.posterior, typical.rows(grid))
    pooled = replace(coded, unit=typical.cell[coded.unit], n_units=len(grid))
    values |= derived.implied(plan.hierarchy.model, values, pooled)
    sampled = {name.parameter: name.scale for name in reversed(draws.population)}
    cells, compared = {}, []
    for quantity in (q for q in _quantities(plan) if not q.labels):
        value, block = values[quantity.name], typical.block(quantity)
        if block is not None and not plan.unasked.isdisjoint(plan.designs[block].factors):
            continue  # Its cells are among the population's own quantities.
        compared.append(quantity)
        if own := typical.factors(quantity):
            for i, *levels in grid[own].drop_duplicates().itertuples():
                cells[Name(quantity.name, label(tuple(levels)), "identity")] = value[:, i].reshape(CHAINS, -1)
        elif sampled.get(quantity.name) != "identity":
            term = "all" if quantity.name in sampled else "Intercept"
            cells[Name(quantity.name, term, "identity")] = value[:, 0].reshape(CHAINS, -1)
    return cells, effects.table(typical, values, compared)
