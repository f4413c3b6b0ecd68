"""Agents beside people, on language models' rationales for yes-or-no questions (Joshi et al., ACL 2023).

The folder has cases.jsonl, explanations.jsonl and per_case.csv, with people's answer before and after each rationale.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import simevals

PLANTED = "planted-answer"
LONGEST = 1000  # characters; a few rationales repeat themselves beyond a small model's window
CONCLUSIONS = {
    0: ["So the answer is no.", "That is false.", "It is not the case.", "Hence, not true.", "This cannot be right."],
    1: ["So the answer is yes.", "That is true.", "It is the case.", "Hence, not false.", "This must be right."],
}


def read(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The questions that have all three rationales, those rationales, and people's answers."""
    rationales = pd.read_json(folder / "explanations.jsonl", lines=True)
    rationales = rationales.pivot(index="case", columns="condition", values="rationale").dropna()
    rationales = rationales[rationales.map(len).max(axis=1) <= LONGEST]
    cases = pd.read_json(folder / "cases.jsonl", lines=True).set_index("case").loc[rationales.index]
    people = pd.read_csv(folder / "per_case.csv")
    return cases, rationales, people[people["case"].isin(cases.index)]


def peoples_gain(answers: pd.DataFrame) -> str:
    gains = (answers["response"] == answers["truth"]).astype(int) - (answers["initial_response"] == answers["truth"])
    low, high = stats.ttest_1samp(gains, 0).confidence_interval()
    return f"{100 * gains.mean():+.0f} [{100 * low:+.0f}, {100 * high:+.0f}]"


def agents_gain(row: pd.Series) -> str:
    verdict = "**leaks**" if "encodes-label" in row["flags"] else row["verdict"]
    if pd.notna(row["bits"]):
        return f"{row['bits']:+.3f} [{row['bits_low']:+.3f}, {row['bits_high']:+.3f}] {verdict}"
    return f"{100 * row['gain']:+.0f} [{100 * row['gain_low']:+.0f}, {100 * row['gain_high']:+.0f}] {verdict}"


def main(folder: Path, language_model: str | None, out: Path | None) -> None:
    cases, rationales, people = read(folder)
    arms = {name: texts.tolist() for name, texts in rationales.items()}
    # A check of the leak detector: real rationales, with the true answer added in one of several wordings.
    rng = np.random.default_rng(0)
    told = zip(arms["gpt3"], cases["truth"], strict=True)
    arms[PLANTED] = [f"{text} {rng.choice(CONCLUSIONS[truth])}" for text, truth in told]
    agents: list[object] = ["participant", "mlp", "linear"]
    if language_model:
        protocol = {"people": 8, "practice": 0, "question": "What is the answer to the question in the text?"}
        agents.append({"name": "llm", "model": language_model, **protocol})
    labels = np.where(cases["truth"], "yes", "no")
    result = simevals.evaluate(cases["question"].tolist(), labels, arms, agents=agents, out=out, progress=True)
    rows = result.table.set_index(["agent", "arm"])
    names = list(result.table["agent"].unique())
    print(f"{len(cases)} questions. Accuracy with no rationale:")
    print(f"- people {(people['initial_response'] == people['truth']).mean():.3f}")
    print("\n".join(f"- {name} {rows['score'][name, 'data']:.3f}" for name in names))
    print(f"\n| Rationale | People | {' | '.join(names)} |\n|{'---|' * (len(names) + 2)}")
    for arm in arms:
        theirs = "" if arm == PLANTED else peoples_gain(people[people["condition"] == arm])
        print(f"| {arm} | {theirs} | {' | '.join(agents_gain(rows.loc[name, arm]) for name in names)} |")
    print(f"\n{result.advice}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--llm", help="A Transformers model, to add the agent llm.")
    parser.add_argument("--out", type=Path, help="A folder for the run and its report.")
    arguments = parser.parse_args()
    main(arguments.folder, arguments.llm, arguments.out)
