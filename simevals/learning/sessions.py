"""What a person in a study is told and shown: a few cases in order, and the answers to the practice ones."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simevals.core.face_value import Answers
from simevals.kinds.observations import Observations


def is_enriched(mix: np.ndarray, shares: np.ndarray) -> bool:
    """Whether a study's mix of answers is far enough from the task's own shares that people must be told."""
    return not np.allclose(mix, shares, atol=0.1)


@dataclass(frozen=True)
class Briefing:
    """What the study's introduction says. It holds no case's answer.

    Args:
        question: As it is put to people.
        answers: The classes' names, or None where the answer is a number.
        model_answers: Whether the model's output is an answer to the question. It is not, for instance, in an audit.
        asks_for_model: Whether the model's output is the very thing asked for.
        base_rates: How common people expect each class to be in the test.
        score_odds: What each class's score is multiplied by, to be read in the study's mix. A study that
            over-samples fraud must tell people that a score of 0.1 is high.
        is_enriched: Whether rare answers were made as common as the others.

    Example:
        >>> Briefing("Is this fraud?", answers=["no", "yes"], model_answers=True).width
        2
    """

    question: str
    answers: Answers
    model_answers: bool
    asks_for_model: bool = False
    base_rates: np.ndarray | float = 0.0
    score_odds: np.ndarray | float = 1.0
    is_enriched: bool = False

    @property
    def width(self) -> int:
        """The columns of an opinion: one for each class, or one for a number."""
        return 1 if self.answers is None else len(self.answers)

    def advice(self, screens: Observations) -> np.ndarray | None:
        """(cases, width): the score as an answer to the question. None if no such score is shown."""
        score = screens.case_score
        advice = None if score is None else score.advice(self.model_answers)
        if advice is None or advice.shape[1] != self.width:
            return None
        if self.answers is None:
            return advice
        odds = advice * self.score_odds
        return odds / odds.sum(axis=1, keepdims=True)

    def in_mix(self, mix: str, shares: np.ndarray, screens: Observations, weights: np.ndarray) -> Self:
        """With what a study of classes says of its mix. `shares`, `screens` and `weights` are the task's own."""
        if mix == "natural":
            return replace(self, base_rates=shares)
        even = np.full(self.width, 1 / self.width)
        balanced = replace(self, base_rates=even, is_enriched=is_enriched(even, shares))
        advice = self.advice(screens)
        if advice is None:
            return balanced
        # In a balanced study, a class is as good as called when its score is above that class's average score.
        return replace(balanced, score_odds=1 / np.average(advice, axis=0, weights=weights))


@dataclass(frozen=True)
class Lessons:
    """Cases met before the test: a row for each person, in the order met."""

    cases: np.ndarray
    answers: np.ndarray | None  # class positions or numbers; None without feedback


@dataclass(frozen=True)
class Sessions:
    """One arm of a study. Cases are positions in `screens`, and each array has a row for each person.

    Args:
        briefing: The same for everyone.
        screens: What is shown in practice.
        test_screens: What is shown in the test. It may lack the explanations.
        experience: Cases from life before the study, of which only the data was seen.
        practice: The practice trials.
        test: The cases to answer. None shares a group with a case whose answer that person was given.
        may_cache: Whether the agent may keep and reuse its own work.
    """

    briefing: Briefing
    screens: Observations
    test_screens: Observations
    experience: Lessons
    practice: Lessons
    test: np.ndarray
    may_cache: bool = False


@dataclass(frozen=True)
class Responses:
    answers: np.ndarray  # (people, test trials): class positions or numbers
    cohorts: np.ndarray  # people of one cohort were simulated under one draw of an uncertain model's parameters
    beliefs: np.ndarray | None = None  # (people, test trials, classes), if the agent has probabilities
