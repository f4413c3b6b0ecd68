"""Small synthetic studies whose truth is known, run through the public API with default settings."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import simevals
from simevals.core import LabelType
from simevals.core.task import Ask
from simevals.data.segments import sentences, words
from simevals_tasks.matching.synthetic import summarised_papers

COLUMNS = 8


@dataclass
class World:
    """`score` is a decent but imperfect model of the label, and `hidden` holds causes that no column records."""

    data: pd.DataFrame
    labels: np.ndarray
    score: np.ndarray
    hidden: np.ndarray
    arms: dict[str, Any] = field(default_factory=dict)
    groups: np.ndarray | None = None
    sample: int | None = None  # agents see this many cases, weighted back to all
    label_type: LabelType | None = None

    def run(self, **settings: Any) -> simevals.Result:
        if self.sample is None:
            return simevals.evaluate(
                self.data,
                self.labels,
                self.arms,
                groups=self.groups,
                score=self.score,
                label_type=self.label_type,
                **settings,
            )
        table = self.data.assign(label=self.labels, score=self.score)
        task = simevals.Task(cases=table, label="label", score="score", train_share=0, max_cases=self.sample)
        explainers = [{"name": looking_up(values), "as": name} for name, values in self.arms.items()]
        return simevals.run(task, explainers=explainers, **settings)


def looking_up(values: np.ndarray) -> Callable[..., simevals.NamedValues]:
    return lambda cases, context: simevals.NamedValues(pd.DataFrame(values).loc[cases.index])


@dataclass
class Matching:
    """A synthetic corpus, with highlights that know nothing of the query."""

    papers: pd.DataFrame

    def run(self, **settings: Any) -> simevals.Result:
        task = simevals.get_task("paper-matching", data=self.papers, encoder="lsa", cases=400)
        return simevals.run(task, explainers=["random", some_sentence, some_words], **settings)


def some_sentence(cases: Any, context: simevals.Context) -> simevals.Highlight:
    """Always the same for a document, and so its fingerprint."""

    def mark(query: str, document: str) -> list[tuple[int, int, float]]:
        spans = sentences(document)
        return [(*spans[context.rng.integers(len(spans))], context.rng.random())]

    marks = {document: mark("", document) for _, document in cases.pairs()}
    return simevals.Highlight.by_pair(cases, lambda query, document: marks[document])


def some_words(cases: Any, context: simevals.Context) -> simevals.Highlight:
    """More of them in a longer document."""

    def mark(query: str, document: str) -> list[tuple[int, int, float]]:
        return [(word.start, word.end, 1.0) for word in words(document) if context.rng.random() < 0.1]

    return simevals.Highlight.by_pair(cases, mark)


def world(
    rng: np.random.Generator, cases: int, hidden_effects: tuple[float, ...] = (), shift: float | np.ndarray = 0.0
) -> World:
    x = rng.normal(size=(cases, COLUMNS))
    hidden = rng.normal(size=(cases, len(hidden_effects)))
    log_odds = x[:, :4] @ [0.9, -0.6, 0.4, 0.2] + 0.3 * x[:, 0] * x[:, 4] + hidden @ hidden_effects + shift
    score = expit(x[:, :3] @ [0.8, -0.7, 0.3] + np.mean(shift))
    return World(pd.DataFrame(x).add_prefix("x"), (rng.random(cases) < expit(log_odds)).astype(int), score, hidden)


def with_arms(made: World, arm: Callable[[int], Any], count: int = 5) -> World:
    made.arms = {f"arm{index}": arm(index) for index in range(count)}
    return made


def noise(rng: np.random.Generator, cases: int = 1000) -> World:
    return with_arms(world(rng, cases), lambda _: rng.normal(size=(cases, 4)))


def few_cases(rng: np.random.Generator) -> World:
    return noise(rng, 300)


def copied_columns(rng: np.random.Generator) -> World:
    made = world(rng, 1000)
    return with_arms(made, lambda index: made.data.to_numpy()[:, index : index + 4])


def restated_score(rng: np.random.Generator) -> World:
    """About 2% positives."""
    made = world(rng, 2500, shift=-4.6)
    log_odds = logit(made.score)[:, None]
    forms = [
        log_odds,
        expit(log_odds),
        log_odds * rng.dirichlet(np.ones(4), 2500),
        np.exp(log_odds),
        log_odds.argsort(0).argsort(0),
    ]
    return with_arms(made, forms.__getitem__)


def identified_groups(rng: np.random.Generator) -> World:
    """Groups differ in their label rates, and each explanation is a group's fingerprint."""
    groups = np.repeat(np.arange(100), 10)
    made = world(rng, 1000, shift=rng.normal(0, 1.5, 100)[groups])
    made.groups = groups
    return with_arms(made, lambda _: rng.normal(size=(100, 4))[groups])


def duplicated_records(rng: np.random.Generator) -> World:
    """Each explanation is a record's fingerprint, and no group is named."""
    made = noise(rng, 300)
    rows = rng.integers(300, size=1000)
    arms = {name: values[rows] for name, values in made.arms.items()}
    return World(
        made.data.iloc[rows].reset_index(drop=True), made.labels[rows], made.score[rows], made.hidden[rows], arms
    )


def near_copies(rng: np.random.Generator) -> World:
    """Each of 150 records recurs with a little noise, no group is named, and each explanation scrambles the row."""
    records = world(rng, 150)
    rows = rng.integers(150, size=1000)
    jitter = rng.choice([0.003, 0.01, 0.03, 0.1])
    data = records.data.iloc[rows].reset_index(drop=True) + jitter * rng.normal(size=(1000, COLUMNS))
    made = World(data, records.labels[rows], records.score[rows], records.hidden[rows])
    return with_arms(made, lambda _: np.sin(data.to_numpy() @ rng.normal(size=(COLUMNS, 6))))


def weighted_noise(rng: np.random.Generator) -> World:
    """1,000 of 10,000 cases, 4% of them positive."""
    made = replace(world(rng, 10_000, shift=-3.8), sample=1000)
    return with_arms(made, lambda _: rng.normal(size=(10_000, 4)))


def as_sets(members: np.ndarray) -> simevals.Sets:
    """`members` is (cases, members, values)."""
    cases, size, width = members.shape
    values = simevals.NamedValues(pd.DataFrame(members.reshape(-1, width)))
    return simevals.Sets(pd.DataFrame(index=range(cases)), values, np.arange(cases * size).reshape(cases, size))


def noisy_sets(rng: np.random.Generator) -> World:
    return with_arms(world(rng, 1000), lambda _: as_sets(rng.normal(size=(1000, 4, 2))), count=3)


def matching(rng: np.random.Generator) -> Matching:
    return Matching(summarised_papers(rng, 300))


@dataclass
class Controls:
    """A fitted model, explained by random weights on its own features and on made-up ones."""

    made: World
    ask: Ask = "outcome"

    def run(self, **settings: Any) -> simevals.Result:
        table = self.made.data.assign(label=self.made.labels)
        task = simevals.Task(cases=table, label="label", model="logistic", ask=self.ask)
        return simevals.run(task, explainers=["random", "irrelevant"], **settings)


def random_weights(rng: np.random.Generator) -> Controls:
    return Controls(world(rng, 1200))


def random_weights_unscored(rng: np.random.Generator) -> Controls:
    """The question is what the model says, so the weights are all that there is to go by."""
    return Controls(world(rng, 1200), "model-output")


def with_hints(made: World, rng: np.random.Generator) -> World:
    """Each arm reveals one hidden cause, among three columns of noise."""
    cases, causes = made.hidden.shape
    return with_arms(made, lambda index: np.c_[made.hidden[:, index], rng.normal(size=(cases, 3))], causes)


def informative(rng: np.random.Generator, cases: int, effects: tuple[float, ...]) -> World:
    return with_hints(world(rng, cases, effects), rng)


def equal_arms(rng: np.random.Generator) -> World:
    return informative(rng, 2000, (0.5, 0.5))


def close_arms(rng: np.random.Generator) -> World:
    """The first arm is the best."""
    return informative(rng, 2000, (0.65, 0.6, 0.55))


def faint_arms(rng: np.random.Generator) -> World:
    """As `close_arms`, but each arm is on the edge of being detected."""
    return informative(rng, 1000, (0.5, 0.45, 0.4))


def faint_and_useless(rng: np.random.Generator) -> World:
    """As `faint_arms`, but only the first arm tells anything."""
    return informative(rng, 1000, (0.5, 0.0, 0.0))


def one_arm(rng: np.random.Generator) -> World:
    """The hidden cause holds 0.030 bits, by numerical integration."""
    return informative(rng, 2000, (0.475,))


def small_arm(rng: np.random.Generator) -> World:
    """The hidden cause holds about half the margin, and there are enough cases to find it."""
    return informative(rng, 6000, (0.27,))


def weighted_arm(rng: np.random.Generator) -> World:
    return replace(with_hints(world(rng, 10_000, (0.9,), shift=-3.8), rng), sample=1000)


def telling_sets(rng: np.random.Generator) -> World:
    """Each member of a set is a noisy reading of the hidden cause."""
    made = world(rng, 1000, (0.8,))
    return with_arms(made, lambda _: as_sets(made.hidden[:, None] + rng.normal(size=(1000, 4, 2))), count=1)


USELESS = [
    noise, copied_columns, restated_score, few_cases, identified_groups, duplicated_records, near_copies,
    weighted_noise, noisy_sets, matching, random_weights, random_weights_unscored,
]  # fmt: skip
INFORMATIVE = [equal_arms, close_arms, faint_arms, faint_and_useless, one_arm, small_arm, weighted_arm, telling_sets]
SCENARIOS = {scenario.__name__: scenario for scenario in USELESS + INFORMATIVE}
