"""The work item of one population of simulated people on one arm."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from simevals.cache.entries import Entry
from simevals.core.errors import SimEvalsError, blaming
from simevals.engine.work import CRASH_ADVICE, Computed, Found, Slot, Work
from simevals.engine.workers import Workers
from simevals.kinds.observations import Observations
from simevals.learning.dealing import Deal
from simevals.learning.prompted import Prompted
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
    may_cache: bool = False

    part = "responses"

    def identities(self) -> Mapping[Slot, Any]:
        return {None: (self.agent, self.shown, self.briefing, self.deal, self.seed)}

    def remainder(self, found: Found) -> Self | None:
        return None if found else self

    def sessions(self) -> Sessions:
        sessions = self.deal.sessions(self.shown, self.briefing, self.agent.instance.explanation_at_test)
        return replace(sessions, may_cache=self.may_cache)

    def compute(self) -> Computed:
        population = self.agent.instance
        culprit = f"The agent {self.agent.name!r}"
        sessions = self.sessions()
        try:
            with blaming(culprit):
                responses = _checked(population.respond(sessions, self.seed), sessions, culprit)
        except SystemExit as error:
            raise SimEvalsError(f"{culprit} called `exit`.") from error
        arrays = {name: array for name, array in vars(responses).items() if array is not None}
        return Computed(responses, {None: Entry(arrays)})

    def result(self, found: Found, computed: Responses | None) -> Responses | None:
        return Responses(**found[None].arrays) if found else computed

    def blame(self, survives: Callable[[Work], bool]) -> None:
        raise SimEvalsError(f"The agent {self.agent.name!r} killed the worker that ran it. {CRASH_ADVICE}")


def responses_to(work: Sequence[Responding], stage: str, workers: Workers) -> list[Responses]:
    """One agent's. A language model takes the arms in turn, since it batches its own calls and uses every core."""
    is_prompted = any(isinstance(item.agent.instance, Prompted) for item in work)
    if not is_prompted:
        return workers.run(work, [stage] * len(work), "threads")
    work = [replace(item, may_cache=workers.cache.enabled) for item in work]
    try:
        return workers.run(work, [f"Asking {work[0].agent.name}"] * len(work), "in turn")
    except SimEvalsError as error:
        raise SimEvalsError(f"The agent {work[0].agent.name!r} stopped: {error}") from error


def _checked(responses: Responses, sessions: Sessions, culprit: str) -> Responses:
    answers = np.asarray(responses.answers)
    classes = sessions.briefing.answers
    wanted = "a finite number" if classes is None else f"a class's position, from 0 to {len(classes) - 1}"
    is_sound = answers.shape == sessions.test.shape and answers.dtype.kind in "biuf" and np.isfinite(answers).all()
    if not is_sound or (classes is not None and not np.isin(answers, range(len(classes))).all()):
        raise SimEvalsError(f"{culprit} should answer every test trial with {wanted}.")
    answers = answers.astype(float if classes is None else int)
    return Responses(answers, np.asarray(responses.cohorts), responses.beliefs)
