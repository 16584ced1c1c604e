from types import SimpleNamespace

import jax
import numpy as np
import pandas as pd
import pytest
from marks import long_except, slow_except
from scipy import stats
from timed_stories import EDGES, VALUES, story

import sureness
from sureness.inference import runtime
from sureness.models import settings
from sureness.studies import times as report_times
from sureness.verbs.prepare import prepare

PLAIN = {"start_range": 0, "non_decision_range": 0}


def densities(model, rows, values, **options):
    """Of each row, by the path that a fit to those rows would take."""
    prepared = prepare(model, rows, {"trust": "all", **options})
    shaped, fixed = settings.with_fixed(prepared.model)
    tally, (stage,) = shaped.tabulate(prepared.trials.coded), shaped.stages
    values = jax.tree.map(float, dict(fixed)) | {name: np.array(x, float) for name, x in values.items()}
    with runtime.computing():
        found = jax.jit(stage.log_prob)(values, runtime.take(tally.table, 0))
    return np.exp(np.asarray(found))[tally.cell]


def every_answer(times):
    names = ["stimulus", "response", "confidence", "rt"]
    return pd.MultiIndex.from_product([[-1, 1], [-1, 1], [1, 2, 3, 4], times], names=names).to_frame(False)


@pytest.mark.parametrize(("model", "expected"), [("race", 0.0761686), ("correlated_race", 0.0834616)])
def test_the_races_match_dynconfir(model, expected):
    values = VALUES[model] | {"drift": 0.5, "threshold_s2": 0.5} | dict.fromkeys(EDGES, (2, 3, 4))
    rows = every_answer([1.2, 3])
    wanted = rows.query("stimulus == -1 and response == 1 and confidence == 1 and rt == 1.2").index
    assert densities(model, rows, values)[wanted] == pytest.approx([expected], abs=2e-7)


def misfit(model, trials, values, **options):
    """The p value of the counts in bins of time, for each stimulus, response and rating."""
    times = np.arange(0.005, 12, 0.01)
    grid = every_answer(times)
    if "confidence_rt" in trials:
        grid["confidence_rt"] = trials["confidence_rt"].iloc[0]
    grid["share"] = densities(model, grid, values | EDGES, **options) * 0.01 / 2
    assert grid["share"].sum() == pytest.approx(1, abs=2e-3)
    cuts = np.quantile(trials["rt"], [0.02, 0.1, 0.3, 0.5, 0.7, 0.9]).round(2)
    grid, trials = (x.assign(rt=np.searchsorted(cuts, x["rt"])) for x in (grid, trials))
    expected = grid.groupby(keys := list(grid)[:4])["share"].sum() * len(trials)
    seen = trials.groupby(keys).size().reindex(expected.index, fill_value=0)[expected > 5]
    return stats.chi2.sf(((seen - expected) ** 2 / expected).sum(), len(seen) - 1)


@pytest.mark.parametrize("model", slow_except(VALUES, "dynavite", "lognormal_race"))
def test_the_density_is_that_of_the_story(model):
    one_press = model == "dynavite"
    trials = story(model, 40_000, one_press=one_press)
    assert misfit(model, trials, VALUES[model], one_press=one_press) > 0.001
    assert (
        misfit(model, trials, VALUES[model] | {"drift": 1.08 * VALUES[model]["drift"]}, one_press=one_press)
        < 0.001
    )


@pytest.mark.slow
@pytest.mark.parametrize("model", VALUES)
def test_the_simulator_follows_the_density(model):
    trials = sureness.simulate(
        model, participants=1, trials=20_000, levels=1, set=VALUES[model] | EDGES, seed=1
    )
    assert misfit(model, trials[["stimulus", "response", "confidence", "rt"]], VALUES[model]) > 0.001


@pytest.mark.slow
@pytest.mark.parametrize("model", long_except(VALUES, "dynwev", "correlated_race"))
def test_the_story_s_values_are_recovered(model):
    """At one difficulty some parameters trade off, so all are judged together, by the likelihood ratio."""
    trials = story(model, 4000, seed=1)
    fit = sureness.fit(model, trials, intervals=False)
    row, truth = fit.estimates.iloc[0], np.log(densities(model, trials, VALUES[model] | EDGES)).sum()
    assert row["status"] == "ok"
    assert 0 < 2 * (row["log_likelihood"] - truth) < stats.chi2.isf(0.001, sum(fit.likelihood.free.values()))
    assert row[["drift", "non_decision"]].tolist() == pytest.approx([VALUES[model]["drift"], 0.3], rel=0.2)


@pytest.mark.slow
def test_the_v_ratio_stays_put_when_only_caution_changes():
    people = [
        story("two_stage", 6000, seed, v_ratio=0.6, separation=separation, **PLAIN).assign(participant=seed)
        for seed, separation in enumerate((0.9, 1.5, 2.4))
    ]
    rows = sureness.fit("two_stage", pd.concat(people), fix=PLAIN).estimates
    assert rows["separation"].tolist() == pytest.approx([0.9, 1.5, 2.4], rel=0.06)
    assert ((rows["v_ratio"] - 0.6).abs() < 0.75 * (rows["v_ratio_upper"] - rows["v_ratio_lower"])).all()
    assert rows["v_ratio"].tolist() == pytest.approx([0.6] * 3, abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["two_stage", "dynavite", "race"])
def test_fits_are_as_good_as_the_published_ones(shared, model):
    published = pd.read_csv(shared / "reference/timed_fits.csv").query("model == @model")
    found = sureness.fit(
        model,
        shared / "data/timed/hellmann2023_orientation.csv",
        level="soa",
        one_press=True,
        fix="contamination=0",
        intervals=False,
    ).estimates.set_index("participant")
    found = found.loc[published["participant"].astype(str)]
    assert len(found) == 8
    assert found["n_trials"].tolist() == published["n_trials"].tolist()
    assert (found["log_likelihood"].to_numpy() > published["log_likelihood"] - 1).all()


@pytest.fixture(scope="module")
def person():
    return story("lognormal_race", 500).assign(participant="a")


def test_milliseconds_strays_and_impossible_times(person):
    odd = person.assign(participant="odd")
    odd.loc[:3, "rt"] = [0.05, 0, -1, np.nan]
    fine = person.assign(participant="ms", rt=1000 * person["rt"])
    fit = sureness.fit("lognormal_race", pd.concat([person, fine, odd]), intervals=False)
    rows = fit.estimates.set_index("participant")
    assert rows["n_trials"].to_dict() == {"a": 500, "ms": 500, "odd": 497}
    assert rows["log_likelihood"]["ms"] == pytest.approx(rows["log_likelihood"]["a"], abs=0.01)
    assert rows["drift"]["odd"] == pytest.approx(rows["drift"]["a"], rel=0.1)
    assert rows["non_decision"]["odd"] == pytest.approx(rows["non_decision"]["a"], abs=0.03)
    assert "milliseconds for some people" in " ".join(fit.notes)
    assert "no usable time in 3 rows: 1 zero, 1 negative, 1 missing" in fit.account


def test_compare_refuses_models_of_other_observations(person):
    with pytest.raises(sureness.InputError, match="times"):
        sureness.compare(person, ["sdt", "two_stage"])


def test_the_v_ratio_needs_the_time_of_the_rating(person):
    with pytest.raises(sureness.InputError, match="--confidence-rt"):
        sureness.fit("two_stage", person, free="v_ratio")


@pytest.mark.slow
@pytest.mark.parametrize("timed_ratings", [True, False])
def test_the_report_has_a_section_on_times(timed_ratings, tmp_path):
    people = [story("two_stage", 300, i, v_ratio=0.7, **PLAIN).assign(participant=i) for i in range(8)]
    trials = pd.concat(people).drop(columns=[] if timed_ratings else "confidence_rt")
    report = sureness.report(trials, out=tmp_path)
    assert not report.skipped
    assert "Quicker answers were rated surer" in report.path.read_text()
    times = pd.read_csv(tmp_path / "times.csv")
    assert times["median_rt"].tolist() == pytest.approx([x["rt"].median() for x in people], abs=1e-4)
    assert ("v_ratio" in times) == timed_ratings
    assert not timed_ratings or times["v_ratio"].median() == pytest.approx(0.7, abs=0.25)


def test_a_few_dozen_trials_give_the_report_no_v_ratio():
    people = [story("two_stage", 40, i, v_ratio=0.7, **PLAIN).assign(participant=i) for i in range(3)]
    trials, found = (
        sureness.read(pd.concat(people, ignore_index=True)),
        SimpleNamespace(tables={}, records=[]),
    )
    report_times.add(found, trials)
    assert [one.kind for one in found.records] == ["too_few_for_v_ratio"]
    assert "v_ratio" not in found.tables["times"]
