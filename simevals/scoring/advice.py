"""The result in plain words."""

from collections.abc import Mapping, Sequence

from simevals.scoring.rows import Row
from simevals.scoring.verdicts import rivals_of_best

_CHANNELS = {"sum": "the sum of its values", "selection": "which items it selects"}


def in_words(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def conclude(
    rows: Sequence[Row], pairs: Sequence[Row], agent: str, margin: float, *, has_score: bool
) -> tuple[list[str], list[str], str]:
    """The headline agent's shortlist, the undecided arms that might belong on it, and what to take to a human study."""
    own, pairs = ([row for row in table if row["agent"] == agent] for table in (rows, pairs))
    explained = [row for row in own if row["role"] == "explanation"]
    baseline = "the score alone" if has_score else "the data alone"
    if not explained:
        return [], [], "No explanation was tested. Name some with `explainers`."
    if shortlist := rivals_of_best(explained, pairs, "helps"):
        advice = f"Take {in_words(shortlist)} to a human study: " + (
            f"it beats {baseline} and its own placebo."
            if len(shortlist) == 1
            else f"they beat {baseline} and their own placebos, and cannot be told from the best."
        )
        if max(row["bits"] for row in explained if row["arm"] in shortlist) < margin:
            advice += f" The estimated gain is small: less than the equivalence margin of {margin:.2g} bits."
        if level := [row["arm"] for row in explained if row["arm"] in shortlist and "not-above-data" in row["flags"]]:
            advice += (
                f" With {in_words(level)}, the agent is not clearly better than with the data alone, without the score."
            )
        if doubted := [
            arm for arm in shortlist if any(row["arm"] == arm and row["verdict"] != "helps" for row in rows)
        ]:
            advice += f" Not every agent finds a gain from {in_words(doubted)}."
        elif len(own) == len(rows):
            advice += " This is one agent's view; see whether another agrees (`agents`) before you commit."
        if contenders := rivals_of_best(explained, pairs, "undecided"):
            advice += f" Undecided, and not shown to be worse: {in_words(contenders)}."
        return shortlist, contenders, advice
    if any("oracle-failed" in row["flags"] for row in own):
        return (
            [],
            [],
            (
                f"Nothing beats {baseline}, not even the oracle, so this study cannot separate methods. "
                "Do not read it as a null; add cases, or use a task with more room for improvement."
            ),
        )
    honest = [row for row in explained if "encodes-label" not in row["flags"]]
    leaks = "" if len(honest) == len(explained) else " without leaking the label"
    advice = (
        f"Nothing beats {baseline}{leaks}, so these results give no reason to take any explanation to a human study."
    )
    if undecided := [row["arm"] for row in honest if row["verdict"] == "undecided"]:
        advice += f" Still undecided, which is not a null: {in_words(undecided)}."
    if honest:
        advice += (
            f" The smallest gain that the study could detect is about {max(row['detectable'] for row in honest):.2g} "
            f"bits; gains below {margin:.2g} bits count as equivalent."
        )
    return [], [], advice


def cautions(rows: Sequence[Row], leaks: Mapping[str, str]) -> list[str]:
    """Leaks, and disagreement between agents or between bits and the task's metric."""
    notes = []
    for arm in dict.fromkeys(row["arm"] for row in rows if row["role"] == "explanation"):
        own = [row for row in rows if row["arm"] == arm]
        if any("encodes-label" in row["flags"] for row in own):
            notes.append(
                f"{arm} gives the label away through {_CHANNELS.get(leaks[arm], leaks[arm])}, so it is not shortlisted."
            )
        verdicts = {row["verdict"] for row in own}
        if len(verdicts) > 1 and verdicts & {"helps", "hurts"}:
            notes.append(
                f"Agents disagree on {arm}: " + ", ".join(f"{row['verdict']} for {row['agent']}" for row in own) + "."
            )
        notes += [
            f"Bits and {row['metric']} disagree on {arm} for {row['agent']}: the verdict is {row['verdict']}, but the "
            f"gain in {row['metric']} is {row['gain']:+.2g} ({row['gain_low']:+.2g} to {row['gain_high']:+.2g})."
            for row in own
            if "metric-disagrees" in row["flags"]
        ]
    return notes
