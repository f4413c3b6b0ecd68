"""What a study takes over from its run, so that people get the protocol that was simulated."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simevals.core.errors import SimEvalsError
from simevals.core.score import Score
from simevals.humans.design import DEFAULT_TRIALS
from simevals.humans.sampling import DEFAULT_PRACTICE
from simevals.kinds.observations import Observations
from simevals.learning.sessions import Briefing
from simevals.results.result import Result
from simevals.scoring.wording import in_words


@dataclass(frozen=True)
class Defaults:
    agent: str | None = None  # the run's first population of simulated people, or else its language model
    practice: int = DEFAULT_PRACTICE
    trials: int = DEFAULT_TRIALS
    mix: str = "balanced"
    unexportable: tuple[str, ...] = ()  # what those people had, and a site cannot give

    @classmethod
    def of(cls, result: Result) -> Self:
        protocols = result.facts.get("protocols", {})
        if not protocols:
            return cls()
        agent, protocol = min(protocols.items(), key=lambda item: item[1].get("is_prompted", False))
        unexportable = []
        if protocol["practice"] and not protocol["feedback"]:
            unexportable.append("practice without feedback")
        if not protocol["explanation_at_test"]:
            unexportable.append("explanations in practice only")
        return cls(agent, protocol["practice"], protocol["trials"], protocol["mix"], tuple(unexportable))

    def notes(self) -> list[str]:
        if not self.unexportable:
            return []
        return [
            f"The run's {self.agent} had {in_words(self.unexportable)}, which cannot be exported: a study gives "
            "feedback on every practice trial, and shows explanations in the test. The run's forecast is therefore "
            "for another study than this one."
        ]


def advice_in(result: Result, screens: Observations) -> Score | None:
    """The score, if it is the model's answer to the question that people are asked."""
    score = screens.case_score
    # Format 1 does not record that, but has a reliance table just when it is so.
    return score if score is not None and (score.about_label or not result.reliance.empty) else None


def briefing_of(result: Result, baseline: Observations, mix: str) -> Briefing:
    """What the run tells its simulated people, for a study in this mix. `baseline` has all the run's cases."""
    facts = result.facts
    if "model_answers" not in facts and advice_in(result, baseline) is None:
        raise SimEvalsError("The run does not record whether its model answers its question. Run the study again.")
    told = Briefing(
        question=facts["question"],
        answers=tuple(facts["classes"]),
        model_answers=facts.get("model_answers", True),
        asks_for_model=facts.get("ask") == "model-output",
    )
    return told.in_mix(mix, np.array(facts["class_shares"]), baseline, result.cases["weight"].to_numpy())
