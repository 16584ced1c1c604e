import itertools

import jax
import numpy as np
import pandas as pd
import pytest
import stories
from scipy import integrate, special, stats

import sureness
from sureness import InputError
from sureness.inference.hierarchy import plan
from sureness.inference.runtime import computing
from sureness.models import settings
from sureness.models.offloading.choices import Offloading
from sureness.models.offloading.confidence import OffloadingConfidence, OffloadingJoint
from sureness.verbs.prepare import prepare

ANSWERS = {"asked": np.array([0, 0, 1, 1]) > 0, "correct": np.array([0, 1, 0, 1]) > 0}
HARD = list(itertools.product([0.0001, 0.3, 0.9, 0.9999], [0.001, 0.5, 8, 3000]))


def cell_probabilities(family, rule, hint, saved=True):
    model = Offloading(family, 0.075)

    def one(u, v):
        values = {
            "criterion": rule,
            "belief": rule,
            "hint_benefit": hint,
            "recall_concentration": v,
            "lapse": 0.001,
        }
        return model.stages[0].log_prob(values, {**ANSWERS, "recall": u, "saved": saved})

    with computing():
        return np.exp(jax.jit(jax.vmap(one))(*np.array(HARD).T))


@pytest.mark.parametrize(
    ("family", "rule", "hint", "saved"),
    [
        ("negative", 0.3, 0.8, True),
        ("negative", 0.9, 0.2, False),
        ("positive", 0.5, 0.3, True),
        ("constant", 0.2, 0.4, True),
    ],
)
def test_quadrature_agrees_with_simulation(family, rule, hint, saved):
    rng, n = np.random.default_rng(0), 20_000
    for (u, v), found in zip(HARD, cell_probabilities(family, rule, hint, saved), strict=True):
        _, asked, correct = stories.offloading(rng, n, u, v, family, rule, hint, saved)
        seen = np.bincount(2 * asked + correct, minlength=4)
        assert (
            np.minimum(stats.binom.cdf(seen, n, found), stats.binom.sf(seen - 1, n, found)) > 1e-4
        ).all(), (u, v)


def test_quadrature_agrees_with_adaptive_integration():
    rule, hint = 0.31, 0.25
    for (u, v), found in zip(HARD, cell_probabilities("negative", rule, hint), strict=True):
        mode = special.logit(np.clip(u, 0.001, 0.999))

        def cells(t, u=u, v=v, mode=mode):
            p = special.expit(t)
            ask, right = (0.999, min(p + hint, 0.999)) if p < rule else (0.001, p)
            weight = np.exp(v * (u * (t - mode) + special.log_expit(-t) - special.log_expit(-mode)))
            return weight * np.outer([1 - ask, ask], [1 - right, right]).ravel()

        total = integrate.quad_vec(cells, *special.logit([0.001, 0.999]), points=[mode, special.logit(rule)])[
            0
        ]
        np.testing.assert_allclose(found, total / total.sum(), rtol=1e-3)


def test_joint_likelihood_agrees_with_simulation():
    rng, n, model = np.random.default_rng(1), 200_000, OffloadingJoint("negative", 0.075)
    p, asked, correct = stories.offloading(rng, n, 0.6, 1.5, "negative", 0.5, 0.3, True)
    rating = stories.offloading_rating(rng, p, True, 0.5, 0.4, 0.05, 0.1)
    cells = pd.DataFrame({"asked": asked, "correct": correct, "share": rating}).value_counts().reset_index()
    values = {"criterion": 0.5, "hint_benefit": 0.3, "recall_concentration": 1.5, "lapse": 0.001}
    values |= {"belief_intercept": 0.4, "bias": 0.05, "report_noise": 0.1}
    table = {name: x.to_numpy() for name, x in cells.assign(with_hint=True).items()} | {
        "recall": 0.6,
        "saved": True,
    }
    with computing():
        expected = n * np.exp(jax.jit(model.stages[0].log_prob)(values, table))
    common = expected > 20
    assert expected[common].sum() > 0.98 * n
    assert stats.chi2.sf(((cells["count"] - expected) ** 2 / expected)[common].sum(), common.sum()) > 0.001


@pytest.mark.parametrize(("noise", "error"), [(0.05, 0.02), (0.15, 0.001)])
def test_the_joint_quadrature_agrees_with_a_fine_grid(noise, error):
    model, p = OffloadingJoint("negative", 0.075), np.linspace(0.001, 0.999, 99_801)
    share = np.linspace(0.05, 0.95, 19)
    values = {"criterion": 0.500005, "hint_benefit": 0.3, "recall_concentration": 2.5, "lapse": 0.001}
    values |= {"belief_intercept": 0.4, "bias": 0.05, "report_noise": noise}
    table = {"share": share, "recall": 0.6, "saved": True}
    table |= {name: np.ones(19, bool) for name in ("asked", "correct", "with_hint")}
    with computing():
        found = np.exp(jax.jit(model.stages[0].log_prob)(values, table))
    weight = stats.beta.pdf(p, 1.5, 1) * np.where(p < 0.500005, 0.999 * (p + 0.3), 0.001 * p)
    mean = p + 0.05 + np.clip(0.4 + (0.075 - 0.4) / 0.5 * p, 0, 1)
    expected = stats.norm.pdf(share[:, None], mean, noise) @ weight / stats.beta.pdf(p, 1.5, 1).sum() * 0.01
    assert np.abs(found - expected).sum() < error * expected.sum()


def test_the_gradient_reaches_the_chance_of_recall():
    model = Offloading("negative", 0.075, estimates_memory=True)
    values = {"criterion": 0.5, "hint_benefit": 0.3, "recall_concentration": 2.5, "lapse": 0.001}

    def log_prob(memory):
        table = {**ANSWERS, "recall": 0.5, "saved": True, "recalled": 0.7, "forgotten": 0.3}
        return [stage.log_prob({**values, "memory": memory}, table) for stage in model.stages]

    with computing():
        (forced, low), (_, high) = log_prob(0.6), log_prob(0.6001)
        np.testing.assert_allclose(jax.jacfwd(log_prob)(0.60005)[1], (high - low) / 0.0001, rtol=1e-3)
    assert forced == pytest.approx(0.7 * np.log(0.6) + 0.3 * np.log(0.4))


def test_carried_ratings_have_the_mean_and_spread_of_their_story():
    rng, n = np.random.default_rng(0), 400_000
    p = rng.normal(0.45 + 0.5 * 0.06, 0.1, n)
    rating = p + 0.02 + np.clip(0.4 + (0.075 - 0.4) / 0.45 * p, 0, 1) + rng.normal(0, 0.1, n)
    values = {
        "belief_intercept": 0.4,
        "bias": 0.02,
        "report_noise": 0.1,
        "recall_error": 0.5,
        "criterion_error": 0.0,
    }
    table = {"recall_probability": 0.45, "recall_probability_sd": 0.06, "recall_spread": 0.1}
    with computing():
        found = OffloadingConfidence(0.075, None, True)._moments(
            values, table | {"criterion": 0.45, "criterion_sd": 0.1}, 1
        )
    np.testing.assert_allclose(found, [rating.mean(), rating.std()], atol=0.004)


def experiment(seed, family, rule, people=16):
    """People 0, 1 and 2 never ask, always ask, and saved nothing."""
    rng, parts = np.random.default_rng(seed), []
    for person, (kind, u), saved in itertools.product(
        range(people), [("long", 0.45), ("short", 0.7)], [0, 1]
    ):
        saved *= person != 2
        _, asked, correct = stories.offloading(rng, 30, u, 3, family, rule[kind], 0.3, saved)
        asked = {0: asked & False, 1: asked | True}.get(person, asked)
        free = pd.DataFrame({"test": "free", "asked": asked * 1, "correct": correct * 1})
        forced = pd.DataFrame({"test": "forced", "correct": (np.arange(20) < 20 * u) * 1})
        parts.append(pd.concat([free, forced]).assign(participant=person, difficulty=kind, saved=saved))
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="module")
def made():
    return experiment(2, "negative", {"long": 0.4, "short": 0.6})


@pytest.mark.long
def test_parameters_and_family_are_recovered(made, tmp_path):
    models = [
        f"offloading[family={family}; {rule} ~ difficulty]"
        for family, rule in [("constant", "belief"), ("negative", "criterion")]
    ]
    ranked = sureness.compare(made, models, seed=1)
    assert ranked.table["model"][0] == models[1]
    assert ranked.table["elpd_diff"][1] < -5 * ranked.table["se_diff"][1]
    assert ranked.table["dic"].is_monotonic_increasing
    best = ranked.fits[models[1]]
    group = best.group.set_index(["parameter", "term"])
    for key, truth in {
        ("criterion", "long"): 0.4,
        ("criterion", "short"): 0.6,
        ("hint_benefit", "all"): 0.3,
    }.items():
        assert group.loc[key, "lower"] < truth < group.loc[key, "upper"]
    people = best.estimates.groupby("participant")["criterion"].mean()
    assert (best.estimates["status"] == "ok").all()
    assert (people.idxmin(), people.idxmax()) == ("0", "1")
    beliefs = ranked.fits[models[0]].estimates.set_index("participant")
    assert (beliefs.loc["0", "belief_upper"] < 0.075).all()
    assert (beliefs.loc["1", "belief_lower"] > 0.075).all()
    by_answer = best.trials.groupby(["asked", "correct"])["recall_probability"].mean()
    assert by_answer["1", 0] < by_answer["1", 1] < by_answer["0", 0] < by_answer["0", 1]
    best.save(tmp_path)
    assert sureness.load(tmp_path).dic() == pytest.approx(best.dic())


def test_the_prior_is_the_authors(made):
    fit = sureness.fit("offloading", made, prior_only=True, seed=1)
    assert stats.kstest(fit.draws["criterion"]["all"].ravel(), "uniform").pvalue > 0.001
    scale = fit.draws["recall_concentration"]["long:0"].ravel() / np.sqrt(2 / np.pi)
    assert stats.kstest(scale, stats.halfcauchy(0, 5).cdf).pvalue > 0.001


@pytest.mark.slow
def test_confidence_likelihood_is_the_papers():
    trials = sureness.simulate("offloading_confidence", participants=6, set={"bias": -0.1}, seed=3)
    fixed = {"belief_intercept": 0.3, "report_noise": 0.2}
    first = sureness.fit("offloading", trials, known_recall=True, seed=1)
    fit = sureness.fit("offloading_confidence", trials, builds_on=first, known_recall=True, fix=fixed, seed=1)
    own = fit.trials.query("participant == '1'")
    p = own["recall_probability"].to_numpy()
    benefit = (own["confidence_type"] == "with_hint") * np.clip(0.3 - 0.225 / own["criterion"] * p, 0, 1)
    predicted = np.clip(p + benefit.to_numpy() + fit.participant_draws["bias"][:, :1], 0, 1)
    expected = stats.norm.logpdf(own["confidence"], predicted, 0.2).sum(1)
    assert fit.estimates["log_likelihood"][0] == pytest.approx(expected.mean(), abs=0.3)
    assert fit.estimates["bias"].mean() == pytest.approx(-0.1, abs=0.04)
    with pytest.raises(InputError, match="of other trials"):
        sureness.fit("offloading_confidence", trials[1:-9], builds_on=first)


def test_schedule_is_the_papers():
    shown = sureness.schedule("offloading", participants=20, seed=1, save=(0.9, 0.4))
    blocks = shown.groupby(["participant", "block"])
    assert set(blocks["difficulty"].value_counts()) == set(blocks["test"].value_counts()) == {20}
    assert (shown["saved"] == "saved").groupby(blocks.ngroup()).sum().max() == 20
    assert "no-choice" in set(shown["saved"])
    for order, column in (("trial", "test"), ("studied", "difficulty")):
        ordered = shown.sort_values(["participant", "block", order])[["participant", "block", column]]
        assert (ordered != ordered.shift()).any(axis=1).cumsum().value_counts().max() == 3
    assert set(sureness.schedule("offloading", saving=False)["saved"]) == {"saved"}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.query("test == 'free'"), {}, "no forced-recall trials"),
        (
            lambda t: t.assign(saved=t["saved"].astype(object).mask(t.index == 3, "kept")),
            {},
            'index 3: "kept" is not one of',
        ),
        (lambda t: t.assign(age=t["participant"] % 5), {"formula": "criterion ~ age"}, "only factors"),
        (lambda t: t, {"loss": -20}, "give a loss unsigned"),
        (lambda t: t, {"prior": "criterion ~ normal(0, 1)"}, r"criterion ~ beta\(1, 1\)"),
    ],
)
def test_bad_input(made, change, options, message):
    with pytest.raises(InputError, match=message):
        sureness.fit("offloading", change(made), **options)


def test_the_joint_model_s_ratings_vary_by_what_the_criterion_does():
    trials = sureness.simulate("offloading_joint", participants=3, saving=False, trials=40, seed=1)
    prepared = prepare("offloading_joint", trials, {})
    model, fixed = settings.with_fixed(prepared.model)
    for asked, terms in (({}, "1"), ({"criterion": "difficulty"}, "difficulty")):
        formulas = plan.make(model, prepared.trials, fixed, asked).formulas
        assert [formulas[x] for x in ("bias", "belief_intercept", "hint_benefit")] == [terms, terms, "1"]
