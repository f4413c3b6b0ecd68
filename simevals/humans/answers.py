"""Marking answers, however they are spelled."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, listing
from simevals.core.spellings import are_one_word, plain
from simevals.data.columns import as_id

ESCALATED = "escalated"
ESCALATION_SECONDS = 600
_BINARY = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}
_MARKS = {"1": 1.0, "correct": 1.0, "right": 1.0, "0": 0.0, "incorrect": 0.0, "wrong": 0.0}
_FRAUD_LABELS = dict.fromkeys(["fraud", "fraudulent"], "1") | dict.fromkeys(["legitimate", "legit", "not fraud"], "0")
_FRAUD_REVIEW = (
    dict.fromkeys(["approve", "approved", "accept", "accepted"], "0")
    | dict.fromkeys(["decline", "declined", "reject", "rejected"], "1")
    | dict.fromkeys(["suspicious", "escalate", "escalated"], ESCALATED)
)


def spelling(value: object) -> str:
    """One spelling for 1, 1.0, "1", True and "Yes"."""
    text = plain(as_id(value))
    return _BINARY.get(text, text)


def spelled(values: pd.Series) -> pd.Series:
    return values.astype(object).map(spelling, na_action="ignore").astype(object)


def as_marks(values: pd.Series) -> pd.Series:
    """1 for right and 0 for wrong."""
    marks = spelled(values).map(_MARKS).astype(float)
    strays = values[marks.isna() & values.notna()].unique()
    if len(strays):
        raise SimEvalsError(
            f"Column {values.name!r} should say right or wrong, as 1 or 0, but holds {listing(strays, 4)}. "
            "If it counts right answers, name the column of totals with --column trials=NAME."
        )
    return marks


def _refuse_merged_labels(labels: pd.Series) -> None:
    """Answers match whatever their letter case, which would mark Aa right where the label is AA."""
    texts = pd.Series([label.strip() for label in labels.unique() if isinstance(label, str)]).drop_duplicates()
    for meaning, variants in texts.groupby(spelled(texts)):
        if len(variants) > 1 and not str(meaning).isdigit() and not are_one_word(variants):
            raise SimEvalsError(
                f"In column {labels.name!r}, {listing(variants)} differ only in how they are written. "
                "Write them alike if they are one label, and otherwise rename one."
            )


@dataclass
class Marker:
    """Puts decisions in the true labels' terms. `meanings` maps an answer to a label, or to "escalated"."""

    labels: pd.Series
    meanings: Mapping[str, str]
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        truth = spelled(self.labels)
        _refuse_merged_labels(self.labels)
        # Approving means "0" only when the label is fraud; of a repaid loan, it would mean "1".
        name = plain(self.labels.name).split()
        is_named = "fraud" in "".join(name) and not {"not", "non", "no"} & set(name)
        recoded = truth.replace(_FRAUD_LABELS)
        self.is_fraud = (is_named or truth.isin(_FRAUD_LABELS).any()) and set(recoded.dropna()) <= {"0", "1"}
        self.truth = recoded if self.is_fraud else truth
        self.classes = sorted(self.truth.dropna().unique())

    def read(self, decisions: pd.Series) -> pd.Series:
        usual = _FRAUD_LABELS | _FRAUD_REVIEW if self.is_fraud else {}
        meanings = {spelling(answer): spelling(label) for answer, label in self.meanings.items()}
        given = {answer: usual.get(label, label) for answer, label in meanings.items()}
        answers = spelled(decisions)
        assumed = [answer for answer in answers.dropna().unique() if answer in usual and answer not in given]
        if assumed:
            readings = {"0": "legitimate", "1": "fraud", ESCALATED: ESCALATED}
            told = ", ".join(f"{answer!r} means {readings[usual[answer]]}" for answer in assumed)
            self.notes.append(f"In {decisions.name!r}, {told}.")
        answers = answers.replace(usual | given)
        known = {*self.classes, ESCALATED, *given.values(), *(["0", "1"] if set(self.classes) <= {"0", "1"} else [])}
        strays = decisions[answers.notna() & ~answers.isin(known)].unique()
        if len(strays):
            raise SimEvalsError(
                f"Column {decisions.name!r} holds {listing(strays, 6)}, but the true labels are "
                f"{listing(self.labels.dropna().unique(), 6)}. Say what each answer means, as in "
                f"--answer ANSWER=LABEL. An answer that is always wrong can be given any other word as its label."
            )
        return answers

    def advice_from_scores(self, scores: pd.Series, threshold: float) -> pd.Series | None:
        """The model's decisions, if the scores are probabilities of a label of 1."""
        if not (set(self.classes) <= {"0", "1"} and pd.api.types.is_numeric_dtype(scores)):
            return None
        if not scores.dropna().between(0, 1).all():
            return None
        return pd.Series(np.where(scores > threshold, "1", "0"), scores.index, dtype=object).where(scores.notna())
