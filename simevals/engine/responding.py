"""The work item of one population of simulated people on one arm."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from simevals.cache.entries import Entry
from simevals.core.errors import SimEvalsError, blaming
from simevals.engine.work import CRASH_ADVICE, Computed, Found, Slot, Work
from simevals.kinds.observations import Observations
from simevals.learning.dealing import Deal
from simevals.learning.sessions import Briefing, Responses, Sessions
from simevals.plugins.registry import Plugin


@dataclass
class Responding(Work):
    """It holds the answers of the practice and of earlier experience, and no others."""

    agent: Plugin
    shown: Observations
    briefing: Briefing
    deal: Deal
    seed: int

    part = "responses"

    def identities(self) -> Mapping[Slot, Any]:
        return {None: (self.agent, self.shown, self.briefing, self.deal, self.seed)}

    def remainder(self, found: Found) -> Self | None:
        return None if found else self

    def compute(self) -> Computed:
        population = self.agent.instance
        culprit = f"The agent {self.agent.name!r}"
        sessions = self.deal.sessions(self.shown, self.briefing, population.explanation_at_test)
        try:
            with blaming(culprit):
                responses = _checked(population.respond(sessions, self.seed), sessions, culprit)
        except SystemExit as error:
            raise SimEvalsError(f"{culprit} called `exit`.") from error
        return Computed(responses, {None: Entry(vars(responses))})

    def result(self, found: Found, computed: Responses | None) -> Responses | None:
        return Responses(**found[None].arrays) if found else computed

    def blame(self, survives: Callable[[Work], bool]) -> None:
        raise SimEvalsError(f"The agent {self.agent.name!r} killed the worker that ran it. {CRASH_ADVICE}")


def _checked(responses: Responses, sessions: Sessions, culprit: str) -> Responses:
    answers = np.asarray(responses.answers)
    classes = sessions.briefing.answers
    wanted = "a finite number" if classes is None else f"a class's position, from 0 to {len(classes) - 1}"
    is_sound = answers.shape == sessions.test.shape and answers.dtype.kind in "biuf" and np.isfinite(answers).all()
    if not is_sound or (classes is not None and not np.isin(answers, range(len(classes))).all()):
        raise SimEvalsError(f"{culprit} should answer every test trial with {wanted}.")
    return Responses(answers.astype(float if classes is None else int), np.asarray(responses.cohorts))
