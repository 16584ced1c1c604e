"""Where the chains begin: near each person's own rough estimates."""

from dataclasses import replace

import numpy as np

from sureness.inference import derived
from sureness.inference.hierarchy.blocks import Block, BlockPriors, sd_coordinate
from sureness.inference.hierarchy.plan import Plan
from sureness.inference.sampling.geometry import Geometry, plain
from sureness.inference.search import stages
from sureness.inference.search.space import Space
from sureness.models.base import padded
from sureness.models.parameters import Values


def _own_estimates(plan: Plan) -> Values:
    """Rough values for each person, NaN where their data give none."""
    model, units, n = plan.hierarchy.model, plan.units, int(plan.units.person.max()) + 1
    people = replace(units.coded, unit=units.person[units.coded.unit], n_units=n)
    table = padded(model, model.tabulate(people).table)
    if "mle" not in model.methods:
        usual = {p.name: np.full(n, p.typical) for p in model.parameters}
        return {**usual, **model.stages[0].starts(plan.inputs.fixed, table)[0]}

    def settle(search: stages.Search, *_: np.ndarray) -> np.ndarray:
        # A model has several starts where it may have several peaks, between which a chain won't travel.
        return search.peaks().point[0] if len(starts := search.starts({})) > 1 else starts[0]

    space, fixed = Space(model, plan.hierarchy.fixed_names), plan.inputs.fixed
    each = {name: np.broadcast_to(value, (n, *value.shape)) for name, value in fixed.items()}
    values = space.decode(stages.in_stages(space, fixed, table, settle), each)
    return values | derived.by_formula(model, values)


def _on_link_scale(
    plan: Plan, block: Block, prior: BlockPriors, values: Values
) -> tuple[np.ndarray, np.ndarray]:
    """A block's rough values as (person or item, element), kept within reach of the prior, and their centre."""
    parameter = next(p for p in plan.hierarchy.parameters if p.name == block.parameter)
    if block.per_item:
        return np.resize(parameter.link.apply(values[parameter.name]), (plan.hierarchy.n_items, 1)), np.zeros(
            1
        )
    own = parameter.pieces(values[parameter.name], values)[:, block.first :][:, : block.size]
    own = np.log(own) if block.first else parameter.link.apply(own)
    own = own / np.reshape(parameter.stretch(values), (-1, 1)) if parameter.stretch else own
    reach = 2 * prior.sd[0] + 2 * prior.spread
    own = np.clip(own, prior.mean[0] - reach, prior.mean[0] + reach)
    centre = np.ma.median(np.ma.masked_invalid(own), axis=0).filled(prior.mean[0])
    return np.where(np.isnan(own), centre, own), centre


def geometry(plan: Plan) -> Geometry:
    """Narrow sites at the rough values, and a population that describes those."""
    hierarchy, column = plan.hierarchy, []
    sites = hierarchy.blank_sites()
    with np.errstate(all="ignore"):  # A person's data may give no value.
        values = _own_estimates(plan)
        rough = {
            block: _on_link_scale(plan, block, prior, values)
            for block, prior in zip(hierarchy.blocks, plan.inputs.priors, strict=True)
            if isinstance(block, Block)
        }
    for i, (block, prior) in enumerate(zip(hierarchy.blocks, plan.inputs.priors, strict=True)):
        if not isinstance(block, Block):
            column.append(np.repeat(block.kind.start, block.n_terms))
            continue
        own, centre = rough[block]
        relative = np.clip((np.std(own - centre) - prior.least) / max(prior.spread, 1e-9), 0.1, 1.5)
        scores = np.zeros((block.n_terms, block.size))
        scores[:1] = (centre - prior.mean[:1, None]) / prior.sd[:1, None]
        column += [
            scores.ravel(),
            np.full(block.n_sds, sd_coordinate(relative)),
            np.zeros(block.n_correlations),
        ]
        if block.n_own:
            stacks, rows = hierarchy.place(i)
            for site in sites[stacks][: None if block.per_item or plan.designs[i].conditions else 1]:
                site.precision[rows, : len(own)] = precision = (
                    30 / (prior.least + relative * prior.spread) ** 2
                )
                site.pull[rows, : len(own)] = precision * own.T
    return plain(
        [np.concatenate(column)[:, None], *(np.zeros(shape) for shape in hierarchy.shapes[1:])], sites
    )
