"""The participants' forecasts for two human studies that their fit never saw.

Neither study's stimuli are public, so each is staged on other data and only its conclusion is compared.
"""

import argparse
from pathlib import Path

import simevals

# Kim et al. 2023 (arXiv 2302.08450): each highlight's effect on 271 people's accuracy, on hard questions.
MATCHING = {"shap": -0.114, "summary": -0.099, "cooccurrence": 0.114, "semantic": 0.120}
# Amarasinghe et al. 2022 (arXiv 2206.13503): three analysts gained from none of these.
FRAUD = ["shap", "lime", "treeinterpreter", "random", "irrelevant"]


def matching(folder: Path) -> None:
    task = simevals.get_task("paper-matching", data=folder / "scitldr")
    result = simevals.run(task, explainers=list(MATCHING), agents=["participant"], progress=True)
    rows = result.table.set_index("arm")
    print(f"Accuracy with no highlight: {rows.score['score']:.3f}\n")
    print("| Highlight | People | Participants | Verdict | Same sign |\n|---|---|---|---|---|")
    for arm, effect in MATCHING.items():
        same = "yes" if rows.gain[arm] * effect > 0 else "**no**"
        print(f"| {arm} | {effect:+.3f} | {rows.gain[arm]:+.3f} | {rows.verdict[arm]} | {same} |")
    print(f"\n{result.advice}\n")


def fraud(folder: Path) -> None:
    task = simevals.get_task("fraud", data=folder / "vehicle_claims/claims.csv", label="FraudFound_P")
    agents = [{"name": "participant", "expertise": level, "as": level} for level in ("expert", "lay")]
    result = simevals.run(task, explainers=FRAUD, agents=agents, progress=True)
    print("| Who | Arm | Accuracy | Gain | Verdict | Flags |\n|---|---|---|---|---|---|")
    for row in result.table.query("role != 'placebo'").fillna({"verdict": ""}).itertuples():
        print(
            f"| {row.agent} | {row.arm} | {row.score:.3f} | {row.gain:+.3f} | {row.verdict} | {' '.join(row.flags)} |"
        )
    print(f"\n{result.advice}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    data = parser.parse_args().folder
    fraud(data)
    matching(data)
