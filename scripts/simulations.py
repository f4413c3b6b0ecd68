"""Small synthetic studies whose truth is known, run through the public API with default settings."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import simevals

COLUMNS = 8


@dataclass
class World:
    """`score` is a decent but imperfect model of the label, and `hidden` holds causes that no column records."""

    data: pd.DataFrame
    labels: np.ndarray
    score: np.ndarray
    hidden: np.ndarray
    arms: dict[str, np.ndarray] = field(default_factory=dict)
    groups: np.ndarray | None = None

    def evaluate(self, **settings: object) -> simevals.Result:
        return simevals.evaluate(self.data, self.labels, self.arms, groups=self.groups, score=self.score, **settings)


def world(
    rng: np.random.Generator, cases: int, hidden_effects: tuple[float, ...] = (), shift: float | np.ndarray = 0.0
) -> World:
    x, hidden = rng.normal(size=(cases, COLUMNS)), rng.normal(size=(cases, len(hidden_effects)))
    log_odds = x[:, :4] @ [0.9, -0.6, 0.4, 0.2] + 0.3 * x[:, 0] * x[:, 4] + hidden @ hidden_effects + shift
    score = expit(x[:, :3] @ [0.8, -0.7, 0.3] + np.mean(shift))
    return World(pd.DataFrame(x).add_prefix("x"), (rng.random(cases) < expit(log_odds)).astype(int), score, hidden)


def with_arms(made: World, arm: Callable[[int], np.ndarray], count: int = 5) -> World:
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
    made, rows = noise(rng, 300), rng.integers(300, size=1000)
    arms = {name: values[rows] for name, values in made.arms.items()}
    return World(
        made.data.iloc[rows].reset_index(drop=True), made.labels[rows], made.score[rows], made.hidden[rows], arms
    )


def informative(rng: np.random.Generator, cases: int, effects: tuple[float, ...]) -> World:
    """Each arm reveals one hidden cause, among three columns of noise."""
    made = world(rng, cases, effects)
    return with_arms(made, lambda index: np.c_[made.hidden[:, index], rng.normal(size=(cases, 3))], len(effects))


def equal_arms(rng: np.random.Generator) -> World:
    return informative(rng, 2000, (0.5, 0.5))


def close_arms(rng: np.random.Generator) -> World:
    """The first arm is the best."""
    return informative(rng, 2000, (0.65, 0.6, 0.55))


def faint_arms(rng: np.random.Generator) -> World:
    """As `close_arms`, but each arm is on the edge of being detected."""
    return informative(rng, 1000, (0.5, 0.45, 0.4))


def one_arm(rng: np.random.Generator) -> World:
    """The hidden cause holds 0.030 bits, by numerical integration."""
    return informative(rng, 2000, (0.475,))


USELESS = [noise, copied_columns, restated_score, few_cases, identified_groups, duplicated_records]
INFORMATIVE = [equal_arms, close_arms, faint_arms, one_arm]
SCENARIOS = {scenario.__name__: scenario for scenario in USELESS + INFORMATIVE}
