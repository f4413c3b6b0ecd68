"""Properties of the explanations themselves. None of them enters a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from simevals.core.episode import Context
from simevals.core.panel import FeatureWeights, Panel
from simevals.core.view import View
from simevals.data.dummies import column_groups
from simevals.engine.by_class import class_contexts
from simevals.engine.explainer_calls import call_explainer
from simevals.kinds.table import Table
from simevals.models.mixing import Mixer
from simevals.plugins.registry import Plugin
from simevals.scoring.records import Record

_CASES = 500
_FOILS = 16


@dataclass(frozen=True, kw_only=True)
class Agreement(Record):
    """How far two attributions agree."""

    top_k_overlap: float
    rank_agreement: float
    sign_agreement: float


@dataclass(frozen=True, kw_only=True)
class Disagreement(Record):
    """A pair of arms, and how far they agree."""

    first: str
    second: str
    agreement: Agreement


def agreement(first: Panel, second: Panel, view: View) -> Agreement:
    """Means over cases: the overlap of the features shown, their signs where shared, and the ranking of all."""
    columns = _weights(first).values.columns.union(_weights(second).values.columns, sort=False)

    def matrix(panel: Panel) -> np.ndarray:
        return _weights(panel).values.reindex(columns=columns, fill_value=0).to_numpy()

    one = matrix(first.limited(view))
    other = matrix(second.limited(view))
    shared = (one != 0) & (other != 0)
    shown = np.maximum((one != 0).sum(axis=1), (other != 0).sum(axis=1))
    ranks = [rankdata(np.abs(matrix(attribution)), axis=1) - (len(columns) + 1) / 2 for attribution in (first, second)]
    spread = np.sqrt((ranks[0] ** 2).sum(axis=1) * (ranks[1] ** 2).sum(axis=1))
    are_signed = _weights(first).signed and _weights(second).signed
    same_sign = (np.sign(one) == np.sign(other))[shared] if are_signed else np.empty(0)
    return Agreement(
        top_k_overlap=_mean(shared.sum(axis=1)[shown > 0] / shown[shown > 0]),
        rank_agreement=_mean((ranks[0] * ranks[1]).sum(axis=1)[spread > 0] / spread[spread > 0]),
        sign_agreement=_mean(same_sign),
    )


def disagreement(explanations: Mapping[str, Panel], view: View) -> list[Disagreement]:
    whole = {name: panel for name, panel in explanations.items() if panel.feature_weights() is not None}
    # Evenly spaced cases are enough for a mean.
    spaced = {
        name: attribution.take(np.arange(0, len(attribution.values), len(attribution.values) // (4 * _CASES) + 1))
        for name, attribution in whole.items()
    }
    return [
        Disagreement(first=first, second=second, agreement=agreement(spaced[first], spaced[second], view))
        for first, second in combinations(spaced, 2)
    ]


def stability(explainer: Plugin, panel: Panel, cases: pd.DataFrame, context: Context, view: View) -> dict[str, float]:
    """Agreement with the same explainer under another seed."""
    if panel.feature_weights() is None:
        return {}
    again = call_explainer(explainer, Table(cases.iloc[:_CASES]), replace(context, rng=context.rng.spawn(1)[0]))
    first = panel.take(np.arange(len(again.values)))
    return {f"seed_{name}": value for name, value in agreement(first, again, view).columns().items()}


def faithfulness(
    explainer: Plugin, panel: Panel, cases: pd.DataFrame, context: Context, view: View
) -> dict[str, float]:
    """How far the output moves when the features shown take training values, and when as many random ones do."""
    if panel.feature_weights() is None or context.model is None:
        return {}
    model = context.model
    rng = np.random.default_rng(0)
    rows = cases.iloc[:_CASES]
    foils = context.require_train().sample(_FOILS, replace=True, random_state=rng)
    weights = _weights(panel.limited(view)).values
    shown = weights.iloc[:_CASES].reindex(columns=model.columns, fill_value=0).to_numpy() != 0
    # A set of dummies is one feature, and is deleted whole.
    feature_of = column_groups(context.require_train()[model.columns])
    shown = np.column_stack([shown[:, feature_of == feature].any(axis=1) for feature in np.unique(feature_of)])
    deletions = {"deletion": shown[:, feature_of], "random_deletion": rng.permuted(shown, axis=1)[:, feature_of]}
    groups = class_contexts(context, model.decisions(rows)) if model.explains_predicted else [(np.s_[:], context)]
    shifts = {name: np.empty(len(rows)) for name in deletions}
    for members, class_context in groups:
        explained = rows.iloc[members]
        class_model = class_context.model
        mixer = Mixer(class_model, model.stack(foils, explained))
        outputs = class_model.output(explained)
        for name, deleted in deletions.items():
            shifts[name][members] = np.abs(_outputs_without(mixer, deleted[members]) - outputs)
    return {name: _mean(shift) for name, shift in shifts.items()}


def _outputs_without(mixer: Mixer, deleted: np.ndarray) -> np.ndarray:
    """Each case's mean output when its `deleted` features come from the foils, which are the mixer's first rows."""
    cases = _FOILS + np.arange(len(deleted))
    picks = np.where(deleted[:, None], np.arange(_FOILS)[:, None], cases[:, None, None])
    return mixer(picks.reshape(-1, deleted.shape[1])).reshape(len(deleted), -1).mean(axis=1)


def _weights(panel: Panel) -> FeatureWeights:
    weights = panel.feature_weights()
    assert weights is not None
    return weights


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan


MEASURES = {"faithfulness": faithfulness, "stability": stability}
