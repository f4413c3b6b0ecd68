from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from simevals.core import LabelType
from simevals.kinds import Encoded, Judge, Observations, encode_skimmed
from simevals.learning import Agent, QuantitySplit, Split, keeps_splits_apart, separate_stages
from simevals_agents.linear import Linear

if TYPE_CHECKING:
    from optuna import Trial

# At face value, an explanation that points wholly one way multiplies the odds by this.
_PERSUASION = 3.0


@dataclass(frozen=True)
class Reader(Agent):
    """Reads only the few items that the arm draws its eye to, and may take them at face value."""

    attention: PositiveInt | None = None  # by default, three features, or one sentence of each document
    judge: Judge = "lexical"
    reliance: Annotated[float, Field(ge=0, le=1)] = 0.0
    learner: Agent = Linear()  # noqa: RUF009
    reads_everything: ClassVar[bool] = False

    @property
    def label_types(self) -> tuple[LabelType, ...]:
        return self.learner.label_types

    @keeps_splits_apart
    def stages(self, splits: Sequence[Split], seed: int) -> Iterator[list[np.ndarray]]:
        return separate_stages(self.learner, splits, seed)

    def suggest(self, trial: "Trial") -> Self:
        return replace(self, learner=self.learner.suggest(trial))

    def final_belief(self, probabilities: np.ndarray, training: Split) -> np.ndarray:
        if not self.reliance:
            return probabilities
        if isinstance(training, QuantitySplit):
            face_value = _advised(probabilities, training)
        else:
            face_value = self._face_value(training)[training.held_out]
        return (1 - self.reliance) * probabilities + self.reliance * face_value

    def read(self, split: Split) -> pd.DataFrame:
        """For each case and item, whether it is read: the most salient first, then those most useful in training."""
        usefulness = pd.Series(split.usefulness()).where(split.encoded.parts == "data", -1)
        usual: list[Hashable] = [split.encoded.items[column] for column in np.argsort(-usefulness, kind="stable")]
        items = [item for item in dict.fromkeys(usual) if item is not None]
        salience = split.encoded.observations.salience()
        if salience is None:
            salience = pd.DataFrame(index=range(len(split.encoded.values)))
        items += [item for item in salience.columns if item not in items]
        order = np.argsort(-salience.reindex(columns=items, fill_value=0).to_numpy(dtype=float), axis=1, kind="stable")
        return pd.DataFrame(np.argsort(order, axis=1) < (self.attention or 3), columns=items)

    def encode(self, shown: Observations) -> Encoded:
        return encode_skimmed(shown, self.attention or 1, self.judge)

    def attend(self, training: Split) -> Encoded:
        """Unread inputs become missing, and the reader knows which items it has read."""
        if training.encoded.options is not None:
            return training.encoded  # sentences were chosen in encoding, since that needs no training
        encoded = training.encoded
        read = self.read(training)
        seen = np.column_stack([read.to_numpy(), np.ones(len(read), dtype=bool)])[
            :, read.columns.get_indexer(encoded.items)
        ]
        return replace(
            encoded,
            values=np.hstack([np.where(seen, encoded.values, np.float32(np.nan)), read.to_numpy()], dtype=np.float32),
            parts=np.r_[encoded.parts, ["attention"] * read.shape[1]],
            items=[*encoded.items, *read.columns],
            indicator=np.r_[encoded.indicator, np.ones(read.shape[1], dtype=bool)],
        )

    def _face_value(self, split: Split) -> np.ndarray:
        """The score as it stands (or the base rate), moved the way that the explanations lean on average."""
        shown, options = split.encoded.observations, split.encoded.options
        counts = np.bincount(split.labels, split.weights, split.classes) + 0.5
        belief: np.ndarray = np.tile(counts, (len(shown.data.values), 1)) if options is None else np.ones(options.shape)
        score = shown.case_score
        if score is not None and score.about_label:
            belief = score.probabilities()
        read = self.read(split) if shown.explanations and options is None else None
        leanings = [explanation.leaning(read) for explanation in shown.explanations.values()]
        # The model may have more classes than the label, and its explanation then leans towards none of these.
        usable = [leaning for leaning in leanings if leaning is not None and leaning.shape[-1] <= belief.shape[-1]]
        for leaning in usable:
            belief[:, -leaning.shape[1] :] *= _PERSUASION ** (leaning / len(usable))
        belief /= belief.sum(axis=1, keepdims=True)
        if options is None:
            return belief
        is_answer = np.take_along_axis(belief, options, axis=1).ravel()
        return np.column_stack([1 - is_answer, is_answer])


def _advised(beliefs: np.ndarray, split: QuantitySplit) -> np.ndarray:
    """The same beliefs, moved to the model's number or, without one, to the median."""
    score = split.encoded.observations.case_score
    advised = beliefs.copy()
    advised[..., 0] = 0
    if score is not None and score.about_label:
        advised[..., 0] = split.quantity.normal_scores(score.values.to_numpy(dtype=float)[split.held_out, 0])
    return advised
