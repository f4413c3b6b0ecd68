"""Catching outputs that were read as the wrong class: they then rank cases the wrong way round."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.stats import mannwhitneyu, norm, rankdata

from simevals.core.errors import SimEvalsError
from simevals.core.labels import Classes
from simevals.models.outputs import Outputs

_FALSE_ALARMS = 0.001  # the share of merely useless scores that are stopped
_CASES_PER_CLASS = 2000


@dataclass(frozen=True)
class _Reversal:
    """Two classes that a score tells apart worse than chance."""

    first: int
    second: int
    auc: float

    def in_words(self, classes: Classes) -> str:
        first = classes.names[self.first]
        second = classes.names[self.second]
        return f"clearly worse than chance at telling {second!r} from {first!r} (AUC {self.auc:.2f})"


def checked_cases(labels: np.ndarray) -> np.ndarray:
    """Enough cases of each class, evenly spaced."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])]
    return np.concatenate([cases[:: len(cases) // _CASES_PER_CLASS + 1] for cases in members])


def check_model_order(probabilities: np.ndarray, labels: np.ndarray, groups: np.ndarray, outputs: Outputs) -> None:
    """`probabilities` are as `outputs` reads them."""
    assert outputs.classes is not None
    reversal = _reversal(probabilities, labels, groups)
    if reversal is None:
        return
    classes = outputs.classes
    class_of_column = _best_fitting_classes(probabilities, labels)
    fitting = [classes.values[class_of_column[column]] for column in np.argsort(outputs.order)]
    raise SimEvalsError(
        f"The model is {reversal.in_words(classes)}, with its outputs read as those of {outputs.model_classes}"
        f"{_on_single_output(len(classes))}. They fit the labels as {fitting}. "
        f"Set `model_classes` to the order that is true."
    )


def check_order_confirmed(
    probabilities: np.ndarray, labels: np.ndarray, groups: np.ndarray, outputs: Outputs, positive_last: Classes
) -> None:
    """Outputs that name no class may be in sorted order or have the positive class last. Only the labels can tell."""
    assert outputs.classes is not None
    other_reading = outputs.classes.codes(positive_last.values)
    if np.array_equal(other_reading, np.argsort(outputs.order)):
        return
    disputed = [column for column in np.unique(labels).tolist() if other_reading[outputs.order[column]] != column]
    evidence = [_rank_test(probabilities, labels, groups, *pair)[0] for pair in combinations(disputed, 2)]
    if not evidence or min(evidence) < norm.isf(_FALSE_ALARMS):
        raise SimEvalsError(
            f"The model does not name its classes, and the labels do not clearly show their order. Set `model_classes` "
            f"to {outputs.model_classes} if its outputs are in sorted order, or to {list(positive_last.values)} if "
            f"the positive class is last{_on_single_output(len(positive_last))}."
        )


def beats_chance(probabilities: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> bool:
    """Whether some two classes are clearly told apart."""
    pairs = list(combinations(np.unique(labels).tolist(), 2))
    evidence = [_rank_test(probabilities, labels, groups, *pair)[0] for pair in pairs]
    return bool(pairs) and bool(max(evidence) > norm.isf(_FALSE_ALARMS / len(pairs)))


def _on_single_output(class_count: int) -> str:
    return " (a single output is the last one)" if class_count == 2 else ""


def check_score_order(probabilities: np.ndarray, labels: np.ndarray, groups: np.ndarray, classes: Classes) -> None:
    reversal = _reversal(probabilities, labels, groups)
    if reversal is None:
        return
    raise SimEvalsError(
        f"`score` is {reversal.in_words(classes)}. One column is read as the probability of the positive class, "
        f"{classes.names[-1]!r}; if it is another's, set `positive` to that class. Several columns are read as "
        f"{classes.sorted_values}, unless they are named for the classes."
    )


def _reversal(probabilities: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> _Reversal | None:
    pairs = list(combinations(np.unique(labels).tolist(), 2))
    for first, second in pairs:
        z, auc = _rank_test(probabilities, labels, groups, first, second)
        if z < norm.ppf(_FALSE_ALARMS / len(pairs)):
            return _Reversal(first, second, auc)
    return None


def _rank_test(
    probabilities: np.ndarray, labels: np.ndarray, groups: np.ndarray, first: int, second: int
) -> tuple[float, float]:
    """By how many standard errors two classes are told apart better than chance, and the AUC."""
    among = (labels == first) | (labels == second)
    scores = probabilities[among, second] - probabilities[among, first]
    is_second = labels[among] == second
    if np.ptp(scores) == 0:
        return 0.0, 0.5
    test = mannwhitneyu(scores[is_second], scores[~is_second], method="asymptotic")
    auc = float(test.statistic / (is_second.sum() * (~is_second).sum()))
    z = np.copysign(norm.isf(test.pvalue / 2), auc - 0.5)
    return float(z / np.sqrt(_design_effect(scores, is_second, groups[among]))), auc


def _design_effect(scores: np.ndarray, is_second: np.ndarray, groups: np.ndarray) -> float:
    """How many times the rank test's variance grows because the cases of a group are alike."""
    ranks = rankdata(scores)
    influence = (ranks - ranks.mean()) * (is_second - is_second.mean())
    influence -= influence.mean()
    by_group = np.bincount(pd.factorize(groups)[0], influence)
    return max(float(by_group @ by_group / max(influence @ influence, 1e-300)), 1.0)


def _best_fitting_classes(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each column, a class of its own whose cases it ranks high."""
    mean_ranks = pd.DataFrame(probabilities).rank().groupby(labels).mean()
    mean_ranks = mean_ranks.reindex(range(probabilities.shape[1]), fill_value=0)
    return linear_sum_assignment(mean_ranks.to_numpy().T, maximize=True)[1]
