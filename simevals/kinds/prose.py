"""Explanations in sentences, such as a language model writes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from simevals.core.blocks import Card
from simevals.core.errors import SimEvalsError, listing
from simevals.core.panel import Feature, Panel
from simevals.core.printable import printable
from simevals.core.screen import Screen
from simevals.core.view import View
from simevals.data.segments import terms
from simevals.kinds.drawing.passages import plain_passage
from simevals.kinds.prose_features import meaning_features, number_features, wording_features
from simevals.pretrained.encoders import DEFAULT_ENCODER, NeuralEncoder
from simevals.pretrained.identity import folder_digest

TEXT = "text"
WORDS = "words"  # the encoder that needs no model
MOST_CHARACTERS = 20_000  # about a quarter of an hour's reading
_ITEM = "<prose>"  # which no column of the cases will be called
_NOTHING = "No explanation is given for this case."
_FEWEST_WORDS = 4  # that make a sentence of a text with no full stop
_WITHOUT_MODEL = f'To read only its wording, with no model, give the prose `encoder = "{WORDS}"`.'


@dataclass(frozen=True, eq=False)
class Prose(Panel):
    """An explanation in sentences. Make one with `Prose.of`; docs/prose.md says how agents read it.

    Args:
        encoder: What trained agents read its meaning with: a sentence-transformers model, by name or folder.
            With "words" they have only its wording, and no model is needed.
        features: The cases' columns, which `hidden` may name. They are filled in for you.

    >>> simevals.Prose.of(["The amount is high for this shop.", None], encoder="words").draw(0)
    [('in words', 'The amount is high for this shop.')]
    """

    encoder: str = DEFAULT_ENCODER
    features: list[str] = field(default_factory=list)

    holds_facts = False
    is_in_sentences = True

    @classmethod
    def of(cls, texts: Iterable[str | None] | pd.Series, encoder: str | PathLike[str] = DEFAULT_ENCODER) -> Self:
        """A text for each case, in their order or under their index. None or "" shows that there is none."""
        if isinstance(texts, str | dict | pd.DataFrame):
            raise SimEvalsError(f"Prose is a list or Series with a text for each case; got {type(texts).__name__}.")
        if not isinstance(encoder, str | PathLike) or not str(encoder):
            raise SimEvalsError(f'The `encoder` of prose should be a model\'s name, its folder or "{WORDS}".')
        given = texts.astype(object) if isinstance(texts, pd.Series) else pd.Series(list(texts), dtype=object)
        strays = [type(text).__name__ for text in given.dropna() if not isinstance(text, str)]
        if strays:
            raise SimEvalsError(f"Prose should be one string for each case; {len(strays):,} are not, as a {strays[0]}.")
        shown = given.map(lambda text: printable(text).strip() if isinstance(text, str) else "")
        return cls(shown.astype("str").to_frame(TEXT), str(encoder))

    @property
    def texts(self) -> list[str]:
        return self.values[TEXT].tolist()

    def checked(self, cases: pd.DataFrame, culprit: str) -> Self:
        too_long = self.values.index[self.values[TEXT].str.len() > MOST_CHARACTERS]
        if len(too_long):
            raise SimEvalsError(
                f"{culprit} gave more than {MOST_CHARACTERS:,} characters for the cases {listing(too_long, 5)}. "
                "Shorten them to what a person would be shown."
            )
        if self.encoder != WORDS:
            _encoder(self.encoder).check()
        return replace(self, features=list(map(str, cases.columns)))

    def limited(self, view: View) -> Self:
        """No limit shortens it, since part of an argument may be false. One that names a hidden column is withheld."""
        hidden = self.features if view.hidden == "all" else view.hidden
        names = [name for name in map(_as_words, hidden) if name.strip()]
        if not names:
            return self
        texts = self.values[TEXT]
        names_one = [any(name in words for name in names) for words in map(_as_words, texts)]
        return replace(self, values=texts.mask(names_one, "").to_frame())

    def encode(self) -> list[Feature]:
        texts = self.texts
        length = Feature(np.log1p([len(text) for text in texts]))
        features = [length, *wording_features(texts), *number_features(texts)]
        if self.encoder != WORDS:
            features += meaning_features(texts, _encoder(self.encoder))
        return [replace(feature, item=_ITEM) for feature in features]

    def content(self) -> object:
        """For cache keys. A model may change under its name, so it counts by its identity."""
        identity = WORDS if self.encoder == WORDS else _encoder(self.encoder).content()
        return None if identity is None else (vars(self), identity)

    def salience(self) -> pd.DataFrame:
        return pd.DataFrame({_ITEM: (self.values[TEXT] != "").astype(float)})

    def draw(self, case: int) -> list[tuple[str, str]]:
        return [("in words", self.values[TEXT].iloc[case] or _NOTHING)]

    def card(self, screen: Screen) -> Card:
        return Card.explanation(plain_passage(self.values[TEXT].iloc[0] or _NOTHING))

    def explanation_in_words(self) -> str:
        return "an explanation of each in sentences, which may quote whatever their writer saw"


def as_texts(given: Any) -> pd.Series | None:
    """The strings of a list, an array, a Series or a frame of one column. None for anything else."""
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    elif isinstance(given, list | tuple) or (getattr(given, "ndim", 0) == 1 and not isinstance(given, pd.Series)):
        given = pd.Series(list(given), dtype=object)
    if not isinstance(given, pd.Series):
        return None
    present = given.dropna().astype(object)
    return given if pd.api.types.infer_dtype(present) == "string" else None


def are_sentences(texts: pd.Series) -> bool:
    """As against the names of categories, such as "very high"."""
    written = [text.strip() for text in texts.dropna() if text.strip()]
    sentences = sum(text.endswith((".", "!", "?")) or len(terms(text)) >= _FEWEST_WORDS for text in written)
    return sentences > len(written) / 2


def _as_words(text: str) -> str:
    """So that "card_age", "CardAge" and "card age" are alike, and only whole words match."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return f" {' '.join(terms(spaced))} "


def _encoder(name: str) -> NeuralEncoder:
    return _shared_encoder(name, folder_digest(name) if Path(name).is_dir() else None)


@lru_cache(maxsize=2)  # an arm and its placebo read the same texts
def _shared_encoder(name: str, digest: str | None) -> NeuralEncoder:
    return NeuralEncoder(name, _WITHOUT_MODEL)
