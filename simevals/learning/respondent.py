"""The interface of agents that meet a few cases in order, as people in a study do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from simevals.core import seeds
from simevals.core.errors import SimEvalsError
from simevals.core.track_record import TrackRecord
from simevals.kinds.observations import Observations
from simevals.learning.agent import separate_copy
from simevals.learning.sessions import Briefing, Responses, Sessions

MOST_TRIALS = 250_000  # in one arm

Mix = Literal["balanced", "natural"]


@dataclass(kw_only=True)
class Population(ABC):
    """People who each go through the study. Subclass `Respondent` unless you must simulate them all at once.

    Args:
        practice: Trials before the test, with as many of each answer.
        feedback: Whether each practice trial ends with its right answer.
        trials: Test trials for each person. They have no feedback.
        mix: "balanced" has as many test cases of each answer; "natural" has the task's own shares.
        explanation_at_test: False shows explanations in practice only.
        people: How many go through each arm.
    """

    practice: Annotated[int, Field(ge=0, le=200)] = 10
    feedback: bool = True
    trials: Annotated[int, Field(ge=2, le=500)] = 24
    mix: Mix = "balanced"
    explanation_at_test: bool = True
    people: Annotated[int, Field(ge=2, le=5000)] = 30

    understands_words: ClassVar[bool] = False  # without which an arm of prose that shows no gain is `unreadable`

    def __post_init__(self) -> None:
        if self.people * (self.practice + self.trials) > MOST_TRIALS:
            raise SimEvalsError(
                f"`people` times their practice and test `trials` may be at most {MOST_TRIALS:,}. Lower `people`."
            )

    @abstractmethod
    def respond(self, sessions: Sessions, seed: int) -> Responses:
        """Everyone's answers. Nobody may learn from another's row of `sessions`; `check_agent` tests that."""

    def past_cases(self) -> int:
        """How many cases each person is to be given as experience from before the study."""
        return 0

    def track_record(self) -> TrackRecord | None:
        """How far this agent was from people in validation, if that was measured. Its intervals then include it."""
        return None

    def allowed_error(self) -> TrackRecord | None:
        """What its intervals include beyond the noise of the simulation, however many people take part."""
        return self.track_record()

    def untested_options(self) -> list[str]:
        """Those of its options that lie outside what was validated, in words that can follow "no study with"."""
        return []

    def not_fitted_to(self, study: str) -> Self:
        """This agent as it would be had it never seen the human study with this digest, for a fair replay of it."""
        return self


class Respondent(Population):
    """One person's way through a study. Each person is a fresh copy, who meets no answer but those of the practice.

    A screen is the `Observations` of one case. An answer is a class's position in `briefing.answers`, or a number.

    Example:
        >>> class Follower(Respondent):
        ...     def begin(self, briefing, rng):
        ...         self.briefing = briefing
        ...     def answer(self, screen):
        ...         advice = self.briefing.advice(screen)
        ...         return 0 if advice is None else advice.argmax()
        >>> Follower(practice=0, people=4).trials
        24
    """

    understands_words = True

    def begin(self, briefing: Briefing, rng: np.random.Generator) -> None:
        """Read the introduction. Draw all randomness from `rng`."""

    def practise(self, screen: Observations, answer: float | None) -> None:
        """Meet one practice case, and its right answer if the study gives feedback."""

    @abstractmethod
    def answer(self, screen: Observations) -> float:
        """Answer one test case."""

    def respond(self, sessions: Sessions, seed: int) -> Responses:
        people = len(sessions.test)
        answers = [separate_copy(self)._take_part(sessions, person, seed) for person in range(people)]
        return Responses(np.array(answers), cohorts=np.zeros(people, dtype=int))

    def _take_part(self, sessions: Sessions, person: int, seed: int) -> list[float]:
        self.begin(sessions.briefing, seeds.generator(seed, "person", person))
        feedback = sessions.practice.answers
        for trial, case in enumerate(sessions.practice.cases[person]):
            answer = None if feedback is None else feedback[person, trial].item()
            self.practise(sessions.screens.take(np.array([case])), answer)
        return [self.answer(sessions.test_screens.take(np.array([case]))) for case in sessions.test[person]]
