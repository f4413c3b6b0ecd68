from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from simevals.core import FaceValue, TrackRecord, generator, seeds
from simevals.learning import Population, Responses, Sessions
from simevals_agents.participant.criterion import with_criterion
from simevals_agents.participant.cues import Cues
from simevals_agents.participant.deciding import decide
from simevals_agents.participant.fitted import Fit, shipped_fits
from simevals_agents.participant.judgement import judge, remember
from simevals_agents.participant.parameters import MOST_LAY_CASES, draw_people
from simevals_agents.participant.voices import hear_score, read_explanation

# An expert's knowledge, in lay people's. This is an assumption: the fit has no study of experts.
_EXPERTISE = {"lay": 1, "expert": 10}
_PEOPLE_IN_COHORT = 15
_LONGEST_PRACTICE = 10  # in the studies of the fit


@dataclass(kw_only=True)
class Participant(Population):
    """Simulated people, with little practice and limited attention, fitted to published human studies."""

    expertise: Literal["lay", "expert"] = "lay"
    people: Annotated[int, Field(ge=2, le=5000)] = 300
    fit: Fit | None = None  # by default, the shipped fit to all the studies

    def past_cases(self) -> int:
        return MOST_LAY_CASES * _EXPERTISE[self.expertise]

    def track_record(self) -> TrackRecord:
        return self._fit.track_record

    def untested_options(self) -> list[str]:
        options = {
            "experts": self.expertise == "expert",
            f"more than {_LONGEST_PRACTICE} practice trials": self.practice > _LONGEST_PRACTICE,
            "practice without feedback": self.practice > 0 and not self.feedback,
        }
        return [option for option, is_set in options.items() if is_set]

    def not_fitted_to(self, study: str) -> Self:
        return replace(self, fit=self.fit or shipped_fits().without(study))

    def respond(self, sessions: Sessions, seed: int) -> Responses:
        people = len(sessions.test)
        cohorts = np.arange(people) % max(people // _PEOPLE_IN_COHORT, 1)
        parameters = self._fit.draws(cohorts.max() + 1, generator(seed, "parameters"))
        return Responses(self.simulate(Stimuli.of(sessions), parameters[cohorts], seed), cohorts)

    def simulate(self, stimuli: "Stimuli", parameters: np.ndarray, seed: int) -> np.ndarray:
        """Answers under these unbounded parameters, which have a row for each person."""
        sessions, width = stimuli.sessions, stimuli.sessions.briefing.width
        people = draw_people(parameters, seed)
        memories = remember(sessions, people, people.knowledge * _EXPERTISE[self.expertise])
        trials = np.hstack([sessions.practice.cases, sessions.test])
        voices = [] if stimuli.advice is None else [hear_score(stimuli.advice, trials)]
        for place, face in enumerate(stimuli.face_values):
            voices.append(read_explanation(face, trials, width, people, memories, seeds.derive(seed, place)))
        judgement = judge(sessions, stimuli.cues, people, memories, seed)
        return decide(sessions, judgement, voices, people, memories, seed)

    @property
    def _fit(self) -> Fit:
        return self.fit or shipped_fits().whole


@dataclass(frozen=True)
class Stimuli:
    """An arm's screens as people take them in. What speaks to the question is heard, and the rest must be learned."""

    sessions: Sessions
    advice: np.ndarray | None
    face_values: list[FaceValue]
    cues: Cues

    @classmethod
    def of(cls, sessions: Sessions) -> Self:
        briefing, screens = sessions.briefing, sessions.test_screens
        advice = briefing.advice(screens)
        face_values = {}
        for name, explanation in screens.explanations.items() if briefing.model_answers else ():
            face = screens.data.consult(explanation, briefing.answers)
            if face is not None:
                face_values[name] = with_criterion(face, sessions)
        heard = [*face_values] if advice is None else ["score", *face_values]
        return cls(sessions, advice, list(face_values.values()), Cues.of(screens, left_out=heard))
