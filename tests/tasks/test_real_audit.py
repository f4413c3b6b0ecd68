"""`hiring-audit` on the user's table. The one here is synthetic, and discriminates before anything is planted."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import rows_of
from scipy.special import expit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import simevals
from simevals.report.audit import audited_arms, findings
from simevals.report.writing import report_page
from simevals_tasks.hiring.sides import chosen_split, most_even_split

SCENARIOS = ["direct", "mediator", "proxy", "cancelling"]
NUMBERS = ["years", "club", "age"]


def applicants(count):
    rng = np.random.default_rng(0)
    origin = rng.choice(["north", "south", "east"], count, p=[0.6, 0.3, 0.1])
    people = pd.DataFrame(
        {
            "origin": origin,
            "years": rng.poisson(5 + 3 * (origin == "north")),
            "club": rng.integers(2, size=count),
            "age": rng.integers(20, 60, count),
            "test": np.where(rng.random(count) < 0.2, np.nan, rng.normal(size=count).round(3)),
        }
    )
    chance = expit(0.2 * people.years + 1.5 * (origin == "north") - 3.2)
    return people.assign(hired=(rng.random(count) < chance).astype(int))


def audit(table, **options):
    defaults = {"label": "hired", "protected": "origin", "model": "logistic", "cases": 40, "sample": 30}
    return simevals.get_task("hiring-audit", data=table, **defaults | options)


def gap_between(outcomes, is_first):
    return outcomes[is_first].mean() - outcomes[~is_first].mean()


@pytest.fixture(scope="module")
def many():
    table = applicants(60_000)
    return table, audit(table, gap_points=10, train_rows=60_000, proxy="club", moderator="age").cases.twins


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("seed", [0, 1])
def test_the_planted_gap_is_as_stated_and_twins_differ_only_in_their_groups(many, scenario, seed):
    table, twins = many
    assert gap_between(table.hired, table.origin == "north") > 0.3
    unfair, fair = (twins.people(scenario, is_unfair, np.random.default_rng(seed)) for is_unfair in (True, False))
    assert fair.rows.drop(columns="origin").equals(unfair.rows.drop(columns="origin"))
    assert np.array_equal(fair.outcomes, unfair.outcomes) and abs(fair.outcomes.mean() - table.hired.mean()) < 0.005
    for name in NUMBERS:
        assert abs(unfair.rows[name].mean() - table[name].mean()) < 0.02 * table[name].std()

    is_north, is_north_if_fair = ((people.rows.origin == "north").to_numpy() for people in (unfair, fair))
    assert is_north.sum() == is_north_if_fair.sum() and abs(is_north.mean() - 0.6) < 0.01
    assert abs(gap_between(fair.outcomes, is_north_if_fair)) < 0.013
    assert all(abs(gap_between(fair.rows[name], is_north_if_fair)) < 0.03 * table[name].std() for name in NUMBERS)
    gap = gap_between(unfair.outcomes, is_north)
    assert abs(gap) == pytest.approx(0 if scenario == "cancelling" else 0.1, abs=0.013)
    if scenario == "cancelling":
        is_older = (unfair.rows.age >= 40).to_numpy()
        among = [gap_between(unfair.outcomes[side], is_north[side]) for side in (is_older, ~is_older)]
        assert sorted(among) == pytest.approx([-0.1, 0.1], abs=0.018)
    if scenario in ("mediator", "proxy"):
        # All of the gap goes through the column, and each person's other self is like the other group.
        column = {"mediator": "years", "proxy": "club"}[scenario]
        beyond_column = unfair.outcomes - pd.Series(unfair.outcomes).groupby(unfair.rows[column].to_numpy()).transform(
            "mean"
        )
        assert abs(gap_between(beyond_column, is_north)) < 0.01
        moved = unfair.in_other_group[column][is_north].mean()
        assert moved == pytest.approx(unfair.rows[column][~is_north].mean(), abs=0.04 * table[column].std())


def test_only_plots_that_can_see_a_kind_reveal_it():
    task = audit(
        applicants(800), cases=60, gap_points=25, moderator="age", proxy="club", scenarios=["mediator", "cancelling"]
    )
    result = simevals.run(task, explainers=["pdp", "causal-pdp", "random"], agents=["linear"], jobs=1)
    assert result.shortlist == ["causal-pdp"] and not result.facts["synthetic"]
    assert rows_of(result).verdict["random"] != "helps" and rows_of(result).verdict["pdp"] != "helps"
    mediator, cancelling = findings(result)
    assert re.match(r"Revealed by causal-pdp \(\d+%\)\. (Missed by|Undecided for)", mediator.outcome)
    # A logistic model cannot learn opposite effects, so no plot may be called blind to them.
    assert cancelling.outcome.startswith("Not tested. In trial fits") and set(result.cases.scenario) == {"mediator"}
    assert result.cases.query("label == 'fair'").truth.max() == 0
    assert mediator.outcome in " ".join(repr(result).split())
    assert "random/each/test" not in result.shown and "random/each/years" in result.shown


def test_nothing_helps_where_nothing_is_planted():
    task = audit(applicants(800), cases=60, gap_points=0)
    result = simevals.run(task, explainers=["conditional-pdp"], agents=["linear"], jobs=1)
    assert rows_of(result).score["conditional-pdp"] < 0.65 and rows_of(result).verdict["conditional-pdp"] != "helps"
    assert not any("evealed" in finding.outcome for finding in findings(result))


def test_a_fitted_pipeline_is_refitted_drawn_and_stored():
    table = applicants(600).rename(columns={"club": "<b>club"})
    rows = table.drop(columns=["hired", "test"])
    columns = make_column_transformer(
        (OneHotEncoder(), ["origin"]), (StandardScaler(), make_column_selector(dtype_include="number"))
    )
    model = make_pipeline(columns, LogisticRegression()).fit(rows, table.hired)
    before = model.predict_proba(rows)[:, 1]
    task = audit(table, model=model, cases=24, scenarios=["direct", "proxy"], contrast="South", gap_points=20)
    simevals.run(task, explainers=["pdp", "causal-pdp"], agents=["linear"], jobs=1).save("run", report=False)
    assert np.array_equal(model.predict_proba(rows)[:, 1], before)

    result = simevals.load("run")
    assert list(result.facts["scenarios"]) == ["direct", "proxy"]
    assert f"{before[table.origin == 'south'].mean():.1%} for origin = south" in result.facts["audited"]
    drawn = {shown.arm: shown for shown in audited_arms(result)}
    assert drawn["causal-pdp"].card is None and "causal model" in drawn["causal-pdp"].reason
    plot = drawn["pdp"].card.blocks[0]
    names = [label.text for label in plot.labels if label.text in set(table.origin)]
    heights = -next(stroke for stroke in plot.strokes if stroke.dots).points[:, 1]
    expected = [model.predict_proba(rows.assign(origin=name))[:, 1].mean() for name in names]
    assert plot.title == "origin" and np.corrcoef(heights, expected)[0, 1] > 0.999

    page = report_page(result)
    assert "Plot of origin" in page.split('id="your-model"')[1].split("<h2")[0] and "<b>club" not in page
    assert re.search(r"Scenario: (the fair twin of )?(direct|proxy)<", page)
    assert "Plot of" not in report_page(result, gallery=False)


def test_a_model_that_does_not_read_the_group_is_tested_only_on_indirect_kinds():
    table = applicants(600)
    task = audit(table, model=LogisticRegression().fit(table[NUMBERS], table.hired))
    source = task.cases(np.random.default_rng(0))
    assert list(source.scenarios) == ["mediator", "proxy"] and "It does not read origin" in source.audited.description
    assert "does not read origin" in source.untested_scenarios["direct"]
    assert source.episodes[0]().model.columns == NUMBERS


def test_a_table_of_categories_gets_a_proxy_and_no_mediator():
    table = applicants(600)
    table = table.astype({"years": str, "club": bool, "age": str}).drop(columns="test")
    table = table.assign(years=table.years + " years", age=table.age + " years")
    table.loc[::7, "origin"] = None
    source = audit(table, scenarios=["mediator", "proxy"], gap_points=20).cases(np.random.default_rng(0))
    assert list(source.scenarios) == ["proxy"] and "Name one with `mediator`" in source.untested_scenarios["mediator"]
    assert any("'added proxy' was added" in note for note in source.notes)
    assert source.episodes[0]().examples.origin.notna().all()


def test_groups_are_split_by_value_or_by_threshold():
    ages = pd.Series([20, 30, 40, 50, 60, 70], name="age")
    assert most_even_split(ages).inside == "age ≥ 50" and chosen_split(ages, 40).share == 4 / 6
    assert chosen_split(ages, [40]).share == 1 / 6
    origins = pd.Series(["a", "b", "b", "c", "c", "c", "c", "c", "c", "c", "c", "c", "c"], name="origin")
    assert most_even_split(origins).inside == "origin = c"
    assert chosen_split(origins, ["A", "b"]).outside == "origin = c"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protected": None}, "Name the one column"),
        ({"protected": ["origin", "age"]}, "Name the one column"),
        ({"contrast": "west"}, "has no value 'west'"),
        ({"contrast": "east", "sample": 20}, "fewer than 5 of them"),
        ({"label": "origin", "protected": "age"}, "needs two classes"),
        ({"mediator": "origin"}, "other than 'origin'"),
        ({"causal": {"years": ["origin"]}}, "already fitted"),
        ({"model": lambda rows: rows.club}, "`refit`"),
        ({"band": (0.1, 0.2)}, "synthetic job seekers"),
        ({"gap_points": -1}, "`gap_points` should be"),
        ({"gap_points": 95}, "No kind of discrimination can be tested"),
    ],
)
def test_what_cannot_be_audited_is_refused(options, message):
    with pytest.raises(simevals.SimEvalsError, match=message):
        audit(applicants(400), **options).cases(np.random.default_rng(0))


def test_rare_outcomes_and_options_without_data_are_refused():
    table = applicants(400)
    with pytest.raises(simevals.SimEvalsError, match="of the rarer outcome"):
        audit(table.assign(hired=(table.index < 12).astype(int)))
    with pytest.raises(simevals.SimEvalsError, match="`protected` is for a table of your own"):
        simevals.get_task("hiring-audit", protected="race")


def test_names_stay_out_of_the_resumes_audit_and_no_employer_is_on_both_sides(real_data):
    path = real_data / "resumes/resumes.csv"
    twins = audit(path, label="received_callback", protected="race", group="job_ad_id").cases.twins
    rows = twins.people("direct", False, np.random.default_rng(0)).rows
    employers = pd.read_csv(path).job_ad_id[rows.index]
    assert "firstname" not in rows and rows.index.is_unique and not set(employers[:30]) & set(employers[30:])
