"""From a suite's long table to one verdict for each method, study and agent. Nothing is averaged over studies."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit
from scipy.stats import kendalltau

from simevals.scoring.intervals import ALPHA, Estimate
from simevals.scoring.records import Interval
from simevals.scoring.verdicts import Evidence, Judgement, judge
from simevals.suites.records import LeaderboardRow, StabilityRow, table_of_type

_TIED = 0.98


def pooled(rows: pd.DataFrame, name: str) -> Estimate:
    """The mean over refits. Its variance is a single study's, plus that of a mean over the seeds.

    The first does not shrink with more seeds, since they may all draw on the same table.
    """
    values = rows[name].to_numpy()
    count = len(rows)
    reaches = np.array([values - rows[f"{name}_low"], rows[f"{name}_high"] - values])
    between = values.var(ddof=1) / count if count > 1 else 0.0
    # A study's interval reaches further up than down, and the pooled one keeps that.
    below, above = np.mean(reaches**2, axis=1) / ndtri(1 - ALPHA) ** 2 + between
    degrees_of_freedom = min((count - 1) * (below / between) ** 2, 1e6) if between else 1e6
    growth = max(above - below, 0) / max(stdtrit(degrees_of_freedom, 1 - ALPHA) * np.sqrt(above), 1e-300)
    return Estimate(float(values.mean()), float(below), float(degrees_of_freedom), float(growth))


def leaderboard(table: pd.DataFrame) -> pd.DataFrame:
    rows: list[LeaderboardRow] = []
    for study, study_rows in table[table["role"] == "explanation"].groupby("study", sort=False):
        agents = study_rows.loc[study_rows["status"] == "ok", "agent"].unique()
        # A method counts only if it ran on every seed, or its failures would be left out of its mean.
        broken = study_rows[study_rows["status"] != "ok"].sort_values("status", kind="stable").drop_duplicates("arm")
        for agent in agents if len(agents) else [""]:
            ran = study_rows[(study_rows["agent"] == agent) & ~study_rows["arm"].isin(broken["arm"])]
            rows += _judged(ran, str(study), agent)
            for arm, status, source, reason in broken[["arm", "status", "source", "reason"]].to_numpy():
                rows.append(
                    LeaderboardRow(study=str(study), agent=agent, arm=arm, verdict=status, source=source, reason=reason)
                )
    return table_of_type(LeaderboardRow, rows)


def _judged(ran: pd.DataFrame, study: str, agent: str) -> Iterator[LeaderboardRow]:
    if ran.empty:
        return
    arms = {str(arm): seeds for arm, seeds in ran.groupby("arm", sort=False)}
    evidence = {arm: _evidence(seeds) for arm, seeds in arms.items()}
    judgements = judge(evidence, ran["margin"].mean(), int(ran["cases"].mean()))
    bits = _mean_bits(ran, by="seed")
    overall_ranks = bits.mean(axis=1).rank(ascending=False, method="min")
    ranks_by_seed = bits.rank(ascending=False, method="min")
    for arm, seeds in arms.items():
        yield LeaderboardRow(
            study=study,
            agent=agent,
            arm=arm,
            verdict=judgements[arm].verdict,
            bits=Interval.of(evidence[arm].over_baseline),
            p=judgements[arm].p,
            rank=overall_ranks.get(arm),
            best_rank=ranks_by_seed.min(axis=1).get(arm),
            worst_rank=ranks_by_seed.max(axis=1).get(arm),
            seeds=len(seeds),
            flags=", ".join(_flags(seeds, judgements[arm])),
            ms_per_case=seeds["ms_per_case"].median(),
            deletion=seeds["deletion"].mean(),
            source=seeds["source"].iloc[0],
        )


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


def _mean_bits(ran: pd.DataFrame, by: str) -> pd.DataFrame:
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
        by_seed = _mean_bits(ran[ran["agent"] == first["agent"].iloc[0]], by="seed")
        # Where every feature is shown, all methods delete the same, and their order by it would be noise.
        tied = proxies["deletion"].min() > _TIED * proxies["deletion"].max()
        rows.append(
            StabilityRow(
                study=str(study),
                methods=len(first),
                across_seeds=_tau(by_seed),
                across_agents=_tau(_mean_bits(ran, by="agent")),
                attributions=len(proxies),
                with_deletion=np.nan if tied else _tau(proxies),
            )
        )
    return table_of_type(StabilityRow, rows)


def _tau(rankings: pd.DataFrame) -> float:
    pairs = combinations(rankings.dropna().T.to_numpy(), 2) if len(rankings.dropna()) > 1 else ()
    return float(pd.Series([kendalltau(first, second).statistic for first, second in pairs], dtype=float).mean())
