"""Plans and comparisons in a terminal."""

from typing import TYPE_CHECKING

import pandas as pd
from rich.console import Console

from simevals.humans.key import SIMULATED
from simevals.humans.measures import ALL_ARMS
from simevals.report.tables import readable
from simevals.report.terminal import grid

if TYPE_CHECKING:
    from simevals.humans.comparing import Comparison
    from simevals.humans.planning import PowerPlan

_GROUPS = {
    "Decision time": ["seconds", "median_seconds", "seconds_with_escalations"],
    "Reliance on the model": [
        "over_reliance",
        "under_reliance",
        "wrong_when_model_wrong",
    ],
}


def _table(screen: Console, title: str, frame: pd.DataFrame) -> None:
    if not frame.empty:
        text = readable(frame.dropna(axis=1, how="all"))
        screen.print(grid(title, list(text.columns), text.to_numpy().tolist()))


def _closing(screen: Console, notes: list[str], conclusion: str) -> None:
    for note in notes:
        screen.print(f"Note: {note}", soft_wrap=not screen.is_terminal)
    screen.print(("\n" if notes else "") + conclusion, style="bold", soft_wrap=not screen.is_terminal)


def _with_intervals(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return table[[column for name in names for column in (name, f"{name}_low", f"{name}_high") if column in table]]


def show_comparison(comparison: "Comparison", screen: Console) -> None:
    table, gains = comparison.table, comparison.gains
    if comparison.columns:
        screen.print("Read as: " + ", ".join(f"{role} = {name!r}" for role, name in comparison.columns.items()) + ".")
    screen.print("Brackets are 95% intervals; p is Holm-adjusted.\n")
    sizes = ["arm", "participants", "cases", "trials"]
    people = "Simulated people" if SIMULATED in table else "People"
    _table(screen, people, _with_intervals(table, [*sizes, "accuracy", "weighted_accuracy", "pdr"]))
    if not gains.empty:
        headline = gains[gains["measure"] == comparison.measure].drop(columns="measure")
        _table(screen, f"Difference in {comparison.measure} from {comparison.baseline}", headline)
    for title, names in _GROUPS.items():
        if any(name in table for name in names):
            _table(screen, title, _with_intervals(table, ["arm", *names]))
    rated = comparison.confidence
    if not rated.empty:
        pooled = rated[rated["arm"] == ALL_ARMS].drop(columns="arm")
        _table(screen, "Accuracy by confidence, all arms", pooled)
        by_arm = rated.pivot(index="arm", columns="confidence", values="accuracy").loc[
            table["arm"], pooled["confidence"]
        ]
        auc = table.set_index("arm").filter(["confidence_auc"])
        by_arm = pd.concat([by_arm, auc], axis=1).map("{:.2f}".format, na_action="ignore")
        _table(screen, "Accuracy by confidence and arm", by_arm.reset_index())
    if not gains.empty:
        others = gains[(gains["measure"] != comparison.measure) & (gains["verdict"] != "undecided")]
        for name, differences in others.groupby("measure", sort=False):
            _table(
                screen,
                f"Clear differences in {str(name).replace('_', ' ')} (exploratory)",
                differences.drop(columns="measure"),
            )
    if not comparison.agreement.empty:
        _table(screen, "Agents beside people (positive is better)", comparison.beside_agents.drop(columns="run_arm"))
        _table(screen, "Agreement in sign and rank", comparison.agreement)
    _closing(screen, comparison.notes, comparison.conclusion)


def show_plan(plan: "PowerPlan", screen: Console) -> None:
    screen.print(plan.summary + "\n", soft_wrap=not screen.is_terminal)
    cells = plan.table.assign(
        needed=[
            "out of reach" if pd.isna(row.participants) else f"{row.participants:,.0f} (power {row.power:.0%})"
            for row in plan.table.itertuples()
        ],
        size=[f"{row.trials} trials each, {row.cases} cases" for row in plan.table.itertuples()],
    )
    needed = cells.pivot(index="effect", columns="size", values="needed")[cells["size"].unique()]
    needed = needed.rename(index=lambda effect: f"{100 * effect:+.3g} points").rename_axis("gain in accuracy")
    _table(screen, "Participants needed, over all arms", needed.reset_index())
    _closing(screen, plan.notes, plan.advice)
    if plan.rehearsal is not None:
        people = plan.rehearsal.responses["participant"].nunique()
        settings = plan.rehearsal.key.settings
        screen.print(
            f"\nA rehearsal: one study of {people:,} people simulated by {plan.rehearsal.agent}, with "
            f"{settings['trials']} trials each on {settings['cases']} cases. Another --seed gives another outcome.",
            soft_wrap=not screen.is_terminal,
        )
        show_comparison(plan.rehearsal.comparison, screen)
