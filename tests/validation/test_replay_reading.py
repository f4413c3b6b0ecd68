"""Replays as a lab writes them. All are synthetic."""

import numpy as np
import pandas as pd
import pytest
from validation.labs import BASE, FEATURES, WEIGHTS, Lab, forecasts, output, tree, validated

from simevals import SimEvalsError
from simevals.validation.people import read_people
from simevals.validation.replay import read_replay

KINDS = ["bars", "lengths", "formula", "formulas", "tree", "trees", "what-ifs", "facts"]


def explanation(folder):
    (panel,) = read_replay(folder).conditions[1].shown.explanations.values()
    return panel


@pytest.mark.parametrize(
    ("question", "measure", "advice"),
    [
        ("decide", "accuracy", "score"),
        ("decide", "absolute-error", "output"),
        ("predict-model", "accuracy", None),
        ("predict-model", "absolute-error", None),
        ("predict-change", "accuracy", None),
    ],
)
def test_every_kind_is_forecast_under_every_question_and_measure(question, measure, advice):
    lab = Lab.of(KINDS, question, measure, **({"advice": advice} if advice else {}))
    lab.conditions.append(lab.conditions[1] | {"name": "both", "explanation": ["bars", "tree"]})
    validation = validated(lab.write())
    rows = validation.conditions.set_index("condition")
    assert list(rows.index) == ["none", *KINDS, "both"]
    assert ((rows.predicted_low <= rows.predicted) & (rows.predicted < rows.predicted_high)).all()
    assert rows.predicted.formula == rows.predicted.formulas and rows.predicted.tree == rows.predicted.trees
    assert validation.notes == ["In lab, there is no results.csv, so the conditions are forecast but not scored."]


def test_the_base_of_a_number_is_not_counted_twice():
    lab = Lab.of(measure="absolute-error")
    before = forecasts(lab.write())
    lab.cases["output"] += 1000
    lab.lines = [line | {"base": line["base"] + 1000} for line in lab.lines]
    assert forecasts(lab.write()).to_numpy() == pytest.approx(before.to_numpy())


def test_models_give_what_their_lines_say():
    lab = Lab.of(["formulas"])
    for place, line in enumerate(lab.lines):
        line |= {"base": BASE + 60 + place, "weights": WEIGHTS | {"size": 140}, "ranges": {"size": [30, 100]}}
    assert explanation(lab.write()).outputs() == pytest.approx(output(lab.cases) + np.arange(60))

    lab = Lab.of(["trees"])
    for line in lab.lines[::2]:
        line["nodes"] = [{"feature": None, "answer": None} | node for node in tree(True, "0")]
    is_large = lab.cases["size"] > np.where(lab.cases["view"] == "park", 49, 69)
    assert list(explanation(lab.write()).follow().answers) == list(is_large ^ (np.arange(60) % 2 == 0))


@pytest.mark.parametrize(
    ("in_table", "in_json"),
    [
        (["007", "7", "07"], ["007", "7", "07"]),
        (["007", "008", "009"], [7, 8, 9]),
        (["7", "8", "9"], ["007", "008", "009"]),
        (["1.0", "2.0", "3.0"], [1, "2.0", 3.0]),
        (["1.1", "1.10", "1"], ["1.1", "1.10", 1]),
        (["NA", "none", "2024-01-02"], ["NA", "none", "2024-01-02"]),
    ],
)
def test_each_case_gets_its_own_line_however_its_id_is_spelled(in_table, in_json):
    lab = Lab.of(["facts"], roles={"test": 3})
    lab.cases["case"] = in_table
    lab.lines = [line | {"case": case} for line, case in zip(lab.lines, in_json, strict=True)][::-1]
    assert list(explanation(lab.write()).values["nearby price"]) == list(lab.cases["output"])


@pytest.mark.parametrize(
    ("park", "other", "named"), [("true", "false", "true"), ("01", "02", "01"), ("Park", "b", "park")]
)
def test_a_level_is_found_as_the_table_spells_it(park, other, named):
    lab = Lab.of(["formula"])
    lab.cases["view"] = np.where(lab.cases["view"] == "park", park, other)
    lab.lines[0]["weights"] = {"Size": 2, "rooms": -15, f"view={named}": 40}
    assert explanation(lab.write()).outputs() == pytest.approx(lab.cases["output"])


def test_a_table_saved_by_a_spreadsheet_gives_the_same_forecast():
    lab = Lab.of(question="decide", advice="score")
    before = forecasts(folder := lab.write())
    cases = lab.cases.rename(columns=str.title).assign(Role=lab.cases["role"].str.upper() + " ")
    (folder / "cases.csv").write_text("Flats\n\n" + cases.to_csv(sep=";", decimal=",", index=False), "utf-8-sig")
    assert forecasts(folder).equals(before)


def test_conditions_named_like_numbers_find_their_results():
    lab = Lab.of(["bars", "tree"])
    lab.conditions[1]["name"], lab.conditions[2]["name"] = "0.50", "+1"
    lab.results = [("'+1", 9, 0.7, 0.1), ("none", 9, 0.5, 0.1), ("0.5", 9, 0.6, 0.1)]
    people = read_people(read_replay(lab.write()))
    assert {name: observed.mean for name, observed in people.items()} == {"none": 0.5, "0.50": 0.6, "+1": 0.7}


@pytest.mark.parametrize("roles", [{"test": 40}, {"test": 3}, {"test": 20, "pool": 30}, {"test": 20, "practice": 4}])
@pytest.mark.parametrize("practice", [None, 0])
def test_a_replay_needs_neither_pool_nor_practice(roles, practice):
    lab = Lab.of(["bars"], roles=roles)
    del lab.settings["practice"]
    lab.settings |= {} if practice is None else {"practice": practice}
    forecast = forecasts(lab.write())
    assert 0 < forecast["none"] < forecast["bars"] < 1


def test_only_conditions_with_the_same_test_cases_are_compared():
    lab = Lab.of(roles={"pool": 30, "first": 10, "later": 12}, test="first")
    later = {"test": "later", "answer": "sold", "explanation_at_test": False}
    lab.conditions += [condition | later | {"name": f"{condition['name']}-later"} for condition in lab.conditions]
    lab.cases.loc[lab.cases["role"] == "first", "sold"] = None
    lab.lines = lab.lines[:40]
    lab.results = [(condition["name"], 20, 0.7, 0.02) for condition in lab.conditions]
    pairs = validated(lab.write()).pairs
    assert pairs[["first", "second"]].to_numpy().tolist() == [["none", "bars"], ["none-later", "bars-later"]]


def test_what_nobody_saw_may_be_missing_and_so_may_features():
    lab = Lab.of(KINDS, question="decide", advice="score")
    lab.cases.loc[::7, ["size", "view"]] = None
    before, is_pool = forecasts(lab.write()), lab.cases["role"] == "pool"
    lab.cases.loc[is_pool, "score"] = None
    lab.lines = [line for line in lab.lines if line["case"] not in set(lab.cases.loc[is_pool, "case"])]
    assert forecasts(lab.write()).to_numpy() == pytest.approx(before.to_numpy(), abs=0.03)


def test_what_looks_amiss_is_noted():
    lab = Lab.of(["bars", "formula"], roles={"pool": 10, "test": 10, "tset": 1})
    lab.settings |= {"doi": "10.1/x", "source_url": "none", "features": [*FEATURES, "model"]}
    lab.conditions[0] |= {"notes": "control", "text": "Judge the flat."}
    lab.lines[0] |= {"weights": {"view=P": 1}, "intercept": 3}
    lab.lines = [lab.lines[0], *(line | {"weights": {"area": 1}} for line in lab.lines[11:])]
    lab.results = [("none", 20, 0.7, 0.02), ("bars", 20, 0.7, 0.02)]
    notes = " ".join(validated(lab.write()).notes)
    for remark in (
        "not read: 'doi', 'source_url', 'notes', 'text'",
        "the role 'tset'",
        "'model' is among the `features`",
        "'bars' names 'area', which",
        "only levels of 'view' that no case has",
        "not read: 'intercept'",
        "no row for 'formula'",
    ):
        assert remark in notes


def cell(column, value, row=-1):
    def change(lab):
        lab.cases[column] = lab.cases[column].astype(object)
        lab.cases.loc[lab.cases.index[row], column] = value

    return change


def setting(**given):
    return lambda lab: lab.settings.update(given)


def condition(**given):
    return lambda lab: lab.conditions[1].update(given)


def line(**given):
    return lambda lab: lab.lines[-1].update(given)


def results(*rows):
    return lambda lab: lab.results.extend(rows)


def only_line(**given):
    return lambda lab: setattr(lab, "lines", [{"explanation": "bars", "case": None, **given}])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (setting(license="MIT"), "no key 'license'. Did you mean 'licence'"),
        (lambda lab: lab.settings.update(practise=lab.settings.pop("practice")), "Did you mean 'practice'"),
        (lambda lab: lab.settings.pop("measure"), "`measure` is missing"),
        (setting(question="guess"), "`question` should be 'decide', 'predict-model' or 'predict-change'. Got 'guess'"),
        (setting(practice=-1), "`practice` should be greater than or equal to 0"),
        (setting(features=["size", "rom"]), "no column 'rom'.*Did you mean 'rooms'"),
        (setting(features=["size", "size"]), "More than one feature is named 'size'"),
        (setting(categories=["floor"]), "`categories` names 'floor'"),
        (setting(advice="score"), "`advice` belongs to a condition"),
        (setting(question="predict-change"), "no column 'changed_feature'"),
        (setting(question="predict-change", measure="absolute-error"), "whether the output rises"),
        (setting(score_odds=3, measure="absolute-error"), "`score_odds` is for answers of 0 and 1"),
        (condition(advise="score"), "condition 2 of replay.toml.*Did you mean 'advice'"),
        (condition(tset="later"), "Did you mean 'test'"),
        (condition(practice=3), "`practice` is for the whole replay"),
        (condition(name="none"), "More than one condition is named 'none'"),
        (condition(test="later"), "at least two test cases with the role 'later'"),
        (condition(explanation="bar"), "no explanation 'bar'. Did you mean 'bars'"),
        (condition(answer="price"), "'price' should be 0 or 1"),
        (condition(advice="size"), "'size' should be a probability"),
        (cell("model", None), r"'model' should be a number, and is '\(missing\)' for the case 'c59'"),
        (cell("model", "yes"), "is 'yes' for the case 'c59'"),
        (cell("size", np.inf), "'size' is infinite for the case 'c59'"),
        (cell("case", "c0"), "the case 'c0' more than once"),
        (cell("role", None), "'role' is empty in data row 60"),
        (cell("role", "practise"), "the role 'practise'. Did you mean 'practice'"),
        (lambda lab: lab.cases.pop("role"), "cases.csv needs a column 'role'"),
        (lambda lab: lab.lines.pop(), "'bars' has no line for the case 'c59'"),
        (lambda lab: lab.lines.append([1]), "line 61 of explanations.jsonl: each line should be one whole JSON object"),
        (line(case="c0"), "two lines of 'bars' for the case 'c0'"),
        (line(kind="atribution"), "line 60.*Did you mean 'attribution'"),
        (line(kind="importance"), "several kinds"),
        (line(weights=[1, 2, 3]), "line 60.*`weights` should be a valid dictionary"),
        (line(weights={"size": float("inf")}), "`weights` should be a finite number"),
        (line(weights={"size": 1, "Size": 2}), "the same feature"),
        (only_line(kind="linear-model", weights={"view": 1}), "'bars': 'view' holds categories"),
        (only_line(kind="linear-model", weights={"area": 1}), "no column for 'area'"),
        (only_line(kind="linear-model", weights={"size": 1}, range={"size": [0, 1]}), "Did you mean 'ranges'"),
        (only_line(kind="tree", nodes=tree("no", "yes")), "answer is 'no'. Give 0, 1 or a probability"),
        (only_line(kind="tree", nodes=tree(1, 2)), "answer is 2"),
        (only_line(kind="tree", nodes=tree()[:-1]), "points to the nodes '6'"),
        (only_line(kind="tree", nodes=[{"feature": "size"}]), "has no `threshold`"),
        (only_line(kind="counterfactuals", changes=[{"area": 1}]), "no column 'area'"),
        (only_line(kind="values", values={"near": [1, 2]}), "holds lists"),
        (results(("bar", 20, 0.7, 0.02)), "no condition 'bar'. Did you mean 'bars'"),
        (results(("bars", 20, 70, 2)), "such as 0.75 for 75%"),
        (results(("bars", 20, 0.7, None), ("none", 20, 0.7, 0.1)), "'se' is empty in data row 1"),
        (results(("bars", 0, 0.7, 0.02)), "`people` should be above 0"),
        (results(*[("bars", 20, 0.7, 0.02)] * 2), "'bars' more than once"),
    ],
)
def test_each_mistake_is_named(mistake, message):
    mistake(lab := Lab.of())
    with pytest.raises(SimEvalsError, match=f"replay 'lab' cannot be read.*{message}"):
        validated(lab.write())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (cell("changed_feature", "room"), "is 'room' for the case 'c59'. Did you mean 'rooms'"),
        (cell("change_to", "many"), "'rooms' holds numbers, but `change_to` is 'many'"),
    ],
)
def test_a_change_must_fit_its_feature(mistake, message):
    mistake(lab := Lab.of(["formula"], "predict-change"))
    with pytest.raises(SimEvalsError, match=message):
        read_replay(lab.write())


def test_studies_of_categories_alone_are_told_apart():
    digests = set()
    for test_cases in (20, 30):
        lab = Lab.of([], roles={"test": test_cases})
        lab.settings |= {"features": ["view", "rooms"], "categories": ["rooms"]}
        replay = read_replay(lab.write())
        assert not pd.api.types.is_numeric_dtype(replay.conditions[0].shown.data.values["rooms"])
        digests.add(replay.digest)
    assert len(digests) == 2
