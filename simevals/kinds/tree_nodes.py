"""The nodes of one small tree for each case, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, blaming, listing

NOWHERE = -1
MOST_NODES = 63  # 32 leaves, which is more than anyone can read on one screen
_LINKS = ("at_most", "above", "missing")
_ADVICE = "Give a leaf an `answer`, and any other node a `feature`, a `threshold`, and the nodes `at_most` and `above`."


@dataclass(frozen=True)
class TreeNodes:
    """Each array is (cases, nodes). The root is first, and a question comes before the questions below it."""

    terms: list[str]  # each `feature` or `feature=level` that is asked about
    asks: np.ndarray  # a position in `terms`, or NOWHERE for a leaf
    threshold: np.ndarray
    at_most: np.ndarray
    above: np.ndarray
    missing: np.ndarray
    answer: np.ndarray  # numbers, or objects for the names of classes

    @classmethod
    def parse(cls, trees: Sequence[Sequence[Mapping[str, Any]]]) -> Self:
        with blaming("Reading a tree", _ADVICE):
            return cls.from_frame(pd.DataFrame([_columns(tree) for tree in trees]))

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        """Columns are `NODE/PART`. Those that no tree needs may be absent."""
        prefixes = [name.partition("/")[0] for name in frame.columns]
        count = 1 + max(int(prefix) for prefix in prefixes if prefix.isdigit())

        def part(name: str) -> pd.DataFrame:
            return frame.reindex(columns=[f"{node}/{name}" for node in range(count)])

        asks, terms = pd.factorize(part("feature").to_numpy(dtype=object).ravel())
        links = [np.nan_to_num(part(name).to_numpy(dtype=float), nan=NOWHERE).astype(int) for name in _LINKS]
        at_most, above, missing = links
        answer = part("class").to_numpy(dtype=object)
        if pd.isna(answer).all():
            answer = part("number").to_numpy(dtype=float)
        elif part("number").notna().any(axis=None):
            raise SimEvalsError("Some leaves give a number and others a class. Give them all the same sort of answer.")
        threshold = part("threshold").to_numpy(dtype=float)
        return cls(list(terms), asks.reshape(-1, count), threshold, at_most, above, missing, answer)

    def frame(self) -> pd.DataFrame:
        names = np.array([*self.terms, None], dtype=object)[self.asks]
        links = {name: np.where(getattr(self, name) == NOWHERE, np.nan, getattr(self, name)) for name in _LINKS}
        answers = {"class" if self.answer.dtype == object else "number": self.answer}
        parts = {"feature": names, "threshold": self.threshold, **links, **answers}
        columns = {
            f"{node}/{name}": pd.array(cells[:, node], dtype="str") if cells.dtype == object else cells[:, node]
            for node in range(self.asks.shape[1])
            for name, cells in parts.items()
            if node == 0 or pd.notna(cells[:, node]).any()
        }
        # Leaves that are hidden have nothing else to show that they exist.
        return pd.DataFrame(columns | {f"{self.asks.shape[1] - 1}/threshold": self.threshold[:, -1]})

    def depths(self) -> np.ndarray:
        """How many questions lie above each node. Infinite for a node that is not in the case's tree."""
        depths = np.full(self.asks.shape, np.inf)
        depths[:, 0] = 0
        for node in range(self.asks.shape[1]):
            cases = np.flatnonzero(self.asks[:, node] != NOWHERE)
            for child in (self.at_most, self.above):
                depths[cases, child[cases, node]] = depths[cases, node] + 1
        return depths

    def effects(self) -> np.ndarray:
        """(cases, nodes, answers): how far the leaves above a threshold differ from the rest, in number or class."""
        if self.answer.dtype == object:
            classes = pd.unique(self.answer[pd.notna(self.answer)])
            means = (self.answer[..., None] == classes[1 if len(classes) == 2 else 0 :]).astype(float)
        else:
            means = self.answer[..., None].copy()
        effects = np.full(means.shape, np.nan)
        for node in reversed(range(self.asks.shape[1])):
            cases = np.flatnonzero(self.asks[:, node] != NOWHERE)
            low, high = (means[cases, child[cases, node]] for child in (self.at_most, self.above))
            means[cases, node] = (low + high) / 2
            effects[cases, node] = high - low
        return effects

    def without(self, terms: Sequence[str]) -> Self:
        """Questions about these become leaves with no answer, and what lay below them is erased."""
        is_cut = np.isin(self.asks, [self.terms.index(term) for term in terms])
        erased = is_cut | np.isinf(replace(self, asks=np.where(is_cut, NOWHERE, self.asks)).depths())
        links: dict[str, Any] = {name: np.where(erased, NOWHERE, getattr(self, name)) for name in ("asks", *_LINKS)}
        cells: dict[str, Any] = {
            name: np.where(erased, np.nan, getattr(self, name)) for name in ("threshold", "answer")
        }
        return replace(self, **links, **cells)

    def with_leaves_shuffled(self, rng: np.random.Generator) -> Self:
        is_leaf = (self.asks == NOWHERE) & np.isfinite(self.depths())
        in_order = np.argsort(~is_leaf, axis=1, kind="stable")
        shuffled = np.argsort(np.where(is_leaf, rng.random(is_leaf.shape), 1.0), axis=1, kind="stable")
        moved = np.empty_like(in_order)
        np.put_along_axis(moved, in_order, shuffled, axis=1)
        links = {name: getattr(self, name) for name in _LINKS}
        relinked: dict[str, Any] = {
            name: np.where(link == NOWHERE, NOWHERE, np.take_along_axis(moved, link, axis=1))
            for name, link in links.items()
        }
        return replace(self, **relinked)


def _columns(tree: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """One tree's row, with the questions numbered from the top and the leaves after them."""
    if not 0 < len(tree) <= MOST_NODES:
        raise SimEvalsError(f"A tree has {len(tree):,} nodes. One that is shown to people has 1 to {MOST_NODES}.")
    by_number = {node.get("node", position): node for position, node in enumerate(tree)}
    children = [node[side] for node in tree if "answer" not in node for side in ("at_most", "above")]
    if unknown := [child for child in children if child not in by_number]:
        raise SimEvalsError(f"A tree points to the nodes {listing(unknown)}, which it does not have.")
    order = [number for number in by_number if number not in children][:1]
    for number in order:
        if "answer" not in by_number[number] and len(order) <= len(tree):
            order += [by_number[number]["at_most"], by_number[number]["above"]]
    if not len(order) == len(set(order)) == len(tree):
        raise SimEvalsError("A tree's nodes do not form a tree. Give one root, and one path to every other node.")
    order.sort(key=lambda number: "answer" in by_number[number])
    columns: dict[str, Any] = {}
    for position, number in enumerate(order):
        parts = _leaf(by_number[number]) if "answer" in by_number[number] else _question(by_number[number], order)
        columns |= {f"{position}/{name}": value for name, value in parts.items()}
    return columns


def _leaf(node: Mapping[str, Any]) -> dict[str, Any]:
    answer = node["answer"]
    if isinstance(answer, str | bool | np.bool_):
        return {"class": str(answer)}
    if not (isinstance(answer, Real) and isfinite(answer)):
        raise SimEvalsError(f"A leaf's answer is {answer!r}. Give a class's name or a finite number.")
    return {"number": float(answer)}


def _question(node: Mapping[str, Any], order: list[Any]) -> dict[str, Any]:
    if not isfinite(node["threshold"]):
        raise SimEvalsError(f"A tree compares {node['feature']!r} with {node['threshold']}. Give a finite threshold.")
    if "missing" in node and node["missing"] not in (node["at_most"], node["above"]):
        raise SimEvalsError("A node's `missing` should be the same node as its `at_most` or its `above`.")
    links = {name: order.index(node[name]) for name in _LINKS if name in node}
    return {"feature": str(node["feature"]), "threshold": float(node["threshold"]), **links}
