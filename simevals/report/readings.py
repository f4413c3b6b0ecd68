"""The two readings of a result: what simulated people get out of an arm, and what a trained agent could."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from simevals.core.errors import SimEvalsError, suggestion
from simevals.results.facts import Protocol

if TYPE_CHECKING:
    from simevals.results.result import Result

USE = "Use: what people are forecast to get out of it"
INFORMATION = "Information: what could be got out of it, in bits"
METRIC_NAMES = {
    "auc": "AUC",
    "pdr": "Percent Dollar Regret",
    "log-loss": "log loss",
    "absolute-error": "absolute error",
}


@dataclass(frozen=True)
class Reading:
    """One agent's part of a result."""

    result: "Result"
    agent: str

    @property
    def is_of_people(self) -> bool:
        return self.agent in self.result.facts.get("populations", [])

    @property
    def place(self) -> int:
        """Among the study's agents. The headline is 0."""
        return list(self.result.table["agent"].unique()).index(self.agent)

    @property
    def name(self) -> str:
        return "Use" if self.is_of_people else "Information"

    @property
    def title(self) -> str:
        return USE if self.is_of_people else INFORMATION

    @property
    def who(self) -> str:
        return f"simulated people ({self.agent})" if self.is_of_people else f"the {self.agent} agent"

    @property
    def protocol(self) -> Protocol:
        """Only simulated people have one."""
        return self.result.facts["protocols"][self.agent]

    @property
    def column(self) -> str:
        """The one that its verdicts go by."""
        return "gain" if self.is_of_people else "bits"

    @cached_property
    def rows(self) -> pd.DataFrame:
        """By arm, the best first."""
        rows = self.result.table[self.result.table["agent"] == self.agent]
        return rows.sort_values(self.column, ascending=False, kind="stable").set_index("arm")

    @property
    def scored_rows(self) -> pd.DataFrame:
        return self.rows[self.rows["verdict"] != "failed"]

    @property
    def metric(self) -> str:
        return str(self.rows["metric"].iloc[0])

    @property
    def metric_name(self) -> str:
        return METRIC_NAMES.get(self.metric, self.metric)

    @property
    def is_in_points(self) -> bool:
        """People's accuracy is spoken of in percent, and its gains in points."""
        return self.is_of_people and self.metric == "accuracy"

    @property
    def better(self) -> str:
        is_higher = self.is_in_points if self.is_of_people else self.result.facts["higher_is_better"]
        return "higher" if is_higher else "lower"

    @property
    def margin(self) -> float:
        """The smallest gain that matters, in the unit of `column`."""
        if not self.is_of_people:
            return self.result.facts["margin"]
        baseline_score = self.rows["score"][baseline_arm(self.result)]
        return float(self.result.study["margin"] * (1 if self.is_in_points else baseline_score))

    def is_best_bet(self, arm: str) -> bool:
        """Shortlisted for these people, though the gain is within the forecast's error."""
        is_chosen = self.is_of_people and self.place == 0 and arm in self.result.shortlist
        return is_chosen and self.rows["verdict"][arm] not in ("helps", "unreadable")

    def outcome(self, arm: str) -> str:
        """An explanation's verdict, unless there is something more to the point."""
        if "encodes-label" in self.rows["flags"][arm]:
            return "leaks label"
        return "best bet" if self.is_best_bet(arm) else str(self.rows["verdict"][arm])

    def part(self, table: pd.DataFrame, arms: Sequence[str]) -> pd.DataFrame:
        """This agent's rows of one of the result's tables, for these arms and in their order."""
        if table.empty:
            return table
        part = table[(table["agent"] == self.agent) & table["arm"].isin(arms)].drop(columns="agent")
        return part.sort_values("arm", key=lambda names: names.map(list(arms).index), kind="stable")


def readings_of(result: "Result") -> list[Reading]:
    """One for each agent, the headline first."""
    return [Reading(result, agent) for agent in result.table["agent"].unique()]


def reading_of(result: "Result", agent: str) -> Reading:
    agents = list(result.table["agent"].unique())
    if agent not in agents:
        raise SimEvalsError(f"The run has no agent {agent!r}. {suggestion(agent, agents)}")
    return Reading(result, agent)


def leading_readings(result: "Result") -> list[Reading]:
    """The first simulated people and the first trained agent, as far as there are any. The headline is first."""
    firsts: dict[bool, Reading] = {}
    for reading in readings_of(result):
        firsts.setdefault(reading.is_of_people, reading)
    return list(firsts.values())


def first_trained(result: "Result") -> Reading | None:
    return next((reading for reading in readings_of(result) if not reading.is_of_people), None)


def baseline_arm(result: "Result") -> str:
    return str(result.table.loc[result.table["role"] == "baseline", "arm"].iloc[0])


def explained_arms(result: "Result") -> list[str]:
    """Those that ran, the headline's best first."""
    rows = readings_of(result)[0].scored_rows
    return list(rows.index[rows["role"] == "explanation"])


def listed_arms(result: "Result") -> list[str]:
    """All that ran but the placebos, the headline's best first."""
    rows = readings_of(result)[0].scored_rows
    return list(rows.index[rows["role"] != "placebo"])
