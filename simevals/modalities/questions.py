"""Asking about the model in place of the outcome: whether it is right, or what it says."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simevals.core.episode import Episode, Outcomes
from simevals.core.errors import SimEvalsError, listing
from simevals.core.labels import Classes
from simevals.core.metric import Metric
from simevals.core.score import Score
from simevals.core.task import Ask, Source, Task
from simevals.core.values import round_significant
from simevals.kinds.decision import Decision
from simevals.modalities.episodes import as_cases, score_of
from simevals.scoring.metrics import get_metric

CORRECTNESS = Classes(("right", "wrong"), positive_chosen=True)
OUTCOME = "outcome"  # the hidden detail that keeps it, once the label is something else
_QUESTIONS = {
    "model-correct": "Is the model's prediction right or wrong?",
    "model-output": "What does the model predict for this case?",
}
_QUESTIONS_AFTER_QUOTE = {"model-correct": "Is its prediction right or wrong?", "model-output": "What did it answer?"}
_METRICS = {"model-correct": "auc", "model-output": None}  # unless the task names one


def cannot_ask(ask: Ask, reason: str) -> SimEvalsError:
    return SimEvalsError(f'`ask` cannot be "{ask}" here: {reason}')


def asking(task: Task, ask: Ask) -> Task:
    """The same task with another question. Its own wording is about the outcome, and so is only quoted."""
    if ask == task.ask:
        return task
    changed = replace(task, ask=ask)
    if task.ask != "outcome":
        raise cannot_ask(ask, f'the {task.name} task always asks "{task.ask}".')
    quoting = f"The model was asked: “{task.question}” {_QUESTIONS_AFTER_QUOTE[ask]}"
    return replace(changed, question=quoting if task.question else "")


def as_posed(task: Task, source: Source) -> Task:
    """The task as agents meet it. Its own metric has by now set the model's threshold, and has no further use."""
    if not source.relabelled:
        return replace(task, ask=source.ask)
    return replace(
        task,
        question=task.question or _QUESTIONS[source.ask],
        metric=task.metric if isinstance(task.metric, str) else _METRICS[source.ask],
        show_score=task.show_score and source.ask != "model-output",
    )


def metric_threshold(metric: str | Metric | None, classes: Classes | None, labels: np.ndarray) -> float | None:
    """Where positives are rare, a score seldom reaches 0.5, and rules about that level would say nothing."""
    if classes is None or len(classes) != 2 or len(np.unique(labels)) != 2:
        return None
    scores = np.unique(round_significant(np.geomspace(1e-5, 0.999, 20_000), 3))
    outcomes = Outcomes(classes, labels, np.ones(len(labels)), labels, pd.DataFrame())
    with suppress(Exception):  # a stranger's metric may decide by each case's details
        positive = get_metric(metric).decide(np.column_stack([1 - scores, scores]), outcomes) == 1
        return float(scores[~positive][-1]) if positive[-1] and not positive[0] else None
    return None


@dataclass(frozen=True)
class Question:
    """Turns an episode whose labels are outcomes into one whose labels answer `ask`."""

    ask: Ask
    threshold: float | None  # the task's, which serves for a model that has chosen none
    heading: str = "prediction"  # of the model's decision, on the screen

    def posed(self, episode: Episode) -> Episode:
        """`episode` has been `adapted`."""
        if episode.examples is not None:
            raise cannot_ask(self.ask, "an episode with `examples` scores those, and not its cases.")
        score = episode.score or score_of(episode)
        if score is None:
            raise cannot_ask(self.ask, "there is no model to ask about. Give a `model`, or its `score`.")
        details = pd.DataFrame(index=score.values.index) if episode.details is None else episode.details
        details = details.drop(columns="truth", errors="ignore")  # it is the truth about the outcome
        if not score.is_probability and self.ask == "model-output":
            return replace(episode, labels=score.values.to_numpy()[:, 0], score=score, details=details)
        if not score.is_probability:
            raise cannot_ask(
                self.ask,
                "the model gives a number, which is neither right nor wrong. If that is a probability, say whose "
                "with `model_classes`.",
            )

        classes = getattr(episode.model, "classes", None) or episode.classes or Classes(tuple(score.values.columns))
        decided = self._decisions(episode, score)
        if self.ask == "model-output":
            labels = pd.Series(classes.values).to_numpy()[decided]
            return replace(episode, labels=labels, score=score, details=details)
        outcomes = self._outcomes(episode, classes, len(decided))
        return replace(
            episode,
            labels=np.where(outcomes == decided, *CORRECTNESS.values),
            score=Decision.of(score, decided, self.heading),
            details=details.assign(**{OUTCOME: np.array(classes.names, dtype=object)[outcomes]}),
        )

    def notes(self, episode: Episode) -> list[str]:
        """On a threshold that is neither the model's own nor one half."""
        score = episode.score
        if score is None or self.threshold == 0.5 or not self._imposes_threshold(episode, score):
            return []
        return [
            f"The model is taken to predict {score.values.columns[-1]!r} when its score is above {self.threshold:g}, "
            "where the task's decision turns."
        ]

    def _imposes_threshold(self, episode: Episode, score: Score) -> bool:
        """As for anchors and counterfactuals, a model's own way of deciding comes first."""
        if self.threshold is None or score.values.shape[1] != 2:
            return False
        if episode.model is None:
            return True
        if getattr(episode.model, "threshold", None) is not None:
            return False
        probabilities = score.values.to_numpy()
        of_decision = probabilities[np.arange(len(probabilities)), _own_decisions(episode, score)]
        return bool(np.allclose(of_decision, probabilities.max(axis=1)))

    def _decisions(self, episode: Episode, score: Score) -> np.ndarray:
        if self._imposes_threshold(episode, score):
            return (score.values.to_numpy()[:, 1] > self.threshold).astype(int)
        return _own_decisions(episode, score)

    def _outcomes(self, episode: Episode, classes: Classes, count: int) -> np.ndarray:
        labels = np.asarray(episode.labels)
        if labels.size not in (1, count) or pd.isna(labels).any():
            raise SimEvalsError(f"An episode of {count:,} cases needs an outcome for each, with none missing.")
        labels = np.broadcast_to(labels.ravel(), count)
        outcomes = classes.codes(labels)
        if (outcomes < 0).any():
            raise cannot_ask(
                self.ask,
                f"the model predicts {listing(classes.values)}, and never the label "
                f"{listing(pd.unique(labels[outcomes < 0]).tolist(), 5)}. If it does predict the labels, name its "
                "outputs with the episode's `model_classes`.",
            )
        return outcomes


def _own_decisions(episode: Episode, score: Score) -> np.ndarray:
    if episode.model is None:
        return score.values.to_numpy().argmax(axis=1)
    return np.asarray(episode.model.decisions(as_cases(episode.cases).values))
