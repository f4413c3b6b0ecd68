"""Interventional Shapley values from the model's outputs alone."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numba import njit
from scipy.special import comb

from simevals.core import row_seeds
from simevals.data import Schema
from simevals.kinds import Attribution
from simevals.models import Mixer, Model
from simevals_explainers.shap.players import Players

_CELLS_PER_CALL = 2**20
_MOST_FOILS = 20  # times the pairs; measuring the foils then costs at most as much as this many cases

Mix = Callable[[np.ndarray], np.ndarray]  # outputs on hybrids, given the row that each player's values are from


def black_box_shap(
    model: Model,
    cases: pd.DataFrame,
    background: pd.DataFrame,
    players: Players,
    samples: int,
    rng: np.random.Generator,
) -> Attribution:
    """Exact where `samples` model calls a case are enough, and otherwise from pairs of opposite orderings."""
    columns, features, foils = len(model.columns), len(players), len(background)
    rows = model.stack(background, cases)
    mixer, base = Mixer(model, rows), float(model.output(background).mean())

    def mix(picks: np.ndarray) -> np.ndarray:
        return mixer(players.column_picks(picks))

    exact = 2**features * foils <= samples
    pairs = max(samples // (2 * features), 2)
    calls = 2**features * foils if exact else 2 * pairs * features
    positions = np.arange(foils, len(rows))
    batches = np.array_split(positions, min(len(cases), len(cases) * calls * columns // _CELLS_PER_CALL + 1))
    if exact:
        parts = [_enumerated(mix, batch, foils, features) for batch in batches]
        method = f"exact SHAP by enumeration, {foils:,} background rows"
    else:
        seeds = row_seeds(Schema.of(rows[:foils]).codes(rows), int(rng.integers(2**63)))
        usual = _usual_draws(mix, foils, features, rng) if pairs % foils and foils <= _MOST_FOILS * pairs else None
        parts = [_sampled(mix, batch, seeds[batch], foils, features, pairs, base, usual) for batch in batches]
        method = f"sampled SHAP, {2 * pairs} orderings a case, {foils:,} background rows"
    return Attribution(players.on_columns(np.concatenate(parts)), base, model.scale(cases), method + players.note)


def coalitions(players: int) -> tuple[np.ndarray, np.ndarray]:
    """Every coalition, and the weight of its worth in each player's Shapley value."""
    present = (np.arange(2**players)[:, None] >> np.arange(players)) & 1 == 1
    others = present.sum(axis=1, keepdims=True) - present
    return present, np.where(present, 1, -1) / (players * comb(players - 1, others))


def _enumerated(mix: Mix, cases: np.ndarray, foils: int, features: int) -> np.ndarray:
    present, weights = coalitions(features)
    of_case, of_foil = cases.astype(np.int32)[:, None, None, None], np.arange(foils, dtype=np.int32)[:, None]
    picks = np.where(present[None, :, None], of_case, of_foil)
    return mix(picks.reshape(-1, features)).reshape(len(cases), -1, foils).mean(axis=2) @ weights


def _sampled(
    mix: Mix,
    cases: np.ndarray,
    seeds: np.ndarray,
    foils: int,
    features: int,
    pairs: int,
    base: float,
    usual: np.ndarray | None,
) -> np.ndarray:
    generators = [np.random.default_rng(seed) for seed in seeds]
    ranks = np.stack([rng.permuted(np.tile(np.arange(features), (pairs, 1)), axis=1) for rng in generators])
    drawn = np.stack([np.resize(rng.choice(foils, min(pairs, foils), replace=False), pairs) for rng in generators])
    draws, starts = _round_trips(mix, np.repeat(cases, pairs), drawn.ravel(), ranks.reshape(-1, features))
    draws, total = draws.reshape(ranks.shape), starts.reshape(drawn.shape).mean(axis=1) - base
    total += draws.mean(axis=1).sum(axis=1)
    if usual is not None and pairs > 2:
        # Much of a draw is down to its foil, in a way that all cases share, and whose mean is known to be zero.
        known = usual[drawn]
        centred = known - known.mean(axis=1, keepdims=True)
        slope = (centred * draws).sum(axis=(1, 2)) / np.maximum((centred**2).sum(axis=(1, 2)), 1e-300)
        draws = draws - np.clip(slope, 0, 1)[:, None, None] * known
    # The foils drawn do not average to the base. The gap goes to the noisiest estimates, restoring the sum.
    values = draws.mean(axis=1)
    spread = draws.var(axis=1) + 1e-12 * np.abs(values) + 1e-300
    return values + (total - values.sum(axis=1))[:, None] * spread / spread.sum(axis=1, keepdims=True)


def _usual_draws(mix: Mix, foils: int, features: int, rng: np.random.Generator) -> np.ndarray:
    """(foils, features): what each foil adds to a draw, measured against one row of middling output."""
    every = np.arange(foils)
    outputs = mix(np.broadcast_to(every[:, None], (foils, features)))
    reference = np.full(foils, np.argsort(outputs, kind="stable")[foils // 2])
    ranks = rng.permuted(np.tile(np.arange(features), (foils, 1)), axis=1)
    runs = np.array_split(every, min(foils, 2 * foils * features**2 // _CELLS_PER_CALL + 1))
    draws = np.concatenate([_round_trips(mix, reference[run], run, ranks[run])[0] for run in runs])
    return draws - draws.mean(axis=0)


def _round_trips(mix: Mix, cases: np.ndarray, foils: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each trip's estimate for each feature, and its foil's output."""
    features = ranks.shape[1]
    outputs = mix(_trip_picks(cases, foils, ranks)).reshape(len(cases), -1)
    changes = np.roll(outputs, -1, axis=1) - outputs
    return np.take_along_axis(changes[:, :features] - changes[:, features:], ranks, axis=1) / 2, outputs[:, 0]


@njit(cache=True)
def _trip_picks(cases: np.ndarray, foils: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The case's values replace the foil's one by one, and are then taken out in the same order."""
    trips, features = ranks.shape
    picks = np.empty((trips, 2 * features, features), dtype=np.int32)
    for trip in range(trips):
        case, foil = cases[trip], foils[trip]
        for step in range(2 * features):
            for feature in range(features):
                picks[trip, step, feature] = case if step - features <= ranks[trip, feature] < step else foil
    return picks.reshape(-1, features)
