"""Explanations that give the label away."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from simevals.core.episode import Outcomes
from simevals.core.panel import Panel
from simevals.kinds.observations import Arm, Observations
from simevals.scoring.probe import Probe
from simevals.scoring.records import ArmRow

# Shares of the label's entropy.
CHANNEL_LIMIT = 0.8
BASELINE_LIMIT = 0.5
_SMALLEST_EFFECT = 0.02
# Shares of the entropy that the baselines leave. Without a score, an honest arm may bring all that the model knows.
EFFECT_LIMIT = 0.25
EFFECT_LIMIT_WITHOUT_SCORE = 0.5

_BASELINES = ("baseline", "reference")
_CHANNELS = {"sum": "the sum of its values", "selection": "which items it selects"}


@dataclass(frozen=True)
class LeakDetector:
    outcomes: Outcomes
    whole: Observations  # all the data and the score, whatever is hidden from agents
    shows_score: bool
    selection_is_message: bool

    def leaks(
        self, arms: Sequence[Arm], rows: Sequence[ArmRow], trusted: Collection[str], may_know_labels: Collection[str]
    ) -> dict[str, str]:
        """How each leaking arm gives the label away. To trust a combination is to trust its parts."""
        explained = {arm.name: arm.observations.explanations for arm in arms if arm.role == "explanation"}
        trusted = {part for name, parts in explained.items() if name in trusted for part in parts}
        leaks: dict[str, str] = {}
        for name, parts in sorted(explained.items(), key=lambda item: len(item[1])):
            suspects = [part for part in parts if part not in trusted]
            leaking = [part for part in parts if part in leaks]
            how = None
            if leaking:
                how = f"through its part {leaking[0]}"
            elif suspects == [name]:
                how = self.by_channel(parts[name], rows)
            # Parts that are harmless alone may hold the label between them.
            if how is None and any(part in may_know_labels for part in suspects):
                how = self.by_effect(name, parts, rows, trusted)
            if how is not None:
                leaks[name] = how
        return leaks

    def by_channel(self, explanation: Panel, rows: Sequence[ArmRow]) -> str | None:
        """How a summary that should say little gives the label away, unless the baseline does so honestly."""
        honest = max(self._removed_by_score if self.shows_score else 0.0, self._removed_by_baselines(rows))
        if honest > BASELINE_LIMIT and not self._label_is_hidden_score:
            return None
        for name, inputs in explanation.take(self._probe.cases).side_channels().items():
            if name == "selection" and self.selection_is_message:
                continue
            removed = self._probe.on_numbers(inputs)
            if name == "selection":
                # A code in the whole pattern, such as its parity, is beyond a small tree.
                patterns = pd.util.hash_pandas_object(pd.DataFrame(inputs), index=False).to_numpy()
                removed = max(removed, self._probe.on_cells(patterns))
            restates_score = self._label_is_hidden_score and name != "selection"
            if removed > (BASELINE_LIMIT if restates_score else CHANNEL_LIMIT):
                return f"through {_CHANNELS.get(name, name)}"
        return None

    def by_effect(
        self, arm: str, explanations: Mapping[str, Panel], rows: Sequence[ArmRow], trusted: Collection[str]
    ) -> str | None:
        """Whether the arm tells far more than any explanation of one model could, by whatever channel.

        Such an explanation is a function of the data, and what the model makes of the data is in its score. What the
        `trusted` parts of a combination tell is counted with the data.
        """
        if self.whole.data.is_choice:
            return None
        vouched_for = {name: panel for name, panel in explanations.items() if name in trusted}
        honest = self._removed_by_agents([row for row in rows if row.role in _BASELINES or row.arm in vouched_for])
        by_agents = self._removed_by_agents([row for row in rows if row.arm == arm])
        whole = replace(self.whole, explanations=vouched_for).take(self._probe.cases)
        shown = replace(self.whole, explanations=explanations).take(self._probe.cases)
        channels = [channel for panel in shown.explanations.values() for channel in panel.side_channels().items()]
        selections = [values for name, values in channels if name == "selection"]
        summaries = [values for name, values in channels if name != "selection"]
        inputs = _side_by_side(shown.encode().values, *summaries)
        # The study's agents may be blind to a leak that people would see. One fold is enough to clear most arms.
        if max(by_agents, self._probe.on_everything(inputs, folds=1)) <= honest + self._tolerance(honest) / 2:
            return None
        removed = max(by_agents, self._probe.on_everything(inputs))
        # An agent may be a weak reader of the data, so the same probe must do far worse without the explanation.
        declared = selections if self.selection_is_message else []
        honest = max(honest, self._probe.on_everything(_side_by_side(whole.encode().values, *declared)))
        if removed <= honest + self._tolerance(honest):
            return None
        source = "the data" if self.whole.score is None else "the data and the score"
        return f"(it removes {(removed - honest) / (1 - honest):.0%} of the uncertainty that is left by {source})"

    @cached_property
    def _probe(self) -> Probe:
        return Probe(self.outcomes.labels, self.outcomes.groups, self.outcomes.weights, self.outcomes.target)

    @cached_property
    def _removed_by_score(self) -> float:
        score = self.whole.case_score
        if score is None:
            return 0.0
        return self._probe.on_numbers(score.values.to_numpy()[self._probe.cases])

    @property
    def _label_is_hidden_score(self) -> bool:
        """As in forward simulation. Whatever restates that score is then a leak, however well the data does alone."""
        return not self.shows_score and self._removed_by_score > CHANNEL_LIMIT

    def _tolerance(self, honest: float) -> float:
        """How much more of the entropy an honest explanation may remove than the baselines do."""
        limit = EFFECT_LIMIT_WITHOUT_SCORE if self.whole.score is None else EFFECT_LIMIT
        return max(limit * (1 - honest), _SMALLEST_EFFECT)

    def _removed_by_baselines(self, rows: Sequence[ArmRow]) -> float:
        return self._removed_by_agents([row for row in rows if row.role in _BASELINES])

    def _removed_by_agents(self, rows: Sequence[ArmRow]) -> float:
        return self.outcomes.target.share_removed(min(row.log_loss for row in rows), self.outcomes.entropy)


def _side_by_side(*inputs: np.ndarray) -> np.ndarray:
    return np.column_stack(inputs).astype(np.float32, copy=False)
