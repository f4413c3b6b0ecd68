"""Our agents on the reviews and highlights that people saw in Bansal et al. (CHI 2021).

FOLDER holds cases.jsonl, explanations.jsonl and results.csv, from uw-hai/Complementary-Performance. Each span counts
for one class and has no weight, so it gets +1 or -1. "Single" shows only the spans for the class that the model gave.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import simevals

ARMS = {"lime-single": ("lime", True), "lime-both": ("lime", False), "expert-both": ("expert", False)}
REVIEWS = {"books": ["amzbook"], "beer": ["beer"], "both": ["amzbook", "beer"]}


def marks_of(cases: pd.DataFrame, explanations: pd.DataFrame, source: str, single: bool) -> list[list[tuple]]:
    spans = explanations[explanations["source"] == source].set_index("case")["spans"][cases["case"]]
    return [
        [(start, end, 2 * side - 1) for start, end, side in of_case if side == predicted or not single]
        for of_case, predicted in zip(spans, cases["ai_prediction"], strict=True)
    ]


def screened(cases: pd.DataFrame, explanations: pd.DataFrame, agents: list[str]) -> pd.DataFrame:
    score = np.where(cases["ai_prediction"] == 1, cases["ai_confidence"], 1 - cases["ai_confidence"])
    arms = {name: marks_of(cases, explanations, *display) for name, display in ARMS.items()}
    labels = cases["truth"].astype(int).to_numpy()
    return simevals.evaluate(cases["text"].tolist(), labels, arms, score=score, positive=1, agents=agents, jobs=1).table


def people(folder: Path) -> None:
    cells = pd.read_csv(folder / "results.csv").query("task == 'amzbook'")
    for cell in cells.itertuples():
        following = f"follow a wrong model {cell.followed_wrong_ai / cell.trials_ai_wrong:.0%}"
        print(f"{cell.n} people, books, {cell.condition}: accuracy {cell.mean:.4f}, {following}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    people(folder)
    every_case, explanations = (
        pd.read_json(folder / f"{name}.jsonl", lines=True) for name in ("cases", "explanations")
    )
    print("\n| Reviews | Agent | Arm | Accuracy | Gain | Bits | Verdict | Flags |\n" + "|---" * 8 + "|")
    for name, tasks in REVIEWS.items():
        agents = ["participant"] if len(tasks) == 1 else ["mlp", "linear"]
        table = screened(every_case[every_case["task"].isin(tasks)], explanations, agents)
        for row in table.query("role != 'placebo'").fillna({"verdict": ""}).itertuples():
            gain = f"{row.gain:+.3f} [{row.gain_low:+.3f}, {row.gain_high:+.3f}]"
            bits = "" if np.isnan(row.bits) else f"{row.bits:+.3f} [{row.bits_low:+.3f}, {row.bits_high:+.3f}]"
            cells = [name, row.agent, row.arm, f"{row.score:.3f}", gain, bits, row.verdict, " ".join(row.flags)]
            print("|", " | ".join(cells), "|")
