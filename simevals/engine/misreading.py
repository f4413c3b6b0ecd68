"""Explanations that do not say, at face value, what their maker probably meant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from simevals.core.episode import Outcomes
from simevals.core.labels import Classes
from simevals.core.panel import Panel
from simevals.kinds.observations import Arm, Observations
from simevals.learning.sessions import Briefing
from simevals.scoring.wording import in_words

_MOST_MISMATCH = 20  # between the sizes of summed weights and of the label's spread, if they share a unit
_CLEARLY = 4  # standard errors of a correlation


@dataclass(frozen=True)
class Misreading:
    """A trained agent learns what weights mean, whatever their unit or direction. People take them at their word."""

    briefing: Briefing
    outcomes: Outcomes

    def with_no_class_assumed(self, screens: Observations) -> Observations:
        """Weights that name none of several classes would otherwise be read as speaking for the last."""
        explanations = {
            name: panel.about_no_class() if self._lacks_class(screens, panel) else panel
            for name, panel in screens.explanations.items()
        }
        return replace(screens, explanations=explanations)

    def notes(self, arms: Sequence[Arm], agent: str) -> Iterator[str]:
        if not self.briefing.model_answers:
            return
        problems = {
            self._has_another_unit: (
                f"do not seem to be in the label's unit, so {agent} cannot add them up to an answer and may "
                "understate their use. Show them in that unit, or go by a trained agent."
            ),
            self._lacks_class: (
                f"name no class, so {agent} cannot read an answer from them. Give them for every class, on a last "
                "axis, or set `positive` to the class that they explain."
            ),
            self._points_away: (
                f"mostly point to the wrong answer, and {agent} takes them at their word. A sound method may, as a "
                "plain gradient often does. If you made them for the other class, reverse them or set `positive` to it."
            ),
        }
        for has_problem, problem in problems.items():
            names = [
                arm.name
                for arm in arms
                if arm.role == "explanation"
                and any(has_problem(arm.observations, panel) for panel in arm.observations.explanations.values())
            ]
            if names:
                yield f"The explanations of {in_words(names)} {problem}"

    def _has_another_unit(self, screens: Observations, panel: Panel) -> bool:
        """Whether a number is explained by signs, or by weights whose sums are nothing like its spread in size."""
        if self.briefing.answers is not None:
            return False
        face = screens.data.consult(panel, None)
        if face is None:
            weights = panel.feature_weights()
            return weights is not None and weights.signed
        labels = self.outcomes.labels
        spread = np.abs(labels - np.median(labels)).mean()
        size = np.abs(face.totals(1)).mean()
        return face.is_relative and not spread / _MOST_MISMATCH < size < spread * _MOST_MISMATCH

    def _lacks_class(self, screens: Observations, panel: Panel) -> bool:
        classes = self.outcomes.target
        has_no_positive = isinstance(classes, Classes) and len(classes) > 2 and not classes.positive_chosen
        if not has_no_positive or not self.briefing.model_answers or screens.data.is_choice:
            return False
        as_given = screens.data.consult(panel, self.briefing.answers)
        as_named = screens.data.consult(panel.about_no_class(), self.briefing.answers)
        return as_given is not None and as_named is None

    def _points_away(self, screens: Observations, panel: Panel) -> bool:
        """Whether, of two classes, what it says clearly runs against the answer."""
        if self.briefing.width != 2 or screens.data.is_choice:
            return False
        face = screens.data.consult(panel, self.briefing.answers)
        if face is None:
            return False
        against, towards = face.totals(2).T
        lead = towards - against
        if np.ptp(lead) == 0:
            return False
        cases = len(np.unique(self.outcomes.groups))
        return bool(np.corrcoef(lead, self.outcomes.labels)[0, 1] < -_CLEARLY / np.sqrt(cases))
