"""The hierarchy's density and designs, without sampling."""

import jax
import jax.flatten_util
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sureness
from sureness.inference import runtime
from sureness.inference.hierarchy import formulas, plan
from sureness.inference.hierarchy.effects import Site
from sureness.inference.sampling import geometry
from sureness.verbs.prepare import prepare


def study(people=8):
    rng = np.random.default_rng(0)
    trials = sureness.simulate("meta_d", participants=people, trials=60, ratings=3, seed=1)
    person = trials.participant - 1
    return trials.assign(
        group=np.array(["a", "b"])[person % 2],
        age=rng.uniform(20, 60, people)[person],
        task=np.array(["x", "y", "z"])[trials.trial % 3],
        pace=rng.normal(size=len(trials)),
    )


def make(formula, trials=None, prior=None):
    prepared = prepare("meta_d", study() if trials is None else trials, {})
    return plan.make(prepared.model, prepared.trials, {}, formulas.parse(formula), prior)


def any_sites(hierarchy, rng):
    sites = []
    for members, stacks in hierarchy.groups:
        for precision, pull, coupling in hierarchy.blank_sites()[stacks]:
            coupling = rng.normal(size=coupling.shape)
            coupling[:, hierarchy.leaders(members)] = 0
            sites.append(Site(rng.exponential(5, precision.shape), rng.normal(0, 3, pull.shape), coupling))
    assert any(site.coupling.any() for site in sites)
    return sites


def test_warm_up_s_changes_of_coordinates_undo_each_other_and_follow_the_chain_rule():
    chosen, rng = make("m_ratio ~ task"), np.random.default_rng(2)
    hierarchy = chosen.hierarchy
    column, *deviations = hierarchy.from_prior(chosen.inputs, 1, rng)
    populations, _ = hierarchy.populations(column, chosen.inputs.priors)
    (normal,) = hierarchy.normals(populations, any_sites(hierarchy, rng), chosen.inputs)
    deviations, scores = np.array(deviations), normal.scores(deviations)
    assert np.array(normal.deviations(scores)) == pytest.approx(deviations)
    pulls, way = rng.normal(size=(2, *deviations.shape))

    def density(deviations):
        scores = normal.scores(list(deviations))
        return (pulls * normal.effects(scores)).sum() + normal.log_density(scores).sum()

    gradient = normal.posterior_gradient(scores, list(pulls))
    assert (way * gradient).sum() == pytest.approx(
        (density(deviations + way) - density(deviations - way)) / 2
    )
    assert np.array(normal.likelihood_gradient(scores, gradient)) == pytest.approx(pulls)


def test_any_sites_give_the_multivariate_normal_population():
    """The coordinates' density, less the log Jacobian of the effects, is SciPy's density of the effects."""
    chosen, rng = make("m_ratio ~ task * group"), np.random.default_rng(1)
    hierarchy = chosen.hierarchy
    column, *deviations = (x[0] for x in hierarchy.from_prior(chosen.inputs, 1, rng))
    sites = any_sites(hierarchy, rng)
    populations, _ = hierarchy.populations(column, chosen.inputs.priors)
    effects, density = hierarchy.effects(populations, deviations, sites, chosen.inputs)
    expected = sum(
        stats.multivariate_normal(cov=p.root @ p.root.T).logpdf(own.reshape(len(own), -1).T).sum()
        for p, own in zip(populations, effects, strict=True)
    )
    flat, _ = jax.flatten_util.ravel_pytree(deviations)
    with runtime.computing():
        unflatten = geometry.plain([np.zeros(x.shape) for x in deviations], []).split
        on_device = jax.device_put(populations)

        def all_effects(x):
            return jax.flatten_util.ravel_pytree(
                hierarchy.effects(on_device, unflatten(x), sites, chosen.inputs)[0]
            )[0]

        jacobian = jax.jit(jax.jacfwd(all_effects))(np.asarray(flat, float))
    constant = len(flat) * np.log(2 * np.pi) / 2
    assert np.sum(density[False]) - constant - np.linalg.slogdet(jacobian)[1] == pytest.approx(expected)


def test_prior_draws_follow_the_stated_priors_and_the_density():
    trials, statements = study(), ["m_ratio ~ normal(-1, 0.3)", "sd(m_ratio) ~ halfnormal(0.2)"]
    found = sureness.fit(
        "meta_d", trials, formula="m_ratio ~ task", prior=statements, prior_only=True, seed=1
    )
    draws = {term: x.ravel() for term, x in found.draws["m_ratio"].items()}
    mean = draws["Intercept"] + (draws["task[T.y]"] + draws["task[T.z]"]) / 3
    assert stats.kstest(mean, stats.norm(-1, 0.3).cdf).pvalue > 0.001
    assert stats.kstest(draws["sd(participant:y)"], stats.halfnorm(0, 0.2).cdf).pvalue > 0.001
    for pair in ("x,y", "y,z"):  # Under LKJ(1) in three dimensions.
        assert stats.kstest(draws[f"cor({pair})"], stats.beta(1.5, 1.5, -1, 2).cdf).pvalue > 0.001
    assert found.priors.count("sd(m_ratio) ~ halfnormal(0.2)") == 1

    # Stein's identity, E[x · d log p / dx] = −1, holds only for draws from the density that is sampled.
    chosen = make("m_ratio ~ task")
    columns = chosen.hierarchy.from_prior(chosen.inputs, 20_000, np.random.default_rng(2))[0]
    with runtime.computing():
        slopes = jax.jit(jax.grad(lambda x: chosen.hierarchy.populations(x, chosen.inputs.priors)[1].sum()))(
            columns
        )
    np.testing.assert_allclose(((columns - columns.mean(0)) * np.asarray(slopes)).mean(0), -1, atol=0.06)


def test_priors_do_not_depend_on_a_covariates_units_or_origin():
    trials = study()
    formula = "m_ratio ~ group * age + pace"
    designs = [
        make(formula, frame).designs[2]
        for frame in (trials, trials.assign(age=1e6 + 365 * trials.age, pace=5 + trials.pace / 1000))
    ]
    # With independent standard coefficients, x xᵀ is the prior covariance of the units' values.
    np.testing.assert_allclose(*(d.x @ d.x.T for d in designs), atol=1e-6)
    np.testing.assert_allclose(*(d.z for d in designs), atol=1e-6)


@pytest.mark.parametrize(
    ("formula", "within"),
    [
        ("m_ratio ~ group + age", ("Intercept",)),
        ("m_ratio ~ group * task + scale(age)", ("x", "y", "z")),
        ("m_ratio ~ 0 + task", ("x", "y", "z")),
        ("m_ratio ~ group * pace", ("Intercept", "pace")),
    ],
)
def test_what_varies_within_people_gets_random_slopes(formula, within):
    assert make(formula).designs[2].within == within


def test_other_parameters_follow_unless_told_not_to():
    formulas = make("m_ratio ~ task; criterion ~ 1").formulas
    assert list(formulas.items())[:3] == [("d_prime", "task"), ("criterion", "1"), ("m_ratio", "task")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "m_ratio ~ grup"}, "group"),
        ({"formula": "ratio ~ group"}, 'Did you mean "m_ratio"'),
        ({"formula": "group"}, "PARAMETER ~ TERMS"),
        ({"formula": "m_ratio ~ group + (1 | participant)"}, "leave out"),
        ({"formula": "m_ratio ~ group +* age"}, "can't be used"),
        ({"formula": "m_ratio ~ age + I(2 * age)"}, "can't tell apart"),
        ({"formula": "m_ratio ~ log(pace)"}, "log"),
        ({"formula": "m_ratio ~ 0 + age"}, "intercept"),
        ({"formula": "m_ratio ~ group", "method": "mle"}, "--method bayes"),
        ({"prior": "m_ratio ~ cauchy(0, 1)"}, "normal"),
        ({"prior": "m_ratio ~ normal(0, 0)"}, "above 0"),
    ],
)
def test_bad_formulas_and_priors_are_explained(options, message):
    with pytest.raises(sureness.InputError, match=message):
        sureness.fit("meta_d", study(), **options)


def test_people_who_cannot_be_used_keep_a_row():
    trials = study()
    trials.loc[trials.participant == 2, "confidence"] = 2
    trials.loc[trials.participant == 3, "age"] = np.nan
    found = sureness.fit("meta_d", trials, formula="m_ratio ~ age + task", prior_only=True, seed=1)
    status = found.estimates.groupby("participant").status.agg(list)
    assert status[["1", "2", "3"]].tolist() == [["ok"] * 3, ["constant_confidence"], ["missing_variable"]]
    assert found.estimates.m_ratio.notna().equals(found.estimates.status == "ok")
    assert 'no value in "age"' in found.account
    pd.testing.assert_series_equal(
        pd.Series(found.participant_draws["d_prime"].mean(0, dtype=float)),
        found.estimates.d_prime,
        check_names=False,
    )
