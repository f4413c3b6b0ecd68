"""What people saw of an explanation, as the lines of a replay."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.panel import Panel
from simevals.core.track_record import kind_shown
from simevals.core.values import as_text
from simevals.data.columns import column_type
from simevals.data.identifiers import identifying_columns
from simevals.kinds.attribution import Attribution, Importance
from simevals.kinds.counterfactuals import Counterfactuals
from simevals.kinds.for_class import ForClass
from simevals.kinds.linear_model import LinearModel
from simevals.kinds.named_values import NamedValues
from simevals.kinds.shown_model import ShownModel, Term
from simevals.kinds.stand_in import StandIn
from simevals.kinds.tree import Tree
from simevals.kinds.tree_nodes import NOWHERE

Fields = dict[str, Any]


class Unwritable(Exception):
    """The format cannot say what people saw. The message is a clause that says why."""


@dataclass(frozen=True)
class Surroundings:
    rows: pd.DataFrame  # the cases, as people saw them
    columns: Mapping[Hashable, str]  # each feature's name in the replay; an identifying one has none
    classes: tuple[str, ...] | None  # None if the model's classes are not the answers

    def column(self, feature: Hashable) -> str:
        if feature not in self.columns:
            raise Unwritable(f"it shows values of {feature!r}, which the replay does not hold")
        return self.columns[feature]

    def term(self, name: str) -> str:
        term = Term.named(name, self.rows.columns)
        return str(Term(self.column(term.feature), term.level))


def fields_of(panel: Panel, around: Surroundings) -> list[Fields]:
    """For each case. A plugin's subclass may draw itself otherwise, so only the very kind will do."""
    if type(panel) is StandIn:
        raise Unwritable("the format has no kind for a plugin's own")
    if type(panel) not in _WRITERS:
        members = "" if kind_shown(panel) == panel.kind_name() else f" of {kind_shown(panel)}"
        raise Unwritable(f"the format has no kind for {panel.kind_name()}{members}")
    return _WRITERS[type(panel)](panel, around)


def _check_class(panel: ForClass, around: Surroundings) -> None:
    is_for_other = around.classes is not None and np.any(panel.towards(around.classes) != 1)
    if panel.names_prediction() or is_for_other:
        raise Unwritable("it is not for the answer 1 in every case")


def _check_model(panel: ShownModel, around: Surroundings) -> None:
    if not panel.applied:
        raise Unwritable("it is not applied to the case")
    if around.classes is not None and panel.score_for not in ("", around.classes[1]):
        raise Unwritable("it is not for the answer 1")


def _attribution(panel: Attribution, around: Surroundings) -> list[Fields]:
    """The base is not on the screen."""
    _check_class(panel, around)
    weights = panel.values.rename(columns=around.columns).to_dict("records")
    return [{"kind": "attribution" if panel.signed else "importance", "weights": each} for each in weights]


def _linear_model(panel: LinearModel, around: Surroundings) -> list[Fields]:
    _check_class(panel, around)
    _check_model(panel, around)
    if panel.partial:
        raise Unwritable("only a part of the model is shown")
    ranges = {}
    for name, ends in panel.ranges.items():
        if len(ends.drop_duplicates()) > 1 or ends.isna().any(axis=None):
            raise Unwritable("its ranges differ between cases")
        ranges[around.term(name)] = ends.iloc[0].tolist()
    shared = {"scale": panel.scale} | ({"ranges": ranges} if ranges else {})
    weights = panel.weights.rename(columns=around.term).to_dict("records")
    return [
        {"kind": "linear-model", "weights": each, "base": base, **shared}
        for each, base in zip(weights, panel.base.tolist(), strict=True)
    ]


def _tree(panel: Tree, around: Surroundings) -> list[Fields]:
    _check_model(panel, around)
    nodes = panel.nodes

    def described(case: int, node: int) -> Fields:
        if nodes.asks[case, node] == NOWHERE:
            return {"node": node, "answer": _leaf(nodes.answer[case, node], around.classes)}
        links = {name: int(getattr(nodes, name)[case, node]) for name in ("at_most", "above", "missing")}
        return {
            "node": node,
            "feature": around.term(nodes.terms[nodes.asks[case, node]]),
            "threshold": float(nodes.threshold[case, node]),
            **{name: link for name, link in links.items() if link != NOWHERE},
        }

    return [
        {"kind": "tree", "nodes": [described(case, node) for node in np.flatnonzero(is_used).tolist()]}
        for case, is_used in enumerate(np.isfinite(nodes.depths()))
    ]


def _leaf(answer: Any, classes: tuple[str, ...] | None) -> float:
    if pd.isna(answer):
        raise Unwritable("only a part of the tree is shown")
    if classes is not None and answer in classes:
        return classes.index(answer)
    if isinstance(answer, str) or not 0 <= answer <= 1:
        raise Unwritable("its leaves are neither the answers nor probabilities")
    return float(answer)


def _counterfactuals(panel: Counterfactuals, around: Surroundings) -> list[Fields]:
    if panel.withheld.any():
        raise Unwritable("some cases' changes were withheld")

    def value(feature: str, text: str) -> Any:
        if text == as_text(None):
            return None
        if column_type(around.rows[feature]) != "number":
            return text
        number = pd.to_numeric(text, errors="coerce")
        if not np.isfinite(number):
            raise Unwritable(f"it changes {feature!r} to {text!r}, which is no number")
        return number.item() if isinstance(number, np.generic) else number

    statements = (panel.statements(case) for case in range(len(panel.values)))
    changes = ({around.column(name): value(name, text) for name, text in each} for each in statements)
    return [{"kind": "counterfactuals", "changes": each} for each in changes]


def _named_values(panel: NamedValues, around: Surroundings) -> list[Fields]:
    if identifying_columns(panel.values):
        raise Unwritable("it shows values that could identify people")
    values = as_plain_cells(panel.values)
    records = values.astype(object).where(values.notna(), None).to_dict("records")
    return [{"kind": "values", "values": each} for each in records]


def as_plain_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers stay numbers, and all else becomes the text that was on the screen."""
    texts = {
        name: values.astype(object).map(as_text, na_action="ignore")
        for name, values in table.items()
        if column_type(values) != "number"
    }
    return pd.DataFrame({name: texts.get(name, values) for name, values in table.items()}, table.index)


_WRITERS: dict[type[Panel], Callable[[Any, Surroundings], list[Fields]]] = {
    Attribution: _attribution,
    Importance: _attribution,
    LinearModel: _linear_model,
    Tree: _tree,
    Counterfactuals: _counterfactuals,
    NamedValues: _named_values,
}
