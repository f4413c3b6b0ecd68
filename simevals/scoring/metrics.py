"""Task metrics. Each gives its value and every case's share of its sampling error."""

import numpy as np

from simevals.core.episode import Outcomes
from simevals.core.errors import SimEvalsError, suggestion
from simevals.core.metric import Metric
from simevals.core.target import Target


def ratio(numerators: np.ndarray, denominators: np.ndarray) -> tuple[float, np.ndarray]:
    total = denominators.sum()
    value = numerators.sum() / total
    return float(value), (numerators - value * denominators) / total


class Accuracy(Metric):
    name = "accuracy"

    def measure(self, probabilities: np.ndarray, outcomes: Outcomes) -> tuple[float, np.ndarray]:
        right = self.decide(probabilities, outcomes) == outcomes.labels
        return ratio(right * outcomes.weights, outcomes.weights)


class LogLoss(Metric):
    name = "log-loss"
    higher_is_better = False
    bounds = (0.0, np.inf)
    label_types = ("classes", "number")

    def measure(self, probabilities: np.ndarray, outcomes: Outcomes) -> tuple[float, np.ndarray]:
        given = outcomes.target.likelihoods(probabilities, outcomes.labels)
        return ratio(-np.log2(np.maximum(given, 1e-15)) * outcomes.weights, outcomes.weights)


class AbsoluteError(Metric):
    """The mean distance from the agent's median to the true number, in the label's unit."""

    name = "absolute-error"
    higher_is_better = False
    bounds = (0.0, np.inf)
    label_types = ("number",)

    def measure(self, probabilities: np.ndarray, outcomes: Outcomes) -> tuple[float, np.ndarray]:
        errors = np.abs(self.decide(probabilities, outcomes) - outcomes.labels)
        return ratio(errors * outcomes.weights, outcomes.weights)


class Auc(Metric):
    """The positive class against the rest, with DeLong's influences."""

    name = "auc"

    def measure(self, probabilities: np.ndarray, outcomes: Outcomes) -> tuple[float, np.ndarray]:
        positive = outcomes.labels == len(outcomes.classes) - 1
        positives = outcomes.weights * positive
        negatives = outcomes.weights * ~positive
        rank = np.unique(probabilities[:, -1], return_inverse=True)[1]

        def share_below(weights: np.ndarray) -> np.ndarray:
            tied = np.bincount(rank, weights)
            return (np.cumsum(tied) - tied / 2)[rank] / weights.sum()

        value, from_positives = ratio(positives * share_below(negatives), positives)
        return value, from_positives + ratio(negatives * (1 - share_below(positives)), negatives)[1]

    def decide(self, probabilities: np.ndarray, outcomes: Outcomes) -> np.ndarray:
        # AUC has no threshold; a rare class is called wherever it is likelier than usual.
        return (probabilities / outcomes.shares).argmax(axis=1)


_METRICS = {metric.name: metric for metric in (Accuracy(), Auc(), LogLoss(), AbsoluteError())}


def get_metric(metric: str | Metric | None, target: Target | None = None) -> Metric:
    """The metric of that name, or else the `target`'s usual one. One that cannot score the target is refused."""
    if metric is None:
        metric = Accuracy.name if target is None else target.default_metric
    found = _named(metric)
    if target is None or target.label_type in found.label_types:
        return found
    if target.label_type == "number":
        raise SimEvalsError(
            f"The label is a number, and the metric {found.name!r} is for classes. Use 'absolute-error' or "
            "'log-loss', or cut the label into bands with the decision task's `thresholds`."
        )
    raise SimEvalsError(
        f"The label has classes, and the metric {found.name!r} is for numbers. "
        'If the label is a rating or a count, set `label_type` to "number".'
    )


def _named(metric: str | Metric) -> Metric:
    if isinstance(metric, Metric):
        return metric
    name = str(metric).lower()
    if name not in _METRICS:
        raise SimEvalsError(f"There is no metric named {metric!r}. {suggestion(metric, _METRICS)}")
    return _METRICS[name]
