"""An everyday mistake gives the right number, a status for those whom it touches, or a stop that names it."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from studies import any_study, study

import sureness
from sureness import InputError
from sureness.errors import Caution
from sureness.inference.hierarchy import plan

CLEAN = study()
CHECKS = {
    "folded",
    "timeouts",
    "spellings",
    "unticked",
    "counter",
    "other_scale",
    "reversed_scale",
    "repeated_id",
}


def numbers(data, **options):
    """Among them d′, which depends on the scale through its padding in the ratios."""
    table = sureness.measures(data, only="auc2,auc2_ratio,delta_conf", **options)
    return table.set_index("participant").drop(columns="why_empty")


def same(data, expected=CLEAN, **options):
    pd.testing.assert_frame_equal(numbers(data, **options), numbers(expected))


def stops(data, message, **options):
    with pytest.raises(InputError, match=message) as error:
        numbers(data, **options)
    return str(error.value)


def signed(trials):
    return trials.confidence * (2 * trials.response - 1)


@pytest.mark.parametrize(
    "rating",
    [
        signed,
        lambda t: -signed(t),
        lambda t: signed(t) + 5 - t.response,
        lambda t: 4 - signed(t) + t.response,
        lambda t: (signed(t) + 5 - t.response).where(t.participant < "S5", 4 - signed(t) + t.response),
    ],
    ids=["signed", "turned", "1 to 8", "8 to 1", "counterbalanced"],
)
def test_a_scale_that_holds_the_answer_is_folded(rating):
    both = CLEAN.assign(confidence=rating)
    same(both)
    same(both, scale=(both.confidence.min(), both.confidence.max()))
    same(both.assign(correct=both.stimulus == both.response).drop(columns="response"))
    assert "folded at" in sureness.read(both).account()
    assert len(sureness.read(both, trust="scale").scale.levels) >= 8


def test_a_chance_of_the_second_class_becomes_a_chance_of_being_right():
    slider = study(ratings=0).eval("confidence = 50 + confidence // 2")
    same(
        slider.assign(confidence=slider.confidence.where(slider.response > 0, 100 - slider.confidence)),
        slider,
    )


def test_a_scale_that_nearly_holds_the_answer_stops():
    both = CLEAN.assign(confidence=signed(CLEAN) * np.where(CLEAN.index % 40, 1, -1))
    stops(both, "in all but 40 trials.*--bipolar")
    stops(CLEAN.assign(confidence=CLEAN.response), "only repeats the response")


@pytest.mark.parametrize("typed", [11, 7, 0, 2.5, 12, 66])
def test_one_typed_rating_stops_at_its_row(typed):
    trials = study(ratings=6)
    slipped = trials.assign(confidence=trials.confidence.mask(trials.index == 3, typed))
    slipped.loc[3, "response"] = trials.loc[3, "response"] = trials.stimulus[3]
    stops(slipped, f"index 3: {typed} lies apart.*--missing {typed}")
    same(slipped, trials.drop(3), missing=typed)


@pytest.mark.parametrize(
    ("usual", "other"),
    [(6, lambda x: x * 17 - 2), (6, lambda x: x * 2 - 2), (6, lambda x: x - 1), (0, lambda x: x // 20 + 1)],
)
def test_a_few_people_on_another_scale_get_a_status(usual, other):
    trials = study(people=12, ratings=usual)
    odd = trials.participant.isin(["S2", "S5"])
    found = numbers(trials.assign(confidence=trials.confidence.mask(odd, other(trials.confidence))))
    assert found.status[["S2", "S5"]].tolist() == ["other_scale"] * 2
    pd.testing.assert_frame_equal(found.drop(["S2", "S5"]), numbers(trials[~odd]))


def test_two_scales_of_equal_standing_stop():
    stops(
        CLEAN.assign(confidence=CLEAN.confidence.mask(CLEAN.participant < "S5", 25 * CLEAN.confidence)),
        "two scales",
    )


@pytest.mark.parametrize("who", [["S3"], ["S1", "S2", "S3", "S4"], ["S1", "S2", "S3", "S4", "S5", "S6"]])
def test_people_who_turned_the_scale_get_a_status(who):
    odd = CLEAN.participant.isin(who)
    turned = CLEAN.assign(confidence=CLEAN.confidence.mask(odd, 5 - CLEAN.confidence))
    found = sureness.fit("meta_d", turned).estimates.set_index("participant")
    assert set(found.status[who]) == {"reversed_scale"}
    assert found.m_ratio[who].isna().all()
    pd.testing.assert_frame_equal(
        found.drop(who), sureness.fit("meta_d", CLEAN[~odd]).estimates.set_index("participant")
    )
    assert (numbers(turned, trust="direction").auc2[who] < 0.45).all()


@pytest.mark.slow
def test_they_stay_out_of_the_groups_figures():
    trials = study(ratings=2)
    turned = trials.assign(
        confidence=trials.confidence.mask(trials.participant < "S4", 3 - trials.confidence)
    )
    found, rest = (
        sureness.fit("meta_d", x, method="bayes", seed=1)
        for x in (turned, trials[trials.participant >= "S4"])
    )
    pd.testing.assert_frame_equal(found.group, rest.group)
    assert found.estimates.status.tolist() == ["reversed_scale"] * 3 + ["ok"] * 5


def test_a_scale_that_everyone_turned_stops():
    turned = CLEAN.assign(confidence=5 - CLEAN.confidence)
    stops(turned, "pass --reverse")
    stops(CLEAN, "leave out --reverse", reverse=True)
    same(turned, reverse=True)


@pytest.mark.parametrize("every", [15, 400])
def test_timeouts_stored_as_wrong_are_left_out(every):
    scored, late = (
        CLEAN.assign(correct=CLEAN.stimulus == CLEAN.response).drop(columns="response"),
        CLEAN.index % every == 0,
    )
    stored = scored.assign(correct=scored.correct & ~late, confidence=scored.confidence * ~late)
    same(stored, scored[~late])
    assert f"{late.sum()} rows: rated 0" in sureness.read(stored).account()
    stops(stored.drop(columns="stimulus"), "--missing 0")


@pytest.mark.parametrize("name", ["Versuchsperson", "Prolific ID of worker", "code"])
@pytest.mark.parametrize("form", ["plain", "no trial", "shuffled"])
def test_an_id_column_of_unknown_name_stops(name, form):
    trials = CLEAN.rename(columns={"participant": name}).assign(block=CLEAN.trial > 100)
    trials = {
        "plain": trials,
        "no trial": trials.drop(columns="trial"),
        "shuffled": trials.sample(frac=1, random_state=1),
    }[form]
    stops(trials, f'--participant "{name}"')
    assert len(numbers(trials, participant="none")) == 1


@pytest.mark.parametrize("columns", [[], ["trial"]])
def test_ids_reused_across_groups_stop_and_can_be_joined_with_the_group(columns):
    number = CLEAN.participant.str[1:].astype(int) - 1
    reused = CLEAN.assign(participant=number % 4, Group=np.where(number < 4, "control", "patient")).drop(
        columns=columns
    )
    stops(reused, 'participant 0 has trials in each of control, patient.*"Group\\+participant"')
    found = numbers(reused, participant="Group+participant")
    assert found.index[4] == "patient 0"
    np.testing.assert_array_equal(found.auc2, numbers(CLEAN).auc2)
    assert len(numbers(reused, trust="ids")) == 4


def test_one_id_given_to_two_people_gets_a_status():
    found = numbers(CLEAN.replace({"participant": {"S2": "S1"}}))
    assert found.status["S1"] == "repeated_id"
    pd.testing.assert_frame_equal(found.iloc[1:], numbers(CLEAN).iloc[2:])


@pytest.mark.parametrize("other", ["s1", " S 1", "S01", "s_1"])
@pytest.mark.parametrize("columns", [[], ["trial"]])
def test_one_person_in_two_spellings_is_one(other, columns):
    same(CLEAN.assign(participant=CLEAN.participant.mask(CLEAN.index < 60, other)).drop(columns=columns))


def test_an_id_in_wide_digits_is_the_same_person():
    numbered = CLEAN.assign(participant=CLEAN.participant.str[1:])
    same(numbered.assign(participant=numbered.participant.mask(numbered.index == 5, "\uff11")), numbered)


@pytest.mark.parametrize("word", ["NaN", "NA", "#N/A"])
def test_a_word_for_no_value_among_numbered_people_is_nobody(word):
    trials = CLEAN.assign(participant=CLEAN.participant.mask(CLEAN.index == 5, word))
    stops(trials, f"not named.*participant != '{word}'")
    same(trials, CLEAN.drop(index=5), where=f"participant != '{word}'")


def test_two_whole_runs_under_like_labels():
    assert len(numbers(CLEAN.replace({"participant": {"S2": "S001"}}))) == 8
    stops(CLEAN.replace({"participant": {"S2": "s1"}}), '"S1" and "s1" could be one person or two')
    assert len(numbers(CLEAN.replace({"participant": {"S2": "s1"}}), trust="ids")) == 8


@pytest.mark.parametrize(
    "copy",
    [
        lambda t: t.assign(group="a"),
        lambda t: t.sample(frac=1, random_state=1).astype({"confidence": float}),
        lambda t: t[t.trial > 20],
        lambda t: t.assign(participant=t.participant.str[1:]),
    ],
)
def test_a_merged_copy_beside_the_single_files_stops(copy, tmp_path):
    for person, own in CLEAN.groupby("participant"):
        own.to_csv(tmp_path / f"{person}.csv", index=False)
    same(tmp_path)
    copy(CLEAN).to_csv(tmp_path / "all.csv", index=False)
    stops(tmp_path, r"all\.csv also holds the trials of")


def test_a_column_named_count_is_a_weight_only_in_a_tally():
    for counter in (CLEAN.trial, CLEAN.index, CLEAN.trial % 50):
        same(CLEAN.assign(count=counter))
    same(
        CLEAN.rename(columns={"trial": "Count"})
        .sample(frac=1, random_state=1)
        .sort_values("participant", kind="stable")
    )
    dots = CLEAN.assign(count=np.random.default_rng(0).integers(20, 40, len(CLEAN)))
    stops(dots, "--count none")
    same(dots, count="none")
    same(CLEAN.drop(columns="trial").value_counts().sort_index().reset_index())


@pytest.mark.parametrize("marked", [1, 0])
def test_correct_that_marks_only_one_kind_of_answer(marked):
    right = (CLEAN.stimulus == CLEAN.response).astype(int)
    same(CLEAN.drop(columns="stimulus").assign(correct=right.where(right == marked)))


def test_correct_that_is_empty_in_one_stretch_stops():
    stops(
        CLEAN.drop(columns="stimulus").assign(correct=np.where(CLEAN.trial > 9, 1, np.nan)),
        '--recode "correct: =0"',
    )


def covariate(values, terms="age", **options):
    trials = sureness.read(CLEAN.assign(age=np.repeat(np.array(values, object), 200)), **options)
    return plan.with_variables(trials, [terms])[1]["age"].unique().tolist()


@pytest.mark.parametrize("code", [999, -1, -99, "unknown"])
def test_a_code_in_a_covariate_stops_until_it_is_declared(code):
    ages = [20, 31, 45, 22, 28, 60, 37]
    with pytest.raises(InputError, match=f'"age", row with index 1400.*--missing age={code}'):
        covariate([*ages, code])
    for missing in (code, f"age={code}", {"age": code}, {"age": [code, 0]}, {code}):
        assert covariate([*ages, code], missing=missing) == ages
    assert len(covariate([*ages, code], "C(age)")) == 8


def test_missing_spares_a_covariates_ordinary_values():
    assert covariate([-1, 1] * 4, missing=[-1, 0]) == [-1, 1]
    assert covariate([0, 1, 2, 9] * 2, missing=[9, 0]) == [0, 1, 2, 9]


PHASES = pd.concat(
    [study(1, trials=20).assign(phase="Practice"), CLEAN.assign(phase="main")], ignore_index=True
).drop(columns="trial")


@pytest.mark.parametrize(
    "where",
    ["phase != 'practice'", "phase == ' MAIN'", "~phase.isin(['practice'])", "phase not in ['PRACTICE']"],
)
def test_where_finds_a_label_in_any_case(where):
    same(PHASES, where=where)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("phase != 'practise'", "never holds 'practise'.*Practice, main"),
        ("participant not in ['S1', 'S77']", "never holds 'S77'"),
        ("participant != 1", "holds text"),
        ("phase > 1", "holds text"),
        ("confidence != 'low'", "never holds 'low'"),
        ("phase != confidence", "one holds numbers"),
    ],
)
def test_where_stops_at_a_comparison_that_can_never_match(where, message):
    stops(PHASES, message, where=where)


def test_where_takes_a_number_in_quotes_as_that_number():
    same(CLEAN, CLEAN[CLEAN.trial > 30], where="trial > '30'")


@pytest.mark.parametrize(
    "ends", [("1 - guess", "4 - certain"), ("guess (1)", "4=sure"), ("num_1", "4. Very sure")]
)
def test_labelled_ends_are_read(ends):
    same(CLEAN.astype({"confidence": object}).replace({"confidence": dict(zip((1, 4), ends, strict=True))}))


def test_no_advice_discards_real_ratings():
    message = stops(
        worded := CLEAN.astype({"confidence": object}).replace({"confidence": {4: "certain"}}), "is a word"
    )
    assert "--missing" not in message
    same(worded, recode=shlex.split(re.search("--recode (.*)\\.", message)[1].replace("?", "4")))
    assert "--missing" not in stops(CLEAN, "outside the scale", scale=(1, 3))


@pytest.mark.parametrize("options", [{}, {"scale": (1, 100)}])
def test_a_slider_that_overshot_is_read(options):
    slider = study(ratings=0).query("confidence > 0")
    over = slider.confidence.mask(slider.confidence > 96, 101 + slider.trial % 9)
    found = sureness.read(slider.assign(confidence=over), **options)
    np.testing.assert_array_equal(found.coded["confidence"], over.clip(upper=100))


def test_subfolders_are_read_or_named(tmp_path):
    for person, own in CLEAN.groupby("participant"):
        (tmp_path / person).mkdir()
        own.to_csv(tmp_path / person / "trials.csv", index=False)
    same(tmp_path)
    (tmp_path / "S1/trials.csv").rename(tmp_path / "first.csv")
    with pytest.warns(Caution, match="subfolders .*S2.* were not read"):
        assert len(numbers(tmp_path)) == 1


@pytest.mark.parametrize(
    "options",
    [{"scale": 6}, {"scale": "16"}, {"step": "1"}, {"bins": [4]}, {"where": [True]}, {"trust": "x"}],
)
def test_an_option_of_the_wrong_kind_is_explained(options):
    stops(CLEAN, f"--{next(iter(options))}|no check", **options)


def test_a_multiindex_is_read():
    same(CLEAN.set_index(["participant", "trial"]))
    same(CLEAN.set_axis(pd.MultiIndex.from_product([CLEAN.columns, [""]]), axis=1))
    stacked = pd.concat({"a": CLEAN.assign(confidence=CLEAN.confidence.mask(CLEAN.index == 5, -99))})
    stops(stacked, "--missing -99")


SLIPS = {
    "typed": lambda t, own, rng: t.assign(
        confidence=t.confidence.mask(t.index == rng.choice(t.index[own]), rng.choice([11, 12, 9, 44, 2.5]))
    ),
    "another scale": lambda t, own, rng: t.assign(
        confidence=t.confidence.mask(own, t.confidence * 15 + t.trial % 9)
    ),
    "turned": lambda t, own, rng: t.assign(
        confidence=t.confidence.mask(own, t.confidence.max() + 1 - t.confidence)
    ),
    "spelling": lambda t, own, rng: t.assign(
        participant=t.participant.mask(own & (t.trial > 70), t.participant.str.lower())
    ),
    "twice": lambda t, own, rng: pd.concat([t, t[own]], ignore_index=True),
    "word": lambda t, own, rng: t.assign(
        confidence=t.confidence.astype(object).mask(own & (t.trial == 5), "oops")
    ),
    "timeouts": lambda t, own, rng: t.assign(
        confidence=t.confidence.mask(late := own & (t.trial % rng.integers(5, 90) == 0), 0),
        response=t.response.mask(late, 1 - t.stimulus),
    ),
}


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.parametrize("seed", range(12))
def test_one_slip_leaves_everyone_else_as_they_were_or_stops_the_run(slip, seed):
    rng = np.random.default_rng(seed)
    trials = study(
        seed, people=rng.integers(5, 15), trials=rng.integers(100, 300), ratings=rng.integers(3, 7)
    )
    person = rng.choice(trials.participant)
    try:
        found = numbers(SLIPS[slip](trials, trials.participant == person, rng))
    except InputError as error:
        row = re.search(r"index (\d+)", str(error))[1]
        assert slip == "twice" or trials.participant[int(row)] == person
        return
    expected = numbers(trials)
    own = found.index.str.upper() == person
    pd.testing.assert_frame_equal(found[~own], expected.drop(person))
    (touched,) = found[own].itertuples()
    assert (
        touched.status != "ok"
        or abs(touched.auc2 - expected.auc2[person]) < 0.06
        or expected.auc2[person] < 0.68
    )


@pytest.mark.parametrize(
    "n", [pytest.param(200, marks=pytest.mark.slow), pytest.param(1000, marks=pytest.mark.long)]
)
def test_the_checks_are_quiet_on_clean_studies(n):
    stopped, touched = [], []
    for seed in range(n):
        try:
            touched += [seed for one in sureness.read(any_study(seed)).records if one.kind in CHECKS]
        except InputError:
            stopped.append(seed)
    assert len(stopped) + len(set(touched)) < n / 100, (stopped, touched)


REAL = {
    "maskori": {"confidence": "rating"},
    "data_AguilarLleyda_2018": {role: f"{role}_col" for role in ("stimulus", "response", "confidence")},
    "data_Desender_2016": {"recode": "Confidence: diff=1, easy=2"},
}


def test_the_checks_are_quiet_on_real_files(shared):
    paths = [
        p
        for kind in ("ratings", "items", "learning", "offloading", "timed")
        for p in (shared / "data" / kind).iterdir()
    ]
    assert len(paths) > 25
    for path in paths:
        records = sureness.read(path, **REAL.get(path.stem, {})).records
        found = [(x.kind, x["people"]) for x in records if x.kind in CHECKS]
        # That person calls errors and incongruent trials easy, unlike all others: r with accuracy is −0.49.
        assert found == [("reversed_scale", ["25"])] * ("Desender" in path.stem), path


def test_kantners_one_key_gives_the_published_ratings(shared):
    path = shared / "data/ratings/data_Kantner_2012_E2.csv"
    same(path, path, confidence="Raw_Response")


def test_a_counter_of_rows_is_not_taken_for_people_in_a_folder_of_many_files(tmp_path):
    trials = sureness.simulate("meta_d", participants=25, trials=40, seed=1)
    for person, own in trials.rename(columns={"trial": "nr"}).groupby("participant"):
        own.drop(columns="participant").to_csv(tmp_path / f"p{person}.csv", index=False)
    assert sureness.read(tmp_path).coded.n_units == 25


def test_optional_columns_that_the_task_never_filled_are_passed_over():
    trials = sureness.simulate("meta_d", participants=2, trials=40, seed=1)
    found = sureness.read(trials.assign(rt=np.nan, strength="", block=np.nan))
    assert found.columns == sureness.read(trials).columns
