"""Columns of the cases that give the label away, alone or in pairs, as those written after the outcome do."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr
from scipy.stats import chi2_contingency

from simevals.core.errors import SimEvalsError, listing
from simevals.core.target import Target
from simevals.data.columns import Column, as_names
from simevals.data.numerals import FEW_VALUES
from simevals.scoring.probe import Probe

# Shares of the label's entropy. A copy that is right 97% of the time removes 0.81 of a balanced label's, and 0.61
# where 2% are positive. Honest measurements go far higher than honest categories, and those higher than mere gaps.
GAP_LIMIT = 0.25
CATEGORY_LIMIT = 0.6
MEASUREMENT_LIMIT = 0.95
PAIR_LIMIT = 0.7  # of what the better column leaves
# Rank correlations with a label that is a number: of a column, and of a sum, difference, ratio or product of two.
ORDER_LIMIT, PAIR_ORDER_LIMIT = 0.99, 0.999
_CLUMPED = 0.97  # of a measurement's variance lies between two clumps, if it is a flag in disguise
_BY_LUCK = 1e-6
_BINS = 6
_COLUMNS_PAIRED = 300
_PAIRS_PROBED = 4
_PROMISING = 0.25  # of what the better column leaves, by a coarse count
_CORRELATED = 0.7
_DIFFERENCES_SCREENED = 100
_CHANCE = 0.001


@dataclass(frozen=True)
class _Suspect:
    name: Hashable
    codes: np.ndarray
    is_category: bool
    is_measurement: bool  # a number with many values
    removed: float  # by this column alone
    leaks: bool
    marked: np.ndarray  # the cases in which it is filled in or, if it has no gaps, is not its commonest value
    bins: np.ndarray


def check_columns(
    data: pd.DataFrame, labels: np.ndarray, groups: np.ndarray, confirmed: Any, target: Target | None = None
) -> None:
    """Stop unless every column that gives the label away is among those `confirmed`."""
    probe = Probe(labels, groups, target=target)
    unconfirmed = data.drop(columns=as_names(confirmed), errors="ignore").iloc[probe.cases]
    suspects = [_suspect(name, values, probe) for name, values in unconfirmed.items()]
    alone = [suspect.name for suspect in suspects if suspect.leaks]
    companions = [suspect.name for suspect in suspects if _goes_with_a_leak(suspect, suspects)]
    pairs = _leaking_pairs([suspect for suspect in suspects if suspect.name not in alone + companions], probe)
    messages = []
    if alone:
        messages.append(
            f"The label leaks through {listing(alone, 30)}: alone, on held-out cases, such a column nearly gives the "
            "label away. Add it to `drop`, or to `keep` if people really see it before they decide."
        )
    if companions:
        messages.append(
            f"Look at {listing(companions, 30)} too: a column that is only ever filled in or set on one side of a "
            "leak was probably recorded after the outcome. Add it to `drop` unless people really see it."
        )
    messages += [
        f"The label leaks through {first!r} and {second!r} together: on held-out cases, the pair nearly gives the "
        "label away. Add one or both to `drop`, or to `keep` if people really see them before they decide."
        for first, second in pairs
    ]
    if messages:
        raise SimEvalsError("\n".join(messages))


def _suspect(name: Hashable, values: pd.Series, probe: Probe) -> _Suspect:
    column = Column.of(values)
    codes = column.codes(values)
    is_category = column.type == "category"
    is_measurement = not is_category and len(np.unique(codes)) > FEW_VALUES
    missing = np.isnan(codes)
    as_category = probe.on_cells(_as_flags(codes) if is_measurement else codes)
    removed = max(as_category, probe.on_numbers(codes) if is_measurement else 0.0)
    gaps_tell = missing.any() and probe.on_cells(missing) > GAP_LIMIT
    follows_label = not is_category and probe.on_order(codes) > ORDER_LIMIT
    return _Suspect(
        name=name,
        codes=codes,
        is_category=is_category,
        is_measurement=is_measurement,
        removed=removed,
        leaks=gaps_tell or follows_label or as_category > CATEGORY_LIMIT or removed > MEASUREMENT_LIMIT,
        marked=~missing if missing.any() else ~_is_commonest(codes),
        bins=_binned(codes, is_category),
    )


def _is_commonest(codes: np.ndarray) -> np.ndarray:
    levels, counts = np.unique(codes, return_counts=True)
    return codes == levels[counts.argmax()]


def _as_flags(numbers: np.ndarray) -> np.ndarray:
    """A refund's amount is a measurement, but whether there is one is a category. So is a flag with a little noise."""
    missing = np.isnan(numbers)
    known = numbers[~missing]
    flags = _is_commonest(numbers)
    if len(known) and np.ptp(known) > 0:
        high = known > (known.min() + known.max()) / 2
        within = sum(known[side].var() * side.mean() for side in (high, ~high) if side.any())
        if within < (1 - _CLUMPED) * known.var():
            flags[~missing] = high
    return np.where(missing, 2, flags)


def _goes_with_a_leak(suspect: _Suspect, suspects: list[_Suspect]) -> bool:
    """The date of a second arrest tells little alone if few have one, but only those who reoffended do."""
    if suspect.leaks or not suspect.marked.any():
        return False
    for leak in (other for other in suspects if other.leaks):
        for side in (leak.marked, ~leak.marked):
            if side[suspect.marked].all() and side.mean() ** suspect.marked.sum() < _BY_LUCK:
                return True
    return False


def _binned(codes: np.ndarray, is_category: bool, count: int = _BINS) -> np.ndarray:
    """Quantiles of a measurement; otherwise its commonest values, with the rest in the last bin."""
    levels, places, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    if is_category or len(levels) <= count:
        commonness = np.argsort(np.argsort(-sizes, kind="stable"))
        return np.minimum(commonness, count - 1)[places]
    middles = (np.cumsum(sizes) - sizes / 2) / len(codes)
    return (middles * count).astype(int)[places]


def _leaking_pairs(suspects: list[_Suspect], probe: Probe) -> list[tuple[Hashable, Hashable]]:
    """There are too many pairs to probe, so coarse counts pick a few."""
    if len(suspects) < 3:  # two columns are the whole case
        return []
    suspects = sorted(suspects, key=lambda suspect: -suspect.removed)[:_COLUMNS_PAIRED]
    coarse = np.maximum(_removed_by_grids(suspects, probe), _removed_by_differences(suspects, probe))
    alone = np.array([suspect.removed for suspect in suspects])
    promise = np.triu(_share_of_rest(coarse, np.maximum.outer(alone, alone)), 1)
    leaking = []
    for place in np.argsort(-promise, axis=None, kind="stable")[:_PAIRS_PROBED]:
        first, second = (suspects[position] for position in divmod(place, len(suspects)))
        if promise.flat[place] < _PROMISING:
            break
        if _work_out_label(first, second, probe) or (
            _pair_leaks(first, second, probe) and not _is_the_rule(first, second, suspects, probe)
        ):
            leaking.append((first.name, second.name))
    return leaking


def _share_of_rest(together: Any, alone: Any) -> Any:
    return (together - alone) / (1 - alone)


def _removed_by_grids(suspects: list[_Suspect], probe: Probe) -> np.ndarray:
    """For every pair at once, in sample: a lookup table over the two columns' bins."""
    count = len(suspects)
    indicators = np.hstack([np.eye(_BINS, dtype=np.float32)[suspect.bins] for suspect in suspects])
    weighted = indicators * np.sqrt(probe.weights, dtype=np.float32)[:, None]
    totals, losses = np.zeros((2, count * _BINS, count * _BINS))
    for label in np.unique(probe.labels):
        members = weighted[probe.labels == label]
        cells = members.T @ members
        totals += cells
        losses += entr(cells)
    losses -= entr(totals)
    return np.asarray(probe.share(losses.reshape(count, _BINS, count, _BINS).sum(axis=(1, 3))))


def _removed_by_differences(suspects: list[_Suspect], probe: Probe) -> np.ndarray:
    """Two numbers that move together, such as the sums billed and paid, can differ by too little for a grid."""
    removed = np.zeros((len(suspects), len(suspects)))
    bins = pd.DataFrame({place: column.bins for place, column in enumerate(suspects) if not column.is_category})
    bins = bins.loc[:, bins.nunique() > 1]
    if bins.shape[1] < 2:
        return removed
    strength = np.triu(np.abs(np.corrcoef(bins.to_numpy().T)), 1)
    for place in np.argsort(-strength, axis=None, kind="stable")[:_DIFFERENCES_SCREENED]:
        if strength.flat[place] < _CORRELATED:
            break
        first, second = bins.columns[list(divmod(place, len(strength)))]
        combinations = _combinations(suspects[first].codes, suspects[second].codes)
        removed[first, second] = max(_removed_by_bins(numbers, probe) for numbers in combinations)
    return removed


def _removed_by_bins(numbers: np.ndarray, probe: Probe) -> float:
    classes, count = probe.labels.max() + 1, 4 * _BINS
    cells = _binned(numbers, is_category=False, count=count) * classes + probe.labels
    table = np.bincount(cells, probe.weights, count * classes).reshape(count, classes)
    return probe.share(entr(table).sum() - entr(table.sum(axis=1)).sum())


def _combinations(first: np.ndarray, second: np.ndarray) -> Iterator[np.ndarray]:
    yield first - second
    yield first + second
    yield first / np.where(second == 0, np.nan, second)


def _work_out_label(first: _Suspect, second: _Suspect, probe: Probe) -> bool:
    """As cost and profit add up to a price, or as area and price per area multiply to it."""
    if first.is_category or second.is_category:
        return False
    results = *_combinations(first.codes, second.codes), first.codes * second.codes
    return any(probe.on_order(numbers) > PAIR_ORDER_LIMIT for numbers in results)


def _pair_leaks(first: _Suspect, second: _Suspect, probe: Probe) -> bool:
    inputs = [first.codes, second.codes]
    if not (first.is_category or second.is_category):
        inputs += _combinations(first.codes, second.codes)
    cells = pd.util.hash_pandas_object(pd.DataFrame({0: first.codes, 1: second.codes}), index=False).to_numpy()
    as_category = max(probe.on_cells(cells), probe.on_cells(first.codes == second.codes))
    removed = max(as_category, probe.on_everything(np.column_stack(inputs)))
    # As with one column, honest measurements may tell nearly all.
    if first.is_measurement and second.is_measurement and removed <= MEASUREMENT_LIMIT:
        removed = as_category
    return bool(_share_of_rest(removed, max(first.removed, second.removed)) > PAIR_LIMIT)


def _is_the_rule(first: _Suspect, second: _Suspect, suspects: list[_Suspect], probe: Probe) -> bool:
    """Two unrelated measurements are the label's causes, not its traces, if each bears on it or nothing else does."""
    if not (first.is_measurement and second.is_measurement):
        return False
    if abs(np.corrcoef(first.bins, second.bins)[0, 1]) > _CORRELATED / 2:
        return False

    def bears_on_label(suspect: _Suspect) -> bool:
        return chi2_contingency(pd.crosstab(suspect.bins, probe.labels)).pvalue < _CHANCE / len(suspects)

    if bears_on_label(first) and bears_on_label(second):
        return True
    return not any(bears_on_label(other) for other in suspects if other is not first and other is not second)
