"""How well forecasts agree with people."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import hypot, nan

import numpy as np

from simevals.scoring.records import Interval
from simevals.validation.forecasting import Forecast
from simevals.validation.people import Observed
from simevals.validation.replay import Replay

DIFFERENT = 2.1  # standard errors of a difference between two conditions' people
CLOSE = 0.02  # in accuracy, or as a share of the absolute error


@dataclass(frozen=True)
class ConditionRow:
    replay: str
    agent: str
    condition: str
    predicted: float
    predicted_low: float
    predicted_high: float
    people: float
    people_se: float
    measure: str


@dataclass(frozen=True)
class ConditionPair:
    """Two conditions with the same test cases. A positive gain favours `first`."""

    replay: str
    agent: str
    test: str
    first: str
    second: str
    predicted_gain: float
    predicted_gain_low: float
    predicted_gain_high: float
    people_gain: float
    people_differ: bool
    called_different: bool

    @property
    def has_right_sign(self) -> bool:
        return self.predicted_gain * self.people_gain > 0


@dataclass(frozen=True)
class PickRow:
    """Among conditions with the same test cases, some of which differ for people."""

    replay: str
    agent: str
    test: str
    conditions: int
    people_best: list[str]  # the best, and any that do not differ from it
    top_pick: str
    shortlist: list[str]  # the top pick, and any forecast to be within `CLOSE` of it


@dataclass(frozen=True)
class SummaryRow:
    """One agent over all the replays that it could take. docs/replays.md says what each figure is."""

    agent: str
    replays: int
    conditions: int
    covered: int
    accuracy_error: float
    relative_error: float
    differing_pairs: int
    right_signs: int
    found: int
    other_pairs: int
    called_different: int
    choices: int
    best_on_shortlist: int
    best_is_top_pick: int


def condition_rows(
    replay: Replay, agent: str, forecasts: Mapping[str, Forecast], people: Mapping[str, Observed]
) -> Iterator[ConditionRow]:
    for name, forecast in forecasts.items():
        level = Interval.of(forecast.level, forecast.forecaster.bounds)
        observed = people.get(name, Observed(nan, nan, nan))
        figures = level.value, level.low, level.high, observed.mean, observed.standard_error
        yield ConditionRow(replay.name, agent, name, *figures, replay.settings.measure)


def pair_rows(
    replay: Replay, agent: str, forecasts: Mapping[str, Forecast], people: Mapping[str, Observed]
) -> Iterator[ConditionPair]:
    known = [
        condition for condition in replay.settings.conditions if condition.name in forecasts.keys() & people.keys()
    ]
    for first, second in combinations(known, 2):
        if first.test != second.test:
            continue
        gain = forecasts[first.name].gain_over(forecasts[second.name])
        ours, theirs = people[first.name], people[second.name]
        people_gain = theirs.mean - ours.mean if replay.is_number else ours.mean - theirs.mean
        yield ConditionPair(
            replay=replay.name,
            agent=agent,
            test=first.test,
            first=first.name,
            second=second.name,
            predicted_gain=gain.value,
            predicted_gain_low=gain.low,
            predicted_gain_high=gain.high,
            people_gain=people_gain,
            people_differ=abs(people_gain) > DIFFERENT * hypot(ours.standard_error, theirs.standard_error),
            called_different=not gain.low <= 0 <= gain.high,
        )


def pick_rows(pairs: Sequence[ConditionPair], forecasts: Mapping[str, Forecast]) -> Iterator[PickRow]:
    """From the pairs and forecasts of one replay and one agent."""
    for test in dict.fromkeys(pair.test for pair in pairs if pair.people_differ):
        rivals = [pair for pair in pairs if pair.test == test]
        people_best = _best_and_tied(
            [(pair.first, pair.second, pair.people_gain, pair.people_differ) for pair in rivals]
        )
        some = forecasts[rivals[0].first]
        close = CLOSE * some.forecaster.unit(some.scores)
        shortlist = _best_and_tied(
            [(pair.first, pair.second, pair.predicted_gain, abs(pair.predicted_gain) > close) for pair in rivals]
        )
        count = len({name for pair in rivals for name in (pair.first, pair.second)})
        yield PickRow(rivals[0].replay, rivals[0].agent, test, count, people_best, shortlist[0], shortlist)


def _best_and_tied(comparisons: Sequence[tuple[str, str, float, bool]]) -> list[str]:
    """Each comparison is two names, the first's gain, and whether they differ. The best comes first."""
    totals: dict[str, float] = {}
    for first, second, gain, _ in comparisons:
        totals[first] = totals.get(first, 0.0) + gain
        totals[second] = totals.get(second, 0.0) - gain
    best, *rest = sorted(totals, key=lambda name: -totals[name])
    beaten = {name for *names, _, differ in comparisons if differ and best in names for name in names}
    return [best, *(name for name in rest if name not in beaten)]


def summarise(
    agent: str, conditions: Sequence[ConditionRow], pairs: Sequence[ConditionPair], picks: Sequence[PickRow]
) -> SummaryRow:
    known = [row for row in conditions if row.agent == agent and not np.isnan(row.people)]
    differing = [pair for pair in pairs if pair.agent == agent and pair.people_differ]
    others = [pair for pair in pairs if pair.agent == agent and not pair.people_differ]
    choices = [pick for pick in picks if pick.agent == agent]
    accuracies = [row for row in known if row.measure == "accuracy"]
    errors = [row for row in known if row.measure != "accuracy" and row.people > 0]
    return SummaryRow(
        agent=agent,
        replays=len({row.replay for row in known}),
        conditions=len(known),
        covered=sum(row.predicted_low <= row.people <= row.predicted_high for row in known),
        accuracy_error=_mean([abs(row.predicted - row.people) for row in accuracies]),
        relative_error=_mean([abs(row.predicted / row.people - 1) for row in errors]),
        differing_pairs=len(differing),
        right_signs=sum(pair.has_right_sign for pair in differing),
        found=sum(pair.has_right_sign and pair.called_different for pair in differing),
        other_pairs=len(others),
        called_different=sum(pair.called_different for pair in others),
        choices=len(choices),
        best_on_shortlist=sum(not set(pick.shortlist).isdisjoint(pick.people_best) for pick in choices),
        best_is_top_pick=sum(pick.top_pick in pick.people_best for pick in choices),
    )


def _mean(values: Sequence[float]) -> float:
    return float(np.mean(values)) if values else nan
