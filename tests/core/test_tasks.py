import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table, quick_run, rows_of
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression

import simevals
from simevals.data.dividing import weighted_sample
from simevals.modalities.sources import source_of


def training_rows(table, **task):
    seen = {}

    def spy(cases, context):
        seen.update(cases=cases, train=context.train, labels=context.labels)
        return np.zeros(cases.shape)

    quick_run(table, [spy], task=task)
    assert "fraud" not in seen["cases"] and "fraud" not in seen["train"]
    return seen


def test_the_model_trains_on_half_and_never_on_a_case(table):
    seen = training_rows(table)
    assert abs(len(seen["train"]) - 300) <= 1
    assert sorted([*seen["train"].index, *seen["cases"].index]) == list(table.index)
    assert seen["labels"].tolist() == table.fraud[seen["train"].index].tolist()


def test_a_forest_cannot_have_memorised_the_cases(table, rng):
    result = quick_run(table.assign(fraud=rng.permutation(table.fraud)), task={"model": RandomForestClassifier(20)})
    assert rows_of(result).score["score"] < 0.6


@pytest.mark.parametrize("options", [["time"], ["group"], ["time", "group"]])
def test_earlier_rows_and_other_groups_train_the_model(rng, options):
    table = mixed_table(1200)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=1200), "D")
    columns = {"time": pd.Series(days.strftime("%d/%m/%Y")), "group": pd.Series(rng.integers(150, size=1200))}
    seen = training_rows(table.assign(**{name: columns[name] for name in options}), **{name: name for name in options})
    train, cases = seen["train"].index, seen["cases"].index
    assert "time" not in options or days[train].max() < days[cases].min()
    assert "group" not in options or not set(columns["group"][train]) & set(columns["group"][cases])
    assert not set(options) & set(seen["cases"])


def test_a_fitted_model_must_say_what_it_has_seen(table):
    table = table.drop(columns="shop type").sample(frac=1, random_state=0)
    train = table[:250]
    model = LGBMClassifier(verbose=-1).fit(train.drop(columns="fraud"), train.fraud)
    with pytest.raises(simevals.SimEvalsError, match="`trained_on`"):
        quick_run(table, task={"model": model})
    with pytest.raises(simevals.SimEvalsError, match="'9000' are not in it"):
        quick_run(table, task={"model": model, "trained_on": [1, 9000]})
    for trained_on in (train.index, set(train.index), train, train.reset_index(drop=True), np.arange(600) < 250):
        assert list(training_rows(table, model=model, trained_on=trained_on)["cases"].index) == list(table.index[250:])
    other = training_rows(table[250:], model=model, trained_on="other-data")
    assert sorted([*other["train"].index, *other["cases"].index]) == sorted(table.index[250:])


def test_a_mask_of_training_rows_is_read_or_refused(table, rng):
    table = table[["amount", "age", "fraud"]].astype({"fraud": float})
    table.loc[::7, "fraud"] = np.nan
    mask = pd.Series(rng.random(600) < 0.5)
    train, shuffled = table[mask].dropna(), table.sort_values("age")
    model = LogisticRegression().fit(train[["amount", "age"]], train.fraud)

    def cases(data, trained_on):
        task = simevals.Task(cases=data, label="fraud", model=model, trained_on=trained_on)
        return set(next(iter(source_of(task, 0, cache=False).episodes)).cases.index)

    unseen = set(table[~mask].dropna().index)
    for trained_on in (mask[table.fraud.notna()], set(train.index), train.index):
        assert cases(table, trained_on) == cases(shuffled, trained_on) == unseen
    for trained_on in (mask, mask * 1, mask.astype("boolean"), mask.tolist(), mask.to_numpy() * 1.0, np.where(mask)):
        assert cases(table, trained_on) == unseen
    in_order = mask[shuffled.index].to_numpy()
    for trained_on in (mask[::-1], mask[shuffled.index], in_order, np.where(in_order)):
        assert cases(shuffled, trained_on) == unseen
    for data, trained_on in [(shuffled, mask), (shuffled, pd.Series(in_order)), (table, mask[::-1])]:
        with pytest.raises(simevals.SimEvalsError, match="by its index and others by its order"):
            cases(data, trained_on)
    with pytest.raises(simevals.SimEvalsError, match="positions or their index"):
        cases(shuffled, np.flatnonzero(in_order))
    for trained_on in (mask[:400], (mask * 1).tolist()[1:], mask.set_axis(mask.index + 50), mask.where(mask)):
        with pytest.raises(simevals.SimEvalsError, match="mask `trained_on`"):
            cases(table, trained_on)


def test_string_classes_score_the_positive_one(table):
    table = table[["amount", "age", "fraud"]].replace({"fraud": {1: "bad", 0: "good"}})
    model = LogisticRegression().fit(table[:200][["age", "amount"]], table.fraud[:200])
    result = quick_run(table, ["shap"], task={"model": model, "trained_on": range(200), "positive": "BAD"})
    reference = model.predict_proba(table[200:][["age", "amount"]])[:, 0]
    np.testing.assert_allclose(result.shown["score/bad"], reference, rtol=0.01)
    assert result.shown["shap/amount"].corr(result.shown["data/amount"]) > 0.99


def test_a_label_function_can_ask_whether_the_model_is_wrong(table):
    def wrong(cases, model):
        return model.predict(cases) != cases.fraud

    task = simevals.Task(cases=table, label=wrong, target="fraud", model="logistic")
    result = simevals.run(task, explainers=["shap"], agents=["linear"])
    expected = (result.shown["score/1"] > 0.5).to_numpy() != table.fraud[result.cases.row].to_numpy()
    assert np.mean((result.cases.label == "True") == expected) > 0.99
    assert "data/fraud" not in result.shown and result.reliance.empty


def test_a_task_needs_no_model(table):
    task = simevals.Task(cases=table, label="fraud")
    result = simevals.run(task, explainers=["peer-comparison"], agents=["linear"])
    assert result.table.role.tolist() == ["baseline", "explanation", "placebo"] and "the data alone" in result.advice
    with pytest.raises(simevals.SimEvalsError, match=r"'shap' cannot run.*Set `model`"):
        simevals.run(task, explainers=["shap"])


def test_three_classes(table):
    task = simevals.Task(
        cases=table.assign(size=pd.qcut(table.amount * table.age, 3, ["s", "m", "l"])), label="size", model="lightgbm"
    )
    result = simevals.run(task, explainers=["shap", "lime", "treeinterpreter"], agents=["linear"], oracle=True)
    assert rows_of(result).score["score"] > 0.8 and {"p_s", "p_m", "p_l"} < set(result.predictions)


def test_episodes_have_their_own_models_and_stay_whole():
    def episodes(rng):
        for _ in range(120):
            slope, x = rng.normal(), pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"])
            model = LinearRegression().fit(x, slope * x.a + x.b)
            yield simevals.Episode(cases=x[:3], labels=slope > 0, model=model, train=x[3:])

    def slope_hint(cases, context):
        slopes = np.tanh(context.model.estimator.coef_[0]) + context.rng.normal(0, 0.5, len(cases))
        return simevals.NamedValues(pd.DataFrame({"slope": slopes}, cases.index))

    task = simevals.Task(cases=episodes)
    result = simevals.run(task, explainers=["shap", slope_hint], agents=["linear"], out="run")
    assert result.facts["groups"] == 120 and (result.cases.groupby("group").fold.nunique() == 1).all()
    assert result.shortlist == ["slope_hint"]
    pd.testing.assert_frame_equal(
        simevals.run(task, explainers=["shap", slope_hint], agents=["linear"]).table, result.table
    )


def test_sampling_keeps_rare_cases_and_is_unbiased(rng):
    labels, doubt = (rng.random(20_000) < 0.005).astype(int), rng.random(20_000) ** 8
    draws = [weighted_sample(labels, 1000, rng, doubt) for _ in range(200)]
    assert all(labels[chosen].sum() == labels.sum() for chosen, _ in draws)
    assert np.mean([len(chosen) for chosen, _ in draws]) == pytest.approx(1000, rel=0.01)
    assert np.mean([weights @ doubt[chosen] for chosen, weights in draws]) == pytest.approx(doubt.sum(), rel=0.01)


def test_awkward_columns_run_and_are_stored(table, rng):
    table = table.assign(
        constant=1,
        empty=np.nan,
        count=pd.array(np.where(table.age > 70, None, table.age % 5), dtype="Int64"),
        day=pd.date_range("2024-01-01", periods=600, tz="Europe/Paris"),
        mixed=rng.choice(np.array(["a", 1, None], dtype=object), 600),
        size=pd.Categorical(rng.choice(["s", "m"], 600), ["s", "m", "l"], ordered=True),
    ).rename(columns={"age": 7})
    for model in ("lightgbm", "logistic"):
        result = quick_run(table, ["shap", "lime", "peer-comparison"], task={"model": model}, out=model)
        assert rows_of(simevals.load(model)).score["score"] == rows_of(result).score["score"] > 0.7


def test_shared_options_keep_their_limits():
    with pytest.raises(simevals.SimEvalsError, match="should be greater than 0"):
        simevals.get_task("fraud", cases=-5)
