"""A replay's `explanations.jsonl`, as the ordinary kinds."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, blaming, listing, suggestion
from simevals.core.panel import Panel, as_text
from simevals.kinds.attribution import Attribution
from simevals.kinds.counterfactuals import Counterfactuals
from simevals.kinds.linear_model import LinearModel
from simevals.kinds.named_values import NamedValues
from simevals.kinds.tree import Tree

EXPLANATIONS_FILE = "explanations.jsonl"
_BASE_BAR = "(base)"

Line = Mapping[str, Any]
LinesByCase = dict[str | None, Line]  # None holds a line for all cases


def read_lines(folder: Path) -> dict[str, LinesByCase]:
    """By explanation. A replay that shows none needs no file."""
    path = folder / EXPLANATIONS_FILE
    lines: dict[str, LinesByCase] = defaultdict(dict)
    if not path.exists():
        return {}
    with blaming(f"Reading {EXPLANATIONS_FILE}", "It should be in UTF-8."):
        texts = path.read_text(encoding="utf-8-sig").split("\n")
    for number, text in enumerate(texts, start=1):
        if not text.strip():
            continue
        with blaming(f"Reading line {number:,} of {EXPLANATIONS_FILE}", "Each needs `explanation`, `case` and `kind`."):
            line = json.loads(text)
            name, case, _ = str(line["explanation"]), line["case"], line["kind"]
        case = None if case is None else case_name(case)
        if case in lines[name]:
            raise SimEvalsError(f"{EXPLANATIONS_FILE} has two lines of {name!r} for the case {case!r}. Keep one.")
        lines[name][case] = line
    return dict(lines)


def case_name(case: object) -> str:
    """The same for 7, 7.0 and "7", since a table and JSON spell an id differently."""
    return str(int(case)) if isinstance(case, float) and case.is_integer() else as_text(case).strip()


def explained_cases(by_case: LinesByCase, cases: pd.Index) -> np.ndarray:
    return np.full(len(cases), True) if None in by_case else cases.isin(list(by_case))


def panel_of(name: str, by_case: LinesByCase, rows: pd.DataFrame) -> Panel:
    """`rows` are indexed by case. One without a line, which only the pool may have, borrows the first case's."""
    stand_in = by_case.get(None) or next(iter(by_case.values()))
    lines = [by_case.get(case, stand_in) for case in rows.index]
    kinds = {str(line["kind"]) for line in by_case.values()}
    if len(kinds) > 1:
        raise SimEvalsError(f"The explanation {name!r} is of several kinds ({listing(sorted(kinds))}). Give it one.")
    (kind,) = kinds
    if kind not in _READERS:
        raise SimEvalsError(f"The explanation {name!r} is of the unknown kind {kind!r}. {suggestion(kind, _READERS)}")
    with blaming(f"Reading the explanation {name!r}", f"Check the fields of the kind {kind!r}."):
        return _READERS[kind](lines, rows)


def _weights(lines: Sequence[Line], rows: pd.DataFrame) -> pd.DataFrame:
    weights = pd.DataFrame([line["weights"] for line in lines], rows.index, dtype=float)
    if not np.isfinite(weights.fillna(0.0)).all(axis=None):
        raise SimEvalsError("Some weights are infinite. Give finite numbers.")
    return weights.fillna(0.0)


def _attribution(lines: Sequence[Line], rows: pd.DataFrame) -> Panel:
    """People saw a base, where there is one, as one more bar."""
    weights = _weights(lines, rows)
    if any(line.get("base") for line in lines):
        weights[_BASE_BAR] = [float(line.get("base") or 0) for line in lines]
    return Attribution(weights)


def _importance(lines: Sequence[Line], rows: pd.DataFrame) -> Panel:
    return Attribution(_weights(lines, rows).abs(), signed=False)


def _linear_model(lines: Sequence[Line], rows: pd.DataFrame) -> Panel:
    ranges = lines[0].get("ranges")
    if any(line.get("ranges") != ranges for line in lines):
        raise SimEvalsError("A linear model's `ranges` differ between cases. Give all the same.")
    bases = [line.get("base") or 0.0 for line in lines]
    panel = LinearModel.of(rows, [line["weights"] for line in lines], bases, ranges)
    return replace(panel, shared=_is_shared(lines))


def _tree(lines: Sequence[Line], rows: pd.DataFrame) -> Panel:
    return Tree.of(rows, lines[0]["nodes"] if _is_shared(lines) else [line["nodes"] for line in lines])


def _counterfactuals(lines: Sequence[Line], rows: pd.DataFrame) -> Panel:
    return Counterfactuals.alternatives(rows, [line["changes"] for line in lines])


def _values(lines: Sequence[Line], rows: pd.DataFrame) -> Panel:
    return NamedValues(pd.DataFrame([line["values"] for line in lines], rows.index))


def _is_shared(lines: Sequence[Line]) -> bool:
    return all(line is lines[0] for line in lines)


_READERS: dict[str, Callable[[Sequence[Line], pd.DataFrame], Panel]] = {
    "attribution": _attribution,
    "importance": _importance,
    "linear-model": _linear_model,
    "tree": _tree,
    "counterfactuals": _counterfactuals,
    "values": _values,
}
