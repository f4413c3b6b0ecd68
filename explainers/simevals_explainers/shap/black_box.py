"""Interventional Shapley values from the model's outputs alone."""

import numpy as np
import pandas as pd
from scipy.special import comb

from simevals.data.columns import Schema
from simevals.kinds.attribution import Attribution
from simevals.models.mixing import Mixer
from simevals.models.model import Model
from simevals.seeds import row_seeds

_CELLS_PER_CALL = 2**20


def black_box_shap(
    model: Model, cases: pd.DataFrame, background: pd.DataFrame, samples: int, rng: np.random.Generator
) -> Attribution:
    """Exact where `samples` model calls a case are enough, and otherwise from pairs of opposite orderings."""
    features, foils = len(model.columns), len(background)
    rows = model.stack(background, cases)
    mix, base = Mixer(model, rows), float(model.output(background).mean())
    exact = 2**features * foils <= samples
    pairs = max(samples // (2 * features), 2)
    calls = 2**features * foils if exact else 2 * pairs * features
    positions = np.arange(foils, len(rows))
    batches = np.array_split(positions, min(len(cases), len(cases) * calls * features // _CELLS_PER_CALL + 1))
    if exact:
        parts = [_enumerated(mix, batch, foils, features) for batch in batches]
        method = f"exact SHAP by enumeration, {foils:,} background rows"
    else:
        seeds = row_seeds(Schema.of(rows[:foils]).codes(rows), int(rng.integers(2**63)))
        parts = [_sampled(mix, batch, seeds[batch], foils, features, pairs, base) for batch in batches]
        method = f"sampled SHAP, {2 * pairs} orderings a case, {foils:,} background rows"
    return Attribution(
        pd.DataFrame(np.concatenate(parts), cases.index, model.columns), base, model.scale(cases), method
    )


def coalitions(players: int) -> tuple[np.ndarray, np.ndarray]:
    """Every coalition, and the weight of its worth in each player's Shapley value."""
    present = (np.arange(2**players)[:, None] >> np.arange(players)) & 1 == 1
    others = present.sum(axis=1, keepdims=True) - present
    return present, np.where(present, 1, -1) / (players * comb(players - 1, others))


def _enumerated(mix: Mixer, cases: np.ndarray, foils: int, features: int) -> np.ndarray:
    present, weights = coalitions(features)
    picks = np.where(present[None, :, None], cases[:, None, None, None], np.arange(foils)[:, None])
    return mix(picks.reshape(-1, features)).reshape(len(cases), -1, foils).mean(axis=2) @ weights


def _sampled(
    mix: Mixer, cases: np.ndarray, seeds: np.ndarray, foils: int, features: int, pairs: int, base: float
) -> np.ndarray:
    generators = [np.random.default_rng(seed) for seed in seeds]
    ranks = np.stack([rng.permuted(np.tile(np.arange(features), (pairs, 1)), axis=1) for rng in generators])
    drawn = np.stack([np.resize(rng.choice(foils, min(pairs, foils), replace=False), pairs) for rng in generators])
    # A round trip: the case's values replace the foil's one by one, and are then taken out in the same order.
    steps = np.arange(2 * features)[:, None]
    present = (ranks[:, :, None] < steps) & (ranks[:, :, None] >= steps - features)
    picks = np.where(present, cases[:, None, None, None], drawn[:, :, None, None])
    outputs = mix(picks.reshape(-1, features)).reshape(len(cases), pairs, -1)
    changes = np.roll(outputs, -1, axis=2) - outputs
    draws = np.take_along_axis(changes[..., :features] - changes[..., features:], ranks, axis=2) / 2
    # The foils drawn do not average to the base. The gap goes to the noisiest estimates, restoring the sum.
    values, gap = draws.mean(axis=1), outputs[..., 0].mean(axis=1) - base
    spread = draws.var(axis=1) + 1e-12 * np.abs(values) + 1e-300
    return values + gap[:, None] * spread / spread.sum(axis=1, keepdims=True)
