import numpy as np
import pandas as pd
import pytest

from simevals.data.dummies import column_groups, dummy_sets


def people(rng, count=400):
    return pd.DataFrame(
        {
            "age": rng.normal(size=count),
            "smoker": rng.random(count) < 0.3,
            "home_city": rng.choice(["Bern", "New Delhi", "New York", "Oslo"], count, p=[0.3, 0.4, 0.28, 0.02]),
            "home_type": rng.choice(["boat", "flat", "house"], count),
        }
    )


@pytest.mark.parametrize("dtype", [bool, int, float, "boolean", object])
@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("layout", ["named", "numbered", "shuffled"])
def test_sets_are_found_whatever_their_type_names_and_order(rng, dtype, drop_first, layout):
    table = pd.get_dummies(people(rng), drop_first=drop_first)
    table = table.astype(dict.fromkeys(table.columns[2:], dtype))
    if layout == "shuffled":
        table = table[rng.permutation(table.columns)]
    expected = {frozenset(np.flatnonzero(table.columns.str.startswith(stem))) for stem in ("home_city", "home_type")}
    if layout != "named":
        table = table.set_axis(range(table.shape[1]), axis=1)
    assert {frozenset(table.columns.get_indexer(names)) for names in dummy_sets(table)} == expected


def test_levels_without_a_prefix_or_without_a_row_belong_to_their_set(rng):
    table = pd.get_dummies(people(rng), prefix="", prefix_sep="")
    assert column_groups(table).tolist() == [0, 1, 2, 2, 2, 2, 3, 3, 3]
    table = pd.get_dummies(people(rng)).query("not home_city_Oslo")
    assert column_groups(table).tolist() == [0, 1, 2, 2, 2, 2, 3, 3, 3]


def test_many_rare_levels_and_rows_with_no_value_are_one_set(rng):
    matrix = np.eye(150)[rng.integers(150, size=600)]
    matrix[:20] = np.nan
    assert dummy_sets(pd.DataFrame(matrix)) == [list(range(150))]


@pytest.mark.parametrize(("rows", "flags", "share"), [(8, 3, 0.3), (60, 6, 0.05), (300, 200, 0.01)])
@pytest.mark.parametrize("prefix", ["x", "has_"])
def test_independent_flags_are_seldom_grouped(rng, rows, flags, share, prefix):
    tables = [
        pd.DataFrame(rng.random((rows, flags)) < share).add_prefix(prefix) for _ in range(10 if flags > 9 else 100)
    ]
    assert np.mean([bool(dummy_sets(table)) for table in tables]) <= 0.02


def test_a_rare_flag_beside_a_named_set_stays_out(rng):
    table = pd.get_dummies(people(rng)[["home_type"]], drop_first=True)
    table["pilot"] = table.index == table.index[~table.any(axis=1)][0]
    assert dummy_sets(table) == [["home_type_flat", "home_type_house"]]
