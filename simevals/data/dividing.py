"""Dividing a table's rows between the model and the agents."""

import numpy as np

from simevals.core.folds import stratified_order


def at_random(labels: np.ndarray, groups: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of about `share` of the rows, in whole groups and with the classes in proportion."""
    place = stratified_order(labels, groups, rng) + rng.random() / max(share, 1e-9)
    return np.floor((place + 1) * share) > np.floor(place * share)


def by_time(
    times: np.ndarray, groups: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of earlier and later rows. A group with rows in both keeps those of one side only."""
    distinct, counts = np.unique(times, return_counts=True)
    early = times <= distinct[np.argmin(np.abs(np.cumsum(counts) - share * len(times)))]
    straddles = np.isin(groups, groups[early]) & np.isin(groups, groups[~early])
    trains = (rng.random(groups.max() + 1) < share)[groups]
    return early & (~straddles | trains), ~early & (~straddles | ~trains)


def weighted_sample(
    labels: np.ndarray, size: int, rng: np.random.Generator, doubt: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Positions of about `size` cases, rare classes in full, and the weights that restore the population.

    Half of each class's places go by `doubt`, since the cases that the model misjudges carry most of the loss.
    """
    counts = np.bincount(labels)
    priority = 1 / counts[labels]
    if doubt is not None:
        priority = priority + doubt / np.maximum(np.bincount(labels, doubt), 1e-300)[labels]
    chance = np.ones(len(labels))
    certain = np.zeros(len(labels), dtype=bool)
    while size < len(labels):
        chance[~certain] = priority[~certain] * (size - certain.sum()) / priority[~certain].sum()
        if not (chance > 1).any():
            break
        certain |= chance > 1
        chance[certain] = 1
    chosen = np.flatnonzero(rng.random(len(labels)) < chance)
    return chosen, 1 / chance[chosen]
