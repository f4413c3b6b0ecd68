"""The parts of a result's tables that the report reads."""

from typing import TYPE_CHECKING

import pandas as pd

from simevals.core.errors import SimEvalsError, suggestion

if TYPE_CHECKING:
    from simevals.results.result import Result

METRIC_NAMES = {
    "auc": "AUC",
    "pdr": "Percent Dollar Regret",
    "log-loss": "log loss",
    "absolute-error": "absolute error",
}


def agents_of(result: "Result") -> list[str]:
    return list(result.table["agent"].unique())


def metric_of(result: "Result") -> str:
    return METRIC_NAMES.get(metric := result.table["metric"].iloc[0], metric)


def agent_rows(result: "Result", agent: str | None = None) -> pd.DataFrame:
    """One agent's rows by arm, the best first. By default, the agent is the headline one."""
    agents = agents_of(result)
    if agent is not None and agent not in agents:
        raise SimEvalsError(f"The run has no agent {agent!r}. {suggestion(agent, agents)}")
    rows = result.table[result.table["agent"] == (agent or agents[0])]
    return rows.sort_values("bits", ascending=False, kind="stable").set_index("arm")


def baseline_arm(result: "Result") -> str:
    return str(result.table.loc[result.table["role"] == "baseline", "arm"].iloc[0])


def explained_arms(result: "Result") -> list[str]:
    """Those that ran, the best first."""
    rows = agent_rows(result)
    return list(rows.index[(rows["role"] == "explanation") & (rows["verdict"] != "failed")])


def headline_part(result: "Result", table: pd.DataFrame, arms: list[str]) -> pd.DataFrame:
    """The headline agent's rows of a table, for these arms and in their order."""
    if table.empty:
        return table
    part = table[(table["agent"] == agents_of(result)[0]) & table["arm"].isin(arms)].drop(columns="agent")
    return part.sort_values("arm", key=lambda names: names.map(arms.index), kind="stable")
