"""Synthetic tables and slow, obviously right reference answers."""

from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
from scipy.special import expit

import simevals


def mixed_table(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": rng.lognormal(4, 1, rows).round(2),
            "age": rng.integers(18, 80, rows),
            "shop type": rng.choice(["web", "café", "phone", "None"], rows),
            "distance": np.where(rng.random(rows) < 0.15, np.nan, rng.normal(size=rows).round(4)),
            "returning": rng.random(rows) < 0.4,
        }
    )
    log_odds = np.log(frame.amount) - 5 + 1.5 * (frame["shop type"] == "web") + frame.distance.fillna(1)
    return frame.assign(fraud=(rng.random(rows) < expit(log_odds)).astype(int))


def quick_run(table, explainers=(), *, task=None, **settings):
    made = simevals.get_task("fraud", **{"data": table, "label": "fraud", "model": "logistic", **(task or {})})
    return simevals.run(made, **{"explainers": list(explainers), "agents": ["linear"], **settings})


TINY = {
    "counterfactual": {"cases": 50, "train_rows": 200},
    "data-bugs": {"cases": 50, "train_rows": 300, "size": 5},
    "forward-simulation": {"cases": 150, "train_rows": 200, "examples": 4},
    "hiring-audit": {"cases": 40, "sample": 12},
    "image-classification": {"cases": 48, "side": 16},
    "image-shortcut": {"cases": 36, "size": 2},
    "paper-matching": {"cases": 100},
    "recourse": {"cases": 120},
    "reviewer-matching": {"cases": 120},
    "text-classification": {"cases": 120},
}


def tiny_task(name, **options):
    return simevals.get_task(name, **TINY.get(name, {"cases": 400}) | options)


def tiny_run(name, **settings):
    """A preset with all its explainers, on few cases."""
    return simevals.run(tiny_task(name), **{"agents": ["linear"], **settings})


def rows_of(result, agent=None):
    table = result.table
    return table[table.agent == (agent or table.agent[0])].set_index("arm")


def shapley(worth, players):
    """The definition, over every coalition."""
    worths = {
        frozenset(coalition): worth(set(coalition))
        for size in range(players + 1)
        for coalition in combinations(range(players), size)
    }
    values = np.zeros(players)
    for coalition, value in worths.items():
        for player in set(range(players)) - coalition:
            weight = factorial(len(coalition)) * factorial(players - len(coalition) - 1) / factorial(players)
            values[player] += weight * (worths[coalition | {player}] - value)
    return values


def interventional_shapley(predict, row, background):
    """`row` is a frame of one row."""

    def worth(coalition):
        hybrids = background.copy()
        for name in background.columns[sorted(coalition)]:
            hybrids[name] = row[name].array.take([0] * len(background))
        return np.mean(predict(hybrids))

    return shapley(worth, background.shape[1])
