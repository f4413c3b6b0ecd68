"""Whether agents and people favour the same arms."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.stats import kendalltau

from simevals.core.errors import SimEvalsError, suggestion
from simevals.humans.columns import words_of
from simevals.results.result import Result

_FILLERS = {"control", "model", "feature", "features", "only", "arm", "condition"}
_CONTROLS = ("", "score", "scores", "none", "no explanation", "baseline")
_WITHOUT_SCORE = ("no score", "no scores")
_DECIDED = ("helps", "hurts")
_FEWEST_RANKED = 3


def _gist(arm: str) -> str:
    return " ".join(word for word in words_of(arm).split() if word not in _FILLERS)


def guess_baseline(arms: Sequence[str]) -> str | None:
    controls = [arm for arm in arms if _gist(arm) in _CONTROLS]
    with_score = [arm for arm in controls if _gist(arm).startswith("score")]
    candidates = with_score or controls
    return candidates[0] if len(candidates) == 1 else None


def match_arms(arms: Sequence[str], result: Result, given: Mapping[str, str]) -> dict[str, str]:
    """People's arms by the run's names, where the two differ only in spelling or `given` pairs them."""
    known = list(result.table.loc[result.table["verdict"] != "failed", "arm"].unique())
    for theirs, ours in given.items():
        if theirs not in arms:
            raise SimEvalsError(f"The responses have no arm {theirs!r} (--match). {suggestion(theirs, arms)}")
        if ours not in known:
            raise SimEvalsError(f"The run has no arm {ours!r} (--match). {suggestion(ours, known)}")
    matched = {arm: arm for arm in arms if arm in known and arm not in given.values()} | dict(given)
    for arm in (arm for arm in arms if arm not in matched):
        gist = "data" if _gist(arm) in _WITHOUT_SCORE else _gist(arm).replace(" ", "")
        alike = [
            run_arm
            for run_arm in known
            if words_of(run_arm).replace(" ", "") == gist and run_arm not in matched.values()
        ]
        if len(alike) == 1:
            matched[arm] = alike[0]
    return matched


def side_by_side(result: Result, gains: pd.DataFrame, matched: Mapping[str, str]) -> pd.DataFrame:
    """`gains` has people's `arm`, `gain` with its interval, and `verdict`. Positive is better on both sides."""
    people = gains[gains["arm"].isin(matched)].assign(run_arm=lambda frame: frame["arm"].map(matched))
    agents = result.table.loc[result.table["role"] != "baseline"].rename(columns={"arm": "run_arm"})
    figures = ["bits", "bits_low", "bits_high"]
    is_population = agents["agent"].isin(result.facts.get("populations", []))
    if is_population.any():
        # Simulated people have no bits, and go by their gain in accuracy.
        gains_in_accuracy = agents[["gain", "gain_low", "gain_high"]].where(is_population).add_prefix("agent_")
        agents = agents.join(gains_in_accuracy)
        figures = [*gains_in_accuracy.columns, *figures]
    both = agents[["agent", "run_arm", *figures, "verdict"]].merge(
        people[["run_arm", "arm", "gain", "gain_low", "gain_high", "verdict"]].rename(columns={"verdict": "people"})
    )
    both = both.rename(columns={"verdict": "agent_verdict", "people": "human_verdict"}).dropna(subset="gain")
    both = both.rename(columns=lambda name: f"human_{name}" if name.startswith("gain") else name)
    both["same_sign"] = np.sign(_agent_gains(both)) == np.sign(both["human_gain"])
    return both[["agent", "arm", *both.columns.drop(["agent", "arm"])]].reset_index(drop=True)


def _agent_gains(both: pd.DataFrame) -> pd.Series:
    return both["bits"].fillna(both["agent_gain"]) if "agent_gain" in both else both["bits"]


def in_a_sentence(agreement: pd.DataFrame) -> str:
    """For the headline agent."""
    row = agreement.iloc[0]
    sure = (
        f"and on {row.same_sign_when_decided} of the {row.both_decided} that both sides decided"
        if row.both_decided
        else "but none was decided by both sides, so this says little"
    )
    return f"People and the {row.agent} agent agree in sign on {row.same_sign} of {row.arms} arms, {sure}."


def agreement_by_agent(both: pd.DataFrame) -> pd.DataFrame:
    """A sign means little unless both sides are sure of it, so those arms are also counted apart."""
    rows = []
    for agent, arms in both.groupby("agent", sort=False):
        decided = arms[arms["agent_verdict"].isin(_DECIDED) & arms["human_verdict"].isin(_DECIDED)]
        ranks = (np.nan, np.nan)
        if len(arms) >= _FEWEST_RANKED:
            ranks = kendalltau(_agent_gains(arms), arms["human_gain"])
        rows.append(
            {
                "agent": agent,
                "arms": len(arms),
                "same_sign": int(arms["same_sign"].sum()),
                "both_decided": len(decided),
                "same_sign_when_decided": int(decided["same_sign"].sum()),
                "kendall_tau": float(ranks[0]),
                "p": float(ranks[1]),
            }
        )
    return pd.DataFrame(rows)
