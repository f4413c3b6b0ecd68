"""Anchors and counterfactuals. One judge, apart from both sides, measures precision and validity on the first rows."""

import contextlib
import io
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import simevals
from benchmarks.timing import Line, described, installed, model, table, timed

_SETTINGS = [("LightGBM", 10, 20), ("LightGBM", 10, 2000), ("forest", 30, 20), ("network", 10, 20)]
_JUDGED = 20


def _anchor_exp(fitted: Any, train: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    """Each rule as (rows, features, 2): above, and at most."""
    from anchor.anchor_base import AnchorBaseBeam
    from anchor.anchor_tabular import AnchorTabularExplainer

    np.random.seed(0)
    explainer = AnchorTabularExplainer(["0", "1"], list(train), train.to_numpy())
    bounds = np.full((*rows.shape, 2), [-np.inf, np.inf])
    for row, rule in zip(rows.to_numpy(), bounds, strict=True):
        sample, mapping = explainer.get_sample_fn(row, fitted.predict)
        found = AnchorBaseBeam.anchor_beam(sample, delta=0.1, epsilon=0.15, batch_size=100, desired_confidence=0.95)
        for feature, relation, level in (mapping[index] for index in found["feature"]):
            edge = np.unique(np.percentile(train.iloc[:, feature], [25, 50, 75]))[level]
            rule[feature] = np.clip(rule[feature], *((edge, np.inf) if relation == "geq" else (-np.inf, edge)))
    return bounds


def _our_anchors(fitted: Any, train: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    rules = simevals.explain("anchors", fitted, rows, train, conditions=30).values
    ends = (("above", -np.inf), ("at most", np.inf))
    return np.stack([rules.filter(like=f"/{end}").fillna(open_end) for end, open_end in ends], axis=2)


def _judge_rules(fitted: Any, train: pd.DataFrame, rows: pd.DataFrame, bounds: np.ndarray) -> str:
    rng = np.random.default_rng(0)
    values = train.to_numpy()
    precisions = []
    coverages = []
    for row, rule in zip(rows.to_numpy(), bounds, strict=False):
        meets = (values > rule[:, 0]) & (values <= rule[:, 1])
        sample = values.copy()
        for feature, allowed in enumerate(meets.T):
            sample[~allowed, feature] = rng.choice(values[allowed, feature], np.sum(~allowed))
        precisions.append(np.mean(fitted.predict(sample) == fitted.predict(row[None])))
        coverages.append(meets.all(axis=1).mean())
    return f"precision {np.mean(precisions):.3f}, coverage {np.mean(coverages):.3f}"


def _dice(fitted: Any, train: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    import dice_ml

    data = dice_ml.Data(
        dataframe=train.assign(y=fitted.predict(train)), continuous_features=list(train), outcome_name="y"
    )
    search = dice_ml.Dice(data, dice_ml.Model(model=fitted, backend="sklearn"), method="random")
    with contextlib.redirect_stderr(io.StringIO()):
        found = search.generate_counterfactuals(rows, 1, "opposite", random_seed=0).cf_examples_list
    best = [examples.test_instance_df if examples.final_cfs_df is None else examples.final_cfs_df for examples in found]
    return pd.concat(best)[list(train)].to_numpy(dtype=float)


def _our_changes(fitted: Any, train: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    changes = simevals.explain("counterfactual", fitted, rows, train).values.filter(like="/change")
    return rows.to_numpy() + changes.fillna(0).to_numpy()


def _judge_changes(fitted: Any, train: pd.DataFrame, rows: pd.DataFrame, after: np.ndarray) -> str:
    before = rows.to_numpy()
    after = after[: len(rows)]
    moves = np.abs(after - before) / train.std().to_numpy()
    valid = np.mean(fitted.predict(after) != fitted.predict(before))
    return f"{valid:.0%} valid, {np.mean(np.sum(moves > 1e-3, 1)):.1f} changes, {moves.sum(1).mean():.1f} SD"


def lines() -> Iterator[Line]:
    contests = {
        "anchor (anchor-exp)": ("Anchors", _our_anchors, _anchor_exp, _judge_rules),
        "dice_ml (random)": ("Counterfactuals", _our_changes, _dice, _judge_changes),
    }
    for peer, (work, ours, theirs, judge) in installed(contests).items():
        peers_runs: dict[tuple[str, int], tuple[float, Any]] = {}
        for name, features, count in _SETTINGS:
            (train, _, rows) = table(features)
            fitted = model(name, features)
            ours(fitted, train, rows[:2])
            seconds, found = timed(partial(ours, fitted, train, rows[:count]))
            if (name, features) not in peers_runs:
                peers_runs[name, features] = timed(partial(theirs, fitted, train, rows[:_JUDGED]), 1)
            slower, reference = peers_runs[name, features]
            quality = "; peer's ".join(
                judge(fitted, train, rows[:_JUDGED], explanations) for explanations in (found, reference)
            )
            note = f" (from {_JUDGED} rows)" if count > _JUDGED else ""
            yield (
                f"{work}: {described(name, features, False, count)}",
                seconds,
                peer + note,
                slower * count / _JUDGED,
                quality,
            )
