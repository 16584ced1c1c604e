"""From a model, trials, formulas and priors to the hierarchy that is sampled."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from sureness.arguments import Texts
from sureness.data import lags
from sureness.data.contrasts import with_references
from sureness.data.names import names_in, quoted
from sureness.data.trials import Trials, no_value
from sureness.errors import InputError, unknown
from sureness.inference import runtime
from sureness.inference.hierarchy import formulas, priors
from sureness.inference.hierarchy.blocks import Block, BlockPriors
from sureness.inference.hierarchy.density import Hierarchy, Inputs, Matrices
from sureness.inference.hierarchy.families import CellBlock
from sureness.inference.hierarchy.formulas import Regressors, Units
from sureness.inference.search.space import in_force
from sureness.models.base import Model
from sureness.models.parameters import LOG, Parameter
from sureness.models.populations import GAPS, ByCell

_MOST_PEOPLE = 20_000
_MOST_CORRELATED = 6
"""Above this many conditions, only a parameter with its own formula gets every correlation."""


@dataclass(frozen=True)
class Plan:
    trials: Trials
    units: Units
    hierarchy: Hierarchy
    inputs: Inputs
    """Padded with people and units that have no trials."""
    designs: tuple[Regressors, ...]
    """By block, but for the items', which come last."""
    formulas: Mapping[str, str]
    """Each parameter's terms."""
    priors: tuple[str, ...]

    unasked: frozenset[str] = frozenset()
    """Variables by which the model splits people, though no formula of the user's has them."""

    @property
    def factors(self) -> list[str]:
        used = frozenset().union(*(design.factors for design in self.designs)) - self.unasked
        return [name for name in self.units.frame if name in used]

    @property
    def numbers(self) -> list[str]:
        return [name for name in self.units.frame if name not in (*self.factors, *self.unasked)]


def factor(trials: Trials, name: str, numbers: bool = False) -> str:
    """A column as a term of a formula, and a factor unless `numbers` are wanted; nothing if it is constant."""
    column = trials.column(name, caseless=True)
    cells = trials.cells(name)
    wrapped = not numbers and np.isfinite(cells.numbers[cells.present]).sum() > 2
    return ("C({})" if wrapped else "{}").format(quoted(column.name)) * (column.nunique() > 1)


def role_terms(trials: Trials, roles: Iterable[str]) -> dict[str, str]:
    """For each of these roles that varies, its column as a factor."""
    return {
        role: term
        for role in roles
        if role in trials.columns and (term := factor(trials, trials.columns[role]))
    }


def with_variables(trials: Trials, asked: Iterable[str]) -> tuple[Trials, dict[str, pd.Series]]:
    """The trials that have a value of each variable in the formulas, and those values."""
    asked = list(asked)
    trials = lags.with_previous(trials, names_in(*asked))
    amounts = names_in(*(re.sub(r"\bC\((`[^`]*`|[\w.]+)", "(", terms) for terms in asked))
    columns = {
        name: (trials.covariate(name) if name in amounts else trials.cells(name).caseless())
        .typed()
        .rename(name)
        for name in names_in(*asked)
    }
    for name in list(columns):
        if (lacking := columns[name].isna().to_numpy()).any():
            trials = trials.keep(~lacking, no_value(name))
            columns = {name: column[~lacking] for name, column in columns.items()}
    for name, column in columns.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            columns[name] = column.cat.remove_unused_categories()
    return trials, {name: column.reset_index(drop=True) for name, column in columns.items()}


def make(
    model: Model,
    trials: Trials,
    fixed: Mapping[str, np.ndarray],
    asked: Mapping[str, str],
    prior: Texts = None,
    reference: Texts = None,
) -> Plan:
    free = [p for p in in_force(model.parameters, {*fixed, *asked}) if p.name not in fixed]
    for name in asked.keys() - {p.name for p in free}:
        raise unknown(f"free parameter of {model.name}", name, [p.name for p in free])
    for p in (p for p in free if p.per_item and p.name in asked):
        raise InputError(f"{p.name} belongs to the items, so it takes no formula.")
    of_items, free = [p for p in free if p.per_item], [p for p in free if not p.per_item]
    if not free:
        raise InputError("Every parameter of the people is fixed, so there is nothing to sample.")
    usual = {p.name: " * ".join(role_terms(trials, p.prior.varies_by).values()) for p in model.parameters}
    trials, columns = with_variables(trials, filter(None, [*asked.values(), *usual.values()]))
    unasked = frozenset(columns) - set(names_in(*asked.values()))
    conditions = trials.units.drop(columns="participant").iloc[trials.coded.unit].reset_index(drop=True)
    conditions = conditions.loc[:, conditions.nunique() > 1]
    columns |= {name: conditions[name].astype(str) for name in conditions}
    units = Units.of(trials, with_references(columns, reference))
    apart = " * ".join(map(quoted, conditions))
    # A condition that moves d′ or the boundaries would otherwise show up as an effect on what is asked about.
    shared = formulas.shared(asked.values())
    followed = {True: shared, False: shared}
    if shared and not all(p.prior.follows_amounts for p in free):
        followed[False] = units.of_factors(shared)
    cells = reduce(
        crossed, (asked[p.name] for p in free if p.name in asked and isinstance(p.prior, ByCell)), "1"
    )

    def terms(p: Parameter) -> str:
        if not p.prior.follows:
            return usual[p.name]
        return cells if isinstance(p.prior, ByCell) else followed[p.prior.follows_amounts]

    own = {p.name: asked.get(p.name, terms(p)) for p in free}
    full = {name: crossed(rhs, apart) for name, rhs in own.items()}
    normal = {
        rhs: units.design(rhs) for rhs in {full[p.name] for p in free if not isinstance(p.prior, ByCell)}
    }
    designs = {
        p.name: units.cells(full[p.name], names_in(full[p.name]), units.capacity)
        if isinstance(p.prior, ByCell)
        else normal[full[p.name]]
        for p in free
    }

    if (n_people := int(units.person.max()) + 1) > _MOST_PEOPLE:
        raise InputError(
            f"Hierarchical Bayes takes at most {_MOST_PEOPLE:,} participants, not {n_people:,}. Use --method "
            "mle, or --where."
        )
    defaults = {p.name: p.prior for p in free + of_items} | {_gaps(p): GAPS for p in free if _has_gaps(p)}
    chosen = priors.choose(model, trials.coded, defaults, prior)
    blocks, used, arrays, statements = list[Any](), list[Regressors](), list[Any](), list[str]()
    for p in free:
        design, size = designs[p.name], len(p.columns)
        if isinstance(about := chosen[p.name], ByCell):
            family, (n_cells, n_own) = about.family, units.capacity
            blocks.append(CellBlock(p.name, family, n_cells, n_own * (family != "common"), about.cut))
            used.append(design)
            arrays.append(np.array([getattr(about, name) for name in about.numbers]))
            statements += about.statements(p.name)
            continue
        parts = [(p.name, 0, 1), (_gaps(p), 1, size - 1)] if _has_gaps(p) else [(p.name, 0, size)]
        for name, first, size in parts:
            about, n_terms = chosen[name], len(design.terms)
            n_own = len(design.within) if n_people > 1 and about.spread else 0
            correlated = not p.shape and (p.name in asked or n_own <= _MOST_CORRELATED)
            kind = "full" if correlated else "exchangeable" if design.conditions else "diagonal"
            blocks.append(Block(p.name, first, size, n_terms, n_own, kind, stretched=bool(p.stretch)))  # type: ignore[arg-type]
            used.append(design)
            intercept = np.arange(n_terms) == 0
            scales = np.where(intercept, about.sd, about.effect_sd)
            arrays.append(
                BlockPriors(
                    intercept * float(about.mean),
                    scales.astype(float),
                    *np.array([about.spread, about.least], float),
                )
            )
            statements += about.statements(name, "log" if first else p.link.name, n_terms > 1, n_own > 0)

    # A few sizes serve all studies, so that leaving someone out doesn't compile anew.
    one_each = units.coded.n_units == n_people
    n_people, n_units = _padded(n_people), _padded(units.coded.n_units)
    rows = np.minimum(np.arange(n_units), units.coded.n_units - 1)
    table = runtime.take(model.tabulate(units.coded).table, rows)
    table["count"][units.coded.n_units :] = 0
    centrings = {id(design): _centring(design, units.person, n_people) for design in designs.values()}
    centring = [centrings[id(design)] for design in used]
    matrices = [Matrices(design.x[rows], design.z[rows]) for design in used]
    n_items = len(trials.coded.labels["item"]) if of_items else 0
    for p in of_items:
        if not chosen[p.name].spread:
            raise InputError(f"--prior for sd({p.name}) needs a scale above 0.")
        blocks.append(Block(p.name, 0, 1, 0, 1, "full", per_item=True))
        arrays.append(
            BlockPriors(
                np.zeros(0), np.zeros(0), *np.array([chosen[p.name].spread, chosen[p.name].least], float)
            )
        )
        centring.append(np.zeros((1, 0, n_items)))
        matrices.append(Matrices(*np.zeros((2, n_units, 0))))
        statements += chosen[p.name].statements(p.name, p.link.name, False, True)[1:]
    inputs = Inputs(
        table,
        dict(fixed),
        units.person[rows],
        tuple(matrices),
        tuple(arrays),
        tuple(centring),
        chosen[of_items[0].name].anchors(trials.coded) if of_items else np.zeros(0),
    )
    named = frozenset(p.name for p in free if p.replaces)
    hierarchy = Hierarchy(model, frozenset(fixed), named, tuple(blocks), n_people, one_each, n_items)
    return Plan(
        trials, units, hierarchy, inputs, tuple(used), full, tuple(statements), unasked - set(conditions)
    )


def crossed(rhs: str, apart: str) -> str:
    rhs, apart = ("" if x == "1" else x for x in (rhs, apart))
    return f"({rhs}) * {apart}" if rhs and apart and rhs != apart else rhs or apart or "1"


def _has_gaps(parameter: Parameter) -> bool:
    """Gaps are always on the log scale, and need a prior of their own where the first element is not."""
    return parameter.ordered and parameter.link is not LOG and len(parameter.labels) > 1


def _gaps(parameter: Parameter) -> str:
    return f"{parameter.name}_gap"


def _padded(n: int) -> int:
    step = max(1 << max(n.bit_length() - 4, 0), 4 if n > 4 else 1)
    return -(-n // step) * step + 4 * (
        n > 100
    )  # Rows a power of two apart would fight over the same cache lines.


def _centring(design: Regressors, person: np.ndarray, n_people: int) -> np.ndarray:
    """For each person, the regression of the terms on what is their own."""
    n_own = design.z.shape[1]
    sums = np.zeros((n_people, n_own, n_own + design.x.shape[1]))
    np.add.at(sums, person, design.z[..., None] * np.hstack([design.z, design.x])[:, None])
    return (np.linalg.pinv(sums[..., :n_own], 1e-9) @ sums[..., n_own:]).transpose(1, 2, 0)
