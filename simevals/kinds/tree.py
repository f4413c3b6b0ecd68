"""A small decision tree, which the reader follows from the top."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from simevals.core.blocks import Branching, Card
from simevals.core.face_value import Answers, FaceValue, positive_place
from simevals.core.panel import Feature
from simevals.core.screen import Screen
from simevals.core.values import as_text, round_significant
from simevals.core.view import View
from simevals.data.columns import column_type
from simevals.kinds.shown_model import ShownModel, Term, features_read, require_one_each, with_case_values
from simevals.kinds.table import encode_column
from simevals.kinds.tree_nodes import NOWHERE, TreeNodes

Nodes = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Walk:
    """Where each case's tree leads. An answer is missing where a hidden or missing value stops the reader."""

    answers: np.ndarray
    leaves: np.ndarray  # the node at which the reader stops
    steps: np.ndarray  # how many questions are answered on the way
    after_wrong_turn: np.ndarray  # (cases, most steps): the answer if that one step goes the wrong way


@dataclass(frozen=True, eq=False)
class Tree(ShownModel):
    """A decision tree, for all the cases or for each. Its leaves give a class's name or a number.

    >>> nodes = [
    ...     {"node": 0, "feature": "age", "threshold": 30, "at_most": 1, "above": 2},
    ...     {"node": 1, "answer": "refuse"},
    ...     {"node": 2, "answer": "approve"},
    ... ]
    >>> Tree.of(pd.DataFrame({"age": [25, 60]}), nodes).follow().answers.tolist()
    ['refuse', 'approve']
    """

    @classmethod
    def of(cls, rows: pd.DataFrame, nodes: Nodes | Sequence[Nodes], *, method: str = "") -> Self:
        """
        Args:
            rows: The cases.
            nodes: The tree's nodes, or a list of trees, one for each case. Each node has a number, `node`, which is
                its position by default. A leaf has an `answer`. Any other has a `feature` (or `feature=level`, read as
                0 or 1), a `threshold`, the nodes `at_most` and `above`, and optionally which of those two takes a
                `missing` value.
            method: How the tree was made, for the report.
        """
        shared = len(nodes) == 0 or isinstance(nodes[0], Mapping)
        trees: Sequence[Any] = [nodes] if shared else nodes
        if not shared:
            require_one_each(trees, rows, "trees")
        parsed = TreeNodes.parse(trees)
        used = features_read([Term.named(name, rows.columns) for name in parsed.terms], rows)
        return cls(with_case_values(parsed.frame(), used), list(used.columns), method, shared)

    @property
    def nodes(self) -> TreeNodes:
        return TreeNodes.from_frame(self.values)

    def follow(self, rows: pd.DataFrame | None = None) -> Walk:
        """Apply each case's tree to its row. `rows` has one for each case, and is the cases' own by default."""
        rows = self.rows if rows is None else rows
        require_one_each(range(len(self.values)), rows, "trees")
        nodes = self.nodes
        cases = np.arange(len(rows))
        numbers = np.full(nodes.asks.shape, np.nan)
        for position, name in enumerate(nodes.terms):
            numbers = np.where(nodes.asks == position, Term.named(name, self.features).read(rows)[:, None], numbers)
        right_turn = np.where(numbers <= nodes.threshold, nodes.at_most, nodes.above)
        right_turn = np.where(np.isnan(numbers), nodes.missing, right_turn)
        wrong_turn = np.where(right_turn == nodes.at_most, nodes.above, nodes.at_most)

        def walk(start: np.ndarray) -> list[np.ndarray]:
            path = [start]
            while (right_turn[cases, path[-1]] != NOWHERE).any():
                following = right_turn[cases, path[-1]]
                path.append(np.where(following == NOWHERE, path[-1], following))
            return path

        path = walk(np.zeros(len(cases), dtype=int))
        steps = (np.diff(path, axis=0) != 0).sum(axis=0)
        mistaken = np.empty((len(cases), len(path) - 1), dtype=nodes.answer.dtype)
        for step, node in enumerate(path[:-1]):
            start = np.where(step < steps, wrong_turn[cases, node], node)
            mistaken[:, step] = nodes.answer[cases, walk(start)[-1]]
        return Walk(nodes.answer[cases, path[-1]], path[-1], steps, mistaken)

    def limited(self, view: View) -> Self:
        """A question about a hidden feature is cut off, with all below it. `top_k` does not shorten a tree."""
        hidden = view.hidden_among(self.features)
        nodes = self.nodes
        nodes = nodes.without([name for name in nodes.terms if Term.named(name, self.features).feature in hidden])
        if nodes.answer.dtype != object:
            nodes = replace(nodes, answer=round_significant(nodes.answer, view.digits))
        return self._with(nodes, self.rows.drop(columns=hidden))

    def encode(self) -> list[Feature]:
        """What the tree makes of each feature, and what a reader could work out: the leaf reached, and its answer."""
        nodes, features = self.nodes, []
        cases = np.arange(len(self.values))
        depths = nodes.depths()
        effects = nodes.effects()
        for position, name in enumerate(nodes.terms):
            item = Term.named(name, self.features).feature
            asked = nodes.asks == position
            first = np.where(asked, depths, np.inf).argmin(axis=1)
            is_used = asked.any(axis=1)
            measures = [depths[cases, first], nodes.threshold[cases, first], *effects[cases, first].T]
            features.append(Feature(is_used, item, indicator=True))
            features += [Feature(np.where(is_used, measure, np.nan), item) for measure in measures]
        if self.applied:
            route = self.follow()
            features += [replace(feature, item=None) for feature in encode_column(pd.Series(route.answers))]
            features += [Feature(route.leaves == leaf, indicator=True) for leaf in np.unique(route.leaves)]
        return features

    def placebo(self, donors: np.ndarray, rng: np.random.Generator) -> Self:
        """Another case's tree may be the very same, so its leaves are also shuffled, case by case."""
        dealt = self._dealt(donors)
        return dealt._with(dealt.nodes.with_leaves_shuffled(rng), dealt.rows) if self.applied else dealt

    def draw(self, case: int) -> list[tuple[str, str]]:
        def rules(node: Branching, turns: list[str]) -> list[tuple[str, str]]:
            if not node.branches:
                return [(", ".join(turns) or "always", node.text)]
            return [rule for turn, branch in node.branches for rule in rules(branch, [*turns, f"{node.text} {turn}"])]

        return rules(self.take(np.array([case]))._branching({}), [])

    def card(self, screen: Screen) -> Card:
        """The way through is left to the reader."""
        estimate = "the model's answer" if self.nodes.answer.dtype == object else self._score_in_words(screen)
        note = f"Start at the top, and answer each question for the case. The box that you reach estimates {estimate}."
        return Card.explanation(self._branching(self._class_names(screen)), note=note)

    def _branching(self, answers: Mapping[str, str]) -> Branching:
        """The first case's tree, in words."""
        nodes, rows = self.nodes, self.rows

        def from_node(node: int) -> Branching:
            if nodes.asks[0, node] == NOWHERE:
                answer = nodes.answer[0, node]
                text = "not shown" if pd.isna(answer) else as_text(answer)
                return Branching(text if self.score_for else answers.get(text, text))
            term = Term.named(nodes.terms[nodes.asks[0, node]], self.features)
            threshold = nodes.threshold[0, node]
            low, high = nodes.at_most[0, node], nodes.above[0, node]
            if term.level is not None and 0 <= threshold < 1:
                return Branching(f"{term.feature} is {term.level}?", [("no", from_node(low)), ("yes", from_node(high))])
            turns = {low: "no", high: "yes"}
            if self.applied and nodes.missing[0, node] in turns and pd.isna(rows[term.feature].iloc[0]):
                turns[nodes.missing[0, node]] += ", or missing"
            question = f"{term} above {_in_units_of(rows[term.feature], threshold)}?"
            return Branching(question, [(turn, from_node(child)) for child, turn in turns.items()])

        return from_node(0)

    def salience(self) -> pd.DataFrame:
        """Features asked about near the top stand out most."""
        nodes = self.nodes
        prominence = 0.5 ** nodes.depths()
        salience: dict[Hashable, np.ndarray] = {name: np.zeros(len(self.values)) for name in self.features}
        for position, name in enumerate(nodes.terms):
            salience[Term.named(name, self.features).feature] += np.where(nodes.asks == position, prominence, 0).sum(1)
        return pd.DataFrame(salience, self.values.index)

    def face_value(self, answers: Answers, rows: pd.DataFrame | None = None) -> FaceValue | None:
        """The leaf's answer, reached with a step for each question. A leaf's number for a class is a probability."""
        if not self.applied:
            return None
        route = self.follow(rows)
        is_reached = pd.notna(route.answers)
        if route.answers.dtype == object:
            votes = pd.Index(answers or []).get_indexer(route.answers)
            return FaceValue(is_reached[:, None].astype(float), votes[:, None], route.steps)
        if answers is None:
            return FaceValue(route.answers[:, None], steps=route.steps) if is_reached.all() else None
        return FaceValue(np.nan_to_num(route.answers - 0.5)[:, None], positive_place(answers), route.steps)

    def side_channels(self) -> dict[str, np.ndarray]:
        return {"selection": self.salience().to_numpy() > 0} if self.features else {}

    def _with(self, nodes: TreeNodes, rows: pd.DataFrame) -> Self:
        return replace(self, values=with_case_values(nodes.frame(), rows), features=list(rows.columns))


def _in_units_of(values: pd.Series, threshold: float) -> str:
    match column_type(values):
        case "date":
            return str(pd.Timestamp(threshold, unit="D").floor("s")).removesuffix(" 00:00:00")
        case "duration":
            return str(pd.Timedelta(seconds=threshold))
    return f"{threshold:.15g}"
