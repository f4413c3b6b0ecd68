"""From a suite's long table to one verdict for each method, study and agent. Nothing is averaged over studies."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit
from scipy.stats import kendalltau

from simevals.scoring.intervals import ALPHA, Estimate
from simevals.scoring.verdicts import Evidence, Judgement, judge

Row = dict[str, Any]
LEADERBOARD = [
    "study", "agent", "arm", "verdict", "bits", "bits_low", "bits_high", "p", "rank", "best_rank", "worst_rank",
    "seeds", "flags", "ms_per_case", "deletion", "source", "reason",
]  # fmt: skip
_TIED = 0.98
STABILITY = ["study", "methods", "across_seeds", "across_agents", "attributions", "with_deletion"]


def pooled(rows: pd.DataFrame, name: str) -> Estimate:
    """The mean over refits. Its variance is a single study's, plus that of a mean over the seeds.

    The first does not shrink with more seeds, since they may all draw on the same table.
    """
    values, count = rows[name].to_numpy(), len(rows)
    reaches = np.array([values - rows[f"{name}_low"], rows[f"{name}_high"] - values])
    between = values.var(ddof=1) / count if count > 1 else 0.0
    # A study's interval reaches further up than down, and the pooled one keeps that.
    below, above = np.mean(reaches**2, axis=1) / ndtri(1 - ALPHA) ** 2 + between
    degrees_of_freedom = min((count - 1) * (below / between) ** 2, 1e6) if between else 1e6
    growth = max(above - below, 0) / max(stdtrit(degrees_of_freedom, 1 - ALPHA) * np.sqrt(above), 1e-300)
    return Estimate(float(values.mean()), float(below), float(degrees_of_freedom), float(growth))


def leaderboard(table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for study, study_rows in table[table["role"] == "explanation"].groupby("study", sort=False):
        agents = study_rows.loc[study_rows["status"] == "ok", "agent"].unique()
        # A method counts only if it ran on every seed, or its failures would be left out of its mean.
        broken = study_rows[study_rows["status"] != "ok"].sort_values("status", kind="stable").drop_duplicates("arm")
        for agent in agents if len(agents) else [""]:
            ran = study_rows[(study_rows["agent"] == agent) & ~study_rows["arm"].isin(broken["arm"])]
            cells = [
                *_judged(ran),
                *broken[["arm", "source", "reason"]].assign(verdict=broken["status"]).to_dict("records"),
            ]
            rows += [{"study": study, "agent": agent, **cell} for cell in cells]
    return pd.DataFrame([{"flags": "", "reason": ""} | row for row in rows], columns=LEADERBOARD)


def _judged(ran: pd.DataFrame) -> Iterator[Row]:
    if ran.empty:
        return
    arms = dict(list(ran.groupby("arm", sort=False)))
    evidence = {arm: _evidence(seeds) for arm, seeds in arms.items()}
    judged, bits = judge(evidence, ran["margin"].mean(), int(ran["cases"].mean())), _honest(ran, "seed")
    overall, ranks = bits.mean(axis=1).rank(ascending=False, method="min"), bits.rank(ascending=False, method="min")
    for arm, seeds in arms.items():
        yield {
            "arm": arm, "verdict": judged[arm].verdict, "p": judged[arm].p, "seeds": len(seeds),
            **evidence[arm].over_baseline.columns("bits"),
            "rank": overall.get(arm), "best_rank": ranks.min(axis=1).get(arm), "worst_rank": ranks.max(axis=1).get(arm),
            "flags": ", ".join(_flags(seeds, judged[arm])), "source": seeds["source"].iloc[0],
            "ms_per_case": seeds["ms_per_case"].median(), "deletion": seeds["deletion"].mean(),
        }  # fmt: skip


def _evidence(seeds: pd.DataFrame) -> Evidence:
    # A reference made with result format 1 has no comparison with the data alone.
    has_data = seeds["over_data"].notna().all()
    return Evidence(
        over_baseline=pooled(seeds, "bits"),
        over_placebo=pooled(seeds, "over_placebo"),
        over_data=pooled(seeds, "over_data") if has_data else None,
        readable=not (seeds["verdict"] == "unreadable").any(),
    )


def _flags(seeds: pd.DataFrame, judgement: Judgement) -> list[str]:
    if seeds["flags"].str.contains("encodes-label").any():
        return [*judgement.flags, "encodes-label"]
    return list(judgement.flags)


def _honest(ran: pd.DataFrame, by: str) -> pd.DataFrame:
    """Mean bits, with a row for each arm that never leaked the label."""
    leaked = ran.loc[ran["flags"].str.contains("encodes-label"), "arm"]
    return ran[~ran["arm"].isin(leaked)].groupby(["arm", by])["bits"].mean().unstack()


def stability(table: pd.DataFrame, board: pd.DataFrame) -> pd.DataFrame:
    """Kendall's tau between rankings of a study's methods. Seeds and deletion go by its first agent."""
    rows = []
    for study, ranked in board[board["rank"].notna()].groupby("study", sort=False):
        first = ranked[ranked["agent"] == ranked["agent"].iloc[0]]
        ran = table[(table["study"] == study) & table["arm"].isin(first["arm"])]
        proxies = first[["bits", "deletion"]].dropna()
        by_seed, by_agent = _honest(ran[ran["agent"] == first["agent"].iloc[0]], "seed"), _honest(ran, "agent")
        # Where every feature is shown, all methods delete the same, and their order by it would be noise.
        tied = proxies["deletion"].min() > _TIED * proxies["deletion"].max()
        rows.append([study, len(first), _tau(by_seed), _tau(by_agent), len(proxies), np.nan if tied else _tau(proxies)])
    return pd.DataFrame(rows, columns=STABILITY)


def _tau(rankings: pd.DataFrame) -> float:
    pairs = combinations(rankings.dropna().T.to_numpy(), 2) if len(rankings.dropna()) > 1 else ()
    return float(pd.Series([kendalltau(first, second).statistic for first, second in pairs], dtype=float).mean())
