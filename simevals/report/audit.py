"""An audit in plain words: what reveals each scenario, and the user's own model beside each arm's blind spots."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from simevals.core.blocks import Card
from simevals.kinds.drawing.saved import card_from_json
from simevals.report.blindness import BLIND, DETECTS, UNCLEAR, detection
from simevals.report.readings import explained_arms, first_trained, listed_arms
from simevals.scoring.wording import in_words

if TYPE_CHECKING:
    from simevals.results.result import Result

_CLEARLY = 0.8  # accuracy; below it, an arm that detects a scenario only partly reveals it
_OF_SCENARIO = {"clearly": "Revealed by", "partly": "Partly revealed by", BLIND: "Missed by", UNCLEAR: "Undecided for"}
_OF_ARM = {"clearly": "Reveals", "partly": "Partly reveals", BLIND: "Misses", UNCLEAR: "Undecided on"}


@dataclass(frozen=True)
class Finding:
    scenario: str
    meaning: str  # empty if it was not tested
    outcome: str


@dataclass(frozen=True)
class AuditedArm:
    arm: str
    card: Card | None
    reason: str  # for having no card
    blind_spots: str


def findings(result: "Result") -> list[Finding]:
    """Empty unless the task describes its scenarios."""
    described = result.facts.get("scenarios", {})
    graded = _graded(result) if described else pd.DataFrame()
    made = []
    for scenario, meaning in described.items():
        outcome = "" if graded.empty else _sentences(graded[graded["scenario"] == scenario], "arm", _OF_SCENARIO)
        made.append(Finding(scenario, meaning, outcome or "There is no result."))
    untested = result.facts.get("untested_scenarios", {})
    return made + [Finding(scenario, "", f"Not tested. {reason}") for scenario, reason in untested.items()]


def basis_of_findings(result: "Result") -> str:
    reading = first_trained(result)
    if reading is None:
        return "A result for each scenario needs a trained agent, such as mlp, and this study has none."
    return (
        f"In brackets: how often {reading.who}, after practice on {result.facts['training_cases']:,} models, told such "
        "a model from its fair twin, with both counted equally. Guessing gives 50%. People may do worse, or notice "
        "what the agent misses. What is undecided needs more cases."
    )


def audited_arms(result: "Result") -> list[AuditedArm]:
    if result.audited.empty:
        return []
    graded = _graded(result)
    untested = list(result.facts.get("untested_scenarios", {}))
    drawings = result.audited.set_index("arm")
    made = []
    for arm in (arm for arm in explained_arms(result) if arm in drawings.index):
        blind_spots = "" if graded.empty else _sentences(graded[graded["arm"] == arm], "scenario", _OF_ARM)
        if blind_spots and untested:
            blind_spots += f" Not tested on {in_words(untested)}."
        card = str(drawings["card"][arm])
        made.append(AuditedArm(arm, card_from_json(card) if card else None, str(drawings["reason"][arm]), blind_spots))
    return made


def _graded(result: "Result") -> pd.DataFrame:
    """Each explanation on each scenario, and any baseline that detects one unaided. The most accurate are first."""
    reading = first_trained(result)
    found = pd.DataFrame() if reading is None else detection(reading, listed_arms(result))
    if found.empty:
        return found
    detects = found["reading"] == DETECTS
    accuracy = (1 + found["difference"]) / 2
    grade = found["reading"].mask(detects, "partly").mask(detects & (accuracy.round(2) >= _CLEARLY), "clearly")
    graded = found.assign(accuracy=accuracy, grade=grade)[detects | found["arm"].isin(explained_arms(result))]
    return graded.sort_values("accuracy", ascending=False, kind="stable")


def _sentences(graded: pd.DataFrame, subject: str, openings: dict[str, str]) -> str:
    sentences = []
    for grade, opening in openings.items():
        rows = graded[graded["grade"] == grade]
        names = [f"{name} ({accuracy:.0%})" for name, accuracy in zip(rows[subject], rows["accuracy"], strict=True)]
        if names:
            sentences.append(f"{opening} {in_words(names)}.")
    return " ".join(sentences)
