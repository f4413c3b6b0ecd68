import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, make_blobs, make_classification
from sklearn.metrics import adjusted_rand_score

import simevals
from simevals.data.records import with_near_copies


def groups_of(frame, labels):
    return with_near_copies(np.arange(len(frame)), frame, np.asarray(labels))


def customers(rng, columns, jitter, count=200, rows=1500):
    customer = rng.integers(count, size=rows)
    numbers = rng.normal(size=(count, columns))[customer] + jitter * rng.normal(size=(rows, columns))
    return pd.DataFrame(numbers), rng.integers(2, size=count)[customer], customer


@pytest.mark.parametrize(("columns", "jitter"), [(2, 0.001), (3, 0.01), (6, 0.05), (20, 0.2)])
def test_jittered_rows_are_joined(rng, columns, jitter):
    frame, labels, customer = customers(rng, columns, jitter)
    assert adjusted_rand_score(customer, groups_of(frame, labels)) > 0.9


def test_skewed_columns_gaps_categories_and_a_column_of_its_own_do_not_hide_them(rng):
    frame, labels, customer = customers(rng, 5, 0.01)
    frame = np.exp(2 * frame).assign(city=np.array(list("pqrs"))[customer % 4], hour=rng.random(len(frame)))
    frame.loc[customer % 7 == 0, 0] = np.nan
    assert adjusted_rand_score(customer, groups_of(frame, labels)) > 0.9


def test_a_narrow_table_with_one_column_of_its_own(rng):
    frame, labels, customer = customers(rng, 3, 0)
    found = groups_of(frame.assign(amount=rng.random(len(frame))), labels)
    # Joining a few customers who are alike does no harm; splitting one does.
    assert (pd.Series(found).groupby(customer).nunique() == 1).mean() > 0.95 and len(set(found)) > 100


def test_forms_that_differ_in_one_answer_are_joined(rng):
    form = rng.integers(200, size=1000)
    answers = rng.integers(4, size=(200, 20))[form]
    answers[np.arange(1000), rng.integers(20, size=1000)] = rng.integers(4, size=1000)
    found = groups_of(pd.DataFrame(answers).astype(str), rng.integers(2, size=200)[form])
    assert adjusted_rand_score(form, found) > 0.9


def test_a_few_near_copies_among_ordinary_rows_are_found(rng):
    source = np.r_[np.arange(1900), np.arange(100)]
    frame = pd.DataFrame(rng.normal(size=(1900, 8))[source] + 0.01 * rng.normal(size=(2000, 8)))
    found = groups_of(frame, rng.integers(2, size=1900)[source])
    assert np.mean(found[1900:] == found[:100]) > 0.95 and len(set(found)) > 1850


def cities(rng):
    city = rng.integers(60, size=1500)
    frame = pd.DataFrame({"city": city, "state": city // 4, "region": city // 20}).astype(str)
    labels = rng.random(1500) < rng.uniform(0.2, 0.8, 60)[city]
    return pd.get_dummies(frame).assign(amount=rng.normal(size=1500), age=rng.normal(size=1500)), labels.astype(int)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: (rng.normal(size=(1500, 2)), rng.integers(2, size=1500)),
        lambda rng: (rng.integers(3, size=(1500, 8)), rng.integers(2, size=1500)),
        lambda rng: make_classification(1500, 4, class_sep=2, random_state=3),
        lambda rng: make_blobs(1500, 5, centers=6, random_state=3),
        lambda rng: load_breast_cancer(return_X_y=True),
        cities,
    ],
)
def test_ordinary_neighbours_stay_apart(rng, make):
    table, labels = make(rng)
    assert len(set(groups_of(pd.DataFrame(table), labels))) == len(labels)


def test_recognising_a_customer_is_no_help(rng):
    frame, labels, customer = customers(rng, 6, 0.02)
    scrambled = {"scrambled": np.sin(3 * frame.to_numpy() @ rng.normal(size=(6, 6)))}
    result = simevals.evaluate(frame, labels, scrambled, agents=["forest"])
    assert result.shortlist == [] and any("nearly repeat" in note for note in result.notes)
    assert (result.cases.groupby(customer).fold.nunique() == 1).mean() > 0.97
    # A named group is the user's word that the rows are independent.
    apart = simevals.evaluate(frame, labels, {}, groups=np.arange(len(frame)), agents=["forest"])
    assert apart.table.score[0] > 0.8 > 0.65 > result.table.score[0]
