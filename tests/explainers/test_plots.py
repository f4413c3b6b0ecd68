import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LogisticRegression

import simevals
from simevals.cache.entries import Cache
from simevals.core.labels import Classes
from simevals.core.view import View
from simevals.models.fitting import fit_model
from simevals.models.mixing import Mixer


@pytest.fixture
def rows(rng):
    return pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd")).assign(d=lambda frame: (frame.d > 0) * 1.0)


@pytest.mark.parametrize(
    "model",
    [LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1), RandomForestRegressor(10), LogisticRegression()],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("points", [7, 70])
def test_pdp_and_ice_are_scikit_learns(rows, model, points):
    model.fit(rows, rows.a * rows.b + rows.d + rows.c > 0.5)
    pdp, ice = (simevals.explain(name, model, rows, points=points) for name in ("pdp", "ice"))
    for place, name in enumerate(rows):
        grid = pdp.x[0, place, :-1][: 2 if name == "d" else None]
        theirs = partial_dependence(model, rows, name, kind="both", method="brute", custom_values={name: grid})
        np.testing.assert_allclose(pdp.heights[0, place, 0, : len(grid)], theirs["average"][0], atol=1e-9)
        np.testing.assert_allclose(ice.heights[:, place, 0, : len(grid)], theirs["individual"][0], atol=1e-9)
    default = partial_dependence(model, rows, "a", grid_resolution=points)["grid_values"][0]
    np.testing.assert_allclose(pdp.x[0, 0, :-1], default, atol=0.1)


@pytest.mark.parametrize("name", ["lightgbm", "random-forest", "logistic", "interactions", "gam"])
def test_hybrids_of_a_mixed_table_get_the_models_own_output(name, rng):
    table = mixed_table(400).assign(street=lambda frame: rng.integers(70, size=400).astype(str))
    table["fraud"] |= table.street.str.endswith("7")
    rows = table.drop(columns="fraud")
    model = fit_model(name, rows, table.fraud.to_numpy(), Classes((0, 1)), 0, Cache(False))
    picks, grid = rng.integers(400, size=(40, 6)), rng.integers(400, size=5)

    def plainly(picks):
        return model.output(
            pd.DataFrame({column: rows[column].array.take(picks[:, j]) for j, column in enumerate(rows)})
        )

    varied = Mixer(model, rows).varied(picks, grid)
    np.testing.assert_allclose(Mixer(model, rows)(picks), plainly(picks), atol=1e-9)
    for column, point in np.ndindex(6, 5):
        changed = np.where(np.arange(6) == column, grid[point], picks)
        np.testing.assert_allclose(varied[:, column, point], plainly(changed), atol=1e-9)


def test_conditional_plots_show_effects_that_cancel_when_pooled(rng):
    rows = pd.DataFrame({"age": rng.normal(size=200), "group": ["p", "q"] * 100})

    def model(inputs):
        return np.where(inputs.group == "p", inputs.age, -inputs.age)

    given = simevals.explain("conditional-pdp", model, rows, by="Group")
    assert given.lines == ["group = p", "group = q"] and given.levels == {"group": ["p", "q"]}
    np.testing.assert_allclose(given.heights[0, 0, :, :-1], np.outer([1, -1], given.x[0, 0, :-1]))
    np.testing.assert_allclose(simevals.explain("pdp", model, rows).heights[:, 0, :, :-1], 0, atol=1e-12)
    assert simevals.explain("conditional-pdp", model, rows, by="age").lines == ["low age", "middle age", "high age"]


@pytest.mark.parametrize("fitted", [False, True])
def test_causal_plots_follow_the_path_coefficients(rng, fitted):
    rows = pd.DataFrame({"x": rng.normal(size=4000)})
    rows["m"] = 2 * rows.x + rng.normal(size=4000)
    rows["n"] = 3 * rows.m + rng.normal(size=4000)
    causal = (
        {"n": ["m"], "m": ["x"]} if fitted else {"m": lambda inputs: 2 * inputs.x, "n": lambda inputs: 3 * inputs.m}
    )
    plots = simevals.explain("causal-pdp", lambda inputs: inputs.x + 10 * inputs.m + inputs.n, rows, causal=causal)
    slopes = (plots.heights[0, :, :, 1] - plots.heights[0, :, :, 0]) / (plots.x[0, :, 1:2] - plots.x[0, :, :1])
    assert plots.lines == ["total", "direct", "indirect"]
    np.testing.assert_allclose(slopes, [[27, 1, 26], [13, 10, 3], [1, 1, 0]], rtol=0.02 if fitted else 1e-9, atol=1e-9)


@pytest.mark.parametrize(
    ("causal", "message"),
    [({"a": ["b"], "b": ["a"]}, "cycle"), ({"a": ["e"]}, "no column 'e'"), (None, "needs a causal model")],
)
def test_a_bad_causal_model_is_named(rows, causal, message):
    with pytest.raises(simevals.SimEvalsError, match=message):
        simevals.explain("causal-pdp", lambda inputs: inputs.a, rows, causal=causal)


def test_top_k_keeps_the_plots_that_vary_most_and_episodes_keep_their_own_categories(rows):
    plots = simevals.explain("ice", lambda inputs: 3 * inputs.a + inputs.c, rows).limited(View(top_k=1, hidden=["a"]))
    assert [name for name, _ in plots.draw(0)] == ["c"]
    first, second = (
        simevals.explain("pdp", lambda inputs: inputs.kind.map(ord), pd.DataFrame({"kind": list(kinds)}))
        for kinds in ("ab", "cb")
    )
    joined = first.followed_by([second])
    assert (joined.draw(0), joined.draw(2)) == ([("kind", "97 at a, 98 at b")], [("kind", "99 at c, 98 at b")])


def test_a_cases_own_mark_is_true_even_beyond_the_grid(rows):
    def model(inputs):
        return inputs.a**3 + inputs.b

    ice, pdp = (simevals.explain(name, model, rows) for name in ("ice", "pdp"))
    np.testing.assert_allclose(ice.heights[:, :, 0, -1].T, np.tile(model(rows), (4, 1)))
    on_grid = rows.b.between(*pdp.x[0, 1, [0, -2]])
    np.testing.assert_allclose(pdp.heights[:, 1, 0, -1], (rows.b + np.mean(rows.a**3)).where(on_grid))


def test_permutation_importance_is_scikit_learns(rows):
    labels = rows.a + rows.b / 2 > 0
    model = LogisticRegression().fit(rows, labels)
    ours = simevals.explain("permutation-importance", model, rows[:3], rows, labels=labels, repeats=50)
    theirs = permutation_importance(model, rows, labels, scoring="neg_brier_score", n_repeats=50, random_state=0)
    np.testing.assert_allclose(ours.values, np.tile(theirs.importances_mean, (3, 1)), atol=0.01)


@pytest.mark.parametrize("groups", [7, 30])
@pytest.mark.parametrize("dtype", [str, "category", float])
def test_every_case_is_in_one_conditional_line(rng, groups, dtype):
    group = pd.Series(rng.integers(groups, size=400)).mask(rng.random(400) < 0.1)
    rows = pd.DataFrame({"x": rng.normal(size=400), "height": group.fillna(-5), "group": group.astype(dtype)})
    plots = simevals.explain("conditional-pdp", lambda made: made.height, rows, by="group", features=["x"])
    heights = dict(zip(plots.lines, plots.heights[0, 0, :, 0], strict=True))
    assert heights.pop("group = (missing)") == -5
    if groups == 7:
        assert sorted(heights.values()) == list(range(7))
    elif dtype is float:
        assert list(heights) == ["low group", "middle group", "high group"]
    else:
        others = heights.pop("group = (others)")
        assert len(heights) == 12 and others == pytest.approx(group[~group.isin(heights.values())].mean())


def test_missing_values_have_a_point_and_mark_their_cases(rng):
    rows = pd.DataFrame(
        {"job": rng.choice(list("pq"), 200), "pay": rng.normal(size=200), "day": pd.date_range("2024", periods=200)}
    ).mask(rng.random((200, 3)) < 0.3)
    case = pd.DataFrame(index=[0], columns=rows.columns).astype(rows.dtypes)
    for name in ("pdp", "ice"):
        plots = simevals.explain(name, lambda made: made.isna() @ np.array([1.0, 2, 4]), case, rows)
        for (_, text), without in zip(plots.draw(0), (6, 5, 3), strict=True):
            assert text.startswith(f"{without} at ") and text.endswith(", 7 at (missing)")
        assert plots.is_marked.all() and (plots.heights[..., -1] == 7).all()


@pytest.mark.parametrize("count", [15, 60, 600])
def test_rare_categories_are_drawn_or_pooled(rng, count):
    rows = pd.DataFrame({"street": rng.integers(count, size=3000).astype(str)})
    plots = simevals.explain("pdp", lambda made: made.street.astype(float), rows[:50], rows)
    heights = dict(zip(plots.levels["street"], plots.heights[0, 0, 0, :-1], strict=True))
    rest = rows.street[~rows.street.isin(heights)].astype(float)
    if count == 15:
        assert rest.empty
    else:
        assert heights.pop("(others)") == pytest.approx(rest.mean(), rel=1e-9 if count == 60 else 0.1)
    assert all(height == float(level) for level, height in heights.items()) and plots.is_marked.all()


def test_episodes_with_axes_of_different_lengths_are_joined():
    first, second = (
        simevals.explain("ice", lambda made: made.x.fillna(9), pd.DataFrame({"x": values}), points=2)
        for values in ([1.0, 2.0], [1.0, 2.0, np.nan])
    )
    joined = first.followed_by([second])
    assert (joined.draw(0), joined.draw(2)) == (first.draw(0), second.draw(0))
    assert joined.heights[:, 0, 0, -1].tolist() == [1, 2, 1, 2, 9]
