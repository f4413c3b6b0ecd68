"""The lines of a replay's `explanations.jsonl`, and the ordinary kind that each stands for."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field

from simevals.core.errors import SimEvalsError
from simevals.core.panel import Panel
from simevals.core.predictor import Scale
from simevals.kinds.attribution import Attribution
from simevals.kinds.counterfactuals import Counterfactuals
from simevals.kinds.linear_model import LinearModel
from simevals.kinds.named_values import NamedValues
from simevals.kinds.tree import Tree
from simevals.validation.records import Described
from simevals.validation.settings import ReplaySettings

_BASE_BAR = "(base)"

Changes = dict[str, Any]


@dataclass(frozen=True)
class Beside:
    """What an explanation is shown beside."""

    settings: ReplaySettings
    rows: pd.DataFrame  # the features, indexed by case
    respell: Callable[[str], str]  # gives a `feature` or `feature=level` as the rows have it

    def respelled(self, by_name: dict[str, Any]) -> dict[Any, Any]:
        respelled = {self.respell(name): value for name, value in by_name.items()}
        if len(respelled) < len(by_name):
            raise SimEvalsError(f"Two of the names {list(by_name)!r:.200} are the same feature. Keep one.")
        return respelled


class Line(Described):
    explanation: str
    case: str | None  # None stands for all cases
    kind: str

    @classmethod
    @abstractmethod
    def panel(cls, lines: Sequence[Self], beside: Beside) -> Panel:
        """`lines` has one for each case."""


class ImportanceLine(Line):
    weights: dict[str, float | None]

    @classmethod
    def panel(cls, lines: Sequence[Self], beside: Beside) -> Panel:
        return Attribution(_weights(lines, beside).abs(), signed=False)


class AttributionLine(ImportanceLine):
    base: float | None = None

    @classmethod
    def panel(cls, lines: Sequence[Self], beside: Beside) -> Panel:
        """People saw a base, where there is one, as one more bar. A number's bars start from the usual answer."""
        weights = _weights(lines, beside)
        if beside.settings.measure == "accuracy" and any(line.base for line in lines):
            weights[_BASE_BAR] = [line.base or 0.0 for line in lines]
        return Attribution(weights)


class LinearModelLine(Line):
    weights: dict[str, float]
    base: float | None = None
    ranges: dict[str, tuple[float, float]] | None = None
    scale: Scale = "raw"

    @classmethod
    def panel(cls, lines: Sequence[Self], beside: Beside) -> Panel:
        weights = [beside.respelled(line.weights) for line in lines]
        bases = [line.base or 0.0 for line in lines]
        # A case's line may give the ranges of only those features that it weighs.
        ranges = beside.respelled({name: ends for line in lines for name, ends in (line.ranges or {}).items()})
        for line, weighed in zip(lines, weights, strict=True):
            given = beside.respelled(line.ranges or {})
            if line.scale != lines[0].scale or any(given.get(name) != ranges.get(name) for name in weighed):
                raise SimEvalsError("Its `ranges` or `scale` differ between cases. Give all the same.")
        panel = LinearModel.of(beside.rows, weights, bases, ranges, scale=lines[0].scale)
        return replace(panel, shared=_is_shared(lines))


class TreeLine(Line):
    nodes: Annotated[list[dict[str, Any]], Field(min_length=1)]

    @classmethod
    def panel(cls, lines: Sequence[Self], beside: Beside) -> Panel:
        if _is_shared(lines):
            return Tree.of(beside.rows, lines[0]._tidied(beside))
        return Tree.of(beside.rows, [line._tidied(beside) for line in lines])

    def _tidied(self, beside: Beside) -> list[dict[str, Any]]:
        """Some programs write every field of every node, with null for those that do not apply."""
        nodes = [{key: value for key, value in node.items() if value is not None} for node in self.nodes]
        for node in nodes:
            if "answer" in node:
                node["answer"] = _leaf_number(node["answer"], beside.settings)
                continue
            for key in ("feature", "threshold", "at_most", "above"):
                if key not in node:
                    raise SimEvalsError(f"The node {node!r:.120} has no `{key}`, and no `answer` to make it a leaf.")
            node["feature"] = beside.respell(str(node["feature"]))
        return nodes


class CounterfactualsLine(Line):
    changes: list[Changes] | Changes  # alternatives, or the one that is shown

    @classmethod
    def panel(cls, lines: Sequence[Self], beside: Beside) -> Panel:
        given = [line.changes if isinstance(line.changes, list) else [line.changes] for line in lines]
        alternatives: list[Any] = [[beside.respelled(changes) for changes in each] for each in given]
        if all(isinstance(line.changes, dict) for line in lines):
            return Counterfactuals.from_changes(beside.rows, [only for (only,) in alternatives])
        return Counterfactuals.alternatives(beside.rows, alternatives)


class ValuesLine(Line):
    values: dict[str, Any]

    @classmethod
    def panel(cls, lines: Sequence[Self], beside: Beside) -> Panel:
        values = pd.DataFrame([line.values for line in lines], beside.rows.index)
        if np.isinf(values.select_dtypes("number").to_numpy(dtype=float)).any():
            raise SimEvalsError("Some values are infinite. Give null for a missing one.")
        return NamedValues(values)


KINDS: dict[str, type[Line]] = {
    "attribution": AttributionLine,
    "importance": ImportanceLine,
    "linear-model": LinearModelLine,
    "tree": TreeLine,
    "counterfactuals": CounterfactualsLine,
    "values": ValuesLine,
}


def _weights(lines: Iterable[ImportanceLine], beside: Beside) -> pd.DataFrame:
    return pd.DataFrame([beside.respelled(line.weights) for line in lines], beside.rows.index, dtype=float).fillna(0.0)


def _leaf_number(answer: Any, settings: ReplaySettings) -> float:
    """A tree whose rise is asked about may give any number."""
    is_class = settings.measure == "accuracy" and settings.question != "predict-change"
    with suppress(TypeError, ValueError):
        if not is_class or 0 <= float(answer) <= 1:
            return float(answer)
    wanted = "0, 1 or a probability of 1" if is_class else "a number"
    raise SimEvalsError(f"A leaf's answer is {answer!r:.80}. Give {wanted}.")


def _is_shared(lines: Sequence[Line]) -> bool:
    return all(line is lines[0] for line in lines)
